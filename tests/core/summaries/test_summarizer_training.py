import math
from dataclasses import replace
from itertools import product

import pytest
import torch

from casescope.cases import Case, Cohort, Report
from casescope.errors import InputError
from casescope.summaries.file import load_summarizer, save_summarizer
from casescope.summaries.settings import SummarizerSettings, SummaryTraining
from casescope.summaries.training import Pair, TrainingData, train_summarizer

PAIRS = tuple(
    Pair(f"Specimen: {side} {organ}. Tumor present.", f"carcinoma of the {side} {organ}")
    for side, organ in product(("left", "right"), ("breast", "lung", "kidney"))
)
DATA = TrainingData("toy", PAIRS * 4, PAIRS)
QUICK = SummaryTraining(epochs=60, dropout=0, word_dropout=0, learning_rate=0.03)


def train(encoder="attention", data=DATA, **changes):
    settings = SummarizerSettings(encoder, size=16, context_size=8)
    return train_summarizer(data, settings, replace(QUICK, **changes), device="cpu")


def cohort(*cases):
    """Each case is its split, then the summary of each of its reports."""
    return Cohort(
        "table.csv",
        tuple(
            Case(str(number), tuple(Report("r", f"case {number}", labels={"dx": s}) for s in lines), split)
            for number, (split, *lines) in enumerate(cases)
        ),
    )


@pytest.mark.parametrize("encoder", ["bag", "conv", "attention"])
def test_each_encoder_learns_and_survives_its_file(encoder, tmp_path):
    trained = train(encoder)
    save_summarizer(trained, tmp_path / "s.safetensors")
    loaded = load_summarizer(tmp_path / "s.safetensors", "cpu")
    assert loaded.card == trained.card
    for pair in PAIRS:
        draft = loaded.summarize(pair.text).lines[0]
        assert draft.text == pair.summary
        assert draft.perplexity == trained.score(pair.text, pair.summary).perplexity


def test_with_no_encoder_perplexity_is_that_of_guessing_among_six_lines_of_six_steps():
    assert 1 <= train("none").card.validation_perplexity / 6 ** (1 / 6) < 1.03


def test_the_best_epoch_is_kept_not_the_last():
    contrary = tuple(Pair(pair.text, "lung left the of") for pair in PAIRS)
    kept = train(data=replace(DATA, validation=contrary))
    last = train(data=replace(DATA, validation=()))
    assert last.card.validation_perplexity is None
    bits = [bit for pair in contrary for bit in kept.score(pair.text, pair.summary).surprisals]
    assert kept.card.validation_perplexity == pytest.approx(2 ** (sum(bits) / len(bits)), rel=1e-4)
    assert kept.card.validation_perplexity < last.score(PAIRS[0].text, "lung left the of").perplexity / 2


def test_the_seed_decides_the_weights_and_the_global_generator_is_left_alone():
    state = torch.random.get_rng_state()
    first, again, other = (
        train(epochs=2, seed=seed, word_dropout=0.2).net.hidden.weight for seed in (1, 1, 2)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(state, torch.random.get_rng_state())


def test_barcodes_numbers_and_rare_words_cannot_be_written():
    pairs = (*[Pair("lung", "tumor TCGA-AB-1234 8500/3 2.5")] * 3, Pair("lung", "tumor Rarename"))
    summarizer = train(data=TrainingData("toy", pairs, ()), epochs=1)
    assert summarizer.line_vocabulary.words == ("<pad>", "tumor", "<unk>")


def test_splits_are_followed_and_test_is_left_alone():
    data = TrainingData.from_cohort(cohort(("train", "a", ""), ("", "b"), ("val", "c"), ("test", "d")), "dx")
    assert [[pair.summary for pair in part] for part in (data.train, data.validation)] == [["a", "b"], ["c"]]
    assert data.skipped == 1


def test_without_splits_a_tenth_of_the_cases_is_held_out_whole():
    data = TrainingData.from_cohort(cohort(*[("", "a", "b")] * 30), "dx")
    assert (len(data.train), len(data.validation)) == (54, 6)
    assert {pair.text for pair in data.train}.isdisjoint(pair.text for pair in data.validation)


def test_what_cannot_be_learned_is_refused():
    with pytest.raises(InputError, match=r"table\.csv has no training report .* 'summary'"):
        TrainingData.from_cohort(cohort(("train", "a")), "summary")
    with pytest.raises(InputError, match="lower the minimum count"):
        train(min_count=100)
    with pytest.raises(InputError, match="diverged"):
        train(learning_rate=1e9, epochs=3)


@pytest.mark.parametrize("change", [{"epochs": 0}, {"learning_rate": math.nan}, {"seed": -1}])
def test_senseless_settings_are_refused(change):
    with pytest.raises(InputError, match="must be"):
        SummaryTraining(**change)
