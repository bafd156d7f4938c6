"""Where a model is, and what a user can tell us that its files do not. No torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from casescope.errors import ModelError
from casescope.model_info import ALIGNMENTS, POOLINGS, Alignment, ModelInfo, Pooling
from casescope.options import option
from casescope_resources import DEFAULT_MODEL, RETIRED_MODELS

CHECKPOINT_SUFFIXES = (".safetensors", ".h5", ".pt", ".pth", ".ckpt", ".bin", ".tar")
_CORRECTABLE = {"data", "tasks", "max_words", "encoder_heads", "words_per_line"}
NO_TOKEN_LIMIT = (
    "No file records how many tokens the transformer read in training (max words), and with another limit "
    "the attention is wrong."
)


@dataclass(frozen=True, kw_only=True)
class ModelHints:
    """What a checkpoint does not record."""

    checkpoint: Path | None = None
    """Which of a folder's case-level files to open."""
    layer: str | None = option(None, "which of the file's case layers, such as ema", caption="Case layer")
    encoder: Path | None = option(
        None,
        "FrESCO's report-level checkpoint, or the folder of a Hugging Face transformer",
        flag="--encoder-file",
        metavar="PATH",
        caption="Encoder file or folder",
    )
    no_encoder: bool = option(False, "open the case layer alone, for report embeddings", is_switch=True)
    data: Path | None = option(
        None,
        "where the labels and vocabulary are",
        flag="--data-folder",
        metavar="FOLDER",
        caption="Data folder",
    )
    clc_args: Path | None = option(None, "the run's clc_args.json", metavar="FILE")
    heads: int | None = option(
        None, "the case layer's number of heads", caption="Case layer's heads (att_heads)"
    )
    forward_mask: bool | None = option(
        None, "whether it was trained with the forward mask", caption="Forward mask in training"
    )
    alignment: Alignment | None = option(
        None, "its alignment, if not scaled-dot", caption="Alignment in training"
    )
    hard: bool | None = option(None, "it was trained with hard attention", caption="Hard attention")
    labels: Path | Mapping[str, Any] | None = option(
        None,
        "JSON: {task: [class]} in the order of the heads, or FrESCO's id2labels",
        metavar="FILE.json",
        caption="Class names, as JSON",
    )
    tasks: tuple[str, ...] | None = option(
        None,
        "the tasks of the numbered heads, in order",
        flag="--task-order",
        metavar="A,B,...",
        caption="Tasks in order, comma-separated",
    )
    encoder_heads: int | None = option(None, "HiSAN's att_heads", caption="HiSAN's heads (att_heads)")
    words_per_line: int | None = option(
        None, "HiSAN's max_words_per_line", caption="Words per line (max_words_per_line)"
    )
    max_words: int | None = option(
        None,
        "the encoder's doc_max_len, or how many tokens a transformer reads",
        caption="Length limit in training, in words or tokens",
    )
    pooling: Pooling | None = option(
        None, "a transformer's pooling, if not as its folder says", caption="The transformer's pooling"
    )
    normalize: bool | None = option(
        None, "scale a transformer's embeddings to length 1", caption="Embeddings scaled to length 1"
    )

    def __hash__(self) -> int:
        return hash((self.checkpoint, self.layer))  # The labels may be a dict.

    def __post_init__(self) -> None:
        for name in ("checkpoint", "encoder", "data", "clc_args", "labels"):
            if (path := getattr(self, name)) is not None and not isinstance(path, Mapping):
                object.__setattr__(self, name, Path(path))
        if self.tasks is not None:
            object.__setattr__(self, "tasks", tuple(self.tasks))
        for name, choices in (("pooling", POOLINGS), ("alignment", ALIGNMENTS)):
            if getattr(self, name) not in (None, *choices):
                raise ModelError(f"The {name} must be one of {', '.join(choices)}.")


def lacks_token_limit(encoder: str | None, given: Mapping[str, Any]) -> bool:
    return encoder == "transformer" and "encoder" in given and "max_words" not in given


def is_transformer_folder(path: Path) -> bool:
    config = path / "config.json"
    return config.is_file() and b'"model_type"' in config.read_bytes()


def hints_as_json(hints: ModelHints) -> dict[str, Any]:
    """What a workspace keeps, to open its model again. `ModelHints(**json)` reads it."""
    present = {name: value for name, value in vars(hints).items() if value is not None}
    given = {name: value for name, value in present.items() if value or name != "no_encoder"}
    return {name: str(value.resolve()) if isinstance(value, Path) else value for name, value in given.items()}


def in_words(hints: Mapping[str, Any]) -> str:
    """Of `hints_as_json`. A path is given by its last part."""

    def word(value: object) -> object:
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, str):
            return Path(value).name
        return "as given" if isinstance(value, Mapping) else value

    return ", ".join(f"{name.replace('_', ' ')} {word(value)}" for name, value in hints.items())


class OnlyAnEncoderError(ModelError):
    """The file is a report encoder with no case layer."""


class NeedsHints(ModelError):
    """The model can be opened once the user supplies these fields of `ModelHints`."""

    def __init__(
        self,
        reason: str,
        needs: Sequence[str],
        choices: Sequence[Path | str] = (),
        optional: Sequence[str] = (),
    ) -> None:
        super().__init__(reason)
        self.add_note(f"Set {' and '.join(needs)} in ModelHints.")
        self.needs = tuple(needs)
        self.choices = tuple(choices)
        """The candidates, when the need is to choose."""
        self.optional = tuple(optional)
        """More fields that are worth asking for at the same time."""


def offer_of_hints(model: ModelInfo) -> NeedsHints | None:
    """For a model that has opened, but could show more."""
    is_numbered = "data" not in model.card and all(task.labels[:2] == ("0", "1") for task in model.tasks)
    missing = {"labels": "class names"} if is_numbered else {}
    if model.encoder is None:
        missing["encoder"] = "a report encoder"
    reason = f"{model.name} was opened without {' or '.join(missing.values())}."
    return NeedsHints(reason, (), optional=list(missing)) if missing else None


def settings_in_use(model: ModelInfo) -> NeedsHints:
    """With every hint that the user may want to correct."""
    rules = {
        "heads": model.heads,
        "forward_mask": model.forward_mask,
        "alignment": model.alignment,
        "hard": model.hard,
    }
    of_a_transformer = ("max_words", "pooling", "normalize") if model.encoder == "transformer" else ()
    names = [*rules, "labels", "encoder", *of_a_transformer]
    reason = (
        f"{model.name} runs with {in_words(rules | dict(model.given))}. A blank field leaves it to the files."
    )
    return NeedsHints(
        reason, (), optional=list(dict.fromkeys([*names, *(model.given.keys() & _CORRECTABLE)]))
    )


@dataclass(frozen=True)
class ModelSource:
    path: Path | None = None
    """None for the default model."""
    hints: ModelHints = field(default_factory=ModelHints)
    is_in_memory: bool = False
    asks: bool = field(default=False, compare=False)
    """Someone is there to answer, so nothing is assumed that could be asked."""
    recalls: bool = field(default=True, compare=False)
    """Hints of an earlier day fill in for those that are not given."""

    @property
    def file(self) -> Path:
        return self.path or DEFAULT_MODEL

    @property
    def is_default(self) -> bool:
        return self.path is None and not self.is_in_memory

    def succeeds(self, model: ModelInfo) -> bool:
        """This is the default model, and that one was an earlier release's."""
        return self.is_default and model.digest in RETIRED_MODELS

    def settled(self, model: ModelInfo) -> "ModelSource":
        """It opens this model again, whatever one user's machine remembers."""
        hints = ModelHints(**{**vars(self.hints), **model.given})
        if model.encoder is None:  # A command leaves out a missing encoder by itself, given embeddings.
            hints = replace(hints, no_encoder=True)
        return replace(self, hints=hints, asks=False, recalls=True)
