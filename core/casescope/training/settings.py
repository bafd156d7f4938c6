"""Every choice in a training run. Importing this does not import torch."""

from dataclasses import dataclass
from typing import Literal

from casescope.errors import InputError
from casescope.model_info import Alignment
from casescope.options import option

ENCODER_SETTINGS = (
    *("encoder", "tokenizer", "word_size", "max_words", "vocabulary", "min_cases", "bag_of_embeddings"),
    *("windows", "filters", "encoder_heads", "encoder_head_size", "words_per_line"),
    *("schedule", "word_dropout", "adversarial"),
)
"""Those that play no part when the encoder is frozen."""


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    encoder: Literal["cnn", "hisan"] = option("cnn", "the report encoder")
    tokenizer: Literal["plain", "clinical", "sections"] = option(
        "plain", "clinical knows negation, sizes, TNM and misspellings; sections reads only the diagnosis so"
    )
    word_size: int = option(128, "the size of a word embedding")
    max_words: int = option(
        3000, "how many words of a report are read; for a frozen transformer, tokens (8192)"
    )
    vocabulary: int = option(20_000, "the maximum vocabulary size")
    min_cases: int = option(3, "a word must occur in this many training cases")
    bag_of_embeddings: bool = option(True, "add the mean word vector to a report's embedding")
    windows: tuple[int, ...] = option((1, 3, 5), "CNN: the window widths, such as 3,4,5", metavar="N,N")
    filters: int = option(256, "CNN: filters for each width")
    encoder_heads: int = option(4, "HiSAN: attention heads")
    encoder_head_size: int = option(32, "HiSAN: the size of a head")
    words_per_line: int = option(15, "HiSAN: words in a line")

    heads: int = option(8, "the case layer's heads")
    head_size: int = option(48, "the size of each of those heads")
    alignment: Alignment = option("scaled-dot", "how a query scores a key")
    hard: bool = option(False, "attend to one report only")
    forward_mask: bool = option(True, "hide later reports from earlier ones")
    positions: int = option(64, "location alignment: the most reports in a case")
    share_name_words: bool = option(False, "classes whose names have a word in common share weights")

    schedule: Literal["joint", "two-step"] = option(
        "joint", "train everything together, or the encoder first as FrESCO does"
    )
    epochs: int = option(12, "passes over the training cases, in each step")
    patience: int = option(6, "stop after this many epochs with no gain in validation accuracy")
    batch_cases: int = option(16, "the number of cases in a batch")
    learning_rate: float = option(3e-3, "the peak of AdamW's learning rate")
    weight_decay: float = option(0.05, "AdamW's weight decay")
    dropout: float = option(0.2, "dropout on report embeddings and in the case layer")
    word_dropout: float = option(0.1, "the share of words dropped in training")
    adversarial: float = option(
        0.0, "adversarial training: the size of the perturbation of the word embeddings"
    )
    label_smoothing: float = option(0.02, "label smoothing: the share spread over the other classes")
    class_weights: bool = option(False, "give rare classes more weight")
    merge_share: float = option(0.0, "the share of cases shown as one merged report")
    seed: int = option(0, "the same seed, data and machine give the same model")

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
