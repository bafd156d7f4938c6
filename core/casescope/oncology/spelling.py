"""An input's labels, as a model spells them: 1 and right, C509 and C50, 8500/3 and 8500."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from casescope.model_info import Task
from casescope.oncology.codes import NAACCR_GRADES, NAACCR_SIDES, topography
from casescope.oncology.essentials import FACT_OF_TASK
from casescope.oncology.facts.staging import main_category
from casescope.results import Answer

_NAACCR_DIGITS = {"laterality": NAACCR_SIDES, "grade": NAACCR_GRADES}
# Not paired, side unspecified and unknown. A model of "left" and "right" was given no label for these.
_NO_SIDE = ("0", "3", "9")


def contradicts(task: Task, answer: Answer, label: str | None) -> bool:
    """The model gives a code, and the input's label is another one."""
    return bool(
        label and answer.label not in ("", label) and _speller(task)(label) not in (None, answer.label)
    )


def spellings(task: Task, labels: Iterable[str]) -> dict[str, str | None]:
    """Each of the input's labels as the model spells it; None for one that gives nothing to score.

    A label that is none of the model's classes in any spelling stays as it is.
    """
    spell = _speller(task)
    return {label: spell(label) for label in labels}


@lru_cache(maxsize=64)
def _speller(task: Task) -> Callable[[str], str | None]:
    """Kept, since a task may have thousands of classes."""
    exact = set(task.labels)
    classes = {_canonical(task, label): label for label in task.labels}
    names_sides = task.name == "laterality" and not any(label.isdigit() for label in task.labels)

    def spell(label: str) -> str | None:
        if label in exact:
            return label
        code = _canonical(task, label)
        if names_sides and code in _NO_SIDE:
            return None
        # A site model's C50 holds the input's C50.9, and a histology model's 8500 its 8500/3. So with T3a.
        broader = re.sub(r"^(C\d\d)\.\d$|^(\d{4})/\d$", r"\1\2", code)
        main = main_category(FACT_OF_TASK.get(task.name, ""), label).casefold() * (task.name in FACT_OF_TASK)
        return classes.get(code) or classes.get(broader) or classes.get(main) or label

    return spell


def _canonical(task: Task, label: str) -> str:
    plain = re.sub(r"^(\d+)\.0$", r"\1", label.casefold())  # A table tool has taken the code for a number.
    return topography(label) or _NAACCR_DIGITS.get(task.name, {}).get(plain, plain)
