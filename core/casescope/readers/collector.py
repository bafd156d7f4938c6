"""Gathers the reports that a reader finds into cases, and keeps account of what was odd."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from casescope import limits
from casescope.cases import Case, Cohort, Report
from casescope.errors import InputError
from casescope.readers.dates import format_date
from casescope.readers.imported import Import, Layout, NoteKind, RowNote, counted
from casescope.readers.options import NeedsChoice
from casescope.readers.ordering import DateColumn, Draft, Reading, by_date, by_number
from casescope.readers.request import Request

BLANK = "is blank"
"""The reason for skipping a row that held nothing to lose."""
_STEP = 256


class TooManyInCase(InputError):
    """In a table, this mostly means that the wrong column identifies the case."""


class Collector:
    def __init__(self, request: Request, unit: str, place: Callable[[int], str] | None = None) -> None:
        """The input is made of numbered `unit`s, such as rows. `place` gives one a better name than that."""
        self.request, self._unit = request, unit
        self.place = place or (lambda number: f"{unit} {number}")
        self.notices: list[str] = []
        self._cases: dict[tuple[str, ...] | int, list[Draft]] = {}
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
        drafts = self._cases.setdefault(draft.case or self._count, [])
        drafts.append(draft)
        if len(drafts) > limits.MAX_REPORTS_PER_CASE:
            raise TooManyInCase(
                f"{self.request.name}: the case of {self.place(draft.number)} has more than "
                f"{limits.MAX_REPORTS_PER_CASE:,} reports, which is the limit. Check what identifies a case."
            )

    def finish(self, layout: Layout) -> Import:
        if not self._cases:
            why = f" ({self._notes[0].place}: {self._notes[0].reason})" if self._notes else ""
            raise InputError(f"{self.request.name} holds no reports{why}. Check that it is the right input.")
        groups, order, reading = self._ordered(self._groups())
        shown = {text: format_date(when or ()) for text, when in reading.items()}
        ids = distinct("-".join(filter(None, g[0].case)) or g[0].id or str(g[0].row + 1) for g in groups)
        cases: list[Case] = []
        for case_id, drafts in zip(ids, groups, strict=True):
            if len(cases) % _STEP == 0:
                self.request.advance(0.9 + 0.1 * len(cases) / len(groups))
            cases.append(self._case(case_id, drafts, shown))
        self.request.advance(1)
        notes = tuple(sorted(self._notes, key=lambda note: note.number))
        if lost := sum(note.kind == "skipped" and note.reason != BLANK for note in notes):
            self.notices.append(f"{counted(lost, self._unit)} gave no report.")
        cohort = Cohort(self.request.name, tuple(cases), tuple(self.notices))
        return Import(cohort, layout, order, notes, complete=not self.has_enough)

    def _groups(self) -> list[list[Draft]]:
        loners = set(self._without_repeats([g[0] for g in self._cases.values() if not g[0].case]))
        groups = [self._without_repeats(g) for g in self._cases.values() if g[0].case or g[0] in loners]
        keys = [g[0].case for g in groups if g[0].case]
        if alike := len(keys) - len({tuple(part.casefold().lstrip("0") for part in key) for key in keys}):
            self.notices.append(
                f"{counted(alike, 'case id')} differing from another only in leading zeros or capitals: "
                "kept apart."
            )
        return groups

    def _without_repeats(self, drafts: list[Draft]) -> list[Draft]:
        if len(drafts) == 1:
            return drafts
        drafts.sort(key=attrgetter("number", "row"))  # HL7 files some of its reports late.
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

    def _ordered(self, groups: list[list[Draft]]) -> tuple[list[list[Draft]], str, Reading]:
        wanted = self.request.options.order_by
        numbered = any(draft.order for drafts in groups for draft in drafts)
        dated = any(draft.date for drafts in groups for draft in drafts)
        if (wanted == "number" and not numbered) or (wanted == "date" and not dated):
            raise NeedsChoice(
                f"{self.request.name} has no report {wanted}s. Choose their column, or another order.",
                "order_by",
            )
        order = "file name" if self._unit == "file" else self._unit
        if numbered and wanted != "row":
            order = "report number"
            groups = [by_number(drafts) if len(drafts) > 1 else drafts for drafts in groups]
            if missing := sum(not draft.order for drafts in groups for draft in drafts):
                self.notices.append(f"The report number is missing for {counted(missing, 'report')}.")
        if not dated:
            return groups, order, {"": ()}
        dates_order = wanted in (None, "date")
        dates = DateColumn(self.request, groups, self.place, final=dates_order and not self.has_enough)
        self.notices += dates.notices
        for draft in dates.unreadable():
            self.note(draft.number, "doubtful", "has a date that cannot be read; kept without one")
        if dates_order and any(dates.reading.values()):
            order = f"date ({dates.style})" if dates.style else "date"
            groups = [by_date(drafts, dates.reading) if len(drafts) > 1 else drafts for drafts in groups]
        return groups, order, dates.reading

    def _case(self, case_id: str, drafts: Sequence[Draft], dates: dict[str, str]) -> Case:
        ids = distinct(draft.id or f"{case_id}-{position}" for position, draft in enumerate(drafts, 1))
        reports = tuple(
            Report(report_id, draft.text, dates[draft.date], draft.title, draft.labels, draft.row)
            for report_id, draft in zip(ids, drafts, strict=True)
        )
        splits = list(dict.fromkeys(draft.split for draft in drafts if draft.split)) or [""]
        # A case that a model may have trained on must not count as a test of it.
        split = "train" if "train" in splits else splits[0]
        if len(splits) > 1:
            self.note(
                drafts[0].number, "doubtful", f"its case has rows in several splits; counted as {split}"
            )
        return Case(case_id, reports, split, drafts[0].patient, drafts[0].tumour)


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
