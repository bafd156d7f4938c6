"""The table of cases and the history, as CSV or XLSX."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, fields
from pathlib import Path
from tempfile import gettempdir
from zipfile import ZIP_DEFLATED, ZipFile

from casescope.errors import OutputError
from casescope.leftovers import deleted_afterwards
from casescope.oncology.diagnosis import in_words, label_name
from casescope.oncology.essentials import NOTES
from casescope.oncology.facts.standing import TITLES
from casescope.output import CsvValue, replacing, replacing_text, write_csv
from casescope.workspace.decisions import CaseStatus, Event
from casescope.workspace.store import Workspace

NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_UTF8 = re.compile(r"[\ud800-\udfff]")

_REVIEW_COLUMNS = ("diagnosis", *NOTES, "bulk_threshold", "also_reviewed_by", "disagreements")
_MAX_SHEET_ROWS = 1_048_576
_MAX_CELL_CHARACTERS = 32_767


def task_names(workspace: Workspace) -> list[str]:
    """The model's tasks, then any others that a reviewer entered or decided under an earlier model."""
    current = [task.name for task in workspace.model.tasks] if workspace.model else []
    decided = (
        task for decision in workspace.decisions.values() for task in decision.values if task not in NOTES
    )
    return list(dict.fromkeys([*current, *decided]))


def case_rows(workspace: Workspace) -> Iterator[list[CsvValue]]:
    """A header, then a row for each case. A final value is one that a reviewer accepted or entered."""
    tasks = task_names(workspace)
    per_task = [f"{task}_{part}" for task in tasks for part in ("suggestion", "probability", "final", "name")]
    yield [
        "case_id",
        *per_task,
        "state",
        "signed_off_by",
        "signed_off_at",
        "comment",
        "notes",
        *_REVIEW_COLUMNS,
        *(f"stated_{fact}" for fact in TITLES),
    ]
    for case in workspace.all_rows():
        status, summary = case.status, case.summary
        answers, final = summary.answers if summary else {}, status.decision.values
        row: list[CsvValue] = [case.info.id]
        for task in tasks:
            answer = answers.get(task)
            row += [answer.label, round(answer.probability, 6)] if answer and not answer.flag else ["", None]
            row += [final.get(task, ""), label_name(task, status.values, workspace.label_name)]
        signed = status.decision.sign_off
        row += [status.state.value, *((signed.reviewer, signed.time) if signed else ("", ""))]
        withheld = [f"{task}: {answer.flag}." for task, answer in answers.items() if answer.flag]
        notes = [
            *status.doubts,
            *status.failed_checks,
            *withheld,
            summary.warning if summary else status.refusal,
        ]
        yield [
            *row,
            status.decision.comment,
            " ".join(filter(None, notes)),
            *_review_cells(workspace, status),
            *(summary.facts.get(fact, "") if summary else "" for fact in TITLES),
        ]


def _review_cells(workspace: Workspace, status: CaseStatus) -> list[CsvValue]:
    decision = status.decision
    return [
        in_words(status.values, workspace.label_name),
        *(status.values.get(note, "") for note in NOTES),
        decision.sign_off.bulk_threshold if decision.sign_off else None,
        ", ".join(decision.other_reviewers),
        "; ".join(f"{who}: {task} {label or 'blank'}" for who, task, label in decision.disagreements),
    ]


def history_rows(workspace: Workspace, case_index: int | None = None) -> Iterator[Sequence[CsvValue]]:
    yield [each.name for each in fields(Event)]
    yield from map(astuple, workspace.events(case_index))


def write_table(
    path: Path, title: str, rows: Iterable[Sequence[CsvValue]], *, for_excel: bool = False
) -> list[str]:
    is_xlsx = path.suffix.lower() == ".xlsx"
    forbidden, limit = (NOT_XML, _MAX_CELL_CHARACTERS) if is_xlsx else (_NOT_UTF8, None)
    altered = 0

    def writable(cell: CsvValue) -> CsvValue:
        nonlocal altered
        if not isinstance(cell, str):
            return cell
        text = forbidden.sub("\ufffd", cell)[:limit]
        altered += text != cell
        return text

    cleaned = ([writable(cell) for cell in row] for row in rows)
    if is_xlsx:
        _write_xlsx(path, title, cleaned)
    else:
        with replacing_text(path, for_excel=for_excel) as stream:
            write_csv(stream, cleaned)
    if not altered:
        return []
    return [
        f"Cells with text that {path.name} cannot hold were cut short or marked with \ufffd: {altered:,}."
    ]


def _write_xlsx(path: Path, title: str, rows: Iterable[Sequence[CsvValue]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"

    def literal(cell: CsvValue) -> object:
        """openpyxl would store "=1+1" as a formula, and "#N/A" as an error."""
        if not isinstance(cell, str) or not cell or cell[0].isalnum():
            return None if cell == "" else cell
        text = WriteOnlyCell(sheet, cell)
        text.data_type = "s"
        text.quotePrefix = True  # It stays text when someone edits the cell.
        return text

    with (
        replacing(path) as temporary,
        _disk_errors_of_lxml(),
        ZipFile(temporary, "w", ZIP_DEFLATED) as archive,
        ExitStack() as afterwards,
    ):
        try:
            for number, row in enumerate(rows, start=1):
                if number == 1:
                    for position, heading in enumerate(row, start=1):
                        sheet.column_dimensions[get_column_letter(position)].width = max(
                            14, len(str(heading)) + 2
                        )
                if number > _MAX_SHEET_ROWS:
                    raise OutputError(
                        f"Cannot write {path}: a sheet holds {_MAX_SHEET_ROWS:,} rows. Use .csv."
                    )
                sheet.append([literal(cell) for cell in row])
                if number == 1:  # openpyxl has just begun a temporary file of rows.
                    afterwards.enter_context(deleted_afterwards(Path(vars(sheet)["_writer"].out)))
        finally:
            sheet.close()
        ExcelWriter(book, archive).save()


@contextmanager
def _disk_errors_of_lxml() -> Iterator[None]:
    """openpyxl uses lxml if it is installed, and lxml reports a full disk as its own kind of error."""
    try:
        yield
    except Exception as error:
        if type(error).__name__ != "SerialisationError":
            raise
        raise OSError(f"the temporary folder {gettempdir()} may be full ({error})") from error
