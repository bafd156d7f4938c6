"""Reports that were corrected, retracted or superseded. They are kept, so that none comes back or is lost."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from casescope.cases import Case
from casescope.workspace import rows
from casescope.workspace.rows import StoredReport
from casescope.workspace.store import Workspace


@dataclass(frozen=True)
class Removed:
    case: Case
    """As it was, with this one report."""
    own_batch: int | None
    by_batch: int | None
    """None if a reviewer took it out."""
    successor: str = ""
    """The id of the report that the reviewer kept in its place."""

    @classmethod
    def of(cls, case: Case, stored: StoredReport, by_batch: int | None) -> "Removed":
        return cls(replace(case, reports=(stored.report,)), stored.batch, by_batch)

    @property
    def stored(self) -> StoredReport:
        return StoredReport(None, self.own_batch, self.case.reports[0])

    @property
    def is_retraction(self) -> bool:
        """It never was a report of the case, and only says that another was withdrawn."""
        version = self.case.reports[0].origin.version
        return version is not None and version.status == "retracted"


def patient_name(case: Case) -> str:
    """What a later batch would know this case's patient by."""
    return rows.to_json(case.key or case.id)


def keep(workspace: Workspace, removed: Iterable[Removed]) -> None:
    """Inside a `writing` block."""
    first = 1 + (workspace.database.value("SELECT max(number) FROM removed") or 0)
    workspace.database.put("removed", [_row(number, each) for number, each in enumerate(removed, first)])


def forget(workspace: Workspace, removed: Iterable[Removed]) -> None:
    """Inside a `writing` block."""
    for each in removed:
        _, _, case_id, _, details, *_ = _row(0, each)
        workspace.database.execute("DELETE FROM removed WHERE case_id = ? AND details = ?", case_id, details)


def find(workspace: Workspace, column: str, value: object) -> list[Removed]:
    """By `patient`, `case_id` or `batch`, oldest first."""
    return list(map(_read, workspace.database.get("removed", f"WHERE {column} IS ? ORDER BY number", value)))


def _row(number: int, removed: Removed) -> rows.DbRow:
    case, [report] = removed.case, removed.case.reports
    head = case.split, case.patient, case.tumour, case.key, removed.successor
    details = rows.to_json([head, rows.report_row(0, 0, 0, removed.own_batch, report)])
    return number, patient_name(case), case.id, removed.by_batch, details, *rows.content_row(0, report)[1:]


def _read(row: rows.DbRow) -> Removed:
    _, _, case_id, by_batch, details, *content = row
    (split, patient, tumour, key, successor), report_row = json.loads(details)
    report = rows.read_report(report_row, (0, *content), json.loads(report_row[7]))
    case = Case(case_id, (report,), split, patient, tumour, key if key is None else tuple(key))
    return Removed(case, report_row[3], by_batch, successor)
