"""Attention across the reports of a case (Gao et al. 2020)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from casescope.errors import ModelError
from casescope.model_info import Alignment, AttentionRules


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


class ContextOutput(NamedTuple):
    logits: list[Tensor]
    """For each task, [case, report, class]."""
    attention: Tensor
    """[case, head, query, key], with 0 in masked and padded cells."""
    values: Tensor
    """[case, head, key, size per head]."""


class CaseLevelContext(nn.Module):
    """Turns the embeddings of a case's reports into logits for each report and task.

    The positional arguments and the parameter names are FrESCO's, so its state dicts load as they are.
    `positions` is the longest case that the location-based alignment can take.
    """

    def __init__(
        self,
        num_classes: Sequence[int],
        doc_embed_size: int = 400,
        att_dim_per_head: int = 50,
        att_heads: int = 8,
        att_dropout: float = 0.1,
        forward_mask: bool = True,
        *,
        alignment: Alignment = "scaled-dot",
        hard: bool = False,
        positions: int = 64,
    ) -> None:
        super().__init__()
        self.heads, self.head_size, self.positions = att_heads, att_dim_per_head, positions
        self.rules, self.alignment_name = AttentionRules(forward_mask, alignment, hard), alignment
        width = att_heads * att_dim_per_head
        self.q = xavier_linear(doc_embed_size, width)
        self.k = xavier_linear(doc_embed_size, width)
        self.v = xavier_linear(doc_embed_size, width)
        self.classify_layers = nn.ModuleList(xavier_linear(width, classes) for classes in num_classes)
        self.alignment = make_alignment(alignment, att_heads, att_dim_per_head, positions)
        self.dropout = nn.Dropout(att_dropout)

    def forward(self, doc_embeds: Tensor, num_docs: Tensor) -> list[Tensor]:
        """[case, report, size] and each case's number of real reports -> each task's logits."""
        return self.attend(doc_embeds, num_docs).logits

    def attend(
        self, doc_embeds: Tensor, num_docs: Tensor, rules: AttentionRules | None = None
    ) -> ContextOutput:
        """`forward`, with the attention and the values too, and under other `rules` if given."""
        position = torch.arange(doc_embeds.shape[1], device=doc_embeds.device)
        real = position < num_docs.to(doc_embeds.device)[:, None]
        x = self.dropout(doc_embeds.masked_fill(~real[..., None], 0))
        return self.attend_projected(self.project(x), real, (rules or self.rules).over(self.rules))

    def attend_projected(
        self, projected: Sequence[Tensor], real: Tensor, rules: AttentionRules
    ) -> ContextOutput:
        """The rest of `attend`, after `project`. `real` is [case, report]."""
        queries, keys, values = projected
        attention, joined = self._mix(queries, keys, values, real, rules)
        joined = self.dropout(joined)
        return ContextOutput([layer(joined) for layer in self.classify_layers], attention, values)

    def forward_packed(self, embeddings: Tensor, real: Tensor) -> list[Tensor]:
        """`forward` with no work on padding: a row in and out for each true cell of `real` [case, report]."""
        x, rows = self.dropout(embeddings), (real.flatten().cumsum(dim=0) - 1).view_as(real)
        queries, keys, values = (each[:, rows].transpose(0, 1) for each in self.project(x))
        joined = self.dropout(self._mix(queries, keys, values, real, self.rules)[1][real])
        return [layer(joined) for layer in self.classify_layers]

    def logits_at(self, seen: Tensor, query: int, reports: int, task: int, rules: AttentionRules) -> Tensor:
        """One task's [case, class] at one of `reports`. `seen` [case, report, size] holds no masked one."""
        queries = project(self.q, seen[:, query, None], self.heads)
        keys, values = (project(layer, seen, self.heads) for layer in (self.k, self.v))
        attention = self.weigh(queries, keys, rules, query, reports)
        logits: Tensor = self.classify_layers[task]((attention @ values).flatten(1))
        return logits

    def project(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """[case, report, size] -> the queries, keys and values, as [case, head, report, size per head]."""
        queries, keys, values = (project(layer, x, self.heads) for layer in (self.q, self.k, self.v))
        return queries, keys, values

    def score(self, queries: Tensor, keys: Tensor, rules: AttentionRules) -> Tensor:
        """Before the softmax, as [case, head, query, key]."""
        alignment: nn.Module = self.alignment
        if rules.alignment and rules.alignment != self.alignment_name:
            alignment = make_alignment(rules.alignment, self.heads, self.head_size, self.positions)
        scores: Tensor = alignment(queries, keys)
        uniform = rules.uniform_heads
        return scores.masked_fill(self._among(uniform, scores), 0) if uniform else scores

    def weigh(
        self,
        queries: Tensor,
        keys: Tensor,
        rules: AttentionRules,
        first: int,
        reports: Tensor | int,
        allowed: Tensor | None = None,
    ) -> Tensor:
        """The attention of the reports from `first` on. The forward mask is in `allowed`, or in the keys."""
        scores = self.score(queries, keys, rules)
        allowed = torch.ones_like(scores, dtype=torch.bool) if allowed is None else allowed
        if not (rules.changed_heads or rules.blocked_cells):
            return self._pick_one(scores, allowed) if rules.hard else masked_softmax(scores, allowed)
        rows = torch.arange(first, first + scores.shape[2], device=scores.device)[:, None]
        columns = torch.arange(scores.shape[3], device=scores.device)
        for query, key in rules.blocked_cells:
            is_its_row = rows == query + reports * (query < 0)
            allowed = allowed & ~(is_its_row & (columns == key + reports * (key < 0)))
        allowed = allowed & ((rows == columns) | ~self._among(rules.self_only_heads, scores))
        allowed = allowed & ~self._among(rules.muted_heads, scores)
        soft = masked_softmax(scores, allowed)
        is_soft = self._among(rules.uniform_heads, scores)
        return soft.where(is_soft, self._pick_one(scores, allowed)) if rules.hard else soft

    def isolated_logits(self, values: Tensor, rules: AttentionRules) -> list[Tensor]:
        """`attend`'s logits if each report were a case by itself, which can only attend to itself."""
        if rules.muted_heads:
            values = values * ~self._among(rules.muted_heads, values)
        joined = values.transpose(1, 2).flatten(2)
        return [layer(joined) for layer in self.classify_layers]

    def logits_alone(self, embeddings: Tensor, heads: Sequence[int]) -> list[Tensor]:
        """Some of those classifiers' [report, class], straight from [report, size]."""
        values = nn.functional.elu(self.v(embeddings))
        return [self.classify_layers[head](values) for head in heads]

    def _mix(
        self, queries: Tensor, keys: Tensor, values: Tensor, real: Tensor, rules: AttentionRules
    ) -> tuple[Tensor, Tensor]:
        """The attention, and the heads' outputs joined as [case, report, width]."""
        allowed = real[:, None, :, None] & real[:, None, None, :]
        if rules.forward_mask:
            allowed = allowed.tril()
        attention = self.weigh(queries, keys, rules, 0, real.sum(dim=1)[:, None, None, None], allowed)
        return attention, (self.dropout(attention) @ values).transpose(1, 2).flatten(2)

    def _among(self, heads: frozenset[int], like: Tensor) -> Tensor:
        """[head, 1, 1]."""
        return like.new_tensor([head in heads for head in range(self.heads)], dtype=torch.bool)[:, None, None]

    def _pick_one(self, scores: Tensor, allowed: Tensor) -> Tensor:
        """Hard attention. In training it is a straight-through Gumbel-softmax sample."""
        if self.training:
            scores = scores - torch.empty_like(scores).exponential_().clamp_min(1e-20).log()
        soft = masked_softmax(scores, allowed)
        hard = torch.zeros_like(soft).scatter(-1, soft.argmax(dim=-1, keepdim=True), 1.0) * allowed
        return hard + (soft - soft.detach()) if self.training else hard


class ReportHeads(nn.Module):
    """The heads that answer for a report read alone, without the rest of its case."""

    def __init__(self, size: int, num_classes: Sequence[int] = ()) -> None:
        super().__init__()
        self.size = size
        self.classify_layers = nn.ModuleList()
        self.add_heads(num_classes)

    def add_heads(self, num_classes: Sequence[int]) -> None:
        self.classify_layers.extend(xavier_linear(self.size, classes) for classes in num_classes)

    def classify(self, embeddings: Tensor) -> list[Tensor]:
        """[report, size] -> each task's [report, class]."""
        return [layer(embeddings) for layer in self.classify_layers]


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
    """How a query scores a key. Each maps two [case, head, report, size] to [case, head, query, key]."""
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
