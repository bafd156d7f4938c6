"""BLEU (Papineni et al. 2002). A segment yields counts; every score comes from a sum of counts."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import regex

from casescope.metrics.settings import BleuTokenizer, ScoreSettings, Smoothing
from casescope.metrics.tokens import Ngram, Rewritten, Tokens, count_ngrams, make_plain, ngram_total
from casescope.progress import Progress, no_progress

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


BLEU = "bleu"
BLEU_ORDERS = (1, 2, 3, 4)
_FLOOR = 0.1


@dataclass(frozen=True, slots=True)
class BleuCounts:
    """The tuples run over n = 1 to 4."""

    clipped: tuple[int, ...]
    """The candidate's n-grams that match, each at most as often as one reference has it."""
    unclipped: tuple[int, ...]
    """The candidate's n-grams that any reference has at all."""
    totals: tuple[int, ...]
    candidate_length: int
    reference_length: int
    """That of the reference closest in length; the shorter on a tie."""

    def as_row(self) -> tuple[int, ...]:
        return (*self.clipped, *self.unclipped, *self.totals, self.candidate_length, self.reference_length)

    @classmethod
    def from_row(cls, row: Sequence[int]) -> "BleuCounts":
        return cls(tuple(row[:4]), tuple(row[4:8]), tuple(row[8:12]), row[12], row[13])

    @classmethod
    def total(cls, segments: Iterable["BleuCounts"]) -> "BleuCounts":
        rows = [segment.as_row() for segment in segments] or [count_bleu([], [[]]).as_row()]
        return cls.from_row([sum(column) for column in zip(*rows, strict=True)])


@dataclass(frozen=True, slots=True)
class BleuScore:
    score: float
    """From 0 to 100."""
    precisions: tuple[float, ...]
    """From 0 to 1, after smoothing: one for each order that enters the mean."""
    brevity_penalty: float
    counts: BleuCounts
    signature: str


def count_bleu(
    candidate: Sequence[str], references: Sequence[Sequence[str]], progress: Progress = no_progress
) -> BleuCounts:
    clipped, unclipped = [], []
    for order in BLEU_ORDERS:
        allowed = most_in_one([count_ngrams(reference, order, progress) for reference in references])
        within = found = 0
        for ngram, count in count_ngrams(candidate, order, progress).items():
            if limit := allowed.get(ngram):
                found += count
                within += count if count < limit else limit
        clipped.append(within)
        unclipped.append(found)
    length = len(candidate)
    closest = min(map(len, references), key=lambda other: (abs(other - length), other))
    totals = tuple(ngram_total(candidate, order) for order in BLEU_ORDERS)
    return BleuCounts(tuple(clipped), tuple(unclipped), totals, length, closest)


def most_in_one(references: Sequence[Counter[Ngram]]) -> dict[Ngram, int]:
    """Each n-gram's highest count in any one reference."""
    most = dict(references[0])
    for reference in references[1:]:
        for ngram, count in reference.items():
            if count > most.get(ngram, 0):
                most[ngram] = count
    return most


def bleu_from_counts(
    counts: BleuCounts, settings: ScoreSettings, reference_count: int, *, corpus: bool = False
) -> BleuScore:
    precisions = _precisions(counts, settings.smoothing)
    if not (precisions and settings.uses_effective_order(corpus=corpus)):
        precisions += [0.0] * (len(BLEU_ORDERS) - len(precisions))
    penalty = _brevity_penalty(counts.candidate_length, counts.reference_length)
    score = 100 * penalty * math.pow(math.prod(precisions), 1 / len(precisions))
    signature = settings.bleu_signature(reference_count, corpus=corpus)
    return BleuScore(score, tuple(precisions), penalty, counts, signature)


def _precisions(counts: BleuCounts, smoothing: Smoothing) -> list[float]:
    """Up to the highest order that has n-grams. Smoothing follows Chen and Cherry (2014)."""
    if not any(counts.clipped):
        return []
    precisions, stand_in = [], 1.0
    for order, matched, total in zip(BLEU_ORDERS, counts.clipped, counts.totals, strict=True):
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
