"""Accuracy as the reports arrive: every case, cut after its first one, two, three ... reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from casescope.arrays import Ints
from casescope.display.figures import Lines, Series
from casescope.display.result import Result
from casescope.display.tables import Cell, Table, number_cell
from casescope.errors import InputError
from casescope.evaluation.report import one_task
from casescope.progress import Resumable
from casescope.studies.changes import Change, Outcome, changes

if TYPE_CHECKING:
    from casescope.scoring.reruns import Reruns
    from casescope.studies.study import Study

_MOST_STEPS = 10
_NO_LABELS = "Accuracy against reports seen needs labels, and these cases have none."


@dataclass(frozen=True, eq=False)
class ReportsSeen(Result):
    cases: int
    seen: Sequence[str]
    """1, 2, ... and, for longer cases than are counted out, "all"."""
    tasks: Mapping[str, Sequence[Change]] = field(repr=False)
    """For each task that has labels, and each of `seen`, the change from reading all."""

    def table(self) -> Table:
        rows = []
        for steps in self.tasks.values():
            title = steps[0].task.title
            cells = (
                number_cell(accuracy, "{:.1%}", each.wrong_after, f"{title}: errors, reports seen: {seen}")
                for seen, each, accuracy in zip(self.seen, steps, _accuracies(steps), strict=True)
            )
            rows.append([Cell(title), *cells])
        return Table(("Reports seen", *self.seen), rows)

    def remarks(self) -> list[str]:
        return [] if self.tasks else [_NO_LABELS]

    def as_dict(self) -> dict[str, Any]:
        tasks = {
            name: {"labelled": len(steps[0].labelled), "accuracy": _accuracies(steps)}
            for name, steps in self.tasks.items()
        }
        return {"cases": self.cases, "reports_seen": list(self.seen), "tasks": tasks}

    def figure(self, task: str | None = None) -> Lines:
        """Of one task, or of all."""
        if not self.tasks:
            raise InputError(_NO_LABELS)
        series = []
        for steps in self.tasks.values() if task is None else [one_task(self.tasks, task)]:
            counts = np.array([len(each.labelled) for each in steps])
            series.append(Series(steps[0].task.title, np.array(_accuracies(steps)), counts=counts))
        title = (
            "Accuracy against reports seen" if task is None else f"{series[0].name}: accuracy by reports seen"
        )
        rows = {row[0].text: row[1:] for row in self.table().rows}
        figure = Lines(title, self.caption, series, "Reports seen", "Accuracy", self.seen)
        return replace(figure, cell_at=lambda line, point: rows[series[line].name][point])


def reports_seen(study: "Study") -> Resumable[ReportsSeen]:
    """A shorter case keeps its last answer, so that every point is of the same cases."""
    info, truth = study.info, study.truth()
    longest = max(member.report_count for member in study.members)
    counts = sorted({*range(1, min(longest, _MOST_STEPS) + 1), longest})
    answers = [Outcome.empty(truth) for _ in counts]

    def visit(positions: Ints, reruns: "Reruns") -> None:
        logits = cache(lambda count: reruns.logits(reruns.read(np.arange(count))))
        for outcome, count in zip(answers, counts, strict=True):
            outcome.fill(positions, logits(min(count, reruns.reports)), truth)

    yield from study.walk(visit)
    steps = [changes(info.tasks, study.cases, truth, answers[-1], classes) for classes in answers]
    tasks = {name: [step[name] for step in steps] for name, each in steps[0].items() if each.estimate}
    seen = [str(count) if count <= _MOST_STEPS else "all" for count in counts]
    return ReportsSeen(study.caption(), len(study.members), seen, tasks)


def _accuracies(steps: Sequence[Change]) -> list[float | None]:
    return [each.accuracy(each.wrong_after) for each in steps]
