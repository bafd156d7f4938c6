"""The strokes that plots share. Text is always drawn literally."""

import re
import weakref
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QGraphicsWidget, QStyleOptionGraphicsItem, QWidget

from casescope_app.widgets.theme import Colors, translucent

LEFT = Qt.AlignmentFlag.AlignLeft
RIGHT = Qt.AlignmentFlag.AlignRight
CENTER = Qt.AlignmentFlag.AlignHCenter
GAP = 5

_HATCH_SPACING = 7
_SHARP_PIXELS = 1500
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
    painter.drawText(box, align | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, fitted)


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
    painter.setPen(QPen(translucent(scheme.muted, 0.4), 1))
    painter.drawLines(lines)
    painter.restore()


def sharpened(pixels: NDArray[np.uint8], side: int = _SHARP_PIXELS) -> NDArray[np.uint8]:
    """Repeat pixels up to about `side` each way, because SVG and PDF viewers blur a small picture."""
    for axis in (0, 1):
        pixels = pixels.repeat(max(1, side // pixels.shape[axis]), axis=axis)
    return pixels
