"""Labels as registries spell them, brought to one spelling."""

import re
import unicodedata
from collections.abc import Iterable

from casescope.readers.names import NO_VALUE

_TOPOGRAPHY = re.compile(r"[Cc](\d\d)(?:[.,]?(\d))?")
_MORPHOLOGY = re.compile(r"(?:[Mm]-?)?([89]\d{3})(?:/?([0-369])|[.,]0+)?")
_BEHAVIOR = re.compile(r"/?(\d)(?:[.,]0+)?")
_SPLITS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}


def usual_labels(cells: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Task to label, from each task's cell. What is no ICD-O code stays as written."""
    labels = {task: value for task, cell in cells if (value := cell.strip()) not in NO_VALUE}
    for task in labels.keys() & {"site", "subsite", "histology", "behavior"}:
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
    if code := _BEHAVIOR.fullmatch(labels.get("behavior", "")):
        labels["behavior"] = code[1]
    return labels | {task: label for task, label in implied.items() if task not in labels}


def usual_split(cell: str) -> str:
    split = cell.strip().lower()
    return _SPLITS.get(split, split)
