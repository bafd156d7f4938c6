"""Every path that computes, as steps that `doctor --full` runs on a device and on the CPU, and compares.

They need no outside data: the models are the shipped ones, or small ones with seeded random weights.
"""

import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from casescope.api.models import Predictor
from casescope.arrays import Floats
from casescope.cases import Case, Cohort
from casescope.checkpoints.load import open_model
from casescope.devices.choosing import Device, choose_device
from casescope.devices.faults import guarded
from casescope.encoders.outside import FunctionEncoder, GivenEmbeddings
from casescope.encoders.protocol import Encoder
from casescope.encoders.words.encoder import WordEncoder
from casescope.errors import CaseScopeError
from casescope.model import Model, TrainedEncoder
from casescope.model_info import ALIGNMENTS, Task
from casescope.nets.case_context import CaseLevelContext
from casescope.readers.read import read_cohort
from casescope.scoring.engine import Engine
from casescope.summaries.file import load_summarizer
from casescope.summaries.settings import SummarizerSettings, SummaryTraining
from casescope.summaries.training import TrainingData, train_summarizer
from casescope.text.tokenizer import Tokenizer
from casescope.text.vocabulary import PADDING, UNKNOWN, Vocabulary
from casescope.text.words import WordSplitter
from casescope.training.dataset import Example
from casescope.training.loop import EpochReport
from casescope.training.network import WordNetwork
from casescope.training.settings import TrainingSettings
from casescope.training.train import Recipe, train
from casescope.training.word_encoders import new_word_net
from casescope_resources import DEFAULT_MODEL, SAMPLE_CASES

_Run = Callable[[Device], Sequence[Floats]]
TOLERANCE = 1e-4
# Adam divides by the gradient's size, which magnifies rounding where that is near 0.
_TRAINING_TOLERANCE = 1e-2
COHORT_CASES = 1000
_SIZE = 32
_TASK = Task("task", ("a", "b", "c"))
# With no dropout, since each device draws its own random numbers.
_TRAINING = TrainingSettings(
    word_size=16, filters=16, encoder_head_size=8, heads=2, head_size=8, max_words=60, epochs=3, dropout=0.0
)


@dataclass(frozen=True)
class Check:
    name: str
    run: _Run
    tolerance: float = TOLERANCE
    reference: _Run | None = None
    """What the CPU does, if not the same."""


@dataclass(frozen=True)
class Outcome:
    step: Check
    gap: float | None = None
    """The largest difference from the CPU's numbers. None if the step failed."""
    cpu_seconds: float | None = None
    device_seconds: float | None = None
    fault: str = ""

    @property
    def passed(self) -> bool:
        return self.gap is not None and self.gap <= self.step.tolerance


def has_transformers() -> bool:
    return find_spec("transformers") is not None


def quick_check() -> Check:
    return Check("Default model", partial(_coding, _samples().cases))


def all_checks() -> list[Check]:
    kinds = ["cnn", "hisan", "function", *["transformer"] * has_transformers()]
    cohort = list(islice(cycle(_samples()), COHORT_CASES))
    one_report = replace(cohort[0], reports=cohort[0].reports[:1])
    return [
        quick_check(),
        Check(f"Default model, {COHORT_CASES} cases", partial(_coding, cohort)),
        Check("A case of one report", partial(_coding, [one_report])),
        *(Check(f"Encoder: {kind}", partial(_encoding, kind)) for kind in kinds),
        *(Check(f"Alignment on embeddings: {name}", partial(_aligning, name)) for name in ALIGNMENTS),
        *(Check(f"Word evidence: {kind}", partial(_explaining, kind)) for kind in kinds),
        *(Check(f"Gradients: {kind}", partial(_gradients, kind)) for kind in kinds[:2]),
        *(Check(f"Training: {kind}", partial(_training, kind), _TRAINING_TOLERANCE) for kind in kinds[:2]),
        Check("Training: frozen encoder", _training_frozen, _TRAINING_TOLERANCE),
        Check("Summarizer", _summarizing),
        Check("Training: summarizer", _training_a_summarizer, _TRAINING_TOLERANCE),
        _in_full_memory("coding", partial(_encoding, "cnn"), "scatter_reduce_", TOLERANCE),
        _in_full_memory("training", partial(_training, "cnn"), "cross_entropy", _TRAINING_TOLERANCE),
    ]


def compare(steps: Sequence[Check], device: Device, *, warm_up: bool = False) -> Iterator[Outcome]:
    """With `warm_up`, each is timed on its second run, since the first loads files and kernels."""
    cpu = choose_device("cpu")
    for step in steps:
        try:
            expected, cpu_seconds = _timed(step.reference or step.run, cpu, warm_up=warm_up)
            found, device_seconds = _timed(step.run, device, warm_up=warm_up and device != cpu)
            gaps = [np.abs(np.subtract(a, b)).max(initial=0) for a, b in zip(expected, found, strict=True)]
            yield Outcome(step, float(np.max(gaps)), cpu_seconds, device_seconds)
        # The report is for finding faults, so it goes on. Its texts are fictional.
        except Exception as error:
            kind = "" if isinstance(error, CaseScopeError) else f"{type(error).__name__}: "
            yield Outcome(step, fault=kind + str(error).partition("\n")[0])


def _timed(run: _Run, device: Device, warm_up: bool) -> tuple[Sequence[Floats], float]:
    if warm_up:
        run(device)
    started = time.perf_counter()
    return run(device), time.perf_counter() - started


@cache
def _samples() -> Cohort:
    return read_cohort(SAMPLE_CASES)


@cache
def _default_model() -> Model:
    return open_model(DEFAULT_MODEL)


@cache
def _random_encoder(kind: Any) -> Encoder[Any]:
    torch.manual_seed(0)
    splitter, texts = WordSplitter(), (report.text for case in _samples() for report in case.reports)
    vocabulary = Vocabulary.from_documents(map(splitter.words, texts), 2, 1000)
    if kind == "transformer":
        return _random_transformer(vocabulary)
    if kind in (None, "function"):
        return FunctionEncoder(_SIZE, function=_hashed_words) if kind else GivenEmbeddings(_SIZE)
    net = new_word_net(TrainingSettings(encoder=kind, word_size=_SIZE, filters=_SIZE), len(vocabulary), [3])
    return WordEncoder(Tokenizer(splitter, vocabulary, len(vocabulary)), net)


def _hashed_words(texts: list[str]) -> Floats:
    hashes = [[zlib.crc32(word.encode()) % _SIZE for word in text.split()] for text in texts]
    return np.log1p([np.bincount(np.array(row, dtype=int), minlength=_SIZE) for row in hashes])


def _random_transformer(vocabulary: Vocabulary) -> Encoder[Any]:
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    from casescope.encoders.transformer.encoder import TransformerEncoder, TransformerSettings
    from casescope.encoders.transformer.loading import build_net

    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(vocabulary.words)}, UNKNOWN))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing((PADDING, 0), (PADDING, 0))
    sizes = {"hidden_size": _SIZE, "intermediate_size": _SIZE, "vocab_size": len(vocabulary)}
    config: dict[str, Any] = {"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": 2, **sizes}
    settings = TransformerSettings(config=config, pooling="mean", normalize=True, window=48, max_tokens=100)
    return TransformerEncoder(settings, tokenizer, build_net(config))


def _random_model(kind: str | None, **options: Any) -> Model:
    encoder = _random_encoder(kind)
    torch.manual_seed(0)
    return Model("random", [_TASK], CaseLevelContext([3], encoder.size, 8, 4, **options), encoder)


def _predictions(model: Model, cases: Sequence[Case], device: Device) -> list[Floats]:
    predictions = Predictor(Engine(model, device)).predict_all(cases)
    return [array for each in predictions for array in (each.attention, *each.logits.values())]


def _coding(cases: Sequence[Case], device: Device) -> list[Floats]:
    return _predictions(_default_model(), cases, device)


def _encoding(kind: str, device: Device) -> list[Floats]:
    return _predictions(_random_model(kind), _samples().cases, device)


def _aligning(alignment: str, device: Device) -> list[Floats]:
    random, cases = np.random.default_rng(0), []
    for case in _samples():
        reports = (replace(each, embedding=random.normal(size=_SIZE)) for each in case.reports)
        cases.append(replace(case, reports=tuple(reports)))
    models = (_random_model(None, alignment=alignment, hard=hard) for hard in (False, True))
    return [array for model in models for array in _predictions(model, cases, device)]


def _explaining(kind: str, device: Device) -> list[Floats]:
    predictor, case = Predictor(Engine(_random_model(kind), device)), _samples().cases[0]
    reports = predictor.word_evidence(case, _TASK.name).reports
    # Windows that tie for a maximum may share its gradient differently, but the total is the same.
    totals = np.array([words.scores.sum() for words in reports if words])
    found = [totals, np.array(predictor.removal_test(case, _TASK.name, share=1).without_strongest)]
    if predictor.info.has_word_attention:
        found.append(predictor.word_attention(case.reports[0]).scores)
    return found


def _gradients(kind: Any, device: Device) -> list[Floats]:
    torch.manual_seed(0)
    settings, random = replace(_TRAINING, encoder=kind), np.random.default_rng(0)
    network = WordNetwork(new_word_net(settings, 50, [3]), [3], settings)
    examples = [Example(list(random.integers(50, size=(n, 40))), np.zeros((n, 1), int)) for n in (1, 3)]
    with guarded(torch.device(device.name)):
        outputs = network.to(device.name).forward(network.embed(examples), examples)
        loss = outputs.in_context[0].square().mean() + outputs.alone[0].mean()
        return [each.cpu().numpy() for each in torch.autograd.grad(loss, list(network.parameters()))]


def _trained(recipe: Recipe, device: Device) -> list[Floats]:
    epochs: list[EpochReport] = []
    model = train(_samples(), replace(recipe, tasks=["site"]), device, on_epoch=epochs.append)
    return [np.array([each.loss for each in epochs]), model.context.q.weight.numpy().mean(axis=0)]


def _training(kind: Any, device: Device) -> list[Floats]:
    settings = replace(_TRAINING, encoder=kind, adversarial=0.5, class_weights=True)
    return _trained(Recipe(name=kind, settings=settings), device)


def _training_frozen(device: Device) -> list[Floats]:
    encoder: Any = _random_encoder("transformer" if has_transformers() else "cnn")
    return _trained(Recipe(name="frozen", settings=_TRAINING, frozen=TrainedEncoder("", encoder)), device)


def _summarizing(device: Device) -> list[Floats]:
    summarizer = load_summarizer(device=device.name)
    lines = (summarizer.summarize(report.text).lines[0] for report in _samples().cases[0].reports)
    return [line.probabilities for line in lines]


def _training_a_summarizer(device: Device) -> list[Floats]:
    data = TrainingData.from_cohort(_samples(), "cancer_type")
    shape, training = SummarizerSettings(size=16, report_words=60), SummaryTraining(epochs=1, dropout=0.0)
    card = train_summarizer(data, shape, training, device=device.name).card
    return [np.log([card.validation_perplexity or np.nan])]


def _in_full_memory(name: str, run: _Run, call: str, tolerance: float) -> Check:
    def cramped(device: Device) -> Sequence[Floats]:
        with _FullMemory(call) as memory:
            found = run(device)
        if memory.refusals_left:
            raise CaseScopeError("Memory never ran out, so nothing was checked.")
        return found

    return Check(f"Full memory: {name}", cramped, tolerance, reference=run)


class _FullMemory(TorchFunctionMode):
    """Makes the first two calls of one torch function run out of memory. A GPU raises its own error."""

    def __init__(self, call: str) -> None:
        super().__init__()
        self._call, self.refusals_left = call, 2

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self.refusals_left and getattr(func, "__name__", "") == self._call:
            self.refusals_left -= 1
            first: Tensor = args[0]
            if first.device.type == "cpu":
                raise torch.OutOfMemoryError("out of memory, on purpose")
            first.new_empty(2**42)
        return func(*args, **(kwargs or {}))
