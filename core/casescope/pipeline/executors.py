"""Who scores a stream of cases, a chunk at a time. Importing this does not import torch."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from casescope.cases import Case
from casescope.pipeline.scorer import Scorer
from casescope.results import CaseResult

_LEAST_CHARGED = 200
_CHARACTERS_OF_A_WORD = 5
# A GPU computes one batch while the next is prepared, and that starts anew with each chunk.
_GPU_BATCHES_IN_A_CHUNK = 8
_FIRST_TIMED_CHUNK = 10_000.0


class Executor(Protocol):
    def score(self, scorer: Scorer, cases: Iterable[Case], count: int) -> Iterator[list[CaseResult]]:
        """In order. `count` says about how many cases there are."""


@dataclass(frozen=True)
class Inline:
    """This thread. With `seconds`, chunks grow or shrink to take about that long, as a window needs."""

    seconds: float | None = None

    def score(self, scorer: Scorer, cases: Iterable[Case], count: int) -> Iterator[list[CaseResult]]:
        if self.seconds is None:
            yield from map(scorer.results, chunks(cases, chunk_characters(scorer)))
            return
        waiting, characters = iter(cases), _FIRST_TIMED_CHUNK
        while chunk := _take(waiting, characters):
            started = time.monotonic()
            results = scorer.results(chunk)
            characters *= 1.25 if time.monotonic() - started < self.seconds else 0.8
            yield results


def chunk_characters(scorer: Scorer) -> int:
    batches = 1 if scorer.engine.device.name == "cpu" else _GPU_BATCHES_IN_A_CHUNK
    return batches * _CHARACTERS_OF_A_WORD * scorer.engine.batch_length


def chunks(cases: Iterable[Case], characters: int) -> Iterator[list[Case]]:
    """The same whoever scores them, so that even the rounding is the same."""
    return iter(partial(_take, iter(cases), characters), [])


def _take(cases: Iterator[Case], characters: float) -> list[Case]:
    taken = []
    for case in cases:
        taken.append(case)
        characters -= sum(max(len(report.text), _LEAST_CHARGED) for report in case.reports)
        if characters <= 0:
            break
    return taken
