"""The encoder and the case layer as one trainable module."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from casescope.arrays import Ints
from casescope.nets.case_context import CaseLevelContext
from casescope.nets.cnn import Cnn, CnnSettings
from casescope.nets.hisan import Hisan, HisanSettings
from casescope.scoring.device import to_device
from casescope.scoring.packed import PackedEncoder
from casescope.scoring.packing import pad
from casescope.training.dataset import Example
from casescope.training.settings import TrainingSettings
from casescope.training.sharing import with_plain_embedding
from casescope.training.sparse_cnn import sparse_forward

_PADDED_REPORTS_AT_ONCE = 8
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


def new_encoder(settings: TrainingSettings, vocabulary_size: int, classes: Sequence[int]) -> Cnn | Hisan:
    shared = {
        "vocabulary_size": vocabulary_size,
        "word_size": settings.word_size,
        "max_words": settings.max_words,
    }
    bag = settings.bag_of_embeddings
    if settings.encoder == "cnn":
        filters = (settings.filters,) * len(settings.windows)
        return Cnn(
            CnnSettings(**shared, bag_of_embeddings=bag, windows=settings.windows, filters=filters), classes
        )
    sizes = {"heads": settings.encoder_heads, "head_size": settings.encoder_head_size}
    hisan = HisanSettings(**shared, **sizes, bag_of_embeddings=bag, words_per_line=settings.words_per_line)
    return Hisan(hisan, classes)


class Network(nn.Module):
    def __init__(self, encoder: Cnn | Hisan, classes: Sequence[int], settings: TrainingSettings) -> None:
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
        """[row, size], with gradients."""
        reports = [ids for example in examples for ids in example.reports]
        if isinstance(self.encoder, Cnn):
            return sparse_forward(self.encoder, reports)
        return self._embed_padded(reports)

    def embed_frozen(self, examples: Sequence[Example]) -> list[Tensor]:
        """Each example's [report, size], by the fast path."""
        encode = PackedEncoder(with_plain_embedding(self.encoder))
        embeddings = encode([ids for example in examples for ids in example.reports])
        return list(torch.split(embeddings, [len(example.reports) for example in examples]))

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
        chunks = [slice(start, start + _CASES_AT_ONCE) for start in range(0, len(examples), _CASES_AT_ONCE)]
        parts = [self.forward(torch.cat(list(embeddings[chunk])), examples[chunk]) for chunk in chunks]
        alone, in_context, targets, is_last = zip(*parts, strict=True)
        return Outputs(
            [torch.cat(task) for task in zip(*alone, strict=True)],
            [torch.cat(task) for task in zip(*in_context, strict=True)],
            torch.cat(targets),
            torch.cat(is_last),
        )

    def _embed_padded(self, reports: Sequence[Ints]) -> Tensor:
        order = np.argsort([len(ids) for ids in reports], kind="stable")
        groups = np.split(order, range(_PADDED_REPORTS_AT_ONCE, len(order), _PADDED_REPORTS_AT_ONCE))
        parts = [self.encoder(to_device(pad([reports[i] for i in group]), self.device)) for group in groups]
        return torch.cat(parts)[to_device(np.argsort(order), self.device)]
