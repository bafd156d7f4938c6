"""Perplexity: among how many equally likely choices a model is, in effect, guessing."""

import math
from collections.abc import Iterable
from typing import SupportsFloat

from casescope.errors import InputError

# Wide enough for a float32 softmax over many classes, or for probabilities rounded to print.
_SUM_TOLERANCE = 1e-3


def distribution_perplexity(probabilities: Iterable[SupportsFloat]) -> float:
    """2 to the entropy of one distribution: 1 for certainty, k for k equally likely outcomes."""
    values = _checked(probabilities)
    total = math.fsum(values)
    if abs(total - 1) > _SUM_TOLERANCE:
        raise InputError(f"A distribution sums to 1, but these probabilities sum to {total:.6g}.")
    shares = [value / total for value in values if value > 0]
    return math.exp2(-math.fsum(share * math.log2(share) for share in shares))


def text_perplexity(token_probabilities: Iterable[SupportsFloat]) -> float:
    """2 to the mean surprisal of a text's tokens. It is infinite if any token has probability 0."""
    bits = surprisals(token_probabilities)
    try:
        return math.exp2(math.fsum(bits) / len(bits))
    except OverflowError:
        return math.inf


def surprisals(token_probabilities: Iterable[SupportsFloat]) -> list[float]:
    """Each token's -log2 p, in bits. An infinite one shows which token made a perplexity infinite."""
    return [abs(math.log2(value)) if value > 0 else math.inf for value in _checked(token_probabilities)]


def _checked(probabilities: Iterable[SupportsFloat]) -> list[float]:
    values = [float(probability) for probability in probabilities]
    if not values:
        raise InputError("Perplexity needs at least one probability.")
    for position, value in enumerate(values, 1):
        if not 0 <= value <= 1:
            raise InputError(f"Probabilities lie between 0 and 1, but number {position} is {value}.")
    return values
