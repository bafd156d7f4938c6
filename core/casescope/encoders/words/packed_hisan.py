"""HiSAN's pooling, fast.

Pooling is linear in the values, so no level needs its mixed vectors: each position gets one weight for
each head, and the result is a weighted sum of values. At the word level those are table rows.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu, embedding_bag

from casescope.arrays import Bools, Ints
from casescope.devices.transfer import to_device
from casescope.encoders.packing import pad, positions_within, starts_of
from casescope.encoders.words.hisan import Hisan
from casescope.encoders.words.word_table import WordTable
from casescope.nets.projection import ROWS_STEP, Projection

# These stay in a core's cache. A power of two would make the rows of one product collide there.
_CPU_LINES_AT_ONCE = 44
_CPU_LINE_PAIRS_AT_ONCE, _GPU_LINE_PAIRS_AT_ONCE = 2**15, 2**22
_MASKED = -1e30
# torch's softmax is six times slower on rows that do not fill a vector register, and lines have 15 words.
_REGISTER_FLOATS = 16


class _Level:
    """Words into a line, or lines into a report."""

    def __init__(self, layers: Sequence[nn.Linear], target: nn.Linear, heads: int) -> None:
        self._heads, self._size = heads, target.out_features // heads
        self._projections = [Projection(layer.weight, layer.bias) for layer in layers]
        own_head = torch.eye(heads, device=target.weight.device).repeat_interleave(self._size, dim=1)
        self._appeal = Projection(own_head * target.weight.T / math.sqrt(self._size))

    def columns(self, x: Tensor) -> list[Tensor]:
        """Queries, keys and values [row, width], and each value's pooling score [row, head]."""
        queries, keys, values = (elu(project(x), inplace=True) for project in self._projections)
        return [queries, keys, values, self._appeal(values)]

    def pool(self, columns: Sequence[Tensor], rows: Ints, present: Bools, step: int) -> Tensor:
        """Groups of `rows` [group, position] of the columns -> [group, width], `step` groups at a time."""
        queries, keys, values, appeal = columns
        heads, size, device = self._heads, self._size, values.device
        spare = (0, 0), (0, -rows.shape[1] % _REGISTER_FLOATS)
        padded = to_device(np.pad(rows.astype(np.int32), spare), device)
        masks = to_device(np.where(np.pad(present, spare), np.float32(0), np.float32(_MASKED)), device)
        # From here on, each head of each group is a row.
        masks, positions = masks.repeat_interleave(heads, dim=0), padded.shape[1]
        head = torch.arange(heads, dtype=torch.int32, device=device)[:, None]
        index = (padded[:, None, :] * heads + head).flatten(0, 1)
        appeals = appeal.flatten().index_select(0, index.flatten())
        weights = torch.empty_like(masks)
        every_key = torch.arange(min(step, len(rows)) * heads * positions, dtype=torch.int32, device=device)
        for start in range(0, len(rows), step):
            part = slice(start * heads, (start + step) * heads)
            mask = masks[part]
            # Position by position, whole rows are copied, and yet the heads lie at even distances.
            order = padded[start : start + step].T.flatten()
            asking = queries.index_select(0, order).view(positions, -1, size).permute(1, 2, 0)
            asked = keys.index_select(0, order).view(positions, -1, size).transpose(0, 1)
            # [row, key, query]: the sums over keys then add whole vectors.
            products = torch.bmm(asked, asking)
            attention = torch.add(mask[:, :, None], products, alpha=size**-0.5, out=products).softmax(dim=1)
            cells = every_key[: mask.numel()]
            scores = torch.embedding_bag(
                attention.view(-1, positions),
                cells,
                cells[::positions].contiguous(),
                per_sample_weights=appeals[start * heads * positions :][: len(cells)],
            )[0]
            pooling = scores.add_(mask).softmax(dim=1)
            torch.sum(attention.mul_(pooling[:, None, :]), dim=2, out=weights[part])
        pooled = embedding_bag(index, values.view(-1, size), mode="sum", per_sample_weights=weights)
        return pooled.view(len(rows), -1)


class PackedHisan:
    def __init__(self, hisan: Hisan) -> None:
        self._hisan = hisan
        self._device = hisan.embedding.weight.device
        heads, self._width = hisan.settings.heads, hisan.word_target.out_features
        self._words = words = _Level((hisan.word_q, hisan.word_k, hisan.word_v), hisan.word_target, heads)
        self._lines = _Level((hisan.line_q, hisan.line_k, hisan.line_v), hisan.line_target, heads)
        shapes, size = [(self._width,)] * 3 + [(heads,)], hisan.settings.vocabulary_size
        self.table = WordTable(
            lambda ids: words.columns(hisan.embedding(ids)), shapes, size, hisan.max_words + 1, self._device
        )

    def pool(self, reports: Sequence[Ints]) -> Tensor:
        lines, counts = self._cut_into_lines(reports)
        pooled = torch.zeros(len(reports), self._width, device=self._device)
        if len(lines) == 0:
            return pooled
        step = _CPU_LINES_AT_ONCE * torch.get_num_threads() if pooled.is_cpu else len(lines)
        line_vectors = self._words.pool(self.table.columns, self.table.slots(lines), lines != 0, step)
        starts = starts_of(counts)
        for group in self._similar_lengths(counts):
            vectors = self._pool_lines(line_vectors, starts[group], counts[group])
            pooled.index_copy_(0, to_device(group, self._device), vectors)
        return pooled

    def word_scores(self, ids: Ints, pull: Tensor) -> Tensor:
        """Gradient x input for `pool([ids])[0] @ pull`, by a backward pass through the plain network."""
        read = to_device(pad([ids]), self._device)
        with torch.enable_grad():
            vectors = self._hisan.embedding(read).requires_grad_()
            pooled = self._hisan.pool(vectors * (read != 0)[..., None], read != 0)
            (gradient,) = torch.autograd.grad(pooled[0] @ pull, vectors)
        return torch.sum(gradient * vectors, dim=2)[0, : len(ids)]

    def _cut_into_lines(self, reports: Sequence[Ints]) -> tuple[Ints, Ints]:
        """The lines that hold a word, [line, word], and each report's number of them."""
        per_line = self._hisan.settings.words_per_line
        zeros = np.zeros(per_line, dtype=np.int32)
        joined = np.concatenate([part for ids in reports for part in (ids, zeros[: -len(ids) % per_line])])
        lines = joined.reshape(-1, per_line)
        owners = np.arange(len(reports)).repeat([math.ceil(len(ids) / per_line) for ids in reports])
        kept = lines.any(axis=1)
        return lines[kept], np.bincount(owners[kept], minlength=len(reports))

    def _pool_lines(self, line_vectors: Tensor, starts: Ints, counts: Ints) -> Tensor:
        own = np.zeros(counts.sum() + -counts.sum() % ROWS_STEP, dtype=np.int32)
        own[: counts.sum()] = starts.repeat(counts) + positions_within(counts)
        columns = self._lines.columns(line_vectors.index_select(0, to_device(own, self._device)))
        position = np.arange(counts.max())
        present = position < counts[:, None]
        rows = starts_of(counts)[:, None] + position * present
        return self._lines.pool(columns, rows, present, len(counts))

    def _similar_lengths(self, counts: Ints) -> Iterator[Ints]:
        """The reports that have lines, longest first, in groups that waste little on padding."""
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        budget = _CPU_LINE_PAIRS_AT_ONCE if self._device.type == "cpu" else _GPU_LINE_PAIRS_AT_ONCE
        while len(order):
            size = max(1, budget // max(int(counts[order[0]]), _REGISTER_FLOATS) ** 2)
            yield order[:size]
            order = order[size:]
