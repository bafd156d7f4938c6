"""The CNN and HiSAN as plain torch modules. They share word vectors, a bag of embeddings and the heads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

import torch
from torch import Tensor, nn

from casescope.nets.case_context import ReportHeads, masked_softmax, project, xavier_linear


@dataclass(frozen=True, kw_only=True)
class WordNetSettings:
    vocabulary_size: int
    word_size: int
    max_words: int
    """The encoder reads this many words of a report."""
    bag_of_embeddings: bool


class WordNet(ReportHeads):
    """Turns a report's word ids into one embedding. Id 0 is padding, wherever it stands."""

    def __init__(self, settings: WordNetSettings, pooled_size: int, num_classes: Sequence[int]) -> None:
        bag_size = settings.word_size if settings.bag_of_embeddings else 0
        super().__init__(pooled_size + bag_size)
        self.max_words = settings.max_words
        self.embedding = nn.Embedding(settings.vocabulary_size, settings.word_size, padding_idx=0)
        self.boe_dense = xavier_linear(bag_size, bag_size) if bag_size else None
        # Last, because a seed gives the same model only while the weights are drawn in this order.
        self.add_heads(num_classes)

    def forward(self, ids: Tensor) -> Tensor:
        """[report, word] -> [report, size]."""
        ids = ids[:, : self.max_words]
        return self.encode(self.embedding(ids), ids != 0)

    def encode(self, vectors: Tensor, present: Tensor) -> Tensor:
        """`forward` from word vectors [report, word, size], for those who differentiate by them."""
        vectors = vectors * present[..., None]
        mean = vectors.sum(dim=1) / present.sum(dim=1, keepdim=True).clamp_min(1)
        return self.join_bag(self.pool(vectors, present), mean)

    def pool(self, vectors: Tensor, present: Tensor) -> Tensor:
        raise NotImplementedError

    def join_bag(self, pooled: Tensor, mean_vector: Tensor) -> Tensor:
        if self.boe_dense is None:
            return pooled
        return torch.cat([pooled, torch.tanh(self.boe_dense(mean_vector))], dim=1)


@dataclass(frozen=True, kw_only=True)
class CnnSettings(WordNetSettings):
    windows: Sequence[int]
    filters: Sequence[int]


class Cnn(WordNet):
    """The convolutional report encoder (Alawad et al. 2020)."""

    KIND: Final = "cnn"

    def __init__(self, settings: CnnSettings, num_classes: Sequence[int]) -> None:
        super().__init__(settings, sum(settings.filters), num_classes)
        if settings.max_words < max(settings.windows):
            raise ValueError("the length limit is shorter than a convolution's window")
        self.settings = settings
        shapes = zip(settings.filters, settings.windows, strict=True)
        self.convolutions = [nn.Conv1d(settings.word_size, *shape) for shape in shapes]
        self.conv_layers = nn.ModuleList(self.convolutions)

    def pool(self, vectors: Tensor, present: Tensor) -> Tensor:
        # FrESCO lets padding take part in the maximum. One whole window of it gives the same result as any
        # longer run, so that much makes a report's embedding independent of its batch.
        words = vectors.shape[1]
        padding = min(max(self.settings.windows), self.max_words - words)
        channels = nn.functional.pad(vectors.mT, (0, padding))
        return torch.cat([layer(channels).amax(dim=2).relu() for layer in self.convolutions], dim=1)


@dataclass(frozen=True, kw_only=True)
class HisanSettings(WordNetSettings):
    heads: int
    head_size: int
    words_per_line: int
    """A line is this many consecutive words. It is no line or sentence of the text."""


class Level(NamedTuple):
    """One level of the hierarchy: words into a line, or lines into a report."""

    pooled: Tensor
    """[..., size]."""
    self_attention: Tensor
    """[..., head, query, key]."""
    pooling: Tensor
    """[..., head, position]."""


class Hisan(WordNet):
    """The hierarchical self-attention report encoder (Gao et al. 2019)."""

    KIND: Final = "hisan"

    def __init__(self, settings: HisanSettings, num_classes: Sequence[int]) -> None:
        width = settings.heads * settings.head_size
        super().__init__(settings, width, num_classes)
        if settings.words_per_line < 1 or settings.max_words < 1:
            raise ValueError("the line length and the length limit must be positive")
        self.settings = settings
        self.word_q, self.word_k, self.word_v = (xavier_linear(settings.word_size, width) for _ in "qkv")
        self.line_q, self.line_k, self.line_v = (xavier_linear(width, width) for _ in "qkv")
        self.word_target, self.line_target = (nn.Linear(1, width, bias=False) for _ in range(2))

    def pool(self, vectors: Tensor, present: Tensor) -> Tensor:
        return self.levels(vectors, present)[1].pooled

    def levels(self, vectors: Tensor, present: Tensor) -> tuple[Level, Level]:
        """The word level, with leading axes [report, line], and the line level, with [report]."""
        reports, words, size = vectors.shape
        per_line = self.settings.words_per_line
        lines = max(1, math.ceil(words / per_line))
        padding = lines * per_line - words
        vectors = nn.functional.pad(vectors, (0, 0, 0, padding)).view(reports, lines, per_line, size)
        present = nn.functional.pad(present, (0, padding)).view(reports, lines, per_line)

        word_level = self._level(vectors, present, self.word_q, self.word_k, self.word_v, self.word_target)
        line_layers = (self.line_q, self.line_k, self.line_v, self.line_target)
        return word_level, self._level(word_level.pooled, present.any(dim=2), *line_layers)

    def _level(
        self, x: Tensor, present: Tensor, q: nn.Linear, k: nn.Linear, v: nn.Linear, target: nn.Linear
    ) -> Level:
        heads, size = self.settings.heads, self.settings.head_size
        queries, keys, values = (project(layer, x, heads) for layer in (q, k, v))
        attention = masked_softmax(queries @ keys.mT / math.sqrt(size), present[..., None, None, :])
        mixed = attention @ values
        scores = (mixed * target.weight.view(heads, 1, size)).sum(dim=-1) / math.sqrt(size)
        pooling = masked_softmax(scores, present[..., None, :])
        pooled = torch.einsum("...hp,...hpd->...hd", pooling, mixed).flatten(-2)
        return Level(pooled, attention, pooling)
