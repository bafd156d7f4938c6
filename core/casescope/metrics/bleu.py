"""BLEU (Papineni et al. 2002). A segment yields counts; every score comes from a sum of counts."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import regex

from casescope.metrics.counts import Counts, count_matches
from casescope.metrics.settings import BleuTokenizer, ScoreSettings, Smoothing
from casescope.metrics.tokens import Tokens, prepared
from casescope.progress import Progress

BLEU = "bleu"
BLEU_ORDERS = (1, 2, 3, 4)
_FLOOR = 0.1

# In this order, as mteval-v13a has it: "&amp;lt;" ends as "<".
_MARKUP = {"<skipped>": "", "-\n": "", "&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ASCII_SYMBOL = re.compile(r"""([!"#$%&()*+/:;<=>?@\[\\\]^_`{|}~])""")
_STOP_AFTER_NON_DIGIT = re.compile(r"([^0-9])([.,])")
_STOP_BEFORE_NON_DIGIT = re.compile(r"([.,])([^0-9])")
_HYPHEN_AFTER_DIGIT = re.compile(r"-(?<=[0-9]-)")

_PUNCTUATION_AFTER_NON_NUMBER = regex.compile(r"(\P{N})(\p{P})")
_PUNCTUATION_BEFORE_NON_NUMBER = regex.compile(r"(\p{P})(\P{N})")
_SYMBOL = regex.compile(r"(\p{S})")
_SPACE_AFTER_EACH, _SPACE_BEFORE_EACH = "{0[1]} {0[2]} ".format, " {0[1]} {0[2]}".format

# What sacrebleu's zh splits off in effect. That includes U+2001-2A6D, and nothing beyond the BMP.
_CHINESE = regex.compile(
    r"([\u2001-\u2a6d\u2e80-\u2fdf\u2ff0-\u303f\u3100-\u312f\u31a0-\u31ef\u3200-\u4db5\u4e00-\u9fbb"
    r"\uf900-\ufa2d\ufa30-\ufa6a\ufa70-\ufad9\ufe10-\ufe1f\ufe30-\ufe4f\uff00-\uffef])"
)


def bleu_tokens(text: str, settings: ScoreSettings) -> Tokens:
    source = prepared(text.rstrip(), settings)
    if settings.lowercase:
        source = source.lower()
    if settings.bleu_tokenize == "13a":
        for old, new in _MARKUP.items():
            if old in source.text:
                source = source.sub(regex.compile(regex.escape(old)), new)
    words = _SPACERS[settings.bleu_tokenize](source.text).split()
    return Tokens(words, source, words)


def _space_ascii(text: str) -> str:
    text = " ".join(_ASCII_SYMBOL.split(text))
    text = _STOP_AFTER_NON_DIGIT.sub(_SPACE_AFTER_EACH, text)
    text = _STOP_BEFORE_NON_DIGIT.sub(_SPACE_BEFORE_EACH, text)
    return _HYPHEN_AFTER_DIGIT.sub(" - ", text)


def _space_international(text: str) -> str:
    text = _PUNCTUATION_AFTER_NON_NUMBER.sub(_SPACE_AFTER_EACH, text)
    text = _PUNCTUATION_BEFORE_NON_NUMBER.sub(_SPACE_BEFORE_EACH, text)
    return " ".join(_SYMBOL.split(text))


_SPACERS: dict[BleuTokenizer, Callable[[str], str]] = {
    "13a": lambda text: _space_ascii(f" {text} "),
    "intl": _space_international,
    "zh": lambda text: _space_ascii(" ".join(_CHINESE.split(text.strip()))),
    "char": " ".join,
}


class BleuScore(NamedTuple):
    score: float
    """From 0 to 100."""
    precisions: tuple[float, ...]
    """From 0 to 1, after smoothing: one for each order that enters the mean."""
    brevity_penalty: float
    counts: Counts
    signature: str


def score_bleu(texts: Sequence[str], settings: ScoreSettings, progress: Progress) -> BleuScore:
    """The first text against the others."""
    own, *references = (bleu_tokens(text, settings).words for text in texts)
    counts = count_matches(own, references, BLEU_ORDERS, progress)
    return bleu_from_counts(counts, settings, len(references), corpus=False)


def bleu_from_counts(counts: Counts, settings: ScoreSettings, references: int, *, corpus: bool) -> BleuScore:
    precisions = _precisions(counts, settings.smoothing)
    effective = not corpus if settings.effective_order is None else settings.effective_order
    if not (precisions and effective):
        precisions += [0.0] * (len(BLEU_ORDERS) - len(precisions))
    penalty = _brevity_penalty(counts.totals[0], counts.reference_totals[0])
    score = 100 * penalty * math.pow(math.prod(precisions), 1 / len(precisions))
    smoothing = {"floor": "floor[0.10]", "add-k": "add-k[1.00]"}.get(settings.smoothing, settings.smoothing)
    fields = (
        f"case:{'lc' if settings.lowercase else 'mixed'}|eff:{'yes' if effective else 'no'}"
        f"|tok:{settings.bleu_tokenize}|smooth:{smoothing}"
    )
    return BleuScore(score, tuple(precisions), penalty, counts, settings.signature(references, fields))


def _precisions(counts: Counts, smoothing: Smoothing) -> list[float]:
    """Up to the highest order that has n-grams. Smoothing follows Chen and Cherry (2014)."""
    if not any(counts.matched):
        return []
    precisions, stand_in = [], 1.0
    for order, matched, total in zip(BLEU_ORDERS, counts.matched, counts.totals, strict=True):
        if smoothing == "add-k" and order > 1:
            precisions.append((matched + 1) / (total + 1))
        elif not total:
            break
        elif matched or smoothing == "none":
            precisions.append(matched / total)
        else:
            stand_in = stand_in / 2 if smoothing == "exp" else _FLOOR
            precisions.append(stand_in / total)
    return precisions


def _brevity_penalty(candidate_length: int, reference_length: int) -> float:
    if candidate_length >= reference_length:
        return 1.0
    return math.exp(1 - reference_length / candidate_length) if candidate_length else 0.0
