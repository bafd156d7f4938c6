"""Reports kept one to a file: a single document, or a folder with a subfolder for each case."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from casescope.cases import Person, short_digest
from casescope.errors import InputError
from casescope.output import WORKSPACE_SUFFIX, is_named_as_workspace
from casescope.readers.decoding import guess_notices
from casescope.readers.formats import documents, fhir, hl7, hl7_segments, json_records
from casescope.readers.formats.text_file import GZIP_MAGIC, TextFile, open_bytes
from casescope.readers.imported import Layout
from casescope.readers.ordering import natural_key
from casescope.readers.reading import ReadContext, Row

_FEED_START = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*(?:[\[{]|[MFB]\0*[SH]\0*[HS])")
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_NO_REPORTS = {
    *(".csv", ".tsv", ".psv", ".tab", ".xlsx", ".parquet", ".json", ".jsonl", ".ndjson", ".npy", ".npz"),
    *(".safetensors", ".h5", ".pt", ".md", ".log", ".py", ".ini", ".yaml", ".yml", ".toml", ".partial"),
    *("license", "readme"),
}
_HEADING_CHARACTERS = 1500
# Four searches that each begin with a plain word are several times as fast as one for any of them.
_RECORD_NUMBERS = [
    re.compile(label + r"(?: n[ou]\w*\.?)?[ #:]{1,20}([\w-]*\d[\w-]*)")
    for label in (
        r"m(?:rn|r ?#|ed(?:ical|\.)? ?rec(?:ord|\.)?)",
        *(rf"{whose} (?:id|n\w+)" for whose in ("patient", "hospital", "nhs")),
    )
]
_FIELD_STARTS = tuple(gap + word for gap in ("\n", "\t", "  ", "|", "| ") for word in ("", "patient "))
_ACCESSION = re.compile(r"\n\W{0,9}(?:accession|case)(?: n[ou]\w*\.?)? ?[#:][ #:]{0,20}([\w-]*\d[\w-]*)")


_Listed = tuple[tuple[str, ...], os.DirEntry[str]]
"""The names of a file's subfolders, and the file. Path objects would take longer than reading it."""


def document_rows(reading: ReadContext) -> Iterator[Row]:
    reading.unit, reading.places = "file", ["the file"]
    data = _content(reading.path, documents.LARGEST + 1)
    document, _ = _document(reading, 1, reading.path.name, data)
    reading.describe(format=document.format, encoding=document.encoding)
    if document.format == Layout.TEXT:
        reading.notice("The file is not a table, so it was read as one report.")
    yield reading.row(1, document.text, id=_readable(_split(reading.name.removesuffix(".gz"))[0]))


def folder_rows(reading: ReadContext) -> Iterator[Row]:
    files, is_one_case = _list_files(reading), reading.options.one_case
    reading.unit, reading.places = "file", [_readable("/".join((*at, entry.name))) for at, entry in files]
    reading.describe(format=Layout.FOLDER)
    messages, resources = hl7.Feed(reading), dict[int, TextFile]()
    folder = short_digest(str(reading.path.resolve())) if is_one_case else ""
    for number, (subfolders, entry) in enumerate(files, 1):
        reading.advance(number / len(files))
        name = entry.name.lower()
        if (WORKSPACE_SUFFIX in name or entry.is_symlink()) and is_named_as_workspace(Path(entry)):
            continue
        suffix = _split(name.removesuffix(".gz"))[1]
        try:
            # Of any other file only the start, to tell HL7 and FHIR by, whatever their files are called.
            data = _content(entry, documents.LARGEST + 1 if suffix in documents.SUFFIXES else 256)
            file = TextFile(ReadContext(Path(entry), reading.options)) if _may_be_feed(data) else None
            if file and hl7_segments.is_hl7(file.head):
                for message in hl7_segments.messages(file):
                    yield from messages.rows(number, message)
                reading.notice(*file.reading.notices)
                continue
            if file and fhir.is_fhir(file.head):
                file.survey()
                resources[number] = file
                continue
            if (suffix or name) in _NO_REPORTS:
                reading.note(number, "skipped", "is not a document, HL7 or FHIR; open a table by itself")
                continue
            whole = data if suffix in documents.SUFFIXES else _content(entry, documents.LARGEST + 1)
            document, record = _document(reading, number, entry.name, whole)
            text = document.text
        except (InputError, OSError) as error:  # One bad file neither spoils a folder nor goes missing.
            reason = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
            reason = reason.removeprefix(f"{entry.name} ").removesuffix(".")
            reading.note_unread(number, f"{reason}; kept as an empty report", "empty")
            text = record = ""
        case = tuple(map(_readable, (reading.name,) if is_one_case else subfolders))
        if len(case) != 1:
            nested = "Subfolders are nested; the files of each one are a case."
            reading.notice(nested if case else "Each file outside a subfolder is a case of its own.")
        person = Person(record=record, folder=folder)
        yield reading.row(number, text, case, _readable(_split(entry.name)[0]), person=person)
    yield from messages.unfiled_rows()

    def values() -> Iterator[tuple[int, object]]:
        return ((number, value) for number, file in resources.items() for value in json_records.values(file))

    yield from fhir.rows(reading, values)


def _may_be_feed(data: bytes) -> bool:
    return bool(_FEED_START.match(data)) or b"MSH|" in data[:206]


def _content(file: Path | os.DirEntry[str], most: int) -> bytes:
    if not file.is_file():
        raise InputError("is a link to a folder, or cannot be opened")
    with io.FileIO(file) as raw:  # Asking for the most of every small file would be slow.
        data = raw.read(min(os.fstat(raw.fileno()).st_size, most))
    if not data.startswith(GZIP_MAGIC):
        return data
    with open_bytes(Path(file)) as stream:
        return stream.read(most)


def _document(reading: ReadContext, number: int, name: str, data: bytes) -> tuple[documents.Document, str]:
    """With the record number in its heading, if it has one."""
    name = name.removesuffix(".gz")
    if len(data) > documents.LARGEST:
        raise reading.too_long(reading.place(number))
    document = documents.read_document(data, name, reading.options.encoding)
    lower = f"\n{document.text.lower()}".replace("\r", "\n")
    labelled = (each for form in _RECORD_NUMBERS for each in form.finditer(lower))
    records = [
        (each.start(1), each[1]) for each in labelled if lower.endswith(_FIELD_STARTS, 0, each.start())
    ]
    if (patients := len({record for _, record in records})) > 1 and lower.count("diagnos") > 1:
        raise InputError(
            f"{name} holds the reports of several patients ({patients} record numbers). Save each "
            "report as a file of its own, or export them as a table."
        )
    reading.notice(*guess_notices(document.encoding, reading.options.encoding))
    if document.remark:
        reading.note_unread(number, document.remark)
    if len(set(_ACCESSION.findall(lower))) > 1:
        reading.note(number, "doubtful", "may hold several reports, by its accession numbers; kept as one")
    place, record = min(records, default=(0, ""))
    return document, record if place <= _HEADING_CHARACTERS else ""


def _split(name: str) -> tuple[str, str]:
    """Its stem and its suffix."""
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix) if stem and suffix else (name, "")


def _readable(name: str) -> str:
    """A file's name, without the stand-ins for undecodable bytes that no output can hold."""
    return name.encode("utf-8", "replace").decode()


def _list_files(reading: ReadContext) -> list[_Listed]:
    """In natural order. A subfolder that cannot be entered is listed, to be reported."""
    found: list[_Listed] = []
    waiting: list[_Listed] = [((), entry) for entry in _entries(reading.path)]
    while waiting and (reading.head is None or len(found) <= 10 * reading.head):
        subfolders, entry = waiting.pop()
        if entry.is_dir(follow_symlinks=False):
            reading.advance(0)
            with suppress(OSError):
                waiting += [((*subfolders, entry.name), each) for each in _entries(entry)]
                continue
        found.append((subfolders, entry))
        reading.check_count(len(found))
    return found


def _entries(folder: Path | os.DirEntry[str]) -> list[os.DirEntry[str]]:
    """The last first."""

    def place(entry: os.DirEntry[str]) -> tuple[object, str]:
        return natural_key(entry.name if entry.is_dir() else _split(entry.name)[0]), entry.name

    with os.scandir(folder) as entries:
        shown = (each for each in entries if not each.name.startswith((".", "~$")))
        return sorted((each for each in shown if each.name.lower() not in _CLUTTER), key=place, reverse=True)
