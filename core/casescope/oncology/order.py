"""The order in which a clinician reads a case's codes."""

from collections.abc import Sequence

from casescope.model_info import REPORTABLE_TASK, Task

_ORDER = (
    *(REPORTABLE_TASK, "site", "subsite", "laterality", "histology", "behavior", "grade"),
    *("pathologic_t", "pathologic_n", "stage"),
)


def reading_order(tasks: Sequence[Task]) -> list[Task]:
    """For a model that screens. Any other keeps its own order."""
    if all(task.name != REPORTABLE_TASK for task in tasks):
        return list(tasks)
    return sorted(tasks, key=lambda task: _ORDER.index(task.name) if task.name in _ORDER else len(_ORDER))
