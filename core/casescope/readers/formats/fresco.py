"""A FrESCO data folder, read as FrESCO trains on it: stored ids, file order, cases within each split."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from casescope.cases import StoredTokens
from casescope.errors import InputError
from casescope.output import NO_VALUE
from casescope.readers import names
from casescope.readers.fresco_folder import CSV_DATA, json_object, read_data, read_labels, read_vocabulary
from casescope.readers.imported import Layout, distinct
from casescope.readers.options import ReadOptions
from casescope.readers.reading import ReadContext, Row

_BARDI_KEYS = (
    ("_meta_registry", "patient_id_number", "tumor_record_number"),
    ("registryId", "patientId", "tumorId"),
)
_MIXED = "Check that its files belong together."
_RETAINED_TEXT = "CPUNormalizer_input__"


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
