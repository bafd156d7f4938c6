"""An input's labels: which cells they are, in one spelling, and by name where they are class numbers."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from casescope.cases import Cohort, Report
from casescope.model_info import ModelInfo, Task
from casescope.output import NO_VALUE
from casescope.readers.names import key

_TOPOGRAPHY = re.compile(r"[Cc](\d\d)(?:[.,]?(\d))?")
_MORPHOLOGY = re.compile(r"(?:[Mm]-?)?([89]\d{3})(?:/?([0-369])|[.,]0+)?")
_DIGIT = re.compile(r"/?(\d)(?:[.,]0+)?")
_SPLITS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}


def usual_labels(cells: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Task to label, from each task's cell. What is no ICD-O code stays as written."""
    labels = {task: value for task, cell in cells if (value := cell.strip()) not in NO_VALUE}
    for task in labels.keys() & {"site", "subsite", "histology", "behavior", "laterality"}:
        labels[task] = unicodedata.normalize("NFKC", labels[task])  # Full-width letters and digits.
    # A code can imply another task's label, but never overrules that task's own column.
    implied = {}
    if code := _TOPOGRAPHY.fullmatch(labels.get("subsite", "")):
        implied["site"] = f"C{code[1]}"
        labels["subsite"] = f"C{code[1]}.{code[2]}" if code[2] else f"C{code[1]}"
    if code := _TOPOGRAPHY.fullmatch(labels.get("site", "")):
        labels["site"] = f"C{code[1]}"
        if code[2]:
            implied["subsite"] = f"C{code[1]}.{code[2]}"
    if code := _MORPHOLOGY.fullmatch(labels.get("histology", "")):
        labels["histology"] = code[1]
        if code[2]:
            implied["behavior"] = code[2]
    for task in ("behavior", "laterality"):
        if code := _DIGIT.fullmatch(labels.get(task, "")):
            labels[task] = code[1]
    return labels | {task: label for task, label in implied.items() if task not in labels}


def label_columns(tasks: Iterable[str], header: Sequence[str]) -> dict[str, int]:
    """A column that is named like a task holds its labels."""
    keys = list(map(key, header))
    return {task: keys.index(key(task)) for task in tasks if key(task) in keys}


def with_cells(labels: Mapping[str, str], columns: Mapping[str, int], cells: Sequence[str]) -> dict[str, str]:
    """A report's labels, and those in these columns of its row that its reader did not look for."""
    unread = ((task, cells[at]) for task, at in columns.items() if task not in labels and at < len(cells))
    return {**usual_labels(unread), **labels}


def usual_split(cell: str) -> str:
    split = cell.strip().lower()
    return _SPLITS.get(split, split)


_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,9}")


def numbered_tasks(model: ModelInfo, input_name: str, labels: Iterable[Mapping[str, str]]) -> list[Task]:
    """Judged by all of an input's labels: a single 2 might be the class "2" or the third class.

    In a table a number is a code, and to a model with its own encoder the positions are another model's.
    """
    if model.encoder is not None or not input_name.lower().endswith(".npz"):
        return []
    found: dict[str, set[str]] = {}
    for each in labels:
        for task, label in each.items():
            found.setdefault(task, set()).add(label)
    return [task for task in model.tasks if _are_positions(found.get(task.name, set()), task)]


def named(labels: Mapping[str, str], numbered: Sequence[Task]) -> dict[str, str]:
    """A negative number, such as torch's `ignore_index`, is no label."""
    names = dict(labels)
    for task in numbered:
        if _is_position(names.get(task.name, ""), task) and (position := int(names.pop(task.name))) >= 0:
            names[task.name] = task.labels[position]
    return names


def named_report(report: Report, numbered: Sequence[Task]) -> Report:
    return replace(report, labels=named(report.labels, numbered)) if numbered else report


def named_cohort(cohort: Cohort, model: ModelInfo) -> Cohort:
    labels = (report.labels for case in cohort for report in case.reports)
    if not (numbered := numbered_tasks(model, cohort.name, labels)):
        return cohort
    notices = [
        f"labels_{task.name} is read as class numbers, from 0 for {task.labels[0]}." for task in numbered
    ]
    cases = tuple(
        replace(case, reports=tuple(named_report(each, numbered) for each in case.reports)) for case in cohort
    )
    return replace(cohort, cases=cases, notices=(*cohort.notices, *notices))


def _are_positions(labels: set[str], task: Task) -> bool:
    others = labels.difference(task.labels)
    return all(_is_position(label, task) for label in labels) and any(int(label) >= 0 for label in others)


def _is_position(label: str, task: Task) -> bool:
    return bool(_WHOLE_NUMBER.fullmatch(label)) and int(label) < len(task.labels)
