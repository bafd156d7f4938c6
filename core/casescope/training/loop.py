"""The training loop: phases of epochs, early stopping, and a state that survives an interruption."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from casescope.checkpoints.container import read_container, reading, write_container
from casescope.devices.faults import BatchLimit, slices
from casescope.errors import InputError
from casescope.nets.weights import under
from casescope.progress import Progress
from casescope.training.dataset import MISSING, Example, class_weights
from casescope.training.network import Network, Outputs
from casescope.training.settings import TrainingSettings

_KIND, _VERSION = "training state", 1
_COUNTERS = ("phase", "epoch", "best_epoch", "best_score")
_TENSOR_GROUPS = ("weights", "best_weights", "moments")
_WARM_UP_SHARE = 0.1
_MAX_GRADIENT_NORM = 5.0
# Between epochs of equal accuracy, the lower loss wins.
_TIE_BREAK = 1e-6


@dataclass
class TrainingState:
    """Of a run, after its latest epoch."""

    phase: int = 0
    epoch: int = 0
    """The number of finished epochs of this phase."""
    best_epoch: int = 0
    best_score: float = -1.0
    weights: dict[str, Tensor] = field(default_factory=dict, repr=False)
    best_weights: dict[str, Tensor] = field(default_factory=dict, repr=False)
    moments: dict[str, Tensor] = field(default_factory=dict, repr=False)
    """The optimizer's state, keyed "parameter index.name"."""

    def record_epoch(self, network: nn.Module, optimizer: torch.optim.Optimizer, score: float) -> None:
        self.epoch += 1
        self.weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        self.moments = {
            f"{index}.{name}": tensor
            for index, moments in optimizer.state_dict()["state"].items()
            for name, tensor in moments.items()
        }
        if score > self.best_score:
            self.best_epoch, self.best_score, self.best_weights = self.epoch, score, self.weights

    def restore(self, network: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        if self.epoch == 0:
            return
        network.load_state_dict(self.weights)
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in self.moments.items():
            index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = tensor
        optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})


@dataclass(frozen=True)
class ResumeFile:
    path: Path
    run: str
    """A digest of the data and the settings. Only the same run may go on from the file."""

    def load(self) -> TrainingState:
        if not self.path.exists():
            return TrainingState()
        description, tensors = read_container(self.path, _KIND, _VERSION)
        with reading(self.path):
            if description["run"] != self.run:
                raise InputError(
                    f"{self.path} is from an interrupted run with other data or settings. Repeat that run's "
                    "command to finish it, or delete the file to start again."
                )
            groups: dict[str, Any] = {group: under(f"{group}/", tensors) for group in _TENSOR_GROUPS}
            return TrainingState(**{name: description[name] for name in _COUNTERS}, **groups)

    def save(self, state: TrainingState) -> None:
        description = {"run": self.run, **{name: getattr(state, name) for name in _COUNTERS}}
        tensors = {
            f"{group}/{name}": tensor
            for group in _TENSOR_GROUPS
            for name, tensor in getattr(state, group).items()
        }
        write_container(self.path, _KIND, _VERSION, description, tensors)


@dataclass(frozen=True)
class Phase:
    name: str
    trains_encoder: bool
    alone_weight: float
    """How much the encoder's own heads count in the loss."""
    context_weight: float


JOINT = Phase("joint", trains_encoder=True, alone_weight=0.5, context_weight=1)
ENCODER = Phase("encoder", trains_encoder=True, alone_weight=1, context_weight=0)
CASE_LAYER = Phase("case layer", trains_encoder=False, alone_weight=0.5, context_weight=1)


@dataclass(frozen=True)
class EpochReport:
    phase: str
    epoch: int
    loss: float
    validation_accuracy: float


class Loop:
    def __init__(
        self,
        network: Network,
        training: Sequence[Example],
        validation: Sequence[Example],
        settings: TrainingSettings,
    ) -> None:
        self._network, self._settings = network, settings
        self._training, self._validation = training, validation
        self._merged = [example.merged for example in training] if settings.merge_share else []
        self._frozen: dict[Example, Tensor] = {}
        self._steps = math.ceil(len(training) / settings.batch_cases)
        self._cases_at_once = BatchLimit(settings.batch_cases)
        self._class_weights = [
            torch.tensor(
                class_weights(training, task, len(layer.get_parameter("bias"))), device=network.device
            )
            if settings.class_weights
            else None
            for task, layer in enumerate(network.context.classify_layers)
        ]

    def run(
        self,
        phases: Sequence[Phase],
        resume: ResumeFile | None,
        progress: Progress,
        on_epoch: Callable[[EpochReport], None],
    ) -> None:
        """Leave the network with the weights that did best on the validation cases."""
        state = resume.load() if resume else TrainingState()
        per_phase = self._settings.epochs * self._steps
        for number, phase in list(enumerate(phases))[state.phase :]:
            optimizer = self._begin(phase, state)
            while state.epoch < self._settings.epochs and not self._is_stale(state):
                # Seeded by the epoch alone, so that a resumed run draws what an unbroken one would.
                random = np.random.default_rng([self._settings.seed, number, state.epoch])
                torch.manual_seed(int(random.integers(2**31)))
                losses = []
                for step, batch in enumerate(self._batches(random), state.epoch * self._steps):
                    losses.append(self._step(phase, optimizer, step, batch, random))
                    progress(number * per_phase + step + 1, len(phases) * per_phase)
                accuracy, validation_loss = self._validate(phase)
                report = EpochReport(phase.name, state.epoch + 1, _mean_loss(losses), accuracy)
                state.record_epoch(self._network, optimizer, accuracy - _TIE_BREAK * validation_loss)
                if resume:
                    resume.save(state)
                on_epoch(report)
            self._network.load_state_dict(state.best_weights)
            state = TrainingState(phase=number + 1)

    def _begin(self, phase: Phase, state: TrainingState) -> torch.optim.Optimizer:
        network = self._network
        network.encoder.requires_grad_(phase.trains_encoder).classify_layers.requires_grad_(True)
        network.context.requires_grad_(phase.context_weight > 0)
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(trained, weight_decay=self._settings.weight_decay, fused=True)
        state.restore(network, optimizer)
        if not phase.trains_encoder:
            examples = [*self._training, *self._merged, *self._validation]
            self._frozen = dict(zip(examples, network.embed_frozen(examples), strict=True))
        return optimizer

    def _is_stale(self, state: TrainingState) -> bool:
        return state.epoch - state.best_epoch >= self._settings.patience

    def _batches(self, random: np.random.Generator) -> list[list[Example]]:
        examples = [
            (self._merged if random.random() < self._settings.merge_share else self._training)[index]
            for index in random.permutation(len(self._training))
        ]
        return [examples[part] for part in slices(len(examples), self._settings.batch_cases)]

    def _step(
        self,
        phase: Phase,
        optimizer: torch.optim.Optimizer,
        step: int,
        batch: list[Example],
        random: np.random.Generator,
    ) -> Tensor:
        network = self._network.train()
        if phase.trains_encoder:
            batch = [self._blank_words(example, random) for example in batch]

        def find_gradients(cases_at_once: int) -> Tensor:
            optimizer.zero_grad()
            loss = self._backward(phase, batch, cases_at_once)
            if phase.trains_encoder and self._settings.adversarial:
                with network.pushed_uphill(self._settings.adversarial):
                    self._backward(phase, batch, cases_at_once)
            return loss

        loss = self._cases_at_once.run(find_gradients)
        nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        for group in optimizer.param_groups:
            group["lr"] = self._learning_rate(step)
        optimizer.step()
        return loss

    def _backward(self, phase: Phase, batch: list[Example], cases_at_once: int) -> Tensor:
        """The gradients of the parts add up to the whole batch's, so a full GPU changes nothing but speed."""
        losses = []
        for part in (batch[each] for each in slices(len(batch), cases_at_once)):
            if phase.trains_encoder:
                embeddings = self._network.embed(part)
            else:
                embeddings = torch.cat([self._frozen[example] for example in part])
            loss = self._loss(phase, self._network.forward(embeddings, part), batch)
            torch.autograd.backward(loss)
            losses.append(loss.detach())
        return torch.stack(losses).sum()

    def _learning_rate(self, step: int) -> float:
        """A linear rise, then a linear fall to zero."""
        done = (step + 0.5) / (self._settings.epochs * self._steps)
        return self._settings.learning_rate * min(done / _WARM_UP_SHARE, (1 - done) / (1 - _WARM_UP_SHARE))

    def _blank_words(self, example: Example, random: np.random.Generator) -> Example:
        dropout = self._settings.word_dropout
        return Example(
            [ids * (random.random(len(ids)) >= dropout) for ids in example.reports], example.targets
        )

    def _loss(self, phase: Phase, outputs: Outputs, batch: Sequence[Example]) -> Tensor:
        """The part of the batch's loss that these outputs make."""
        # Half of the case layer's loss is at the last report, because that one gives the case its answer.
        every_report = torch.ones_like(outputs.is_last) / sum(len(example.reports) for example in batch)
        last_report = outputs.is_last / len(batch)
        alone = self._row_losses(outputs.alone, outputs.targets) @ every_report
        in_context = self._row_losses(outputs.in_context, outputs.targets) @ (every_report + last_report) / 2
        return phase.alone_weight * alone + phase.context_weight * in_context

    def _row_losses(self, logits: list[Tensor], targets: Tensor) -> Tensor:
        losses = [
            nn.functional.cross_entropy(
                task_logits,
                targets[:, task],
                self._class_weights[task],
                ignore_index=MISSING,
                reduction="none",
                label_smoothing=self._settings.label_smoothing,
            )
            for task, task_logits in enumerate(logits)
        ]
        return torch.stack(losses).mean(dim=0)

    def _validate(self, phase: Phase) -> tuple[float, float]:
        """The accuracy over every labelled report and task of the validation cases, and the loss."""
        frozen = None if phase.trains_encoder else [self._frozen[example] for example in self._validation]
        outputs = self._network.evaluate(self._validation, frozen)
        logits = outputs.in_context if phase.context_weight else outputs.alone
        predicted = torch.stack([task.argmax(dim=1) for task in logits], dim=1)
        accuracy = (predicted == outputs.targets).sum() / (outputs.targets != MISSING).sum().clamp_min(1)
        return float(accuracy), float(self._loss(phase, outputs, self._validation))


def _mean_loss(losses: list[Tensor]) -> float:
    loss = float(torch.stack(losses).mean())
    if not math.isfinite(loss):
        raise InputError("Training diverged. Lower --learning-rate.")
    return loss
