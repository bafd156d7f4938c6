"""One file that `torch.save` wrote, read without running anything in it."""

import pickle
import re
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from casescope.checkpoints.container import reading
from casescope.checkpoints.hints import FRESCO_SUFFIXES
from casescope.errors import ModelError

Kind = Literal["context", "hisan", "cnn"]

_KIND_BY_KEY: dict[str, Kind] = {
    "q.weight": "context",
    "word_q.weight": "hisan",
    "conv_layers.0.weight": "cnn",
}
_HEAD_WEIGHT = re.compile(r"classify_layers\.(.+)\.weight")
# FrESCO stores its validation loss as a NumPy scalar, whose constructor NumPy 1 and 2 name differently.
_SCALAR = np.float64(0).__reduce__()[0]
_ALLOWED: list[Any] = [
    (_SCALAR, "numpy.core.multiarray.scalar"),
    (_SCALAR, "numpy._core.multiarray.scalar"),
    np.dtype,
    np.dtypes.Float64DType,
]


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    kind: Kind
    weights: Mapping[str, Tensor] = field(repr=False)
    is_bare: bool
    """The file is a state dict and nothing more."""
    metadata: Mapping[str, Any] | None = field(repr=False)
    """It describes the encoder, in a case-level file too. Mid-training files have none."""
    clc_args: Mapping[str, Any] | None = field(repr=False)

    @property
    def head_sizes(self) -> dict[str, int]:
        """Each classifier's name and number of outputs, in order."""
        sizes = {
            match[1]: len(weight)
            for key, weight in self.weights.items()
            if (match := _HEAD_WEIGHT.fullmatch(key))
        }
        numbered = all(name.isdigit() for name in sizes)
        return {name: sizes[name] for name in sorted(sizes, key=int)} if numbered else sizes

    def weights_with_heads(self, heads: Sequence[str]) -> dict[str, Tensor]:
        """The weights, with only these classifiers, numbered in this order."""
        _check_sums(self.path)
        chosen = {
            key: tensor for key, tensor in self.weights.items() if not key.startswith("classify_layers.")
        }
        for number, name in enumerate(heads):
            for part in ("weight", "bias"):
                chosen[f"classify_layers.{number}.{part}"] = self.weights[f"classify_layers.{name}.{part}"]
        # Copied, so that the file is not kept mapped.
        return {key: tensor.detach().to(torch.float32, copy=True) for key, tensor in chosen.items()}


def read_checkpoint(path: Path) -> Checkpoint:
    with reading(path):
        _check_container(path)
        content = _unpickle(path)
        is_bare = not (isinstance(content, dict) and "model_state_dict" in content)
        state = content if is_bare else content["model_state_dict"]
        weights = (
            {str(key).removeprefix("module."): value for key, value in state.items()}
            if isinstance(state, dict)
            else {}
        )
        kind = next((kind for key, kind in _KIND_BY_KEY.items() if key in weights), None)
        if kind is None or not all(isinstance(value, Tensor) for value in weights.values()):
            raise ModelError(
                f"{path} is a torch file, but holds neither a case-level model nor a FrESCO encoder."
            )
        return Checkpoint(
            path, kind, weights, is_bare, content.get("metadata_package"), content.get("clc_args")
        )


def checkpoints_in(folder: Path) -> list[Checkpoint]:
    """Those that can be read."""
    found = []
    for path in sorted(folder.glob("*")):
        if path.suffix in FRESCO_SUFFIXES and path.is_file():
            with suppress(ModelError):
                found.append(read_checkpoint(path))
    return found


def prefer_finished(checkpoints: Sequence[Checkpoint]) -> Sequence[Checkpoint]:
    return [each for each in checkpoints if each.metadata is not None] or checkpoints


def _check_container(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(4)
    if head == b"\x89HDF":
        raise ModelError(
            f"{path} is an HDF5 file. FrESCO's .h5 files are torch archives, so this is not one."
        )
    if head != b"PK\x03\x04":
        cause = "is not a CaseScope model or a torch archive" if head else "is empty"
        raise ModelError(f"{path} {cause}. Open a .safetensors model or FrESCO's case-level .h5 file.")
    if not zipfile.is_zipfile(path):
        raise ModelError(f"{path} is truncated: its end is missing. Copy it again.")


def _unpickle(path: Path) -> Any:
    try:
        with torch.serialization.safe_globals(_ALLOWED), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError as error:
        # torch's own message advises loading the file unsafely, so only the name is taken from it.
        named = re.search(r"GLOBAL (\S+)", str(error))
        content = f"code or objects ({named[1]})" if named else "something"
        raise ModelError(
            f"{path} holds {content} beyond weights and settings, so it was refused and nothing in it was "
            "run. Save the model's state_dict instead."
        ) from None
    except (EOFError, RuntimeError):
        raise ModelError(f"{path} is a zip archive, but not an intact torch checkpoint.") from None


def _check_sums(path: Path) -> None:
    """torch does not verify them, and would load a damaged weight in silence."""
    try:
        with zipfile.ZipFile(path) as archive:
            damaged = archive.testzip() is not None
    except zipfile.BadZipFile:
        damaged = True
    if damaged:
        raise ModelError(f"{path} is damaged: its contents fail their checksum. Copy it again.")
