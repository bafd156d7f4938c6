"""The paired bootstrap, against sacrebleu's."""

import random

import pytest
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from casescope import score_corpus
from casescope.errors import InputError

WORDS = ["left", "right", "lobe", "margin", "node", "tumour", "clear", "involved", "invasive", "carcinoma"]


def close_systems(size):
    """Two references, and two systems that are about as good."""
    generator = random.Random(size)
    truth = [generator.choices(WORDS, k=generator.randint(1, 12)) for _ in range(size)]
    return [
        [
            " ".join(generator.choice(WORDS) if generator.random() < share else word for word in line)
            for line in truth
        ]
        for share in (0, 0.2, 0.3, 0.33)
    ]


@pytest.mark.parametrize(("size", "seed"), [(41, 12345), (60, 7)])
def test_scores_and_p_values_are_sacrebleus(monkeypatch, size, seed):
    *references, first, second = close_systems(size)
    monkeypatch.setenv("SACREBLEU_SEED", str(seed))
    metrics = {"bleu": BLEU(references=references), "chrf": CHRF(references=references)}
    _, expected = PairedTest([("a", first), ("b", second)], metrics, None, "bs", n_samples=300)()
    scores = score_corpus(first, list(zip(*references, strict=True)), versus=second, resamples=300, seed=seed)
    for name, (own, theirs) in (("bleu", expected["BLEU"]), ("chrf", expected["chrF2"])):
        assert scores.by_metric[name] == pytest.approx(own.score, abs=1e-9)
        assert scores.versus.scores.by_metric[name] == pytest.approx(theirs.score, abs=1e-9)
        assert scores.versus.p_values[name] == theirs.p_value > 0.01


def test_the_order_of_the_systems_changes_neither_p_nor_the_intervals():
    references, _, first, second = close_systems(30)
    forward = score_corpus(first, references, versus=second, resamples=100, intervals=True)
    backward = score_corpus(second, references, versus=first, resamples=100, intervals=True)
    assert forward.versus.p_values == backward.versus.p_values
    assert forward.versus.scores.intervals == backward.intervals != {}


def test_systems_that_a_metric_cannot_tell_apart_do_not_differ_significantly():
    references, _, first, _ = close_systems(30)
    same = score_corpus(first, references, versus=first, resamples=99).versus
    assert (set(same.p_values.values()), same.most_different) == ({1}, [])
    # ROUGE ignores case.
    shouted = score_corpus(first, references, versus=[line.upper() for line in first], resamples=99).versus
    assert (shouted.p_values["rouge1"], shouted.p_values["chrf"]) == (1, 0.01)


def test_a_test_on_few_segments_carries_a_caution():
    for size, cautioned in ((29, True), (30, False)):
        references, _, first, second = close_systems(size)
        assert bool(score_corpus(first, references, versus=second, resamples=1).versus.caution) == cautioned


def test_segments_are_ranked_by_the_size_of_their_difference():
    references = ["no mass", "two nodes", "a cyst", "benign"]
    first, second = ["no mass", "two nodes", "", "benign"], ["no mass", "two node", "a cyst", "malign"]
    assert score_corpus(first, references, versus=second, resamples=1).versus.most_different == [2, 3, 1]


@pytest.mark.parametrize(
    ("versus", "message"),
    [
        (["a"], "list of 2 segments"),
        ("ab", "list of 2 segments"),
        (["a", "b " * 100_001], "second system: Segment 2"),
    ],
)
def test_a_misshapen_second_system_is_refused(versus, message):
    with pytest.raises(InputError, match=message):
        score_corpus(["a", "b"], ["a", "b"], versus=versus)
