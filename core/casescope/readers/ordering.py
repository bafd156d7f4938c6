"""Puts the reports of each case in order: by date, else by report number, else as they came."""

import math
import re
from array import array
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import groupby
from typing import TypeVar

from casescope.readers.dates import When, is_day_count, parse_date
from casescope.readers.imported import counted
from casescope.readers.options import NeedsChoice
from casescope.readers.request import Request

T = TypeVar("T")


@dataclass(slots=True, eq=False)
class Draft:
    """A report as its reader found it, before cases are formed."""

    number: int
    """Of its row, message or file, from 1."""
    row: int
    text: str = field(repr=False)
    case: tuple[str, ...] = ()
    """Empty for a report that is a case of its own."""
    id: str = ""
    date: str = ""
    """As written."""
    order: str = ""
    title: str = ""
    split: str = ""
    patient: str = ""
    tumour: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    cells: tuple[str, ...] = field(default=(), repr=False)
    is_case_made_up: bool = False
    """`case` means nothing outside this input."""
    serial: int = 0
    """Its place among all that the reader found."""


def natural_key(text: str) -> tuple[str | int, ...]:
    """Sorts doc10 after doc2."""
    parts = re.split(r"(\d{1,30})", text.casefold())
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts))


def by_number(items: Sequence[T], number_of: Callable[[T], str]) -> list[T]:
    """Sorted by report number. A report that has none keeps its place."""
    numbers = {at: number for at, item in enumerate(items) if (number := number_of(item))}
    try:
        values = {at: _number(number) for at, number in numbers.items()}
    except ValueError:
        values = {}
    if values and all(map(math.isfinite, values.values())):
        moved = sorted(numbers, key=values.__getitem__)
    else:
        moved = sorted(numbers, key=lambda at: natural_key(numbers[at]))
    return _in_their_places(items, numbers, [items[at] for at in moved])


def _number(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}(?:[,. ]\d{3})+", text):  # Thousands, not a fraction.
        return float(re.sub(r"\D", "", text))
    return float(text.replace(",", "."))


def by_date(items: Sequence[T], when_of: Callable[[T], When | None], level: int = 0) -> list[T]:
    """Sorted by year, then within a year by month, and so on. A date that says no more keeps its place."""
    parts = {at: when[level] for at, item in enumerate(items) if len(when := when_of(item) or ()) > level}
    if len(parts) < 2:
        return list(items)
    groups = groupby(sorted(parts, key=parts.__getitem__), key=parts.__getitem__)
    moved = [item for _, same in groups for item in by_date([items[at] for at in same], when_of, level + 1)]
    return _in_their_places(items, parts, moved)


def _in_their_places(items: Sequence[T], places: Container[int], moved: list[T]) -> list[T]:
    queue = iter(moved)
    return [next(queue) if at in places else item for at, item in enumerate(items)]


class _Reading:
    """An input's dates, read with the day first or with the month first."""

    def __init__(self, day_first: bool) -> None:
        self._parse = lru_cache(maxsize=2**14)(partial(parse_date, day_first=day_first))
        self.unreadable = array("q")
        """The numbers of those rows."""
        self.whole = self.partial = self.missing = 0
        self.first_to_need_it: int | None = None

    def when(self, draft: Draft) -> When | None:
        return self._parse(draft.date)

    def see(self, draft: Draft, when: When | None, other: When | None) -> None:
        if when is None:
            self.unreadable.append(draft.number)
        elif when and other is None and self.first_to_need_it is None:
            self.first_to_need_it = draft.number
        self.missing += not when
        self.partial += 0 < len(when or ()) < 3
        self.whole += len(when or ()) >= 3


class DateColumn:
    """Settles, from all of an input's dates, whether the day or the month comes first."""

    def __init__(self, request: Request, place: Callable[[int], str]) -> None:
        self._name, self._place = request.name, place
        self._month_first, self._day_first = _Reading(day_first=False), _Reading(day_first=True)
        self._chosen = request.options.day_first
        self._differ = self._orders_a_case = False
        self._reordered: Draft | None = None
        self._forms: set[str] = set()
        self.notices: list[str] = []
        self.day_first: bool | None = None
        """None where the two read alike."""
        self.is_guessed = False

    @property
    def reading(self) -> _Reading:
        return self._day_first if self.day_first else self._month_first

    def other_when(self, draft: Draft) -> When | None:
        other = self._month_first if self.day_first else self._day_first
        return other.when(draft) if self.is_guessed else None

    def see(self, drafts: Sequence[Draft]) -> None:
        """One case's reports."""
        differ = False
        for draft in drafts:
            by_month, by_day = self._month_first.when(draft), self._day_first.when(draft)
            self._month_first.see(draft, by_month, by_day)
            self._day_first.see(draft, by_day, by_month)
            differ = differ or by_month != by_day
            self._forms |= _forms(draft.date)
        self._differ, self._orders_a_case = self._differ or differ, self._orders_a_case or len(drafts) > 1
        if differ and self._reordered is None:
            orders = zip(
                by_date(drafts, self._day_first.when), by_date(drafts, self._month_first.when), strict=True
            )
            self._reordered = next((one for one, other in orders if one is not other), None)

    def settle(self, *, final: bool) -> None:
        """Unless `final`, the dates may stay ambiguous: more will follow, or they order nothing."""
        if self._differ:
            self.day_first = self._infer(final) if self._chosen is None else self._chosen
        reading = self.reading
        if final and len(reading.unreadable) > reading.whole + reading.partial and self._orders_a_case:
            raise NeedsChoice(
                f"Most dates of {self._name} cannot be read, as in {self._place(reading.unreadable[0])}. "
                "Write them as YYYY-MM-DD, or choose another date column or order.",
                "date_column",
            )
        if reading.missing:
            self.notices.append(
                f"The date is missing for {counted(reading.missing, 'report')}, left in place."
            )
        if reading.partial:
            self.notices.append(f"The date is partial for {counted(reading.partial, 'report')}.")
        if "day count" in self._forms:
            self.notices.append("Dates that are plain numbers were read as Excel's count of days.")
        if "short year" in self._forms:
            self.notices.append("Years of two digits were read as the last part of the date.")

    def _infer(self, final: bool) -> bool:
        needs_day, needs_month = self._day_first.first_to_need_it, self._month_first.first_to_need_it
        if needs_day and needs_month and final:
            raise NeedsChoice(
                f"The dates of {self._name} disagree: {self._place(needs_day)} has the day first and "
                f"{self._place(needs_month)} the month. Correct them, or say which comes first.",
                "day_first",
            )
        if needs_day or needs_month:
            return needs_day is not None
        if final and (differing := self._reordered):
            raise NeedsChoice(
                f"The dates of {self._name} fit both day-first and month-first, which order the case of "
                f"{self._place(differing.number)} ({differing.date}) differently. Say which comes first.",
                "day_first",
            )
        # No country writes month.day.year.
        dotted, self.is_guessed = "dotted" in self._forms, True
        self.notices.append(
            f"The dates fit both day-first and month-first, and are shown as {'day' if dotted else 'month'}-"
            f"first.{' The order is the same either way.' if final else ''}"
        )
        return dotted


@lru_cache(maxsize=2**14)
def _forms(text: str) -> frozenset[str]:
    found = {
        "day count": is_day_count(text),
        "short year": re.match(r"\d\d?\W\d\d?\W\d\d\b", text),
        "dotted": re.match(r"\d\d?\.\d", text),
    }
    return frozenset(name for name, applies in found.items() if applies)
