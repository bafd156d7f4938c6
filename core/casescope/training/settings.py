"""Every choice in a training run. Importing this does not import torch."""

from dataclasses import dataclass
from typing import Literal

from casescope.errors import InputError
from casescope.model_info import Alignment

ENCODER_SETTINGS = (
    *("encoder", "tokenizer", "word_size", "max_words", "vocabulary", "min_cases", "bag_of_embeddings"),
    *("windows", "filters", "encoder_heads", "encoder_head_size", "words_per_line"),
    *("schedule", "word_dropout", "adversarial"),
)
"""Those that play no part when the encoder is frozen."""


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    encoder: Literal["cnn", "hisan"] = "cnn"
    tokenizer: Literal["plain", "clinical"] = "plain"
    word_size: int = 128
    max_words: int = 3000
    vocabulary: int = 20_000
    min_cases: int = 3
    bag_of_embeddings: bool = True
    windows: tuple[int, ...] = (1, 3, 5)
    filters: int = 256
    encoder_heads: int = 4
    encoder_head_size: int = 32
    words_per_line: int = 15

    heads: int = 8
    head_size: int = 48
    alignment: Alignment = "scaled-dot"
    hard: bool = False
    forward_mask: bool = True
    positions: int = 64
    share_name_words: bool = False

    schedule: Literal["joint", "two-step"] = "joint"
    epochs: int = 12
    patience: int = 6
    batch_cases: int = 16
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    dropout: float = 0.2
    word_dropout: float = 0.1
    adversarial: float = 0.0
    label_smoothing: float = 0.02
    class_weights: bool = False
    merge_share: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            flag = "--" + name.replace("_", "-")
            if type(value) is int and not (0 if name == "seed" else 1) <= value < 2**31:
                raise InputError(f"{flag} must be a positive whole number, not {value}.")
            limit = 100 if name == "adversarial" else 1
            if type(value) is float and not 0 <= value < limit:
                raise InputError(f"{flag} must be at least 0 and below {limit}, not {value}.")
        if not self.windows or not 1 <= min(self.windows) <= max(self.windows) <= self.max_words:
            raise InputError("--windows must lie between 1 and --max-words.")
