"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from casescope import limits
from casescope.errors import InputError
from casescope.readers import names
from casescope.readers.columns import Row, find_header, known_names
from casescope.readers.imported import Import, Layout
from casescope.readers.options import ReadOptions
from casescope.readers.row_ends import RowEnds, count_line_ends
from casescope.readers.table import HEAD_ROWS, Table, read_table
from casescope.readers.text_file import TextFile, bounded_lines

SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|"}
_NO_SEPARATOR = "\x1f"
_FORMATS = {",": "CSV", ";": "CSV", "\t": "TSV", "|": "pipe-separated table"}
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_MOST_CELLS = 100_000
_TABLE_SUFFIXES = {".csv", ".tsv", ".psv", ".tab"}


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


class _BadQuotes(InputError):
    """Another dialect may read the file."""


def sniff(file: TextFile) -> Dialect | None:
    """How the file's cells are separated, or None if it is no table."""
    options = file.request.options
    declaration = _DECLARATION.match(file.head)
    chosen = options.separator or (declaration and declaration[1])
    separators = [_checked_separator(chosen)] if chosen else [_NO_SEPARATOR, *SEPARATORS.values()]
    dialects = [Dialect(separator, declared=bool(declaration)) for separator in separators]
    fits = {dialect: _Fit.of(dialect, file.head, options) for dialect in dialects}
    dialect = max(fits, key=lambda each: fits[each].rank)
    fit = fits[dialect]
    suffixes = {suffix.lower() for suffix in file.request.path.suffixes[-2:]}
    if not (chosen or options.text_columns or suffixes & _TABLE_SUFFIXES or fit.is_table):
        return None
    return replace(
        dialect,
        quote="'" if fit.all_cells(r"'.*'") else '"',
        padded=len(fit.header) > 1 and all(cell.startswith(" ") for cell in fit.header[1:] if cell),
    )


def read_delimited(file: TextFile, dialect: Dialect) -> Import:
    survey_table(file, dialect)
    try:
        return _read(file, dialect)
    except _BadQuotes as refusal:
        # Databases write \" for a quote, or never quote at all. Such a reading must fit every row.
        others = [(replace(dialect, escape="\\"), "Backslashes were read as escapes.")]
        if dialect.separator in "\t|":
            others.append((replace(dialect, quote=None), "Quotation marks were read as part of the text."))
        for other, notice in others:
            if _fits_every_row(file, other):
                return _read(file, other, notice)
        raise InputError(str(refusal)) from None


def rows_of(file: TextFile, dialect: Dialect, lines: Iterable[str]) -> Iterator[list[str]]:
    number = 0
    try:
        for row in dialect.parse(lines):
            number += 1
            if len(row) > _MOST_CELLS:
                raise InputError(
                    f"{file.request.name}: row {number} has more than {_MOST_CELLS:,} cells. "
                    "Check that the file has a line for each report."
                )
            yield row
    except csv.Error as error:
        if "field limit" in str(error):
            raise file.request.too_long(f"row {number + 1}") from None
        raise _BadQuotes(
            f"{file.request.name}: row {number + 1} has a quotation mark that is not closed or not doubled, "
            "or the file is cut short. Correct that row, or export the file again."
        ) from None


def _read(file: TextFile, dialect: Dialect, *notices: str) -> Import:
    separator = "" if dialect.separator == _NO_SEPARATOR else dialect.separator
    layout = Layout(_FORMATS.get(separator, "table"), encoding=file.encoding, separator=separator)
    with file.open() as text:
        rows = rows_of(file, dialect, bounded_lines(text, file.request))
        table = Table(layout, rows, file.share_read, notices=[*file.notices(), *notices])
        return read_table(table, file.request)


def _fits_every_row(file: TextFile, dialect: Dialect) -> bool:
    with file.open() as text:
        rows = islice(rows_of(file, dialect, bounded_lines(text, file.request)), file.request.head)
        try:
            head = list(islice(rows, HEAD_ROWS))
            start = find_header(head, file.request.options) or 0
            header = head[start]
            fits = all(len(row) in (0, len(header)) for part in (head[start:], rows) for row in part)
        except _BadQuotes:
            return False
    return fits and not header[0].startswith('"')


def survey_table(file: TextFile, dialect: Dialect) -> None:
    # Reports have many lines each. If those counted as rows, a large table would be parsed twice.
    count = RowEnds(dialect.separator, dialect.quote).count if dialect.quote else count_line_ends
    file.survey(lambda: _count_rows(file, dialect), count)


def _count_rows(file: TextFile, dialect: Dialect) -> None:
    """Refuse too many reports now, while none is in memory."""
    request = file.request
    reports = 0
    # The encoding may not be settled yet, and counting does not need it to be.
    with file.open(errors="replace") as text:
        try:
            for number, row in enumerate(dialect.parse(bounded_lines(text, request), strict=False)):
                reports += any(row)
                if number % 4096 == 0:
                    request.advance(0)
                    # Blank rows are no reports, but there must be an end to them too.
                    request.check_count(max(reports - HEAD_ROWS, number // 3))
        except csv.Error:
            return  # Reading proper names the row.
    request.check_count(reports - 1 - _Fit.of(dialect, file.head, request.options).titles)


def _checked_separator(separator: str) -> str:
    separator = SEPARATORS.get(separator.lower(), "\t" if separator == "\\t" else separator)
    if len(separator) != 1 or separator in "\"'\\\r\n":
        raise InputError(
            f"{separator!r} cannot separate cells. Give one character, or {', '.join(SEPARATORS)}."
        )
    return separator


@dataclass(frozen=True)
class _Fit:
    """How well a separator explains the first rows."""

    header: Row = ()
    titles: int = 0
    known: int = 0
    rows: int = 0
    regular: float = 0.0
    """The share of the rows below the header that are as wide as it is."""

    @classmethod
    def of(cls, dialect: Dialect, head: str, options: ReadOptions) -> "_Fit":
        rows = list(islice(dialect.parse(io.StringIO(head), strict=False), HEAD_ROWS))
        index = find_header(rows, options)
        if index is None:
            return cls()
        header, body = rows[index], [row for row in rows[index + 1 :] if any(row)]
        regular = sum(len(row) == len(header) for row in body) / max(1, len(body))
        return cls(header, sum(map(any, rows[:index])), known_names(header, options), len(body), regular)

    @property
    def rank(self) -> tuple[int, bool, int]:
        return self.known, len(self.header) > 1 and self.regular > 0.5, len(self.header)

    def all_cells(self, pattern: str) -> bool:
        return bool(self.header) and all(re.fullmatch(pattern, cell.strip()) for cell in self.header)

    @property
    def is_table(self) -> bool:
        """Whether this is a table on its content alone. A report can hold commas, tabs and small tables."""
        keys = {names.key(cell) for cell in self.header}
        if not self.all_cells(r"[^:]{0,80}"):
            return False
        if keys.intersection((*names.TEXT, *names.SECTIONS)):
            return len(self.header) > 1 or not self.titles
        if self.regular < 0.8 or self.rows <= self.titles or len(self.header) < 2:
            return False
        spaced = any(cell.startswith(" ") for cell in self.header)
        return bool(keys.intersection(names.CASE)) or (self.rows > 1 and not spaced and not self.titles)
