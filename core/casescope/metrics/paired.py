"""Statistics of two measurements on the same cases."""

from math import exp, lgamma, log, sqrt

import numpy as np

from casescope.arrays import Estimate, Floats
from casescope.metrics.classification import Z


def mcnemar_p_value(only_first: int, only_second: int) -> float:
    """Exact and two-sided: the chance of so uneven a split of the cases that only one gets right."""
    count = only_first + only_second
    tail = sum(
        exp(lgamma(count + 1) - lgamma(k + 1) - lgamma(count - k + 1) - count * log(2))
        for k in range(min(only_first, only_second) + 1)
    )
    return 1.0 if abs(only_first - only_second) <= 1 else min(1.0, 2 * tail)


def accuracy_change(gained: int, lost: int, cases: int) -> Estimate:
    """With Bonett and Price's (2012) interval, which keeps a width when no case changes."""
    up, down = (gained + 1) / (cases + 2), (lost + 1) / (cases + 2)
    reach = Z * sqrt((up + down - (up - down) ** 2) / (cases + 2))
    return Estimate((gained - lost) / cases, max(-1.0, up - down - reach), min(1.0, up - down + reach))


def rank_correlation(first: Floats, second: Floats) -> Floats:
    """Spearman's, along the last axis, with ties at their mean rank. NaN where either side is constant."""
    x, y = _centred_ranks(first), _centred_ranks(second)
    spread = np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))
    correlation: Floats = (x * y).sum(axis=-1) / np.where(spread > 0, spread, np.nan)
    return correlation


def mean_of(values: Floats, bound: float = np.inf) -> Estimate | None:
    """Of those that are not NaN, with the normal interval. One value says nothing of the others."""
    known = values[~np.isnan(values)]
    if not known.size:
        return None
    mean = float(known.mean())
    reach = Z * float(known.std(ddof=1)) / sqrt(known.size) if known.size > 1 else max(2, 2 * abs(mean))
    return Estimate(mean, max(-bound, mean - reach), min(bound, mean + reach))


def mean_correlation(values: Floats) -> Estimate | None:
    return mean_of(values, 1)


def _centred_ranks(values: Floats) -> Floats:
    """Doubled: how many values are lower, less how many are higher."""
    ranks: Floats = np.sign(values[..., :, None] - values[..., None, :]).sum(axis=-1, dtype=np.float64)
    return ranks
