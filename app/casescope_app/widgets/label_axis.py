"""The labels along one side of a matrix: as many as fit, turned if they must be.

pyqtgraph's AxisItem neither turns nor shortens a label, and draws crowded ones over each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from math import ceil, floor, radians, sin

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFontMetricsF, QPainter

from casescope_app.widgets.painting import GAP, LEFT, RIGHT, draw_text, draw_turned_text
from casescope_app.widgets.theme import Colors

_NUMBER_LENGTH = 4


@dataclass
class LabelAxis:
    labels: Sequence[str] = field(default=(), repr=False)
    title: str = ""
    _length: float = 0.0
    _degrees: float = 0.0
    _depth: float = 0.0

    def fit_beside(self, metrics: QFontMetricsF, room: float) -> float:
        """Lay out as row labels, at most `room` wide. Gives the width that the axis takes."""
        self._length = self._depth = min(widest(self.labels, metrics) + GAP, room)
        return self._thickness(metrics)

    def fit_below(self, metrics: QFontMetricsF, room: float, width: float) -> float:
        """Lay out as the labels of columns that share `width`. Gives the height that the axis takes."""
        self._length, cell = widest(self.labels, metrics), width / len(self.labels)
        numbered = all(len(label) <= _NUMBER_LENGTH for label in self.labels)
        if self._length + GAP <= cell or (numbered and self.labels[0] in "123"):
            self._degrees, self._depth = 0, metrics.height()
        else:
            self._degrees = 40 if cell > 1.6 * metrics.height() else 90
            slope = sin(radians(self._degrees))
            self._length = min(self._length, room / slope)
            self._depth = self._length * slope + GAP
        return self._thickness(metrics)

    def draw_beside(self, painter: QPainter, box: QRectF, span: Sequence[float], scheme: Colors) -> None:
        """Label the rows from `span[0]` to `span[1]`, which fill `box`."""
        line = painter.fontMetrics().height()
        for index, offset in self._shown(span, box.height(), line - 2):
            y = box.top() + offset
            label = QRectF(box.left() - GAP - self._length, y - line / 2, self._length, line)
            draw_text(painter, label, self.labels[index], scheme.text, LEFT if self._are_numbered else RIGHT)
        length = max(box.height(), painter.fontMetrics().horizontalAdvance(self.title))
        end = QPointF(box.left() - 2 * GAP - self._depth - line / 2, box.top())
        draw_turned_text(painter, end, length, self.title, scheme.muted)

    def draw_below(self, painter: QPainter, box: QRectF, span: Sequence[float], scheme: Colors) -> None:
        line, top = painter.fontMetrics().height(), box.bottom() + GAP
        for index, offset in self._shown(
            span, box.width(), line - 2 if self._degrees else self._length + GAP
        ):
            x, text = box.left() + offset, self.labels[index]
            if self._degrees:
                length = self._length if self._degrees == 90 else min(self._length, 1.2 * x)
                draw_turned_text(
                    painter, QPointF(x, top + 2), length, text, scheme.text, RIGHT, self._degrees
                )
            else:
                draw_text(painter, QRectF(x - self._length / 2, top, self._length, line), text, scheme.text)
        title = QRectF(0, top + self._depth, 2 * box.center().x(), line)
        draw_text(painter, title, self.title, scheme.muted)

    @property
    def _are_numbered(self) -> bool:
        return self.labels[0][:2] in ("1 ", "2 ", "3 ")

    def _thickness(self, metrics: QFontMetricsF) -> float:
        return self._depth + GAP + (metrics.height() + GAP if self.title else 0)

    def _shown(self, span: Sequence[float], pixels: float, spacing: float) -> list[tuple[int, float]]:
        """The labels to draw, each with its distance in pixels along the axis."""
        cell = max(pixels, 1) / (span[1] - span[0])
        visible = range(max(0, ceil(span[0] - 0.5)), min(len(self.labels), floor(span[1] + 0.5)))
        step = _round_up(ceil(spacing / cell))
        wanted = [at for at in visible if (at + 1) % step == 0 or (at == 0 and (step - 1) * cell >= spacing)]
        return [(at, (at + 0.5 - span[0]) * cell) for at in wanted]


def widest(labels: Sequence[str], metrics: QFontMetricsF) -> float:
    """Only the longest few are measured: there may be thousands."""
    return ceil(max(metrics.horizontalAdvance(label) for label in nlargest(30, labels, key=len)))


def _round_up(step: int) -> int:
    return next((each for each in (1, 2, 5, 10, 20, 50, 100, 200, 500) if each >= step), step)
