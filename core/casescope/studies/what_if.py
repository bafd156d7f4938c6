"""One what-if, laid over every case of a cohort."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from casescope.arrays import Ints
from casescope.display.figures import Bars, Measure
from casescope.display.result import Result
from casescope.display.tables import Cell, Table
from casescope.errors import InputError
from casescope.model_info import AttentionRules
from casescope.progress import Resumable
from casescope.studies.changes import HEADER, Change, changes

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

    def describe(self, usual: AttentionRules) -> str:
        """Empty if it alters nothing. Heads count from 1."""
        rules, kept = self.rules, self.keep_last
        heads = ", ".join(str(head + 1) for head in sorted(rules.muted_heads))
        parts = {
            f"mask {'added' if rules.forward_mask else 'lifted'}": rules.forward_mask != usual.forward_mask,
            f"head{'s' * (len(rules.muted_heads) > 1)} {heads} muted": heads,
            f"{rules.alignment} alignment": rules.alignment != usual.alignment,
            f"{'hard' if rules.hard else 'soft'} attention": rules.hard != usual.hard,
            "last report only" if kept == 1 else f"last {kept} reports only": kept,
            "order shuffled": self.shuffle,
        }
        return ", ".join(text for text, applies in parts.items() if applies)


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

    def drawn(self) -> list[Change]:
        """The figure's rows: the tasks that have labels or, if none has, all."""
        return [each for each in self.tasks.values() if each.estimate] or list(self.tasks.values())

    def figure(self) -> Bars:
        found = self.drawn()
        measures = [Measure("Answers changed", np.array([len(each.changed) for each in found]))]
        if estimates := [each.estimate for each in found if each.estimate]:
            measures.insert(0, Measure.of("Change in accuracy, points", estimates, "{:+.1f}", 100))
        return Bars(self.title, self.caption, "Task", [each.task.title for each in found], measures)


def what_if(study: "Study", alteration: Alteration) -> Resumable[CohortWhatIf]:
    info, rules = study.info, study.engine.checked(alteration.rules)
    if not (description := alteration.describe(info.rules)):
        raise InputError("Choose something to change: the mask, a head, the reports kept or their order.")
    moves_mask = rules.forward_mask != info.forward_mask
    at = alteration.at or ("first" if moves_mask else "last")
    place = 0 if at == "first" else -1
    before, after = np.zeros((2, len(study.members), len(info.tasks)), dtype=np.intp)

    def visit(positions: Ints, reruns: "Reruns") -> None:
        order = np.arange(reruns.reports)[-(alteration.keep_last or reruns.reports) :]
        if alteration.shuffle and len(order) > 1:
            order = np.array(
                [_shuffled(order, study.members[each].id, alteration.seed) for each in positions]
            )
        before[positions] = reruns.best(reruns.read(at=place))
        after[positions] = reruns.best(reruns.read(order, place, rules))

    yield from study.walk(visit)
    notes = {
        "The last report always sees all the others, so the mask affects only earlier ones.": moves_mask,
        "The case layer has no position encoding, so a shuffle changes only which report comes last.": (
            alteration.shuffle and at == "last" and rules.alignment != "location"
        ),
    }
    tasks = changes(info.tasks, study.cases, study.truth(), before, after)
    said = tuple(note for note, applies in notes.items() if applies)
    return CohortWhatIf(study.caption(), description, at, len(study.members), tasks, said)


def _shuffled(order: Ints, case_id: str, seed: int) -> Ints:
    """By the case's id, so that it does not depend on the other cases."""
    return np.random.default_rng([seed, zlib.crc32(case_id.encode("utf-8", "surrogatepass"))]).permutation(
        order
    )
