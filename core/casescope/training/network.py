"""The encoder and the case layer as one trainable module."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils import parametrize

from casescope.arrays import Ints
from casescope.checkpoints.container import round_to_half
from casescope.devices.faults import BatchLimit, slices
from casescope.devices.transfer import to_device
from casescope.encoders.protocol import TokenEncoder
from casescope.encoders.words.packed import PackedEncoder
from casescope.nets.case_context import CaseLevelContext, ReportHeads
from casescope.progress import Progress, no_progress
from casescope.training.dataset import Example
from casescope.training.settings import TrainingSettings
from casescope.training.sharing import with_plain_embedding
from casescope.training.word_encoders import AnyWordNet, embed_with_gradients

_CASES_AT_ONCE = 64


class Outputs(NamedTuple):
    """A row for each report of some examples, joined."""

    alone: list[Tensor]
    """For each task, the encoder's [row, class] logits."""
    in_context: list[Tensor]
    targets: Tensor
    """[row, task]."""
    is_last: Tensor
    """[row]: the report is its case's last."""


class Network(nn.Module):
    """The case layer and the report-level heads. A subclass says where the embeddings come from."""

    def __init__(self, encoder: ReportHeads, classes: Sequence[int], settings: TrainingSettings) -> None:
        super().__init__()
        self.encoder = encoder
        self.context = CaseLevelContext(
            classes,
            encoder.size,
            settings.head_size,
            settings.heads,
            settings.dropout,
            settings.forward_mask,
            alignment=settings.alignment,
            hard=settings.hard,
            positions=settings.positions,
        )

    @property
    def device(self) -> torch.device:
        return self.context.q.weight.device

    def embed(self, examples: Sequence[Example]) -> Tensor:
        """[row, size], with gradients if the encoder can learn."""
        return torch.cat(self.embed_frozen(examples))

    def embed_frozen(self, examples: Sequence[Example]) -> list[Tensor]:
        """Each example's [report, size], by the fast path."""
        raise NotImplementedError

    def pushed_uphill(self, distance: float) -> AbstractContextManager[None]:
        """For adversarial training."""
        return nullcontext()

    def settle(self) -> None:
        """After the last epoch, turn the weights into those that will be saved."""
        for layer in filter(parametrize.is_parametrized, self.context.classify_layers):
            parametrize.remove_parametrizations(layer, "weight")

    def forward(self, embeddings: Tensor, examples: Sequence[Example]) -> Outputs:
        counts = np.array([len(example.reports) for example in examples])
        real = np.arange(counts.max()) < counts[:, None]
        cases, positions = np.nonzero(real)
        return Outputs(
            alone=self.encoder.classify(self.context.dropout(embeddings)),
            in_context=self.context.forward_packed(embeddings, to_device(real, self.device)),
            targets=to_device(np.concatenate([example.targets for example in examples]), self.device),
            is_last=to_device(positions == counts[cases] - 1, self.device),
        )

    @torch.no_grad()
    def evaluate(self, examples: Sequence[Example], embeddings: Sequence[Tensor] | None = None) -> Outputs:
        self.eval()
        embeddings = embeddings or self.embed_frozen(examples)
        parts = BatchLimit(_CASES_AT_ONCE).run(
            lambda size: [
                self.forward(torch.cat(list(embeddings[part])), examples[part])
                for part in slices(len(examples), size)
            ]
        )
        alone, in_context, targets, is_last = zip(*parts, strict=True)
        return Outputs(
            [torch.cat(task) for task in zip(*alone, strict=True)],
            [torch.cat(task) for task in zip(*in_context, strict=True)],
            torch.cat(targets),
            torch.cat(is_last),
        )


class WordNetwork(Network):
    """On a CNN or a HiSAN that learns too."""

    encoder: AnyWordNet

    def embed(self, examples: Sequence[Example]) -> Tensor:
        return embed_with_gradients(self.encoder, _reports(examples))

    def embed_frozen(self, examples: Sequence[Example]) -> list[Tensor]:
        return _by_example(PackedEncoder(with_plain_embedding(self.encoder))(_reports(examples)), examples)

    def pushed_uphill(self, distance: float) -> AbstractContextManager[None]:
        return pushed_uphill(self.encoder.embedding.weight, distance)

    def settle(self) -> None:
        super().settle()
        self.encoder = with_plain_embedding(self.encoder)
        round_to_half(self)


class FrozenNetwork(Network):
    """On embeddings that are computed once. The tasks may be new, so the report-level heads are too."""

    def __init__(
        self, embeddings: Mapping[Example, Tensor], classes: Sequence[int], settings: TrainingSettings
    ) -> None:
        super().__init__(ReportHeads(next(iter(embeddings.values())).shape[1], classes), classes, settings)
        self._embeddings = embeddings

    def embed_frozen(self, examples: Sequence[Example]) -> list[Tensor]:
        return [self._embeddings[example] for example in examples]


def embed_examples(
    encoder: TokenEncoder, examples: Sequence[Example], progress: Progress = no_progress
) -> dict[Example, Tensor]:
    embeddings: list[Tensor] = []
    for part in slices(len(examples), _CASES_AT_ONCE):
        embeddings += _by_example(encoder.embed(_reports(examples[part])), examples[part])
        progress(len(embeddings), len(examples))
    return dict(zip(examples, embeddings, strict=True))


def _reports(examples: Sequence[Example]) -> list[Ints]:
    return [ids for example in examples for ids in example.reports]


def _by_example(embeddings: Tensor, examples: Sequence[Example]) -> list[Tensor]:
    return list(torch.split(embeddings, [len(example.reports) for example in examples]))


@contextmanager
def pushed_uphill(vectors: Tensor, distance: float) -> Iterator[None]:
    """For a while, move `vectors` this far, all together, along the gradient that they hold."""
    values = vectors.detach()
    kept = values.clone()
    if vectors.grad is not None:
        values.add_(normalize(vectors.grad.flatten(), dim=0).view_as(values), alpha=distance)
    try:
        yield
    finally:
        values.copy_(kept)
