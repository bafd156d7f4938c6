"""Beam search over any model of the next word."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from casescope.arrays import Floats
from casescope.summaries.settings import BOUNDARY

Line = tuple[int, ...]
NextWord = Callable[[Sequence[Line]], Floats]
"""For the beginnings of lines, all of one length, the log-probabilities [line, word] of what follows."""


class Beam(NamedTuple):
    log_probability: float
    line: Line


def beam_search(next_word: NextWord, width: int, longest: int, banned: Sequence[int] = ()) -> list[Beam]:
    """The `width` most probable lines found, best first, of 1 to `longest` words and with no loop.

    A line's probability includes its ending. Words are ruled out without renormalising, so it is also what
    the model gives the same line when asked to score it.
    """
    growing = [Beam(0.0, ())]
    finished: list[Beam] = []
    while growing:
        lines = [beam.line for beam in growing]
        scores = next_word(lines) + np.array([[beam.log_probability] for beam in growing])
        finished += [Beam(float(scores[row, BOUNDARY]), line) for row, line in enumerate(lines) if line]
        finished = sorted(finished, reverse=True)[:width]
        if len(lines[0]) == longest:
            break
        for row, line in enumerate(lines):
            scores[row, [BOUNDARY, *banned, *looping_words(line)]] = -np.inf
        # A line only loses probability as it grows, so one that trails every kept line is out.
        floor = finished[-1].log_probability if len(finished) == width else -np.inf
        largest = np.argpartition(-scores.ravel(), min(width, scores.size) - 1)[:width]
        rows, words = np.unravel_index(np.sort(largest), scores.shape)
        growing = [
            Beam(float(scores[row, word]), (*lines[row], int(word)))
            for row, word in zip(rows, words, strict=True)
            if scores[row, word] > floor
        ]
    return finished


def looping_words(line: Line) -> set[int]:
    """The next words that would repeat a word or a pair at once, or any run of three words."""
    words = {*line[-1:], *(line[at + 2] for at in range(len(line) - 2) if line[at : at + 2] == line[-2:])}
    if len(line) >= 3 and line[-3] == line[-1]:
        words.add(line[-2])
    return words
