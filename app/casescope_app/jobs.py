"""A background thread whose requests are numbered, so that a stale reply is never delivered."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal, Slot

from casescope.progress import Cancelled, Progress, no_progress

T = TypeVar("T")
OnError = Callable[[Exception], None]

_PROGRESS_INTERVAL = 0.05
# After an urgent job the window repaints; streams wait this long, to leave it the cores and the GIL.
_STREAM_PAUSE = 0.15


def ignore(*_: object) -> None:
    """For work or a callback that has nothing to do."""


@dataclass(frozen=True)
class _Callbacks:
    """Stays on the GUI thread: bound methods of widgets must not be released on another."""

    on_done: Callable[[Any], None]
    on_error: OnError | None
    on_step: Callable[[Any], None]


class Jobs:
    """All the workers of a window, or of one of its parts: each is a Qt child of whatever it serves."""

    def __init__(self, root: QObject) -> None:
        self._root = root

    def is_busy(self) -> bool:
        return any(worker.is_busy() for worker in self._root.findChildren(Worker))

    def stop(self, *but: "Worker") -> None:
        for worker in self._root.findChildren(Worker):
            if worker not in but:
                worker.shutdown()


class Worker(QObject):
    """Runs one job at a time. A request replaces the earlier one on its channel.

    Call every method on the GUI thread; callbacks arrive there too. `work` runs on the worker's thread,
    so it must hold no widget.
    """

    failed = Signal(Exception)
    """A job without an `on_error` has raised."""

    _replied = Signal(str, int, str, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._callbacks: dict[str, _Callbacks] = {}
        self._last_number = 0
        self._wake = threading.Condition()
        self._wanted: dict[str, int] = {}
        self._urgent: dict[str, Callable[[Progress], object]] = {}
        self._streams: dict[str, Iterator[object]] = {}
        self._streams_wait_until = 0.0
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, name="casescope-worker", daemon=True)
        self._replied.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def submit(
        self,
        channel: str,
        work: Callable[[Progress], T],
        on_done: Callable[[T], None] = ignore,
        on_error: OnError | None = None,
        on_progress: Progress = no_progress,
    ) -> None:
        """Run `work` ahead of any stream. Its `Progress` raises `Cancelled` once the job is replaced."""
        with self._wake:
            if self._register(channel, _Callbacks(on_done, on_error, lambda step: on_progress(*step))):
                self._urgent[channel] = work

    def stream(
        self,
        channel: str,
        items: Iterator[T],
        on_item: Callable[[T], None],
        on_done: Callable[[], None],
        on_error: OnError | None = None,
    ) -> None:
        """Draw from the lazy `items` whenever nothing urgent waits. Each step should be short."""
        with self._wake:
            if self._register(channel, _Callbacks(lambda _: on_done(), on_error, on_item)):
                self._streams[channel] = items

    def cancel(self, channel: str) -> None:
        """No callback of the channel's request is called after this."""
        self._callbacks.pop(channel, None)
        with self._wake:
            for requests in (self._wanted, self._urgent, self._streams):
                requests.pop(channel, None)

    def pause_streams(self) -> None:
        """As after an urgent job, for a window that is about to repaint."""
        with self._wake:
            self._streams_wait_until = time.monotonic() + _STREAM_PAUSE

    def is_busy(self, channel: str | None = None) -> bool:
        if channel is None:
            return bool(self._callbacks) or any(timer.isActive() for timer in self.findChildren(QTimer))
        return channel in self._callbacks

    def delay(self, milliseconds: int) -> QTimer:
        """For requests that are put off. While it runs, the worker counts as busy."""
        return QTimer(self, singleShot=True, interval=milliseconds)

    def finish(self) -> None:
        """Wait for the jobs that have been submitted, then `shutdown`."""
        done = threading.Event()
        self.submit("finish", lambda _: done.set())
        if not self._stopping:
            done.wait()
        self.shutdown()

    def new_channel(self, name: str) -> str:
        """For a request that replaces no other."""
        return f"{name} {self._last_number}"

    def shutdown(self) -> None:
        """Cancel everything and wait for the thread. Later requests are ignored."""
        for timer in self.findChildren(QTimer):
            timer.stop()
        for channel in list(self._callbacks):
            self.cancel(channel)
        with self._wake:
            self._stopping = True
            self._wake.notify()
        if self._thread.is_alive():
            self._thread.join()

    def _register(self, channel: str, callbacks: _Callbacks) -> bool:
        if self._stopping:
            return False
        self.cancel(channel)
        self._last_number += 1
        self._callbacks[channel] = callbacks
        self._wanted[channel] = self._last_number
        if self._thread.ident is None:
            self._thread.start()
        self._wake.notify()
        return True

    @Slot(str, int, str, object)
    def _deliver(self, channel: str, number: int, kind: str, box: Callable[[], Any]) -> None:
        if self._wanted.get(channel) != number:
            return
        callbacks = self._callbacks[channel]
        if kind == "step":
            callbacks.on_step(box())
            return
        self.cancel(channel)
        if kind == "done":
            callbacks.on_done(box())
        else:
            (callbacks.on_error or self.failed.emit)(box())

    # The methods below run on the worker's thread.

    def _serve(self) -> None:
        while job := self._wait_for_job():
            self._attempt(*job)
            del job  # It may hold a model, which must not outlive its replacement.

    def _attempt(self, channel: str, number: int, run: Callable[[str, int], None]) -> None:
        try:
            run(channel, number)
        except Cancelled:
            pass
        except Exception as error:
            self._finish(channel, number, "error", error)

    def _wait_for_job(self) -> tuple[str, int, Callable[[str, int], None]] | None:
        with self._wake:
            while not self._stopping:
                pause = self._streams_wait_until - time.monotonic()
                if self._urgent:
                    channel = next(iter(self._urgent))
                    return channel, self._wanted[channel], partial(self._run, self._urgent.pop(channel))
                if self._streams and pause <= 0:
                    channel = next(iter(self._streams))
                    return channel, self._wanted[channel], partial(self._step, self._streams[channel])
                self._wake.wait(pause if self._streams else None)
        return None

    def _run(self, work: Callable[[Progress], object], channel: str, number: int) -> None:
        last_report = time.monotonic()

        def progress(done: int, total: int) -> None:
            nonlocal last_report
            if self._wanted.get(channel) != number:
                raise Cancelled
            if time.monotonic() - last_report > _PROGRESS_INTERVAL:
                last_report = time.monotonic()
                self._reply(channel, number, "step", (done, total))

        self._finish(channel, number, "done", work(progress))
        self._streams_wait_until = time.monotonic() + _STREAM_PAUSE

    def _step(self, items: Iterator[object], channel: str, number: int) -> None:
        try:
            self._reply(channel, number, "step", next(items))
        except StopIteration:
            self._finish(channel, number, "done", None)

    def _finish(self, channel: str, number: int, kind: str, value: object) -> None:
        with self._wake:
            if self._wanted.get(channel) == number:
                self._streams.pop(channel, None)
        self._reply(channel, number, kind, value)

    def _reply(self, channel: str, number: int, kind: str, value: object) -> None:
        # Boxed, because PySide copies and converts lists, tuples and dicts that cross a queued signal.
        self._replied.emit(channel, number, kind, lambda: value)
