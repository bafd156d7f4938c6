"""Many segments: true corpus BLEU from summed counts, and the plain mean of each ROUGE."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType

from casescope.errors import InputError
from casescope.metrics.bleu import BleuCounts, BleuScore, bleu_from_counts, count_bleu
from casescope.metrics.bleu_tokens import bleu_tokens
from casescope.metrics.pair import PairScores, TextTooLongError, score_pair
from casescope.metrics.rouge import RougeScore, rouge_names
from casescope.metrics.settings import DEFAULT_SETTINGS, ScoreSettings
from casescope.metrics.steps import held_at
from casescope.progress import Progress, no_progress
from casescope.readers.decoding import read_text

References = Sequence[str | Sequence[str]]
"""For each candidate, its reference or its references."""


@dataclass(frozen=True, slots=True)
class MeanRouge:
    precision: float
    recall: float
    f: float


@dataclass(frozen=True, slots=True)
class CorpusScores:
    bleu: BleuScore
    rouge: Mapping[str, MeanRouge] = field(hash=False)
    rouge_signature: str
    segments: tuple[PairScores, ...] = field(repr=False)
    settings: ScoreSettings


def score_corpus(
    candidates: Sequence[str],
    references: References,
    settings: ScoreSettings = DEFAULT_SETTINGS,
    progress: Progress = no_progress,
) -> CorpusScores:
    """BLEU and ROUGE of many segments. `references[i]` belongs to `candidates[i]`."""
    groups = _grouped(candidates, references)
    segments = []
    for done, (candidate, group) in enumerate(zip(candidates, groups, strict=True)):
        try:
            segments.append(score_pair(candidate, group, settings, held_at(progress, done, len(groups))))
        except TextTooLongError as error:
            raise InputError(f"Segment {done + 1:,}: {error}") from error
    reference_count = max(map(len, groups), default=0)
    counts = BleuCounts.total(segment.bleu.counts for segment in segments)
    means = {name: _mean([segment.rouge[name] for segment in segments]) for name in rouge_names(settings)}
    return CorpusScores(
        bleu_from_counts(counts, settings, reference_count, corpus=True),
        MappingProxyType(means),
        settings.rouge_signature(reference_count),
        tuple(segments),
        settings,
    )


def corpus_bleu(
    candidates: Sequence[str], references: References, settings: ScoreSettings = DEFAULT_SETTINGS
) -> BleuScore:
    """The BLEU of `score_corpus`, without the time that ROUGE takes."""
    groups = _grouped(candidates, references)
    counts = BleuCounts.total(
        count_bleu(
            bleu_tokens(candidate, settings).words, [bleu_tokens(text, settings).words for text in group]
        )
        for candidate, group in zip(candidates, groups, strict=True)
    )
    return bleu_from_counts(counts, settings, max(map(len, groups), default=0), corpus=True)


def read_corpus(candidate: Path, references: Sequence[Path]) -> tuple[list[str], list[tuple[str, ...]]]:
    """The arguments of `score_corpus`, from files with a segment a line."""
    candidates = _read_lines(candidate)
    columns = [_read_lines(path) for path in references]
    for path, lines in zip(references, columns, strict=True):
        if len(lines) != len(candidates):
            raise InputError(
                f"The files have unequal numbers of lines: {len(candidates):,} in {candidate} and "
                f"{len(lines):,} in {path}. Give every file one line for each segment; a blank line counts."
            )
    return candidates, list(zip(*columns, strict=True))


def _read_lines(path: Path) -> list[str]:
    # Not splitlines(): a form feed or U+2028 inside a segment would shift every line after it.
    text = read_text(path)
    lines = text.split("\n" if "\n" in text else "\r")
    return [line.removesuffix("\r") for line in (lines if lines[-1] else lines[:-1])]


def _grouped(candidates: Sequence[str], references: References) -> list[Sequence[str]]:
    if isinstance(candidates, str) or isinstance(references, str):
        raise InputError("A corpus is a list of segments, not one string. For one text, use score_pair.")
    if len(candidates) != len(references):
        raise InputError(
            f"There are {len(candidates):,} candidates but references for {len(references):,}. "
            "Give one entry for each candidate: its reference, or a list of its references."
        )
    groups = [(group,) if isinstance(group, str) else group for group in references]
    for number, group in enumerate(groups, 1):
        if not group:
            raise InputError(f"Segment {number:,} has no reference. Give each at least one.")
    return groups


def _mean(scores: list[RougeScore]) -> MeanRouge:
    count = max(len(scores), 1)
    return MeanRouge(
        math.fsum(score.precision for score in scores) / count,
        math.fsum(score.recall for score in scores) / count,
        math.fsum(score.f for score in scores) / count,
    )
