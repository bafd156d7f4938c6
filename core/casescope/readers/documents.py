"""Reports kept one to a file: a text file, a PDF, or a folder of them with a subfolder for each case."""

import io
import os
from pathlib import Path

from casescope import limits
from casescope.errors import InputError
from casescope.readers.collector import Collector
from casescope.readers.decoding import decode
from casescope.readers.hl7_messages import MessageReader, is_hl7, split_messages
from casescope.readers.imported import Import, Layout
from casescope.readers.ordering import Draft, natural_key
from casescope.readers.pdf import SCAN, read_pdf
from casescope.readers.request import Request
from casescope.readers.text_file import TextFile

_SUFFIXES = (".txt", ".text", ".pdf", ".hl7")
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_LARGEST_FILE = 100 * limits.MAX_REPORT_CHARACTERS


def read_text_report(file: TextFile) -> Import:
    request = file.request
    if request.path.stat().st_size < 4 * limits.MAX_REPORT_CHARACTERS:  # Else it is refused below.
        file.survey()
    with file.open() as stream:
        text = stream.read(limits.MAX_REPORT_CHARACTERS + 1)
    collector = Collector(request, "file", lambda _: "the file")
    collector.notices += [*file.notices(), "The file is not a table, so it was read as one report."]
    collector.add(Draft(1, 0, text, id=_readable(Path(request.name.removesuffix(".gz")).stem)))
    return collector.finish(Layout(Layout.TEXT, encoding=file.encoding))


def read_pdf_report(request: Request) -> Import:
    collector = Collector(request, "file", lambda _: "the file")
    text = _pdf_text(request.path, 1, collector)
    if not text:
        raise InputError(f"{request.name} {SCAN}. Run it through text recognition (OCR) first.")
    collector.add(Draft(1, 0, text, id=_readable(request.path.stem)))
    return collector.finish(Layout("PDF"))


def read_folder(request: Request) -> Import:
    files = _list_files(request)
    collector = Collector(request, "file", lambda number: _readable(files[number - 1].as_posix()))
    messages = MessageReader(collector)
    added: list[Path] = []
    for number, relative in enumerate(files, 1):
        collector.advance(number / len(files))
        text = _file_text(request.path / relative, number, collector)
        if text is not None and is_hl7(text):
            for message in split_messages(io.StringIO(text, newline=None)):
                messages.read(number, message)
        elif text is not None:
            draft = Draft(number, len(added), text, _case_of(relative, request), _readable(relative.stem))
            collector.add(draft, SCAN if relative.suffix.lower() == ".pdf" else "has no text")
            added.append(relative)
        if collector.has_enough:
            break
    messages.finish()
    if not request.options.one_case:
        depths = {len(relative.parts) for relative in added}
        if 1 in depths:
            collector.notices.append("Each file outside a subfolder is a case of its own.")
        if max(depths, default=0) > 2:
            collector.notices.append("Subfolders are nested; the files of each one are a case.")
    return collector.finish(Layout(Layout.FOLDER))


def _case_of(relative: Path, request: Request) -> tuple[str, ...]:
    return tuple(map(_readable, (request.name,) if request.options.one_case else relative.parts[:-1]))


def _readable(name: str) -> str:
    """A file's name, without the stand-ins for undecodable bytes that no output can hold."""
    return name.encode("utf-8", "replace").decode()


def _list_files(request: Request) -> list[Path]:
    """Relative paths in natural order. A subfolder that cannot be entered is listed, to be reported."""
    found: list[Path] = []

    def list_failure(error: OSError) -> None:
        if Path(error.filename) == request.path:
            raise error
        found.append(Path(error.filename).relative_to(request.path))

    for parent, folders, files in os.walk(request.path, onerror=list_failure):
        request.advance(0)
        folders[:] = sorted(filter(_is_visible, folders), key=natural_key)
        links = [name for name in folders if Path(parent, name).is_symlink()]
        relative = Path(parent).relative_to(request.path)
        request.check_count(len(found) + len(files))
        found += [relative / name for name in (*filter(_is_visible, files), *links)]
        if request.head is not None and len(found) > 10 * request.head:
            break
    return sorted(found, key=lambda path: (*map(natural_key, (*path.parts[:-1], path.stem)), (str(path),)))


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _CLUTTER


def _file_text(path: Path, number: int, collector: Collector) -> str | None:
    """None for a file that is skipped: one bad file does not spoil a folder."""
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise InputError("is a link to a folder, or a folder that cannot be opened")
        if suffix not in _SUFFIXES or not path.is_file():
            raise InputError("is not a .txt, .pdf or .hl7 file; open a table by itself")
        if suffix == ".pdf":
            return _pdf_text(path, number, collector)
        with path.open("rb") as stream:
            # Far more than the longest report, which leaves room for a batch of messages.
            data = stream.read(min(path.stat().st_size, _LARGEST_FILE) + 1)
        if len(data) <= _LARGEST_FILE:
            return decode(data, path.name, collector.request.options.encoding)
    except InputError as error:
        collector.note(number, "skipped", str(error).removeprefix(f"{path.name} ").removesuffix("."))
        return None
    except OSError as error:
        collector.note(number, "skipped", f"cannot be read: {error.strerror}")
        return None
    raise collector.request.too_long(collector.place(number))


def _pdf_text(path: Path, number: int, collector: Collector) -> str:
    pdf = read_pdf(path, collector.request)
    if pdf.text and pdf.pages_without_text:
        pages = ", ".join(map(str, pdf.pages_without_text))
        collector.note(number, "doubtful", f"has pages with no text layer, perhaps scanned ({pages}); kept")
    return pdf.text
