"""Coding a whole cohort in the background, in steps short enough to let the selected case go first."""

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from casescope.cases import Case
from casescope.errors import CaseScopeError, InputError, ModelError
from casescope.results import CaseSummary
from casescope.review.review import Review
from casescope_app.control.model_host import ModelHost

if TYPE_CHECKING:
    from casescope.inference.engine import Engine

_CHANNEL = "cohort"
_STEP_SECONDS = 0.02
_FIRST_STEP_CHARACTERS = 10_000.0
_LEAST_CHARGED = 200


class CohortRun(QObject):
    advanced = Signal(object)
    """With the indices of the cases that were just coded."""
    ended = Signal()
    failed = Signal(Exception)

    def __init__(self, host: ModelHost, parent: QObject) -> None:
        super().__init__(parent)
        self._host = host
        self._review: Review | None = None
        self._started_at = 0.0
        self._coded = 0

    @property
    def is_running(self) -> bool:
        return self._review is not None

    @property
    def cases_per_second(self) -> float:
        return self._coded / max(time.monotonic() - self._started_at, 1e-3)

    def start(self, review: Review, *, again: bool = False) -> None:
        """Code the cases that the review's model has not coded yet or, `again`, all."""
        self.cancel()
        if pending := review.cases if again else review.pending():
            self._review, self._started_at, self._coded = review, time.monotonic(), 0
            self._host.stream(
                _CHANNEL, lambda engine: _summaries(engine, pending), self._add, self.cancel, self._fail
            )
            self.advanced.emit([])

    def cancel(self) -> None:
        self._host.worker.cancel(_CHANNEL)
        self._review = None
        self.ended.emit()

    def _add(self, summaries: list[CaseSummary]) -> None:
        if self._review is not None:
            try:
                indices = self._review.add_summaries(summaries)
            except CaseScopeError as error:
                self._fail(error)
            else:
                self._coded += len(indices)
                self.advanced.emit(indices)

    def _fail(self, error: Exception) -> None:
        self.cancel()
        self.failed.emit(error)


def _summaries(engine: "Engine", cases: Sequence[Case]) -> Iterator[list[CaseSummary]]:
    """On the worker's thread. Steps grow or shrink to suit the model and the device.

    A case that the model refuses does not stop the others. The first refusal is raised at the end.
    """
    from casescope.inference.device import leaving_a_core_free

    refusals: list[str] = []
    waiting, characters = iter(cases), _FIRST_STEP_CHARACTERS
    while step := _take(waiting, characters):
        started = time.monotonic()
        with leaving_a_core_free():
            summaries = _code(engine, step, refusals)
        characters *= 1.25 if time.monotonic() - started < _STEP_SECONDS else 0.8
        yield summaries
    if refusals:
        raise InputError(f"{len(refusals):,} of {len(cases):,} cases could not be coded. {refusals[0]}")


def _take(cases: Iterator[Case], characters: float) -> list[Case]:
    taken = []
    for case in cases:
        taken.append(case)
        characters -= sum(max(len(report.text), _LEAST_CHARGED) for report in case.reports)
        if characters <= 0:
            break
    return taken


def _code(engine: "Engine", cases: list[Case], refusals: list[str]) -> list[CaseSummary]:
    try:
        return [prediction.summary() for batch in engine.predict_batches(cases) for prediction in batch]
    except (InputError, ModelError) as error:
        if len(cases) == 1:
            refusals.append(f"{cases[0].id}: {error}")
            return []
    return [summary for case in cases for summary in _code(engine, [case], refusals)]
