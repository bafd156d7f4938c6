"""Adversarial training on word vectors (Miyato et al. 2017)."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor
from torch.nn.functional import normalize


@contextmanager
def pushed_uphill(vectors: Tensor, distance: float) -> Iterator[None]:
    """For a while, move `vectors` this far, all together, along the gradient that they hold."""
    values = vectors.detach()
    kept = values.clone()
    if vectors.grad is not None:
        values.add_(normalize(vectors.grad.flatten(), dim=0).view_as(values), alpha=distance)
    try:
        yield
    finally:
        values.copy_(kept)
