"""A case's codes as a clinician would say them."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from casescope.model_info import (
    HISTOLOGY_TASK,
    REPORTABLE_TASK,
    SIDE_TASK,
    SITE_TASK,
    SUBSITE_TASK,
    task_title,
)
from casescope.oncology.codes import BEHAVIOR_TASK, place_of, topography
from casescope.oncology.essentials import NOTES

Name = Callable[[str, str], str]
"""Gives the name of a task's label, or an empty string."""

_BRAIN = "C71"  # Its parts are named without it.
_OTHER_TASKS_NAMED = 3
_STAGING = ("pathologic_t", "pathologic_n", "stage")


class Coded(NamedTuple):
    task: str
    title: str
    value: str
    """In words, with its code. Empty if there is none."""

    @property
    def tasks(self) -> tuple[str, ...]:
        """All that the value rests on."""
        joint = {SITE_TASK: (SITE_TASK, SUBSITE_TASK), HISTOLOGY_TASK: (HISTOLOGY_TASK, BEHAVIOR_TASK)}
        return joint.get(self.task, (self.task,))


def in_words(values: Mapping[str, str], name: Name) -> str:
    """Such as "Breast, upper outer · Lobular carcinoma". Empty if no task has a value."""
    if values.get(REPORTABLE_TASK) == "no":
        return "Not reportable"
    parts = [place_in_words(values, name), morphology_in_words(values, name)]
    if not any(parts):
        others = [
            (task, label) for task, label in values.items() if label and task not in (REPORTABLE_TASK, *NOTES)
        ]
        parts = [name(task, label) or label for task, label in others[:_OTHER_TASKS_NAMED]]
    return " · ".join(filter(None, parts)) or ("Reportable" if values.get(REPORTABLE_TASK) == "yes" else "")


def main_findings(values: Mapping[str, str], name: Name) -> list[Coded]:
    """What a clinician asks first. Site and subsite are one finding, as are histology and behavior."""
    if values.get(REPORTABLE_TASK) == "no":
        return [Coded(REPORTABLE_TASK, "Reportable", "no")]
    tasks = [task for task in values if task not in (REPORTABLE_TASK, *NOTES)]
    if values.get(SITE_TASK) or values.get(SUBSITE_TASK) or values.get(HISTOLOGY_TASK):
        stated = (task for task in (SIDE_TASK, "grade") if values.get(task))
        tasks = [SITE_TASK, HISTOLOGY_TASK, *stated, *_STAGING]
    return [coded(task, values, name) for task in tasks]


def coded(task: str, values: Mapping[str, str], name: Name) -> Coded:
    label = values.get(task, "")
    if task in (SITE_TASK, SUBSITE_TASK):
        place, title, words = place_of(values), "Site", place_in_words(values, name)
        task = SUBSITE_TASK if SITE_TASK not in values else SITE_TASK
        label = place or values.get(task, "")
    elif task in (HISTOLOGY_TASK, BEHAVIOR_TASK) and values.get(HISTOLOGY_TASK):
        task, title, words = HISTOLOGY_TASK, "Histology", morphology_in_words(values, name)
        label = "/".join(filter(None, [values[task].partition("/")[0], values.get(BEHAVIOR_TASK)]))
    else:
        title, words = field_title(task), name(task, label)
    return Coded(task, title, f"{words} ({label})" if words not in ("", label) else label)


def staging_pattern(task: str, label: str) -> re.Pattern[str] | None:
    """How a report states this T, N or stage, as in "pT2aN0" or "stage IIB". None for any other task."""
    if task not in _STAGING:
        return None
    if task == "stage":
        digit = {"I": "1", "II": "2", "III": "3", "IV": "4"}.get(label, label)
        return re.compile(rf"(?i)\bstage\W{{1,3}}(?:{re.escape(label)}|{re.escape(digit)})(?:[a-c][12]?)?\b")
    # Alone, T2 may be a vertebra and N1 a cassette.
    before, after = r"\b[yr]?p|T[0-4X][a-d]?[ ,]*p?", r"[a-d]?[ ,]*p?[NM][0-3X]"
    return re.compile(rf"(?:{before}){re.escape(label)}(?![0-9])|\b{re.escape(label)}(?={after})")


def is_place(task: str) -> bool:
    return task in (SITE_TASK, SUBSITE_TASK, SIDE_TASK)


def field_title(task: str) -> str:
    return "Side" if task == SIDE_TASK else task_title(task)


def place_in_words(values: Mapping[str, str], name: Name) -> str:
    """The organ first. A subsite that lies outside the site is left out."""
    site, subsite = values.get(SITE_TASK, ""), values.get(SUBSITE_TASK, "")
    code = topography(subsite) or ""
    if not code or (topography(site) or code)[:3] != code[:3]:
        named = (_plain(name(task, values[task])) or values[task] for task in _places(site, code or subsite))
        return next(named, "")
    organ, part = _plain(name(SITE_TASK, code[:3])), _plain(name(SUBSITE_TASK, subsite))
    if found := re.fullmatch(f"(.+?)( quadrant)?( of|,) {re.escape(organ.lower())}", part):
        return f"{organ}, {found[1].lower().replace('-', ' ')}"
    if code.startswith(_BRAIN) and part and organ.lower() not in part.lower():
        return f"{organ}, {part.lower()}"
    return part or organ or subsite


def morphology_in_words(values: Mapping[str, str], name: Name) -> str:
    """The name that the histology has with this behavior: 8500/2 is not 8500/3."""
    histology, behavior = values.get(HISTOLOGY_TASK, ""), values.get(BEHAVIOR_TASK, "")
    if not histology:
        return ""
    if exact := name(HISTOLOGY_TASK, f"{histology}/{behavior}"):
        return _plain(exact)
    general = _plain(name(HISTOLOGY_TASK, histology)) or histology
    unusual = name(BEHAVIOR_TASK, behavior).lower() if behavior != "3" else ""
    return f"{general}, {unusual}" if unusual else general


def _places(site: str, subsite: str) -> list[str]:
    return [task for task, label in ((SITE_TASK, site), (SUBSITE_TASK, subsite)) if label]


def _plain(name: str) -> str:
    return re.sub(",? NOS\\b", "", name)
