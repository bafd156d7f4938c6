"""The state of a training run after its latest epoch, and the file that keeps it."""

from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from casescope.checkpoints.container import read_container, reading, write_container
from casescope.errors import InputError

_KIND, _VERSION = "training state", 1
_COUNTERS = ("phase", "epoch", "best_epoch", "best_score")
_TENSOR_GROUPS = ("weights", "best_weights", "moments")


@dataclass
class TrainingState:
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

    def load(self) -> TrainingState | None:
        if not self.path.exists():
            return None
        description, tensors = read_container(self.path, _KIND, _VERSION)
        with reading(self.path):
            if description["run"] != self.run:
                raise InputError(
                    f"{self.path} is from an interrupted run with other data or settings. Repeat that run's "
                    "command to finish it, or delete the file to start again."
                )
            state = TrainingState(**{name: description[name] for name in _COUNTERS})
            for key, tensor in tensors.items():
                group, name = key.split("/")
                getattr(state, group)[name] = tensor
        return state

    def save(self, state: TrainingState) -> None:
        description = {"run": self.run, **{name: getattr(state, name) for name in _COUNTERS}}
        tensors = {
            f"{group}/{name}": tensor
            for group in _TENSOR_GROUPS
            for name, tensor in getattr(state, group).items()
        }
        write_container(self.path, _KIND, _VERSION, description, tensors)
