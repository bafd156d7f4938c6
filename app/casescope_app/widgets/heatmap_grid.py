"""Small multiples: matrices of one shape side by side, on one scale."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from math import ceil

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from casescope.arrays import Bools, Floats
from casescope.output import CsvValue
from casescope_app.widgets.color_scale import ColorScale
from casescope_app.widgets.figure import PlotWidget, matrix_rows
from casescope_app.widgets.painting import (
    GAP,
    MOST_VECTOR_CELLS,
    draw_cells,
    draw_frame,
    draw_hatch,
    draw_text,
    image_of,
)

_SPACING = 8
_PRINTED_CELLS_PER_PIXEL = 4


class HeatmapGrid(PlotWidget):
    panel_chosen = Signal(int)

    def __init__(self, title: str = "") -> None:
        super().__init__(title)
        self._panels: dict[str, Floats] = {}
        """Each panel's name and its [row, column], NaN where masked."""
        self._any_masked = False
        self._labels: Sequence[str] = ()
        self._titles = ("", "")
        self._scale = ColorScale("")
        self._current = 0
        self._across = 1
        self._boxes: list[QRectF] = []
        self._images: list[QImage] = []
        self._legend = QRectF()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def set_panels(
        self,
        panels: Mapping[str, Floats],
        *,
        masked: Bools,
        labels: Sequence[str],
        row_title: str,
        column_title: str,
        scale: ColorScale,
    ) -> None:
        """Show square matrices by name. `labels` name the rows and the columns alike."""
        self._panels = {name: np.where(masked, np.nan, values) for name, values in panels.items()}
        self._any_masked, self._labels, self._scale = bool(masked.any()), labels, scale
        self._titles = (row_title, column_title)
        self._show_data()

    def set_current(self, panel: int) -> None:
        self._current = panel
        self._repaint()

    def panel_rect(self, panel: int) -> QRectF:
        """Where a panel lies on `canvas`."""
        return self._boxes[panel]

    def _arrange(self) -> None:
        area, metrics, count = self._area, self._metrics(), len(self._panels)
        line, legend = metrics.height(), self._scale.legend_width(metrics, masked=self._any_masked)
        width, height = area.width() - legend, area.height() - line

        def side_with(across: int) -> int:
            return int(min(width / across - _SPACING, height / ceil(count / across) - line - GAP))

        self._across = max(range(1, count + 1), key=side_with)
        side = max(1, side_with(self._across))
        left = round(area.left() + (width - self._across * (side + _SPACING)) / 2)
        self._boxes = [
            QRectF(
                left + column * (side + _SPACING),
                round(area.top() + line + row * (side + line + GAP)),
                side,
                side,
            )
            for row, column in (divmod(panel, self._across) for panel in range(count))
        ]
        self._legend = QRectF(left + self._across * (side + _SPACING), area.top(), legend, height)
        self._images = [] if self._exporting else [self._image(values) for values in self._panels.values()]

    def _image(self, values: Floats) -> QImage:
        merged, _, _ = self._scale.shrink(values, self._boxes[0].size() * self.devicePixelRatioF())
        return image_of(self._scale.pixels(merged, self._scheme))

    def _paint_foreground(self, painter: QPainter) -> None:
        scheme, line = self._scheme, self._metrics().height()
        for panel, (name, box) in enumerate(zip(self._panels, self._boxes, strict=True)):
            if self._any_masked:
                draw_hatch(painter, box, scheme)
            if self._exporting:
                merged, _, _ = self._scale.shrink(self._panels[name], box.size() * _PRINTED_CELLS_PER_PIXEL)
                pixels = self._scale.pixels(merged, scheme)
                draw_cells(painter, box, pixels, MOST_VECTOR_CELLS // len(self._panels))
            else:
                painter.drawImage(box, self._images[panel])
            draw_frame(painter, box, QPen(QColor(scheme.line)))
            draw_text(painter, QRectF(box.left(), box.top() - line - 2, box.width(), line), name, scheme.text)
        self._scale.draw_legend(painter, self._legend, scheme, masked=self._any_masked)
        axes = QRectF(self._area.left(), self._boxes[-1].bottom() + GAP, self._area.width(), line)
        draw_text(painter, axes, "Down: {}.  Across: {}.".format(*map(str.lower, self._titles)), scheme.muted)
        if not self._exporting and self._current < len(self._boxes):
            style = Qt.PenStyle.DotLine if self.hasFocus() else Qt.PenStyle.SolidLine
            draw_frame(
                painter,
                self._boxes[self._current].adjusted(-2, -2, 2, 2),
                QPen(QColor(scheme.text), 2, style),
            )

    def _describe(self, point: QPointF) -> str:
        for (name, values), box in zip(self._panels.items(), self._boxes, strict=True):
            if box.contains(point):
                offset = (point - box.topLeft()) * len(values) / box.width()
                row, column = (min(int(each), len(values) - 1) for each in (offset.y(), offset.x()))
                places = [
                    f"{title}: {self._labels[at]}"
                    for title, at in zip(self._titles, (row, column), strict=True)
                ]
                return "\n".join([name, *places, self._scale.describe(values[row, column])])
        return ""

    def _click(self, point: QPointF) -> None:
        for panel, box in enumerate(self._boxes):
            if box.contains(point):
                self.panel_chosen.emit(panel)

    def _step(self, down: int, right: int) -> None:
        panel = self._current + down * self._across + right
        if 0 <= panel < len(self._panels):
            self.panel_chosen.emit(panel)

    def _rows(self) -> Iterator[Sequence[CsvValue]]:
        panels = [matrix_rows([name], self._labels, values) for name, values in self._panels.items()]
        return chain([["panel", " \\ ".join(self._titles), *self._labels]], *panels)
