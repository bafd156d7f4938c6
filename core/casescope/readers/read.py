"""Opens any input: tells its format from its content, and hands it to that format's reader."""

import re
import zipfile
from dataclasses import replace
from os import PathLike
from pathlib import Path

from casescope.cases import Cohort
from casescope.errors import InputError
from casescope.progress import Progress, no_progress
from casescope.readers import delimited, documents, embeddings, fresco_folder, hl7_messages, json_records
from casescope.readers.decoding import unreadable
from casescope.readers.fresco_files import data_files
from casescope.readers.imported import Import
from casescope.readers.options import ReadOptions
from casescope.readers.parquet import PARQUET_MAGIC, read_parquet
from casescope.readers.pdf import PDF_MAGIC
from casescope.readers.request import Request, refusing_damage
from casescope.readers.spreadsheet import read_workbook
from casescope.readers.text_file import TextFile

PREVIEW_REPORTS = 200

_NO_CHOICES = ReadOptions()
_ZIP_MAGIC = b"PK\x03\x04"
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or locked Office file. Save it as .xlsx or CSV, with no password",
    b"{\\rtf": "a rich text document. Save it as plain text or PDF",
    b"\xff\xd8\xff": "a picture, with no text. Run it through text recognition (OCR) first",
    b"\x89PNG": "a picture, with no text. Run it through text recognition (OCR) first",
    b"II*\0": "a picture, with no text. Run it through text recognition (OCR) first",
    b"SQLite format 3": "a database. Export its reports as CSV",
    b"BZh9": "compressed with bzip2. Unpack it first",
    b"\xfd7zXZ": "compressed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
}
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table|NaaccrData)", re.IGNORECASE)


def read_input(path: Path, options: ReadOptions = _NO_CHOICES, progress: Progress = no_progress) -> Import:
    """Read a file, a folder of reports or a FrESCO data folder. `progress` counts to 100.

    Raises `NeedsChoice` for an ambiguity that `options` can settle, and `InputError` for any other fault.
    """
    return _read(Request(path, options, progress))


def read_cohort(
    path: str | PathLike[str], options: ReadOptions = _NO_CHOICES, progress: Progress = no_progress
) -> Cohort:
    """`read_input`, for callers who need only the cases."""
    return read_input(Path(path), options, progress).cohort


def preview_input(path: Path, options: ReadOptions = _NO_CHOICES, progress: Progress = no_progress) -> Import:
    """`read_input` on the first reports only. What the rest may settle is not asked about."""
    return _read(Request(path, options, progress, PREVIEW_REPORTS))


def _read(request: Request) -> Import:
    path = request.path
    try:
        if fresco_folder.is_data_folder(path):
            return fresco_folder.read_data_folder(request)
        if path.is_dir():
            return documents.read_folder(request)
        if path in data_files(path.parent):
            return fresco_folder.read_data_folder(replace(request, path=path.parent))
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
        return _read_file(request)
    except OSError as error:
        raise unreadable(path, error) from error
    except MemoryError:
        raise InputError(f"{request.name} does not fit in memory. Split it into smaller files.") from None


def _read_file(request: Request) -> Import:
    with request.path.open("rb") as stream:
        start = stream.read(16)
    request.check_size(request.path.stat().st_size)
    for magic, reader in (
        (_ZIP_MAGIC, _read_zip),
        (PARQUET_MAGIC + b"\x15", read_parquet),
        (embeddings.NPY_MAGIC, embeddings.read_npy),
        (PDF_MAGIC, documents.read_pdf_report),
    ):
        if start.lstrip().startswith(magic):
            return reader(request)
    for magic, what in _FOREIGN.items():
        if start.startswith(magic):
            raise InputError(f"{request.name} is {what}.")
    return _read_text(TextFile(request))


def _read_zip(request: Request) -> Import:
    with refusing_damage(request.name, "workbook or archive"), zipfile.ZipFile(request.path) as archive:
        members = archive.namelist()
    if "xl/workbook.xml" in members:
        return read_workbook(request)
    if members and all(name.endswith(".npy") for name in members):
        return embeddings.read_npz(request)
    if any(name.endswith("data.pkl") for name in members):
        raise InputError(f"{request.name} is a PyTorch file, not reports. Open it as a model.")
    raise InputError(
        f"{request.name} is an archive or a document that CaseScope does not read. Unpack an archive; "
        "save a document as text or PDF, and a spreadsheet as .xlsx or CSV."
    )


def _read_text(file: TextFile) -> Import:
    name = file.request.name
    if file.fits_in_head and not file.head.strip(" \t\n,;|"):
        raise InputError(f"{name} is empty. Check that it is the right file.")
    if _MARKUP.match(file.head):
        raise InputError(f"{name} is XML or HTML, which CaseScope does not read. Export the reports as CSV.")
    if hl7_messages.is_hl7(file.head):
        return hl7_messages.read_hl7(file)
    suffixes = {suffix.lower() for suffix in file.request.path.suffixes[-2:]}
    if json_records.is_json(file.head):
        return json_records.read_json(file)
    if dialect := delimited.sniff(file):
        return delimited.read_delimited(file, dialect)
    if suffixes & {".json", ".jsonl", ".ndjson"}:
        return json_records.read_json(file)  # It names the line that is wrong.
    if suffixes & {".hl7", ".pdf", ".xlsx", ".parquet", ".npy", ".npz"}:
        raise InputError(f"{name} is damaged, or not what its extension says. Export or copy it again.")
    return documents.read_text_report(file)
