"""Our model file. docs/models.md describes it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from casescope.checkpoints.container import read_container, reading, write_container
from casescope.checkpoints.stored_encoders import restore_encoder
from casescope.model import CONTEXT_PREFIX, Model
from casescope.model_info import Task
from casescope.nets.case_context import CaseLevelContext
from casescope.nets.weights import under, with_weights

KIND, VERSION = "model", 4


def write_model(model: Model, path: Path) -> None:
    write_container(path, KIND, VERSION, *_contents(model))


def read_model(path: Path) -> Model:
    description, tensors = read_container(path, KIND, VERSION)
    with reading(path):
        return _model(description, tensors)


def rebuilt(model: Model, weights: Mapping[str, Tensor]) -> Model:
    """As its file would open, with some other `weights`. They may give a task other classes."""
    description, tensors = _contents(model)
    return _model(description, tensors | dict(weights))


def _contents(model: Model) -> tuple[dict[str, Any], dict[str, Tensor]]:
    description = {"name": model.name, **model.settings(), "by_tumour": model.by_tumour, "card": model.card}
    more_keys, more_tensors = model.encoder.extras()
    return description | more_keys, model.weights() | more_tensors


def _model(description: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> Model:
    tasks = [Task(**{**task, "labels": tuple(task["labels"])}) for task in description["tasks"]]
    classes = [len(task.labels) for task in tasks]
    withheld = sum(bool(task.no_ground_flag) for task in tasks)
    head_sizes = classes + [1] * description["ntask"] + [withheld] * bool(withheld)
    context = with_weights(
        lambda: CaseLevelContext(head_sizes, **description["context"]), under(CONTEXT_PREFIX, tensors)
    )
    encoder = restore_encoder(description, tensors, classes, context.q.in_features)
    if encoder.size != context.q.in_features:
        raise ValueError("the encoder's output is not the size of the case layer's input")
    by_tumour, card = description["by_tumour"], dict(description["card"])
    _check_values(tasks, card)
    return Model(str(description["name"]), tasks, context, encoder, by_tumour, card=card)


def _check_values(tasks: Sequence[Task], card: Mapping[str, Any]) -> None:
    """What is only used later, far from the file, must be of the right kind now."""
    for task in tasks:
        scopes = [text for scope in task.out_of_scope.values() for pair in scope.items() for text in pair]
        texts = [task.name, task.no_ground_flag, *task.labels, *task.label_names.values(), *scopes]
        if not all(isinstance(text, str) for text in texts) or not isinstance(task.threshold, float | None):
            raise ValueError("a task's name, labels or threshold is of the wrong kind")
    if len({task.name for task in tasks}) < max(1, len(tasks)):
        raise ValueError("it has no tasks, or two of one name")
    kinds = {"limits": list, "scores": dict, "data": dict, "settings": dict}
    if not all(isinstance(card.get(key, kind()), kind) for key, kind in kinds.items()):
        raise ValueError("the model card is of the wrong kind")
