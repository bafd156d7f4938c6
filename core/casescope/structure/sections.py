"""From headings, and from wording where there are none, to sections that cover the whole text."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from casescope.structure.anatomy import PROCEDURES, names_organ
from casescope.structure.cues import Cues, cues
from casescope.structure.headings import Heading, Kind, find_headings, kind_of

DECIDING = (Kind.DIAGNOSIS, Kind.SYNOPTIC, Kind.ADDENDUM)
_OF_AN_ADDENDUM = (Kind.DIAGNOSIS, Kind.COMMENT)
_INTERRUPTING = (Kind.COMMENT, Kind.SIGNATURE, Kind.DISCLAIMER)
SENTENCE_END = re.compile(r"[\n.?!](?:(?<=\n)|(?<!\b[A-Z][a-z].)(?<!\b[A-Z0-9].)\s)\s*")

_SIGNING = cues("""
    electronically, signed by, signed out, signed:, signature, reported by, verified by, authorised by,
    authorized by, end of report, pathologist:, dictated by, transcribed by
""").words
_OF_A_NAME = ["\ndr ", "\ndr.", "\nprof", ", md", ", m.d", " md\n", "\ndoctor", "frcpa", "consultant path"]
_DISCLAIMING = cues("""
    performance characteristics, food and drug, fda, clia, confidential, intended recipient, accredit,
    validated, screening test, this test, these tests, our laborator, this laborator, www., medico,
    personally reviewed, not a diagnosis, cancer registry, tumor registry, state registry,
    for information
""").words
_OPENING_A_FORM = ["histologic type", "histological type", "tumour type", "tumor type", "pathologic stag"]
_ALSO_IN_A_FORM = ["tumor size:", "tumor site:", "tumour size:", "tumour site:", "histologic grade:"]
_FIELDS_OF_A_FORM = ("diagnosis", "histology", "macroscopic", "microscopic")
_PROSE = re.compile(r"(?:[^\n:.]|\n(?=[a-z]+ )){50}")
_KIND_OF_CUE = (
    dict.fromkeys(_SIGNING + _OF_A_NAME, Kind.SIGNATURE)
    | dict.fromkeys(_DISCLAIMING, Kind.DISCLAIMER)
    | dict.fromkeys(_OPENING_A_FORM + _ALSO_IN_A_FORM, Kind.SYNOPTIC)
)
_UNHEADED = Cues(_KIND_OF_CUE)
_OF_OTHER_NOTES = cues("comparison:, technique:, physical exam, review of systems, medications:, plan:")
_LETTERHEAD = re.compile(
    r"\b(?:H(?i:ospital|ealth)|C(?i:ent(?:er|re)|linics?\b)|L(?i:aborator|abs?\b)|D(?i:epartment|ept|ivision)"
    r"|I(?i:nstitute|nfirmary)|U(?i:niversity|nit\b)|S(?i:ervices?|treet|uite|t)\b|R(?i:oad|d)\b"
    r"|A(?i:venue|ve)\b"
    r"|T(?i:rust|el)\b|P(?i:hone|rogram|athology|age \d)|F(?i:ax|oundation)|A(?i:ssociates)|D(?i:r)\b|NHS"
    r"|MRN|DOB"
    r"|UUID|(?i:patient|name|accession|case|date|physician|sex|age|id)\b[\w ./]{0,14}(?:[:#]|\.\.))"
)
_AN_INSTITUTION = re.compile(r"(?i)\b(?:cent(?:er|re)|clinic|hospital|service|unit|institute|department)\b")
_A_FINDING = re.compile(r"oma\b|itis\b|plasia|benign|negative for|malignan|leuk[ae]+mia")
_SPECIMEN_LINE = re.compile(
    r"[\n.](?:(?<=\n)| )[ \t]*+(((?:part |specimen )?\(?(?:[a-z]"
    r"|\d\d?)[.):] *)?([a-z][^\n:.]{2,110}))(?::| - )"
)
_A_FIRST_ITEM = re.compile(r"\n *1[.)] ")
_PARAGRAPH_END = re.compile(r"\S[ \t]*\n[ \t]*\n")
# A paragraph of its own, whose first line is no specimen's.
_TITLE_OF_A_FORM = re.compile(r"\n[ \t]*\n\s*+(?=(?!\(?\w\w?[.):]|Part |PART )(?:[^\n]+\n){0,12}[^\n]*\Z)")
_A_FIELD = r"[^\n:]{2,70}?(?::|\S {3}|\t|\. ?\. ?\.| \| |\n  )[^\n]*+(?:\n {2}[^\n]*+)*+(?:\n|\Z)"
# A paragraph of five fields or more, under its title. A part's line would begin with its letter.
_A_FORM = re.compile(
    rf"\n(?:[ \t]*|specimen ?:[^\n]*)\n\s*+(?P<form>(?!\(?[a-z][.):]|part )(?:[^\n]++\n){{,2}}?"
    rf"(?:{_A_FIELD}){{5,}}+)"
)
_OF_A_FORM = re.compile(
    r"(?m)^[^\n:.]{0,50}(?:invasion|lvi|margin status|histologic)[^\n,]{0,30}?(?:[:|.]|  |$)"
)
_IN_A_SENTENCE = re.compile(r"[^\n]{0,50}\b(?:has|was|is|who|concurs|agrees|on|at|with)\b")
_LONGEST_LETTERHEAD, _LONGEST_NAME = 2500, 45


class Section(NamedTuple):
    kind: Kind
    start: int
    body: int
    """Where its heading ends."""
    end: int
    is_named: bool = False
    """By a heading or a column, and not only by its wording."""


def find_sections(text: str, columns: Sequence[tuple[int, str]] = ()) -> list[Section]:
    """`columns` says where a table's named columns begin in the text."""
    lowered = text.lower()
    named = {start: kind_of(name) or Kind.DIAGNOSIS for start, name in columns if start or kind_of(name)}
    found = [each for each in find_headings(text, lowered) if each.start not in named]
    marks = sorted([*found, *(Heading(start, start, kind, "final") for start, kind in named.items())])
    if _is_another_note(lowered, marks):
        return [Section(Kind.DIAGNOSIS, 0, 0, len(text))]
    marks = list(_without_fields(sorted([*marks, *_unheaded(text, lowered, marks)]), lowered))
    ends = [*(each.start for each in marks), len(text)]
    sections = [
        Section(each.kind, each.start, each.end, end, each.words not in ("", "form"))
        for each, end in zip(marks, ends[1:], strict=True)
    ]
    diagnoses = (text[each.body : each.end] for each in sections if each.kind == Kind.DIAGNOSIS)
    has_diagnosis = any(map(str.strip, diagnoses))
    letterhead = _letterhead_end(text[: ends[0]], lowered, is_all=not sections)
    opening = Kind.SPECIMEN if has_diagnosis else Kind.DIAGNOSIS
    sections[:0] = Section(Kind.HEADING, 0, 0, letterhead), Section(opening, letterhead, letterhead, ends[0])
    resumed = _resumed(text, lowered, sections, has_diagnosis)
    return [each for each in resumed if text[each.start : each.end].strip()]


def _is_another_note(lowered: str, headings: list[Heading]) -> bool:
    """Imaging and clinic notes have no diagnosis to find. Read whole, they get the model's warning."""
    if any(each.kind in (Kind.GROSS, Kind.MICROSCOPIC, Kind.SPECIMEN, Kind.SYNOPTIC) for each in headings):
        return False
    return bool(_OF_OTHER_NOTES.places(lowered)) and "final diagnosis" not in lowered


def _unheaded(text: str, lowered: str, headings: list[Heading]) -> Iterator[Heading]:
    """Signatures, disclaimers and forms begin with the sentence that shows what they are."""
    for found in _A_FORM.finditer(lowered) if "invasion" in lowered or "lvi" in lowered else ():
        if _OF_A_FORM.search(found["form"]) and not any(
            0 <= each.start - found.start("form") <= 2 for each in headings
        ):
            yield Heading(found.start("form"), found.start("form"), Kind.SYNOPTIC, "form")
    for number, at, end in _UNHEADED.places(lowered):
        cue = _UNHEADED.words[number]
        at += cue[0] == "\n"
        earliest = max([0, at - 250, *(each.end for each in headings if each.start <= at)])
        if earliest <= at and not lowered[at - 1 : at + 1].isalpha():
            kind = _KIND_OF_CUE[cue]
            start = max([earliest, *(each.end() for each in SENTENCE_END.finditer(text, earliest, at + 1))])
            if kind != Kind.DISCLAIMER and text[at].isupper() and _A_FINDING.search(lowered, start, at):
                start = at
            if kind == Kind.SYNOPTIC and (title := _TITLE_OF_A_FORM.search(text, max(0, at - 600), at)):
                yield Heading(title.end(), title.end(), kind, "form")
            if cue in _OF_A_NAME and (end - start > _LONGEST_NAME or _IN_A_SENTENCE.match(lowered, start)):
                continue
            if start > 0 and cue not in _ALSO_IN_A_FORM:  # A gross description has those too.
                yield Heading(start, start, kind, "")


def _without_fields(marks: list[Heading], lowered: str) -> Iterator[Heading]:
    """Some headings are only a form's fields, or say again what the section is."""
    current: Kind | None = None
    # The clinician's, if the pathologist's own follows.
    last_diagnosis = {
        words: each.start
        for each in marks
        for words, surer in (("diagnosis", "final"), ("impression", "diagnos"))
        if each.kind == Kind.DIAGNOSIS and surer in each.words
    }
    first_headed = min((each.start for each in marks if each.words), default=0)
    for each, following in zip_longest(marks, marks[1:]):
        is_brief = following is not None and following.start - each.end < 80
        if each.words == "form":
            line = lowered[each.start : lowered.find(":", each.start)].partition("\n")[0]
            is_specimen = PROCEDURES.places(line[:60]) and "," in lowered[each.start : each.start + 40]
            if current not in (None, Kind.SPECIMEN, Kind.DIAGNOSIS) or is_specimen:
                continue
        elif not each.words:
            is_form = each.kind == Kind.SYNOPTIC
            if current == each.kind or (is_form and current in (None, Kind.HISTORY, *DECIDING)):
                continue
            if not is_form and each.start < first_headed and not _A_FINDING.search(lowered, 0, each.start):
                continue  # It belongs to the letterhead.
        elif current in DECIDING and _is_field(each, current, lowered):
            continue
        elif is_brief and each.start < last_diagnosis.get(each.words, -1):
            each = each._replace(kind=Kind.HISTORY)
        elif current == Kind.ADDENDUM and "final" not in each.words:
            is_its_own = each.kind in _OF_AN_ADDENDUM or each.words == "reason"
            each = each._replace(kind=current) if is_its_own else each
        current = each.kind
        yield each


def _is_field(heading: Heading, within: Kind, lowered: str) -> bool:
    if heading.kind == Kind.SPECIMEN:
        is_one = within == Kind.SYNOPTIC or "specimen" not in heading.words or "type" in heading.words
        return is_one and not re.search("rec|sub|source", heading.words)
    is_prose = heading.kind != Kind.DIAGNOSIS and _PROSE.match(lowered, heading.end)
    return within == Kind.SYNOPTIC and heading.words in _FIELDS_OF_A_FORM and not is_prose


def _letterhead_end(opening: str, lowered: str, is_all: bool) -> int:
    end = start = 0
    stops = map(re.Match.end, SENTENCE_END.finditer(opening, 0, _LONGEST_LETTERHEAD))
    for stop in chain(stops, [len(opening)]):
        if is_all and stop == len(opening):
            break
        line = lowered[start:stop]
        is_clinical = PROCEDURES.places(line) or _A_FINDING.search(line)
        may_be_one = not is_clinical or (":" not in line and _AN_INSTITUTION.search(line))
        if may_be_one and _LETTERHEAD.search(opening, start, stop):
            end = stop
        elif is_clinical:
            break
        start = stop
    return end


def _resumed(text: str, lowered: str, sections: list[Section], has_diagnosis: bool) -> Iterator[Section]:
    """A diagnosis goes on after a note or a page's foot, and may follow the history with no heading."""
    previous = None
    described = [each.start for each in sections if each.kind in (Kind.GROSS, Kind.MICROSCOPIC)]
    for each in sections:
        rest = None
        if not has_diagnosis and each.kind in (Kind.HISTORY, Kind.SPECIMEN):
            is_last = all(start < each.start for start in described)
            rest = _next_specimen(lowered, each) or (_first_stop(text, each) if is_last else None)
        elif not has_diagnosis and each.kind == Kind.GROSS:
            rest = _next_specimen(lowered, each)
            rest = rest if rest and _A_FINDING.search(lowered, rest, rest + 150) else None
        elif previous == Kind.DIAGNOSIS and (
            each.kind in _INTERRUPTING or (each.kind == Kind.SYNOPTIC and not each.is_named)
        ):
            rest = _next_specimen(lowered, each)
        if rest is None:
            yield each
            previous = previous if each.kind in _INTERRUPTING else each.kind
        else:
            yield each._replace(end=rest)
            yield Section(Kind.DIAGNOSIS, rest, rest, each.end)
            previous = Kind.DIAGNOSIS


def _next_specimen(lowered: str, section: Section) -> int | None:
    for found in _SPECIMEN_LINE.finditer(lowered, section.body + 3, section.end):
        is_numbered_field = section.kind == Kind.SYNOPTIC and _A_FIRST_ITEM.search(
            lowered, section.body, found.start()
        )
        is_labelled = found[2] and not (is_numbered_field and found[2][0].isdigit())
        if names_organ(found[3]) and (is_labelled or PROCEDURES.places(found[3])):
            return found.start(1)
    return None


def _first_stop(text: str, section: Section) -> int | None:
    """The end of its first paragraph, or else line, or else sentence."""
    end = len(text[: section.end].rstrip())
    start = end - len(text[section.body : end].lstrip())
    for pattern in (_PARAGRAPH_END, re.compile(r"\n(?![a-z])"), SENTENCE_END):
        if found := pattern.search(text, start, end):
            return found.end()
    return None
