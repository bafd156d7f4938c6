"""What the library asks of Qt: to draw a figure, or open the window."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casescope.cases import Cohort
from casescope.display.figures import Figure, Page, ShadedWords
from casescope.errors import CaseScopeError
from casescope_app.qt_libraries import lacks_display, missing_libraries_message, platform

if TYPE_CHECKING:
    from casescope.model import Model
    from casescope_app.widgets.figure import PlotWidget


def save_figure(figure: Figure, path: Path, page: Page) -> None:
    _start_qt()
    if isinstance(figure, ShadedWords):
        from casescope_app.widgets.text_picture import export_text

        export_text(figure, path, page)
    else:
        with _plot_of(figure) as plot:
            plot.export(path, page)


def figure_as_png(figure: Figure, page: Page) -> bytes:
    _start_qt()
    from casescope_app.widgets.figure_export import png
    from casescope_app.widgets.text_picture import text_drawing

    if isinstance(figure, ShadedWords):
        return png(text_drawing(figure, page))
    with _plot_of(figure) as plot:
        return png(plot.drawing(page))


def show_window(model: "Model", device: str, cohort: Cohort) -> None:
    if message := missing_libraries_message():
        raise CaseScopeError(message)
    if not lacks_display():
        _start_qt()
        from PySide6.QtWidgets import QApplication

        if QApplication.platformName() != "offscreen" or platform() == "offscreen":
            from casescope_app.application import run_window_on

            run_window_on(model, device, cohort)
            return
    raise CaseScopeError("There is no display for the window. Figures and results need none.")


def _start_qt() -> None:
    if threading.current_thread() is not threading.main_thread():
        raise CaseScopeError("Qt draws only on the main thread. Save figures and open the window from there.")
    try:
        from PySide6.QtWidgets import QApplication
    except ImportError:
        raise CaseScopeError(
            missing_libraries_message() or "Qt cannot be loaded. Reinstall PySide6."
        ) from None
    if QApplication.instance() is None:
        # Qt ends the process if it finds no display, so it is given one to fall back on.
        choices = "offscreen" if lacks_display() else f"{platform()};offscreen"
        QApplication(["casescope", *(["-platform", choices] if platform() or lacks_display() else [])])


@contextmanager
def _plot_of(figure: Figure) -> Iterator["PlotWidget[Any]"]:
    from PySide6.QtCore import QCoreApplication, QEvent

    from casescope_app.widgets.plots import PLOTS

    plot = PLOTS[type(figure)]()
    try:
        plot.show_figure(figure)
        yield plot
    finally:
        # Now, and on this thread: left to the collector, a plot may be destroyed on another.
        plot.deleteLater()
        QCoreApplication.sendPostedEvents(plot, QEvent.Type.DeferredDelete)
