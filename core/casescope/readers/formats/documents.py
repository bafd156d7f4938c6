"""The text that a reader would see in a document or a marked-up field. Importing this is cheap."""

import html
import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field

from casescope import limits
from casescope.errors import InputError, refusing_damage
from casescope.readers.decoding import decode, encoding_of, with_whole_characters
from casescope.readers.formats import pdf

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
# A closing tag or a line break, since a plain report has < and > too.
_HTML = re.compile(
    r"<br ?/?>|<p>|</(?:p|div|span|html|body|pre|font|table|t[rdh]|[uo]l|li|h[1-6]|[biu]|strong|em)>",
    re.IGNORECASE,
)
_BLOCK = re.compile(r"<(?:br|html|body|table|[uo]l)\b|</(?:p|div|h\d)>\s*<", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:lt|gt|amp|nbsp|quot|apos|micro|deg|[gl]e|#\d{2,5}|#x[0-9a-fA-F]{2,4});")
_ESCAPE = r"{0}([FSRETHN]|X(?:[0-9A-Fa-f]{{2}})+|\.[a-z]{{2}} ?[+-]?\d*){0}"
_COMMANDS = {".br": "\n", ".sp": "\n", ".ce": "\n", ".sk": " "}
_NO_TAG = re.compile(
    r"""<(?![!?]|/?[a-z][\w:]*(?:\s+[a-z][\w:-]*(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+))?)*\s*/?>)""",
    re.IGNORECASE,
)
# What the libraries would show wrongly, and what to give them in its place.
_RTF_CHANGES = {
    # A tracked deletion that fills its group.
    r"\{(?:\\[a-z]+-?\d*|\s)*?\\deleted(?![a-z0]|[^{}]*\\(?:deleted0|plain))": r"{\\* ",
    r"\\shp(?:txt)?(?![a-z])|\\\*\\shpinst": r"\\plain",  # A text box.
}
_HTML_CHANGES = {
    r"<del\b[^<>]*>[^<]*(?:<(?!/?del\b)[^<]*)*</del>": "",
    r"<option\b(?![^<>]*\bselected)[^<>]*>[^<]*": "",
    r"<input\b(?=[^<>]*\bchecked)[^<>]*>": "[x] ",
    r"<input\b(?=[^<>]*type=.?(?:checkbox|radio))[^<>]*>": "[ ] ",
    r"""<input\b(?![^<>]*type=.?(?:hidden|submit|button))[^<>]*\bvalue=(["'])(.*?)\1[^<>]*>""": r" \2 ",
    r"(?<=\d)<sup>(?=-?\d+</sup>)": "^",
    # Cells would stand side by side, which mixes the lines of one with those of the next.
    r"<t[dh]\b[^<>]*>\s*(?:<p\b[^<>]*>)?|(?:</p>\s*)?</t[dh]>": " ",
    r"<(/?)(?:table|tr)\b": r"<\1div",
}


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


def is_pdf(start: bytes) -> bool:
    return start[:1024].lstrip().startswith(b"%PDF-")


def is_page(head: str) -> bool:
    return bool(_PAGE.match(head))


def read_document(data: bytes, name: str, encoding: str | None = None) -> Document:
    refuse_foreign(data, name)
    if is_pdf(data):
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
        return Document(html_text(text, name), "HTML", found)
    if is_rtf(text) or _FRAGMENT.match(text):
        return Document(without_markup(text, name), "RTF" if is_rtf(text) else "HTML", found)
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
    return Document(html_text(page, name), "Word document", remark="" if is_whole else remark)


def _with_choice(drop_down: re.Match[bytes]) -> bytes:
    """An old form field keeps its text only as a number in its list, which mammoth does not read."""
    entries = re.findall(rb'<w:listEntry w:val="([^"]*)"', drop_down[1]) or [b""]
    chosen = (re.search(rb'<w:%s w:val="(\d+)"' % tag, drop_down[1]) for tag in (b"result", b"default"))
    return b"%s<w:t>%s</w:t>" % (drop_down[0], entries[next((int(each[1]) for each in chosen if each), 0)])


def is_rtf(text: str) -> bool:
    return text.lstrip()[:5] == "{\\rtf"


def without_markup(text: str, name: str) -> str:
    """`name` says in messages where `text` came from."""
    if "\\" in text and is_rtf(text):
        return _rtf_text(text, name)
    if "<" in text and _HTML.search(text):
        text = _NO_TAG.sub("&lt;", text)
        # Plain text with a few bold words keeps its lines.
        return html_text(text if _BLOCK.search(text) else text.replace("\n", "<br>"), name)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def html_text(page: str, name: str) -> str:
    from inscriptis import get_text

    for pattern, replacement in _HTML_CHANGES.items():
        page = re.sub(pattern, replacement, page, flags=re.IGNORECASE)
    with refusing_damage(name, "web page"):
        return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.strip, get_text(page).split("\n")))).strip()


def _rtf_text(document: str, name: str) -> str:
    from striprtf.striprtf import rtf_to_text

    for pattern, replacement in _RTF_CHANGES.items():
        document = re.sub(pattern, replacement, document)
    with refusing_damage(name, "RTF document"):
        plain: str = rtf_to_text(document, errors="replace")  # type: ignore[no-untyped-call]
    return with_whole_characters(plain).strip()


def without_escapes(text: str, delimiters: str = "|^~\\&", encoding: str = "cp1252") -> str:
    """HL7's escapes. `encoding` is that of bytes in hexadecimal that are not UTF-8."""
    if delimiters[3] not in text:
        return text
    if delimiters[3] not in (unbroken := text.replace(f"{delimiters[3]}.br{delimiters[3]}", "\n")):
        return unbroken  # Most texts have no other escape.

    def plain(escape: re.Match[str]) -> str:
        if (code := escape[1])[0] != "X":
            return dict(zip("FSRET", delimiters, strict=True)).get(code) or _COMMANDS.get(code[:3], "")
        data = bytes.fromhex(code[1:])
        is_unicode = data.decode("utf-8", "ignore").encode() == data
        return data.decode("utf-8" if is_unicode else encoding, "replace")

    return re.sub(_ESCAPE.format(re.escape(delimiters[3])), plain, text)
