"""Opens any input: tells its format from its content, and hands that format's rows to `reports`."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from casescope.arrays import Floats
from casescope.cases import Cohort
from casescope.errors import InputError, refusing_damage
from casescope.progress import Progress, no_progress
from casescope.readers.decoding import read_bytes, unreadable
from casescope.readers.formats import delimited, documents, embeddings, fhir, folder, hl7, json_records, typed
from casescope.readers.formats.hl7_segments import is_hl7
from casescope.readers.formats.table import InputTable, TableReader
from casescope.readers.formats.text_file import TextFile
from casescope.readers.fresco_folder import DataFolder, data_files
from casescope.readers.imported import Import, without_cycle_collection
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope.readers.reading import ReadContext, Row
from casescope.readers.reports import Cases

PREVIEW_REPORTS = 200
_NO_CHOICES = ReadOptions()


def read_input(
    path: Path, options: ReadOptions = _NO_CHOICES, progress: Progress = no_progress, *, to_add: bool = False
) -> Import:
    """Read a file, a folder of reports or a FrESCO data folder. `progress` counts to 100.

    An input `to_add` to a workspace may hold nothing but retractions and merges. Raises `NeedsChoice` for
    an ambiguity that `options` can settle, and `InputError` for any other fault.
    """
    return _read(ReadContext(path, options, progress), to_add=to_add)


def read_cohort(
    path: object,
    options: ReadOptions = _NO_CHOICES,
    progress: Progress = no_progress,
    *,
    embeddings: object = None,
) -> Cohort:
    """From a path, or a DataFrame or other Arrow-compatible table. `embeddings` has a vector for each row."""
    given: Any = options.embeddings if embeddings is None else embeddings
    vectors = None
    if not isinstance(given, str | PathLike | None):
        # A tensor may be on a GPU, in a graph, or of a precision that numpy lacks.
        vectors = np.array(given.detach().cpu().float().numpy() if hasattr(given, "detach") else given)
    options = replace(options, embeddings=given if vectors is None else "the array")
    if isinstance(path, str | PathLike):
        return _read(ReadContext(Path(path), options, progress), None, vectors).cohort
    reading = ReadContext(Path("the table"), options, progress)
    return _read(reading, typed.in_memory(reading, path), vectors).cohort


def preview_input(path: Path, options: ReadOptions = _NO_CHOICES, progress: Progress = no_progress) -> Import:
    """`read_input` on the first reports only. What the rest may settle is not asked about."""
    imported = _read(ReadContext(path, options, progress, PREVIEW_REPORTS))
    return imported if imported.case_count else read_input(path, options, progress, to_add=True)


@contextmanager
def explained(reading: ReadContext) -> Iterator[None]:
    try:
        yield
    except NeedsChoice as choice:
        raise NeedsChoice(str(choice), choice.option, reading.layout) from None
    except OSError as error:
        raise unreadable(reading.path, error) from error
    except MemoryError:
        raise InputError(f"{reading.name} does not fit in memory. Split it into smaller files.") from None


@without_cycle_collection()
def _read(
    reading: ReadContext, table: InputTable | None = None, vectors: Floats | None = None, to_add: bool = False
) -> Import:
    with explained(reading):
        if not table and reading.path in data_files(reading.path.parent):
            reading.path = reading.path.parent
        source = table or content_of(reading)
        rows = TableReader(reading, source).rows() if isinstance(source, InputTable) else source
        cases = Cases(reading, rows)
        if given := reading.options.embeddings:
            embeddings.attach(reading, Path(given), vectors, is_complete=cases.is_complete)
        imported = cases.account()
    if reading.head is None:
        if not imported.case_count and not (to_add and (imported.retractions or imported.merges)):
            why = "".join(f" ({note.place}: {note.reason})" for note in imported.rows[:1])
            raise InputError(f"{imported.name} holds no reports{why}. Check that it is the right input.")
        reading.progress(100, 100)
    return imported


def content_of(reading: ReadContext) -> InputTable | Iterator[Row]:
    path = reading.path
    if path.is_dir():
        return DataFolder(reading).rows() if data_files(path) else folder.folder_rows(reading)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    start = read_bytes(path, 64)
    reading.check_size(path.stat().st_size)
    documents.refuse_foreign(start, reading.name)
    if start.startswith(documents.ZIP_MAGIC):
        return _in_archive(reading)
    if start.startswith(typed.PARQUET_MAGIC):
        return typed.parquet_table(reading)
    if start.startswith(embeddings.NPY_MAGIC):
        return embeddings.npy_rows(reading)
    return folder.document_rows(reading) if documents.is_pdf(start) else _in_text(reading)


def _in_archive(reading: ReadContext) -> InputTable | Iterator[Row]:
    with refusing_damage(reading.name, "workbook or archive"), zipfile.ZipFile(reading.path) as archive:
        members = archive.namelist()
        reading.check_size(sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" in members:
            documents.refuse_bomb(archive, reading.name, 2 * 10**8)
            return InputTable(typed.workbook_cells(reading))
    if any(name.startswith("word/document") for name in members):
        return folder.document_rows(reading)
    if members and all(name.endswith(".npy") for name in members):
        return embeddings.npz_rows(reading)
    if any(name.endswith("data.pkl") for name in members):
        raise InputError(f"{reading.name} is a PyTorch file, not reports. Open it as a model.")
    raise InputError(
        f"{reading.name} is an archive or a document that CaseScope does not read. Unpack an archive; "
        "save a document as .docx or PDF, and a spreadsheet as .xlsx or CSV."
    )


def _in_text(reading: ReadContext) -> InputTable | Iterator[Row]:
    file = TextFile(reading)
    head, suffixes = file.head, {suffix.lower() for suffix in reading.path.suffixes[-2:]}
    if len(head) < 10_000 and not head.strip(" \t\n,;|"):
        raise reading.empty()
    if is_hl7(head):
        return hl7.rows(file)
    if json_records.is_json(head):
        return fhir.file_rows(file) if fhir.is_fhir(head) else json_records.table(file)
    is_named_table = suffixes & {*delimited.SUFFIXES, ".xls", ".xlsx"}
    if is_named_table and head.lstrip().startswith("<") and "<t" in head.lower():
        raise InputError(f"{reading.name} is a table in XML or HTML. Save it as .xlsx or CSV.")
    if not (documents.is_rtf(head) or documents.is_page(head)) and (dialect := delimited.sniff(file)):
        return delimited.table(file, dialect)
    if suffixes & json_records.SUFFIXES:
        return json_records.table(file)  # It names the line that is wrong.
    if suffixes & {".hl7", ".pdf", ".xlsx", ".docx", ".parquet", ".npy", ".npz"}:
        raise InputError(
            f"{reading.name} is damaged, or not what its extension says. Export or copy it again."
        )
    return folder.document_rows(reading)
