"""FrESCO's checkpoints, of version 0.2.4 and of 0.2.7: their settings, encoders and data folders."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from casescope.checkpoints.checkpoint import Checkpoint, checkpoints_in, prefer_finished, read_checkpoint
from casescope.checkpoints.container import reading
from casescope.encoders.words.encoder import WordEncoder
from casescope.encoders.words.plain import Cnn, CnnSettings, Hisan, HisanSettings
from casescope.errors import ModelError
from casescope.model import TrainedEncoder
from casescope.model_info import Task
from casescope.model_source import ModelHints, NeedsHints, is_transformer_folder
from casescope.nets.weights import with_weights
from casescope.readers.fresco_folder import read_labels, read_vocabulary
from casescope.text.bardi import BardiSplitter
from casescope.text.tokenizer import Tokenizer
from casescope.text.words import StandInSplitter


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


def encoder_for(
    checkpoint: Checkpoint, tasks: Sequence[Task], folder: Path, args: Mapping[str, Any], hints: ModelHints
) -> tuple[WordEncoder, list[str]]:
    """For a case layer with these tasks. With it, what the user should know."""
    with reading(checkpoint.path):
        heads = _heads_for(checkpoint, tasks, args.get("data_kwargs", {}).get("tasks"))
        net = _build_net(checkpoint, heads, args, hints)
    tokenizer, notices = build_tokenizer(folder, net.settings.vocabulary_size)
    return WordEncoder(tokenizer, net), notices


def read_fresco_encoder(path: Path, data: Path | None) -> TrainedEncoder:
    """`data` stands in if the folder that the encoder was trained on is not where its settings say."""
    checkpoint = read_checkpoint(path)
    if checkpoint.metadata is None:
        raise ModelError(f"{_records_nothing(checkpoint)} Use the file of a finished FrESCO run.")
    with reading(path):
        args = checkpoint.metadata["mod_args"]
        folder = find_data_folder(checkpoint, [args["data_kwargs"].get("data_path")], ModelHints()) or data
        if folder is None:
            raise ModelError(
                f"{path} needs the vocabulary in its data folder. Train on that folder, or put it beside the "
                "encoder under the name data."
            )
        net = _build_net(checkpoint, checkpoint.task_heads, args, ModelHints())
    tokenizer, _ = build_tokenizer(folder, net.settings.vocabulary_size)
    return TrainedEncoder(checkpoint.name, WordEncoder(tokenizer, net))


def _records_nothing(checkpoint: Checkpoint) -> str:
    kind = " is a mid-training file, which" * checkpoint.is_mid_training
    return f"{checkpoint.path}{kind} does not record its settings."


def _heads_for(encoder: Checkpoint, tasks: Sequence[Task], trained: Sequence[str] | None) -> list[str]:
    """The encoder's head for each of the case layer's tasks."""
    heads = encoder.task_heads
    names = (trained or [task.name for task in tasks]) if heads[0].isdigit() else heads
    head_of = dict(zip(names, heads, strict=False))
    for task in tasks:
        if encoder.head_sizes.get(head_of.get(task.name, "")) != len(task.labels):
            raise NeedsHints(
                f"{encoder.path} does not fit the case layer: it has no {task.name} head with "
                f"{len(task.labels)} classes.",
                ["encoder"],
            )
    return [head_of[task.name] for task in tasks]


def _build_net(
    checkpoint: Checkpoint, heads: Sequence[str], args: Mapping[str, Any], hints: ModelHints
) -> Cnn | Hisan:
    """`args` are the training run's `mod_args`, or empty."""
    weights = checkpoint.weights_with_heads(heads)
    classes = [checkpoint.head_sizes[name] for name in heads]
    known = _settings_beyond_shapes(checkpoint, args, hints)
    words, word_size = weights["embedding.weight"].shape
    shared: dict[str, Any] = {
        "vocabulary_size": words,
        "word_size": word_size,
        "max_words": known["max_words"],
        "bag_of_embeddings": "boe_dense.weight" in weights,
    }
    if checkpoint.kind == "cnn":
        layers = sum(key.startswith("conv_layers.") for key in weights) // 2
        filters, _, windows = zip(
            *(weights[f"conv_layers.{i}.weight"].shape for i in range(layers)), strict=True
        )
        return with_weights(
            lambda: Cnn(CnnSettings(**shared, windows=windows, filters=filters), classes), weights
        )

    width, count = len(weights["word_q.weight"]), known["encoder_heads"]
    if width % count:
        reason = f"{checkpoint.path} has an attention size of {width}, which {count} heads cannot share."
        raise NeedsHints(reason, ["encoder_heads"])
    settings = HisanSettings(
        **shared, heads=count, head_size=width // count, words_per_line=known["words_per_line"]
    )
    return with_weights(lambda: Hisan(settings, classes), weights)


def _settings_beyond_shapes(
    checkpoint: Checkpoint, args: Mapping[str, Any], hints: ModelHints
) -> dict[str, int]:
    stored = {"max_words": args.get("train_kwargs", {}).get("doc_max_len")}
    if checkpoint.kind == "hisan":
        hisan = args.get("MTHiSAN_kwargs", {})
        stored |= {"encoder_heads": hisan.get("att_heads"), "words_per_line": hisan.get("max_words_per_line")}
        if "max_lines" in hisan:
            stored["max_words"] = hisan["max_lines"] * hisan["max_words_per_line"]
    known = {name: getattr(hints, name) or value for name, value in stored.items()}
    if needs := [name for name, value in known.items() if not isinstance(value, int) or value < 1]:
        raise NeedsHints(_records_nothing(checkpoint), needs)
    if checkpoint.kind == "hisan":
        # FrESCO reads whole lines. Version 0.2.4, which numbers its heads, rounds down; later ones round up.
        rounded = math.floor if "0" in checkpoint.head_sizes else math.ceil
        known["max_words"] = rounded(known["max_words"] / known["words_per_line"]) * known["words_per_line"]
    return known


def build_tokenizer(folder: Path, size: int) -> tuple[Tokenizer, list[str]]:
    """The tokenizer, and what the user should know about it."""
    vocabulary = read_vocabulary(folder)
    if vocabulary is None:
        notice = f"{folder} has no vocabulary, so this model reads only that folder's word ids."
        return Tokenizer(StandInSplitter(), None, size), [notice]
    if len(vocabulary) != size:
        raise NeedsHints(
            f"{folder} is not this model's data folder: it has {len(vocabulary):,} words, and the encoder "
            f"{size:,}.",
            ["data"],
        )
    metadata = folder / "metadata.json"
    with reading(metadata):
        splitter = (
            BardiSplitter.from_metadata(json.loads(metadata.read_bytes())) if metadata.is_file() else None
        )
    return Tokenizer(splitter or StandInSplitter(), vocabulary, size), []
