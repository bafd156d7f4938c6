"""Embeddings that are computed outside CaseScope: beforehand, or by the user's function."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Bools, Floats
from casescope.cases import Report
from casescope.devices.faults import slices
from casescope.devices.transfer import to_device
from casescope.encoders.protocol import Encoder, Reading
from casescope.errors import InputError, ModelError
from casescope.results import EMPTY_REPORT, WordScores
from casescope.text.words import span_array

_REPORTS_AT_ONCE = 1024
EmbedTexts = Callable[[list[str]], Any]
"""Gives an array, a tensor or nested lists of the shape [text, size]."""

_WORD = re.compile(r"\w+")
_TEXTS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class _OutsideEncoder(Encoder[Reading]):
    width: int
    device: torch.device = field(default=torch.device("cpu"))

    @property
    def size(self) -> int:
        return self.width

    def on(self, device: torch.device) -> Self:
        return replace(self, device=device)


class GivenEmbeddings(_OutsideEncoder[Floats]):
    """No encoder: the reports come with their embeddings."""

    kind = None

    @property
    def batch_length(self) -> int:
        return _REPORTS_AT_ONCE * self.width

    def read(self, report: Report) -> Floats:
        if report.embedding is None:
            raise ModelError(
                "The model is a case layer with no report encoder, so it reads no words. Give it report "
                "embeddings (--embeddings FILE.npy), or open it with its encoder (--encoder-file)."
            )
        with np.errstate(over="ignore"):
            embedding = np.asarray(report.embedding, dtype=np.float32)
        if embedding.shape != (self.width,):
            found = f"size {embedding.size}" if embedding.ndim == 1 else f"the shape {list(embedding.shape)}"
            raise InputError(
                f"The embeddings have {found}, but this model takes size {self.width}. Compute them with the "
                "encoder that it was trained on."
            )
        if not np.isfinite(embedding).all():
            raise InputError(f"The embedding of report {report.id} holds NaN or infinity. Compute it again.")
        return embedding

    def embed(self, readings: Sequence[Floats]) -> Tensor:
        return to_device(np.stack(readings), self.device)


@dataclass(frozen=True, eq=False)
class FunctionEncoder(_OutsideEncoder[str]):
    """Any Python callable from texts to vectors."""

    function: EmbedTexts = field(kw_only=True)
    kind = "function"
    batch_length = 200_000  # Characters.

    def read(self, report: Report) -> str:
        return report.text

    def embed(self, readings: Sequence[str]) -> Tensor:
        parts = [self._call(list(readings[part])) for part in slices(len(readings), _TEXTS_AT_ONCE)]
        return to_device(np.concatenate(parts), self.device)

    def warnings(self, reports: Sequence[Report], readings: Sequence[str]) -> tuple[str, ...]:
        return tuple("" if _WORD.search(text) else EMPTY_REPORT for text in readings)

    def word_scores(self, report: Report, pull: Tensor) -> WordScores:
        """A function has no gradient, so each word is deleted in turn."""
        text, direction = report.text, pull.cpu().numpy()
        spans = span_array(match.span() for match in _WORD.finditer(text))
        whole, scores = self._call([text]), np.zeros(len(spans), dtype=np.float32)
        for part in slices(len(spans), _TEXTS_AT_ONCE):
            shorter = [text[:start] + text[end:] for start, end in spans[part].tolist()]
            scores[part] = (whole - self._call(shorter)) @ direction
        return WordScores(spans, scores, np.zeros(len(spans), dtype=bool))

    def read_without(self, report: Report, removed: Bools) -> str:
        is_removed = iter(removed.tolist())
        return _WORD.sub(lambda word: "" if next(is_removed) else word[0], report.text)

    def settings(self) -> dict[str, Any]:
        name = getattr(self.function, "__qualname__", type(self.function).__qualname__)
        return {"encoder": {"kind": self.kind, "name": name}}

    def _call(self, texts: list[str]) -> Floats:
        with torch.no_grad():
            result = self.function(texts)
        try:
            rows = result.detach().float().cpu().numpy() if isinstance(result, Tensor) else result
            vectors = np.array(rows, np.float32)
        except (TypeError, ValueError):
            raise ModelError(
                f"The encoder function gave a {type(result).__name__} that is no dense array of numbers."
            ) from None
        if vectors.shape != (len(texts), self.width):
            raise ModelError(
                f"The encoder function gave the shape {list(vectors.shape)} for {len(texts)} text(s), but "
                f"this model takes a row of size {self.width} for each."
            )
        if not np.isfinite(vectors).all():
            raise ModelError("The encoder function gave NaN or infinity.")
        return vectors
