"""Adding an input's reports to a workspace, all or nothing, and taking the latest batch back."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from casescope.cases import Case, Report
from casescope.errors import InputError
from casescope.progress import Progress, no_progress
from casescope.readers.dates import format_date
from casescope.readers.imported import Import, counted
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope.workspace import rows
from casescope.workspace.decisions import UNDECIDED, fingerprint
from casescope.workspace.reports import Change, in_order, unused_id, write_changes
from casescope.workspace.store import PAGE, Batch, StoredReport, Workspace, now, pages

_REMEMBERED = (
    "case_columns",
    "report_column",
    "text_columns",
    "date_column",
    "order_column",
    "order_by",
    "day_first",
)
_ADDING = "changed by a batch of reports"


@dataclass
class Added:
    batch: int | None = None
    """None if every report was there already."""
    reports: int = 0
    already_there: int = 0
    new_cases: int = 0
    extended_cases: int = 0

    def headline(self) -> str:
        there = f"{counted(self.already_there, 'report')} already there"
        if self.batch is None:
            return f"Nothing new: {there}"
        kinds = (self.new_cases, "new case"), (self.extended_cases, "earlier case")
        cases = " and ".join(counted(count, kind) for count, kind in kinds if count)
        return f"Batch {self.batch} adds {counted(self.reports, 'report')} to {cases}" + (
            f"; {there}" if self.already_there else ""
        )


def remembered_options(workspace: Workspace, path: Path, given: ReadOptions) -> ReadOptions | None:
    """`given`, completed by the choices for the latest batch with this table's header, if there is one."""
    from casescope.readers.read import preview_input

    try:
        header = preview_input(path, given).columns.names
    except NeedsChoice as choice:
        header = choice.layout.columns.names if choice.layout else ()
    for batch in reversed(workspace.batches()):
        if header and tuple(batch.header) == header:
            unset: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in batch.options.items()
                if getattr(given, name) is None
            }
            return replace(given, **unset)
    return None


def add_batch(
    workspace: Workspace,
    imported: Import,
    path: Path | None = None,
    options: ReadOptions | None = None,
    progress: Progress = no_progress,
) -> Added:
    """`path` and `options` are those that `imported` was read with."""
    database = workspace.database
    with database.writing_at_length(_ADDING):
        earlier = workspace.batches()
        with database.writing():
            batch = _new_batch(workspace, imported, path, options or ReadOptions())
            _put_batch(workspace, batch)
        if imported.day_first is not None and not imported.is_day_first_guessed:
            _settle_dates(
                workspace,
                [each for each in earlier if list(each.header) == list(batch.header)],
                imported.day_first,
            )
        merger = _Merger(workspace, batch, is_first=not earlier)
        cases, done = iter(imported.cases), 0
        while page := list(islice(cases, PAGE)):
            with database.writing():
                merger.add(page)
            progress(done := done + len(page), imported.case_count)
        added = merger.added
        with database.writing():
            if not added.reports:
                database.execute("DELETE FROM batches WHERE number = ?", batch.number)
                return added
            _put_batch(workspace, replace(batch, reports=added.reports))
            workspace.put_settings(last_batch=batch.number)
            if earlier:
                workspace.record(
                    [workspace.event("", "add batch", "batch", "", f"{batch.number}: {batch.name}")]
                )
    workspace.is_scratch &= not earlier
    added.batch = batch.number
    return added


def take_back(workspace: Workspace, progress: Progress = no_progress) -> Batch:
    """Remove the latest batch's reports, and the cases that only it has. Earlier ones wait their turn."""
    with workspace.database.writing_at_length(_ADDING):
        *earlier, batch = workspace.batches()
        if not earlier:
            raise InputError(f"{batch.name} is the workspace's only batch, so it cannot be taken back.")
        indices = np.unique(workspace.cases_of_batch(batch.number))
        _refuse_if_decided(workspace, batch, set(indices.tolist()))
        for done, page in enumerate(pages(indices)):
            with workspace.database.writing():
                kept = (
                    [each for each in workspace.stored_reports(index) if each.batch != batch.number]
                    for index in page
                )
                write_changes(
                    workspace, list(map(Change, page, (workspace.cases[index] for index in page), kept))
                )
            progress(done * PAGE, len(indices))
        with workspace.database.writing():
            workspace.database.execute("DELETE FROM batches WHERE number = ?", batch.number)
            workspace.record(
                [workspace.event("", "take back batch", "batch", f"{batch.number}: {batch.name}", "")]
            )
    return batch


def _refuse_if_decided(workspace: Workspace, batch: Batch, indices: set[int]) -> None:
    with workspace.database.reading():
        query = """SELECT DISTINCT case_index, id FROM history JOIN cases ON id = case_id
            WHERE history.rowid > ? AND subject != 'reports' ORDER BY case_index"""
        touched = workspace.database.execute(query, batch.last_event).fetchall()
    resting = [
        case_id
        for index, case_id in touched
        if index in indices and workspace.decisions.get(index, UNDECIDED) != UNDECIDED
    ]
    if resting:
        raise InputError(
            f"Batch {batch.number} cannot be taken back: decisions on {counted(len(resting), 'case')}, "
            f"such as {resting[0]}, were made after it was added."
        )


def _new_batch(workspace: Workspace, imported: Import, path: Path | None, options: ReadOptions) -> Batch:
    chosen = {
        name: value for name, value in asdict(options).items() if name in _REMEMBERED and value is not None
    }
    is_guessed = imported.is_day_first_guessed
    if imported.day_first is not None and not is_guessed:
        chosen["day_first"] = imported.day_first
    return Batch(
        1 + (workspace.setting("last_batch") or 0),
        imported.name,
        now(),
        str(path.resolve()) if path else "",
        header=imported.columns.names,
        options=chosen,
        guessed_day_first=imported.day_first if is_guessed else None,
        notices=imported.notices,
        last_event=workspace.database.value("SELECT max(rowid) FROM history") or 0,
    )


def _put_batch(workspace: Workspace, batch: Batch) -> None:
    workspace.database.put("batches", [(batch.number, rows.to_json(batch))])


def _settle_dates(workspace: Workspace, batches: Sequence[Batch], day_first: bool) -> None:
    """An early file may fit both day-first and month-first. A later one from the same source shows which."""
    guessed = [batch for batch in batches if batch.guessed_day_first is not None]
    if not guessed:
        return
    is_wrong = {batch.number: batch.guessed_day_first != day_first for batch in guessed}

    def settled(each: StoredReport) -> StoredReport:
        origin = each.report.origin
        if each.batch not in is_wrong or origin.other_when is None:
            return each
        when = origin.other_when if is_wrong[each.batch] else origin.when
        report = replace(
            each.report, date=format_date(when), origin=replace(origin, when=when, other_when=None)
        )
        return replace(each, report=report)

    # No case's order changes: an input whose order hung on the guess was refused.
    for page in pages(np.unique(np.concatenate([workspace.cases_of_batch(number) for number in is_wrong]))):
        with workspace.database.writing():
            for index in page:
                stored = enumerate(map(settled, workspace.stored_reports(index)))
                workspace.database.put(
                    "reports",
                    [
                        rows.report_row(each.number or 0, index, at, each.batch, each.report)
                        for at, each in stored
                    ],
                )
    with workspace.database.writing():
        for batch in guessed:
            _put_batch(
                workspace,
                replace(batch, guessed_day_first=None, options={**batch.options, "day_first": day_first}),
            )


class _Merger:
    def __init__(self, workspace: Workspace, batch: Batch, *, is_first: bool) -> None:
        self._workspace, self._batch, self._is_first = workspace, batch, is_first
        self._first_new_case: int = workspace.setting("next_case") or 0
        self._matched: set[int] = set()
        self.added = Added()

    def add(self, cases: Sequence[Case]) -> None:
        workspace, changes, events = self._workspace, [], []
        new_ids: set[str] = set()
        for case in cases:
            index = None if self._is_first else self._find(case)
            earlier = [] if index is None else workspace.stored_reports(index)
            new = list(_new_reports(case, earlier, self._batch.number))
            self.added.reports += len(new)
            self.added.already_there += len(case.reports) - len(new)
            if index is None:
                self.added.new_cases += 1
                changes.append(Change(None, case if self._is_first else self._renamed(case, new_ids), new))
            elif new:
                self.added.extended_cases += 1
                stored = workspace.cases[index]
                changes.append(Change(index, stored, self._ordered(stored, [*earlier, *new])))
                events.append(
                    workspace.event(
                        stored.id, "add batch", "reports", str(len(earlier)), str(len(earlier) + len(new))
                    )
                )
        write_changes(workspace, changes)
        if events:
            workspace.record(events)

    def _find(self, case: Case) -> int | None:
        """The same patient's case. An id that a reader made up, such as a row's number, shows nothing."""
        workspace, before = self._workspace, self._first_new_case
        if case.key == ():
            query = """SELECT case_index FROM cases INDEXED BY nameless_cases
                WHERE fingerprint = ? AND (key IS NULL OR key = '[]') AND case_index < ?"""
            for (index,) in workspace.database.execute(query, fingerprint(case), before):
                stored = [each.report for each in workspace.stored_reports(index)]
                if index not in self._matched and all(map(_is_same_nameless, case.reports, stored)):
                    self._matched.add(index)
                    return int(index)
            return None
        query = "SELECT case_index FROM cases WHERE key = ? AND case_index < ?"
        index = workspace.database.value(query, rows.to_json(case.key), before)
        if index is None and (index := workspace.find(case.id)) is not None:
            stored_key = workspace.heads([index])[0].key
            is_by_id = stored_key is None or (case.key is None and stored_key != "[]")
            return index if is_by_id and index < before else None
        return None if index is None else int(index)

    def _renamed(self, case: Case, new_ids: set[str]) -> Case:
        taken = set(new_ids) if case.id in new_ids else set()
        name = case.id if case.key != () else f"{case.id} (batch {self._batch.number})"
        case_id = case.id
        while case_id in new_ids or self._workspace.find(case_id) is not None:
            taken.add(case_id)
            case_id = unused_id(taken, name)
        new_ids.add(case_id)
        return replace(case, id=case_id)

    def _ordered(self, case: Case, reports: list[StoredReport]) -> list[StoredReport]:
        if len({each.report.embedding is None for each in reports}) > 1:
            raise InputError(f"Case {case.id} would mix embeddings and text. A case holds one or the other.")
        ordered = in_order(reports)
        if any(each.report.origin.other_when for each in reports):
            swapped = [replace(each, report=_with_other_date(each.report)) for each in reports]
            if [each.report.id for each in in_order(swapped)] != [each.report.id for each in ordered]:
                raise NeedsChoice(
                    f"The dates fit both day-first and month-first, which order case {case.id} differently "
                    f"once {self._batch.name} is added. Say which comes first.",
                    "day_first",
                )
        return ordered


def _with_other_date(report: Report) -> Report:
    return replace(report, origin=replace(report.origin, when=report.origin.other_when or report.origin.when))


def _new_reports(case: Case, earlier: Sequence[StoredReport], batch: int) -> Iterator[StoredReport]:
    unmatched, taken = [each.report for each in earlier], {each.report.id for each in earlier}
    for report in case.reports:
        twin = next((at for at, stored in enumerate(unmatched) if _is_same(report, stored)), None)
        if twin is not None:
            del unmatched[twin]
            continue
        if earlier:
            report = replace(
                report,
                id=unused_id(taken, report.id if report.origin.has_id else f"{case.id}-{len(taken) + 1}"),
            )
            taken.add(report.id)
        yield StoredReport(None, batch, report)


def _is_same(report: Report, stored: Report) -> bool:
    ours, theirs = report.origin, stored.origin
    return (
        (report.text, report.date) == (stored.text, stored.date)
        and (not ours.has_id or stored.id == report.id or stored.id.startswith(f"{report.id} ("))
        and (ours.number == theirs.number or not (ours.number and theirs.number))
        and fingerprint(Case("", (report,))) == fingerprint(Case("", (stored,)))
    )


def _is_same_nameless(report: Report, stored: Report) -> bool:
    """Two patients can have the same words, so with no id at all the row must be the same too."""
    return _is_same(report, stored) and (report.origin.has_id or report.row == stored.row)
