"""Each head changed in turn, and what that does to each task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from casescope.arrays import Floats, Ints
from casescope.display.figures import Matrix, Scale
from casescope.display.result import Result
from casescope.display.tables import Cell, Table, number_cell
from casescope.errors import InputError
from casescope.model_info import HEAD_RULES
from casescope.progress import Resumable
from casescope.studies.changes import HEADER, Change, Outcome, changes

if TYPE_CHECKING:
    from casescope.scoring.reruns import Reruns
    from casescope.studies.study import Study

How = Literal["mute", "flatten", "isolate"]
RULE_OF: dict[How, str] = {"mute": "muted_heads", "flatten": "uniform_heads", "isolate": "self_only_heads"}
MEASURES = {
    "accuracy": "Change in accuracy, points",
    "log_loss": "Change in log-loss",
    "changed": "Answers changed",
    "contribution": "Contribution",
    "from_others": "Contribution of other reports",
}
_MEANINGS = {
    "muted": "A muted head passes nothing on, so its content goes with its context.",
    "uniform": "A uniform head still draws on the other reports, but cannot choose among them.",
    "self-only": "A self-only head keeps its content, and loses only its context.",
}


@dataclass(frozen=True, eq=False)
class HeadAblation(Result):
    cases: int
    how: How
    all_but_one: bool
    heads: Sequence[Mapping[str, Change]] = field(repr=False)
    """For each head, each task's change."""
    contributions: Floats = field(repr=False)
    """[head, task, 2]: its mean part of the predicted class's logit, and what of that other reports give."""

    @property
    def _done(self) -> str:
        return HEAD_RULES[RULE_OF[self.how]]

    def table(self) -> Table:
        rows = [
            [Cell(str(head + 1), head + 1), Cell(each.task.title), *each.cells(self._what(head))]
            + [number_cell(part, "{:+.2f}") for part in parts]
            for head, tasks in enumerate(self.heads)
            for each, parts in zip(tasks.values(), self.contributions[head].tolist(), strict=True)
        ]
        return Table(("Head", "Task", *HEADER, "Contribution", "From other\nreports"), rows)

    def remarks(self) -> list[str]:
        return [
            f"Each line has {'every other' if self.all_but_one else 'its'} head {self._done}. "
            f"{_MEANINGS[self._done]}"
        ]

    def as_dict(self) -> dict[str, Any]:
        heads = [
            {
                name: each.as_dict() | {"contribution": whole, "contribution_from_others": others}
                for (name, each), (whole, others) in zip(tasks.items(), parts, strict=True)
            }
            for tasks, parts in zip(self.heads, self.contributions.tolist(), strict=True)
        ]
        return {"cases": self.cases, "how": self.how, "all_but_one": self.all_but_one, "heads": heads}

    def figure(self, measure: str = "accuracy") -> Matrix:
        """Without labels, the answers that change stand in for accuracy and log-loss."""
        if measure not in MEASURES:
            raise InputError(f"An ablation's measures are {', '.join(MEASURES)}.")
        rows = [[tasks[name] for tasks in self.heads] for name in self.heads[0]]
        faint, caption = None, self.caption
        if measure in ("accuracy", "log_loss") and (known := [row for row in rows if row[0].log_loss]):
            rows, is_loss = known, measure == "log_loss"
            found = [
                (each.log_loss if is_loss else each.points, each.p_value) for row in rows for each in row
            ]
            values = np.reshape([each.value for each, _ in found if each], (len(rows), -1))
            noise = [each.low <= 0 <= each.high if is_loss else p >= 0.05 for each, p in found if each]
            faint, caption = np.reshape(noise, values.shape), f"{caption}. Uncoloured cells are within noise"
            scale = Scale.around_zero(
                MEASURES[measure], values, *((0.1, "{:+.3f}") if is_loss else (5, "{:+.1f}"))
            )
        elif measure in ("contribution", "from_others"):
            values = self.contributions[..., int(measure == "from_others")].T
            scale = Scale.around_zero(MEASURES[measure], values, 0.1)
        else:
            values = np.array([[len(each.changed) for each in row] for row in rows])
            scale = Scale(
                MEASURES["changed"], 0, max(values.max(), self.cases // 20, 1), number_format="{:,.0f}"
            )
        which = (
            "Head"
            if measure in ("contribution", "from_others")
            else f"Head that is {'not ' * self.all_but_one}{self._done}"
        )
        titles = [row[0].task.title for row in rows]
        heads = [str(head + 1) for head in range(len(self.heads))]
        figure = Matrix(
            f"Head ablation: {scale.title.lower()}", caption, values, "", titles, which, heads, scale, faint
        )
        return replace(figure, cell_at=lambda row, head: rows[row][head].cells(self._what(head))[0])

    def _what(self, head: int) -> str:
        return f"{'all but ' * self.all_but_one}head {head + 1} {self._done}"


def head_ablation(study: "Study", how: How = "mute", all_but_one: bool = False) -> Resumable[HeadAblation]:
    if how not in RULE_OF:
        raise InputError(f"An ablation can {', '.join(RULE_OF)} a head, but not {how!r} it.")
    info, truth = study.info, study.truth()
    every_head: dict[str, Any] = {RULE_OF[how]: range(info.heads)}
    before, *after = (Outcome.empty(truth) for _ in range(1 + info.heads))
    parts = np.zeros((info.heads, len(info.tasks), 2))

    def visit(positions: Ints, reruns: "Reruns") -> None:
        usual, altered = reruns.read(), reruns.read(rules=replace(info.rules, **every_head))
        before.fill(positions, reruns.logits(usual), truth)
        rest, one = (altered, usual) if all_but_one else (usual, altered)
        for head, outcome in enumerate(after):
            outcome.fill(positions, reruns.logits(rest.with_head_of(one, head)), truth)
        for task, classes in enumerate(before.best[positions].T):
            by_report = reruns.contributions(usual, task, classes).sum(axis=0)
            parts[:, task] += np.stack([by_report.sum(axis=1), by_report[:, :-1].sum(axis=1)], axis=1)

    yield from study.walk(visit)
    heads = [changes(info.tasks, study.cases, truth, before, outcome) for outcome in after]
    return HeadAblation(study.caption(), len(truth), how, all_but_one, heads, parts / len(truth))
