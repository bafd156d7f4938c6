"""ER, PR and HER2."""

import re
from collections.abc import Iterator

from casescope.oncology.facts.statement import Statement, Stretch
from casescope.structure.cues import cues

BY_HYBRIDIZATION = 1

_CUES = cues("er, estrogen, oestrogen, pr, pgr, progest, her, erb, c-erb, cerb")
_NAME = re.compile(
    r"(?:(?P<er>er|o?estrogen)|(?P<pr>pr|pgr|progesterone?)|(?P<her2>(?:her"
    r"|c?-?erb-?b)[ /-]{0,2}2(?:[ /-]{0,2}neu)?))\b"
    r"(?: (?:hormone )?receptors?)?(?: ?\((?:er|pg?r|erbb2)\))?"
)
_JOINING = re.compile(r"(?:[\s,/&]|and|or|nor|receptors?|for|both)*")
_RESULT = re.compile(
    r"(?P<equivocal>equivocal|borderline|indeterminate)"
    r"|(?P<negative>neg(?:ative)?\b|(?:not?|non)[ -]?(?:gene |evidence of (?:\w+ ){0,2})?(?:amplif"
    r"|over.?express|express|stain|detect|"
    r"found|present|(?:immuno)?reactiv|nuclear)|absent|unamplified)"
    r"|(?P<positive>pos(?:itive)?\b|positivity|amplified|overexpressed|found|(?:immuno)?reactive)"
)
_SIGN = re.compile(r" ?\(?(?:(\+)|-(?=[\s,;.)/]|\Z)(?! +[a-z0-9]{3}(?<!her)))")
_SCORE = re.compile(r"(?<![\d.])([123]) ?\+|(?:score|ihc)\W{1,3}(0)\b|^\W*(0)\b(?![.%])")
_PERCENT = re.compile(r"(<|less than)? ?(\d{1,3}) ?%")
_LEADING = re.compile(
    r"(positive|negative|(?:no )?(?:amplification|overexpression|expression)|express|lack"
    r"|\bno\b)\w* +(?:(?:\w+ )?(?:for|of|with) +)?(?:both |the )?$"
)
_A_LEGEND = re.compile(
    r"\bif\b|defin|consider|referenc|criteri|guideline|interpreted as|scored as|threshold|cut.?off"
    r"|patients|tumou?rs\b"
    r"|cancers|carcinomas|cases|\bwill\b|pending|to follow|ordered|requested|\bmay\b|should|eligib"
    r"|\bwhen\b|legend|validat"
)
_OPENS_WITH_A_RESULT = re.compile(
    r"\W*(?:result|status|interpretation|pos|neg|equiv|not? ampl|ampl|[0-3] ?\+|score)"
)
_A_THRESHOLD = re.compile(
    r"\W{0,3}(?:[<>≥]=? ?\d+\.\d|negative|positive|(?:internal )?control|for (?!over|ampl|her|stain|gene"
    r"|protein|expr)|results)"
)
_LONGEST_NAME = 35
_HYBRIDIZATION = re.compile(r"\b[fcsd]?ish\b|hybridi|amplif")


def receptors(stretch: Stretch) -> Iterator[Statement]:
    names = list(stretch.places(_CUES, _NAME))
    lowered = stretch.lowered
    while names:
        # "ER and PR are positive" gives both one result.
        group = [names.pop(0)]
        while names and _JOINING.fullmatch(lowered, group[-1].end(), names[0].start()):
            group.append(names.pop(0))
        start, end = group[0].start(), group[-1].end()
        before, whole = stretch.before(start), stretch.answer(end)
        rest = whole[: names[0].start() - end] if names else whole
        if _A_LEGEND.search(before[-70:]) or "control" in before[-25:]:
            continue
        # In a list of fields, the word before a name is the result of the field before it.
        leading, is_her2 = _LEADING.search(before), bool(group[-1]["her2"])
        if leading and (" " in leading[0].strip() or leading[1][:3] not in ("pos", "neg")):
            value, start = _leading_result(leading, rest), start - len(before) + leading.start()
        else:
            value, length = _result(rest, is_her2)
            following = stretch.after(below := end + len(whole) + 1)
            is_a_name = not value and rest == whole and len(rest) < _LONGEST_NAME
            if is_a_name and _OPENS_WITH_A_RESULT.match(following):
                (value, length), end = _result(following, is_her2), below
            end += length
        for each in group if value else ():
            is_gene = each["her2"] and _HYBRIDIZATION.search(before[-40:] + lowered[start:end])
            yield Statement(str(each.lastgroup), value, start, end, BY_HYBRIDIZATION * bool(is_gene))


def _leading_result(leading: re.Match[str], rest: str) -> str:
    if re.search(r"negative|\bnot?\b|lack", leading.string[max(0, leading.start() - 8) :]):
        return "negative"
    if not leading[1].endswith("ion"):
        return "positive"
    if re.search(r"\bnot\b|absent|negative", rest):  # "Amplification of HER2 is not seen".
        return "negative"
    return "positive" if re.match(r"\D{0,20}(?:present|detected|identified)", rest) else ""


def _result(rest: str, is_her2: bool) -> tuple[str, int]:
    """With the length of its words."""
    if sign := _SIGN.match(rest):
        return "positive" if sign[1] else "negative", sign.end()
    word, score, percent = _RESULT.search(rest), _SCORE.search(rest), _PERCENT.search(rest)
    first = min((each.start() for each in (word, score, percent) if each), default=len(rest))
    is_a_range = re.search(r"≥|>=|or (?:more|greater)|score: \d+\.\d", rest[: first + 25])
    if is_a_range or _A_LEGEND.search(rest, 0, first) or "control" in rest[:first]:
        return "", 0
    follows_a_word = word and score and word.start() < score.start()
    if is_her2 and score and ((score[1] == "2" and "amplif" not in rest) or not follows_a_word):
        return {"2": "equivocal", "3": "positive"}.get(score[1], "negative"), score.end()
    is_none = percent and (percent[2] == "0" or (percent[1] and percent[2] == "1"))
    if word and not (is_none and percent and percent.start() < word.start()):
        return ("" if _A_THRESHOLD.match(rest, word.end()) else str(word.lastgroup)), word.end()
    if percent and not is_her2 and percent.start() < 40 and (is_none or not percent[1]):
        return "negative" if is_none else "positive", percent.end()
    return "", 0
