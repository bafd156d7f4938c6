"""Characters that arrive with text pasted from a word processor or a PDF, and their plain forms."""

import unicodedata
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import regex

from casescope.metrics.rewriting import Rewritten, Span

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
