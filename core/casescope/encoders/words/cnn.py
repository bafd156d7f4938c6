"""The convolutional report encoder (Alawad et al. 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import torch
from torch import Tensor, nn

from casescope.encoders.words.net import WordNet, WordNetSettings


@dataclass(frozen=True, kw_only=True)
class CnnSettings(WordNetSettings):
    windows: Sequence[int]
    filters: Sequence[int]


class Cnn(WordNet):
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
