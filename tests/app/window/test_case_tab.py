import csv

import numpy as np
import pytest
from PySide6.QtTest import QTest

from casescope import load_model
from casescope.encoders.words.encoder import WordEncoder
from casescope.model_source import ModelSource
from casescope_app.views.case.why_pane import BY_HEAD, CONTRIBUTION, OVER_TIME
from tests.builders import case_of


def test_it_opens_on_a_coded_sample_case(app):
    assert "Fictional sample cases" in app.window.windowTitle()
    assert (app.answer("Site").answer, app.answer("Laterality").answer) == ("C50 Breast", "left")
    assert [app.answer(title).answer for title in ("Reportable", "Grade", "Pathologic T")] == [
        "yes",
        "G2",
        "T2",
    ]
    assert "breast" in app.text.lower(), "the report that contributes the most is the one shown"
    assert "breast" in " ".join(row.text for row in app.case.report_pane.phrases.rows).lower()
    assert "Runners-up" in app.answer("Site").describe()
    assert len(app.session.review.summaries) == 32
    assert "mostly synthetic" in app.window.status.caution.text()
    assert not app.window.grab().isNull()


def test_a_colon_gets_no_side(app):
    app.press("J", "J")
    assert app.answer("Site").answer == "C18 Colon"
    assert (app.answer("Laterality").answer, app.answer("Laterality").probability) == ("not applicable", None)


def test_a_cell_shows_its_value_on_hover_and_leads_to_its_report(app, qtbot):
    heatmap = app.case.why_pane.heatmap
    app.press("H", "H")
    expected = load_model(device="cpu").predict(app.state.case).attention[1, 2, 1]
    point = heatmap.cell_rect(2, 1).center().toPoint()
    QTest.mouseMove(heatmap.canvas.viewport(), heatmap.cell_rect(0, 3).center().toPoint())
    qtbot.waitUntil(lambda: "masked" in heatmap.hover_text)
    QTest.mouseMove(heatmap.canvas.viewport(), point)
    qtbot.waitUntil(lambda: f"{expected:.2f}" in heatmap.hover_text)
    app.click(heatmap.canvas.viewport(), point)
    assert app.text == app.state.case.reports[1].text
    assert "at report 3 of 4" in app.case.answers_title.text()


def test_chips_tasks_and_phrases_move_the_one_selection(app):
    app.click_row(app.case.answers, 4)
    app.click_row(app.case.timeline, 3)
    assert (app.state.selection.task, app.text) == ("histology", app.state.case.reports[3].text)
    assert "alone: " in str(app.answer("Histology").in_brief())
    phrase = app.case.report_pane.phrases.rows[0]
    app.click_row(app.case.report_pane.phrases, 0)
    assert phrase.phrase.report < 3 == app.state.selection.report
    assert app.case.report_pane.text.textCursor().selectedText().split() == phrase.text.split()
    app.press("[", "[", "[", "[", "Shift+T")
    assert (app.state.selection.report, app.state.selection.task) == (0, "laterality")
    app.state.choose_source(2)
    assert "forward mask hides" in app.case.report_pane.warning.text()


def exported(figure, path):
    figure.export(path)
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_contributions_of_one_class_against_another_add_up(app, tmp_path):
    pane = app.case.why_pane
    pane.modes.setCurrentIndex(CONTRIBUTION)
    app.pick(pane.label, 2)
    app.pick(pane.against, 1)
    chosen, task = app.state.selection, app.state.info.task("site")
    assert chosen.against == "C50"
    assert app.state.evidence.label == chosen.label
    logits = app.state.prediction.logits["site"][-1]
    bias = float(pane.heatmap.title().rpartition(" ")[2].rstrip(")"))
    margin = logits[task.index(chosen.label)] - logits[task.index("C50")] - bias
    assert sum(map(float, exported(pane.heatmap, tmp_path / "a.csv")[-1][1:])) == pytest.approx(
        margin, abs=0.01
    )
    pane.modes.setCurrentIndex(BY_HEAD)
    by_head = np.array([row[1:] for row in exported(pane.heatmap, tmp_path / "b.csv")[1:]], float)
    assert by_head.sum() == pytest.approx(margin, abs=0.01)
    pane.heatmap.cell_chosen.emit(5, 2)
    assert (app.state.selection.head, app.state.selection.source) == (5, 2)
    pane.modes.setCurrentIndex(OVER_TIME)
    assert "C50" in str(exported(pane.figure, tmp_path / "c.csv"))
    pane.course.x_chosen.emit(1.0)
    assert app.state.selection.report == 1


def test_removing_the_top_words_hurts_more_than_removing_random_ones(app):
    app.click(app.case.report_pane.remove_button)
    assert app.state.removal.without_strongest < app.state.removal.without_random
    assert "random words" in app.case.report_pane.removal.text()
    app.press("T")
    assert not app.case.report_pane.removal.isVisible()


def test_a_what_if_is_marked_stores_nothing_and_resets_in_one_step(app):
    stored, summary = app.state.case, app.session.review.summaries[0]
    bar = app.case.what_if_bar
    app.press("W")
    app.click_row(app.case.timeline, 0)
    for button in (bar.later_button, bar.earlier_button):
        app.click(button)
    assert app.state.what_if is None, "moved there and back is no change"
    for _ in range(3):
        app.click(bar.leave_out_button)
    fresh = load_model(device="cpu").predict(case_of(stored.reports[3].text))
    np.testing.assert_allclose(app.state.prediction.logits["site"], fresh.logits["site"], atol=1e-4)
    assert (
        "without the original report 1 biopsy and 2 resection and 3 nodes" in app.case.what_if_banner.text()
    )
    assert "was 8520" in app.answer("Histology").alert
    assert app.case.why_pane.figure.subject.startswith("What if: SAMPLE-01")
    assert not app.window.menus.action("accept").isEnabled()
    app.click(app.case.what_if_banner.remedy_button)
    assert (app.state.case, app.session.review.summaries[0], app.session.review.path) == (
        stored,
        summary,
        None,
    )
    assert not app.case.what_if_banner.isVisible()


def test_a_what_if_can_edit_text_and_change_the_attention(app):
    bar = app.case.what_if_bar
    app.press("W")
    for button, text in (
        (bar.edit_button, "Right kidney, nephrectomy."),
        (bar.add_button, "Clear cell renal carcinoma."),
    ):
        app.click(button)
        app.dialog().editor.setPlainText(text)
        app.confirm()
        assert app.text == text
    bar.forward_mask.click()
    bar.hard.click()
    bar.heads_menu.actions()[2].trigger()
    app.pick(bar.alignment, 2)
    attention = app.state.prediction.attention
    assert set(np.unique(attention)) == {0, 1}
    assert not attention[2].any()
    assert (
        "mask lifted, hard attention, content-based alignment, head 3 muted" in app.case.what_if_banner.text()
    )
    app.press("J")
    assert app.state.what_if is None


def test_find_in_the_report(app):
    app.press("Ctrl+F")
    app.type("carcinoma")
    pane = app.case.report_pane
    assert pane.text.textCursor().selectedText().lower() == "carcinoma"
    app.press("Return", "Shift+Return")
    app.type("zzz")
    assert pane.find_bar.outcome.text() == "Not found"
    assert app.session.review.path is None, "typing an a or a c decides nothing"
    app.press("Escape")
    assert not pane.find_bar.isVisible()


def test_hisan_offers_its_own_attention_as_shading(launch, data):
    app = launch(model=ModelSource(data / "models/version-1-hisan.safetensors"))
    app.pick(app.case.report_pane.shading, 1)
    assert app.state.attention_words.scores.sum() == pytest.approx(1, abs=1e-4)
    app.press("[")
    assert app.state.attention_words.spans.max() <= len(app.text)
    app.do("default_model")
    assert app.case.report_pane.shading.currentText() == "Evidence"


def test_a_long_case_that_is_next_has_its_reports_encoded_ahead(launch, tmp_path, qtbot, monkeypatch):
    rows = [f"long,lung carcinoma in part {'a' * number}" for number in range(1, 71)]
    (tmp_path / "cases.csv").write_text("\n".join(["case_id,text", "first,colon polyp", *rows]))
    app, read = launch(tmp_path / "cases.csv"), []
    qtbot.waitUntil(lambda: not app.window._ahead_timer.isActive())
    app.settle()
    monkeypatch.setattr(WordEncoder, "read", lambda _, report: read.append(report))
    app.do("next_case")
    assert (len(app.state.prediction.answers), read) == (70, [])
