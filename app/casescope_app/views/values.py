"""A case's values. Those that are predicted, stated and entered each have their own look."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
from PySide6.QtCore import QRectF, QSize, Signal
from PySide6.QtGui import QPainter, QPaintEvent

from casescope.explain.contributions import strongest_report
from casescope.metrics.perplexity import distribution_perplexity
from casescope.model_info import SITE_TASK, SUBSITE_TASK, Task, task_title
from casescope.oncology.codes import CodeBook
from casescope.oncology.diagnosis import name_of, place_in_words
from casescope.oncology.essentials import DIAGNOSIS_DATE, REASON
from casescope.oncology.spelling import contradicts
from casescope.oncology.timeline import stated_lines
from casescope.results import (
    INFERRED,
    NOT_APPLICABLE,
    NOT_REPORTABLE,
    NOT_STATED,
    STATED,
    Answer,
    Fact,
    labels_of,
)
from casescope.wording import percent
from casescope.workspace.decisions import CaseStatus
from casescope_app.control.case_state import CaseState
from casescope_app.widgets import theme
from casescope_app.widgets.painting import LEFT, RIGHT, draw_text
from casescope_app.widgets.plain import local_date
from casescope_app.widgets.rows import RowList

CONFIDENT = 0.9
_RUNNERS_UP = 2
_STANDARD = CodeBook()
_SHORT_TITLES = {DIAGNOSIS_DATE: "Diagnosed", REASON: "Reason"}


@dataclass(frozen=True)
class ValueRow:
    kind: Literal["heading", "predicted", "stated", "entered"]
    title: str
    value: str = ""
    """Empty where there is none, and `note` says why."""
    note: str = ""
    is_doubtful: bool = False
    task: str = ""
    fact: Fact | None = None
    details: Callable[[], Iterator[str]] = field(default=lambda: iter(()), compare=False)
    """They take time, and only one row's are on screen."""

    def describe(self) -> str:
        said = ", ".join(filter(None, [self.value, self.note, "check this" * self.is_doubtful]))
        return "\n".join([f"{self.title}, {self.kind}: {said}", *self.details()]) if said else self.title

    def paint(self, painter: QPainter, box: QRectF, scheme: theme.Colors) -> None:
        if self.kind == "heading":
            painter.setFont(theme.font("caption"))
            draw_text(painter, box.translated(0, 2), self.title, scheme.muted, LEFT)
            return
        metrics, note = painter.fontMetrics(), "▲ " * self.is_doubtful + self.note
        indent = metrics.horizontalAdvance("Lymphovascular") + 8
        ink = {"stated": scheme.link, "entered": scheme.entered}
        draw_text(
            painter, QRectF(box.left(), box.top(), indent - 6, box.height()), self.title, scheme.muted, LEFT
        )
        box = box.adjusted(indent, 0, 0, 0)
        color = scheme.doubt if self.is_doubtful else ink.get(self.kind, scheme.muted)
        draw_text(painter, box, note, color, RIGHT if self.value else LEFT)
        painter.setFont(theme.font("strong"))
        room, is_entered = box.adjusted(0, 0, -metrics.horizontalAdvance(note) - 8, 0), self.kind == "entered"
        draw_text(painter, room, self.value, scheme.entered if is_entered else scheme.text, LEFT)


class ValueList(RowList):
    drawn = Signal()
    fact_chosen = Signal(object)

    def __init__(self, state: CaseState) -> None:
        super().__init__("The case's values", 1.6)
        self._state, self.values = state, list[ValueRow]()
        self._picked: ValueRow | None = None
        self.chosen.connect(self._choose)

    def show_values(self, status: CaseStatus | None = None) -> None:
        state = self._state
        entered = _entered(state, status) if status else {}
        listed = [
            entered.pop(task.name) if task.name in entered else _predicted(state, task)
            for task in state.listed_tasks
        ]
        if not state.presentation.for_research and SUBSITE_TASK in entered:
            place = replace(entered.pop(SUBSITE_TASK), title="Site", task=SITE_TASK)
            listed = [place if each.task == SITE_TASK else each for each in listed]
        stated = list(_stated(state, {} if DIAGNOSIS_DATE in entered else status.values)) if status else []
        groups = {"Predicted": listed, "Entered": list(entered.values()), "Stated in the reports": stated}
        self.values = [
            row for title, rows in groups.items() if rows for row in (ValueRow("heading", title), *rows)
        ]
        picked = [at for at, each in enumerate(self.values) if each == self._picked and each.fact]
        selected = [at for at, each in enumerate(self.values) if each.task == state.selection.task]
        self.set_rows(self.values, next(iter(picked or selected), None))
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(300, len(self.rows) * self.row_height + 2)

    def forget_fact(self) -> None:
        self._picked = None

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self.drawn.emit()

    def _choose(self, index: int) -> None:
        self._picked = row = self.values[index]
        if row.fact:
            self.fact_chosen.emit(row.fact)
        elif row.task:
            self._state.follow_task(row.task)


def _entered(state: CaseState, status: CaseStatus) -> dict[str, ValueRow]:
    """With the signed values that the model no longer suggests."""
    rows, tasks = {}, {task.name: task for task in state.info.tasks} if state.info else {}
    for name in dict.fromkeys([*status.decision.corrections, *status.disputes]):
        label, task, answer = status.values.get(name, ""), tasks.get(name), state.answers.get(name)
        said = [f"The model says {answer.flag or task.describe(answer.label)}."] if task and answer else []
        if name in status.disputes and not label:
            continue  # A blank was signed. What is suggested now says more.
        if label or (answer and answer.label) or name in status.disputes:
            value = _in_words(task, status.values) if task else local_date(state.hiding(label))
            note = "✎ entered" if name in status.decision.corrections else "signed"
            title = _SHORT_TITLES.get(name) or task_title(name)
            row = ValueRow("entered", title, value or "blank", note, name in status.disputes)
            if name in status.disputes and answer:
                row = replace(row, note=f"signed; now predicted {answer.label or 'nothing'}")
            rows[name] = replace(row, task=name * bool(task), details=said.__iter__)
    if comment := state.hiding(status.decision.comment):
        rows["comment"] = ValueRow("entered", "Comment", comment, details=[comment].__iter__)
    return rows


def _stated(state: CaseState, values: Mapping[str, str]) -> Iterator[ValueRow]:
    for line in stated_lines(state.tumours.facts):
        source = f"report {state.places[line.facts[0].report] + 1}" if len(state.places) > 1 else "stated"
        quotes = [f"“{state.hiding(each.quote)}”" for each in line.facts]
        note = "differ" if line.conflicts else source
        row = ValueRow("stated", line.title, _capital(line.value), note, line.conflicts)
        yield replace(row, fact=line.facts[0], details=quotes.__iter__)
    if date := values.get(DIAGNOSIS_DATE):
        yield ValueRow("stated", _SHORT_TITLES[DIAGNOSIS_DATE], local_date(state.hiding(date)), "report date")


def _predicted(state: CaseState, task: Task) -> ValueRow:
    answers, is_research, shown = state.answers, state.presentation.for_research, task
    if (answer := answers.get(task.name)) is None or state.info is None:
        return ValueRow("predicted", task.title, note="…", task=task.name)
    finer = answers.get(SUBSITE_TASK)
    if task.name == SITE_TASK and not is_research and finer and finer.label[:3] == answer.label != "":
        shown, answer = state.info.task(SUBSITE_TASK), min(answer, finer, key=lambda each: each.probability)
    has_opinion = any(each.task in (task.name, shown.name) for each in state.second_opinions)
    is_unsure = (
        answer.flag not in (NOT_APPLICABLE, NOT_REPORTABLE, NOT_STATED) and answer.probability < CONFIDENT
    )
    note = answer.flag or (STATED if answer.source == STATED else percent(answer.probability))
    marks = [INFERRED] * (answer.source == INFERRED) + list(
        _marks(state, task, answer) if is_research else ()
    )
    value, details = _in_words(shown, labels_of(answers)), partial(_details, state, shown)
    is_doubtful = (is_unsure or has_opinion) and not is_research
    return ValueRow(
        "predicted", task.title, value, " · ".join([*marks, note]), is_doubtful, task.name, None, details
    )


def _in_words(task: Task, values: Mapping[str, str]) -> str:
    label, name = values.get(task.name, ""), name_of(task, values)
    if task.name == SUBSITE_TASK and _STANDARD.name(SUBSITE_TASK, label):
        name = place_in_words({SUBSITE_TASK: label}, _STANDARD.name)
    return f"{label}  {name}" if name else _capital(label)


def _capital(text: str) -> str:
    return text.capitalize() if text.isalpha() and text.islower() else text


def _marks(state: CaseState, task: Task, answer: Answer) -> Iterator[str]:
    """What a what-if or the context did to an answer, and whether it is wrong."""
    at = state.selection.report
    if state.before:
        is_last = at == len(state.places) - 1 or state.places[at] >= len(state.before.answers)
        before = state.before.answers[-1 if is_last else state.places[at]][task.name]
        if (before.label, before.flag) != (answer.label, answer.flag):
            yield f"◆ was {before.flag or before.label}"
        elif percent(before.probability) != percent(answer.probability):
            yield f"was {percent(before.probability)}"
    elif state.case and contradicts(task, answer, given := state.case.reports[at].labels.get(task.name)):
        yield f"✗ {given}"
    elif (
        len(state.places) > 1
        and answer.label
        and answer.source != STATED
        and answer.isolated_label not in (None, answer.guess)
    ):
        yield "◆"


def _details(state: CaseState, task: Task) -> Iterator[str]:
    prediction, at, answer = state.prediction, state.selection.report, state.answers.get(task.name)
    if prediction is None or answer is None or state.case is None:
        return
    is_research, probabilities = state.presentation.for_research, prediction.probabilities(task.name)[at]
    ranked = np.argsort(-probabilities, kind="stable")[bool(answer.label) :]
    likely = [each for each in ranked[: _RUNNERS_UP if is_research else 1] if probabilities[each] >= 0.01]
    rivals = "; ".join(
        f"{task.describe(task.labels[each])}, {percent(probabilities[each])}" for each in likely
    )
    if rivals and answer.label:
        yield f"Next most likely {task.title.lower()}: {rivals}."
    elif rivals:
        yield f"Withheld: {rivals}." if is_research else "No code is suggested."
    if (~prediction.masked[at]).sum() > 1 and answer.label:
        yield f"Mostly from report {state.places[strongest_report(prediction, task.name, at)] + 1}."
        if is_research and answer.isolated_label:
            alone = f"{answer.isolated_label}, {percent(answer.isolated_probability or 0)}"
            yield f"Report {state.places[at] + 1} alone: {alone}."
    if is_research:
        yield f"Perplexity {distribution_perplexity(probabilities.tolist()):.1f}."
        if given := state.case.reports[at].labels.get(task.name):
            yield f"The input's label is {task.describe(given)}."
