import json
import math

import numpy as np
import pytest

from casescope.errors import InputError
from casescope.metrics.perplexity import distribution_perplexity, surprisals, text_perplexity


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [([1], 1), ([0.5, 0.5, 0], 2), ([0.5, 0.25, 0.125, 0.125], 2**1.75), (np.full(70, 1 / 70, "f4"), 70)],
)
def test_a_distribution_gives_two_to_its_entropy(probabilities, expected):
    assert distribution_perplexity(probabilities) == pytest.approx(expected, rel=1e-9)


def test_a_text_gives_two_to_its_mean_surprisal():
    assert surprisals([0.5, 0.25, 0.125]) == [1, 2, 3]
    assert text_perplexity([0.5, 0.25, 0.125]) == 4
    assert text_perplexity([1e-4] * 1000) == pytest.approx(1e4)


def test_an_impossible_token_makes_it_infinite_and_can_be_found():
    assert text_perplexity([0.5, 0]) == text_perplexity([5e-324]) == math.inf
    assert surprisals([0.5, 0]).index(math.inf) == 1


@pytest.mark.parametrize("perplexity", [distribution_perplexity, text_perplexity])
@pytest.mark.parametrize("values", [[], [-0.5, 1.5], [math.nan]])
def test_what_is_no_probability_is_refused(perplexity, values):
    with pytest.raises(InputError, match=r"(?i)probabilit"):
        perplexity(values)


def test_a_distribution_must_sum_to_one():
    with pytest.raises(InputError, match=r"sum to 0\.75"):
        distribution_perplexity([0.5, 0.25])


def test_golden_values(shared):
    golden = json.loads((shared / "metrics/perplexity.json").read_text())
    for row in golden["distribution"]:
        assert distribution_perplexity(row["p"]) == pytest.approx(row["perplexity"], abs=1e-9)
    for row in golden["sequence"]:
        expected = float(row["perplexity"])
        assert text_perplexity(row["token_probabilities"]) == pytest.approx(expected, abs=1e-9)
