"""What the table of scores says, and the arithmetic behind each of its rows."""

from collections.abc import Sequence
from typing import NamedTuple

from casescope.metrics.advice import why_zero
from casescope.metrics.bleu import BLEU, BLEU_ORDERS, BleuScore
from casescope.metrics.chrf import CHRF
from casescope.metrics.pair import Scores, Versus
from casescope.metrics.reporting import figure, interval_text, metric_title, versus_figures
from casescope.metrics.rouge import ROUGE_L, ROUGE_LSUM, rouge_order

_UNDEFINED = "–"
# Half of 0.05, because the test is in effect one-sided and either system might have led.
_SIGNIFICANT = 0.025


class ScoreRow(NamedTuple):
    title: str
    figures: Sequence[str]
    remark: str
    explanation: str


def score_rows(scores: Scores, reference_numbers: Sequence[int]) -> dict[str, ScoreRow]:
    """By metric. `reference_numbers` are those that the window shows beside the references that count."""
    names = (*scores.rouge, CHRF, BLEU)
    if scores.versus:
        return {name: _versus_row(scores, scores.versus, name) for name in names}
    rows = {name: _metric_row(scores, name, reference_numbers) for name in names}
    return rows | {f"{BLEU}{order}": _bleu_order_row(scores.bleu, order) for order in BLEU_ORDERS}


def _versus_row(scores: Scores, versus: Versus, name: str) -> ScoreRow:
    lead = scores.by_metric[name] - versus.scores.by_metric[name]
    is_clear = versus.p_values[name] < _SIGNIFICANT and not versus.caution
    higher = ("Candidate" if lead > 0 else "Versus") if is_clear else "Not clear"
    explanation = (
        f"95% intervals: {interval_text(scores, name)} for the candidate, and "
        f"{interval_text(versus.scores, name)} for the second system. The paired bootstrap "
        f"is in effect one-sided, so a system is named as higher only if p is under {_SIGNIFICANT}."
    )
    figures = versus_figures(scores, versus, name)
    return ScoreRow(metric_title(name), figures, higher if lead else "Neither", explanation)


def _metric_row(scores: Scores, name: str, reference_numbers: Sequence[int]) -> ScoreRow:
    score, ratios = scores.metrics[name], ["", ""]
    if isinstance(score, BleuScore):
        remark, explanation = _bleu_working(score)
    else:
        pairs = (score.precision, score.counts.totals), (score.recall, score.counts.reference_totals)
        ratios = [f"{ratio:.4f}" if totals[0] else _UNDEFINED for ratio, totals in pairs]
        if name == CHRF:
            remark = f"Character 1- to {sum(map(bool, score.counts.totals))}-grams"
            explanation = (
                "Precision and recall are means over character 1- to 6-grams, without spaces, against the "
                "best reference. The score is 100 × their F2, which favours recall."
            )
        elif scores.texts:
            remark, explanation = _rouge_working(scores, name, reference_numbers)
        else:
            remark, explanation = "", "The plain means of the segments' F (the score), precision and recall."
    if scores.intervals:
        remark = f"95%: {interval_text(scores, name)}"
        explanation += " It comes from the counts of all segments together." * (name not in scores.rouge)
    figures = figure(name, score.score), *ratios
    return ScoreRow(metric_title(name), figures, why_zero(scores, name) or remark, explanation)


def _rouge_working(scores: Scores, name: str, reference_numbers: Sequence[int]) -> tuple[str, str]:
    [matched], [total], [reference_total], _ = scores.rouge[name].counts
    unit = "words" if rouge_order(name) == 1 else f"{rouge_order(name)}-grams"
    how = {
        ROUGE_L: "Words of the longest common subsequence",
        ROUGE_LSUM: "Words on a longest common subsequence of two sentences",
    }.get(name, f"Matched {unit}")
    own, theirs = "the candidate", "the reference"
    if (best := scores.rouge[name].reference) is None:
        own, theirs = "the candidate (counted once for each reference)", "all references, pooled"
    elif len(reference_numbers) > 1:
        theirs = f"reference {reference_numbers[best]}, which has the best F"
    return f"P {matched}/{total}, R {matched}/{reference_total}", (
        f"{how}: {matched:,}. Precision divides that by the {total:,} {unit} of {own}, "
        f"recall by the {reference_total:,} of {theirs}. The score is F, their harmonic mean."
    )


def _bleu_working(bleu: BleuScore) -> tuple[str, str]:
    matched, totals, reference_totals, _ = bleu.counts
    is_smoothed = 0 in matched[: len(bleu.precisions)]
    explanation = (
        f"100 × the brevity penalty, {bleu.brevity_penalty:.4f} ({totals[0]:,} tokens against "
        f"{reference_totals[0]:,} in the closest reference), × the precisions' geometric mean."
    )
    if is_smoothed and bleu.score:
        explanation += f" No {matched.index(0) + 1}-gram matched: without smoothing it would be 0."
    return f"Brevity penalty {bleu.brevity_penalty:.4f}{', smoothed' * is_smoothed}", explanation


def _bleu_order_row(bleu: BleuScore, order: int) -> ScoreRow:
    clipped, total, _, unclipped = (each[order - 1] for each in bleu.counts)
    remark = f"{clipped}/{total} clipped, {unclipped}/{total} unclipped"
    explanation = (
        f"The references have {unclipped:,} of the {total:,} {order}-grams in the candidate. BLEU counts "
        f"{clipped:,}: it clips each to the most times that one reference has it."
    )
    if order > len(bleu.precisions):
        shown, remark = _UNDEFINED, "Left out (effective order)"
        explanation = f"The candidate has no {order}-gram, so effective order leaves this precision out."
    else:
        shown = f"{bleu.precisions[order - 1]:.4f}"
        if bleu.precisions[order - 1] != clipped / max(total, 1):
            explanation += f" Smoothing makes the precision {shown} in place of {clipped}/{total}."
            shown = f"({shown})"
    return ScoreRow(f"    {order}-grams", ("", shown, ""), remark, explanation)
