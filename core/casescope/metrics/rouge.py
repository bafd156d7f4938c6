"""ROUGE-N, ROUGE-L and ROUGE-Lsum (Lin 2004)."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import chain

import regex

from casescope.metrics.counts import Counts, FScore, count_matches, f_score, summed
from casescope.metrics.lcs import lcs_length, union_lcs_positions
from casescope.metrics.settings import ScoreSettings
from casescope.metrics.tokens import INVISIBLE, Rewritten, Tokens, prepared
from casescope.progress import Progress

ROUGE_L = "rougeL"
ROUGE_LSUM = "rougeLsum"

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
# The segments of a corpus have the same few counts again and again, so they can share their scores.
_shared_score = lru_cache(maxsize=10_000)(f_score)


def rouge_tokens(text: str, settings: ScoreSettings) -> Tokens:
    source = prepared(text, settings)
    if settings.rouge_tokenize == "ascii":
        source, token = source.lower(), _ASCII_TOKEN
    else:
        source, token = _fold(source), _UNICODE_TOKEN
    pieces = _SENTENCE_END.split(source.text) if settings.split_sentences else source.text.split("\n")
    sentences = [sentence for piece in pieces if (sentence := _split(piece, token))]
    unstemmed = list(chain(*sentences))
    if settings.stem:
        stem = _porter_stemmer()
        sentences = [[stem(w) if len(w) >= _SHORTEST_STEMMED else w for w in each] for each in sentences]
    return Tokens(list(chain(*sentences)), source, unstemmed, sentences)


def has_several_sentences_in_a_line(text: str) -> bool:
    return any(_SENTENCE_END.search(line.strip(" \r.!?。！？")) for line in text.split("\n"))


def _split(text: str, token: regex.Pattern[str]) -> list[str]:
    words: list[str] = []
    for chunk in text.split():  # Most are plain words, which need not wait for the pattern.
        words += [chunk] if chunk.isascii() and chunk.isalpha() else token.findall(chunk)
    return words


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


def rouge_order(name: str) -> int:
    """How many words the metric matches at a time."""
    return 1 if name in (ROUGE_L, ROUGE_LSUM) else int(name.removeprefix("rouge"))


def score_rouge(texts: Sequence[Tokens], settings: ScoreSettings, progress: Progress) -> dict[str, FScore]:
    """The first text against the others."""
    fields = (
        f"refs:{settings.references}|tok:{settings.rouge_tokenize}|stem:{'porter' if settings.stem else 'no'}"
        f"|lsum:{'sentences' if settings.split_sentences else 'lines'}"
    )
    signature, scores = settings.signature(len(texts) - 1, fields), {}
    counted = [_count(texts[0], reference, settings, progress) for reference in texts[1:]]
    for name in counted[0]:
        if len(counted) == 1:
            scores[name] = _shared_score(counted[0][name], signature, 0)
        elif settings.references == "pooled":
            scores[name] = f_score(summed(each[name] for each in counted), signature)
        else:
            against = [f_score(each[name], signature, index) for index, each in enumerate(counted)]
            scores[name] = max(against, key=lambda rouge: rouge.score)
    return scores


def _count(
    candidate: Tokens, reference: Tokens, settings: ScoreSettings, progress: Progress
) -> dict[str, Counts]:
    own, theirs, orders = candidate.words, reference.words, sorted(set(settings.rouge_orders))
    by_order = zip(orders, *count_matches(own, [theirs], orders, progress), strict=True)
    counts = {f"rouge{n}": Counts((matched,), (total,), (other,)) for n, matched, total, other, _ in by_order}
    counts[ROUGE_L] = counts[ROUGE_LSUM] = Counts(
        (lcs_length(own, theirs, progress),), (len(own),), (len(theirs),)
    )
    if len(candidate.sentences) > 1 or len(reference.sentences) > 1:
        _, positions = union_lcs_positions(candidate.sentences, reference.sentences, progress)
        # One candidate word may lie on the LCS of several reference sentences, but it counts once.
        matched = (Counter(theirs[index] for index in positions) & Counter(own)).total()
        counts[ROUGE_LSUM] = counts[ROUGE_L]._replace(matched=(matched,))
    return counts
