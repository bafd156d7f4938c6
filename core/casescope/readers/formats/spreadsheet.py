"""Excel workbooks (.xlsx)."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from casescope.errors import InputError, refusing_damage
from casescope.readers import names
from casescope.readers.formats.columns import HEAD_ROWS, Cells, find_header, known_names
from casescope.readers.formats.table import cell_text
from casescope.readers.options import NeedsChoice
from casescope.readers.reading import ReadContext

_KIND = "Excel workbook"
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_LAST_ROW = 1_048_576


class _CancellableFile(io.FileIO):
    """Lets the user give up while openpyxl loads all of a workbook's strings."""

    def __init__(self, reading: ReadContext) -> None:
        super().__init__(reading.path)
        self.reading, self.share = reading, 0.0

    def read(self, size: int | None = -1, /) -> bytes:
        self.reading.advance(self.share)
        return super().read(size)


def cells(reading: ReadContext) -> Iterator[Cells]:
    import openpyxl

    # It warns of every feature that it drops, none of which holds a report.
    warnings.filterwarnings("ignore", module="openpyxl")
    with _CancellableFile(reading) as stream, refusing_damage(reading.name, _KIND):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            lengths = {sheet.title: sheet.max_row or 0 for sheet in book.worksheets}
            heads = {sheet.title: list(islice(_ragged_rows(sheet), HEAD_ROWS)) for sheet in book.worksheets}
            reading.describe(format=_KIND, sheets=tuple(heads))
            reading.describe(sheet=(title := _choose(heads, reading)))
            # Further right than the first rows, there can only be remarks without a header.
            width = max(map(len, heads[title]), default=0)
            for number, row in enumerate(_ragged_rows(book[title]), 1):
                stream.share = number / max(lengths[title], number)
                yield (row + [""] * width)[:width]


def _ragged_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs declare a size of one cell, which would hide the rest.
    return ([_text(cell) for cell in row] for row in islice(sheet.iter_rows(), _LAST_ROW))


def _text(cell: Any) -> str:
    text = cell_text(cell.value)
    if isinstance(cell.value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    # Excel keeps 15 digits. A longer number is shown as rounded, so that it passes for no id.
    if re.fullmatch(r"\d{15}0+", text):
        return f"{int(text):.14E}"
    # The number 42 in the format 00000 is the id 00042 to whoever looks at the sheet.
    is_padded = text.isdigit() and re.fullmatch("0+", cell.number_format or "")
    return text.zfill(len(cell.number_format)) if is_padded else text


def _choose(heads: dict[str, list[list[str]]], reading: ReadContext) -> str:
    likeness = {}
    for title, head in heads.items():
        if (at := find_header(head, reading.options)) is not None:
            has_text = any(cell in names.SURELY_TEXT for cell in head[at])
            likeness[title] = has_text, known_names(head[at], reading.options) > 1
    if wanted := reading.options.sheet:
        found = [wanted] if wanted in heads else [t for t in heads if names.key(t) == names.key(wanted)]
        problem = f"has no sheet {wanted!r}. Its sheets are {', '.join(heads)}"
    elif likeness:
        found = [title for title in likeness if likeness[title] == max(likeness.values())]
        problem = f"has several sheets that could hold the reports: {', '.join(found)}"
    else:
        raise InputError(f"{reading.name} is empty. Check that it is the right file.")
    if len(found) != 1:
        raise NeedsChoice(f"{reading.name} {problem}. Choose one.", "sheet")
    if not wanted and len(likeness) > 1:
        reading.notice(f"Only the sheet {found[0]} was read.")
    return found[0]
