"""Parquet files, and the Arrow-compatible tables of a Python program."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from casescope.errors import InputError, refusing_damage
from casescope.readers.formats.columns import Cells
from casescope.readers.formats.table import InputTable, cell_text
from casescope.readers.formats.text_file import LONGEST_LINE
from casescope.readers.reading import ReadContext

MAGIC = b"PAR1\x15"
_KIND = "Parquet file"


def table(reading: ReadContext) -> InputTable:
    import pyarrow.parquet as pq

    reading.describe(format="Parquet")
    with refusing_damage(reading.name, _KIND):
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
        column = "".join(re.findall("for column (.+) with", str(error))[:1])  # The rest may quote a report.
        cause = (
            f"Its column {column} mixes types. Give it one."
            if column
            else "Give a path, or a table such as a DataFrame."
        )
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
    with refusing_damage(reading.name, _KIND):
        for batch in batches(reading, [reading.path]):
            yield from zip(*map(texts, batch.columns), strict=True)
