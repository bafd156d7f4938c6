"""The cases that look most like one case to the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from casescope.arrays import Floats, Ints
from casescope.cases import Case
from casescope.display.result import Result
from casescope.display.tables import Cell, Table, case_cell
from casescope.errors import InputError
from casescope.model_info import Task
from casescope.progress import Resumable

if TYPE_CHECKING:
    from casescope.scoring.reruns import Reruns
    from casescope.studies.study import Study

USUAL_COUNT = 20


class Neighbour(NamedTuple):
    case: int
    case_id: str
    similarity: float
    """The cosine of what the case layer hands its classifiers at the two last reports."""
    answer: str
    """The model's, or the flag that stands in its place."""
    label: str


@dataclass(frozen=True, eq=False)
class SimilarCases(Result):
    case_id: str
    task: Task
    neighbours: Sequence[Neighbour] = field(repr=False)
    decisions: Mapping[int, tuple[str, str]] | None = field(default=None, repr=False)
    """In a workspace, each neighbour's state and the reviewer's code."""

    def table(self, *, hiding_ids: bool = False) -> Table:
        rows = []
        for each in self.neighbours:
            case = case_cell(each.case, each.case_id, hiding_ids, "A similar case")
            state, code = (self.decisions or {}).get(each.case, ("", ""))
            texts = [*map(self.task.describe, (each.answer, each.label))]
            texts += [state, self.task.describe(code)] * (self.decisions is not None)
            similarity = case._replace(text=f"{each.similarity:.3f}", value=each.similarity)
            rows.append([case, similarity, *map(Cell, texts)])
        decided = ("Decision", "Reviewed as") * (self.decisions is not None)
        return Table(("Case", "Similarity", "Model's answer", "Label", *decided), rows)

    def remarks(self) -> list[str]:
        return [f"These are the cases most like {self.case_id}, with their codes for {self.task.name}."]

    def as_dict(self) -> dict[str, Any]:
        found = [dict(zip(each._fields[1:], each[1:], strict=True)) for each in self.neighbours]
        return {"case_id": self.case_id, "task": self.task.name, "similar": found}


def similar_cases(
    study: "Study", case: Case, task_name: str, count: int = USUAL_COUNT
) -> Resumable[SimilarCases]:
    task = study.info.task(task_name)
    if count < 1:
        raise InputError("Ask for at least one similar case.")
    own: list[Floats] = []
    yield from study.of_cases(study.engine, [case]).walk(
        lambda _, reruns: own.extend(reruns.read().directions())
    )
    similarity = np.zeros(len(study.members))

    def visit(positions: Ints, reruns: "Reruns") -> None:
        similarity[positions] = (reruns.read().directions() * own[0]).sum(axis=1)

    yield from study.walk(visit)
    # Rounded, so that equal cases come in the cohort's order however they were batched.
    order = np.argsort(-similarity.round(5), kind="stable")[: count + 1].tolist()
    neighbours = []
    for at in [at for at in order if study.members[at].id != case.id][:count]:
        member = study.members[at]
        answer = study.engine.predict(study.read(member.case)).answers[-1][task.name]
        label = member.labels.get(task.name, "")
        neighbours.append(
            Neighbour(member.case, member.id, float(similarity[at]), answer.flag or answer.label, label)
        )
        yield len(neighbours), count
    return SimilarCases(study.caption(), case.id, task, neighbours)
