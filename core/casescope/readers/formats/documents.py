"""The text of one document: plain text, RTF, HTML, Word or PDF. Importing this is cheap."""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field

from casescope import limits
from casescope.errors import InputError, refusing_damage
from casescope.readers.decoding import decode, encoding_of
from casescope.readers.formats import markup, pdf

Doubt = Callable[[str], object]
"""Notes what is doubtful about a report."""

SUFFIXES = (".txt", ".text", ".pdf", ".rtf", ".html", ".htm", ".docx")
LARGEST = 100 * limits.MAX_REPORT_CHARACTERS
"""In bytes, which leaves room for pictures."""
ZIP_MAGIC = b"PK\x03\x04"
_PAGE = re.compile(r"\s*(?:<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(?:!doctype html|html|head|body)\b", re.IGNORECASE)
_CHARSET = re.compile(rb"""<meta[^>]{0,200}charset=["']?(windows-125\d|iso-8859-[2-9])""", re.IGNORECASE)
_NO_CONTROL = bytes([*range(0x09, 0x0E), *range(0x1A, 0x100)])
_FRAGMENT = re.compile(r"(?is)\s*<(p|div|pre|table|h\d)[ >].*</\1>")
_XML = re.compile(r"(?s)\s*(?:<\?xml|(?:<!--.*?-->\s*)?<([A-Za-z][\w:.-]*+)[^<>]*>\s*<.*</\1>\s*$)")
_UNREAD_IN_WORD = re.compile(rb"<w:(?:control|altChunk)\b")
_DROP_DOWN = re.compile(rb"(?s)<w:ddList>((?:(?!</w:ddList>).)*)</w:ddList>.*?</w:fldChar>")
_PICTURE = "a picture, with no text. Run it through text recognition (OCR) first"
_PACKED = "compressed, and not with gzip. Unpack it first"
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or locked Office file. Save it as .xlsx, .docx or CSV, with no password",
    **dict.fromkeys((b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*"), _PICTURE),
    b"SQLite format 3": "a database. Export its reports as CSV",
    **dict.fromkeys((b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"), _PACKED),
    b"version https://git-lfs": "a Git LFS pointer, which stands in for a file. Run `git lfs pull` to get it",
}


_FOREIGN_START = re.compile(b"(?:\xef\xbb\xbf)?(%s)" % b"|".join(map(re.escape, _FOREIGN)))


@dataclass(slots=True)
class Document:
    text: str = field(repr=False)
    format: str
    encoding: str = ""
    """Of a format that does not declare it."""
    remark: str = ""
    """What could not be read, as in a `RowNote`."""


def refuse_foreign(start: bytes, name: str) -> None:
    if found := _FOREIGN_START.match(start):
        raise InputError(f"{name} is {_FOREIGN[found[1]]}.")


def is_page(head: str) -> bool:
    return bool(_PAGE.match(head))


def read_document(data: bytes, name: str, encoding: str | None = None) -> Document:
    refuse_foreign(data, name)
    if data[:1024].lstrip().startswith(pdf.MAGIC):
        text, pages = pdf.read(data, name)
        if not text:
            raise InputError(
                f"{name} is a scan with no text layer. Run it through text recognition (OCR) first."
            )
        remark = f"has pages with little or no text, perhaps scanned ({', '.join(map(str, pages))}); kept"
        return Document(text, "PDF", remark=remark if pages else "")
    if data.startswith(ZIP_MAGIC):
        return _word_document(data, name)
    found = encoding_of(data, encoding)
    if not (encoding or found.startswith("utf")) and (declared := _CHARSET.search(data[:4096])):
        found = declared[1].decode()
    text = decode(data, name, found)
    controls = (head := text[:10_000]).encode(errors="ignore").translate(None, _NO_CONTROL)
    if ("\0" in text and "\0\0\0\0" in text) or 50 * len(controls) > len(head):
        raise InputError(f"{name} is not a text file, or is damaged by NUL bytes. Save it as plain text.")
    if is_page(text) or (name.lower().endswith((".html", ".htm")) and "<" in text):
        return Document(markup.html_text(text, name), "HTML", found)
    if markup.is_rtf(text) or _FRAGMENT.match(text):
        return Document(markup.without_markup(text, name), "RTF" if markup.is_rtf(text) else "HTML", found)
    if _XML.match(text):  # A form's XML holds the answers that were not ticked too.
        if "http://hl7.org/fhir" in text:
            raise InputError(f"{name} is FHIR in XML, which CaseScope does not read. Export it as JSON.")
        raise InputError(f"{name} is XML, which CaseScope does not read. Export it as text, PDF or CSV.")
    return Document(text, "text", found)


def attachment_text(data: str, unpack: Callable[[str], bytes], doubt: Doubt, media_type: str = "") -> str:
    """Of a document inside a message. One that cannot be read leaves the rest of the report."""
    kind, _, charset = media_type.lower().partition("charset=")
    name = "The attachment.html" if "html" in kind else "The attachment"
    try:
        with refusing_damage(name, "document"):
            content = unpack(data)
        document = read_document(content, name, charset.strip('"; ') or None)
    except InputError as error:
        doubt(f"has an attachment that is not read. {error}".removesuffix("."))
        return ""
    if document.remark:
        doubt(f"has an attachment that {document.remark}")
    return document.text


def refuse_bomb(archive: zipfile.ZipFile, name: str, largest: int) -> None:
    """Libraries hold an Office file's XML in memory. Real text never packs a hundredfold."""
    if any(each.file_size > max(largest, 100 * each.compress_size) for each in archive.infolist()):
        raise InputError(f"{name} expands too far to be read safely. Save it as CSV or text.")


def _word_document(data: bytes, name: str) -> Document:
    import mammoth

    with refusing_damage(name, "Word document"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            refuse_bomb(archive, name, 10 * limits.MAX_REPORT_CHARACTERS)
            parts = {
                each: archive.read(each) for each in archive.namelist() if each.startswith("word/document")
            }
            if any(map(_DROP_DOWN.search, parts.values())):
                with zipfile.ZipFile(copy := io.BytesIO(), "w") as readable:
                    for each in archive.namelist():
                        readable.writestr(each, _DROP_DOWN.sub(_with_choice, archive.read(each)))
                data = copy.getvalue()
        # Its plain text would drop line breaks, and part a table's questions from their answers.
        page = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _: []).value
    remark = "has embedded parts, which are not read; save it as PDF"
    is_whole = not any(map(_UNREAD_IN_WORD.search, parts.values()))
    return Document(markup.html_text(page, name), "Word document", remark="" if is_whole else remark)


def _with_choice(drop_down: re.Match[bytes]) -> bytes:
    """An old form field keeps its text only as a number in its list, which mammoth does not read."""
    entries = re.findall(rb'<w:listEntry w:val="([^"]*)"', drop_down[1]) or [b""]
    chosen = (re.search(rb'<w:%s w:val="(\d+)"' % tag, drop_down[1]) for tag in (b"result", b"default"))
    return b"%s<w:t>%s</w:t>" % (drop_down[0], entries[next((int(each[1]) for each in chosen if each), 0)])
