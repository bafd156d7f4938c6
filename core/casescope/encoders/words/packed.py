"""The fast path of either encoder. It agrees with the plain forward pass to within rounding."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu, embedding_bag

from casescope.arrays import Bools, Ints
from casescope.devices.choosing import free_memory
from casescope.devices.faults import is_out_of_memory
from casescope.devices.transfer import to_device
from casescope.encoders.packing import pad, starts_of
from casescope.encoders.words.plain import Cnn, Hisan
from casescope.nets.projection import ROWS_STEP, Projection

_CPU_BATCH_WORDS = 50_000
_GPU_BATCH_WORDS = 250_000
# A generous figure for the working memory that a word needs, for each number in a report's embedding.
_BYTES_PER_WORD_AND_FEATURE = 32
BLOCK = 16
"""The maximum is first taken over blocks of this many windows. No block spans two reports."""

_CPU_BLOCKS_AT_ONCE = 48
# These stay in a core's cache. A power of two would make the rows of one product collide there.
_CPU_LINES_AT_ONCE = 44
_CPU_LINE_PAIRS_AT_ONCE, _GPU_LINE_PAIRS_AT_ONCE = 2**15, 2**22
_MASKED = -1e30
# torch's softmax is six times slower on rows that do not fill a vector register, and lines have 15 words.
_REGISTER_FLOATS = 16
TABLE_BYTES = 256 * 2**20
CACHE_LINE_FLOATS = 16
"""A table starts on a cache line. Rows that are a multiple of this long are summed faster."""
_WORDS_AT_ONCE = 256


class PackedEncoder:
    """It remembers results of the encoder's first layer, so make a new one when the weights change."""

    @torch.no_grad()
    def __init__(self, net: Cnn | Hisan) -> None:
        self._net = net
        self._packed = PackedCnn(net) if isinstance(net, Cnn) else PackedHisan(net)
        self.table = self._packed.table
        self.batch_words = _batch_words(net)

    @torch.no_grad()
    def __call__(self, reports: Sequence[Ints]) -> Tensor:
        """Each report's word ids -> [report, size]."""
        reports = [ids[: self._net.max_words] for ids in reports]
        words, room = sum(map(len, reports)), self.table.capacity
        fits_table = words < room or np.count_nonzero(np.bincount(np.concatenate(reports))) < room
        if len(reports) == 1 or (words <= 2 * self.batch_words and fits_table):
            try:
                return self._encode_at_once(reports)
            except RuntimeError as error:
                if len(reports) == 1 or not is_out_of_memory(error):
                    raise
                self.batch_words = words // 4
        half = len(reports) // 2
        return torch.cat([self(reports[:half]), self(reports[half:])])

    @torch.no_grad()
    def word_scores(self, ids: Ints, pull: Tensor) -> Tensor:
        """[word]: gradient x input, for the dot product of the report's embedding and `pull`."""
        net, ids = self._net, ids[: self._net.max_words]
        if net.boe_dense is None:
            return self._packed.word_scores(ids, pull)
        on_pooled, on_bag = pull.tensor_split([-net.boe_dense.out_features])
        bag = torch.tanh(net.boe_dense(_mean_vectors(net.embedding.weight, [ids])[0]))
        on_word = (on_bag * (1 - bag**2)) @ net.boe_dense.weight / max(1, int(np.count_nonzero(ids)))
        read = to_device(ids.astype(np.int64), pull.device)
        in_bag = net.embedding.weight[read].mv(on_word) * (read != 0)
        return self._packed.word_scores(ids, on_pooled) + in_bag

    def _encode_at_once(self, reports: Sequence[Ints]) -> Tensor:
        pooled = self._packed.pool(reports)
        if self._net.boe_dense is None:
            return pooled
        return self._net.join_bag(pooled, _mean_vectors(self._net.embedding.weight, reports))


def _batch_words(net: Cnn | Hisan) -> int:
    device = net.embedding.weight.device
    if device.type == "cpu":
        return _CPU_BATCH_WORDS
    return min(_GPU_BATCH_WORDS, free_memory(device) // 4 // (_BYTES_PER_WORD_AND_FEATURE * net.size))


def _mean_vectors(embedding: Tensor, reports: Sequence[Ints]) -> Tensor:
    """[report, size]: the mean vector of each report's words, leaving out id 0."""
    kept = [ids[ids != 0] for ids in reports]
    ids = to_device(np.concatenate(kept).astype(np.int64), embedding.device)
    starts = to_device(starts_of(np.array([len(each) for each in kept])), embedding.device)
    return embedding_bag(ids, embedding, starts, mode="mean")


def _positions_within(lengths: Ints) -> Ints:
    """0, 1, ... within each run, joined: [2, 3] -> [0, 1, 0, 1, 2]."""
    return np.arange(lengths.sum()) - starts_of(lengths).repeat(lengths)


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
    within = np.minimum(_positions_within(counts), last.repeat(counts))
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
    """A convolution is a sum of table rows, one for each word of its window."""

    def __init__(self, cnn: Cnn) -> None:
        self._cnn = cnn
        self._device = cnn.embedding.weight.device
        projections, shapes = [], []
        for layer in cnn.convolutions:
            kernel = nn.functional.pad(
                flat_kernel(layer.weight), (0, 0, 0, -layer.out_channels % CACHE_LINE_FLOATS)
            )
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
    """Pooling is linear in the values, so no level needs its mixed vectors: each position gets one weight for
    each head, and the result is a weighted sum of values. At the word level those are table rows."""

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
        own[: counts.sum()] = starts.repeat(counts) + _positions_within(counts)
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


class WordTable:
    """A bounded store of per-word rows. When it is full, the words unused for longest make room.

    Neither encoder has positions, so its first layer depends on the word alone and can be remembered.
    `compute` maps word ids [word] to one tensor [word, *shape] for each of `shapes`. The table holds at
    least `min_words`, whatever that costs. Its index stays on the CPU, so a lookup never waits for a GPU.
    """

    def __init__(
        self,
        compute: Callable[[Tensor], Sequence[Tensor]],
        shapes: Sequence[tuple[int, ...]],
        vocabulary_size: int,
        min_words: int,
        device: torch.device,
    ) -> None:
        row_bytes = 4 * sum(int(np.prod(shape)) for shape in shapes)
        self._affordable = min(vocabulary_size, TABLE_BYTES // row_bytes)
        self.capacity = min(vocabulary_size, max(min_words, self._affordable))
        self.columns = [torch.empty((self.capacity, *shape), device=device) for shape in shapes]
        self._compute, self._device = compute, device
        self._slot_of_word = np.full(vocabulary_size, -1, dtype=np.int32)
        self._word_in_slot = np.full(self.capacity, -1)
        self._last_use = np.zeros(self.capacity, dtype=np.int64)
        self._lookups = 0

    def slots(self, ids: Ints) -> Ints:
        """The row of each id, valid until the next call. `ids` may hold `capacity` distinct words."""
        self._lookups += 1
        words = np.flatnonzero(np.bincount(ids.ravel()))
        held = self._slot_of_word[words]
        self._last_use[held[held >= 0]] = self._lookups
        missing = words[held < 0]
        free = np.argsort(self._last_use, kind="stable")[: len(missing)] if len(missing) else missing
        for start in range(0, len(missing), _WORDS_AT_ONCE):
            self._fill(free[start : start + _WORDS_AT_ONCE], missing[start : start + _WORDS_AT_ONCE])
        return self._slot_of_word[ids]

    def fill_from_the_start(self) -> Iterator[None]:
        """In short steps. Most vocabularies begin with their commonest words."""
        for start in range(0, self._affordable, _WORDS_AT_ONCE):
            self.slots(np.arange(start, min(start + _WORDS_AT_ONCE, self._affordable)))
            yield

    def _fill(self, slots: Ints, words: Ints) -> None:
        # The old words go first and the new ones last, so that running out of memory between leaves no lie.
        evicted = self._word_in_slot[slots]
        self._slot_of_word[evicted[evicted >= 0]] = -1
        self._word_in_slot[slots] = -1
        for column, rows in zip(self.columns, self._compute(to_device(words, self._device)), strict=True):
            if column.is_cpu:
                column.numpy()[slots] = rows.numpy()  # It copies whole rows, four times as fast as torch.
            else:
                column[to_device(slots, self._device)] = rows
        self._slot_of_word[words], self._word_in_slot[slots] = slots, words
        self._last_use[slots] = self._lookups
