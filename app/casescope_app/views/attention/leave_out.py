"""Attention and contribution beside the effect of leaving each report out, in one case and in all."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from casescope.cases import Case
from casescope.progress import Progress, finish
from casescope.studies.leave_out import CaseLeaveOut, CohortLeaveOut, case_leave_out, cohort_leave_out
from casescope_app.control.messages import describe
from casescope_app.control.studies import Studies
from casescope_app.views.attention.task_box import TaskBox
from casescope_app.views.study_bar import StudyBar
from casescope_app.widgets import plain
from casescope_app.widgets.bar_chart import BarChart
from casescope_app.widgets.layouts import column, fill, panel, row, splitter
from casescope_app.widgets.result_table import ResultTable

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine

_CHANNEL = "leave out"
_HINT = "Leaves each report of each case out, and tests whether attention predicts the effect."
_TITLE = "Rank correlation with the effect, over the cohort"


class LeaveOutPage(QWidget):
    def __init__(self, studies: Studies) -> None:
        super().__init__()
        self._studies = studies
        self._asked: object = None
        self.task_box = TaskBox(self._studies.state)
        self.chart = BarChart()
        self.verdict, self.notes = plain.label(wrap=True), plain.label(wrap=True, muted=True)
        self.bar = StudyBar(studies, "Measure the cohort", _HINT)
        self.table = ResultTable()
        case = panel(column(row(self.task_box, (self.verdict, 1)), (self.chart, 1)))
        cohort = panel(column(self.bar, (self.table, 1), self.notes))
        fill(self, column(splitter("leave-out", Qt.Orientation.Vertical, (case, 3), (cohort, 5))), 0)

        self._studies.state.changed.connect(self._refresh)
        self.bar.requested.connect(self._run)
        self.bar.cleared.connect(self._clear)
        self.table.cases_chosen.connect(studies.cases_chosen)
        self._clear()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _refresh(self) -> None:
        state = self._studies.state
        case = state.stored_case if self.isVisible() and state.is_live else None
        if (asked := (case, state.selection.task, state.info, state.presentation)) == self._asked:
            return
        self._asked = asked
        self._studies.cancel(_CHANNEL)
        self.chart.set_title("")
        self.chart.clear()
        self.verdict.clear()
        if case is not None:
            case = replace(case, id=state.shown_id)
            self._studies.ask(
                _CHANNEL, partial(_measure, case, state.selection.task), self._show_case, self._refuse
            )

    def _show_case(self, result: CaseLeaveOut) -> None:
        self.chart.show_figure(result.figure())
        self.verdict.setText(f"{self._studies.state.shown_id}: {' '.join(result.remarks())}")

    def _refuse(self, error: Exception) -> None:
        self.chart.clear(describe(error))

    def _run(self) -> None:
        self.bar.run(cohort_leave_out, self._show_cohort)

    def _clear(self) -> None:
        self.table.show_table(_TITLE, None)
        self.notes.clear()

    def _show_cohort(self, result: CohortLeaveOut) -> str:
        self.table.show_table(_TITLE, result.table())
        self.notes.setText(" ".join(result.remarks()))
        return result.caption


def _measure(case: Case, task: str, engine: "Engine", progress: Progress) -> CaseLeaveOut:
    """On the worker's thread."""
    from casescope.studies.study import Study

    return finish(case_leave_out(Study.of_cases(engine, [case]), task), progress)
