"""Undoing what printing did to a text. Its length never changes, so offsets hold."""

import re
from collections.abc import Iterable, Iterator

from casescope.structure.anatomy import PROCEDURES
from casescope.structure.cues import Cues, word_set

_PLAIN = {"\r\n": " \n", "\r": "\n", "\f": "\n", "\v": "\n", "\xa0": " ", "İ": "I"}
_BROKEN_WORD = re.compile(r"-(?<=[A-Za-z]{2}-)[ \t]*\n\s*([A-Za-z]{2,})")
_SPACED_LEADER = re.compile(r" \. \. \. \.(?: \.)*")
_ROW_OF_A_TABLE = re.compile(r"(?m)^(\|?[^\n|:]+)\|(?=[^\n|]+\|? *$)")
_LAST_WORD = re.compile(r"[A-Za-z]+$")
_BEFORE_A_HYPHEN = word_set("""
    well poorly moderately high low intermediate tumor tumour signet small large clear cell lymph salpingo
    triple receptor node fine ill tan gray grey
""")
_AFTER_A_HYPHEN = word_set("""
    differentiated grade cell type like free situ positive negative associated related up out guided based
    excision op operative no benign invasive metastatic
""")
_BOX = re.compile(r"(\[ ?[xX✓✔√*+] ?\]|\( ?[xX] ?\)|[☒☑✓✔⊠]|_+[xX✓]_+)|\[ {0,3}\]|\( {1,3}\)|[☐□]|_{2,}")
_SIGNS_OF_A_FORM = Cues(["[x", "[X", "[ x", "[ X", "(x)", "(X)", "_x_", "_X_", "[ ]", *"☒☑✓✔⊠☐"])
_LINE_BREAK = re.compile(r"\n\s*")
_OPENS_AN_ITEM = re.compile(r"[-+•*·|]|\(?(?:[A-Za-z]|\d{1,2}|[ivx]{2,4})[.)](?!\d)|[A-Z][^\n:.,]{1,40}:")
_GOING_ON = frozenset(["for", "of", "or", "and", "by", "than", "to", "is", "are"])
_A_WHOLE_DENIAL = re.compile(
    r"(?i)\b(?:no|negative for|without) .*(?:sion|malignancy|plasia|atypia|seen|identified|necrosis) *$"
)
_NARROWEST_PAGE = 36


def cleaned(text: str) -> str:
    """With plain line ends and whole words, and without the choices that were not ticked."""
    text = text.encode(errors="replace").decode()  # Half a surrogate pair becomes "?".
    for odd, plain in _PLAIN.items():
        text = text.replace(odd, plain)
    text = patched(text, _mended_words(text))
    text = _SPACED_LEADER.sub(lambda found: ":".ljust(len(found[0])), text)
    text = _ROW_OF_A_TABLE.sub(r"\1:", text) if "|" in text else text
    if _SIGNS_OF_A_FORM.places(text):
        text = "\n".join(map(_ticked_only, text.split("\n")))
    return text


def unwrapped(text: str, kept: Iterable[int] = ()) -> str:
    """A line that ended only because the page did is joined to the next, unless that starts at `kept`."""
    breaks = [found.span() for found in _LINE_BREAK.finditer(text)]
    starts = [0, *(end for _, end in breaks)]
    lengths = [end - text.rfind("\n", 0, start) - 1 for start, (end, _) in zip(starts, breaks, strict=False)]
    width = sorted(lengths)[len(lengths) * 9 // 10] if breaks else 0
    is_double_spaced = text.count("\n") > 1.9 * len(breaks)
    kept, joins, are_sure = set(kept), [], []
    for length, (start, end) in zip(lengths, breaks, strict=True):
        word = text[end : end + 30].partition(" ")[0]
        # A page's letters may differ in width, so a line that goes on in lower case need not be quite full.
        is_lower = word.islower()
        is_full = width >= _NARROWEST_PAGE and length + len(word) >= width * (0.85 if is_lower else 0.93)
        is_dangling = text[max(0, start - 6) : start].rstrip().rpartition(" ")[2].lower() in _GOING_ON
        is_dangling |= word.lower() in _GOING_ON
        if not (word and (is_full or is_lower or is_dangling)):
            continue
        if end in kept or text.count("\n", start, end) > 1 + is_double_spaced:
            continue
        is_closed = text[max(0, start - 3) : start].rstrip()[-1:] in ":."
        ends_a_sentence = (
            is_lower and not is_closed and word.rstrip().endswith(".") and len(word.rstrip()) > 4
        )
        goes_on = ends_a_sentence or is_dangling
        is_closed |= (
            text.startswith("  ", text.rfind("\n", 0, start) + 1) and text[end - 1] == "\n" and not is_lower
        )
        if goes_on or (is_full and not is_closed and not _OPENS_AN_ITEM.match(text, end)):
            if not (goes_on or is_lower) and _A_WHOLE_DENIAL.search(text, start - length, start):
                continue  # Joined, it would deny the next line's finding.
            joins.append((start, " " * (end - start)))
            are_sure.append(goes_on or word[0].islower())
    # Any text has one longest line.
    return patched(text, joins) if len(joins) > 1 or all(are_sure) else text


def patched(text: str, patches: Iterable[tuple[int, str]]) -> str:
    """Each patch overwrites as many characters as it has. They come in order."""
    pieces: list[str] = []
    done = 0
    for start, patch in patches:
        if start >= done:
            pieces += text[done:start], patch
            done = start + len(patch)
    return "".join([*pieces, text[done:]])


def _mended_words(text: str) -> Iterator[tuple[int, str]]:
    for found in _BROKEN_WORD.finditer(text):
        start, second = found.start(), found[1]
        first = "".join(_LAST_WORD.findall(text, max(0, start - 30), start))
        if first[-1].isupper() != second[0].isupper() or PROCEDURES.places(first.lower()):
            continue  # A dash before the finding.
        is_compound = first.lower() in _BEFORE_A_HYPHEN or second.lower() in _AFTER_A_HYPHEN
        mended = "-" * (is_compound and first.lower() not in ("non", "micro")) + second
        yield start, mended.ljust(len(found[0]))


def _ticked_only(line: str) -> str:
    boxes = list(_BOX.finditer(line))
    if not boxes:
        return line
    if line[boxes[-1].end() :].strip():
        ends = [*(box.start() for box in boxes[1:]), len(line)]
        choices = [(box.start(), end) for box, end in zip(boxes, ends, strict=True)]
    else:  # Each box follows its choice.
        starts = [line.rfind(":", 0, boxes[0].start()) + 1, *(box.end() for box in boxes)]
        choices = [(start, box.end()) for box, start in zip(boxes, starts, strict=False)]
    blanks = (box.span() if box[1] else choice for box, choice in zip(boxes, choices, strict=True))
    return patched(line, ((start, " " * (end - start)) for start, end in blanks))
