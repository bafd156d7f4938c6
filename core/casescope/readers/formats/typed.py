"""Tables whose cells have types: Excel workbooks, Parquet files, and a Python program's Arrow tables."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from casescope.errors import InputError, refusing_damage
from casescope.readers import names
from casescope.readers.formats.columns import HEAD_ROWS, Cells, find_header, known_names
from casescope.readers.formats.table import InputTable, cell_text
from casescope.readers.formats.text_file import LONGEST_LINE
from casescope.readers.options import NeedsChoice
from casescope.readers.reading import ReadContext

PARQUET_MAGIC = b"PAR1\x15"
_PARQUET = "Parquet file"
_WORKBOOK = "Excel workbook"
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_LAST_ROW = 1_048_576


def parquet_table(reading: ReadContext) -> InputTable:
    import pyarrow.parquet as pq

    reading.describe(format="Parquet")
    with refusing_damage(reading.name, _PARQUET):
        metadata = pq.read_metadata(reading.path)
        schema = metadata.schema.to_arrow_schema().empty_table().flatten().schema
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    reading.check_size(sum(group.total_byte_size for group in groups))
    if any(each.total_byte_size > LONGEST_LINE * (each.num_rows or 1) for each in groups):
        raise reading.too_long("a row")
    return InputTable(_rows(reading), schema.names, lambda: int(metadata.num_rows), _lists(schema))


def in_memory(reading: ReadContext, source: object) -> InputTable:
    import pyarrow as pa

    reading.describe(format="table in memory")
    try:
        whole = pa.table(source).flatten()
    except (pa.ArrowException, TypeError, ValueError) as error:
        cause = "Give a path, or a table such as a DataFrame."
        if column := re.search("for column (.+) with", str(error)):  # The rest may quote a report.
            cause = f"Its column {column[1]} mixes types. Give it one."
        raise InputError(f"This {type(source).__name__} cannot be read. {cause}") from None
    whole = whole.drop_columns([name for name in whole.column_names if name.startswith("__index_level")])
    rows = (row for batch in whole.to_batches(128) for row in zip(*map(texts, batch.columns), strict=True))
    return InputTable(rows, whole.column_names, lambda: len(whole), _lists(whole.schema))


def batches(reading: ReadContext, paths: list[Path]) -> Iterator[Any]:
    """Arrow tables, in which a structure's fields are columns. Even the longest reports fit in memory."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    total, done, size = sum(pq.read_metadata(path).num_rows for path in paths) or 1, 0, 0
    for path in paths:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            for batch in file.iter_batches(batch_size=128, use_threads=False):
                done, size = done + batch.num_rows, size + batch.nbytes
                reading.advance(done / total)
                reading.check_size(size, done / total)
                yield pa.table(batch).flatten()


def texts(column: Any) -> list[str]:
    import pyarrow as pa

    kind = getattr(column.type, "value_type", column.type)
    if pa.types.is_timestamp(column.type):  # Python's datetime has no nanoseconds, and refuses to drop them.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    elif pa.types.is_nested(kind) or pa.types.is_map(column.type) or getattr(kind, "unit", "") == "ns":
        return [""] * len(column)  # No report is in these.
    elif column.type.num_fields and pa.types.is_floating(kind):
        return [""] * len(column)  # Nor in a vector.
    return list(map(cell_text, column.to_pylist()))


def _lists(schema: Any) -> list[str]:
    return [field.name for field in schema if field.type.num_fields]


def _rows(reading: ReadContext) -> Iterator[Cells]:
    with refusing_damage(reading.name, _PARQUET):
        for batch in batches(reading, [reading.path]):
            yield from zip(*map(texts, batch.columns), strict=True)


class _CancellableFile(io.FileIO):
    """Lets the user give up while openpyxl loads all of a workbook's strings."""

    def __init__(self, reading: ReadContext) -> None:
        super().__init__(reading.path)
        self.reading, self.share = reading, 0.0

    def read(self, size: int | None = -1, /) -> bytes:
        self.reading.advance(self.share)
        return super().read(size)


def workbook_cells(reading: ReadContext) -> Iterator[Cells]:
    import openpyxl

    # It warns of every feature that it drops, none of which holds a report.
    warnings.filterwarnings("ignore", module="openpyxl")
    with _CancellableFile(reading) as stream, refusing_damage(reading.name, _WORKBOOK):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            lengths = {sheet.title: sheet.max_row or 0 for sheet in book.worksheets}
            heads = {sheet.title: list(islice(_ragged_rows(sheet), HEAD_ROWS)) for sheet in book.worksheets}
            reading.describe(format=_WORKBOOK, sheets=tuple(heads))
            reading.describe(sheet=(title := _choose_sheet(heads, reading)))
            # Further right than the first rows, there can only be remarks without a header.
            width = max(map(len, heads[title]), default=0)
            for number, row in enumerate(_ragged_rows(book[title]), 1):
                stream.share = number / max(lengths[title], number)
                yield (row + [""] * width)[:width]


def _ragged_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs declare a size of one cell, which would hide the rest.
    return ([_excel_text(cell) for cell in row] for row in islice(sheet.iter_rows(), _LAST_ROW))


def _excel_text(cell: Any) -> str:
    text = cell_text(cell.value)
    if isinstance(cell.value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    # Excel keeps 15 digits. A longer number is shown as rounded, so that it passes for no id.
    if re.fullmatch(r"\d{15}0+", text):
        return f"{int(text):.14E}"
    # The number 42 in the format 00000 is the id 00042 to whoever looks at the sheet.
    is_padded = text.isdigit() and re.fullmatch("0+", cell.number_format or "")
    return text.zfill(len(cell.number_format)) if is_padded else text


def _choose_sheet(heads: dict[str, list[list[str]]], reading: ReadContext) -> str:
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
        raise reading.empty()
    if len(found) != 1:
        raise NeedsChoice(f"{reading.name} {problem}. Choose one.", "sheet")
    if not wanted and len(likeness) > 1:
        reading.notice(f"Only the sheet {found[0]} was read.")
    return found[0]
