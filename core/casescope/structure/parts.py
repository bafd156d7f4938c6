"""The parts of a diagnosis: one for each specimen."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from casescope.structure.anatomy import PROCEDURES, names_organ

Span = tuple[int, int]

_LABEL = (
    r"(?!\([lr]\))(?P<word>(?:part|specimen|sample|jar|pot"
    r"|container) ?#? ?)?[(\[#]?(?P<label>(?P<letter>[a-z])|\d\d?)"
    r"(?: ?(?:[-,&]|and) ?(?:[a-z]|\d\d?))*(?(word)\b[.):\]]?|(?:(?<=#\d) |[.):\]](?!\d|[a-z]\.)))[ \t:.-]*+"
)
_ITEM = re.compile(rf"\s*+(?P<item>(?:{_LABEL})?)(?=[\w\"'(])")
_BEFORE_A_LABEL = re.compile(
    r"[\n.;:](?<!\d\.(?=\d))\s*+(?=(?:[(\[#]?(?:[a-z]|\d\d?)(?:[.):\]-]| & | and )|#\d |part |specimen |jar "
    r"|pot ))"
)
# The second kind is left where lines were joined with nothing between them.
_AFTER_A_LABEL_IN_A_LINE = re.compile(r"[.)](?:(?<= [B-H].)(?= [A-Z])|(?<=[a-z]{5}[2-9]\.)(?=[A-Z]))")
# A scan may have ended a line of the specimen's name with a full stop.
_HEAD = re.compile(
    r"\s*+((?:[^\n:.;–—-]++|(?<=\d):(?=\d)|\.(?=\S)|(?<=\w)-(?=\w)"
    r"|\. (?![-\d(]|[a-z][.)])(?=[^\n:.]{0,45}(?:ectomy|biops|excision"
    r"|resection)[^\n:.]{0,12}:)){1,12})(.|\n|\Z)"
)
_LONGEST_HEAD = 200
_A_FINDING = re.compile(
    r"\b(?:is|are|was|were|no|not|see|negative|positive|free|identified|present|invasion|involv\w+|size"
    r"|status|number|changes?|site of|invades|extends|cancer|ca|[sbhr]cc|i[dl]c|[dl]cis|gist|dlbcl|grade"
    r"|benign|normal|reactive|without tumou?r)\b"
    r"|oma\b|adenoca|malignan|leuk|carcinoid|neoplasm|metasta|plasia|itis|nevus|invasive"
)
_A_FIELD = re.compile(r"margin|node|\d ?[cm]m")


class Part(NamedTuple):
    label: str
    """Its letter or number, or empty."""
    start: int
    specimen: Span
    """Its specimen line, which may be empty, or stand in another section."""
    body: int
    """Where the finding begins."""
    end: int


class _Item(NamedTuple):
    start: int
    label: str
    style: tuple[bool, ...]
    """Of its label, if it has one."""
    head: Span
    body: int
    has_procedure: bool
    has_organ: bool
    is_line: bool
    """The head is a specimen line and nothing else."""


def find_parts(text: str, start: int, end: int) -> list[Part]:
    """Of one section. A list of findings under one specimen is a single part."""
    lowered = (text := text[start:end]).lower()
    starts = _label_starts(text, lowered)
    procedures = [at for _, at, _ in PROCEDURES.places(lowered)]
    # With no procedure on the first line, any heading of a line may be a specimen's.
    is_terse = not procedures or procedures[0] > lowered.find(":")
    colons = [each.start() for each in re.finditer(":", lowered)] if is_terse else []
    starts |= _line_starts(lowered, procedures + colons)
    first = next((at for at, each in enumerate(lowered) if each.isalnum() or each == "("), 0)
    openers: list[_Item] = []
    for item in _items(text, lowered, sorted({first, *(at for at in starts if at > first)})):
        if not openers or _opens_a_part(item, openers, lowered):
            openers.append(item)
    ends = [*(each.start for each in openers[1:]), len(lowered)]
    parts = []
    for each, stop in zip(openers, ends, strict=False):
        specimen = start + each.head[0], start + each.head[each.is_line]
        body, stop = start + each.body if each.is_line else specimen[0], start + len(lowered[:stop].rstrip())
        parts.append(Part(each.label, start + each.start, specimen, body, stop))
    return parts


def listed_specimens(text: str, start: int, end: int) -> dict[str, Span]:
    """What each label of a specimen list or a gross description stands for."""
    found: dict[str, Span] = {}
    lowered = (text := text[start:end]).lower()
    items = [each for each in _items(text, lowered, sorted(_label_starts(text, lowered))) if each.label]
    for item, stop in zip(items, [*(each.start for each in items[1:]), len(text)], strict=False):
        first, last = item.head
        found.setdefault(item.label, (start + first, start + max(first, min(last, stop))))
    return found


def _items(text: str, lowered: str, starts: Iterable[int]) -> Iterator[_Item]:
    for start in starts:
        if (found := _ITEM.match(lowered, start)) and (head := _HEAD.match(lowered, found.end())):
            words, stop, label = head[1][:_LONGEST_HEAD], head[2], found["label"] or ""
            has_procedure, has_organ = bool(PROCEDURES.places(words)), names_organ(words)
            names_only = len(words) < _LONGEST_HEAD and not _A_FINDING.search(words)
            is_line = (
                (has_procedure and (names_only or (stop == ":" and has_organ and "," in words)))
                or (has_organ and names_only and stop != ";")
                or (bool(label) and names_only and stop == ":")
            )
            style = bool(found["letter"]), bool(found["word"]), text[found.start("label")].islower()
            span, at = (head.start(1), head.start(1) + len(words.rstrip())), found.start("item")
            yield _Item(at, label.upper(), style, span, head.end(), has_procedure, has_organ, is_line)


def _label_starts(text: str, lowered: str) -> set[int]:
    in_a_line = (each.start() - 1 for each in _AFTER_A_LABEL_IN_A_LINE.finditer(text))
    return {0, *in_a_line, *map(re.Match.end, _BEFORE_A_LABEL.finditer(lowered))}


def _line_starts(lowered: str, places: Iterable[int]) -> set[int]:
    starts, start, done = set(), 0, 0
    for at in sorted(places):
        start = max(start, *[lowered.rfind(stop, done, at) + 1 for stop in ("\n", ". ", "; ")])
        starts.add(start)
        done = max(0, at - 1)
    return starts


def _opens_a_part(item: _Item, openers: list[_Item], lowered: str) -> bool:
    last, first = openers[-1], next((each for each in openers if each.label), openers[0])
    if item.start < last.body - 1 and last.is_line:
        return False
    has_colon = lowered[item.body - 1] in ":-–—"
    has_finding = bool(re.search("[a-z]{2}", lowered[last.body if last.is_line else last.start : item.start]))
    if item.label and first.label and item.style == first.style:
        is_next = item.label.isalpha() and last.label.isalpha() and ord(item.label) == ord(last.label) + 1
        return has_finding and (item.is_line or item.has_organ or is_next or item.style[1])
    if not (item.is_line and has_finding and item.has_organ):
        return False
    if item.has_procedure:
        return has_colon or bool(item.label) or lowered[item.body - 1] == "\n"
    is_like_the_first = not first.label and first.is_line and not first.has_procedure
    begins_a_list = item.label in ("1", "A") and not first.is_line and not first.has_organ
    return has_colon and (is_like_the_first or begins_a_list) and not _A_FIELD.search(lowered, *item.head)
