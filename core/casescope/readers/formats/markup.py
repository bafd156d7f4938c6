"""RTF, HTML and HL7 escapes to the text that a reader would see. Importing this is cheap."""

import html
import re
from typing import TYPE_CHECKING

from casescope.errors import refusing_damage

if TYPE_CHECKING:
    from casescope.readers.reading import ReadContext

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


def is_rtf(text: str) -> bool:
    return text.lstrip()[:5] == "{\\rtf"


def cell_without_markup(cell: str, reading: "ReadContext", number: int) -> str:
    if "\\" not in cell and "<" not in cell and "&" not in cell:
        return cell
    name = f"{reading.name}: the text in {reading.place(number)}"
    text = without_markup(cell if is_rtf(cell) else without_escapes(cell), name)
    if text != cell:
        reading.notice("RTF, HTML or HL7 escapes in the text were read as formatting.")
    return text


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


def with_whole_characters(text: str) -> str:
    """RTF, PDF and JSON write a character beyond 16 bits as two halves, and may leave one by itself."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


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
