"""The worklist, the sign-off bar, the workspace and the exports together, with no model."""

import csv
from contextlib import closing

from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QApplication, QWidget

from casescope.workspace.review import Review
from casescope_app.jobs import Jobs
from casescope_app.views.sign_off.bar import SignOffBar
from casescope_app.views.worklist.worklist import Worklist
from casescope_app.widgets.layouts import fill, row
from tests.core.workspace import samples


class Desk(QWidget):
    """The least wiring that makes the two views a place to work."""

    def __init__(self, review):
        super().__init__()
        self.review, self.worklist, self.bar = review, Worklist(), SignOffBar()
        fill(self, row(self.worklist, self.bar))
        self.worklist.set_review(review)
        self.worklist.case_chosen.connect(self.show_case)
        self.bar.correction_entered.connect(self.correct)
        self.bar.set_task("histology")
        QShortcut("Ctrl+F", self, self.worklist.focus_search)
        QShortcut("A", self, self.accept)
        QShortcut("Ctrl+E", self, self.bar.begin_correction)

    def show_case(self, index):
        self.bar.show_case(self.review, index)

    def correct(self, values):
        self.review.enter(self.worklist.current, values)

    def accept(self):
        self.review.accept(self.worklist.current)
        self.worklist.refresh([self.worklist.current])
        self.worklist.select_next_to_review()


def test_ten_cases_are_reviewed_by_keyboard_then_reopened_and_exported(qtbot, cli, tmp_path):
    def press(key, modifier=Qt.KeyboardModifier.NoModifier):
        qtbot.keyClick(QApplication.activePopupWidget() or QApplication.focusWidget(), key, modifier)

    path = tmp_path / "work.casescope"
    with closing(samples.coded_review(path)) as review:
        desk = Desk(review)
        qtbot.addWidget(desk)
        with qtbot.waitActive(desk):
            desk.show()
            desk.activateWindow()
        press(Qt.Key.Key_F, Qt.KeyboardModifier.ControlModifier)
        press(Qt.Key.Key_Return)
        qtbot.waitUntil(lambda: desk.worklist.current == 0)
        for number in range(10):
            if number == 3:
                press(Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
                for key in [*"lobular", Qt.Key.Key_Return]:
                    press(key)
            press(Qt.Key.Key_A)
        Jobs(desk.worklist).stop()
        desk.close()
    with closing(Review.open(path)) as reopened:
        assert reopened.truth(3)["histology"] == "8520"
    assert cli("export", path, "-o", tmp_path / "out.csv")[0] == 0
    states = [row["state"] for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())]
    assert states == ["accepted"] * 3 + ["corrected"] + ["accepted"] * 6 + ["unreviewed"] * 2
