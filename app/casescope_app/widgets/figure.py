"""What every plot shares: a title, the theme, values on hover, and export."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from math import isnan
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QFont, QFontMetricsF, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QMenu,
    QSizePolicy,
    QToolButton,
    QToolTip,
    QWidget,
)

from casescope.arrays import Floats
from casescope.display import figures
from casescope.display.figures import Page
from casescope.errors import OutputError
from casescope.output import CsvValue
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.export_dialog import ExportDialog
from casescope_app.widgets.figure_export import (
    Drawing,
    Sheet,
    Writer,
    is_for_numbers,
    picture_writer,
    write_numbers,
)
from casescope_app.widgets.layouts import column, fill, row
from casescope_app.widgets.painting import GAP, Layer
from casescope_app.widgets.theme import LIGHT, Colors, colors

_MOVES = {Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0), Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1)}
_DEPTH = 10_000  # Beyond any of pyqtgraph's own items.


def csv_number(value: float) -> CsvValue:
    """Empty for NaN, whole for a count, and otherwise with the digits that a float32 holds."""
    if isnan(value):
        return None
    return int(value) if float(value).is_integer() else float(f"{value:.8g}")


def matrix_rows(
    lead: Sequence[CsvValue], labels: Sequence[str], values: Floats
) -> Iterator[Sequence[CsvValue]]:
    for label, numbers in zip(labels, values, strict=True):
        yield [*lead, label, *map(csv_number, numbers.tolist())]


class PlotWidget(QWidget):
    """The base of every plot. Build it once and refill it.

    A subclass adds its pyqtgraph items to `canvas`, overrides the methods under "For subclasses", and
    calls `_show_data` when it has new numbers.
    """

    def __init__(self, title: str = "") -> None:
        super().__init__()
        self.hover_text = ""
        self._scheme: Colors = colors(self)
        self._area = QRectF()
        self._placeholder: str | None = ""
        """Shown while there are no numbers; None when there are."""
        self.subject = ""
        """The caption of an exported picture: the model, and the case or the number of cases."""
        self._sheet: Sheet | None = None
        self._pressed_at: QPointF | None = None

        self._title = plain.ElidedHeading(Qt.TextElideMode.ElideRight)
        self.menu = QMenu(self)
        self._export_action = self.menu.addAction("Export…")
        self._export_action.setIconText("Export…")
        self._export_action.setToolTip("Save this plot as PNG, SVG or PDF, or its numbers as CSV")
        self._export_action.triggered.connect(self.ask_export)
        self._export_action.setEnabled(False)
        self.export_button = QToolButton(autoRaise=True)
        self.export_button.setDefaultAction(self._export_action)
        self._header = row((self._title, 1), self.export_button)
        self.banner = Banner()

        self.canvas = pg.GraphicsView()
        self.canvas.setAntialiasing(True)
        self.canvas.setMinimumSize(160, 90)
        self.canvas.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.canvas.setAcceptDrops(False)  # Dropped files are for the window.
        self._layers = (Layer(self._paint_below, -_DEPTH), Layer(self._paint_above, _DEPTH))
        for layer in self._layers:
            self.canvas.addItem(layer)
        layout = column(self._header, self.banner, (self.canvas, 1))
        layout.setSpacing(2)
        fill(self, layout, 0)
        self.canvas.viewport().installEventFilter(self)
        self.set_title(title)

    def title(self) -> str:
        return self._title.text()

    def set_title(self, title: str) -> None:
        self._title.setText(title)
        self._title.setToolTip(plain.tooltip(title))
        self.setAccessibleName(title)
        self.export_button.setAccessibleName(f"Export {title}")

    def add_control(self, widget: QWidget) -> None:
        """Put `widget` between the title and the Export button."""
        self._header.insertWidget(self._header.count() - 1, widget)

    def clear(self, placeholder: str = "") -> None:
        """Show `placeholder` in place of the plot."""
        self._set_placeholder(placeholder)

    def placeholder(self) -> str:
        return self._placeholder or ""

    def is_empty(self) -> bool:
        return self._placeholder is not None

    def export(self, path: Path | str, page: Page | None = None) -> None:
        """Write the plot, in light colours, or its numbers. The extension chooses. Raises OutputError."""
        self._writer(Path(path), page or Page())()

    def drawing(self, page: Page) -> Drawing:
        sheet = Sheet(page, self.title(), self.subject)
        return sheet.drawing(partial(self._paint_sheet, sheet))

    def ask_export(self) -> None:
        dialog = ExportDialog(self, self.title(), self._writer)
        dialog.ended.connect(self._show_export_error)
        dialog.open()

    def sizeHint(self) -> QSize:
        return QSize(400, 240)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self._repaint()
        elif event.type() == QEvent.Type.ShortcutOverride and self.hasFocus() and _is_enter(event):
            event.accept()  # With the focus here, Enter is the plot's, whatever the window binds it to.
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        usable = self.focusWidget() is not self.export_button and not self.is_empty()
        if usable and event.key() in _MOVES:
            self._step(*_MOVES[Qt.Key(event.key())])
        elif usable and _is_enter(event):
            self._enter()
        else:
            super().keyPressEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange):
            self._refresh()
        super().changeEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu.popup(event.globalPos())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Show):
            self._refresh()
        elif event.type() == QEvent.Type.Leave:
            self._say("", QPointF())
        elif isinstance(event, QMouseEvent) and not self.is_empty():
            self._follow_mouse(event)
        return False

    # For subclasses. Points and boxes are in the canvas's pixels.

    def _arrange(self) -> None:
        """Place and colour the items, for `_area` and `_scheme`. Called only when there are numbers."""

    def _paint_background(self, painter: QPainter) -> None:
        """Paint what lies behind pyqtgraph's items."""

    def _paint_foreground(self, painter: QPainter) -> None:
        """Paint what lies in front of them."""

    def _describe(self, point: QPointF) -> str:
        """The text to show while the mouse is at `point`."""
        raise NotImplementedError

    def _click(self, point: QPointF) -> None:
        """The left button was pressed and released at `point`."""

    def _drag(self, point: QPointF) -> None:
        """The mouse has moved to `point` with the left button down."""

    def _step(self, down: int, right: int) -> None:
        """An arrow key was pressed."""

    def _enter(self) -> None:
        """Enter was pressed."""

    def _rows(self) -> Iterable[Sequence[CsvValue]]:
        """The plot's numbers, header first. A worker reads them, so a generator must not hold the plot."""
        raise NotImplementedError

    def _name_after(self, figure: figures.Figure) -> None:
        self.set_title(figure.title)
        self.subject = figure.caption

    def _show_data(self) -> None:
        self._set_placeholder(None)

    def _repaint(self) -> None:
        self.canvas.viewport().update()

    @property
    def _exporting(self) -> bool:
        return self._sheet is not None

    def _plot_font(self) -> QFont:
        if self._sheet is not None:
            return self._sheet.font
        font = QFont(self.font())
        font.setPixelSize(max(11, round(self.fontInfo().pixelSize() * 0.9)))
        return font

    def _metrics(self) -> QFontMetricsF:
        return QFontMetricsF(self._plot_font())

    def _say(self, text: str, point: QPointF) -> None:
        """Show `text` beside `point`, and offer it to screen readers."""
        if text != self.hover_text:
            self.hover_text = text
            self.setAccessibleDescription(text)
            QToolTip.showText(self.canvas.mapToGlobal(point.toPoint()), plain.tooltip(text), self.canvas)

    # The rest is the base's own.

    def _writer(self, path: Path, page: Page) -> Writer:
        if self.is_empty():
            raise OutputError(f"Cannot write {path}: the plot is empty.")
        if is_for_numbers(path):
            return partial(write_numbers, path, self._rows())
        return picture_writer(path, self.drawing(page))

    def _set_placeholder(self, placeholder: str | None) -> None:
        self._placeholder = placeholder
        self._export_action.setEnabled(placeholder is None)
        self._say("", QPointF())
        self._refresh()

    def _refresh(self) -> None:
        self._lay_out(QRectF(self.canvas.viewport().rect()), colors(self))

    def _lay_out(self, box: QRectF, scheme: Colors) -> None:
        self._scheme = scheme
        self._area = box.adjusted(GAP, GAP, -GAP, -GAP)
        self.canvas.setBackground(scheme.base)
        for layer in self._layers:
            layer.setFont(self._plot_font())
            layer.setGeometry(box)
        if not self.is_empty():
            self._arrange()
        self._repaint()

    def _paint_below(self, painter: QPainter) -> None:
        if not self.is_empty():
            self._paint_background(painter)

    def _paint_above(self, painter: QPainter) -> None:
        if self._placeholder is None:
            self._paint_foreground(painter)
            return
        painter.fillRect(self._layers[1].rect(), QColor(self._scheme.base))
        painter.setFont(self.font())
        painter.setPen(QColor(self._scheme.muted))
        painter.drawText(
            self._area.adjusted(3 * GAP, 0, -3 * GAP, 0),
            Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
            self._placeholder,
        )

    def _paint_sheet(self, sheet: Sheet, painter: QPainter, target: QRectF) -> None:
        source = QRectF(QPointF(), target.size())
        self._sheet = sheet
        try:
            self._lay_out(source, LIGHT)
            self.canvas.scene().prepareForPaint()
            self.canvas.scene().render(painter, target, source)
        finally:
            self._sheet = None
            self._refresh()

    def _follow_mouse(self, event: QMouseEvent) -> None:
        point, left = event.position(), Qt.MouseButton.LeftButton
        if event.type() == QEvent.Type.MouseMove:
            self._say(self._describe(point), point)
            if event.buttons() & left:
                self._drag(point)
        elif event.type() == QEvent.Type.MouseButtonPress and event.button() == left:
            self._pressed_at = point
        elif event.type() == QEvent.Type.MouseButtonRelease and self._pressed_at is not None:
            moved, self._pressed_at = (point - self._pressed_at).manhattanLength(), None
            if moved < QApplication.startDragDistance():
                self._click(point)

    def _show_export_error(self, message: str) -> None:
        self.banner.show_message(message, "error")


def _is_enter(event: QEvent) -> bool:
    if not isinstance(event, QKeyEvent) or event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
        return False
    return event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
