"""The confusion matrix, whose cells lead to their cases."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox

from casescope.arrays import Ints
from casescope.evaluation import TaskEvaluation
from casescope_app.views.cohort.groups import fold
from casescope_app.widgets.color_scale import ColorScale
from casescope_app.widgets.heatmap import Heatmap

_FEW_CODES = 13
_ALL_CODES = 1_000


class ConfusionPlot(Heatmap):
    cases_chosen = Signal(object, str)

    def __init__(self) -> None:
        super().__init__(label_strongest=True)
        self._evaluation: TaskEvaluation | None = None
        self._truth_title = ""
        self._names: list[str] = []
        self._cells: Ints = np.zeros(0, dtype=np.intp)
        """[scored case]: its cell, counted row by row."""
        self.all_codes_box = QCheckBox("All codes")
        self.all_codes_box.setToolTip(f"Give every code a row, not only the {_FEW_CODES - 1} commonest")
        self.all_codes_box.toggled.connect(self._redraw)
        self.add_control(self.all_codes_box)
        self.cell_chosen.connect(self._choose_cases)

    def set_evaluation(self, evaluation: TaskEvaluation, truth_title: str) -> None:
        self._evaluation, self._truth_title = evaluation, truth_title
        self._redraw()

    def _redraw(self) -> None:
        if self._evaluation is None or self._evaluation.with_context is None:
            return
        task, table = self._evaluation.task, self._evaluation.with_context.confusion
        counts = np.bincount(np.concatenate([table.truth, table.predicted]))
        codes, group = fold(
            table.classes, counts, _ALL_CODES if self.all_codes_box.isChecked() else _FEW_CODES
        )
        self._names = [task.describe(code) for code in codes]
        self._cells = group[table.truth] * len(codes) + group[table.predicted]
        matrix = np.bincount(self._cells, minlength=len(codes) ** 2).reshape(len(codes), -1)
        self.all_codes_box.setVisible(len(table.classes) > _FEW_CODES)
        self.set_title(f"{task.title}: confusion matrix")
        self.set_matrix(
            matrix,
            row_labels=self._names,
            column_labels=codes,
            row_title=self._truth_title,
            column_title="Predicted",
            # Logarithmic, so that a few mistakes still show beside a full diagonal.
            scale=ColorScale(
                "Cases", 1, max(2, matrix.max()), number_format="{:,.0f}", logarithmic=True, blank_zero=True
            ),
        )

    def _choose_cases(self, row: int, column: int) -> None:
        chosen = self._cells == row * len(self._names) + column
        if self._evaluation is not None and chosen.any():
            self.set_current(row, column)
            caption = f"{self._truth_title.lower()} {self._names[row]}, predicted {self._names[column]}"
            self.cases_chosen.emit(
                self._evaluation.scored[chosen], f"{self._evaluation.task.title}: {caption}"
            )
