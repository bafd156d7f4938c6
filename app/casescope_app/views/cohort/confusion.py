"""The confusion matrix, whose cells lead to their cases."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox

from casescope.arrays import Ints
from casescope.display.figures import Matrix
from casescope.evaluation.plots import ALL_CODES, FEW_CODES, confusion_figure
from casescope.evaluation.scores import TaskEvaluation
from casescope_app.widgets.heatmap import Heatmap


class ConfusionPlot(Heatmap):
    cases_chosen = Signal(object, str)

    def __init__(self) -> None:
        super().__init__(label_strongest=True)
        self._evaluation: TaskEvaluation | None = None
        self._figure: Matrix | None = None
        self._truth_title = ""
        self._cells: Ints = np.zeros(0, dtype=np.intp)
        """[scored case]: its cell, counted row by row."""
        self.all_codes_box = QCheckBox("All codes")
        self.all_codes_box.setToolTip(f"Give every code a row, not only the {FEW_CODES - 1} most frequent")
        self.all_codes_box.toggled.connect(self._redraw)
        self.add_control(self.all_codes_box)
        self.cell_chosen.connect(self._choose_cases)

    def set_evaluation(self, evaluation: TaskEvaluation, caption: str, truth_title: str) -> None:
        self._evaluation, self.subject, self._truth_title = evaluation, caption, truth_title
        self._redraw()

    def _redraw(self) -> None:
        if self._evaluation is None or self._evaluation.with_context is None:
            return
        most = ALL_CODES if self.all_codes_box.isChecked() else FEW_CODES
        self._figure, self._cells = confusion_figure(self._evaluation, self.subject, most, self._truth_title)
        self.all_codes_box.setVisible(len(self._evaluation.with_context.confusion.classes) > FEW_CODES)
        self.show_figure(self._figure)

    def _choose_cases(self, row: int, column: int) -> None:
        if self._evaluation is None or self._figure is None:
            return
        task, columns = self._evaluation.task, self._figure.column_labels
        if (chosen := self._cells == row * len(columns) + column).any():
            self.set_current(row, column)
            truth = f"{self._truth_title.lower()} {self._figure.row_labels[row]}"
            caption = f"{task.title}: {truth}, predicted {task.describe(columns[column])}"
            self.cases_chosen.emit(self._evaluation.scored[chosen], caption)
