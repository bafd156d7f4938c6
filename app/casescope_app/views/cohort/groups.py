"""Folding a long list of codes into as many rows as a plot can show."""

from collections.abc import Sequence

import numpy as np

from casescope.arrays import Ints


def fold(names: Sequence[str], counts: Ints, most: int) -> tuple[list[str], Ints]:
    """The names of at most `most` groups, commonest first and the rest last, and each name's group."""
    order = np.argsort(-counts, kind="stable")
    groups = [names[index] for index in order[:most]]
    if len(names) > most:
        groups[-1] = f"{len(names) - most + 1:,} others"
    return groups, np.minimum(np.argsort(order), most - 1)
