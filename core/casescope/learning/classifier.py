"""A change to one task's classifier, held near the original, and cross-validated."""

from typing import NamedTuple

import torch
from torch import Tensor

from casescope.progress import Resumable

FOLDS = 5
PENALTIES = (30.0, 10.0, 3.0, 1.0)
"""Strongest first: each fit starts from the one before."""
_STEPS, _ITERATIONS_PER_STEP = 4, 4
# The strongest penalty with this share of the best gain is taken: it disturbs other kinds of report least.
_NEARLY_BEST = 0.9
# A gain is clear if more cases are right, and log-loss falls by many standard errors. Accuracy alone is too
# noisy on a few hundred cases, but if it rises by this share and number, fewer standard errors will do.
_MANY_ERRORS, _FEWER_ERRORS, _LEAST_SHARE, _FEWEST_CASES = 3.3, 2.5, 0.015, 3


class Adjusted(NamedTuple):
    weight: Tensor
    bias: Tensor
    """Both are to be added to the classifier's."""
    held_out: Tensor
    """[case, class]: logits from fits, and a penalty, that did not see the case's fold."""


def adjust(
    inputs: Tensor, logits: Tensor, truth: Tensor, folds: Tensor, protected: int | None = None
) -> Resumable[Adjusted | None]:
    """From [case, width] and [case, class]. None if no penalty gains clearly.

    No change is made that finds fewer cases of the `protected` class.
    """
    # Only the labels' classes move, and only with how a case differs from the others: a shift of them all
    # would follow these cases to every other kind of report.
    classes, centre = torch.unique(truth), inputs.mean(dim=0)
    if int((truth.bincount() >= _FEWEST_CASES).sum()) < 2:
        return None  # Cases of one class would only teach it to give that class to all.
    spread = (inputs - centre).square().sum(dim=1).mean().sqrt().clamp_min(1e-6)
    features, rows = (inputs - centre) / spread, torch.arange(len(truth), device=truth.device)
    fits = yield from _fit(features, logits, truth, classes, folds)
    tried = logits.repeat(len(PENALTIES), 1, 1)
    tried[:, :, classes] += torch.stack([(features @ each[:FOLDS])[folds, rows] for each in fits])

    gains = tried.log_softmax(dim=2)[:, rows, truth] - logits.log_softmax(dim=1)[rows, truth]
    fixes = (tried.argmax(dim=2) == truth).int() - (logits.argmax(dim=1) == truth).int()
    # Nor does a fold have a say in its own penalty.
    others = [folds != fold for fold in range(FOLDS)]
    penalties = torch.stack([_penalty(gains[:, each], fixes[:, each]) for each in others])[folds]
    held_out = tried[penalties, rows]
    if not _is_clear(gains[penalties, rows], int(fixes[penalties, rows].sum())):
        return None
    if protected is not None and _hits(held_out, truth, protected) < _hits(logits, truth, protected):
        return None
    weight = logits.new_zeros(logits.shape[1], inputs.shape[1])
    weight[classes] = fits[int(_penalty(gains, fixes))][FOLDS].T / spread
    return Adjusted(weight, -weight @ centre, held_out)


def _fit(
    features: Tensor, logits: Tensor, truth: Tensor, classes: Tensor, folds: Tensor
) -> Resumable[list[Tensor]]:
    """For each penalty, [fit, width, class]: a fit without each fold, and then one with every case."""
    counts = (folds != torch.arange(FOLDS + 1, device=folds.device)[:, None]).float()
    others = logits.index_fill(1, classes, torch.finfo(logits.dtype).min).logsumexp(dim=1)
    own, is_true = logits[:, classes], truth[:, None] == classes
    change = features.new_zeros(FOLDS + 1, features.shape[1], len(classes), requires_grad=True)
    fits = []
    for penalty in PENALTIES:
        optimizer = torch.optim.LBFGS(
            [change], max_iter=_ITERATIONS_PER_STEP, history_size=8, line_search_fn="strong_wolfe"
        )

        def loss(penalty: float = penalty) -> Tensor:
            moved, change.grad = own + features @ change, None
            losses = moved.logsumexp(dim=2).logaddexp(others) - (moved * is_true).sum(dim=2)
            total = (losses * counts).sum() + penalty / 100 * change.square().sum()
            torch.autograd.backward(total)
            return total

        for _ in range(_STEPS):
            optimizer.step(loss)  # type: ignore[no-untyped-call]
            yield 0, 0
        fits.append(change.detach().clone())
    return fits


def _penalty(gains: Tensor, fixes: Tensor) -> Tensor:
    """From [penalty, case]. A sure mistake can lose most of its log-loss and still be made."""
    totals, fixed = gains.sum(dim=1), fixes.sum(dim=1)
    is_near = totals >= _NEARLY_BEST * totals.max()
    return (is_near & (fixed >= _NEARLY_BEST * (fixed * is_near).max())).float().argmax()


def _is_clear(gains: Tensor, more: int) -> bool:
    errors = _FEWER_ERRORS if more >= max(_FEWEST_CASES, _LEAST_SHARE * len(gains)) else _MANY_ERRORS
    return more > 0 and float(gains.mean() * len(gains) ** 0.5) > errors * float(gains.std())


def _hits(logits: Tensor, truth: Tensor, label: int) -> int:
    return int(((logits.argmax(dim=1) == label) & (truth == label)).sum())
