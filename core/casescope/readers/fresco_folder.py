"""The files of a FrESCO data folder: its labels, its vocabulary, and its data in either layout."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from casescope.arrays import Ints
from casescope.errors import InputError, refusing_damage
from casescope.readers.decoding import read_text
from casescope.readers.formats import delimited, parquet
from casescope.readers.formats.text_file import TextFile
from casescope.readers.options import ReadOptions
from casescope.readers.reading import ReadContext
from casescope.text.vocabulary import Vocabulary

Data = tuple[list[Ints], dict[str, Sequence[str]]]
"""Each row's word ids, and the other columns as text."""

CSV_DATA = "data_fold0.csv"
_DATA_SETUP_VOCABULARY, _BARDI_VOCABULARY = "id2word.json", "id_to_token.json"
_ROWS_THAT_SHOW_A_SHIFT = 300


def data_files(folder: Path) -> list[Path]:
    """Empty if this is no data folder."""
    if path := _first_file(folder, CSV_DATA, "bardi_processed_data.parquet"):
        return [path]
    return sorted(folder.glob("*.parquet")) if (folder / "id_to_label.json").is_file() else []


def is_data_folder(path: Path) -> bool:
    return bool(data_files(path))


def read_labels(folder: Path) -> dict[str, tuple[str, ...]] | None:
    """Each task's labels in the order of their ids; None if the folder has no label file."""
    if not (path := _first_file(folder, "id2labels_fold0.json", "id_to_label.json")):
        return None
    return {task: _in_id_order(labels, path) for task, labels in json_object(path).items()}


def read_vocabulary(folder: Path, ids: list[Ints] | None = None) -> Vocabulary | None:
    """The word behind each id as the model sees it; None if the folder has no vocabulary."""
    if not (path := _first_file(folder, "id2word_fold0.json", _DATA_SETUP_VOCABULARY, _BARDI_VOCABULARY)):
        return None
    words = _in_id_order(json_object(path), path)
    if (folder / CSV_DATA).is_file() and ids is None:
        ids, _ = read_data(ReadContext(folder, ReadOptions(), head=_ROWS_THAT_SHOW_A_SHIFT))
    if path.name != _BARDI_VOCABULARY and _is_shifted(path, len(words), ids or []):
        return Vocabulary((*words[1:], ""), len(words) - 2)
    return Vocabulary(words, len(words) - 1)


def read_data(reading: ReadContext) -> Data:
    files = data_files(reading.path)
    if files[0].name == CSV_DATA:
        return _read_csv(replace(reading, path=files[0]))
    with refusing_damage(", ".join(file.name for file in files), "Parquet file from bardi"):
        return _read_parquet(files, reading)


def json_object(path: Path) -> dict[str, object]:
    with refusing_damage(str(path), "JSON object"):
        return {**json.loads(read_text(path))}


def _first_file(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _in_id_order(by_id: object, path: Path) -> tuple[str, ...]:
    if not isinstance(by_id, dict) or not by_id or by_id.keys() != set(map(str, range(len(by_id)))):
        raise InputError(f"{path} does not number its entries 0, 1, 2, ... as FrESCO does. Copy it again.")
    return tuple(str(by_id[str(index)]) for index in range(len(by_id)))


def _is_shifted(path: Path, size: int, ids: list[Ints]) -> bool:
    """FrESCO's data_setup.py numbers words from 0 in the data, but from 1 in the vocabulary it writes."""
    sample = ids[:_ROWS_THAT_SHOW_A_SHIFT]
    if size < 2 or (sample and (np.concatenate(sample) == size - 1).any()):
        return False
    # The file may have been renamed. The commonest word is then id 0, and stands inside many reports.
    inside = sum(not np.trim_zeros(row).all() for row in sample if not row.all())
    return path.name == _DATA_SETUP_VOCABULARY or inside * 4 > len(sample)


def _read_csv(reading: ReadContext) -> Data:
    table = delimited.table(TextFile(reading), delimited.Dialect(","))
    reading.check_count(table.count() - 1)
    rows = map(list, filter(None, table.cells))
    header, ids, kept = next(rows, []), [], []
    header.pop(position := _position_of_ids(header, reading.name))
    for number, row in enumerate(islice(rows, reading.head), 2):
        if len(row) != len(header) + 1:
            cells = f"row {number} has {len(row)} cells where the header has {len(header) + 1}"
            raise InputError(f"{reading.name}: {cells}. Copy the folder again.")
        ids.append(_parse_ids(row.pop(position), reading.name, number))
        kept.append(row)
    return ids, dict(zip(header, zip(*kept, strict=True), strict=False))


def _parse_ids(cell: str, name: str, number: int) -> Ints:
    cell = cell.strip().replace("\n", " ")
    if cell.startswith("[") and cell.endswith("]"):
        if not cell[1:-1].strip():
            return np.empty(0, dtype=np.int64)
        with suppress(ValueError):  # Twice as fast as by way of JSON.
            return np.loadtxt([cell[1:-1]], dtype=np.int64, delimiter=",", comments=None, ndmin=1)
    raise InputError(f"{name}: X in row {number} is not a list of word ids. Prepare the folder again.")


def _read_parquet(files: list[Path], reading: ReadContext) -> Data:
    import pyarrow.parquet as pq

    reading.check_count(sum(pq.read_metadata(file).num_rows for file in files))
    ids: list[Ints] = []
    columns: dict[str, list[str]] = {}
    for batch in parquet.batches(reading, files):
        lists = batch.column(_position_of_ids(batch.column_names, files[0].name)).combine_chunks()
        # bardi encodes a report without words as [null].
        flat = lists.flatten().cast("int64")
        present = np.concatenate([[0], np.cumsum(flat.is_valid().to_numpy(zero_copy_only=False))])
        ends = present[np.cumsum(lists.value_lengths().fill_null(0).to_numpy())]
        ids += np.split(flat.drop_null().to_numpy().copy(), ends)[:-1]
        for field in batch.schema:
            if not field.type.num_fields:
                columns.setdefault(field.name, []).extend(parquet.texts(batch.column(field.name)))
        if reading.head is not None and len(ids) >= reading.head:
            break
    if any(len(cells) != len(ids) for cells in columns.values()):
        raise InputError(f"The Parquet files in {reading.name} have different columns. Keep only the data.")
    return ids, dict(columns)


def _position_of_ids(header: list[str], name: str) -> int:
    if "X" not in header:
        raise InputError(
            f"{name} has no column X of word ids, as FrESCO's data has. To read it as a table, rename it."
        )
    return header.index("X")
