"""Cells to rows: what every table format shares."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, chain, islice
from statistics import mode

from casescope.cases import Status, Version
from casescope.errors import InputError
from casescope.output import NO_VALUE
from casescope.readers import names
from casescope.readers.decoding import decode
from casescope.readers.formats.columns import HEAD_ROWS, Cells, ColumnFinder, find_header
from casescope.readers.labels import usual_labels, usual_split
from casescope.readers.names import NO_ID
from casescope.readers.options import NeedsChoice
from casescope.readers.patients import person_reader
from casescope.readers.reading import BLANK, ReadContext, Row
from casescope.readers.versions import titled

_EXCEL_CELL_LIMIT = 32_767
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[Ee]\+(?:0[7-9]|[1-9]\d)")
# A table need not be in the order of issue. Only a retraction keeps its place, as a result may be sent anew.
_STAGES = {"retracted": 0, "preliminary": 1, "final": 2, "corrected": 3}
_LETTER = re.compile(r"[^\W\d_]")
_RULE_OR_TOTAL = re.compile(r"[-=_+:\s]*|(?:grand )?totals?:?[\d\s.,]*", re.IGNORECASE)
_FOOTER = re.compile(
    r"#|\x1a|```|[-=_*+]{3}|\(?\d[\d,]* (?:rows?|records?|reports?)\b"
    r"|(?:(?:grand )?total|sum|count|end of|page|source|notes?|generated|exported|printed|prepared)\b"
    r"|confidential\b|completion time",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class InputTable:
    cells: Iterator[Cells]
    """Every row from the first, titles and blank ones included."""
    header: Cells | None = None
    """Given by formats that name their columns; else it is looked for among the rows."""
    count: Callable[[], int] = int
    """How many rows that are not empty it has at least, as far as that is quick to say."""
    lists: Collection[str] = ()
    """The columns in which a cell is a list, whose items became its lines."""


def cell_text(value: object) -> str:
    """A typed cell as the text that a CSV would hold."""
    match value:
        case str():
            return value
        # An id in a column of floats is 12, not 12.0. From 2**53 on, it has lost digits and stays 1.2e+16.
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        case Decimal():
            return str(int(value)) if value == value.to_integral_value() else f"{value:f}".rstrip("0")
        case datetime() if value.time() == time() and not value.tzinfo:
            return value.date().isoformat()
        case date():
            return value.isoformat()
        case bytes():
            return decode(value, "A binary cell")
        case list():
            return "\n".join(map(cell_text, value))
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value)


class TableReader:
    def __init__(self, reading: ReadContext, table: InputTable) -> None:
        head = list(islice(table.cells, HEAD_ROWS))
        header, start = table.header, 0
        if header is None:
            if (index := find_header(head, reading.options)) is None:
                raise reading.empty()
            header, start = head[index], index + 1
        for number, row in enumerate(head[: max(0, start - 1)], 1):
            # A title is narrower than the table; a row as full as the header may be a report out of place.
            if len(header) > 2 and sum(1 for cell in row if cell.strip()) >= len(header):
                raise InputError(
                    f"{reading.name}: {reading.place(number)} stands above the header, and may be a report. "
                    "Move it below the header, or delete it."
                )
        self.finder = ColumnFinder(reading, header, head[start:])
        self.body = enumerate(chain(head[start:], table.cells), start + 1)
        self._reading, self._table, self._header = reading, table, list(header)
        self._above = sum(map(any, head[:start]))
        sample = [row for row in head[start:] if len(row) == len(header)]
        self._kinds = [{_kind(row[at]) for row in sample} for at in range(len(header))]
        self._usual_width = mode([len(row) for row in head[start:] if any(row)] or [0])

    def rows(self) -> Iterator[Row]:
        reading, columns = self._reading, self.finder.find()
        reading.describe(columns=columns)
        if not columns.line and reading.head is None:
            reading.check_count(self._table.count() - self._above)
        # Each row gets one more, empty cell, which stands in for every column that the table lacks.
        index = {name: at for at, name in enumerate((*columns.names, ""))}
        case, text = [index[name] for name in columns.case], [index[name] for name in columns.text]
        labels = [index[name] for name in columns.labels.values()]
        single = (columns.report, columns.date, columns.order, columns.title, columns.split, columns.patient)
        details = [index[name] for name in (*single, columns.tumour, columns.line)]
        full_text = next((index[name] for name in columns.text if names.key(name) == names.FULL_TEXT), -1)
        statuses = [(name, index[name]) for name in columns.names if name in names.STATUS]
        # Rows with one id may be a report's specimens or sections, which some other cell tells apart.
        scope = [index[name] for name in (columns.title, columns.order, *self.finder.others)]
        person = person_reader(columns.names)
        # Reports with the same labels share one mapping.
        shared = lru_cache(maxsize=4096)(lambda cells: usual_labels(zip(columns.labels, cells, strict=True)))
        for number, cells in self._data(text):
            parts = {at: self._text(number, cells[at]) for at in text if cells[at].strip() not in NO_VALUE}
            if len(parts) > 1 and full_text in parts:  # It often repeats the sections.
                full = parts[full_text]
                parts = {
                    at: each for at, each in parts.items() if at == full_text or each.strip() not in full
                }
            if self.finder.is_redcap and text and not parts:  # The row of another form.
                reading.data_rows += 1
                continue
            row = reading.row(number, "\n\n".join(parts.values()), self._case(number, cells, case))
            if len(text) > 1 and not columns.line:
                lengths = (len(part) - part.count("\r\n") + 2 for part in parts.values())
                headings = (columns.names[at] for at in parts)
                row.columns = tuple(zip(accumulate(lengths, initial=0), headings, strict=False))
            values = [_value(cells[at]) for at in details]
            row.id, row.date, row.order, row.title, split, row.patient, row.tumour, line = values
            row.split, row.labels = usual_split(split), shared(tuple([cells[at] for at in labels]))
            row.cells = tuple(["" if at in text else cell for at, cell in enumerate(cells[:-1])])
            row.person = person(row.patient, cells)
            row.line = line.partition(".0")[0] if columns.line else None
            if statuses and (status := _status(tuple([(name, cells[at]) for name, at in statuses]))):
                row.version = Version(row.id, tuple([cells[at] for at in scope]), status, _STAGES[status])
                row.title = titled(row.title, status)
                row.text = "" if status == "retracted" else row.text
            yield row

    def _data(self, text: list[int]) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold reports, each as wide as the header and one more."""
        reading, header, width = self._reading, self._header, len(self._header)
        blank_from = 0
        for number, cells in self.body:
            if not any(map(str.strip, row := list(cells))):
                blank_from = blank_from or number
                reading.check_count((number - blank_from) // 3)
                continue
            # Blank rows at the very end are not worth listing: a spreadsheet can have a million.
            for blank in range(blank_from or number, number):
                reading.note(blank, "skipped", BLANK)
            blank_from = 0
            if row[1:] == header[1:] and row[0].lstrip("\ufeff") == header[0]:
                reading.note(number, "repeated", "repeats the header; left out")
            elif width > 1 and _is_remark(row, [row[at] for at in text if at < len(row) > 1]):
                reading.note(number, "skipped", "is a total, a rule or a remark, not a report")
            elif len(row) == 1 < width or any(map(str.strip, row[width:])) or self._has_shifted(row, text):
                yield number, [*self._rejoined(number, row, text), ""]
            else:
                yield number, [*(row if len(row) == width else self._fitted(number, row)), ""]

    def _fits(self, cells: list[str], text: list[int]) -> bool:
        return all(at in text or not cell or _kind(cell) in self._kinds[at] for at, cell in enumerate(cells))

    def _has_shifted(self, row: list[str], text: list[int]) -> bool:
        """Its spare cells are empty, but so may its last ones have been."""
        width = len(self._header)
        return len(row) > max(width, self._usual_width) and not self._fits(row[:width], text)

    def _rejoined(self, number: int, row: list[str], text: list[int]) -> list[str]:
        """A row whose text holds an unquoted separator, if no other of its cells could."""
        reading, width, separator = self._reading, len(self._header), self._reading.layout.separator
        spare = len(row) - width + 1
        readings = {
            at: [*row[:at], separator.join(row[at : at + spare]), *row[at + spare :]]
            for at in range(width if separator and spare > 1 else 0)
        }
        fitting = [at for at, cells in readings.items() if self._fits(cells, text)]
        if len(fitting) != 1 or fitting[0] not in text:
            message = f"{reading.name}: {reading.place(number)} does not have the header's {width} cells."
            if not separator:
                raise InputError(f"{message} Give every column a name.")
            advice = (
                "Correct or delete it, export it with quotes around the text, or choose another separator"
            )
            raise NeedsChoice(f"{message} {advice}.", "separator")
        reading.note(number, "doubtful", "has a separator in its text, and no quotes; read as one text")
        return readings[fitting[0]]

    def _fitted(self, number: int, row: list[str]) -> list[str]:
        note, width = self._reading.note, len(self._header)
        if len(row) > max(width, self._usual_width):
            note(number, "doubtful", "has more cells than the other rows, so they may have shifted; kept")
        if any(map(str.strip, self._header[len(row) :])):
            note(number, "doubtful", f"has only {len(row)} of the header's {width} cells; kept")
        return (row + [""] * width)[:width]

    def _text(self, number: int, cell: str) -> str:
        if len(cell) == _EXCEL_CELL_LIMIT:
            self._reading.note_unread(number, "fills a whole Excel cell, so it may be cut short; kept")
        # The markup of a report in several rows is read once they are joined.
        return cell if self._reading.layout.columns.line else self._reading.plain(cell, number)

    def _case(self, number: int, cells: list[str], places: list[int]) -> tuple[str, ...]:
        reading, case = self._reading, tuple([_value(cells[at]) for at in places])
        if any(map(_ROUNDED_ID.fullmatch, case)):
            raise InputError(
                f"{reading.name}: a spreadsheet has rounded the case id of {reading.place(number)} to fewer "
                "digits, so different patients would merge. Export it again with the ids as text."
            )
        if len(case) == 1 and case[0].strip("0") and NO_ID.fullmatch(case[0]):
            case = ("",)
        if all(case):
            return case
        parts = zip(case, reading.layout.columns.case, strict=True)
        if any(part for part, name in parts if name not in names.REGISTRY and name not in names.TUMOUR):
            reading.note(number, "doubtful", "lacks part of its case id; kept under the rest")
            return case
        reading.note(number, "doubtful", "has no case id; kept as a case of its own")
        return ()


@lru_cache(maxsize=256)
def _status(cells: tuple[tuple[str, str], ...]) -> Status | None:
    """From the names and cells of a row's status columns."""
    codes = names.STATUS_CODES
    said = [codes.get(cell.strip(), cell) if name in names.CODED_STATUS else cell for name, cell in cells]
    return next((status for status, words in names.STATUSES.items() if any(map(words.rank, said))), None)


def _kind(cell: str) -> tuple[bool, ...]:
    """Enough to tell an id or a date from words."""
    return " " in cell, bool(_LETTER.search(cell)), any(map(str.isdigit, cell))


def _is_remark(row: list[str], texts: list[str]) -> bool:
    if any(map(_LETTER.search, texts)):
        return False
    filled = [cell.strip() for cell in row if cell.strip()]
    is_footer = len(filled) <= 2 and not any(map(str.strip, texts)) and _FOOTER.match(filled[0])
    return bool(is_footer or _RULE_OR_TOTAL.fullmatch(" ".join(filled)))


def _value(cell: str) -> str:
    cell = cell.strip()
    if not cell.isascii():  # An id that looks the same must be the same.
        cell = unicodedata.normalize("NFKC", cell)
    if cell.startswith('="') and cell.endswith('"'):  # How exports make Excel keep leading zeros.
        cell = cell[2:-1]
    return "" if cell in NO_VALUE else cell
