"""Accuracy against coverage, with a threshold that the user moves."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from casescope.evaluation.plots import coverage_figure
from casescope.evaluation.scores import Scores, TaskEvaluation
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, row
from casescope_app.widgets.line_plot import LinePlot

_USUAL_TARGET = 97.0


class CoveragePanel(QWidget):
    """The threshold follows the wanted accuracy until the user sets it, by number or on the plot."""

    cases_chosen = Signal(object, str)

    def __init__(self) -> None:
        super().__init__()
        self._evaluation: TaskEvaluation | None = None
        self._set_by_user: float | None = None
        self._threshold = np.inf

        self.plot = LinePlot()
        self.target_box = QDoubleSpinBox(suffix="%", decimals=1, minimum=1, maximum=100, singleStep=0.5)
        self.target_box.setValue(_USUAL_TARGET)
        self.target_box.setAccessibleName("Target accuracy")
        self.threshold_box = QDoubleSpinBox(suffix="%", decimals=2, minimum=0, maximum=100)
        self.threshold_box.setAccessibleName("Lowest confidence that is coded")
        chosen = "The threshold that was chosen on the model's validation cases"
        self.model_button = plain.tool("Model's own", self._use_models_threshold, role="link", purpose=chosen)
        rest = "The labelled cases that this threshold leaves for review"
        self.rest_button = plain.tool("List the rest", self._choose_the_rest, role="link", purpose=rest)
        self.outcome = plain.Elided("")
        target = plain.label("Aim for"), self.target_box
        controls = row(*target, plain.label("Threshold"), self.threshold_box, None, self.model_button)
        fill(self, column((self.plot, 1), controls, row((self.outcome, 1), self.rest_button)), 0)

        for box in (self.target_box, self.threshold_box):
            box.setKeyboardTracking(False)
        self.target_box.valueChanged.connect(self._follow_target)
        self.threshold_box.valueChanged.connect(self._use_typed_threshold)
        self.plot.x_chosen.connect(self._use_coverage)

    def set_evaluation(self, evaluation: TaskEvaluation, caption: str) -> None:
        if self._evaluation is None or self._evaluation.task != evaluation.task:
            self._set_by_user = None
        self._evaluation = evaluation
        self.model_button.setVisible(evaluation.task.threshold is not None)
        self.plot.show_figure(coverage_figure(evaluation, caption))
        self._show_threshold()

    def _scores(self) -> Scores | None:
        return self._evaluation.with_context if self._evaluation else None

    def _follow_target(self) -> None:
        self._set_threshold(None)

    def _use_typed_threshold(self, percent: float) -> None:
        self._set_threshold(percent / 100)

    def _use_models_threshold(self) -> None:
        self._set_threshold(self._evaluation.task.threshold if self._evaluation else None)

    def _use_coverage(self, share: float) -> None:
        if self._evaluation and (scores := self._scores()):
            nearest = np.abs(scores.coverage.accepted - share * self._evaluation.labelled).argmin()
            self._set_threshold(float(scores.coverage.thresholds[nearest]))

    def _set_threshold(self, threshold: float | None) -> None:
        self._set_by_user = threshold
        self._show_threshold()

    def _show_threshold(self) -> None:
        if self._evaluation is None or (scores := self._scores()) is None:
            return
        threshold, target = self._set_by_user, self.target_box.value()
        if threshold is None:
            threshold = scores.coverage.threshold_for(round(target / 100, 3))
        self._threshold = np.inf if threshold is None else threshold
        point, labelled = self._evaluation.at(self._threshold), self._evaluation.labelled
        with QSignalBlocker(self.threshold_box):
            self.threshold_box.setValue(100 * min(self._threshold, 1))
        self.plot.set_current(point.coverage, f"Threshold {self.threshold_box.text()}")
        self.rest_button.setEnabled(point.coded < labelled)
        if point.accuracy is not None:
            coded = f"{point.coverage:.1%} is coded ({point.coded:,} of {labelled:,})"
            self.outcome.setText(f"At {point.accuracy:.1%} accuracy, {coded}.")
        elif threshold is None:
            self.outcome.setText(f"No threshold reaches {target:g}% accuracy on these cases.")
        else:
            self.outcome.setText("No answer is this confident, so no case is coded.")

    def _choose_the_rest(self) -> None:
        if self._evaluation and (scores := self._scores()):
            unsure = self._evaluation.scored[scores.confidence < self._threshold]
            caption = (
                f"{self._evaluation.task.title}: not coded at a threshold of {self.threshold_box.text()}"
            )
            self.cases_chosen.emit(np.union1d(unsure, self._evaluation.abstained), caption)
