"""The CNN's pooling, fast: a convolution is a sum of table rows, one for each word of its window."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from casescope.arrays import Ints
from casescope.devices.transfer import to_device
from casescope.encoders.packing import positions_within, starts_of
from casescope.encoders.words.cnn import Cnn
from casescope.encoders.words.word_table import CACHE_LINE_FLOATS, WordTable
from casescope.nets.projection import Projection

BLOCK = 16
"""The maximum is first taken over blocks of this many windows. No block spans two reports."""

_CPU_BLOCKS_AT_ONCE = 48


def join_with_gaps(reports: Sequence[Ints], gap: int) -> Ints:
    """The reports' ids, each followed by `gap` zeros."""
    zeros = np.zeros(gap, dtype=np.int32)
    return np.concatenate([part for ids in reports for part in (ids, zeros)])


def window_starts(lengths: Ints, gap: int, window: int, max_words: int) -> tuple[Ints, Ints]:
    """Where each window starts in `join_with_gaps`' array, and each report's number of blocks.

    A report's windows run up to the first that holds only padding, or to the length limit. The last one is
    repeated to fill its block, which changes no maximum.
    """
    last = np.minimum(lengths, max_words - window)
    blocks = last // BLOCK + 1
    counts = blocks * BLOCK
    within = np.minimum(positions_within(counts), last.repeat(counts))
    return within + starts_of(lengths + gap).repeat(counts), blocks


def flat_kernel(weight: Tensor) -> Tensor:
    """A convolution's [filter, size, offset] as [offset, filter, size]."""
    return weight.permute(2, 0, 1).contiguous()


def window_rows(slots: Ints, starts: Ints, window: int) -> Ints:
    """[start, offset]: the rows of a flattened [word, offset] table that each window sums."""
    rows = np.empty((len(starts), window), dtype=np.int32)
    for offset in range(window):
        rows[:, offset] = slots[offset:][starts] * window + offset
    return rows


class PackedCnn:
    def __init__(self, cnn: Cnn) -> None:
        self._cnn = cnn
        self._device = cnn.embedding.weight.device
        projections, shapes = [], []
        for layer in cnn.convolutions:
            kernel = pad(flat_kernel(layer.weight), (0, 0, 0, -layer.out_channels % CACHE_LINE_FLOATS))
            # Every window has a first word, whose row carries the bias.
            bias = kernel.new_zeros(kernel.shape[:2])
            bias[0, : layer.out_channels] = layer.get_parameter("bias")
            projections.append(Projection(kernel.flatten(0, 1), bias.flatten()))
            shapes.append(tuple(bias.shape))

        def rows(words: Tensor) -> list[Tensor]:
            vectors = cnn.embedding(words) * (words != 0)[:, None]
            return [each(vectors).view(-1, *shape) for each, shape in zip(projections, shapes, strict=True)]

        self.table = WordTable(rows, shapes, cnn.settings.vocabulary_size, cnn.max_words + 1, self._device)

    def pool(self, reports: Sequence[Ints]) -> Tensor:
        gap = max(self._cnn.settings.windows)
        slots = self.table.slots(join_with_gaps(reports, gap))
        lengths = np.array([len(ids) for ids in reports])
        maxima = (self._maxima(column, slots, lengths, gap) for column in self.table.columns)
        return torch.cat(
            [each[:, :n] for each, n in zip(maxima, self._cnn.settings.filters, strict=True)], dim=1
        )

    def word_scores(self, ids: Ints, pull: Tensor) -> Tensor:
        """Gradient x input for `pool([ids])[0] @ pull`, without a backward pass.

        A filter's gradient goes to the window that wins its maximum, or in equal shares to those that tie.
        There, each word's part is its table row, less the bias.
        """
        settings = self._cnn.settings
        slots = self.table.slots(join_with_gaps([ids], max(settings.windows)))
        scores = pull.new_zeros(len(slots))
        for column, weights in zip(self.table.columns, torch.split(pull, [*settings.filters]), strict=True):
            window, table = column.shape[1], column.flatten(0, 1)
            starts = np.arange(min(len(ids), settings.max_words - window) + 1)
            rows = to_device(window_rows(slots, starts, window), self._device)
            sums = embedding_bag(rows, table, mode="sum")[:, : len(weights)]
            maxima = sums.amax(dim=0)
            start, winner = (sums == maxima.where(maxima > 0, torch.inf)).nonzero().unbind(dim=1)
            shares = (weights / winner.bincount(minlength=len(weights)))[winner]
            parts = table[rows[start], winner[:, None]] - column[int(slots[-1])].T[winner]
            places = start[:, None] + torch.arange(window, device=self._device)
            scores.index_add_(0, places.flatten(), (parts * shares[:, None]).flatten())
        return scores[: len(ids)]

    def _maxima(self, column: Tensor, slots: Ints, lengths: Ints, gap: int) -> Tensor:
        """[report, filter], after the ReLU.

        Floats that are not negative have the order of their bits as integers, whose maximum is twice as fast.
        Negative ones are negative integers too, and lose to the 0 that the ReLU would make of them.
        """
        _, window, filters = column.shape
        starts, blocks = window_starts(lengths, gap, window, self._cnn.max_words)
        rows = to_device(window_rows(slots, starts, window), self._device).flatten()
        table = column.view(-1, filters)
        # On a CPU, small pieces stay in the cache between the sum and the maximum.
        step = _CPU_BLOCKS_AT_ONCE * torch.get_num_threads() if column.is_cpu else int(blocks.sum())
        offsets = torch.arange(0, step * BLOCK * window + 1, window, dtype=torch.int32, device=self._device)
        in_blocks = offsets.new_empty((len(starts) // BLOCK, filters))
        pieces = torch.split(rows, step * BLOCK * window)
        for piece, out in zip(pieces, torch.split(in_blocks, step), strict=True):
            bounds = offsets if len(out) == step else offsets[: len(out) * BLOCK + 1]
            sums = torch.embedding_bag(table, piece, bounds, include_last_offset=True)[0]
            torch.amax(sums.view(torch.int32).view(-1, BLOCK, filters), dim=1, out=out)
        owners = to_device(np.arange(len(lengths)).repeat(blocks), self._device)
        return column.new_zeros((len(lengths), filters)).scatter_reduce_(
            0, owners[:, None].expand(-1, filters), in_blocks.clamp_min_(0).view(torch.float32), "amax"
        )
