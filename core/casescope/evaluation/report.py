"""A model's evaluation on a cohort: every task that has labels, whole and in slices."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, TypeVar

from casescope.display.figures import Figure
from casescope.display.result import Result, caption_for
from casescope.display.tables import DASH, Cell, Table, count_cell, interval_json
from casescope.errors import InputError
from casescope.evaluation import plots
from casescope.evaluation.scores import SCORE_TITLES, Scores, TaskEvaluation, evaluate_answers
from casescope.evaluation.slices import group, slice_figure, slice_table
from casescope.model_info import ModelInfo
from casescope.results import Answer
from casescope.wording import counted

T = TypeVar("T")
FIGURES = (*plots.FIGURES, "slices")


class Slice(NamedTuple):
    cases: int
    tasks: Mapping[str, TaskEvaluation]


@dataclass(frozen=True, eq=False)
class Evaluation(Result):
    model: str
    cases: int
    tasks: Mapping[str, TaskEvaluation] = field(repr=False)
    by: str | None
    slices: Mapping[str, Slice] = field(repr=False)

    def table(self) -> Table:
        rows = []
        for name, each in self.tasks.items():
            first = each.with_context.cells() if each.with_context else [Cell(DASH)] * 3
            others = {"last report alone": each.last_report_alone, "without context": each.without_context}
            # For cases of one report, all three are the same.
            named = {kind: own.cells() for kind, own in others.items() if own and own.cells() != first}
            for kind, cells in {"with context": first, **named}.items():
                rows.append([Cell(name), Cell(kind), count_cell(each.scored, name), *cells])
        return Table(("Task", "Read", "Scored", *SCORE_TITLES), rows)

    def remarks(self) -> list[str]:
        lines = []
        for name, each in self.tasks.items():
            if each.task.threshold is not None:
                point = each.at(each.task.threshold)
                accuracy = "" if point.accuracy is None else f", at {point.accuracy:.1%} accuracy"
                coded = f"codes {point.coverage:.1%} of the cases{accuracy}"
                lines.append(f"{name}: The model's threshold of {point.threshold:.3f} {coded}.")
            lines += (f"{name}: {note}" for note in each.notes)
        for name in self.tasks if self.by else ():
            lines.append(f"\n{name}\n{slice_table(self.by or '', self.slices_of(name))}")
        return lines

    def class_table(self, task: str) -> Table:
        return plots.class_table(one_task(self.tasks, task))

    def as_dict(self) -> dict[str, Any]:
        found = _tasks_json(Slice(self.cases, self.tasks))
        if self.by is not None:
            found |= {"by": self.by, "slices": {key: _tasks_json(each) for key, each in self.slices.items()}}
        return found

    def figure(self, task: str | None = None, kind: str = "confusion") -> Figure:
        evaluation = one_task(self.tasks, task)
        caption = caption_for(self.model, len(evaluation.scored))
        if kind == "slices" and self.by is not None:
            return slice_figure(self.by, self.slices_of(evaluation.task.name), caption)
        if kind not in plots.FIGURES:
            raise InputError(
                f"An evaluation's figures are {', '.join(plots.FIGURES)} and, with `by`, slices."
            )
        return plots.FIGURES[kind](evaluation, caption)

    def slices_of(self, task: str) -> dict[str, TaskEvaluation]:
        return {value: each.tasks[task] for value, each in self.slices.items() if task in each.tasks}


class Labelled(NamedTuple):
    """What an evaluation needs of a case."""

    case: int
    answers: Mapping[str, Answer]
    labels: Mapping[str, str]
    slice: str = ""
    standing: Mapping[str, str] | None = None
    """The codes as a reviewer left them."""


def evaluate_cases(
    info: ModelInfo, source: str, cases: Iterable[Labelled], by: str | None = None, task: str | None = None
) -> Evaluation:
    """Every task that has labels or, with or without any, one `task`."""
    chosen = [info.task(task)] if task else info.tasks
    answers: dict[str, dict[int, Answer]] = {each.name: {} for each in chosen}
    written: dict[str, dict[int, str]] = {each.name: {} for each in chosen}
    standing, values = {}, {}
    for case in cases:
        values[case.case] = case.slice
        if task and case.standing is not None:
            standing[case.case] = case.standing.get(task, "")
        for name in answers.keys() & case.answers.keys():
            answers[name][case.case] = case.answers[name]
            if label := case.labels.get(name, "").strip():
                written[name][case.case] = label

    def score(indices: Sequence[int]) -> Slice:
        tasks = {}
        for each in chosen:
            given, labels = _among(answers[each.name], indices), _among(written[each.name], indices)
            if labels or (task and len(indices) == len(values)):
                tasks[each.name] = evaluate_answers(each, given, labels, standing)
        return Slice(len(indices), tasks)

    slices = {value: score(indices) for value, indices in group(values.items()).items()} if by else {}
    heading = f"{info.name} on {counted(len(values), 'case')} of {source}"
    return Evaluation(heading, info.name, *score(list(values)), by, slices)


def one_task(results: Mapping[str, T], task: str | None) -> T:
    """None will do where there is only one."""
    if task is None and len(results) == 1:
        return next(iter(results.values()))
    if task is None or task not in results:
        raise InputError(f"Name one of the tasks that were scored: {', '.join(results)}.")
    return results[task]


def _among(found: Mapping[int, T], indices: Sequence[int]) -> dict[int, T]:
    return {index: found[index] for index in indices if index in found}


def _tasks_json(part: Slice) -> dict[str, Any]:
    return {"cases": part.cases, "tasks": {name: _task_json(each) for name, each in part.tasks.items()}}


def _task_json(evaluation: TaskEvaluation) -> dict[str, Any]:
    threshold = evaluation.task.threshold
    encoder = evaluation.without_context
    alone = evaluation.last_report_alone
    fixed, caused = evaluation.context_effect()
    return {
        "labelled": evaluation.labelled,
        "abstained": len(evaluation.abstained),
        "scored": len(evaluation.scored),
        **_scores_json(evaluation.with_context),
        "without_context": encoder and _scores_json(encoder),
        "last_report_alone": alone and _scores_json(alone),
        "errors_fixed_by_context": len(fixed),
        "errors_caused_by_context": len(caused),
        "at_threshold": None if threshold is None else asdict(evaluation.at(threshold)),
        "classes": plots.class_scores(evaluation),
        "notes": list(evaluation.notes),
    }


def _scores_json(scores: Scores | None) -> dict[str, Any]:
    return {
        "accuracy": scores and scores.accuracy.value,
        "accuracy_interval": interval_json(scores.accuracy if scores else None),
        "macro_f1": scores and scores.macro_f1.value,
        "macro_f1_interval": interval_json(scores.macro_f1 if scores else None),
        "calibration_error": scores and scores.reliability.error,
    }
