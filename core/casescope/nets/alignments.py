"""How a query scores a key. Each maps two [case, head, report, size] to [case, head, query, key]."""

import math

import torch
from torch import Tensor, nn

from casescope.errors import ModelError
from casescope.model_info import Alignment


class ScaledDot(nn.Module):
    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        return queries @ keys.mT / math.sqrt(keys.shape[-1])


class Dot(nn.Module):
    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        return queries @ keys.mT


class Content(nn.Module):
    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        return nn.functional.normalize(queries, dim=-1) @ nn.functional.normalize(keys, dim=-1).mT


class General(nn.Module):
    """qᵀ W k, with a W for each head. It starts as the scaled dot-product."""

    def __init__(self, heads: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.eye(size).repeat(heads, 1, 1) / math.sqrt(size))

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        return queries @ self.weight @ keys.mT


class Additive(nn.Module):
    """vᵀ tanh(W [q; k]), with a W and a v for each head."""

    # Every pair of query and key has a hidden vector: all at once, a long case would need gigabytes.
    _QUERIES_AT_ONCE = 32

    def __init__(self, heads: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(heads, size, 2 * size) / math.sqrt(2 * size))
        self.vector = nn.Parameter(torch.randn(heads, size) / math.sqrt(size))

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        for_queries, for_keys = self.weight.mT.chunk(2, dim=1)
        from_keys = (keys @ for_keys).unsqueeze(2)
        rows = [
            torch.einsum("bhqkd,hd->bhqk", torch.tanh(from_queries.unsqueeze(3) + from_keys), self.vector)
            for from_queries in torch.split(queries @ for_queries, self._QUERIES_AT_ONCE, dim=2)
        ]
        return torch.cat(rows, dim=2)


class Location(nn.Module):
    """The j-th entry of W q. The keys play no part."""

    def __init__(self, heads: int, size: int, positions: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(heads, positions, size))

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        reports, positions = keys.shape[2], self.weight.shape[1]
        if reports > positions:
            raise ModelError(
                f"This model's location-based attention has {positions} positions, and a case has "
                f"{reports} reports. Train it with a larger --positions."
            )
        return queries @ self.weight[:, :reports].mT


def make_alignment(name: Alignment, heads: int, size: int, positions: int) -> nn.Module:
    match name:
        case "scaled-dot":
            return ScaledDot()
        case "dot":
            return Dot()
        case "content":
            return Content()
        case "general":
            return General(heads, size)
        case "additive":
            return Additive(heads, size)
        case "location":
            return Location(heads, size, positions)
    raise ModelError(f"{name!r} is not an alignment.")
