"""Rows of cells to cases: what every table format shares."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, islice
from statistics import mode

from casescope.errors import InputError
from casescope.readers.collector import BLANK, Collector, TooManyInCase
from casescope.readers.columns import ColumnFinder, Row, find_header
from casescope.readers.imported import Columns, Import, Layout
from casescope.readers.labels import usual_labels, usual_split
from casescope.readers.names import FULL_TEXT, NO_VALUE, REGISTRY, TUMOUR, key
from casescope.readers.options import NeedsChoice
from casescope.readers.ordering import Draft
from casescope.readers.request import Request, without_cycle_collection

HEAD_ROWS = 60
"""The header is looked for among this many rows."""

_EXCEL_CELL_LIMIT = 32_767
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[Ee]\+(?:0[7-9]|[1-9]\d)")
_LETTER = re.compile(r"[^\W\d_]")
_RULE = re.compile(r"[-=_+:\s]*")
_TOTAL = re.compile(r"(?:grand )?totals?:?[\d\s.,]*", re.IGNORECASE)
_FOOTER = re.compile(
    r"#|\x1a|```|[-=_*+]{3}|\(?\d[\d,]* (?:rows?|records?|reports?)\b"
    r"|(?:(?:grand )?total|sum|count|end of|page|source|notes?|generated|exported|printed|confidential)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Table:
    layout: Layout
    rows: Iterator[Row]
    """Every row from the first, titles and blank ones included."""
    share_read: Callable[[], float]
    header: Row | None = None
    """Given by formats that name their columns; else it is looked for among the rows."""
    unit: str = "row"
    notices: Sequence[str] = field(default_factory=list)


@without_cycle_collection()
def read_table(table: Table, request: Request) -> Import:
    head = list(islice(table.rows, HEAD_ROWS))
    header, start = table.header, 0
    if header is None:
        index = find_header(head, request.options)
        if index is None:
            raise InputError(f"{request.name} is empty. Check that it is the right file.")
        header, start = head[index], index + 1
    finder = ColumnFinder(request.name, header, head[start:], request.options)
    layout = replace(table.layout, columns=Columns(finder.names))
    try:
        layout = replace(layout, columns=finder.find())
        collector = Collector(request, table.unit)
        collector.notices += [*table.notices, *finder.notices]
        for number, row in enumerate(head[: max(0, start - 1)], 1):
            # A title is narrower than the table; a row as full as the header may be a report out of place.
            if len(header) > 2 and sum(1 for cell in row if cell.strip()) >= len(header):
                collector.note(number, "skipped", "stands above the header")
        widths = [len(row) for row in head[start:] if any(row)]
        reader = _RowReader(layout.columns, header, mode(widths or [0]), collector)
        reader.read(enumerate(chain(head[start:], table.rows), start + 1), table.share_read)
        return collector.finish(layout)
    except TooManyInCase as error:
        raise NeedsChoice(str(error), "case_columns", layout) from None
    except NeedsChoice as choice:
        raise NeedsChoice(str(choice), choice.option, layout) from None


class _RowReader:
    def __init__(self, columns: Columns, header: Row, usual_width: int, collector: Collector) -> None:
        self._usual_width = usual_width
        self._collector, self._header, self._width = collector, list(header), len(header)
        # Each row gets one more, empty cell, which stands in for every column that the table lacks.
        self._index = {name: index for index, name in enumerate(columns.names)} | {"": self._width}
        self._columns = columns
        self._case = [self._index[name] for name in columns.case]
        self._text = [self._index[name] for name in columns.text]
        self._full_text = next((self._index[name] for name in columns.text if key(name) == FULL_TEXT), None)
        self._label_cells = [self._index[name] for name in columns.labels.values()]
        self._single = [
            self._index[name]
            for name in (columns.report, columns.date, columns.order, columns.title, columns.split)
        ]
        self._patient, self._tumour = self._index[columns.patient], self._index[columns.tumour]
        # Reports with the same labels share one mapping.
        self._labels = lru_cache(maxsize=4096)(self._read_labels)
        self._data_rows = 0
        self._misshapen: list[int] = []
        self._stray_lines: list[int] = []

    def read(self, rows: Iterator[tuple[int, Row]], share_read: Callable[[], float]) -> None:
        collector = self._collector
        blank_from = 0
        for number, row in rows:
            if number % 128 == 0:
                collector.advance(share_read())
            if not any(map(str.strip, row)):
                blank_from = blank_from or number
                continue
            # Blank rows at the very end are not worth listing: a spreadsheet can have a million.
            for blank in range(blank_from or number, number):
                collector.note(blank, "skipped", BLANK)
            blank_from = 0
            self._read_row(number, list(row))
            if collector.has_enough:
                break
        if len(self._misshapen) * 10 > self._data_rows:
            raise NeedsChoice(
                f"{collector.request.name}: {collector.place(self._misshapen[0])} does not have the header's "
                f"{self._width} cells. Export it with quotes around the text, or choose another separator.",
                "separator",
            )

    def _read_row(self, number: int, row: list[str]) -> None:
        note = self._collector.note
        if row[1:] == self._header[1:] and row[0].lstrip("\ufeff") == self._header[0]:
            note(number, "repeated", "repeats the header; left out")
            return
        if self._is_no_report(row):
            note(number, "skipped", "is a total, a rule or a remark, not a report")
            return
        if len(row) == 1 < self._width:
            # At the end these are remarks; before another row, more likely a text's unquoted lines.
            self._stray_lines.append(number)
            note(number, "skipped", f"has one cell where the header has {self._width}")
            return
        self._misshapen += self._stray_lines
        self._stray_lines.clear()
        self._data_rows += 1
        if len(row) != self._width:
            if any(map(str.strip, row[self._width :])):
                self._misshapen.append(number)
                note(number, "skipped", f"has {len(row)} cells where the header has {self._width}")
                return
            if len(row) > max(self._width, self._usual_width):
                note(number, "doubtful", "has more cells than the other rows, so they may have shifted; kept")
            if any(map(str.strip, self._header[len(row) :])):
                note(number, "doubtful", f"has only {len(row)} of the header's {self._width} cells; kept")
            row = (row + [""] * self._width)[: self._width]
        row.append("")
        self._collector.add(self._draft(number, row))

    def _is_no_report(self, row: list[str]) -> bool:
        texts = [row[index] for index in self._text if index < len(row) and len(row) > 1]
        if self._width == 1 or any(map(_LETTER.search, texts)):
            return False
        filled = [cell.strip() for cell in row if cell.strip()]
        if _RULE.fullmatch("".join(filled)) or _TOTAL.fullmatch(" ".join(filled)):
            return True
        if any(map(str.strip, texts)):
            return False
        return len(filled) <= 2 and _FOOTER.match(filled[0]) is not None

    def _draft(self, number: int, row: list[str]) -> Draft:
        report, date, order, title, split = (_value(row[index]) for index in self._single)
        return Draft(
            number,
            self._data_rows - 1,
            self._read_text(number, row),
            self._read_case(number, row),
            report,
            date,
            order,
            title,
            usual_split(split),
            _value(row[self._patient]),
            _value(row[self._tumour]),
            self._labels(tuple(row[index] for index in self._label_cells)),
            tuple("" if index in self._text else cell for index, cell in enumerate(row[:-1])),
        )

    def _read_labels(self, cells: tuple[str, ...]) -> Mapping[str, str]:
        return usual_labels(zip(self._columns.labels, cells, strict=True))

    def _read_text(self, number: int, row: list[str]) -> str:
        parts = [row[index] for index in self._text if row[index].strip() not in NO_VALUE]
        if any(len(part) == _EXCEL_CELL_LIMIT for part in parts):
            self._collector.note(number, "doubtful", "fills a whole Excel cell, so it may be cut short; kept")
        if self._full_text is not None and (full := row[self._full_text]) in parts:
            # The full text often repeats the sections.
            parts = [part for part in dict.fromkeys(parts) if part == full or part.strip() not in full]
        return "\n\n".join(parts)

    def _read_case(self, number: int, row: list[str]) -> tuple[str, ...]:
        case = tuple(_value(row[index]) for index in self._case)
        if any(map(_ROUNDED_ID.fullmatch, case)):
            raise InputError(
                f"{self._collector.request.name}: a spreadsheet has rounded the case id of "
                f"{self._collector.place(number)} (as in 1.23E+11), so different patients would merge. "
                "Export it again with the ids as text."
            )
        if all(case):
            return case
        identifying = (part for part, name in zip(case, self._columns.case, strict=True) if _identifies(name))
        if any(identifying):
            self._collector.note(number, "doubtful", "lacks part of its case id; kept under the rest")
            return case
        self._collector.note(number, "doubtful", "has no case id; kept as a case of its own")
        return ()


def _identifies(column: str) -> bool:
    return key(column) not in (*REGISTRY, *TUMOUR)


def _value(cell: str) -> str:
    cell = cell.strip()
    if not cell.isascii():  # An id that looks the same must be the same.
        cell = unicodedata.normalize("NFKC", cell)
    if cell.startswith('="') and cell.endswith('"'):  # How exports make Excel keep leading zeros.
        cell = cell[2:-1]
    return "" if cell in NO_VALUE else cell
