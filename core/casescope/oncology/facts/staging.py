"""Pathologic T, N, M and the stage group."""

import re
from collections.abc import Iterator

from casescope.oncology.facts.statement import EARLIER, Statement, Stretch
from casescope.structure.cues import cues

# Scans read 0 as O, and 1 as l or I. The look back rejects at once what ends no prefix and no category.
_CATEGORY = re.compile(
    r"(?P<letter>[TNM])(?<![e-hj-lnqs-wzE-HJ-LNQS-WZ].)"
    r"(?P<gap>\)?(?: (?i:stage|category))?[ \t]*[:=][ \t]*| )?"
    r"(?P<main>is|IS|[0-4XxOolI]|a|A(?<=pTA))(?P<sub> ?mic?\b|mi|[a-dA-D](?:[12]|i{1,3}\b)?"
    r"| [a-d]\b(?! [a-z]))?"
    r"(?=[yrpc]{0,3}[NMRLVG][0-4XxOolI ]|[^a-zA-Z0-9]|\Z|(?:sn|i|m)\b)(?![.,/]\d|\+| ?[cm]m\b|%"
    r"| of \d)(?<!P\d M\d)"
    r"(?P<suffix>(?: ?\((?:sn|m|i ?[+-]|mi|mol ?[+-]|f|\d|DCIS)\))*)"
)
_PREFIX = re.compile(
    r"(?:(?<![a-z])|(?<=\d[a-d])|(?<=1mi)|(?<=[tnm][xo])|(?<=ajcc)|(?<=tnm))(?P<all>m?[yr]{0,2} ?(?P<kind>p"
    r"|(?<!\d)c) ?|[yr]|)(?:\(m\))?\Z"
)
_VALID = {
    "T": re.compile(r"is|a|X|0|1mi|[1-4](?:[a-d](?:[12]|i+)?)?"),
    "N": re.compile(r"X|1mi|0[ab]?|[1-3][a-c]?"),
    "M": re.compile(r"X|0|1[a-d]?"),
}
_A_WORD = re.compile("(?![TN][IO][A-D]?[NM][OXI])[A-Z]{5}")  # MICROSCOPIC is no M1c.
_MISREAD = str.maketrans("OolIx", "0011X")
_STAGING = re.compile(r"stag|tnm|ajcc|uicc|classif|category|primary tumou?r|regional|distant met|\(p?[tnm]\)")
_CLINICAL = re.compile(
    rf"clinical|pre.?op|imaging|radiolog|\bmri\b|{EARLIER}|\bwas\b|\bfrom\b(?!.* to )|\bif\b"
)
_UNASSIGNED = re.compile(
    r"p([tn])\)?(?: category)?\W{1,4}(?:is )?(?:not|cannot be) (?:assign|applic|determ|assess)"
)
MAY_BE_PATHOLOGIC = re.compile(r"[pP](?: ?(?:\([mM]\))?[TNM]|[tn]\b)")
"""A quick test for a category with its prefix."""
_UNASSIGNED_CUES = cues("pt, pn")
_STAGE_CUES = cues("stag, figo")
_STAGE = re.compile(
    r"(?:stag(?:e|ing)|figo)(?:[\s:=.,-]++|\([^()]{1,25}\)|group(?:ing)?|stage|figo|20\d\d|is|at least){1,7}"
    r"(?P<main>iv|[il]{1,3}|[0-4])[ -]?(?P<sub>[a-c][1-3]?|is)?\b(?!\s*(?:of|/|-|to|or) ?[\div]|\.\d"
    r"| status)(?<!\bl)"
)
_IN_BRACKETS = re.compile(r"T[1-4][a-d]?[12]? ?\[(I{1,3}[A-C]?[12]?)\]")
_OTHER_STAGE = re.compile(
    r"fibros|hepat|ishak|metavir|cirrho|olga|duke|astler|kidney dis|ckd|grade|\b[tnm]\W*$"
)
_ROMAN = {"1": "I", "2": "II", "3": "III", "4": "IV"}


def categories(stretch: Stretch) -> Iterator[Statement]:
    text, lowered = stretch
    matches = (each for each in _CATEGORY.finditer(text) if not _A_WORD.match(text, each.start()))
    found = [each for each in map(_category, matches) if each]
    for at, (statement, kind, is_plain) in enumerate(found):
        neighbours = [each for each, _, _ in found[max(0, at - 1) : at + 2] if _adjoin(each, statement)]
        before = lowered[max(0, statement.start - 60) : statement.start]
        is_in_a_row = len(neighbours) > 1 or any(is_plain or each.rank for each in neighbours)
        follows_clinical = not kind and at > 0 and found[at - 1][1] == "c" and neighbours
        if kind == "c" or follows_clinical:
            found[at] = statement, "c", is_plain
        elif (kind or is_in_a_row or (is_plain and _STAGING.search(before))) and (
            "patholog" in before[-30:] or not _CLINICAL.search(stretch.before(statement.start)[-45:])
        ):
            yield statement
    for each in stretch.places(_UNASSIGNED_CUES, _UNASSIGNED):
        yield Statement(f"p{each[1]}", "", *each.span(), rank=1)


def stage_groups(stretch: Stretch) -> Iterator[Statement]:
    for found in stretch.places(_STAGE_CUES, _STAGE):
        before, main, sub = stretch.before(found.start())[-45:], found["main"], found["sub"] or ""
        is_named = re.search("ajcc|uicc|figo|tnm|group|patholog", before + found[0])
        is_a_grade = "stag" not in found[0] and not sub
        if _OTHER_STAGE.search(before[-25:]) or _CLINICAL.search(before) or is_a_grade:
            continue
        if (is_named or sub or not main.isdigit()) and "fibros" not in stretch.after(found.end())[:20]:
            yield Statement("stage", stage_group(main.replace("l", "i") + sub), *found.span())
    for found in _IN_BRACKETS.finditer(stretch.text) if "[" in stretch.text else ():
        yield Statement("stage", found[1], *found.span(1))


def stage_group(lowered: str) -> str:
    """IIB for 2b."""
    return lowered if lowered[0] == "0" else _ROMAN.get(lowered[0], lowered[0].upper()) + lowered[1:].upper()


def main_category(fact: str, value: str) -> str:
    """T2 for T2a, and II for IIB. Empty for TX and NX."""
    found = re.match("IV|I+|0" if fact == "stage" else "[TNM](?:is|a|[0-4])", value)
    return found[0] if found else ""


def _adjoin(one: Statement, other: Statement) -> bool:
    return one.fact != other.fact and max(one.start - other.end, other.start - one.end) < 16


def _category(found: re.Match[str]) -> tuple[Statement, str, bool] | None:
    """With its prefix p or c, and whether it is written so plainly that it is no word, such as "No"."""
    start, letter, main = found.start(), found["letter"], found["main"]
    prefix = _PREFIX.search(found.string[max(0, start - 8) : start].lower())
    value = main.lower() if main in ("IS", "A") else main.translate(_MISREAD)
    value += (found["sub"] or "").strip().lower().replace("mic", "mi")
    value += "mi" * (value == "1" and "(mi)" in found["suffix"])
    if prefix is None or not _VALID[letter].fullmatch(value):
        return None
    kind, words = prefix["kind"] or "", prefix["all"]
    is_a_word = found["gap"] or re.match(" +[A-Za-z]{3}", found.string[found.end() : found.end() + 6])
    if not kind and is_a_word and main.isalpha() and main not in "Xx":
        return None
    if kind and found.string[start - 1] == "P" and (found["gap"] or main in ("IS", "I", "a")):
        return None  # "PT IS" and "PM:" are words.
    start -= len(words.lstrip())
    statement = Statement(f"p{letter.lower()}", letter + value, start, found.end(), bool(kind))
    return statement, kind, main in "01234Xx" or value in ("is", "a")
