"""Parquet tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from casescope import limits
from casescope.readers.cells import cell_text
from casescope.readers.columns import Row
from casescope.readers.imported import Import, Layout
from casescope.readers.request import Request, refusing_damage
from casescope.readers.table import Table, read_table

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

PARQUET_MAGIC = b"PAR1"
# Few enough that a batch of the longest reports fits in memory.
_BATCH_ROWS = 128


def read_parquet(request: Request) -> Import:
    import pyarrow.parquet as pq

    with request.path.open("rb") as stream:
        with refusing_damage(request.name, "Parquet file"):
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            header = file.schema_arrow.names
            _check_limits(file.metadata, request)
        rows = _Rows(file, request)
        return read_table(Table(Layout("Parquet"), iter(rows), rows.share_read, header), request)


def _check_limits(metadata: "pq.FileMetaData", request: Request) -> None:
    request.check_count(metadata.num_rows)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    request.check_size(sum(group.total_byte_size for group in groups))
    if any(
        group.total_byte_size > 32 * limits.MAX_REPORT_CHARACTERS * (group.num_rows or 1) for group in groups
    ):
        raise request.too_long("a row")


class _Rows:
    def __init__(self, file: "pq.ParquetFile", request: Request) -> None:
        self._file, self._request, self._done = file, request, 0

    def share_read(self) -> float:
        return self._done / max(1, int(self._file.metadata.num_rows))

    def __iter__(self) -> Iterator[Row]:
        with refusing_damage(self._request.name, "Parquet file"):
            for batch in self._file.iter_batches(batch_size=_BATCH_ROWS, use_threads=False):
                self._done += batch.num_rows
                yield from zip(*map(_texts, batch.columns), strict=True)


def _texts(column: "pa.Array") -> list[str]:
    import pyarrow as pa

    if pa.types.is_timestamp(column.type):
        # Python's datetime has no nanoseconds, and refuses to drop them itself.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return list(map(cell_text, column.to_pylist()))
