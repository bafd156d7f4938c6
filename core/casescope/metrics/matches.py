"""The working of a pair's score: which n-grams matched, which were clipped, and which were missed."""

from collections import Counter
from dataclasses import dataclass
from operator import add, or_
from typing import NamedTuple

from casescope.metrics.bleu import BLEU, bleu_tokens
from casescope.metrics.chrf import CHRF, chrf_tokens
from casescope.metrics.counts import Ngram, count_ngrams, ngrams
from casescope.metrics.lcs import union_lcs_positions
from casescope.metrics.pair import Scores
from casescope.metrics.rouge import ROUGE_L, ROUGE_LSUM, rouge_order, rouge_tokens
from casescope.metrics.tokens import Tokens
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


@dataclass(frozen=True, slots=True, repr=False)
class Matches:
    """The lists by text hold the candidate, then each reference. An n-gram is given by its first token."""

    order: int
    tokens: list[Tokens]
    matched: list[list[int]]
    """By text. A reference that the score does not use has none."""
    clipped: list[int]
    """In the candidate."""
    rows: list[NgramRow]
    """In order of first appearance."""


def find_matches(scores: Scores, metric: str, progress: Progress = no_progress) -> Matches:
    """`metric` is a key of `by_metric`, or one order of BLEU, such as "bleu2"."""
    if metric.startswith(BLEU):
        tokenize, order, best = bleu_tokens, int(metric.removeprefix(BLEU) or 1), None
    elif metric == CHRF:  # Its longest n-grams: single characters would match everywhere.
        order = max(sum(map(bool, scores.chrf.counts.totals)), 1)
        tokenize, best = chrf_tokens, scores.chrf.reference
    else:
        tokenize, order, best = rouge_tokens, rouge_order(metric), scores.rouge[metric].reference
    candidate, *_ = tokens = [tokenize(text, scores.settings) for text in scores.texts]
    own = count_ngrams(candidate.words, order, progress)
    theirs, hits, marks = Counter[Ngram](), Counter[Ngram](), [list[int]() for _ in tokens]
    for index in range(1, len(tokens)) if best is None else [best + 1]:
        counts = count_ngrams(tokens[index].words, order, progress)
        # Counting does not say which occurrences match, so the earliest are shown as the ones that do.
        here, there = list(range(own.total())), list(range(counts.total()))
        if metric in (ROUGE_L, ROUGE_LSUM):
            sentences = [each.sentences if metric == ROUGE_LSUM else [each.words] for each in tokens]
            preferred, there = union_lcs_positions(sentences[0], sentences[index], progress)
            # A word that several sentences shared is paid for by its other occurrences in the candidate.
            here = list(dict.fromkeys([*preferred, *here]))
        marks[index], earned = _take(tokens[index], order, there, own)
        marks[0] = sorted({*marks[0], *_take(candidate, order, here, earned)[0]})
        pool = or_ if metric.startswith(BLEU) else add
        theirs, hits = pool(theirs, counts), pool(hits, earned)
    used, every = set(marks[0]), enumerate(ngrams(candidate.words, order))
    clipped = {at: each for at, each in every if each in theirs and at not in used}
    surplus = Counter(clipped.values())
    rows = [
        NgramRow(each, own[each], theirs[each], hits[each], surplus[each], theirs[each] - hits[each])
        for each in {**own, **theirs}
    ]
    return Matches(order, tokens, marks, list(clipped), rows)


def _take(
    tokens: Tokens, order: int, starts: list[int], allowed: Counter[Ngram]
) -> tuple[list[int], Counter[Ngram]]:
    """The first of `starts` that hold each n-gram, as many as it is allowed, and how many those are."""
    taken, counts = [], Counter[Ngram]()
    for start in starts:
        ngram = tuple(tokens.words[start : start + order])
        if counts[ngram] < allowed[ngram]:
            counts[ngram] += 1
            taken.append(start)
    return taken, counts
