"""Patient and tumour numbers. They have 8 and 2 digits, and one that was sent never changes."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

from casescope.cases import Person
from casescope.readers.patients import conflict, people
from casescope.workspace.decisions import CaseInfo
from casescope.workspace.exported import Sent
from casescope.workspace.store import Workspace, pages

_FIRST_MADE_UP, _MADE_UP = 90_000_000, 10_000_000


class Patient(NamedTuple):
    id: str
    number: str
    tumours: dict[int, str]
    """By case index. A number is empty past the 99th."""

    @property
    def is_number_made_up(self) -> bool:
        return self.number != _padded(self.id, 8)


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
        kept = {
            case.index: sent[case.index].tumour_number
            for case in cases
            if case.index in sent and sent[case.index].patient_number == number
        }
        yield Patient(
            _own_id(cases[0]), number, _tumour_numbers(cases, kept, tumours_sent.get(number, set()))
        )


def _tumour_numbers(cases: list[CaseInfo], kept: dict[int, str], used: set[str]) -> dict[int, str]:
    numbers, taken = dict(kept), set(used)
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
