"""The steps that every attention layer here shares."""

import torch
from torch import Tensor, nn


def xavier_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def project(layer: nn.Linear, x: Tensor, heads: int) -> Tensor:
    """ELU(layer(x)), cut into heads: [..., position, size] -> [..., head, position, size per head]."""
    return torch.unflatten(nn.functional.elu(layer(x)), -1, (heads, -1)).transpose(-3, -2)


def masked_softmax(scores: Tensor, allowed: Tensor) -> Tensor:
    """Softmax over the allowed entries of the last axis. Where none is allowed, every weight is 0."""
    return scores.masked_fill(~allowed, torch.finfo(scores.dtype).min).softmax(dim=-1) * allowed
