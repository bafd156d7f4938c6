"""One what-if, laid over every case of a cohort."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from casescope.arrays import Ints
from casescope.display.figures import Bars
from casescope.display.result import Result
from casescope.display.tables import Cell, Table
from casescope.errors import InputError
from casescope.model_info import AttentionRules
from casescope.progress import Resumable
from casescope.studies.changes import HEADER, Change, Outcome, changes, changes_figure

if TYPE_CHECKING:
    from casescope.scoring.reruns import Reruns
    from casescope.studies.study import Study

ReadAt = Literal["first", "last"]


@dataclass(frozen=True)
class Alteration:
    rules: AttentionRules
    keep_last: int | None = None
    shuffle: bool = False
    """Those that are kept."""
    seed: int = 0
    at: ReadAt | None = None
    """The report whose answer counts. None is the last or, if the mask is changed, the first."""

    def __post_init__(self) -> None:
        if (self.keep_last is not None and self.keep_last < 1) or self.seed < 0:
            raise InputError("A what-if keeps at least one report, and takes a seed of 0 or more.")
        if self.at not in (None, "first", "last"):
            raise InputError(f"A what-if is scored at the first or the last report, not at {self.at!r}.")

    def describe(self, trained: AttentionRules) -> str:
        """Empty if it alters nothing."""
        kept = "last report only" if self.keep_last == 1 else f"last {self.keep_last} reports only"
        order = [kept] * bool(self.keep_last) + ["order shuffled"] * self.shuffle
        return ", ".join(self.rules.over(trained).changes_from(trained) + order)


@dataclass(frozen=True, eq=False)
class CohortWhatIf(Result):
    description: str
    at: ReadAt
    cases: int
    tasks: Mapping[str, Change] = field(repr=False)
    notes: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"What if: {self.description}; scored at the {self.at} report"

    def table(self) -> Table:
        rows = [[Cell(each.task.title), *each.cells(self.description)] for each in self.tasks.values()]
        return Table(("Task", *HEADER), rows)

    def remarks(self) -> list[str]:
        return [f"{self.title}.", *self.notes]

    def as_dict(self) -> dict[str, Any]:
        tasks = {name: each.as_dict() for name, each in self.tasks.items()}
        return {"what_if": self.description, "at": self.at, "cases": self.cases, "tasks": tasks}

    def figure(self) -> Bars:
        return changes_figure(self.title, self.caption, list(self.tasks.values()), self.description)


def what_if(study: "Study", alteration: Alteration) -> Resumable[CohortWhatIf]:
    info, rules = study.info, study.engine.checked(alteration.rules)
    if not (description := alteration.describe(info.rules)):
        raise InputError(
            "Choose something to change: the mask, a head, a cell, the reports kept or their order."
        )
    moves_mask = rules.forward_mask != info.forward_mask
    at = alteration.at or ("first" if moves_mask else "last")
    place = 0 if at == "first" else -1
    truth = study.truth()
    before, after = Outcome.empty(truth), Outcome.empty(truth)

    def visit(positions: Ints, reruns: "Reruns") -> None:
        order = np.arange(reruns.reports)[-(alteration.keep_last or reruns.reports) :]
        if alteration.shuffle and len(order) > 1:
            order = np.array(
                [_shuffled(order, study.members[each].id, alteration.seed) for each in positions]
            )
        before.fill(positions, reruns.logits(reruns.read(at=place)), truth)
        after.fill(positions, reruns.logits(reruns.read(order, place, rules)), truth)

    yield from study.walk(visit)
    notes = {
        "The last report always sees all the others, so the mask affects only earlier ones.": moves_mask,
        "A blocked cell matters only in the row of the report that is scored.": bool(rules.blocked_cells),
        "The case layer has no position encoding, so a shuffle changes only which report comes last.": (
            alteration.shuffle and at == "last" and rules.alignment != "location"
        ),
    }
    tasks = changes(info.tasks, study.cases, truth, before, after)
    said = tuple(note for note, applies in notes.items() if applies)
    return CohortWhatIf(study.caption(), description, at, len(study.members), tasks, said)


def _shuffled(order: Ints, case_id: str, seed: int) -> Ints:
    """By the case's id, so that it does not depend on the other cases."""
    return np.random.default_rng([seed, zlib.crc32(case_id.encode("utf-8", "surrogatepass"))]).permutation(
        order
    )
