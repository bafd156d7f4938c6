"""A linear layer whose weights no longer change, on the fastest kernel that torch has for it."""

import platform
from copy import deepcopy
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

Module = TypeVar("Module", bound=nn.Module)

ROWS_STEP = 16
"""Rows are padded to a multiple of this, since oneDNN keeps a kernel for each number that it meets."""


class Projection:
    """On x86, `linear` lays the weights out anew at every call. oneDNN can keep them so: a third faster."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self._is_laid_out = weight.is_cpu and _has_onednn()
        self._weight, self._bias = weight, bias
        if self._is_laid_out:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 512)

    def __call__(self, x: Tensor) -> Tensor:
        """[row, input] -> [row, output]. It has no gradient."""
        if not self._is_laid_out:
            return linear(x, self._weight, self._bias)
        padded = pad(x, (0, 0, 0, spare)) if (spare := -len(x) % ROWS_STEP) else x
        result: Tensor = torch.ops.mkldnn._linear_pointwise(padded, self._weight, self._bias, "none", [], "")
        return result[: len(x)]


def _has_onednn() -> bool:
    is_built: bool = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
    return is_built and platform.machine().lower() in ("x86_64", "amd64")


class _FrozenLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = layer.in_features, layer.out_features
        self.weight, self.bias = layer.weight, layer.bias
        self._project = Projection(layer.weight, layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        if x.requires_grad:
            return linear(x, self.weight, self.bias)
        return self._project(x.reshape(-1, self.in_features)).view(*x.shape[:-1], self.out_features)


def with_projections(module: Module) -> Module:
    """A copy that shares the weights, and whose linear layers are projections unless a gradient is wanted."""
    shared: dict[int, object] = {id(weight): weight for weight in module.parameters()}
    shared |= {id(layer): _FrozenLinear(layer) for layer in module.modules() if isinstance(layer, nn.Linear)}
    return deepcopy(module, shared)
