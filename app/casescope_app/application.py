"""The process around the window: start-up, garbage collection and unexpected exceptions."""

import gc
import signal
import sys
import traceback
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from casescope.cases import Cohort
from casescope.model_source import ModelSource
from casescope.readers.options import ReadOptions
from casescope_app.preferences import Preferences
from casescope_app.window import MainWindow
from casescope_resources import ICON

if TYPE_CHECKING:
    from casescope.model import Model

# Painting takes the GIL hundreds of times, and waits this long each time that a worker holds it.
_SWITCH_INTERVAL = 0.0002
_COLLECTION_INTERVAL_MS = 500
_COLLECTIONS_BETWEEN_FULL_ONES = 120


def run_window(
    path: Path | None, options: ReadOptions, model: ModelSource | None, device: str | None
) -> None:
    application = QApplication.instance() or QApplication(["casescope"])
    window = create_window(Preferences())
    window.show()
    # Closing the window deletes a cohort that was only looked at.
    for ending in {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
        signal.signal(ending, lambda *_: QTimer.singleShot(0, window.close))
    # Painted first: importing torch can hold the GIL for most of a second.
    application.processEvents()
    window.session.start(path, options, model, device)
    application.exec()


def run_window_on(model: "Model", device: str, cohort: Cohort) -> None:
    """For a Python program, which gets its process back as it was when the window closes."""
    hook, interval, collects = sys.excepthook, sys.getswitchinterval(), gc.isenabled()
    window = create_window(Preferences())
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    window.appearance.present(for_research=True)
    interrupt = signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    try:
        loop = QEventLoop()
        window.destroyed.connect(loop.quit)
        window.show()
        window.session.start_on(model, device, cohort)
        loop.exec()
    finally:
        signal.signal(signal.SIGINT, interrupt)
        sys.excepthook = hook
        sys.setswitchinterval(interval)
        gc.unfreeze()
        gc.collect()
        if collects:
            gc.enable()


def create_window(preferences: Preferences) -> MainWindow:
    """The window, with the process set up to serve it."""
    QApplication.setApplicationName("CaseScope")
    QApplication.setWindowIcon(QIcon(str(ICON)))
    QApplication.setStyle("Fusion")
    sys.setswitchinterval(_SWITCH_INTERVAL)
    window = MainWindow(preferences)
    _Guard(window)
    return window


class _Guard(QObject):
    """Keeps the process alive and its work intact, for as long as the window lives."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._session = window.session
        sys.excepthook = self._show_exception
        # A collection that starts on a worker's thread would destroy Qt objects there, and crash.
        gc.disable()
        self._collections = 0
        timer = QTimer(self)
        timer.timeout.connect(self._collect)
        timer.start(_COLLECTION_INTERVAL_MS)
        for settled in (self._session.host.changed, self._session.run.ended):
            settled.connect(self._freeze)

    def _collect(self) -> None:
        self._collections += 1
        gc.collect(1 if self._collections % _COLLECTIONS_BETWEEN_FULL_ONES else 2)

    def _freeze(self) -> None:
        """torch's modules and a cohort's results are long-lived; scanning them would stall the window."""
        gc.collect(0)
        gc.freeze()

    def _show_exception(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        # Only the frames are printed: an exception's own text may quote a report.
        traceback.print_tb(trace)
        print(kind.__name__, file=sys.stderr)
        self._session.messages.show_error(error)
