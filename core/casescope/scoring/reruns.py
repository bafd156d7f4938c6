"""The case layer, run many times on the same reports: fewer of them, in another order, under other rules."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Floats, Ints
from casescope.devices.transfer import to_device
from casescope.model_info import AttentionRules
from casescope.scoring.engine import Engine


class AttendedReport(NamedTuple):
    """What one report of each case takes from the reports that it sees."""

    attention: Tensor
    """[case, head, key]."""
    values: Tensor
    """[case, head, key, size]."""
    outputs: Tensor
    """[case, head, size]: the classifiers' input."""

    def mean_attention(self) -> Floats:
        """[case, key]."""
        return self.attention.mean(dim=1).cpu().numpy()

    def directions(self) -> Floats:
        """[case, width]: the classifiers' input, scaled to length 1."""
        return torch.nn.functional.normalize(self.outputs.flatten(1)).cpu().numpy()

    def with_head_of(self, other: "AttendedReport", head: int) -> "AttendedReport":
        outputs = self.outputs.clone()
        outputs[:, head] = other.outputs[:, head]
        return self._replace(outputs=outputs)


class Reruns:
    """For equally long cases. Use it inside `guarded`."""

    def __init__(self, engine: Engine, projections: Floats) -> None:
        """`projections` is [case, report, 3, head, size], from `Engine.project_cases`."""
        self.cases, self.reports = projections.shape[:2]
        self._engine, self._context = engine, engine.context
        self._projected = to_device(projections, engine.torch_device).flatten(0, 1).unbind(dim=1)

    def read(
        self, order: Ints | None = None, at: int = -1, rules: AttentionRules | None = None
    ) -> AttendedReport:
        """As if each case were its reports in `order`, [report] or [case, report], and read `at` one."""
        rules = self._engine.checked(rules)
        order = np.arange(self.reports) if order is None else order
        order = np.broadcast_to(order, (self.cases, order.shape[-1]))
        at %= order.shape[1]
        queries, keys, values = self._projected
        seen = order[:, : at + 1] if rules.forward_mask else order
        query = self._take(queries, order[:, [at]])
        keys, values = self._take(keys, seen), self._take(values, seen)
        attention = self._context.weigh(query, keys, rules, at, order.shape[1])
        return AttendedReport(attention[:, :, 0], values, (attention @ values)[:, :, 0])

    def logits(self, reading: AttendedReport) -> list[Floats]:
        """For each task, [case, class]."""
        layers = self._context.classify_layers[: len(self._engine.info.tasks)]
        return [layer(reading.outputs.flatten(1)).cpu().numpy() for layer in layers]

    def contributions(self, reading: AttendedReport, task: int, classes: Ints) -> Floats:
        """[case, head, key]: each report's part of the logit of its case's class."""
        weight = self._context.classify_layers[task].get_parameter("weight")
        rows = weight[to_device(classes, weight.device)].view_as(reading.outputs)
        votes = (reading.values * rows[:, :, None]).sum(dim=-1)
        return (reading.attention * votes).cpu().numpy()

    def _take(self, projected: Tensor, order: Ints) -> Tensor:
        rows = to_device(np.arange(self.cases)[:, None] * self.reports + order, projected.device)
        return projected[rows].transpose(1, 2)
