from functools import partial

import pytest

from casescope.errors import InputError
from casescope.metrics.corpus import score_corpus
from casescope.progress import Cancelled


@pytest.mark.parametrize(
    ("candidates", "references", "message"),
    [
        (["a", "b"], [["a", "b"]], "2 candidates but references for 1"),
        ("ab", ["a", "b"], "not one string"),
        (["a"], [[]], "Segment 1: Scoring needs at least one reference"),
        (["a", "b"], ["a", "b " * 100_001], "Segment 2: Reference 1 has 100,001 words"),
    ],
)
def test_a_misshapen_corpus_is_refused(candidates, references, message):
    with pytest.raises(InputError, match=message):
        score_corpus(candidates, references)


def test_an_empty_corpus_scores_zero_and_has_no_interval():
    scores = score_corpus([], [])
    assert scores.bleu.score == scores.chrf.score == scores.rouge["rougeL"].f == 0
    with pytest.raises(InputError, match="at least one segment"):
        score_corpus([], [], intervals=True)


def test_intervals_are_seeded_and_as_wide_as_theory_says():
    # Half the segments score 1 and half 0, so a resample's mean is binomial: 0.5 ± 1.96 × 0.5 / √400.
    score = partial(score_corpus, ["a b c d", "e f g h"] * 200, ["a b c d"] * 400, intervals=True)
    scores = score()
    assert (scores.rouge["rouge1"].f, scores.bleu.score) == (0.5, pytest.approx(50))
    assert scores.intervals["rouge1"] == pytest.approx((0.451, 0.549), abs=0.006)
    assert scores.intervals["bleu"] == pytest.approx((45.1, 54.9), abs=0.6)
    assert scores.intervals["chrf"] == pytest.approx((45.1, 54.9), abs=0.6)
    assert scores == score()
    assert score(resamples=50, seed=1).intervals != score(resamples=50, seed=2).intervals
    with pytest.raises(InputError, match="at least one resample"):
        score(resamples=0)


def test_progress_counts_segments_and_can_cancel():
    def stop_at_the_third(done, total):
        if (done, total) == (2, 5):
            raise Cancelled

    with pytest.raises(Cancelled):
        score_corpus(["a"] * 5, ["a"] * 5, progress=stop_at_the_third)
