"""What a user can tell us that a FrESCO model's files do not. Importing this does not import torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casescope.errors import ModelError

FRESCO_SUFFIXES = (".h5", ".pt", ".pth", ".ckpt")


@dataclass(frozen=True, kw_only=True)
class ModelHints:
    """Each field that is set wins over what the files say."""

    checkpoint: Path | None = None
    """Which of a folder's case-level files to open."""
    encoder: Path | None = None
    no_encoder: bool = False
    """Open the case layer alone, for report embeddings."""
    data: Path | None = None
    """The data folder, which holds the labels and the vocabulary."""
    clc_args: Path | None = None
    heads: int | None = None
    forward_mask: bool | None = None
    tasks: tuple[str, ...] | None = None
    """The names of numbered heads, in order."""
    encoder_heads: int | None = None
    words_per_line: int | None = None
    max_words: int | None = None

    def __post_init__(self) -> None:
        for name in ("checkpoint", "encoder", "data", "clc_args"):
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path))
        if self.tasks is not None:
            object.__setattr__(self, "tasks", tuple(self.tasks))


def hints_as_json(hints: ModelHints) -> dict[str, Any]:
    """What a workspace keeps, to open its model again. `ModelHints(**json)` reads it."""
    given = {name: value for name, value in vars(hints).items() if value is not None}
    return {name: str(value.resolve()) if isinstance(value, Path) else value for name, value in given.items()}


class OnlyAnEncoderError(ModelError):
    """The file is a report encoder with no case layer."""


class NeedsHints(ModelError):
    """The model can be opened once the user supplies these fields of `ModelHints`."""

    def __init__(self, reason: str, needs: Sequence[str], choices: Sequence[Path] = ()) -> None:
        super().__init__(reason)
        self.add_note(f"Set {' and '.join(needs)} in ModelHints.")
        self.needs = tuple(needs)
        self.choices = tuple(choices)
        """The candidates, when the need is to choose among files."""
