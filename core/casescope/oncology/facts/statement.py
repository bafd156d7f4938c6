"""A value as one place in a report gives it, and the look around that place."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from casescope.structure.cleaning import patched
from casescope.structure.cues import Cues, cues

_CLAUSE_END = re.compile(r"[\n;|]|\.(?:\s|\Z)")
_NEXT_LINE = re.compile(r"[\s:.=_*•–—-]*+")
_LEADER = re.compile(r"\.\.\.+|=(?<=[A-Za-z)] =)(?= )")
_NO_SENTENCE_END = re.compile(
    r"\.(?= )(?:(?= [a-z]{2})(?<![A-Z]{2}.)|(?<= (?i:of|or|is|to|in|by).)|(?<= (?i:for|and|the|not|are).)"
    r"|(?<= (?i:with).))"
)
_LEGEND_CUES = cues("interpret, reference, scoring, legend, criteria, note on, key, definitions")
_LEGEND = re.compile(
    r"(?s)(?:interpretive|(?<!  )reference (?:range|value)|scoring (?:criteria|system:|guide|key)|legend"
    r"|definitions"
    r"|criteria:|note on|key(?::|(?<=ing key)))"
    r"(?:(?!\n\s*\n).){0,500}"
)
EARLIER = r"previous|\bprior\b|original|earlier|first version"
_LONGEST_CLAUSE, _LONGEST_NAME = 220, 28


class Statement(NamedTuple):
    fact: str
    value: str
    """Empty if the report says that there is none."""
    start: int
    end: int
    rank: int = 0
    """Within one report, a higher one beats a lower one."""


class Stretch(NamedTuple):
    """A part or a section. Offsets count from its start."""

    text: str
    lowered: str

    @classmethod
    def of(cls, text: str) -> "Stretch":
        """Without legends, dotted leaders, and the full stops that a scan put at its line ends."""
        text = _NO_SENTENCE_END.sub(" ", _LEADER.sub(lambda found: ":".ljust(len(found[0])), text))
        lowered = text.lower()
        legends = cls(text, lowered).places(_LEGEND_CUES, _LEGEND)
        if blanks := [(each.start(), " " * len(each[0])) for each in legends]:
            return cls(patched(text, blanks), patched(lowered, blanks))
        return cls(text, lowered)

    def places(self, stems: Cues, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """The matches of `pattern` that begin at a cue, which begins a word."""
        done = 0
        for _, at, _ in stems.places(self.lowered):
            is_new_word = at >= done and not self.lowered[at - 1 : at].isalpha()
            if is_new_word and (found := pattern.match(self.lowered, at)):
                done = found.end()
                yield found

    def placed(self, statement: Statement, offset: int) -> Statement:
        """In the report, with its span on whole words."""
        start, end = statement.start, statement.end
        while self.text[start - 1 : start + 1].isalpha() and start:
            start -= 1
        words = self.text[start:end]
        start, end = end - len(words.lstrip(" \t\n-*•,:")), start + len(words.rstrip(" \t\n,:("))
        return statement._replace(start=offset + start, end=offset + max(start, end))

    def before(self, at: int) -> str:
        """Its clause so far."""
        earlier = self.lowered[max(0, at - _LONGEST_CLAUSE) : at]
        return earlier[max(earlier.rfind("\n"), earlier.rfind(";"), earlier.rfind(". ")) + 1 :]

    def after(self, at: int) -> str:
        """The rest of its clause."""
        found = _CLAUSE_END.search(self.lowered, at, at + _LONGEST_CLAUSE)
        return self.lowered[at : found.start() if found else at + _LONGEST_CLAUSE]

    def answer(self, at: int) -> str:
        """As `after`, but a form's value may follow dots, or stand on the next line."""
        rest = self.after(at)
        is_a_name = len(self.before(at)) < _LONGEST_NAME and not rest.strip(" :.\t_-")
        if not (is_a_name or rest.rstrip().endswith(":")):
            return rest
        gap = _NEXT_LINE.match(self.lowered, at + len(rest))
        start = gap.end() if gap else at
        return self.lowered[at:start] + self.after(start)
