"""A checkpoint's heads as tasks: their names, their classes, and whether they abstain."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casescope.checkpoints.checkpoint import Checkpoint
from casescope.errors import InputError, ModelError
from casescope.model_info import Task
from casescope.model_source import ModelHints, NeedsHints
from casescope.readers.decoding import read_text
from casescope.readers.fresco_folder import read_labels

_FORM = 'It should map each task to its classes in order, such as {"side": ["left", "right"]}.'


@dataclass(frozen=True)
class FoundLabels:
    classes: dict[str, tuple[str, ...]]
    source: str
    hint: str
    """The field of `ModelHints` that names another source."""
    may_lack_abstention: bool
    """FrESCO's label files leave that class out. Anywhere else, a class too few is a mistake."""


def make_tasks(
    context: Checkpoint,
    listed: Sequence[str] | None,
    hints: ModelHints,
    folder: Path | None,
    args: Mapping[str, Any],
    need_labels: bool,
) -> list[Task]:
    """`listed` are the names in a FrESCO run's clc_args, and `args` its `mod_args`, or empty."""
    labels = None if hints.labels is None else _given_labels(hints.labels, context.is_frescos)
    # In version 0.2.4 the case layer's own task list can differ in order from the encoder's.
    names = _task_names(context, hints.tasks or listed, labels, optional=not need_labels)
    if labels is None and folder and (names or hints.data) and (classes := read_labels(folder)):
        labels = FoundLabels(classes, str(folder), "data", may_lack_abstention=True)
    if labels is None and need_labels:
        raise NeedsHints(
            f"{context.path} needs the labels in its data folder, and none were found.", ["data"]
        )
    heads, abstention = context.task_heads, args.get("abstain_kwargs", {})
    names = names or [f"task_{head}" for head in heads]
    gated = abstention.get("ntask_tasks", names) if len(context.head_sizes) > len(heads) else ()
    return [
        _task(name, context.head_sizes[head], labels, abstention.get("abstain_flag"), name in gated)
        for name, head in zip(names, heads, strict=True)
    ]


def _task_names(
    context: Checkpoint, listed: Sequence[str] | None, given: FoundLabels | None, optional: bool
) -> list[str] | None:
    """None if nothing names them and that is `optional`."""
    heads = context.task_heads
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
        sizes_differ = len(set(context.head_sizes.values())) == len(context.head_sizes)
        if listed is None and trained and len(trained) == len(heads) and sizes_differ:
            # A different order would then fail the check of class counts, so this is no blind guess.
            return list(trained)
        raise NeedsHints(
            f"{context.path} numbers its {len(heads)} tasks, and nothing gives their order.", ["tasks"]
        )
    return list(listed)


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


def _given_labels(source: Path | Mapping[str, Any], may_lack_abstention: bool) -> FoundLabels:
    """{task: [class]}, or FrESCO's {task: {id: class}}."""
    content: Any = source
    if isinstance(source, Path):
        try:
            content = json.loads(read_text(source))
        except InputError as error:
            raise NeedsHints(str(error), ["labels"]) from None
        except OSError as error:
            raise NeedsHints(f"Cannot read {source}: {error.strerror}.", ["labels"]) from None
        except (ValueError, RecursionError) as error:
            raise NeedsHints(f"{source} is not JSON: {error}.", ["labels"]) from None
    name = str(source) if isinstance(source, Path) else "The table of labels"
    if not isinstance(content, Mapping) or not content:
        raise NeedsHints(f"{name} names no tasks. {_FORM}", ["labels"])
    classes = {str(task): _classes(own, f"In {name}, the task {task}") for task, own in content.items()}
    return FoundLabels(classes, name, "labels", may_lack_abstention)


def _classes(classes: Any, subject: str) -> tuple[str, ...]:
    if isinstance(classes, Mapping):
        by_id = {str(key): label for key, label in classes.items()}
        if by_id.keys() != set(map(str, range(len(by_id)))):
            raise NeedsHints(f"{subject} does not number its classes 0, 1, 2, ... {_FORM}", ["labels"])
        classes = [by_id[str(index)] for index in range(len(by_id))]
    is_list = isinstance(classes, Sequence) and not isinstance(classes, str)
    if not (is_list and all(isinstance(label, str | int | float) and label != "" for label in classes)):
        raise NeedsHints(f"{subject} has no list of class names. {_FORM}", ["labels"])
    labels = tuple(map(str, classes))
    for label, count in Counter(labels).most_common(1):
        if count > 1:
            raise NeedsHints(f"{subject} has the class {label!r} more than once.", ["labels"])
    return labels
