"""A checkpoint's case layer, its labels and its encoder, checked against each other and joined."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from casescope.checkpoints.checkpoint import Checkpoint
from casescope.checkpoints.container import reading
from casescope.checkpoints.fresco.companions import (
    RunSettings,
    expects_encoder,
    find_data_folder,
    find_encoder,
    run_settings,
)
from casescope.checkpoints.fresco.encoders import encoder_for
from casescope.checkpoints.labels import given_labels, source_name
from casescope.checkpoints.layer import build_layer, layer_digest
from casescope.checkpoints.remembered import Remembered
from casescope.checkpoints.tasks import FoundLabels, make_tasks, task_heads, task_names
from casescope.encoders.function import EmbedTexts, FunctionEncoder
from casescope.encoders.given import GivenEmbeddings
from casescope.encoders.protocol import Encoder
from casescope.model import Model
from casescope.model_info import Task
from casescope.model_source import ModelHints, NeedsHints, OnlyAnEncoderError, hints_as_json, in_words
from casescope.readers.fresco_folder import read_labels

_MODULES_NAMED = 4


def assemble(
    context: Checkpoint, hints: ModelHints, memory: Remembered | None, function: EmbedTexts | None
) -> Model:
    if context.kind != "context":
        raise OnlyAnEncoderError(
            f"{context.path} is a report encoder. Open the case-level checkpoint that was trained on it, or "
            "train one with `casescope train --frozen-encoder`."
        )
    with reading(context.path):
        digest, given = layer_digest(context), hints_as_json(hints)
        earlier = memory.recall(digest, given) if memory else {}
        model = _assemble(context, replace(hints, **earlier), function)
    if memory:
        memory.keep(digest, (memory.recall(digest, {}) if hints.no_encoder else earlier) | given)
    recalled = [f"Using what you gave for these weights before: {in_words(earlier)}."] * bool(earlier)
    return replace(model, notices=[*recalled, *model.notices], given=earlier | given)


def outside_encoder(
    size: int, hints: ModelHints, function: EmbedTexts | None, beside: Mapping[str, Tensor] | None = None
) -> tuple[Encoder[Any], str | None]:
    """A function, a transformer's folder, or none. With it, the prefix of any weights taken from `beside`."""
    if function is not None:
        return FunctionEncoder(function, size), None
    if hints.no_encoder or hints.encoder is None:
        if not hints.no_encoder and (hints.pooling, hints.normalize) != (None, None):
            raise NeedsHints(
                "Pooling and normalizing apply to a transformer, and none was named.", ["encoder"]
            )
        return GivenEmbeddings(size), None
    from casescope.encoders.transformer.loading import read_transformer

    encoder, prefix = read_transformer(hints.encoder, hints, beside)
    if encoder.size != size:
        raise NeedsHints(
            f"{hints.encoder} gives embeddings of size {encoder.size}, and the case layer takes {size}.",
            ["encoder"],
        )
    return encoder, prefix


def _assemble(context: Checkpoint, hints: ModelHints, function: EmbedTexts | None) -> Model:
    run = run_settings(context, hints)
    layer = build_layer(context, run, hints)
    wants_frescos = function is None and expects_encoder(context, run, hints)
    frescos = find_encoder(context, run, hints) if wants_frescos else None
    metadata = context.metadata or (frescos and frescos.metadata)
    args = metadata["mod_args"] if metadata else {}
    recorded = [run.data_args.get("data_path"), args.get("data_kwargs", {}).get("data_path")]
    folder = find_data_folder(context, recorded, hints)
    tasks = _tasks(context, run, hints, folder, args, frescos is not None)

    notices, prefix = list(layer.notices), None
    encoder: Encoder[Any]
    if frescos is None:
        encoder, prefix = outside_encoder(layer.module.q.in_features, hints, function, context.tensors)
    elif folder is None:
        raise NeedsHints(f"{frescos.path} needs the vocabulary in its data folder.", ["data"])
    else:
        encoder, more = encoder_for(frescos, tasks, folder, args, hints)
        notices += more
    notices += _notices(context, frescos if hints.encoder is None else None, prefix)
    card = {"about": _about(context, frescos.path if frescos else hints.encoder)}
    by_tumour = run.data_args.get("split_by_tumorid")
    return Model(context.name, tasks, layer.module, encoder, by_tumour, notices, card)


def _tasks(
    context: Checkpoint,
    run: RunSettings,
    hints: ModelHints,
    folder: Path | None,
    args: Mapping[str, Any],
    need_labels: bool,
) -> Sequence[Task]:
    labels = None
    if hints.labels is not None:
        labels = FoundLabels(
            given_labels(hints.labels), source_name(hints.labels), "labels", context.is_frescos
        )
    # In version 0.2.4 the case layer's own task list can differ in order from the encoder's.
    names = task_names(context, hints.tasks or run.data_args.get("tasks"), labels, optional=not need_labels)
    if labels is None and folder and (names or hints.data) and (classes := read_labels(folder)):
        labels = FoundLabels(classes, str(folder), "data", may_lack_abstention=True)
    if labels is None and need_labels:
        raise NeedsHints(
            f"{context.path} needs the labels in its data folder, and none were found.", ["data"]
        )
    return make_tasks(context, names, labels, args)


def _notices(context: Checkpoint, found_encoder: Checkpoint | None, prefix: str | None) -> list[str]:
    name, notices = context.path.name, []
    if found_encoder and found_encoder.metadata is None and context.metadata:
        kind = "is a mid-training file" if found_encoder.is_mid_training else "records no settings"
        notices.append(
            f"The encoder {found_encoder.path.name} {kind}, so only its sizes could be checked. Make sure "
            f"that {name} was trained on it."
        )
    if context.is_mid_training:
        notices.append(f"{name} is a mid-training file: the best epoch of a run that had not finished.")
    if prefix is not None:
        notices.append(f"{name} holds the transformer's weights too, so those are used, not the folder's.")
    if others := context.other_weights(prefix):
        listed = ", ".join(others[:_MODULES_NAMED]) + ", ..." * (len(others) > _MODULES_NAMED)
        notices.append(
            f"{name} also holds weights that are not used: {listed}. If they came between the embeddings and "
            "the logits in training, the results here will differ."
        )
    if not context.is_frescos and len(task_heads(context)) < len(context.head_sizes):
        notices.append(
            f"The last head of {name} has one output, so it is read as FrESCO's Ntask: above 0, every task "
            "abstains. A binary task needs two outputs."
        )
    return notices


def _about(context: Checkpoint, encoder: Path | None) -> str:
    sources = " and ".join(path.name for path in (context.path, encoder) if path)
    origin = "Trained with FrESCO" if context.is_frescos else "Trained outside CaseScope"
    return f"{origin}, and read from {sources}. No scores are recorded there."
