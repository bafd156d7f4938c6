"""Text that remembers its rewrites, so that a token can be traced to the characters that were typed."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

Span = tuple[int, int]
"""Half-open code-point offsets."""


class _Edit(NamedTuple):
    start: int
    end: int
    old_start: int
    old_end: int


@dataclass(frozen=True, slots=True)
class Rewritten:
    text: str = field(repr=False)
    _passes: tuple[list[_Edit], ...] = field(default=(), repr=False)
    """For each pass, the replacements that moved the text after them."""

    def sub(self, pattern: regex.Pattern[str], replacement: str | Callable[[str], str]) -> "Rewritten":
        """Replace each match with a literal, or with a function of the matched text."""
        edits: list[_Edit] = []

        def replace(match: regex.Match[str]) -> str:
            new = replacement if isinstance(replacement, str) else replacement(match[0])
            if len(new) != len(match[0]):
                start = match.start() + (edits[-1].end - edits[-1].old_end if edits else 0)
                edits.append(_Edit(start, start + len(new), *match.span()))
            return new

        text = pattern.sub(replace, self.text)
        return Rewritten(text, (*self._passes, edits) if edits else self._passes)

    def lower(self) -> "Rewritten":
        # İ is the one character whose lower case is longer than itself.
        ready = self.sub(regex.compile("İ"), str.lower) if "İ" in self.text else self
        return Rewritten(ready.text.lower(), ready._passes)

    def original_spans(self, spans: list[Span]) -> list[Span]:
        """Where spans of `text` lay before any rewrite. Part of a replacement stands for all of it."""
        for edits in reversed(self._passes):
            starts = [edit.start for edit in edits]
            spans = [(_old_start(edits, starts, start), _old_end(edits, starts, end)) for start, end in spans]
        return spans


def _old_start(edits: list[_Edit], starts: list[int], offset: int) -> int:
    before = bisect_right(starts, offset)
    if not before:
        return offset
    edit = edits[before - 1]
    return edit.old_start if offset < edit.end else edit.old_end + offset - edit.end


def _old_end(edits: list[_Edit], starts: list[int], offset: int) -> int:
    before = bisect_left(starts, offset)
    if not before:
        return offset
    edit = edits[before - 1]
    return edit.old_end + max(offset - edit.end, 0)
