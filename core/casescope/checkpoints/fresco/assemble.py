"""A FrESCO case-level checkpoint and its companions, checked against each other and joined into a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from casescope.checkpoints.container import reading
from casescope.checkpoints.fresco.archive import Checkpoint, read_checkpoint
from casescope.checkpoints.fresco.companions import context_settings, find_data_folder, find_encoder
from casescope.checkpoints.fresco.encoders import build_encoder, build_tokenizer
from casescope.checkpoints.hints import ModelHints, NeedsHints, OnlyAnEncoderError
from casescope.checkpoints.weights import with_weights
from casescope.errors import ModelError
from casescope.model import Model, TextEncoder, TrainedEncoder
from casescope.model_info import Task
from casescope.nets.case_context import CaseLevelContext
from casescope.readers.fresco_folder import read_labels


def read_fresco_model(path: Path, hints: ModelHints) -> Model:
    context = read_checkpoint(path)
    if context.kind != "context":
        raise OnlyAnEncoderError(
            f"{path} is a report encoder. Open the case-level checkpoint that was trained on it, or train "
            "one with `casescope train --frozen-encoder`."
        )
    with reading(path):
        return _assemble(context, hints)


def read_fresco_encoder(path: Path, data: Path | None) -> TrainedEncoder:
    """`data` stands in if the folder that the encoder was trained on is not where its settings say."""
    checkpoint = read_checkpoint(path)
    if checkpoint.metadata is None:
        raise ModelError(
            f"{path} is a mid-training file, which does not record its settings. Use the finished one."
        )
    with reading(path):
        args = checkpoint.metadata["mod_args"]
        folder = find_data_folder(checkpoint, [args["data_kwargs"].get("data_path")], ModelHints()) or data
        if folder is None:
            raise ModelError(
                f"{path} needs the vocabulary in its data folder. Train on that folder, or put it beside the "
                "encoder under the name data."
            )
        net = build_encoder(checkpoint, _task_heads(checkpoint), args, ModelHints())
    tokenizer, _ = build_tokenizer(folder, net.settings.vocabulary_size)
    return TrainedEncoder(_name(path), TextEncoder(tokenizer, net))


def _name(path: Path) -> str:
    return f"{path.absolute().parent.name}/{path.stem}"


def _assemble(context: Checkpoint, hints: ModelHints) -> Model:
    settings = context_settings(context, hints)
    alone = hints.no_encoder or (context.is_bare and hints.encoder is None)
    encoder = None if alone else find_encoder(context, settings, hints)
    metadata = context.metadata or (encoder and encoder.metadata)
    args = metadata["mod_args"] if metadata else {}
    data_args = args.get("data_kwargs", {})

    heads = _task_heads(context)
    # In version 0.2.4 the case layer's own task list can differ in order from the encoder's.
    names = _task_names(context, hints.tasks or settings.data_args.get("tasks"), optional=alone)
    folder = find_data_folder(
        context, [settings.data_args.get("data_path"), data_args.get("data_path")], hints
    )
    labels = read_labels(folder) if folder and (names or hints.data) else None
    if labels is None and not alone:
        raise NeedsHints(
            f"{context.path} needs the labels in its data folder, and none were found.", ["data"]
        )
    has_ntask = len(context.head_sizes) > len(heads)
    names = names or [f"task_{head}" for head in heads]
    gated = args.get("abstain_kwargs", {}).get("ntask_tasks", names) if has_ntask else ()
    tasks = [
        _task(name, context.head_sizes[head], labels, args, name in gated, folder)
        for name, head in zip(names, heads, strict=True)
    ]

    width, size = context.weights["q.weight"].shape
    classes = list(context.head_sizes.values())
    layer = with_weights(
        lambda: CaseLevelContext(
            classes, size, width // settings.heads, settings.heads, 0, settings.forward_mask
        ),
        context.weights_with_heads(list(context.head_sizes)),
    )
    text_encoder, notices = None, list(settings.notices)
    if encoder is not None and folder is not None:
        with reading(encoder.path):
            net = build_encoder(encoder, _encoder_heads(encoder, tasks, data_args.get("tasks")), args, hints)
        tokenizer, tokenizer_notices = build_tokenizer(folder, net.settings.vocabulary_size)
        text_encoder, notices = TextEncoder(tokenizer, net), notices + tokenizer_notices
    if encoder and encoder.metadata is None and context.metadata and hints.encoder is None:
        notices.append(
            f"The encoder {encoder.path.name} is a mid-training file, so only its sizes could be checked. "
            f"Make sure that {context.path.name} was trained on it."
        )
    if context.metadata is None and not context.is_bare:
        notices.append(
            f"{context.path.name} is a mid-training file: the best epoch of a run that had not finished."
        )
    sources = " and ".join(each.path.name for each in (context, encoder) if each)
    card = {"about": f"Trained with FrESCO, and read from {sources}. Those files record no scores."}
    by_tumour = settings.data_args.get("split_by_tumorid")
    return Model(_name(context.path), tasks, layer, text_encoder, by_tumour, notices, card)


def _task_heads(checkpoint: Checkpoint) -> list[str]:
    """Every head but Ntask, which comes last and has one output."""
    heads = list(checkpoint.head_sizes)
    if not heads:
        raise ModelError(f"{checkpoint.path} has no classifier.")
    return heads[:-1] if len(heads) > 1 and checkpoint.head_sizes[heads[-1]] == 1 else heads


def _task_names(context: Checkpoint, listed: Sequence[str] | None, optional: bool) -> list[str] | None:
    heads = _task_heads(context)
    if not heads[0].isdigit():
        if listed is not None and list(listed) != heads:
            raise ModelError(
                f"{context.path} names its own tasks ({', '.join(heads)}), not {', '.join(listed)}."
            )
        return heads
    if listed is None and optional:
        return None
    if listed is None or not len(set(listed)) == len(listed) == len(heads):
        trained = context.metadata["mod_args"]["data_kwargs"]["tasks"] if context.metadata else None
        if listed is None and trained and len(trained) == len(heads) and _sizes_differ(context):
            # A different order would then fail the check of class counts, so this is no blind guess.
            return list(trained)
        raise NeedsHints(
            f"{context.path} numbers its {len(heads)} tasks, and nothing gives their order.", ["tasks"]
        )
    return list(listed)


def _sizes_differ(context: Checkpoint) -> bool:
    return len(set(context.head_sizes.values())) == len(context.head_sizes)


def _task(
    name: str,
    outputs: int,
    labels: Mapping[str, tuple[str, ...]] | None,
    args: Mapping[str, Any],
    gated: bool,
    folder: Path | None,
) -> Task:
    abstains = args.get("abstain_kwargs", {}).get("abstain_flag")
    if labels is None:
        known = tuple(map(str, range(outputs - bool(abstains))))
    else:
        known = labels.get(name, ())
        if abstains is None:
            abstains = outputs == len(known) + 1
        if outputs != len(known) + abstains:
            raise NeedsHints(
                f"{folder} does not fit this model: it has {len(known)} labels for {name}, and the model "
                f"{outputs - abstains}.",
                ["data"],
            )
    return Task(
        name, (*known, f"abs_{name}") if abstains else known, abstains=bool(abstains), ntask_gated=gated
    )


def _encoder_heads(encoder: Checkpoint, tasks: Sequence[Task], trained: Sequence[str] | None) -> list[str]:
    """The encoder's head for each of the case layer's tasks."""
    heads = _task_heads(encoder)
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
