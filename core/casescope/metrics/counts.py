"""Counting shared n-grams. A segment yields counts, and BLEU, ROUGE and chrF all come from those."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import add, and_, or_
from typing import NamedTuple

from casescope.progress import Progress

Words = Sequence[str]
Ngram = tuple[str, ...]

# Counter holds the GIL until it is done. In pieces, a long text lets the window draw and cancel between.
_COUNTED_AT_ONCE = 10_000
LONGEST_MASKED = 1000
"""Up to this length, bit masks are the quicker way through a reference. Their cost grows with its square."""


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
    for matched, own, theirs in zip(counts.matched, counts.totals, counts.reference_totals, strict=True):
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


def count_ngrams(words: Words, order: int, progress: Progress) -> Counter[Ngram]:
    counts, remaining = Counter[Ngram](), ngrams(words, order)
    for done in range(0, len(words), _COUNTED_AT_ONCE):
        progress(done, len(words))
        counts.update(islice(remaining, _COUNTED_AT_ONCE))
    return counts


def count_matches(
    candidate: Words, references: Sequence[Words], orders: Sequence[int], progress: Progress
) -> Counts:
    """`orders` ascend. The totals are those of the reference closest in length; the shorter on a tie."""
    size, closest, matched, unclipped = len(candidate), len(references[0]), [], []
    if len(references) == 1 and closest <= LONGEST_MASKED:
        # Bit i of an n-gram's mask says that it ends at word i of the reference. So equal n-grams have
        # equal masks, and no n-gram need be built.
        masks = singles = masks_in(candidate, references[0])
        for order in range(1, max(orders, default=0) + 1):
            if order in orders:
                found = list(filter(None, masks))
                unclipped.append(len(found))
                matched.append(_pair_off(found))
            masks = list(map(and_, map(add, masks, masks), singles[order:]))
    else:
        closest = min(map(len, references), key=lambda length: (abs(length - size), length))
        for order in orders:
            allowed = reduce(or_, [count_ngrams(each, order, progress) for each in references])
            own = count_ngrams(candidate, order, progress)
            matched.append((own & allowed).total())
            unclipped.append(sum(count for ngram, count in own.items() if ngram in allowed))
    totals = tuple([size + 1 - n if size >= n else 0 for n in orders])
    theirs = tuple([closest + 1 - n if closest >= n else 0 for n in orders])
    return Counts(tuple(matched), totals, theirs, tuple(unclipped))


def masks_in(candidate: Words, reference: Words) -> list[int]:
    """For each word of the candidate, a bit for each place where the reference has it."""
    masks = dict.fromkeys(candidate, 0)
    for place, word in enumerate(reference):
        if word in masks:
            masks[word] |= 1 << place
    return list(map(masks.__getitem__, candidate))


def _pair_off(masks: list[int]) -> int:
    """How many n-grams match, if each takes a place in the reference that no other has taken."""
    if len(set(masks)) == len(masks):
        return len(masks)
    free = -1
    for mask in masks:
        mask &= free
        free ^= mask & -mask
    return (~free).bit_count()
