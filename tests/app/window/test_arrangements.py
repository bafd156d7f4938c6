"""The Review arrangement, the header, the Case menu and the manual."""

import pytest
from PySide6.QtWidgets import QAbstractButton, QLabel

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
    return launch(tmp_path / "day.csv")


def on_screen(app):
    widgets = [*app.window.findChildren(QLabel), *app.window.findChildren(QAbstractButton)]
    lists = app.window.worklist.rows, app.case.values.rows, app.case.timeline.rows
    rows = [row.describe() for rows in lists for row in rows]
    menus = [each.text() for each in app.window.menuBar().actions() if each.isVisible()]
    return " | ".join([*(each.text() for each in widgets if each.isVisible()), *rows, *menus])


def test_each_layout_shows_only_its_users_tools_and_is_remembered(day, launch):
    for jargon in ("alone", "erplexity", "Cancer type", "Change the attention", "R&esearch"):
        assert jargon not in on_screen(day)
    assert "Prostate gland · Adenocarcinoma" in on_screen(day)
    assert day.case.why_pane.heatmap.isVisible()
    day.press("[")
    assert day.state.selection.report == 2
    day.press("J")
    assert day.case.why_pane.phrases.isVisible(), "one report has no map to show"
    day.press("J")
    assert (day.case.header.diagnosis.text(), len(day.case.values.rows)) == ("Not reportable", 2)
    assert day.window.minimumSizeHint().height() < 680
    day.press("Ctrl+3")
    assert not day.window.tabs.cohort.pages.isTabVisible(5)
    day.press("Ctrl+4")
    assert not day.window.worklist.isVisible()

    day.press("Ctrl+2")
    assert day.window.tabs.attention.isVisible()
    day.press("Ctrl+1", "A")
    assert not any(each in on_screen(day) for each in ("Accept", "&Review"))
    assert not day.session.review.decisions
    day.window.close()
    assert launch(settle=False).window.appearance.presentation.for_research


def test_the_header_says_whose_case_it_is_until_identifiers_are_hidden(day):
    day.choose(day.window.menus.submenu("Patient Details"), "name")
    day.press("J")
    assert day.case.header.facts.text() == "400203 · name: Beta · Gleason 3+4"
    assert day.case.report_pane.source.text() == "Report id S26-1050"
    day.press("K", "Ctrl+Shift+I")
    for _ in range(2):
        assert not any(secret in on_screen(day) + day.state.subject for secret in ("400", "Alpha", "S26"))
        day.press("Ctrl+Shift+R")


def test_predicted_stated_and_entered_values_are_told_apart(day):
    day.press("J")
    for key, text in (("S", "C61.9"), ("D", "2026-11-03"), ("M", "The urologist confirmed it by telephone")):
        day.press(key)
        day.type(text)
        day.press("Return")
    kinds = {row.title: row.kind for row in day.case.values.rows}
    assert [kinds[each] for each in ("Histology", "Gleason", "Site", "Diagnosed")] == [
        "predicted",
        "stated",
        "entered",
        "entered",
    ]
    assert all(words in on_screen(day) for words in ("by telephone", "C61.9", "3 Nov 2026"))


def test_an_amended_report_supersedes_and_a_second_tumour_is_split_off(day):
    day.click_row(day.case.timeline, 1)
    banner = day.case.report_pane.amendment
    assert "amend report 1" in banner.text()
    day.click(banner.remedy_button)
    day.click_row(day.case.timeline, 0)
    assert banner.text() == "This report replaces the earlier S26-1041 of 2026-11-02."
    day.press("]", "Ctrl+T", "Return")
    assert day.case.header.diagnosis.text().endswith("right breast")
    assert [day.session.review.status(index).values["site"] for index in (0, 3)] == ["C50", "C18"]
    day.do("merge")
    day.type("400203")
    assert "Prostate gland" in day.dialog().found.text()
    day.press("Return", "Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert [len(case.reports) for case in day.session.review.cases.values()] == [3, 1, 1]
    assert (day.listed, day.state.case.id) == ([0, 1, 2], "400117")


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
    day.window.worklist.step(+1)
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
    app = launch()
    assert not app.session.review.summaries
    assert app.case.header.diagnosis.text() == "Invasive lobular carcinoma of the left breast, upper outer"
