"""A transformer behind the protocol. A long report is read in windows, whose vectors are averaged."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from casescope.arrays import Bools, Floats, Ints
from casescope.cases import Report
from casescope.devices.faults import BatchLimit
from casescope.devices.transfer import to_device
from casescope.encoders.protocol import TokenEncoder, placed
from casescope.errors import ModelError
from casescope.model_info import POOLINGS, Pooling
from casescope.results import EMPTY_REPORT, WordScores

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

_CPU_TOKENS_AT_ONCE, _GPU_TOKENS_AT_ONCE = 1024, 32_768
_PASSES_IN_A_BATCH = 8


@dataclass(frozen=True, kw_only=True)
class TransformerSettings:
    config: dict[str, Any] = field(repr=False)
    """The folder's config.json."""
    pooling: Pooling
    normalize: bool
    """Scale each report's embedding to length 1."""
    window: int
    """The most tokens in one pass, the special ones included."""
    max_tokens: int
    """The encoder reads this many tokens of a report."""

    def __post_init__(self) -> None:
        sizes = (self.window, self.max_tokens)
        if self.pooling not in POOLINGS or not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError("the transformer's pooling or a length limit is of the wrong kind")


@dataclass(frozen=True, eq=False)
class TransformerEncoder(TokenEncoder):
    """A reading is the report's token ids, with unread ones and without special ones."""

    options: TransformerSettings
    tokenizer: "Tokenizer" = field(repr=False)
    net: Any = field(repr=False)
    heads: nn.ModuleList = field(default_factory=nn.ModuleList, repr=False)
    kind = "transformer"

    def __post_init__(self) -> None:
        self.net.eval().requires_grad_(False)
        self.heads.requires_grad_(False)

    @property
    def size(self) -> int:
        return int(self.net.config.hidden_size)

    @property
    def batch_length(self) -> int:
        return _PASSES_IN_A_BATCH * self._tokens_at_once.size

    def on(self, device: torch.device) -> Self:
        return replace(self, net=placed(self.net, device), heads=placed(self.heads, device))

    def read(self, report: Report) -> Ints:
        return np.array(self._tokens(report).ids, dtype=np.int32)

    @torch.no_grad()
    def embed(self, readings: Sequence[Ints]) -> Tensor:
        means = self._means(readings)
        return normalize(means, dim=1) if self.options.normalize else means

    def alone_logits(self, embeddings: Tensor) -> list[Tensor]:
        return [layer(embeddings) for layer in self.heads]

    def warnings(self, reports: Sequence[Report], readings: Sequence[Ints]) -> tuple[str, ...]:
        return tuple(self._warning(len(ids)) for ids in readings)

    def word_scores(self, report: Report, pull: Tensor) -> WordScores:
        """A word's score is the sum of its tokens'."""
        tokens = self._tokens(report)
        ids = np.array(tokens.ids, dtype=np.int32)
        scores = self._token_scores(ids, pull)
        word_of = self._word_of_each(tokens)
        offsets = np.array(tokens.offsets, dtype=np.int64).reshape(-1, 2)[: len(word_of)]
        firsts = np.flatnonzero(np.diff(word_of, prepend=-1))
        lasts = np.flatnonzero(np.diff(word_of, append=-1))
        spans = np.stack([offsets[firsts, 0], offsets[lasts, 1]], axis=1)
        unknown = np.bincount(word_of, ids[: len(word_of)] == self._unknown_id) > 0
        unread_from = int(spans[-1, 1]) if len(ids) > len(word_of) else None
        return WordScores(spans, np.bincount(word_of, scores).astype(np.float32), unknown, unread_from)

    def read_without(self, report: Report, removed: Bools) -> Ints:
        tokens = self._tokens(report)
        word_of = self._word_of_each(tokens)
        kept: Ints = np.array(tokens.ids[: len(word_of)], dtype=np.int32)[~removed[word_of]]
        return kept

    def refitted(
        self, heads: nn.ModuleList, training: Sequence[Sequence[Ints]], validation: Sequence[Sequence[Ints]]
    ) -> Self:
        return replace(self, heads=heads)

    def settings(self) -> dict[str, Any]:
        tokenizer = json.loads(self.tokenizer.to_str())
        return {"encoder": {"kind": self.kind, **asdict(self.options)}, "tokenizer": tokenizer}

    def weights(self) -> dict[str, Tensor]:
        weights: dict[str, Tensor] = self.net.state_dict(prefix="transformer.")
        return weights | self.heads.state_dict(prefix="classify_layers.")

    @cached_property
    def _tokens_at_once(self) -> BatchLimit:
        return BatchLimit(_CPU_TOKENS_AT_ONCE if self.net.device.type == "cpu" else _GPU_TOKENS_AT_ONCE)

    @cached_property
    def _special(self) -> tuple[Ints, Ints]:
        """The ids that go before and after a window, such as [CLS] and [SEP]."""
        sample = self.tokenizer.encode("a")
        own = np.flatnonzero(np.array(sample.special_tokens_mask) == 0)
        ids = np.array(sample.ids, dtype=np.int64)
        return ids[: own[0]], ids[own[-1] + 1 :]

    @cached_property
    def _unknown_id(self) -> int | None:
        token = getattr(self.tokenizer.model, "unk_token", None)
        return self.tokenizer.token_to_id(token) if token else None

    def _warning(self, tokens: int) -> str:
        if tokens > (limit := self.options.max_tokens):
            return f"The model read only the first {limit:,} of {tokens:,} tokens."
        return "" if tokens else EMPTY_REPORT

    def _tokens(self, report: Report) -> "Encoding":
        # The tokenizer refuses a lone surrogate. One character stands in for it, so the offsets hold.
        text = report.text.encode(errors="replace").decode()
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _word_of_each(self, tokens: "Encoding") -> Ints:
        """For each token that is read, its word's number: 0, 0, 1, ..."""
        words = np.array(tokens.word_ids[: self.options.max_tokens], dtype=np.int64)
        return np.unique(words, return_inverse=True)[1]

    def _windows(self, ids: Ints) -> list[tuple[Ints, float]]:
        """Each with its share of the report. They are about equally long, so none is a stub."""
        read, room = ids[: self.options.max_tokens], self.options.window - sum(map(len, self._special))
        parts = np.array_split(read, max(1, -(-len(read) // room)))
        return [(part, max(1, len(part)) / max(1, len(read))) for part in parts]

    def _means(self, readings: Sequence[Ints]) -> Tensor:
        windows = [(row, *window) for row, ids in enumerate(readings) for window in self._windows(ids)]
        windows.sort(key=lambda window: -len(window[1]))
        device = self.net.device

        def add_up(tokens_at_once: int) -> Tensor:
            means, start = torch.zeros(len(readings), self.size, device=device), 0
            while start < len(windows):
                count = max(1, tokens_at_once // (len(windows[start][1]) + 2))
                rows, parts, shares = zip(*windows[start : start + count], strict=True)
                vectors = self._pool(*self._padded(parts)) * means.new_tensor(shares)[:, None]
                means.index_add_(0, to_device(np.array(rows), device), vectors)
                start += count
            return means

        return self._tokens_at_once.run(add_up)

    def _padded(self, windows: Sequence[Ints]) -> tuple[Tensor, Tensor]:
        """[window, token] ids with the special ones, and which of them are no padding."""
        before, after = self._special
        lengths = np.array([len(before) + len(window) + len(after) for window in windows])
        present = np.arange(max(1, lengths.max())) < lengths[:, None]
        ids = np.full(present.shape, self.options.config.get("pad_token_id") or 0, dtype=np.int64)
        ids[present] = np.concatenate([part for window in windows for part in (before, window, after)])
        return to_device(ids, self.net.device), to_device(present, self.net.device)

    def _run(self, present: Tensor, **inputs: Any) -> Any:
        return self.net(attention_mask=present.long(), return_dict=True, **inputs)

    def _pool(self, ids: Tensor, present: Tensor) -> Tensor:
        states: Tensor = self._run(present, input_ids=ids).last_hidden_state
        if self.options.pooling == "cls":
            return states[:, 0]
        return (states * present[..., None]).sum(dim=1) / present.sum(dim=1, keepdim=True).clamp_min(1)

    @torch.enable_grad()
    def _token_scores(self, ids: Ints, pull: Tensor) -> Floats:
        """One window at a time, so that a long report needs no more memory than a short one.

        Not gradient x input: deleting the words that it ranks first does no more than chance here.
        """
        mean = self._means([ids])[0].requires_grad_()
        if self.options.normalize:
            (pull,) = torch.autograd.grad(normalize(mean, dim=0) @ pull, mean)
        scores, skipped = [], len(self._special[0])
        for window, share in self._windows(ids):
            tokens, present = self._padded([window])
            if self.options.pooling == "cls":
                of_window = self._attention_times_gradient(tokens, present, pull)
            else:
                states = self._run(present, input_ids=tokens).last_hidden_state[0]
                of_window = (states - mean) @ pull / len(states)
            scores.append(share * of_window[skipped : skipped + len(window)].detach())
        return torch.cat(scores).cpu().numpy()

    def _attention_times_gradient(self, tokens: Tensor, present: Tensor, pull: Tensor) -> Tensor:
        """For each token, over all the attention that it receives."""
        vectors = self.net.get_input_embeddings()(tokens).requires_grad_()
        output = self._run(present, inputs_embeds=vectors, output_attentions=True)
        maps = output.attentions or ()
        if not maps or any(each.shape[2:] != (tokens.shape[1],) * 2 for each in maps):
            raise ModelError("This transformer gives no full attention maps, so its words cannot be scored.")
        gradients = torch.autograd.grad(output.last_hidden_state[0, 0] @ pull, maps)
        products = [(a * g).sum(dim=(0, 1, 2)) for a, g in zip(maps, gradients, strict=True)]
        return torch.stack(products).sum(dim=0)
