"""Adding an input's reports to a workspace, all or nothing, and taking the latest batch back."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from casescope.arrays import Ints
from casescope.cases import Case, fingerprint
from casescope.errors import InputError
from casescope.progress import Progress, no_progress
from casescope.readers.imported import Import
from casescope.readers.options import ReadOptions
from casescope.wording import counted
from casescope.workspace import removed, rows, search
from casescope.workspace.choices import choices_to_remember, settle_dates, unsettle_dates
from casescope.workspace.decisions import UNDECIDED, PatientQuestion
from casescope.workspace.keeping import put_decisions
from casescope.workspace.merging import Added, Merger
from casescope.workspace.removed import Removed
from casescope.workspace.reports import CaseEdit, in_order, put_questions, write_changes
from casescope.workspace.store import PAGE, Batch, Workspace, now, pages

_ADDING = "changed by a batch of reports"


def add_batch(
    workspace: Workspace,
    imported: Import,
    path: Path | None = None,
    options: ReadOptions | None = None,
    progress: Progress = no_progress,
) -> Added:
    """`path` and `options` are those that `imported` was read with."""
    database, options = workspace.database, options or ReadOptions()
    with database.writing_at_length(_ADDING):
        earlier = workspace.batches()
        batch = Batch(
            1 + (workspace.setting("last_batch") or 0),
            imported.name,
            now(),
            str(path.resolve()) if path else "",
            header=imported.columns.names,
            options=choices_to_remember(imported, options),
            guessed_day_first=imported.day_first if imported.is_day_first_guessed else None,
            settled=settle_dates(workspace, imported, options),
            notices=imported.notices,
        )
        with database.writing():
            workspace.put_batch(batch)
            merger = Merger(workspace, batch, is_first=not earlier)
            merger.merge_patients(imported.merges)
        cases, done, digest = iter(imported.cases), 0, hashlib.sha256()
        while page := list(islice(cases, PAGE)):
            with database.writing():
                merger.add(page)
            digest.update(b"" if earlier else _contents(page))
            progress(done := done + len(page), imported.case_count)
        added = merger.added
        with database.writing():
            merger.add_retractions(imported.retractions)
            changes = added.reports, added.retractions, added.corrected, added.retracted, added.merges
            if not (any(changes) or batch.settled or merger.batch.transferred):
                database.execute("DELETE FROM batches WHERE number = ?", batch.number)
                return added
            events = database.value("SELECT max(rowid) FROM history") or 0
            batch = replace(merger.batch, reports=added.reports, last_event=events, digest=digest.hexdigest())
            workspace.put_batch(batch)
            database.put_settings(last_batch=batch.number)
        if earlier:
            record_arrival(workspace, batch)
    workspace.is_scratch &= not earlier
    added.batch = batch.number
    return added


def began_with(workspace: Workspace, imported: Import) -> bool:
    """Its first batch had exactly these cases, with these labels."""
    if known := workspace.batches()[0].digest:
        digest = hashlib.sha256()
        for case in imported.cases:
            digest.update(_contents([case]))
        return known == digest.hexdigest()
    both = workspace.cases.values(), imported.cases  # Before format 4, a batch had no digest.
    ours, theirs = ([(case.id, fingerprint(case.reports)) for case in each] for each in both)
    return ours == theirs


def record_arrival(workspace: Workspace, batch: Batch) -> None:
    with workspace.database.writing():
        workspace.note("", "add batch", "batch", "", f"{batch.number}: {batch.name}")


def take_back(workspace: Workspace, progress: Progress = no_progress) -> Batch:
    """Remove the latest batch's reports, and the cases that only it has. Earlier ones wait their turn."""
    database = workspace.database
    with database.writing_at_length(_ADDING):
        *earlier, batch = workspace.batches()
        if not earlier:
            raise InputError(f"{batch.name} is the workspace's only batch, so it cannot be removed.")
        indices = np.unique(workspace.cases_of_batch(batch.number))
        _refuse_if_decided(workspace, batch, set(indices.tolist()))
        with database.writing():
            _restore_replaced(workspace, batch, indices)
        for done, page in enumerate(pages(indices)):
            with database.writing():
                write_changes(workspace, [_without(workspace, index, batch) for index in page])
            progress(done * PAGE, len(indices))
        unsettle_dates(workspace, batch)
        with database.writing():
            asked = [PatientQuestion(*row) for row in batch.earlier_questions]
            asked = [each for each in asked if len(workspace.case_infos(each[:2])) == len(set(each[:2]))]
            put_questions(workspace, asked)
            own = [each for each in workspace.questions() if each.batch == batch.number]
            put_questions(workspace, [], own)
            database.execute("DELETE FROM batches WHERE number = ?", batch.number)
            search.forget_words(database)
            workspace.note("", "take back batch", "batch", f"{batch.number}: {batch.name}", "")
    return batch


def _without(workspace: Workspace, index: int, batch: Batch) -> CaseEdit:
    kept = [each for each in workspace.stored_reports(index) if each.batch != batch.number]
    return CaseEdit(index, workspace.cases[index], kept)


def _restore_replaced(workspace: Workspace, batch: Batch, indices: Ints) -> None:
    """What the batch removed, and what a reviewer took out in favour of one of its reports."""
    returning: dict[str, list[Removed]] = defaultdict(list)
    for each in removed.find(workspace, "batch", batch.number):
        if each.own_batch != batch.number and not each.is_retraction:
            returning[each.case.id].append(each)
    workspace.database.execute("DELETE FROM removed WHERE batch = ?", batch.number)
    for each in removed.find(workspace, "batch", None):
        index = workspace.find(each.case.id)
        held = [] if index is None else workspace.stored_reports(index)
        has_successor = any(own.report.id == each.successor and own.batch != batch.number for own in held)
        if each.own_batch == batch.number:
            removed.forget(workspace, [each])
        elif index in indices and not has_successor:
            removed.forget(workspace, [each])
            returning[each.case.id].append(each)
    for case_id, gone in returning.items():
        case, reports = gone[0].case, [each.stored for each in gone]
        if (index := workspace.find(case_id)) is None:
            index = batch.transferred.get(case_id)
        else:
            case, reports = workspace.cases[index], reports + workspace.stored_reports(index)
        write_changes(workspace, [CaseEdit(index, case, in_order(reports))])
    decisions = {row[0]: rows.read_decision(row) for row in reversed(batch.earlier_decisions)}
    restored = workspace.case_rows(list(decisions))
    put_decisions(workspace, [(row, "take back batch", decisions[row.info.index]) for row in restored])


def _refuse_if_decided(workspace: Workspace, batch: Batch, indices: set[int]) -> None:
    since = """history JOIN cases ON id = case_id WHERE history.rowid > ?
        AND subject != 'reports' AND subject NOT LIKE 'report %' AND action != 'take back batch'"""
    touched = indices.intersection(search.cases_in(workspace.database, since, batch.last_event).tolist())
    if resting := [index for index, each in workspace.decided(touched).items() if each != UNDECIDED]:
        raise InputError(
            f"Batch {batch.number} cannot be removed: decisions on {counted(len(resting), 'case')}, "
            f"such as {workspace.cases[resting[0]].id}, were made after it was added."
        )


def _contents(cases: Iterable[Case]) -> bytes:
    contents = ((case.id, fingerprint(case.reports), sorted(case.labels.items())) for case in cases)
    return "".join(map(ascii, contents)).encode()
