"""How earlier batches were read: choices for the next file, and dates that a later file settles."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from casescope.errors import InputError
from casescope.readers.imported import Import
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope.text.dates import format_date
from casescope.workspace.reports import CaseEdit, write_changes
from casescope.workspace.rows import StoredReport
from casescope.workspace.store import Batch, Workspace, pages

_OF_THE_FILE = ("sheet", "encoding", "separator")
_OF_THE_COLUMNS = ("case_columns", "report_column", "text_columns", "date_column", "order_column")
_REMEMBERED = (*_OF_THE_FILE, *_OF_THE_COLUMNS, "order_by", "day_first")


def choices_to_remember(imported: Import, options: ReadOptions) -> dict[str, Any]:
    if imported.day_first is not None and not imported.is_day_first_guessed:
        options = replace(options, day_first=imported.day_first)
    return {name: value for name in _REMEMBERED if (value := getattr(options, name)) is not None}


def remembered_options(workspace: Workspace, path: Path, given: ReadOptions) -> ReadOptions | None:
    """`given`, completed by the choices for the latest batch with this table's header, if there is one."""
    from casescope.readers.read import preview_input

    @cache
    def header(**of_the_file: Any) -> tuple[str, ...]:
        try:
            return preview_input(path, replace(given, **of_the_file)).columns.names
        except NeedsChoice as choice:
            return choice.layout.columns.names if choice.layout else ()
        except InputError:
            if of_the_file:  # Such as a sheet that is named after its day.
                return ()
            raise

    for batch in reversed(workspace.batches()):
        unset: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in batch.options.items()
            if getattr(given, name) is None
        }
        for of_the_file in ({name: unset.pop(name) for name in _OF_THE_FILE if name in unset}, {}):
            if batch.header and tuple(batch.header) == header(**of_the_file):
                return replace(given, **unset, **of_the_file)
    return None


def settle_dates(workspace: Workspace, imported: Import, options: ReadOptions) -> list[tuple[int, bool]]:
    """An early file may fit both day-first and month-first. A later one like it, or the user, shows which.

    Returns the batches that this settled, each with its guess.
    """
    day_first = options.day_first
    if day_first is None and not imported.is_day_first_guessed:
        day_first = imported.day_first
    settled = []
    for batch in workspace.batches():
        is_alike = options.day_first is not None or tuple(batch.header) in (imported.columns.names, ())
        if day_first is not None and batch.guessed_day_first is not None and is_alike:
            settled.append((batch.number, batch.guessed_day_first))
            known = replace(batch, guessed_day_first=None, options={**batch.options, "day_first": day_first})
            _put(workspace, known, exchange=day_first != batch.guessed_day_first)
    return settled


def unsettle_dates(workspace: Workspace, taken_back: Batch) -> None:
    guesses = dict(taken_back.settled)
    for batch in workspace.batches():
        if (guess := guesses.get(batch.number)) is not None:
            options = dict(batch.options)
            exchange = options.pop("day_first") != guess
            _put(workspace, replace(batch, guessed_day_first=guess, options=options), exchange=exchange)


def with_other_date(stored: StoredReport) -> StoredReport:
    report, origin = stored.report, stored.report.origin
    if origin.other_when is None:
        return stored
    exchanged = replace(origin, when=origin.other_when, other_when=origin.when)
    return replace(stored, report=replace(report, date=format_date(exchanged.when), origin=exchanged))


def _put(workspace: Workspace, batch: Batch, *, exchange: bool) -> None:
    """No case's order changes: an input whose order hung on the guess was refused."""
    for page in pages(np.unique(workspace.cases_of_batch(batch.number)) if exchange else []):
        with workspace.database.writing():
            for index in page:
                case, before = workspace.cases[index], workspace.stored_reports(index)
                after = [with_other_date(each) if each.batch == batch.number else each for each in before]
                old, new = (", ".join(each.report.date for each in reports) for reports in (before, after))
                if old != new:
                    write_changes(workspace, [CaseEdit(index, case, after)])
                    workspace.note(case.id, "settle dates", "reports", old, new)
    with workspace.database.writing():
        workspace.put_batch(batch)
