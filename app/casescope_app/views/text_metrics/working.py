"""Scoring the editors' texts, and placing a metric's matches in them. This runs on the worker's thread."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from casescope.arrays import Ints
from casescope.metrics.advice import Advice, advise, advise_on_sentences
from casescope.metrics.counts import Ngram, ngrams
from casescope.metrics.matches import Matches, find_matches
from casescope.metrics.pair import Scores, TextTooLongError, score_pair
from casescope.metrics.rouge import ROUGE_LSUM
from casescope.metrics.settings import ScoreSettings
from casescope.progress import Progress
from casescope_app.views.text_metrics.editor import EditorText, Marks


@dataclass(frozen=True, slots=True, repr=False)
class ScoredTexts:
    scores: Scores
    contents: dict[int, EditorText]
    """Each scored text, by the number of its editor. Blank references are left out."""
    advice: list[Advice]


@dataclass(frozen=True, slots=True, repr=False)
class Working:
    matches: Matches
    marks: dict[int, Marks]
    token_positions: dict[int, Ints]
    """Both are by the number of the editor."""
    advice: list[Advice]

    def places_of(self, ngram: Ngram) -> dict[int, Ints]:
        places, order = {}, self.matches.order
        for tokens, (editor, positions) in zip(
            self.matches.tokens, self.token_positions.items(), strict=True
        ):
            starts = [at for at, each in enumerate(ngrams(tokens.words, order)) if each == ngram]
            places[editor] = _cover(positions, starts, order)
        return places


def score_texts(contents: Sequence[EditorText], settings: ScoreSettings, progress: Progress) -> ScoredTexts:
    # A reference that is yet to be typed must not halve the pooled precision.
    editors = [0, *([index for index, each in enumerate(contents) if index and each.text.strip()] or [1])]
    candidate, *references = (contents[index].text for index in editors)
    try:
        scores = score_pair(candidate, references, settings, progress)
    except TextTooLongError as error:
        raise TextTooLongError(editors[error.index], error.problem) from None
    return ScoredTexts(scores, {index: contents[index] for index in editors}, advise(scores, progress))


def work_out(scored: ScoredTexts, metric: str, progress: Progress) -> Working:
    matches, marks, positions = find_matches(scored.scores, metric, progress), dict[int, Marks](), {}
    quirks = next((advice.places for advice in scored.advice if advice.places), None)
    for at, (editor, contents) in enumerate(scored.contents.items()):
        progress(at, len(scored.contents))
        positions[editor] = contents.positions(matches.tokens[at].spans())
        marks[editor] = {
            "matched": _cover(positions[editor], matches.matched[at], matches.order),
            "clipped": _cover(positions[editor], [] if at else matches.clipped, matches.order),
            "quirk": contents.positions(quirks[at] if quirks else []),
        }
    advice = scored.advice + (advise_on_sentences(scored.scores) if metric == ROUGE_LSUM else [])
    return Working(matches, marks, positions, advice)


def _cover(token_positions: Ints, starts: Sequence[int], order: int) -> Ints:
    """[mark, 2]: the stretches that n-grams cover. Those that share a token become one."""
    first = np.sort(np.array(starts, dtype=np.intp))
    opens = np.diff(first, prepend=-order) >= order
    last = first[np.roll(opens, -1)] + order - 1
    return np.stack([token_positions[first[opens], 0], token_positions[last, 1]], axis=1)
