"""ROUGE-N, ROUGE-L and ROUGE-Lsum (Lin 2004)."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import regex

from casescope.metrics.lcs import lcs_length, union_lcs_positions
from casescope.metrics.settings import ScoreSettings
from casescope.metrics.tokens import (
    INVISIBLE,
    Rewritten,
    Tokens,
    count_ngrams,
    count_shared,
    make_plain,
    ngram_total,
)
from casescope.progress import Progress, no_progress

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


ROUGE_L = "rougeL"
ROUGE_LSUM = "rougeLsum"


@dataclass(frozen=True, slots=True)
class RougeScore:
    """Precision, recall and F run from 0 to 1. With nothing to divide by they are 0, as in rouge-score."""

    matched: int
    candidate_total: int
    """When references are pooled, the candidate counts once for each."""
    reference_total: int
    reference: int | None = None
    """The index of the one reference that this is against; None when several are pooled."""

    @property
    def precision(self) -> float:
        return self.matched / max(self.candidate_total, 1)

    @property
    def recall(self) -> float:
        return self.matched / max(self.reference_total, 1)

    @property
    def f(self) -> float:
        # In rouge-score's order of operations, so that near ties pick the same best reference.
        precision, recall = self.precision, self.recall
        return 2 * precision * recall / (precision + recall) if self.matched else 0.0


def rouge_names(settings: ScoreSettings) -> list[str]:
    return [*(f"rouge{order}" for order in dict.fromkeys(settings.rouge_orders)), ROUGE_L, ROUGE_LSUM]


def rouge_order(name: str) -> int:
    """How many words the metric matches at a time."""
    return 1 if name in (ROUGE_L, ROUGE_LSUM) else int(name.removeprefix("rouge"))


def rouge_title(name: str) -> str:
    return name.replace("rouge", "ROUGE-")


def score_rouge(
    candidate: Tokens, references: Sequence[Tokens], settings: ScoreSettings, progress: Progress = no_progress
) -> dict[str, RougeScore]:
    matches: dict[str, list[int]] = {}
    for order in settings.rouge_orders:
        counts = count_ngrams(candidate.words, order, progress)
        others = (count_ngrams(reference.words, order, progress) for reference in references)
        matches[f"rouge{order}"] = [count_shared(counts, other) for other in others]
    matches[ROUGE_L] = [lcs_length(candidate.words, reference.words, progress) for reference in references]
    matches[ROUGE_LSUM] = [
        whole
        if _one_sentence_each(candidate, reference)
        else _summary_matches(candidate, reference, progress)
        for reference, whole in zip(references, matches[ROUGE_L], strict=True)
    ]
    scores = {}
    for name, counted in matches.items():
        order = rouge_order(name)
        each = [
            RougeScore(matched, ngram_total(candidate.words, order), ngram_total(other.words, order), index)
            for index, (matched, other) in enumerate(zip(counted, references, strict=True))
        ]
        scores[name] = max(each, key=lambda score: score.f) if settings.references == "best" else _pool(each)
    return scores


def _one_sentence_each(candidate: Tokens, reference: Tokens) -> bool:
    return len(candidate.sentence_lengths) <= 1 and len(reference.sentence_lengths) <= 1


def _summary_matches(candidate: Tokens, reference: Tokens, progress: Progress) -> int:
    _, positions = union_lcs_positions(candidate.sentences(), reference.sentences(), progress)
    # One candidate word may lie on the LCS of several reference sentences, but it counts once.
    return (Counter(reference.words[index] for index in positions) & Counter(candidate.words)).total()


def _pool(scores: list[RougeScore]) -> RougeScore:
    if len(scores) == 1:
        return scores[0]
    return RougeScore(
        sum(score.matched for score in scores),
        sum(score.candidate_total for score in scores),
        sum(score.reference_total for score in scores),
    )
