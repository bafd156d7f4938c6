"""Labelled rows of horizontal bars, with one or more measures side by side."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from casescope.arrays import Floats, Ints
from casescope.display.figures import Bars, Measure
from casescope.output import CsvValue
from casescope_app.widgets.color_scale import series_colours
from casescope_app.widgets.figure import PlotWidget
from casescope_app.widgets.figure_export import csv_number
from casescope_app.widgets.label_axis import widest
from casescope_app.widgets.painting import GAP, LEFT, RIGHT, draw_frame, draw_text

_TALLEST_ROW = 30


class BarChart(PlotWidget[Bars]):
    """Every bar carries its number, so there is no axis. Up and Down move; Enter chooses.

    With no axis or zoom, pyqtgraph's BarGraphItem would replace only the line that fills a bar.
    """

    def __init__(self) -> None:
        super().__init__()
        self._cursor = 0
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def _take(self, figure: Bars) -> None:
        self._cursor = min(self._cursor, len(figure.labels) - 1)

    def _arrange(self) -> None:
        self._colours = series_colours(self._figure, 2, self._scheme)

    def row_rect(self, row: int) -> QRectF:
        """Where a row lies on `canvas`."""
        top = self._area.top() + self._metrics().height() + 2
        height = min(_TALLEST_ROW, (self._area.bottom() - top) / len(self._figure.labels))
        return QRectF(self._area.left(), top + row * height, self._area.width(), height)

    def _paint_foreground(self, painter: QPainter) -> None:
        area, metrics, scheme = self._area, self._metrics(), self._scheme
        rows = [self.row_rect(row) for row in range(len(self._figure.labels))]
        label_width = min(widest(self._figure.labels, metrics), 0.5 * area.width()) + GAP
        width = (area.width() - label_width - GAP) / len(self._figure.measures)
        # With too many rows for the height, every second or third is lettered; hovering tells the rest.
        lettered = range(0, len(rows), ceil(metrics.ascent() / max(rows[0].height(), 1)))
        for row in lettered:
            box = rows[row].adjusted(0, 0, label_width - area.width(), 0)
            draw_text(painter, box, self._figure.labels[row], scheme.text, RIGHT)
        for number, measure in enumerate(self._figure.measures):
            left = area.left() + label_width + GAP + number * width
            heading = QRectF(left, area.top(), width - GAP, metrics.height())
            draw_text(painter, heading, measure.title, scheme.muted, LEFT)
            self._paint_bars(painter, measure, left, width, rows, lettered)
        if self.hasFocus() and not self._exporting:
            draw_frame(painter, rows[self._cursor], QPen(QColor(scheme.text), 1.3, Qt.PenStyle.DotLine))

    def _paint_bars(
        self,
        painter: QPainter,
        measure: Measure,
        left: float,
        width: float,
        rows: list[QRectF],
        lettered: range,
    ) -> None:
        scheme, ends = self._scheme, measure.ends()
        room = widest([measure.text(row) for row in lettered], self._metrics()) + GAP
        least, most = self._figure.value_range or (ends.min(), measure.limit or ends.max())
        unit, ends = max(0, width - room - 2 * GAP) / (most - least or 1), ends.clip(least, most)
        zero, base = left - least * unit, min(max(0, least), most)
        for row, box in enumerate(rows):
            value, height = float(np.clip(measure.values[row], least, most)) - base, box.height()
            length = max(1, unit * abs(value)) if value else 0
            bar = QRectF(
                zero + base * unit - length * (value < 0), box.top() + 0.2 * height, length, 0.6 * height
            )
            is_noise = (
                measure.intervals is not None and measure.intervals[row, 0] < 0 < measure.intervals[row, 1]
            )
            painter.fillRect(bar, QColor(scheme.line) if is_noise else self._colours[value < 0])
            if measure.intervals is not None:
                (low, high) = zero + unit * measure.intervals[row].clip(least, most)
                y = box.center().y()
                cap = height / 7
                painter.setPen(QPen(QColor(scheme.text), 1))
                painter.drawLines(
                    [QLineF(low, y, high, y), *(QLineF(x, y - cap, x, y + cap) for x in (low, high))]
                )
            if row in lettered:
                after = QRectF(zero + unit * ends[row, 1] + 4, box.top(), room, height)
                draw_text(painter, after, measure.text(row), scheme.text, LEFT)
        if least < 0:
            painter.setPen(QColor(scheme.muted))
            painter.drawLine(QLineF(zero, rows[0].top(), zero, rows[-1].bottom()))

    def _row_at(self, point: QPointF) -> int | None:
        return next(
            (row for row in range(len(self._figure.labels)) if self.row_rect(row).contains(point)), None
        )

    def _describe(self, point: QPointF) -> str:
        if (row := self._row_at(point)) is None:
            return ""
        return "\n".join(
            [self._figure.labels[row], *(f"{each.title}: {each.text(row)}" for each in self._figure.measures)]
        )

    def _click(self, point: QPointF) -> None:
        if (row := self._row_at(point)) is not None:
            self._cursor = row
            self._repaint()
            self._enter()

    def _step(self, down: int, right: int) -> None:
        self._cursor = min(max(self._cursor + down, 0), len(self._figure.labels) - 1)
        centre = self.row_rect(self._cursor).center()
        self._say(self._describe(centre), centre)
        self._repaint()

    def _enter(self) -> None:
        self._list_cases(self._cursor, 0)

    def _rows(self) -> list[Sequence[CsvValue]]:
        columns: list[tuple[str, Floats | Ints]] = []
        for each in self._figure.measures:
            columns.append((each.title, each.values))
            if each.intervals is not None:
                columns += zip(("low", "high"), each.intervals.T, strict=True)
        rows = [
            [label, *(csv_number(values[row]) for _, values in columns)]
            for row, label in enumerate(self._figure.labels)
        ]
        return [[self._figure.label_title, *(title for title, _ in columns)], *rows]
