import csv

import pypdf
from PySide6.QtWidgets import QPlainTextEdit

from casescope_app.tabs import ATTENTION, CASE, METRICS
from tests.core.workspace.samples import waiting


def test_ten_cases_are_reviewed_by_keyboard_and_survive_a_restart(launch, tmp_path):
    app = launch()
    app.press("A", "A", "A", "C")
    app.type("prostate")
    app.press("Return", "L")
    app.type("left")
    app.press("Return")
    assert (app.answer("Site").value, app.answer("Site").note) == ("C61.9  Prostate gland", "✎ entered")
    app.press("M")
    app.type("=check again")
    app.press("Return", "A")
    assert "not a paired organ. Accept again" in app.message
    app.press("A", "F", "J", *["A"] * 5, "Ctrl+Z", "Ctrl+Y", "J", "T")
    place = (app.state.case.id, app.state.selection.task)
    app.window.close()

    app = launch(settle=False)
    app.qtbot.waitUntil(lambda: app.state.case is not None)
    assert not waiting(app.session.review), "the stored answers need no model"
    app.settle()
    assert (app.state.case.id, app.state.selection.task) == place
    app.press("Ctrl+Shift+E")
    app.answer_file_dialog(tmp_path / "cases.csv")
    rows = list(csv.DictReader((tmp_path / "cases.csv").read_text(encoding="utf-8-sig").splitlines()))
    states = ["accepted"] * 3 + ["corrected", "flagged"] + ["accepted"] * 5 + ["unreviewed"]
    assert [row["state"] for row in rows[:11]] == states
    assert (rows[3]["site_final"], rows[3]["comment"]) == ("C61", "'=check again")


def test_only_the_answers_on_screen_are_signed_off(app):
    app.press("Ctrl+Shift+R", "[", "X", "A")
    assert not app.session.review.decisions
    app.press("Ctrl+Shift+R")
    assert (app.state.selection.report, app.state.what_if) == (3, None)
    app.press("A")
    assert app.session.review.status(0).state == "accepted"


def test_a_double_press_signs_off_one_case(app):
    for _ in range(2):
        app.window.menus.action("accept").trigger()
    app.settle()
    assert (list(app.session.review.decisions), app.session.case_index) == ([0], 1)


def test_a_comment_being_typed_stays_with_its_case(app):
    app.press("M")
    app.type("ask the lab")
    app.click_row(app.window.worklist.list, 2)
    assert {index: each.comment for index, each in app.session.review.decisions.items()} == {0: "ask the lab"}


def test_a_second_pdf_waits_for_the_first(app, tmp_path):
    app.window.files.export_pdf(tmp_path / "first.pdf")
    app.window.worklist.step(+1)
    app.window.files.export_pdf(tmp_path / "second.pdf")
    app.settle()
    for name, case in (("first.pdf", "SAMPLE-01"), ("second.pdf", "SAMPLE-02")):
        assert case in pypdf.PdfReader(tmp_path / name).pages[0].extract_text()


def paste(app, text, extend=False, day=""):
    app.press("Ctrl+N")
    dialog = app.dialog()
    dialog.editor.setPlainText(text)
    dialog.extend.setChecked(extend)
    dialog.day.setText(day)
    app.press("Ctrl+Return")


def test_a_pasted_report_starts_a_case_or_extends_one_and_is_kept(launch):
    app = launch()
    app.press("A", "K")
    paste(app, "Re-excision of the left breast: no residual carcinoma.", extend=True, day="2024-01-10")
    assert app.state.case.reports[1].text.startswith("Re-excision")
    assert app.session.review.status(0).state == "in doubt"
    paste(app, "Right kidney, radical nephrectomy: clear cell renal cell carcinoma, confined to the kidney.")
    assert app.answer("Site").value == "C64.9  Kidney"
    app.window.close()
    assert launch().state.case.id == "pasted-1"


def test_a_pasted_case_takes_the_id_given_unless_a_case_has_it(app):
    app.press("Ctrl+N")
    dialog = app.dialog()
    dialog.editor.setPlainText("Right kidney, nephrectomy: clear cell carcinoma.")
    dialog.new_id.setText("SAMPLE-02")
    dialog.accept()
    assert "SAMPLE-02 already" in dialog.problem.text()
    dialog.new_id.setText(" 00417 ")
    dialog.accept()
    app.settle()
    assert (app.state.case.id, len(app.session.review.cases)) == ("00417", 34)


def test_a_pasted_report_can_be_removed_and_put_back(app):
    assert not app.window.menus.action("remove_report").isEnabled()
    paste(app, "Wrong patient.", extend=True)
    app.do("remove_report")
    assert len(app.state.case.reports) == 4
    app.click(app.window.banner.remedy_button)
    assert app.text == "Wrong patient."


def test_a_paste_never_lands_in_a_cohort_that_opened_behind_its_dialog(app, fresco):
    app.press("Ctrl+N")
    app.dialog().editor.setPlainText("For the first sample case.")
    app.dialog().extend.setChecked(True)
    app.session.open_cases(fresco / "data")
    app.settle()
    app.press("Ctrl+Return")
    assert "no longer open" in app.dialog().problem.text()
    assert app.session.review.path is None


def test_a_paste_that_cannot_be_taken_stays_in_its_dialog(app):
    for text, day, problem in ((" ", "", "no text"), ("Some text", "1/2/24", "YYYY-MM-DD")):
        paste(app, text, day=day)
        assert problem in app.dialog().problem.text()
        app.press("Escape")
    paste(app, "hello")
    assert "Only 1 word" in app.case.report_pane.warning.text()


def test_saving_and_the_other_exports(app, tmp_path):
    app.press("A", "Ctrl+S")
    app.answer_file_dialog(tmp_path / "mine")
    assert app.window.windowTitle().startswith("mine.casescope")
    app.do("export_history")
    app.answer_file_dialog(tmp_path / "history.csv")
    assert "SAMPLE-01" in (tmp_path / "history.csv").read_text(encoding="utf-8")
    assert (tmp_path / "history.csv").read_bytes().startswith(b"\xef\xbb\xbftime,"), "Excel needs the mark"
    app.press("Ctrl+P")
    app.answer_file_dialog(tmp_path / "case.pdf")
    assert "SAMPLE-02" in pypdf.PdfReader(tmp_path / "case.pdf").pages[0].extract_text()
    app.window.files.export_cases(tmp_path / "cases.xml")
    app.settle()
    app.click(app.window.banner.remedy_button)
    assert "Left out as unreviewed" in app.dialog().browser.toPlainText()
    app.window.files.export_cases(tmp_path / "missing/cases.csv")
    app.settle()
    assert "Cannot write" in app.message


def test_a_second_window_may_only_read_the_workspace(launch):
    first = launch()
    first.press("A")
    second = launch()
    second.click(second.window.banner.remedy_button)
    assert second.session.review.status(0).state == "accepted"
    assert not second.window.menus.action("accept").isEnabled()


def test_the_other_tabs_follow_the_selection(app, qtbot):
    tabs = app.window.tabs
    app.press("Ctrl+2")
    assert tabs.currentIndex() == ATTENTION
    tabs.studies.cases_chosen.emit([4, 7], "two cases")
    app.settle()
    assert (app.listed, app.state.case.id) == ([4, 7], "SAMPLE-05")
    assert tabs.currentIndex() == CASE
    app.press("Ctrl+5")
    tabs.summary.compare_requested.emit("a draft", "a reference")
    assert tabs.currentIndex() == METRICS


def test_a_report_is_scored_against_pasted_text(app):
    app.do("as_reference")
    editors = app.window.tabs.metrics.findChildren(QPlainTextEdit)
    assert app.window.tabs.currentIndex() == METRICS
    assert app.state.case.reports[app.state.selection.source].text in [each.toPlainText() for each in editors]


def test_help_pages_and_appearance(launch):
    app = launch()
    for action, words in (
        ("model_card", "composed"),
        ("shortcuts", "Accept and Next"),
        ("about", "fictional"),
    ):
        app.do(action)
        assert words in app.dialog().browser.toPlainText()
        app.dialog().close()
    size = app.case.report_pane.text.document().size().height()
    for action in ("theme_dark", "zoom_in", "zoom_in"):
        app.do(action)
    app.window.close()
    app = launch()
    assert app.case.report_pane.text.document().size().height() > 1.1 * size
    assert app.window.palette().base().color().lightness() < 128


def test_a_case_without_replaced_reports_is_no_error(app):
    app.do("replaced")
    assert (app.message, app.window.banner.level) == ("No report of this case has been replaced.", "info")
