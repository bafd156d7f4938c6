"""The reports that wait for a reviewer to say whose they are."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QListWidget, QPushButton, QWidget

from casescope.cases import Case
from casescope.text.identifiers import without_identifiers
from casescope.workspace.decisions import PatientQuestion
from casescope.workspace.identity import describe_question
from casescope.workspace.store import Workspace
from casescope_app.dialogs.base import Dialog
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, panel, row
from casescope_app.widgets.shaded_text import ShadedText

_MOST_LISTED = 200
# For each kind of question: "it belongs there", and "it does not".
_ANSWERS = {
    "patient": ("&Same patient: join the cases", "&Another patient: keep them apart"),
    "tumour": ("&Same tumour: join the cases", "&Another tumour: a case of its own"),
    "misfiled": ("&Misfiled: take it out of this case", "&Another report: keep it"),
}


class _Side(QWidget):
    """One of the two cases."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self.title, self.text = name, plain.heading(), ShadedText("The report")
        self.person = plain.label(wrap=True)
        self.text.setAccessibleName(name)
        self.setLayout(column(self.title, self.person, (self.text, 1)))

    def show_case(self, case: Case, report_id: str, hides: bool) -> None:
        people = dict.fromkeys(" · ".join(filter(None, each.origin.person[1:4])) for each in case.reports)
        self.title.setText(self._name if hides else f"{self._name}: case {case.id}")
        self.person.setText("" if hides else "\n".join(filter(None, people)) or "No name or birth date")
        reports = (without_identifiers(case) if hides else case).reports
        reports = tuple(each for each in reports if each.id == report_id) or reports[-3:]
        self.text.set_text("\n\n".join(f"{each.date}\n{each.text}".strip() for each in reports))


class WhoseDialog(Dialog):
    answered = Signal(object, bool)
    """With the question, and whether the report belongs there."""

    def __init__(self, workspace: Workspace, first: int | None, hides: bool, parent: QWidget) -> None:
        """It opens on a question about the case `first`, if there is one."""
        super().__init__("Whose report is this?", parent)
        self._workspace, self._first, self._hides = workspace, first, hides
        self._questions: list[PatientQuestion] = []
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setAccessibleName("Reports that wait")
        self._waiting, self._other = _Side("The report"), _Side("The other case")
        self.yes, self.no = QPushButton(autoDefault=False), QPushButton(autoDefault=False)
        advice = plain.label("Until you answer, these cases stay out of NAACCR XML.", muted=True)
        sides = panel(row((self._waiting, 1), (self._other, 1)))
        self.set_contents(advice, (self.list, 1), (sides, 3), row(self.yes, self.no, None))
        self.resize(900, 560)
        self.list.currentRowChanged.connect(self._show)
        self.yes.clicked.connect(self._answer)
        self.no.clicked.connect(self._answer)
        self._fill()

    def _fill(self) -> None:
        asked = sorted(self._workspace.questions(), key=lambda each: self._first not in each[:2])
        self.list.clear()
        self._questions = asked[:_MOST_LISTED]
        for each in self._questions:
            self.list.addItem(each.reason if self._hides else describe_question(self._workspace, each))
        self.list.setCurrentRow(0)

    def _show(self, at: int) -> None:
        if at >= 0:
            question, cases = self._questions[at], self._workspace.cases
            self._waiting.show_case(cases[question.case], question.report, self._hides)
            self._other.show_case(cases[question.other], "", self._hides)
            self._other.setVisible(question.other != question.case)
            for button, caption in zip((self.yes, self.no), _ANSWERS[question.kind], strict=True):
                button.setText(caption)

    def _answer(self) -> None:
        self.answered.emit(self._questions[self.list.currentRow()], self.sender() is self.yes)
        self._fill()
        if not self._questions:
            self.accept()
