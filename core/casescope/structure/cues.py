"""Finding many short words at once. Slow patterns then run only where one of them stands."""

from collections.abc import Iterable

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind


class Cues:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(words)
        self._finder = AhoCorasick(self.words, MatchKind.LeftmostLongest, implementation=Implementation.DFA)

    def places(self, lowered: str) -> list[tuple[int, int, int]]:
        """Each one's position in `words`, its start and its end."""
        return self._finder.find_matches_as_indexes(lowered)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def cues(listed: str) -> Cues:
    """Parted by commas. An underscore stands for a space at either end."""
    return Cues(" ".join(each.split()).replace("_", " ") for each in listed.split(","))
