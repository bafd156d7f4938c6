"""Labelled cases as arrays: splits, tasks and examples."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from casescope.arrays import Ints
from casescope.cases import Case, Cohort, Report
from casescope.errors import InputError
from casescope.model_info import Task

MISSING = -1
_VALIDATION_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Example:
    """One case, ready for the network."""

    reports: Sequence[Ints] = field(repr=False)
    targets: Ints
    """[report, head]: class indices, or MISSING. `head_sizes` lists the heads."""

    @cached_property
    def merged(self) -> "Example":
        """The case as a single report, with each task's latest label."""
        latest = len(self.targets) - 1 - (self.targets[::-1] != MISSING).argmax(axis=0)
        return Example([np.concatenate(self.reports)], np.take_along_axis(self.targets, latest[None], axis=0))


def split_cases(cohort: Cohort, seed: int) -> tuple[list[Case], list[Case]]:
    """Training and validation cases, as the input marks them. Test cases are left out.

    If none is marked for validation, a tenth of the patients are drawn for it.
    """
    splits: dict[str, list[Case]] = {"train": [], "val": [], "test": []}
    for case in cohort:
        name = case.split or "train"
        if name not in splits:
            raise InputError(f"Case {case.id} is in the split {case.split!r}. Use train, val or test.")
        splits[name].append(case)
    training, validation = splits["train"], splits["val"]
    if not validation:
        patients = sorted(
            {case.patient or case.id for case in training},
            key=lambda patient: hashlib.sha256(f"{seed} {patient}".encode()).digest(),
        )
        drawn = set(patients[: max(1, round(len(patients) * _VALIDATION_SHARE))])
        validation = [case for case in training if (case.patient or case.id) in drawn]
        training = [case for case in training if (case.patient or case.id) not in drawn]
    if not training:
        raise InputError(f"{cohort.name} has no cases left to train on, after those for validation and test.")
    return training, validation


def find_tasks(cases: Sequence[Case], names: Sequence[str] = (), withhold: Sequence[str] = ()) -> list[Task]:
    """The tasks called `names`, or else every labelled one, with the classes that the cases hold.

    A label in `withhold` is no class. It says that the text gives no ground for one, and becomes a flag.
    """
    classes: dict[str, set[str]] = {}
    for case in cases:
        for report in case.reports:
            for name, label in report.labels.items():
                classes.setdefault(name, set()).add(label)
    flags = {}
    for name, labels in classes.items():
        if len(withheld := labels.intersection(withhold)) > 1:
            raise InputError(
                f"The task {name!r} has more than one of the labels to withhold. It may have one."
            )
        flags[name] = next(iter(withheld), "")
        labels -= withheld
    chosen = list(dict.fromkeys(names)) or [name for name, labels in classes.items() if len(labels) > 1]
    if not chosen:
        raise InputError("The input has no labels to learn. Name the label columns with --tasks.")
    for name in chosen:
        if len(classes.get(name, ())) < 2:
            raise InputError(f"The training cases have fewer than two different labels for {name!r}.")
    return [Task(name, tuple(sorted(classes[name])), no_ground_flag=flags[name]) for name in chosen]


def head_sizes(tasks: Sequence[Task]) -> list[int]:
    """A head for each task, then a head of two classes for each that can be withheld."""
    return [len(task.labels) for task in tasks] + [2 for task in tasks if task.no_ground_flag]


def make_examples(
    cases: Sequence[Case], tasks: Sequence[Task], read: Callable[[Report], Ints]
) -> list[Example]:
    """A label that is not among its task's classes counts as missing."""
    indices = [(task.name, {label: index for index, label in enumerate(task.labels)}) for task in tasks]
    indices += [
        (task.name, dict.fromkeys(task.labels, 0) | {task.no_ground_flag: 1})
        for task in tasks
        if task.no_ground_flag
    ]

    def targets(report: Report) -> list[int]:
        return [index.get(report.labels.get(name, ""), MISSING) for name, index in indices]

    return [
        Example(list(map(read, case.reports)), np.array(list(map(targets, case.reports)))) for case in cases
    ]


def class_weights(examples: Sequence[Example], task: int, classes: int) -> list[float]:
    """Inverse square roots of the classes' frequencies, scaled so that the mean report weighs 1."""
    counts = Counter(int(target) for example in examples for target in example.targets[:, task])
    del counts[MISSING]
    scale = counts.total() / sum(count**0.5 for count in counts.values())
    return [scale / max(1, counts[index]) ** 0.5 for index in range(classes)]
