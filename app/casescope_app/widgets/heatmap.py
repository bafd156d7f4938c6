"""A matrix as coloured cells, from 1 x 1 to many hundreds a side."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import ceil, floor

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QWidget

from casescope.arrays import Floats
from casescope.display.figures import Matrix
from casescope.output import CsvValue
from casescope_app.widgets import plain
from casescope_app.widgets.color_scale import ColorScale
from casescope_app.widgets.figure import PlotWidget
from casescope_app.widgets.figure_export import csv_number
from casescope_app.widgets.label_axis import LabelAxis
from casescope_app.widgets.painting import (
    GAP,
    MOST_VECTOR_CELLS,
    draw_cells,
    draw_frame,
    draw_hatch,
    draw_text,
)
from casescope_app.widgets.theme import LIGHT

_ZOOMS = {Qt.Key.Key_Plus: 0.5, Qt.Key.Key_Equal: 0.5, Qt.Key.Key_Minus: 2.0}
_LARGEST_CELL = 110
_SMALLEST_RULED_CELL = 10
_LUMINANCE = np.array([0.299, 0.587, 0.114, 0])


class Heatmap(PlotWidget[Matrix]):
    """The wheel and + and - zoom, dragging pans, and 0 resets. Arrow keys move; Enter chooses."""

    cell_chosen = Signal(int, int)
    """Row and column, also of a masked cell."""
    cell_hovered = Signal(object)
    """With the same, or with nothing once the mouse has left."""

    def __init__(self, *controls: QWidget, has_legend: bool = True, is_compact: bool = False) -> None:
        """A compact one leaves the axes' titles to its tooltip. An export has those and the legend."""
        reset_button = plain.tool("Reset zoom")
        super().__init__(reset_button, *controls)
        self.reset_button, self._has_legend, self._is_compact = reset_button, has_legend, is_compact
        self._values: Floats = np.zeros((1, 1))
        self._row_axis, self._column_axis = LabelAxis(), LabelAxis()
        self._current: tuple[int | None, int | None] = (None, None)
        self._cursor: tuple[int, int] | None = None
        self._box, self._legend = QRectF(), QRectF()
        self._view = pg.ViewBox(enableMenu=False, invertY=True, defaultPadding=0)
        self._view.disableAutoRange()
        self._image = pg.ImageItem(axisOrder="row-major")
        self._view.addItem(self._image)
        self.canvas.addItem(self._view)
        self._view.sigRangeChanged.connect(self._follow_zoom)
        reset_button.clicked.connect(self.reset_zoom)
        reset_button.hide()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def _take(self, figure: Matrix) -> None:
        """The zoom and the outline stay if the labels do."""
        rows, columns = tuple(figure.row_labels), tuple(figure.column_labels)
        if (rows, columns) != (self._row_axis.labels, self._column_axis.labels):
            self._values = np.zeros(figure.values.shape)
            self.is_empty = True
            self._current = (None, None)
            self._cursor = None
            self._view.setLimits(xMin=0, xMax=len(columns), yMin=0, yMax=len(rows), minXRange=1, minYRange=1)
            self.reset_zoom()
        self._values = self._coloured = np.asarray(figure.values, dtype=np.float32)
        if figure.faint is not None:
            self._coloured = np.where(figure.faint, 0, self._values)
        self._row_axis, self._column_axis = LabelAxis(rows), LabelAxis(columns)

    def set_current(self, row: int | None, column: int | None = None) -> None:
        """Outline a cell; with no column, its whole row; with neither, nothing."""
        if (row, column) != self._current and self._cursor and self._cursor[0] != row:
            self._cursor = None  # The selection has moved by other means, and the keys go on from there.
        self._current = (row, column)
        self._repaint()

    def cell_rect(self, row: int, column: int) -> QRectF:
        """Where a cell lies on `canvas`, at the present zoom."""
        box: QRectF = self._view.mapViewToScene(QRectF(column, row, 1, 1)).boundingRect()
        return box

    def reset_zoom(self) -> None:
        rows, columns = self._values.shape
        self._view.setRange(xRange=(0, columns), yRange=(0, rows), padding=0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if self.is_empty or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().keyPressEvent(event)
        elif key in _ZOOMS:
            row, column = self._cursor_cell()
            self._view.scaleBy((_ZOOMS[key],) * 2, center=QPointF(column + 0.5, row + 0.5))
        elif key == Qt.Key.Key_0:
            self.reset_zoom()
        else:
            super().keyPressEvent(event)

    def _arrange(self) -> None:
        area, metrics, (rows, columns), figure = self._area, self._metrics(), self._values.shape, self._figure
        self._scale = ColorScale(figure, [figure], self._scheme)
        has_titles = self._exporting or not self._is_compact
        self._row_axis.title = figure.row_title * has_titles
        self._column_axis.title = figure.column_title * has_titles
        legend = (self._scale.legend_width(metrics) + 3 * GAP) * (self._has_legend or self._exporting)
        left = self._row_axis.fit_beside(metrics, 0.36 * area.width())
        room = max(1, area.width() - left - legend)
        below = self._column_axis.fit_below(metrics, 0.27 * area.height(), min(room, columns * _LARGEST_CELL))
        across, down = (
            min(_LARGEST_CELL / (1 + 0.7 * self._is_compact), max(1, side) / count)
            for side, count in ((room, columns), (area.height() - below, rows))
        )
        if figure.row_title == "Report":
            across = down = min(across, down)
        width, height = across * columns, down * rows
        x, y = area.left() + left + (room - width) / 2, area.top() + (area.height() - below - height) / 2
        self._box = QRectF(round(x), round(y), round(width), round(height))
        self._legend = QRectF(self._box.right() + 3 * GAP, y, legend - 3 * GAP, height + below)
        self._view.setGeometry(self._box)
        self._image.setVisible(not self._exporting)
        self._fill_image()

    def _fill_image(self) -> None:
        rows, columns = self._visible()
        shown = self._coloured[rows.start : rows.stop, columns.start : columns.stop]
        merged, row_step, column_step = self._scale.shrink(shown, self._box.size() * self.devicePixelRatioF())
        self._image.setImage(self._scale.pixels(merged), autoLevels=False)
        self._image.setRect(columns.start, rows.start, merged.shape[1] * column_step, len(merged) * row_step)

    def _follow_zoom(self) -> None:
        (left, right), (top, bottom) = self._view.viewRange()
        self.reset_button.setVisible(not np.allclose((bottom - top, right - left), self._values.shape))
        if not self.is_empty:
            self._fill_image()
            self._repaint()

    def _visible(self) -> tuple[range, range]:
        columns, rows = (
            range(max(0, floor(start)), min(count, ceil(stop)))
            for (start, stop), count in zip(self._view.viewRange(), self._values.shape[::-1], strict=True)
        )
        return rows, columns

    def _paint_background(self, painter: QPainter) -> None:
        if self._scale.has_masked:
            draw_hatch(painter, self._box, self._scheme)
        if self._exporting:
            rows, columns = self._visible()
            shown = self._coloured[rows.start : rows.stop, columns.start : columns.stop]
            box = self.cell_rect(rows[0], columns[0]).united(self.cell_rect(rows[-1], columns[-1]))
            painter.setClipRect(self._box, Qt.ClipOperation.IntersectClip)
            draw_cells(painter, box, self._scale.pixels(shown), MOST_VECTOR_CELLS)

    def _paint_foreground(self, painter: QPainter) -> None:
        columns, rows = self._view.viewRange()
        self._row_axis.draw_beside(painter, self._box, rows, self._scheme)
        self._column_axis.draw_below(painter, self._box, columns, self._scheme)
        if self._legend.width() > 0:
            self._scale.draw_legend(painter, self._legend)
        painter.setClipRect(self._box.adjusted(-1, -1, 1, 1), Qt.ClipOperation.IntersectClip)
        self._paint_rules(painter)
        self._paint_numbers(painter)
        if not self._exporting:
            self._paint_outlines(painter)

    def _paint_rules(self, painter: QPainter) -> None:
        cell, box, (rows, columns) = self.cell_rect(0, 0), self._box, self._visible()
        if min(cell.width(), cell.height()) >= _SMALLEST_RULED_CELL:
            ys = [cell.top() + row * cell.height() for row in rows[1:]]
            xs = [cell.left() + column * cell.width() for column in columns[1:]]
            painter.setPen(QPen(QColor(self._scheme.base), 3 if min(cell.width(), cell.height()) > 28 else 1))
            painter.drawLines(
                [QLineF(box.left(), y, box.right(), y) for y in ys]
                + [QLineF(x, box.top(), x, box.bottom()) for x in xs]
            )

    def _paint_numbers(self, painter: QPainter) -> None:
        cell, metrics, (rows, columns) = self.cell_rect(0, 0), self._metrics(), self._visible()
        if cell.height() < metrics.ascent() + 1 or cell.width() < metrics.height():
            return
        shown = self._values[rows.start : rows.stop, columns.start : columns.stop]
        printed = np.argwhere(~np.isnan(shown) & ((shown != 0) | (not self._scale.scale.blank_zero))).tolist()
        coloured = self._coloured[rows.start : rows.stop, columns.start : columns.stop]
        inks = np.where(self._scale.pixels(coloured) @ _LUMINANCE > 140, LIGHT.text, LIGHT.base)
        inks[coloured != shown] = self._scheme.muted
        for row, column in printed:
            text = self._scale.text(shown[row, column])
            width = metrics.horizontalAdvance(text)
            box = cell.translated(columns[column] * cell.width(), rows[row] * cell.height())
            # Part of a number would be misread, so one that is cut by an edge is left out.
            if width + 3 < cell.width() and self._box.adjusted(width / 2, GAP, -width / 2, -GAP).contains(
                box.center()
            ):
                draw_text(painter, box, text, str(inks[row, column]))

    def _paint_outlines(self, painter: QPainter) -> None:
        (row, column), (rows, columns) = self._current, self._values.shape
        if row is not None or column is not None:
            last = self.cell_rect(rows - 1 if row is None else row, columns - 1 if column is None else column)
            self._outline(painter, self.cell_rect(row or 0, column or 0).united(last), Qt.PenStyle.SolidLine)
        if self.hasFocus():
            self._outline(painter, self.cell_rect(*self._cursor_cell()), Qt.PenStyle.DotLine)

    def _outline(self, painter: QPainter, box: QRectF, style: Qt.PenStyle) -> None:
        # Around a thin row the outline keeps clear of it, so that the row itself can still be seen.
        across, down = (0 if side > _SMALLEST_RULED_CELL else 2 for side in (box.width(), box.height()))
        box = box.adjusted(-across, -down, across, down)
        draw_frame(painter, box, QPen(QColor(self._scheme.base), 3))
        draw_frame(painter, box, QPen(QColor(self._scheme.text), 1.3, style))

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        place, (rows, columns) = self._view.mapSceneToView(point), self._values.shape
        row, column = max(0, floor(place.y())), max(0, floor(place.x()))
        return (row, column) if self._box.contains(point) and row < rows and column < columns else None

    def _describe(self, point: QPointF) -> str:
        self.cell_hovered.emit((cell := self._cell_at(point)) or ())
        return describe_cell(self._figure, self._scale, *cell) if cell else ""

    def _click(self, point: QPointF) -> None:
        if (cell := self._cell_at(point)) is not None:
            self._cursor = cell
            self._repaint()
            self._choose(*cell)

    def _choose(self, row: int, column: int) -> None:
        self.cell_chosen.emit(row, column)
        self._list_cases(row, column)

    def _cursor_cell(self) -> tuple[int, int]:
        row, column = self._cursor or self._current
        rows, columns = self._values.shape
        return min(max(row or 0, 0), rows - 1), min(max(column or 0, 0), columns - 1)

    def _enter(self) -> None:
        self._choose(*self._cursor_cell())

    def _step(self, down: int, right: int) -> None:
        row, column = self._cursor_cell()
        self._cursor = (row + down, column + right)
        row, column = self._cursor = self._cursor_cell()
        x, y = (
            min(0, index - start) + max(0, index + 1 - stop)
            for index, (start, stop) in zip((column, row), self._view.viewRange(), strict=True)
        )
        self._view.translateBy(x=x, y=y)
        centre = self.cell_rect(row, column).center()
        self._say(self._describe(centre), centre)
        self._repaint()

    def _rows(self) -> Iterator[Sequence[CsvValue]]:
        return chain([matrix_header(self._figure)], matrix_rows(self._figure))


def describe_cell(figure: Matrix, scale: ColorScale, row: int, column: int) -> str:
    names = (
        figure.row_labels[row],
        (figure.row_labels if figure.row_title == "Report" else figure.column_labels)[column],
    )
    notes = [f" – {figure.notes[at]}".rstrip(" –") if figure.notes else "" for at in (row, column)]
    titles = figure.row_title, figure.column_title
    lines = [
        f"{title}: {name}{note}".removeprefix(": ")
        for title, name, note in zip(titles, names, notes, strict=True)
    ]
    is_noise = figure.faint is not None and bool(figure.faint[row, column])
    return "\n".join([*lines, scale.describe(figure.values[row, column]) + ", within noise" * is_noise])


def matrix_header(figure: Matrix) -> list[CsvValue]:
    return [f"{figure.row_title} \\ {figure.column_title}", *figure.column_labels]


def matrix_rows(figure: Matrix, *lead: str) -> Iterator[list[CsvValue]]:
    for label, numbers in zip(figure.row_labels, figure.values, strict=True):
        yield [*lead, label, *map(csv_number, numbers.tolist())]
