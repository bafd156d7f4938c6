"""Which words of a report are negated, which are history, and which name the specimen that holds a tumour.

The rules follow the idea of NegEx and ConText (Chapman et al. 2001; Harkema et al. 2009). A window of a few
words cannot see that far. Saved models depend on these rules: changed ones need a new splitter kind.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import compress, count

import numpy as np

from casescope.arrays import Ints
from casescope.text.lexicon import LexiconTokens, WordFunction

NEGATED, HISTORY, TUMOUR_SITE = "no:", "hx:", "at:"
"""Prefixes of a word in a scope. A doubt that makes no diagnosis, such as "rule out", counts as negated."""
MARKS = (NEGATED, HISTORY, TUMOUR_SITE)
LINE, PARAGRAPH = "\n", "\n\n"
PUNCTUATION = frozenset([".", ";", ",", "(", ")", "-", "?", LINE, PARAGRAPH])
"""These shape the scopes, and are never marked."""

_LONGEST_SCOPE, _LONGEST_LOOK_BACK, _LONGEST_SECTION, _FARTHEST_SPECIMEN, _LONGEST_SPECIMEN = (
    24,
    9,
    70,
    40,
    14,
)
_WORDS_OF_A_NAME = 4


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _phrases(listed: str) -> dict[str, list[list[str]]]:
    """By first word, longest first."""
    by_first: dict[str, list[list[str]]] = {}
    for phrase in sorted((each.split() for each in listed.split(",")), key=len, reverse=True):
        by_first.setdefault(phrase[0], []).append(phrase)
    return by_first


_NOT_NEGATING = _phrases("no special, no specific type, not otherwise, not only, no further, not further")
_NEGATING_FORWARD = _phrases("""
    no, not, without, neither, negative for, neg for, free of, free from, absence of, lack of, lacks,
    clear of, uninvolved by, rather than, instead of, against, exclude, excludes, excluding, rule out,
    rules out, r/o, cannot, insufficient for, short of, possible, possibly, possibility of, suggests,
    suggestive of, questionable, query, worrisome for, concerning for, concern for, evaluate for, assess for,
    risk of, risk for, differential, mimic, mimics, mimicking, screening for, changed from, amended from,
    revised from, corrected from, reclassified from, indefinite for, nondiagnostic for, nondiagnostic of,
    unlike, imitate, imitates, simulate, simulates, simulating, mistaken for, mistaken as, misinterpreted as,
    predisposes to, surveillance for, suspicion of, suspected, nil, nor
""")
_NEGATING_BACKWARD = _phrases("""
    not identified, not seen, not present, not found, not detected, not observed, not evident, not noted,
    not appreciated, not demonstrated, not confirmed, not supported, not favored, absent, excluded, ruled out,
    withdrawn, retracted, rescinded, unlikely, in error, incorrect, none identified, none seen, : no, : none,
    : negative, cannot be, can not be, superseded, was considered, were considered
""")
_PAST = _phrases("""
    history of, hx of, h/o, s/p, status post, previously diagnosed, previously reported, originally reported,
    originally diagnosed, originally signed, initially reported, previous diagnosis, prior diagnosis,
    earlier diagnosis, original diagnosis, initial diagnosis, previous report, original report,
    prior biopsy showed, previous biopsy showed, treated for, previously reported as, originally reported as,
    family hx, fhx, previously treated, mother with, mother had, father with, father had, sister with
""")
_HISTORY_HEADINGS = _phrases("""
    history, clinical history, clinical information, clinical data, clinical details, clinical diagnosis,
    clinical impression, clinical notes, clinical summary, clinical, indication, indications, hx,
    preoperative diagnosis, pre operative diagnosis, preop diagnosis, pre op diagnosis, pre op dx, preop dx,
    postoperative diagnosis, post operative diagnosis, post op diagnosis, post op dx, clinical dx,
    reason for biopsy, clinical background, request
""")
_DIAGNOSIS_HEADINGS = _set("diagnosis diagnoses dx conclusion impression interpretation final opinion type")
_DESCRIPTIVE_HEADINGS = _set("""
    comment comments note notes gross macroscopic macroscopy microscopic microscopy micro description history
    clinical details information indication
""")
_OTHER_HEADINGS = _set("""
    final gross macroscopic macroscopy microscopic microscopy specimen specimens diagnosis diagnoses
    pathologic pathological conclusion interpretation received
""")
# In a diagnosis, these may stand for a cancer that another section names.
_LEAVING_OPEN = _set("see tumor neoplasm cancer ca metastatic metastasis invasive malignancy")
_STOPS = frozenset([".", LINE, PARAGRAPH, ";"])
_BEFORE_A_HEADING = _STOPS | _set("final pathologic pathological gross microscopic macroscopic clinical")
_CLAUSE_ENDS = _STOPS | {":"}
# After these a line has only been wrapped. Some OCR ends every line with a full stop.
_DANGLING = _set("for of or and nor no not , out is are the any with residual invasive metastatic definite")
_TURNS = _set("but however although though except apart favor favoring consistent compatible which showing")
_LISTING = _set("or and nor")
_SIDES = _set("left right bilateral lt rt")
_PROCEDURES = _set("biopsy biopsies bx curettage curetting curettings aspirate aspiration fna")
_PROCEDURE_ENDINGS = ("excision", "resection", "ectomy")
_TUMOURS = _set("meningioma carcinoid malignant adenoca scc dcis lcis idc ilc gist")
_TUMOUR_ENDINGS = tuple(
    _set("cinoma sarcoma lymphoma melanoma blastoma glioma cytoma leukemia myeloma thelioma seminoma")
)
_SECTION_WORDS = _DIAGNOSIS_HEADINGS | _DESCRIPTIVE_HEADINGS | _LEAVING_OPEN
_OPENINGS = {("?",)} | {
    tuple(phrase[:2])
    for phrases in (_NEGATING_FORWARD, _NEGATING_BACKWARD, _PAST, _HISTORY_HEADINGS)
    for alike in phrases.values()
    for phrase in alike
}
_FIRST_WORDS = frozenset(opening[0] for opening in _OPENINGS)
_LONE_OPENERS = frozenset(opening[0] for opening in _OPENINGS if len(opening) == 1)
_SECOND_WORDS = frozenset(opening[1] for opening in _OPENINGS if len(opening) == 2)
_OPENS_ALONE, _OPENS_A_PAIR, _ENDS_A_PAIR, _IS_TUMOUR, _IS_SPECIMEN, _IS_OF_SECTION = (
    2**bit for bit in range(6)
)
_SHAPING_A_SCOPE = _CLAUSE_ENDS | _TURNS | _LISTING | {",", ")"}


def mark_scopes(tokens: LexiconTokens) -> LexiconTokens:
    """With its scope's prefix on each word that lies in one."""
    words, roles = tokens.words, _roles(tokens)
    marked, spans, openers = words.copy(), [], _openers(words, roles)
    for mark, scopes in ((HISTORY, _history(words, openers)), (NEGATED, _negations(words, openers))):
        for start, end in scopes:
            marked[start:end] = [word if word in PUNCTUATION else mark + word for word in words[start:end]]
            spans.append((start, end))
    for at in _undiagnosed_tumours(marked, _places(roles, _IS_TUMOUR | _IS_OF_SECTION)):
        start = max(_scope_start(words, at), at - _WORDS_OF_A_NAME)
        marked[start : at + 1] = [
            word if word in PUNCTUATION or word.startswith(MARKS) else HISTORY + word
            for word in marked[start : at + 1]
        ]
        spans.append((start, at + 1))
    for start, end in set(_tumour_sites(marked, roles)):
        for at in range(start, end):
            if marked[at] == words[at] and words[at] not in PUNCTUATION and not names_tumour(words[at]):
                marked[at] = TUMOUR_SITE + words[at]
        spans.append((start, end))
    return tokens.replaced(marked, spans)


def split_mark(word: str) -> tuple[str, str]:
    """A word's prefix, which may be empty, and the word itself."""
    return (word[:3], word[3:]) if word.startswith(MARKS) else ("", word)


def names_tumour(word: str) -> bool:
    """False for a word that is marked."""
    return word in _TUMOURS or (word.endswith(_TUMOUR_ENDINGS) and not word.startswith(MARKS))


@WordFunction
def _roles(word: str) -> int:
    """As bits. Few words have any, and the rules visit only those."""
    roles: int = (
        _OPENS_ALONE * (word in _LONE_OPENERS)
        | _OPENS_A_PAIR * (word in _FIRST_WORDS)
        | _ENDS_A_PAIR * (word in _SECOND_WORDS)
        | _IS_TUMOUR * names_tumour(word)
        | _IS_SPECIMEN * (word in _SIDES or word in _PROCEDURES or word.endswith(_PROCEDURE_ENDINGS))
        | _IS_OF_SECTION * (word in _SECTION_WORDS)
    )
    return roles


def _places(roles: Ints, any_of: int) -> list[int]:
    places: list[int] = (roles & any_of).nonzero()[0].tolist()
    return places


def _openers(words: list[str], roles: Ints) -> list[int]:
    pairs = np.logical_and(roles[:-1] & _OPENS_A_PAIR, roles[1:] & _ENDS_A_PAIR).nonzero()[0].tolist()
    opening = [at for at in pairs if (words[at], words[at + 1]) in _OPENINGS]
    return sorted({*opening, *_places(roles, _OPENS_ALONE)})


def _after(phrases: dict[str, list[list[str]]], words: list[str], at: int) -> int:
    """The end of the phrase that starts at `at`, or 0."""
    for phrase in phrases.get(words[at], ()):
        if words[at : at + len(phrase)] == phrase:
            return at + len(phrase)
    return 0


def _stops(words: list[str], at: int) -> bool:
    if words[at] not in _STOPS:
        return False
    return (
        words[at] == PARAGRAPH or words[at - 1] not in _DANGLING or words[max(0, at - 2) : at] == [":", "no"]
    )


def _scope_end(words: list[str], start: int) -> int:
    """A comma ends the scope unless a list goes on after it."""
    last, first_comma = min(len(words), start + _LONGEST_SCOPE), 0
    for end in compress(count(start), map(_SHAPING_A_SCOPE.__contains__, words[start : last + 1])):
        word = words[end]
        turns = word in _TURNS or word == ":" or (word == ")" and "(" not in words[start:end])
        if _stops(words, end) or (turns and end > start):
            return first_comma or end
        if word == ",":
            first_comma = first_comma or end
        elif word in _LISTING:
            first_comma = 0
    return first_comma or last


def _scope_start(words: list[str], end: int) -> int:
    start = end - (words[end - 1 : end] in ([":"], ["-"]))
    is_plural = words[start - 1 : start] in (["are"], ["were"])
    is_list = False
    while start > max(0, end - (_LONGEST_SCOPE if is_plural else _LONGEST_LOOK_BACK)):
        word = words[start - 1]
        is_list = is_list or (is_plural and word in _LISTING)
        if word in (":", "(", "-", "with") or word in _TURNS or _stops(words, start - 1):
            break
        if word == "," and not is_list:
            break
        start -= 1
    return start


def _negations(words: list[str], cues: list[int]) -> Iterator[tuple[int, int]]:
    for at in cues:
        word = words[at]
        if word == "?":
            if at == 0 or words[at - 1] in PUNCTUATION or words[at - 1] == ":":
                yield at + 1, _scope_end(words, at + 1)
            else:
                yield max(_scope_start(words, at), at - _WORDS_OF_A_NAME), at
        elif _after(_NOT_NEGATING, words, at):
            continue
        elif end := _after(_NEGATING_BACKWARD, words, at):
            # "Necrosis: no" negates its heading, but "Breast, left: no tumour" does not.
            if word != ":" or end == len(words) or words[end] in _STOPS:
                yield _scope_start(words, at), at
        elif start := _after(_NEGATING_FORWARD, words, at):
            end = _scope_end(words, start)
            is_change = words[start - 1] == "from" and "to" in words[start:end]
            yield start, words.index("to", start) if is_change else end


def _history(words: list[str], cues: list[int]) -> Iterator[tuple[int, int]]:
    for at in cues:
        if start := _after(_PAST, words, at):
            yield start, _scope_end(words, start)
        elif (start := _after(_HISTORY_HEADINGS, words, at)) and start < len(words):
            opens_line = at == 0 or words[at - 1] in _STOPS
            if words[start] == ":" or (opens_line and words[start] in _STOPS):
                yield start + 1, _section_end(words, start + 1)


def _section_end(words: list[str], start: int) -> int:
    """Up to the next heading or specimen line. Where none follows, only the first sentence is history."""
    last = min(len(words), start + _LONGEST_SECTION)
    while start < last and words[start] in PUNCTUATION:
        start += 1
    sentence_ends: list[int] = []
    for at in range(start, last):
        word = words[at]
        if word == PARAGRAPH or word in _OTHER_HEADINGS:
            return at
        if word == ":":
            return sentence_ends[-1] if sentence_ends else start
        if _stops(words, at) and words[at - 1] not in _STOPS:
            sentence_ends.append(at)
    return sentence_ends[0] if sentence_ends else start


def _undiagnosed_tumours(marked: list[str], cues: list[int]) -> list[int]:
    """Where the diagnosis section names no tumour, those of the other sections are history or discussion."""
    tumours, in_diagnosis, has_diagnosis = [], False, False
    for at in cues:
        word = marked[at]
        if in_diagnosis and (names_tumour(word) or word in _LEAVING_OPEN):
            return []
        if names_tumour(word):
            tumours.append(at)
        elif word in _SECTION_WORDS and _is_heading(marked, at):
            if word in _DIAGNOSIS_HEADINGS and not "".join(marked[at + 2 : at + 3]).startswith(HISTORY):
                in_diagnosis, has_diagnosis = True, has_diagnosis or word != "type"
            elif word in _DESCRIPTIVE_HEADINGS:
                in_diagnosis = False
    return tumours if has_diagnosis else []


def _is_heading(words: list[str], at: int) -> bool:
    following = words[at + 1 : at + 2]
    stands_alone = _STOPS.issuperset(following) and (at == 0 or words[at - 1] in _BEFORE_A_HEADING)
    return following == [":"] or stands_alone


def _tumour_sites(marked: list[str], roles: Ints) -> Iterator[tuple[int, int]]:
    """For each tumour that is affirmed, the clause of the nearest side or procedure."""
    specimens = [at for at in _places(roles, _IS_SPECIMEN) if not marked[at].startswith(MARKS)]
    chosen = set()
    for at in _places(roles, _IS_TUMOUR):
        if names_tumour(marked[at]):
            later = bisect_left(specimens, at)
            following = specimens[later] if later < len(specimens) else len(marked) + _LONGEST_SPECIMEN
            if following - at < _LONGEST_LOOK_BACK and _STOPS.isdisjoint(marked[at:following]):
                chosen.add(following)
            if later and at - specimens[later - 1] <= _FARTHEST_SPECIMEN:
                chosen.add(specimens[later - 1])
    for at in chosen:
        start = end = at
        while start > max(0, at - _LONGEST_SPECIMEN) and marked[start - 1] not in _CLAUSE_ENDS:
            start -= 1
        while end < min(len(marked), at + _LONGEST_SPECIMEN) and marked[end] not in _CLAUSE_ENDS:
            end += 1
        yield start, end
