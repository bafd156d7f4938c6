"""The strokes that plots share. Text is always drawn literally."""

import re
import weakref
from collections.abc import Callable
from itertools import repeat

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPaintEngine, QPainter, QPen
from PySide6.QtWidgets import QGraphicsWidget, QStyleOptionGraphicsItem, QWidget

from casescope_app.widgets.theme import Colors, translucent

LEFT = Qt.AlignmentFlag.AlignLeft
RIGHT = Qt.AlignmentFlag.AlignRight
CENTER = Qt.AlignmentFlag.AlignHCenter
GAP = 5
FAINTEST_SHARE = 0.04

_ONE_LINE = Qt.AlignmentFlag.AlignVCenter.value | Qt.TextFlag.TextDontClip.value  # Flags are slow to join.
_STRONGEST_FILL = 0.48
_HATCH_SPACING = 7
_SHARP_PIXELS = 1000
MOST_VECTOR_CELLS = 40_000
"""Runs of one colour in a figure. With more, a file is slow to write, and slower to view."""
# A label is one line, and an SVG file that holds one of these is no longer XML.
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Layer(QGraphicsWidget):
    """An item of a scene that a method of its owner paints. It does not keep the owner alive."""

    def __init__(self, paint: Callable[[QPainter], None], depth: float) -> None:
        super().__init__()
        self._paint = weakref.WeakMethod(paint)
        self.setZValue(depth)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, /, widget: QWidget | None = None
    ) -> None:
        if paint := self._paint():
            # QSvgGenerator would go on using the clip of the item that was painted before.
            painter.setClipRect(self.rect())
            painter.setFont(self.font())
            paint(painter)


def one_line(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text)


def draw_text(
    painter: QPainter, box: QRectF, text: str, color: str, align: Qt.AlignmentFlag = CENTER
) -> None:
    """One line, shortened to the width of `box`."""
    fitted = painter.fontMetrics().elidedText(
        one_line(text), Qt.TextElideMode.ElideRight, int(box.width()) + 2
    )
    painter.setPen(QColor(color))
    painter.drawText(box, align.value | _ONE_LINE, fitted)


def draw_pill(painter: QPainter, box: QRectF, text: str, color: str, fill: str) -> None:
    """At the right end of `box`."""
    pill = box.adjusted(box.width() - painter.fontMetrics().horizontalAdvance(text) - 14, 0, 0, 0)
    draw_rounded(painter, pill, fill)
    draw_text(painter, pill, text, color)


def draw_rounded(painter: QPainter, box: QRectF, fill: str | QColor, radius: float = 10) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(fill))
    painter.drawRoundedRect(box, radius := min(radius, box.height() / 2), radius)


def draw_turned_text(
    painter: QPainter,
    end: QPointF,
    length: float,
    text: str,
    color: str,
    align: Qt.AlignmentFlag = CENTER,
    degrees: float = 90,
) -> None:
    """One line that climbs towards `end`."""
    painter.save()
    painter.translate(end)
    painter.rotate(-degrees)
    draw_text(painter, QRectF(-length, -GAP, length, 2 * GAP), text, color, align)
    painter.restore()


def draw_frame(painter: QPainter, box: QRectF, pen: QPen) -> None:
    painter.setPen(pen)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(box)


def draw_hatch(painter: QPainter, box: QRectF, scheme: Colors) -> None:
    """Real lines, since a pattern brush turns into a blurred bitmap in SVG and PDF."""
    width, height = box.width(), box.height()
    lines = [
        QLineF(max(0, reach - height), min(reach, height), min(reach, width), max(0, reach - width))
        for reach in np.arange(_HATCH_SPACING / 2, width + height, _HATCH_SPACING).tolist()
    ]
    painter.save()
    painter.translate(box.topLeft())
    painter.setPen(QPen(translucent(scheme.muted, 0.3), 1))
    painter.drawLines(lines)
    painter.restore()


def draw_shade(painter: QPainter, box: QRectF, share: float, scheme: Colors) -> None:
    """`share` runs from -1 to 1. A negative word is boxed as well, so that colour is not the only sign."""
    strength = min(abs(share), 1)
    if strength >= FAINTEST_SHARE:
        box = box.adjusted(-1, 0.5, 1, -0.5)
        color = scheme.positive if share > 0 else scheme.negative
        draw_rounded(painter, box, translucent(color, _STRONGEST_FILL * strength), 3)
        if share < 0:
            draw_frame(painter, box, QPen(translucent(scheme.text, strength)))


def draw_unknown(painter: QPainter, box: QRectF, scheme: Colors) -> None:
    painter.setPen(QPen(QColor(scheme.muted), 1, Qt.PenStyle.DotLine))
    painter.drawLine(QLineF(box.left(), box.bottom() - 1, box.right(), box.bottom() - 1))


def draw_cells(painter: QPainter, box: QRectF, pixels: NDArray[np.uint8], most: int) -> None:
    """[row, column, RGBA] as a rectangle for each run of one colour. Past `most`, or in a PNG, a bitmap."""
    if painter.paintEngine().type() == QPaintEngine.Type.Raster:
        painter.drawImage(box, image_of(pixels))
        return
    rows, columns, _ = pixels.shape
    colours = np.ascontiguousarray(pixels).view(np.uint32)[..., 0]
    starts = np.flatnonzero(np.pad(np.diff(colours) != 0, ((0, 0), (1, 0)), constant_values=True))
    lengths, flat = np.diff(starts, append=colours.size), pixels.reshape(-1, 4)
    is_opaque = flat[starts, 3] > 0
    if is_opaque.sum() > most:
        # SVG and PDF viewers blur a small picture.
        for axis in (0, 1):
            pixels = pixels.repeat(max(1, _SHARP_PIXELS // pixels.shape[axis]), axis=axis)
        painter.drawImage(box, image_of(pixels))
        return
    width, height = box.width() / columns, box.height() / rows
    starts, lengths = starts[is_opaque], lengths[is_opaque]
    lefts, tops = box.left() + starts % columns * width, box.top() + starts // columns * height
    boxes, shades = np.stack([lefts, tops, lengths * width]), colours.ravel()[starts]
    painter.save()
    for shade in np.unique(shades):
        colour = shade.tobytes()
        painter.setPen(QPen(QColor(*colour), min(0.4, width / 4, height / 4)))  # Or seams show between cells.
        painter.setBrush(QColor(*colour))
        painter.drawRects(list(map(QRectF, *boxes[:, shades == shade].tolist(), repeat(height))))
    painter.restore()


def image_of(pixels: NDArray[np.uint8]) -> QImage:
    return QImage(pixels.tobytes(), pixels.shape[1], len(pixels), QImage.Format.Format_RGBA8888).copy()
