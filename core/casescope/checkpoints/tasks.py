"""A checkpoint's heads as tasks: their names, their classes, and whether they abstain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from casescope.checkpoints.checkpoint import Checkpoint
from casescope.checkpoints.labels import Labels
from casescope.errors import ModelError
from casescope.model_info import Task
from casescope.model_source import NeedsHints


@dataclass(frozen=True)
class FoundLabels:
    classes: Labels
    source: str
    hint: str
    """The field of `ModelHints` that names another source."""
    may_lack_abstention: bool
    """FrESCO's label files leave that class out. Anywhere else, a class too few is a mistake."""


def task_heads(checkpoint: Checkpoint) -> list[str]:
    """Every head but Ntask, which comes last and has one output."""
    heads = list(checkpoint.head_sizes)
    return heads[:-1] if len(heads) > 1 and checkpoint.head_sizes[heads[-1]] == 1 else heads


def task_names(
    context: Checkpoint, listed: Sequence[str] | None, given: FoundLabels | None, optional: bool
) -> list[str] | None:
    """None if nothing names them and that is `optional`."""
    heads = task_heads(context)
    if not heads[0].isdigit():
        if listed is not None and list(listed) != heads:
            raise ModelError(
                f"{context.path} names its own tasks ({', '.join(heads)}), not {', '.join(listed)}."
            )
        return heads
    if listed is None and given is not None:
        if len(given.classes) != len(heads):
            sizes = ", ".join(str(context.head_sizes[head]) for head in heads)
            raise NeedsHints(
                f"{given.source} names {len(given.classes)} task(s), and the model has {len(heads)}, with "
                f"{sizes} classes.",
                [given.hint],
            )
        return list(given.classes)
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


def make_tasks(
    context: Checkpoint, names: Sequence[str] | None, labels: FoundLabels | None, args: Mapping[str, Any]
) -> list[Task]:
    """`args` are a FrESCO run's `mod_args`, or empty."""
    heads, abstention = task_heads(context), args.get("abstain_kwargs", {})
    names = names or [f"task_{head}" for head in heads]
    gated = abstention.get("ntask_tasks", names) if len(context.head_sizes) > len(heads) else ()
    return [
        _task(name, context.head_sizes[head], labels, abstention.get("abstain_flag"), name in gated)
        for name, head in zip(names, heads, strict=True)
    ]


def _sizes_differ(context: Checkpoint) -> bool:
    return len(set(context.head_sizes.values())) == len(context.head_sizes)


def _task(name: str, outputs: int, labels: FoundLabels | None, abstains: bool | None, gated: bool) -> Task:
    abstention = f"abs_{name}"
    if labels is None:
        known = tuple(map(str, range(outputs - bool(abstains))))
    else:
        known = labels.classes.get(name, ())
        if known[-1:] == (abstention,):
            known, abstains = known[:-1], True
        if abstains is None:
            abstains = labels.may_lack_abstention and outputs == len(known) + 1
        if outputs != len(known) + abstains:
            raise NeedsHints(
                f"{labels.source} does not fit this model: it has {len(known)} labels for {name}, and the "
                f"model {outputs - abstains}.",
                [labels.hint],
            )
    return Task(name, (*known, abstention) if abstains else known, abstains=bool(abstains), ntask_gated=gated)
