"""Finding the files that belong with a case-level checkpoint: its settings, encoder and data folder."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from casescope.checkpoints.container import reading
from casescope.checkpoints.fresco.archive import Checkpoint, checkpoints_in, prefer_finished, read_checkpoint
from casescope.checkpoints.hints import ModelHints, NeedsHints
from casescope.errors import ModelError
from casescope.readers.fresco_folder import read_labels


@dataclass(frozen=True)
class ContextSettings:
    heads: int
    forward_mask: bool
    data_args: Mapping[str, Any]
    """`data_kwargs` of clc_args.json; empty if there is none."""
    notices: tuple[str, ...] = ()


def context_settings(context: Checkpoint, hints: ModelHints) -> ContextSettings:
    """The head count and the mask cannot be told from the weights, and a wrong guess loads cleanly."""
    width = len(context.weights["q.weight"])
    beside = context.path.with_name("clc_args.json")
    source = hints.clc_args or (beside if context.clc_args is None and beside.is_file() else None)
    with reading(source or context.path):
        args = json.loads(source.read_bytes()) if source else context.clc_args or {}
        stored = args["model_kwargs"] if args else {}
        mismatch = args and _mismatch(args, context)
    heads = stored.get("att_heads") if hints.heads is None else hints.heads
    mask = stored.get("forward_mask") if hints.forward_mask is None else hints.forward_mask

    if mismatch and (hints.heads is None or hints.forward_mask is None):
        raise NeedsHints(
            f"{source} is not from the run of {context.path.name}: {mismatch}.", ["heads", "forward_mask"]
        )
    if not isinstance(heads, int) or not isinstance(mask, bool):
        needs = ["heads"] * (not isinstance(heads, int)) + ["forward_mask"] * (not isinstance(mask, bool))
        raise NeedsHints(
            f"{context.path} does not record its head count and forward mask, and no clc_args.json gives "
            "them.",
            needs,
        )
    if heads < 1 or width % heads:
        raise NeedsHints(
            f"{context.path} has an attention size of {width}, which {heads} heads cannot share.", ["heads"]
        )
    notices = _overwrite_notice(context, heads, mask) if source == beside and hints.heads is None else ()
    return ContextSettings(heads, mask, {} if mismatch else args.get("data_kwargs", {}), notices)


def _mismatch(args: Mapping[str, Any], context: Checkpoint) -> str:
    model, width = args["model_kwargs"], len(context.weights["q.weight"])
    if model["att_heads"] * model["att_dim_per_head"] != width:
        return f"it has {model['att_heads']} heads of {model['att_dim_per_head']}, not {width} in all"
    tasks = args.get("data_kwargs", {}).get("tasks")
    task_heads = [name for name, size in context.head_sizes.items() if size > 1]
    if tasks is not None and len(tasks) != len(task_heads):
        return f"it lists {len(tasks)} tasks, but the model has {len(task_heads)}"
    return ""


def _overwrite_notice(context: Checkpoint, heads: int, mask: bool) -> tuple[str, ...]:
    finished = [
        each for each in checkpoints_in(context.path.parent) if each.kind == "context" and each.metadata
    ]
    if len(finished) < 2:
        return ()
    return (
        f"clc_args.json gave {heads} heads with the forward mask {'on' if mask else 'off'}. Each FrESCO run "
        "overwrites that file, and this folder holds several runs: check that it is right for "
        f"{context.path.name}.",
    )


def find_encoder(context: Checkpoint, settings: ContextSettings, hints: ModelHints) -> Checkpoint:
    recorded = _places(settings.data_args.get("model_path"), context.path)
    path = hints.encoder or next((place for place in recorded if place.is_file()), None)
    if path is not None:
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
