"""Scores of a classifier: how often it is right, and how far its confidence can be trusted."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from casescope.arrays import Bools, Estimate, Floats, Ints
from casescope.errors import InputError

Label = TypeVar("Label", bound=Hashable)

INTERVAL_LEVEL = 0.95
Z = NormalDist().inv_cdf((1 + INTERVAL_LEVEL) / 2)
RELIABILITY_BINS = 10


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

    def cells(self) -> tuple[Ints, Ints, Ints]:
        """The true class, the predicted class and the count of each cell that is not empty."""
        cells, counts = np.unique(self.truth * len(self.classes) + self.predicted, return_counts=True)
        return cells // len(self.classes), cells % len(self.classes), counts

    def class_counts(self) -> tuple[Ints, Ints, Ints]:
        """[class] each: how often it is true, predicted, and both."""
        size = len(self.classes)
        true, predicted = np.bincount(self.truth, minlength=size), np.bincount(self.predicted, minlength=size)
        return true, predicted, np.bincount(self.truth[self.correct], minlength=size)

    def f1(self) -> Floats:
        """[class]."""
        true, predicted, hits = self.class_counts()
        return 2 * hits / (true + predicted)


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
    return float(confusion(truth, predicted).f1().mean())


def share_estimate(hits: int, rows: int) -> Estimate:
    """With Wilson's interval, which unlike a bootstrap keeps a width at 0 and 100%."""
    share, (centre, reach) = hits / rows, map(float, _wilson(np.array(hits), np.array(rows)))
    return Estimate(share, max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach)))


def accuracy_estimate(table: Confusion[Label]) -> Estimate:
    return share_estimate(int(table.correct.sum()), table.truth.size)


def macro_f1_estimate(table: Confusion[Label]) -> Estimate:
    """Macro F1, with an interval for the population that the rows were drawn from.

    A bootstrap cannot imagine a mistake or a class that it never saw, and with rare classes it misses far
    more often than it claims. docs/evaluation.md gives this method's steps and its coverage.
    """
    true, predicted, hits = table.class_counts()
    f1, involved, size = table.f1(), true + predicted - hits, len(table.classes)
    # F1 = 2J / (1 + J), where J is a plain share: the hits among the rows that involve the class.
    centre, reach = _wilson(hits, involved)
    lows, highs = (2 * share / (1 + share) for share in (centre - reach, centre + reach))
    # A mistake lowers the F1 of two classes at once.
    rows, columns, counts = table.cells()
    slope = f1 / (true + predicted)
    covariance = 2 * Z**2 * np.sum(counts * slope[rows] * slope[columns], where=rows != columns)
    down, up = (np.sqrt(np.sum((bounds - f1) ** 2) + covariance) / size for bounds in (lows, highs))
    # F1 is concave in J, so a class of few rows scores too low on average.
    bias = np.mean(2 * centre * (1 - centre) / (involved * (1 + centre) ** 3))
    # Chao's estimate of the classes that no row showed. Each may score anything from 0 to 1.
    once, twice = np.sum(involved == 1), np.sum(involved == 2)
    unseen = once * (once - 1) / (2 * (twice + 1))
    value, seen = float(f1.mean()), size / (size + unseen)
    return Estimate(
        value, float(seen * max(0, value - down)), float(1 - seen * max(0, 1 - value - up - bias))
    )


def confidence_bins(confidence: ArrayLike) -> Ints:
    """[row]: which equal part of 0 to 1 holds each confidence. An edge goes to the lower bin."""
    edges = np.linspace(0, 1, RELIABILITY_BINS + 1)[1:-1]
    return np.searchsorted(edges, np.asarray(confidence, dtype=np.float64))


def reliability(confidence: ArrayLike, correct: ArrayLike) -> Reliability:
    confidence, correct = _as_rows(confidence, correct)
    bin_of_row = confidence_bins(confidence)
    counts = np.bincount(bin_of_row)
    used = counts > 0
    return Reliability(
        np.bincount(bin_of_row, confidence)[used] / counts[used],
        np.bincount(bin_of_row, correct)[used] / counts[used],
        counts[used],
    )


def calibration_error(confidence: ArrayLike, correct: ArrayLike) -> float:
    return reliability(confidence, correct).error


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


def _wilson(hits: Ints, rows: Ints) -> tuple[Floats, Floats]:
    """The interval's centre, and half its width."""
    return (hits + Z**2 / 2) / (rows + Z**2), Z * np.sqrt(hits * (1 - hits / rows) + Z**2 / 4) / (rows + Z**2)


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
