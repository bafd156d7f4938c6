"""Reports kept one to a file: a single document, or a folder with a subfolder for each case."""

import os
import re
from collections.abc import Iterator
from gzip import GzipFile
from pathlib import Path
from stat import S_ISREG

from casescope.cases import Person, short_digest
from casescope.errors import InputError
from casescope.output import is_named_as_workspace
from casescope.readers.decoding import guess_notices
from casescope.readers.formats import documents, fhir, hl7, hl7_segments, json_records
from casescope.readers.formats.text_file import TextFile, open_bytes
from casescope.readers.imported import Layout
from casescope.readers.ordering import natural_key
from casescope.readers.reading import ReadContext, Row

_FEED_START = re.compile(rb"(?s)[\s\0\xef\xbb\xbf\xfe\xff]*(?:[\[{]|[MFB]\0*[SH]\0*[HS])|.{0,202}MSH\|")
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_NO_REPORTS = {
    *(".csv", ".tsv", ".psv", ".tab", ".xlsx", ".parquet", ".json", ".jsonl", ".ndjson", ".npy", ".npz"),
    *(".safetensors", ".h5", ".pt", ".md", ".log", ".py", ".ini", ".yaml", ".yml", ".toml", ".partial"),
    *("license", "readme"),
}
_HEADING_CHARACTERS = 1500
_PATIENT = re.compile(
    r"(?:\n|\t|  |\| ?)(?:patient )?"
    r"(?:mrn|mr ?#|med(?:ical|\.)? ?rec(?:ord|\.)?|(?:patient|hospital|nhs) (?:id|n\w+))"
    r"(?: n[ou]\w*\.?)?[ #:]{1,20}([\w-]*\d[\w-]*)"
)
_ACCESSION = re.compile(r"\n\W{0,9}(?:accession|case)(?: n[ou]\w*\.?)? ?[#:][ #:]{0,20}([\w-]*\d[\w-]*)")


def document_rows(reading: ReadContext) -> Iterator[Row]:
    reading.unit, reading.places = "file", ["the file"]
    document = _document(reading, 1, reading.path, _content(reading.path, is_whole=True))
    reading.describe(format=document.format, encoding=document.encoding)
    if document.format == Layout.TEXT:
        reading.notice("The file is not a table, so it was read as one report.")
    yield reading.row(1, document.text, id=_readable(Path(reading.name.removesuffix(".gz")).stem))


def folder_rows(reading: ReadContext) -> Iterator[Row]:
    files = _list_files(reading)
    reading.unit, reading.places = "file", [_readable(path.as_posix()) for path in files]
    reading.describe(format=Layout.FOLDER)
    messages, resources = hl7.Feed(reading), dict[int, TextFile]()
    folder = short_digest(str(reading.path.resolve())) if reading.options.one_case else ""
    for number, relative in enumerate(files, 1):
        reading.advance(number / len(files))
        path = reading.path / relative
        if is_named_as_workspace(path):
            continue
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        try:
            data = _content(path, is_whole=suffix in documents.SUFFIXES)
            file = TextFile(ReadContext(path, reading.options)) if _FEED_START.match(data) else None
            if file and hl7_segments.is_hl7(file.head):
                for message in hl7_segments.messages(file):
                    yield from messages.rows(number, message)
                reading.notice(*file.reading.notices)
                continue
            if file and fhir.is_fhir(file.head):
                file.survey()
                resources[number] = file
                continue
            if (suffix or path.name.lower()) in _NO_REPORTS:
                reading.note(number, "skipped", "is not a document, HL7 or FHIR; open a table by itself")
                continue
            whole = data if suffix in documents.SUFFIXES else _content(path, is_whole=True)
            text = _document(reading, number, path, whole).text
        except (InputError, OSError) as error:  # One bad file neither spoils a folder nor goes missing.
            reason = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
            reason = reason.removeprefix(f"{path.name} ").removesuffix(".")
            reading.note_unread(number, f"{reason}; kept as an empty report", "empty")
            text = ""
        case = tuple(map(_readable, (reading.name,) if reading.options.one_case else relative.parts[:-1]))
        if not case:
            reading.notice("Each file outside a subfolder is a case of its own.")
        elif len(case) > 1:
            reading.notice("Subfolders are nested; the files of each one are a case.")
        person = Person(record=_record_number(text), folder=folder)
        yield reading.row(number, text, case, _readable(relative.stem), person=person)
    yield from messages.unfiled_rows()

    def values() -> Iterator[tuple[int, object]]:
        return ((number, value) for number, file in resources.items() for value in json_records.values(file))

    yield from fhir.rows(reading, values)


def _content(path: Path, *, is_whole: bool) -> bytes:
    """Else only its start, to tell HL7 and FHIR by, whatever their files are called."""
    status = path.stat()
    if not S_ISREG(status.st_mode):
        raise InputError("is a link to a folder, or cannot be opened")
    most = documents.LARGEST + 1 if is_whole else 256
    with open_bytes(path) as stream:  # Asking for the most of every small file would be slow.
        return stream.read(most if isinstance(stream, GzipFile) else min(status.st_size, most))


def _document(reading: ReadContext, number: int, path: Path, data: bytes) -> documents.Document:
    name = path.name.removesuffix(".gz")
    if len(data) > documents.LARGEST:
        raise reading.too_long(reading.place(number))
    document = documents.read_document(data, name, reading.options.encoding)
    lower = f"\n{document.text.lower()}"
    if lower.count("diagnos") > 1 and len(patients := set(_PATIENT.findall(lower))) > 1:
        raise InputError(
            f"{name} holds the reports of several patients ({len(patients)} record numbers). Save each "
            "report as a file of its own, or export them as a table."
        )
    reading.notice(*guess_notices(document.encoding, reading.options.encoding))
    if document.remark:
        reading.note_unread(number, document.remark)
    if len(set(_ACCESSION.findall(lower))) > 1:
        reading.note(number, "doubtful", "may hold several reports, by its accession numbers; kept as one")
    return document


def _record_number(text: str) -> str:
    found = _PATIENT.search(f"\n{text[:_HEADING_CHARACTERS].lower()}")
    return found[1] if found else ""


def _readable(name: str) -> str:
    """A file's name, without the stand-ins for undecodable bytes that no output can hold."""
    return name.encode("utf-8", "replace").decode()


def _list_files(reading: ReadContext) -> list[Path]:
    """Relative paths in natural order. A subfolder that cannot be entered is listed, to be reported."""
    found: list[Path] = []

    def list_failure(error: OSError) -> None:
        if Path(error.filename) == reading.path:
            raise error
        found.append(Path(error.filename).relative_to(reading.path))

    for parent, folders, files in os.walk(reading.path, onerror=list_failure):
        reading.advance(0)
        folders[:] = sorted(filter(_is_visible, folders), key=natural_key)
        links = [name for name in folders if Path(parent, name).is_symlink()]
        relative = Path(parent).relative_to(reading.path)
        reading.check_count(len(found) + len(files))
        found += [relative / name for name in (*filter(_is_visible, files), *links)]
        if reading.head is not None and len(found) > 10 * reading.head:
            break
    return sorted(found, key=_natural_place)


def _natural_place(path: Path) -> list[tuple[str | int, ...]]:
    return [*map(natural_key, path.parts[:-1]), natural_key(path.stem), (str(path),)]


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _CLUTTER
