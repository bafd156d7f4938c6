"""A text's tokens and n-grams, and rewriting a text while keeping each character's place."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, repeat
from typing import NamedTuple

import regex

from casescope.progress import Progress, no_progress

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


Ngram = tuple[str, ...]

# Counter holds the GIL until it is done. In pieces, a long text lets the window draw and cancel between.
_COUNTED_AT_ONCE = 10_000


@dataclass(frozen=True, slots=True)
class Tokens:
    words: list[str] = field(repr=False)
    """What is compared."""
    source: Rewritten = field(repr=False)
    unstemmed: list[str] = field(repr=False)
    """The words as they occur in `source`."""
    sentence_lengths: Sequence[int] = ()
    """How many words each sentence has, for ROUGE-Lsum; none is 0."""

    def spans(self) -> list[Span]:
        """Where each word lies in the text as it was given. Only highlighting pays for this."""
        spans, end = [], 0
        for word in self.unstemmed:
            start = self.source.text.index(word, end)
            end = start + len(word)
            spans.append((start, end))
        return self.source.original_spans(spans)

    def sentences(self) -> list[list[str]]:
        words = iter(self.words)
        return [list(islice(words, length)) for length in self.sentence_lengths]


def ngrams(words: Sequence[str], order: int) -> Iterator[Ngram]:
    return zip(*[words[start:] for start in range(order)], strict=False)


def ngram_total(words: Sequence[str], order: int) -> int:
    return max(len(words) - order + 1, 0)


def count_ngrams(words: Sequence[str], order: int, progress: Progress = no_progress) -> Counter[Ngram]:
    remaining = ngrams(words, order)
    counts = Counter(islice(remaining, _COUNTED_AT_ONCE))
    for done in range(_COUNTED_AT_ONCE, len(words), _COUNTED_AT_ONCE):
        progress(done, len(words))
        counts.update(islice(remaining, _COUNTED_AT_ONCE))
    return counts


def count_shared(first: Counter[Ngram], second: Counter[Ngram]) -> int:
    """`(first & second).total()`, without a step of Python for each n-gram."""
    return sum(map(min, first.values(), map(second.get, first, repeat(0))))


INVISIBLE = regex.compile(r"[\xad\u200b-\u200d\u2060\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef]+")


class _Quirk(NamedTuple):
    name: str
    pattern: regex.Pattern[str]
    plain: str | Callable[[str], str]


_QUIRKS = (
    _Quirk("invisible characters", INVISIBLE, ""),
    _Quirk("curly quotes", regex.compile("[‘’‚‛]"), "'"),
    _Quirk("curly quotes", regex.compile("[“”„‟]"), '"'),
    _Quirk("ligatures", regex.compile("[ﬀ-ﬆĲĳ]"), partial(unicodedata.normalize, "NFKC")),
    _Quirk("typographic dashes", regex.compile("[\u2010-\u2013\u2212]"), "-"),
    _Quirk("ellipsis characters", regex.compile("…"), "..."),
    _Quirk(
        "separately stored accents",
        regex.compile(r"\w[\u0300-\u036f\u3099\u309a]+"),
        partial(unicodedata.normalize, "NFC"),
    ),
    # 13a joins the words around any hyphen that ends a line, which is right only inside a word.
    _Quirk("hyphens at the end of a line", regex.compile(r"-(?=\n)(?:(?<!\p{Ll}-)|(?!\n\p{Ll}))"), "- "),
)


def make_plain(text: Rewritten) -> Rewritten:
    if _may_have_quirks(text.text):
        for quirk in _QUIRKS:
            text = text.sub(quirk.pattern, quirk.plain)
    return text


def find_quirks(text: str) -> dict[str, list[Span]]:
    """Where each kind of character that `make_plain` would replace occurs, by the kind's name."""
    found: dict[str, list[Span]] = {}
    if _may_have_quirks(text):
        for quirk in _QUIRKS:
            for match in quirk.pattern.finditer(text):
                found.setdefault(quirk.name, []).append(match.span())
    return found


def _may_have_quirks(text: str) -> bool:
    return not text.isascii() or "-\n" in text
