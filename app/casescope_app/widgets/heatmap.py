"""A matrix as coloured cells, from 1 x 1 to many hundreds a side."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import ceil, floor

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QToolButton

from casescope.arrays import Bools, Floats, Ints
from casescope.display.figures import Matrix
from casescope.output import CsvValue
from casescope_app.widgets.color_scale import ColorScale
from casescope_app.widgets.figure import PlotWidget, matrix_rows
from casescope_app.widgets.label_axis import LabelAxis
from casescope_app.widgets.painting import (
    GAP,
    MOST_VECTOR_CELLS,
    draw_cells,
    draw_frame,
    draw_hatch,
    draw_text,
)
from casescope_app.widgets.theme import LIGHT, translucent

_ZOOMS = {Qt.Key.Key_Plus: 0.5, Qt.Key.Key_Equal: 0.5, Qt.Key.Key_Minus: 2.0}
_LARGEST_CELL = (130, 100)
_SMALLEST_RULED_CELL = 10
_LUMINANCE = np.array([0.299, 0.587, 0.114, 0])


class Heatmap(PlotWidget):
    """The wheel and + and - zoom, dragging pans, and 0 resets. Arrow keys move; Enter chooses.

    With `label_strongest`, an axis too crowded for all its labels shows those of its strongest cells,
    as suits words. Otherwise it shows evenly spaced ones.
    """

    cell_chosen = Signal(int, int)
    """Row and column. A masked cell cannot be chosen."""

    def __init__(self, title: str = "", *, label_strongest: bool = False) -> None:
        super().__init__(title)
        self._label_strongest = label_strongest
        self._values: Floats = np.zeros((1, 1))
        """[row, column], NaN where masked."""
        self._any_masked = False
        self._scale = ColorScale("")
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

        self._reset_action = self.menu.addAction("Reset zoom")
        self._reset_action.triggered.connect(self.reset_zoom)
        self.reset_button = QToolButton(autoRaise=True)
        self.reset_button.setDefaultAction(self._reset_action)
        self.add_control(self.reset_button)
        self.reset_button.hide()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def set_matrix(
        self,
        values: Floats | Ints,
        *,
        masked: Bools | None = None,
        row_labels: Sequence[str],
        column_labels: Sequence[str],
        row_title: str,
        column_title: str,
        scale: ColorScale,
    ) -> None:
        """Show `values` [row, column]. The zoom and the outline stay if the labels do."""
        if values.shape != (len(row_labels), len(column_labels)):
            raise ValueError(f"{len(row_labels)} x {len(column_labels)} labels for a {values.shape} matrix")
        if values.size == 0:
            self.clear()
            return
        rows, columns = tuple(row_labels), tuple(column_labels)
        same_axes = (rows, columns) == (self._row_axis.labels, self._column_axis.labels)
        self._values = np.where(False if masked is None else masked, np.nan, values)
        self._any_masked, self._scale = bool(np.isnan(self._values).any()), scale
        self._row_axis = LabelAxis(rows, row_title, self._strength(axis=1))
        self._column_axis = LabelAxis(columns, column_title, self._strength(axis=0))
        if not same_axes:
            self._placeholder, self._current, self._cursor = "", (None, None), None
            self._view.setLimits(xMin=0, xMax=len(columns), yMin=0, yMax=len(rows), minXRange=1, minYRange=1)
            self.reset_zoom()
        self._show_data()

    def show_figure(self, figure: Matrix) -> None:
        self._name_after(figure)
        self.set_matrix(
            figure.values,
            row_labels=figure.row_labels,
            column_labels=figure.column_labels,
            row_title=figure.row_title,
            column_title=figure.column_title,
            scale=ColorScale(**vars(figure.scale)),
        )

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
        if self.is_empty() or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().keyPressEvent(event)
        elif key in _ZOOMS:
            row, column = self._cursor_cell()
            self._view.scaleBy((_ZOOMS[key],) * 2, center=QPointF(column + 0.5, row + 0.5))
        elif key == Qt.Key.Key_0:
            self.reset_zoom()
        else:
            super().keyPressEvent(event)

    def _strength(self, axis: int) -> Floats | None:
        return np.abs(np.nan_to_num(self._values)).max(axis=axis) if self._label_strongest else None

    def _arrange(self) -> None:
        area, metrics, (rows, columns) = self._area, self._metrics(), self._values.shape
        legend = self._scale.legend_width(metrics, masked=self._any_masked)
        left = self._row_axis.fit_beside(metrics, 0.26 * area.width())
        room = area.width() - left - legend - 2 * GAP
        width = max(1, min(room, columns * _LARGEST_CELL[0]))
        below = self._column_axis.fit_below(metrics, 0.27 * area.height(), width)
        height = max(1, min(area.height() - below, rows * _LARGEST_CELL[1]))
        x, y = area.left() + left + (room - width) / 2, area.top() + (area.height() - below - height) / 2
        self._box = QRectF(round(x), round(y), round(width), round(height))
        self._legend = QRectF(self._box.right() + 2 * GAP, y, legend, height + below)
        self._view.setGeometry(self._box)
        self._image.setVisible(not self._exporting)
        self._fill_image()

    def _fill_image(self) -> None:
        rows, columns = self._visible()
        shown = self._values[rows.start : rows.stop, columns.start : columns.stop]
        merged, row_step, column_step = self._scale.shrink(shown, self._box.size() * self.devicePixelRatioF())
        self._image.setImage(self._scale.pixels(merged, self._scheme), autoLevels=False)
        self._image.setRect(columns.start, rows.start, merged.shape[1] * column_step, len(merged) * row_step)

    def _follow_zoom(self) -> None:
        (left, right), (top, bottom) = self._view.viewRange()
        self.reset_button.setVisible(not np.allclose((bottom - top, right - left), self._values.shape))
        if not self.is_empty():
            self._fill_image()
            self._repaint()

    def _visible(self) -> tuple[range, range]:
        columns, rows = (
            range(max(0, floor(start)), min(count, ceil(stop)))
            for (start, stop), count in zip(self._view.viewRange(), self._values.shape[::-1], strict=True)
        )
        return rows, columns

    def _paint_background(self, painter: QPainter) -> None:
        if self._any_masked:
            draw_hatch(painter, self._box, self._scheme)
        if self._exporting:
            rows, columns = self._visible()
            shown = self._values[rows.start : rows.stop, columns.start : columns.stop]
            box = self.cell_rect(rows[0], columns[0]).united(self.cell_rect(rows[-1], columns[-1]))
            painter.setClipRect(self._box, Qt.ClipOperation.IntersectClip)
            draw_cells(painter, box, self._scale.pixels(shown, self._scheme), MOST_VECTOR_CELLS)

    def _paint_foreground(self, painter: QPainter) -> None:
        columns, rows = self._view.viewRange()
        self._row_axis.draw_beside(painter, self._box, rows, self._scheme)
        self._column_axis.draw_below(painter, self._box, columns, self._scheme)
        self._scale.draw_legend(painter, self._legend, self._scheme, masked=self._any_masked)
        draw_frame(painter, self._box, QPen(QColor(self._scheme.line)))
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
            painter.setPen(QPen(translucent(self._scheme.line, 0.5), 1))
            painter.drawLines(
                [QLineF(box.left(), y, box.right(), y) for y in ys]
                + [QLineF(x, box.top(), x, box.bottom()) for x in xs]
            )

    def _paint_numbers(self, painter: QPainter) -> None:
        cell, metrics, (rows, columns) = self.cell_rect(0, 0), self._metrics(), self._visible()
        if cell.height() < metrics.ascent() + 1 or cell.width() < metrics.height():
            return
        shown = self._values[rows.start : rows.stop, columns.start : columns.stop]
        printed = np.argwhere(~np.isnan(shown) & ((shown != 0) | (not self._scale.blank_zero))).tolist()
        light = self._scale.pixels(shown, self._scheme) @ _LUMINANCE > 125
        for row, column in printed:
            text = self._scale.text(shown[row, column])
            width = metrics.horizontalAdvance(text)
            box = cell.translated(columns[column] * cell.width(), rows[row] * cell.height())
            # Part of a number would be misread, so one that is cut by an edge is left out.
            if width + 3 < cell.width() and self._box.adjusted(width / 2, GAP, -width / 2, -GAP).contains(
                box.center()
            ):
                draw_text(painter, box, text, LIGHT.text if light[row, column] else LIGHT.base)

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
        draw_frame(painter, box, QPen(QColor(self._scheme.text), 1.6, style))

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        place, (rows, columns) = self._view.mapSceneToView(point), self._values.shape
        row, column = max(0, floor(place.y())), max(0, floor(place.x()))
        return (row, column) if self._box.contains(point) and row < rows and column < columns else None

    def _describe(self, point: QPointF) -> str:
        if (cell := self._cell_at(point)) is None:
            return ""
        lines = [
            f"{axis.title}: {axis.labels[index]}".removeprefix(": ")
            for axis, index in zip((self._row_axis, self._column_axis), cell, strict=True)
        ]
        return "\n".join([*lines, self._scale.describe(self._values[cell])])

    def _click(self, point: QPointF) -> None:
        if (cell := self._cell_at(point)) is not None:
            self._cursor = cell
            self._repaint()
            self._choose(*cell)

    def _choose(self, row: int, column: int) -> None:
        if not np.isnan(self._values[row, column]):
            self.cell_chosen.emit(row, column)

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
        header = [f"{self._row_axis.title} \\ {self._column_axis.title}", *self._column_axis.labels]
        return chain([header], matrix_rows([], self._row_axis.labels, self._values))
