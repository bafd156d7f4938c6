"""Reports of different lengths in one array, with no padding to the longest."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Ints
from casescope.devices.transfer import to_device


def starts_of(lengths: Ints) -> Ints:
    """Where each run begins, when runs of these lengths are joined."""
    return np.cumsum(lengths) - lengths


def positions_within(lengths: Ints) -> Ints:
    """0, 1, ... within each run, joined: [2, 3] -> [0, 1, 0, 1, 2]."""
    return np.arange(lengths.sum()) - starts_of(lengths).repeat(lengths)


def pad(reports: Sequence[Ints]) -> Ints:
    """[report, word], as the plain forward pass takes them."""
    padded = np.zeros((len(reports), max(1, *map(len, reports))), dtype=np.int64)
    for row, ids in zip(padded, reports, strict=True):
        row[: len(ids)] = ids
    return padded


def mean_vectors(embedding: Tensor, reports: Sequence[Ints]) -> Tensor:
    """[report, size]: the mean vector of each report's words, leaving out id 0."""
    kept = [ids[ids != 0] for ids in reports]
    ids = to_device(np.concatenate(kept).astype(np.int64), embedding.device)
    starts = to_device(starts_of(np.array([len(each) for each in kept])), embedding.device)
    return torch.nn.functional.embedding_bag(ids, embedding, starts, mode="mean")
