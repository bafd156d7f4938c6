"""Finding the headings of a report, with or without colons and line ends."""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from casescope.structure.cues import cues


class Kind(StrEnum):
    HEADING = "heading"
    HISTORY = "history"
    SPECIMEN = "specimen"
    DIAGNOSIS = "diagnosis"
    SYNOPTIC = "synoptic"
    FROZEN = "frozen section"
    GROSS = "gross"
    MICROSCOPIC = "microscopic"
    COMMENT = "comment"
    ADDENDUM = "addendum"
    SIGNATURE = "signature"
    DISCLAIMER = "disclaimer"


class Heading(NamedTuple):
    start: int
    end: int
    kind: Kind
    words: str


# The first that matches decides: a "clinical diagnosis" is history, and a "gross diagnosis" is gross.
_KINDS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        Kind.DISCLAIMER: "disclaimer|notice|fda|method(olog| note)|references|limitations|test description"
        "|(^|ing )key$|legend",
        Kind.ADDENDUM: "addend|supplement|amend|corrected|revised",
        Kind.FROZEN: "frozen|intra ?op|^fs|quick|preliminary|operative consult",
        Kind.HISTORY: "clinical|history|hx|indication|op(erative)?( (?!procedure)|$)|reason|background"
        "|referr|provisional"
        "|working|admi|previous|prior|original|outside|request|presumptive|submitting|suspected"
        "|submitted d|endoscopic|radiolog\\w+ d|surgeon|clinician"
        "|anamnesis|question|hpi",
        Kind.SYNOPTIC: "synop|checklist|dataset|proforma|staging|(case|cancer|carcinoma|tumou?r) summary|key",
        Kind.COMMENT: "comment|note|remark|discussion|recommend|differential|advice|epicrisis|correlation",
        Kind.GROSS: "gross|macro|(specimen|tissue) descr|block|cassette|summary of sections",
        Kind.DIAGNOSIS: "^(?!.*(immuno|stain|molecular|fish)).*(diagnos|dx|conclusion|impression|opinion"
        "|interpretation|assessment|evaluation|appraisal|judg)|^final$|^summary$",
        Kind.MICROSCOPIC: "micro|immuno|ihc|ancillary|special st|molecular|cytometry|adequacy"
        "|^(histology|description|morphology)$"
        "|(histo|cyto)[a-z]* (descr|exam|find)",
        Kind.SPECIMEN: "specimen|material|procedure|operation|^source|^submitted"
        "|tissues? (sub|rec|source)|(source|site) of|sample",
    }.items()
}
_STEMS = cues("""
    diagnos, dx, conclusion, impression, interpretation, opinion, assessment, evaluation, appraisal, judg,
    final, summary, clinical, histo, hx, indication, reason, background, anamnesis, question, specimen,
    material, procedure, operati, source, received, submitted, gross, macro, block, micro, immuno, ancillary,
    special st, molecular, adequacy, description, morphology, frozen, comment, note, remark, discussion,
    recommend, advice, addend, supplement, amend, synop, checklist, dataset, staging, disclaimer, notice,
    prior case, previous case, prior path, previous path, referral, request, key:, legend:,
    method, references, epicrisis, correlation, hpi, preop, pre-op, postop, post-op
""")
_WORDS = """
    diagnos[ie]s diagnostic dx conclusions? impressions? interpretations? opinion final summary clinical
    history f?hx indications? reason background specimens? materials? procedures? gross macro(?:scop[a-z]+)?
    micro(?:scop[a-z]+)? immuno(?:histo|stain|pheno)[a-z]* ancillary special stains? molecular frozen fs
    (?:(?:pre|post|intra).{0,3})?op(?:erative)? comments? notes? remarks? discussion recommendations?
    addend(?:um|a) supplement[a-z]* amend(?:ed|ments?) corrected revised synop(?:tic|sis) checklist dataset
    proforma staging disclaimers? notice methodology references submitted received
    (?=[a-z]*olog)[a-z]*(?:path|hist|cyt|morph)olog(?:y|ic|ical) judge?ment clinically method descriptions?
    exam(?:ination)? findings? information info details? data reports? results? sections? consult(?:ation)?
    stud(?:y|ies) features appearances? observation tissues? source nature type site origin case cancer
    carcinoma tumou?r key block cassette patient past medical surgical family relevant pertinent brief
    present illness referr(?:ing|al) provisional working admi(?:tting|ssion) previous prior original outside
    request presumptive submitting suspected preliminary quick differential integrated permanent main primary
    secondary light bone marrow fda test general confidentiality additional educational assessment evaluation
    appraisal anamnesis question adequacy morphology operation advice epicrisis correlation radiology hpi
    continued text formal path s es and of for critical (?<=diagnosis.)is
    legend course (?<=history.)as.(?:provided|given) cases(?:.on.file)? (?<=for.)(?:biopsy|excision|surgery)
"""
_WORD = rf"(?:{'|'.join(_WORDS.split())})\b"
_GAP = r"[ \t]?+[/&(),-]?+[ \t]?+\(?+"
_FROM_THE_STEM = re.compile(
    rf"(?P<words>{_WORD}(?:{_GAP}{_WORD})*+\)?)\]?(?: ?(?:#|no\.? ?)?\d\b"
    rf"| \([^\n():]{{1,30}}\))?[ \t*=_\]>#]*"
    r"(?:(?P<colon>:[ \t:*-]*|\.{4,} ?|[-–—]+ )|(?P<line>-*\n|\Z)|(?P<stop>\.(?:\s|\Z)))?"
)
_UP_TO_THE_STEM = re.compile(
    rf"(?:\b(?!(?:and|of|for|s|es)\b){_WORD}{_GAP}(?:{_WORD}{_GAP})*+|clinical\s+)\Z"
)
_ENDS_IN_A_WORD = re.compile(rf"(?:\b{_WORD}|op|operative|clinical)\Z")
_OPENS_A_LINE = re.compile(r"(?:\A|\n|[.:;?!|]\s|\s\s|[*=_#-]{2})[^a-z0-9]*(?:(?:\d|[ivx]+)[.)] *)?\Z")
_WHOSE = re.compile(r"\n *([A-Z][\w']+ (?:[\w']+ )?)\Z")
"""Any word or two before "diagnosis:" on its line."""
_REFERS_TO_IT = re.compile(
    r"\b(?:see|the|a|an|no|for|in|of|and|or|per|on|to|with|by|this|at|is|as|separate|malignancy)\.?\s+\Z"
    r"|[a-z], \Z"
)
_SAYS_LITTLE = re.compile(
    r"(?:final|summary|specimens?|procedures?|materials?|histology|staging|reason|note|source|submitted)$"
)
_ENDS_A_SENTENCE = re.compile(
    r"(?!.*received)(?:specimen|procedure|material|immuno|special|frozen$|operative$|submitted|morph|eval"
    r"|assess|received)"
)
_CAN_STAND_ALONE = ("diagnosis", "conclusion", "macroscopy", "microscopy", "comment")
_UNPUNCTUATED = re.compile(
    r"(?:final|patholog\w+|clinical|microscopic|gross|macroscopic|synoptic) (?:diagnos[ie]s|history|descr"
    r"|exam"
    r"|information|details|report)|final \w+ diagnos"
)


def find_headings(text: str, lowered: str) -> Iterator[Heading]:
    done, lowered = 0, lowered.replace("_", " ")
    for _, at, _ in _STEMS.places(lowered):
        if at >= done and (heading := _heading_at(text, lowered, at, done)):
            done = heading.end
            yield heading


@lru_cache(maxsize=4096)
def kind_of(words: str) -> Kind | None:
    """Of a heading or a column's name."""
    plain = " ".join(re.findall("[a-z]+", words.lower()))
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(plain)), None)


def _heading_at(text: str, lowered: str, at: int, earliest: int) -> Heading | None:
    while at > earliest and lowered[at - 1].isalpha():
        at -= 1
    rest = _FROM_THE_STEM.match(lowered, at)
    if rest is None or not (rest.lastgroup != "words" or text[at].isupper()):
        return None
    start = _first_word(lowered, max(earliest, at - 40), at)
    if (
        rest["colon"]
        and lowered.startswith("diagnos", at)
        and (whose := _WHOSE.search(text, max(earliest, start - 30), start))
    ):
        start = whose.start(1)
    near = max(0, start - 16)
    opens_line = start == earliest or bool(_OPENS_A_LINE.search(lowered, near, start))
    if not opens_line:  # On one line, a heading begins with a capital.
        start = next((each for each in range(start, at + 1) if text[each].isupper()), at)
    words = lowered[start : rest.end("words")]
    is_capital = text[start].isupper()
    if rest["colon"]:
        is_heading = opens_line or (is_capital and ":" in rest["colon"] and not _SAYS_LITTLE.match(words))
    elif rest["line"] is not None or rest["stop"]:
        is_heading = (is_capital or text.islower()) and (opens_line or bool(_UNPUNCTUATED.match(words)))
        is_a_value = " " not in words and rest["line"] and lowered.endswith(": ", near, start)
        is_heading &= not is_a_value
        is_heading &= words != "final" and not (rest["stop"] and _ENDS_A_SENTENCE.match(words))
    else:
        following = text[rest.end() : rest.end() + 12]
        stands_out = text[start : rest.end("words")].isupper() and not following.isupper() and len(words) > 4
        is_in_long_line = lowered.find("\n", max(0, start - 100), start + 100) < 0
        is_heading = is_capital and (stands_out or (is_in_long_line and bool(_UNPUNCTUATED.match(words))))
        is_heading |= is_capital and opens_line and is_in_long_line and words in _CAN_STAND_ALONE
        is_heading |= is_capital and opens_line and words == "final diagnosis"
        is_heading &= not following[:1].islower()
        is_heading |= opens_line and text[start - 1 : start] == "[" and "]" in rest[0]
        # "SYNOPTIC REPORT, BREAST" and "Addendum 2 of 12 May" go on.
        is_heading |= opens_line and is_capital and words.startswith(("synop", "addend", "amended r"))
    if not is_heading or (not (opens_line and rest["colon"]) and _REFERS_TO_IT.search(lowered, near, start)):
        return None
    start -= start > earliest and text[start - 1] in "[<"
    return Heading(start, rest.end(), kind, words) if (kind := kind_of(words)) else None


def _first_word(lowered: str, earliest: int, stem: int) -> int:
    """The search is slow, and the one word before the stem mostly shows that it would find nothing."""
    last = lowered[earliest:stem].rstrip().rstrip(" \t/&(),-").rpartition(" ")[2]
    before = _may_lead_a_heading(last) and _UP_TO_THE_STEM.search(lowered, earliest, stem)
    return before.start() if before else stem


@lru_cache(maxsize=2**14)
def _may_lead_a_heading(word: str) -> bool:
    return bool(_ENDS_IN_A_WORD.search(word))
