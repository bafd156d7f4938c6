"""A vocabulary that reads a word that it lacks as a near spelling, or by its ending."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from casescope.arrays import Ints
from casescope.text.memo import memoized
from casescope.text.scopes import HISTORY, NEGATED, TUMOUR_SITE, split_mark
from casescope.text.vocabulary import UNKNOWN, Vocabulary

ENDING = "~"
_ENDINGS = """
    adenocarcinoma carcinoma sarcoma blastoma cytoma lymphoma melanoma glioma adenoma fibroma lipoma myoma
    angioma papilloma granuloma oma omatous omatosis itis osis iasis plasia plastic pathy trophy ectasia
    ectomy cyst cystic cele emia cytic oid
"""
_SHORTEST_MISSPELT, _LONGEST_MISSPELT = 6, 30
_SHORTEST_ENDING = len("oma")


@dataclass(frozen=True)
class GuessingVocabulary(Vocabulary):
    """Its words are in order of frequency, so the commoner of two near spellings wins."""

    @classmethod
    def around(cls, vocabulary: Vocabulary) -> "GuessingVocabulary":
        """`vocabulary`, and entries for the endings and for an unknown word in each scope."""
        endings = [mark + ENDING + each for mark in ("", NEGATED, HISTORY) for each in _ENDINGS.split()]
        words = (*vocabulary.words[:-1], *endings, NEGATED + UNKNOWN, HISTORY + UNKNOWN, UNKNOWN)
        return cls(words, len(words) - 1)

    def ids(self, words: Sequence[str]) -> Ints:
        return np.fromiter(map(self._lookup, words), np.int32, len(words))

    def id_of(self, word: str) -> int:
        known = self._ids
        if word in known:
            return known[word]
        return next((known[each] for each in self._readings(word) if each in known), self.unknown_id)

    def _readings(self, word: str) -> Iterator[str]:
        """Best first. A negated word is never read as an affirmed one."""
        mark, bare = split_mark(word)
        mark = "" if mark == TUMOUR_SITE else mark
        yield mark + bare
        if bare not in self._ids and _can_be_misspelt(bare):
            by_shortening = self._near_words(bare[0])
            near = [by_shortening[each] for each in _shortenings(bare) if each in by_shortening]
            if near:
                yield mark + self.words[min(near)]
        if bare.endswith(self._endings):
            for start in range(max(0, len(bare) - _LONGEST_MISSPELT), len(bare) - _SHORTEST_ENDING + 1):
                yield mark + ENDING + bare[start:]
        yield mark + UNKNOWN

    @cached_property
    def _endings(self) -> tuple[str, ...]:
        return tuple({word.partition(ENDING)[2] for word in self.words if ENDING in word})

    @cached_property
    def _lookup(self) -> Callable[[str], int]:
        # A strong reference would keep the vocabulary in a cycle with its cache.
        return memoized(partial(type(self).id_of, weakref.proxy(self)))

    @cached_property
    def _near_words(self) -> Callable[[str], dict[str, int]]:
        """Indexed one initial at a time, so that the first report does not wait for all."""
        return cache(partial(_by_shortening, self._ids))


def _by_shortening(ids: dict[str, int], initial: str) -> dict[str, int]:
    """Two words are near if dropping at most one letter from each makes them equal."""
    rarest_first = (word for word in reversed(ids) if word[:1] == initial and _can_be_misspelt(word))
    return {each: ids[word] for word in rarest_first for each in _shortenings(word)}


def _can_be_misspelt(word: str) -> bool:
    return _SHORTEST_MISSPELT <= len(word) <= _LONGEST_MISSPELT and word.isalpha()


def _shortenings(word: str) -> list[str]:
    # The first letter stays: "atypical" is no misspelling of "typical".
    return [word[:at] + word[at + 1 :] for at in range(1, len(word) + 1)]
