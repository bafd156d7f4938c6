"""Scores of a classifier: how often it is right, and how far its confidence can be trusted."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from math import sqrt
from statistics import NormalDist
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from casescope.arrays import Bools, Floats, Ints
from casescope.errors import InputError

Label = TypeVar("Label", bound=Hashable)

INTERVAL_LEVEL = 0.95
RESAMPLES = 1_000
RELIABILITY_BINS = 10


@dataclass(frozen=True, slots=True)
class Estimate:
    """A score with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True, eq=False)
class Confusion(Generic[Label]):
    """Each row's true and predicted class, as indices into `classes`."""

    classes: tuple[Label, ...]
    """Every label that is true or predicted at least once, ordered by its text."""
    truth: Ints = field(repr=False)
    predicted: Ints = field(repr=False)

    @property
    def correct(self) -> Bools:
        """[row]."""
        correct: Bools = self.truth == self.predicted
        return correct

    def matrix(self) -> Ints:
        """[true class, predicted class]: the number of rows."""
        size = len(self.classes)
        return np.bincount(self.truth * size + self.predicted, minlength=size * size).reshape(size, size)

    def cells(self) -> tuple[Ints, Ints, Ints]:
        """The true class, the predicted class and the count of each cell that is not empty."""
        cells, counts = np.unique(self.truth * len(self.classes) + self.predicted, return_counts=True)
        return cells // len(self.classes), cells % len(self.classes), counts


@dataclass(frozen=True, slots=True, eq=False)
class Reliability:
    """Accuracy against confidence, in the bins that hold a row. Every array is [bin]."""

    confidence: Floats
    accuracy: Floats
    counts: Ints

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between the two, weighted by rows."""
        return float(np.average(np.abs(self.accuracy - self.confidence), weights=self.counts))


@dataclass(frozen=True, slots=True, eq=False)
class CoverageCurve:
    """What each distinct threshold accepts, strictest first. Every array is [threshold]."""

    thresholds: Floats
    accepted: Ints
    """The number of rows whose confidence is at least the threshold."""
    accuracy: Floats
    """Among those rows."""

    @property
    def coverage(self) -> Floats:
        return self.accepted / int(self.accepted[-1])

    def at(self, threshold: float) -> tuple[int, float | None]:
        """How many rows `threshold` accepts, and their accuracy if there are any."""
        passed = int(np.count_nonzero(self.thresholds >= threshold))
        return (int(self.accepted[passed - 1]), float(self.accuracy[passed - 1])) if passed else (0, None)

    def threshold_for(self, target: float) -> float | None:
        """The threshold that accepts the most rows at an accuracy of `target` or more, if any does."""
        reached = np.flatnonzero(self.accuracy >= target)
        return float(self.thresholds[reached[-1]]) if reached.size else None


def confusion(truth: Sequence[Label], predicted: Sequence[Label]) -> Confusion[Label]:
    _check_lengths(len(truth), len(predicted))
    classes = tuple(sorted({*truth, *predicted}, key=str))
    numbers = {label: number for number, label in enumerate(classes)}
    return Confusion(
        classes,
        np.array([numbers[label] for label in truth]),
        np.array([numbers[label] for label in predicted]),
    )


def accuracy(truth: Sequence[Label], predicted: Sequence[Label]) -> float:
    return float(confusion(truth, predicted).correct.mean())


def macro_f1(truth: Sequence[Label], predicted: Sequence[Label]) -> float:
    """The mean F1 of the classes that are true or predicted at least once."""
    return _macro_f1(*confusion(truth, predicted).cells())


def accuracy_estimate(table: Confusion[Label]) -> Estimate:
    """Accuracy with Wilson's interval, which unlike a bootstrap keeps a width at 0 and 100%."""
    rows, share = table.truth.size, float(table.correct.mean())
    z = NormalDist().inv_cdf((1 + INTERVAL_LEVEL) / 2)
    centre = (share * rows + z * z / 2) / (rows + z * z)
    reach = z * sqrt(rows * share * (1 - share) + z * z / 4) / (rows + z * z)
    return Estimate(share, max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach)))


def macro_f1_estimate(table: Confusion[Label], seed: int = 0) -> Estimate:
    """Macro F1 with the interval of a Bayesian bootstrap.

    The plain bootstrap loses a third of the one-case classes from each resample. Those tend to score 0,
    so its whole interval can lie above the score. Random weights keep every class in. The weights of a
    cell's rows add up to one gamma draw, so the cost does not grow with the rows.
    """
    truth, predicted, counts = table.cells()
    random = np.random.default_rng(seed)
    scores = [_macro_f1(truth, predicted, random.standard_gamma(counts)) for _ in range(RESAMPLES)]
    low, high = np.quantile(scores, [(1 - INTERVAL_LEVEL) / 2, (1 + INTERVAL_LEVEL) / 2])
    value = _macro_f1(truth, predicted, counts)
    return Estimate(value, min(value, float(low)), max(value, float(high)))


def confidence_bins(confidence: ArrayLike, bins: int = RELIABILITY_BINS) -> Ints:
    """[row]: which of `bins` equal parts of 0 to 1 holds each confidence. An edge goes to the lower bin."""
    return np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], np.asarray(confidence, dtype=np.float64))


def reliability(confidence: ArrayLike, correct: ArrayLike, bins: int = RELIABILITY_BINS) -> Reliability:
    confidence, correct = _as_rows(confidence, correct)
    bin_of_row = confidence_bins(confidence, bins)
    counts = np.bincount(bin_of_row)
    used = counts > 0
    return Reliability(
        np.bincount(bin_of_row, confidence)[used] / counts[used],
        np.bincount(bin_of_row, correct)[used] / counts[used],
        counts[used],
    )


def calibration_error(confidence: ArrayLike, correct: ArrayLike, bins: int = RELIABILITY_BINS) -> float:
    return reliability(confidence, correct, bins).error


def coverage_curve(confidence: ArrayLike, correct: ArrayLike) -> CoverageCurve:
    """Rows of equal confidence enter together, since no threshold can part them."""
    confidence, correct = _as_rows(confidence, correct)
    thresholds, step_of_row, counts = np.unique(confidence, return_inverse=True, return_counts=True)
    accepted = np.cumsum(counts[::-1])
    right = np.cumsum(np.bincount(step_of_row, correct)[::-1])
    return CoverageCurve(thresholds[::-1], accepted, right / accepted)


def threshold_for_accuracy(confidence: ArrayLike, correct: ArrayLike, target: float) -> float | None:
    """The lowest confidence from which the rows are right `target` of the time; None if there is none."""
    return coverage_curve(confidence, correct).threshold_for(target) if np.size(confidence) else None


def _macro_f1(truth: Ints, predicted: Ints, weights: Floats | Ints) -> float:
    hits = np.where(truth == predicted, weights, 0)
    size = int(max(truth.max(), predicted.max())) + 1
    totals = np.bincount(truth, weights, size) + np.bincount(predicted, weights, size)
    return float(np.mean(2 * np.bincount(truth, hits, size) / totals))


def _as_rows(confidence: ArrayLike, correct: ArrayLike) -> tuple[Floats, Floats]:
    confidences = np.asarray(confidence, dtype=np.float64)
    hits = np.asarray(correct, dtype=np.float64)
    _check_lengths(confidences.size, hits.size)
    if not np.isfinite(confidences).all():
        raise InputError("A confidence is not a number, so the answers cannot be scored.")
    return confidences, hits


def _check_lengths(first: int, second: int) -> None:
    if first != second:
        raise InputError(f"Scoring needs two lists of one length, not of {first:,} and {second:,}.")
    if first == 0:
        raise InputError("There are no answers to score.")
