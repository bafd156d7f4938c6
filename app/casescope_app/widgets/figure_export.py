"""Writes a drawing as PNG, SVG or PDF."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QBuffer, QMarginsF, QRect, QSize, QSizeF
from PySide6.QtGui import QImage, QImageWriter, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

_PNG_PIXELS_PER_PIXEL = 3
_INCHES_PER_METRE = 39.37


@dataclass(frozen=True)
class Drawing:
    paint: Callable[[QPainter], None]
    size: QSize
    dpi: int
    """Of the screen that it was laid out for. At any other resolution, axes silently miss their cells."""


# Each format is drawn in memory: Qt's own file writers do not report a full disk.


def png(drawing: Drawing) -> bytes:
    image = QImage(drawing.size * _PNG_PIXELS_PER_PIXEL, QImage.Format.Format_RGB32)
    image.setDotsPerMeterX(round(drawing.dpi * _INCHES_PER_METRE))
    image.setDotsPerMeterY(image.dotsPerMeterX())
    with QPainter(image) as painter:
        painter.scale(_PNG_PIXELS_PER_PIXEL, _PNG_PIXELS_PER_PIXEL)
        drawing.paint(painter)
    image.setDotsPerMeterX(image.dotsPerMeterX() * _PNG_PIXELS_PER_PIXEL)
    image.setDotsPerMeterY(image.dotsPerMeterX())
    buffer = _open_buffer()
    QImageWriter(buffer, b"png").write(image)
    return bytes(buffer.data().data())


def svg(drawing: Drawing) -> bytes:
    buffer = _open_buffer()
    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # The default, SVG Tiny, cannot clip.
    generator.setOutputDevice(buffer)
    generator.setResolution(drawing.dpi)
    generator.setSize(drawing.size)
    generator.setViewBox(QRect(0, 0, drawing.size.width(), drawing.size.height()))
    with QPainter(generator) as painter:
        drawing.paint(painter)
    return bytes(buffer.data().data())


def pdf(drawing: Drawing) -> bytes:
    buffer = _open_buffer()
    writer = QPdfWriter(buffer)
    writer.setCreator("CaseScope")
    writer.setResolution(drawing.dpi)
    inches = QSizeF(drawing.size) / drawing.dpi
    writer.setPageSize(QPageSize(inches, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)  # Or the cells become a JPEG.
        drawing.paint(painter)
    return bytes(buffer.data().data())


PICTURE_FORMATS = {".png": png, ".svg": svg, ".pdf": pdf}


def _open_buffer() -> QBuffer:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    return buffer
