"""A case's fields: which a reviewer must settle, their order, and the notes that stand beside them."""

from collections.abc import Mapping, Sequence

from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SITE_TASK, SUBSITE_TASK, Task
from casescope.results import NOT_APPLICABLE, NOT_REPORTABLE, Answer

DIAGNOSIS_DATE, REASON = "diagnosis_date", "not_reportable_reason"
NOTES = (DIAGNOSIS_DATE, REASON)
FACT_OF_TASK = {
    "pathologic_t": "pt",
    "pathologic_n": "pn",
    "pathologic_m": "pm",
    "stage": "stage",
    "grade": "grade",
}
SEX, BORN, AFTER_THERAPY = "sex", "born", "after_therapy"
FIRST_REPORT, LAST_REPORT = "first_report", "last_report"
"""With `DIAGNOSIS_DATE`, the keys of `Tumours.particulars`."""

NOT_REPORTABLE_REASONS = (
    "No cancer",
    "Basal or squamous cell carcinoma of the skin",
    "Precancer, such as CIN III or PIN III",
    "Only possible or not excluded",
    "History of cancer only",
)


# A biopsy states none of these, so a blank there is no doubt about the case.
OPTIONAL_TASKS = frozenset({"cancer_type", "grade", "pathologic_t", "pathologic_n", "stage"})


def diagnosis_tasks(tasks: Sequence[str]) -> tuple[str, str]:
    """The two that diagnoses are sorted by: the place and the kind of tumour, or else the model's first."""
    place = next((task for task in (SUBSITE_TASK, SITE_TASK) if task in tasks), "".join(tasks[:1]))
    return place, HISTOLOGY_TASK if HISTOLOGY_TASK in tasks else "".join(tasks[1:2])


def certainties(answers: Mapping[str, Answer]) -> dict[str, float]:
    """The probability of each answer that matters, least first. One that is withheld counts as 0."""
    found = {
        task: answer.probability
        for task, answer in answers.items()
        if answer.flag not in (NOT_APPLICABLE, NOT_REPORTABLE)
        and not (answer.flag and task in OPTIONAL_TASKS)
    }
    return dict(sorted(found.items(), key=lambda each: each[1]))


_ORDER = (
    *(REPORTABLE_TASK, "site", "subsite", "laterality", "histology", "behavior", "grade"),
    *("pathologic_t", "pathologic_n", "stage"),
)


def reading_order(tasks: Sequence[Task]) -> list[Task]:
    """For a model that screens. Any other keeps its own order."""
    if all(task.name != REPORTABLE_TASK for task in tasks):
        return list(tasks)
    return sorted(tasks, key=lambda task: _ORDER.index(task.name) if task.name in _ORDER else len(_ORDER))
