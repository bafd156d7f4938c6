import csv

import numpy as np
import pytest
from PySide6.QtTest import QTest

from casescope import load_model
from casescope.encoders.words.encoder import WordEncoder
from casescope.model_source import ModelSource
from casescope_app.tabs import TITLES
from casescope_app.views.case.why_pane import BY_HEAD, CONTRIBUTION, MODES, OVER_TIME, PHRASES
from tests.builders import case_of


def select(app, title):
    app.click_row(app.case.values, app.case.values.rows.index(app.answer(title)))


def test_it_opens_on_a_coded_sample_case(app):
    assert "Fictional sample cases" in app.window.windowTitle()
    assert [app.answer(title).value for title in ("Reportable", "Site", "Laterality", "Grade", "TNM")] == [
        "Yes",
        "C50.4  Breast, upper outer",
        "Left",
        "G2",
        "pT2 pN1a stage IIB",
    ]
    assert [(each.name, each.date) for each in app.case.timeline.rows][:2] == [
        ("1  Breast biopsy", "3 Jan 2024"),
        ("2  Mastectomy", "21 Jan 2024"),
    ]
    assert sum(each.share for each in app.case.timeline.rows) == pytest.approx(1)
    assert len(app.session.review.summaries) == 33
    assert (app.window.top_bar.model.text(), app.window.top_bar.device.text()) == ("Default model", "·  CPU")


def test_a_report_is_a_document_whose_other_sections_open_on_demand(app):
    app.click_row(app.case.timeline, 1)
    text = app.case.report_pane.text
    assert [each.title for each in text.folds if each.is_open] == ["Diagnosis", "Synoptic report"]
    assert [each.tag for each in text.folds[0].lines if each.tag] == ["C50 · 8520/3", "not reportable"]
    assert len(text.shading.scores) <= 5
    assert "everted" not in text.toPlainText()
    app.press("Ctrl+F")
    app.type("everted")
    assert text.textCursor().selectedText() == "everted"
    app.press("Escape", "V")
    assert text.toPlainText().split() == app.state.case.reports[1].text.split()


def test_a_click_on_a_value_goes_to_its_words(app):
    select(app, "Receptors")
    assert app.state.selection.source == 3
    assert "positive" in app.case.report_pane.text.textCursor().selectedText().lower()
    select(app, "Histology")
    assert (app.state.selection.source, app.state.evidence.label) == (1, "8520")


def test_a_second_tumour_gets_its_own_case_by_one_key(app):
    app.session.choose_case(32)
    app.settle()
    assert "left kidney" in app.case.other_tumour.text()
    app.press("G")
    assert [app.session.review.status(index).values["site"] for index in (32, 33)] == ["C18", "C64"]


def test_a_colon_gets_no_side(researcher):
    researcher.press("J", "J")
    assert researcher.answer("Site").value == "C18  Colon"
    assert (researcher.answer("Laterality").value, researcher.answer("Laterality").note) == (
        "",
        "not applicable",
    )


def test_a_cell_lights_its_reports_on_hover_and_leads_to_one(researcher, qtbot):
    app, heatmap = researcher, researcher.case.why_pane.heatmap
    app.press("H", "H")
    expected = load_model(device="cpu").predict(app.state.case).attention[1, 2, 1]
    point = heatmap.cell_rect(2, 1).center().toPoint()
    QTest.mouseMove(heatmap.canvas.viewport(), heatmap.cell_rect(0, 3).center().toPoint())
    qtbot.waitUntil(lambda: "masked" in heatmap.hover_text)
    QTest.mouseMove(heatmap.canvas.viewport(), point)
    qtbot.waitUntil(lambda: f"{expected:.2f}" in heatmap.hover_text)
    assert "2 Mastectomy – Invasive lobular carcinoma" in heatmap.hover_text
    assert [each.is_lit for each in app.case.timeline.rows] == [False, True, True, False]
    app.click(heatmap.canvas.viewport(), point)
    assert app.state.selection.source == 1
    assert "at report 3, not the case's answer" in app.case.header.facts.text()


def test_cards_tasks_and_phrases_move_the_one_selection(researcher):
    app, pane = researcher, researcher.case.why_pane
    select(app, "Histology")
    app.click_row(app.case.timeline, 3)
    assert (app.state.selection.task, app.state.selection.source) == ("histology", 3)
    assert "Report 4 alone: " in app.case.details.text()
    app.pick(pane.mode, MODES.index(PHRASES))
    first = pane.phrases.rows[0]
    app.click_row(pane.phrases, 0)
    assert first.phrase.report < 3 == app.state.selection.report
    assert app.case.report_pane.text.textCursor().selectedText().split() == first.text.split()
    app.press("[", "[", "[", "[", "Shift+T")
    assert (app.state.selection.report, app.state.selection.task) == (0, "laterality")
    app.state.choose_source(2)
    assert "hidden from the answers at report 1" in app.case.report_pane.warning.text()


def exported(figure, path):
    figure.export(path)
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_contributions_of_one_class_against_another_add_up(researcher, tmp_path):
    app, pane = researcher, researcher.case.why_pane
    app.pick(pane.mode, MODES.index(CONTRIBUTION))
    app.pick(pane.label, 2)
    app.pick(pane.against, 1)
    chosen, task = app.state.selection, app.state.info.task("site")
    assert chosen.against == "C50"
    assert app.state.evidence.label == chosen.label
    logits = app.state.prediction.logits["site"][-1]
    bias = float(pane.heatmap.title.text().rpartition(" ")[2].rstrip(")"))
    margin = logits[task.index(chosen.label)] - logits[task.index("C50")] - bias
    assert sum(map(float, exported(pane.heatmap, tmp_path / "a.csv")[-1][1:])) == pytest.approx(
        margin, abs=0.01
    )
    app.pick(pane.mode, MODES.index(BY_HEAD))
    by_head = np.array([row[1:] for row in exported(pane.heatmap, tmp_path / "b.csv")[1:]], float)
    assert by_head.sum() == pytest.approx(margin, abs=0.01)
    pane.heatmap.cell_chosen.emit(5, 2)
    assert (app.state.selection.head, app.state.selection.source) == (5, 2)
    app.pick(pane.mode, MODES.index(OVER_TIME))
    assert "C50" in str(exported(pane.course, tmp_path / "c.csv"))
    pane.course.x_chosen.emit(1.0)
    assert app.state.selection.report == 1


def test_removing_the_top_words_hurts_more_than_removing_random_ones(researcher):
    researcher.press("R")
    assert researcher.state.removal.without_strongest < researcher.state.removal.without_random
    assert "random words" in researcher.case.why_pane.removal.text()
    researcher.press("T")
    assert not researcher.case.why_pane.removal.isVisible()


def test_a_what_if_is_marked_keeps_the_reports_numbers_and_resets_in_one_step(researcher):
    app, bar = researcher, researcher.case.what_if_bar
    stored, summary = app.state.case, app.session.review.summaries[0]
    app.click_row(app.case.timeline, 0)
    for move in ("Move it later", "Move it earlier"):
        app.choose(bar.reports_menu, move)
    assert app.state.what_if is None, "moved there and back is no change"
    app.press("X", "X", "X")
    fresh = load_model(device="cpu").predict(case_of(stored.reports[3].text))
    np.testing.assert_allclose(app.state.prediction.logits["site"], fresh.logits["site"], atol=1e-4)
    assert "reports 1, 2, 3 left out" in bar.changes.text()
    assert [each.name for each in app.case.timeline.rows] == ["4  Addendum"]
    assert "was 8520" in app.answer("Histology").note
    assert app.state.figures.map().caption.endswith("what if: reports 1, 2, 3 left out")
    app.click(bar.reset_button)
    review = app.session.review
    assert (app.state.case, review.summaries[0], review.path) == (stored, summary, None)


def test_a_what_if_can_edit_text_and_change_the_attention(researcher):
    app, bar = researcher, researcher.case.what_if_bar
    for action, text in (("Edit", "Right kidney, nephrectomy."), ("Add", "Clear cell renal carcinoma.")):
        app.choose(bar.reports_menu, action)
        app.dialog().editor.setPlainText(text)
        app.confirm()
        assert app.text == text
    app.choose(bar.rules_menu, "Forward mask")
    app.choose(bar.rules_menu, "Hard attention")
    bar.rules_menu.aboutToShow.emit()
    app.choose(bar.rules_menu.actions()[0].menu(), "Head 3")
    attention = app.state.prediction.attention
    assert set(np.unique(attention)) == {0, 1}
    assert not attention[2].any()
    assert "mask lifted, hard attention, head 3 muted" in bar.changes.text()
    app.press("Ctrl+Shift+R")
    assert app.state.what_if is None, "Review shows only the stored case"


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
    app = launch(model=ModelSource(data / "models/version-1-hisan.safetensors"), arrangement="research")
    app.pick(app.case.report_pane.shading, 3)
    assert app.state.attention_words.scores.sum() == pytest.approx(1, abs=1e-4)
    app.press("[")
    assert app.state.attention_words.spans.max() <= len(app.text)
    app.do("default_model")
    assert app.case.report_pane.shading.currentText() == "Key phrases"


def test_a_long_case_that_is_next_has_its_reports_encoded_ahead(launch, tmp_path, qtbot, monkeypatch):
    rows = [f"long,lung carcinoma in part {'a' * number}" for number in range(1, 71)]
    (tmp_path / "cases.csv").write_text("\n".join(["case_id,text", "first,colon polyp", *rows]))
    app, read = launch(tmp_path / "cases.csv"), []
    qtbot.waitUntil(lambda: not app.window._ahead_timer.isActive())
    app.settle()
    monkeypatch.setattr(WordEncoder, "read", lambda _, report: read.append(report))
    app.do("next_case")
    assert (len(app.state.prediction.answers), read) == (70, [])


def test_a_hidden_tab_never_shades_one_cases_text_with_anothers_words(app):
    app.window.tabs.go_to(len(TITLES) - 1)
    shading = app.case.report_pane.text.shading
    app.session.choose_case(3)
    app.settle()
    assert app.case.report_pane.text.shading is shading
    app.window.tabs.go_to(0)
    assert app.case.report_pane.text.shading.text == app.state.case.reports[app.state.selection.source].text
