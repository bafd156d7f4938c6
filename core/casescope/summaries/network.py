"""The attention-based summarizer of Rush, Chopra and Weston (2015), with its three encoders.

    p(next word) = softmax(V tanh(U [E y_c]) + W enc(x, y_c))

A report is read once. Any number of contexts then share that reading: the steps of a line in training, the
beams in decoding.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from casescope.nets.case_context import masked_softmax
from casescope.summaries.settings import SummarizerSettings


class EncodedReport(NamedTuple):
    """What an encoder keeps of a batch of reports."""

    vectors: Tensor
    """[batch, word, size] for the attention encoder; [batch, 1, size] for those that pool."""
    present: Tensor
    """[batch, word]: false for padding."""


class ReportEncoder(nn.Module):
    """Embeds the report. Subclasses pool it in `digest`, or attend to it in `forward`."""

    def __init__(self, settings: SummarizerSettings, input_words: int, output_words: int) -> None:
        super().__init__()
        self.words = nn.Embedding(input_words, settings.size, padding_idx=0)  # F
        with torch.no_grad():
            self.words.weight.mul_(0.1)

    def digest(self, vectors: Tensor, present: Tensor) -> Tensor:
        """The work that needs no context. `vectors` is [batch, word, size], and zero for padding."""
        return vectors

    def forward(self, reading: EncodedReport, contexts: Tensor) -> tuple[Tensor, Tensor | None]:
        """enc as [batch, step or 1, size], and its weights over the words, if it has any."""
        return reading.vectors, None


class BagOfWords(ReportEncoder):
    def digest(self, vectors: Tensor, present: Tensor) -> Tensor:
        return vectors.sum(dim=1, keepdim=True) / present.sum(dim=1).clamp(min=1)[:, None, None]


class Convolutional(ReportEncoder):
    def __init__(self, settings: SummarizerSettings, input_words: int, output_words: int) -> None:
        super().__init__(settings, input_words, output_words)
        self.rounds = nn.ModuleList(
            nn.Conv1d(settings.size, settings.size, 2 * settings.reach + 1, padding=settings.reach)
            for _ in range(settings.layers)
        )

    def digest(self, vectors: Tensor, present: Tensor) -> Tensor:
        # Padding must look like zeros to a convolution and lose every maximum, or batch neighbours matter.
        channels, absent = vectors.mT, ~present[:, None]
        for convolution in self.rounds:
            scores = convolution(channels).masked_fill(absent, -torch.inf)
            absent = absent[:, :, ::2]
            channels = functional.max_pool1d(scores, 2, ceil_mode=True).tanh().masked_fill(absent, 0)
        pooled = channels.masked_fill(absent, -1).amax(dim=2)
        return (pooled * present[:, :1])[:, None]


class Attention(ReportEncoder):
    def __init__(self, settings: SummarizerSettings, input_words: int, output_words: int) -> None:
        super().__init__(settings, input_words, output_words)
        self.reach = settings.reach
        self.context = nn.Embedding(output_words, settings.context_size)  # G
        self.query = nn.Linear(settings.context * settings.context_size, settings.size, bias=False)  # P
        nn.init.normal_(self.context.weight, std=0.1)

    def forward(self, reading: EncodedReport, contexts: Tensor) -> tuple[Tensor, Tensor | None]:
        queries = self.query(self.context(contexts).flatten(2))
        # Transposing the product, not the vectors, keeps their two gradients in one memory layout.
        weights = masked_softmax((reading.vectors @ queries.mT).mT, reading.present[:, None])
        # The window is symmetric, so smoothing the weights equals smoothing the much larger vectors.
        window = 2 * self.reach + 1
        spread = functional.avg_pool1d(weights, window, stride=1, padding=self.reach) * (window / self.reach)
        return spread @ reading.vectors, weights


class SummarizerNet(nn.Module):
    def __init__(
        self, settings: SummarizerSettings, input_words: int, output_words: int, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.settings = settings
        self.context = nn.Embedding(output_words, settings.context_size)  # E
        self.hidden = nn.Linear(settings.context * settings.context_size, settings.size)  # U
        self.from_hidden = nn.Linear(settings.size, output_words)  # V
        kind = {"bag": BagOfWords, "conv": Convolutional, "attention": Attention}.get(settings.encoder)
        self.encoder = kind(settings, input_words, output_words) if kind else None
        self.from_report = self.encoder and nn.Linear(settings.size, output_words, bias=False)  # W
        self.dropout = nn.Dropout(dropout)

    def read(self, ids: Tensor) -> EncodedReport:
        """`ids` is [batch, word], at least one word wide, and padded at the end with 0."""
        present = ids != 0
        if self.encoder is None:
            return EncodedReport(self.hidden.weight.new_zeros(len(ids), 1, self.settings.size), present)
        return EncodedReport(self.encoder.digest(self.encoder.words(ids), present), present)

    def forward(self, reading: EncodedReport, contexts: Tensor) -> tuple[Tensor, Tensor | None]:
        """For `contexts` [batch, step, C]: logits [batch, step, output word], and the attention encoder's
        weights [batch, step, word]."""
        logits = self.from_hidden(self.hidden(self.context(contexts).flatten(2)).tanh())
        if self.encoder is None or self.from_report is None:
            return logits, None
        encoded, weights = self.encoder(reading, contexts)
        return logits + self.from_report(self.dropout(encoded)), weights

    def contexts(self, lines: Tensor) -> Tensor:
        """The C words before each word: [batch, step] -> [batch, step, C]. Zeros precede the first."""
        return functional.pad(lines, (self.settings.context, 0))[:, :-1].unfold(1, self.settings.context, 1)
