"""Orders a case's reports by date, else by number, and settles whether the day or the month comes first."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeVar

from casescope.readers.options import NeedsChoice
from casescope.readers.reading import ReadContext, Row
from casescope.text.dates import DAY_COUNT, When, instant, parse_date
from casescope.wording import counted

T = TypeVar("T")
_DIGITS = re.compile(r"(\d{1,30})")
_FORMS = {
    "Dates that are plain numbers were read as Excel's count of days.": DAY_COUNT,
    "Years of two digits were read as the last part of the date.": re.compile(r"\d\d?\W\d\d?\W\d\d\b"),
}
_DOTTED = re.compile(r"\d\d?\.\d")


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


@lru_cache(maxsize=2**14)
def _both(text: str) -> tuple[When | None, When | None]:
    """Month first and day first. Every pair below is indexed by `day_first` too."""
    by_month = parse_date(text, False)
    return by_month, by_month if text[4:5] == "-" and text[:4].isdigit() else parse_date(text, True)


class DateStyle:
    def __init__(self, reading: ReadContext) -> None:
        self.day_first: bool | None = None
        """None where the two read alike."""
        self.is_guessed = False
        self._reading = reading
        self._unreadable = array("q"), array("q")
        self._lengths = Counter[int](), Counter[int]()
        self._first_to_need: dict[bool, int] = {}
        self._differ = self._orders_a_case = False
        self._reordered: Row | None = None
        self._examples: set[str] = set()

    def when(self, row: Row) -> When:
        return _both(row.date)[bool(self.day_first)] or ()

    def other_when(self, row: Row) -> When | None:
        return _both(row.date)[not self.day_first] if self.is_guessed else None

    def see(self, case: Sequence[Row]) -> None:
        differ = False
        for row in case:
            both = _both(row.date)
            differ = differ or both[0] != both[1]
            for style in (False, True):
                self._lengths[style][len(both[style] or ())] += 1
                if both[style] is None:
                    self._unreadable[style].append(row.number)
                elif both[style] and both[not style] is None:
                    self._first_to_need.setdefault(style, row.number)
            if len(self._examples) < 2**12:
                self._examples.add(row.date)
        self._differ, self._orders_a_case = self._differ or differ, self._orders_a_case or len(case) > 1
        if differ and self._reordered is None:
            by_month = by_date(case, lambda row: _both(row.date)[False])
            by_day = by_date(case, lambda row: _both(row.date)[True])
            moved = (one for one, other in zip(by_day, by_month, strict=True) if one is not other)
            self._reordered = next(moved, None)

    def settle(self, *, final: bool) -> bool:
        """Returns whether any date can be read. Unless `final`, the dates may stay ambiguous."""
        reading, chosen = self._reading, self._reading.options.day_first
        if self._differ:
            self.day_first = self._infer(final) if chosen is None else chosen
        unreadable, lengths = self._unreadable[bool(self.day_first)], self._lengths[bool(self.day_first)]
        readable = lengths.total() - lengths[0]
        if final and len(unreadable) > readable and self._orders_a_case:
            raise NeedsChoice(
                f"Most dates of {reading.name} cannot be read, as in {reading.place(unreadable[0])}. "
                "Write them as YYYY-MM-DD, or choose another date column or order.",
                "date_column",
            )
        if lengths[0]:
            reading.notice(f"The date is missing for {counted(lengths[0], 'report')}, left in place.")
        if partial := lengths[1] + lengths[2]:
            reading.notice(f"The date is partial for {counted(partial, 'report')}.")
        reading.notice(*(notice for notice, form in _FORMS.items() if any(map(form.match, self._examples))))
        for number in unreadable:
            reading.note(number, "doubtful", "has a date that cannot be read; kept without one")
        return readable > 0

    def _infer(self, final: bool) -> bool:
        reading, needs = self._reading, self._first_to_need
        if len(needs) == 2 and final:
            raise NeedsChoice(
                f"The dates of {reading.name} disagree: {reading.place(needs[True])} has the day first and "
                f"{reading.place(needs[False])} the month. Correct them, or say which comes first.",
                "day_first",
            )
        if needs:
            return True in needs
        if final and (row := self._reordered):
            raise NeedsChoice(
                f"The dates of {reading.name} fit both day-first and month-first, which order the case of "
                f"{reading.place(row.number)} ({row.date}) differently. Say which comes first.",
                "day_first",
            )
        # No country writes month.day.year.
        dotted, self.is_guessed = any(map(_DOTTED.match, self._examples)), True
        reading.notice(
            f"The dates fit both day-first and month-first, and are shown as {'day' if dotted else 'month'}-"
            f"first.{' The order is the same either way.' if final else ''}"
        )
        return dotted
