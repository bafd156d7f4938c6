"""Many segments: true corpus BLEU and chrF from summed counts, and the plain mean of each ROUGE."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType

from casescope.errors import InputError
from casescope.metrics.bleu import BLEU, BleuCounts, BleuScore, bleu_from_counts
from casescope.metrics.bootstrap import (
    DEFAULT_RESAMPLES,
    DEFAULT_SEED,
    Versus,
    check_resampling,
    paired_bootstrap,
)
from casescope.metrics.chrf import CHRF, ChrfCounts, ChrfScore, chrf_from_counts
from casescope.metrics.pair import PairScores, TextTooLongError, score_pair
from casescope.metrics.rouge import RougeScore, rouge_names
from casescope.metrics.settings import DEFAULT_SETTINGS, ScoreSettings
from casescope.metrics.steps import held_at
from casescope.progress import Progress, no_progress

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
    chrf: ChrfScore
    versus: Versus | None = None

    @property
    def by_metric(self) -> dict[str, float]:
        """The one figure of each metric: BLEU, each ROUGE's mean F, and chrF."""
        rouge = {name: mean.f for name, mean in self.rouge.items()}
        return {BLEU: self.bleu.score, **rouge, CHRF: self.chrf.score}


def score_corpus(
    candidates: Sequence[str],
    references: References,
    settings: ScoreSettings = DEFAULT_SETTINGS,
    progress: Progress = no_progress,
    *,
    versus: Sequence[str] | None = None,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = DEFAULT_SEED,
) -> CorpusScores:
    """BLEU, ROUGE and chrF of many segments. `references[i]` belongs to `candidates[i]`.

    `versus` holds a second system's candidates, to test against the first by a paired bootstrap.
    """
    groups = _grouped(candidates, references)
    if versus is None:
        return _score_system(candidates, groups, settings, progress)
    size = len(groups)
    if isinstance(versus, str) or len(versus) != size:
        raise InputError(f"versus needs a list of {size:,} segments: one for each candidate.")
    check_resampling(resamples, seed, size)
    first = _score_system(candidates, groups, settings, lambda done, _: progress(done, 2 * size))
    try:
        second = _score_system(versus, groups, settings, lambda done, _: progress(size + done, 2 * size))
    except InputError as error:
        raise InputError(f"In the second system: {error}") from error
    tested = paired_bootstrap(first, second, resamples, seed, held_at(progress, 2 * size, 2 * size))
    return replace(first, versus=tested)


def _score_system(
    candidates: Sequence[str], groups: Sequence[Sequence[str]], settings: ScoreSettings, progress: Progress
) -> CorpusScores:
    segments = []
    for done, (candidate, group) in enumerate(zip(candidates, groups, strict=True)):
        try:
            segments.append(score_pair(candidate, group, settings, held_at(progress, done, len(groups))))
        except TextTooLongError as error:
            raise InputError(f"Segment {done + 1:,}: {error}") from error
    reference_count = max(map(len, groups), default=0)
    counts = BleuCounts.total(segment.bleu.counts for segment in segments)
    characters = ChrfCounts.total(segment.chrf.counts for segment in segments)
    means = {name: _mean([segment.rouge[name] for segment in segments]) for name in rouge_names(settings)}
    return CorpusScores(
        bleu_from_counts(counts, settings, reference_count, corpus=True),
        MappingProxyType(means),
        settings.rouge_signature(reference_count),
        tuple(segments),
        settings,
        chrf_from_counts(characters, settings.chrf_signature(reference_count)),
    )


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
