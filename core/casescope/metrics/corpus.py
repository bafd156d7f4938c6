"""Many segments: BLEU and chrF from summed counts, the mean of each ROUGE, and the bootstrap (Koehn 2004)."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from types import MappingProxyType
from typing import TYPE_CHECKING

from casescope.errors import InputError
from casescope.metrics.bleu import bleu_from_counts
from casescope.metrics.chrf import chrf_from_counts
from casescope.metrics.counts import Counts, FScore, summed
from casescope.metrics.lcs import held_at
from casescope.metrics.pair import Scores, Versus, score_pair
from casescope.metrics.settings import DEFAULT_SETTINGS, ScoreSettings
from casescope.progress import Progress, no_progress

if TYPE_CHECKING:
    from casescope.arrays import Floats

DEFAULT_RESAMPLES = 1000
DEFAULT_SEED = 12345


def score_corpus(
    candidates: Sequence[str],
    references: Sequence[str | Sequence[str]],
    settings: ScoreSettings = DEFAULT_SETTINGS,
    progress: Progress = no_progress,
    *,
    versus: Sequence[str] | None = None,
    intervals: bool = False,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = DEFAULT_SEED,
) -> Scores:
    """BLEU, ROUGE and chrF of many segments. `references[i]`, one text or several, go with `candidates[i]`.

    `versus` holds a second system's candidates, to test against the first by a paired bootstrap. That and
    `intervals` depend on the seed; the scores never do.
    """
    _check_shape(candidates, references, versus)
    size, is_resampled = len(candidates), intervals or versus is not None
    systems = {"": candidates} if versus is None else {"": candidates, "In the second system: ": versus}
    if is_resampled and (resamples < 1 or seed < 0):
        raise InputError("The bootstrap needs at least one resample, and a seed of 0 or more.")
    if is_resampled and not size:
        raise InputError("The bootstrap needs at least one segment, and there is none.")
    scored, samples, total = [], [], len(systems) * size
    for number, (where, system) in enumerate(systems.items()):
        segments = []
        for at, (candidate, group) in enumerate(zip(system, references, strict=True)):
            held = held_at(progress, number * size + at, total)
            try:
                segments.append(score_pair(candidate, group, settings, held))
            except InputError as error:
                raise InputError(f"{where}Segment {at + 1:,}: {error}") from error
        scores = _together(segments, settings)
        if is_resampled:
            samples.append(_resample(scores, resamples, seed, held))
            bounds = {name: _interval(each) for name, each in samples[-1].items()} if intervals else {}
            scores = replace(scores, intervals=bounds, resampling=f"|bs:{resamples}|seed:{seed}")
        scored.append(scores)
    if versus is None:
        return scores
    first, second = scored
    p_values = {
        name: _p_value(abs(score - second.by_metric[name]), abs(samples[0][name] - samples[1][name]))
        for name, score in first.by_metric.items()
    }
    differences = (a.chrf.score - b.chrf.score for a, b in zip(first.segments, second.segments, strict=True))
    return replace(first, versus=Versus(second, MappingProxyType(p_values), tuple(differences)))


def _check_shape(
    candidates: Sequence[str], references: Sequence[str | Sequence[str]], versus: Sequence[str] | None
) -> None:
    if isinstance(candidates, str) or isinstance(references, str):
        raise InputError("A corpus is a list of segments, not one string. For one text, use score_pair.")
    if len(candidates) != len(references):
        raise InputError(
            f"There are {len(candidates):,} candidates but references for {len(references):,}. "
            "Give one entry for each candidate: its reference, or a list of its references."
        )
    if versus is not None and (isinstance(versus, str) or len(versus) != len(candidates)):
        raise InputError(f"versus needs a list of {len(candidates):,} segments: one for each candidate.")


def _together(segments: Sequence[Scores], settings: ScoreSettings) -> Scores:
    parts = segments or [score_pair("", "", settings)]
    # The signatures count the references of the segment that has the most.
    widest, rouge = max(parts, key=lambda part: len(part.texts)), {}
    for name, signed in widest.rouge.items():
        f, precision, recall, counts, *_ = zip(*(part.rouge[name] for part in parts), strict=True)
        rouge[name] = FScore(fmean(f), fmean(precision), fmean(recall), summed(counts), signed.signature)
    bleu = bleu_from_counts(
        summed(p.bleu.counts for p in parts), settings, len(widest.texts) - 1, corpus=True
    )
    chrf = chrf_from_counts(summed(part.chrf.counts for part in parts), widest.chrf.signature)
    return Scores(bleu, MappingProxyType(rouge), chrf, settings, segments=tuple(segments))


def _resample(scores: Scores, resamples: int, seed: int, progress: Progress) -> dict[str, "Floats"]:
    """Each metric's score on each resample. The draws are sacrebleu's, and alike for both systems."""
    import numpy as np

    segments, size = scores.segments, len(scores.segments)
    # [field, segment, order]. Floats hold these counts exactly, and multiply faster than integers.
    bleu_counts = np.stack([each.bleu.counts for each in segments], axis=1, dtype=float)
    chrf_counts = np.stack([each.chrf.counts[:3] for each in segments], axis=1, dtype=float)
    f_scores = np.array([[score.f for score in each.rouge.values()] for each in segments])
    generator, samples = np.random.default_rng(seed), []
    for done in range(resamples):
        progress(done, resamples)
        times_drawn = np.bincount(generator.integers(size, size=size), minlength=size)
        bleu = bleu_from_counts(
            Counts(*(times_drawn @ bleu_counts).tolist()), scores.settings, 1, corpus=True
        )
        chrf = chrf_from_counts(Counts(*(times_drawn @ chrf_counts).tolist()), "")
        samples.append([bleu.score, *(times_drawn @ f_scores / size), chrf.score])
    return dict(zip(scores.metrics, np.array(samples).T, strict=True))


def _interval(samples: "Floats") -> tuple[float, float]:
    import numpy as np

    return float(np.percentile(samples, 2.5)), float(np.percentile(samples, 97.5))


def _p_value(gap: float, resampled_gaps: "Floats") -> float:
    # Where no resample parts the systems, sacrebleu's strict comparison would give the smallest p there is.
    if not (gap or resampled_gaps.any()):
        return 1.0
    wider = int((resampled_gaps - resampled_gaps.mean() > gap).sum())
    return (wider + 1) / (len(resampled_gaps) + 1)
