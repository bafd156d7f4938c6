"""chrF (Popović 2015), with sacrebleu's defaults. As with BLEU, every score comes from a sum of counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from casescope.metrics.settings import CHRF_ORDERS, ScoreSettings
from casescope.metrics.tokens import Rewritten, Tokens, count_ngrams, count_shared, make_plain, ngram_total
from casescope.progress import Progress, no_progress

CHRF = "chrf"
_BETA = 2


@dataclass(frozen=True, slots=True)
class ChrfCounts:
    """Character n-grams. The tuples run over n = 1 to 6."""

    matched: tuple[int, ...]
    candidate_totals: tuple[int, ...]
    """0 for an order that the reference is too short for."""
    reference_totals: tuple[int, ...]

    def as_row(self) -> tuple[int, ...]:
        return (*self.matched, *self.candidate_totals, *self.reference_totals)

    @classmethod
    def from_row(cls, row: Sequence[int]) -> "ChrfCounts":
        return cls(tuple(row[:6]), tuple(row[6:12]), tuple(row[12:]))

    @classmethod
    def total(cls, segments: Iterable["ChrfCounts"]) -> "ChrfCounts":
        rows = [segment.as_row() for segment in segments] or [(0,) * 3 * len(CHRF_ORDERS)]
        return cls.from_row([sum(column) for column in zip(*rows, strict=True)])


@dataclass(frozen=True, slots=True)
class ChrfScore:
    score: float
    """From 0 to 100."""
    precision: float
    """From 0 to 1, as is recall: the mean over the orders that both sides have."""
    recall: float
    counts: ChrfCounts
    signature: str
    reference: int | None = None
    """The index of the reference that gave the best score; None for a corpus."""


def chrf_tokens(text: str, settings: ScoreSettings) -> Tokens:
    """Every character but white space."""
    source = make_plain(Rewritten(text)) if settings.plain_typography else Rewritten(text)
    characters = list("".join(source.text.split()))
    return Tokens(characters, source, characters)


def score_chrf(
    candidate: str, references: Sequence[str], settings: ScoreSettings, progress: Progress = no_progress
) -> ChrfScore:
    """Against the reference that gives the best score; the first on a tie."""
    own, *others = (chrf_tokens(text, settings).words for text in (candidate, *references))
    matched: list[list[int]] = [[] for _ in others]
    for order in CHRF_ORDERS:
        counts = count_ngrams(own, order, progress)
        for found, other in zip(matched, others, strict=True):
            found.append(count_shared(counts, count_ngrams(other, order, progress)))
    signature, scores = settings.chrf_signature(len(references)), []
    for index, (found, other) in enumerate(zip(matched, others, strict=True)):
        each = ChrfCounts(
            tuple(found),
            tuple(ngram_total(own, order) if len(other) >= order else 0 for order in CHRF_ORDERS),
            tuple(ngram_total(other, order) for order in CHRF_ORDERS),
        )
        scores.append(chrf_from_counts(each, signature, index))
    return max(scores, key=lambda chrf: chrf.score)


def chrf_from_counts(counts: ChrfCounts, signature: str = "", reference: int | None = None) -> ChrfScore:
    # In sacrebleu's order of operations, so that near ties pick the same best reference.
    precision = recall = 0.0
    orders = 0
    for matched, own, theirs in zip(
        counts.matched, counts.candidate_totals, counts.reference_totals, strict=True
    ):
        if own and theirs:
            precision += matched / own
            recall += matched / theirs
            orders += 1
    if not precision:
        return ChrfScore(0.0, 0.0, 0.0, counts, signature, reference)
    precision, recall, weight = precision / orders, recall / orders, _BETA**2
    f = (1 + weight) * precision * recall / (weight * precision + recall)
    return ChrfScore(100 * f, precision, recall, counts, signature, reference)
