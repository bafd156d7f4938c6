"""Report embeddings for a bare case layer: by themselves, or beside the rows of any other input."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from casescope import limits
from casescope.arrays import Floats, Ints
from casescope.errors import InputError, refusing_damage
from casescope.readers.formats.table import cell_text
from casescope.readers.imported import distinct
from casescope.readers.reading import ReadContext, Row

NPY_MAGIC = b"\x93NUMPY"
_SHAPES = "Save [reports, size] as .npy, or doc_embeds [cases, reports, size] and num_docs [cases] as .npz."
_LABELS = "labels_"


def attach(reading: ReadContext, path: Path, given: Floats | None, *, is_complete: bool) -> None:
    """Gives each data row that has been read its vector, from the file unless they are `given`."""
    if reading.layout.columns.line:
        raise InputError(
            f"{reading.name} has a row for each line, and {path.name} needs one for each report."
        )
    given = _mapped(path) if given is None else given
    reading.vectors = vectors = _checked(given, path.name, reading.data_rows)
    if len(vectors) != reading.data_rows and (is_complete or len(vectors) < reading.data_rows):
        raise InputError(
            f"{reading.name} has {reading.data_rows:,} data rows, but {path.name} has {len(vectors):,} "
            "vectors. Save one vector for each row, in the same order."
        )


def npy_rows(reading: ReadContext) -> Iterator[Row]:
    """One case, named after the file."""
    reading.vectors = np.array(_checked(_mapped(reading.path), reading.name, limits.MAX_REPORTS_PER_CASE))
    return _rows(reading, _checked_counts(reading, np.array([len(reading.vectors)])), {}, [reading.path.stem])


def npz_rows(reading: ReadContext) -> Iterator[Row]:
    """Each case is cut to its `num_docs` reports. Without `case_ids`, they are numbered from 1."""
    with refusing_damage(reading.name, ".npz archive"), np.load(reading.path, allow_pickle=False) as arrays:
        if missing := [name for name in ("doc_embeds", "num_docs") if name not in arrays]:
            raise InputError(f"{reading.name} has no array named {missing[0]}. {_SHAPES}")
        counts, padded = _checked_counts(reading, arrays["num_docs"]), arrays["doc_embeds"]
        used = [name for name in arrays if name in ("case_ids", "texts") or name.startswith(_LABELS)]
        details = {name: _by_report(reading, arrays, name, counts) for name in used}
        if ignored := [name for name in arrays if name not in (*used, "doc_embeds", "num_docs")]:
            reading.notice(f"These arrays are ignored: {', '.join(ignored)}.")
    if padded.ndim != 3 or len(padded) != len(counts) or counts.max() > padded.shape[1]:
        raise InputError(
            f"In {reading.name}, doc_embeds has the shape {list(padded.shape)}, which does not fit num_docs "
            f"({len(counts):,} cases, the longest of {counts.max():,} reports). {_SHAPES}"
        )
    reading.vectors = _checked(_unpadded(padded, counts), reading.name, counts.sum())
    ids = details.pop("case_ids", [])
    return _rows(reading, counts, details, ids and distinct(ids[at] for at in counts.cumsum() - counts))


def _rows(reading: ReadContext, counts: Ints, details: dict[str, list[str]], ids: list[str]) -> Iterator[Row]:
    reading.describe(format="report embeddings")
    reading.is_verbatim, texts = True, details.pop("texts", None)
    is_made_up = not ids or ids[0] == reading.path.stem
    for at, case in enumerate(np.arange(len(counts)).repeat(counts).tolist()):
        reading.advance(case / len(counts))
        row = reading.row(at + 1, texts[at] if texts else "", (ids[case] if ids else str(case + 1),))
        row.labels = {name.removeprefix(_LABELS): each[at] for name, each in details.items() if each[at]}
        row.is_case_made_up = is_made_up
        yield row


def _unpadded(array: Any, counts: Ints) -> Any:
    return array[np.arange(array.shape[1]) < counts[:, None]]


def _by_report(reading: ReadContext, arrays: Any, name: str, counts: Ints) -> list[str]:
    """From [cases, reports], [cases] or [all reports]."""
    try:
        array = arrays[name]
    except ValueError:
        raise InputError(
            f"In {reading.name}, {name} holds pickled objects, which are never loaded. Save it as "
            f"np.array({name}, dtype=str)."
        ) from None
    if array.ndim == 2 and len(array) == len(counts) and array.shape[1] >= counts.max():
        array = _unpadded(array, counts)
    elif array.shape == counts.shape:
        array = array.repeat(counts)
    if array.shape != (counts.sum(),):
        raise InputError(
            f"In {reading.name}, {name} has the shape {list(array.shape)}. Give one value for each of the "
            f"{len(counts):,} cases or of the {counts.sum():,} reports, or [cases, reports]."
        )
    return list(map(cell_text, array.tolist()))


def _mapped(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file. Check its name.")
    with refusing_damage(path.name, ".npy array of numbers"):
        return np.lib.format.open_memmap(path, mode="r")


def _checked(vectors: Floats, name: str, rows: int) -> Floats:
    """The first `rows` must fit single precision."""
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiu" or not vectors.size:
        raise InputError(f"{name} has the shape {list(vectors.shape)}, or holds no real numbers. {_SHAPES}")
    for start in range(0, rows, 4096):
        if not (fits := (abs(vectors[start : start + 4096]) <= np.finfo(np.float32).max).all(axis=1)).all():
            number = start + fits.argmin()
            raise InputError(f"In {name}, vector {number} (from 0) holds NaN or infinity. Compute it again.")
    return vectors


def _checked_counts(reading: ReadContext, counts: Floats | Ints) -> Ints:
    reading.check_count(counts.size)
    whole = counts.dtype.kind in "iuf" and counts.size and (counts == np.round(counts)).all()
    if not whole or counts.min() < 1 or counts.max() > limits.MAX_REPORTS_PER_CASE:
        raise InputError(
            f"In {reading.name}, num_docs must give each case's number of reports, from 1 to "
            f"{limits.MAX_REPORTS_PER_CASE:,}. Save it again."
        )
    reading.check_count(int(counts.sum()))
    return counts.reshape(-1).astype(np.int64)
