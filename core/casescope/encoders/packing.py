"""Reports of different lengths in one array, with no padding to the longest."""

from collections.abc import Sequence

import numpy as np

from casescope.arrays import Ints


def starts_of(lengths: Ints) -> Ints:
    """Where each run begins, when runs of these lengths are joined."""
    return np.cumsum(lengths) - lengths


def pad(reports: Sequence[Ints]) -> Ints:
    """[report, word], as the plain forward pass takes them."""
    padded = np.zeros((len(reports), max(1, *map(len, reports))), dtype=np.int64)
    for row, ids in zip(padded, reports, strict=True):
        row[: len(ids)] = ids
    return padded
