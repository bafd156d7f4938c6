"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean

from casescope import limits
from casescope.errors import InputError
from casescope.readers import names
from casescope.readers.formats.columns import HEAD_ROWS, Cells, find_header, known_names
from casescope.readers.formats.table import InputTable
from casescope.readers.formats.text_file import TextFile

SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|"}
SUFFIXES = {".csv", ".tsv", ".psv", ".tab"}
_NO_SEPARATOR = "\x1f"
_FORMATS = {",": "CSV", ";": "CSV", "\t": "TSV", "|": "pipe-separated table"}
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_MOST_CELLS = 100_000
_POSSIBLE, _SURE = 1, 2
_ID = re.compile(r"[A-Za-z-]{0,9}\d{2}[\w-]*")


@dataclass(frozen=True)
class Dialect:
    separator: str
    declared: bool = False
    """The first line is Excel's `sep=`, not a row."""
    quote: str | None = '"'
    escape: str | None = None
    padded: bool = False
    """Spaces stand between a separator and the quote that opens a cell."""

    def parse(self, lines: Iterable[str], *, strict: bool = True) -> Iterator[list[str]]:
        # The limit is the process's own, and far below a long report unless raised.
        csv.field_size_limit(max(csv.field_size_limit(), 8 * limits.MAX_REPORT_CHARACTERS))
        return csv.reader(
            islice(lines, int(self.declared), None),
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=self.padded,
            strict=strict,
        )


def sniff(file: TextFile) -> Dialect | None:
    """How cells are separated; None if this is no table. csv.Sniffer would go by the commas in the prose."""
    options, declaration = file.reading.options, _DECLARATION.match(file.head)
    chosen = options.separator or (declaration and declaration[1])
    separators = [_checked_separator(chosen)] if chosen else [_NO_SEPARATOR, *SEPARATORS.values()]
    fit = max((_Fit(Dialect(each, bool(declaration)), file) for each in separators), key=lambda fit: fit.rank)
    suffixes = {suffix.lower() for suffix in file.reading.path.suffixes[-2:]}
    if not (chosen or options.text_columns or options.embeddings or suffixes & SUFFIXES or fit.is_table()):
        return None
    padded = len(fit.header) > 1 and all(cell.startswith(" ") for cell in fit.header[1:] if cell)
    return replace(fit.dialect, quote="'" if fit.all_cells(r"'.*'") else '"', padded=padded)


def table(file: TextFile, dialect: Dialect) -> InputTable:
    separator = dialect.separator.replace(_NO_SEPARATOR, "")
    file.reading.describe(format=_FORMATS.get(separator, "table"), separator=separator)
    lines = file.survey()
    file.notice_guess()

    def count() -> int:
        # Reports have many lines each, so the head shows whether counting is worth a pass of its own.
        first_rows = list(dialect.parse(io.StringIO(file.head), strict=False))
        if 2 * lines * len(first_rows) < limits.MAX_REPORTS * max(1, file.head.count("\n")):
            return 0
        rows = filter(any, dialect.parse(file.lines(), strict=False))
        return sum(1 for _ in islice(rows, limits.MAX_REPORTS + HEAD_ROWS + 1))

    return InputTable(_rows(file, dialect), count=count)


def _rows(file: TextFile, dialect: Dialect) -> Iterator[Cells]:
    reading, number = file.reading, 0
    try:
        for row in dialect.parse(file.lines()):
            if len(row) > _MOST_CELLS:
                cells = f"row {number + 1} has more than {_MOST_CELLS:,} cells"
                raise InputError(f"{reading.name}: {cells}. Check that the file has a line for each report.")
            if likeness := _likeness_to_rows(row, dialect.separator):
                if likeness == _SURE:
                    raise csv.Error
                reading.note(number + 1, "doubtful", "may hold another row, between stray quotes; kept")
            if (number := number + 1) % 128 == 0:
                file.advance()
            yield row
        return
    except csv.Error as error:
        if "field limit" in str(error):
            raise reading.too_long(f"row {number + 1}") from None
    # Databases write \" for a quote, or never quote at all. Such a reading must fit every row.
    others = {replace(dialect, escape="\\"): "Backslashes were read as escapes."} if dialect.quote else {}
    if dialect.separator in "\t|" and dialect.quote:
        others[replace(dialect, quote=None)] = "Quotation marks were read as part of the text."
    for other, notice in others.items():
        if other != dialect and _fits_every_row(file, other):
            reading.notice(notice)
            yield from islice(_rows(file, other), number, None)
            return
    raise InputError(
        f"{reading.name}: row {number + 1} has a quotation mark that is not closed or not doubled, "
        "or the file is cut short. Correct that row, or export the file again."
    )


def _likeness_to_rows(row: Cells, separator: str) -> int:
    """How sure it is that two stray quotes made one of these cells out of several rows."""
    return max([_cell_likeness(row, at, separator) for at, cell in enumerate(row) if "\n" in cell], default=0)


def _cell_likeness(row: Cells, at: int, separator: str) -> int:
    """Such a cell's last line begins as this row does."""
    cell, before, after = row[at], row[:at], row[at + 1 :]
    last = cell[cell.rfind("\n") + 1 :]
    if len(row) < 2 or last.count(separator) < at or cell.count(separator, 0, cell.find("\n")) < len(after):
        return 0
    if not before:  # Then its first line ends as this row does.
        last, before = cell.partition("\n")[0][::-1], [each[::-1] for each in reversed(after)]
    *theirs, rest = last.split(separator, len(before))
    shapes = [(_shape(ours), _shape(its)) for ours, its in zip(before, theirs, strict=True)]
    if any(ours[:1] == "0" and its and ours[:2] != its[:2] for ours, its in shapes[1:]):
        return 0
    if shapes[0][0] != shapes[0][1]:  # One file can have ids of several forms.
        return _POSSIBLE if _ID.fullmatch(theirs[0]) else 0
    is_prose = rest[:1].isspace() or theirs[0][:1].isspace() or rest[:1].isdigit()
    # One line of a scanned report can look like "61,," by chance. A date cannot, nor can all its lines.
    has_date = any(ours == its and ours.count("0") > 2 for ours, its in shapes[1:])
    lines = cell.split("\n")[slice(1, None) if at else slice(-1)]
    are_rows = has_date or all(line.count(separator) >= len(before) for line in lines if line)
    return _SURE if are_rows and (len(before) > 1 or not is_prose) and '"' not in cell else _POSSIBLE


def _shape(cell: str) -> str:
    return re.sub(r"[^\W\d]", "a", re.sub(r"\d+", "0", cell))


def _fits_every_row(file: TextFile, dialect: Dialect) -> bool:
    fit = _Fit(dialect, file)
    rows = islice(filter(any, dialect.parse(file.lines())), fit.titles, file.reading.head)
    try:
        return not fit.header[0].startswith('"') and all(
            len(row) == len(fit.header) and _likeness_to_rows(row, dialect.separator) != _SURE for row in rows
        )
    except (csv.Error, IndexError):
        return False


def _checked_separator(separator: str) -> str:
    separator = SEPARATORS.get(separator.lower(), "\t" if separator == "\\t" else separator)
    if len(separator) != 1 or separator in "\"'\\\r\n":
        raise InputError(
            f"{separator!r} cannot separate cells. Give one character, or {', '.join(SEPARATORS)}."
        )
    return separator


class _Fit:
    """How well a separator explains the first rows."""

    def __init__(self, dialect: Dialect, file: TextFile) -> None:
        rows = list(filter(any, islice(dialect.parse(io.StringIO(file.head), strict=False), HEAD_ROWS)))
        self.dialect, self.titles = dialect, find_header(rows, file.reading.options) or 0
        self.header, *self._body = rows[self.titles :] or [[]]
        self._regular = fmean([len(row) == len(self.header) for row in self._body] or [0])
        known = known_names(self.header, file.reading.options)
        self.rank = known, len(self.header) > 1 and self._regular > 0.5, len(self.header)

    def all_cells(self, pattern: str) -> bool:
        return bool(self.header) and all(re.fullmatch(pattern, cell.strip()) for cell in self.header)

    def is_table(self) -> bool:
        """On its content alone. A report can hold commas, tabs and small tables."""
        header, rows = self.header, len(self._body)
        if not self.all_cells(r"[^:]{0,80}"):
            return False
        if any(cell in names.SURELY_TEXT for cell in header):
            return len(header) > 1 or not self.titles
        if self.rank[0] > 2 and len(header) in map(len, self._body) and not self.titles:
            return True
        if self._regular < 0.8 or rows <= self.titles or len(header) < 2:
            return False
        spaced = any(cell.startswith(" ") for cell in header)
        return any(cell in names.CASE for cell in header) or (rows > 1 and not spaced and not self.titles)
