"""The button, progress and status of one study."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QPushButton, QSizePolicy, QWidget

from casescope.evaluation.of_workspace import Subset
from casescope_app.control.messages import describe
from casescope_app.control.studies import Studies, Work
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row

T = TypeVar("T")
_STALE = "The selected cases have changed since this ran."


class StudyBar(QWidget):
    """Its one button starts the study, and cancels it while it runs."""

    requested = Signal()
    cleared = Signal()
    """What was shown no longer holds."""

    def __init__(self, studies: Studies, verb: str, hint: str) -> None:
        super().__init__()
        self._studies, self._verb, self._hint = studies, verb, hint
        self._channel = f"study {id(self)}"
        self._caption = ""
        self._subset: Subset | None = None
        """What the result is of, if that is the user's choice of cases."""
        self.is_running = False
        self.button = QPushButton()
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(140)
        self.progress.setAccessibleName("Progress")
        self.status = plain.label(wrap=True, muted=True)
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        fill(self, row(self.button, self.progress, (self.status, 1)), 0)

        self.button.clicked.connect(self._start_or_cancel)
        studies.outdated.connect(self.clear)
        studies.subset_changed.connect(self._say_what_is_shown)
        self._rest(hint)

    def run(self, work: Work[T], show: Callable[[T], str], subset: Subset | None = None) -> None:
        """`show` draws the result and gives its caption. With no `subset`, it is of the user's choice."""
        studies = self._studies
        self.is_running = True
        self.button.setText("Cancel")
        self.progress.setRange(0, 0)
        self.progress.show()
        self.status.setText("Waiting for the cases to be coded…" * studies.waits_for_coding)
        finish = partial(self._finish, show, None if subset else studies.subset)
        studies.start(self._channel, work, subset or studies.subset, finish, self.show_error, self._advance)

    def clear(self) -> None:
        self._studies.cancel(self._channel)
        self._caption = ""
        self._rest(self._hint)
        self.cleared.emit()

    def show_error(self, error: Exception) -> None:
        self.clear()
        self._rest(f"⚠ {describe(error)}")

    def _start_or_cancel(self) -> None:
        if self.is_running:
            self._studies.cancel(self._channel)
            self._rest(f"Cancelled. {self._caption}")
        else:
            self.requested.emit()

    def _advance(self, done: int, total: int) -> None:
        self.progress.setRange(0, total)
        self.progress.setValue(done)
        self.status.setText(f"{done:,} of {total:,} cases" if total else "")

    def _finish(self, show: Callable[[T], str], subset: Subset | None, result: T) -> None:
        self._caption, self._subset = show(result), subset
        self._rest("")
        self._say_what_is_shown()

    def _say_what_is_shown(self) -> None:
        if self._caption and not self.is_running:
            is_stale = self._subset not in (None, self._studies.subset)
            self.status.setText(f"{self._caption}. {_STALE * is_stale}".strip())

    def _rest(self, status: str) -> None:
        self.is_running = False
        self.button.setText(self._verb)
        self.progress.hide()
        self.status.setText(status)
