"""Logits to answers, and the flags that go with them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from casescope.arrays import Floats
from casescope.cases import Report
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SITE_TASK, SUBSITE_TASK, Task
from casescope.oncology.reportability import agreed
from casescope.results import (
    ABSTAINED,
    EMPTY_REPORT,
    INCONSISTENT,
    NOT_READ,
    Answer,
    Answers,
    labels_of,
)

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
    columns = {}
    for number, task in enumerate(tasks):
        alone, isolated = (
            _best(task, each[number]) if each else (repeat(None), repeat(None))
            for each in (alone_logits, isolated_logits)
        )
        doubts = no_ground[task.name].tolist() if task.name in no_ground else repeat(0, len(logits[0]))
        flags = [task.no_ground_flag if logit > 0 else "" for logit in doubts]
        columns[task.name] = map(Answer, *_best(task, logits[number]), flags, *alone, *isolated)
    rows: list[Answers] = []
    for at, row in enumerate(zip(*columns.values(), strict=True)):
        answers = dict(zip(columns, row, strict=True))
        changed = _in_one_organ(answers, tasks, logits, at) if by_rules else {}
        changed |= agreed(answers | changed) if by_rules else {}
        standing = {name: each.guess for name, each in answers.items()} | labels_of(changed)
        ntask_abstains = ntask_logits is not None and ntask_logits[at] > 0
        for task, own in zip(tasks, row, strict=True):
            answer = changed.get(task.name, own)
            flag = (answer is not own and answer.flag) or _flag(task, standing, ntask_abstains) or own.flag
            answers[task.name] = answer if flag == answer.flag else replace(answer, flag=flag)
        rows.append(flagged(answers, INCONSISTENT) if changed and answers[REPORTABLE_TASK].flag else answers)
    return rows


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


def _in_one_organ(
    answers: Answers, tasks: Sequence[Task], logits: Sequence[Floats], row: int
) -> dict[str, Answer]:
    """If the subsite lies outside the site, the surer of the two gives the organ."""
    site, subsite = answers[SITE_TASK], answers.get(SUBSITE_TASK)
    if not (subsite and subsite.label and site.label) or subsite.label[:3] == site.label:
        return {}
    number = list(answers).index(SUBSITE_TASK)
    labels, own = tasks[number].labels, logits[number][row]
    inside = [at for at, label in enumerate(labels) if label[:3] == site.label]
    if subsite.probability > site.probability or not inside:
        return {SITE_TASK: site.settled_as(subsite.label[:3], subsite.probability)}
    best = max(inside, key=own.__getitem__)
    probability = subsite.probability * float(np.exp(own[best] - own.max()))
    return {SUBSITE_TASK: subsite.settled_as(labels[best], probability)}


def _flag(task: Task, standing: Mapping[str, str], ntask_abstains: bool) -> str:
    """The weightiest reason to withhold its answer, given each task's label."""
    if (task.abstains and standing[task.name] == task.labels[-1]) or (task.ntask_gated and ntask_abstains):
        return ABSTAINED
    for name in (REPORTABLE_TASK, SITE_TASK, HISTOLOGY_TASK):
        if name in task.out_of_scope and standing.get(name) in task.out_of_scope[name]:
            return task.out_of_scope[name][standing[name]]
    return ""
