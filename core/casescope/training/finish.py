"""What is settled once the weights are fixed: calibration, thresholds, scope and scores."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from casescope.cases import Case
from casescope.checkpoints.container import round_to_half
from casescope.metrics.classification import accuracy, calibration_error, macro_f1, threshold_for_accuracy
from casescope.model_info import SIDE_TASK, SITE_TASK, Task
from casescope.results import NOT_APPLICABLE, NOT_TRAINED
from casescope.review.codes import is_paired
from casescope.training.dataset import MISSING, Example
from casescope.training.network import Network

TARGET_ACCURACY = 0.97
_TEMPERATURES = np.geomspace(0.25, 4, 81).tolist()
# A task covers a site if at least this share of the site's training cases carry its label.
_MIN_LABELLED_SHARE = 0.2
_NOT_PAIRED_LABEL = "0"


def calibrate(network: Network, validation: Sequence[Example]) -> None:
    """Temperature scaling for each task, folded into its weights: probabilities stay a plain softmax."""
    outputs = network.evaluate(validation)
    last = outputs.is_last
    for task, targets in enumerate(outputs.targets.T):
        _divide(network.encoder.classify_layers[task], _temperature(outputs.alone[task], targets))
        _divide(
            network.context.classify_layers[task], _temperature(outputs.in_context[task][last], targets[last])
        )
    round_to_half(network.context)
    round_to_half(network.encoder.classify_layers)


def _temperature(logits: Tensor, targets: Tensor) -> float:
    if (targets == MISSING).all():
        return 1.0
    losses = [
        nn.functional.cross_entropy(logits / each, targets, ignore_index=MISSING) for each in _TEMPERATURES
    ]
    return float(_TEMPERATURES[int(torch.stack(losses).argmin())])


@torch.no_grad()
def _divide(layer: nn.Module, temperature: float) -> None:
    for parameter in layer.parameters():
        parameter.div_(temperature)


def validation_scores(
    network: Network, validation: Sequence[Example], tasks: Sequence[Task]
) -> dict[str, dict[str, Any]]:
    """For each task that has validation labels, the scores of each case's last report."""
    outputs = network.evaluate(validation)
    scores = {}
    for task, logits, targets in zip(tasks, outputs.in_context, outputs.targets.T, strict=True):
        rows = outputs.is_last & (targets != MISSING)
        if rows.any():
            confidence, predicted = (each.cpu().numpy() for each in logits[rows].softmax(dim=1).max(dim=1))
            truth = targets[rows].cpu().numpy()
            threshold = threshold_for_accuracy(confidence, truth == predicted, TARGET_ACCURACY)
            scores[task.name] = {
                "answers": len(truth),
                "accuracy": accuracy(truth.tolist(), predicted.tolist()),
                "macro_f1": macro_f1(truth.tolist(), predicted.tolist()),
                "calibration_error": calibration_error(confidence, truth == predicted),
                "threshold": threshold,
                "coverage": 0.0 if threshold is None else float((confidence >= threshold).mean()),
            }
    return scores


def out_of_scope(task: Task, training: Sequence[Case]) -> dict[str, str]:
    """The sites at which the task's answer means nothing, each with its flag."""
    sited = [labels for case in training if SITE_TASK in (labels := case.labels)]
    cases = Counter(labels[SITE_TASK] for labels in sited)
    labelled = Counter(labels[SITE_TASK] for labels in sited if task.name in labels)
    # Sparse labels everywhere are not a gap at any one site.
    enough = _MIN_LABELLED_SHARE * labelled.total() / max(1, cases.total())
    always_names_a_side = task.name == SIDE_TASK and _NOT_PAIRED_LABEL not in task.labels
    flags = {}
    for site, count in sorted(cases.items()):
        if always_names_a_side and is_paired(site) is False:
            flags[site] = NOT_APPLICABLE
        elif labelled[site] < enough * count:
            flags[site] = NOT_TRAINED
    return flags
