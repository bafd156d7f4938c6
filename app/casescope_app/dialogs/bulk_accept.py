"""Shows what accepting in bulk would do, before it is done."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QSpinBox, QWidget

from casescope.display.tables import Cell, Table
from casescope.wording import counted
from casescope.workspace.bulk import BulkPlan, plan_bulk
from casescope.workspace.store import Workspace
from casescope_app.control.messages import describe
from casescope_app.dialogs.base import Dialog
from casescope_app.jobs import Worker
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import row
from casescope_app.widgets.result_table import TableView

_CHANNEL = "bulk preview"
_USUAL_THRESHOLD, _USUAL_SAMPLE = 97, 5


class BulkAcceptDialog(Dialog):
    confirmed = Signal(object, object)
    """With the `BulkPlan`, and the set of its cases to put aside."""

    def __init__(self, workspace: Workspace, worker: Worker, parent: QWidget) -> None:
        super().__init__("Accept in bulk", parent, "Accept")
        self._workspace, self._worker = workspace, worker
        self._plan: BulkPlan | None = None
        self.threshold = QDoubleSpinBox(
            minimum=50, maximum=99.9, decimals=1, value=_USUAL_THRESHOLD, suffix="%"
        )
        self.threshold.setAccessibleName("Minimum confidence of every answer")
        self.sample = QSpinBox(minimum=1, maximum=100, value=_USUAL_SAMPLE, suffix="%")
        self.sample.setAccessibleName("Share to flag for checking")
        self.headline = plain.heading()
        self.headline.setWordWrap(True)
        self.diagnoses = TableView("The diagnoses of the cases that qualify", by_row=True)
        self.record, self.left = plain.label(wrap=True), plain.label(wrap=True)
        caution = "The history and the exports will say that nobody looked at these cases."
        self.set_contents(
            row(
                plain.label("Accept the unreviewed cases whose every answer is at least"),
                self.threshold,
                plain.label("sure."),
                None,
            ),
            row(
                plain.label("Instead flag a random"), self.sample, plain.label("of them for checking."), None
            ),
            self.headline,
            self.record,
            (self.diagnoses, 1),
            self.left,
            plain.label(caution, wrap=True, muted=True),
        )
        self.resize(640, 460)
        self.threshold.valueChanged.connect(self._preview)
        self.sample.valueChanged.connect(self._show_counts)
        self.finished.connect(self._finish)
        self._preview()

    def _preview(self) -> None:
        threshold = round(self.threshold.value() / 100, 3)
        if self._plan and self._plan.threshold == threshold:  # Enter makes the box repeat its value.
            return
        self._plan = None
        self.ok_button.setEnabled(False)
        self.headline.setText("Checking the cases…")
        work = partial(plan_bulk, self._workspace, threshold)
        self._worker.submit(_CHANNEL, work, self._show_plan, self._show_error, self._show_progress)

    def _show_progress(self, done: int, total: int) -> None:
        self.headline.setText(
            f"Checking the cases: {done:,} of {total:,}…" if total else "Checking the cases…"
        )

    def _show_error(self, error: Exception) -> None:
        self.headline.setText(describe(error))

    def _show_plan(self, plan: BulkPlan) -> None:
        self._plan = plan
        self.record.setText(plan.record)
        rows = [(Cell(f"{count:,}", count), Cell(words)) for words, count in plan.diagnoses.most_common()]
        self.diagnoses.show_table(Table(("Cases", "Diagnosis"), rows), stretched=1)
        reasons = [f"    {count:,} because {reason}" for reason, count in plan.obstacles.most_common()]
        self.left.setText("\n".join(["Left for review:", *reasons] if reasons else []))
        self._show_counts()

    def _show_counts(self) -> None:
        if plan := self._plan:
            flagged = plan.sample_size(self.sample.value() / 100)
            accepted = counted(len(plan.indices) - flagged, "case")
            outcome = f"{accepted} will be accepted, and {flagged:,} flagged."
            self.headline.setText(outcome if plan.indices else "No case qualifies.")
            self.ok_button.setEnabled(bool(plan.indices))

    def _finish(self, result: int) -> None:
        self._worker.cancel(_CHANNEL)
        if result == Dialog.DialogCode.Accepted and self._plan:
            self.confirmed.emit(self._plan, self._plan.sample(self.sample.value() / 100))
