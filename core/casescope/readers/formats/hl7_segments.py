"""HL7 v2's encoding rules: lines to messages, and messages to segments and fields.

They are split here, because python-hl7 writes the text around an escape that it does not know to the log.
"""

import re
from collections.abc import Iterable, Iterator

from casescope.readers.decoding import undecodable
from casescope.readers.formats.documents import without_escapes
from casescope.readers.formats.text_file import TextFile

# A log's own lines may come first.
_START = re.compile(r"(?s)(?:.{0,200}\n)??[\s\x0b]*(?:MSH|FHS|BHS)([^\w\s])[^\w\s]{4,5}\1")
_NAME = re.compile(r"[A-Z][A-Z0-9]{2}")
# Network framing, the <CR> of NAACCR's samples, and files that were joined with no line end between them.
_HIDDEN_END = re.compile(r"[\x0b\x1c\ufeff]|<CR>|(?=MSH\|\^~\\&)")
# Such as a line number or a log's time, before a segment that is read.
_LEAD = re.compile(r"([^|]*?)((?:(?:OBX|NTE|OBR|PID|SPM|TXA)\|\d+\||OB[XR]\|\||ORC\|[A-Z]{2}\|).*)")
_TEXT_FIELDS = {"OBX": 5, "NTE": 3}
# Table 0211. Senders who say 8859/1 write Windows' quotes and dashes too.
_CHARSETS = {f"8859/{part}": f"iso8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, 9, 13, 15)}
_CHARSETS |= {"8859/1": "cp1252", "GB 18030-2000": "gb18030", "KS X 1001": "cp949", "BIG-5": "big5"}
_CHARSETS |= {"UNICODE UTF-8": "utf-8"}
_NULL = '""'
_ABSENT = [""] * 29
"""Up to the last field that is read."""


class Segment:
    __slots__ = ("delimiters", "encoding", "fields", "is_broken", "name")

    def __init__(self, text: str, delimiters: str, encoding: str = "cp1252") -> None:
        self.delimiters, self.encoding = delimiters, encoding
        self.fields = text.split(delimiters[0])
        """As written."""
        self.name = self.fields[0]
        if self.name == "MSH":  # Its first field is the separator itself.
            self.fields.insert(1, delimiters[0])
        self.is_broken = False
        """A line that is no segment had joined a field that holds no text."""
        for at, field in enumerate(self.fields) if "\n" in text else ():
            if "\n" in field and at != _TEXT_FIELDS.get(self.name):
                self.fields[at], self.is_broken = field.partition("\n")[0], True
        self.fields += _ABSENT

    def repetitions(self, number: int) -> list[str]:
        raw = self.fields[number]
        return [] if raw in ("", _NULL) else raw.split(self.delimiters[2])

    def get(self, number: int, component: int = 1, repetition: int = 0, subcomponent: int = 1) -> str:
        """Empty where there is no value, or the explicit null. Subcomponent 0 is all of them."""
        if not (value := self.fields[number]) or value.isalnum():
            return value if component == 1 and subcomponent < 2 and not repetition else ""
        marks = self.delimiters
        try:
            value = value.split(marks[2])[repetition].split(marks[1])[component - 1]
            value = value.split(marks[4])[subcomponent - 1] if subcomponent else value
        except IndexError:
            return ""
        return "" if value == _NULL else (self._plain(value) if marks[3] in value else value).strip()

    def words(self, number: int, component: int, repetition: int = 0) -> str:
        """A component in which a bare &, as in H&E, is only a character."""
        return self.get(number, component, repetition, 0)

    def text(self, number: int) -> str:
        """A field of free text, in which a bare ^ or & is only a character."""
        raw = self.fields[number]
        return "" if raw == _NULL else self._plain(raw.replace(self.delimiters[2], "\n"))

    def _plain(self, text: str) -> str:
        return without_escapes(text, self.delimiters, self.encoding)


def is_hl7(head: str) -> bool:
    return _START.match(head) is not None


def messages(file: TextFile) -> Iterator[list[Segment]]:
    """Each in the character set that its MSH-18 declares, unless the file is Unicode or one was chosen."""
    if start := _START.match(file.head):
        file.survey(f"OBR{start[1]}".encode(), is_report=True)
    is_settled = bool(file.reading.options.encoding) or file.encoding.startswith("utf")
    for lines in split_messages(file.lines(None if is_settled else "latin-1")):
        delimiters = lines[0][3:8]
        declared = _CHARSETS.get(Segment(lines[0], delimiters).get(18).upper())
        if not is_settled and not (whole := "\r".join(lines)).isascii():
            if not declared:
                file.notice_guess()
            try:
                lines = whole.encode("latin-1").decode(declared or file.encoding).split("\r")
            except UnicodeError:
                raise undecodable(file.reading.name, declared or file.encoding) from None
        yield [Segment(line, delimiters, declared or "cp1252") for line in lines]


def split_messages(lines: Iterable[str]) -> Iterator[list[str]]:
    """ADD continues the segment before it, and a message whose MSH-14 is another's DSC-1 continues that."""
    waiting: dict[str, list[str]] = {}
    for header, *rest in _fragments(lines):
        pointer = Segment(header, header[3:8]).get(14) if waiting else ""
        message, pointer = waiting.pop(pointer, [header]), ""
        for segment in rest:
            name = segment[:3]
            if name == "ADD" and len(message) > 1:
                message[-1] += segment[4:]
            elif name == "DSC":
                pointer = Segment(segment, header[3:8]).get(1)
            elif name != "PID" or len(message) == 1 or segment != _last_patient(message):
                message.append(segment)
        if pointer in waiting:
            yield [*waiting.pop(pointer), "DSC"]
        if pointer:
            waiting[pointer] = message
        else:
            yield message
    yield from ([*message, "DSC"] for message in waiting.values())


def _last_patient(message: list[str]) -> str:
    """A fragment may name its patient again."""
    return next((segment for segment in reversed(message) if segment.startswith("PID")), "")


def _fragments(lines: Iterable[str]) -> Iterator[list[str]]:
    """The segments from one MSH to the next, without the batch and network framing around them."""
    message: list[str] = []
    separator = ""
    for line in lines:
        line = line.removesuffix("\n")
        # Looking for one character is many times as fast as the search.
        is_framed = "\x0b" in line or "\x1c" in line or "\ufeff" in line or ("<" in line and "<CR>" in line)
        is_joined = line.find("&", 8) > 0 and "MSH" in line
        for text in _HIDDEN_END.split(line) if is_framed or is_joined else (line,):
            segment = text.lstrip()
            if segment.startswith(("MSH", "FHS", "BHS")) and is_hl7(segment):
                if message:
                    yield message
                message, separator = [segment] if segment.startswith("MSH") else [], segment[3]
            elif not (message and segment):
                continue
            elif (segment[3:4] == separator and _NAME.match(segment)) or segment == "ADD":
                message.append(segment)
            else:
                _add_stray(text, message)
    if message:
        yield message


def _add_stray(line: str, message: list[str]) -> None:
    """Laboratories do send line breaks inside a field. Outside a text, what has no word is only noise."""
    last, separator = message[-1], message[0][3]
    is_in_text = last.count(separator) == _TEXT_FIELDS.get(last[:3]) or last.startswith("ADD")
    found = _LEAD.match(line)
    lead, segment = found.groups() if found else (line, "")
    if (is_in_text and not found) or separator in lead or re.search(r"[^\W\d]{3}", lead):
        message[-1] += f"\n{lead}"
    if segment:
        message.append(segment)
