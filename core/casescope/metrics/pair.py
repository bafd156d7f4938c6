"""One candidate against its references, and the scores that a pair and a corpus both have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType

from casescope.errors import InputError
from casescope.limits import MAX_METRIC_WORDS
from casescope.metrics.bleu import BLEU, BleuScore, score_bleu
from casescope.metrics.chrf import CHRF, score_chrf
from casescope.metrics.counts import FScore
from casescope.metrics.rouge import rouge_tokens, score_rouge
from casescope.metrics.settings import DEFAULT_SETTINGS, ScoreSettings
from casescope.progress import Progress, no_progress

# Text with few spaces can hold any number of tokens, and ROUGE-L's time grows with their square.
MAX_CHARACTERS = 20 * MAX_METRIC_WORDS
MAX_TOKENS = 2 * MAX_METRIC_WORDS
_FEWEST_SEGMENTS = 30


class TextTooLongError(InputError):
    """`index` is 0 for the candidate, and counts the references from 1."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(f"Reference {index} {problem}" if index else f"The candidate {problem}")
        self.index, self.problem = index, problem


@dataclass(frozen=True, slots=True)
class Scores:
    bleu: BleuScore
    rouge: Mapping[str, FScore] = field(hash=False)
    """By name: rouge1, rouge2, ..., rougeL, rougeLsum. For a corpus, the plain means of its segments'."""
    chrf: FScore
    settings: ScoreSettings
    texts: tuple[str, ...] = field(default=(), repr=False)
    """Of a pair: the candidate, then each reference. The fields below are a corpus's."""
    segments: tuple["Scores", ...] = field(default=(), repr=False)
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict, hash=False)
    """The 95% interval of each metric, if they were asked for."""
    resampling: str = ""
    """What intervals and p-values depend on, as the end of a signature."""
    versus: "Versus | None" = None

    @property
    def metrics(self) -> dict[str, BleuScore | FScore]:
        return {BLEU: self.bleu, **self.rouge, CHRF: self.chrf}

    @property
    def by_metric(self) -> dict[str, float]:
        """The one figure of each metric: BLEU, each ROUGE's F, and chrF."""
        return {name: each.score for name, each in self.metrics.items()}

    def signature(self, name: str) -> str:
        return self.metrics[name].signature + self.resampling


@dataclass(frozen=True, slots=True)
class Versus:
    """A second system, scored against the same references and tested against the first."""

    scores: Scores
    p_values: Mapping[str, float] = field(hash=False)
    """By metric. As in sacrebleu, each is in effect one-sided."""
    differences: tuple[float, ...] = field(repr=False)
    """For each segment, the first system's chrF less this one's."""

    @property
    def caution(self) -> str:
        """Empty unless the p-values cannot be relied on."""
        if len(self.differences) >= _FEWEST_SEGMENTS:
            return ""
        return f"With fewer than {_FEWEST_SEGMENTS} segments, the bootstrap's p-values are often too small."

    @property
    def most_different(self) -> list[int]:
        """The indices of the segments whose chrF differs, by the size of the difference."""
        differing = (index for index, difference in enumerate(self.differences) if difference)
        return sorted(differing, key=lambda index: -abs(self.differences[index]))


def score_pair(
    candidate: str,
    references: str | Sequence[str],
    settings: ScoreSettings = DEFAULT_SETTINGS,
    progress: Progress = no_progress,
) -> Scores:
    """BLEU, ROUGE and chrF of a candidate against one reference or several. An empty text scores 0."""
    texts = (candidate, references) if isinstance(references, str) else (candidate, *references)
    if len(texts) < 2:
        raise InputError("Scoring needs at least one reference.")
    tokens = []
    for index, text in enumerate(texts):
        progress(index, len(texts))
        _check_size(index, len(text), MAX_CHARACTERS, "characters")
        _check_size(index, len(text.split()), MAX_METRIC_WORDS, "words")
        tokens.append(rouge_tokens(text, settings))
        _check_size(index, len(tokens[-1].words), MAX_TOKENS, "tokens")
    bleu, chrf = score_bleu(texts, settings, progress), score_chrf(texts, settings, progress)
    return Scores(bleu, MappingProxyType(score_rouge(tokens, settings, progress)), chrf, settings, texts)


def _check_size(index: int, size: int, limit: int, unit: str) -> None:
    if size > limit:
        remedy = "Shorten it, or score it as a corpus with one segment per line."
        raise TextTooLongError(index, f"has {size:,} {unit}; the limit is {limit:,}. {remedy}")
