"""The CUDA paths, without a GPU: injected faults, and a check for tensors made on the wrong device."""

import subprocess

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from casescope import CaseLevelContext
from casescope.devices import choosing as device
from casescope.devices import faults
from casescope.devices.choosing import choose_device, find_gpus, leaving_cores_free
from casescope.devices.faults import guarded
from casescope.encoders.words.packed import PackedCnn
from casescope.errors import DeviceError
from casescope.model_info import ALIGNMENTS
from casescope.training.dataset import Example
from casescope.training.loop import JOINT, Loop
from casescope.training.network import WordNetwork
from casescope.training.settings import TrainingSettings
from casescope.training.word_encoders import new_word_net
from casescope_resources import SAMPLE_CASES
from tests.builders import predictor_for, random_case, random_model


@pytest.mark.parametrize(
    ("build", "cards", "reason"),
    [
        (None, 0, "torch is a CPU build"),
        ("13.0", 0, "no CUDA GPU was found"),
        ("13.0", 1, "the GPU's driver does not suit this torch"),
    ],
)
def test_without_cuda_the_reason_is_given(monkeypatch, build, cards, reason):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", build)
    assert choose_device().description == f"CPU: {reason}"
    assert find_gpus() == ()
    with pytest.raises(DeviceError, match=reason):
        choose_device("cuda")


@pytest.fixture
def cards(monkeypatch):
    """Two listed cards. Put an exception or a wrong result under a card's name to make its test run fail."""
    planted, tiny_run = {}, device._tiny_run

    def run(target):
        if isinstance(fault := planted.get(str(target), 0), Exception):
            raise fault
        return tiny_run(torch.device("cpu")) + fault

    monkeypatch.setattr(device, "_tiny_run", run)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda name: f"Card {name[-1]}")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: [(6, 1), (13, 0)][card.index])
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_120"])
    return planted


NO_KERNELS = RuntimeError("CUDA error: no kernel image is available for execution on the device\nmore")


def test_with_cuda_the_card_is_named(cards):
    assert (choose_device().name, choose_device("cuda:1").description) == ("cuda:0", "CUDA: Card 1")
    assert choose_device("cpu").name == "cpu"
    for request in ("cuda:2", "gpu"):
        with pytest.raises(DeviceError, match=request):
            choose_device(request)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (NO_KERNELS, "no kernels for its compute capability 6.1. Install a torch built for an older CUDA"),
        (RuntimeError("CUDA error: out of memory"), "no free memory"),
        (RuntimeError("GET was unable to find an engine"), "Update its driver"),
        (0.01, "wrong results"),
    ],
)
def test_a_card_that_fails_its_test_run_is_passed_over(cards, fault, advice):
    cards["cuda:0"] = fault
    assert choose_device().name == "cuda:1"
    assert advice in choose_device().notice
    with pytest.raises(DeviceError, match=advice):
        choose_device("cuda")


def test_with_no_card_that_works_the_cpu_codes_and_says_why(cards, cli):
    cards.update({"cuda:0": NO_KERNELS, "cuda:1": NO_KERNELS})
    status, out, errors = cli("predict", SAMPLE_CASES)
    assert (status, out.count("\n")) == (0, 82)
    assert "13.0. Install a torch built for a newer CUDA" in errors
    assert cli("doctor")[0] == 2


def test_mps_follows_the_same_rules(cards, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(DeviceError, match="MPS is not available"):
        choose_device("mps")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device().name == "mps"
    cards["mps"] = NotImplementedError("The operator is not currently implemented for the MPS device")
    assert choose_device().name == "cpu"
    assert "Update macOS and torch" in choose_device().notice


@pytest.mark.filterwarnings("ignore:Warning only once")
def test_kernels_that_need_a_compiler_are_turned_off_and_their_errors_are_named():
    registry = pytest.importorskip("torch._native.registry")

    def compile_kernel(*_):
        raise subprocess.CalledProcessError(1, "gcc")

    def outer_product(name):
        with guarded(torch.device(name)):
            return torch.bmm(torch.ones(1, 2, 1), torch.ones(1, 1, 2)).sum()

    # torch registers its own for CUDA alone, so one is registered for the CPU in the same way.
    faults._use_prebuilt_kernels.cache_clear()
    torch.backends.python_native.triton.enable()
    registry.register_op_override("triton", "aten", "bmm", "CPU", lambda *_: True, compile_kernel)
    registry._register_all_overrides()
    try:
        with pytest.raises(DeviceError, match="gcc"):
            outer_product("cpu")
        assert outer_product("cuda") == 4
    finally:
        torch.backends.python_native.triton.disable()


def test_tf32_is_off_only_while_we_compute():
    before = torch.backends.cudnn.conv.fp32_precision
    with guarded(torch.device("cuda")):
        assert torch.backends.cudnn.conv.fp32_precision == torch.backends.cuda.matmul.fp32_precision == "ieee"
    assert torch.backends.cudnn.conv.fp32_precision == before


def fail_when(monkeypatch, condition, error):
    pool = PackedCnn.pool

    def failing(self, reports):
        if condition(reports):
            raise error
        return pool(self, reports)

    monkeypatch.setattr(PackedCnn, "pool", failing)


@pytest.mark.parametrize(
    "full", [torch.OutOfMemoryError("CUDA out of memory"), RuntimeError("MPS backend out of memory (MPS ...")]
)
def test_running_out_of_memory_halves_the_batch_and_goes_on(monkeypatch, full):
    cases = [random_case(seed) for seed in range(8)]
    expected = [each.logits["site"] for each in predictor_for(random_model()).predict_all(cases)]
    fail_when(monkeypatch, lambda reports: len(reports) > 3, full)
    results = [each.logits["site"] for each in predictor_for(random_model()).predict_all(cases)]
    np.testing.assert_allclose(results, expected, atol=1e-5)


def test_so_does_running_out_of_memory_in_the_case_layer(monkeypatch):
    cases = [random_case(seed, 3) for seed in range(7)]
    expected = [each.logits["site"] for each in predictor_for(random_model()).predict_all(cases)]
    attend = CaseLevelContext.attend_projected

    def cramped(self, projected, *rest):
        if len(projected[0]) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return attend(self, projected, *rest)

    monkeypatch.setattr(CaseLevelContext, "attend_projected", cramped)
    results = [each.logits["site"] for each in predictor_for(random_model()).predict_all(cases)]
    np.testing.assert_allclose(results, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("error", "raised", "message"),
    [
        (torch.OutOfMemoryError("CUDA out of memory"), DeviceError, "out of memory"),
        (RuntimeError("CUDA error: an illegal memory access\nmore"), DeviceError, r"access\). Use the CPU"),
        (RuntimeError("a bug of ours"), RuntimeError, "a bug of ours"),
    ],
)
def test_other_faults_are_named(monkeypatch, error, raised, message):
    fail_when(monkeypatch, lambda reports: True, error)
    with pytest.raises(raised, match=message):
        predictor_for(random_model()).predict(random_case(0))


class NoDefaultDevice(TorchFunctionMode):
    """Under `torch.device("meta")`, names every call that makes a tensor without saying where."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        assert not (isinstance(result, torch.Tensor) and result.is_meta), func
        return result


@pytest.mark.parametrize("alignment", ALIGNMENTS)
@pytest.mark.parametrize("kind", ["cnn", "hisan"])
def test_inference_and_explanations_make_no_tensor_on_the_default_device(kind, alignment):
    model, case = random_model(kind, alignment=alignment, hard=kind == "cnn"), random_case(0)
    with torch.device("meta"), NoDefaultDevice():
        predictor = predictor_for(model)
        assert len(list(predictor.predict_all([case, random_case(1, 2)]))) == 2
        assert predictor.removal_test(case, "site").words_removed
        assert kind == "cnn" or predictor.word_attention(case.reports[0]).scores.any()


@pytest.mark.parametrize("kind", ["cnn", "hisan"])
def test_training_makes_no_tensor_on_the_default_device(kind):
    extras = {"hard": True, "class_weights": True, "adversarial": 1.0}
    settings = TrainingSettings(encoder=kind, word_size=4, filters=3, epochs=1, **extras)
    network = WordNetwork(new_word_net(settings, 9, [2]), [2], settings)
    examples, reports = [Example([np.arange(9), np.arange(3)], np.array([[0], [1]]))] * 2, []
    with torch.device("meta"), NoDefaultDevice():
        Loop(network, examples, examples, settings).run([JOINT], None, lambda *_: None, reports.append)
    assert len(reports) == 1


def gradients_of_a_step():
    torch.manual_seed(0)
    settings = TrainingSettings(word_size=4, filters=3, head_size=4, epochs=1, dropout=0.0, adversarial=1.0)
    network, random = WordNetwork(new_word_net(settings, 9, [2]), [2], settings), np.random.default_rng(0)
    examples = [
        Example(list(random.integers(9, size=(count, 8))), random.integers(2, size=(count, 1)))
        for count in (1, 2, 3) * 3
    ]
    with guarded(network.device):
        Loop(network, examples, examples, settings).run([JOINT], None, lambda *_: None, lambda _: None)
    return [weight.grad for weight in network.parameters()]


def test_training_in_full_memory_halves_its_batch_and_learns_the_same(monkeypatch):
    expected, forward, room = gradients_of_a_step(), WordNetwork.forward, [2]

    def cramped(self, embeddings, examples):
        if len(examples) > room[0]:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return forward(self, embeddings, examples)

    monkeypatch.setattr(WordNetwork, "forward", cramped)
    torch.testing.assert_close(gradients_of_a_step(), expected, atol=1e-6, rtol=0)
    room[0] = 0
    with pytest.raises(DeviceError, match="out of memory"):
        gradients_of_a_step()


def test_background_work_leaves_a_core_free_and_gives_it_back():
    usual = torch.get_num_threads()
    with leaving_cores_free():
        assert torch.get_num_threads() == max(1, usual - 1)
    assert torch.get_num_threads() == usual
