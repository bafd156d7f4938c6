"""One report's structure. It is worked out once, for everything that reads by it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from casescope.structure.cleaning import cleaned, unwrapped
from casescope.structure.headings import Kind
from casescope.structure.parts import Part, Span, find_parts, listed_specimens
from casescope.structure.sections import DECIDING, SENTENCE_END, Section, find_sections

_STANDING_IN = ((Kind.MICROSCOPIC, Kind.COMMENT), (Kind.FROZEN,), (Kind.GROSS,))
_FIELD = re.compile(
    r"(?:^|(?<=\. )|(?<=; ))[ \t*•+-]*([A-Za-z][^\n:.;]{1,70}?) ?(?::|\.{3,}|\t| {3,})[ .\t]*", re.MULTILINE
)
_A_WORD = re.compile(r"[^\W\d_] ?\w")


class FormField(NamedTuple):
    name: Span
    value: Span


@dataclass(frozen=True, eq=False)
class Outline:
    text: str = field(repr=False)
    """As long as the report's, without hard wraps, line-end hyphens and the choices that are not ticked."""
    sections: tuple[Section, ...]

    @classmethod
    def of(cls, text: str, columns: Sequence[tuple[int, str]] = ()) -> "Outline":
        sections = find_sections(text := cleaned(text), columns)
        kept = (at for each in sections for at in (each.start, each.body))
        return cls(unwrapped(text, kept), tuple(sections))

    def of_kind(self, *kinds: Kind) -> list[Section]:
        """Those that say anything."""
        found = [each for each in self.sections if each.kind in kinds]
        return [each for each in found if _A_WORD.search(self.text, each.body, each.end)]

    @cached_property
    def deciding(self) -> list[Section]:
        """The diagnosis, synoptic report and addenda. What the pathologist saw stands in for a diagnosis."""
        found = self.of_kind(*DECIDING)
        headed = [each for each in self.sections if each.kind == Kind.DIAGNOSIS and each.is_named]
        if any(each in found for each in headed):
            return found
        if any(part.body < part.end - 2 for each in found for part in self.parts_of(each)):
            return sorted([*found, *self.of_kind(Kind.MICROSCOPIC)], key=lambda each: each.start)
        # A blank diagnosis is not made up from the specimen's looks.
        for kinds in _STANDING_IN[: 1 if headed else None]:
            if standing_in := self.of_kind(*kinds):
                return sorted([*found, *standing_in], key=lambda each: each.start)
        return [] if headed else found

    def parts_of(self, section: Section) -> list[Part]:
        """A form is not divided."""
        if section.kind not in (Kind.DIAGNOSIS, Kind.ADDENDUM, Kind.MICROSCOPIC):
            start, end = self.stripped(section.body, section.end)
            return [Part("", start, (start, start), start, end)]
        return list(map(self._with_specimen, find_parts(self.text, section.body, section.end)))

    def fields_of(self, section: Section) -> Iterator[FormField]:
        """Each name with its value, which may stand on the lines below it."""
        found = list(_FIELD.finditer(self.text, section.body, section.end))
        for name, end in zip(found, [*(each.start() for each in found[1:]), section.end], strict=False):
            yield FormField(name.span(1), self.stripped(name.end(), end))

    def sentences(self, section: Section | Part) -> list[Span]:
        ends = [each.end() for each in SENTENCE_END.finditer(self.text, section.body, section.end)]
        return [(start, end) for start, end in pairwise([section.body, *ends, section.end]) if start < end]

    def stripped(self, start: int, end: int) -> Span:
        words = self.text[start:end]
        return end - len(words.lstrip()), max(start + len(words.rstrip()), end - len(words.lstrip()))

    def _with_specimen(self, part: Part) -> Part:
        if part.label and part.specimen[0] == part.specimen[1]:
            return part._replace(specimen=self._listed.get(part.label, part.specimen))
        return part

    @cached_property
    def _listed(self) -> dict[str, Span]:
        found: dict[str, Span] = {}
        for each in (*self.of_kind(Kind.SPECIMEN), *self.of_kind(Kind.GROSS)):
            found = listed_specimens(self.text, each.body, each.end) | found
        return found
