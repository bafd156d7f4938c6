"""One task's scores against labels: the figures, the confusion matrix, reliability and coverage."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from casescope.arrays import Ints
from casescope.evaluation.plots import reliability_figure
from casescope.evaluation.scores import ENCODER_ALONE, LAST_REPORT_ALONE, WITH_CONTEXT, TaskEvaluation
from casescope.metrics.classification import RELIABILITY_BINS, confidence_bins
from casescope_app.views.cohort.confusion import ConfusionPlot
from casescope_app.views.cohort.coverage import CoveragePanel
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import MARGIN, column, fill, panel, row, splitter
from casescope_app.widgets.line_plot import LinePlot

_COLUMNS = {
    "Accuracy": "The share of answers that are right, with its 95% interval",
    "Macro F1": "The mean F1 of the codes, rare and common ones counting alike, with its 95% interval",
    "Calibration error": "The mean gap between confidence and accuracy; lower is better",
}
_ROWS = {
    WITH_CONTEXT: "The model's answer at each case's last report, having read the whole case",
    LAST_REPORT_ALONE: "The same model, given only that last report. The difference is the effect of context",
    ENCODER_ALONE: "Another classifier: the encoder's own, on that last report",
}


class ScoresPage(QWidget):
    cases_chosen = Signal(object, str)

    def __init__(self) -> None:
        super().__init__()
        self._evaluation: TaskEvaluation | None = None
        self.table = {name: [plain.heading(name), *(plain.label() for _ in _COLUMNS)] for name in _ROWS}
        self.errors_button, self.fixed_button, self.broken_button = (QPushButton() for _ in range(3))
        self._lists: dict[QPushButton, tuple[Ints, str]] = {}
        self.confusion = ConfusionPlot()
        self.reliability = LinePlot()
        self.coverage = CoveragePanel()

        changes = row(self.errors_button, self.fixed_button, self.broken_button, None)
        left = panel(column(self._lay_out_table(), changes, (self.confusion, 1)))
        right = splitter("cohort-side", Qt.Orientation.Vertical, (self.reliability, 2), (self.coverage, 3))
        fill(self, column(splitter("cohort", Qt.Orientation.Horizontal, (left, 4), (right, 3))), 0)

        self.confusion.cases_chosen.connect(self.cases_chosen)
        self.coverage.cases_chosen.connect(self.cases_chosen)
        self.reliability.x_chosen.connect(self._choose_bin)
        for button in (self.errors_button, self.fixed_button, self.broken_button):
            button.setToolTip("List these cases")
            button.clicked.connect(self._choose_listed)

    def set_evaluation(self, evaluation: TaskEvaluation, caption: str, truth_title: str) -> None:
        self._evaluation = evaluation
        named = {**evaluation.named_scores(), ENCODER_ALONE: evaluation.without_context}
        for name, cells in self.table.items():
            for cell in cells:
                cell.setVisible(named.get(name) is not None)
            if scores := named.get(name):
                for cell, text in zip(cells[1:], scores.texts(), strict=True):
                    cell.setText(text)
        fixed, broken = evaluation.context_effect()
        self._lists = {
            self.errors_button: (evaluation.errors, "errors"),
            self.fixed_button: (fixed, "errors fixed by context"),
            self.broken_button: (broken, "errors caused by context"),
        }
        for button, (cases, kind) in self._lists.items():
            button.setText(f"{len(cases):,} {kind.replace('errors', 'error') if len(cases) == 1 else kind}")
            button.setEnabled(cases.size > 0)
            button.setVisible(button is self.errors_button or LAST_REPORT_ALONE in named)
        self.confusion.set_evaluation(evaluation, caption, truth_title)
        self.coverage.set_evaluation(evaluation, caption)
        self.reliability.show_figure(reliability_figure(evaluation, caption))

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

    def _choose_listed(self) -> None:
        if self._evaluation is not None and isinstance(button := self.sender(), QPushButton):
            cases, kind = self._lists[button]
            self.cases_chosen.emit(cases, f"{self._evaluation.task.title}: {kind}")

    def _choose_bin(self, confidence: float) -> None:
        if self._evaluation is None or (scores := self._evaluation.with_context) is None:
            return
        chosen, step = int(confidence_bins(confidence)), 100 // RELIABILITY_BINS
        if (cases := self._evaluation.scored[confidence_bins(scores.confidence) == chosen]).size:
            band = f"{chosen * step} to {(chosen + 1) * step}%"
            self.cases_chosen.emit(cases, f"{self._evaluation.task.title}: confidence {band}")
