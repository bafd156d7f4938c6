"""The signed-off cases as NAACCR XML, and the table that leads from its numbers back to the cases."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from xml.sax.saxutils import quoteattr

from casescope.errors import OutputError
from casescope.exports.naaccr_numbers import Patient, number_patients
from casescope.exports.protection import protect_inputs
from casescope.oncology.naaccr_items import TumourItems, patient_items
from casescope.output import CsvValue, is_named_as_workspace, replacing_text, write_csv
from casescope.wording import counted
from casescope.workspace.exported import WITHDRAWN, Sent, recording, sent_cases
from casescope.workspace.store import Workspace, pages

_ROOT_ATTRIBUTES = {
    "xmlns": "http://naaccr.org/naaccrxml",
    "baseDictionaryUri": "http://naaccr.org/naaccrxml/naaccr-dictionary-260.xml",
    "recordType": "A",  # The dictionary allows report numbers and dates only in types A and M.
    "specificationVersion": "1.8",
}
_IDS_NAMED, _WITHDRAWALS_NAMED = 5, 20
_MADE_UP = "The patientIdNumber is generated, since the id is not 1 to 8 digits or is another patient's too"
_GRAVEST = ("No primarySite", "Signed off")
_NUMBER_COLUMNS = ["patientIdNumber", "tumorRecordNumber", "case_id"]
_NUMBER_ITEM = re.compile(r'"(patientIdNumber|tumorRecordNumber)">(\d+)<|^(\d{8}),(\d*),')


@dataclass
class _Concerned:
    """The cases that share a problem."""

    count: int = 0
    first_ids: list[str] = field(default_factory=list)

    def append(self, case_id: str) -> None:
        self.count += 1
        self.first_ids += [case_id] * (self.count <= _IDS_NAMED)

    def __str__(self) -> str:
        more = ", …" if self.count > _IDS_NAMED else ""
        return f"{counted(self.count, 'case')} ({', '.join(self.first_ids)}{more})"


def links_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}-case-ids.csv")


def withdrawals_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}-withdrawn.csv")


def write_naaccr(workspace: Workspace, path: Path, *, only_changed: bool = False) -> list[str]:
    """With `only_changed`, without the tumours and withdrawals that an earlier export has held."""
    links, withdrawals = links_path(path), withdrawals_path(path)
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
        if unsent and (
            only_changed or first is None or unsent - {each.numbers for each in export.sent.values()}
        ):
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
        self._problems: dict[str, _Concerned] = defaultdict(_Concerned)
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
        gravest_first = sorted(self._problems, key=lambda problem: not problem.startswith(_GRAVEST))
        unwritten = [f"Only in the CSV and XLSX exports: {', '.join(self._unwritten)}."] * bool(
            self._unwritten
        )
        return [*(f"{problem}: {self._problems[problem]}." for problem in gravest_first), *unwritten]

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
        digest = hashlib.sha256(
            json.dumps([patient.number, self._person, items], sort_keys=True).encode()
        ).hexdigest()
        if self._only_changed and index in self.earlier and self.earlier[index].digest == digest:
            return None
        self.sent[index] = Sent(case.id, patient.number, number, digest)
        self.links.append([patient.number, number, case.id, patient.id])
        self._unwritten |= dict.fromkeys(tumour.unwritten)
        problems = {
            "Signed off although a check fails": bool(standing.failed_checks),
            "Signed off although reviewers disagree": standing.reviewers_disagree,
            _MADE_UP: patient.is_number_made_up,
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
