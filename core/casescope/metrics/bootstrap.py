"""Percentile intervals for corpus scores, from resampling the segments (Koehn 2004)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

from casescope.errors import InputError
from casescope.metrics.bleu import BleuCounts, bleu_from_counts
from casescope.metrics.corpus import CorpusScores
from casescope.progress import Progress, no_progress

DEFAULT_RESAMPLES = 1000
DEFAULT_SEED = 12345


@dataclass(frozen=True, slots=True)
class Intervals:
    bounds: Mapping[str, tuple[float, float]] = field(hash=False)
    """The 95% interval of "bleu", and of each ROUGE's mean F by its name."""
    resamples: int
    seed: int

    def sign(self, signature: str) -> str:
        """A score's signature, with what its interval depends on."""
        return f"{signature}|bs:{self.resamples}|seed:{self.seed}"


def bootstrap_intervals(
    scores: CorpusScores,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = DEFAULT_SEED,
    progress: Progress = no_progress,
) -> Intervals:
    """The same seed gives the same intervals. The scores themselves never depend on it."""
    import numpy as np

    if resamples < 1 or seed < 0:
        raise InputError("The bootstrap needs at least one resample, and a seed of 0 or more.")
    size = len(scores.segments)
    if not size:
        raise InputError("An interval needs at least one segment, and there is none.")
    counts = np.array([segment.bleu.counts.as_row() for segment in scores.segments])
    f_scores = np.array([[score.f for score in segment.rouge.values()] for segment in scores.segments])
    generator = np.random.default_rng(seed)
    samples = []
    for done in range(resamples):
        progress(done, resamples)
        times_drawn = np.bincount(generator.integers(size, size=size), minlength=size)
        total = BleuCounts.from_row((times_drawn @ counts).tolist())
        bleu = bleu_from_counts(total, scores.settings, reference_count=1, corpus=True)
        samples.append([bleu.score, *(times_drawn @ f_scores / size)])
    lows, highs = np.percentile(samples, [2.5, 97.5], axis=0).tolist()
    bounds = {name: (low, high) for name, low, high in zip(["bleu", *scores.rouge], lows, highs, strict=True)}
    return Intervals(MappingProxyType(bounds), resamples, seed)
