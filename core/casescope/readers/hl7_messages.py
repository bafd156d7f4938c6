"""HL7 v2 ORU^R01 messages, as NAACCR's Volume V uses them: each OBR segment is a report.

The segments are split here, because python-hl7 writes the text around an escape it does not know to the log.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from casescope.readers.collector import Collector
from casescope.readers.imported import Import, Layout
from casescope.readers.names import SECTIONS
from casescope.readers.ordering import Draft
from casescope.readers.text_file import TextFile, bounded_lines

_START = re.compile(r"[\s\x0b]*(?:MSH|FHS|BHS)([^\w\s])[^\w\s]{4,5}\1")
_FRAMING = "\x0b\x1c\ufeff\n"
_SECTION_RANK = {code: rank for rank, codes in enumerate(SECTIONS.values()) for code in codes}
_COMMENTS = _SECTION_RANK["22638-1"]
_TEXT_TYPES = ("TX", "FT", "ST", "")
_STATUSES = {"C": "corrected", "P": "preliminary"}
_SOCIAL_SECURITY = "SS"


def is_hl7(head: str) -> bool:
    return _START.match(head) is not None


def read_hl7(file: TextFile) -> Import:
    request = file.request
    file.survey(lambda: _count_reports(file))
    collector = Collector(request, "message")
    collector.notices += file.notices()
    reader = MessageReader(collector)
    with file.open() as text:
        for number, message in enumerate(split_messages(bounded_lines(text, request)), 1):
            collector.advance(file.share_read())
            reader.read(number, message)
            if collector.has_enough:
                break
    reader.finish()
    return collector.finish(Layout(Layout.HL7, encoding=file.encoding))


def _count_reports(file: TextFile) -> None:
    with file.open(errors="replace") as text:
        orders = (line for line in bounded_lines(text, file.request) if line.startswith("OBR"))
        for count, _ in enumerate(orders, 1):
            file.request.check_count(count)


def split_messages(lines: Iterable[str]) -> Iterator[list[str]]:
    """The segments of each message, without the batch and network framing around them."""
    message: list[str] = []
    # The samples in NAACCR's manual end their segments with the four characters <CR>.
    for segment in (part.strip(_FRAMING) for line in lines for part in line.split("<CR>")):
        if is_hl7(segment):
            if message:
                yield message
            segment = segment.lstrip()
            message = [segment] if segment.startswith("MSH") else []
        elif message and segment.strip():
            if re.match(rf"\s*[A-Z][A-Z0-9]{{2}}{re.escape(message[0][3])}", segment):
                message.append(segment.lstrip())
            else:  # A line break inside a field, which the standard forbids and laboratories send.
                message[-1] += f"\n{segment}"
    if message:
        yield message


class _Segment:
    def __init__(self, text: str, delimiters: str) -> None:
        separator, self._component, self._repetition, self._escape, self._subcomponent = list(delimiters)
        self._delimiters = dict(zip("FSRET", delimiters, strict=True))
        self._fields = text.split(separator)
        self.name = self._fields[0]
        if self.name == "MSH":  # Its first field is the separator itself.
            self._fields.insert(1, separator)

    def repetitions(self, number: int) -> list[str]:
        raw = self._fields[number] if number < len(self._fields) else ""
        return [] if raw in ("", '""') else raw.split(self._repetition)

    def get(self, number: int, component: int = 1, repetition: int = 0) -> str:
        components = "".join(self.repetitions(number)[repetition : repetition + 1]).split(self._component)
        return self._unescape(
            "".join(components[component - 1 : component]).split(self._subcomponent)[0]
        ).strip()

    def text(self, number: int) -> str:
        """A field of free text, in which a bare ^ or & is only a character."""
        return "\n".join(map(self._unescape, self.repetitions(number)))

    def _unescape(self, text: str) -> str:
        if self._escape not in text:
            return text
        mark = re.escape(self._escape)
        return re.sub(
            rf"{mark}([FSRETHN]|X(?:[0-9A-Fa-f]{{2}})+|\.[a-z]{{2}} ?[+-]?\d*){mark}", self._plain, text
        )

    def _plain(self, escape: re.Match[str]) -> str:
        code = escape[1]
        if code.startswith("X"):
            data = bytes.fromhex(code[1:])
            try:
                return data.decode("utf-8")
            except UnicodeDecodeError:
                return data.decode("cp1252", "replace")
        return self._delimiters.get(code) or {".br": "\n", ".sp": "\n", ".ce": "\n", ".sk": " "}.get(
            code[:3], ""
        )


@dataclass(frozen=True)
class _Patient:
    record: tuple[str, ...] = ()
    """The medical record number, after the authority that assigned it."""
    other: tuple[str, ...] = ()
    social_security: str = field(default="", repr=False)
    """Only links messages; it is never shown."""
    born: str = field(default="", repr=False)

    @classmethod
    def of(cls, pid: _Segment) -> "_Patient":
        by_type: dict[str, tuple[str, ...]] = {}
        for number in (3, 2, 4):
            for index in range(len(pid.repetitions(number))):
                if value := pid.get(number, 1, index):
                    by_type.setdefault(pid.get(number, 5, index), (pid.get(number, 4, index), value))
        social_security = by_type.pop(_SOCIAL_SECURITY, ("",))[-1]
        if len(set(social_security.replace("-", ""))) < 2:  # 999999999 stands for "unknown".
            social_security = ""
        record = by_type.pop("MR", ())
        return cls(record, next(iter(by_type.values()), ()), social_security, pid.get(7)[:8])


class MessageReader:
    """Adds the reports of messages, from one file or many, to a collector."""

    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._rows = 0
        self._records: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        self._births: dict[tuple[str, ...], str] = {}
        self._unfiled: list[tuple[Draft, _Patient]] = []

    def read(self, number: int, message: list[str]) -> None:
        segments = [_Segment(text, message[0][3:8]) for text in message]
        if segments[0].get(9) != "ORU":
            self._collector.note(number, "skipped", "is not an ORU^R01 result message")
            return
        patient = _Patient()
        orders: list[tuple[_Patient, list[_Segment]]] = []
        for segment in segments:
            if segment.name == "PID":
                patient = _Patient.of(segment)
            elif segment.name == "OBR":
                orders.append((patient, [segment]))
            elif orders and orders[-1][0] is patient:
                orders[-1][1].append(segment)
        if not orders:
            self._collector.note(number, "skipped", "has no OBR segment, and so no report")
        for patient, order in orders:
            self._read_order(number, patient, order)

    def finish(self) -> None:
        """File the reports that had no medical record number, now that every message has been seen."""
        unnamed: dict[str, tuple[str, ...]] = {}
        for draft, patient in self._unfiled:
            known = self._records.get(patient.social_security, set())
            if len(known) == 1:
                [draft.case], where = known, "with the patient of the same social security number"
            elif patient.other:
                draft.case, where = patient.other, "under the patient's other id"
            elif patient.social_security:
                draft.case = unnamed.setdefault(patient.social_security, (f"patient {len(unnamed) + 1}",))
                draft.is_case_made_up, where = True, "by social security number, under a made-up id"
            else:
                where = "as a case of its own"
            self._collector.note(draft.number, "doubtful", f"has no medical record number; kept {where}")
            self._add(draft, patient)

    def _read_order(self, number: int, patient: _Patient, segments: list[_Segment]) -> None:
        order = segments[0]
        self._rows += 1
        status = order.get(25)
        if status in ("X", "D"):
            self._collector.note(number, "skipped", "holds a report that was cancelled")
            return
        dates = (order.get(7), *(segment.get(17) for segment in segments if segment.name == "SPM"))
        title = f"{order.get(4, 2)} ({_STATUSES[status]})" if status in _STATUSES else order.get(4, 2)
        draft = Draft(
            number,
            self._rows - 1,
            self._text(number, segments),
            case=patient.record,
            id=order.get(3) or order.get(2),
            date=next(filter(None, dates), ""),
            title=title.strip(),
        )
        if not patient.record:
            self._unfiled.append((draft, patient))
            return
        if patient.social_security:
            self._records[patient.social_security].add(patient.record)
        self._add(draft, patient)

    def _add(self, draft: Draft, patient: _Patient) -> None:
        draft.patient = draft.case[-1] if draft.case else ""
        if draft.case and patient.born and self._births.setdefault(draft.case, patient.born) != patient.born:
            self._collector.note(draft.number, "doubtful", "has another birth date than the rest of its case")
        self._collector.add(draft)

    def _text(self, number: int, segments: list[_Segment]) -> str:
        """The sections in the order that a table's nine columns give, then any other results."""
        sections: dict[int, list[str]] = defaultdict(list)
        for segment in segments:
            if segment.name == "NTE":
                sections[_COMMENTS].append(segment.text(3))
            elif segment.name != "OBX" or segment.get(11) in ("D", "W"):  # Deleted, or the wrong patient's.
                continue
            elif segment.get(2) in ("ED", "RP"):
                self._collector.note(number, "doubtful", "has an attachment, which is not read")
            else:
                code = segment.get(3) if segment.get(3) in _SECTION_RANK else segment.get(3, 4)
                sections[_SECTION_RANK.get(code, len(SECTIONS))].append(_observation(segment))
        texts = ("\n".join(sections[rank]) for rank in sorted(sections))
        return "\n\n".join(text for text in texts if text.strip())


def _observation(obx: _Segment) -> str:
    kind = obx.get(2)
    if kind in _TEXT_TYPES:
        return obx.text(5)
    # A coded or numeric answer of a synoptic report means nothing without its question.
    if kind == "SN":
        value = "".join(obx.get(5, component) for component in range(1, 5))
    else:
        value = ", ".join(obx.get(5, 2, n) or obx.get(5, 1, n) for n in range(len(obx.repetitions(5))))
    return f"{obx.get(3, 2) or obx.get(3)}: {value} {obx.get(6)}".strip()
