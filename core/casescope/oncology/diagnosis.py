"""A case's codes as a clinician would say them."""

import re
from collections.abc import Callable, Mapping

from casescope.model_info import (
    HISTOLOGY_TASK,
    REPORTABLE_TASK,
    SIDE_TASK,
    SITE_TASK,
    SUBSITE_TASK,
    Task,
    task_title,
)
from casescope.oncology.codes import BEHAVIOR_TASK, CodeBook, is_paired, place_of, topography
from casescope.oncology.essentials import NOTES

Name = Callable[[str, str], str]
"""Gives the name of a task's label, or an empty string."""

_BRAIN = "C71"  # Its parts are named without it.
_OTHER_TASKS_NAMED = 3
_STANDARD = CodeBook().name
# ICD-O's preferred term would mislead a clinician here. The first key is a site, or empty for any.
_USUAL_NAMES = {
    ("C34", "8551/3"): "Acinar adenocarcinoma",
    ("C50", "8500/3"): "Invasive ductal carcinoma",
    ("C50", "8520/3"): "Invasive lobular carcinoma",
    ("C64", "8260/3"): "Papillary renal cell carcinoma",
    ("C64", "8310/3"): "Clear cell renal cell carcinoma",
    ("C73", "8260/3"): "Papillary carcinoma",
    ("", "8500/2"): "Ductal carcinoma in situ",
    ("", "8500/3"): "Ductal adenocarcinoma",
}


def in_words(values: Mapping[str, str], name: Name) -> str:
    """Such as "Breast, upper outer · Lobular carcinoma". Empty if no task has a value."""
    if values.get(REPORTABLE_TASK) == "no":
        return "Not reportable"
    parts = [place_in_words(values, name), morphology_in_words(values, name)]
    if not any(parts):
        others = [task for task, label in values.items() if label and task not in (REPORTABLE_TASK, *NOTES)]
        parts = [name(task, values[task]) or values[task] for task in others[:_OTHER_TASKS_NAMED]]
    return " · ".join(filter(None, parts)) or ("Reportable" if values.get(REPORTABLE_TASK) == "yes" else "")


def in_brief(values: Mapping[str, str], name: Name) -> str:
    """`in_words`, with only the organ for a place."""
    first, dot, rest = in_words(values, name).partition(" · ")
    return (first.partition(",")[0] if place_of(values) else first) + dot + rest


def in_a_sentence(values: Mapping[str, str], name: Name = _STANDARD) -> str:
    """Such as "Acinar adenocarcinoma of the right lung, upper lobe"."""
    place, kind = place_in_words(values, name), morphology_in_words(values, name)
    if not (place and kind) or values.get(REPORTABLE_TASK) == "no":
        return in_words(values, name)
    side = values.get(SIDE_TASK, "") if is_paired(place_of(values) or "") else ""
    leads = side in ("left", "right") and " of " not in place
    follows = not leads and side in ("left", "right", "bilateral", "midline")
    where = f"{side} " * leads + place.lower() + f", {side}" * follows
    return f"{kind} of {'the ' * (not place.startswith('Unknown'))}{where}"


def titled(task: str, values: Mapping[str, str], name: Name) -> tuple[str, str]:
    """A field's title, and its value in words with its code. Site and histology each join two tasks."""
    code = values.get(task, "")
    if task in (SITE_TASK, SUBSITE_TASK):
        title, words, code = "Site", place_in_words(values, name), place_of(values) or code
    elif task in (HISTOLOGY_TASK, BEHAVIOR_TASK) and values.get(HISTOLOGY_TASK):
        title, words = "Histology", morphology_in_words(values, name)
        code = "/".join(filter(None, [values[HISTOLOGY_TASK].partition("/")[0], values.get(BEHAVIOR_TASK)]))
    else:
        title, words = field_title(task), name(task, code)
    return title, f"{words} ({code})" if words not in ("", code) else code


def label_name(task: str, values: Mapping[str, str], name: Name) -> str:
    """Of that task's value. A histology's depends on the behavior and the site."""
    if task == HISTOLOGY_TASK and values.get(BEHAVIOR_TASK) and name(task, values.get(task, "")):
        return morphology_in_words(values, name)
    return name(task, values.get(task, ""))


def name_of(task: Task, values: Mapping[str, str]) -> str:
    """As `label_name`, for a label that its model has a name for."""
    own = task.label_names.get(values.get(task.name, ""), "")
    return (own and task.name == HISTOLOGY_TASK and label_name(task.name, values, _STANDARD)) or own


def field_title(task: str) -> str:
    return "Side" if task == SIDE_TASK else task_title(task)


def place_in_words(values: Mapping[str, str], name: Name) -> str:
    """The organ first. A subsite that lies outside the site is left out."""
    site, subsite = values.get(SITE_TASK, ""), values.get(SUBSITE_TASK, "")
    code = topography(subsite) or ""
    if not code or (topography(site) or code)[:3] != code[:3]:
        task = SITE_TASK if site else SUBSITE_TASK
        return (_plain(name(task, values[task])) or values[task]) if site or subsite else ""
    organ, part = _plain(name(SITE_TASK, code[:3])), _plain(name(SUBSITE_TASK, subsite))
    if found := re.fullmatch(f"(.+?)( quadrant)?( of|,) {re.escape(organ.lower())}", part):
        return f"{organ}, {found[1].lower().replace('-', ' ')}"
    if code.startswith(_BRAIN) and part and organ.lower() not in part.lower():
        return f"{organ}, {part.lower()}"
    return part or organ or subsite


def morphology_in_words(values: Mapping[str, str], name: Name = _STANDARD) -> str:
    """The name that the histology has with this behavior: 8500/2 is not 8500/3."""
    histology, behavior = values.get(HISTOLOGY_TASK, ""), values.get(BEHAVIOR_TASK, "")
    if not histology:
        return ""
    code, site = f"{histology}/{behavior}", (place_of(values) or "")[:3]
    if exact := _USUAL_NAMES.get((site, code)) or _USUAL_NAMES.get(("", code)) or name(HISTOLOGY_TASK, code):
        return _plain(exact)
    general = _plain(name(HISTOLOGY_TASK, histology)) or histology
    unusual = name(BEHAVIOR_TASK, behavior).lower() if behavior != "3" else ""
    return f"{general}, {unusual}" if unusual else general


def _plain(name: str) -> str:
    return re.sub(",? NOS\\b", "", name)
