"""Redraw the pictures in docs/images from the sample cases."""

import os
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from casescope_app.application import create_window
from casescope_app.preferences import Preferences
from casescope_app.tabs import ATTENTION, CASE, COHORT
from casescope_app.window import MainWindow

IMAGES = Path(__file__).resolve().parent.parent / "docs/images"


def settle(window: MainWindow) -> None:
    earliest = time.monotonic() + 0.5
    while window.is_busy() or time.monotonic() < earliest:
        QApplication.processEvents()
        time.sleep(0.01)


def capture(window: MainWindow, name: str) -> None:
    settle(window)
    window.grab().save(str(IMAGES / f"{name}.png"), quality=0)


def take_all(window: MainWindow) -> None:
    session, tabs = window.session, window.tabs
    session.start(device="cpu")
    settle(window)
    session.state.follow_task("histology")
    capture(window, "case")

    window.appearance.present(for_research=True)
    tabs.go_to(COHORT)
    capture(window, "cohort")

    tabs.go_to(ATTENTION)
    capture(window, "attention")

    window.appearance.set_theme("dark")
    tabs.go_to(CASE)
    if what_if := session.state.current_what_if():
        session.state.try_what_if(what_if.without(0).without(0), show=0)
    capture(window, "what-if")


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        window = create_window(Preferences(Path(folder)))
        window.appearance.set_theme("light")
        window.resize(1366, 768)
        window.show()
        take_all(window)
        window.close()
    application.quit()


if __name__ == "__main__":
    main()
