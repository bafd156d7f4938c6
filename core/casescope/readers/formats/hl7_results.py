"""The text of an HL7 report, from its OBX and NTE segments."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from casescope.readers.formats.documents import Doubt, attachment_text, without_markup
from casescope.readers.formats.hl7_segments import Segment
from casescope.readers.versions import ADDENDUM, ResultPart

# The sections of NAACCR's Volume V by their LOINC codes, in the order of its nine text columns.
_SECTIONS = {
    "22636-5": "Clinical history",
    "22633-2": "Specimen",
    "22634-0": "Gross description",
    "22635-7": "Microscopic description",
    "22637-3": "Final diagnosis",
    "22638-1": "Comments",
    "22639-9": "Supplemental report",
    "35265-8": "Addendum",
    "33746-9": "",
    "60568-3": "Synoptic report",
}
_RANKS = {code: rank for rank, code in enumerate(_SECTIONS)}
_COMMENTS, _ADDENDA = "22638-1", ("22639-9", "35265-8")
_TEXTS, _ATTACHMENTS = ("TX", "FT", "ST", ""), ("ED", "RP")
_DECORATION = re.compile(r"^path report\.|:$", re.IGNORECASE)
# How a PDF, an RTF and a Word document begin in Base64.
_NEXT_DOCUMENT = re.compile(r"\0(?=JVBER|e1xydGY|UEsDB)")
WITHDRAWN = ("D", "W")
"""Deleted, or wrong: as for another patient."""


@dataclass
class _Result:
    """The OBX segments that share a code and a sub-id, with the notes that follow them."""

    code: str
    name: str
    caption: str
    lines: list[str] = field(default_factory=list)
    attachments: list[Segment] = field(default_factory=list)
    is_answer: bool = False


def results(segments: Sequence[Segment], doubt: Doubt) -> list[ResultPart]:
    """In reading order. One that was withdrawn has no text."""
    found = sorted(_gather(segments), key=lambda result: _RANKS.get(result.code, len(_RANKS)))
    parts = []
    for result in found:
        text = without_markup("\n".join(result.lines), "A result")
        if result.attachments:
            plain = " ".join(line for each in found for line in each.lines)
            text = "\n".join(filter(None, (*_attached(result.attachments, plain, doubt), text)))
        parts.append(_part(result, text) if text.strip() else ResultPart(result.code, result.name, "", ""))
    return parts


def _part(result: _Result, text: str) -> ResultPart:
    code, name, caption = result.code, result.name, result.caption
    if code in _ADDENDA or "addend" in caption.lower():
        name = ADDENDUM + hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:8]
    if result.is_answer and code not in _RANKS:  # An answer means nothing without its question.
        return ResultPart(code, name, "", f"{caption}: {text}" if caption else text)
    is_headed = not caption or text[: len(caption) + 1].lower() == f"{caption.lower()}:"
    return ResultPart(code, name, "\n" if is_headed else f"\n{caption}:\n", text)


def _gather(segments: Sequence[Segment]) -> list[_Result]:
    notes = result = _Result(_COMMENTS, "notes", _SECTIONS[_COMMENTS])
    found: list[_Result] = []
    uses: dict[tuple[str, str], int] = {}
    asked: list[str] = []
    is_withdrawn = False
    for segment in segments:
        if segment.name == "NTE" and not is_withdrawn:
            result.lines.append(segment.text(3))
        if segment.name != "OBX":
            continue
        kind, status = segment.fields[2].strip(), segment.fields[11].strip()
        if status == "U" and not segment.repetitions(5):  # Now final, and not sent again.
            continue
        if segment.fields[3:5] != asked:
            asked = segment.fields[3:5]
            code, caption = _question(asked[0], kind, segment.delimiters, segment.encoding)
            result = _Result(code, segment.get(4), caption)
            # The same question further on belongs to another part.
            count = uses[result.code, result.name] = uses.get((result.code, result.name), 0) + 1
            result.name += f"#{count}" if count > 1 else ""
            found.append(result)
        if is_withdrawn := status in WITHDRAWN:
            continue
        if kind in _ATTACHMENTS:
            result.attachments.append(segment)
            continue
        value = segment.text(5) if kind in _TEXTS else _answer(segment, kind)
        result.lines.append(f"{value} {segment.get(6)}" if segment.fields[6] and value else value)
        result.is_answer = kind not in _TEXTS or (len(result.lines) == 1 and "\n" not in value)
    return [notes, *found] if notes.lines else found


@lru_cache(maxsize=4096)
def _question(written: str, kind: str, delimiters: str, encoding: str) -> tuple[str, str]:
    """The code and the caption in OBX-3. A feed asks the same few again and again."""
    obx = Segment(f"OBX{delimiters[0] * 3}{written}", delimiters, encoding)
    code = obx.get(3, 4) if obx.get(3, 4) in _RANKS else obx.get(3)
    caption = _DECORATION.sub("", obx.words(3, 2) or obx.words(3, 5)) or _SECTIONS.get(code, "")
    if code not in _RANKS:
        if not caption and (kind not in _TEXTS + _ATTACHMENTS or re.search("[a-z]{3}", code)):
            caption = code
        code = f"{obx.words(3, 1)}^{caption}"  # Some laboratories have one code for all their questions.
    return code, caption[:1].upper() + caption[1:]


def _answer(obx: Segment, kind: str) -> str:
    answers = []
    for at in range(len(obx.repetitions(5))):
        parts = [obx.words(5, component, at) for component in range(1, 10)]
        if kind in ("SN", "NR"):
            answers.append(("-" if kind == "NR" else "").join(filter(None, parts[:4])))
            continue
        code, text, _, other_code, other_text, *_, original = parts
        if text and original.lower() not in text.lower():  # As after "Other (specify)".
            text = f"{text} ({original})"
        answers.append(text or original or other_text or code or other_code)
    return ", ".join(answers)


def _attached(segments: list[Segment], plain: str, doubt: Doubt) -> list[str]:
    """A long document comes in pieces, over several segments. One that repeats the plain text is left out."""
    pieces = [obx.words(5, 5, at) for obx in segments for at in range(len(obx.repetitions(5)) or 1)]
    if not all(pieces):
        doubt("points to an attachment that is not in the message")
    encoding = segments[0].get(5, 4).lower()
    unpack = {"hex": bytes.fromhex, "a": str.encode}.get(encoding, _from_base64)
    known = set(re.findall(r"\w+", plain.lower()))
    texts = []
    for data in filter(None, _NEXT_DOCUMENT.split("\0".join(filter(None, pieces)))):
        text = attachment_text(data.replace("\0", "\n" if encoding == "a" else ""), unpack, doubt)
        words = re.findall(r"\w+", text.lower())
        if sum(word in known for word in words) < 0.9 * len(words):
            texts.append(text)
    return texts


def _from_base64(data: str) -> bytes:
    """Pieces may have been encoded one by one, each with its padding."""
    return b"".join(base64.b64decode(f"{each}==") for each in data.split("="))
