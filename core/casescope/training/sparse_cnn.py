"""A cheap training pass for the CNN.

Only the window that wins a filter's maximum gets a gradient. So the maxima are found from table rows, as in
inference, and the backward pass visits the winning windows alone.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from casescope.arrays import Ints
from casescope.devices.transfer import to_device
from casescope.encoders.words.cnn import Cnn
from casescope.encoders.words.packed_cnn import (
    BLOCK,
    flat_kernel,
    join_with_gaps,
    window_rows,
    window_starts,
)


def sparse_forward(cnn: Cnn, reports: Sequence[Ints]) -> Tensor:
    """The values and the gradients of `cnn(pad(reports))`."""
    device, gap = cnn.embedding.weight.device, max(cnn.settings.windows)
    reports = [ids[: cnn.max_words] for ids in reports]
    lengths = np.array([len(ids) for ids in reports])
    words, slots = np.unique(join_with_gaps(reports, gap), return_inverse=True)
    vectors = cnn.embedding(to_device(words, device)) * to_device(words != 0, device)[:, None]

    pooled = []
    for layer, window in zip(cnn.convolutions, cnn.settings.windows, strict=True):
        starts, blocks = window_starts(lengths, gap, window, cnn.max_words)
        rows = to_device(window_rows(slots, starts, window), device)
        maxima = _WindowMaxima.apply(vectors, flat_kernel(layer.weight), rows, blocks)  # type: ignore[no-untyped-call]
        pooled.append((maxima + layer.bias).relu())

    cells = np.arange(len(reports)).repeat(lengths + gap) * len(words) + slots
    counts = np.bincount(cells, minlength=len(reports) * len(words)).reshape(len(reports), -1) * (words != 0)
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    return cnn.join_bag(torch.cat(pooled, dim=1), to_device(shares.astype(np.float32), device) @ vectors)


class _WindowMaxima(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, vectors: Tensor, kernel: Tensor, rows: Tensor, blocks: Ints) -> Tensor:
        window, filters, _ = kernel.shape
        table = (vectors @ kernel.flatten(0, 1).T).view(-1, filters)
        sums = embedding_bag(rows, table, mode="sum").view(-1, BLOCK, filters)
        # argmax is many times slower than amax, so it only sees the block that holds each maximum.
        in_block = sums.amax(dim=1)
        owners = to_device(np.arange(len(blocks)).repeat(blocks), rows.device)

        def greatest(values: Tensor) -> Tensor:
            lowest = values.new_full((len(blocks), filters), -torch.inf)
            return lowest.scatter_reduce_(0, owners[:, None].expand(-1, filters), values, "amax")

        maxima = greatest(in_block)
        from_end = torch.arange(len(sums), 0, -1, device=rows.device)[:, None]
        best = len(sums) - greatest((in_block == maxima[owners]).float() * from_end).long().clamp_min(1)
        place = sums[best, :, torch.arange(filters, device=rows.device)].argmax(dim=2)
        winners = rows[best * BLOCK + place] // window
        context.save_for_backward(vectors, kernel, winners.permute(2, 1, 0).contiguous())
        return maxima

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        vectors, kernel, winners = context.saved_tensors
        window, _, reports = winners.shape
        weights = gradients[0].T.repeat(window, 1)
        for_kernel = embedding_bag(winners.flatten(0, 1), vectors, mode="sum", per_sample_weights=weights)

        words, order = winners.flatten().sort(stable=True)
        starts = torch.searchsorted(words, torch.arange(len(vectors), dtype=words.dtype, device=words.device))
        for_vectors = embedding_bag(
            order // reports,
            kernel.flatten(0, 1),
            starts,
            mode="sum",
            per_sample_weights=weights.flatten()[order],
        )
        return for_vectors, for_kernel.view_as(kernel), None, None
