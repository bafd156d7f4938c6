"""Lays a figure out on a page, and writes it as PNG, SVG or PDF."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import isnan
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRect, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontMetricsF,
    QGuiApplication,
    QImage,
    QImageWriter,
    QPageSize,
    QPainter,
    QPdfWriter,
)
from PySide6.QtSvg import QSvgGenerator

from casescope.display.figures import Page
from casescope.errors import OutputError
from casescope.output import CsvValue, replacing, replacing_text, write_csv
from casescope_app.widgets.painting import GAP, one_line
from casescope_app.widgets.theme import LIGHT

Writer = Callable[[], None]
"""Writes a file, or raises OutputError. It holds no widget, so any thread may call it."""

_PNG_PIXELS_PER_PIXEL = 4
_PNG_COMPRESSION = 20  # Of 100. More is much slower.
_FONT_PIXELS = 12
_MM_PER_INCH, _POINTS_PER_INCH = 25.4, 72
_LEAST_LINES = 7
_INCHES_PER_METRE = 39.37


@dataclass(frozen=True)
class Drawing:
    paint: Callable[[QPainter], None]
    size: QSize
    dpi: int
    """Of the screen that it was laid out for. At any other resolution, axes silently miss their cells."""


class Sheet:
    """A page under a title and a caption. It is laid out in a font of 12 pixels, and scaled as a whole."""

    def __init__(self, page: Page, title: str, caption: str) -> None:
        if page.font and not QFontDatabase.hasFamily(page.font):
            raise OutputError(f"The font {page.font!r} is not installed. Choose another.")
        self.font = QFont(page.font) if page.font else QGuiApplication.font()
        self.font.setPixelSize(_FONT_PIXELS)
        bold = QFont(self.font)
        bold.setBold(True)
        self._dpi = round(QGuiApplication.primaryScreen().logicalDotsPerInchX())
        self._scale = page.font_size / _POINTS_PER_INCH * self._dpi / _FONT_PIXELS
        size = QSizeF(page.width, page.height) * (self._dpi / _MM_PER_INCH / self._scale)
        self.body = QRectF(0, GAP, size.width(), size.height() - GAP)
        """The room under the caption. It may be given another height before `drawing` is called."""
        self._headings: list[tuple[QRectF, str, QFont]] = []
        for text, font in ((one_line(title), bold), (one_line(caption), self.font)):
            if text:
                room = self.body.adjusted(GAP, 0, -GAP, 0)
                room.setHeight(
                    QFontMetricsF(font).boundingRect(room, Qt.TextFlag.TextWordWrap, text).height()
                )
                self._headings.append((room, text, font))
                self.body.setTop(room.bottom() + 2)
        if min(self.body.width() / 2, self.body.height()) < _LEAST_LINES * _FONT_PIXELS:
            raise OutputError("The figure is too small for its font. Make it larger, or the font smaller.")

    def drawing(self, paint_body: Callable[[QPainter, QRectF], None]) -> Drawing:
        size = QSizeF(self.body.right(), self.body.bottom()) * self._scale
        return Drawing(partial(self._paint, paint_body), size.toSize(), self._dpi)

    def _paint(self, paint_body: Callable[[QPainter, QRectF], None], painter: QPainter) -> None:
        painter.scale(self._scale, self._scale)
        painter.fillRect(QRectF(0, 0, self.body.right() + 1, self.body.bottom() + 1), QColor(LIGHT.base))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(LIGHT.text))
        for box, text, font in self._headings:
            painter.setFont(font)
            painter.drawText(box, Qt.TextFlag.TextWordWrap | Qt.TextFlag.TextDontClip, text)
        painter.setFont(self.font)
        paint_body(painter, self.body)


def picture_writer(path: Path, drawing: Drawing) -> Writer:
    """Draws now. Compressing and writing, which take longer, are left to the writer."""
    if (suffix := path.suffix.lower()) == ".png":
        return partial(_write, path, partial(_as_png, _image(drawing)))
    if suffix not in _VECTOR_FORMATS:
        raise OutputError(f"Cannot write {path}: end its name with .png, .svg, .pdf or .csv.")
    return partial(_write, path, partial(bytes, _VECTOR_FORMATS[suffix](drawing)))


def _write(path: Path, content: Callable[[], bytes]) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content())


def write_numbers(path: Path, rows: Iterable[Sequence[CsvValue]]) -> None:
    with replacing_text(path) as stream:
        write_csv(stream, rows)


def csv_number(value: float) -> CsvValue:
    """Empty for NaN, whole for a count, and otherwise with the digits that a float32 holds."""
    if isnan(value):
        return None
    return int(value) if float(value).is_integer() else float(f"{value:.8g}")


def is_for_numbers(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


# Each format is drawn in memory: Qt's own file writers do not report a full disk.


def png(drawing: Drawing) -> bytes:
    return _as_png(_image(drawing))


def _image(drawing: Drawing) -> QImage:
    image = QImage(drawing.size * _PNG_PIXELS_PER_PIXEL, QImage.Format.Format_RGB32)
    image.setDotsPerMeterX(round(drawing.dpi * _INCHES_PER_METRE))
    image.setDotsPerMeterY(image.dotsPerMeterX())
    with QPainter(image) as painter:
        painter.scale(_PNG_PIXELS_PER_PIXEL, _PNG_PIXELS_PER_PIXEL)
        drawing.paint(painter)
    image.setDotsPerMeterX(image.dotsPerMeterX() * _PNG_PIXELS_PER_PIXEL)
    image.setDotsPerMeterY(image.dotsPerMeterX())
    return image


def _as_png(image: QImage) -> bytes:
    buffer = _open_buffer()
    writer = QImageWriter(buffer, b"png")
    writer.setCompression(_PNG_COMPRESSION)
    writer.write(image)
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


_VECTOR_FORMATS = {".svg": svg, ".pdf": pdf}


def _open_buffer() -> QBuffer:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    return buffer
