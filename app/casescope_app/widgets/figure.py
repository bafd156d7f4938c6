"""What every plot shares: a card with a title, the theme, values on hover, and export."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QApplication, QSizePolicy, QToolTip, QWidget

from casescope.display.figures import Figure, Page
from casescope.output import CsvValue
from casescope_app.widgets import plain, theme
from casescope_app.widgets.exporting import ExportButton
from casescope_app.widgets.figure_export import (
    Drawing,
    Sheet,
    Writer,
    is_for_numbers,
    picture_writer,
    write_numbers,
)
from casescope_app.widgets.layouts import card, column, fill, row
from casescope_app.widgets.painting import GAP, Layer
from casescope_app.widgets.rows import ENTER

F = TypeVar("F", bound=Figure)
_MOVES = {Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0), Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1)}
_DEPTH = 10_000  # Beyond any of pyqtgraph's own items.
_UNTIL_THE_MOUSE_LEAVES_MS = 10**8


class PlotWidget(QWidget, Generic[F]):
    """Build it once and refill it. A subclass overrides the methods under "For subclasses"."""

    cases_chosen = Signal(object, str)
    _figure: F
    """Set unless the plot is empty."""

    def __init__(self, *controls: QWidget) -> None:
        super().__init__()
        self.hover_text, self.placeholder, self.is_empty = "", "", True
        self._scheme, self._area = theme.colors(), QRectF()
        self._sheet: Sheet | None = None
        self._pressed_at: QPointF | None = None
        self.title, self.export_button = plain.Elided(), ExportButton()
        self.canvas = pg.GraphicsView()
        self.canvas.setAntialiasing(True)
        self.canvas.setMinimumSize(160, 90)
        self.canvas.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setAcceptDrops(False)  # Dropped files are for the window.
        self._layers = (Layer(self._paint_below, -_DEPTH), Layer(self._paint_above, _DEPTH))
        for layer in self._layers:
            self.canvas.addItem(layer)
        self.header = row((self.title, 1), *controls, self.export_button)
        self.header.setContentsMargins(GAP, 0, 0, 0)
        fill(self, column(card(self.header, self.export_button.banner, (self.canvas, 1))), 0)
        self.canvas.viewport().installEventFilter(self)

    @property
    def figure(self) -> F | None:
        return None if self.is_empty else self._figure

    def show_figure(self, figure: F | None, placeholder: str = "") -> None:
        """Without a figure, the `placeholder` says why."""
        if figure is not None:
            self._take(figure)
            self._figure = figure
        self.is_empty, self.placeholder, title = figure is None, placeholder, figure.title if figure else ""
        self.title.setText(title)
        self.setAccessibleName(title or placeholder)
        self.export_button.offer(title, self._writer if figure else None)
        self._say("", QPointF())
        self._refresh()

    def export(self, path: Path | str, page: Page | None = None) -> None:
        """Write the plot, in light colours, or its numbers. The extension chooses. Raises OutputError."""
        self._writer(Path(path), page or Page())()

    def drawing(self, page: Page) -> Drawing:
        sheet = Sheet(page, self._figure.title, self._figure.caption)
        return sheet.drawing(partial(self._paint_sheet, sheet))

    def sizeHint(self) -> QSize:
        return QSize(400, 240)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self._repaint()
        elif event.type() == QEvent.Type.ShortcutOverride and self.hasFocus() and _is_enter(event):
            event.accept()  # With the focus here, Enter is the plot's, whatever the window binds it to.
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        usable = self.focusWidget() in (self, None) and not self.is_empty
        if usable and event.key() in _MOVES:
            self._step(*_MOVES[Qt.Key(event.key())])
        elif usable and _is_enter(event):
            self._enter()
        else:
            super().keyPressEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Show, QEvent.Type.StyleChange):
            self._refresh()
        elif event.type() == QEvent.Type.Leave and not self.is_empty:
            self._say(self._describe(nowhere := QPointF(-1, -1)), nowhere)
        elif isinstance(event, QMouseEvent) and not self.is_empty:
            self._follow_mouse(event)
        return False

    # For subclasses. Points and boxes are in the canvas's pixels.

    def _take(self, figure: F) -> None:
        """It is about to replace the figure."""

    def _arrange(self) -> None:
        """Place and colour the items, for `_area` and `_scheme`."""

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

    def _list_cases(self, first: int, second: int) -> None:
        if self._figure.cell_at and (cell := self._figure.cell_at(first, second)).cases:
            self.cases_chosen.emit(cell.cases(), cell.caption)

    def _repaint(self) -> None:
        self.canvas.viewport().update()

    @property
    def _exporting(self) -> bool:
        return self._sheet is not None

    def _plot_font(self) -> QFont:
        if self._sheet is not None:
            return self._sheet.font
        font = QFont(self.font())
        font.setPixelSize(max(11, round(self.fontInfo().pixelSize() * 0.92)))
        return font

    def _metrics(self) -> QFontMetricsF:
        return QFontMetricsF(self._plot_font())

    def _say(self, text: str, point: QPointF) -> None:
        """Show `text` beside `point`, and offer it to screen readers."""
        if text != self.hover_text:
            self.hover_text, place = text, self.canvas.mapToGlobal(point.toPoint())
            self.setAccessibleDescription(text)
            QToolTip.showText(place, plain.tooltip(text), self, msecShowTime=_UNTIL_THE_MOUSE_LEAVES_MS)

    # The rest is the base's own.

    def _writer(self, path: Path, page: Page) -> Writer:
        if is_for_numbers(path):
            return partial(write_numbers, path, self._rows())
        return picture_writer(path, self.drawing(page))

    def _refresh(self) -> None:
        self._lay_out(QRectF(self.canvas.viewport().rect()), theme.colors())

    def _lay_out(self, box: QRectF, scheme: theme.Colors) -> None:
        self._scheme, self._area = scheme, box.adjusted(GAP, GAP, -GAP, -2)
        self.canvas.setBackground(scheme.base)
        for layer in self._layers:
            layer.setFont(self._plot_font())
            layer.setGeometry(box)
        if not self.is_empty:
            self._arrange()
        self._repaint()

    def _paint_below(self, painter: QPainter) -> None:
        if not self.is_empty:
            self._paint_background(painter)

    def _paint_above(self, painter: QPainter) -> None:
        if not self.is_empty:
            self._paint_foreground(painter)
            return
        painter.fillRect(self._layers[1].rect(), QColor(self._scheme.base))
        painter.setFont(self.font())
        painter.setPen(QColor(self._scheme.muted))
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(self._area.adjusted(3 * GAP, 0, -3 * GAP, 0), flags, self.placeholder)

    def _paint_sheet(self, sheet: Sheet, painter: QPainter, target: QRectF) -> None:
        source = QRectF(QPointF(), target.size())
        self._sheet = sheet
        try:
            self._lay_out(source, theme.LIGHT)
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


def _is_enter(event: QEvent) -> bool:
    is_bare = isinstance(event, QKeyEvent) and not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
    return is_bare and isinstance(event, QKeyEvent) and event.key() in ENTER
