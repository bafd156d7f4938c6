"""The names of a checkpoint's tasks and classes, as the user gives them."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from casescope.errors import InputError
from casescope.model_source import NeedsHints
from casescope.readers.decoding import read_text

Labels = dict[str, tuple[str, ...]]
_FORM = 'It should map each task to its classes in order, such as {"side": ["left", "right"]}.'


def given_labels(source: Path | Mapping[str, Any]) -> Labels:
    """{task: [class]}, or FrESCO's {task: {id: class}}."""
    content: Any = source
    if isinstance(source, Path):
        try:
            content = json.loads(read_text(source))
        except InputError as error:
            raise _refusal(str(error)) from None
        except OSError as error:
            raise _refusal(f"Cannot read {source}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise _refusal(f"{source} is not JSON: {error}.") from None
    name = source_name(source)
    if not isinstance(content, Mapping) or not content:
        raise _refusal(f"{name} names no tasks. {_FORM}")
    return {str(task): _classes(classes, f"In {name}, the task {task}") for task, classes in content.items()}


def source_name(source: Path | Mapping[str, Any]) -> str:
    return str(source) if isinstance(source, Path) else "The table of labels"


def _classes(classes: Any, subject: str) -> tuple[str, ...]:
    if isinstance(classes, Mapping):
        by_id = {str(key): label for key, label in classes.items()}
        if by_id.keys() != set(map(str, range(len(by_id)))):
            raise _refusal(f"{subject} does not number its classes 0, 1, 2, ... {_FORM}")
        classes = [by_id[str(index)] for index in range(len(by_id))]
    is_list = isinstance(classes, Sequence) and not isinstance(classes, str)
    if not (is_list and all(isinstance(label, str | int | float) and label != "" for label in classes)):
        raise _refusal(f"{subject} has no list of class names. {_FORM}")
    labels = tuple(map(str, classes))
    for label, count in Counter(labels).most_common(1):
        if count > 1:
            raise _refusal(f"{subject} has the class {label!r} more than once.")
    return labels


def _refusal(reason: str) -> NeedsHints:
    return NeedsHints(reason, ["labels"])
