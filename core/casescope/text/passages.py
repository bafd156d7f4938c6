"""A report as a pathologist reads it: the parts of its diagnosis, and the rest only for what those lack.

Saved models depend on these rules: changed ones need a new splitter kind.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, compress, count, filterfalse, takewhile
from typing import NamedTuple, Self

import numpy as np

from casescope.arrays import Ints
from casescope.cases import Report
from casescope.limits import MAX_REPORTS_PER_CASE
from casescope.structure.anatomy import NODE, ORGANS, PROCEDURES
from casescope.structure.cues import cues, word_set
from casescope.structure.headings import Kind
from casescope.structure.outline import Outline
from casescope.structure.parts import Part, Span
from casescope.structure.sections import Section
from casescope.text.clinical import plain_tokens, token_spans
from casescope.text.memo import memoized
from casescope.text.scopes import (
    MARKS,
    PUNCTUATION,
    ScopeCues,
    as_history,
    as_site,
    bare,
    names_tumour,
)
from casescope.text.words import Splitter

_RELATIVES = ("mother", "father", "sister", "brother", "aunt", "uncle")
_MORE_CUES = {
    "forward": ", screening test for, precursor of, precursor to, progress to, progression to, monitor for,"
    " equivocal for, indeterminate for, too small for, worried about, nothing to suggest, fail to show,"
    " fails to show, failed to show, fail to reveal, fails to reveal, failed to reveal",
    "backward": ", : <0 of 1>, : <0 of 2>, : <0 of 3>, : <0 of 4>, : <0 of many>, : 0, : nil, : neg,"
    " was a consideration, are missing, is missing, are lacking, is lacking, not developed",
    "past": ", family history, died of, sister has, sister had, mother has, father has,"
    " brother had, brother with, positive control, control tissue,"
    " slides of the earlier, slides of the prior, slides of the previous,"
    " presumed, worked up for, workup for, work up for"
    + "".join(f", {each} :, {each} -" for each in _RELATIVES),
    "neutral": ", not limited, without doubt",
}
_CUES = ScopeCues(**_MORE_CUES)
# Suspicion makes a diagnosis only in tissue, and only if it is not taken back.
_CUES_IF_UNSURE = ScopeCues(
    **_MORE_CUES | {"forward": _MORE_CUES["forward"] + ", suspicious for, suspicious of"}
)
_CYTOLOGY = re.compile(
    r"(?i)cyto(?:logy|path)|\bfna|aspirat|smear|washing|brushing|lavage|urine|fluid|bethesda|sputum|\bpap\b"
)
_TISSUE = re.compile(
    r"(?i)(?<!aspiration )(?<!repeat )biops(?:y|ies)(?! is| rec| adv)|\bcore|excision(?! is)|ectomy"
)
_TAKEN_BACK = re.compile(r"(?i)not (?:\w+ )?(?:diagnostic|definit|sufficient)|insufficient|falls? short")
_AFTER_A_COLON = re.compile(r":\s*\n")
_SIDES = {
    **dict.fromkeys(("left", "lt", "l", "lul", "lll"), "left"),
    **dict.fromkeys(("right", "rt", "r", "rul", "rml", "rll"), "right"),
    **{each: each for each in ("bilateral", "midline")},
}
_PLACES = frozenset([*ORGANS, *_SIDES]) | word_set("""
    upper middle lower inner outer central quadrant clock ascending transverse descending flexure head
    tail body fundus distal proximal lateral anterior posterior dome trigone base floor junction
""")
_OF_SPREAD = word_set("metastatic metastasis metastases met mets secondary metastasizing")
_OF_A_TUMOUR = _OF_SPREAD | word_set("""
    tumor neoplasm cancer ca malignancy invasive pt0 pt1 pt2 pt3 pt4 ptis hcc rcc dlbcl bcc nsclc gbm
""")
_A_GROWTH = re.compile(
    "omas?$|tumor|neopla|carci|sarc|leuk|myel|plasi|intraepith|paget|fungoides|cythemia|cytosis|hodgkin"
    "|globulinemia|^(?:aml|cll|sll|cml|mds|net|lamn|[av]in|vain)$"
)
_OF_A_SERVICE = word_set("pathway nurse navigator network team service")
_OF_A_RELATIVE = re.compile(f"(?i)famil|fhx|{'|'.join(_RELATIVES)}")
_BLADDER_OR_PROSTATE = re.compile(
    r"(?i)(gleason|prostat\w+ (?:\w+ )?(?:adeno)?carcinoma|carcinoma of (?:the )?prostate|^\W*prostate\b)"
    r"|urothelial|bladder"
)
_INCIDENTAL = ("lymphoma", "leukemia", "leukaemia", "granulosa", "stromal tumo", "carcinoid")
_INCIDENTAL_OR_CARCINOMA = re.compile(f"(?i)({'|'.join(_INCIDENTAL)})|carcinoma")
_ANOTHER_TUMOUR = re.compile(
    r"(?:a separate|synchronous|second primary) (?!focus|nodule|tumo)|\n *\d[.)] [a-z ,\d]{3,40}:"
    r"|\n[-*• ]*(?:tumou?r #?[2-4]\b|(?:[a-z]+ )?(?:ovary|endometrium"
    r"|cervix|appendix|breast|kidney|renal pelvis|lung|colon|rectum|prostate|thyroid)(?:,[a-z ]{1,30})?:)"
)
_TAKES_AN_ORGAN = re.compile(r"(?<!aden)ectomy|\bwide$")
_COMMONLY_SEEDED = frozenset([NODE, "bone", "brain", "liver", "peritoneum"])
_AMENDING = cues("""
    amend, corrected, correction, revised, revision, withdraw, retract, supersede, reclassif, rescind, in
    error, replaces
""")
_MOST_SENTENCES = 4


class Run(NamedTuple):
    """A stretch of text, and its tokens with their marks."""

    start: int
    end: int
    tokens: list[str]


@dataclass(frozen=True)
class Passage:
    """A part of a diagnosis or an addendum, or a whole synoptic report."""

    kind: Kind = field(compare=False)
    part: Part = field(compare=False)
    specimen: Run = field(repr=False, compare=False)
    finding: Run = field(repr=False, compare=False)
    identity: tuple[int, str] = field(repr=False)
    """Its start and its report's text, so that it is the same passage when the report is read again."""
    tumour_at: int | None = field(compare=False)
    """The first token of the finding that affirms a tumour."""

    @cached_property
    def organs(self) -> set[str]:
        """Of its specimen line."""
        return organs_in(self.specimen.tokens)

    @property
    def is_of_nodes(self) -> bool:
        """Not so a "lobectomy with node dissection", whose organ goes unnamed."""
        return self.organs == {NODE} and not any(map(_TAKES_AN_ORGAN.search, self.specimen.tokens))

    @property
    def side(self) -> str:
        return next((_SIDES[word] for word in map(bare, self.specimen.tokens) if word in _SIDES), "")

    @property
    def names_a_growth(self) -> bool:
        """Loosely, and whether benign or not."""
        return self.tumour_at is not None or any(map(_may_name_a_growth, self.finding.tokens))

    @cached_property
    def is_spread(self) -> bool:
        """It calls its tumour a metastasis. A primary's line may go on to count the nodes that hold one."""
        tokens = self.finding.tokens
        if self.tumour_at is None or _OF_SPREAD.isdisjoint(tokens):
            return False
        names = (at for at, each in enumerate(tokens) if names_tumour(each) and each != "malignant")
        named = next(names, self.tumour_at)
        after = list(takewhile(lambda token: token not in ".;", tokens[named:]))
        return not _OF_SPREAD.isdisjoint(tokens[: named + 1]) or (
            not _OF_SPREAD.isdisjoint(after) and NODE not in organs_in(after)
        )


class Analysis:
    """One report's, shared by the encoder, the findings, the facts and the second opinion."""

    def __init__(self, text: str, columns: Sequence[tuple[int, str]] = ()) -> None:
        self.outline = outline = Outline.of(text, columns)
        self.passages = [
            self._passage(section.kind, piece)
            for section in outline.deciding
            for part in outline.parts_of(section)
            for piece in self._by_tumour(part)
        ]

    def runs(self, left_out: Collection[int] = ()) -> list[Run]:
        """What the model reads. `left_out` holds the starts of passages."""
        return self.runs_of(self.kept(left_out))

    def kept(self, left_out: Collection[int]) -> list[Passage]:
        return [each for each in self.passages if each.part.start not in left_out]

    def runs_of(self, passages: Sequence[Passage]) -> list[Run]:
        """Some passages, without the context that they share with the others."""
        if len(passages) == len(self.passages):
            return self._all_runs
        return [*self._origin(passages), *runs_in(passages)]

    @property
    def names_a_growth(self) -> bool:
        words = (word for run in self._all_runs for word in run.tokens)
        return any(each.names_a_growth for each in self.passages) or any(map(_affirms_tumour, words))

    @property
    def shows_a_specimen(self) -> bool:
        """By a pathologist's headings, or by the procedure on a specimen line."""
        lines = (self.outline.text[each.specimen.start : each.specimen.end].lower() for each in self.passages)
        described = self.outline.of_kind(Kind.GROSS, Kind.MICROSCOPIC, Kind.SYNOPTIC)
        return bool(described) or any(map(PROCEDURES.places, lines))

    @cached_property
    def is_amendment(self) -> bool:
        return bool(_AMENDING.places(self.outline.text.lower()))

    def run(self, start: int, end: int, specimen: Span = (0, 0)) -> Run:
        tokens = plain_tokens(_on_one_line(self.outline.text, start, end))
        for service in _OF_A_SERVICE.intersection(tokens):  # "Cancer pathway" is no diagnosis.
            if (at := tokens.index(service)) and tokens[at - 1] == "cancer":
                tokens[at - 1] = as_history(tokens[at - 1])
        is_unsure = "suspicious" in tokens and self._is_unsure(specimen, (start, end))
        past = _earlier_operations(tokens) if "ago" in tokens else ()
        return Run(start, end, (_CUES_IF_UNSURE if is_unsure else _CUES).marked(tokens, past))

    def other_sections(self, *kinds: Kind) -> list[Section]:
        return [each for each in self.outline.of_kind(*kinds) if each not in self.outline.deciding]

    def sentences(self, *kinds: Kind) -> Iterator[Run]:
        """Of the sections that do not decide."""
        for section in self.other_sections(*kinds):
            yield from (self.run(*span) for span in self.outline.sentences(section))

    @cached_property
    def _all_runs(self) -> list[Run]:
        if not self.passages:
            return []
        tumours = [each for each in self.passages if each.tumour_at is not None]
        more = []
        affirmed = {word for each in tumours for word in each.finding.tokens}
        is_named = any(map(names_tumour, affirmed))
        if tumours and ("see" in affirmed or not is_named):
            kinds = (
                (Kind.COMMENT,) if is_named else (Kind.COMMENT, Kind.MICROSCOPIC, Kind.FROZEN, Kind.SPECIMEN)
            )
            more = [each for each in self.sentences(*kinds) if any(map(_tells_of_a_tumour, each.tokens))]
        context = *self._places(tumours or self.passages), *self._origin(self.passages)
        return [*context, *runs_in(self.passages), *more[: 2 * _MOST_SENTENCES]]

    def _places(self, passages: Sequence[Passage]) -> Iterator[Run]:
        """What the list of specimens, or else the gross description, adds about the place."""
        known = set(map(bare, chain.from_iterable(run.tokens for run in runs_in(passages))))
        has_organ = not ORGANS.keys().isdisjoint(known)
        for section in self.other_sections(Kind.SPECIMEN):
            for span in self.outline.sentences(section):
                is_listed = section.is_named or PROCEDURES.places(self.outline.text[slice(*span)].lower())
                if is_listed or not has_organ:
                    yield from self._new_places(span, known)
        lacks_a_side = passages[0].tumour_at is not None and _SIDES.keys().isdisjoint(known)
        if lacks_a_side or ORGANS.keys().isdisjoint(known):
            for section in self.other_sections(Kind.GROSS)[:1]:
                for span in self.outline.sentences(section)[:2]:
                    yield from self._new_places(span, known)

    def _new_places(self, span: Span, known: set[str]) -> Iterator[Run]:
        tokens = plain_tokens(_on_one_line(self.outline.text, *span))
        if new := _PLACES.intersection(tokens) - known:
            known |= new
            yield Run(*span, list(map(_as_context, tokens)))

    def _origin(self, passages: Sequence[Passage]) -> Iterator[Run]:
        """Where only metastases were found, the history may say of what. It never overrules the diagnosis."""
        tumours = [each for each in passages if each.tumour_at is not None and each.kind != Kind.SYNOPTIC]
        if not tumours or not all(each.is_spread for each in tumours):
            return
        sampled = {organ for each in tumours for organ in each.organs}
        named = organs_in(word for each in tumours for word in each.finding.tokens) - sampled
        named -= _COMMONLY_SEEDED
        for run in list(self.sentences(Kind.HISTORY))[:_MOST_SENTENCES]:
            is_own = not _OF_A_RELATIVE.search(self.outline.text, run.start, run.end)
            if is_own and (not named or named & organs_in(run.tokens)):
                yield run._replace(tokens=list(map(as_history, run.tokens)))

    def _by_tumour(self, part: Part) -> Iterator[Part]:
        """One specimen may hold two: a prostate is removed with the bladder, and nodes with the bowel."""
        text = self.outline.text
        lowered = text[part.body : part.end].lower()
        if "gleason" in lowered and ("urothelial car" in lowered or "transitional" in lowered):
            topics = _BLADDER_OR_PROSTATE
        elif "carcinoma" in lowered and any(each in lowered for each in _INCIDENTAL):
            topics = _INCIDENTAL_OR_CARCINOMA
        else:
            yield from self._by_organ(part) if _ANOTHER_TUMOUR.search(lowered) else [part]
            return
        is_the_other = None
        for start, end in self.outline.sentences(part):
            if (topic := topics.search(text, start, end)) and (
                topics is _BLADDER_OR_PROSTATE or any(map(_affirms_tumour, self.run(start, end).tokens))
            ):
                if is_the_other not in (None, bool(topic[1])):
                    yield part._replace(end=start)
                    part = part._replace(start=start, specimen=(start, start), body=start)
                is_the_other = bool(topic[1])
        yield part

    def _by_organ(self, part: Part) -> Iterator[Part]:
        """At a tumour that is called separate, or that has a line under its own organ."""
        has_tumour = False
        for start, end in self.outline.sentences(part):
            if any(map(names_tumour, (run := self.run(start, end)).tokens)):
                words = self.outline.text[start - 1 : end].lower()
                if has_tumour and organs_in(run.tokens) - {NODE} and _ANOTHER_TUMOUR.search(words):
                    yield part._replace(end=start)
                    part = part._replace(start=start, specimen=(start, start), body=start)
                has_tumour = True
        yield part

    def _passage(self, kind: Kind, part: Part) -> Passage:
        if part.body >= part.end - 1:  # What looked like a specimen line is all that it says.
            part = part._replace(specimen=(part.start, part.start), body=part.start)
        finding = self.run(part.body, part.end, part.specimen)
        tokens = finding.tokens
        named = compress(count(), map(_affirms_tumour, tokens))
        tumour_at = next((at for at in named if tokens[at : at + 2] != ["tumor", "free"]), None)
        specimen = self.run(*part.specimen)
        specimen.tokens[:] = map(_as_context if tumour_at is None else as_site, specimen.tokens)
        return Passage(kind, part, specimen, finding, (part.start, self.outline.text), tumour_at)

    def _is_unsure(self, specimen: Span, finding: Span) -> bool:
        text = self.outline.text
        if _TAKEN_BACK.search(text, *finding):
            return True
        # The nearest words that name a procedure decide.
        listed = [(each.body, each.end) for each in self.outline.of_kind(Kind.SPECIMEN, Kind.HEADING)]
        for start, end in (specimen, finding, *reversed(listed)):
            if (is_tissue := _TISSUE.search(text, start, end)) or _CYTOLOGY.search(text, start, end):
                return not is_tissue
        return False


@dataclass(frozen=True)
class SectionSplitter(Splitter):
    """The words of `ClinicalSplitter`, from what an `Analysis` picks."""

    KIND = "sections-1"
    columns: tuple[tuple[int, str], ...] = ()
    left_out: tuple[int, ...] = ()

    def for_report(self, report: Report) -> Self:
        return type(self)(report.origin.columns, report.origin.left_out)

    def words(self, text: str) -> list[str]:
        return words_of(_analysis(text, self.columns).runs(self.left_out))

    def words_and_spans(self, text: str) -> tuple[list[str], Ints]:
        analysis = _analysis(text, self.columns)
        runs = analysis.runs(self.left_out)
        spans = np.concatenate([token_spans(""), *(_spans(analysis.outline.text, each) for each in runs)])
        return words_of(runs), spans[[token not in PUNCTUATION for run in runs for token in run.tokens]]


def analysis_of(report: Report) -> Analysis:
    return _analysis(report.text, report.origin.columns)


def lone_run(text: str, start: int, end: int) -> Run:
    """Of a text that has no structure to go by."""
    return Run(start, end, _CUES.marked(plain_tokens(_on_one_line(text, start, end))))


def span_of(text: str, run: Run, first: int, last: int) -> Span:
    """From one of the run's tokens to another."""
    spans = _spans(text, run, last + 1)
    return int(spans[first, 0]), int(spans[last, 1])


def runs_in(passages: Iterable[Passage]) -> list[Run]:
    return [run for each in passages for run in (each.specimen, each.finding)]


def words_of(runs: Iterable[Run]) -> list[str]:
    return list(filterfalse(PUNCTUATION.__contains__, chain.from_iterable(run.tokens for run in runs)))


def organs_in(tokens: Iterable[str]) -> set[str]:
    return set(map(_organ, tokens)) - {""}


def _earlier_operations(tokens: list[str]) -> Iterator[Span]:
    """As in "laryngectomy for carcinoma eight years ago"."""
    for at in compress(count(), map("for".__eq__, tokens[1:])):
        reason = list(takewhile(lambda word: word not in ".;:)", tokens[at + 2 : at + 12]))
        if "ago" in reason and PROCEDURES.places(tokens[at]):
            yield at + 2, at + 2 + reason.index("ago")


def _spans(text: str, run: Run, count: int | None = None) -> Ints:
    return token_spans(_on_one_line(text, run.start, run.end), count) + run.start


def _on_one_line(text: str, start: int, end: int) -> str:
    """The lines that are left end a clause, except after a colon."""
    if "\n" not in (text := text[start:end]):
        return text
    return _AFTER_A_COLON.sub(lambda found: ":".ljust(len(found[0])), text).replace("\n", ";")


_analysis = lru_cache(maxsize=MAX_REPORTS_PER_CASE)(Analysis)


@memoized
def _organ(token: str) -> str:
    return ORGANS.get(bare(token), "")


@memoized
def _affirms_tumour(token: str) -> bool:
    return token in _OF_A_TUMOUR or names_tumour(token)


def _tells_of_a_tumour(token: str) -> bool:
    return token in ("origin", "primary") or _affirms_tumour(token)


@memoized
def _may_name_a_growth(token: str) -> bool:
    return not token.startswith(MARKS) and bool(_A_GROWTH.search(token))


@memoized
def _as_context(token: str) -> str:
    """What the surgeon called a specimen is no diagnosis."""
    return as_history(token) if _affirms_tumour(token) else token
