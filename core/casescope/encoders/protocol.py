"""What a model asks of its report encoder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence, Sized
from copy import deepcopy
from typing import Any, Generic, Self, TypeVar

import torch
from torch import Tensor, nn

from casescope.arrays import Bools, Ints
from casescope.cases import Report
from casescope.errors import ModelError
from casescope.results import WordScores

Reading = TypeVar("Reading", bound=Sized)
Module = TypeVar("Module", bound=nn.Module)


class Encoder(ABC, Generic[Reading]):
    """Reports to embeddings in two steps: `read` on the CPU, then `embed` for many reports at once.

    A reading is the encoder's own affair, such as word ids. Its length is what it costs to embed.
    """

    @property
    @abstractmethod
    def kind(self) -> str | None:
        """As the model file names it. None if the reports come with their embeddings."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The width of an embedding."""

    @property
    @abstractmethod
    def batch_length(self) -> int:
        """The summed length of the readings that are worth embedding together."""

    @abstractmethod
    def on(self, device: torch.device) -> Self:
        """A copy that computes there, with its own caches. On the CPU it shares the weights."""

    @abstractmethod
    def read(self, report: Report) -> Reading: ...

    @abstractmethod
    def embed(self, readings: Sequence[Reading]) -> Tensor:
        """[report, size], with no gradients. A report's row does not depend on the others."""

    def warm_up(self) -> Iterator[None]:
        """Fill caches in short steps, for a process that has nothing to do yet."""
        return iter(())

    def warnings(self, reports: Sequence[Report], readings: Sequence[Reading]) -> tuple[str, ...]:
        """For each report of one case, why its text may mislead the model, or an empty string."""
        return ("",) * len(readings)

    def alone_logits(self, embeddings: Tensor) -> list[Tensor]:
        """Each task's [report, class] for reports read alone. Empty if the encoder has no heads."""
        return []

    def word_scores(self, report: Report, pull: Tensor) -> WordScores:
        """How much each word adds to the dot product of the report's embedding and `pull` [size]."""
        raise ModelError("This model's encoder gives no scores for words.")

    def read_without(self, report: Report, removed: Bools) -> Reading:
        """`removed` marks words among those that `word_scores` gives."""
        raise ModelError("This model's encoder gives no scores for words.")

    @property
    def reads_by_section(self) -> bool:
        return False

    def read_words(self, words: Sequence[str]) -> Reading:
        """Some of those of a report, if it `reads_by_section`."""
        raise ModelError("This model does not read by section.")

    def word_attention(self, report: Report, whole_lines: bool) -> WordScores:
        raise ModelError("Only a HiSAN encoder gives its attention to words.")

    def settings(self) -> dict[str, Any]:
        """Everything but the weights that an embedding depends on, as keys of the model file."""
        return {}

    def weights(self) -> dict[str, Tensor]:
        return {}

    def extras(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """More keys and tensors for the model file. They change no answer, and stay out of the digest."""
        return {}, {}

    @property
    def has_stand_in_tokenizer(self) -> bool:
        return False


class TokenEncoder(Encoder[Ints]):
    """One that a case layer can be trained on. Its readings are ids, and two of them may be joined."""

    @abstractmethod
    def refitted(
        self, heads: nn.ModuleList, training: Sequence[Sequence[Ints]], validation: Sequence[Sequence[Ints]]
    ) -> Self:
        """With new heads for `alone_logits`, and whatever `warnings` learns from those cases."""


def placed(module: Module, device: torch.device) -> Module:
    """The original stays on the CPU, where it is still of use after a GPU fault."""
    return module if device.type == "cpu" else deepcopy(module).to(device)
