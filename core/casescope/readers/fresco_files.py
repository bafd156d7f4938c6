"""The two layouts of a FrESCO data folder, read into the same columns."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from casescope.arrays import Ints
from casescope.errors import InputError
from casescope.readers.cells import cell_text
from casescope.readers.delimited import Dialect, rows_of, survey_table
from casescope.readers.request import Request, refusing_damage
from casescope.readers.text_file import TextFile, bounded_lines

if TYPE_CHECKING:
    import pyarrow as pa

CSV_DATA = "data_fold0.csv"
BARDI_DATA = "bardi_processed_data.parquet"
IDS = "X"


@dataclass(frozen=True)
class FolderData:
    ids: list[Ints]
    """Each row's word ids."""
    columns: dict[str, Sequence[str]]
    """The other columns, as text."""
    is_bardi: bool


def data_files(folder: Path) -> list[Path]:
    """Empty if this is no data folder."""
    for name in (CSV_DATA, BARDI_DATA):
        if (folder / name).is_file():
            return [folder / name]
    return sorted(folder.glob("*.parquet")) if (folder / "id_to_label.json").is_file() else []


def read_data(request: Request) -> FolderData:
    files = data_files(request.path)
    if files[0].name == CSV_DATA:
        return _read_csv(replace(request, path=files[0]))
    with refusing_damage(", ".join(file.name for file in files), "Parquet file from bardi"):
        return _read_parquet(files, request)


def _read_csv(request: Request) -> FolderData:
    file, dialect = TextFile(request), Dialect(",")
    survey_table(file, dialect)
    ids: list[Ints] = []
    kept: list[list[str]] = []
    with file.open() as text:
        rows = filter(None, rows_of(file, dialect, bounded_lines(text, request)))
        header = next(rows, [])
        if IDS not in header:
            raise _no_ids(request.name)
        position = header.index(IDS)
        for number, row in enumerate(islice(rows, request.head), 2):
            if number % 256 == 0:
                request.advance(0.6 * file.share_read())
            if len(row) != len(header):
                raise InputError(
                    f"{request.name}: row {number} has {len(row)} cells where the header has {len(header)}. "
                    "Copy the folder again."
                )
            ids.append(_parse_ids(row.pop(position), request.name, number))
            kept.append(row)
    header.pop(position)
    return FolderData(ids, dict(zip(header, zip(*kept, strict=True), strict=False)), is_bardi=False)


def _parse_ids(cell: str, name: str, number: int) -> Ints:
    try:
        ids = np.array(json.loads(cell))
        if ids.ndim == 1 and (ids.dtype.kind == "i" or ids.size == 0):
            return ids.astype(np.int64, copy=False)
    except (ValueError, RecursionError):
        pass
    raise InputError(f"{name}: {IDS} in row {number} is not a list of word ids. Prepare the folder again.")


def _read_parquet(files: list[Path], request: Request) -> FolderData:
    import pyarrow as pa
    import pyarrow.parquet as pq

    described = [pq.read_metadata(file) for file in files]
    total = sum(metadata.num_rows for metadata in described)
    request.check_count(total)
    ids: list[Ints] = []
    columns: dict[str, list[str]] = {}
    size = 0
    for batch in _batches(files):
        if IDS not in batch.schema.names:
            raise _no_ids(files[0].name)
        size += batch.nbytes
        lists = batch.column(IDS)
        # bardi encodes a report without words as [null].
        flat = lists.flatten().cast(pa.int64())
        present = np.concatenate([[0], np.cumsum(flat.is_valid().to_numpy(zero_copy_only=False))])
        ends = present[np.cumsum(lists.value_lengths().fill_null(0).to_numpy())].tolist()
        values = flat.drop_null().to_numpy().copy()
        ids += [values[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        for field in batch.schema:
            if not pa.types.is_nested(field.type):
                columns.setdefault(field.name, []).extend(
                    map(cell_text, batch.column(field.name).to_pylist())
                )
        request.advance(0.6 * len(ids) / max(1, total))
        request.check_size(size, len(ids) / max(1, total))
        if request.head is not None and len(ids) >= request.head:
            break
    if any(len(cells) != len(ids) for cells in columns.values()):
        raise InputError(
            f"The Parquet files in {request.name} have different columns. Keep only the data there."
        )
    return FolderData(ids, dict(columns), is_bardi=True)


def _batches(files: list[Path]) -> Iterator["pa.RecordBatch"]:
    import pyarrow.parquet as pq

    for file in files:
        with pq.ParquetFile(file) as parquet:
            yield from parquet.iter_batches(batch_size=1024, use_threads=False)


def _no_ids(name: str) -> InputError:
    return InputError(
        f"{name} has no column {IDS} of word ids, as FrESCO's data has. To read it as a table, rename it."
    )
