"""One candidate against its references."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType

from casescope.errors import InputError
from casescope.limits import MAX_METRIC_WORDS
from casescope.metrics.bleu import BLEU, BleuScore, bleu_from_counts, bleu_tokens, count_bleu
from casescope.metrics.chrf import CHRF, ChrfScore, score_chrf
from casescope.metrics.rouge import RougeScore, rouge_tokens, score_rouge
from casescope.metrics.settings import DEFAULT_SETTINGS, ScoreSettings
from casescope.metrics.tokens import Tokens
from casescope.progress import Progress, no_progress

# Text with few spaces can hold any number of tokens, and ROUGE-L's time grows with their square.
MAX_CHARACTERS = 20 * MAX_METRIC_WORDS
MAX_TOKENS = 2 * MAX_METRIC_WORDS


class TextTooLongError(InputError):
    """`index` is 0 for the candidate, and counts the references from 1."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(f"{text_title(index)} {problem}")
        self.index, self.problem = index, problem


@dataclass(frozen=True, slots=True)
class PairScores:
    bleu: BleuScore
    rouge: Mapping[str, RougeScore] = field(hash=False)
    """By name: rouge1, rouge2, ..., rougeL, rougeLsum."""
    rouge_signature: str
    chrf: ChrfScore

    @property
    def by_metric(self) -> dict[str, float]:
        """The one figure of each metric: BLEU, each ROUGE's F, and chrF."""
        rouge = {name: score.f for name, score in self.rouge.items()}
        return {BLEU: self.bleu.score, **rouge, CHRF: self.chrf.score}


@dataclass(frozen=True, slots=True)
class TextComparison:
    """Scores with what they came from. In each sequence the candidate is first, then the references."""

    texts: tuple[str, ...] = field(repr=False)
    bleu_tokens: tuple[Tokens, ...] = field(repr=False)
    rouge_tokens: tuple[Tokens, ...] = field(repr=False)
    settings: ScoreSettings
    scores: PairScores


def score_pair(
    candidate: str,
    references: str | Sequence[str],
    settings: ScoreSettings = DEFAULT_SETTINGS,
    progress: Progress = no_progress,
) -> PairScores:
    """BLEU, ROUGE and chrF of a candidate against one reference or several. An empty text scores 0."""
    return compare(candidate, references, settings, progress).scores


def compare(
    candidate: str,
    references: str | Sequence[str],
    settings: ScoreSettings = DEFAULT_SETTINGS,
    progress: Progress = no_progress,
) -> TextComparison:
    """`score_pair`, keeping what is needed to show the working."""
    texts = (candidate, references) if isinstance(references, str) else (candidate, *references)
    reference_count = len(texts) - 1
    if not reference_count:
        raise InputError("Scoring needs at least one reference.")
    for index, text in enumerate(texts):
        _check_size(index, len(text), MAX_CHARACTERS, "characters")
        _check_size(index, len(text.split()), MAX_METRIC_WORDS, "words")
    for_bleu, for_rouge = [], []
    for index, text in enumerate(texts):
        progress(index, len(texts))
        for_rouge.append(rouge_tokens(text, settings))
        _check_size(index, len(for_rouge[-1].words), MAX_TOKENS, "tokens")
        for_bleu.append(bleu_tokens(text, settings))
    counts = count_bleu(for_bleu[0].words, [tokens.words for tokens in for_bleu[1:]], progress)
    scores = PairScores(
        bleu_from_counts(counts, settings, reference_count),
        MappingProxyType(score_rouge(for_rouge[0], for_rouge[1:], settings, progress)),
        settings.rouge_signature(reference_count),
        score_chrf(candidate, texts[1:], settings, progress),
    )
    return TextComparison(texts, tuple(for_bleu), tuple(for_rouge), settings, scores)


def text_title(index: int) -> str:
    return f"Reference {index}" if index else "The candidate"


def _check_size(index: int, size: int, limit: int, unit: str) -> None:
    if size > limit:
        remedy = "Shorten it, or score it as a corpus with one segment per line."
        raise TextTooLongError(index, f"has {size:,} {unit}; the limit is {limit:,}. {remedy}")
