"""The words that a model knows."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat

import numpy as np

from casescope.arrays import Ints

PADDING = "<pad>"
UNKNOWN = "<unk>"


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...] = field(repr=False)
    """The word behind each id. Models skip id 0."""
    unknown_id: int

    @classmethod
    def from_documents(
        cls, documents: Iterable[Iterable[str]], min_documents: int, most: int
    ) -> "Vocabulary":
        """Padding, the `most` words that the most documents hold, then the unknown word."""
        counts = Counter(word for document in documents for word in set(document))
        ranked = sorted((-count, word) for word, count in counts.items() if count >= min_documents)
        words = (PADDING, *(word for _, word in ranked[:most]), UNKNOWN)
        return cls(words, len(words) - 1)

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self._ids

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.words).encode()).hexdigest()

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words) if word != PADDING}

    def ids(self, words: Sequence[str]) -> Ints:
        return np.fromiter(map(self._ids.get, words, repeat(self.unknown_id)), np.int32, len(words))
