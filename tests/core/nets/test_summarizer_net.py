import math

import numpy as np
import pytest
import torch

from casescope.summaries.network import SummarizerNet
from casescope.summaries.settings import ENCODERS, SummarizerSettings

VECTORS = [[1, 0], [0, 1], [2, 2], [4, 0], [0, 3]]
FIVE_WORDS = torch.tensor([[1, 2, 3, 4, 5]])
START = torch.zeros(1, 1, 1, dtype=torch.long)


def assign(parameter, values):
    with torch.no_grad():
        parameter.copy_(torch.tensor(values))


def small_net(encoder, **settings):
    net = SummarizerNet(SummarizerSettings(encoder, size=2, context_size=2, context=1, **settings), 6, 3)
    assign(net.encoder.words.weight, [[0, 0], *VECTORS])
    return net


def encode(net, ids=FIVE_WORDS):
    encoded, weights = net.encoder(net.read(ids), START)
    return encoded.flatten().tolist(), weights


def test_bag_of_words_is_the_mean():
    assert encode(small_net("bag"))[0] == pytest.approx([7 / 5, 6 / 5])


def test_attention_matches_the_worked_example():
    net = small_net("attention", reach=2)
    assign(net.encoder.context.weight, [[1, 0.5], [0, 0], [0, 0]])
    assign(net.encoder.query.weight, [[1, 0], [0, 1]])
    encoded, weights = encode(net)
    assert weights.flatten().tolist() == pytest.approx([0.0325, 0.0197, 0.2405, 0.6536, 0.0537], abs=1e-4)
    assert encoded == pytest.approx([3.0813, 2.8948], abs=1e-4)


def test_convolution_matches_the_worked_example():
    # Each round: channel 0 is a quarter of the sum of its neighbours; channel 1 is minus itself, less 1.
    #   round 1   0: 0, .75, 1, .5, 1 -> pairs .75, 1, 1      1: -1, -2, -3, -1, -4 -> pairs -1, -1, -4
    #   round 2   0: t(1)/4, (t(.75) + t(1))/4, t(1)/4        1: t(1) - 1, t(1) - 1, t(4) - 1
    net = small_net("conv", reach=1, layers=2)
    for convolution in net.encoder.rounds:
        assign(convolution.weight, [[[0.25, 0, 0.25], [0, 0, 0]], [[0, 0, 0], [0, -1, 0]]])
        assign(convolution.bias, [0, -1])
    t = math.tanh
    assert encode(net)[0] == pytest.approx([t((t(0.75) + t(1)) / 4), t(t(4) - 1)], abs=1e-6)


@pytest.mark.parametrize("encoder", ["none", "attention"])
def test_logits_follow_the_equation(encoder):
    torch.manual_seed(0)
    net = SummarizerNet(SummarizerSettings(encoder, size=4, context_size=3, context=2, reach=1), 9, 6)
    w = {name: tensor.double().numpy() for name, tensor in net.state_dict().items()}
    report, line = [3, 1, 8, 2], [4, 5, 1, 0]
    logits, _ = net(net.read(torch.tensor([report])), net.contexts(torch.tensor([line])))
    for step, context in enumerate([[0, 0], [0, 4], [4, 5], [5, 1]]):
        hidden = np.tanh(w["hidden.weight"] @ w["context.weight"][context].ravel() + w["hidden.bias"])
        expected = w["from_hidden.weight"] @ hidden + w["from_hidden.bias"]
        if encoder == "attention":
            x = w["encoder.words.weight"][report]
            p = np.exp(x @ w["encoder.query.weight"] @ w["encoder.context.weight"][context].ravel())
            smoothed = np.array([x[max(0, i - 1) : i + 2].sum(axis=0) for i in range(len(x))])
            expected += w["from_report.weight"] @ (p / p.sum() @ smoothed)
        assert logits[0, step].tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_batch_neighbours_change_nothing_and_an_empty_report_gives_no_nan(encoder):
    torch.manual_seed(0)
    net = SummarizerNet(SummarizerSettings(encoder, size=8, layers=3), 20, 6)
    lengths = torch.tensor([0, 1, 2, 5, 8, 13])
    ids = torch.randint(1, 20, (6, 13)) * (torch.arange(13) < lengths[:, None])
    contexts = net.contexts(torch.randint(6, (6, 4)))
    together, _ = net(net.read(ids), contexts)
    for row, length in enumerate(lengths):
        alone, _ = net(net.read(ids[row : row + 1, : max(1, length)]), contexts[row : row + 1])
        torch.testing.assert_close(together[row], alone[0])
    together.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in net.parameters())
