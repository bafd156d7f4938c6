"""What a change to the model or its input did to each task's best labels, case by case."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from casescope.arrays import Estimate, Ints
from casescope.display.tables import DASH, Cell, count_cell, interval_json, number_cell
from casescope.metrics.paired import accuracy_change, mcnemar_p_value
from casescope.model_info import Task

UNLABELLED, NO_SUCH_CLASS = -1, -2
HEADER = (
    *("Answers\nchanged", "Labelled", "Accuracy\nbefore", "Accuracy\nafter"),
    *("Change in points\n(95% interval)", "Errors\nfixed", "Errors\ncaused", "p"),
)


@dataclass(frozen=True, eq=False)
class Change:
    """The arrays hold indices into the cohort."""

    task: Task
    changed: Ints = field(repr=False)
    labelled: Ints = field(repr=False)
    wrong_before: Ints = field(repr=False)
    wrong_after: Ints = field(repr=False)
    fixed: Ints = field(repr=False)
    broken: Ints = field(repr=False)

    @property
    def estimate(self) -> Estimate | None:
        """Of accuracy after less accuracy before."""
        count = len(self.labelled)
        return accuracy_change(len(self.fixed), len(self.broken), count) if count else None

    def as_dict(self) -> dict[str, Any]:
        count, estimate = len(self.labelled), self.estimate
        return {
            "changed": len(self.changed),
            "labelled": count,
            "accuracy_before": 1 - len(self.wrong_before) / count if count else None,
            "accuracy_after": 1 - len(self.wrong_after) / count if count else None,
            "change": estimate and estimate.value,
            "change_interval": interval_json(estimate),
            "errors_fixed": len(self.fixed),
            "errors_caused": len(self.broken),
            "p_value": mcnemar_p_value(len(self.fixed), len(self.broken)) if count else None,
        }

    def cells(self, what: str) -> list[Cell]:
        """Under `HEADER`."""
        about, numbers = f"{self.task.title}, {what}", self.as_dict()
        changed = count_cell(self.changed, f"{about}: answer changed")
        if (estimate := self.estimate) is None:
            return [changed, *[Cell(DASH)] * (len(HEADER) - 1)]
        points = [100 * each for each in (estimate.value, estimate.low, estimate.high)]
        return [
            changed,
            count_cell(self.labelled, f"{self.task.title}: labelled"),
            number_cell(numbers["accuracy_before"], "{:.1%}", self.wrong_before, f"{about}: errors before"),
            number_cell(numbers["accuracy_after"], "{:.1%}", self.wrong_after, f"{about}: errors after"),
            changed._replace(text="{:+.1f} ({:+.1f} to {:+.1f})".format(*points), value=points[0]),
            count_cell(self.fixed, f"{about}: errors fixed"),
            count_cell(self.broken, f"{about}: errors caused"),
            changed._replace(text=f"{numbers['p_value']:.2g}", value=numbers["p_value"]),
        ]


def changes(tasks: Sequence[Task], cases: Ints, truth: Ints, before: Ints, after: Ints) -> dict[str, Change]:
    """`truth`, `before` and `after` are classes, as [case, task]."""
    found = {}
    for task, true, old, new in zip(tasks, truth.T, before.T, after.T, strict=True):
        labelled = true != UNLABELLED
        was_wrong, is_wrong = labelled & (old != true), labelled & (new != true)
        chosen = old != new, labelled, was_wrong, is_wrong, was_wrong & ~is_wrong, ~was_wrong & is_wrong
        found[task.name] = Change(task, *(cases[each] for each in chosen))
    return found
