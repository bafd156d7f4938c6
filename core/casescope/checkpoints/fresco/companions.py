"""Finding the files that belong with a FrESCO checkpoint: its settings, encoder and data folder."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from casescope.checkpoints.checkpoint import Checkpoint, checkpoints_in, prefer_finished, read_checkpoint
from casescope.checkpoints.container import reading
from casescope.errors import ModelError
from casescope.model_source import ModelHints, NeedsHints, is_transformer_folder
from casescope.readers.fresco_folder import read_labels


@dataclass(frozen=True)
class RunSettings:
    """What a FrESCO run's clc_args say. All is empty if there are none, or if they are another run's."""

    layer: Mapping[str, Any] = field(default_factory=dict)
    """Its `heads` and `forward_mask`."""
    data_args: Mapping[str, Any] = field(default_factory=dict)
    mismatch: str = ""
    is_from_beside: bool = False


def run_settings(context: Checkpoint, hints: ModelHints) -> RunSettings:
    beside = context.path.with_name("clc_args.json")
    has_one_beside = context.is_file and context.clc_args is None and beside.is_file()
    source = hints.clc_args or (beside if has_one_beside else None)
    with reading(source or context.path):
        args = json.loads(source.read_bytes()) if source else context.clc_args
        if not args:
            return RunSettings()
        if mismatch := _mismatch(args, context):
            return RunSettings(mismatch=f"{source} is not from the run of {context.path.name}: {mismatch}.")
        stored = args["model_kwargs"]
        layer = {"heads": stored["att_heads"], "forward_mask": stored.get("forward_mask")}
        return RunSettings(layer, args.get("data_kwargs", {}), is_from_beside=source == beside)


def _mismatch(args: Mapping[str, Any], context: Checkpoint) -> str:
    model, width = args["model_kwargs"], len(context.weights["q.weight"])
    if model["att_heads"] * model["att_dim_per_head"] != width:
        return f"it has {model['att_heads']} heads of {model['att_dim_per_head']}, not {width} in all"
    tasks = args.get("data_kwargs", {}).get("tasks")
    task_heads = [name for name, size in context.head_sizes.items() if size > 1]
    if tasks is not None and len(tasks) != len(task_heads):
        return f"it lists {len(tasks)} tasks, but the model has {len(task_heads)}"
    return ""


def overwrite_notices(context: Checkpoint, run: RunSettings, said: str) -> tuple[str, ...]:
    if not run.is_from_beside:
        return ()
    finished = [
        each for each in checkpoints_in(context.path.parent) if each.kind == "context" and each.metadata
    ]
    if len(finished) < 2:
        return ()
    return (
        f"clc_args.json gave {said}. Each FrESCO run "
        "overwrites that file, and this folder holds several runs: check that it is right for "
        f"{context.path.name}.",
    )


def expects_encoder(context: Checkpoint, run: RunSettings, hints: ModelHints) -> bool:
    """Whether the model has one of FrESCO's. Anyone's script may save a `model_state_dict` with none."""
    if hints.no_encoder or hints.encoder is not None:
        return not hints.no_encoder and hints.encoder is not None and not hints.encoder.is_dir()
    if not context.is_file or "model_state_dict" not in context.content:
        return False
    beside = (each for each in checkpoints_in(context.path.parent) if each.kind != "context")
    return context.is_frescos or bool(run.layer) or any(not _unfit(each, context) for each in beside)


def find_encoder(context: Checkpoint, settings: RunSettings, hints: ModelHints) -> Checkpoint:
    recorded = _places(settings.data_args.get("model_path"), context.path)
    path = hints.encoder or next((place for place in recorded if place.is_file()), None)
    if path is not None:
        if not path.exists():
            raise NeedsHints(f"The encoder {path} does not exist. It must be on this machine.", ["encoder"])
        if path.name == "config.json" or (
            path.suffix == ".safetensors" and is_transformer_folder(path.parent)
        ):
            raise NeedsHints(f"{path} is part of a transformer. Name its folder, {path.parent}.", ["encoder"])
        encoder = read_checkpoint(path)
        if problem := _unfit(encoder, context):
            raise NeedsHints(f"{path} is not the encoder of {context.path.name}: {problem}.", ["encoder"])
        return encoder

    folder = context.path.absolute().parent
    saved_as = context.metadata["mod_args"].get("save_name") if context.metadata else None
    folders = dict.fromkeys([folder, folder.parent / saved_as] if saved_as else [folder])
    fitting = prefer_finished(
        [each for place in folders for each in checkpoints_in(place) if not _unfit(each, context)]
    )
    if len(fitting) != 1:
        names = ", ".join(each.path.name for each in fitting)
        reason = (
            f"could belong to several encoders: {names}"
            if fitting
            else "needs its report encoder, and none beside it fits"
        )
        raise NeedsHints(f"{context.path} {reason}.", ["encoder"], [each.path for each in fitting])
    return fitting[0]


def _unfit(encoder: Checkpoint, context: Checkpoint) -> str:
    if encoder.kind == "context":
        return "it is a case-level model"
    with reading(encoder.path):
        size = encoder.weights[f"classify_layers.{next(iter(encoder.head_sizes), 0)}.weight"].shape[1]
    wanted = context.weights["q.weight"].shape[1]
    if size != wanted:
        return f"it gives embeddings of size {size}, and the case layer takes {wanted}"
    if encoder.metadata and context.metadata and encoder.metadata["mod_args"] != context.metadata["mod_args"]:
        return "the two files record different training settings"
    return ""


def find_data_folder(context: Checkpoint, recorded: list[str | None], hints: ModelHints) -> Path | None:
    """The first place that has a label file."""
    if hints.data is not None:
        if not hints.data.is_dir():
            raise ModelError(f"The data folder {hints.data} does not exist.")
        return hints.data
    if not context.is_file:
        return None
    folder = context.path.parent
    places = [place for path in recorded for place in _places(path, context.path)]
    return next(
        (place for place in [*places, folder / "data", folder] if place.is_dir() and read_labels(place)), None
    )


def _places(recorded: str | None, checkpoint: Path) -> Iterator[Path]:
    """Where a path in the settings may lead. The run's own folder is two above the checkpoint's."""
    if not recorded:
        return
    folder = checkpoint.absolute().parent
    windows_path = PureWindowsPath(recorded)
    # A file must not be able to make us open a network share.
    if not windows_path.drive.startswith("\\\\"):
        yield from (base / windows_path.as_posix() for base in (folder, folder.parent.parent, folder.parent))
    yield folder / windows_path.name
