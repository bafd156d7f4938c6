"""Longest common subsequences, with a whole column of the usual table in one Python integer.

Bit i of a column is 0 where reference word i makes the subsequence longer (Hyyrö 2004). A candidate word
then costs a few operations on integers, not one step for each reference word.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from casescope.metrics.counts import LONGEST_MASKED, Words, masks_in
from casescope.progress import Progress, no_progress

# At 100,000 words a column or a mask takes 12.5 kB, so neither can all be kept.
_KEPT_MASKS = 2048
_KEPT_COLUMNS = 512
_MIRRORED_BYTES = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def held_at(progress: Progress, done: int, total: int) -> Progress:
    """For an inner step: it can still be cancelled, but what is reported is the outer position."""
    return lambda *_: progress(done, total)


class _Reference:
    """Sentences side by side in one integer. Below each lies a gap bit, which stops carries."""

    def __init__(self, sentences: Sequence[Words]) -> None:
        self.word_bits: list[int] = []
        self.last_word_bits: list[int] = []
        places: defaultdict[str, list[int]] = defaultdict(list)
        for gaps, sentence in enumerate(sentences, 1):
            for bit, word in enumerate(sentence, len(self.word_bits) + gaps):
                places[word].append(bit)
                self.word_bits.append(bit)
            self.last_word_bits.append(len(self.word_bits) + gaps - 1)
        self.size = size = (len(self.word_bits) + len(sentences)) // 8 + 1
        self.first_column = _with_bits(self.word_bits, size)
        self.mask = lru_cache(_KEPT_MASKS)(
            lambda word: _with_bits(places[word], size) if word in places else 0
        )

    def next_column(self, column: int, word: str) -> int:
        matches = column & self.mask(word)
        return ((column + matches) | (column ^ matches)) & self.first_column if matches else column

    def every_kept_column(self, words: Words, progress: Progress) -> list[int]:
        """The column before each run of `_KEPT_COLUMNS` words, and the last one."""
        kept = [column := self.first_column]
        for start in range(0, len(words), _KEPT_COLUMNS):
            progress(start, len(words))
            for word in words[start : start + _KEPT_COLUMNS]:
                column = self.next_column(column, word)
            kept.append(column)
        return kept

    def columns_backwards(self, words: Words, progress: Progress) -> Iterator[tuple[int, int]]:
        """Each word's index with the column after it, last word first."""
        starts = range(0, len(words), _KEPT_COLUMNS)
        kept = self.every_kept_column(words[: starts[-1]], progress) if starts else []
        for start, column in zip(reversed(starts), reversed(kept), strict=True):
            progress(len(words) - start, len(words))
            run = []
            for index, word in enumerate(words[start : start + _KEPT_COLUMNS], start):
                column = self.next_column(column, word)
                run.append((index, column))
            yield from reversed(run)


def lcs_length(candidate: Words, reference: Words, progress: Progress = no_progress) -> int:
    if len(reference) > LONGEST_MASKED:
        return len(reference) - _Reference([reference]).every_kept_column(candidate, progress)[-1].bit_count()
    column = -1
    for mask in filter(None, masks_in(candidate, reference)):
        column = (column + (column & mask)) | (column & ~mask)
    return (~column).bit_count()


def union_lcs_positions(
    candidate: Sequence[Words], reference: Sequence[Words], progress: Progress = no_progress
) -> tuple[list[int], list[int]]:
    """The words of each text that lie on the LCS of some pair of sentences, numbered through the text.

    Among equally long subsequences this takes rouge-score's, on which ROUGE-Lsum depends: walking back, a
    cursor skips reference words until one matches or lengthens the subsequence. All the reference's
    sentences are walked at once. The walk runs on mirrored bits, where one subtraction finds every
    cursor's next stop.
    """
    table = _Reference(reference)
    size, top = table.size, table.size * 8 - 1
    everything = (2 << top) - 1
    mirrored_mask = lru_cache(_KEPT_MASKS)(lambda word: _mirror(table.mask(word), size))
    sentence_ends = _mirror(_with_bits(table.last_word_bits, size), size)
    total = sum(map(len, candidate))
    in_candidate, union, done = [], 0, 0
    for sentence in candidate:
        cursors = sentence_ends
        for index, column in table.columns_backwards(sentence, held_at(progress, done, total)):
            matches = mirrored_mask(sentence[index])
            stops = matches | (_mirror(column, size) ^ everything)
            cursors = stops & (stops ^ (stops - cursors))
            if taken := cursors & matches:
                in_candidate.append(done + index)
                union |= taken
                cursors += taken
        done += len(sentence)
    digits = f"{union:0{top + 1}b}"
    return sorted(in_candidate), [index for index, bit in enumerate(table.word_bits) if digits[bit] == "1"]


def _with_bits(bits: Sequence[int], size: int) -> int:
    octets = bytearray(size)
    for bit in bits:
        octets[bit >> 3] |= 1 << (bit & 7)
    return int.from_bytes(octets, "little")


def _mirror(bits: int, size: int) -> int:
    return int.from_bytes(bits.to_bytes(size, "little").translate(_MIRRORED_BYTES), "big")
