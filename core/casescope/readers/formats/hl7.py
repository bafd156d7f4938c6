"""HL7 v2 results (ORU and OUL, as in NAACCR's Volume V) and documents (MDM), as rows."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from casescope.cases import Person, Status, Version, short_digest
from casescope.errors import InputError
from casescope.readers.formats.hl7_results import WITHDRAWN, results
from casescope.readers.formats.hl7_segments import Segment, messages
from casescope.readers.formats.text_file import TextFile
from casescope.readers.imported import Layout, add_merge
from casescope.readers.names import NO_ID
from casescope.readers.patients import sex
from casescope.readers.reading import MERGES, ReadContext, Row, digests
from casescope.readers.versions import ADDENDUM, joined, titled
from casescope.text.dates import instant, parse_date

_NOTHING = Segment("", "|^~\\&")
# OBR-25 (table 0123), TXA-17 (table 0271) and MDM's events.
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("P", "A", "R", "I", "O", "S", "DI", "DO", "IN", "IP", "PA"), "preliminary"),
    **dict.fromkeys(("C", "M", "T07", "T08", "T09", "T10"), "corrected"),
    **dict.fromkeys(("X", "D", "W", "T11"), "retracted"),
}
# OBX-11 (table 0085): corrected, amended or appended.
_CHANGED = {"C", "A", "B", *WITHDRAWN}
_PANEL = "60567-5"
# The ADT events that merge two patients, or change one's number.
_MERGES = ("A18", "A30", "A34", "A36", "A39", "A40", "A46", "A47")


def rows(file: TextFile) -> Iterator[Row]:
    file.reading.unit = "message"
    file.reading.describe(format=Layout.HL7)
    feed = Feed(file.reading)
    for number, message in enumerate(messages(file), 1):
        if number % 32 == 0:
            file.advance()
        yield from feed.rows(number, message)
    yield from feed.unfiled_rows()


class _Patient(NamedTuple):
    id: tuple[str, ...] = ()
    """The authority that assigned it, and the number."""
    is_record: bool = False
    person: Person = Person()

    @classmethod
    def of(cls, pid: Segment, header: Segment, fields: tuple[int, ...] = (3, 2, 4, 18)) -> "_Patient":
        by_type: dict[str, tuple[int, int]] = {}
        for number in filter(pid.fields.__getitem__, fields):
            for at in range(len(pid.repetitions(number))):
                if not NO_ID.fullmatch(pid.get(number, 1, at)):
                    by_type.setdefault("AN" if number == 18 else pid.get(number, 5, at), (number, at))
        secret = by_type.pop("SS", None)
        social_security = (pid.get(secret[0], 1, secret[1]) if secret else pid.get(19)).replace("-", "")
        if len(set(social_security)) < 2 or NO_ID.fullmatch(social_security):
            social_security = ""
        born, name = pid.get(7)[:8], ", ".join(filter(None, (pid.get(5), pid.get(5, 2))))
        particulars = "", name, born, sex(pid.get(8)), social_security and short_digest(social_security)
        if not by_type:
            return cls(person=Person((), *particulars))
        # An account is one visit, and is numbered apart from the patients.
        kind = min(by_type, key=lambda each: (each not in ("MR", "MRN"), each == "AN"))
        number, at = by_type[kind]
        namespace, universal = pid.get(number, 4, at), pid.get(number, 4, at, 2)
        marks = [universal]
        if not (namespace or universal):  # The number holds only at its facility, or for the same person.
            who = f"{pid.get(5)}^{pid.get(5, 2)}^{born}".upper() if pid.get(5) else ""
            facility = pid.get(number, 6, at, 2) or pid.get(number, 6, at) or _sender(header)
            facility = facility or (who and header.get(3))
            marks = [facility, who] if facility else []
        authority, value = namespace or universal, pid.get(number, 1, at)
        identity = (authority, "account", value) if kind == "AN" else (authority, value)
        return cls(identity, kind in ("MR", "MRN"), Person(digests(marks), *particulars))


_Order = tuple[_Patient, list[Segment]]


class Feed:
    """The rows of messages, from one file or many."""

    def __init__(self, reading: ReadContext) -> None:
        self._reading = reading
        self._records: dict[str, dict[tuple[str, ...], _Patient]] = defaultdict(dict)
        self._unfiled: list[tuple[Row, _Patient]] = []

    def rows(self, number: int, message: list[Segment]) -> Iterator[Row]:
        note, unread, header = self._reading.note, self._reading.note_unread, message[0]
        names = [each.name for each in message]
        is_merge = "MRG" in names and self._merge(number, message)
        if any(each.is_broken for each in message):
            unread(number, "has a line that is not a segment, which is left out")
        if header.get(9) not in ("ORU", "OUL", "MDM"):
            if not is_merge:
                note(number, "skipped", "is not a result (ORU, OUL) or a document (MDM)")
            return
        if message[-1].name == "DSC":
            unread(number, "continues in a message that is missing; kept as far as it goes")
        orders = _orders(message)
        if len({each for _, order in orders for each in order if each.name == "OBX"}) < names.count("OBX"):
            if not orders:
                raise InputError(
                    f"{self._reading.name}: {self._reading.place(number)} has results, but no OBR or TXA "
                    "segment to say of which report. Correct or remove it."
                )
            unread(number, "has results that belong to no order, which are left out")
        elif not orders:
            note(number, "skipped", "has no OBR or TXA segment, and so no report")
        yield from self._reports(number, header, orders)

    def _merge(self, number: int, message: list[Segment]) -> bool:
        """Whether it merges patients, and not their accounts or visits."""
        header, kept, is_merge = message[0], _Patient(), False
        for segment in message:
            if segment.name == "PID":
                kept = _Patient.of(segment, header)
            elif segment.name == "MRG" and header.get(9, 2) in _MERGES and kept.id:
                old = _Patient.of(segment, header, (1, 4)).id
                if old and old[1:] != kept.id[1:]:
                    add_merge(self._reading.merges, (old[0] or kept.id[0], *old[1:]), kept.id)
                    is_merge = True
        if is_merge:
            self._reading.notice(MERGES)
        elif header.get(9, 2) not in _MERGES:
            self._reading.note(number, "doubtful", "moves an account or a visit, which is not applied")
        return is_merge

    def _reports(self, number: int, header: Segment, orders: list[_Order]) -> Iterator[Row]:
        requests = [order[0] for _, order in orders if order[0].name == "OBR"]
        parents = {obr.get(29, part) for obr in requests if obr.fields[29] for part in (1, 2)} - {""}
        seen: dict[object, int] = defaultdict(int)
        for patient, order in orders:
            first = order[0]
            row, version = self._row(number, header, order, seen)
            if not (row.text or version.status == "retracted" or (version.is_partial and version.parts)):
                if first.get(4) == _PANEL or parents & {first.get(2), first.get(3)}:  # It only groups others.
                    continue
                if first.name == "TXA" or version.status == "preliminary":
                    self._reading.note(number, "skipped", "announces a report, but does not hold it")
                    continue
            if parents and not row.date:
                row.date = next(filter(None, (obr.get(7) for obr in requests)), "")
            if (secret := patient.person.social_security) and not patient.is_record:
                self._unfiled.append((row, patient))
                continue
            if secret:
                self._records[secret][patient.id] = patient
            where = "under its account number" * ("account" in patient.id)
            yield self._filed(row, patient, where if patient.id else "as a case of its own")

    def unfiled_rows(self) -> Iterator[Row]:
        """Those with no medical record number, now that every message has been seen."""
        unnamed: dict[str, tuple[str, ...]] = {}
        for row, patient in self._unfiled:
            secret = patient.person.social_security
            if len(known := list(self._records.get(secret, {}).values())) == 1:
                patient = known[0]._replace(person=patient.person._replace(marks=known[0].person.marks))
                where = "with the patient of the same social security number"
            elif patient.id:
                where = "under the patient's other id"
            else:
                patient = patient._replace(id=unnamed.setdefault(secret, (f"patient {len(unnamed) + 1}",)))
                row.is_case_made_up, where = True, "by social security number, under a made-up id"
            yield self._filed(row, patient, where)

    def _filed(self, row: Row, patient: _Patient, where: str) -> Row:
        row.case, row.patient, row.person = patient.id, "".join(patient.id[-1:]), patient.person
        if where:
            self._reading.note(row.number, "doubtful", f"has no medical record number; kept {where}")
        return row

    def _row(
        self, number: int, header: Segment, order: list[Segment], seen: dict[object, int]
    ) -> tuple[Row, Version]:
        event, firsts = header.get(9, 2), {segment.name: segment for segment in reversed(order)}
        obr, txa, spm, orc = map(firsts.get, ("OBR", "TXA", "SPM", "ORC"), [_NOTHING] * 4)
        parts = results(order, partial(self._reading.note_unread, number))
        marks = {segment.fields[11].strip() for segment in order if segment.name == "OBX"}
        status = _status(event, orc, obr, txa, marks)
        # Volume V has the whole report sent again. Others send only what changed, and mark all of it so.
        is_partial = marks == {"U"}
        if status == "corrected":
            is_partial = marks <= {"U", *_CHANGED} or all(part.name.startswith(ADDENDUM) for part in parts)
        text, lengths = joined([] if status == "retracted" else parts)
        report_id = txa.get(12) or txa.get(12, 3) or obr.get(3) or orc.get(3) or obr.get(2)
        test, laboratory = obr.get(4), obr.get(3, 2)
        seen[report_id, test] += 1
        scope = (laboratory, "" if laboratory else _sender(header), test, str(seen[report_id, test]))
        if status == "retracted" and test == _PANEL:  # It takes along the reports that it groups.
            scope = (*scope[:2], "", "")
        replaces = (txa.get(13) or txa.get(13, 3)) if event == "T10" else ""
        issued = _issued(obr.get(22), header.get(7))
        version = Version(report_id, scope, status, issued, replaces, lengths, is_partial)
        title = titled(obr.words(4, 2) or txa.words(2, 2) or txa.get(2), status)
        date = obr.get(7) or spm.get(17) or txa.get(4) or txa.get(6)
        return self._reading.row(number, text, id=report_id, date=date, title=title, version=version), version


def _sender(header: Segment) -> str:
    return header.get(4, 2) or header.get(4)


def _status(event: str, orc: Segment, obr: Segment, txa: Segment, marks: set[str]) -> Status:
    """`marks` are the statuses of the single results."""
    stated = txa.get(17) or obr.get(25)
    status = _STATUSES.get(event) or _STATUSES.get(stated, "final")
    is_cancelled = orc.get(1) in ("CA", "OC", "CR") or orc.get(5) == "CA" or txa.get(19) in ("CA", "OB")
    if status == "retracted" or is_cancelled or marks == {"W"}:
        return "retracted"
    if marks & _CHANGED:
        return "corrected"
    if stated == "A" and marks == {"F"}:  # Those results that are there are final.
        return "final"
    return "preliminary" if marks == {"P"} and not stated else status


@lru_cache(maxsize=4096)
def _issued(changed: str, sent: str) -> int:
    """In seconds. The message's own time gives the hour or the zone that the report's lacks."""
    if sent.startswith(changed):
        changed = sent
    elif changed.isdigit() and sent[-5:-4] in ("+", "-"):
        changed = f"{changed:0<12}{sent[-5:]}"
    if len(changed) == 14 and changed.isdecimal():  # Each message has another second, but few another day.
        hour, minute, second = int(changed[8:10]), int(changed[10:12]), int(changed[12:])
        midnight = _issued(changed[:8], "")
        return midnight and midnight + 3600 * hour + 60 * minute + second
    return instant(parse_date(f"{changed:0<12}", False) or ()) or 0


def _orders(message: list[Segment]) -> list[_Order]:
    """Each report's segments, its OBR or TXA first."""
    header, patient, event = message[0], _Patient(), message[0].get(9, 2)
    opener, leader = "OBR", "SPM" if event in ("R22", "R23") else ""
    if header.get(9) == "MDM":
        opener, leader = "TXA", "OBR"
    orders: list[_Order] = []
    ahead: dict[str, list[Segment]] = {}  # What describes a report before its own segment comes.
    current: list[Segment] = []
    for segment in message:
        if segment.name == "PID":
            patient, current, ahead = _Patient.of(segment, header), [], {}
        elif segment.name == opener:
            current = [segment, *(each for group in ahead.values() for each in group)]
            orders.append((patient, current))
            ahead = {"SPM": ahead["SPM"][:1]} if "SPM" in ahead else {}
        elif segment.name == leader:
            current = ahead[leader] = [segment]
        elif segment.name == "ORC" and event not in ("R22", "R23", "R24"):
            ahead["ORC"] = [segment]
        else:
            current.append(segment)
    return orders
