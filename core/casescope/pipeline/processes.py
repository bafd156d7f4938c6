"""Scoring on several cores: this process and one-thread workers each take whole chunks.

Importing this does not import torch, so that the workers can start before it does.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace

from casescope.cases import Case
from casescope.errors import ModelError
from casescope.model_source import ModelSource
from casescope.pipeline.scorer import Scorer, Stages, chunks
from casescope.readers.imported import without_cycle_collection
from casescope.results import CaseResult

# Each takes about 500 MB, and a container may see many more cores than it has memory for.
MOST_PROCESSES = 8
_BYTES_FOR_A_WORKER = 4 * 2**20
_SECONDS_FOR_A_WORKER = 4
# The first chunks fill the caches, and say little about the rest.
_SECONDS_BEFORE_JUDGING = 1
_CHUNKS_FOR_A_WORKER = 3

_Reply = Future[list[CaseResult]]
_own_scorer: list[Scorer] = []
"""In a worker."""


class Processes:
    """Nobody waits for a worker: until one is ready, and if it dies, this process scores the chunks."""

    def __init__(self, processes: int | None, tell: Callable[[str], None]) -> None:
        """`processes` counts this one. With None, as many start as the work is worth, up to one a core."""
        self._is_chosen, self._tell = processes is not None, tell
        self._room = (processes or min(_cores(), MOST_PROCESSES)) - 1
        self._model: tuple[ModelSource, str, Stages] | None = None
        # A pool for each worker: one that dies takes its whole pool along.
        self._pools: dict[ProcessPoolExecutor, Future[None] | None] = {}

    def expect(self, input_bytes: int) -> None:
        """Called before torch is imported, it hides the workers' start behind this process's own."""
        self._start(input_bytes // _BYTES_FOR_A_WORKER)

    def open_model(self, source: ModelSource, scorer: Scorer) -> None:
        """Call it before `score`, and early: the workers get ready while the input is read."""
        if scorer.engine.device.name != "cpu":
            self.close()
        self._model = source.settled(scorer.info), scorer.info.digest, replace(scorer.stages)
        self._start(0)

    def score(self, scorer: Scorer, cases: Iterable[Case], count: int) -> Iterator[list[CaseResult]]:
        pending: deque[tuple[list[Case], ProcessPoolExecutor | None, _Reply]] = deque()
        seconds, own_cases = 0.0, 0
        for chunk in chunks(cases, scorer.chunk_characters):
            count -= len(chunk)
            left = seconds / own_cases * count if seconds > _SECONDS_BEFORE_JUDGING else 0
            self._start(int(left / _SECONDS_FOR_A_WORKER))
            busy = [pool for _, pool, reply in pending if not reply.done()]
            # At the end, a chunk that waits in a worker's queue would leave this process idle.
            most = _CHUNKS_FOR_A_WORKER if count > 2 * len(chunk) else 1
            ready = [pool for pool, opened in self._pools.items() if opened and opened.done()]
            free = [pool for pool in ready if busy.count(pool) < most]
            if pool := min(free, key=busy.count, default=None):
                pending.append((chunk, pool, _ask(pool, chunk)))
            else:
                started, own = time.monotonic(), _Reply()
                own.set_result(self._score_here(scorer, chunk))
                pending.append((chunk, None, own))
                seconds, own_cases = seconds + time.monotonic() - started, own_cases + len(chunk)
            longest = 4 * _CHUNKS_FOR_A_WORKER * len(self._pools)
            while pending and (pending[0][2].done() or len(pending) > longest):
                yield self._results(scorer, *pending.popleft())
        while pending:
            yield self._results(scorer, *pending.popleft())

    def close(self) -> None:
        """At once: a worker owns nothing that could be left half written."""
        self._room = 0
        while self._pools:
            _stop(self._pools.popitem()[0])

    def _start(self, worth: int) -> None:
        while self._room and (self._is_chosen or len(self._pools) < worth):
            self._room -= 1
            try:
                self._pools[_new_pool()] = None
            except OSError as error:
                self._room = 0
                self._tell(
                    f"A worker process cannot be started ({error.strerror}). Coding goes on without it."
                )
        for pool, ready in self._pools.items():
            if self._model and ready is None:
                with suppress(RuntimeError):  # It has died already.
                    self._pools[pool] = pool.submit(_open, *self._model)

    def _score_here(self, scorer: Scorer, chunk: list[Case]) -> list[CaseResult]:
        from casescope.devices.choosing import leaving_cores_free

        with leaving_cores_free(len(self._pools)), without_cycle_collection():
            return scorer.results(chunk)

    def _results(
        self, scorer: Scorer, chunk: list[Case], pool: ProcessPoolExecutor | None, reply: _Reply
    ) -> list[CaseResult]:
        # An error's text might quote a report. This process meets any real fault again, and names it.
        with suppress(Exception):
            return reply.result()
        if pool and pool in self._pools:
            del self._pools[pool]
            _stop(pool)
            self._tell("A worker process ended early, perhaps for lack of memory. The others take its cases.")
        return self._score_here(scorer, chunk)


def _new_pool() -> ProcessPoolExecutor:
    """Ctrl+C reaches every process of the terminal's group. A child that starts now inherits ignoring it."""
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if is_main else None
    try:
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        pool.submit(_begin)
        return pool
    finally:
        if is_main:
            signal.signal(signal.SIGINT, handler)


def _ask(pool: ProcessPoolExecutor, chunk: list[Case]) -> _Reply:
    try:
        return pool.submit(_score, chunk)
    except RuntimeError as error:
        (failed := _Reply()).set_exception(error)
        return failed


def _stop(pool: ProcessPoolExecutor) -> None:
    # `kill_workers` comes with Python 3.14.
    for process in list((pool._processes or {}).values()):
        process.kill()
    pool.shutdown(cancel_futures=True)


def _cores() -> int:
    """Those that this process may use. Batch systems and torchrun say so in OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, max(1, int(limit))) if limit.isdecimal() else cores


# The rest runs in a worker.


def _begin() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows hands nothing down.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    import torch

    torch.set_num_threads(1)


def _open(source: ModelSource, digest: str, stages: Stages) -> None:
    from casescope.checkpoints.load import open_model
    from casescope.devices.choosing import choose_device
    from casescope.scoring.engine import Engine

    engine = Engine(open_model(source.file, source.hints), choose_device("cpu"))
    if engine.info.digest != digest:
        raise ModelError("The model's file has changed.")
    _own_scorer.append(Scorer(engine, stages))
    deque(engine.encoder.warm_up(), maxlen=0)  # The parent is still reading the input.


@without_cycle_collection()
def _score(chunk: list[Case]) -> list[CaseResult]:
    return _own_scorer[0].results(chunk)
