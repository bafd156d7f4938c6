"""Bringing a workspace of an earlier format up to date, in one transaction."""

import json
import re
import secrets
from dataclasses import astuple, replace

from casescope.cases import Case, Origin, Report
from casescope.progress import Progress
from casescope.readers.patients import person_reader
from casescope.text.dates import parse_date
from casescope.workspace import rows, schema, search
from casescope.workspace.database import Database
from casescope.workspace.reports import CaseEdit, write_changes
from casescope.workspace.rows import StoredReport
from casescope.workspace.signing import report_seal
from casescope.workspace.store import Batch, Workspace, pages

# A larger file's rows are checked as they are read, so that it opens at once.
CHECKED_ON_OPENING_BYTES = 20 * 10**6
_NO_ORDERING, _NO_CELLS = '[false,"",[],null]', "[]"
# Format 1 kept these facts only in the words of its notices.
_GUESS = re.compile(r"fit both day-first and month-first, and are shown as (day|month)-first")
_NO_CASE_COLUMN = "No column identifies the case, so each report is a case."


def upgrade(database: Database, version: int, progress: Progress) -> None:
    """Settings, models, answers, decisions and the history stay what they were."""
    with database.writing_at_length("upgraded"), database.writing(), database.reading():
        changed = ["cases", "decisions", *["reports"] * (version == 1), *["homes"] * (version == 3)]
        for table in changed:
            database.execute(f"ALTER TABLE {table} RENAME TO earlier_{table}")
        for index in ("cases_by_key", "nameless_cases"):
            database.execute(f"DROP INDEX IF EXISTS {index}")
        for statement in schema.STATEMENTS:
            database.execute(statement)
        workspace = Workspace(database)
        (_store_cases if version == 1 else _seal_cases)(workspace, progress)
        database.put("decisions", (_decision(workspace, row) for row in database.scan("earlier_decisions")))
        for patient, case_id in database.get("earlier_homes") if version == 3 else ():
            # A patient's new reports went to the first of its own cases, if it had one.
            has_case = database.value("SELECT 1 FROM cases WHERE key = ?1 OR json_quote(id) = ?1", patient)
            database.put("homes", [(patient, case_id, not has_case)])
        relisted = workspace.indices() if version == 1 else list(workspace.decisions)
        workspace.relist(relisted)
        for _, info, _ in database.get("models", "WHERE digest != ?", workspace.setting("model")):
            workspace.model = rows.read_model(info)
            workspace.relist(relisted)
        for table in changed:
            database.execute(f"DROP TABLE earlier_{table}")
        if version == 1 or database.path.stat().st_size < CHECKED_ON_OPENING_BYTES:
            database.check_whole()


def _decision(workspace: Workspace, row: rows.DbRow) -> rows.DbRow:
    """A sign-off named only the reports' text, and later corrections needed no new one."""
    index, corrections, stored, *rest = row
    if stored is None:
        return row
    signed, [head] = json.loads(stored), workspace.case_infos([index])
    oldest_first = sorted(workspace.stored_reports(index), key=lambda each: each.number or 0)
    signed |= {
        "values": signed["suggestions"] | json.loads(corrections),
        "seal": head.seal if signed["reports"] == head.fingerprint else "",
        "reports": [report_seal(each.report) for each in oldest_first[: signed.pop("report_count")]],
    }
    return index, corrections, rows.to_json(signed), *rest


def _seal_cases(workspace: Workspace, progress: Progress) -> None:
    """Formats 2 and 3 kept a patient's name and birth date only among the cells of a table's row."""
    database, count = workspace.database, len(workspace.indices())
    readers = {batch.number: person_reader(batch.header) for batch in workspace.batches()}
    for done, (index, case_id, key, split, patient, tumour, *_) in enumerate(database.scan("earlier_cases")):
        progress(done, count)
        reports = []
        for at, stored in enumerate(workspace.stored_reports(index)):
            report = stored.report
            if stored.batch in readers and stored.number is not None and report.origin.cells:
                person = readers[stored.batch or 0](patient, report.origin.cells)
                report = replace(report, origin=replace(report.origin, person=person))
                [row] = database.get("reports", "WHERE number = ?", stored.number)
                ordering = rows.report_row(stored.number, index, at, stored.batch, report)[-2]
                database.put("reports", [(*row[:-2], ordering, row[-1])])
            reports.append(report)
        case = Case(case_id, tuple(reports), split, patient, tumour, key and tuple(json.loads(key)))
        database.put("cases", [astuple(rows.info_of(index, case))])
        search.index_identifiers(database, [(index, case)])


def _store_cases(workspace: Workspace, progress: Progress) -> None:
    """Format 1 had one import, which becomes batch 1."""
    database = workspace.database
    imported = database.value("SELECT count(input_row) FROM earlier_reports")
    notices = workspace.setting("notices")
    guess = _GUESS.search(" ".join(notices))
    day_first = guess[1] == "day" if guess else None
    batch = Batch(1, workspace.name, reports=imported, guessed_day_first=day_first, notices=notices)
    workspace.put_batch(batch)
    database.put_settings(last_batch=batch.number, identity=secrets.token_hex(8))
    count = database.value("SELECT count(*) FROM earlier_cases")
    for page in pages(range(count)):
        progress(page[0], count)
        if write_changes(workspace, [_read_case(database, index, batch) for index in page]) != page:
            raise database.damaged()


def _read_case(database: Database, index: int, batch: Batch) -> CaseEdit:
    [(_, case_id, split, patient, tumour)] = database.get("earlier_cases", "WHERE case_index = ?", index)
    reports = []
    for row in database.get("earlier_reports", "WHERE case_index = ? ORDER BY position", index):
        _, _, report_id, text, date, title, labels, input_row, *stored = row
        details = report_id, date, title, labels, input_row, _NO_ORDERING, _NO_CELLS
        reports.append(rows.read_report(details, (None, text, *stored), json.loads(labels)))
    if not reports:
        raise database.damaged()
    dates = [report.date for report in reports if report.date]
    if dates == sorted(dates):  # Else something other than the dates ordered the case, and still must.
        reports = [replace(each, origin=_origin(each, batch)) for each in reports]
    key = () if _is_made_up(case_id, reports, batch) else None
    case = Case(case_id, tuple(reports), split, patient, tumour, key)
    stored = [StoredReport(None, None if each.row is None else 1, each) for each in reports]
    return CaseEdit(None, case, stored)


def _origin(report: Report, batch: Batch) -> Origin:
    when = parse_date(report.date, day_first=False) or ()
    if batch.guessed_day_first is None or report.row is None or len(when) < 3 or when[2] > 12:
        return Origin(when=when)
    return Origin(when=when, other_when=(when[0], when[2], when[1]))


def _is_made_up(case_id: str, reports: list[Report], batch: Batch) -> bool:
    """A row's number, a loose file's name or HL7's "patient 1" must not claim a later patient of that id."""
    imported = [report.id for report in reports if report.row is not None]
    is_nameless = _NO_CASE_COLUMN in batch.notices or imported == [case_id]
    return bool(imported and (is_nameless or re.fullmatch(r"patient \d+", case_id)))
