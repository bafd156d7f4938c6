"""Settles, from all of an input's dates, whether the day or the month comes first."""

import re
from array import array
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from casescope.readers.options import NeedsChoice
from casescope.readers.ordering import by_date
from casescope.readers.reading import ReadContext, Row
from casescope.text.dates import DAY_COUNT, When, parse_date
from casescope.wording import counted

_FORMS = {
    "Dates that are plain numbers were read as Excel's count of days.": DAY_COUNT,
    "Years of two digits were read as the last part of the date.": re.compile(r"\d\d?\W\d\d?\W\d\d\b"),
}
_DOTTED = re.compile(r"\d\d?\.\d")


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
