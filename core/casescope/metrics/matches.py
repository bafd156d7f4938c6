"""The working of a score: which n-grams matched, which were clipped, and which were missed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from casescope.metrics.bleu import most_in_one
from casescope.metrics.chrf import chrf_tokens
from casescope.metrics.lcs import lcs_positions, union_lcs_positions
from casescope.metrics.pair import TextComparison
from casescope.metrics.rouge import ROUGE_L, ROUGE_LSUM, rouge_order
from casescope.metrics.tokens import Ngram, Tokens, count_ngrams, ngrams
from casescope.progress import Progress, no_progress


class NgramRow(NamedTuple):
    ngram: Ngram
    in_candidate: int
    in_references: int
    """Summed over the references for ROUGE; for BLEU, the most in any one."""
    matched: int
    """What the n-gram adds to the score's numerator."""
    clipped: int
    """The candidate's occurrences that earn nothing although a reference has the n-gram."""
    missed: int
    """The references' occurrences that nothing matched."""


@dataclass(frozen=True, slots=True)
class MarkedText:
    """The indices of the tokens at which n-grams start."""

    tokens: Tokens
    matched: list[int] = field(default_factory=list, repr=False)
    clipped: list[int] = field(default_factory=list, repr=False)


@dataclass(frozen=True, slots=True)
class Matches:
    order: int
    texts: tuple[MarkedText, ...]
    """The candidate, then each reference. One that the score does not use has no marks."""
    rows: list[NgramRow] = field(repr=False)
    """In order of first appearance."""


def bleu_matches(comparison: TextComparison, order: int, progress: Progress = no_progress) -> Matches:
    candidate, *references = comparison.bleu_tokens
    own = count_ngrams(candidate.words, order, progress)
    allowed = most_in_one([count_ngrams(reference.words, order, progress) for reference in references])
    texts = [_mark_first(candidate, order, allowed), *(_mark_first(text, order, own) for text in references)]
    matched = {ngram: min(count, allowed.get(ngram, 0)) for ngram, count in own.items()}
    return _assemble(order, texts, own, allowed, matched, progress)


def rouge_matches(comparison: TextComparison, name: str, progress: Progress = no_progress) -> Matches:
    candidate, *references = comparison.rouge_tokens
    order, chosen = rouge_order(name), comparison.scores.rouge[name].reference
    own = count_ngrams(candidate.words, order, progress)
    pooled: Counter[Ngram] = Counter()
    matched: Counter[Ngram] = Counter()
    used: set[int] = set()
    texts = []
    for index, reference in enumerate(references):
        if chosen not in (None, index):
            texts.append(MarkedText(reference))
            continue
        counts = count_ngrams(reference.words, order, progress)
        if name in (ROUGE_L, ROUGE_LSUM):
            in_candidate, in_reference = _subsequence(name, candidate, reference, progress)
            matched.update((reference.words[position],) for position in in_reference)
            texts.append(MarkedText(reference, in_reference))
        else:
            in_candidate = _mark_first(candidate, order, counts).matched
            matched.update(own & counts)
            texts.append(_mark_first(reference, order, own))
        used.update(in_candidate)
        pooled.update(counts)
    clipped = [
        at for at, ngram in enumerate(ngrams(candidate.words, order)) if ngram in pooled and at not in used
    ]
    return _assemble(
        order, [MarkedText(candidate, sorted(used), clipped), *texts], own, pooled, matched, progress
    )


def chrf_matches(comparison: TextComparison, progress: Progress = no_progress) -> Matches:
    """The longest character n-grams that the score counts. Single characters would match everywhere."""
    chrf = comparison.scores.chrf
    order = max(sum(map(bool, chrf.counts.candidate_totals)), 1)
    candidate, *references = (chrf_tokens(text, comparison.settings) for text in comparison.texts)
    best = references[chrf.reference or 0]
    own, theirs = (count_ngrams(tokens.words, order, progress) for tokens in (candidate, best))
    texts = [_mark_first(text, order, own) if text is best else MarkedText(text) for text in references]
    return _assemble(
        order, [_mark_first(candidate, order, theirs), *texts], own, theirs, own & theirs, progress
    )


def _subsequence(
    name: str, candidate: Tokens, reference: Tokens, progress: Progress
) -> tuple[list[int], list[int]]:
    if name == ROUGE_L:
        return lcs_positions(candidate.words, reference.words, progress)
    in_candidate, in_reference = union_lcs_positions(candidate.sentences(), reference.sentences(), progress)
    in_reference = _take(reference.words, in_reference, Counter(candidate.words))
    # A word that several sentences shared is paid for by its other occurrences in the candidate.
    by_preference = dict.fromkeys([*in_candidate, *range(len(candidate.words))])
    earned = Counter(reference.words[position] for position in in_reference)
    return _take(candidate.words, by_preference, earned), in_reference


def _take(words: Sequence[str], positions: Iterable[int], allowance: Counter[str]) -> list[int]:
    taken = []
    for position in positions:
        if allowance[words[position]]:
            allowance[words[position]] -= 1
            taken.append(position)
    return taken


def _mark_first(tokens: Tokens, order: int, allowed: Mapping[Ngram, int]) -> MarkedText:
    """Counting does not say which occurrences match, so the earliest are shown as the ones that do."""
    left = dict(allowed)
    matched, surplus = [], []
    for position, ngram in enumerate(ngrams(tokens.words, order)):
        if left.get(ngram):
            left[ngram] -= 1
            matched.append(position)
        elif ngram in left:
            surplus.append(position)
    return MarkedText(tokens, matched, surplus)


def _assemble(
    order: int,
    texts: list[MarkedText],
    own: Mapping[Ngram, int],
    theirs: Mapping[Ngram, int],
    matched: Mapping[Ngram, int],
    progress: Progress,
) -> Matches:
    candidate, *references = texts
    clipped = Counter(tuple(candidate.tokens.words[start : start + order]) for start in candidate.clipped)
    rows = []
    every_ngram = {**own, **theirs}
    for done, ngram in enumerate(every_ngram):
        progress(done, len(every_ngram))
        hits, available = matched.get(ngram, 0), theirs.get(ngram, 0)
        rows.append(
            NgramRow(ngram, own.get(ngram, 0), available, hits, clipped.get(ngram, 0), available - hits)
        )
    # A reference's surplus is missed, not clipped.
    return Matches(order, (candidate, *(MarkedText(text.tokens, text.matched) for text in references)), rows)
