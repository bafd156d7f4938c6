"""A text's tokens, and rewriting a text while keeping each character's place."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import regex

from casescope.metrics.settings import ScoreSettings

Span = tuple[int, int]
"""Half-open code-point offsets."""
_Replacement = str | Callable[[str], str]


@dataclass(frozen=True, slots=True, repr=False)
class Rewritten:
    text: str
    _passes: tuple[tuple[str, regex.Pattern[str], Callable[[regex.Match[str]], str]], ...] = ()
    """Each rewrite that changed something, with the text before it. Only highlighting retraces them."""

    def sub(self, pattern: regex.Pattern[str], new: _Replacement) -> "Rewritten":
        """Replace each match with a literal, or with a function of the matched text."""

        def replace(match: regex.Match[str]) -> str:
            return new if isinstance(new, str) else new(match[0])

        text = pattern.sub(replace, self.text)
        return self if text == self.text else Rewritten(text, (*self._passes, (self.text, pattern, replace)))

    def lower(self) -> "Rewritten":
        # İ is the one character whose lower case is longer than itself.
        ready = self.sub(regex.compile("İ"), str.lower) if "İ" in self.text else self
        return Rewritten(ready.text.lower(), ready._passes)

    def original_spans(self, spans: Sequence[Span]) -> Sequence[Span]:
        """Where spans of `text` lay before any rewrite. Part of a replacement stands for all of it."""
        for before, pattern, replace in reversed(self._passes):
            origins, done = list[Span](), 0
            for match in pattern.finditer(before):
                origins += [*pairwise(range(done, match.start() + 1)), *[match.span()] * len(replace(match))]
                done = match.end()
            origins += pairwise(range(done, len(before) + 1))
            spans = [(origins[start][0], origins[end - 1][1]) for start, end in spans]
        return spans


@dataclass(frozen=True, slots=True, repr=False)
class Tokens:
    words: list[str]
    """What is compared."""
    source: Rewritten
    unstemmed: list[str]
    """The words as they occur in `source`."""
    sentences: Sequence[list[str]] = ()
    """The words again, for ROUGE-Lsum; none is empty."""

    def spans(self) -> Sequence[Span]:
        """Where each word lies in the text as it was given."""
        spans, end = [], 0
        for word in self.unstemmed:
            start = self.source.text.index(word, end)
            end = start + len(word)
            spans.append((start, end))
        return self.source.original_spans(spans)


INVISIBLE = regex.compile(r"[\xad\u200b-\u200d\u2060\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef]+")
_QUIRKS: tuple[tuple[str, regex.Pattern[str], _Replacement], ...] = (
    ("invisible characters", INVISIBLE, ""),
    ("curly quotes", regex.compile("[‘’‚‛]"), "'"),
    ("curly quotes", regex.compile("[“”„‟]"), '"'),
    ("ligatures", regex.compile("[ﬀ-ﬆĲĳ]"), partial(unicodedata.normalize, "NFKC")),
    ("typographic dashes", regex.compile("[\u2010-\u2013\u2212]"), "-"),
    ("ellipsis characters", regex.compile("…"), "..."),
    (
        "separately stored accents",
        regex.compile(r"\w[\u0300-\u036f\u3099\u309a]+"),
        partial(unicodedata.normalize, "NFC"),
    ),
    # 13a joins the words around any hyphen that ends a line, which is right only inside a word.
    ("hyphens at the end of a line", regex.compile(r"-(?=\n)(?:(?<!\p{Ll}-)|(?!\n\p{Ll}))"), "- "),
)


def prepared(text: str, settings: ScoreSettings) -> Rewritten:
    """What every tokenizer starts from."""
    source = Rewritten(text)
    for _, pattern, plain in _QUIRKS if settings.plain_typography else ():
        source = source.sub(pattern, plain)
    return source


def find_quirks(text: str) -> list[tuple[str, Span]]:
    """The kind and the place of everything that plain typography would replace."""
    quirks = _QUIRKS[-1:] if text.isascii() else _QUIRKS
    return [(kind, match.span()) for kind, pattern, _ in quirks for match in pattern.finditer(text)]
