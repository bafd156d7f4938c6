"""What the model has learnt of a class: its strongest phrases over the cohort."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from casescope.evaluation.scores import TaskEvaluation
from casescope.studies.phrases import ClassPhrases, class_phrases
from casescope_app.control.studies import Studies
from casescope_app.views.study_bar import StudyBar
from casescope_app.widgets.bar_chart import BarChart
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import column, fill, row, splitter
from casescope_app.widgets.result_table import ResultTable

_HINT = "A hospital's name, a stamp or a form's heading among a class's phrases suggests a learned shortcut."


class PhrasesPage(QWidget):
    def __init__(self, studies: Studies) -> None:
        super().__init__()
        self._studies, self._task = studies, ""
        self._result: ClassPhrases | None = None
        self.class_box = Choice("Class", 26)
        self.bar = StudyBar(studies, "Find phrases", _HINT)
        self.table, self.chart = ResultTable(), BarChart()
        panes = splitter("cohort-phrases", Qt.Orientation.Horizontal, (self.table, 6), (self.chart, 5))
        fill(self, column(row(self.class_box, (self.bar, 1)), (panes, 1)), 0)

        self.bar.requested.connect(self._run)
        self.bar.cleared.connect(self._clear)
        self.table.cases_chosen.connect(studies.cases_chosen)
        self.chart.row_chosen.connect(self._choose_cases)
        self._clear()

    def offer_classes(self, evaluation: TaskEvaluation) -> None:
        """Those that the cohort's cases have, commonest first."""
        task, spread, classes = evaluation.task, evaluation.spread, set(evaluation.task.labels)
        if task.name != self._task:
            self.bar.clear()
        self._task = task.name
        order = np.argsort(-np.bincount(spread.outcome), kind="stable").tolist()
        labels = [label for at in order if (label := spread.outcomes[at]) in classes]
        self.class_box.offer([(task.describe(label), label) for label in labels], self.class_box.value())

    def _clear(self) -> None:
        self.table.show_table("Strongest phrases", None)
        self.chart.clear()
        self.chart.set_title("")

    def _run(self) -> None:
        if isinstance(label := self.class_box.value(), str):
            self.bar.run(partial(class_phrases, task_name=self._task, label=label), self._show)

    def _show(self, result: ClassPhrases) -> str:
        self._result = result
        self.table.show_table("Strongest phrases", result.table())
        self.chart.show_figure(result.figure())
        return result.caption

    def _choose_cases(self, row: int) -> None:
        if result := self._result:
            phrase = result.phrases[row]
            self._studies.cases_chosen.emit(
                phrase.cases, f"{result.task.title} {result.label}: “{phrase.text}”"
            )
