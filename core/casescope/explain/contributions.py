"""What is explained, its logit's exact parts by report and head, and its strongest phrases. No torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from casescope.arrays import Floats
from casescope.model_info import AttentionRules
from casescope.results import Phrase, Prediction, WordScores


@dataclass(frozen=True)
class Question:
    """Which answer to explain."""

    task: str
    report: int = -1
    label: str | None = None
    """None for the predicted class."""
    against: str | None = None
    """None for all the other classes together."""
    rules: AttentionRules | None = None


@dataclass(frozen=True, eq=False)
class Contributions:
    """For each query, the parts and the bias add up to the logit. The attention is held fixed, so a part
    is not the effect of leaving its report out."""

    by_head: Floats = field(repr=False)
    """[head, query, key]."""
    bias: Floats = field(repr=False)
    """[query]."""

    def __repr__(self) -> str:
        return f"Contributions(by_head={self.by_head.shape}, bias={self.bias.shape})"

    @property
    def by_report(self) -> Floats:
        """[query, key]."""
        summed: Floats = self.by_head.sum(axis=0)
        return summed


def contributions(
    prediction: Prediction, task: str, label: str | None = None, against: str | None = None
) -> Contributions:
    """Split the logit of `label`, or of each report's own predicted class, less that of `against`."""
    classifier = prediction.classifiers[prediction.model.task(task).name]
    classes = prediction.logits[task].argmax(axis=1)
    if label is not None:
        classes[:] = classifier.task.index(label)
    weight, bias = classifier.weight[classes], classifier.bias[classes]
    if against is not None:
        rival = classifier.task.index(against)
        weight, bias = weight - classifier.weight[rival], bias - classifier.bias[rival]
    # einsum, not matmul: the window calls this, and numpy's BLAS threads would fight torch's for the cores.
    if label is None:
        votes = np.einsum("qhd,hkd->hqk", weight, prediction.values)
    else:
        votes = np.einsum("hd,hkd->hk", weight[0], prediction.values)[:, None]
    parts = prediction.attention * votes
    parts += 0.0  # This turns the -0.0 of masked cells into 0.0.
    return Contributions(parts, bias)


def strongest_report(prediction: Prediction, task: str, query: int) -> int:
    """Of the reports that `query` sees, the one that adds the most to its predicted class."""
    classifier = prediction.classifiers[task]
    weight = classifier.weight[classifier.task.index(prediction.answers[query][task].guess)]
    # One row only: the window asks often, and all of a long case's take too long.
    parts = (prediction.attention[:, query] * np.einsum("hd,hkd->hk", weight, prediction.values)).sum(axis=0)
    return int(np.where(prediction.masked[query], -np.inf, parts).argmax())


MOST_PHRASES, _KEY_PHRASES = 12, 3
_MOST_WORDS, _WIDEST_GAP = 6, 3
# A neighbour joins a phrase if it has at least this share of the strongest word's score.
_JOINING_SHARE = 0.2


def strongest_phrases(reports: Sequence[WordScores | None]) -> tuple[Phrase, ...]:
    phrases = [phrase for index, words in enumerate(reports) if words for phrase in _phrases(index, words)]
    return tuple(sorted(phrases, key=lambda phrase: -abs(phrase.score))[:MOST_PHRASES])


def key_phrases(phrases: Sequence[Phrase], report: int) -> list[Phrase]:
    """The few of one report that matter to a reader. One that speaks against must be stronger to count."""
    own = [each for each in phrases if each.report == report]
    strongest = max((abs(each.score) for each in own), default=0)
    return [each for each in own if abs(each.score) >= strongest * (0.2 if each.score > 0 else 0.6)][
        :_KEY_PHRASES
    ]


def _phrases(report: int, words: WordScores) -> Iterator[Phrase]:
    """Grow each from the strongest word that is left."""
    left = np.where(words.spans[:, 1] > words.spans[:, 0], words.scores, 0)
    gaps = words.spans[1:, 0] - words.spans[:-1, 1]
    adjoins = np.append((gaps >= 0) & (gaps <= _WIDEST_GAP), False)
    for _ in range(MOST_PHRASES):
        if not left.any():
            return
        first = last = int(np.abs(left).argmax())
        relative = np.concatenate([left / left[first], [0]])  # The 0 stands beyond both ends.
        while last - first + 1 < _MOST_WORDS:
            before, after = relative[first - 1] * adjoins[first - 1], relative[last + 1] * adjoins[last]
            if max(before, after) < _JOINING_SHARE:
                break
            first, last = (first - 1, last) if before > after else (first, last + 1)
        yield Phrase(
            report, int(words.spans[first, 0]), int(words.spans[last, 1]), float(left[first : last + 1].sum())
        )
        left[first : last + 1] = 0
