"""The cases that look most like the open one, with their labels and decisions."""

from dataclasses import replace
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from casescope.evaluation.of_workspace import Subset
from casescope.studies.similar import SimilarCases, similar_cases
from casescope_app.control.studies import Studies
from casescope_app.views.attention.task_box import TaskBox
from casescope_app.views.study_bar import StudyBar
from casescope_app.widgets.layouts import column, fill, row
from casescope_app.widgets.result_table import ResultTable


class SimilarPage(QWidget):
    def __init__(self, studies: Studies) -> None:
        super().__init__()
        self._studies = studies
        self._asked: object = None
        self.task_box = TaskBox(self._studies.state)
        self.bar = StudyBar(studies, "Search", "")
        self.table = ResultTable()
        fill(self, column(row(self.task_box, (self.bar, 1)), (self.table, 1)), 0)

        self._studies.state.changed.connect(self._refresh)
        studies.outdated.connect(self._start_over)
        self.bar.requested.connect(self._start_over)
        self.bar.cleared.connect(self._clear)
        self.table.cases_chosen.connect(studies.cases_chosen)
        self._clear()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._start_over()

    def _start_over(self) -> None:
        self._asked = None
        self._refresh()

    def _refresh(self) -> None:
        state = self._studies.state
        case = state.stored_case if self.isVisible() and state.is_live else None
        if (asked := (case, state.selection.task, state.presentation)) != self._asked:
            self._asked = asked
            self.bar.clear()
            if case is not None:
                work = partial(similar_cases, case=case, task_name=state.selection.task)
                self.bar.run(work, self._show, Subset())

    def _clear(self) -> None:
        self.table.show_table("Similar cases", None)

    def _show(self, result: SimilarCases) -> str:
        rows = self._studies.case_rows([each.case for each in result.neighbours])
        decisions = {
            row.info.index: (row.status.state.value, row.status.decision.values.get(result.task.name, ""))
            for row in rows
        }
        state = self._studies.state
        table = replace(result, decisions=decisions).table(hiding_ids=state.presentation.hides_identifiers)
        self.table.show_table(f"{state.shown_id}: the most similar cases", table)
        return result.caption
