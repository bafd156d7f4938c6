"""What can be shown without labels: how often each code is given, and how surely."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from casescope.arrays import Ints
from casescope.display.figures import Measure
from casescope.evaluation.plots import fold
from casescope.evaluation.scores import TaskEvaluation
from casescope.metrics.classification import RELIABILITY_BINS, confidence_bins
from casescope_app.widgets.bar_chart import BarChart
from casescope_app.widgets.layouts import column, fill, splitter

_MOST_CODES = 22


class CountChart(BarChart):
    """Counts the cases of each group. Choosing a bar gives its cases."""

    cases_chosen = Signal(object, str)

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._heading = heading
        self._task_title = ""
        self._cases: Ints = np.zeros(0, dtype=np.intp)
        self._groups: Ints = self._cases
        self.row_chosen.connect(self._choose_cases)

    def set_groups(self, task_title: str, names: list[str], cases: Ints, groups: Ints) -> None:
        """`groups` holds, for each of `cases`, an index into `names`."""
        self._task_title, self._cases, self._groups = task_title, cases, groups
        self.set_title(f"{task_title}: cases by {self._heading.lower()}")
        self.set_bars(self._heading, names, [Measure("Cases", np.bincount(groups, minlength=len(names)))])

    def _choose_cases(self, row: int) -> None:
        if (cases := self._cases[self._groups == row]).size:
            self.cases_chosen.emit(cases, f"{self._task_title}: {self._heading.lower()} {self._labels[row]}")


class SpreadPage(QWidget):
    cases_chosen = Signal(object, str)

    def __init__(self) -> None:
        super().__init__()
        self.codes, self.confidence = CountChart("Final code"), CountChart("Confidence")
        panes = splitter("cohort-spread", Qt.Orientation.Horizontal, (self.codes, 3), (self.confidence, 2))
        fill(self, column(panes), 0)
        for chart in (self.codes, self.confidence):
            chart.cases_chosen.connect(self.cases_chosen)

    def set_evaluation(self, evaluation: TaskEvaluation, caption: str) -> None:
        self.codes.subject = self.confidence.subject = caption
        task, spread = evaluation.task, evaluation.spread
        outcomes, group = fold(spread.outcomes, np.bincount(spread.outcome), _MOST_CODES)
        names = [task.describe(outcome) for outcome in outcomes]
        self.codes.set_groups(task.title, names, spread.cases, group[spread.outcome])

        # Surest first. A flagged answer gives no code to be sure of, so those have their own bar.
        step = 100 // RELIABILITY_BINS
        bands = [f"{top - step} to {top}%" for top in range(100, 0, -step)]
        band = np.where(spread.flagged, len(bands), len(bands) - 1 - confidence_bins(spread.confidence))
        self.confidence.set_groups(
            task.title, bands + ["none given"] * bool(spread.flagged.any()), spread.cases, band
        )
