"""Named series of shares, told apart by symbol as well as by colour."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise
from math import ceil

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QTransform
from PySide6.QtWidgets import QWidget

from casescope.arrays import Floats, Ints
from casescope.display.figures import Lines, Series
from casescope.output import CsvValue
from casescope_app.widgets.color_scale import series_colours
from casescope_app.widgets.figure import PlotWidget
from casescope_app.widgets.figure_export import csv_number
from casescope_app.widgets.label_axis import widest
from casescope_app.widgets.painting import GAP, LEFT, RIGHT, draw_text, one_line
from casescope_app.widgets.theme import translucent

_SYMBOLS = ("o", "s", "t1", "d", "t", "star", "p")
_TO_SYMBOL_SIZE = QTransform.fromScale(7, 7)
_MOST_SYMBOLS = 15
_MOST_POINTS = 600
_KEY_WIDTH = 22


class _PercentAxis(pg.AxisItem):  # type: ignore[misc]
    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        return [f"{100 * value:z.4g}%" for value in values]

    def boundingRect(self) -> QRectF:
        """With room for the first and last label, which pyqtgraph would leave out."""
        return QRectF(super().boundingRect()).adjusted(-40, -2 * GAP, 40, 2 * GAP)


class LinePlot(PlotWidget[Lines]):
    """pyqtgraph draws the axes and the grid, but not the lines and their legend.

    Its curves need cosmetic pens, which are hairlines in a PNG and blots in some SVG viewers, and its legend
    covers the data and keeps its size when the figure is scaled.
    """

    x_chosen = Signal(float)
    """The x of the point nearest to a click or a drag."""

    def __init__(self, *controls: QWidget) -> None:
        super().__init__(*controls)
        self._current: float | None = None
        self._current_name = ""
        self._keys: list[QRectF] = []
        self._style: object = None
        self._view = pg.ViewBox(enableMouse=False, enableMenu=False)
        self._axes = _PercentAxis("bottom", linkView=self._view), _PercentAxis("left", linkView=self._view)
        for axis in self._axes:
            axis.setStyle(maxTickLevel=0, tickLength=3, autoExpandTextSpace=False)
            axis.enableAutoSIPrefix(False)
            axis.setTickDensity(1.7)
        self._axes[1].setGrid(150)
        for item in (self._view, *self._axes):
            self.canvas.addItem(item)

    def _take(self, figure: Lines) -> None:
        x_range = (-0.4, len(figure.x_labels) - 0.6) if figure.x_labels else figure.x_range
        self._view.setXRange(*x_range or _extent([each.places for each in figure.series]), 0.04)
        self._view.setYRange(*figure.value_range or _extent([each.y for each in figure.series]), 0.06)

    def set_current(self, x: float | None, name: str = "") -> None:
        """Mark `x` with an upright line."""
        self._current, self._current_name = x, name
        self._repaint()

    def position(self, x: float, y: float) -> QPointF:
        """Where a point lies on `canvas`."""
        return QPointF(self._view.mapViewToScene(QPointF(x, y)))

    def _arrange(self) -> None:
        metrics, area, scheme, figure = self._metrics(), self._area, self._scheme, self._figure
        left = metrics.horizontalAdvance("99.5%") + metrics.height() + 2 * GAP
        below = 2 * metrics.height() + GAP
        self._keys, self._colours = self._arrange_keys(), series_colours(figure, len(figure.series), scheme)
        box = area.adjusted(left, self._keys[-1].bottom() - area.top() + GAP, -2 * GAP, -below)
        self._view.setGeometry(box)
        x_axis, y_axis = self._axes
        if (style := (scheme, self._plot_font(), figure.x_title, figure.y_title)) != self._style:
            self._style = style
            self._restyle(x_axis, figure.x_title)
            self._restyle(y_axis, figure.y_title)
            x_axis.setHeight(below)
            y_axis.setWidth(left)
        x_axis.setGeometry(box.left(), box.bottom(), box.width(), below)
        y_axis.setGeometry(area.left(), box.top(), left, box.height())
        y_axis.setTickDensity(1.7 if box.height() > 8 * metrics.height() else 0.8)
        x_axis.setTicks([self._named_ticks(figure.x_labels)] if figure.x_labels else None)

    def _restyle(self, axis: pg.AxisItem, title: str) -> None:
        axis.setTickFont(self._plot_font())
        axis.label.setFont(self._plot_font())
        axis.setPen(QPen(QColor(self._scheme.line)))
        axis.setTextPen(QPen(QColor(self._scheme.text)))
        axis.setLabel(escape(title), color=self._scheme.muted)

    def _named_ticks(self, labels: Sequence[str]) -> list[tuple[int, str]]:
        metrics, pitch = self._metrics(), max(self.position(1, 0).x() - self.position(0, 0).x(), 1e-3)
        step = ceil((min(widest(labels, metrics), 4 * metrics.height()) + GAP) / pitch)
        return [
            (x, metrics.elidedText(one_line(labels[x]), Qt.TextElideMode.ElideRight, step * pitch - GAP))
            for x in range(0, len(labels) - step // 3, step)
        ]

    def _arrange_keys(self) -> list[QRectF]:
        """The legend flows in rows above the plot."""
        metrics, area, keys = self._metrics(), self._area, list[QRectF]()
        x, y = area.left(), area.top()
        for series in self._figure.series:
            width = min(_KEY_WIDTH + 3 * GAP + metrics.horizontalAdvance(series.name), area.width() / 2)
            if x + width > area.right():
                x, y = area.left(), y + metrics.height()
            keys.append(QRectF(x, y, width, metrics.height()))
            x += width
        return keys

    def _paint_foreground(self, painter: QPainter) -> None:
        box, scheme, height = self._view.geometry(), self._scheme, self._metrics().height()
        to_canvas = self._view.childGroup.sceneTransform()
        for number, (series, key) in enumerate(zip(self._figure.series, self._keys, strict=True)):
            x, y = series.places, series.y
            line, marks = (
                [to_canvas.map(QPointF(x[index], y[index])) for index in _spread(len(y), most)]
                for most in (_MOST_POINTS, _MOST_SYMBOLS)
            )
            painter.setClipRect(box.adjusted(-GAP, -GAP, GAP, 0))
            self._paint_line(painter, number, line, marks)
            painter.setClipRect(self._area)
            sample = [QPointF(key.left() + _KEY_WIDTH * share, key.center().y()) for share in (0, 0.5, 1)]
            self._paint_line(painter, number, sample, sample[1:2])
            draw_text(painter, key.adjusted(_KEY_WIDTH + GAP, 0, -GAP, 0), series.name, scheme.text, LEFT)
        if (
            self._current is not None
            and box.left() <= (at := self.position(self._current, 0).x()) <= box.right()
        ):
            painter.setPen(QPen(translucent(scheme.text, 0.6), 1.5))
            painter.drawLine(QLineF(at, box.top(), at, box.bottom()))
            side, edge = (RIGHT, box.left()) if at > box.center().x() else (LEFT, at + GAP)
            room = QRectF(edge, box.bottom() - height, max(at - box.left(), box.right() - at) - GAP, height)
            draw_text(painter, room, self._current_name, scheme.muted, side)

    def _paint_line(self, painter: QPainter, number: int, line: list[QPointF], marks: list[QPointF]) -> None:
        if self._figure.series[number].reference:
            painter.setPen(QPen(QColor(self._scheme.muted), 1, Qt.PenStyle.DashLine))
            painter.drawPolyline(line)
            return
        color = self._colours[number]
        painter.setPen(QPen(color, 1.6, c=Qt.PenCapStyle.RoundCap))
        painter.drawLines([QLineF(*ends) for ends in pairwise(line)])  # Far faster than one wide path.
        symbol = _TO_SYMBOL_SIZE.map(Symbols[_SYMBOLS[number % len(_SYMBOLS)]])
        for mark in marks:
            painter.fillPath(symbol.translated(mark), color)

    def _nearest(self, point: QPointF) -> list[tuple[Series, int]]:
        """The points, one at most from each series, at the x that is nearest to `point`."""
        x = self._view.mapSceneToView(point).x()
        data = (each for each in self._figure.series if not each.reference)
        found = [(each, int(np.abs(each.places - x).argmin())) for each in data]
        if not found or not self._view.geometry().contains(point):
            return []
        best = min((each.places[index] for each, index in found), key=lambda place: abs(place - x))
        return [(each, index) for each, index in found if each.places[index] == best]

    def _describe(self, point: QPointF) -> str:
        if not (nearest := self._nearest(point)):
            return ""
        x, labels = nearest[0][0].places[nearest[0][1]], self._figure.x_labels
        lines = [f"{self._figure.x_title}: {labels[int(x)] if labels else f'{x:.1%}'}"]
        for series, index in nearest:
            count = "" if series.counts is None else f" of {series.counts[index]:,}"
            lines.append(f"{one_line(series.name)}: {series.y[index]:.1%}{count}")
        return "\n".join(lines)

    def _click(self, point: QPointF) -> None:
        self._drag(point)
        if nearest := self._nearest(point):
            series, index = min(
                nearest, key=lambda each: abs(self.position(0, each[0].y[each[1]]).y() - point.y())
            )
            self._list_cases(self._figure.series.index(series), index)

    def _drag(self, point: QPointF) -> None:
        for series, index in self._nearest(point)[:1]:
            self.x_chosen.emit(float(series.places[index]))

    def _rows(self) -> Iterator[Sequence[CsvValue]]:
        return _rows(self._figure)


def _rows(figure: Lines) -> Iterator[Sequence[CsvValue]]:
    counted = any(series.counts is not None for series in figure.series)
    yield ["series", figure.x_title, figure.y_title, *["count"] * counted]
    for series in (each for each in figure.series if not each.reference):
        for index, (x, y) in enumerate(zip(series.places, series.y, strict=True)):
            place = figure.x_labels[int(x)] if figure.x_labels else csv_number(x)
            count = [] if series.counts is None else [int(series.counts[index])]
            yield [series.name, place, csv_number(y), *count]


def _spread(count: int, most: int) -> Ints:
    """At most `most` evenly spread indices below `count`, the first and last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _extent(arrays: Sequence[Floats]) -> tuple[float, float]:
    values = np.concatenate(arrays)
    margin = 0.05 * (values.min() == values.max())  # Else pyqtgraph keeps the span of the last figure.
    return max(0, float(values.min() - margin)), min(1, float(values.max() + margin))
