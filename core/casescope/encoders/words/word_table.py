"""Neither encoder has positions, so its first layer depends on the word alone and can be remembered."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Ints
from casescope.devices.transfer import to_device

TABLE_BYTES = 256 * 2**20
CACHE_LINE_FLOATS = 16
"""A table starts on a cache line. Rows that are a multiple of this long are summed faster."""
_WORDS_AT_ONCE = 256


class WordTable:
    """A bounded store of per-word rows. When it is full, the words unused for longest make room.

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
