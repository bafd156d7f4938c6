"""The exact split of a logit into signed parts, one for each report and head. It needs no torch."""

from dataclasses import dataclass, field

import numpy as np

from casescope.arrays import Floats
from casescope.errors import InputError
from casescope.results import Prediction


@dataclass(frozen=True, eq=False)
class Contributions:
    """For each query, the parts and the bias add up to the logit. The attention is held fixed, so a part
    is not the effect of leaving its report out."""

    by_head: Floats = field(repr=False)
    """[head, query, key]."""
    bias: Floats = field(repr=False)
    """[query]."""

    def __repr__(self) -> str:
        return f"Contributions(by_head={self.by_head.shape}, bias={self.bias.shape})"

    @property
    def by_report(self) -> Floats:
        """[query, key]."""
        summed: Floats = self.by_head.sum(axis=0)
        return summed


def contributions(
    prediction: Prediction, task: str, label: str | None = None, against: str | None = None
) -> Contributions:
    """Split the logit of `label`, or of each report's own predicted class, less that of `against`."""
    if task not in prediction.classifiers:
        raise InputError(
            f"The model has no task {task!r}. Its tasks are {', '.join(prediction.classifiers)}."
        )
    classifier = prediction.classifiers[task]
    classes = prediction.logits[task].argmax(axis=1)
    if label is not None:
        classes[:] = classifier.task.index(label)
    weight, bias = classifier.weight[classes], classifier.bias[classes]
    if against is not None:
        rival = classifier.task.index(against)
        weight, bias = weight - classifier.weight[rival], bias - classifier.bias[rival]
    # einsum, not matmul: the window calls this, and numpy's BLAS threads would fight torch's for the cores.
    votes = (
        np.einsum("qhd,hkd->hqk", weight, prediction.values)
        if label is None
        else (np.einsum("hd,hkd->hk", weight[0], prediction.values)[:, None])
    )
    parts = prediction.attention * votes
    parts += 0.0  # This turns the -0.0 of masked cells into 0.0.
    return Contributions(parts, bias)


def strongest_report(prediction: Prediction, task: str, query: int) -> int:
    """Of the reports that `query` sees, the one that adds the most to its predicted class."""
    classifier = prediction.classifiers[task]
    weight = classifier.weight[classifier.task.index(prediction.answers[query][task].guess)]
    # One row only: the window asks often, and all of a long case's take too long.
    parts = (prediction.attention[:, query] * np.einsum("hd,hkd->hk", weight, prediction.values)).sum(axis=0)
    return int(np.where(prediction.masked[query], -np.inf, parts).argmax())
