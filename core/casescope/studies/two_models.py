"""Two models' best labels for the same cases, on the tasks that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from casescope.display.figures import Bars
from casescope.display.result import Result
from casescope.display.tables import Cell, Lazy, Table, case_cell, interval_json
from casescope.errors import ModelError
from casescope.evaluation.scores import true_classes
from casescope.model_info import ModelInfo, Task
from casescope.oncology.spelling import spellings
from casescope.progress import Resumable
from casescope.studies.changes import HEADER, Change, changes_figure

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine
    from casescope.studies.study import Study

_HEADER = (
    *("Task", "Disagree", "Labelled", "First's\naccuracy", "Second's\naccuracy", HEADER[4]),
    *("Only second\nright", "Only first\nright", *HEADER[-2:]),
)


class Disagreement(NamedTuple):
    case: int
    case_id: str
    label: str
    first: str
    second: str


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    cases: int
    models: tuple[ModelInfo, ModelInfo] = field(repr=False)
    tasks: Mapping[str, Change] = field(repr=False)
    """From the first model to the second."""
    disagreements: Mapping[str, Sequence[Disagreement]] = field(repr=False)
    notices: tuple[str, ...]

    def table(self) -> Table:
        sides = "by the first", "by the second"
        return Table(
            _HEADER,
            [[Cell(each.task.title), *each.cells("two models", sides)] for each in self.tasks.values()],
        )

    def disagreement_table(self, task: str, *, hiding_ids: bool = False) -> Table:
        rows = Lazy(
            self.disagreements[task], lambda each: [case_cell(*each[:2], hiding_ids), *map(Cell, each[2:])]
        )
        return Table(("Case", "Label", "First", "Second"), rows)

    def as_dict(self) -> dict[str, Any]:
        tasks = {
            name: {
                "cases": self.cases,
                "labelled": len(each.labelled),
                "agreement": 1 - len(each.changed) / self.cases,
                "only_first_right": len(each.broken),
                "only_second_right": len(each.fixed),
                "p_value": each.p_value,
                "first_accuracy": each.accuracy(each.wrong_before),
                "second_accuracy": each.accuracy(each.wrong_after),
                "change_interval": interval_json(each.estimate),
                "disagreements": [one.case_id for one in self.disagreements[name]],
            }
            for name, each in self.tasks.items()
        }
        names, digests = [each.name for each in self.models], [each.digest for each in self.models]
        return {"models": names, "model_digests": digests, "tasks": tasks, "notices": list(self.notices)}

    def figure(self) -> Bars:
        return changes_figure(
            "The second model less the first", self.caption, list(self.tasks.values()), "two models"
        )


def compare(study: "Study", second: "Engine") -> Resumable[Comparison]:
    models, members = (study.info, second.info), study.members
    names = [[task.name for task in each.tasks] for each in models]
    if not (shared := [name for name in names[0] if name in names[1]]):
        raise ModelError(
            f"The models share no task, so they cannot be compared. The first has {', '.join(names[0])}; "
            f"the second has {', '.join(names[1])}."
        )
    notices = [
        f"Left out, as only the {which} model has them: {', '.join(own)}."
        for which, all_names in zip(("first", "second"), names, strict=True)
        if (own := [name for name in all_names if name not in shared])
    ]
    one, other = (yield from study.outcome()), (yield from study.by(second).outcome())
    tasks, disagreements, lacking = {}, {}, []
    for name in shared:
        task, at, there = study.info.task(name), names[0].index(name), names[1].index(name)
        theirs = _in_spelling_of(task, second.info.task(name))
        truth = np.array(
            [label or "" for label in true_classes(task, [each.labels for each in members])], dtype=str
        )
        labels = [truth, np.array(task.labels)[one.best[:, at]], np.array(theirs)[other.best[:, there]]]
        tasks[name] = Change.of(task, study.cases, labels, "", other.loss[:, there] - one.loss[:, at])
        disagreements[name] = [
            Disagreement(members[row].case, members[row].id, *(str(each[row]) for each in labels))
            for row in np.flatnonzero(labels[1] != labels[2]).tolist()
        ]
        if count := np.isin(truth, list({*task.labels} ^ {*theirs})).sum():
            lacking.append(f"{count:,} for {name}")
    if lacking:
        notices.append(
            f"Cases whose label only one model has count as wrong for the other: {', '.join(lacking)}."
        )
    caption = study.caption(model=f"First: {study.info.name}; second: {second.info.name}")
    return Comparison(caption, len(members), models, tasks, disagreements, tuple(notices))


def _in_spelling_of(task: Task, other: Task) -> list[str]:
    spelling = spellings(task, other.labels)
    labels = [spelling[label] or label for label in other.labels]
    if task.abstains and other.abstains:
        labels[-1] = task.labels[-1]
    return labels
