import numpy as np
import pytest
import torch

from casescope import CaseLevelContext, CaseScopeError, ModelHints, load_model
from tests.builders import case_of


def counts(texts):
    return [[text.count("lung"), text.count("left"), 1] for text in texts]


@pytest.fixture
def layer():
    """Its second logit is the mean count of "lung", and the first is 0."""
    layer = CaseLevelContext([2], 3, 3, 1).eval().requires_grad_(False)
    layer.q.weight.zero_()
    layer.v.weight.copy_(torch.eye(3))
    layer.classify_layers[0].weight.copy_(torch.tensor([[0, 0, 0], [1, 0, 0]]))
    return layer


@pytest.mark.parametrize("wrap", [list, np.array, lambda rows: torch.tensor(rows).bfloat16()])
def test_any_function_is_an_encoder(layer, wrap):
    hints = ModelHints(labels={"site": ["other", "lung"]})
    predictor = load_model(layer, "cpu", hints=hints, encoder=lambda texts: wrap(counts(texts)))
    prediction = predictor.predict(case_of("lung, left lung", ""))
    np.testing.assert_allclose(prediction.logits["site"], [[0, 2], [0, 1]])
    assert (prediction.answers[0]["site"].label, prediction.warnings[1]) == (
        "lung",
        "The model found nothing to read in this report.",
    )


def test_its_word_evidence_is_the_effect_of_deleting_each_word(layer):
    predictor, case = load_model(layer, "cpu", encoder=counts), case_of("the left lung")
    (words,) = predictor.word_evidence(case, "task_0").reports
    assert (words.spans.tolist(), words.scores.tolist()) == ([[0, 3], [4, 8], [9, 13]], [0, 0, 1])
    assert predictor.removal_test(case, "task_0", share=0.3).without_strongest == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (
            lambda texts: np.ones((len(texts), 4)),
            r"\[2, 4\] for 2 text\(s\), but this model takes a row of size 3",
        ),
        (lambda texts: np.ones((1, 3)), r"\[1, 3\] for 2"),
        (lambda texts: np.full((2, 3), np.nan), "NaN"),
        (lambda texts: {"vectors": 1}, "no dense array"),
        ("folder", "takes a function"),
    ],
)
def test_a_function_that_does_not_fit_is_named(layer, function, message):
    with pytest.raises(CaseScopeError, match=message):
        load_model(layer, "cpu", encoder=function).predict(case_of("a", "b"))
