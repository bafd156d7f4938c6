import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve

from benchmarks.intervals import f1_coverage, population
from casescope.errors import InputError
from casescope.metrics import classification as scores

pairs = st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("bcde")), min_size=1, max_size=40)
answers = st.lists(st.tuples(st.sampled_from([0.2, 0.5, 0.51, 0.9, 1.0]), st.booleans()), min_size=1)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(pairs)
def test_scores_equal_scikit_learns(rows):
    truth, predicted = zip(*rows, strict=True)
    assert scores.accuracy(truth, predicted) == pytest.approx(peer.accuracy_score(truth, predicted))
    assert scores.macro_f1(truth, predicted) == pytest.approx(
        peer.f1_score(truth, predicted, average="macro")
    )
    matrix = peer.confusion_matrix(truth, predicted)
    filled = (*matrix.nonzero(), matrix[matrix > 0])
    assert np.array_equal(scores.confusion(truth, predicted).cells(), filled)


@pytest.mark.parametrize(("right", "rows"), [(0, 7), (1, 1), (81, 263), (50, 50)])
def test_the_interval_of_accuracy_is_wilsons(right, rows):
    estimate = scores.accuracy_estimate(scores.confusion([1] * rows, [1] * right + [0] * (rows - right)))
    expected = binomtest(right, rows).proportion_ci(method="wilson")
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((right / rows, *expected))


def test_the_interval_of_macro_f1_is_near_a_plain_bootstrap_when_classes_are_common():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=600)
    predicted = np.where(random.random(600) < 0.7, truth, random.integers(4, size=600))
    resamples = random.integers(600, size=(400, 600))
    plain = np.quantile([scores.macro_f1(truth[r], predicted[r]) for r in resamples], [0.025, 0.975])
    table = scores.confusion(truth, predicted)
    estimate = scores.macro_f1_estimate(table)
    assert (estimate.low, estimate.high) == pytest.approx(plain, abs=0.008)


@pytest.mark.parametrize(
    ("classes", "best", "worst", "cases"), [(2, 0.9, 0.8, 100), (30, 0.97, 0.6, 100), (100, 0.95, 0.1, 600)]
)
def test_the_interval_of_macro_f1_covers_the_populations(classes, best, worst, cases):
    assert f1_coverage(population(classes, best, worst), cases, draws=300)[0] >= 0.93


def test_rare_classes_do_not_push_the_interval_off_the_score():
    truth = ["a"] * 100 + ["b"] * 100 + [f"rare {number}" for number in range(30)]
    estimate = scores.macro_f1_estimate(scores.confusion(truth, ["a"] * 110 + ["b"] * 120))
    assert estimate.low < estimate.value < estimate.high


def test_reliability_equals_scikit_learns():
    random = np.random.default_rng(0)
    confidence = np.append(random.uniform(0.3, 1, 500), [0.5, 1.0])
    correct = random.random(502) < confidence**2
    bins = scores.reliability(confidence, correct)
    np.testing.assert_allclose(
        (bins.accuracy, bins.confidence), calibration_curve(correct, confidence, n_bins=10)
    )
    assert bins.counts.sum() == 502


def test_calibration_error_weighs_bins_by_their_rows():
    error = scores.calibration_error([0.95, 0.95, 0.95, 0.55], [True, True, False, True])
    assert error == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.45)


@given(answers, st.sampled_from([0.5, 0.75, 0.97, 1.0]))
def test_coverage_equals_trying_every_threshold(rows, target):
    confidence, correct = map(np.array, zip(*rows, strict=True))
    curve = scores.coverage_curve(confidence, correct)
    for threshold, coverage in zip(curve.thresholds, curve.coverage, strict=True):
        kept = confidence >= threshold
        assert curve.at(threshold) == pytest.approx((kept.sum(), correct[kept].mean()))
        assert coverage == pytest.approx(kept.mean())
    enough = [each for each in confidence if correct[confidence >= each].mean() >= target]
    assert scores.threshold_for_accuracy(confidence, correct, target) == min(enough, default=None)
    assert curve.at(1.1) == (0, None)


def test_unusable_rows_are_refused():
    with pytest.raises(InputError, match="one length"):
        scores.accuracy(["a"], ["a", "b"])
    with pytest.raises(InputError, match="no answers"):
        scores.macro_f1([], [])
    with pytest.raises(InputError, match="not a number"):
        scores.calibration_error([float("nan")], [True])
    assert scores.threshold_for_accuracy([], [], 0.97) is None
