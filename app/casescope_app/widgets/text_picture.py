"""Shaded text as a figure, with the marks that it has on screen."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QTextLayout, QTextLine, QTextOption

from casescope.display.figures import Page, ShadedWords
from casescope.errors import OutputError
from casescope.output import CsvValue
from casescope_app.widgets.color_scale import series_colours
from casescope_app.widgets.exporting import MakeWriter
from casescope_app.widgets.figure_export import (
    Drawing,
    Sheet,
    csv_number,
    is_for_numbers,
    picture_writer,
    write_numbers,
)
from casescope_app.widgets.painting import GAP, draw_shade, draw_text, draw_unknown, one_line
from casescope_app.widgets.text_boxes import document_positions
from casescope_app.widgets.theme import LIGHT, Colors

_MOST_CHARACTERS, _MOST_LINES = 30_000, 400


def text_writer(figure: ShadedWords | None) -> MakeWriter | None:
    """No widget is painted, so even the drawing is left to the writer."""
    return (lambda path, page: partial(export_text, figure, path, page)) if figure else None


def export_text(figure: ShadedWords, path: Path, page: Page) -> None:
    if is_for_numbers(path):
        write_numbers(path, _rows(figure))
    else:
        picture_writer(path, text_drawing(figure, page))()


def text_drawing(figure: ShadedWords, page: Page) -> Drawing:
    too_long = OutputError(
        f"A picture holds {_MOST_CHARACTERS:,} characters and {_MOST_LINES} lines. Export the scores as CSV."
    )
    if len(figure.text) > _MOST_CHARACTERS:
        raise too_long
    unread = "" if figure.unread_from is None else ". The model did not read the grey text"
    sheet = Sheet(page, figure.title, figure.caption + unread)
    # One position for each line end, as in a document, so that the words' positions hold.
    paragraphs = figure.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    layout = QTextLayout("\N{LINE SEPARATOR}".join(map(one_line, paragraphs)), sheet.font)
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    option.setUseDesignMetrics(True)
    layout.setTextOption(option)
    pitch = 1.15 * QFontMetricsF(sheet.font).height()
    layout.beginLayout()
    while (line := layout.createLine()).isValid():
        line.setLineWidth(sheet.body.width() - 2 * GAP)
        line.setPosition(QPointF(GAP, (line.lineNumber() + 1.7) * pitch))
    layout.endLayout()
    if layout.lineCount() > _MOST_LINES:
        raise too_long
    sheet.body.setHeight((layout.lineCount() + 2) * pitch)
    return sheet.drawing(partial(_paint, figure, layout))


def _paint(figure: ShadedWords, layout: QTextLayout, painter: QPainter, body: QRectF) -> None:
    positions = document_positions(figure.text)
    starts, ends = positions[figure.spans].T
    unread = positions[-1 if figure.unread_from is None else figure.unread_from]
    limit = max(map(abs, figure.value_range)) if figure.value_range else figure.limit
    positive, negative = (each.name() for each in series_colours(figure, 2, LIGHT))
    scheme = replace(LIGHT, positive=positive, negative=negative) if figure.palette else LIGHT
    _paint_key(figure, painter, body.topLeft() + QPointF(GAP, 2), scheme)
    units = layout.text().encode("utf-16-le")
    for line in map(layout.lineAt, range(layout.lineCount())):
        first, last = line.textStart(), line.textStart() + line.textLength()
        for word in np.flatnonzero((starts < last) & (ends > first)).tolist():
            box = _box(line, max(first, starts[word]), min(last, ends[word])).translated(body.topLeft())
            draw_shade(painter, box, float(figure.scores[word]) / limit, scheme)
            if figure.unknown[word]:
                draw_unknown(painter, box, LIGHT)
        # Word by word, so that each stays on its shade in a viewer that lacks the font.
        for found in re.finditer(r"\S+", text := units[2 * first : 2 * last].decode("utf-16-le")):
            start = first + len(text[: found.start()].encode("utf-16-le")) // 2
            box = _box(line, start, start + len(found[0].encode("utf-16-le")) // 2)
            painter.setPen(QColor(LIGHT.text if start < unread else LIGHT.muted))
            painter.drawText(body.topLeft() + box.topLeft() + QPointF(0, line.ascent()), found[0])


def _box(line: QTextLine, start: int, end: int) -> QRectF:
    left, right = sorted(cast(tuple[float, int], line.cursorToX(int(at)))[0] for at in (start, end))
    return QRectF(left, line.y(), right - left, line.height())


def _paint_key(figure: ShadedWords, painter: QPainter, corner: QPointF, scheme: Colors) -> None:
    metrics = painter.fontMetrics()
    keys = {figure.meanings[0]: 0.7, figure.meanings[1]: -0.7}
    if figure.unknown.any():
        keys["unknown word"] = 0
    for caption, share in keys.items():
        if caption:
            box = QRectF(
                corner.x(), corner.y(), metrics.horizontalAdvance(caption) + 2 * GAP, metrics.height()
            )
            draw_shade(painter, box, share, scheme)
            draw_text(painter, box, caption, LIGHT.text)
            if not share:
                draw_unknown(painter, box, LIGHT)
            corner = box.topRight() + QPointF(2 * GAP, 0)


def _rows(figure: ShadedWords) -> Iterator[list[CsvValue]]:
    yield ["word", "start", "end", "score"]
    for (start, end), score in zip(figure.spans.tolist(), figure.scores.tolist(), strict=True):
        yield [figure.text[start:end], start, end, csv_number(score)]
