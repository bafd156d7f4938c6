"""What a summarizer says about a report, as frozen values. Importing this does not import torch."""

import math
from dataclasses import dataclass, field

from casescope.arrays import Bools, Floats, Ints
from casescope.metrics.perplexity import surprisals, text_perplexity

_GUESS = 0.3


@dataclass(frozen=True, slots=True, eq=False)
class ScoredLine:
    """A line, drafted or typed, given one report. Its steps are its words and then its ending."""

    words: tuple[str, ...] = field(repr=False)
    unknown: tuple[bool, ...] = field(repr=False)
    """For each word: the summarizer cannot write it, and scored "some unknown word" in its place."""
    probabilities: Floats = field(repr=False)
    """[step]."""
    attention: Floats | None = field(repr=False)
    """[step, report word]; each row sums to 1. None unless the encoder is the attention-based one."""

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def steps(self) -> list[str]:
        return [*(word + " (?)" * mark for word, mark in zip(self.words, self.unknown, strict=True)), "(end)"]

    @property
    def probability(self) -> float:
        return math.prod(self.probabilities.tolist())

    @property
    def perplexity(self) -> float:
        return text_perplexity(self.probabilities)

    @property
    def surprisals(self) -> list[float]:
        """For each step, in bits."""
        return surprisals(self.probabilities)


@dataclass(frozen=True, slots=True, eq=False)
class Summary:
    lines: tuple[ScoredLine, ...]
    """The draft, then the other beams. Empty if the report has no word that the summarizer knows."""
    spans: Ints = field(repr=False)
    """[word, 2]: half-open code-point offsets of the report's words that were read."""
    unknown: Bools = field(repr=False)
    """[word]: the word is not in the summarizer's vocabulary."""
    unread_from: int | None
    """The offset at which it stopped reading; None if it read everything."""

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why the draft is missing or may mislead."""
        if not self.lines:
            return ("The report has no word that the summarizer knows, so there is no draft.",)
        checks = {
            f"The draft is a guess: its probability is under {_GUESS:.0%}. Check that the report states a "
            "diagnosis.": self.lines[0].probability < _GUESS,
            "Most of the report's words are unknown to the summarizer.": self.unknown.mean() > 0.5,
            f"The summarizer read only the first {len(self.spans):,} words.": self.unread_from is not None,
        }
        return tuple(warning for warning, applies in checks.items() if applies)


@dataclass(frozen=True, slots=True)
class SummarizerCard:
    """Where a summarizer came from."""

    note: str = ""
    """What anyone who reads its drafts should know. It is shown beside them."""
    trained_on: str = ""
    training_reports: int = 0
    validation_reports: int = 0
    validation_perplexity: float | None = None
    epochs: int = 0
    seed: int = 0
