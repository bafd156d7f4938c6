"""Coding a whole cohort in the background, in chunks short enough to let the selected case go first."""

import time
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from casescope.errors import InputError
from casescope.pipeline.scorer import Inline, Scorer, Stages
from casescope.pipeline.workspaces import describe_refusals, renew_second_opinions, score_workspace
from casescope.workspace.listing import Trait
from casescope.workspace.store import Workspace
from casescope_app.control.model_host import ModelHost
from casescope_app.jobs import ignore

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine

_CHANNEL = "cohort"
_CHUNK_SECONDS = 0.02


class CohortRun(QObject):
    advanced = Signal(object)
    """With the indices of the cases that were just coded, or None if it is not known which."""
    ended = Signal()

    def __init__(self, host: ModelHost, parent: QObject) -> None:
        super().__init__(parent)
        self._host = host
        self.is_running = False
        self._started_at = 0.0
        self._coded = self.left = 0

    @property
    def cases_per_second(self) -> float:
        return self._coded / max(time.monotonic() - self._started_at, 1e-3)

    def start(self, workspace: Workspace, stages: Stages, *, recodes: bool = False) -> None:
        """Code the cases that wait and, if it `recodes`, those of an earlier default model."""
        self.cancel()
        self.left = len(workspace.indices(Trait.WAITING, *[Trait.EARLIER_MODEL] * recodes))
        if self.left and not workspace.read_only:
            self.is_running, self._started_at, self._coded = True, time.monotonic(), 0
            work = partial(_chunks, workspace, stages, recodes)
            self._host.stream(_CHANNEL, work, self._count, self.cancel, self._fail)
            self.advanced.emit([])

    def renew_second_opinions(self, workspace: Workspace, stages: Stages) -> None:
        if not workspace.read_only:
            renewed = renew_second_opinions(stages, workspace)
            self._host.worker.stream("opinions", renewed, self.advanced.emit, self.ended.emit)

    def cancel(self) -> None:
        worker = self._host.worker
        if worker.is_busy(_CHANNEL):
            worker.cancel(_CHANNEL)
            # The step that is under way still stores its answers, but its reply is dropped.
            worker.submit("after the cohort", ignore, self.advanced.emit)
        self.is_running = False
        self.ended.emit()

    def _count(self, indices: list[int]) -> None:
        self._coded, self.left = self._coded + len(indices), self.left - len(indices)
        self.advanced.emit(indices)

    def _fail(self, error: Exception) -> None:
        self.cancel()
        self._host.worker.failed.emit(error)


def _chunks(workspace: Workspace, stages: Stages, recodes: bool, engine: "Engine") -> Iterator[list[int]]:
    """On the worker's thread."""
    yield from score_workspace(Scorer(engine, stages), workspace, Inline(_CHUNK_SECONDS), recodes=recodes)
    if refusals := describe_refusals(workspace):
        raise InputError(refusals)
