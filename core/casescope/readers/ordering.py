"""Puts the reports of a case in order: by date, else by report number, else as they came."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeVar

from casescope.text.dates import When, instant

T = TypeVar("T")
_DIGITS = re.compile(r"(\d{1,30})")


def natural_key(text: str) -> tuple[str | int, ...]:
    """Sorts doc10 after doc2."""
    parts = _DIGITS.split(text.casefold())
    parts[1::2] = map(int, parts[1::2])
    return tuple(parts)


def sort_in_place_of(items: Sequence[T], keys: Mapping[int, Any]) -> list[T]:
    """The items that have a key, sorted among themselves. The others keep their places."""
    moved = iter(sorted(keys, key=keys.__getitem__))
    return [items[next(moved)] if at in keys else item for at, item in enumerate(items)]


def by_number(items: Sequence[T], number_of: Callable[[T], str]) -> list[T]:
    numbers = {at: number for at, item in enumerate(items) if (number := number_of(item))}
    values = {at: _value(number) for at, number in numbers.items()}
    if all(map(math.isfinite, values.values())):
        return sort_in_place_of(items, values)
    return sort_in_place_of(items, {at: natural_key(number) for at, number in numbers.items()})


def _value(text: str) -> float:
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}(?:[,. ]\d{3})+", text)  # Thousands, not a fraction.
    try:
        return float(re.sub(r"\D", "", text) if is_grouped else text.replace(",", "."))
    except ValueError:
        return math.nan


def by_date(items: Sequence[T], when_of: Callable[[T], When | None]) -> list[T]:
    """A date that says no more keeps its place. Times are compared as instants, whatever their zones."""
    dated = [(when_of(item) or (), item) for item in items]
    is_alike = len({len(when) for when, _ in dated}) == 1
    dated = sorted(dated, key=itemgetter(0)) if is_alike else _by_calendar(dated, 0)
    instants = {at: instant(when) for at, (when, _) in enumerate(dated) if len(when) == 4}
    return [item for _, item in (sort_in_place_of(dated, instants) if instants else dated)]


def _by_calendar(dated: list[tuple[When, T]], level: int) -> list[tuple[When, T]]:
    """By year, then within a year by month, and so on."""
    parts = {at: when[level] for at, (when, _) in enumerate(dated) if len(when) > level}
    if len(parts) < 2:
        return dated
    groups = groupby(sorted(parts, key=parts.__getitem__), key=parts.__getitem__)
    moved = (each for _, same in groups for each in _by_calendar([dated[at] for at in same], level + 1))
    return [next(moved) if at in parts else each for at, each in enumerate(dated)]
