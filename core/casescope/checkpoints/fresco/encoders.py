"""A FrESCO encoder's checkpoint and data folder, as our encoder and tokenizer."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from casescope.checkpoints.checkpoint import Checkpoint, read_checkpoint
from casescope.checkpoints.container import reading
from casescope.checkpoints.fresco.companions import find_data_folder
from casescope.checkpoints.tasks import task_heads
from casescope.encoders.words.cnn import Cnn, CnnSettings
from casescope.encoders.words.encoder import WordEncoder
from casescope.encoders.words.hisan import Hisan, HisanSettings
from casescope.errors import ModelError
from casescope.model import TrainedEncoder
from casescope.model_info import Task
from casescope.model_source import ModelHints, NeedsHints
from casescope.nets.weights import with_weights
from casescope.readers.fresco_folder import read_vocabulary
from casescope.text.bardi import BardiSplitter
from casescope.text.tokenizer import Tokenizer
from casescope.text.words import StandInSplitter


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
        net = _build_net(checkpoint, task_heads(checkpoint), args, ModelHints())
    tokenizer, _ = build_tokenizer(folder, net.settings.vocabulary_size)
    return TrainedEncoder(checkpoint.name, WordEncoder(tokenizer, net))


def _records_nothing(checkpoint: Checkpoint) -> str:
    kind = " is a mid-training file, which" * checkpoint.is_mid_training
    return f"{checkpoint.path}{kind} does not record its settings."


def _heads_for(encoder: Checkpoint, tasks: Sequence[Task], trained: Sequence[str] | None) -> list[str]:
    """The encoder's head for each of the case layer's tasks."""
    heads = task_heads(encoder)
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
