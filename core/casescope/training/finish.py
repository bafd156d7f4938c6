"""What is settled once the weights are fixed: calibration, thresholds, scope and scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from casescope.cases import Case
from casescope.metrics.classification import accuracy, calibration_error, macro_f1, threshold_for_accuracy
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SIDE_TASK, SITE_TASK, Task
from casescope.oncology.codes import is_paired
from casescope.results import NOT_APPLICABLE, NOT_REPORTABLE, NOT_TRAINED, NOT_TRAINED_HISTOLOGY
from casescope.training.dataset import MISSING, Example
from casescope.training.network import Network

TARGET_ACCURACY = 0.97
_TEMPERATURES = np.geomspace(0.25, 4, 81).tolist()
# A task covers a site if at least this share of the site's training cases carry its label.
_MIN_LABELLED_SHARE = 0.2
_MIN_CASES_OF_A_HISTOLOGY = 10
_NOT_PAIRED_LABEL = "0"


def calibrate(network: Network, validation: Sequence[Example]) -> None:
    """Temperature scaling for each task, folded into its weights: probabilities stay a plain softmax."""
    outputs = network.evaluate(validation)
    last = outputs.is_last
    for task, targets in enumerate(outputs.targets.T):
        _scale(network.encoder.classify_layers[task], outputs.alone[task], targets)
        _scale(network.context.classify_layers[task], outputs.in_context[task][last], targets[last])


@torch.no_grad()
def join_ground_heads(network: Network, task_count: int) -> None:
    """Turn the heads after the tasks' into one layer of log odds, which only the case layer keeps."""
    layers = network.context.classify_layers
    if pairs := list(layers)[task_count:]:
        joined = nn.Linear(pairs[0].get_parameter("weight").shape[1], len(pairs), device=network.device)
        for name, parameter in joined.named_parameters():
            parameter.copy_(torch.cat([pair.get_parameter(name).diff(dim=0) for pair in pairs]))
        del layers[task_count:], network.encoder.classify_layers[task_count:]
        layers.append(joined)


def best_temperature(logits: Tensor, targets: Tensor) -> float:
    if (targets == MISSING).all():
        return 1.0
    losses = [
        nn.functional.cross_entropy(logits / each, targets, ignore_index=MISSING) for each in _TEMPERATURES
    ]
    return float(_TEMPERATURES[int(torch.stack(losses).argmin())])


@torch.no_grad()
def _scale(layer: nn.Module, logits: Tensor, targets: Tensor) -> None:
    temperature = best_temperature(logits, targets)
    for parameter in layer.parameters():
        parameter.div_(temperature)


def validation_scores(
    network: Network, validation: Sequence[Example], tasks: Sequence[Task]
) -> dict[str, dict[str, Any]]:
    """For each task that has validation labels, the scores of each case's last report."""
    outputs = network.evaluate(validation)
    return {
        task.name: scores_of(logits[rows], targets[rows])
        for task, logits, targets in zip(tasks, outputs.in_context, outputs.targets.T, strict=False)
        if (rows := outputs.is_last & (targets != MISSING)).any()
    }


def scores_of(logits: Tensor, targets: Tensor) -> dict[str, Any]:
    """For a model card."""
    confidence, predicted = (each.cpu().numpy() for each in logits.softmax(dim=1).max(dim=1))
    truth = targets.cpu().numpy()
    threshold = threshold_for_accuracy(confidence, truth == predicted, TARGET_ACCURACY)
    return {
        "answers": len(truth),
        "accuracy": accuracy(truth.tolist(), predicted.tolist()),
        "macro_f1": macro_f1(truth.tolist(), predicted.tolist()),
        "calibration_error": calibration_error(confidence, truth == predicted),
        "threshold": threshold,
        "coverage": 0.0 if threshold is None else float((confidence >= threshold).mean()),
    }


def out_of_scope(task: Task, training: Sequence[Case]) -> dict[str, dict[str, str]]:
    """The other tasks' answers with which this task's means nothing, each with its flag."""
    if task.name == REPORTABLE_TASK:
        return {}
    cases = [labels for case in training if (labels := case.labels).get(REPORTABLE_TASK) != "no"]
    screened = {"no": NOT_REPORTABLE} if len(cases) < len(training) else {}
    sites = dict.fromkeys(_unlabelled(task, cases, SITE_TASK, 1), NOT_TRAINED)
    if task.name == SIDE_TASK and _NOT_PAIRED_LABEL not in task.labels:
        seen = sorted({labels[SITE_TASK] for labels in cases if SITE_TASK in labels})
        sites |= {site: NOT_APPLICABLE for site in seen if is_paired(site) is False}
    # A covered site can hide a gap: TCGA grades the brain's lower-grade gliomas, but no glioblastoma.
    covered = [labels for labels in cases if labels.get(SITE_TASK) not in sites]
    histologies = _unlabelled(task, covered, HISTOLOGY_TASK, _MIN_CASES_OF_A_HISTOLOGY)
    scopes = {
        REPORTABLE_TASK: screened,
        SITE_TASK: sites,
        HISTOLOGY_TASK: dict.fromkeys(histologies, NOT_TRAINED_HISTOLOGY),
    }
    return {name: flags for name, flags in scopes.items() if flags}


def _unlabelled(task: Task, cases: Sequence[Mapping[str, str]], by: str, fewest: int) -> list[str]:
    """The labels of `by`, with at least `fewest` cases, whose cases seldom have the task's label."""
    counts = Counter(labels[by] for labels in cases if by in labels)
    labelled = Counter(labels[by] for labels in cases if by in labels and task.name in labels)
    # Sparse labels everywhere are not a gap in any one place.
    enough = _MIN_LABELLED_SHARE * labelled.total() / max(1, counts.total())
    return sorted(
        each for each, count in counts.items() if count >= fewest and labelled[each] < enough * count
    )
