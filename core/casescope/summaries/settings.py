"""A summarizer's shape, and how one is trained. Importing this does not import torch."""

import math
from dataclasses import dataclass, field, fields
from typing import Literal, get_args

from casescope.errors import InputError
from casescope.options import option

EncoderName = Literal["none", "bag", "conv", "attention"]
ENCODERS: tuple[EncoderName, ...] = get_args(EncoderName)
ENCODER_TITLES = {
    "none": "no encoder",
    "bag": "bag-of-words encoder",
    "conv": "convolutional encoder",
    "attention": "attention-based encoder",
}

SUMMARY_COLUMN = "summary"
BOUNDARY = 0
"""The output id that stands before a line's first word, and that ends the line."""
DEFAULT_BEAMS = 5
MAX_BEAMS = 100
MAX_LINE_WORDS = 200


@dataclass(frozen=True)
class SummarizerSettings:
    """The letters are those of Rush, Chopra and Weston (2015)."""

    encoder: EncoderName = option("attention", "how the report is read")
    reads: Literal["all", "diagnosis"] = option(
        "all", "the whole report, or its diagnosis with what is negated marked"
    )
    size: int = option(64, "H: the width of the word vectors and the hidden layer", most=2048)
    context_size: int = field(default=32, metadata={"most": 2048})
    """D: the width of the output words' vectors."""
    context: int = option(5, "C: how many of its last words the summarizer sees", most=32)
    reach: int = field(default=2, metadata={"most": 32})
    """Q: the neighbours on each side, in the smoothing window and in the convolutions."""
    layers: int = field(default=2, metadata={"most": 12})
    """L: the convolutional encoder's rounds."""
    report_words: int = option(800, "how many words of a report it reads", most=20_000)
    line_words: int = option(40, "the most words in a draft", most=MAX_LINE_WORDS)

    def __post_init__(self) -> None:
        if self.encoder not in ENCODERS or self.reads not in ("all", "diagnosis"):
            raise InputError(
                f"A summarizer reads all or diagnosis; its encoder is one of {', '.join(ENCODERS)}."
            )
        for setting in fields(self):
            value, most = getattr(self, setting.name), setting.metadata.get("most")
            if most and not (isinstance(value, int) and 1 <= value <= most):
                name = setting.name.replace("_", " ")
                raise InputError(f"The summarizer's {name} must be a whole number from 1 to {most:,}.")


@dataclass(frozen=True)
class SummaryTraining:
    epochs: int = 12
    seed: int = 0
    batch: int = 32
    learning_rate: float = option(2e-2, "the peak learning rate")
    weight_decay: float = 0.1
    dropout: float = 0.3
    """Falls on the encoder's output."""
    word_dropout: float = 0.2
    """The share of a report's words that is read as unknown."""
    min_count: int = option(3, "learn a word if it occurs in this many reports, or summaries")
    vocabulary: int = option(8000, "the maximum size of each vocabulary")

    def __post_init__(self) -> None:
        for name in ("epochs", "batch", "learning_rate", "min_count", "vocabulary"):
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"The summarizer's {name.replace('_', ' ')} must be above 0.")
        if not 0 <= self.seed < 2**63:
            raise InputError("The seed must be a whole number from 0 to 2^63 - 1.")
