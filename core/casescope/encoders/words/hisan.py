"""The hierarchical self-attention report encoder (Gao et al. 2019)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

import torch
from torch import Tensor, nn

from casescope.encoders.words.net import WordNet, WordNetSettings
from casescope.nets.case_context import masked_softmax, project, xavier_linear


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
