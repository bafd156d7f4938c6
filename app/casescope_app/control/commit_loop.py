"""A long run of commits on the GUI thread, between which the window answers."""

import time
from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, QTimer

from casescope_app.control.messages import Messages

_SECONDS_A_TURN = 0.03
_ENDED = object()


class CommitLoop(QObject):
    def __init__(self, messages: Messages, parent: QObject) -> None:
        super().__init__(parent)
        self._messages = messages
        self._run: tuple[Iterator[object], Callable[[], None]] | None = None
        self._timer = QTimer(self, singleShot=True, interval=1)
        self._timer.timeout.connect(self._take_turn)

    @property
    def is_running(self) -> bool:
        return self._run is not None

    def run(self, steps: Iterator[object], then: Callable[[], None]) -> None:
        """`then` is called when they end, fail or are stopped."""
        self._run = steps, then
        self._take_turn(at_least=2)  # A run of one commit ends here, however slow the disk is.

    def stop(self) -> None:
        if run := self._run:
            self.drop()
            run[1]()

    def drop(self) -> None:
        self._run = None
        self._timer.stop()

    def _take_turn(self, at_least: int = 1) -> None:
        until, has_more = time.monotonic() + _SECONDS_A_TURN, False
        try:
            with self._messages.showing_refusals():
                while self._run and not has_more and next(self._run[0], _ENDED) is not _ENDED:
                    at_least -= 1
                    has_more = at_least <= 0 and time.monotonic() > until
        finally:
            if has_more:
                self._timer.start()
            else:
                self.stop()
