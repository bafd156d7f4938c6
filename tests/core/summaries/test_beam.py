import math
from itertools import product

import numpy as np
import pytest
import torch

from casescope.summaries.network import SummarizerNet
from casescope.summaries.results import SummarizerCard
from casescope.summaries.settings import ENCODERS, SummarizerSettings
from casescope.summaries.summarizer import Summarizer, beam_search
from casescope.text.vocabulary import Vocabulary


def loops(line):
    triples = [line[at : at + 3] for at in range(len(line) - 2)]
    return len(set(triples)) < len(triples) or any(
        line[at : at + size] == line[at + size : at + 2 * size]
        for at in range(len(line))
        for size in range(1, len(line))
    )


def every_line(words, longest):
    return [line for size in range(1, longest + 1) for line in product(words, repeat=size) if not loops(line)]


def from_last_word(table):
    """A model whose next word depends on the last one only. Word 0 starts and ends a line."""
    return lambda lines: np.log([table[line[-1] if line else 0] for line in lines])


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_wide_beam_equals_exhaustive_search(encoder):
    torch.manual_seed(1)
    vocabulary = Vocabulary(("<pad>", "a", "b", "c", "<unk>"), 4)
    net = SummarizerNet(SummarizerSettings(encoder, size=6, context=2, line_words=4), 5, 5).eval()
    summarizer = Summarizer(net, vocabulary, vocabulary, SummarizerCard())
    scored = [summarizer.score("c a b b", " ".join(line)) for line in every_line("abc", 4)]
    scored.sort(key=lambda line: -line.probability)
    found = summarizer.summarize("c a b b", beams=100).lines
    assert [line.text for line in found] == [line.text for line in scored]


@pytest.mark.parametrize("seed", range(4))
def test_long_lines_and_their_probabilities_equal_exhaustive_search(seed):
    table = np.random.default_rng(seed).dirichlet(np.ones(4), size=4)
    expected = {
        line: sum(math.log(table[a, b]) for a, b in zip((0, *line), (*line, 0), strict=True))
        for line in every_line((1, 2, 3), 7)
    }
    found = beam_search(from_last_word(table), width=500, longest=7)
    assert {beam.line: beam.log_probability for beam in found} == pytest.approx(expected)
    assert [beam.log_probability for beam in found] == pytest.approx(sorted(expected.values(), reverse=True))


def test_a_second_beam_finds_what_greedy_search_misses():
    model = from_last_word(
        [[0.01, 0.54, 0.44, 0.01], [0.4, 0.1, 0.2, 0.3], [0.97, 0.01, 0.01, 0.01], [0.25] * 4]
    )
    assert beam_search(model, width=1, longest=5)[0].line == (1,)
    assert beam_search(model, width=2, longest=5)[0].line == (2,)


def test_a_model_that_favours_a_banned_word_and_loops_writes_neither():
    model = from_last_word([[1e-9, 0.1, 0.1, 0.8]] * 4)
    lines = {beam.line for beam in beam_search(model, width=10, longest=30, banned=[3])}
    assert lines == {(1,), (2,), (1, 2), (2, 1), (1, 2, 1), (2, 1, 2)}
