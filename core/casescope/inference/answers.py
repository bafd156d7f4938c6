"""Logits to answers, and the flags and warnings that go with them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat

import numpy as np

from casescope.arrays import Floats, Ints
from casescope.model import TextEncoder
from casescope.model_info import HISTOLOGY_TASK, SITE_TASK, Task
from casescope.results import ABSTAINED, Answer

EMPTY_REPORT = "The report has no words."
_MAX_UNKNOWN_SHARE = 0.5


def make_answers(
    tasks: Sequence[Task],
    logits: Sequence[Floats],
    alone_logits: Sequence[Floats],
    ntask_logits: Floats | None,
) -> list[Mapping[str, Answer]]:
    """Each report's answers, from each task's [report, class]. `alone_logits` is empty with no encoder."""
    best = [_best(task, values) for task, values in zip(tasks, logits, strict=True)]
    predicted = {task.name: labels for task, (labels, _) in zip(tasks, best, strict=True)}
    columns = []
    for number, (task, (labels, probabilities)) in enumerate(zip(tasks, best, strict=True)):
        alone = _best(task, alone_logits[number]) if alone_logits else (repeat(None), repeat(None))
        columns.append(map(Answer, labels, probabilities, _flags(task, predicted, ntask_logits), *alone))
    names = [task.name for task in tasks]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _best(task: Task, logits: Floats) -> tuple[list[str], list[float]]:
    probabilities = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1, dtype=np.float64)
    return [task.labels[index] for index in logits.argmax(axis=1).tolist()], probabilities.tolist()


def _flags(task: Task, predicted: Mapping[str, list[str]], ntask_logits: Floats | None) -> Iterator[str]:
    # A site's flag wins over a histology's, in whatever order a file lists them.
    scopes = [
        (predicted[name], task.out_of_scope[name])
        for name in (SITE_TASK, HISTOLOGY_TASK)
        if name in predicted and name in task.out_of_scope
    ]
    for row, label in enumerate(predicted[task.name]):
        withheld = task.ntask_gated and ntask_logits is not None and ntask_logits[row] > 0
        if withheld or (task.abstains and label == task.labels[-1]):
            yield ABSTAINED
        else:
            yield next((flags[given[row]] for given, flags in scopes if given[row] in flags), "")


def text_warnings(encoder: TextEncoder, reports: Sequence[Ints]) -> tuple[str, ...]:
    """For each report of a case, why its text may mislead the model, or an empty string."""
    warnings, words_so_far = [], 0
    for ids in reports:
        words_so_far += len(ids)
        warnings.append(_warning(encoder, ids, words_so_far))
    return tuple(warnings)


def _warning(encoder: TextEncoder, ids: Ints, words_so_far: int) -> str:
    if not ids.any():
        return EMPTY_REPORT
    warning, limit = "", encoder.net.max_words
    if encoder.familiarity is not None:
        warning = encoder.familiarity.warning(ids, words_so_far)
    elif np.mean(ids[:limit] == encoder.tokenizer.unknown_id) > _MAX_UNKNOWN_SHARE:
        warning = "The model does not know most of the words."
    if len(ids) > limit:
        return f"{warning} The model read only the first {limit:,} of {len(ids):,} words.".lstrip()
    return warning
