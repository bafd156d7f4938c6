"""Puts the reports of each case in order: by date, else by report number, else as they came."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from casescope.readers.dates import When, is_day_count, parse_date
from casescope.readers.imported import counted
from casescope.readers.options import NeedsChoice
from casescope.readers.request import Request

Reading = Mapping[str, When | None]
"""What each spelling in the date column means, read one way; None where it is no date."""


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


def natural_key(text: str) -> tuple[str | int, ...]:
    """Sorts doc10 after doc2."""
    parts = re.split(r"(\d{1,30})", text.casefold())
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts))


def by_number(drafts: Sequence[Draft]) -> list[Draft]:
    """Sorted by report number. A report that has none keeps its place."""
    numbered = [draft for draft in drafts if draft.order]
    try:
        values = {draft: _number(draft.order) for draft in numbered}
    except ValueError:
        values = {}
    if values and all(map(math.isfinite, values.values())):
        numbered.sort(key=values.__getitem__)
    else:
        numbered.sort(key=lambda draft: natural_key(draft.order))
    return _in_their_places(drafts, numbered)


def _number(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}(?:[,. ]\d{3})+", text):  # Thousands, not a fraction.
        return float(re.sub(r"\D", "", text))
    return float(text.replace(",", "."))


def by_date(drafts: Sequence[Draft], reading: Reading, level: int = 0) -> list[Draft]:
    """Sorted by year, then within a year by month, and so on. A date that says no more keeps its place."""
    parts = {draft: when[level] for draft in drafts if len(when := reading[draft.date] or ()) > level}
    if len(parts) < 2:
        return list(drafts)
    groups = groupby(sorted(parts, key=parts.__getitem__), key=parts.__getitem__)
    return _in_their_places(
        drafts, [d for _, same in groups for d in by_date(list(same), reading, level + 1)]
    )


def _in_their_places(drafts: Sequence[Draft], moved: list[Draft]) -> list[Draft]:
    if len(moved) == len(drafts):
        return moved
    movable, queue = set(moved), iter(moved)
    return [next(queue) if draft in movable else draft for draft in drafts]


class DateColumn:
    """Settles, from all of an input's dates, whether the day or the month comes first."""

    def __init__(
        self, request: Request, cases: Sequence[Sequence[Draft]], place: Callable[[int], str], *, final: bool
    ) -> None:
        """Unless `final`, the dates may stay ambiguous: more will follow, or they order nothing."""
        self._name, self._cases, self._place = request.name, cases, place
        self._drafts = [draft for drafts in cases for draft in drafts]
        self.notices: list[str] = []
        spellings = {draft.date for draft in self._drafts}
        self._month_first = {text: parse_date(text, False) for text in spellings}
        self._day_first = {text: parse_date(text, True) for text in spellings}
        self.style = ""
        """ "day first" or "month first", where the two differ."""
        self.reading: Reading = self._month_first
        if self._month_first != self._day_first:
            chosen = request.options.day_first
            day_first = self._settle(final) if chosen is None else chosen
            self.style = "day first" if day_first else "month first"
            self.reading = self._day_first if day_first else self._month_first
        self._describe(final)

    def unreadable(self) -> list[Draft]:
        return [draft for draft in self._drafts if self.reading[draft.date] is None]

    def _settle(self, final: bool) -> bool:
        needs_day = self._first_only_in(self._day_first, self._month_first)
        needs_month = self._first_only_in(self._month_first, self._day_first)
        if needs_day and needs_month and final:
            raise NeedsChoice(
                f"The dates of {self._name} disagree: {self._place(needs_day.number)} has the day first and "
                f"{self._place(needs_month.number)} the month. Correct them, or say which comes first.",
                "day_first",
            )
        if needs_day or needs_month:
            return needs_day is not None
        for drafts in self._cases if final else ():
            orders = zip(by_date(drafts, self._day_first), by_date(drafts, self._month_first), strict=True)
            if differing := next((one for one, other in orders if one is not other), None):
                raise NeedsChoice(
                    f"The dates of {self._name} fit both day-first and month-first, which order the case of "
                    f"{self._place(differing.number)} ({differing.date}) differently. Say which comes first.",
                    "day_first",
                )
        # No country writes month.day.year.
        dotted = any(re.match(r"\d\d?\.\d", text) for text in self._day_first)
        self.notices.append(
            f"The dates fit both day-first and month-first, and are shown as {'day' if dotted else 'month'}-"
            f"first.{' The order is the same either way.' if final else ''}"
        )
        return dotted

    def _first_only_in(self, reading: Reading, other: Reading) -> Draft | None:
        return next((d for d in self._drafts if reading[d.date] and other[d.date] is None), None)

    def _describe(self, final: bool) -> None:
        dates = [self.reading[draft.date] for draft in self._drafts]
        unreadable = self.unreadable()
        if final and len(unreadable) > sum(map(bool, dates)) and any(len(case) > 1 for case in self._cases):
            raise NeedsChoice(
                f"Most dates of {self._name} cannot be read, as in {self._place(unreadable[0].number)}. "
                "Write them as YYYY-MM-DD, or choose another date column or order.",
                "date_column",
            )
        if missing := sum(not when for when in dates):
            self.notices.append(f"The date is missing for {counted(missing, 'report')}, left in place.")
        if partial := sum(0 < len(when or ()) < 3 for when in dates):
            self.notices.append(f"The date is partial for {counted(partial, 'report')}.")
        if any(map(is_day_count, self.reading)):
            self.notices.append("Dates that are plain numbers were read as Excel's count of days.")
        if any(re.match(r"\d\d?\W\d\d?\W\d\d\b", text) for text in self.reading):
            self.notices.append("Years of two digits were read as the last part of the date.")
