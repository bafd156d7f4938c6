"""A real GPU beside the CPU. `pytest -m cuda tests/core -p no:pytest-qt` runs these without Qt."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from casescope import contributions, load_model, read_cohort
from casescope.devices.faults import guarded
from casescope.model_info import ALIGNMENTS
from casescope.training.dataset import Example
from casescope.training.network import WordNetwork
from casescope.training.settings import TrainingSettings
from casescope.training.word_encoders import new_word_net
from casescope_resources import SAMPLE_CASES
from tests.builders import SMALL_TRAINING, labelled_table, predictor_for, random_case, random_model

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")]
KINDS = pytest.mark.parametrize("kind", ["cnn", "hisan"])


def assert_close(on_gpu, on_cpu):
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)


@KINDS
@pytest.mark.parametrize("bag", [False, True])
@pytest.mark.parametrize("alignment", ALIGNMENTS)
def test_predictions_and_contributions(kind, bag, alignment):
    model = random_model(kind, bag=bag, alignment=alignment)
    cases = [random_case(seed, 1 + seed % 5) for seed in range(20)]
    runs = (predictor_for(model, device).predict_all(cases) for device in ("cuda", "cpu"))
    for on_gpu, on_cpu in zip(*runs, strict=True):
        assert_close(on_gpu.logits["site"], on_cpu.logits["site"])
        assert_close(on_gpu.attention, on_cpu.attention)
        assert_close(
            contributions(on_gpu, "site", "C50").by_head, contributions(on_cpu, "site", "C50").by_head
        )


@KINDS
def test_explanations(kind):
    model, case = random_model(kind), random_case(0)
    gpu, cpu = (predictor_for(model, device) for device in ("cuda", "cpu"))
    for on_gpu, on_cpu in zip(
        gpu.word_evidence(case, "site").reports, cpu.word_evidence(case, "site").reports, strict=True
    ):
        # Windows that tie for a maximum may share its gradient differently, but the total is the same.
        assert_close(on_gpu.scores.sum(), on_cpu.scores.sum())
    assert_close(
        gpu.removal_test(case, "site", share=1).without_strongest,
        cpu.removal_test(case, "site", share=1).without_strongest,
    )
    rules = replace(cpu.info.rules, hard=True, muted_heads=frozenset({1}))
    assert_close(gpu.predict(case, rules=rules).logits["site"], cpu.predict(case, rules=rules).logits["site"])
    if kind == "hisan":
        assert_close(gpu.word_attention(case.reports[0]).scores, cpu.word_attention(case.reports[0]).scores)


def test_the_default_model():
    cases = read_cohort(SAMPLE_CASES)
    for on_gpu, on_cpu in zip(
        *(load_model(device=each).predict_all(cases) for each in ("cuda", "cpu")), strict=True
    ):
        assert_close(on_gpu.logits["histology"], on_cpu.logits["histology"])


@KINDS
def test_a_training_steps_gradients(kind):
    settings = TrainingSettings(encoder=kind, word_size=8, filters=6, dropout=0.0)
    cpu = WordNetwork(new_word_net(settings, 50, [3]), [3], settings)
    gpu = deepcopy(cpu).cuda()
    examples = [Example([np.arange(1, 30), np.arange(25, 50)], np.array([[0], [2]]))]
    for network in (gpu, cpu):
        with guarded(network.device):
            outputs = network(network.embed(examples), examples)
            (outputs.in_context[0].square().sum() + outputs.alone[0].sum()).backward()
    for on_gpu, on_cpu in zip(gpu.parameters(), cpu.parameters(), strict=True):
        assert_close(on_gpu.grad.cpu(), on_cpu.grad)


def test_the_full_check(cli):
    assert cli("doctor", "--full")[0] == 0


def test_training_from_the_command_line(cli, tmp_path):
    table, model = labelled_table(tmp_path / "cases.csv"), tmp_path / "m.safetensors"
    assert cli("train", table, "-o", model, "--device", "cuda", *SMALL_TRAINING)[0] == 0
    assert load_model(model, "cpu").info.card["scores"]["site"]["accuracy"] == 1


def test_a_users_encoder_may_read_and_set_cudnns_flags():
    before = torch.backends.cudnn.allow_tf32
    with guarded(torch.device("cuda")):
        assert not torch.backends.cudnn.allow_tf32
        with torch.backends.cudnn.flags(enabled=False):
            assert not torch.backends.cudnn.enabled
    assert torch.backends.cudnn.allow_tf32 == before
