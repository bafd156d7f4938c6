"""Each task's answer: its probability, its runners-up, and what the rest of the case did to it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy

from casescope.cases import Case
from casescope.explain.contributions import strongest_report
from casescope.metrics.perplexity import distribution_perplexity
from casescope.model_info import REPORTABLE_TASK, Task
from casescope.oncology.essentials import reading_order
from casescope.oncology.spelling import contradicts
from casescope.results import NOT_REPORTABLE, Answer, Prediction
from casescope.wording import percent
from casescope_app.control.case_state import CaseState
from casescope_app.views.case.plain_words import grounds
from casescope_app.widgets.painting import LEFT, RIGHT, draw_text
from casescope_app.widgets.plain import label, tooltip
from casescope_app.widgets.rows import RowList, set_bold
from casescope_app.widgets.theme import Colors, translucent

_RUNNERS_UP = 2
_MOST_ROWS_SHOWN = 11


@dataclass(frozen=True)
class AnswerRow:
    title: str
    answer: str
    probability: float | None = None
    """None where a number would mislead: no answer yet, or a flagged one."""
    alert: str = ""
    """What must not be missed, such as a change."""
    note: str = ""
    """The alert in brief, to stand beside the answer."""
    details: Callable[[], Iterable[tuple[str, str]]] = field(default=tuple, compare=False)
    """Each in brief and in full. They take time, and only one row's are on screen."""
    is_decided: bool = False
    """The answer is the reviewer's, not the model's."""

    def describe(self) -> str:
        sure = "" if self.probability is None else f", {percent(self.probability)}"
        lines = [f"{self.title}: {self.answer}{sure}", self.alert, *(full for _, full in self.details())]
        return "\n".join(filter(None, lines))

    def in_brief(self) -> list[str]:
        return list(filter(None, [self.alert, *(brief for brief, _ in self.details())]))

    def paint(self, painter: QPainter, box: QRectF, scheme: Colors) -> None:
        metrics = painter.fontMetrics()
        indent, number, bar = (
            metrics.horizontalAdvance(text) for text in ("Pathologic N  ", " 99% ", "00000")
        )
        draw_text(
            painter, QRectF(box.left(), box.top(), indent, box.height()), self.title, scheme.muted, LEFT
        )
        answer = box.adjusted(indent, 0, -bar - number, 0)
        if self.note:
            draw_text(painter, answer.adjusted(0, 0, -4, 0), self.note, scheme.text, RIGHT)
            answer.setRight(answer.right() - metrics.horizontalAdvance(f"  {self.note}"))
        if self.probability is not None:
            draw_text(painter, box.adjusted(0, 0, -bar - 5, 0), percent(self.probability), scheme.text, RIGHT)
            painter.setPen(Qt.PenStyle.NoPen)
            for share, color in (
                (1, translucent(scheme.muted, 0.25)),
                (self.probability, QColor(scheme.accent)),
            ):
                painter.setBrush(color)
                painter.drawRoundedRect(QRectF(box.right() - bar, box.center().y() - 3, bar * share, 7), 2, 2)
        is_used = self.is_decided or self.probability is not None
        set_bold(painter, is_used)
        draw_text(painter, answer, self.answer, scheme.text if is_used else scheme.muted, LEFT)


class AnswerList(RowList):
    """A line for each task. `details` says more of the selected one."""

    drawn = Signal()

    def __init__(self) -> None:
        super().__init__("Each task's answer", lines=1)
        self.row_size.setHeight(self.row_size.height() - 1)
        self.tasks: list[Task] = []
        self._case: Case | None = None
        self.details = label(wrap=True, muted=True)
        self.details.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.details.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.details.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)

    def show_state(self, state: CaseState, corrections: Mapping[str, str]) -> None:
        self.tasks = reading_order(state.info.tasks) if state.info else []
        is_research = state.presentation.for_research
        if not is_research:  # A case that is not reportable has no other answer to read.
            moot = {name for name, answer in state.answers.items() if answer.flag == NOT_REPORTABLE}
            moot -= {state.selection.task, *corrections}
            if corrections.get(REPORTABLE_TASK) != "yes":
                self.tasks = [task for task in self.tasks if task.name not in moot]
        current = next(
            (index for index, task in enumerate(self.tasks) if task.name == state.selection.task), None
        )
        rows = [_row(state, task, corrections.get(task.name)) for task in self.tasks]
        self.set_rows(rows, current)
        details = [] if current is None else rows[current].in_brief()
        if not is_research and current is not None and not rows[current].is_decided:
            task, prediction = self.tasks[current], state.prediction
            details = [grounds(prediction, task, state.selection.report)] if prediction else []
        self.details.setText(" · ".join(details))
        self.details.setToolTip("" if current is None else tooltip(rows[current].describe()))
        if state.case is not self._case:  # Even with the very same answers: `drawn` is awaited.
            self._case = state.case
            self.viewport().update()
        self.setMaximumHeight(self.sizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self.drawn.emit()

    def sizeHint(self) -> QSize:
        rows = min(max(len(self.rows), 1), _MOST_ROWS_SHOWN)
        return QSize(400, rows * self.row_size.height() + 2 * self.frameWidth())


def _row(state: CaseState, task: Task, correction: str | None) -> AnswerRow:
    answer = state.answers.get(task.name)
    if answer is None:
        return AnswerRow(task.title, "…")
    if correction is not None and not state.what_if:
        suggestion = answer.flag or f"{task.describe(answer.label)} ({percent(answer.probability)})"
        said = (f"the model said {suggestion}", f"The model said {suggestion}.")
        return AnswerRow(
            task.title,
            f"✎ {task.describe(correction) or 'blank'}",
            None,
            "confirmed" if (correction, "") == (answer.label, answer.flag) else "corrected",
            details=lambda: [said],
            is_decided=True,
        )
    alert = _what_if_alert(state, task, answer) if state.what_if else _context_alert(state, answer)
    note = alert.replace("changed, ", "") if state.what_if else alert.replace("changed by ", "")
    note = note if state.presentation.for_research else ""
    if opinion := next((each for each in state.second_opinions if each.task == task.name), None):
        alert, note = f"⚠ {opinion} {alert}".strip(), f"⚠ {note}".strip()
    if answer.flag:
        unused = f"Its most probable class, {task.describe(answer.guess)}, should not be used."
        return AnswerRow(
            task.title, answer.flag, None, alert, note, lambda: [("no code is suggested", unused)]
        )
    given = state.case.reports[state.selection.report].labels.get(task.name) if state.case else None
    return AnswerRow(
        task.title,
        task.describe(answer.label),
        answer.probability,
        alert,
        f"input says {given} {note}".strip()
        if contradicts(task, answer, given) and not state.what_if
        else note,
        partial(_details, state, task, answer),
    )


def _brief(task: Task, code: str, probability: float) -> str:
    return f"{'abstain' if task.abstains and code == task.labels[-1] else code} ({percent(probability)})"


def _has_context(state: CaseState) -> bool:
    has_others = state.case is not None and len(state.case.reports) > 1
    return has_others and (state.selection.report > 0 or not (state.info and state.info.forward_mask))


def _context_alert(state: CaseState, answer: Answer) -> str:
    is_changed = _has_context(state) and not answer.flag and answer.isolated_label not in (None, answer.label)
    return "◆ changed by context" if is_changed else ""


def _what_if_alert(state: CaseState, task: Task, answer: Answer) -> str:
    before = _answer_before(state, task)
    if before is None or (before.flag and before.flag == answer.flag):
        return ""
    mark = "◆ changed, " if (before.label, before.flag) != (answer.label, answer.flag) else ""
    return f"{mark}was {before.flag or _brief(task, before.label, before.probability)}"


def _answer_before(state: CaseState, task: Task) -> Answer | None:
    """The stored case's answer at the same report; at the what-if's last report, the stored case's own."""
    if state.before is None or state.case is None or state.stored_case is None:
        return None
    shown, stored = state.case.reports[state.selection.report], state.stored_case.reports
    same = (index for index, report in enumerate(stored) if (report.id, report.row) == (shown.id, shown.row))
    return state.before.answers[-1 if shown is state.case.reports[-1] else next(same, -1)][task.name]


def _details(state: CaseState, task: Task, answer: Answer) -> Iterator[tuple[str, str]]:
    case, report = state.case, state.selection.report
    given = case.reports[report].labels.get(task.name) if case else None
    if given:
        yield (
            (f"input says {given}" if contradicts(task, answer, given) else ""),
            f"The input's label is {task.describe(given)}.",
        )
    if answer.isolated_label is not None and answer.isolated_probability is not None:
        yield (
            f"this report alone: {_brief(task, answer.isolated_label, answer.isolated_probability)}"
            if _has_context(state)
            else "",
            f"From this report alone, the model says {task.describe(answer.isolated_label)}, "
            f"{percent(answer.isolated_probability)}.",
        )
    if state.prediction:
        yield from _live_details(state.prediction, task, report)


def _live_details(prediction: Prediction, task: Task, report: int) -> Iterator[tuple[str, str]]:
    probabilities = prediction.probabilities(task.name)[report]
    others = [
        (task.labels[i], probabilities[i])
        for i in np.argsort(-probabilities, kind="stable")[1 : 1 + _RUNNERS_UP]
    ]
    shown = [other for other in others if other[1] >= 0.01 or other is others[0]]
    yield (
        "runners-up: " + ", ".join(_brief(task, *other) for other in shown),
        "Runners-up: " + "; ".join(f"{task.describe(code)}, {percent(sure)}" for code, sure in others) + ".",
    )
    if (~prediction.masked[report]).sum() > 1:
        most = strongest_report(prediction, task.name, report) + 1
        yield f"most from report {most}", f"Report {most} contributes the most."
    candidates = distribution_perplexity(probabilities.tolist())
    yield (
        f"perplexity {candidates:.1f}",
        f"Perplexity {candidates:.1f}: as uncertain as a choice among that many equal classes.",
    )
