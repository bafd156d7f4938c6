"""How each head behaves over the whole cohort."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent

from casescope.arrays import Floats
from casescope.evaluation import count_cases
from casescope.results import CaseSummary
from casescope_app.widgets.bar_chart import BarChart, Measure

_TITLE = "Heads over the cohort"
_EMPTY = "Each head's habits appear here once the model has read a case of two or more reports."
_SHARES = ("On itself", "On previous", "On first")
_CASES_PER_STEP = 5_000


def head_name(head: int | None) -> str:
    return "Mean" if head is None else f"Head {head + 1}"


class HabitsChart(BarChart):
    """Adds up the cohort in short steps between events, and only while it can be seen."""

    def __init__(self) -> None:
        super().__init__(_TITLE)
        self._waiting: list[CaseSummary | None] | None = None
        self._sums: list[Floats] = []
        self._count = 0
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._add_some)
        self.clear(_EMPTY)

    def set_summaries(self, summaries: Sequence[CaseSummary | None]) -> None:
        self._waiting, self._sums, self._count = list(summaries), [], 0
        self._add_some()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._add_some()

    def _add_some(self) -> None:
        if self._waiting is None or not self.isVisible():
            return
        step = self._waiting[-_CASES_PER_STEP:]
        del self._waiting[-_CASES_PER_STEP:]
        if habits := [each.head_habits for each in step if each and each.head_habits is not None]:
            self._sums.append(np.sum(habits, axis=0, dtype=np.float64))
            self._count += len(habits)
        if self._waiting:
            self._timer.start()
        else:
            self._waiting = None
            self._show_means()

    def _show_means(self) -> None:
        if not self._count:
            self.set_title(_TITLE)
            self.clear(_EMPTY)
            return
        entropy, *shares = np.sum(self._sums, axis=0).T / self._count
        self.set_title(f"Heads over {count_cases(self._count)} of several reports")
        measures = [Measure("Entropy, bits", entropy, "{:.2f}")]
        measures += [
            Measure(title, values, "{:.0%}", 1) for title, values in zip(_SHARES, shares, strict=True)
        ]
        self.set_bars("Head", [head_name(head) for head in range(len(entropy))], measures)
