"""The Review arrangement, the header, the Case menu and the manual."""

import pytest
from PySide6.QtWidgets import QAbstractButton, QLabel

from casescope.workspace.query import Column
from casescope_app.dialogs.manual import Manual

DAY = """mrn,name,accession,date,report_type,text
400117,Alpha,S26-1041,2026-11-02,biopsy,"Left breast, core biopsy: invasive ductal carcinoma, grade 2."
400117,Alpha,S26-1077,2026-11-05,amended,"Replaces S26-1041. Right breast, core: invasive lobular carcinoma."
400117,Alpha,S26-1230,2026-11-20,biopsy,"Sigmoid colon, biopsy: moderately differentiated adenocarcinoma."
400203,Beta,S26-1050,2026-11-03,biopsy,"Prostate, needle cores: acinar adenocarcinoma, Gleason score 3+4=7."
400209,Gamma,S26-1051,2026-11-03,excision,"Gallbladder, cholecystectomy: chronic cholecystitis."
"""


@pytest.fixture
def day(launch, tmp_path):
    (tmp_path / "day.csv").write_text(DAY)
    return launch(tmp_path / "day.csv", arrangement=None)


def on_screen(app):
    table = app.window.worklist.table
    widgets = [*app.window.findChildren(QLabel), *app.window.findChildren(QAbstractButton)]
    cells = [table.cases.index(row, c).data() for row in range(3) for c in table.shown_columns()]
    return " | ".join([*(each.text() for each in widgets if each.isVisible()), *cells])


def test_review_speaks_plainly_and_research_is_remembered(day, launch):
    for jargon in ("alone", "perplexity", "runners-up", "Test the evidence", "What if"):
        assert jargon not in on_screen(day)
    assert "Prostate gland · Adenocarcinoma" in on_screen(day)
    assert day.case.why_pane.heatmap.isVisible()
    day.press("[")
    assert day.state.selection.report == 2
    short = day.case.report_pane.text.height()
    day.press("J")
    assert not day.case.why_pane.isVisible()
    assert day.case.report_pane.text.height() > short + 80
    day.press("J")
    assert (day.case.diagnosis.text(), len(day.case.answers.rows)) == ("Not reportable", 1)
    assert day.window.minimumSizeHint().height() < 680

    day.window.worklist.toggle_column(Column.REPORTS)
    day.press("Ctrl+2")
    assert day.window.tabs.attention.isVisible()
    day.window.close()
    again = launch(arrangement=None, settle=False)
    assert again.window.worklist.table.isColumnHidden(Column.DIAGNOSIS)
    again.window.appearance.present(for_research=False)
    assert again.window.worklist.table.shown_columns()[:3] == [Column.ID, Column.REPORTS, Column.DIAGNOSIS]


def test_the_header_says_whose_case_it_is_until_identifiers_are_hidden(day):
    menu = day.case.header.menu
    menu.aboutToShow.emit()
    next(each for each in menu.actions() if each.text() == "name").trigger()
    day.press("J")
    assert "400203 | name: Beta   ·   Accession S26-1050" in on_screen(day)
    day.press("K", "Ctrl+Shift+I")
    for _ in range(2):
        assert not any(secret in on_screen(day) + day.state.subject for secret in ("400", "Alpha", "S26"))
        day.press("Ctrl+Shift+R")


def test_what_a_reviewer_entered_and_a_second_tumours_id_are_not_cut_off(day):
    day.press("Ctrl+T", "Return")
    table = day.window.worklist.table
    day.qtbot.waitUntil(
        lambda: table.columnWidth(Column.ID) > table.fontMetrics().horizontalAdvance("400117 tumour 2")
    )
    day.session.choose_case(1)
    assert day.case.report_pane.title.text().endswith("2026-11-03 · S26-1050")
    for key, text in (("S", "C61.9"), ("D", "2026-11-03"), ("M", "The urologist confirmed it by telephone")):
        day.press(key)
        day.type(text)
        day.press("Return")
    assert day.answer("Site").alert == "confirmed"
    label = day.case.sign_off.entries_label
    assert all(words in label.text() for words in ("by telephone", "C61.9", "2026-11-03"))
    assert label.height() >= label.heightForWidth(label.width())


def test_an_amended_report_supersedes_and_a_second_tumour_is_split_off(day):
    day.click_row(day.case.timeline, 1)
    banner = day.case.report_pane.amendment
    assert "amend report 1" in banner.text()
    day.click(banner.remedy_button)
    day.click_row(day.case.timeline, 0)
    assert banner.text() == "This report replaces the earlier S26-1041 of 2026-11-02."
    day.press("]", "Ctrl+T", "Return")
    assert day.case.diagnosis.text().startswith("Breast")
    assert [day.session.review.status(index).values["site"] for index in (0, 3)] == ["C50", "C18"]
    day.do("merge")
    day.type("400203")
    assert "Prostate gland" in day.dialog().found.text()
    day.press("Return", "Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert [len(case.reports) for case in day.session.review.cases.values()] == [3, 1, 1]
    assert (day.window.worklist.shown_cases(), day.state.case.id) == ([0, 1, 2], "400117")


def test_a_comment_that_is_being_typed_is_not_lost_with_its_case(day):
    day.press("]", "Ctrl+T", "Return")
    day.session.choose_case(3)
    day.case.sign_off.begin_comment()
    day.case.sign_off.comment.field.insert("second primary")
    day.do("undo")
    assert day.message.endswith("this comment is not saved: second primary")

    day.session.choose_case(1)
    day.case.sign_off.begin_comment()
    day.case.sign_off.comment.field.insert("same patient")
    day.do("merge")
    day.type("400117")
    day.press("Return")
    assert 1 not in day.session.review.cases
    day.do("undo")
    assert day.session.review.status(1).decision.comment == "same patient"


def test_the_next_case_is_ready_before_it_is_opened(day, qtbot):
    qtbot.waitUntil(lambda: day.state._prepared is not None)
    day.window.worklist.select_next()
    ahead = day.state.evidence
    assert (day.state.prediction.case_id, ahead.label) == ("400203", "C61")
    day.session.choose_case(1)
    day.settle()
    assert [each.start for each in day.state.evidence.phrases] == [each.start for each in ahead.phrases]


def test_f1_opens_the_manual_at_the_page_of_the_tab(day):
    day.press("Ctrl+3", "F1")
    manual = day.window.findChild(Manual)
    assert manual.place == "evaluation.md"
    manual.go_to("inputs.md#limits")
    assert manual.browser.textCursor().block().text() == "Limits"
    assert manual.browser.verticalScrollBar().value() > 0


def test_the_open_case_has_its_diagnosis_before_the_cohort_is_coded(launch, monkeypatch):
    monkeypatch.setattr("casescope_app.control.cohort_run.CohortRun.start", lambda *_, **__: None)
    app = launch(arrangement=None)
    assert not app.session.review.summaries
    assert app.case.diagnosis.text() == "Breast, upper outer · Lobular carcinoma"
