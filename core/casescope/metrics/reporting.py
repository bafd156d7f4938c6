"""Scores as text, JSON and CSV rows. Each form carries the signatures."""

from collections.abc import Iterator, Sequence
from typing import Any

from casescope.metrics.advice import why_bleu_is_zero, why_rouge_is_zero
from casescope.metrics.bleu import BLEU_ORDERS
from casescope.metrics.bootstrap import Intervals
from casescope.metrics.corpus import CorpusScores
from casescope.metrics.pair import PairScores
from casescope.metrics.rouge import RougeScore, rouge_title
from casescope.output import Cell

Scores = PairScores | CorpusScores


def signatures(scores: Scores, intervals: Intervals | None = None) -> tuple[str, str]:
    """BLEU's, then ROUGE's."""
    bleu, rouge = scores.bleu.signature, scores.rouge_signature
    return (intervals.sign(bleu), intervals.sign(rouge)) if intervals else (bleu, rouge)


def score_line(scores: Scores, name: str, intervals: Intervals | None = None) -> str:
    """One score, "bleu" or a ROUGE's name, with its signature: the form to quote."""
    return f"{_figures(scores, name, intervals)}  [{signatures(scores, intervals)[name != 'bleu']}]"


def as_text(scores: Scores, intervals: Intervals | None = None) -> str:
    bleu_signature, rouge_signature = signatures(scores, intervals)
    lines = [_figures(scores, name, intervals) for name in ("bleu", *scores.rouge)]
    return "\n".join(
        [*lines, "", f"BLEU signature   {bleu_signature}", f"ROUGE signature  {rouge_signature}"]
    )


def as_json(scores: Scores, intervals: Intervals | None = None) -> dict[str, Any]:
    bleu_signature, rouge_signature = signatures(scores, intervals)
    counts = scores.bleu.counts
    result: dict[str, Any] = {
        "bleu": {
            "score": scores.bleu.score,
            "counts": list(counts.clipped),
            "unclipped_counts": list(counts.unclipped),
            "totals": list(counts.totals),
            "bp": scores.bleu.brevity_penalty,
            "sys_len": counts.candidate_length,
            "ref_len": counts.reference_length,
            "signature": bleu_signature,
        }
    }
    for name, score in scores.rouge.items():
        figures = {"precision": score.precision, "recall": score.recall, "f": score.f}
        result[name] = {**figures, "signature": rouge_signature}
    for name, bounds in intervals.bounds.items() if intervals else ():
        result[name]["interval"] = list(bounds)
    return result


def segment_rows(
    scores: CorpusScores, candidates: Sequence[str], references: Sequence[Sequence[str]]
) -> Iterator[list[Cell]]:
    """A header, then a row for each segment. Every segment has the same number of references."""
    parts = ("precision", "recall", "f")
    yield [
        "line",
        "bleu",
        *(f"{name}_{part}" for name in scores.rouge for part in parts),
        "candidate",
        *(f"reference_{number + 1}" for number in range(max(map(len, references), default=0))),
        "bleu_signature",
        "rouge_signature",
    ]
    for index, segment in enumerate(scores.segments):
        rouge = [getattr(score, part) for score in segment.rouge.values() for part in parts]
        yield [
            index + 1,
            segment.bleu.score,
            *rouge,
            candidates[index],
            *references[index],
            *signatures(segment),
        ]


def _figures(scores: Scores, name: str, intervals: Intervals | None) -> str:
    if name == "bleu":
        bleu, counts = scores.bleu, scores.bleu.counts
        fractions = " ".join(f"{counts.clipped[n - 1]}/{counts.totals[n - 1]}" for n in BLEU_ORDERS)
        head, digits, reason = f"{'BLEU':<10} {bleu.score:.2f}", 2, why_bleu_is_zero(bleu)
        tail = (
            f"{fractions}  brevity penalty {bleu.brevity_penalty:.3f} "
            f"({counts.candidate_length} tokens against {counts.reference_length})"
        )
    else:
        score = scores.rouge[name]
        reason = why_rouge_is_zero(name, score) if isinstance(score, RougeScore) else ""
        head, digits = f"{rouge_title(name):<10} F {score.f:.4f}", 4
        tail = f"precision {score.precision:.4f}  recall {score.recall:.4f}"
    if intervals:
        low, high = intervals.bounds[name]
        head += f" (95% interval {low:.{digits}f} to {high:.{digits}f})"
    return f"{head}  {tail}  {reason}".rstrip()
