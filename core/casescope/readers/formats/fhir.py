"""FHIR R4: each DiagnosticReport, in Bundles or NDJSON, is a report of its subject."""

import base64
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from casescope.cases import Person, Status, Version
from casescope.errors import refusing_damage
from casescope.readers.formats import json_records
from casescope.readers.formats.documents import attachment_text, html_text
from casescope.readers.formats.text_file import TextFile
from casescope.readers.imported import Layout, add_merge
from casescope.readers.patients import sex
from casescope.readers.reading import MERGES, ReadContext, Row, digests
from casescope.readers.versions import titled
from casescope.text.dates import instant, parse_date

Resource = dict[str, Any]
Index = Mapping[str, Resource]

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("registered", "partial", "preliminary"), "preliminary"),
    **dict.fromkeys(("amended", "corrected", "appended"), "corrected"),
    **dict.fromkeys(("cancelled", "entered-in-error"), "retracted"),
}
# The forms of a report say the same, so the one that loses least is read.
_FORMS = ("text/plain", "text/html", "application/xhtml", "text/rtf", "application/rtf", "application/pdf")
_OF_A_PATIENT = ("id", "identifier", "name", "birthDate", "gender")
_SHORTEST_REPORT = 200
"""A form with fewer characters may only point to another, as in "See the PDF"."""
_ACCESSION = re.compile("'ACSN'|'FILL'")
_SECRET = re.compile(r"us-ssn|'SS'")
_REFERENCE = re.compile(r"(?:(.*)/)?([A-Z]\w+/[^/]+?)(?:/_history/.*)?")


def is_fhir(head: str) -> bool:
    return json_records.is_json(head) and re.search(r'"resourceType"\s*:\s*"[A-Z]', head) is not None


def file_rows(file: TextFile) -> Iterator[Row]:
    reading = file.reading
    reading.unit = "report"
    reading.describe(format=Layout.FHIR)
    file.survey(b'"DiagnosticReport"', is_report=True)
    for row in rows(reading, lambda: ((0, value) for value in json_records.values(file))):
        file.advance()
        yield row


def rows(reading: ReadContext, values: Callable[[], Iterable[tuple[int, Any]]]) -> Iterator[Row]:
    """`values` come with the number of their file, if they are a folder's. A first pass finds references."""
    with refusing_damage(reading.name, "FHIR resource"):
        everything = _index(entry for _, value in values() for group in _groups(value) for entry in group)
        for number, value in values():
            for group in _groups(value):
                # Bundles often number their own resources from 1, so their own come first.
                index = ChainMap(_index(group), everything)
                for url, resource in group:
                    if resource["resourceType"] == "DiagnosticReport":
                        yield _Report(reading, number or reading.data_rows + 1, resource, index).row(url)
                    elif resource["resourceType"] == "DocumentReference":
                        reading.notice("DocumentReference resources are not read, only DiagnosticReport.")
                    elif resource["resourceType"] == "Patient":
                        _note_merges(reading, resource)


def _note_merges(reading: ReadContext, patient: Resource) -> None:
    for link in patient.get("link", ()):
        other = _REFERENCE.fullmatch(link.get("other", {}).get("reference", ""))
        if other and "id" in patient and link.get("type") in ("replaces", "replaced-by"):
            old, new = (str(patient["id"]),), (other[2].removeprefix("Patient/"),)
            add_merge(reading.merges, *((new, old) if link["type"] == "replaces" else (old, new)))
            reading.notice(MERGES)


def _groups(value: Resource) -> Iterator[list[tuple[str, Resource]]]:
    """The resources of each Bundle, with their addresses. `value` may be one entry or one resource."""
    group = []
    for entry in value.get("entry", ()) if value.get("resourceType") == "Bundle" else [value]:
        resource = entry if "resourceType" in entry else entry.get("resource") or _deleted(entry)
        if resource.get("resourceType") == "Bundle":
            yield from _groups(resource)
        elif "resourceType" in resource:
            group.append((entry.get("fullUrl", ""), resource))
    yield group


def _deleted(entry: Resource) -> Resource:
    request = entry.get("request", {})
    if request.get("method") != "DELETE" or not (found := _REFERENCE.fullmatch(request.get("url", ""))):
        return {}
    kind, name = found[2].split("/")
    return {"resourceType": kind, "id": name, "status": "cancelled"}


def _index(entries: Iterable[tuple[str, Resource]]) -> dict[str, Resource]:
    index = {}
    for url, resource in entries:
        if (kind := resource["resourceType"]) == "Patient":
            resource = {name: resource[name] for name in _OF_A_PATIENT if name in resource}
        if kind in ("Patient", "Observation", "Binary"):
            index[url or "?"] = index[f"{kind}/{resource.get('id')}"] = resource
    return index


class _Report:
    def __init__(self, reading: ReadContext, number: int, resource: Resource, index: Index) -> None:
        self._reading, self._number, self._resource, self._index = reading, number, resource, index
        self._contained = {f"#{each.get('id')}": each for each in resource.get("contained", ())}

    def row(self, url: str) -> Row:
        report, meta = self._resource, self._resource.get("meta", {})
        status = _STATUSES.get(report.get("status", ""), "final")
        identifiers = [each for each in report.get("identifier", ()) if "value" in each] or [{"value": ""}]
        accession = str(max(identifiers, key=lambda each: bool(_ACCESSION.search(str(each))))["value"])
        title = _words(report.get("code", {}))
        issued = instant(parse_date(meta.get("lastUpdated") or report.get("issued", ""), False) or ()) or 0
        if "lastUpdated" not in meta and re.fullmatch("[0-9]{1,4}", str(meta.get("versionId"))):
            issued += int(meta["versionId"])  # A history lists the newest first, all with one time of issue.
        # A resource is always whole, so its later state replaces the earlier even if both are final.
        rank = "corrected" if status == "final" and issued and "id" in report else status
        scope = accession if "id" in report else title
        version = Version(str(report.get("id", accession)), (scope,), rank, issued)
        text = "" if status == "retracted" else self._text()
        row = self._reading.row(self._number, text, id=accession or version.id, version=version)
        date = report.get("effectiveDateTime") or report.get("effectivePeriod", {}).get("start")
        row.date = str(date or report.get("issued", ""))
        row.title = titled(title, status)
        subject = report.get("subject", {})
        patient = self._find(subject.get("reference", ""))
        row.patient, marks = _whose(subject, patient, url)
        if row.patient:
            row.case, row.person = (row.patient,), _person(patient, marks)
        elif status != "retracted":
            self._reading.note(self._number, "doubtful", "has no subject; kept as a case of its own")
        return row

    def _text(self) -> str:
        report, whole = self._resource, ""
        # Forms of one type cannot be mere copies, so they are the parts of the report.
        for _, forms in groupby(sorted(report.get("presentedForm", ()), key=_preference), _preference):
            if len(whole) < _SHORTEST_REPORT:
                whole = max(whole, "\n\n".join(map(self._attachment, forms)).strip(), key=len)
        seen: set[int] = set()  # A panel and the report may both list a result.
        details = [line for result in report.get("result", ()) for line in self._observation(result, seen)]
        details += [report.get("conclusion", ""), *map(_words, report.get("conclusionCode", ()))]
        squeezed = "".join(whole.split())
        details = [each for each in details if "".join(each.split()) not in squeezed]
        narrative = report.get("text", {}).get("div", "")
        return "\n\n".join([whole, *details]).strip() or html_text(narrative, self._reading.name)

    def _attachment(self, form: Resource) -> str:
        if data := form.get("data") or self._find(form.get("url", "")).get("data"):
            return attachment_text(data, base64.b64decode, self._doubt, form.get("contentType", ""))
        self._doubt("points to an attachment that is not in the input")
        return ""

    def _observation(self, reference: Resource, seen: set[int]) -> Iterator[str]:
        observation = self._find(reference.get("reference", ""))
        if not observation:
            self._doubt("has a result that is not in the input; open the folder of the whole export")
        if id(observation) in seen or _STATUSES.get(observation.get("status", "")) == "retracted":
            return
        seen.add(id(observation))
        for part in (observation, *observation.get("component", ())):
            for name, value in part.items():
                if name.startswith("value") and (answer := _words(value)):
                    yield f"{_words(part.get('code', {}))}: {answer}".removeprefix(": ")
        yield from (note.get("text", "") for note in observation.get("note", ()))
        for member in observation.get("hasMember", ()):
            yield from self._observation(member, seen)

    def _find(self, reference: str) -> Resource:
        relative = _REFERENCE.fullmatch(reference)
        found = self._contained.get(reference) or self._index.get(reference)
        return found or self._index.get(relative[2] if relative else "", {})

    def _doubt(self, reason: str) -> None:
        self._reading.note_unread(self._number, reason)


def _person(patient: Resource, marks: list[str]) -> Person:
    [name, *_] = patient.get("name") or [{}]
    whole = ", ".join(filter(None, (name.get("family"), " ".join(name.get("given", ())))))
    record = next((each.get("value", "") for each in patient.get("identifier", ()) if _is_record(each)), "")
    born, gender = patient.get("birthDate", ""), patient.get("gender", "")
    return Person(digests(marks), str(record), whole or name.get("text", ""), born, sex(gender))


def _whose(subject: Resource, patient: Resource, url: str) -> tuple[str, list[str]]:
    """The patient's id, and what says whose it is: the server, and the patient's identifiers."""
    reference = subject.get("reference", "")
    identifiers = [*patient.get("identifier", ()), subject.get("identifier", {})]
    identifiers = [each for each in identifiers if "value" in each]
    marks = [f"{each.get('system', '')}|{each['value']}" for each in identifiers]
    if found := _REFERENCE.fullmatch(reference):
        server = found[1] or url.rpartition("/DiagnosticReport/")[0]
        return found[2].removeprefix("Patient/"), [server, *marks]
    passing = reference.removeprefix("urn:uuid:")  # The next Bundle will call this patient by another.
    if not reference.startswith("#") and patient.get("id", passing) != passing:
        return str(patient["id"]), marks
    if shown := [each for each in identifiers if not _SECRET.search(str(each))]:
        return str(max(shown, key=_is_record)["value"]), marks
    return "" if reference.startswith("#") else passing, []


def _is_record(identifier: Resource) -> bool:
    return "'MR'" in str(identifier.get("type"))


def _preference(form: Resource) -> int:
    media_type = form.get("contentType", "")
    return next((at for at, kind in enumerate(_FORMS) if media_type.startswith(kind)), len(_FORMS))


def _words(value: Any) -> str:
    """Of a concept, a quantity, a range, a ratio or a plain value."""
    if not isinstance(value, dict):
        return str(value)
    if "value" in value:
        return f"{value.get('comparator', '')}{value['value']} {value.get('unit', '')}".strip()
    for sign, sides in ((" to ", ("low", "high")), ("/", ("numerator", "denominator"))):
        if value.keys() & sides:
            return sign.join(_words(value.get(side, "?")) for side in sides)
    codings = (each.get(field) for field in ("display", "code") for each in value.get("coding", ()))
    return str(value.get("text") or next(filter(None, codings), ""))
