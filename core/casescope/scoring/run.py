"""Coding a stream of cases, or a workspace's. A case that the model refuses does not stop the others."""

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from casescope.cases import Case
from casescope.errors import InputError, ModelError
from casescope.results import Prediction, Refusal
from casescope.workspace.listing import Trait
from casescope.workspace.store import Workspace

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine

_FIRST_STEP_CHARACTERS = 10_000.0
_LEAST_CHARGED = 200
_Step = list[tuple[Case, Prediction | Refusal]]


def code_cases(engine: "Engine", cases: Iterable[Case], step_seconds: float = 0.25) -> Iterator[_Step]:
    """In order, in steps that grow or shrink to take about that long on this model and device."""
    waiting, characters = iter(cases), _FIRST_STEP_CHARACTERS * max(1, 50 * step_seconds)
    while step := _take(waiting, characters):
        started = time.monotonic()
        results = _code(engine, step)
        characters *= 1.25 if time.monotonic() - started < step_seconds else 0.8
        yield list(zip(step, results, strict=True))


def code_workspace(
    engine: "Engine", workspace: Workspace, step_seconds: float = 0.25, *, again: bool = False
) -> Iterator[list[int]]:
    """Code the cases that wait or, `again`, all. Yields each step's indices once its answers are stored.

    It ends early if the workspace's reports or model change.
    """
    revision = workspace.revision
    if workspace.required_model().digest != engine.info.digest:
        return
    indices = workspace.indices() if again else workspace.indices(Trait.WAITING)
    cases = filter(None, map(workspace.cases.get, map(int, indices)))
    for step in code_cases(engine, cases, step_seconds):
        if workspace.revision != revision:
            return
        results = (each if isinstance(each, Refusal) else each.summary() for _, each in step)
        yield workspace.add_summaries(results, revision)
    workspace.database.commit()


def describe_refusals(workspace: Workspace) -> str:
    """Empty if there are none."""
    refused = workspace.indices(Trait.REFUSED)
    if not len(refused):
        return ""
    first = workspace.row(int(refused[0]))
    counts = f"{len(refused):,} of {len(workspace.cases):,}"
    return f"{counts} cases could not be coded. {first.head.id}: {first.status.refusal}"


def _take(cases: Iterator[Case], characters: float) -> list[Case]:
    taken = []
    for case in cases:
        taken.append(case)
        characters -= sum(max(len(report.text), _LEAST_CHARGED) for report in case.reports)
        if characters <= 0:
            break
    return taken


def _code(engine: "Engine", cases: list[Case]) -> list[Prediction | Refusal]:
    try:
        return [prediction for batch in engine.predict_batches(cases) for prediction in batch]
    except (InputError, ModelError) as error:
        if len(cases) == 1:
            return [Refusal(cases[0].id, str(error))]
    half = len(cases) // 2
    return _code(engine, cases[:half]) + _code(engine, cases[half:])
