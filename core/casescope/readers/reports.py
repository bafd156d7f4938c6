"""Rows to reports and cases, whatever their format: lines joined, repeats and old versions left out."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter

import numpy as np

from casescope import limits
from casescope.cases import Case, Origin, Person, Report, Version, short_digest
from casescope.errors import InputError
from casescope.readers.formats.documents import is_rtf
from casescope.readers.imported import Ids, Import, NoteKind, distinct, surviving
from casescope.readers.options import NeedsChoice
from casescope.readers.ordering import DateStyle, by_date, by_number
from casescope.readers.patients import birth_date, conflict, folded
from casescope.readers.reading import BLANK, ReadContext, Row, Spool
from casescope.readers.versions import current_versions, is_empty_change, is_same_report
from casescope.text.dates import format_date
from casescope.wording import counted

Note = Callable[[int, NoteKind, str], object]
_NUMBER = attrgetter("order")
_CASES_COUNTED_AT_ONCE = 20_000


class Cases:
    """Takes all of an input's rows. Each pass over it then builds the cases anew from the spool."""

    def __init__(self, reading: ReadContext, rows: Iterable[Row]) -> None:
        self._reading, self._dates = reading, DateStyle(reading)
        self._spool = Spool(is_in_memory=reading.is_verbatim)
        self._is_numbered = self._is_dated = False
        self._changes: dict[str, tuple[int, tuple[str, ...], Version]] = {}
        """The last correction or retraction of each report id: its number, its case and its version."""
        self._unaddressed: dict[str, Row] = {}
        """Retractions that name a report, but no patient."""
        self.is_complete = self._take(rows)
        wanted = reading.options.order_by
        if (wanted == "number" and not self._is_numbered) or (wanted == "date" and not self._is_dated):
            message = f"{reading.name} has no report {wanted}s. Choose their column, or another order."
            raise NeedsChoice(message, "order_by")
        self._is_by_number, self._is_by_date = self._is_numbered and wanted != "row", wanted in (None, "date")
        self._clashing: set[int] = set()
        self._explained = {note.number for note in reading.notes if note.kind == "empty"}

    def account(self) -> Import:
        """The first pass, which notes what is odd and keeps two hashes for each case."""
        reading = self._reading
        groups = self._spool.group({old: surviving(old, reading.merges) for old in reading.merges})
        names, likenesses, report_count, unnumbered = array("q"), array("q"), 0, 0
        retractions: list[Case] = []
        for done, group in enumerate(self._spool):
            if done % 256 == 0:
                reading.progress(90 + 10 * done // groups, 100)
            for number, (rows, retracted) in enumerate(self._cases_in(group, reading.note)):
                if retracted:
                    retractions.append(self._case(_name(retracted[0]), retracted))
                if rows:
                    self._inspect(rows)
                    report_count += len(rows)
                    unnumbered += sum(not row.order for row in rows)
                    names.append(_stem(_name(rows[0])))
                    if rows[0].case and not number:
                        likenesses.append(hash(tuple(map(folded, rows[0].case))))
        self._clashing = set(_repeated(names))
        if alike := len(_repeated(likenesses)):
            differing = "differing from another only in leading zeros or capitals"
            reading.notice(f"{counted(alike, 'case id')} {differing}: kept apart.")
        if self._is_by_number and unnumbered:
            reading.notice(f"The report number is missing for {counted(unnumbered, 'report')}.")
        order = self._settle_order()
        notes = tuple(sorted(reading.notes, key=attrgetter("number")))
        if lost := sum(note.kind == "skipped" and note.reason != BLANK for note in notes):
            reading.notice(f"{counted(lost, reading.unit)} gave no report.")
        return Import(
            name=reading.name,
            cases=self,
            case_count=len(names),
            report_count=report_count,
            layout=reading.layout,
            order=order,
            notices=tuple(reading.notices),
            rows=notes,
            complete=self.is_complete,
            day_first=self._dates.day_first,
            is_day_first_guessed=self._dates.is_guessed,
            retractions=tuple(retractions),
            merges=reading.merges,
        )

    def __iter__(self) -> Iterator[Case]:
        taken = Ids()
        for group in self._spool:
            for rows, _ in self._cases_in(group, lambda *_: None):
                if rows:
                    name = _name(rows[0])
                    yield self._case(taken.new(name) if _stem(name) in self._clashing else name, rows)

    def _take(self, rows: Iterable[Row]) -> bool:
        """Returns whether these are all, and not just enough for a preview."""
        reading, count, recent_sizes = self._reading, 0, Counter[tuple[str, ...]]()
        for row in rows:
            if "\r" in row.text:
                row.text = row.text.replace("\r\n", "\n").replace("\r", "\n")
            self._check_length(row)
            if row.version:
                row.version = Version(*row.version[:-1], short_digest(row.date, row.person[2:4]))
            self._is_numbered |= bool(row.order)
            self._is_dated |= bool(row.date)
            if row.version and row.version.id and row.version.status in ("corrected", "retracted"):
                self._changes[row.version.id] = row.number, row.case, row.version
                if row.version.status == "retracted" and not row.case:
                    self._unaddressed[row.version.id] = row
            self._spool.append(row, row.case or (row.version and row.version.id) or row.id or row.index)
            if row.line not in (None, "1"):
                continue
            reading.check_count(count := count + 1)
            if row.case and not row.version:  # Enough to refuse a wrong case column at once.
                if len(recent_sizes) > _CASES_COUNTED_AT_ONCE:
                    recent_sizes.clear()
                recent_sizes[row.case] += 1
                self._check_size(row, recent_sizes[row.case])
            if count == reading.head:
                return False
        return True

    def _cases_in(self, rows: list[Row], note: Note) -> Iterator[tuple[list[Row], list[Row]]]:
        """Each case's reports, and its retractions, among the rows that share an id."""
        if self._reading.is_verbatim and rows[0].case:
            yield rows, []
            return
        rows.sort(key=attrgetter("number", "index"))  # HL7 files some of its reports late.
        self._check_size(rows[-1], len(rows) // 10 if rows[0].version and rows[0].line is None else 0)
        for row in rows if self._reading.merges else ():
            if row.case in self._reading.merges:
                row.case = surviving(row.case, self._reading.merges)
                row.patient, row.person = row.case[-1], row.person._replace(marks=(), record="")
        for patient, difference in _by_patient(rows):
            if difference:
                reason = f"has the case id of {self._reading.place(rows[0].number)}, but {difference}"
                note(patient[0].number, "doubtful", f"{reason}; kept as another case")
            kept = self._without_repeats(patient if rows[0].line is None else self._joined(patient), note)
            retracted: list[Row] = []
            if any(row.version for row in kept) and not self._all_stand(kept):
                kept, retracted = self._latest_versions(kept, note)
            self._note_namesakes(kept, note)
            if rows[0].case:
                yield kept, retracted
            else:
                yield from (([row], []) for row in kept)
                yield from (([], [row]) for row in retracted)

    def _joined(self, rows: list[Row]) -> list[Row]:
        """A line's number that comes again with other text begins another report."""
        reports: dict[object, list[dict[str | None, Row]]] = {}
        for row in rows:
            alike = reports.setdefault((row.id or (row.order, row.date, row.title), _sending(row)), [{}])
            if (first := alike[-1].get(row.line)) and (first.text != row.text or not (row.id or row.date)):
                alike.append({})
            alike[-1].setdefault(row.line, row)
        joined = []
        for report in chain.from_iterable(reports.values()):
            lines = by_number(list(report.values()), attrgetter("line"))
            # A database cuts a long document into rows at any character, even inside its markup.
            text = ("" if is_rtf(lines[0].text) else "\n").join(line.text for line in lines)
            text = self._reading.plain(text, lines[0].number)
            date = next((line.date for line in lines if line.date), "")
            joined.append(replace(lines[0], text=text, date=date))
        return sorted(joined, key=attrgetter("number"))

    def _all_stand(self, rows: list[Row]) -> bool:
        """Each was sent once and whole, and the input changes none of them."""
        ids = {v.id for row in rows if (v := row.version) and v.id and not (v.is_partial or v.replaces)}
        return len(ids) == len(rows) and self._changes.keys().isdisjoint(ids)

    def _latest_versions(self, rows: list[Row], note: Note) -> tuple[list[Row], list[Row]]:
        """The reports that stand, and the changes that hold no report."""
        sent = {row: (row.text, row.version) for row in rows if row.version}
        ids = [version.id for _, version in sent.values()] if rows[0].case else []
        others = [self._unaddressed[each] for each in ids if each in self._unaddressed]
        stands = current_versions([*sent.values(), *(("", row.version) for row in others if row.version)])
        kept, retracted = [row for row in rows if not row.version], []
        for at, row in enumerate(sent):
            if at not in stands:
                note(row.number, "superseded", "holds a report that another version replaces; left out")
                continue
            row.text, row.version = stands[at]
            if is_empty_change(*stands[at]):
                note(row.number, "skipped", "retracts or changes a report, and holds none to code")
                retracted.append(row)
                continue
            kept.append(row)
            number, case, change = self._changes.get(row.version.id, (0, row.case, row.version))
            case = surviving(case, self._reading.merges)
            place = self._reading.place(number)
            if case != row.case and is_same_report(change, row.version):
                note(row.number, "doubtful", f"is {change.status} under another patient in {place}; kept")
            elif case == row.case and change.status == "retracted" and number > row.number:
                note(row.number, "doubtful", f"has the id that {place} retracts, but other details; kept")
        return kept, retracted

    def _without_repeats(self, rows: list[Row], note: Note) -> list[Row]:
        if self._reading.is_verbatim or len({row.id for row in rows}) == len(rows):
            return rows
        kept, contents = [], dict[tuple[object, ...], Row]()
        for row in rows:
            twin = contents.setdefault((row.id, row.order, row.date, row.text, _sending(row)), row)
            place = "" if twin is row else self._reading.place(twin.number)
            if place and (row.id or row.order) and twin.labels == row.labels:
                note(row.number, "repeated", f"is the same report as {place}; left out")
                continue
            if place and not (row.id or row.order) and row.text.strip():
                # Without an id, nothing says that these are not two reports in the same words.
                note(row.number, "repeated", f"has the text of {place}; both are kept")
            kept.append(row)
        return kept

    def _note_namesakes(self, rows: list[Row], note: Note) -> None:
        firsts: dict[str, Row] = {}
        for row in rows:
            first = firsts.setdefault(row.id or row.order, row)
            if first.number != row.number and (row.id or row.order):
                what, place = "id" if row.id else "number", self._reading.place(first.number)
                reason = f"has the report {what} of {place} but differs from it; both are kept"
                note(row.number, "repeated", reason)

    def _inspect(self, case: list[Row]) -> None:
        self._check_size(case[-1], len(case))
        for row in case:
            self._check_length(row)
            if not (row.text.strip() or self._reading.vectors is not None or row.number in self._explained):
                self._reading.note(row.number, "empty", "has no text; kept as an empty report")
        if self._is_dated:
            self._dates.see(by_number(case, _NUMBER) if self._is_by_number else case)
        if len(splits := _splits(case)) > 1:
            reason = f"its case has rows in several splits; counted as {splits[0]}"
            self._reading.note(case[0].number, "doubtful", reason)

    def _check_length(self, row: Row) -> None:
        if len(row.text) > limits.MAX_REPORT_CHARACTERS:
            raise self._reading.too_long(self._reading.place(row.number))

    def _check_size(self, row: Row, size: int) -> None:
        if size > limits.MAX_REPORTS_PER_CASE:
            message = (
                f"{self._reading.name}: the case of {self._reading.place(row.number)} has more than "
                f"{limits.MAX_REPORTS_PER_CASE:,} reports, which is the limit. Check what identifies a case."
            )
            if self._reading.layout.columns.names:
                raise NeedsChoice(message, "case_columns")
            raise InputError(message)

    def _settle_order(self) -> str:
        """Returns it in words."""
        is_readable = self._is_dated and self._dates.settle(final=self._is_by_date and self.is_complete)
        if is_readable and self._is_by_date:
            day_first = self._dates.day_first
            return "date" if day_first is None else f"date ({'day' if day_first else 'month'} first)"
        unit = self._reading.unit
        return "report number" if self._is_by_number else "file name" if unit == "file" else unit

    def _case(self, case_id: str, rows: list[Row]) -> Case:
        split = _splits(rows)[0]
        if len(rows) > 1:
            rows = by_number(rows, _NUMBER) if self._is_by_number else rows
            rows = by_date(rows, self._dates.when) if self._is_by_date else rows
        ids = distinct(
            row.id or (str(row.index + 1) if self._reading.tokens else f"{case_id}-{position}")
            for position, row in enumerate(rows, 1)
        )
        is_named = rows[0].case and not rows[0].is_case_made_up
        key = (None if self._reading.is_verbatim else rows[0].case) if is_named else ()
        return Case(case_id, tuple(map(self._report, ids, rows)), split, rows[0].patient, rows[0].tumour, key)

    def _report(self, report_id: str, row: Row) -> Report:
        when = self._dates.when(row)
        is_by_name = self._reading.unit == "file" and not row.date
        number = row.order if self._is_by_number else row.id if is_by_name else ""
        dates = (when, self._dates.other_when(row)) if self._is_by_date else ((), None)
        person = row.person
        if person.born:
            day_first = None if self._dates.is_guessed else self._dates.day_first
            person = person._replace(born=birth_date(person.born, day_first))
        content = row.number in self._reading.incomplete, row.columns
        origin = Origin(bool(row.id), number, *dates, row.cells, person, row.version, *content)
        tokens, vectors = self._reading.tokens, self._reading.vectors
        stored = tokens[row.index] if tokens else None
        vector = None if vectors is None else np.array(vectors[row.index], dtype=np.float32)
        date = format_date(when)
        return Report(report_id, row.text, date, row.title, row.labels, row.index, stored, vector, origin)


def _by_patient(rows: list[Row]) -> list[tuple[list[Row], str]]:
    """Each patient's rows, with what tells them from the first patient's."""
    if len(rows) == 1 or not rows[0].case or len({row.person for row in rows}) == 1:
        return [(rows, "")]
    patients: list[tuple[set[Person], list[Row], str]] = []
    for row in rows:
        fitting = [each for each in patients if not conflict([row.person], each[0])]
        if len(fitting) > 1:  # One that fits several joins only others that say as little.
            fitting = [each for each in fitting if each[0] == {row.person}]
        if not fitting:
            difference = patients and (conflict([row.person], patients[0][0]) or "may be another patient's")
            patients += (fitting := [(set(), [], difference or "")])
        fitting[0][0].add(row.person)
        fitting[0][1].append(row)
    return [(own, difference) for _, own, difference in patients]


def _sending(row: Row) -> object:
    """The same report, sent again later, may undo a correction or a retraction."""
    version = row.version
    return version and (version.status, version.issued, version.scope[-1:], version.details)


def _name(row: Row) -> str:
    return "-".join(filter(None, row.case)) or row.id or str(row.index + 1)


def _stem(name: str) -> int:
    """An id like "a (2)" can clash with a second "a"."""
    return hash(name.partition(" (")[0])


def _splits(rows: Sequence[Row]) -> list[str]:
    """The one that counts comes first: a case that a model may have trained on is no test of it."""
    return sorted(dict.fromkeys(row.split for row in rows if row.split), key=lambda s: s != "train") or [""]


def _repeated(hashes: "array[int]") -> list[int]:
    ordered = np.sort(np.frombuffer(hashes, dtype=np.int64))
    return [int(value) for value in ordered[1:][ordered[1:] == ordered[:-1]]]
