"""A FrESCO encoder's checkpoint and data folder, as our encoder and tokenizer."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from casescope.checkpoints.container import reading
from casescope.checkpoints.fresco.archive import Checkpoint
from casescope.checkpoints.hints import ModelHints, NeedsHints
from casescope.checkpoints.weights import with_weights
from casescope.nets.cnn import Cnn, CnnSettings
from casescope.nets.hisan import Hisan, HisanSettings
from casescope.readers.fresco_folder import read_vocabulary
from casescope.text.bardi import BardiSplitter
from casescope.text.tokenizer import Tokenizer
from casescope.text.words import StandInSplitter


def build_encoder(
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
        raise NeedsHints(
            f"{checkpoint.path} is a mid-training file, which does not record its settings.", needs
        )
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
