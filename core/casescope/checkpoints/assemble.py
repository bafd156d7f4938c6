"""A checkpoint's case layer, its labels and its encoder, checked against each other and joined."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from torch import Tensor

from casescope.checkpoints.checkpoint import Checkpoint, checkpoints_in
from casescope.checkpoints.container import reading
from casescope.checkpoints.fresco import (
    RunSettings,
    encoder_for,
    expects_encoder,
    find_data_folder,
    find_encoder,
    run_settings,
)
from casescope.checkpoints.remembered import Remembered
from casescope.checkpoints.tasks import make_tasks
from casescope.encoders.outside import EmbedTexts, FunctionEncoder, GivenEmbeddings
from casescope.encoders.protocol import Encoder
from casescope.model import Model
from casescope.model_info import ALIGNMENTS, PARAMETER_FREE_ALIGNMENTS, Alignment
from casescope.model_source import ModelHints, NeedsHints, OnlyAnEncoderError, hints_as_json, in_words
from casescope.nets.case_context import CaseLevelContext
from casescope.nets.weights import with_weights

_MODULES_NAMED = 4
_KINDS = {"heads": int, "forward_mask": bool, "alignment": str, "hard": bool}
_ESSENTIAL = ("heads", "forward_mask")


def assemble(
    context: Checkpoint, hints: ModelHints, memory: Remembered | None, function: EmbedTexts | None
) -> Model:
    if context.kind != "context":
        raise OnlyAnEncoderError(
            f"{context.path} is a report encoder. Open the case-level checkpoint that was trained on it, or "
            "train one with `casescope train --frozen-encoder`."
        )
    with reading(context.path):
        digest, given = _layer_digest(context), hints_as_json(hints)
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
        return FunctionEncoder(size, function=function), None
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
    layer, notices = _layer(context, run, hints)
    wants_frescos = function is None and expects_encoder(context, run, hints)
    frescos = find_encoder(context, run, hints) if wants_frescos else None
    metadata = context.metadata or (frescos and frescos.metadata)
    args = metadata["mod_args"] if metadata else {}
    recorded = [run.data_args.get("data_path"), args.get("data_kwargs", {}).get("data_path")]
    folder = find_data_folder(context, recorded, hints)
    tasks = make_tasks(context, run.data_args.get("tasks"), hints, folder, args, frescos is not None)

    prefix = None
    encoder: Encoder[Any]
    if frescos is None:
        encoder, prefix = outside_encoder(layer.q.in_features, hints, function, context.tensors)
    elif folder is None:
        raise NeedsHints(f"{frescos.path} needs the vocabulary in its data folder.", ["data"])
    else:
        encoder, more = encoder_for(frescos, tasks, folder, args, hints)
        notices += more
    notices += _notices(context, frescos if hints.encoder is None else None, prefix)
    sources = (context.path, frescos.path if frescos else hints.encoder)
    names = " and ".join(path.name for path in sources if path)
    origin = "Trained with FrESCO" if context.is_frescos else "Trained outside CaseScope"
    card = {"about": f"{origin}, and read from {names}. No scores are recorded there."}
    by_tumour = run.data_args.get("split_by_tumorid")
    return Model(context.name, tasks, layer, encoder, by_tumour, notices, card)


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
    if not context.is_frescos and len(context.task_heads) < len(context.head_sizes):
        notices.append(
            f"The last head of {name} has one output, so it is read as FrESCO's Ntask: above 0, every task "
            "abstains. A binary task needs two outputs."
        )
    return notices


def _layer(checkpoint: Checkpoint, run: RunSettings, hints: ModelHints) -> tuple[CaseLevelContext, list[str]]:
    """With notices. Its weights do not tell its head count or its mask, and a wrong guess loads cleanly.

    What the checkpoint itself records stands. FrESCO's settings file may be a later run's, and gives way.
    """
    given, recorded = _usable(vars(hints)), {} if run.layer else _recorded(checkpoint)
    saved = _usable(run.layer) if run.layer else recorded
    settings = saved | given | recorded
    if needs := [name for name in _ESSENTIAL if name not in settings]:
        reason = run.mismatch or (
            f"{checkpoint.path} does not record its head count and forward mask"
            + (", and no clc_args.json gives them." if checkpoint.is_frescos else ".")
        )
        raise NeedsHints(reason, needs, optional=() if checkpoint.is_frescos else ("labels", "encoder"))

    module = _built(checkpoint, settings)
    said = f"{module.heads} heads with the forward mask {'on' if module.rules.forward_mask else 'off'}"
    if (module.rules.alignment, module.rules.hard) != ("scaled-dot", False):
        said += f" and {'hard' if module.rules.hard else 'soft'} {module.rules.alignment} attention"
    notices = []
    if differing := [name for name in given if saved.get(name, given[name]) != given[name]]:
        unused = in_words({name: (given if recorded else saved)[name] for name in differing})
        source = (
            f"as {checkpoint.path.name} records, and not what was given"
            if recorded
            else "as given, and not what clc_args.json says"
        )
        notices.append(f"Using {said}, {source} ({unused}).")
    elif hints.heads is None and run.layer:
        beside = checkpoints_in(checkpoint.path.parent) if run.is_from_beside else []
        if len([each for each in beside if each.kind == "context" and each.metadata]) > 1:
            notices.append(
                f"clc_args.json gave {said}. Each FrESCO run overwrites that file, and this folder holds "
                f"several runs: check that it is right for {checkpoint.path.name}."
            )
    elif hints.heads is None and checkpoint.is_file:
        notices.append(f"Using {said}, from the settings saved in {checkpoint.path.name}.")
    return module, notices


def _usable(settings: Mapping[str, Any]) -> dict[str, Any]:
    usable = {name: value for name, kind in _KINDS.items() if type(value := settings.get(name)) is kind}
    return {name: value for name, value in usable.items() if name != "alignment" or value in ALIGNMENTS}


def _recorded(checkpoint: Checkpoint) -> dict[str, Any]:
    """Settings saved beside the weights under the layer's own argument names, if they agree and fit."""
    if checkpoint.is_frescos:
        return {}
    width = len(checkpoint.weights["q.weight"])
    found = [
        settings
        for group in checkpoint.recorded
        if (settings := _usable({**group, "heads": group["att_heads"]})).get("heads")
        and group.get("att_dim_per_head") in (None, width / settings["heads"])
    ]
    return found[0] if len({json.dumps(each) for each in found}) == 1 else {}


def _layer_digest(checkpoint: Checkpoint) -> str:
    digest = hashlib.sha256()
    for name in ("q.weight", "k.weight", "v.weight"):
        digest.update(checkpoint.weights[name].detach().cpu().float().contiguous().numpy().data)
    return digest.hexdigest()


def _built(checkpoint: Checkpoint, settings: Mapping[str, Any]) -> CaseLevelContext:
    heads, (width, size) = settings["heads"], checkpoint.weights["q.weight"].shape
    own = checkpoint.weights.get("alignment.weight")
    if heads < 1 or width % heads or (own is not None and len(own) != heads):
        raise NeedsHints(
            f"{checkpoint.path} has an attention size of {width}, which {heads} heads cannot share."
            if own is None
            else f"{checkpoint.path} has alignment weights for {len(own)} heads, not {heads}.",
            ["heads"],
        )
    alignment = _alignment(checkpoint, settings.get("alignment"))
    options = {"positions": own.shape[1]} if own is not None and alignment == "location" else {}
    classes, mask = list(checkpoint.head_sizes.values()), settings["forward_mask"]
    hard = settings.get("hard", False)
    return with_weights(
        lambda: CaseLevelContext(
            classes, size, width // heads, heads, 0, mask, alignment=alignment, hard=hard, **options
        ),
        checkpoint.weights_with_heads(list(checkpoint.head_sizes)),
    )


def _alignment(checkpoint: Checkpoint, named: Alignment | None) -> Alignment:
    """Those with weights can mostly be told by their shapes. Without any, FrESCO's is assumed."""
    own = checkpoint.weights.get("alignment.weight")
    fitting: tuple[Alignment, ...]
    if own is None:
        fitting, named = PARAMETER_FREE_ALIGNMENTS, named or "scaled-dot"
    elif "alignment.vector" in checkpoint.weights:
        fitting = ("additive",)
    else:
        fitting = ("general", "location") if own.shape[1] == own.shape[2] else ("location",)
    if named is None and len(fitting) == 1:
        return fitting[0]
    if named is None or named not in fitting:
        reason = f"The weights in {checkpoint.path} fit the alignment {' or '.join(fitting)}."
        raise NeedsHints(reason, ["alignment"], fitting)
    return named
