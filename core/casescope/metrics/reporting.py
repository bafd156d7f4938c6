"""Scores as text, JSON and CSV rows. Each form carries the signatures."""

from collections.abc import Iterator
from typing import Any

from casescope.metrics.advice import why_zero
from casescope.metrics.bleu import BLEU, BleuScore
from casescope.metrics.chrf import CHRF
from casescope.metrics.pair import Scores, Versus
from casescope.metrics.rouge import ROUGE_L
from casescope.output import CsvValue

_LISTED_SEGMENTS = 10
_LONGEST_QUOTE = 300
_PARTS = ("precision", "recall", "f")


def metric_title(name: str) -> str:
    return {BLEU: "BLEU", CHRF: "chrF"}.get(name) or name.replace("rouge", "ROUGE-")


def figure(name: str, value: float, *, signed: bool = False) -> str:
    """A metric's value, with the decimals that suit its scale."""
    return f"{value:{'+' if signed else ''}.{2 if name in (BLEU, CHRF) else 4}f}"


def interval_text(scores: Scores, name: str) -> str:
    return " to ".join(figure(name, bound) for bound in scores.intervals.get(name, ()))


def score_line(scores: Scores, name: str) -> str:
    """One metric's score with its signature: the form to quote."""
    line = _figures(scores, name)
    if versus := scores.versus:
        line += f"  versus {figure(name, versus.scores.by_metric[name])}, p = {versus.p_values[name]:.4f}"
    return f"{line}  [{scores.signature(name)}]"


def versus_figures(scores: Scores, versus: Versus, name: str) -> tuple[str, str, str, str]:
    """The candidate's score, the second system's, their difference, and its p-value."""
    own, theirs = scores.by_metric[name], versus.scores.by_metric[name]
    difference = figure(name, own - theirs, signed=own != theirs)
    return figure(name, own), figure(name, theirs), difference, f"{versus.p_values[name]:.4f}"


def segment_texts(scores: Scores, index: int, longest: int) -> Iterator[tuple[str, str]]:
    """Every text of one segment, with its title."""
    candidate, *references = scores.segments[index].texts
    texts = {"Candidate": candidate}
    if scores.versus:
        texts["Versus"] = scores.versus.scores.segments[index].texts[0]
    for number, text in enumerate(references, 1):
        texts[f"Reference {number}" if len(references) > 1 else "Reference"] = text
    for title, text in texts.items():
        quote = " ".join(text.split())
        yield title, quote[:longest] + "…" * (len(quote) > longest)


def as_text(scores: Scores) -> str:
    lines = [*(_figures(scores, name) for name in scores.metrics), ""]
    for title, name in (("BLEU", BLEU), ("ROUGE", ROUGE_L), ("chrF", CHRF)):
        lines.append(f"{title + ' signature':<16} {scores.signature(name)}")
    return "\n".join([*lines, *(_versus_lines(scores, scores.versus) if scores.versus else ())])


def as_json(scores: Scores) -> dict[str, Any]:
    counts, chrf = scores.bleu.counts, scores.chrf
    result: dict[str, Any] = {
        BLEU: {
            "score": scores.bleu.score,
            "counts": list(counts.matched),
            "unclipped_counts": list(counts.unclipped),
            "totals": list(counts.totals),
            "bp": scores.bleu.brevity_penalty,
            "sys_len": counts.totals[0],
            "ref_len": counts.reference_totals[0],
        },
        **{name: {part: getattr(score, part) for part in _PARTS} for name, score in scores.rouge.items()},
        CHRF: {"score": chrf.score, "precision": chrf.precision, "recall": chrf.recall},
    }
    for name, figures in result.items():
        figures |= {"signature": scores.signature(name), **_interval(scores, name)}
    if versus := scores.versus:
        other = versus.scores
        result["versus"] = {
            name: {"score": score, "p_value": versus.p_values[name], **_interval(other, name)}
            for name, score in other.by_metric.items()
        }
        result["most_different"] = [
            {
                "line": at + 1,
                "chrf": scores.segments[at].chrf.score,
                "versus_chrf": other.segments[at].chrf.score,
            }
            for at in versus.most_different[:_LISTED_SEGMENTS]
        ]
    return result


def segment_rows(scores: Scores) -> Iterator[list[CsvValue]]:
    """A header, then a row for each segment. Every segment has the same number of references."""
    versus = scores.versus
    versus_names = [f"versus_{name}{'_f' if name in scores.rouge else ''}" for name in scores.metrics]
    yield [
        *("line", "bleu", *(f"{name}_{part}" for name in scores.rouge for part in _PARTS), "candidate"),
        *(f"reference_{number}" for each in scores.segments[:1] for number in range(1, len(each.texts))),
        *("bleu_signature", "rouge_signature", "chrf", "chrf_signature"),
        *(["versus", *versus_names, "chrf_difference"] if versus else []),
    ]
    for index, each in enumerate(scores.segments):
        row: list[CsvValue] = [index + 1, each.bleu.score]
        row += [*(getattr(score, part) for score in each.rouge.values() for part in _PARTS), *each.texts]
        row += [each.bleu.signature, each.signature(ROUGE_L), each.chrf.score, each.chrf.signature]
        if versus:
            theirs = versus.scores.segments[index]
            row += [theirs.texts[0], *theirs.by_metric.values(), versus.differences[index]]
        yield row


def _interval(scores: Scores, name: str) -> dict[str, list[float]]:
    return {"interval": list(scores.intervals[name])} if scores.intervals else {}


def _figures(scores: Scores, name: str) -> str:
    score, kind = scores.metrics[name], "F " if name in scores.rouge else ""
    head = f"{metric_title(name):<10} {kind}{figure(name, score.score)}"
    if scores.intervals:
        head += f" (95% interval {interval_text(scores, name)})"
    if isinstance(score, BleuScore):
        matched, totals, reference_totals, _ = score.counts
        tail = (
            f"{' '.join(map('{}/{}'.format, matched, totals))}  brevity penalty {score.brevity_penalty:.3f} "
            f"({totals[0]} tokens against {reference_totals[0]})"
        )
    else:
        tail = f"precision {score.precision:.4f}  recall {score.recall:.4f}"
    return f"{head}  {tail}  {why_zero(scores, name)}".rstrip()


def _versus_lines(scores: Scores, versus: Versus) -> Iterator[str]:
    line = "{:<10} {:>10} {:>8} {:>11} {:>7}  {}".format
    size = len(scores.segments)
    differing = versus.most_different
    yield f"\nPaired bootstrap of {size:,} segments"
    yield line(
        "", "Candidate", "Versus", "Difference", "p", "95% interval of versus" * bool(scores.intervals)
    ).rstrip()
    for name in scores.metrics:
        figures = versus_figures(scores, versus, name)
        yield line(metric_title(name), *figures, interval_text(versus.scores, name)).rstrip()
    ending = ", most of all in these:" if differing else "."
    yield f"\nchrF differs in {len(differing):,} of {size:,} segments{ending}"
    for index in differing[:_LISTED_SEGMENTS]:
        own, theirs = (system.segments[index].chrf.score for system in (scores, versus.scores))
        yield f"\nLine {index + 1}: {own:.2f} versus {theirs:.2f}"
        yield from (f"  {title:<12} {text}" for title, text in segment_texts(scores, index, _LONGEST_QUOTE))
