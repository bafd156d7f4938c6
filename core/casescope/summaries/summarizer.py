"""A trained summarizer: it drafts a line for a report, and scores any other line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from casescope.arrays import Floats, Ints
from casescope.devices.choosing import choose_device
from casescope.devices.faults import guarded
from casescope.devices.transfer import to_device
from casescope.encoders.packing import pad
from casescope.errors import InputError
from casescope.summaries.network import EncodedReport, SummarizerNet
from casescope.summaries.results import ScoredLine, SummarizerCard, Summary
from casescope.summaries.settings import BOUNDARY, DEFAULT_BEAMS, MAX_BEAMS, MAX_LINE_WORDS
from casescope.text.passages import SectionSplitter
from casescope.text.vocabulary import Vocabulary
from casescope.text.words import Splitter, WordSplitter

SPLITTER = WordSplitter()
REPORT_SPLITTERS: dict[str, Splitter] = {"all": SPLITTER, "diagnosis": SectionSplitter()}
Line = tuple[int, ...]
NextWord = Callable[[Sequence[Line]], Floats]
"""For the beginnings of lines, all of one length, the log-probabilities [line, word] of what follows."""


@dataclass(frozen=True, eq=False)
class Summarizer:
    net: SummarizerNet
    report_vocabulary: Vocabulary
    line_vocabulary: Vocabulary
    card: SummarizerCard

    @property
    def device(self) -> torch.device:
        return self.net.hidden.weight.device

    def to(self, request: str) -> "Summarizer":
        """Move to auto, cpu, cuda, cuda:N or mps, in place."""
        device = torch.device(choose_device(request).name)
        with guarded(device):
            self.net.to(device)
        return self

    def summarize(self, text: str, beams: int = DEFAULT_BEAMS) -> Summary:
        """The most probable lines that a search of `beams` beams finds."""
        if not 1 <= beams <= MAX_BEAMS:
            raise InputError(f"The number of beams must be from 1 to {MAX_BEAMS}.")
        ids, read = self._words_of(text)
        if read.unknown.all():
            return read
        with torch.inference_mode(), guarded(self.device):
            reading = self._read(ids)
            found = beam_search(
                lambda lines: self._next_word(reading, lines),
                beams,
                self.net.settings.line_words,
                banned=[self.line_vocabulary.unknown_id],
            )
            lines = [[self.line_vocabulary.words[word] for word in beam.line] for beam in found]
            return replace(read, lines=tuple(self._score(reading, words) for words in lines))

    def score(self, text: str, line: str) -> ScoredLine:
        """How probable `line` is as the summary of `text`, word by word."""
        words = SPLITTER.words(line)
        if not 1 <= len(words) <= MAX_LINE_WORDS:
            raise InputError(f"A line needs 1 to {MAX_LINE_WORDS} words, and this one has {len(words):,}.")
        ids, _ = self._words_of(text)
        with torch.inference_mode(), guarded(self.device):
            return self._score(self._read(ids), words)

    def _words_of(self, text: str) -> tuple[Ints, Summary]:
        words, spans = REPORT_SPLITTERS[self.net.settings.reads].words_and_spans(text)
        limit = self.net.settings.report_words
        ids = self.report_vocabulary.ids(words[:limit])
        unread_from = int(spans[limit, 0]) if len(words) > limit else None
        return ids, Summary((), spans[:limit], ids == self.report_vocabulary.unknown_id, unread_from)

    def _read(self, ids: Ints) -> EncodedReport:
        return self.net.read(to_device(pad([ids]), self.device))

    def _next_word(self, reading: EncodedReport, lines: Sequence[Line]) -> Floats:
        size = self.net.settings.context
        contexts = np.array([[((BOUNDARY,) * size + line)[-size:] for line in lines]], dtype=np.int64)
        logits, _ = self.net(reading, to_device(contexts, self.device))
        log_probabilities: Floats = logits[0].cpu().double().log_softmax(dim=1).numpy()
        return log_probabilities

    def _score(self, reading: EncodedReport, words: Sequence[str]) -> ScoredLine:
        steps = np.append(self.line_vocabulary.ids(words), BOUNDARY).astype(np.int64)
        logits, weights = self.net(reading, self.net.contexts(to_device(steps[None], self.device)))
        return ScoredLine(
            tuple(words),
            tuple((steps[:-1] == self.line_vocabulary.unknown_id).tolist()),
            logits[0].cpu().double().softmax(dim=1).numpy()[np.arange(len(steps)), steps],
            None if weights is None else weights[0][:, reading.present[0]].cpu().numpy(),
        )


class Beam(NamedTuple):
    log_probability: float
    line: Line


def beam_search(next_word: NextWord, width: int, longest: int, banned: Sequence[int] = ()) -> list[Beam]:
    """The `width` most probable lines found, best first, of 1 to `longest` words and with no loop.

    A line's probability includes its ending. Words are ruled out without renormalising, so it is also what
    the model gives the same line when asked to score it.
    """
    growing = [Beam(0.0, ())]
    finished: list[Beam] = []
    while growing:
        lines = [beam.line for beam in growing]
        scores = next_word(lines) + np.array([[beam.log_probability] for beam in growing])
        finished += [Beam(float(scores[row, BOUNDARY]), line) for row, line in enumerate(lines) if line]
        finished = sorted(finished, reverse=True)[:width]
        if len(lines[0]) == longest:
            break
        for row, line in enumerate(lines):
            scores[row, [BOUNDARY, *banned, *looping_words(line)]] = -np.inf
        # A line only loses probability as it grows, so one that trails every kept line is out.
        floor = finished[-1].log_probability if len(finished) == width else -np.inf
        largest = np.argpartition(-scores.ravel(), min(width, scores.size) - 1)[:width]
        rows, words = np.unravel_index(np.sort(largest), scores.shape)
        growing = [
            Beam(float(scores[row, word]), (*lines[row], int(word)))
            for row, word in zip(rows, words, strict=True)
            if scores[row, word] > floor
        ]
    return finished


def looping_words(line: Line) -> set[int]:
    """The next words that would repeat a word or a pair at once, or any run of three words."""
    words = {*line[-1:], *(line[at + 2] for at in range(len(line) - 2) if line[at : at + 2] == line[-2:])}
    if len(line) >= 3 and line[-3] == line[-1]:
        words.add(line[-2])
    return words
