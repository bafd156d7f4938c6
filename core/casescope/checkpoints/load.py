"""Opening whatever the user calls a model: our file, a checkpoint, its folder, or weights in memory."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from casescope.checkpoints.container import is_ours, reading
from casescope.checkpoints.model_file import read_model
from casescope.checkpoints.remembered import Remembered
from casescope.encoders.outside import EmbedTexts
from casescope.encoders.protocol import TokenEncoder
from casescope.errors import ModelError
from casescope.model import Model, TrainedEncoder
from casescope.model_source import (
    NO_TOKEN_LIMIT,
    ModelHints,
    NeedsHints,
    OnlyAnEncoderError,
    hints_as_json,
    is_transformer_folder,
    lacks_token_limit,
)

Weights = nn.Module | Mapping[str, Any]
_FOR_A_TRANSFORMER = ("encoder", "pooling", "normalize", "max_words")

# What reads other people's files is imported late: it brings the readers, which our own file does not need.


def open_model(
    source: Path | Weights,
    hints: ModelHints | None = None,
    memory: Remembered | None = None,
    function: EmbedTexts | None = None,
) -> Model:
    """`memory` keeps and supplies what a checkpoint leaves unsaid. `function` is the encoder, if given."""
    hints = hints or ModelHints()
    if function is not None and (hints.encoder is not None or hints.no_encoder):
        raise ModelError("The encoder is given twice: as a function, and in the hints.")
    if isinstance(source, Path):
        with reading(source):
            if source.is_dir():
                source = hints.checkpoint or _model_in(source)
            is_our_file = is_ours(source)
        if is_our_file:
            return _with_limit_named(_adjusted(read_model(source), source, hints, function))
    from casescope.checkpoints.assemble import assemble
    from casescope.checkpoints.checkpoint import read_checkpoint

    return _with_limit_named(assemble(read_checkpoint(source, hints.layer), hints, memory, function))


def open_encoder(path: Path, hints: ModelHints | None = None) -> TrainedEncoder:
    """A transformer's folder, a model's encoder, or FrESCO's report-level checkpoint.

    `hints.data` may hold the vocabulary of the last. The hints for a transformer apply to the first.
    """
    hints = hints or ModelHints()
    if is_transformer_folder(path):
        from casescope.encoders.transformer.loading import read_transformer

        return TrainedEncoder(path.resolve().name, read_transformer(path, hints)[0])
    if replace(hints, data=None) != ModelHints():
        raise ModelError(
            f"{path} is not a transformer's folder, so pooling, normalizing and a length limit do not apply "
            "to a frozen encoder from it."
        )
    try:
        model = open_model(path)
    except OnlyAnEncoderError:
        from casescope.checkpoints.fresco import read_fresco_encoder

        return read_fresco_encoder(path, hints.data)
    except NeedsHints as error:
        raise ModelError(f"{error} Give `casescope convert` what is missing, and use its output.") from None
    if not isinstance(model.encoder, TokenEncoder):
        raise ModelError(f"{model.name} is a case layer with no report encoder. Name one that has one.")
    return TrainedEncoder(model.name, model.encoder, model.by_tumour)


def _adjusted(model: Model, path: Path, hints: ModelHints, function: EmbedTexts | None) -> Model:
    """Our file may be opened without its encoder or, if it has none, with one."""
    is_bare = model.encoder.kind is None
    allowed = ("checkpoint", "no_encoder", *(_FOR_A_TRANSFORMER if is_bare else ()))
    if any(value is not None for name, value in vars(hints).items() if name not in allowed):
        raise ModelError(
            f"{path.name} is a CaseScope model, which records all its settings. The options for a checkpoint "
            "do not apply to it; to change its attention, use a what-if."
        )
    if function is None and replace(hints, checkpoint=None) == ModelHints():
        return model
    from casescope.checkpoints.assemble import outside_encoder

    encoder, _ = outside_encoder(model.encoder.size, hints, function)
    return replace(model, encoder=encoder, given=hints_as_json(hints))


def _with_limit_named(model: Model) -> Model:
    if not lacks_token_limit(model.encoder.kind, model.given):
        return model
    return replace(model, notices=[*model.notices, f"{NO_TOKEN_LIMIT} All of each report is read."])


def _model_in(folder: Path) -> Path:
    from casescope.checkpoints.checkpoint import checkpoints_in, prefer_finished

    found = [each for each in checkpoints_in(folder) if each.kind == "context" and not is_ours(each.path)]
    ours = [path for path in sorted(folder.glob("*.safetensors")) if is_ours(path)]
    paths = [each.path for each in prefer_finished(found)] or ours
    if not paths and is_transformer_folder(folder):
        raise OnlyAnEncoderError(
            f"{folder} is a transformer, which is a report encoder. Open the case layer that was trained on "
            "it and name this folder as its encoder, or train one with `casescope train --frozen-encoder`."
        )
    if not paths:
        raise ModelError(
            f"{folder} holds no readable case-level checkpoint and no CaseScope model. Open a file itself to "
            "see what is wrong with it."
        )
    if len(paths) > 1:
        names = ", ".join(path.name for path in paths)
        raise NeedsHints(f"{folder} holds several models: {names}.", ["checkpoint"], paths)
    return paths[0]
