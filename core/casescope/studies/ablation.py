"""Each head muted in turn, and what that does to each task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from casescope.arrays import Ints
from casescope.display.figures import Matrix, Scale
from casescope.display.result import Result
from casescope.display.tables import Cell, Table
from casescope.progress import Resumable
from casescope.studies.changes import HEADER, Change, changes

if TYPE_CHECKING:
    from casescope.scoring.reruns import Reruns
    from casescope.studies.study import Study


@dataclass(frozen=True, eq=False)
class HeadAblation(Result):
    cases: int
    heads: Sequence[Mapping[str, Change]] = field(repr=False)
    """For each head, each task's change."""

    def table(self) -> Table:
        rows = [
            [Cell(str(head + 1), head + 1), Cell(each.task.title), *each.cells(f"head {head + 1} muted")]
            for head, tasks in enumerate(self.heads)
            for each in tasks.values()
        ]
        return Table(("Head", "Task", *HEADER), rows)

    def as_dict(self) -> dict[str, Any]:
        heads = [{name: each.as_dict() for name, each in tasks.items()} for tasks in self.heads]
        return {"cases": self.cases, "heads": heads}

    def drawn(self) -> list[list[Change]]:
        """The figure's [task][head]: the tasks that have labels or, if none has, all."""
        rows = [[tasks[name] for tasks in self.heads] for name in self.heads[0]]
        return [row for row in rows if row[0].estimate] or rows

    def figure(self) -> Matrix:
        rows = self.drawn()
        if rows[0][0].estimate:
            values = 100 * np.array([[e.value for each in row if (e := each.estimate)] for row in rows])
            limit = float(np.abs(values).max()) or 1.0
            scale = Scale("Accuracy, points", -limit, limit, diverging=True, number_format="{:+.1f}")
        else:
            values = np.array([[len(each.changed) for each in row] for row in rows])
            scale = Scale("Answers changed", 0, max(1, values.max()), number_format="{:,.0f}")
        titles = [row[0].task.title for row in rows]
        heads = [str(head + 1) for head in range(len(self.heads))]
        return Matrix("Head ablation", self.caption, values, "", titles, "Head that is muted", heads, scale)


def head_ablation(study: "Study") -> Resumable[HeadAblation]:
    info = study.info
    before, *after = np.zeros((1 + info.heads, len(study.members), len(info.tasks)), dtype=np.int32)

    def visit(positions: Ints, reruns: "Reruns") -> None:
        reading = reruns.read()
        before[positions] = reruns.best(reading)
        for head, classes in enumerate(after):
            classes[positions] = reruns.best(reading.without_head(head))

    yield from study.walk(visit)
    truth = study.truth()
    heads = [changes(info.tasks, study.cases, truth, before, classes) for classes in after]
    return HeadAblation(study.caption(), len(study.members), heads)
