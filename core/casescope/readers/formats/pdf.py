"""The text of a PDF in reading order, with what was typed into its forms."""

import math
import re
import threading
from bisect import bisect
from collections import Counter
from contextlib import closing
from itertools import groupby, pairwise
from statistics import fmean, median
from typing import Any, NamedTuple

from casescope import limits
from casescope.errors import InputError, refusing_damage
from casescope.readers.decoding import with_whole_characters

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe.
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")  # PDFium has these for a hyphen that ends a line.


class _Phrase(NamedTuple):
    """Words on one line with no wide gap between them. Points count rightwards and upwards as they read."""

    left: float
    bottom: float
    right: float
    top: float
    text: str
    degrees: int = 0
    serial: int = -2
    """In the order of drawing."""


def read(data: bytes, name: str) -> tuple[str, list[int]]:
    """The text, which stops once it is longer than a report may be, and the pages that may be scans."""
    import pypdfium2 as pdfium

    pages: list[str] = []
    scanned = []
    with _ONE_AT_A_TIME, refusing_damage(name, "PDF"):
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
                raise InputError(f"{name} needs a password. Save a copy without one.") from None
            raise
        with closing(document):
            document.init_forms()
            for number in range(len(document)):
                with closing(document[number]) as page:
                    boxes = _tick_boxes(page, document.formenv, pdfium.raw)
                    # This draws the fields' values into the page, once it is loaded again.
                    pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
                with closing(document[number]) as page:
                    text, is_doubtful = _page_text(page, boxes, pdfium.raw)
                pages.append(text)
                if is_doubtful:
                    scanned.append(number + 1)
                if sum(map(len, pages)) > limits.MAX_REPORT_CHARACTERS:
                    break
    return "\n\n".join(filter(None, pages)), scanned


def _tick_boxes(page: Any, form: Any, raw: Any) -> list[_Phrase]:
    """A tick is only a drawing, and without it every option would read as chosen."""
    boxes = []
    for number in range(raw.FPDFPage_GetAnnotCount(page) if form else 0):
        field, box = raw.FPDFPage_GetAnnot(page, number), raw.FS_RECTF()
        kind = raw.FPDFAnnot_GetFormFieldType(form, field)
        if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
            raw.FPDFAnnot_GetRect(field, box)
            text = "[x]" if raw.FPDFAnnot_IsChecked(form, field) else "[ ]"
            boxes.append(_Phrase(box.left, box.bottom, box.left + 1, box.top, text))
            raw.FPDFAnnot_SetFlags(field, raw.FPDF_ANNOT_FLAG_HIDDEN)
        raw.FPDFPage_CloseAnnot(field)
    return boxes


def _page_text(page: Any, boxes: list[_Phrase], raw: Any) -> tuple[str, bool]:
    """The text, and whether the page may be a scan."""
    phrases = _phrases(page.get_textpage(), raw)
    words = sum(len(phrase.text.split()) for phrase in phrases)
    is_doubtful = words < 100 and _is_picture(page, raw)
    if is_doubtful:  # A fax header stands at the edge. Words further in are a stamp, or a short report.
        inside = [phrase.text for phrase in phrases if not _is_in_margin(phrase, page)]
        if len(" ".join(inside).split()) < 6:
            return "", True
    by_direction: dict[int, list[_Phrase]] = {}
    for phrase in phrases + boxes:
        by_direction.setdefault(phrase.degrees, []).append(phrase)
    # A watermark or a note along the edge comes after the text that it crosses.
    groups = sorted(by_direction.values(), key=lambda group: -sum(len(each.text) for each in group))
    text = "\n".join(line for group in groups for line in _in_reading_order(group))
    return with_whole_characters(re.sub(r"[\x02\ufffe]", "-", text)), not text or (is_doubtful and words < 40)


def _phrases(layer: Any, raw: Any) -> list[_Phrase]:
    handle, box, matrix = layer.raw, raw.FS_RECTF(), raw.FS_MATRIX()
    text = layer.get_text_range(errors="replace")
    if len(text) != layer.count_chars():  # It left out characters, so its places are not those of the boxes.
        codes = (raw.FPDFText_GetUnicode(handle, at) for at in range(layer.count_chars()))
        text = "".join(chr(min(code, 0x10FFFF)) for code in codes)

    def bounds(at: int, degrees: int) -> tuple[float, ...]:
        raw.FPDFText_GetLooseCharBox(handle, at, box)
        return _turned((box.left, box.bottom, box.right, box.top), degrees)

    phrases: list[_Phrase] = []
    for word in _WORD.finditer(text):
        start, end = word.span()
        raw.FPDFText_GetMatrix(handle, start, matrix)  # PDFium's own angle takes italics for a turn.
        degrees = 15 * round(math.degrees(math.atan2(matrix.b, matrix.a)) / 15) % 360
        (left, bottom, _, top), right = bounds(start, degrees), bounds(end - 1, degrees)[2]
        new = _Phrase(left, bottom, right, top, word[0], degrees, len(phrases))
        last = phrases[-1] if phrases and phrases[-1].degrees == degrees else None
        if last and abs(left - last.right) < 1.2 * (top - bottom) and _is_level(last, new):
            phrases[-1] = last._replace(right=right, text=f"{last.text} {word[0]}")
        else:
            phrases.append(new)
    return phrases


def _turned(box: tuple[float, ...], degrees: int) -> tuple[float, ...]:
    """Left, bottom, right and top, once text at this angle is upright."""
    if not degrees:
        return box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across = [x * cos + y * sin for x in box[::2] for y in box[1::2]]
    up = [y * cos - x * sin for x in box[::2] for y in box[1::2]]
    return min(across), min(up), max(across), max(up)


def _is_in_margin(phrase: _Phrase, page: Any) -> bool:
    _, bottom, _, top = _turned(page.get_bbox(), phrase.degrees)
    return not 0.15 < (phrase.bottom - bottom) / (top - bottom) < 0.85


def _is_picture(page: Any, raw: Any) -> bool:
    """Pictures cover much of the page, and their words have not been recognised."""
    outermost = {}
    for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_TEXT]):
        if each.type == raw.FPDF_PAGEOBJ_IMAGE:
            while each.container:  # Stamping a page often wraps it, and bounds inside are on another scale.
                each = each.container
            outermost[id(each)] = each.get_bounds()
        elif raw.FPDFTextObj_GetTextRenderMode(each) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            return False
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in outermost.values())
    return bool(covered > 0.4 * math.prod(page.get_size()))


def _in_reading_order(phrases: list[_Phrase]) -> list[str]:
    """Line by line, which keeps a question beside its answer; but columns of prose one after the other."""
    lines: list[list[_Phrase]] = []
    for phrase in sorted(phrases, key=lambda each: -each.bottom):
        if not (lines and _is_level(lines[-1][0], phrase)):
            lines.append([])
        lines[-1].append(phrase)
    margin = min(phrase.right for phrase in phrases)
    starts = Counter(round(phrase.left) for phrase in phrases if phrase.left > margin + 4)
    gutter = max(starts, key=starts.__getitem__, default=0) - 4
    # A few lines that stand apart at the top or the bottom are a header or a footer, and in neither column.
    gaps = [at for at, (one, other) in enumerate(pairwise(lines), 1) if _is_far_above(one[0], other[0])]
    edges = [at for at in gaps[:1] + gaps[-1:] if min(at, len(lines) - at) <= 4]
    crossed = [any(phrase.left < gutter < phrase.right for phrase in line) for line in lines]
    texts = []
    for (is_crossed, _), group in groupby(range(len(lines)), lambda at: (crossed[at], bisect(edges, at))):
        band = [lines[at] for at in group]
        left = [phrase for line in band for phrase in line if phrase.left < gutter]
        right = [phrase for line in band for phrase in line if phrase.left >= gutter]
        if not is_crossed and _is_prose(left, right):
            texts += [*_in_reading_order(left), "", *_in_reading_order(right)]
        else:
            texts += _row_by_row(band)
    return texts


def _row_by_row(lines: list[list[_Phrase]]) -> list[str]:
    """A table's cell that runs over several lines stays in one piece."""
    rows: list[list[list[_Phrase]]] = []
    for line in lines:
        cells = {cell[-1].serial + 1: cell for cell in rows[-1]} if rows else {}
        if len(cells) > 1 and all(each.serial in cells and each.text[0].islower() for each in line):
            for phrase in line:
                cells[phrase.serial].append(phrase)
        else:
            rows.append([[phrase] for phrase in sorted(line)])
    return [" ".join(phrase.text for cell in row for phrase in cell) for row in rows]


def _is_level(one: _Phrase, other: _Phrase) -> bool:
    return abs(one.bottom - other.bottom) < 0.65 * min(one.top - one.bottom, other.top - other.bottom)


def _is_far_above(one: _Phrase, other: _Phrase) -> bool:
    """By more than a blank line."""
    return one.bottom - other.top > 1.75 * min(one.top - one.bottom, other.top - other.bottom)


def _is_prose(left: list[_Phrase], right: list[_Phrase]) -> bool:
    """The lines of both columns are long or run on, as a table's questions and answers are not."""
    if min(len(left), len(right)) < 2 or fmean(phrase.text.endswith(":") for phrase in left) > 0.5:
        return False
    words = [median(len(phrase.text.split()) for phrase in side) for side in (left, right)]
    runs_on = min(fmean(p.text[0].islower() or p.text[-1] == "." for p in side) for side in (left, right))
    return (words[0] >= 6 and words[1] >= 4) or (words[0] >= 3 and runs_on >= 0.25)
