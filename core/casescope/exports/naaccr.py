"""The signed-off cases as NAACCR XML. A value that NAACCR cannot hold is left out and reported."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from xml.sax.saxutils import quoteattr

from casescope.cases import Case
from casescope.errors import OutputError
from casescope.evaluation import count_cases
from casescope.exports.tables import NOT_XML
from casescope.model_info import REPORTABLE_TASK
from casescope.oncology.codes import NAACCR_GRADES, NAACCR_SIDES, topography
from casescope.output import replacing_text
from casescope.workspace.decisions import CaseHead
from casescope.workspace.store import Workspace, pages

_ROOT_ATTRIBUTES = {
    "xmlns": "http://naaccr.org/naaccrxml",
    "xmlns:casescope": "urn:casescope",
    "baseDictionaryUri": "http://naaccr.org/naaccrxml/naaccr-dictionary-260.xml",
    "recordType": "I",
    "specificationVersion": "1.8",
}
# For each task: its item, the values that the item holds, and the words that stand for some of them.
_ITEMS: dict[str, tuple[str, str, Mapping[str, str]]] = {
    "laterality": ("laterality", "[0-59]", NAACCR_SIDES),
    "histology": ("histologicTypeIcdO3", "[89][0-9]{3}", {}),
    "behavior": ("behaviorCodeIcdO3", "[0-3]", {}),
    "grade": ("grade", "[1-9]", NAACCR_GRADES),
}
_GRADE_REPLACED_IN = "2018"
_IDS_NAMED = 5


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
        return f"{count_cases(self.count)} ({', '.join(self.first_ids)}{more})"


_Problems = dict[str, _Concerned]
"""What went unwritten."""


def write_naaccr(workspace: Workspace, path: Path) -> list[str]:
    problems: _Problems = defaultdict(_Concerned)
    cases_of: dict[str, list[int]] = {}
    for row in workspace.all_rows():
        if not row.status.state.is_signed_off:
            problems[f"Left out as {row.status.state}"].append(row.head.id)
        elif row.status.values.get(REPORTABLE_TASK) == "no":
            problems["Left out as not reportable"].append(row.head.id)
        else:
            cases_of.setdefault(_patient_key(row.head), []).append(row.head.index)
    if not cases_of:
        raise OutputError(
            f"Cannot write {path}: NAACCR XML holds signed-off, reportable cases, and there are none yet."
        )
    numbers = _patient_numbers(workspace, cases_of)
    attributes = {**_ROOT_ATTRIBUTES, "timeGenerated": datetime.now(UTC).isoformat("T", "seconds")}
    with replacing_text(path) as stream:
        listed = " ".join(f"{name}={quoteattr(value)}" for name, value in attributes.items())
        stream.write(f"<?xml version='1.0' encoding='UTF-8'?>\n<NaaccrData {listed}>")
        for who, indices in cases_of.items():
            patient = _patient(workspace, indices, numbers.get(who), problems)
            indent(patient, level=1)
            stream.write(f"\n  {tostring(patient, encoding='unicode')}")
        stream.write("\n</NaaccrData>")
    gravest_first = sorted(
        problems, key=lambda problem: not problem.startswith(("No primarySite", "Signed off"))
    )
    return [f"{problem}: {problems[problem]}." for problem in gravest_first]


def _patient(workspace: Workspace, indices: list[int], number: str | None, problems: _Problems) -> Element:
    patient = Element("Patient")
    _add_item(patient, "patientIdNumber", number)
    for index in indices:
        case, status = workspace.cases[index], workspace.status(index)
        if number is None:
            problems[
                "No patientIdNumber, which needs an id of up to 8 digits that no other patient has; "
                "the case's id is in casescope:caseId"
            ].append(case.id)
        if status.failed_checks:
            problems["Signed off although a check fails"].append(case.id)
        patient.append(_tumor(case, status.values, problems))
    return patient


def _tumor(case: Case, labels: Mapping[str, str], problems: _Problems) -> Element:
    tumor = Element("Tumor")
    values = {task: label for task, label in labels.items() if label and task != REPORTABLE_TASK}
    found = []
    if case.tumour:
        number = _padded(case.tumour, 2)
        _add_item(tumor, "tumorRecordNumber", number)
        found += [] if number else ["No tumorRecordNumber, which holds 2 digits"]
    found += _add_primary_site(tumor, values.pop("site", ""), values.pop("subsite", ""))
    for task, label in values.items():
        found += _add_coded_item(tumor, case, task, label)
    # The schema's place for what NAACCR has no item for. It leads from each record back to its case.
    SubElement(tumor, "casescope:caseId").text = NOT_XML.sub("\ufffd", case.id)
    for problem in found:
        problems[problem].append(case.id)
    return tumor


def _add_primary_site(tumor: Element, site: str, subsite: str) -> list[str]:
    """Returns the problem, if there is one."""
    site_code, code = topography(site), topography(subsite or site)
    if code is None or "." not in code:
        return ["No primarySite, which needs an ICD-O-3 subsite such as C50.9"]
    if site_code and site_code[:3] != code[:3]:
        return ["No primarySite, because the subsite is outside the site"]
    _add_item(tumor, "primarySite", code.replace(".", ""))
    return []


def _add_coded_item(tumor: Element, case: Case, task: str, label: str) -> list[str]:
    """Returns the problem, if there is one."""
    if task not in _ITEMS:
        return [f"NAACCR has no item for {task}"]
    item, form, words = _ITEMS[task]
    value = words.get(label.lower(), label)
    if not re.fullmatch(form, value):
        return [f"No {item}, which cannot hold {label!r}"]
    if task == "grade" and not all("" < report.date < _GRADE_REPLACED_IN for report in case.reports):
        return [f"No grade, which is for cases known to date from before {_GRADE_REPLACED_IN}"]
    _add_item(tumor, item, value)
    return []


def _add_item(parent: Element, naaccr_id: str, value: str | None) -> None:
    if value is not None:
        SubElement(parent, "Item", naaccrId=naaccr_id).text = value


def _padded(number: str, width: int) -> str | None:
    return number.zfill(width) if re.fullmatch(f"[0-9]{{1,{width}}}", number) else None


def _patient_key(case: CaseHead) -> str:
    """The same for all of a patient's tumours.

    Registries reuse numbers, so where an id joins registry, patient and tumour, its first part counts too.
    """
    if not case.patient:
        return case.id
    without_tumour = case.id.removesuffix(case.tumour).removesuffix("-")
    registry = without_tumour.removesuffix(case.patient) if without_tumour.endswith(case.patient) else ""
    return f"{registry}\0{case.patient}"


def _patient_numbers(workspace: Workspace, cases_of: Mapping[str, list[int]]) -> dict[str, str]:
    """Each patient's number. Patients whose ids pad to the same one, as 12 and 012 do, get none."""
    exported = workspace.heads(indices[0] for indices in cases_of.values())
    claims = {number: set[str]() for case in exported if (number := _padded(case.patient or case.id, 8))}
    for case in (head for page in pages(workspace.indices()) for head in workspace.heads(page)):
        if (number := _padded(case.patient or case.id, 8)) in claims:
            claims[number or ""].add(_patient_key(case))
    return {claimants.pop(): number for number, claimants in claims.items() if len(claimants) == 1}
