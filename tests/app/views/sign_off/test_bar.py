from contextlib import closing

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QApplication, QLineEdit

from casescope.workspace.review import Review
from casescope_app.views.sign_off.bar import SignOffBar
from casescope_app.widgets.layouts import column, panel
from tests.core.workspace import samples

Key = Qt.Key


@pytest.fixture
def review(tmp_path):
    with closing(samples.coded_review(tmp_path / "work.casescope")) as review:
        yield review


@pytest.fixture
def bar(qtbot, review):
    bar, elsewhere = SignOffBar(), QLineEdit(objectName="elsewhere")
    window = panel(column(elsewhere, bar))
    qtbot.addWidget(window)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    bar.show_case(review, 0)
    elsewhere.setFocus()
    yield bar
    bar.cancel_editing()


@pytest.fixture
def press(qtbot):
    """Sends keys where the window system would: to an open popup, else to the focused widget."""

    def send(*keys, modifier=Qt.KeyboardModifier.NoModifier):
        for key in (each for part in keys for each in (part if isinstance(part, str) else [part])):
            qtbot.keyClick(QApplication.activePopupWidget() or QApplication.focusWidget(), key, modifier)

    return send


@pytest.fixture
def corrections(bar):
    entered = []
    bar.correction_entered.connect(entered.append)
    return entered


def test_it_shows_the_state_and_what_is_wrong(bar, review):
    assert (bar.state_label.text(), bar.warnings.isVisible()) == ("○ Unreviewed", False)
    review.correct(3, "histology", "8520")
    bar.show_case(review, 3)
    assert bar.details_label.text().startswith("Accept to sign off")
    assert bar.warnings.text() == "Subsite C34.1 is outside site C50."
    review.accept(0)
    samples.add_report(review, 0)
    bar.show_case(review, 0)
    assert bar.state_label.text() == "▲ In doubt"
    assert bar.warnings.text().startswith("A report was added after sign-off.")
    assert not bar.accept_button.isEnabled()


def test_buttons_only_ask(qtbot, bar, review):
    for button, signal in ((bar.accept_button, bar.accept_requested), (bar.flag_button, bar.flag_requested)):
        with qtbot.waitSignal(signal):
            qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    assert review.decisions == {}
    review.flag(0)
    bar.show_case(review, 0)
    assert bar.flag_button.text().startswith("Unflag")


@pytest.mark.parametrize(
    ("task", "keys", "values"),
    [
        ("histology", ["lob"], {"histology": "8520", "behavior": "3"}),
        ("behavior", ["8500", Key.Key_Down, Key.Key_Down], {"histology": "8500", "behavior": "2"}),
        ("subsite", ["outer upper"], {"site": "C50", "subsite": "C50.4"}),
        ("laterality", [Key.Key_Down, Key.Key_Down], {"laterality": "right"}),
        ("laterality", ["-"], {"laterality": ""}),
        ("diagnosis_date", [Key.Key_Down, Key.Key_Down], {"diagnosis_date": "2016-03-01"}),
    ],
)
def test_a_correction_is_typed_as_a_code_or_a_name(bar, press, corrections, task, keys, values):
    bar.begin_correction(task)
    press(*keys, Key.Key_Return)
    assert corrections == [values]
    assert not bar.is_editing
    assert QApplication.activePopupWidget() is None
    assert QApplication.focusWidget().objectName() == "elsewhere"


def test_tab_saves_and_goes_through_the_fields(bar, press, corrections):
    bar.begin_correction("site")
    press("kidney", Key.Key_Tab, Key.Key_Tab, "zebra", Key.Key_Tab)
    assert (bar.correction.task_box.currentText(), bar.warnings.level) == ("Side", "error")
    press(*[Key.Key_Backspace] * 5, "r", Key.Key_Backtab, "8312", Key.Key_Return)
    assert corrections == [
        {"site": "C64", "subsite": "C64.9"},
        {"laterality": "right"},
        {"histology": "8312"},
    ]


@pytest.mark.parametrize(("typed", "reason"), [("1", "No cancer"), ("a duplicate", "a duplicate")])
def test_a_reason_is_a_number_or_ones_own_words(qtbot, bar, press, corrections, typed, reason):
    bar.begin_screening()
    with qtbot.waitSignal(bar.not_reportable_entered) as entered:
        press(Key.Key_Return, typed, Key.Key_Return)
    assert (entered.args, corrections) == ([reason], [])


def test_it_asks_for_a_side_and_shows_a_disagreement(bar, review):
    review.correct(2, "site", "kidney")
    bar.show_case(review, 2)
    assert "enter the laterality" in bar.warnings.text()
    review.accept(2)
    review.reviewer = "ben"
    review.correct(2, "site", "sigmoid")
    review.accept(2)
    bar.show_case(review, 2)
    assert bar.warnings.text() == "Reviewers disagree: ada had Kidney (C64.9) for Site."


def test_a_correction_by_mouse(qtbot, bar, press, corrections):
    bar.set_task("site")
    bar.begin_correction()
    press("lung")
    popup = bar.correction.popup
    second = popup.visualRect(popup.model().index(1, 0)).center()
    qtbot.mouseClick(popup.viewport(), Qt.MouseButton.LeftButton, pos=second)
    assert corrections == [{"site": "C34", "subsite": "C34.1"}]


@pytest.mark.parametrize("typed", ["zebra", ""])
def test_an_unknown_code_is_explained_and_not_entered(bar, press, corrections, typed):
    bar.begin_correction("site")
    press(typed, Key.Key_Return)
    assert (bar.is_editing, bar.warnings.level, corrections) == (True, "error", [])
    press(Key.Key_Escape)
    assert (bar.is_editing, bar.warnings.isVisible()) == (False, False)


def test_escape_cancels_even_with_the_list_open(bar, press, corrections):
    bar.begin_correction("site")
    press("lun", Key.Key_Escape)
    assert (bar.is_editing, corrections, QApplication.activePopupWidget()) == (False, [], None)


def test_typing_is_not_taken_by_the_windows_shortcuts(qtbot, bar, press, corrections):
    fired = []
    for keys in ("A", "Ctrl+Return", "Esc"):
        QShortcut(keys, bar.window(), lambda: fired.append(True))
    bar.begin_correction("site")
    press("breast")
    press(Key.Key_Return, modifier=Qt.KeyboardModifier.ControlModifier)
    bar.begin_comment()
    press("a")
    with qtbot.waitSignal(bar.comment_entered):
        press(Key.Key_Return, modifier=Qt.KeyboardModifier.ControlModifier)
    assert (fired, corrections) == ([], [{"site": "C50", "subsite": "C50.9"}])


def test_a_comment_starts_from_the_last_one(qtbot, bar, review, press):
    review.comment(0, "first")
    bar.begin_comment()
    with qtbot.waitSignal(bar.comment_entered) as entered:
        press(" second", Key.Key_Enter)
    assert entered.args == ["first second", 0]


def test_typing_never_lands_on_another_case(bar, review, press):
    bar.begin_comment()
    press("half")
    bar.show_case(review, 0)
    assert bar.is_editing
    bar.show_case(review, 1)
    assert not bar.is_editing


def test_a_read_only_workspace_offers_no_decisions(bar, review):
    review.accept(0)
    with closing(Review.open(review.path, read_only=True)) as reader:
        bar.show_case(reader, 0)
        bar.begin_correction("site")
        bar.begin_comment()
        assert (bar.is_editing, bar.accept_button.isEnabled()) == (False, False)
        assert "read-only" in bar.details_label.text()


def test_the_history_lists_the_newest_first_and_follows_the_case(qtbot, bar, review):
    review.correct(0, "site", "C34")
    bar.show_history()
    table = bar.history_dialog.table
    assert [[cell.text for cell in table.rows[row][1:]] for row in (0, 2)] == [
        ["ada", "correct", "State", "unreviewed", "edited", "", "aaaaaaaa"],
        ["ada", "correct", "Site", "", "C34", "C50 (99.0%)", "aaaaaaaa"],
    ]
    bar.show_case(review, 1)
    assert (len(table.rows), bar.history_dialog.heading.text()) == (0, "Case 2 has no history yet.")
