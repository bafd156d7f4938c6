"""Writing the table of cases and the history, as CSV or XLSX."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from tempfile import gettempdir
from zipfile import ZIP_DEFLATED, ZipFile

from casescope.errors import OutputError
from casescope.exports.case_table import CaseTable
from casescope.leftovers import deleted_afterwards
from casescope.output import CsvValue, replacing, replacing_text, write_csv
from casescope.workspace.decisions import Event
from casescope.workspace.store import Workspace

NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_UTF8 = re.compile(r"[\ud800-\udfff]")

_CSV_CELL = re.compile(r'(?:"[^"]*")+|[^,\r\n]+')
_MAX_SHEET_ROWS = 1_048_576
_MAX_CELL_CHARACTERS = 32_767


def history_rows(workspace: Workspace, case_index: int | None = None) -> Iterator[Sequence[CsvValue]]:
    yield (names := [each.name for each in fields(Event)])
    yield from map(attrgetter(*names), workspace.events(case_index))


def write_cases(path: Path, table: CaseTable, *, for_excel: bool = False) -> list[str]:
    if path.suffix.lower() == ".xlsx":
        return write_table(path, "Cases", table.rows())
    altered = 0
    with replacing_text(path, for_excel=for_excel) as stream:
        for text in table.csv():
            if text.encode(errors="ignore").decode() != text:
                altered += sum(1 for cell in _CSV_CELL.findall(text) if _NOT_UTF8.search(cell))
                text = _NOT_UTF8.sub("\ufffd", text)
            stream.write(text)
    return _notices(path, altered)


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
    return _notices(path, altered)


def _notices(path: Path, altered: int) -> list[str]:
    notice = f"Cells with text that {path.name} cannot hold were cut short or marked with \ufffd"
    return [f"{notice}: {altered:,}."] if altered else []


def _write_xlsx(path: Path, title: str, rows: Iterator[Sequence[CsvValue]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for position, heading in enumerate(header := next(rows), start=1):
        sheet.column_dimensions[get_column_letter(position)].width = max(14, len(str(heading)) + 2)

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
            sheet.append(list(map(literal, header)))  # With this, openpyxl begins a temporary file of rows.
            afterwards.enter_context(deleted_afterwards(Path(vars(sheet)["_writer"].out)))
            for number, row in enumerate(rows, start=2):
                if number > _MAX_SHEET_ROWS:
                    raise OutputError(
                        f"Cannot write {path}: a sheet holds {_MAX_SHEET_ROWS:,} rows. Use .csv."
                    )
                sheet.append(list(map(literal, row)))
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
