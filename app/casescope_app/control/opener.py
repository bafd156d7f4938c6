"""Reading inputs and workspaces in the background. A failure leaves the open work as it was."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from casescope.cases import Cohort
from casescope.output import WORKSPACE_SUFFIX
from casescope.progress import Progress
from casescope.readers.imported import Columns, Import, Layout
from casescope.readers.options import ReadOptions
from casescope.workspace.batches import add_batch
from casescope.workspace.files import new_scratch_path
from casescope.workspace.merging import Added
from casescope.workspace.review import Review
from casescope_app.jobs import Worker

_CHANNEL = "open"
_STEPS = 1000
# Of an import's time, for its progress bar. The rest goes on storing.
_READING_SHARE = 0.25


@dataclass(frozen=True)
class OpenRequest:
    path: Path
    options: ReadOptions | None
    """None for a workspace."""
    read_only: bool = False
    into: Review | None = None
    """The workspace to add the input to, in place of making a new one."""
    cohort: Cohort | None = None
    """Cases in memory. `path` is then only their name."""

    @classmethod
    def of(cls, path: Path, options: ReadOptions | None = None) -> "OpenRequest":
        return cls(path, None if path.suffix.lower() == WORKSPACE_SUFFIX else options or ReadOptions())


@dataclass(frozen=True)
class Opened:
    request: OpenRequest
    review: Review
    imported: Import | None
    """Without its cases, which the workspace now has."""
    added: Added | None = None


class Opener(QObject):
    opened = Signal(object)
    failed = Signal(object, Exception)
    """With the `OpenRequest`."""
    cancelled = Signal()
    progressed = Signal()

    def __init__(self, worker: Worker, folder: Path, parent: QObject) -> None:
        """New workspaces are made in `folder`."""
        super().__init__(parent)
        self.request: OpenRequest | None = None
        self.share_done = 0.0
        self._worker, self._folder = worker, folder

    def open(self, request: OpenRequest) -> None:
        self.request, self.share_done = request, 0.0
        work = partial(_read, request, self._folder)
        self._worker.submit(_CHANNEL, work, self._finish, partial(self._fail, request), self._advance)
        self.progressed.emit()

    def cancel(self) -> None:
        self._end()
        self.cancelled.emit()

    def _end(self) -> None:
        self._worker.cancel(_CHANNEL)
        self.request = None
        self.progressed.emit()

    def _advance(self, done: int, total: int) -> None:
        self.share_done = done / total if total else 0.0
        self.progressed.emit()

    def _finish(self, opened: Opened) -> None:
        self._end()
        self.opened.emit(opened)

    def _fail(self, request: OpenRequest, error: Exception) -> None:
        self._end()
        self.failed.emit(request, error)


def _read(request: OpenRequest, folder: Path, progress: Progress) -> Opened:
    """On the worker's thread."""
    path, options = request.path, request.options
    if request.cohort is not None:
        given = Import.of(request.cohort, Layout("Python", Columns(request.cohort.columns)))
        review = Review.create(new_scratch_path(folder), given, None, None, progress, scratch=True)
        return Opened(request, review, None)
    if options is None:
        return Opened(request, Review.open(path, progress, read_only=request.read_only), None)
    from casescope.readers.read import read_input

    def part(start: float, share: float) -> Progress:
        return lambda done, total: progress(int(_STEPS * (start + share * done / max(1, total))), _STEPS)

    imported = read_input(path, options, part(0, _READING_SHARE), to_add=request.into is not None)
    storing, account = part(_READING_SHARE, 1 - _READING_SHARE), replace(imported, cases=())
    if request.into is not None:
        added = add_batch(request.into, imported, path, options, storing)
        return Opened(request, request.into, account, added)
    review = Review.create(new_scratch_path(folder), imported, path, options, storing, scratch=True)
    return Opened(request, review, account)
