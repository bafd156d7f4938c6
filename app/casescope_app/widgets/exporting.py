"""The Export button, and its question: where to save, and at what size and in what font."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QDoubleSpinBox, QFileDialog, QGridLayout, QToolButton, QWidget

from casescope.display.figures import FONT_SIZES, SIDES_IN_MM, Page
from casescope.errors import CaseScopeError
from casescope_app.jobs import Worker
from casescope_app.widgets import plain, theme
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.figure_export import Writer
from casescope_app.widgets.layouts import row

_PICTURES = {"PNG picture (*.png)": "png", "SVG drawing (*.svg)": "svg", "PDF document (*.pdf)": "pdf"}
_NUMBERS = {"CSV of the numbers (*.csv)": "csv"}

MakeWriter = Callable[[Path, Page], Writer]


class ExportButton(QToolButton):
    """Its owner lays out `banner`, which says why a file could not be written."""

    def __init__(self, *, picture: bool = True) -> None:
        super().__init__()
        self._title, self._picture = "", picture
        self._writer: MakeWriter | None = None
        self.banner = Banner()
        self.setIcon(theme.icon("tray-arrow-down"))
        self.setToolTip(f"Export: {'PNG, SVG, PDF, or the numbers as ' * picture}CSV")
        self.clicked.connect(self._ask)
        self.offer("", None)

    def offer(self, title: str, writer: MakeWriter | None) -> None:
        self._title, self._writer = title, writer
        self.setAccessibleName(f"Export {title}")
        self.setEnabled(writer is not None)

    def _ask(self) -> None:
        if self._writer:
            dialog = ExportDialog(self.window(), self._title, self._writer, picture=self._picture)
            dialog.ended.connect(self._show_error)
            dialog.open()

    def _show_error(self, message: str) -> None:
        self.banner.show_message(message, "error")


class ExportDialog(QFileDialog):
    """It stays, hidden, while a worker writes the file, and then deletes itself."""

    ended = Signal(str)
    """With why the file could not be written, or an empty string."""

    _last_page: ClassVar[Page] = Page()
    """A paper's figures share their size and font."""

    def __init__(self, parent: QWidget, title: str, writer: MakeWriter, *, picture: bool = True) -> None:
        super().__init__(parent, "Export")
        self._writer, self._worker = writer, Worker(self)
        self.setOption(QFileDialog.Option.DontUseNativeDialog, picture)  # A native one takes no more fields.
        self.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        self.setNameFilters([*(_PICTURES if picture else ()), *_NUMBERS])
        self.setDefaultSuffix("png" if picture else "csv")
        self.selectFile("-".join(re.findall(r"\w+", title.lower()))[:60] or "figure")

        page = self._last_page
        self.width_box = _number("Width", " mm", SIDES_IN_MM, page.width)
        self.height_box = _number("Height", " mm", SIDES_IN_MM, page.height)
        self.font_size_box = _number("Font size", " pt", FONT_SIZES, page.font_size)
        self.font_box = Choice("Font", characters=16)
        self.font_box.offer(
            [("System font", ""), *((name, name) for name in QFontDatabase.families())], page.font
        )
        if picture and isinstance(grid := self.layout(), QGridLayout):
            line = grid.rowCount()
            size = self.width_box, plain.label("×"), self.height_box
            grid.addWidget(plain.label("Size and font:"), line, 0)
            grid.addLayout(row(*size, (self.font_box, 1), self.font_size_box), line, 1)
        self.filterSelected.connect(self._follow_filter)
        self.fileSelected.connect(self._write)

    def reject(self) -> None:
        """The window rejects its dialogs as it closes, which must not cut a file short."""
        self._worker.finish()
        super().reject()
        self.deleteLater()

    def _follow_filter(self, name: str) -> None:
        self.setDefaultSuffix((_PICTURES | _NUMBERS)[name])

    def _write(self, name: str) -> None:
        font = str(self.font_box.value())
        page = Page(self.width_box.value(), self.height_box.value(), font, self.font_size_box.value())
        ExportDialog._last_page = page
        try:
            write = self._writer(Path(name), page)
        except CaseScopeError as error:
            self._end(error)
        else:
            self._worker.submit("write", lambda _: write(), self._end, self._end)

    def _end(self, error: Exception | None) -> None:
        self._worker.shutdown()
        self.deleteLater()
        if error is not None and not isinstance(error, CaseScopeError):
            raise error
        self.ended.emit(str(error or ""))


def _number(name: str, unit: str, limits: tuple[int, int], value: float) -> QDoubleSpinBox:
    box = QDoubleSpinBox(suffix=unit, decimals=1, minimum=limits[0], maximum=limits[1])
    box.setValue(value)
    box.setAccessibleName(name)
    box.setToolTip(name)
    return box
