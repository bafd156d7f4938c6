"""Screening and second opinions in the window, and workspaces that the first default model coded."""

import csv
import io
import shutil
from dataclasses import replace

import pypdf
import pytest

from casescope.checkpoints.model_file import write_model
from casescope.model_info import Task
from casescope.model_source import ModelSource
from tests.builders import random_model

FIRST_DIGEST = "65e902e98280"


@pytest.fixture
def earlier(data, tmp_path):
    """Case "ductal" is signed off. The first model took case "benign", a fibroadenoma, for a cancer."""
    return shutil.copy(data / "workspace/first-default-model.casescope", tmp_path / "old.casescope")


@pytest.fixture
def always_ductal(tmp_path):
    model = random_model()
    tasks = (
        *model.tasks[:-1],
        Task("histology", ("8500", *map(str, range(8501, 8500 + len(model.tasks[-1].labels))))),
    )
    write_model(replace(model, tasks=tasks), path := tmp_path / "ductal.safetensors")
    return path


def choose_filter(app, name):
    app.filter("state", name)
    return [app.session.review.cases[index].id for index in app.listed]


def test_a_benign_case_shows_no_code(app):
    assert choose_filter(app, "Not reportable") == ["SAMPLE-26", "SAMPLE-30", "SAMPLE-32"]
    app.click_row(app.window.worklist.list, 0)
    assert [(row.title, row.value) for row in app.case.values.rows[1:]] == [("Reportable", "No")]
    assert (app.state.evidence.task, app.state.evidence.label) == ("reportable", "no")
    app.session.choose_case(0)
    assert app.state.selection.task == "site"


def test_a_second_opinion_is_listed_and_leads_to_its_words(launch, always_ductal):
    app = launch(model=ModelSource(always_ductal))
    listed = choose_filter(app, "Text names another code")
    app.click_row(app.window.worklist.list, listed.index("SAMPLE-29"))
    assert app.case.second_opinion.text() == "The text says small cell carcinoma, 8041."
    assert app.answer("Histology").is_doubtful
    app.click(app.case.second_opinion.remedy_button)
    assert app.case.report_pane.text.textCursor().selectedText() == "Small cell carcinoma"
    assert app.case.second_opinion.isVisible()


def test_an_earlier_workspace_keeps_its_answers_until_the_user_recodes(launch, earlier):
    app = launch(earlier)
    review = app.session.review
    signed = review.decisions[0]
    assert (app.state.info.digest[:12], app.state.evidence, review.status(0).state) == (
        FIRST_DIGEST,
        None,
        "accepted",
    )
    assert (app.state.answers["site"].label, "reportable" in review.summaries[1].answers) == ("C50", False)
    app.click(app.window.banner.remedy_button)
    assert review.summaries[1].answers["reportable"].label == "no"
    assert (review.decisions[0], review.status(0).state) == (signed, "accepted")
    assert app.state.evidence.phrases


def test_an_earlier_workspace_writes_its_pdf_without_shading(cli, earlier, tmp_path):
    assert cli("export", earlier, "--case", "ductal", "-o", tmp_path / "case.pdf")[0] == 0
    text = pypdf.PdfReader(tmp_path / "case.pdf").pages[0].extract_text()
    assert (FIRST_DIGEST in text, "Evidence for" in text) == (True, False)
    assert cli("export", earlier, "--case", "ductal", "--summary")[0] == 0


def test_only_new_cases_of_an_earlier_workspace_get_todays_model(cli, earlier, tmp_path):
    def table():
        return {row["case_id"]: row for row in csv.DictReader(io.StringIO(cli("export", earlier)[1]))}

    before = table()
    (tmp_path / "day.csv").write_text("case_id,text\nnew,Left breast: fibroadenoma. No malignancy.")
    assert "An earlier default model coded 2 cases" in cli("add", earlier, tmp_path / "day.csv")[2]
    after = table()
    kept = [(case, key, value) for case, row in before.items() for key, value in row.items()]
    assert all(
        after[case][key] == value for case, key, value in kept if not key.endswith(("_name", "diagnosis"))
    )
    assert [row["reportable_suggestion"] for row in after.values()] == ["", "", "no"]
    cli("add", earlier, "--recode")
    assert [row["reportable_suggestion"] for row in table().values()] == ["yes", "no", "no"]


def test_predict_puts_the_second_opinion_in_its_warning(cli, data, always_ductal):
    arguments = "predict", data / "workspace/first-default-model.csv", "--model", always_ductal
    assert cli(*arguments)[1].splitlines()[2].endswith('The text says fibroadenoma, 9010."')
    assert "The text says" not in cli(*arguments, "--no-second-opinion")[1]
