"""Logits to answers, and the flags that go with them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from casescope.arrays import Floats
from casescope.cases import Report
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SITE_TASK, SUBSITE_TASK, Task
from casescope.oncology.reportability import RULE_TASKS, agreed
from casescope.results import ABSTAINED, BY_RULE, EMPTY_REPORT, INCONSISTENT, NOT_READ, Answer, Answers

INCOMPLETE = "Part of this report could not be read."
ELSEWHERE = "This text only says that the report is elsewhere."
_LONGEST_POINTER = 300
_POINTER = re.compile(
    r"(?i)\b(?:see|refer to|view|available (?:in|as|under|on))\b[^.]{0,40}"
    r"\b(?:scan|attach|pdf|image|media|paper|chart|separate|outside|hard ?copy|link|portal|original)"
    r"|\b(?:report|results?|diagnosis)\b[^.]{0,20}\b(?:scanned|attached|pending|to follow|not available)\b"
    r"|^\W*(?:pending|scanned (?:report|document|image)|see (?:report|below|above|comment|note))\W*$"
)


def make_answers(
    tasks: Sequence[Task],
    logits: Sequence[Floats],
    alone_logits: Sequence[Floats] = (),
    ntask_logits: Floats | None = None,
    no_ground: Mapping[str, Floats] = {},
    isolated_logits: Sequence[Floats] = (),
    by_rules: bool = False,
) -> list[Answers]:
    """Each report's answers, from each task's [report, class]. `by_rules` makes its codes agree."""
    names = [task.name for task in tasks]
    best = {task.name: _best(task, values) for task, values in zip(tasks, logits, strict=True)}
    flags = dict.fromkeys(names, [""] * len(logits[0]))
    for task in (each for each in tasks if each.name in no_ground):
        flags[task.name] = [task.no_ground_flag * (logit > 0) for logit in no_ground[task.name].tolist()]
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
            old = answers[name]
            settled = old.settled_as(new.settled, new.settled_probability, new.source)
            answers[name] = replace(settled, flag=new.flag or old.flag)
        if answers[REPORTABLE_TASK].flag:
            rows[row] = flagged(answers, INCONSISTENT)
    return list(rows)


def unread_warnings(reports: Sequence[Report], warnings: Sequence[str]) -> tuple[str, ...]:
    """The encoder's `warnings`, with what only the reader or the wording shows."""
    found = []
    for report, warning in zip(reports, warnings, strict=True):
        is_elsewhere = len(report.text) < _LONGEST_POINTER and _POINTER.search(report.text)
        own = INCOMPLETE if report.origin.is_incomplete else ELSEWHERE if is_elsewhere else ""
        found.append(f"{own} {warning * (not report.origin.left_out)}".strip())
    return tuple(found)


def withheld(answers: Sequence[Answers], warnings: Sequence[str], forward_mask: bool) -> tuple[Answers, ...]:
    """No answer rests on text that was not read, and "not reportable" least of all.

    A cancer that was found stands, whatever else there may be.
    """
    found = list(answers)
    for at, each in enumerate(answers) if any(warnings) else ():
        seen = warnings[: at + 1 if forward_mask else None]
        is_cleared = REPORTABLE_TASK in each and each[REPORTABLE_TASK].label == "no"
        if all(EMPTY_REPORT in warning for warning in seen) or (is_cleared and any(seen)):
            found[at] = flagged(each, NOT_READ)
    return tuple(found)


def flagged(answers: Answers, flag: str) -> dict[str, Answer]:
    return {task: replace(answer, flag=flag) for task, answer in answers.items()}


def _best(task: Task, logits: Floats) -> tuple[list[str], list[float]]:
    probabilities = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1, dtype=np.float64)
    return [task.labels[index] for index in logits.argmax(axis=1).tolist()], probabilities.tolist()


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
    abstains = np.equal(standing[task.name], task.labels[-1]) if task.abstains else np.zeros(len(flags), bool)
    if task.ntask_gated and ntask_logits is not None:
        abstains |= ntask_logits > 0
    return [ABSTAINED if each else flag for each, flag in zip(abstains.tolist(), flags, strict=True)]
