"""ROUGE's tokenizers: `ascii` is rouge-score's; `unicode` keeps doses, signs and every script."""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import regex

from casescope.metrics.rewriting import Rewritten
from casescope.metrics.settings import ScoreSettings
from casescope.metrics.tokens import Tokens
from casescope.metrics.typography import INVISIBLE, make_plain

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_WORD_CHARACTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
_UNICODE_TOKEN = regex.compile(
    rf"""
    (?:
        (?: (?<![\p{{L}}\p{{N}}]) - )? (?: (?<![\p{{L}}\p{{N}}.]) \. )? \d+ (?: [.,] \d+ )*  # -3.1  .5
        | {_WORD_CHARACTER}+
    )
    (?: - (?![\p{{L}}\p{{N}}\-] | \.\d) )?  # the sign of HER2-
    | {_UNSPACED} \p{{M}}*
    | [<>≤≥±+%]
    | (?<=\() - (?=\))  # the sign of HER2 (-)
    """,
    regex.VERBOSE | regex.V1,
)
_ASCII_TOKEN = regex.compile("[a-z0-9]+")

# A character with its marks, or any one character that folding might change.
_CLUSTER = regex.compile(r".?[\p{M}\uff9e\uff9f\u1160-\u11ff]+|[^\x00-\x7f\u4e00-\u9fff]")
_DASH_AS_SIGN = regex.compile(r"[\u2010\u2013](?<=[\w(].)(?!\w)")
_HYPHEN_IN_BROKEN_WORD = regex.compile(r"-(?<=\p{Ll}{2}-)(?=\r?\n\p{Ll})")
_SENTENCE_END = regex.compile(r"[\n\r\x85\u2028\u2029!?。！？]|\.[\"'”’)]*\s")
_SHORTEST_STEMMED = 4


def rouge_tokens(text: str, settings: ScoreSettings) -> Tokens:
    source = make_plain(Rewritten(text)) if settings.plain_typography else Rewritten(text)
    if settings.rouge_tokenize == "ascii":
        source, token = source.lower(), _ASCII_TOKEN
    else:
        source, token = _fold(source), _UNICODE_TOKEN
    pieces = _SENTENCE_END.split(source.text) if settings.split_sentences else source.text.split("\n")
    sentences = [sentence for piece in pieces if (sentence := token.findall(piece))]
    unstemmed = words = [word for sentence in sentences for word in sentence]
    if settings.stem:
        stem = _porter_stemmer()
        words = [stem(word) if len(word) >= _SHORTEST_STEMMED else word for word in unstemmed]
    return Tokens(words, source, unstemmed, [len(sentence) for sentence in sentences])


def has_several_sentences_in_a_line(text: str) -> bool:
    return any(_SENTENCE_END.search(line.strip(" \r.!?。！？")) for line in text.split("\n"))


def _fold(source: Rewritten) -> Rewritten:
    source = source.sub(_HYPHEN_IN_BROKEN_WORD, " ")
    if not source.text.isascii():
        source = source.sub(INVISIBLE, "").sub(_CLUSTER, _fold_cluster).sub(_DASH_AS_SIGN, "-")
    return source.lower()


@lru_cache(maxsize=4096)
def _fold_cluster(cluster: str) -> str:
    if unicodedata.category(cluster[0]) == "No":  # NFKC would turn 10⁹ into 109.
        return cluster
    folded = unicodedata.normalize("NFKC", cluster).casefold()
    return unicodedata.normalize("NFC", folded).replace("\u2212", "-")


@cache
def _porter_stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer

    # Single words are remembered, never texts: each edit of a text would stay in memory.
    return lru_cache(maxsize=20_000)(PorterStemmer().stem)
