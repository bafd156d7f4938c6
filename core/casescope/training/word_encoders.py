"""A new CNN or HiSAN, its starting word vectors, and the pass that trains it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from casescope.arrays import Ints
from casescope.devices.transfer import to_device
from casescope.encoders.packing import pad
from casescope.encoders.words.packed import (
    BLOCK,
    flat_kernel,
    join_with_gaps,
    window_rows,
    window_starts,
)
from casescope.encoders.words.plain import Cnn, CnnSettings, Hisan, HisanSettings
from casescope.training.settings import TrainingSettings

AnyWordNet = Cnn | Hisan
_PADDED_REPORTS_AT_ONCE = 8
_WINDOW = 4
_MOST_WORDS = 10_000_000
# Raising context counts to this power stops rare contexts from dominating (Levy et al. 2015).
_CONTEXT_POWER = 0.75
_SPREAD = 0.3
# Words that keep the same company, such as left and right or 2 and 3, are the very ones to tell apart.
_NOISE = 0.8


def new_word_net(settings: TrainingSettings, vocabulary_size: int, classes: Sequence[int]) -> AnyWordNet:
    shared: dict[str, Any] = {
        "vocabulary_size": vocabulary_size,
        "word_size": settings.word_size,
        "max_words": settings.max_words,
        "bag_of_embeddings": settings.bag_of_embeddings,
    }
    if settings.encoder == Cnn.KIND:
        filters = (settings.filters,) * len(settings.windows)
        return Cnn(CnnSettings(**shared, windows=settings.windows, filters=filters), classes)
    sizes: dict[str, Any] = {"heads": settings.encoder_heads, "head_size": settings.encoder_head_size}
    return Hisan(HisanSettings(**shared, **sizes, words_per_line=settings.words_per_line), classes)


def embed_with_gradients(net: AnyWordNet, reports: Sequence[Ints]) -> Tensor:
    """[report, size]."""
    if isinstance(net, Cnn):
        return sparse_forward(net, reports)
    device = net.embedding.weight.device
    order = np.argsort([len(ids) for ids in reports], kind="stable")
    groups = np.split(order, range(_PADDED_REPORTS_AT_ONCE, len(order), _PADDED_REPORTS_AT_ONCE))
    parts = [net(to_device(pad([reports[i] for i in group]), device)) for group in groups]
    return torch.cat(parts)[to_device(np.argsort(order), device)]


def sparse_forward(cnn: Cnn, reports: Sequence[Ints]) -> Tensor:
    """The values and the gradients of `cnn(pad(reports))`, cheaply.

    Only the window that wins a filter's maximum gets a gradient. So the maxima are found from table rows, as
    in inference, and the backward pass visits the winning windows alone.
    """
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


def word_vectors(reports: Sequence[Ints], vocabulary_size: int, size: int) -> Tensor:
    """From the training text itself: an SVD of positive pointwise mutual information.

    They are [word, size], each of about the same length. Row 0 is zero.
    """
    ids = np.concatenate(reports)[:_MOST_WORDS].astype(np.int64)
    codes = [ids[:-distance] * vocabulary_size + ids[distance:] for distance in range(1, _WINDOW + 1)]
    pairs, pair_counts = np.unique(np.concatenate(codes), return_counts=True)
    first, second = np.divmod(pairs, vocabulary_size)
    both_ways = torch.from_numpy(np.stack([np.r_[first, second], np.r_[second, first]]))
    counts = _sparse(both_ways, torch.from_numpy(np.tile(pair_counts, 2)).float(), vocabulary_size)

    (words, contexts), together = counts.indices(), counts.values()
    totals = together.new_zeros(vocabulary_size).index_add_(0, words, together)
    smoothed = totals**_CONTEXT_POWER
    information = (together * smoothed.sum() / (totals[words] * smoothed[contexts])).log()
    positive = information > 0
    matrix = _sparse(counts.indices()[:, positive], information[positive], vocabulary_size)

    rank = min(size, vocabulary_size)
    directions, strengths, _ = torch.svd_lowrank(matrix, q=rank, niter=2)
    vectors = directions.new_zeros(vocabulary_size, size)
    vectors[:, :rank] = directions * strengths.sqrt()
    vectors = normalize(vectors - vectors.mean(dim=0), dim=1) + _NOISE * normalize(
        torch.randn_like(vectors), dim=1
    )
    vectors = normalize(vectors, dim=1) * _SPREAD * math.sqrt(size)
    vectors[0] = 0
    return vectors


def _sparse(indices: Tensor, values: Tensor, size: int) -> Tensor:
    with torch.sparse.check_sparse_tensor_invariants():  # type: ignore[no-untyped-call]
        return torch.sparse_coo_tensor(indices, values, (size, size), device="cpu").coalesce()
