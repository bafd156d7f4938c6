"""Two models' best labels for the same cases, flagged or not, on the tasks and classes that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from casescope.arrays import Estimate, Ints
from casescope.display.figures import Bars, Measure
from casescope.display.result import Result
from casescope.display.tables import Cell, RowsOf, Table, case_cell, count_cell, interval_json, number_cell
from casescope.errors import ModelError
from casescope.evaluation.scores import true_classes
from casescope.metrics.paired import accuracy_change, mcnemar_p_value
from casescope.model_info import ModelInfo, Task
from casescope.oncology.spelling import spellings


class Disagreement(NamedTuple):
    case: int
    case_id: str
    label: str | None
    first: str
    second: str


@dataclass(frozen=True, eq=False)
class TaskComparison:
    """The arrays hold indices into the cohort."""

    task: Task
    compared: Ints = field(repr=False)
    labelled: Ints = field(repr=False)
    both_right: Ints = field(repr=False)
    only_first_right: Ints = field(repr=False)
    only_second_right: Ints = field(repr=False)
    disagreements: Sequence[Disagreement] = field(repr=False)

    @property
    def agreement(self) -> float | None:
        return 1 - len(self.disagreements) / len(self.compared) if len(self.compared) else None

    @property
    def p_value(self) -> float:
        return mcnemar_p_value(len(self.only_first_right), len(self.only_second_right))

    @property
    def accuracies(self) -> list[float | None]:
        count, both = len(self.labelled), len(self.both_right)
        alone = self.only_first_right, self.only_second_right
        return [(both + len(cases)) / count if count else None for cases in alone]

    @property
    def change(self) -> Estimate | None:
        """The second's accuracy less the first's."""
        gained, lost, count = len(self.only_second_right), len(self.only_first_right), len(self.labelled)
        return accuracy_change(gained, lost, count) if count else None

    def table(self, *, hiding_ids: bool = False) -> Table:
        """Of the disagreements."""
        return Table(
            ("Case", "Label", "First", "Second"), RowsOf(self.disagreements, partial(_cells, hiding_ids))
        )


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    models: tuple[ModelInfo, ModelInfo] = field(repr=False)
    tasks: Mapping[str, TaskComparison] = field(repr=False)
    notices: tuple[str, ...]

    def table(self) -> Table:
        rows = []
        for each in self.tasks.values():
            title, first, second = each.task.title, each.only_first_right, each.only_second_right
            differing = np.array([one.case for one in each.disagreements], dtype=np.intp)
            p_value = each.p_value if len(each.labelled) else None
            rows.append(
                [
                    Cell(title),
                    count_cell(each.compared, f"{title}: compared"),
                    number_cell(each.agreement, "{:.1%}", differing, f"{title}: the models disagree"),
                    count_cell(first, f"{title}: only the first model is right"),
                    count_cell(second, f"{title}: only the second model is right"),
                    number_cell(p_value, "{:.2g}", np.union1d(first, second), f"{title}: only one is right"),
                ]
            )
        return Table(("Task", "Cases", "Agree", "Only first\nright", "Only second\nright", "p"), rows)

    def as_dict(self) -> dict[str, Any]:
        tasks = {
            name: {
                "cases": len(each.compared),
                "labelled": len(each.labelled),
                "agreement": each.agreement,
                "only_first_right": len(each.only_first_right),
                "only_second_right": len(each.only_second_right),
                "p_value": each.p_value,
                "first_accuracy": each.accuracies[0],
                "second_accuracy": each.accuracies[1],
                "change_interval": interval_json(each.change),
                "disagreements": [one.case_id for one in each.disagreements],
            }
            for name, each in self.tasks.items()
        }
        return {
            "models": [info.name for info in self.models],
            "model_digests": [info.digest for info in self.models],
            "tasks": tasks,
            "notices": list(self.notices),
        }

    def figure(self) -> Bars:
        tasks = self.tasks.values()
        return Bars(
            "Two models",
            self.caption,
            "Task",
            [each.task.title for each in tasks],
            [
                Measure("Agreement", np.array([each.agreement or 0 for each in tasks]), "{:.1%}", 1),
                *(
                    Measure(title, np.array(counts), limit=max(1, *map(_most_right, tasks)))
                    for title, counts in (
                        ("Only the first is right", [len(each.only_first_right) for each in tasks]),
                        ("Only the second is right", [len(each.only_second_right) for each in tasks]),
                    )
                ),
            ],
        )


def shared_tasks(first: ModelInfo, second: ModelInfo) -> list[tuple[Task, Task]]:
    others = {task.name: task for task in second.tasks}
    if not (pairs := [(task, others[task.name]) for task in first.tasks if task.name in others]):
        raise ModelError(
            f"The models share no task, so they cannot be compared. The first has "
            f"{', '.join(task.name for task in first.tasks)}; the second has {', '.join(others)}."
        )
    return pairs


def compare_answers(
    caption: str,
    models: tuple[ModelInfo, ModelInfo],
    answers: tuple[Mapping[str, Ints], Mapping[str, Ints]],
    cases: Ints,
    ids: Sequence[str],
    labels: Sequence[Mapping[str, str]],
) -> Comparison:
    """`answers` holds each model's best class for each task and case."""
    pairs, tasks, notices = shared_tasks(*models), {}, []
    left_out = []
    shared = {task.name for task, _ in pairs}
    for info, which in zip(models, ("first", "second"), strict=True):
        if own := [task.name for task in info.tasks if task.name not in shared]:
            notices.append(f"Left out, as only the {which} model has them: {', '.join(own)}.")
    for task, other in pairs:
        theirs = _in_spelling_of(task, other)
        unshared = _classes(task, task.labels) ^ _classes(other, theirs)
        truth = np.array([label or "" for label in true_classes(task, labels)], dtype=str)
        first, second = np.array(task.labels)[answers[0][task.name]], np.array(theirs)[answers[1][task.name]]
        kept = ~np.isin(truth, list(unshared))
        if unshared:
            left_out.append(f"{np.sum(~kept):,} for {task.name}")
        first_right, second_right = kept & (first == truth), kept & (second == truth)
        tasks[task.name] = TaskComparison(
            task,
            cases[kept],
            cases[kept & (truth != "")],
            cases[first_right & second_right],
            cases[first_right & ~second_right],
            cases[~first_right & second_right],
            [
                Disagreement(int(cases[at]), ids[at], str(truth[at]) or None, str(first[at]), str(second[at]))
                for at in np.flatnonzero(kept & (first != second)).tolist()
            ],
        )
    if left_out:
        notices.append(
            "The models' classes differ. Cases left out, as only one model has their label's class: "
            f"{', '.join(left_out)}."
        )
    return Comparison(caption, models, tasks, tuple(notices))


def _cells(hiding_ids: bool, each: Disagreement) -> list[Cell]:
    case = case_cell(each.case, each.case_id, hiding_ids)
    return [case, *map(Cell, (each.label or "", each.first, each.second))]


def _in_spelling_of(task: Task, other: Task) -> list[str]:
    spelling = spellings(task, other.labels)
    labels = [spelling[label] or label for label in other.labels]
    if task.abstains and other.abstains:
        labels[-1] = task.labels[-1]
    return labels


def _classes(task: Task, labels: Sequence[str]) -> set[str]:
    return set(labels[:-1] if task.abstains else labels)


def _most_right(comparison: TaskComparison) -> int:
    return max(len(comparison.only_first_right), len(comparison.only_second_right))
