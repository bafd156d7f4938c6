"""Gathers the reports that a reader finds into cases, and keeps account of what was odd."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from casescope import limits
from casescope.cases import Case, Origin, Report
from casescope.errors import InputError
from casescope.readers.dates import format_date
from casescope.readers.imported import Import, Layout, NoteKind, RowNote, counted
from casescope.readers.options import NeedsChoice
from casescope.readers.ordering import DateColumn, Draft, by_date, by_number
from casescope.readers.request import Request
from casescope.readers.spool import Spool

BLANK = "is blank"
"""The reason for skipping a row that held nothing to lose."""
_STEP = 256
_NUMBER = attrgetter("order")
_ARRIVAL = attrgetter("number", "row")  # HL7 files some of its reports late.
_CASES_COUNTED_AT_ONCE = 20_000


class TooManyInCase(InputError):
    """In a table, this mostly means that the wrong column identifies the case."""


class Collector:
    def __init__(self, request: Request, unit: str, place: Callable[[int], str] | None = None) -> None:
        """The input is made of numbered `unit`s, such as rows. `place` gives one a better name than that."""
        self.request, self._unit = request, unit
        self.place = place or (lambda number: f"{unit} {number}")
        self.notices: list[str] = []
        self._spool = Spool()
        self._recent_sizes: Counter[tuple[str, ...]] = Counter()
        self._is_numbered = self._is_dated = False
        self._unnumbered = 0
        self._left_out: set[int] = set()
        self._notes: list[RowNote] = []
        self._count = self._characters = 0

    @property
    def has_enough(self) -> bool:
        """A preview can stop here."""
        return self.request.head is not None and self._count >= self.request.head

    def note(self, number: int, kind: NoteKind, reason: str) -> None:
        self._notes.append(RowNote(number, self.place(number), kind, reason))

    def advance(self, share_read: float) -> None:
        self.request.advance(0.9 * share_read)
        self.request.check_size(self._characters, share_read)

    def add(self, draft: Draft, why_empty: str = "has no text") -> None:
        if "\r" in draft.text:
            draft.text = draft.text.replace("\r\n", "\n").replace("\r", "\n")
        if len(draft.text) > limits.MAX_REPORT_CHARACTERS:
            raise self.request.too_long(self.place(draft.number))
        if not draft.text or draft.text.isspace():
            self.note(draft.number, "empty", f"{why_empty}; kept as an empty report")
        self._count += 1
        self._characters += len(draft.text)
        self.request.check_count(self._count)
        self._is_numbered, self._is_dated = (
            self._is_numbered or bool(draft.order),
            self._is_dated or bool(draft.date),
        )
        self._spool.append(draft)
        if draft.case:
            # Enough to refuse a wrong case column at once. `finish` counts every case in full.
            if len(self._recent_sizes) > _CASES_COUNTED_AT_ONCE:
                self._recent_sizes.clear()
            self._recent_sizes[draft.case] += 1
            self._check_size(draft, self._recent_sizes[draft.case])

    def finish(self, layout: Layout) -> Import:
        if not self._count:
            why = f" ({self._notes[0].place}: {self._notes[0].reason})" if self._notes else ""
            raise InputError(f"{self.request.name} holds no reports{why}. Check that it is the right input.")
        wanted = self.request.options.order_by
        if (wanted == "number" and not self._is_numbered) or (wanted == "date" and not self._is_dated):
            raise NeedsChoice(
                f"{self.request.name} has no report {wanted}s. Choose their column, or another order.",
                "order_by",
            )
        dates = DateColumn(self.request, self.place)
        cases = _Cases(
            self._spool,
            dates,
            self._is_numbered and wanted != "row",
            wanted in (None, "date"),
            self._unit == "file",
            self._left_out,
        )
        self._survey(cases)
        order = self._settle_order(cases)
        self.request.advance(1)
        notes = tuple(sorted(self._notes, key=lambda note: note.number))
        if lost := sum(note.kind == "skipped" and note.reason != BLANK for note in notes):
            self.notices.append(f"{counted(lost, self._unit)} gave no report.")
        return Import(
            self.request.name,
            cases,
            cases.count,
            self._count - len(self._left_out),
            layout,
            order,
            tuple(self.notices),
            notes,
            complete=not self.has_enough,
            day_first=dates.day_first,
            is_day_first_guessed=dates.is_guessed,
        )

    def _check_size(self, draft: Draft, size: int) -> None:
        if size > limits.MAX_REPORTS_PER_CASE:
            raise TooManyInCase(
                f"{self.request.name}: the case of {self.place(draft.number)} has more than "
                f"{limits.MAX_REPORTS_PER_CASE:,} reports, which is the limit. Check what identifies a case."
            )

    def _survey(self, cases: "_Cases") -> None:
        """One pass, which keeps two hashes for each case. Only those that may clash are read again."""
        cases.count = count = self._spool.group()
        names, likenesses = array("q"), array("q")
        for drafts in self._spool.cases():
            if len(names) % _STEP == 0:
                self.request.advance(0.9 + 0.1 * len(names) / count)
            self._check_size(drafts[-1], len(drafts))
            first = (drafts := self._without_repeats(drafts))[0]
            self._unnumbered += sum(not draft.order for draft in drafts)
            if self._is_dated:
                cases.dates.see(by_number(drafts, _NUMBER) if cases.is_by_number else drafts)
            if len(splits := _splits(drafts)) > 1:
                self.note(
                    first.number, "doubtful", f"its case has rows in several splits; counted as {splits[0]}"
                )
            names.append(hash(_numbered_namesake(_name(first))))
            likenesses.append(hash(_likeness(first) or first.id or first.text))

        similar = [self._spool.case(number)[0] for number in _repeated(likenesses)]
        loners = [draft for draft in similar if not draft.case]
        cases.count -= len(loners) - len(self._without_repeats(loners))
        keyed = [_likeness(draft) for draft in similar if draft.case]
        if alike := len(keyed) - len(set(keyed)):
            self.notices.append(
                f"{counted(alike, 'case id')} differing from another only in leading zeros or capitals: "
                "kept apart."
            )
        namesakes = {
            number: _name(kept[0])
            for number in _repeated(names)
            if (kept := cases.kept(self._spool.case(number)))
        }
        cases.renamed = dict(zip(namesakes, distinct(namesakes.values()), strict=True))

    def _without_repeats(self, drafts: list[Draft]) -> list[Draft]:
        if len(drafts) == 1:
            return drafts
        drafts.sort(key=_ARRIVAL)
        kept: list[Draft] = []
        contents: dict[tuple[str, str, str, str], Draft] = {}
        ids: dict[str, Draft] = {}
        for draft in drafts:
            twin = contents.setdefault((draft.id, draft.order, draft.date, draft.text), draft)
            named = draft.id or (draft.order if draft.case else "")
            namesake = ids.setdefault(named, draft)
            if twin is not draft and named and twin.labels == draft.labels:
                self.note(
                    draft.number, "repeated", f"is the same report as {self.place(twin.number)}; left out"
                )
                self._left_out.add(draft.serial)
                continue
            if namesake is not draft and named:
                shared = f"has the report {'id' if draft.id else 'number'} of {self.place(namesake.number)}"
                self.note(draft.number, "repeated", f"{shared} but differs from it; both are kept")
            elif twin is not draft and draft.text.strip():
                # Without an id, nothing says that these are not two reports in the same words.
                self.note(
                    draft.number, "repeated", f"has the text of {self.place(twin.number)}; both are kept"
                )
            kept.append(draft)
        return kept

    def _settle_order(self, cases: "_Cases") -> str:
        """Returns it in words."""
        order, dates = "file name" if self._unit == "file" else self._unit, cases.dates
        if cases.is_by_number:
            order = "report number"
            if self._unnumbered:
                self.notices.append(
                    f"The report number is missing for {counted(self._unnumbered, 'report')}."
                )
        if not self._is_dated:
            return order
        dates.settle(final=cases.is_by_date and not self.has_enough)
        self.notices += dates.notices
        for number in dates.reading.unreadable:
            self.note(number, "doubtful", "has a date that cannot be read; kept without one")
        if cases.is_by_date and dates.reading.whole + dates.reading.partial:
            return {None: "date", True: "date (day first)", False: "date (month first)"}[dates.day_first]
        return order


@dataclass
class _Cases:
    """Each pass builds the cases anew from the spool."""

    spool: Spool
    dates: DateColumn
    is_by_number: bool
    is_by_date: bool
    is_by_name: bool
    left_out: set[int]
    count: int = 0
    renamed: dict[int, str] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Case]:
        for number, drafts in enumerate(map(self.kept, self.spool.cases())):
            if drafts:
                yield self._case(self.renamed.get(number) or _name(drafts[0]), drafts)

    def kept(self, drafts: list[Draft]) -> list[Draft]:
        return sorted((draft for draft in drafts if draft.serial not in self.left_out), key=_ARRIVAL)

    def _case(self, case_id: str, drafts: list[Draft]) -> Case:
        split = _splits(drafts)[0]
        if len(drafts) > 1:
            drafts = by_number(drafts, _NUMBER) if self.is_by_number else drafts
            drafts = by_date(drafts, self.dates.reading.when) if self.is_by_date else drafts
        ids = distinct(draft.id or f"{case_id}-{position}" for position, draft in enumerate(drafts, 1))
        first = drafts[0]
        key = () if first.is_case_made_up else first.case
        return Case(case_id, tuple(map(self._report, ids, drafts)), split, first.patient, first.tumour, key)

    def _report(self, report_id: str, draft: Draft) -> Report:
        when = self.dates.reading.when(draft) or ()
        origin = Origin(
            bool(draft.id),
            draft.order if self.is_by_number else draft.id if self.is_by_name and not draft.date else "",
            when if self.is_by_date else (),
            self.dates.other_when(draft) if self.is_by_date else None,
            draft.cells,
        )
        return Report(
            report_id, draft.text, format_date(when), draft.title, draft.labels, draft.row, origin=origin
        )


def _name(draft: Draft) -> str:
    return "-".join(filter(None, draft.case)) or draft.id or str(draft.row + 1)


def _numbered_namesake(name: str) -> str:
    """An id like "a (2)" can clash with a second "a"."""
    return name.partition(" (")[0]


def _likeness(draft: Draft) -> tuple[str, ...]:
    return tuple(part.casefold().lstrip("0") for part in draft.case)


def _splits(drafts: Sequence[Draft]) -> list[str]:
    """The one that counts comes first: a case that a model may have trained on is no test of it."""
    splits = dict.fromkeys(draft.split for draft in drafts if draft.split)
    return sorted(splits, key=lambda split: split != "train") or [""]


def _repeated(hashes: "array[int]") -> list[int]:
    values = np.frombuffer(hashes, dtype=np.int64)
    ordered = np.sort(values)
    places: list[int] = np.flatnonzero(np.isin(values, ordered[1:][ordered[1:] == ordered[:-1]])).tolist()
    return places


def distinct(ids: Iterable[str]) -> list[str]:
    """The ids, with "(2)", "(3)", ... after any that has come before."""
    result = list(ids)
    taken = set(result)
    if len(taken) == len(result):
        return result
    uses: dict[str, int] = {}
    for index, name in enumerate(result):
        uses[name] = uses.get(name, 0) + 1
        if uses[name] > 1:
            while f"{name} ({uses[name]})" in taken:
                uses[name] += 1
            result[index] = f"{name} ({uses[name]})"
    return result
