import io

import numpy as np
import pytest

from casescope.errors import InputError

PADDED = np.arange(24.0).reshape(2, 3, 4)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def npz(**arrays):
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def test_an_array_is_one_case(read):
    [case] = read(npy(PADDED[0]), "patient.npy").cohort
    assert case.id == "patient"
    assert [report.embedding.tolist() for report in case.reports] == PADDED[0].tolist()
    assert case.reports[0].embedding.dtype == np.float32


def test_an_archive_is_cut_to_each_cases_length_whatever_the_padding(read):
    padded = PADDED.copy()
    padded[0, 1:] = np.nan
    first, second = read(npz(doc_embeds=padded, num_docs=[1, 3])).cohort
    assert (first.id, len(first.reports), second.id) == ("1", 1, "2")
    assert [(r.row, r.embedding[0]) for r in second.reports] == [(1, 12), (2, 16), (3, 20)]


BAD = {
    "has the shape": npy(PADDED),
    "no real numbers": npy(np.array([["a"]])),
    "NaN or infinity": npy(np.array([[1e300]])),
    "not a readable .npy": npy(np.array([[{}]], dtype=object)),
    "not a readable .npz": npz(doc_embeds=np.array([{}], dtype=object), num_docs=[1]),
    "no array named num_docs": npz(doc_embeds=PADDED),
    "does not fit num_docs": npz(doc_embeds=PADDED, num_docs=[1, 4]),
    "num_docs must give": npz(doc_embeds=PADDED, num_docs=[0, 1.5]),
    "1 to 1,000": npy(np.ones((1001, 1))),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_arrays_are_refused(read, cause):
    with pytest.raises(InputError, match=cause):
        read(BAD[cause])
