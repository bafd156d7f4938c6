"""Excel workbooks (.xlsx)."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from casescope.errors import InputError
from casescope.readers import names
from casescope.readers.cells import cell_text
from casescope.readers.columns import Row, find_header, known_names
from casescope.readers.imported import Import, Layout
from casescope.readers.options import NeedsChoice
from casescope.readers.request import Request, refusing_damage
from casescope.readers.table import HEAD_ROWS, Table, read_table

_KIND = "Excel workbook"
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_LAST_ROW = 1_048_576


def read_workbook(request: Request) -> Import:
    import openpyxl

    # It warns of every feature that it drops, none of which holds a report.
    warnings.filterwarnings("ignore", module="openpyxl")
    with _CancellableFile(request) as stream:
        with refusing_damage(request.name, _KIND):
            _refuse_bomb(request)
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        stream.opening = False
        with closing(workbook):
            with refusing_damage(request.name, _KIND):
                sheets = {sheet.title: _Sheet(sheet, request) for sheet in workbook.worksheets}
            title, notices = _choose(sheets, request)
            layout = Layout(_KIND, sheet=title, sheets=tuple(sheets))
            sheet = sheets[title]
            return read_table(Table(layout, sheet.rows(), sheet.share_read, notices=notices), request)


class _CancellableFile(io.BufferedReader):
    """Lets the user give up while openpyxl loads all of a workbook's strings."""

    def __init__(self, request: Request) -> None:
        super().__init__(io.FileIO(request.path))
        self._request = request
        self.opening = True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.opening:
            self._request.advance(0)
        return super().read(size)


def _refuse_bomb(request: Request) -> None:
    with zipfile.ZipFile(request.path) as archive:
        members = archive.infolist()
    request.check_size(sum(member.file_size for member in members))
    # openpyxl holds the strings of a workbook in memory. Real text never packs a hundredfold.
    if any(member.file_size > max(2 * 10**8, 100 * member.compress_size) for member in members):
        raise InputError(f"{request.name} expands too far to be read safely. Save it as CSV.")


class _Sheet:
    def __init__(self, worksheet: Any, request: Request) -> None:
        self._worksheet, self._request = worksheet, request
        self._declared_rows: int = worksheet.max_row or 0
        self._done = 0
        # Some programs declare a size of one cell, which would hide the rest.
        worksheet.reset_dimensions()
        head = list(islice(self._ragged_rows(), HEAD_ROWS))
        self._width = max(map(len, head), default=0)
        index = find_header(head, request.options)
        header = () if index is None else head[index]
        has_text = any(names.key(cell) in (*names.TEXT, *names.SECTIONS) for cell in header)
        self.is_empty = index is None
        self.likeness = (has_text, known_names(header, request.options) > 1, not self.is_empty)
        """How much it looks like a table of reports; greater is more."""

    def share_read(self) -> float:
        return self._done / max(self._declared_rows, self._done, 1)

    def rows(self) -> Iterator[Row]:
        """All as wide as the first ones. Further right there can only be remarks without a header."""
        return ((row + [""] * self._width)[: self._width] for row in self._ragged_rows())

    def _ragged_rows(self) -> Iterator[list[str]]:
        with refusing_damage(self._request.name, _KIND):
            for number, cells in enumerate(islice(self._worksheet.iter_rows(), _LAST_ROW), 1):
                self._done = number
                yield [_text(cell) for cell in cells]


def _text(cell: Any) -> str:
    text = cell_text(cell.value)
    if isinstance(cell.value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    # The number 42 in the format 00000 is the id 00042 to whoever looks at the sheet.
    if text.isdigit() and re.fullmatch("0+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))
    return text


def _choose(sheets: dict[str, _Sheet], request: Request) -> tuple[str, list[str]]:
    wanted = request.options.sheet
    if wanted:
        found = [wanted] if wanted in sheets else [t for t in sheets if names.key(t) == names.key(wanted)]
        problem = f"has no sheet {wanted!r}. Its sheets are {', '.join(sheets)}"
    else:
        best = max((sheet.likeness for sheet in sheets.values()), default=None)
        found = [title for title, sheet in sheets.items() if sheet.likeness == best and not sheet.is_empty]
        problem = f"has several sheets that could hold the reports: {', '.join(found)}"
        if not found:
            raise InputError(f"{request.name} is empty. Check that it is the right file.")
    if len(found) != 1:
        raise NeedsChoice(
            f"{request.name} {problem}. Choose one.", "sheet", Layout(_KIND, sheets=tuple(sheets))
        )
    others = not wanted and sum(not sheet.is_empty for sheet in sheets.values()) > 1
    return found[0], [f"Only the sheet {found[0]} was read."] if others else []
