"""The questions behind splitting a case, moving its reports, and looking at those that were replaced."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QListWidget, QWidget

from casescope.cases import Case, Report
from casescope.oncology.diagnosis import in_words
from casescope.oncology.timeline import report_gist, report_name
from casescope.results import NO_TUMOURS
from casescope.wording import counted
from casescope.workspace.removed import Removed
from casescope.workspace.store import Workspace
from casescope_app.dialogs.base import Dialog
from casescope_app.widgets import plain
from casescope_app.widgets.plain import local_date
from casescope_app.widgets.shaded_text import ShadedText


def report_line(position: int, report: Report) -> str:
    parts = local_date(report.date), report_name(report), report_gist(report, position, NO_TUMOURS)
    return " · ".join(filter(None, [str(position + 1), *parts]))


class SplitDialog(Dialog):
    _PLACES = ("Stays", "Goes to the new case", "In both")

    def __init__(self, case: Case, shown: int, parent: QWidget) -> None:
        """The report that is `shown` starts out in the new case."""
        super().__init__("Split the case", parent, "Split")
        self._case = case
        self._places = [0] * len(case.reports)
        self._places[shown] = 1 if len(case.reports) > 1 else 2
        self.reports = QListWidget()
        self.reports.setAccessibleName("Reports")
        self.reports.setWordWrap(True)
        self.reports.addItems([""] * len(case.reports))
        self.reports.setCurrentRow(shown)
        self.place = QComboBox()
        self.place.setAccessibleName("Where the selected report belongs")
        self.place.addItems(self._PLACES)
        self.other_patient = QCheckBox("The new case is another &patient, not another tumour")
        advice = "Select a report, and say where it belongs. One that describes both tumours can be in both."
        self.set_contents(plain.label(advice, wrap=True), (self.reports, 1), self.place, self.other_patient)
        self.resize(720, 340)
        self.reports.currentRowChanged.connect(self._show)
        self.place.activated.connect(self._put)
        self._show()

    def halves(self) -> tuple[list[int], list[int]]:
        first, second = ([at for at, place in enumerate(self._places) if place != other] for other in (1, 0))
        return first, second

    def _put(self, place: int) -> None:
        self._places[self.reports.currentRow()] = place
        self._show()

    def _show(self) -> None:
        for at, report in enumerate(self._case.reports):
            self.reports.item(at).setText(f"{self._PLACES[self._places[at]]}:  {report_line(at, report)}")
        self.place.setCurrentIndex(self._places[self.reports.currentRow()])
        self.ok_button.setEnabled(all(self.halves()))


class OtherCaseDialog(Dialog):
    """Shows whose case an id is before anything goes into it."""

    def __init__(
        self, title: str, verb: str, question: str, workspace: Workspace, own: int, parent: QWidget
    ) -> None:
        super().__init__(title, parent, verb)
        self._workspace, self._own = workspace, own
        self.index: int | None = None
        self.case_id = QLineEdit(placeholderText="The other case's id")
        self.case_id.setAccessibleName("The other case's id")
        self.found = plain.label(wrap=True)
        self.set_contents(plain.label(question, wrap=True), self.case_id, self.found, None)
        self.resize(520, 170)
        self.case_id.textChanged.connect(self._look_up)
        self._look_up("")

    def _look_up(self, text: str) -> None:
        index = self._workspace.find(text.strip())
        self.index = None if index == self._own else index
        self.ok_button.setEnabled(self.index is not None)
        if self.index is None:
            self.found.setText(
                "That is the open case." if index is not None else "No case has this id." * bool(text)
            )
            return
        row = self._workspace.row(self.index)
        diagnosis = in_words(row.status.values, self._workspace.label_name)
        parts = [counted(row.info.report_count, "report"), diagnosis, row.status.state.value]
        self.found.setText(f"{row.info.id}: {', '.join(filter(None, parts))}")


class SupersedeDialog(Dialog):
    def __init__(self, case: Case, position: int, parent: QWidget) -> None:
        super().__init__("Mark the report as superseded", parent, "Mark as superseded")
        self.successor = QComboBox()
        self.successor.setAccessibleName("The report that replaces it")
        self.successor.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for at, report in enumerate(case.reports):
            if at != position:
                self.successor.addItem(report_line(at, report), at)
        self.successor.setCurrentIndex(min(position, len(case.reports) - 2))
        question = f"Report {position + 1} will be kept, but no longer coded. Which report replaces it?"
        self.set_contents(plain.label(question, wrap=True), self.successor, None)
        self.resize(620, 140)


class ReplacedReportsDialog(Dialog):
    def __init__(
        self, removed: Sequence[Removed], can_reinstate: bool, hiding: Callable[[str], str], parent: QWidget
    ) -> None:
        super().__init__("Replaced reports", parent, "Restore to the case")
        self._removed, self._can_reinstate, self._hiding = removed, can_reinstate, hiding
        self.reports = QListWidget()
        self.reports.setAccessibleName("Replaced reports")
        for each in removed:
            [report] = each.case.reports
            batch = each.by_batch
            why = f"corrected or retracted in batch {batch}" if batch else "marked as superseded"
            self.reports.addItem(
                hiding(" · ".join(filter(None, [report.id, report.date, report.title, why])))
            )
        self.text = ShadedText("The report")
        self.text.setAccessibleName("The replaced report's text")
        self.set_contents((self.reports, 1), (self.text, 4))
        self.ok_button.setDefault(False)
        self.resize(680, 480)
        self.reports.currentRowChanged.connect(self._show)
        self.reports.setCurrentRow(len(removed) - 1)

    @property
    def chosen(self) -> Removed:
        return self._removed[self.reports.currentRow()]

    def _show(self) -> None:
        self.text.set_text(self._hiding(self.chosen.case.reports[0].text))
        # What the laboratory withdrew comes back only with its batch.
        self.ok_button.setEnabled(self._can_reinstate and self.chosen.by_batch is None)
