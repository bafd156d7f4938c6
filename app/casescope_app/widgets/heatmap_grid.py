"""Small multiples: square matrices side by side, on one scale."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import ceil

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from casescope.display.figures import Panels
from casescope.output import CsvValue
from casescope_app.widgets.color_scale import ColorScale
from casescope_app.widgets.figure import PlotWidget
from casescope_app.widgets.heatmap import describe_cell, matrix_header, matrix_rows
from casescope_app.widgets.painting import (
    GAP,
    MOST_VECTOR_CELLS,
    draw_cells,
    draw_frame,
    draw_hatch,
    draw_text,
)

_SPACING = 10
_PRINTED_CELLS_PER_PIXEL = 4


class HeatmapGrid(PlotWidget[Panels]):
    """On screen, the colour bar of the heatmap beside it serves it too."""

    panel_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[QRectF] = []
        """Where each panel lies on `canvas`."""
        self._current, self._across = 0, 1
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def set_current(self, panel: int) -> None:
        self._current = panel
        self._repaint()

    def _arrange(self) -> None:
        area, line, panels = self._area, self._metrics().height(), list(self._figure.panels.values())
        self._scale = scale = ColorScale(self._figure, panels, self._scheme)
        legend = scale.legend_width(self._metrics()) * self._exporting
        width, count = area.width() - legend, len(panels)

        def side_with(across: int) -> int:
            return int(min(width / across - _SPACING, area.height() / ceil(count / across) - line - GAP))

        self._across = max(range(1, count + 1), key=side_with)
        side = max(1, side_with(self._across))
        left = area.left() + (width - self._across * (side + _SPACING) + _SPACING) / 2
        top = area.center().y() - ceil(count / self._across) * (side + line + GAP) / 2 + line + 2
        first = QRectF(round(left), round(top), side, side)
        places = (divmod(panel, self._across) for panel in range(count))
        self.boxes = [
            first.translated(column * (side + _SPACING), row * round(side + line + GAP))
            for row, column in places
        ]
        self._legend = QRectF(
            first.left() + self._across * (side + _SPACING), area.top(), legend, area.height()
        )
        pixels = first.size() * (_PRINTED_CELLS_PER_PIXEL if self._exporting else self.devicePixelRatioF())
        self._pixels = [
            scale.pixels(scale.shrink(each.values.astype("float32"), pixels)[0]) for each in panels
        ]

    def _paint_foreground(self, painter: QPainter) -> None:
        scheme, line = self._scheme, self._metrics().height()
        for name, box, pixels in zip(self._figure.panels, self.boxes, self._pixels, strict=True):
            if self._scale.has_masked:
                draw_hatch(painter, box, scheme)
            draw_cells(painter, box, pixels, MOST_VECTOR_CELLS // len(self.boxes))
            title = QRectF(box.left() - GAP, box.top() - line - 2, box.width() + _SPACING, line)
            draw_text(painter, title, name, scheme.muted)
        if self._exporting:
            self._scale.draw_legend(painter, self._legend)
        elif self._current < len(self.boxes):
            pen = QPen(
                QColor(scheme.link), 2, Qt.PenStyle.DotLine if self.hasFocus() else Qt.PenStyle.SolidLine
            )
            draw_frame(painter, self.boxes[self._current].adjusted(-2, -2, 2, 2), pen)

    def _describe(self, point: QPointF) -> str:
        for (name, figure), box in zip(self._figure.panels.items(), self.boxes, strict=True):
            if box.contains(point):
                offset = (point - box.topLeft()) * len(figure.values) / box.width()
                row, column = (min(int(each), len(figure.values) - 1) for each in (offset.y(), offset.x()))
                return f"{name}\n{describe_cell(figure, self._scale, row, column)}"
        return ""

    def _click(self, point: QPointF) -> None:
        for panel, box in enumerate(self.boxes):
            if box.contains(point):
                self.panel_chosen.emit(panel)

    def _step(self, down: int, right: int) -> None:
        if 0 <= (panel := self._current + down * self._across + right) < len(self.boxes):
            self.panel_chosen.emit(panel)

    def _rows(self) -> Iterator[Sequence[CsvValue]]:
        panels = self._figure.panels
        header = ["panel", *matrix_header(next(iter(panels.values())))]
        return chain([header], *(matrix_rows(each, name) for name, each in panels.items()))
