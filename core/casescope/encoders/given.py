"""No encoder: the reports come with their embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Floats
from casescope.cases import Report
from casescope.devices.transfer import to_device
from casescope.encoders.protocol import Encoder
from casescope.errors import InputError, ModelError

_REPORTS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class GivenEmbeddings(Encoder[Floats]):
    width: int
    device: torch.device = field(default=torch.device("cpu"))
    kind = None

    @property
    def size(self) -> int:
        return self.width

    @property
    def batch_length(self) -> int:
        return _REPORTS_AT_ONCE * self.width

    def on(self, device: torch.device) -> Self:
        return replace(self, device=device)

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
