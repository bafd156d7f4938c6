"""Which words of a report are negated, which are history, and which name the specimen that holds a tumour.

The rules follow the idea of NegEx and ConText (Chapman et al. 2001; Harkema et al. 2009). A window of a few
words cannot see that far. Saved models depend on these rules: changed ones need a new splitter kind.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, count

from casescope.structure.cues import word_set
from casescope.text.memo import memoized

NEGATED, HISTORY, TUMOUR_SITE = "no:", "hx:", "at:"
"""Prefixes of a word in a scope. A doubt that makes no diagnosis, such as "rule out", counts as negated."""
MARKS = (NEGATED, HISTORY, TUMOUR_SITE)
LINE, PARAGRAPH = "\n", "\n\n"
PUNCTUATION = frozenset([".", ";", ",", "(", ")", "-", "?", LINE, PARAGRAPH])
"""These shape the scopes, and are never marked."""

_LONGEST_SCOPE, _LONGEST_LOOK_BACK, _LONGEST_SECTION = 24, 9, 70
_FARTHEST_SPECIMEN, _LONGEST_SPECIMEN = 40, 14
_WORDS_OF_A_NAME = 4


_Phrases = dict[str, "_Phrases"]
"""Each word leads to those that may follow it, and to a space if a phrase ends with it."""


def _phrases(listed: str) -> _Phrases:
    first_words: _Phrases = {}
    for phrase in listed.split(","):
        following = first_words
        for word in (*re.findall(r"<.*?>|\S+", phrase), " "):
            following = following.setdefault(word, {})
    return first_words


_NOT_NEGATING = "no special, no specific type, not otherwise, not only, no further, not further"
_NEGATING_FORWARD = """
    no, not, without, neither, negative for, neg for, free of, free from, absence of, lack of, lacks,
    clear of, uninvolved by, rather than, instead of, against, exclude, excludes, excluding, rule out,
    rules out, r/o, cannot, insufficient for, short of, possible, possibly, possibility of, suggests,
    suggestive of, questionable, query, worrisome for, concerning for, concern for, evaluate for, assess for,
    risk of, risk for, differential, mimic, mimics, mimicking, screening for, changed from, amended from,
    revised from, corrected from, reclassified from, indefinite for, nondiagnostic for, nondiagnostic of,
    unlike, imitate, imitates, simulate, simulates, simulating, mistaken for, mistaken as, misinterpreted as,
    predisposes to, surveillance for, suspicion of, suspected, nil, nor
"""
_NEGATING_BACKWARD = """
    not identified, not seen, not present, not found, not detected, not observed, not evident, not noted,
    not appreciated, not demonstrated, not confirmed, not supported, not favored, absent, excluded, ruled out,
    withdrawn, retracted, rescinded, unlikely, in error, incorrect, none identified, none seen, : no, : none,
    : negative, cannot be, can not be, superseded, was considered, were considered
"""
_PAST = """
    history of, hx of, h/o, s/p, status post, previously diagnosed, previously reported, originally reported,
    originally diagnosed, originally signed, initially reported, previous diagnosis, prior diagnosis,
    earlier diagnosis, original diagnosis, initial diagnosis, previous report, original report,
    prior biopsy showed, previous biopsy showed, treated for, previously reported as, originally reported as,
    family hx, fhx, previously treated, mother with, mother had, father with, father had, sister with
"""
_HISTORY_HEADINGS = _phrases("""
    history, clinical history, clinical information, clinical data, clinical details, clinical diagnosis,
    clinical impression, clinical notes, clinical summary, clinical, indication, indications, hx,
    preoperative diagnosis, pre operative diagnosis, preop diagnosis, pre op diagnosis, pre op dx, preop dx,
    postoperative diagnosis, post operative diagnosis, post op diagnosis, post op dx, clinical dx,
    reason for biopsy, clinical background, request
""")
_DIAGNOSIS_HEADINGS = word_set(
    "diagnosis diagnoses dx conclusion impression interpretation final opinion type"
)
_DESCRIPTIVE_HEADINGS = word_set("""
    comment comments note notes gross macroscopic macroscopy microscopic microscopy micro description history
    clinical details information indication
""")
_OTHER_HEADINGS = word_set("""
    final gross macroscopic macroscopy microscopic microscopy specimen specimens diagnosis diagnoses
    pathologic pathological conclusion interpretation received
""")
# In a diagnosis, these may stand for a cancer that another section names.
_LEAVING_OPEN = word_set("see tumor neoplasm cancer ca metastatic metastasis invasive malignancy")
_STOPS = frozenset([".", LINE, PARAGRAPH, ";"])
_BEFORE_A_HEADING = _STOPS | word_set("final pathologic pathological gross microscopic macroscopic clinical")
_CLAUSE_ENDS = _STOPS | {":"}
# After these a line has only been wrapped. Some OCR ends every line with a full stop.
_DANGLING = word_set(
    "for of or and nor no not , out is are the any with residual invasive metastatic definite"
)
_TURNS = word_set(
    "but however although though except apart favor favoring consistent compatible which showing"
)
_NONE_OF = frozenset(f"<0 of {whole}>" for whole in (1, 2, 3, 4, "many"))
_LISTING = word_set("or and nor")
_OF_A_SPECIMEN = word_set("""
    left right bilateral lt rt biopsy biopsies bx curettage curetting curettings aspirate aspiration fna
""")
_PROCEDURE_ENDINGS = ("excision", "resection", "ectomy")
_TUMOURS = word_set("meningioma carcinoid malignant adenoca scc dcis lcis idc ilc gist")
_TUMOUR_ENDINGS = tuple(
    word_set("cinoma sarcoma lymphoma melanoma blastoma glioma cytoma leukemia myeloma thelioma seminoma")
)
_SECTION_WORDS = _DIAGNOSIS_HEADINGS | _DESCRIPTIVE_HEADINGS | _LEAVING_OPEN
_SHAPING_A_SCOPE = _CLAUSE_ENDS | _TURNS | _LISTING | {",", ")"}


class ScopeCues:
    """The phrases that open a scope: those above, and any more that are given."""

    def __init__(self, forward: str = "", backward: str = "", past: str = "", neutral: str = "") -> None:
        self._forward = _phrases(_NEGATING_FORWARD + forward)
        self._backward = _phrases(_NEGATING_BACKWARD + backward)
        self.past, self._neutral = _phrases(_PAST + past), _phrases(_NOT_NEGATING + neutral)
        self._first_words = frozenset(["?", *self._forward, *self._backward, *self.past])

    def marked(self, words: list[str], history: Iterable[tuple[int, int]] = ()) -> list[str]:
        """With its scope's prefix on each word that lies in one. `history` holds more of those scopes."""
        marked, cues = words.copy(), places(words, self._first_words.__contains__)
        past = [_after(self.past, words, at) for at in cues if words[at] in self.past]
        for start, end in (*((at, _scope_end(words, at)) for at in past if at), *history):
            marked[start:end] = map(as_history, words[start:end])
        for start, end in self._negations(words, cues):
            marked[start:end] = map(_as_negated, words[start:end])
        return marked

    def _negations(self, words: list[str], cues: list[int]) -> Iterator[tuple[int, int]]:
        for at in cues:
            word = words[at]
            if word == "?":
                if at == 0 or words[at - 1] in PUNCTUATION or words[at - 1] == ":":
                    yield at + 1, _scope_end(words, at + 1)
                else:
                    yield max(_scope_start(words, at), at - _WORDS_OF_A_NAME), at
            elif word in self._neutral and _after(self._neutral, words, at):
                continue
            elif end := _after(self._backward, words, at):
                # "Necrosis: no" negates its heading, but "Breast, left: no tumour" does not.
                if word != ":" or end == len(words) or words[end] in _STOPS or words[at + 1] in _NONE_OF:
                    yield _scope_start(words, at), at
            elif start := _after(self._forward, words, at):
                end = _scope_end(words, start)
                is_change = words[start - 1] == "from" and "to" in words[start:end]
                yield start, words.index("to", start) if is_change else end


_CUES = ScopeCues()


def mark_scopes(words: list[str]) -> list[str]:
    """Of a whole text whose sections are not known, for the splitter `clinical-1`."""
    marked = _CUES.marked(words, _history_sections(words))
    for at in _undiagnosed_tumours(marked, places(words, _bears_on_sections)):
        start = max(_scope_start(words, at), at - _WORDS_OF_A_NAME)
        marked[start : at + 1] = map(as_history, marked[start : at + 1])
    for start, end in set(_tumour_sites(marked)):
        marked[start:end] = map(as_site, marked[start:end])
    return marked


def split_mark(word: str) -> tuple[str, str]:
    """A word's prefix, which may be empty, and the word itself."""
    return (word[:3], word[3:]) if word.startswith(MARKS) else ("", word)


@memoized
def bare(word: str) -> str:
    return split_mark(word)[1]


@memoized
def names_tumour(word: str) -> bool:
    """False for a word that is marked."""
    return word in _TUMOURS or (word.endswith(_TUMOUR_ENDINGS) and not word.startswith(MARKS))


def _marker(mark: str) -> Callable[[str], str]:
    """Punctuation stays as it is, and so does a word that has a mark."""
    return memoized(lambda word: word if word in PUNCTUATION or word.startswith(MARKS) else mark + word)


as_history, _as_negated, _at_site = map(_marker, (HISTORY, NEGATED, TUMOUR_SITE))


def as_site(word: str) -> str:
    return word if names_tumour(word) else _at_site(word)


@memoized
def _bears_on_sections(word: str) -> bool:
    return names_tumour(word) or word in _SECTION_WORDS


@memoized
def _marks_a_specimen(word: str) -> bool:
    return word in _OF_A_SPECIMEN or (word.endswith(_PROCEDURE_ENDINGS) and not word.startswith(MARKS))


def places(words: list[str], is_wanted: Callable[[str], bool]) -> list[int]:
    return list(compress(count(), map(is_wanted, words)))


def _after(phrases: _Phrases, words: list[str], at: int) -> int:
    """The end of the longest phrase that starts at `at`, or 0."""
    end = 0
    while at < len(words) and words[at] in phrases:
        phrases, at = phrases[words[at]], at + 1
        end = at if " " in phrases else end
    return end


def _stops(words: list[str], at: int) -> bool:
    if words[at] not in _STOPS:
        return False
    is_an_answer = words[max(0, at - 2) : at] == [":", "no"]
    return words[at] == PARAGRAPH or words[at - 1] not in _DANGLING or is_an_answer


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


def _history_sections(words: list[str]) -> Iterator[tuple[int, int]]:
    for at in places(words, _HISTORY_HEADINGS.__contains__):
        start = _after(_HISTORY_HEADINGS, words, at)
        if 0 < start < len(words) and not _after(_CUES.past, words, at):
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


def _tumour_sites(marked: list[str]) -> Iterator[tuple[int, int]]:
    """For each tumour that is affirmed, the clause of the nearest side or procedure."""
    specimens = places(marked, _marks_a_specimen)
    chosen = set()
    for at in places(marked, names_tumour):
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
