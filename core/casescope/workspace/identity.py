"""One patient in a case: whose a report is, within a batch and from batch to batch alike."""

import json
from dataclasses import dataclass, field
from typing import Literal

from casescope.cases import Case
from casescope.readers.patients import ANOTHER_FACILITY, conflict, folded, is_surely_same, people
from casescope.workspace import removed, rows, search
from casescope.workspace.decisions import CaseInfo, PatientQuestion
from casescope.workspace.store import Workspace


@dataclass
class Whose:
    """Cases are given by index. With no `home` and no `candidates`, the patient is new."""

    home: int | None = None
    """Where new reports certainly belong."""
    candidates: dict[int, str] = field(default_factory=dict)
    """Else, where they may belong, each with the reason to ask."""
    kind: Literal["patient", "tumour"] = "patient"
    holders: list[int] = field(default_factory=list)
    """Where the patient's earlier reports may be: a repeat or a correction goes there."""
    related: list[int] = field(default_factory=list)
    """Those, and others with the patient's id: a report may have been superseded there."""
    unnumbered: list[int] = field(default_factory=list)
    """The patient's cases that came with no record number, and can now have it."""


def whose(workspace: Workspace, case: Case) -> Whose:
    """Inside a `reading` or `writing` block."""
    own, visited = _with_same_id(workspace, case)
    ours = people(case.reports)
    conflicts = {index: conflict(ours, people(workspace.cases[index].reports)) for index in (*own, *visited)}
    found = Whose(holders=[index for index in conflicts if not conflicts[index]], related=[*conflicts])
    waiting = {each.case for each in workspace.questions(own) if each.kind == "tumour"} if own[1:] else ()
    own = [index for index in own if conflicts[index] != ANOTHER_FACILITY and index not in waiting]
    fitting = [index for index in own if not conflicts[index]]
    if len(fitting) > 1:
        found.kind, found.candidates = "tumour", dict.fromkeys(fitting, "that id has several cases")
    elif fitting:
        [found.home] = fitting
    else:
        found.candidates = {index: f"the same id, but {conflicts[index]}" for index in own}
    if not found.candidates:
        _add_near_matches(workspace, case, found)
    return found


def describe_question(workspace: Workspace, question: PatientQuestion) -> str:
    ids = {head.index: head.id for head in workspace.case_infos(question[:2])}
    report = f"Report {question.report} in case {ids[question.case]}"
    if question.kind == "misfiled":
        return f"{report}: {question.reason}{f' ({ids[question.other]})' * (len(ids) > 1)}."
    return f"{report} may belong to case {ids[question.other]}: {question.reason}."


def describe_questions(workspace: Workspace, most: int = 20) -> list[str]:
    questions = workspace.questions()
    lead = "Whose report is this? These cases stay out of NAACCR XML until you say so in the window:"
    lines = [f"  {describe_question(workspace, each)}" for each in questions[:most]]
    more = [f"  ... and {len(questions) - most:,} more."] * (len(questions) > most)
    return [lead, *lines, *more] if questions else []


def _with_same_id(workspace: Workspace, case: Case) -> tuple[list[int], list[int]]:
    """The patient's cases, and those into which a reviewer has only moved some of the reports."""
    database = workspace.database
    if case.key == ():  # An id that a reader made up, such as a row's number, shows nothing.
        return [], []
    own = search.with_key(database, case.key)
    if not own and (index := workspace.find(case.id)) is not None:
        stored_key = workspace.case_infos([index])[0].key
        own = [index] if stored_key is None or (case.key is None and stored_key != "[]") else []
    query = "SELECT case_index, follows FROM homes JOIN cases ON id = case_id WHERE homes.patient IN (?, ?)"
    homes = database.execute(query, removed.patient_name(case), rows.to_json(case.id)).fetchall()
    own = list(dict.fromkeys([*own, *(index for index, follows in homes if follows)]))
    return own, [index for index, _ in homes if index not in own]


def _add_near_matches(workspace: Workspace, case: Case, found: Whose) -> None:
    ours = people(case.reports)
    secrets = {person.social_security for person in ours} - {""}
    if case.key is None or (found.home is not None and not secrets):
        return
    tokens = search.with_identifiers(workspace.database, search.identifiers_of(case))
    certain: list[int] = []
    for head in workspace.case_infos({index for _, index in tokens} - {*found.related}):
        other = workspace.cases[head.index]
        theirs = people(other.reports)
        differs = conflict([each._replace(marks=(), record="") for each in ours], theirs)
        if secrets & {person.social_security for person in theirs}:
            reason = "the same social security number, but " + (differs or "another record number")
            if not differs and other.key == () and case.key:
                found.unnumbered.append(head.index)
            elif not differs and case.key == ():
                certain.append(head.index)
            elif differs or case.key[:-1] == (other.key or ())[:-1]:  # The same authority numbered both.
                found.candidates[head.index] = reason
        elif not (differs or conflict(ours, theirs)) and _is_near(case.key, head):
            if is_surely_same(ours, theirs) or _shares_a_report(case, other):
                certain.append(head.index)
            else:
                found.candidates[head.index] = "nearly the same id"
    if found.home is not None:  # A reviewer has seen these cases side by side before.
        found.candidates = {}
        return
    found.holders += certain
    if len(certain) == 1:
        found.home, found.candidates = certain[0], {}
    else:
        found.candidates |= dict.fromkeys(certain, "that patient has several cases")


def _is_near(key: tuple[str, ...], other: CaseInfo) -> bool:
    """But for capitals, leading zeros, and an authority that only one of them names."""
    theirs = [other.id] if other.key is None else json.loads(other.key)
    short, long = sorted(([folded(part) for part in each if part] for each in (key, theirs)), key=len)
    return bool(short) and short == long[-len(short) :]


def _shares_a_report(case: Case, other: Case) -> bool:
    held = {(each.id, each.date, each.text) for each in other.reports if each.origin.has_id and each.date}
    return any((each.id, each.date, each.text) in held for each in case.reports)
