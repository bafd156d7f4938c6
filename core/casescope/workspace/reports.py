"""Changing which reports a case has. Imports, pasted reports and the migration all write through here."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import count

from casescope.cases import Case, Origin, Report
from casescope.errors import InputError
from casescope.readers.imported import Ids
from casescope.readers.ordering import by_date, by_number
from casescope.text.dates import parse_date
from casescope.workspace import rows, search
from casescope.workspace.decisions import PatientQuestion
from casescope.workspace.keeping import let_go
from casescope.workspace.rows import StoredReport
from casescope.workspace.store import Workspace


@dataclass(frozen=True)
class CaseEdit:
    """A case as it is to be."""

    index: int | None
    """None for a new case. That of a case that was removed brings it back."""
    case: Case
    """Its id and the like."""
    reports: Sequence[StoredReport]
    """With none, the case is removed."""
    heir: int | None = None
    """The case that then takes over its decision."""
    may_drop_decision: bool = False


def in_order(reports: Sequence[StoredReport]) -> list[StoredReport]:
    """As one input with all of them would have them. Under the forward mask, order changes the answers."""
    numbered = by_number(reports, lambda each: each.report.origin.number)
    return by_date(numbered, lambda each: each.report.origin.when)


def in_place_of(gone: Report, batch: int | None) -> StoredReport:
    """What a decided case keeps when its last report is withdrawn, so that its reviewer learns of it."""
    empty = Report(gone.id, "", title="retracted", origin=Origin(person=gone.origin.person))
    return StoredReport(None, batch, empty)


def write_changes(workspace: Workspace, changes: Sequence[CaseEdit]) -> list[int]:
    """Inside a `writing` block. What any model said of the cases is dropped; their decisions stay."""
    database = workspace.database
    indices = count(workspace.setting("next_case") or 0)
    numbers = count(workspace.setting("next_report") or 0)
    changed = [change.index for change in changes if change.index is not None]
    existing, asked = {head.index for head in workspace.case_infos(changed)}, workspace.asked(changed)
    search.unindex_cases(database, [(index, workspace.cases[index]) for index in existing])
    for change in changes:
        if change.index in existing and change.index is not None and not change.reports:
            let_go(workspace, change.index, change.heir, is_wanted=change.may_drop_decision)
            database.execute("DELETE FROM questions WHERE ? IN (case_index, other)", change.index)
    written: list[tuple[int, Case]] = []
    counts: dict[int, int] = {}
    report_rows: list[rows.DbRow] = []
    content_rows: list[rows.DbRow] = []
    for change in changes:
        index = next(indices) if change.index is None else change.index
        if change.index is not None:
            _clear(workspace, index, kept={each.number for each in change.reports})
        counts[index] = len(change.reports)
        for position, each in enumerate(change.reports):
            number = next(numbers) if each.number is None else each.number
            report_rows.append(rows.report_row(number, index, position, each.batch, each.report))
            if each.number is None:
                content_rows.append(rows.content_row(number, each.report))
        if reports := tuple(each.report for each in change.reports):
            written.append((index, replace(change.case, reports=reports)))
    database.put("reports", report_rows)
    database.put("contents", content_rows)
    database.put("cases", (astuple(rows.info_of(*each)) for each in written))
    search.index_cases(database, written)
    database.put_settings(next_case=next(indices), next_report=next(numbers))
    workspace.revision += 1
    workspace.listing.set_report_counts(counts)
    if changed:
        workspace.listing.forget_answers(changed, (rows.read_model(row[1]) for row in database.get("models")))
        workspace.relist(sorted({*changed, *asked}))
    return list(counts)


def put_questions(
    workspace: Workspace, new: Iterable[PatientQuestion], answered: Iterable[PatientQuestion] = ()
) -> None:
    """Inside a `writing` block."""
    new, answered = list(new), list(answered)
    statement = "DELETE FROM questions WHERE (case_index, other, kind, report) = (?, ?, ?, CAST(? AS TEXT))"
    for question in answered:
        workspace.database.execute(statement, *question[:3], question.report.encode("utf-8", "surrogatepass"))
    workspace.database.put("questions", new)
    workspace.relist(sorted({index for question in (*new, *answered) for index in question[:2]}))


def paste_report(workspace: Workspace, case_id: str, report: Report) -> tuple[int, int]:
    """Into the case with this id, or else a new one. Returns the case's index and the report's position."""
    index = workspace.find(case_id)
    earlier = [] if index is None else workspace.stored_reports(index)
    if earlier and earlier[0].report.embedding is not None:
        raise InputError(f"Every report of case {case_id} needs an embedding, and a pasted one has none.")
    ids = Ids(each.report.id for each in earlier)
    report_id = ids.new(f"pasted-{len(earlier) + 1}" if earlier else f"{case_id}-1")
    origin = Origin(when=parse_date(report.date, day_first=False) or ())
    pasted = StoredReport(None, None, replace(report, id=report_id, row=None, origin=origin))
    reports = in_order([*earlier, pasted])
    case = Case(case_id, (pasted.report,)) if index is None else workspace.cases[index]
    position = next(at for at, each in enumerate(reports) if each is pasted)
    return _change_by_hand(workspace, CaseEdit(index, case, reports), len(earlier)), position


def remove_pasted_report(workspace: Workspace, index: int, position: int) -> None:
    reports = workspace.stored_reports(index)
    if reports[position].batch is not None or len(reports) == 1:
        raise InputError("Only a pasted report can be removed, and not a case's only one.")
    kept = reports[:position] + reports[position + 1 :]
    _change_by_hand(workspace, CaseEdit(index, workspace.cases[index], kept), len(reports))


def _change_by_hand(workspace: Workspace, change: CaseEdit, before: int) -> int:
    with workspace.database.writing():
        [index] = write_changes(workspace, [change])
        if len(change.reports) < before:
            search.forget_words(workspace.database)
        workspace.note(change.case.id, "change reports", "reports", str(before), str(len(change.reports)))
    workspace.is_scratch = False
    return index


def _clear(workspace: Workspace, index: int, kept: set[int | None]) -> None:
    database = workspace.database
    for (number,) in database.execute("SELECT number FROM reports WHERE case_index = ?", index).fetchall():
        if number not in kept:
            database.execute("DELETE FROM contents WHERE number = ?", number)
    for table in ("reports", "summaries", "refusals", "cases"):
        database.execute(f"DELETE FROM {table} WHERE case_index = ?", index)
