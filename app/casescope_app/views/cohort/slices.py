"""One task's scores, for each value of a column."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from casescope.display.tables import Table
from casescope.evaluation.scores import TaskEvaluation
from casescope.evaluation.slices import BUILT_IN, REPORTS, largest_slices, slice_figure, slice_name
from casescope_app.widgets import plain
from casescope_app.widgets.bar_chart import BarChart
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import column, fill, row, splitter
from casescope_app.widgets.result_table import ResultTable


class SlicesPage(QWidget):
    cases_chosen = Signal(object, str)

    def __init__(self) -> None:
        super().__init__()
        self._drawn: list[tuple[str, TaskEvaluation]] = []
        self.by_box = Choice("What to slice the cases by")
        self.table, self.chart = ResultTable(), BarChart()
        panes = splitter("cohort-slices", Qt.Orientation.Vertical, (self.table, 1), (self.chart, 1))
        fill(self, column(row(plain.label("Slice by"), self.by_box, None), (panes, 1)), 0)
        self.table.cases_chosen.connect(self.cases_chosen)
        self.chart.row_chosen.connect(self._choose_cases)
        self.offer(())

    @property
    def by(self) -> str:
        return str(self.by_box.value())

    def offer(self, columns: Sequence[str]) -> None:
        built_in = [(title, name) for name, title in BUILT_IN.items() if name not in columns]
        self.by_box.offer([*built_in, *((name, name) for name in columns)], self.by_box.value() or REPORTS)

    def show_slices(self, slices: Mapping[str, TaskEvaluation], table: Table | None, caption: str) -> None:
        self._drawn = list(largest_slices(slices).items())
        self.table.show_table(f"Scores by {self.by_box.currentText().lower()}", table)
        if self._drawn:
            self.chart.show_figure(slice_figure(self.by, slices, caption))
        else:
            self.chart.set_title("")
            self.chart.clear("Slices appear here once there are cases with both an answer and a label.")

    def _choose_cases(self, row: int) -> None:
        value, each = self._drawn[row]
        caption = f"{each.task.title}: {self.by_box.currentText().lower()} {slice_name(value)}"
        self.cases_chosen.emit(each.scored, caption)
