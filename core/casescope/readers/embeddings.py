"""Report embeddings in place of text, for a bare case layer."""

import zipfile

import numpy as np

from casescope import limits
from casescope.arrays import Floats, Ints
from casescope.cases import Case, Cohort, Report
from casescope.errors import InputError
from casescope.readers.imported import Import, Layout
from casescope.readers.request import Request, refusing_damage

NPY_MAGIC = b"\x93NUMPY"
_SHAPES = "Save [reports, size] as .npy, or doc_embeds [cases, reports, size] and num_docs [cases] as .npz."


def read_npy(request: Request) -> Import:
    """One case, named after the file."""
    with refusing_damage(request.name, ".npy array of numbers"):
        array = np.load(request.path, mmap_mode="r", allow_pickle=False)
    if array.ndim != 2:
        raise InputError(f"{request.name} has the shape {list(array.shape)}. {_SHAPES}")
    return _import(request, array[None], np.array([len(array)]), [request.path.stem])


def read_npz(request: Request) -> Import:
    """Cases numbered from 1, each cut to its `num_docs` reports."""
    with refusing_damage(request.name, ".npz archive of numbers"):
        with zipfile.ZipFile(request.path) as archive:
            request.check_size(sum(member.file_size for member in archive.infolist()))
        with np.load(request.path, allow_pickle=False) as arrays:
            for name in ("doc_embeds", "num_docs"):
                if name not in arrays:
                    raise InputError(f"{request.name} has no array named {name}. {_SHAPES}")
            counts = _checked_counts(request, arrays["num_docs"])
            padded = arrays["doc_embeds"]
    if padded.ndim != 3 or len(padded) != len(counts) or counts.max() > padded.shape[1]:
        raise InputError(
            f"In {request.name}, doc_embeds has the shape {list(padded.shape)}, which does not fit num_docs "
            f"({len(counts):,} cases, the longest of {counts.max():,} reports). {_SHAPES}"
        )
    return _import(request, padded, counts, [str(number + 1) for number in range(len(counts))])


def _checked_counts(request: Request, counts: Floats | Ints) -> Ints:
    request.check_count(counts.size)
    counts = counts.reshape(-1)
    whole = counts.dtype.kind in "iuf" and counts.size and (counts == np.round(counts)).all()
    if not whole or counts.min() < 1 or counts.max() > limits.MAX_REPORTS_PER_CASE:
        raise InputError(
            f"In {request.name}, num_docs must give each case's number of reports, from 1 to "
            f"{limits.MAX_REPORTS_PER_CASE:,}. Save it again."
        )
    result = counts.astype(np.int64)
    request.check_count(int(result.sum()))
    return result


def _import(request: Request, padded: Floats, counts: Ints, ids: list[str]) -> Import:
    if padded.dtype.kind not in "fiu" or padded.size == 0:
        raise InputError(f"{request.name} holds no real numbers. {_SHAPES}")
    _checked_counts(request, counts)
    cases: list[Case] = []
    row = 0
    for case_id, embeddings, count in zip(ids[: request.head], padded, counts.tolist(), strict=False):
        request.advance(len(cases) / len(ids))
        with np.errstate(over="ignore", invalid="ignore"):
            real = np.array(embeddings[:count], dtype=np.float32)
        if not np.isfinite(real).all():
            raise InputError(f"In {request.name}, case {case_id} holds NaN or infinity. Compute it again.")
        reports = (Report(f"{case_id}-{n + 1}", "", row=row + n, embedding=real[n]) for n in range(count))
        cases.append(Case(case_id, tuple(reports), key=()))
        row += count
    cohort = Cohort(request.name, tuple(cases))
    return Import.of(cohort, Layout("report embeddings"), complete=len(cases) == len(ids))
