"""From a score for each word to the few phrases that a reader should look at."""

from collections.abc import Iterator, Sequence

import numpy as np

from casescope.results import Phrase, WordScores

MOST_PHRASES = 12
_MOST_WORDS = 6
# A neighbour joins a phrase if it has at least this share of the strongest word's score.
_JOINING_SHARE = 0.2


def strongest_phrases(reports: Sequence[WordScores | None]) -> tuple[Phrase, ...]:
    phrases = [phrase for index, words in enumerate(reports) if words for phrase in _phrases(index, words)]
    return tuple(sorted(phrases, key=lambda phrase: -abs(phrase.score))[:MOST_PHRASES])


def _phrases(report: int, words: WordScores) -> Iterator[Phrase]:
    """Grow each from the strongest word that is left."""
    left = np.where(words.spans[:, 1] > words.spans[:, 0], words.scores, 0)
    for _ in range(MOST_PHRASES):
        if not left.any():
            return
        first = last = int(np.abs(left).argmax())
        relative = np.concatenate([left / left[first], [0]])  # The 0 stands beyond both ends.
        while (
            last - first + 1 < _MOST_WORDS and max(relative[first - 1], relative[last + 1]) >= _JOINING_SHARE
        ):
            first, last = (first - 1, last) if relative[first - 1] > relative[last + 1] else (first, last + 1)
        yield Phrase(
            report, int(words.spans[first, 0]), int(words.spans[last, 1]), float(left[first : last + 1].sum())
        )
        left[first : last + 1] = 0
