"""Whose case it is, and what each of its reports replaces."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from casescope.cases import Case
from casescope.workspace import removed
from casescope.workspace.removed import Removed
from casescope.workspace.store import Workspace

_AMENDED = re.compile(
    r"\b(?:amended|amendment|corrected report|correction|revised (?:report|diagnosis))\b", re.I
)
_OPENING_CHARACTERS = 200


@dataclass(frozen=True)
class Amendment:
    replaced: Sequence[Removed] = ()
    """The reports that have made way for it."""
    amends: int | None = None
    """The position of the report that it seems to replace, which the case still has."""


@dataclass(frozen=True)
class CaseDetails:
    accessions: list[str] = field(default_factory=list, repr=False)
    columns: dict[str, str] = field(default_factory=dict, repr=False)
    """The input's columns, each with its latest value."""
    amendments: dict[int, Amendment] = field(default_factory=dict)
    """By the position of each amended or corrected report."""
    removed: Sequence[Removed] = ()


def case_details(workspace: Workspace, case: Case, index: int) -> CaseDetails:
    headers = {batch.number: batch.header for batch in workspace.batches()}
    batches = workspace.database.of_cases("reports", [index], "position", only="batch")
    columns = {
        name: cell.strip()
        for (batch,), report in zip(batches, case.reports, strict=False)
        for name, cell in zip(headers.get(batch, ()), report.origin.cells, strict=False)
        if cell.strip()
    }
    gone = [each for each in removed.find(workspace, "case_id", case.id) if not each.is_retraction]
    ids = [_own_id(report.id) for report in case.reports]
    amendments = {at: found for at in range(len(ids)) if (found := _amendment(case, at, ids, gone))}
    accessions = dict.fromkeys(_own_id(report.id) for report in case.reports if report.origin.has_id)
    return CaseDetails(list(accessions), columns, amendments, gone)


def is_telling(report_id: str) -> bool:
    """A short number may well be a size, a count, or the number of another patient's report too."""
    return len(report_id) > 4 or not report_id.isdigit()


def _amendment(case: Case, position: int, ids: Sequence[str], gone: Sequence[Removed]) -> Amendment | None:
    report, version = case.reports[position], case.reports[position].origin.version
    names = {report.id, *((version.id, version.replaces) if version else ())}
    if replaced := [each for each in gone if (each.successor or _own_id(each.case.reports[0].id)) in names]:
        return Amendment(replaced)
    if version and report.title.endswith("(corrected)"):
        return Amendment()
    if not _AMENDED.search(f"{report.title}\n{report.text[:_OPENING_CHARACTERS]}"):
        return None
    # The latest report that it names by id, or else the one before it.
    named = [at for at in range(position) if ids[at] == ids[position] or _is_named(ids[at], report.text)]
    return Amendment(amends=max(named, default=position - 1) if position else None)


def _is_named(report_id: str, text: str) -> bool:
    may_be = report_id in text and is_telling(report_id)
    return may_be and re.search(rf"\b{re.escape(report_id)}\b", text) is not None


def _own_id(report_id: str) -> str:
    return re.sub(r" \(\d+\)$", "", report_id)
