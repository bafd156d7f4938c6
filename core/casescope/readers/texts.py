"""Texts to score: a document's, or those in a table's columns. Importing this is cheap."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from casescope.errors import InputError
from casescope.readers.decoding import guess_notices, read_bytes
from casescope.readers.formats.documents import read_document
from casescope.readers.options import NeedsChoice, ReadOptions

_TABLES = {".csv", ".tsv", ".psv", ".tab", ".xlsx", ".parquet", ".json", ".jsonl", ".ndjson"}
_TABLE_START = re.compile(rb'PAR1\x15|(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')


@dataclass(frozen=True)
class TextColumns:
    cells: list[list[str]] = field(repr=False)
    """A list for each name that was asked for."""
    header: tuple[str, ...]
    notices: tuple[str, ...] = ()


def read_text(path: Path, encoding: str | None = None) -> tuple[str, tuple[str, ...]]:
    """With notices. Never its markup. A plain file's line ends are kept as they are."""
    document = read_document(read_bytes(path), path.name, encoding)
    remarks = [f"{path.name} {document.remark}."] if document.remark else []
    return document.text, (*guess_notices(document.encoding, encoding), *remarks)


def is_table(path: Path) -> bool:
    """Plain text may hold commas and tabs, so only its extension makes a file a CSV."""
    if not path.is_file():  # A pipe can be read only once, so it cannot be looked into first.
        return False
    is_named = Path(path.name.lower().removesuffix(".gz")).suffix in _TABLES
    return is_named or bool(_TABLE_START.match(read_bytes(path, 4096)))


def read_columns(path: Path, names: Sequence[str | None], encoding: str | None = None) -> TextColumns:
    """None stands for the table's text column. With one column, a blank row is an empty text."""
    from casescope.readers.formats.table import InputTable, TableReader
    from casescope.readers.read import content_of, explained
    from casescope.readers.reading import ReadContext

    reading = ReadContext(path, ReadOptions(encoding=encoding))
    with explained(reading):
        if not isinstance(table := content_of(reading), InputTable):
            raise InputError(f"{path.name} is not a table. Save it as CSV or JSON Lines.")
        reader = TableReader(reading, table)
        finder = reader.finder
        chosen = [(finder.chosen(name, "text_columns"),) if name else finder.text() for name in names]
        if any(len(each) != 1 for each in chosen):
            raise NeedsChoice(f"{path.name} has several columns of text. Choose one.", "text_columns")
        places = [finder.names.index(name) for [name] in chosen]
        rows = list(reader.body)
    if lists := [name for [name] in chosen if name in table.lists]:
        raise InputError(f"In {path.name}, {lists[0]} holds lists. Give each text a field of its own.")
    if not table.header:  # JSON and Parquet have no rows that are only for the eye.
        filled = [(number, row) for number, row in rows if any(map(str.strip, row))]
        rows = [(number, row or [""]) for number, row in rows if filled and number <= filled[-1][0]]
        if blank := len(rows) - len(filled):
            fate = "scored as empty" if len(finder.names) == 1 else "left out"
            reading.notice(f"Blank rows of {path.name} ({blank:,}) are {fate}.")
        rows = rows if len(finder.names) == 1 else filled
    for number, row in rows:
        if len(row) <= max(places, default=-1) or any(map(str.strip, row[len(finder.names) :])):
            raise InputError(f"{path.name}: row {number} does not have the header's cells. Quote its text.")
    cells = [[reading.plain(row[at], number) for number, row in rows] for at in places]
    return TextColumns(cells, finder.names, tuple(reading.notices))
