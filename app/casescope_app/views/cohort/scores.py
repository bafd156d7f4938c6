"""One task's scores against labels: the figures, the confusion matrix, reliability and coverage."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from casescope.evaluation import WITH_CONTEXT, WITHOUT_CONTEXT, TaskEvaluation
from casescope_app.views.cohort.confusion import ConfusionPlot
from casescope_app.views.cohort.coverage import CoveragePanel
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import MARGIN, column, fill, panel, row, splitter
from casescope_app.widgets.line_plot import LinePlot, Series

_COLUMNS = {
    "Accuracy": "The share of answers that are right, with its 95% interval",
    "Macro F1": "The mean F1 of the codes, rare and common ones counting alike, with its 95% interval",
    "Calibration error": "The mean gap between confidence and accuracy; lower is better",
}
_ROWS = {
    WITH_CONTEXT: "The model's answer at each case's last report, having read the whole case",
    WITHOUT_CONTEXT: "The encoder's answer for that last report alone",
}


class ScoresPage(QWidget):
    cases_chosen = Signal(object, str)

    def __init__(self) -> None:
        super().__init__()
        self._evaluation: TaskEvaluation | None = None
        self.table = {name: [plain.heading(name), *(plain.label() for _ in _COLUMNS)] for name in _ROWS}
        self.fixed_button, self.broken_button = QPushButton(), QPushButton()
        self.confusion = ConfusionPlot()
        self.reliability = LinePlot()
        self.coverage = CoveragePanel()

        changes = row(self.fixed_button, self.broken_button, None)
        left = panel(column(self._lay_out_table(), changes, (self.confusion, 1)))
        right = splitter("cohort-side", Qt.Orientation.Vertical, (self.reliability, 2), (self.coverage, 3))
        fill(self, column(splitter("cohort", Qt.Orientation.Horizontal, (left, 4), (right, 3))), 0)

        self.confusion.cases_chosen.connect(self.cases_chosen)
        self.coverage.cases_chosen.connect(self.cases_chosen)
        for button in (self.fixed_button, self.broken_button):
            button.setToolTip("List these cases")
            button.clicked.connect(self._choose_changed)

    def set_evaluation(self, evaluation: TaskEvaluation, truth_title: str) -> None:
        self._evaluation = evaluation
        named = evaluation.named_scores()
        for name, cells in self.table.items():
            for cell in cells:
                cell.setVisible(name in named)
            if name in named:
                for cell, text in zip(cells[1:], named[name].texts(), strict=True):
                    cell.setText(text)
        buttons = {"right": self.fixed_button, "wrong": self.broken_button}
        for (outcome, button), cases in zip(buttons.items(), evaluation.changed_by_context(), strict=True):
            button.setText(f"{len(cases):,} put {outcome} by context")
            button.setEnabled(cases.size > 0)
            button.setVisible(WITHOUT_CONTEXT in named)
        self.confusion.set_evaluation(evaluation, truth_title)
        self.coverage.set_evaluation(evaluation)
        series = [
            Series(
                name, each.reliability.accuracy, each.reliability.confidence, counts=each.reliability.counts
            )
            for name, each in named.items()
        ]
        diagonal = np.array([0.0, 1.0])
        self.reliability.set_title(f"{evaluation.task.title}: reliability")
        self.reliability.set_series(
            [*series, Series("Calibrated", diagonal, diagonal, reference=True)],
            x_title="Confidence",
            y_title="Accuracy",
            percent=True,
        )

    def _lay_out_table(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setHorizontalSpacing(2 * MARGIN)
        grid.setVerticalSpacing(3)
        for number, (title, meaning) in enumerate(_COLUMNS.items(), start=1):
            heading = plain.label(title, muted=True)
            heading.setToolTip(meaning)
            grid.addWidget(heading, 0, number)
        for line, (name, cells) in enumerate(self.table.items(), start=1):
            cells[0].setToolTip(_ROWS[name])
            for number, cell in enumerate(cells):
                cell.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
                grid.addWidget(cell, line, number)
        grid.setColumnStretch(len(_COLUMNS), 1)
        return grid

    def _choose_changed(self) -> None:
        if self._evaluation is not None:
            fixed, broken = self._evaluation.changed_by_context()
            cases, outcome = (fixed, "right") if self.sender() is self.fixed_button else (broken, "wrong")
            self.cases_chosen.emit(cases, f"{self._evaluation.task.title}: put {outcome} by context")
