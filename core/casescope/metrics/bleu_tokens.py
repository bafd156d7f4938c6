"""BLEU's standard tokenizers. Their oddities are kept, because published scores depend on them."""

import re
from collections.abc import Callable

import regex

from casescope.metrics.rewriting import Rewritten
from casescope.metrics.settings import BleuTokenizer, ScoreSettings
from casescope.metrics.tokens import Tokens
from casescope.metrics.typography import make_plain

# In this order, as mteval-v13a has it: "&amp;lt;" ends as "<".
_MARKUP = [
    (old, regex.compile(regex.escape(old)), new)
    for old, new in {
        "<skipped>": "",
        "-\n": "",
        "&quot;": '"',
        "&amp;": "&",
        "&lt;": "<",
        "&gt;": ">",
    }.items()
]
_ASCII_SYMBOL = re.compile(r"""([!"#$%&()*+/:;<=>?@\[\\\]^_`{|}~])""")
_STOP_AFTER_NON_DIGIT = re.compile(r"([^0-9])([.,])")
_STOP_BEFORE_NON_DIGIT = re.compile(r"([.,])([^0-9])")
_HYPHEN_AFTER_DIGIT = re.compile(r"-(?<=[0-9]-)")

_PUNCTUATION_AFTER_NON_NUMBER = regex.compile(r"(\P{N})(\p{P})")
_PUNCTUATION_BEFORE_NON_NUMBER = regex.compile(r"(\p{P})(\P{N})")
_SYMBOL = regex.compile(r"(\p{S})")

# What sacrebleu's zh splits off in effect. That includes U+2001-2A6D, and nothing beyond the BMP.
_CHINESE = regex.compile(
    r"([\u2001-\u2a6d\u2e80-\u2fdf\u2ff0-\u303f\u3100-\u312f\u31a0-\u31ef\u3200-\u4db5\u4e00-\u9fbb"
    r"\uf900-\ufa2d\ufa30-\ufa6a\ufa70-\ufad9\ufe10-\ufe1f\ufe30-\ufe4f\uff00-\uffef])"
)


def bleu_tokens(text: str, settings: ScoreSettings) -> Tokens:
    source = Rewritten(text.rstrip())
    if settings.plain_typography:
        source = make_plain(source)
    if settings.lowercase:
        source = source.lower()
    if settings.bleu_tokenize == "13a":
        for old, pattern, new in _MARKUP:
            if old in source.text:
                source = source.sub(pattern, new)
    words = _SPACERS[settings.bleu_tokenize](source.text).split()
    return Tokens(words, source, words)


def _space_ascii(text: str) -> str:
    text = " ".join(_ASCII_SYMBOL.split(text))
    text = _STOP_AFTER_NON_DIGIT.sub(_space_after_each, text)
    text = _STOP_BEFORE_NON_DIGIT.sub(_space_before_each, text)
    return _HYPHEN_AFTER_DIGIT.sub(" - ", text)


def _space_international(text: str) -> str:
    text = _PUNCTUATION_AFTER_NON_NUMBER.sub(_space_after_each, text)
    text = _PUNCTUATION_BEFORE_NON_NUMBER.sub(_space_before_each, text)
    return " ".join(_SYMBOL.split(text))


def _space_after_each(pair: re.Match[str] | regex.Match[str]) -> str:
    return f"{pair[1]} {pair[2]} "


def _space_before_each(pair: re.Match[str] | regex.Match[str]) -> str:
    return f" {pair[1]} {pair[2]}"


_SPACERS: dict[BleuTokenizer, Callable[[str], str]] = {
    "13a": lambda text: _space_ascii(f" {text} "),
    "intl": _space_international,
    "zh": lambda text: _space_ascii(" ".join(_CHINESE.split(text.strip()))),
    "char": " ".join,
}
