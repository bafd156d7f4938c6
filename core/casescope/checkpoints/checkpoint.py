"""Finding a case layer, or a FrESCO encoder, wherever it lies in what someone saved."""

import re
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from casescope.checkpoints.container import reading
from casescope.checkpoints.saved import check_sums, read_saved
from casescope.errors import ModelError
from casescope.model_source import CHECKPOINT_SUFFIXES, NeedsHints
from casescope.nets.case_context import CaseLevelContext
from casescope.nets.weights import under

Kind = Literal["context", "hisan", "cnn"]

_KIND_BY_KEY: dict[str, Kind] = {
    "q.weight": "context",
    "word_q.weight": "hisan",
    "conv_layers.0.weight": "cnn",
}
_HEAD_WEIGHT = re.compile(r"classify_layers\.([^.]+)\.weight")
_LAYER_PARTS = ("q.", "k.", "v.", "classify_layers.", "alignment.")
_FRESCO_KEYS = {"epoch", "model_state_dict", "opt_state_dict", "val_loss"}
_TOP = "."
_DEEPEST = 12


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    """For one that was handed over in memory, only a name."""
    kind: Kind
    prefix: str
    tensors: Mapping[str, Tensor] = field(repr=False)
    """All that were saved, each under the keys that lead to it, joined by dots."""
    content: Mapping[Any, Any] = field(repr=False)
    """The top level, if that is a dict."""
    recorded: Sequence[Mapping[str, Any]] = field(repr=False)
    """Every group of saved settings that has both `att_heads` and `forward_mask`."""
    is_file: bool = True

    @cached_property
    def weights(self) -> dict[str, Tensor]:
        found = under(self.prefix, self.tensors).items()
        return {key: each for key, each in found if self.kind != "context" or key.startswith(_LAYER_PARTS)}

    @property
    def name(self) -> str:
        return f"{self.path.absolute().parent.name}/{self.path.stem}" if self.is_file else self.path.name

    @property
    def metadata(self) -> Mapping[str, Any] | None:
        """It describes FrESCO's encoder, in a case-level file too."""
        return self.content.get("metadata_package")

    @property
    def clc_args(self) -> Mapping[str, Any] | None:
        return self.content.get("clc_args")

    @property
    def is_frescos(self) -> bool:
        return self.metadata is not None or self.clc_args is not None or self.is_mid_training

    @property
    def is_mid_training(self) -> bool:
        """FrESCO writes exactly these keys until a run has finished."""
        return self.content.keys() - {"clc_args"} == _FRESCO_KEYS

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

    @property
    def task_heads(self) -> list[str]:
        """Every head but Ntask, which comes last and has one output."""
        heads = list(self.head_sizes)
        return heads[:-1] if len(heads) > 1 and self.head_sizes[heads[-1]] == 1 else heads

    def weights_with_heads(self, heads: Sequence[str]) -> dict[str, Tensor]:
        """The weights, with only these classifiers, numbered in this order."""
        if self.is_file:
            check_sums(self.path)
        chosen = {
            key: tensor for key, tensor in self.weights.items() if not key.startswith("classify_layers.")
        }
        for number, name in enumerate(heads):
            for part in ("weight", "bias"):
                chosen[f"classify_layers.{number}.{part}"] = self.weights[f"classify_layers.{name}.{part}"]
        # Copied, so that the file is not kept mapped, and a caller's module is left alone.
        return {key: tensor.detach().to("cpu", torch.float32, copy=True) for key, tensor in chosen.items()}

    def other_weights(self, used_prefix: str | None) -> list[str]:
        """The other modules that were saved with the case layer, but for one that is used."""
        layers = _prefixes("q.weight", self.tensors)
        parts = tuple(prefix + part for prefix in layers for part in _LAYER_PARTS)
        parts += () if used_prefix is None else (used_prefix,)
        # Away from the layer, only these can be told from an optimizer's state or a loss.
        weights = (key for key in self.tensors if key.startswith(self.prefix) or key.endswith(".weight"))
        keys = [key for key in weights if not key.startswith(parts)]
        return list(dict.fromkeys(_module_name(key, self.prefix) for key in keys))


def read_checkpoint(source: Path | nn.Module | Mapping[str, Any], layer: str | None = None) -> Checkpoint:
    """From a file, or from weights in memory. `layer` chooses among several case layers."""
    name = type(source).__name__ if isinstance(source, nn.Module) else "state_dict"
    path = source if isinstance(source, Path) else Path(name)
    with reading(path):
        return _chosen(_candidates(path, source), layer)


def checkpoints_in(folder: Path) -> list[Checkpoint]:
    """The first of each file that can be read."""
    found = []
    for path in sorted(folder.glob("*")):
        if path.suffix in CHECKPOINT_SUFFIXES and path.is_file():
            with suppress(ModelError), reading(path):
                found.append(_candidates(path, path)[0])
    return found


def prefer_finished(checkpoints: Sequence[Checkpoint]) -> Sequence[Checkpoint]:
    return [each for each in checkpoints if each.metadata is not None] or checkpoints


def _candidates(path: Path, source: object) -> list[Checkpoint]:
    is_file = isinstance(source, Path)
    content = read_saved(path) if is_file else source
    values = list(_walk(content, "", set()))
    # torch.compile puts this before the names of whichever module it wraps.
    tensors = {name.replace("_orig_mod.", ""): value for name, value in values if isinstance(value, Tensor)}
    groups = [value for _, value in values if isinstance(value, Mapping)]
    recorded = [group for group in groups if "att_heads" in group and "forward_mask" in group]
    top = content if isinstance(content, Mapping) else {}
    for key, kind in _KIND_BY_KEY.items():
        if prefixes := _prefixes(key, tensors):
            return [Checkpoint(path, kind, each, tensors, top, recorded, is_file) for each in prefixes]
    found = f"Its weights begin with {next(iter(tensors))}." if tensors else "It has no weights."
    raise ModelError(
        f"{path} holds neither a case-level model nor a FrESCO encoder. A case layer has the linear layers "
        f"q, k, v and classify_layers. {found}"
    )


def _walk(value: object, name: str, seen: set[int], depth: int = 0) -> Iterator[tuple[str, object]]:
    """Every tensor and every group of values, with its dotted name."""
    if isinstance(value, Tensor):
        yield name, value
    # A pickle can hold one list many times over, or inside itself.
    elif isinstance(value, Mapping | list | tuple | Namespace | nn.Module) and id(value) not in seen:
        seen.add(id(value))
        group = _as_group(value)
        yield name, group
        for key, item in group.items() if depth < _DEEPEST else ():
            if isinstance(key, str | int):
                yield from _walk(item, f"{name}.{key}" if name else str(key), seen, depth + 1)


def _as_group(value: Mapping[Any, Any] | Sequence[Any] | Namespace | nn.Module) -> Mapping[Any, Any]:
    if isinstance(value, nn.Module):
        # Its parts' settings go under numbers, which no weight's name can equal.
        return dict([*value.state_dict().items(), *enumerate(map(_settings_of, value.modules()))])
    if isinstance(value, Namespace):
        return vars(value)
    return value if isinstance(value, Mapping) else dict(enumerate(value))


def _settings_of(module: nn.Module) -> dict[str, Any]:
    if isinstance(module, CaseLevelContext):
        return vars(module.rules) | {"att_heads": module.heads}
    return {name: value for name, value in vars(module).items() if isinstance(value, int | str)}


def _prefixes(key: str, tensors: Mapping[str, Tensor]) -> list[str]:
    """Those under which `key` stands beside a classifier. Other attention layers have a q, k and v too."""
    prefixes = [name.removesuffix(key) for name in tensors if f".{name}".endswith(f".{key}")]
    return [prefix for prefix in prefixes if any(map(_HEAD_WEIGHT.fullmatch, under(prefix, tensors)))]


def _chosen(candidates: Sequence[Checkpoint], layer: str | None) -> Checkpoint:
    by_name = {each.prefix.removesuffix(".") or _TOP: each for each in candidates}
    first = candidates[0]
    if layer in by_name:
        return by_name[layer]
    if layer is None and all(_same_weights(first, other) for other in candidates[1:]):
        return first
    problem = "holds several case layers" if layer is None else f"has no case layer {layer!r}. It has"
    raise NeedsHints(f"{first.path} {problem}: {', '.join(by_name)}.", ["layer"], list(by_name))


def _same_weights(one: Checkpoint, other: Checkpoint) -> bool:
    return one.weights.keys() == other.weights.keys() and all(
        torch.equal(weight, other.weights[key].to(weight)) for key, weight in one.weights.items()
    )


def _module_name(key: str, prefix: str) -> str:
    """The first part of `key` in which it leaves the path to the case layer."""
    parts = zip(key.split("."), [*prefix.split("."), None], strict=False)
    return next(part for part, on_path in parts if part != on_path)
