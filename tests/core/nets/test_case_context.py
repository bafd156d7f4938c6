import math

import numpy as np
import pytest
import torch

from casescope import CaseLevelContext
from casescope.errors import ModelError
from casescope.model_info import ALIGNMENTS


def elu(x):
    return np.where(x > 0, x, np.expm1(np.minimum(x, 0)))


def score(name, weights, head, q, k, j):
    """One cell, straight from the definitions."""
    w = weights["alignment.weight"][head] if "alignment.weight" in weights else None
    return {
        "scaled-dot": lambda: q @ k / math.sqrt(len(k)),
        "dot": lambda: q @ k,
        "general": lambda: q @ w @ k,
        "additive": lambda: weights["alignment.vector"][head] @ np.tanh(w @ np.concatenate([q, k])),
        "content": lambda: q @ k / np.linalg.norm(q) / np.linalg.norm(k),
        "location": lambda: (w @ q)[j],
    }[name]()


def by_loops(layer, x, name, hard, mask):
    weights = {key: value.double().numpy() for key, value in layer.state_dict().items()}
    q, k, v = (elu(x @ weights[f"{p}.weight"].T + weights[f"{p}.bias"]).reshape(len(x), 2, 3) for p in "qkv")
    attention = np.zeros((2, len(x), len(x)))
    for head in range(2):
        for i in range(len(x)):
            keys = range(i + 1 if mask else len(x))
            scores = np.array([score(name, weights, head, q[i, head], k[j, head], j) for j in keys])
            row = np.eye(len(scores))[scores.argmax()] if hard else np.exp(scores) / np.exp(scores).sum()
            attention[head, i, : len(row)] = row
    joined = np.concatenate([attention[head] @ v[:, head] for head in range(2)], axis=1)
    return attention, joined @ weights["classify_layers.0.weight"].T + weights["classify_layers.0.bias"]


@pytest.mark.parametrize("mask", [True, False])
@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("name", ALIGNMENTS)
def test_each_alignment_matches_its_definition_and_ignores_padding(name, hard, mask):
    torch.manual_seed(1)
    layer = CaseLevelContext([4], 5, 3, 2, forward_mask=mask, alignment=name, hard=hard).eval()
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=0.7)
    x = torch.randn(1, 40, 5)
    x[0, 37:] = torch.nan
    with torch.no_grad():
        output = layer.attend(x, torch.tensor([37]))
    attention, logits = by_loops(layer, x[0, :37].double().numpy(), name, hard, mask)
    np.testing.assert_allclose(output.attention[0, :, :37, :37], attention, atol=1e-5)
    np.testing.assert_allclose(output.logits[0][0, :37], logits, atol=1e-4)
    assert not output.attention[0, :, 37:].any()
    assert not output.attention[0, :, :, 37:].any()


def test_the_defaults_and_parameter_names_are_frescos():
    layer = CaseLevelContext([7, 2])
    logits = layer(torch.randn(3, 4, 400), torch.tensor([4, 1, 2]))
    assert [tuple(each.shape) for each in logits] == [(3, 4, 7), (3, 4, 2)]
    assert {key.rsplit(".", 1)[0] for key in layer.state_dict()} == {
        "q",
        "k",
        "v",
        "classify_layers.0",
        "classify_layers.1",
    }
    assert not layer.q.bias.any()


def test_hard_attention_is_one_hot_in_training_and_still_passes_a_gradient():
    layer = CaseLevelContext([3], 5, 3, 2, hard=True)
    output = layer.attend(torch.randn(2, 4, 5), torch.tensor([4, 4]))
    output.logits[0].sum().backward()
    assert set(output.attention.flatten().tolist()) == {0, 1}
    assert layer.q.weight.grad.any()


def test_location_attention_refuses_a_case_beyond_its_positions():
    layer = CaseLevelContext([3], 5, 3, 2, alignment="location", positions=3)
    with pytest.raises(ModelError, match="3 positions, and a case has 4"):
        layer(torch.randn(1, 4, 5), torch.tensor([4]))
