"""Which report an answer came from: attention, contributions, and the answer's course over the case."""

from typing import Any

import numpy as np
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QTabBar, QWidget

from casescope.display.figures import Lines, Series
from casescope.explain.contributions import contributions
from casescope.model_info import Task
from casescope.results import Prediction
from casescope.wording import percent
from casescope_app.control.case_state import CaseState
from casescope_app.views.case.wording import report_names
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.color_scale import ColorScale
from casescope_app.widgets.figure import PlotWidget
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.layouts import column, fill, panel, row
from casescope_app.widgets.line_plot import LinePlot

ATTENTION, CONTRIBUTION, BY_HEAD, OVER_TIME = range(4)
_MODES = {
    "Attention": "How much each report attends to each other one. It is the same for every task.",
    "Contribution": "How much each report adds to this task's score.  With the bias, they sum to it.",
    "By head": "The selected report's contributions, head by head.",
    "Over time": "How this task's probabilities move as the reports arrive.",
}
_LINES = 3


class WhyPane(QWidget):
    def __init__(self, state: CaseState) -> None:
        super().__init__()
        self._state = state
        self.modes = QTabBar(drawBase=False, expanding=False)
        self.modes.setAccessibleName("What the plot shows")
        for caption, meaning in _MODES.items():
            self.modes.setTabToolTip(self.modes.addTab(caption), meaning)
        self.head = Choice("Attention head")
        self.label = Choice("The class to explain", characters=8)
        self.against = Choice("The class to compare it with", characters=8)
        self.heatmap, self.course = Heatmap(), LinePlot()
        self._figures = QStackedWidget()
        for figure in (self.heatmap, self.course):
            self._figures.addWidget(figure)
        self._figures.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self._figures.setMinimumHeight(130)
        classes = row(plain.label("Explain"), (self.label, 3), plain.label("against"), (self.against, 2))
        self._choices = panel(column(classes, row(self.modes, None, self.head)))
        fill(self, column(self._choices, (self._figures, 1)), 0)

        self.modes.currentChanged.connect(self.show_state)
        self.head.chosen.connect(state.choose_head)
        self.label.chosen.connect(self._choose_classes)
        self.against.chosen.connect(self._choose_classes)
        self.heatmap.cell_chosen.connect(self._choose_cell)
        self.course.x_chosen.connect(self._choose_position)

    @property
    def figure(self) -> PlotWidget:
        return self.course if self.modes.currentIndex() == OVER_TIME else self.heatmap

    def show_state(self) -> None:
        is_research = self._state.presentation.for_research
        self._choices.setVisible(is_research)
        if not is_research:
            self.modes.setCurrentIndex(ATTENTION)
        state, chosen, mode = self._state, self._state.selection, self.modes.currentIndex()
        heads = state.info.heads if state.info else 0
        self.head.offer(
            [("All heads", None), *((f"Head {head + 1}", head) for head in range(heads))], chosen.head
        )
        self.head.setEnabled(mode in (ATTENTION, CONTRIBUTION))
        self._figures.setCurrentWidget(self.figure)
        prediction = state.prediction
        for choice in (self.label, self.against):
            choice.setEnabled(prediction is not None)
        if prediction is None or state.case is None:
            self.label.offer([], None)
            self.figure.set_title("")
            self.figure.clear("" if state.is_live else "Waiting for the model…")
            return

        task = prediction.classifiers[chosen.task].task
        probabilities = prediction.probabilities(task.name)[chosen.report]
        order = np.argsort(-probabilities, kind="stable")[: None if is_research else 1]
        ranked = [(task.labels[i], probabilities[i]) for i in order]
        options = [(f"{percent(sure)}  {task.describe(label)}", label) for label, sure in ranked]
        label = chosen.label or ranked[0][0]
        self.label.offer([(options[0][0], None), *options[1:]], chosen.label)
        self.against.offer(
            [("all others", None), *(each for each in options if each[1] != label)], chosen.against
        )
        names = report_names(state.case)
        self.figure.subject = state.subject if mode == ATTENTION else f"{state.subject}: {task.title}"
        if mode == OVER_TIME:
            self._show_course(prediction, task, label, names)
        else:
            self._show_matrix(prediction, task, label, names)

    def _show_matrix(self, prediction: Prediction, task: Task, label: str, names: list[str]) -> None:
        chosen, mode = self._state.selection, self.modes.currentIndex()
        axes: dict[str, Any] = {"row_labels": names, "row_title": "Report", "masked": prediction.masked}
        current: tuple[int | None, int] = chosen.report, chosen.source
        if mode == ATTENTION:
            values = (
                prediction.attention.mean(axis=0)
                if chosen.head is None
                else prediction.attention[chosen.head]
            )
            title = (
                "Attention, mean of the heads"
                if chosen.head is None
                else f"Attention of head {chosen.head + 1}"
            )
            title = (
                title if self._state.presentation.for_research else "How much each report draws on the others"
            )
            title = title if len(names) > 1 else "A lone report can only attend to itself"
            scale = ColorScale(
                "Attention",
                high=1.0 if len(names) <= 12 else float(np.quantile(values[~prediction.masked], 0.99)) or 1.0,
            )
        else:
            split = contributions(prediction, task.name, label, chosen.against)
            subject = f"{label} over {chosen.against}" if chosen.against else label
            title = f"Contribution to {subject} (bias {split.bias[chosen.report]:+.2f})"
            values = split.by_report if chosen.head is None else split.by_head[chosen.head]
            if mode == BY_HEAD:
                values, current = split.by_head[:, chosen.report], (chosen.head, chosen.source)
                hidden = np.broadcast_to(prediction.masked[chosen.report], values.shape)
                axes = {
                    "row_labels": [str(head + 1) for head in range(len(values))],
                    "row_title": "Head",
                    "masked": hidden,
                }
            scale = ColorScale.signed("Logit", float(np.abs(values).max()) or 1.0)
        self.heatmap.set_title(title)
        self.heatmap.set_matrix(
            values,
            column_labels=names,
            column_title="Attends to" if mode == ATTENTION else "From report",
            scale=scale,
            **axes,
        )
        self.heatmap.set_current(*current)

    def _show_course(self, prediction: Prediction, task: Task, label: str, names: list[str]) -> None:
        chosen, probabilities = self._state.selection, prediction.probabilities(task.name)
        highest = [task.labels[i] for i in np.argsort(-probabilities.max(axis=0), kind="stable")]
        shown = list(dict.fromkeys(filter(None, [label, chosen.against, *highest])))[:_LINES]
        series = [Series(each, probabilities[:, task.index(each)]) for each in shown]
        title, caption = f"{task.title}, report by report", self.course.subject
        self.course.show_figure(Lines(title, caption, series, "Report", "Probability", names, y_range=(0, 1)))
        self.course.set_current(chosen.report)

    def _choose_classes(self) -> None:
        label, against = (
            value if isinstance(value := each.value(), str) else None for each in (self.label, self.against)
        )
        answer = self._state.answers.get(self._state.selection.task)
        # With a rival the class is named, so that the two cannot become one when another report is chosen.
        named = label or (answer.guess if answer and against else None)
        self._state.choose_classes(named, None if against == named else against)

    def _choose_cell(self, row_index: int, key: int) -> None:
        if self.modes.currentIndex() == BY_HEAD:
            self._state.choose_head(row_index)
            self._state.choose_source(key)
        else:
            self._state.choose_cell(row_index, key)

    def _choose_position(self, position: float) -> None:
        self._state.choose_report(round(position))
