"""A FrESCO data folder in either layout, read as FrESCO trains on it: stored ids, in the file's order."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from casescope.arrays import Ints
from casescope.cases import StoredTokens
from casescope.errors import InputError, refusing_damage
from casescope.output import NO_VALUE
from casescope.readers import names
from casescope.readers.decoding import read_text
from casescope.readers.formats import delimited, typed
from casescope.readers.formats.text_file import TextFile
from casescope.readers.imported import Layout, distinct
from casescope.readers.options import ReadOptions
from casescope.readers.reading import ReadContext, Row
from casescope.text.vocabulary import Vocabulary

Data = tuple[list[Ints], dict[str, Sequence[str]]]
"""Each row's word ids, and the other columns as text."""

CSV_DATA = "data_fold0.csv"
_DATA_SETUP_VOCABULARY, _BARDI_VOCABULARY = "id2word.json", "id_to_token.json"
_ROWS_THAT_SHOW_A_SHIFT = 300
_BARDI_KEYS = (
    ("_meta_registry", "patient_id_number", "tumor_record_number"),
    ("registryId", "patientId", "tumorId"),
)
_MIXED = "Check that its files belong together."
_RETAINED_TEXT = "CPUNormalizer_input__"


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
    for batch in typed.batches(reading, files):
        lists = batch.column(_position_of_ids(batch.column_names, files[0].name)).combine_chunks()
        # bardi encodes a report without words as [null].
        flat = lists.flatten().cast("int64")
        present = np.concatenate([[0], np.cumsum(flat.is_valid().to_numpy(zero_copy_only=False))])
        ends = present[np.cumsum(lists.value_lengths().fill_null(0).to_numpy())]
        ids += np.split(flat.drop_null().to_numpy().copy(), ends)[:-1]
        for field in batch.schema:
            if not field.type.num_fields:
                columns.setdefault(field.name, []).extend(typed.texts(batch.column(field.name)))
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


class DataFolder:
    def __init__(self, reading: ReadContext) -> None:
        self._reading, self._is_bardi = reading, not (reading.path / CSV_DATA).is_file()
        reading.describe(format=Layout.BARDI if self._is_bardi else "FrESCO data folder, CSV layout")
        self._ids, self._columns = read_data(reading)
        self._blank, reading.is_verbatim = [""] * len(self._ids), True

    def rows(self) -> Iterator[Row]:
        reading, options = self._reading, self._reading.options
        splits = self._columns.get("split", self._blank)
        texts, labels, keys = self._texts(), self._labels(), self._keys()
        cases = self._case_ids(keys, splits) if any(keys) else {}
        if replace(options, labels=(), by_tumour=None, encoding=None, embeddings=None) != ReadOptions():
            reading.notice("A FrESCO folder is read as its model was trained; your choices do not apply.")
        reading.options = replace(options, order_by="row")
        ids, titles, dates = map(self._column, (names.REPORT, names.TITLE, names.DATE))
        for at, (text, key, split) in enumerate(zip(texts, keys, splits, strict=True)):
            row = reading.row(at + (1 if self._is_bardi else 2), text, key and (cases[key, split],), ids[at])
            row.title, row.date, row.split = titles[at], dates[at], split
            row.patient, row.tumour = "".join(key[1:2]), "".join(key[2:])
            row.labels = {task: each[at] for task, each in labels.items() if each[at] not in NO_VALUE}
            if not np.count_nonzero(self._ids[at]):
                reading.note(row.number, "empty", "has no words; kept as an empty report")
            yield row

    def _column(self, *wanted: names.Names) -> Sequence[str]:
        found = (sorted(filter(each.rank, self._columns), key=each.rank) for each in wanted)
        return next((self._columns[each[0]] for each in found if each), self._blank)

    def _texts(self) -> Iterator[str]:
        """Also gives the reading its tokens."""
        reading, vocabulary = self._reading, read_vocabulary(self._reading.path, self._ids)
        for start in range(0, len(self._ids), 4096):
            ids = np.concatenate(self._ids[start : start + 4096])
            if ids.size and (ids.min() < 0 or (vocabulary and ids.max() >= len(vocabulary.words))):
                raise InputError(f"{reading.name} has word ids outside its vocabulary. {_MIXED}")
        # In bardi's layout, a column under the field's own name has been through the normalizer.
        raw = [cells for name, cells in self._columns.items() if name.startswith(_RETAINED_TEXT)]
        if not self._is_bardi:
            whole = self._column(names.TEXT, names.PERHAPS_TEXT)
            raw = [whole] if any(" " in text for text in whole) else []
        fingerprint = vocabulary.fingerprint if vocabulary else ""
        reading.tokens = [StoredTokens(ids, fingerprint, not raw) for ids in self._ids]
        if raw:
            return ("\n\n".join(filter(None, parts)) for parts in zip(*raw, strict=True))
        shown = "the words that the model read" if vocabulary else "word ids, as it has no vocabulary either"
        reading.notice(f"The folder kept no raw text, so reports show {shown}.")
        words = np.array(vocabulary.words, dtype=object) if vocabulary else None
        return (" ".join((ids.astype(str) if words is None else words[ids]).tolist()) for ids in self._ids)

    def _labels(self) -> dict[str, Sequence[str]]:
        reading, classes = self._reading, read_labels(self._reading.path)
        if classes is None and self._is_bardi:
            reading.notice("The folder has no id_to_label.json, so its labels cannot be read.")
            return {}
        by_key = {names.key(name): cells for name, cells in self._columns.items()}
        tasks = (*(classes or ()), *reading.options.labels)
        columns = {task: by_key.get(names.key(task), self._blank) for task in tasks}
        for task, labels in classes.items() if classes and self._is_bardi else ():
            by_id = {"": ""} | {str(index): label for index, label in enumerate(labels)}
            if not by_id.keys() >= set(columns[task]):
                raise InputError(f"In {reading.name}, {task} holds ids that id_to_label.json lacks. {_MIXED}")
            columns[task] = [by_id[cell] for cell in columns[task]]
        return columns

    def _keys(self) -> list[tuple[str, ...]]:
        wanted: tuple[str, ...] = ("group",)
        if self._is_bardi:
            wanted = _BARDI_KEYS[0] if _BARDI_KEYS[0][0] in self._columns else _BARDI_KEYS[1]
            wanted = wanted if wanted[1] not in self._columns or self._is_by_tumour() else wanted[:2]
        if wanted[self._is_bardi] not in self._columns:
            self._reading.notice("No column identifies the case, so each report is a case.")
            return [()] * len(self._ids)
        return list(zip(*(self._columns.get(name, self._blank) for name in wanted), strict=True))

    def _is_by_tumour(self) -> bool:
        reading = self._reading
        if reading.options.by_tumour is not None:
            return reading.options.by_tumour
        for path in (reading.path / "clc_args.json", reading.path.resolve().parent / "clc_args.json"):
            match path.is_file() and json_object(path):
                case {"data_kwargs": {"split_by_tumorid": bool(found)}}:
                    return found
        reading.notice("No clc_args.json says what a case is, so each tumour is a case.")
        return True

    def _case_ids(self, keys: list[tuple[str, ...]], splits: Sequence[str]) -> dict[object, str]:
        """FrESCO joins a key's parts with nothing between, so patient 1 tumour 11 is patient 11 tumour 1."""
        notice, groups = self._reading.notice, dict.fromkeys(zip(keys, splits, strict=True))
        splits_of = Counter(key for key, _ in groups)
        keys_of = Counter(map("".join, splits_of))
        if divided := sum(count > 1 for count in splits_of.values()):
            notice(f"Groups with rows in several splits ({divided:,}) are a case in each, as in FrESCO.")
        if merged := sum(count for count in keys_of.values() if count > 1):
            notice(f"{merged:,} cases that FrESCO would merge, as their ids join alike, are kept apart.")
        ids = distinct(
            ("-" if keys_of["".join(key)] > 1 else "").join(key) + f" ({split})" * (splits_of[key] > 1)
            for key, split in groups
        )
        return dict(zip(groups, ids, strict=True))
