"""The signed-off cases as NAACCR XML, under patient and tumour numbers that never change once sent."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple, TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from xml.sax.saxutils import quoteattr

from casescope.cases import Person
from casescope.errors import OutputError
from casescope.exports.protection import protect_inputs
from casescope.oncology.naaccr_items import TumourItems, patient_items
from casescope.output import CsvValue, is_named_as_workspace, replacing_text, write_csv
from casescope.readers.patients import conflict, people
from casescope.wording import counted
from casescope.workspace.decisions import CaseInfo
from casescope.workspace.exported import WITHDRAWN, Sent, recording, sent_cases
from casescope.workspace.store import Workspace, pages

_ROOT_ATTRIBUTES = {
    "xmlns": "http://naaccr.org/naaccrxml",
    "baseDictionaryUri": "http://naaccr.org/naaccrxml/naaccr-dictionary-260.xml",
    "recordType": "A",  # The dictionary allows report numbers and dates only in types A and M.
    "specificationVersion": "1.8",
}
_IDS_NAMED, _WITHDRAWALS_NAMED = 5, 20
_GENERATED = "The patientIdNumber is generated, since the id is not 1 to 8 digits or is another patient's too"
_GRAVEST = ("No primarySite", "Signed off")
_NUMBER_COLUMNS = ["patientIdNumber", "tumorRecordNumber", "case_id"]
_NUMBER_ITEM = re.compile(r'"(patientIdNumber|tumorRecordNumber)">(\d+)<|^(\d{8}),(\d*),')
_FIRST_MADE_UP, _MADE_UP = 90_000_000, 10_000_000


class Patient(NamedTuple):
    id: str
    number: str
    tumours: dict[int, str]
    """By case index. A number is empty past the 99th."""


def write_naaccr(workspace: Workspace, path: Path, *, only_changed: bool = False) -> list[str]:
    """With `only_changed`, without the tumours and withdrawals that an earlier export has held."""
    links, withdrawals = (path.with_name(f"{path.stem}-{each}.csv") for each in ("case-ids", "withdrawn"))
    for each in (links, withdrawals):
        protect_inputs(workspace, each)
    export, unsent = _Export(workspace, only_changed), _numbers_in(path) | _numbers_in(withdrawals)
    with ExitStack() as files:
        patients = export.patients()
        if (first := next(patients, None)) is not None:
            stream = files.enter_context(replacing_text(path, supersedes=bool(unsent)))
            _write_xml(stream, chain([first], patients))
            write_csv(files.enter_context(replacing_text(links, supersedes=True)), export.links)
        withdrawn = export.withdrawals()
        if first is None and not withdrawn:
            raise OutputError(f"Cannot write {path}: {export.why_empty()}")
        if withdrawn:
            stream = files.enter_context(replacing_text(withdrawals, supersedes=True))
            write_csv(stream, [_NUMBER_COLUMNS, *([*each.numbers, each.case_id] for each in withdrawn)])
        repeated = set() if only_changed or first is None else {each.numbers for each in export.sent.values()}
        if unsent - repeated:
            raise OutputError(
                f"{path if path.exists() else withdrawals} holds cases that the new file would not, and may "
                "be unsent. Move it once it is sent, or choose another name."
            )
        with recording(workspace, export.earlier, export.sent):
            files.close()
    if not withdrawn and _numbers_in(withdrawals):  # Those cases stand again, and are in the new file.
        withdrawals.unlink()
    ids = ", ".join(each.case_id for each in withdrawn[:_WITHDRAWALS_NAMED])
    told = f"Sent earlier, and now withdrawn: {ids}. {withdrawals.name} lists them all; tell the registry."
    mapped = f"{links.name} maps each number to its case."
    ending = f"{path.name} is not written: {export.why_empty()}" if first is None else mapped
    return [*[told] * bool(withdrawn), *export.notices(), ending]


def _write_xml(stream: TextIO, patients: Iterable[Element]) -> None:
    attributes = {**_ROOT_ATTRIBUTES, "timeGenerated": datetime.now(UTC).isoformat("T", "seconds")}
    listed = " ".join(f"{name}={quoteattr(value)}" for name, value in attributes.items())
    stream.write(f"<?xml version='1.0' encoding='UTF-8'?>\n<NaaccrData {listed}>")
    for patient in patients:
        indent(patient, level=1)
        stream.write(f"\n  {tostring(patient, encoding='unicode')}")
    stream.write("\n</NaaccrData>\n")


def _numbers_in(path: Path) -> set[tuple[str, str]]:
    """The patient's and the tumour's number of each case in a file that an export wrote."""
    found, patient = set(), ""
    if path.is_file() and not is_named_as_workspace(path):
        with path.open(encoding="utf-8", errors="replace") as lines:
            for item, number, *listed in chain.from_iterable(map(_NUMBER_ITEM.findall, lines)):
                if item == "patientIdNumber":
                    patient = number
                else:
                    found.add((patient, number) if item else (listed[0], listed[1]))
    return found


class _Export:
    def __init__(self, workspace: Workspace, only_changed: bool) -> None:
        self._workspace, self._only_changed = workspace, only_changed
        self.earlier = sent_cases(workspace)
        self.sent: dict[int, Sent] = {}
        self.links: list[list[CsvValue]] = [[*_NUMBER_COLUMNS, "patient_id"]]
        self._problems: dict[str, list[str]] = defaultdict(list)
        self._unwritten: dict[str, None] = {}
        self._person: dict[str, str] = {}
        self._chosen: set[int] = set()
        self._standing: set[int] = set()
        """Also the cases that wait for a reviewer: what the registry has of them is not withdrawn yet."""
        self._choose()

    def patients(self) -> Iterator[Element]:
        for patient in number_patients(self._workspace, self.earlier):
            chosen = (index for index in patient.tumours if index in self._chosen)
            if tumours := [items for index in chosen if (items := self._tumour(patient, index))]:
                element = _with_items(Element("Patient"), {"patientIdNumber": patient.number, **self._person})
                element.extend(_with_items(Element("Tumor"), items) for items in tumours)
                yield element

    def withdrawals(self) -> list[Sent]:
        """Once the patients are written. It adds them to `sent`."""
        unused_keys, found = count(min([0, *self.earlier]) - 1, -1), []
        for index, each in self.earlier.items():
            is_renumbered = index in self.sent and self.sent[index].numbers != each.numbers
            is_told = self._only_changed and each.digest == WITHDRAWN
            stands = index in self.sent or (index in self._standing and each.digest != WITHDRAWN)
            if is_renumbered or not (stands or is_told):
                self.sent[next(unused_keys) if is_renumbered else index] = replace(each, digest=WITHDRAWN)
                found.append(each)
        return found

    def why_empty(self) -> str:
        if self._chosen:
            return "no signed-off case is new or changed since the last export."
        return "NAACCR XML holds signed-off, reportable cases, and there are none yet."

    def notices(self) -> list[str]:
        found = []
        for problem, ids in sorted(self._problems.items(), key=lambda each: not each[0].startswith(_GRAVEST)):
            named = ids if len(ids) <= _IDS_NAMED else [*ids[:_IDS_NAMED], "…"]
            found.append(f"{problem}: {counted(len(ids), 'case')} ({', '.join(named)}).")
        unwritten = f"Only in the CSV and XLSX exports: {', '.join(self._unwritten)}."
        return [*found, unwritten] if self._unwritten else found

    def _choose(self) -> None:
        for row in chain.from_iterable(map(self._workspace.case_rows, pages(self._workspace.indices()))):
            if row.status.questions:
                self._problems["Left out until “Whose report is this?” is answered"].append(row.info.id)
            elif not row.status.state.is_signed_off:
                self._problems[f"Left out as {row.status.state}"].append(row.info.id)
            elif row.status.is_reportable is False:
                self._problems["Left out as not reportable"].append(row.info.id)
                continue
            else:
                self._chosen.add(row.info.index)
            self._standing.add(row.info.index)

    def _tumour(self, patient: Patient, index: int) -> dict[str, str] | None:
        """None if it is not to be written."""
        with self._workspace.database.reading():
            case, found = self._workspace.cases.get(index), self._workspace.case_rows([index])
        # A window's reviewer goes on deciding while this runs.
        if (
            not (case and (standing := found[0].status).state.is_signed_off)
            or standing.is_reportable is False
        ):
            return None
        number = patient.tumours[index]
        tumour = TumourItems(standing.values, case, found[0].summary.facts if found[0].summary else {})
        self._person = patient_items(case)
        items = {"tumorRecordNumber": number, **tumour.items}
        written = json.dumps([patient.number, self._person, items], sort_keys=True)
        digest = hashlib.sha256(written.encode()).hexdigest()
        if self._only_changed and index in self.earlier and self.earlier[index].digest == digest:
            return None
        self.sent[index] = Sent(case.id, patient.number, number, digest)
        self.links.append([patient.number, number, case.id, patient.id])
        self._unwritten |= dict.fromkeys(tumour.unwritten)
        problems = {
            "Signed off although a check fails": bool(standing.failed_checks),
            "Signed off although reviewers disagree": standing.reviewers_disagree,
            _GENERATED: patient.number != _padded(patient.id, 8),
            "No tumorRecordNumber, since the patient has over 99": not number,
        }
        for problem in dict.fromkeys([*filter(problems.get, problems), *tumour.problems]):
            self._problems[problem].append(case.id)
        return items


def _with_items(parent: Element, items: Mapping[str, str]) -> Element:
    for naaccr_id, value in items.items():
        if value:
            SubElement(parent, "Item", naaccrId=naaccr_id).text = value
    return parent


def number_patients(workspace: Workspace, sent: Mapping[int, Sent]) -> Iterator[Patient]:
    """Every case counts, signed off or not, so that the order of review changes no number."""
    patients = _patients(workspace)
    numbers: dict[int, str] = {}
    taken: set[str] = set()
    for at, cases in enumerate(patients):
        earlier = (sent[case.index].patient_number for case in cases if case.index in sent)
        row_number = None if _own_id(cases[0]) else _padded(cases[0].id, 8)  # Format 3 sent those.
        if number := next((each for each in earlier if each not in taken and each != row_number), None):
            numbers[at] = number
            taken.add(number)
    tumours_sent = defaultdict(set)
    for each in sent.values():
        tumours_sent[each.patient_number].add(each.tumour_number)
    taken.update(tumours_sent)
    for at, cases in enumerate(patients):
        if at not in numbers and (number := _padded(_own_id(cases[0]), 8)) and number not in taken:
            numbers[at] = number
            taken.add(number)
    for at, cases in enumerate(patients):
        number = numbers.get(at) or next(each for each in _made_up(workspace, cases[0]) if each not in taken)
        taken.add(number)
        known = [each.index for each in cases if each.index in sent]
        kept = {index: sent[index].tumour_number for index in known if sent[index].patient_number == number}
        yield Patient(_own_id(cases[0]), number, _tumour_numbers(cases, kept, tumours_sent.get(number, ())))


def _tumour_numbers(cases: list[CaseInfo], numbers: dict[int, str], used: Iterable[str]) -> dict[int, str]:
    taken = set(used)
    for case in cases:
        if case.index not in numbers and (number := _padded(case.tumour, 2)) and number not in taken:
            numbers[case.index] = number
            taken.add(number)
    free = (number for each in range(1, 100) if (number := f"{each:02}") not in taken)
    return {case.index: numbers.get(case.index) or next(free, "") for case in cases}


def _patients(workspace: Workspace) -> list[list[CaseInfo]]:
    by_id: dict[tuple[str, str, bool], list[CaseInfo]] = defaultdict(list)
    for page in pages(workspace.indices()):
        for case in workspace.case_infos(page):
            by_id[_registry(case), _own_id(case) or str(-case.index), bool(case.patient)].append(case)
    return [own for cases in by_id.values() for own in _by_person(workspace, cases)]


def _by_person(workspace: Workspace, cases: list[CaseInfo]) -> list[list[CaseInfo]]:
    """Different people may have been given the same id."""
    if len(cases) == 1:
        return [cases]
    found: list[tuple[set[Person], list[CaseInfo]]] = []
    for case in cases:
        ours = people(each.report for each in workspace.stored_reports(case.index))
        person = next((each for each in found if not conflict(ours, each[0])), None)
        if person is None:
            found.append(person := (set(), []))
        person[0].update(ours)
        person[1].append(case)
    return [own for _, own in found]


def _own_id(case: CaseInfo) -> str:
    """Empty if the input gave none: a row's number is no patient's."""
    return case.patient or (case.id if case.key is None else "-".join(filter(None, json.loads(case.key))))


def _registry(case: CaseInfo) -> str:
    """Registries reuse numbers, so what stood before the patient in the input's key counts too."""
    parts = json.loads(case.key) if case.key else case.id.split("-")
    return "-".join(parts[: parts.index(case.patient)]) if case.patient and case.patient in parts else ""


def _made_up(workspace: Workspace, case: CaseInfo) -> Iterator[str]:
    """From the id, so that a patient has the same number in another workspace. With none, by chance."""
    scope = f"{workspace.setting('identity')} {case.id}" if case.key == "[]" else _registry(case)
    name = f"{scope}\0{_own_id(case)}".encode("utf-8", "surrogatepass")
    first = int.from_bytes(hashlib.sha256(name).digest()[:8])
    return (str(_FIRST_MADE_UP + each % _MADE_UP) for each in count(first))


def _padded(number: str, width: int) -> str | None:
    return number.zfill(width) if re.fullmatch(f"[0-9]{{1,{width}}}", number) else None
