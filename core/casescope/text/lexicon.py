"""Texts as arrays of word numbers. A question about every token is then one lookup in numpy."""

import threading
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from casescope.arrays import Ints

T = TypeVar("T")

_MOST_WORDS, _LONGEST_WORD = 2**18, 64


class _Memo(dict[str, T]):
    def __init__(self, compute: Callable[[str], T]) -> None:
        self._compute = compute

    def __missing__(self, word: str) -> T:
        value = self._compute(word)
        if len(word) <= _LONGEST_WORD:
            if len(self) >= _MOST_WORDS:
                self.clear()
            self[word] = value
        return value


def memoized(compute: Callable[[str], T]) -> Callable[[str], T]:
    """Bounded, like `lru_cache`, and twice as fast: a hit is a bare lookup, with no order to keep."""
    return _Memo(compute).__getitem__


_CHARACTERS_FOR_A_WORD = 32


class _Numbering(dict[str, int]):
    """Gives each new word the next number."""

    def __init__(self) -> None:
        self.words = np.empty(1024, dtype=object)
        self.characters = 0
        self._adding = threading.Lock()

    def __missing__(self, word: str) -> int:
        with self._adding:
            if (number := len(self)) == len(self.words):
                self.words = np.concatenate([self.words, self.words])
            self.words[number] = word
            self.characters += len(word)
            return self.setdefault(word, number)


@dataclass(frozen=True, slots=True, eq=False)
class LexiconTokens:
    """One text's. They may be shared: change nothing."""

    words: list[str] = field(repr=False)
    numbers: Ints = field(repr=False)
    numbering: _Numbering = field(repr=False)

    def replaced(self, words: list[str], spans: Iterable[tuple[int, int]]) -> "LexiconTokens":
        """`words` differ from these only within `spans`."""
        numbers, number_of = self.numbers.copy(), self.numbering.__getitem__
        for start, end in spans:
            numbers[start:end] = list(map(number_of, words[start:end]))
        return LexiconTokens(words, numbers, self.numbering)


class Lexicon:
    """Remembers how pieces of text split into words. When it is full, it begins anew."""

    def __init__(self, split: Callable[[str], Iterable[str]], most_words: int = 2**18) -> None:
        self._split, self._most_words = split, most_words
        self._begin()

    def tokens(self, pieces: Sequence[str]) -> LexiconTokens:
        numbering, packed = self._memory
        numbers = np.frombuffer(b"".join(map(packed, pieces)), dtype=np.intc)
        if max(len(numbering), numbering.characters // _CHARACTERS_FOR_A_WORD) > self._most_words:
            self._begin()
        return LexiconTokens(numbering.words.take(numbers).tolist(), numbers, numbering)

    def counts(self, pieces: Sequence[str]) -> Ints:
        """Of each piece's words."""
        sizes = np.fromiter(map(len, map(self._memory[1], pieces)), np.int64, len(pieces))
        return sizes // np.dtype(np.intc).itemsize

    def _begin(self) -> None:
        numbering, split = _Numbering(), self._split
        number_of = numbering.__getitem__
        self._memory = numbering, memoized(lambda piece: array("i", map(number_of, split(piece))).tobytes())


class WordFunction:
    """A function from a word to a whole number, applied to all tokens at once and to each word only once."""

    _NOT_YET = np.iinfo(np.int32).min

    def __init__(self, compute: Callable[[str], int]) -> None:
        self._compute = compute
        self._memory: tuple[Mapping[str, int] | None, Ints] = None, np.empty(0, dtype=np.int32)

    def __call__(self, tokens: LexiconTokens) -> Ints:
        table = self._table(tokens.numbering)
        values: Ints = table.take(tokens.numbers)
        if len(new := (values == self._NOT_YET).nonzero()[0]):
            for number, at in dict(zip(tokens.numbers[new].tolist(), new.tolist(), strict=True)).items():
                table[number] = self._compute(tokens.words[at])
            values = table.take(tokens.numbers)
        return values

    def places(self, tokens: LexiconTokens) -> list[int]:
        """Where it is not 0."""
        places: list[int] = self(tokens).nonzero()[0].tolist()
        return places

    def _table(self, numbering: _Numbering) -> Ints:
        known, table = self._memory
        if known is not numbering or len(table) < len(numbering):
            kept = table if known is numbering else table[:0]
            table = np.pad(kept, (0, len(numbering.words) - len(kept)), constant_values=self._NOT_YET)
            self._memory = numbering, table
        return table
