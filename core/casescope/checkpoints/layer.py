"""A case layer from a checkpoint. Its weights do not tell its head count or its mask, and a wrong guess
loads cleanly, so those come from the files or from the user."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from casescope.checkpoints.checkpoint import Checkpoint
from casescope.checkpoints.fresco.companions import RunSettings, overwrite_notices
from casescope.model_info import ALIGNMENTS, PARAMETER_FREE_ALIGNMENTS, Alignment
from casescope.model_source import ModelHints, NeedsHints, in_words
from casescope.nets.case_context import CaseLevelContext
from casescope.nets.weights import with_weights

_KINDS = {"heads": int, "forward_mask": bool, "alignment": str, "hard": bool}
_ESSENTIAL = ("heads", "forward_mask")


@dataclass(frozen=True)
class Layer:
    module: CaseLevelContext
    notices: tuple[str, ...]


def build_layer(checkpoint: Checkpoint, run: RunSettings, hints: ModelHints) -> Layer:
    """What the checkpoint itself records stands. FrESCO's settings file may be a later run's, and gives
    way."""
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
    notices: tuple[str, ...] = ()
    if differing := [name for name in given if saved.get(name, given[name]) != given[name]]:
        unused = in_words({name: (given if recorded else saved)[name] for name in differing})
        source = (
            f"as {checkpoint.path.name} records, and not what was given"
            if recorded
            else "as given, and not what clc_args.json says"
        )
        notices = (f"Using {said}, {source} ({unused}).",)
    elif hints.heads is None and run.layer:
        notices = overwrite_notices(checkpoint, run, said)
    elif hints.heads is None and checkpoint.is_file:
        notices = (f"Using {said}, from the settings saved in {checkpoint.path.name}.",)
    return Layer(module, notices)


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


def layer_digest(checkpoint: Checkpoint) -> str:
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
        raise NeedsHints(
            f"The weights in {checkpoint.path} fit the alignment {' or '.join(fitting)}.",
            ["alignment"],
            fitting,
        )
    return named
