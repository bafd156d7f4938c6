"""Screening and second opinions in the window, and workspaces that the first default model coded."""

import shutil

import pypdf
import pytest

from casescope.checkpoints.source import ModelSource
from casescope_resources import EARLIER_MODELS, SAMPLE_CASES

[(FIRST_DIGEST, FIRST_MODEL)] = EARLIER_MODELS.items()


@pytest.fixture
def earlier(data, tmp_path):
    """Case "ductal" is signed off. The first model took case "benign", a fibroadenoma, for a cancer."""
    return shutil.copy(data / "workspace/first-default-model.casescope", tmp_path / "old.casescope")


def choose_filter(app, name):
    app.window.worklist.filters.state.setCurrentText(name)
    app.settle()
    return [app.session.review.cases[index].id for index in app.window.worklist.shown_cases()]


def test_a_benign_case_shows_no_code(app):
    assert choose_filter(app, "Not reportable") == ["SAMPLE-26", "SAMPLE-30", "SAMPLE-32"]
    app.click_row(app.window.worklist.table, 0)
    first, *others = app.case.answers.rows
    assert (first.title, first.answer) == ("Reportable", "no")
    assert {(row.answer, row.probability) for row in others} == {("not reportable", None)}
    assert (app.state.evidence.task, app.state.evidence.label) == ("reportable", "no")
    app.session.choose_case(0)
    assert app.state.selection.task == "site"


def test_a_second_opinion_is_listed_and_leads_to_its_words(launch):
    app = launch(model=ModelSource(FIRST_MODEL))
    listed = choose_filter(app, "Text names another code")
    app.click_row(app.window.worklist.table, listed.index("SAMPLE-29"))
    assert app.case.second_opinion.text() == "The text says small cell carcinoma, 8041."
    assert "⚠" in app.answer("Histology").note
    app.click(app.case.second_opinion.remedy_button)
    assert app.case.report_pane.text.textCursor().selectedText() == "Small cell carcinoma"
    assert (app.state.selection.task, app.case.second_opinion.isVisible()) == ("histology", True)


def test_an_earlier_workspace_keeps_its_model_until_the_user_recodes(launch, earlier):
    app = launch(earlier)
    review = app.session.review
    signed = review.decisions[0]
    assert (app.state.info.digest, review.model_source.path, review.status(0).state) == (
        FIRST_DIGEST,
        None,
        "accepted",
    )
    assert app.state.evidence.phrases
    assert "never seen a benign report" in app.window.status.caution.text()
    assert app.window.banner.remedy_button.text() == "Recode with the new model"
    app.click(app.window.banner.remedy_button)
    assert review.summaries[1].answers["reportable"].label == "no"
    assert review.decisions[0] == signed


def test_other_reports_get_the_new_model_after_an_earlier_workspace(launch, earlier):
    app = launch(earlier)
    app.session.open_cases(SAMPLE_CASES)
    app.settle()
    assert app.answer("Reportable").answer == "yes"


def test_an_earlier_workspace_still_writes_its_pdf(cli, earlier, tmp_path):
    assert cli("export", earlier, "--case", "ductal", "-o", tmp_path / "case.pdf")[0] == 0
    text = pypdf.PdfReader(tmp_path / "case.pdf").pages[0].extract_text()
    assert FIRST_DIGEST[:12] in text
    assert "Evidence for Site" in text


def test_predict_resumes_an_earlier_workspace_with_its_own_model(cli, data, earlier):
    before = cli("export", earlier)[1]
    status, _, notices = cli("predict", data / "workspace/first-default-model.csv", "-o", earlier)
    assert (status, cli("export", earlier)[1]) == (0, before)
    assert "keeps the earlier default model" in notices


def test_predict_puts_the_second_opinion_in_its_warning(cli, data):
    out = cli("predict", data / "workspace/first-default-model.csv", "--model", FIRST_MODEL)[1]
    assert out.splitlines()[2].endswith('The text says fibroadenoma, 9010."')
