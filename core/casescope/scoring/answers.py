"""Logits to answers, and the flags that go with them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from casescope.arrays import Floats
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SITE_TASK, SUBSITE_TASK, Task
from casescope.oncology.reportability import RULE_TASKS, agreed
from casescope.results import ABSTAINED, BY_RULE, INCONSISTENT, Answer


def make_answers(
    tasks: Sequence[Task],
    logits: Sequence[Floats],
    alone_logits: Sequence[Floats] = (),
    ntask_logits: Floats | None = None,
    no_ground: Mapping[str, Floats] = {},
    isolated_logits: Sequence[Floats] = (),
    *,
    by_rules: bool = False,
) -> list[Mapping[str, Answer]]:
    """Each report's answers, from each task's [report, class]. `by_rules` makes its codes agree."""
    names = [task.name for task in tasks]
    best = {task.name: _best(task, values) for task, values in zip(tasks, logits, strict=True)}
    flags = {task.name: _ungrounded(task, no_ground.get(task.name), len(logits[0])) for task in tasks}
    changes = _changes(tasks, logits, best, flags) if by_rules else {}
    standing = {name: list(labels) for name, (labels, _) in best.items()}
    for row, changed in changes.items():
        for name, answer in changed.items():
            standing[name][row] = answer.label
    columns = []
    for number, task in enumerate(tasks):
        alone, isolated = (
            _best(task, each[number]) if each else (repeat(None), repeat(None))
            for each in (alone_logits, isolated_logits)
        )
        own_flags = _flags(task, flags[task.name], standing, ntask_logits)
        columns.append(map(Answer, *best[task.name], own_flags, *alone, *isolated))
    rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    for row, changed in changes.items():
        answers = rows[row]
        for name, new in changed.items():
            how = {
                "source": new.source,
                "settled": new.settled,
                "settled_probability": new.settled_probability,
            }
            answers[name] = replace(answers[name], flag=new.flag or answers[name].flag, **how)
        if answers[REPORTABLE_TASK].flag:
            rows[row] = flagged(answers, INCONSISTENT)
    return list(rows)


def flagged(answers: Mapping[str, Answer], flag: str) -> dict[str, Answer]:
    return {task: replace(answer, flag=flag) for task, answer in answers.items()}


def _best(task: Task, logits: Floats) -> tuple[list[str], list[float]]:
    probabilities = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1, dtype=np.float64)
    return [task.labels[index] for index in logits.argmax(axis=1).tolist()], probabilities.tolist()


def _ungrounded(task: Task, no_ground: Floats | None, count: int) -> list[str]:
    if no_ground is None:
        return [""] * count
    return [task.no_ground_flag if logit > 0 else "" for logit in no_ground.tolist()]


def _changes(
    tasks: Sequence[Task],
    logits: Sequence[Floats],
    best: Mapping[str, tuple[list[str], list[float]]],
    flags: Mapping[str, list[str]],
) -> dict[int, dict[str, Answer]]:
    """By row, the answers that a rule overrules."""
    names = [name for name in best if name in RULE_TASKS or name == SUBSITE_TASK]
    columns = (map(Answer, *best[name], flags[name]) for name in names)
    changes = {}
    for row, codes in enumerate(zip(*columns, strict=True)):
        answers, changed = dict(zip(names, codes, strict=True)), {}
        site, subsite = answers[SITE_TASK], answers.get(SUBSITE_TASK)
        if subsite and subsite.label and site.label and subsite.label[:3] != site.label:
            number = list(best).index(SUBSITE_TASK)
            changed = _in_one_organ(site, subsite, tasks[number], logits[number][row])
        if changed := changed | agreed(answers | changed):
            changes[row] = changed
    return changes


def _in_one_organ(site: Answer, subsite: Answer, task: Task, logits: Floats) -> dict[str, Answer]:
    """The surer of the two gives the organ."""
    inside = [at for at, label in enumerate(task.labels) if label[:3] == site.label]
    if subsite.probability > site.probability or not inside:
        return {SITE_TASK: site.settled_as(subsite.label[:3], subsite.probability, BY_RULE)}
    best = max(inside, key=logits.__getitem__)
    probability = subsite.probability * float(np.exp(logits[best] - logits.max()))
    return {SUBSITE_TASK: subsite.settled_as(task.labels[best], probability, BY_RULE)}


def _flags(
    task: Task, flags: list[str], standing: Mapping[str, list[str]], ntask_logits: Floats | None
) -> list[str]:
    """Each reason overrules those before it."""
    for name in (HISTOLOGY_TASK, SITE_TASK, REPORTABLE_TASK):
        if name in standing and (scope := task.out_of_scope.get(name)):
            flags = list(map(scope.get, standing[name], flags))
    if task.abstains:
        labels = standing[task.name]
        flags = [
            ABSTAINED if label == task.labels[-1] else flag for label, flag in zip(labels, flags, strict=True)
        ]
    if task.ntask_gated and ntask_logits is not None:
        flags = [ABSTAINED if logit > 0 else flag for logit, flag in zip(ntask_logits, flags, strict=True)]
    return flags
