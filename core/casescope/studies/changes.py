"""One paired comparison: each task's best labels, flagged or not, before and after a change."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casescope.arrays import Estimate, Floats, Ints
from casescope.display.figures import Bars, Measure
from casescope.display.tables import Cell, count_cell, estimate_cell, interval_json, number_cell
from casescope.metrics.paired import accuracy_change, mcnemar_p_value, mean_of
from casescope.model_info import Task

UNLABELLED, NO_SUCH_CLASS = -1, -2
HEADER = (
    "Answers\nchanged",
    "Labelled",
    "Accuracy\nbefore",
    "Accuracy\nafter",
    "Change in points\n(95% interval)",
    "Errors\nfixed",
    "Errors\ncaused",
    "p",
    "Change in log-loss\n(95% interval)",
)


class Outcome(NamedTuple):
    """Both are [case, task]."""

    best: Ints
    loss: Floats
    """Of the label's class; NaN where there is none."""

    @classmethod
    def empty(cls, truth: Ints) -> "Outcome":
        return cls(np.zeros(truth.shape, dtype=np.int32), np.zeros(truth.shape, dtype=np.float32))

    def fill(self, positions: Ints, logits: Sequence[Floats], truth: Ints) -> None:
        """From each task's [case, class]."""
        for task, (each, true) in enumerate(zip(logits, truth[positions].T, strict=True)):
            shifted = each - each.max(axis=1, keepdims=True)
            loss = np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(each)), np.maximum(true, 0)]
            self.best[positions, task] = each.argmax(axis=1)
            self.loss[positions, task] = np.where(true < 0, np.nan, loss)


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
    log_loss: Estimate | None
    """After less before, over the cases whose label is a class both times."""

    @classmethod
    def of(
        cls, task: Task, cases: Ints, labels: Sequence[NDArray[Any]], blank: object, loss: Floats
    ) -> "Change":
        """`labels` are the true ones, which may be `blank`, then those before and those after."""
        true, old, new = labels
        labelled = true != blank
        was_wrong, is_wrong = labelled & (old != true), labelled & (new != true)
        chosen = old != new, labelled, was_wrong, is_wrong, was_wrong & ~is_wrong, ~was_wrong & is_wrong
        changed, known, *errors = (cases[each] for each in chosen)
        return cls(task, changed, known, errors[0], errors[1], errors[2], errors[3], mean_of(loss))

    @property
    def estimate(self) -> Estimate | None:
        """Of accuracy after less accuracy before."""
        count = len(self.labelled)
        return accuracy_change(len(self.fixed), len(self.broken), count) if count else None

    @property
    def points(self) -> Estimate | None:
        return (each := self.estimate) and Estimate(100 * each.value, 100 * each.low, 100 * each.high)

    @property
    def p_value(self) -> float:
        return mcnemar_p_value(len(self.fixed), len(self.broken))

    def accuracy(self, wrong: Ints) -> float | None:
        return 1 - len(wrong) / len(self.labelled) if len(self.labelled) else None

    def as_dict(self) -> dict[str, Any]:
        return {
            "changed": len(self.changed),
            "labelled": len(self.labelled),
            "accuracy_before": self.accuracy(self.wrong_before),
            "accuracy_after": self.accuracy(self.wrong_after),
            "change": self.estimate and self.estimate.value,
            "change_interval": interval_json(self.estimate),
            "errors_fixed": len(self.fixed),
            "errors_caused": len(self.broken),
            "p_value": self.p_value if len(self.labelled) else None,
            "log_loss_change": self.log_loss and self.log_loss.value,
            "log_loss_change_interval": interval_json(self.log_loss),
        }

    def cells(self, what: str, sides: Sequence[str] = ("before", "after")) -> list[Cell]:
        """Under `HEADER`."""
        about = f"{self.task.title}, {what}"
        changed = self.changed, f"{about}: answer changed"
        return [
            count_cell(*changed),
            count_cell(self.labelled, f"{self.task.title}: labelled"),
            *(
                number_cell(self.accuracy(wrong), "{:.1%}", wrong, f"{about}: errors {side}")
                for wrong, side in zip((self.wrong_before, self.wrong_after), sides, strict=True)
            ),
            estimate_cell(self.points, "{:+.1f}", *changed),
            count_cell(self.fixed, f"{about}: wrong only {sides[0]}"),
            count_cell(self.broken, f"{about}: wrong only {sides[1]}"),
            number_cell(self.p_value if len(self.labelled) else None, "{:.2g}", *changed),
            estimate_cell(self.log_loss, "{:+.3f}"),
        ]


def changes(
    tasks: Sequence[Task], cases: Ints, truth: Ints, before: Outcome, after: Outcome
) -> dict[str, Change]:
    classes, losses = np.stack([truth, before.best, after.best]), after.loss - before.loss
    return {
        task.name: Change.of(task, cases, list(classes[..., at]), UNLABELLED, losses[:, at])
        for at, task in enumerate(tasks)
    }


def changes_figure(title: str, caption: str, tasks: Sequence[Change], what: str) -> Bars:
    """Of the tasks that have labels or, if none has, of all."""
    shown = [each for each in tasks if each.estimate] or tasks
    measures = [Measure("Answers changed", np.array([len(each.changed) for each in shown]))]
    if points := [each.points for each in shown if each.points]:
        measures.insert(0, Measure.of("Change in accuracy, points", points, "{:+.1f}"))
    titles = [each.task.title for each in shown]
    return Bars(title, caption, "Task", titles, measures, cell_at=lambda row, _: shown[row].cells(what)[0])
