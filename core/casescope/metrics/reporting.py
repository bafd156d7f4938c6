"""Scores as text, JSON and CSV rows. Each form carries the signatures."""

from collections.abc import Iterator
from typing import Any

from casescope.metrics.advice import why_bleu_is_zero, why_chrf_is_zero, why_rouge_is_zero
from casescope.metrics.bleu import BLEU, BLEU_ORDERS
from casescope.metrics.bootstrap import Intervals, Versus
from casescope.metrics.chrf import CHRF
from casescope.metrics.corpus import CorpusScores
from casescope.metrics.pair import PairScores
from casescope.metrics.rouge import RougeScore, rouge_title
from casescope.metrics.sources import Corpus
from casescope.output import CsvValue

Scores = PairScores | CorpusScores

_LISTED_SEGMENTS = 10
_LONGEST_QUOTE = 300


def metric_title(name: str) -> str:
    return {BLEU: "BLEU", CHRF: "chrF"}.get(name) or rouge_title(name)


def figure(name: str, value: float, *, signed: bool = False) -> str:
    """A metric's value, with the decimals that suit its scale."""
    return f"{value:{'+' if signed else ''}.{2 if name in (BLEU, CHRF) else 4}f}"


def interval_text(name: str, intervals: Intervals) -> str:
    return " to ".join(figure(name, bound) for bound in intervals.bounds[name])


def signature(scores: Scores, name: str, intervals: Intervals | None = None) -> str:
    unsampled = {BLEU: scores.bleu.signature, CHRF: scores.chrf.signature}.get(name, scores.rouge_signature)
    resampling = versus.intervals if (versus := _versus(scores)) else intervals
    return resampling.sign(unsampled) if resampling else unsampled


def score_line(scores: Scores, name: str, intervals: Intervals | None = None) -> str:
    """One metric's score with its signature: the form to quote."""
    line = _figures(scores, name, intervals)
    if versus := _versus(scores):
        line += f"  versus {figure(name, versus.scores.by_metric[name])}, p = {versus.p_values[name]:.4f}"
    return f"{line}  [{signature(scores, name, intervals)}]"


def versus_figures(scores: Scores, versus: Versus, name: str) -> tuple[str, str, str, str]:
    """The candidate's score, the second system's, their difference, and its p-value."""
    own, theirs = scores.by_metric[name], versus.scores.by_metric[name]
    difference = figure(name, own - theirs, signed=own != theirs)
    return figure(name, own), figure(name, theirs), difference, f"{versus.p_values[name]:.4f}"


def as_text(scores: Scores, intervals: Intervals | None = None, corpus: Corpus | None = None) -> str:
    """With two systems, `corpus` supplies the texts of the segments that differ most."""
    lines = [*(_figures(scores, name, intervals) for name in scores.by_metric), ""]
    for title, name in (("BLEU", BLEU), ("ROUGE", next(iter(scores.rouge))), ("chrF", CHRF)):
        lines.append(f"{title + ' signature':<16} {signature(scores, name, intervals)}")
    if isinstance(scores, CorpusScores) and scores.versus:
        lines += ["", *_versus_table(scores, scores.versus, with_intervals=intervals is not None)]
        if corpus:
            lines += ["", *_differing_segments(scores, scores.versus, corpus)]
    return "\n".join(lines)


def as_json(scores: Scores, intervals: Intervals | None = None) -> dict[str, Any]:
    counts, chrf = scores.bleu.counts, scores.chrf
    result: dict[str, Any] = {
        BLEU: {
            "score": scores.bleu.score,
            "counts": list(counts.clipped),
            "unclipped_counts": list(counts.unclipped),
            "totals": list(counts.totals),
            "bp": scores.bleu.brevity_penalty,
            "sys_len": counts.candidate_length,
            "ref_len": counts.reference_length,
        },
        **{
            name: {"precision": score.precision, "recall": score.recall, "f": score.f}
            for name, score in scores.rouge.items()
        },
        CHRF: {"score": chrf.score, "precision": chrf.precision, "recall": chrf.recall},
    }
    for name, figures in result.items():
        figures["signature"] = signature(scores, name, intervals)
        if intervals:
            figures["interval"] = list(intervals.bounds[name])
    if isinstance(scores, CorpusScores) and (versus := scores.versus):
        result["versus"] = {
            name: {"score": score, "p_value": versus.p_values[name]}
            | ({"interval": list(versus.intervals.bounds[name])} if intervals else {})
            for name, score in versus.scores.by_metric.items()
        }
        result["most_different"] = [
            {
                "line": index + 1,
                "chrf": scores.segments[index].chrf.score,
                "versus_chrf": versus.scores.segments[index].chrf.score,
            }
            for index in versus.most_different[:_LISTED_SEGMENTS]
        ]
    return result


def segment_rows(scores: CorpusScores, corpus: Corpus) -> Iterator[list[CsvValue]]:
    """A header, then a row for each segment. Every segment has the same number of references."""
    parts, versus = ("precision", "recall", "f"), scores.versus
    versus_names = [f"versus_{name}{'_f' if name in scores.rouge else ''}" for name in scores.by_metric]
    yield [
        "line",
        "bleu",
        *(f"{name}_{part}" for name in scores.rouge for part in parts),
        "candidate",
        *(f"reference_{number + 1}" for number in range(max(map(len, corpus.references), default=0))),
        *("bleu_signature", "rouge_signature", "chrf", "chrf_signature"),
        *(["versus", *versus_names, "chrf_difference"] if versus else []),
    ]
    for index, segment in enumerate(scores.segments):
        row: list[CsvValue] = [
            index + 1,
            segment.bleu.score,
            *(getattr(score, part) for score in segment.rouge.values() for part in parts),
            corpus.candidates[index],
            *corpus.references[index],
            *(segment.bleu.signature, segment.rouge_signature, segment.chrf.score, segment.chrf.signature),
        ]
        if versus and corpus.versus:
            theirs = versus.scores.segments[index].by_metric
            row += [corpus.versus[index], *theirs.values(), versus.differences[index]]
        yield row


def _versus(scores: Scores) -> Versus | None:
    return scores.versus if isinstance(scores, CorpusScores) else None


def _figures(scores: Scores, name: str, intervals: Intervals | None) -> str:
    kind = "F " if name in scores.rouge else ""
    head = f"{metric_title(name):<10} {kind}{figure(name, scores.by_metric[name])}"
    if intervals:
        head += f" (95% interval {interval_text(name, intervals)})"
    if name == BLEU:
        counts, reason = scores.bleu.counts, why_bleu_is_zero(scores.bleu)
        fractions = " ".join(f"{counts.clipped[n - 1]}/{counts.totals[n - 1]}" for n in BLEU_ORDERS)
        tail = (
            f"{fractions}  brevity penalty {scores.bleu.brevity_penalty:.3f} "
            f"({counts.candidate_length} tokens against {counts.reference_length})"
        )
    elif name == CHRF:
        reason = why_chrf_is_zero(scores.chrf)
        tail = f"precision {scores.chrf.precision:.4f}  recall {scores.chrf.recall:.4f}"
    else:
        score = scores.rouge[name]
        reason = why_rouge_is_zero(name, score) if isinstance(score, RougeScore) else ""
        tail = f"precision {score.precision:.4f}  recall {score.recall:.4f}"
    return f"{head}  {tail}  {reason}".rstrip()


def _versus_table(scores: CorpusScores, versus: Versus, *, with_intervals: bool) -> Iterator[str]:
    line = "{:<10} {:>10} {:>8} {:>11} {:>7}".format
    yield f"Paired bootstrap of {len(scores.segments):,} segments"
    yield line("", "Candidate", "Versus", "Difference", "p") + with_intervals * "  95% interval of versus"
    for name in scores.by_metric:
        interval = f"  {interval_text(name, versus.intervals)}" if with_intervals else ""
        yield line(metric_title(name), *versus_figures(scores, versus, name)) + interval


def _differing_segments(scores: CorpusScores, versus: Versus, corpus: Corpus) -> Iterator[str]:
    differing = versus.most_different
    yield f"chrF differs in {len(differing):,} of {len(scores.segments):,} segments" + (
        ", most of all in these:" if differing else "."
    )
    for index in differing[:_LISTED_SEGMENTS]:
        own, theirs = (system.segments[index].chrf.score for system in (scores, versus.scores))
        yield f"\nLine {index + 1}: {own:.2f} versus {theirs:.2f}"
        for title, text in corpus.titled_texts(index):
            quote = " ".join(text.split())
            yield f"  {title:<12} {quote[:_LONGEST_QUOTE]}{'…' if len(quote) > _LONGEST_QUOTE else ''}"
