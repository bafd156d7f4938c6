"""What the table of scores says, and the arithmetic behind each of its rows."""

from typing import NamedTuple

from casescope.metrics.advice import why_bleu_is_zero, why_rouge_is_zero
from casescope.metrics.bleu import BLEU_ORDERS, BleuScore
from casescope.metrics.bootstrap import Intervals
from casescope.metrics.corpus import CorpusScores
from casescope.metrics.pair import PairScores
from casescope.metrics.rouge import ROUGE_L, ROUGE_LSUM, RougeScore, rouge_order, rouge_title

BLEU = "bleu"
UNDEFINED = "–"


class ScoreRow(NamedTuple):
    title: str
    score: str
    precision: str
    recall: str
    working: str
    metric: str
    """"bleu", "bleu1" to "bleu4", or a ROUGE's name."""
    explanation: str


def pair_rows(scores: PairScores, reference_numbers: list[int]) -> list[ScoreRow]:
    """`reference_numbers` are those that the window shows beside the references that were scored."""
    rouge = [_rouge_row(name, score, reference_numbers) for name, score in scores.rouge.items()]
    return rouge + _bleu_rows(scores.bleu)


def corpus_rows(scores: CorpusScores, intervals: Intervals | None) -> list[ScoreRow]:
    def interval(metric: str, digits: int) -> str:
        return " to ".join(f"{bound:.{digits}f}" for bound in intervals.bounds[metric]) if intervals else ""

    explanation = (
        "The plain means of the segments' F, precision and recall. The 95% interval is that of F, the score."
    )
    rows = [
        ScoreRow(
            rouge_title(name),
            *(f"{mean.f:.4f}", f"{mean.precision:.4f}", f"{mean.recall:.4f}"),
            f"95%: {interval(name, 4)}" if intervals else "",
            name,
            explanation,
        )
        for name, mean in scores.rouge.items()
    ]
    bleu, *orders = _bleu_rows(scores.bleu)
    bleu = bleu._replace(
        working=why_bleu_is_zero(scores.bleu) or f"95%: {interval(BLEU, 2)}",
        explanation=f"From the counts of all segments, not the mean of their scores. {bleu.explanation}",
    )
    return [*rows, bleu, *orders]


def _rouge_row(name: str, score: RougeScore, reference_numbers: list[int]) -> ScoreRow:
    order = rouge_order(name)
    unit = "words" if order == 1 else f"{order}-grams"
    how = {
        ROUGE_L: "Words of the longest common subsequence",
        ROUGE_LSUM: "Words on a longest common subsequence of two sentences",
    }.get(name, f"Matched {unit}")
    if len(reference_numbers) == 1:
        own, theirs = "the candidate", "the reference"
    elif score.reference is None:
        own, theirs = "the candidate (counted once for each reference)", "all references, pooled"
    else:
        own, theirs = "the candidate", f"reference {reference_numbers[score.reference]}, which has the best F"
    reason = why_rouge_is_zero(name, score)
    fractions = f"P {score.matched}/{score.candidate_total}, R {score.matched}/{score.reference_total}"
    explanation = (
        f"{how}: {score.matched:,}. Precision divides that by the {score.candidate_total:,} {unit} of {own}, "
        f"recall by the {score.reference_total:,} of {theirs}. The score is F, their harmonic mean."
    )
    return ScoreRow(
        rouge_title(name),
        f"{score.f:.4f}",
        f"{score.precision:.4f}" if score.candidate_total else UNDEFINED,
        f"{score.recall:.4f}" if score.reference_total else UNDEFINED,
        reason or fractions,
        name,
        explanation,
    )


def _bleu_rows(bleu: BleuScore) -> list[ScoreRow]:
    counts, reason = bleu.counts, why_bleu_is_zero(bleu)
    unmatched = [
        n
        for n, matched in zip(BLEU_ORDERS, counts.clipped[: len(bleu.precisions)], strict=False)
        if not matched
    ]
    explanation = (
        f"100 × the brevity penalty, {bleu.brevity_penalty:.4f} ({counts.candidate_length:,} tokens against "
        f"{counts.reference_length:,} in the closest reference), × the precisions' geometric mean."
    )
    if reason:
        explanation += f" {reason}, so it is 0."
    elif unmatched:
        explanation += f" No {unmatched[0]}-gram matched: without smoothing it would be 0."
    working = f"Brevity penalty {bleu.brevity_penalty:.4f}{', smoothed' if unmatched else ''}"
    total = ScoreRow("BLEU", f"{bleu.score:.2f}", "", "", reason or working, BLEU, explanation)
    return [total, *(_bleu_order_row(bleu, order) for order in BLEU_ORDERS)]


def _bleu_order_row(bleu: BleuScore, order: int) -> ScoreRow:
    counts, index = bleu.counts, order - 1
    clipped, unclipped, total = counts.clipped[index], counts.unclipped[index], counts.totals[index]
    over_total = f"/{total}" if total < 1000 else ""  # Long figures would not fit twice.
    working = f"{clipped}/{total} clipped, {unclipped}{over_total} unclipped"
    explanation = (
        f"The references have {unclipped:,} of the {total:,} {order}-grams in the candidate. BLEU counts "
        f"{clipped:,}: it clips each to the most times that one reference has it."
    )
    if order > len(bleu.precisions):
        shown, working = UNDEFINED, "Left out (effective order)"
        explanation = f"The candidate has no {order}-gram, so effective order leaves this precision out."
    else:
        precision = bleu.precisions[index]
        shown = f"{precision:.4f}"
        if precision != clipped / max(total, 1):
            explanation += f" Smoothing makes the precision {shown} in place of {clipped}/{total}."
            shown = f"({shown})"
    return ScoreRow(f"    {order}-grams", "", shown, "", working, f"{BLEU}{order}", explanation)
