import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from casescope import Case, Cohort, Report, load_model, read_cohort
from casescope.checkpoints.load import open_model
from casescope.encoders.packing import pad
from casescope.errors import InputError
from casescope.model_info import ALIGNMENTS, Task
from casescope.training.dataset import Example, class_weights, split_cases
from casescope.training.finish import best_temperature, out_of_scope
from casescope.training.loop import ResumeFile
from casescope.training.word_encoders import sparse_forward
from casescope_resources import SAMPLE_CASES
from tests.builders import (
    MAX_WORDS,
    SMALL_TRAINING,
    VOCABULARY,
    case_of,
    labelled_table,
    random_model,
    screening_table,
)

LUNG_CASE = case_of("left lung au av aw ax ay az au av aw ax", "addendum au av aw ax ay az au av aw ax")


@pytest.fixture
def table(tmp_path):
    return labelled_table(tmp_path / "cases.csv")


@pytest.fixture
def train(cli, table, tmp_path):
    def run(*flags, name="m", status=0, sizes=SMALL_TRAINING):
        path = tmp_path / f"{name}.safetensors"
        result, _, errors = cli("train", table, "-o", path, "--device", "cpu", *sizes, *flags)
        assert result == status, errors
        return (path, errors) if status == 0 else errors

    return run


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("--encoder", "hisan", "--class-weights", "--adversarial", 0.1),
        ("--schedule", "two-step", "--merge-share", 0.2, "--adversarial", 0.1),
    ],
)
def test_a_trained_model_codes_an_addendum_from_its_context(train, flags):
    path, errors = train(*flags)
    answers = load_model(path, "cpu").predict(LUNG_CASE).answers[-1]
    assert (answers["site"].label, answers["laterality"].label) == ("C34", "left")
    assert answers["site"].probability > 0.9 > answers["site"].alone_probability
    assert "100%" in errors


def test_the_model_knows_its_limits_and_carries_its_card(train, tmp_path):
    card = tmp_path / "card.json"
    card.write_text(
        json.dumps({"name": "Mine", "limits": ["Made up."], "label_names": {"site": {"C34": "Lung"}}})
    )
    predictor = load_model(train("--card", card)[0], "cpu")
    info = predictor.info
    assert info.task("laterality").out_of_scope == {"site": {"C18": "not applicable"}}
    assert info.task("grade").out_of_scope == {
        "site": dict.fromkeys(["C34", "C50"], "not trained for this site")
    }
    assert (info.name, info.card["limits"][0], info.task("site").describe("C34")) == (
        "Mine",
        "Made up.",
        "C34 Lung",
    )
    assert (info.card["data"]["training_cases"], info.card["data"]["validation_cases"]) == (81, 9)
    assert not any(predictor.predict(LUNG_CASE).warnings)
    assert "Only 2 words" in predictor.predict(case_of("left lung")).warnings[0]
    assert (
        "unlike"
        in predictor.predict(case_of("whisk the eggs and fold in the flour then bake it all")).warnings[0]
    )


def test_a_histology_with_no_labels_is_out_of_scope_at_a_site_that_has_them():
    groups = [
        (20, {"site": "C71", "histology": "9400", "grade": "G2"}),
        (12, {"site": "C71", "histology": "9440"}),
        (3, {"site": "C71", "histology": "9442"}),
        (20, {"site": "C50", "histology": "8500"}),
    ]
    cases = [Case("a", (Report("1", "", labels=labels),)) for count, labels in groups for _ in range(count)]
    assert out_of_scope(Task("grade", ("G2", "G3")), cases) == {
        "site": {"C50": "not trained for this site"},
        "histology": {"9440": "not trained for this histology"},
    }


def test_every_alignment_trains_on_a_frozen_encoder(train):
    base, _ = train(name="base")
    frozen = load_model(base, "cpu")._engine.model.encoder.net.embedding.weight
    for number, alignment in enumerate(ALIGNMENTS):
        path, _ = train(
            "--frozen-encoder",
            base,
            "--alignment",
            alignment,
            "--hard" if number % 2 else "--no-forward-mask",
            sizes=("--head-size", 8, "--learning-rate", 0.01),
        )
        predictor = load_model(path, "cpu")
        assert predictor.info.alignment == alignment
        assert predictor.predict(LUNG_CASE).answers[0]["site"].label == "C34"
        assert torch.equal(predictor._engine.model.encoder.net.embedding.weight, frozen)


def test_a_case_layer_trains_on_frescos_encoder_and_data(cli, data, tmp_path):
    folder, path = data / "fresco/v024-cnn", tmp_path / "m.safetensors"
    assert cli("train", folder / "data", "--frozen-encoder", folder, "-o", path, "--epochs", 10)[0] == 0
    assert load_model(path, "cpu").info.card["scores"]["site"]["accuracy"] > 0.8


def test_frescos_encoder_needs_no_case_layer_beside_it(cli, data, tmp_path):
    folder, path = data / "fresco/v024-cnn", tmp_path / "m.safetensors"
    encoder = shutil.copy(folder / "encoder.h5", tmp_path)
    assert "needs the vocabulary" in cli("train", SAMPLE_CASES, "--frozen-encoder", encoder, "-o", path)[2]
    assert cli("train", folder / "data", "--frozen-encoder", encoder, "-o", path, "--epochs", 1)[0] == 0
    ours, theirs = (open_model(each).encoder for each in (path, folder))
    assert torch.equal(ours.net.convolutions[0].weight, theirs.net.convolutions[0].weight)
    assert ours.tokenizer.vocabulary.words == theirs.tokenizer.vocabulary.words


def test_a_data_folder_that_kept_no_text_trains_on_its_own_ids(cli, shared, tmp_path):
    folder, path = shared / "fresco/main-hisan-dac-dp/data", tmp_path / "m.safetensors"
    assert cli("train", folder, "-o", path, *SMALL_TRAINING, "--epochs", 2)[0] == 0
    assert cli("predict", folder, "--model", path)[1].count("\n") == 474


def test_the_same_seed_gives_the_same_file_even_after_an_interruption(train, monkeypatch, tmp_path):
    flags = ("--schedule", "two-step", "--epochs", 3)
    unbroken = train(*flags)[0].read_bytes()
    assert train(*flags, "--seed", 1)[0].read_bytes() != unbroken
    save, saves = ResumeFile.save, []

    def interrupting(self, state):
        save(self, state)
        saves.append(state.epoch)
        if len(saves) in (2, 4):
            raise KeyboardInterrupt

    monkeypatch.setattr(ResumeFile, "save", interrupting)
    train(*flags, status=130)
    assert "other data or settings" in train(*flags, "--seed", 1, status=2)
    train(*flags, status=130)
    assert train(*flags)[0].read_bytes() == unbroken
    assert saves == [1, 2, 3, 1, 2, 3]
    assert not list(tmp_path.glob("*.resume"))


def test_training_stops_early_when_nothing_improves(train):
    assert train("--learning-rate", 0, "--patience", 2)[1].count("joint, epoch") == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--tasks", "stage"), "fewer than two different labels for 'stage'"),
        (("--epochs", 0), "--epochs must be a positive"),
        (("--dropout", 1.5), "--dropout must be"),
        (("--windows", "0"), "--windows must"),
        (("--min-cases", 500), "nothing to learn from"),
    ],
)
def test_impossible_requests_are_refused(train, flags, message):
    assert message in train(*flags, status=2)


def test_splits_keep_a_patient_together_and_leave_test_out(table):
    cases = [
        replace(case, patient=str(i // 3), split="test" * (i < 6))
        for i, case in enumerate(read_cohort(table))
    ]
    training, validation = split_cases(Cohort("x", tuple(cases)), seed=0)
    assert (len(training), len(validation)) == (75, 9)
    assert not {case.patient for case in training} & {case.patient for case in validation}
    with pytest.raises(InputError, match="'holdout'"):
        split_cases(Cohort("x", (replace(cases[0], split="holdout"),)), seed=0)


@given(st.integers(0, 1000), st.lists(st.integers(0, MAX_WORDS + 5), min_size=1, max_size=5))
def test_the_sparse_pass_has_the_plain_passs_values_and_gradients(seed, lengths):
    net, random = random_model("cnn", seed).encoder.net.requires_grad_(), np.random.default_rng(seed)
    reports = [random.integers(len(VOCABULARY), size=length) for length in lengths]
    weights = [parameter for name, parameter in net.named_parameters() if "classify" not in name]
    pull = torch.randn(len(reports), net.size)
    sparse, plain = sparse_forward(net, reports), net(torch.from_numpy(pad(reports)))
    torch.testing.assert_close(sparse, plain, atol=1e-4, rtol=0)
    gradients = [torch.autograd.grad((each * pull).sum(), weights) for each in (sparse, plain)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


def test_calibration_finds_a_known_temperature():
    torch.manual_seed(0)
    logits = 2 * torch.randn(20_000, 4)
    assert best_temperature(2 * logits, torch.multinomial(logits.softmax(dim=1), 1)[:, 0]) == pytest.approx(
        2, rel=0.05
    )


def test_merging_and_class_weights():
    example = Example([np.array([1, 3]), np.array([2])], np.array([[0, 1], [-1, 0]]))
    assert example.merged.targets.tolist() == [[0, 0]]
    assert class_weights([Example([], np.array([[0]] * 4 + [[1], [-1]]))], 0, 2) == pytest.approx(
        [5 / 6, 5 / 3]
    )


def test_a_clinical_model_learns_negation_and_what_to_withhold(cli, tmp_path):
    path = tmp_path / "m.safetensors"
    flags = "--tokenizer", "clinical", "--share-name-words", "--withhold", "not stated"
    tasks = "--tasks", "reportable,site,laterality"
    table = screening_table(tmp_path / "screen.csv")
    assert cli("train", table, "-o", path, "--device", "cpu", *SMALL_TRAINING, *flags, *tasks)[0] == 0
    model = load_model(path, "cpu")
    assert model.info.task("laterality").labels == ("left", "right")
    texts = "left lung: carcnoma", "lung: carcinoma", "left lung: no carcinoma"
    sides = [model.predict(case_of(text)).answers[0]["laterality"] for text in texts]
    assert [answer.flag for answer in sides] == ["", "not stated", "not reportable"]
    assert sides[0].label == "left"


def test_the_packed_case_layer_equals_the_padded_one():
    layer, counts = random_model().context, torch.tensor([3, 1, 2])
    real, padded = torch.arange(3) < counts[:, None], torch.randn(3, 3, layer.q.in_features)
    expected = [logits[real] for logits in layer(padded, counts)]
    torch.testing.assert_close(layer.forward_packed(padded[real], real), expected)
