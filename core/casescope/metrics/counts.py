"""Counting shared n-grams. A segment yields counts, and BLEU, ROUGE and chrF all come from those."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import or_
from typing import NamedTuple

from casescope.progress import Progress

Words = Sequence[str]
Ngram = tuple[str, ...]

# Counter holds the GIL until it is done. In pieces, a long text lets the window draw and cancel between.
_COUNTED_AT_ONCE = 10_000


class Counts(NamedTuple):
    """Each field has one number for each order of n-gram that the metric uses."""

    matched: Sequence[int]
    """Each n-gram counts at most as often as a reference has it."""
    totals: Sequence[int]
    """The candidate's n-grams."""
    reference_totals: Sequence[int]
    unclipped: Sequence[int] = ()
    """For BLEU: the candidate's n-grams that any reference has at all."""


class FScore(NamedTuple):
    """A ROUGE, or chrF. With nothing to divide by, a ratio is 0."""

    score: float
    """F: from 0 to 1 for ROUGE, and to 100 for chrF."""
    precision: float
    recall: float
    counts: Counts
    signature: str
    reference: int | None = None
    """The index of the one reference that this is against; None if they are pooled, and for a corpus."""

    @property
    def f(self) -> float:
        return self.score


def f_score(
    counts: Counts, signature: str, reference: int | None = None, beta: int = 1, scale: int = 1
) -> FScore:
    """Of the mean precision and recall over the orders that both sides have."""
    # In the peers' order of operations, so that near ties pick the same best reference.
    precision = recall = orders = 0.0
    for matched, own, theirs in zip(*counts[:3], strict=True):
        if own and theirs:
            precision += matched / own
            recall += matched / theirs
            orders += 1
    if not precision:
        return FScore(0.0, 0.0, 0.0, counts, signature, reference)
    precision, recall = precision / orders, recall / orders
    f = (1 + beta**2) * precision * recall / (beta**2 * precision + recall)
    return FScore(scale * f, precision, recall, counts, signature, reference)


def summed(counts: Iterable[Counts]) -> Counts:
    return Counts(*(tuple(map(sum, zip(*field, strict=True))) for field in zip(*counts, strict=True)))


def ngrams(words: Words, order: int) -> Iterator[Ngram]:
    return zip(*[words[start:] for start in range(order)], strict=False)


def ngram_total(words: Words, order: int) -> int:
    return max(len(words) - order + 1, 0)


def count_ngrams(words: Words, order: int, progress: Progress) -> Counter[Ngram]:
    return _count(ngrams(words, order), len(words), progress)


def count_matches(
    candidate: Words, references: Sequence[Words], order: int, progress: Progress
) -> tuple[int, int]:
    """The candidate's n-grams that a reference has: clipped to the most in any one, and unclipped."""
    allowed = reduce(or_, [count_ngrams(each, order, progress) for each in references])
    found = _count(filter(allowed.__contains__, ngrams(candidate, order)), len(candidate), progress)
    unclipped = found.total()
    if unclipped == len(found):  # Nothing is repeated, as is usual above the lowest orders.
        return unclipped, unclipped
    surplus = [count - allowed[each] for each, count in found.items() if count > 1 and count > allowed[each]]
    return unclipped - sum(surplus), unclipped


def _count(remaining: Iterator[Ngram], most: int, progress: Progress) -> Counter[Ngram]:
    counts = Counter(islice(remaining, _COUNTED_AT_ONCE))
    for done in range(_COUNTED_AT_ONCE, most, _COUNTED_AT_ONCE):
        progress(done, most)
        counts.update(islice(remaining, _COUNTED_AT_ONCE))
    return counts
