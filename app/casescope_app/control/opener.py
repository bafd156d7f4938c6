"""Reading inputs and workspaces in the background. A failure leaves the open work as it was."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from casescope.progress import Progress
from casescope.readers.options import ReadOptions
from casescope.review.review import Review
from casescope_app.jobs import Worker

if TYPE_CHECKING:
    from casescope.readers.imported import Import

_CHANNEL = "open"


@dataclass(frozen=True)
class OpenRequest:
    path: Path
    options: ReadOptions | None
    """None for a workspace."""
    read_only: bool = False


@dataclass(frozen=True)
class Opened:
    request: OpenRequest
    review: Review
    imported: "Import | None"


class Opener(QObject):
    opened = Signal(object)
    failed = Signal(object, Exception)
    """With the `OpenRequest`."""
    progressed = Signal()

    def __init__(self, new_workspace_path: Callable[[], Path], parent: QObject) -> None:
        super().__init__(parent)
        self.worker = Worker(self)
        self.request: OpenRequest | None = None
        self.share_done = 0.0
        self._new_workspace_path = new_workspace_path

    def open(self, request: OpenRequest) -> None:
        self.request, self.share_done = request, 0.0
        new_path = self._new_workspace_path
        self.worker.submit(
            _CHANNEL,
            lambda progress: _read(request, new_path, progress),
            self._finish,
            self._fail,
            self._advance,
        )
        self.progressed.emit()

    def cancel(self) -> None:
        self.worker.cancel(_CHANNEL)
        self.request = None
        self.progressed.emit()

    def _advance(self, done: int, total: int) -> None:
        self.share_done = done / total if total else 0.0
        self.progressed.emit()

    def _finish(self, opened: Opened) -> None:
        self.cancel()
        self.opened.emit(opened)

    def _fail(self, error: Exception) -> None:
        request = self.request
        self.cancel()
        self.failed.emit(request, error)


def _read(request: OpenRequest, new_workspace_path: Callable[[], Path], progress: Progress) -> Opened:
    """On the worker's thread."""
    if request.options is None:
        return Opened(request, Review.open(request.path, progress, read_only=request.read_only), None)
    from casescope.readers.read import read_input

    imported = read_input(request.path, request.options, progress)
    return Opened(request, Review(imported.cohort, new_workspace_path), imported)
