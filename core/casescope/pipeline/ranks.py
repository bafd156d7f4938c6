"""Coding under torchrun. Every rank reads the input and takes its turn of the chunks, for rank 0.

Ranks exchange JSON, never a pickle, and never a whole report. That needs no GPU, so it is always gloo.
"""

import hashlib
import json
import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import timedelta
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from torch import distributed

from casescope.cases import Case, fingerprint
from casescope.errors import CaseScopeError, InputError
from casescope.pipeline.scorer import Scorer, chunks
from casescope.results import Answer, CaseResult, Fact, Finding, Tumour, Tumours

# Rank 0 may be storing an archive for hours. A rank that dies closes its sockets, which is noticed at once.
_PATIENCE = timedelta(days=1)
_CHUNKS_AHEAD = 8
_DIFFERS = "It has another input, model or code lists than rank 0. Give every machine the same."


class LostRankError(CaseScopeError):
    """Another rank has ended, and has said why."""


class Ranks:
    def __init__(self) -> None:
        try:
            distributed.init_process_group("gloo", timeout=_PATIENCE)
        except (RuntimeError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise CaseScopeError(
                f"The ranks cannot meet ({cause}). Check torchrun's address and GLOO_SOCKET_IFNAME."
            ) from error
        self.rank, self.count = distributed.get_rank(), distributed.get_world_size()
        self.only: Collection[str] | None = None
        """The ids of the cases to score, if not all."""
        self._sending: deque[Any] = deque()

    def close(self) -> None:
        distributed.destroy_process_group()

    def device(self, request: str) -> str:
        """A machine's ranks take its CUDA cards in turn, unless one is named."""
        if request in ("auto", "cuda") and torch.cuda.is_available():
            return f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}"
        return request

    def agree(self, scorer: Scorer, cases: Iterable[Case]) -> None:
        """Every rank must have the same input, model and code lists."""
        digest = hashlib.sha256(json.dumps([scorer.info.digest, dict(scorer.stages.codes.terms)]).encode())
        for case in cases:
            digest.update(ascii((case.id, fingerprint(case.reports))).encode())
        if self.rank:
            self._send(0, {"digest": digest.hexdigest()})
            return
        for rank in range(1, self.count):
            if (theirs := self._receive(rank)) != {"digest": digest.hexdigest()}:
                raise InputError(f"Rank {rank}: {theirs.get('refusal', _DIFFERS)}")

    def refuse(self, error: CaseScopeError) -> None:
        """In place of `agree`. Rank 0 says it."""
        self._send(0, {"refusal": str(error)})
        self._receive(0)  # Nothing comes. Ending sooner would have torchrun end rank 0 before it speaks.

    def score(self, scorer: Scorer, cases: Iterable[Case], count: int) -> Iterator[list[CaseResult]]:
        """On rank 0. The cases are those of the input, or the ones that `only` names."""
        characters = scorer.chunk_characters
        for rank in range(1, self.count):
            self._send(rank, [characters, None if self.only is None else list(self.only)])
        own = self._share(scorer, cases, characters)
        for last in cycle(range(self.count)):
            results = list(map(_from_json, self._receive(last) or ())) if last else next(own, None)
            if not results:
                break
            yield results
        for rank in range(1, self.count):
            if rank != last:
                self._receive(rank)
            self._send(rank, None)
        self._flush()

    def follow(self, scorer: Scorer, cases: Iterable[Case]) -> None:
        """On the other ranks. It returns once rank 0 has everything."""
        characters, only = self._receive(0)
        if only is not None:
            wanted = set(only)
            cases = (case for case in cases if case.id in wanted)
        for results in self._share(scorer, cases, characters):
            self._send(0, list(map(asdict, results)))
        self._send(0, None)
        self._receive(0)
        self._flush()

    def _share(self, scorer: Scorer, cases: Iterable[Case], characters: int) -> Iterator[list[CaseResult]]:
        return map(scorer.results, islice(chunks(cases, characters), self.rank, None, self.count))

    def _send(self, rank: int, value: object) -> None:
        """It waits only if the receiver is far behind."""
        encoded = bytearray(json.dumps(value, default=np.ndarray.tolist).encode())
        with _naming_a_loss():
            for part in (torch.tensor([len(encoded)]), torch.frombuffer(encoded, dtype=torch.uint8)):
                self._sending.append(distributed.isend(part, rank))
        self._flush(leaving=2 * _CHUNKS_AHEAD)

    def _flush(self, leaving: int = 0) -> None:
        with _naming_a_loss():
            while len(self._sending) > leaving:
                self._sending.popleft().wait()

    def _receive(self, rank: int) -> Any:
        with _naming_a_loss():
            distributed.recv(length := torch.zeros(1, dtype=torch.int64), rank)
            distributed.recv(message := torch.empty(int(length), dtype=torch.uint8), rank)
        return json.loads(message.numpy().tobytes())


@contextmanager
def _naming_a_loss() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise LostRankError("Another rank has ended early. Run the command again.") from error


def _from_json(result: dict[str, Any]) -> CaseResult:
    answers = [{task: Answer(**each) for task, each in report.items()} for report in result["answers"]]
    statistics = result["head_statistics"] and np.array(result["head_statistics"], dtype=np.float32)
    own = result["tumours"]
    tumours = Tumours(
        tuple(Tumour(**each) for each in own["found"]),
        tuple(Finding(**each) for each in own["findings"]),
        tuple(Fact(**each) for each in own["facts"]),
        own["particulars"],
    )
    return replace(CaseResult(**result), answers=answers, head_statistics=statistics, tumours=tumours)
