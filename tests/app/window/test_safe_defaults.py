"""What is signed is what was on screen, and what is hidden is nowhere on it."""

import threading

import pytest
from PySide6.QtWidgets import QLabel, QTextEdit

from casescope.readers.options import ReadOptions
from casescope.workspace.decisions import State
from casescope_app.actions import MENUS
from tests.core.workspace.desk import oru

BREAST = "Left breast, core biopsy: invasive ductal carcinoma, grade 2."
BENIGN = "Left breast, core biopsy: fibroadenoma. No atypia or malignancy."
LUNG = "Right lung, upper lobe, lobectomy: squamous cell carcinoma, 3.1 cm."


@pytest.fixture
def feed(tmp_path):
    def write(*messages):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.hl7").write_text("".join(messages))
        return path

    return write


def test_accept_does_not_sign_a_correction_that_is_not_on_screen_yet(launch, feed):
    app, added = launch(feed(oru("111", "S1", BREAST))), threading.Event()
    app.session.add_reports(feed(oru("111", "S1", LUNG, "C", sent=2)), ReadOptions())
    app.session.files.submit("after", lambda _: added.set(), lambda _: None)
    assert added.wait(30)  # The key press is ahead of the worker's reply.
    app.window.menus.action("accept").trigger()
    assert "have just changed" in app.message
    app.settle()
    assert (app.session.review.status(0).state, app.text) == (State.UNREVIEWED, LUNG)


def test_a_case_that_comes_back_opens_on_its_new_report_and_needs_a_choice(launch, feed):
    app = launch(feed(oru("111", "S1", BENIGN, date="20240601")))
    app.press("1")
    app.session.add_reports(feed(oru("111", "S2", BREAST)), ReadOptions())
    app.settle()
    assert (app.text, list(app.state.new_reports)) == (BREAST, [0])
    assert app.case.header.diagnosis.text().startswith("Signed: Not reportable. Now: Invasive ductal")
    assert app.answer("Histology").value.startswith("8500")
    app.press("A")
    assert app.session.review.status(0).state == State.IN_DOUBT
    app.press("U", "A")
    assert app.session.review.truth(0)["histology"] == "8500"


def test_a_report_with_another_name_waits_for_an_answer(launch, feed):
    app = launch(feed(oru("111", "S1", BREAST), oru("111", "S2", LUNG, person="ROE^JOHN||19450707")))
    assert "not certain whose" in app.message
    app.press("A")
    assert "another name and birth date" in app.dialog().list.item(0).text()
    app.click(app.dialog().no)
    assert (app.dialog(), app.session.review.questions(), len(app.session.review.cases)) == (None, [], 2)


def test_hidden_identifiers_are_nowhere_in_the_window(launch, feed, tmp_path):
    text = f"Patient: Quackenbush, Zelda  MRN: 4455667  DOB 1960-01-02\\.br\\{BREAST} Told Mrs Quackenbush."
    path = feed(oru("4455667", "SP24-9911", text)).rename(tmp_path / "Quackenbush.hl7")
    app = launch(path)
    app.window.reviewing.comment("Phone Zelda on 555-123-4567.", 0)
    app.window.appearance.present(hides_identifiers=True)
    app.do("case_summary")
    shown = [each.text() for each in app.window.findChildren(QLabel) if each.isVisible()]
    shown += [each.toPlainText() for each in app.window.findChildren(QTextEdit)]
    lists = app.window.worklist.rows, app.case.values.rows, app.case.timeline.rows
    shown += [repr(row) + row.describe() for rows in lists for row in rows]
    everything = " ".join([*shown, app.window.windowTitle()])
    secrets = "Quackenbush", "Zelda", "4455667", "SP24-9911", "1960-01-02", "2024-03-01", "555-123"
    assert (
        [each for each in secrets if each in everything],
        "invasive ductal carcinoma, grade 2" in everything,
    ) == ([], True)
    assert all(
        each.stat().st_mode & 0o077 == 0 for each in (tmp_path / "user", tmp_path / "user/settings.ini")
    )


def test_no_key_has_two_meanings():
    keys = [key for menu in MENUS for each in menu.actions() for key in each.keys_on("linux")]
    assert len(keys) == len(set(keys))
