"""How each head behaves over the whole cohort."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QToolButton

from casescope.evaluation.heads import HeadStatistics
from casescope.wording import counted
from casescope_app.widgets.bar_chart import BarChart

_TITLE = "Heads over the cohort"
_EMPTY = "Each head's statistics appear here once the model has read a case of two or more reports."


class StatisticsChart(BarChart):
    cases_chosen = Signal(object, str)

    def __init__(self) -> None:
        super().__init__()
        self._statistics: HeadStatistics | None = None
        self.list_button = QToolButton(autoRaise=True)
        self.list_button.setText("List")
        self.list_button.setToolTip("List the cases of several reports")
        self.list_button.clicked.connect(self._choose_cases)
        self.add_control(self.list_button)
        self.show_statistics(None)

    def show_statistics(self, statistics: HeadStatistics | None) -> None:
        self._statistics = statistics
        self.list_button.setEnabled(statistics is not None)
        if statistics is None:
            self.set_title(_TITLE)
            self.clear(_EMPTY)
        else:
            self.show_figure(statistics.figure())
            self.set_title(f"Heads over {counted(len(statistics.cases), 'case')}")

    def _choose_cases(self) -> None:
        if self._statistics is not None:
            self.cases_chosen.emit(self._statistics.cases, "Cases of several reports")
