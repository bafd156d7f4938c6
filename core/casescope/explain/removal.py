"""Checking evidence: delete the strongest words, and see what is left of the answer."""

import math
from collections.abc import Sequence

import numpy as np

from casescope.arrays import Bools, Floats, Ints
from casescope.cases import Case
from casescope.errors import InputError
from casescope.explain.evidence import visible_reports, word_evidence
from casescope.explain.question import Question
from casescope.progress import Progress, no_progress
from casescope.results import RemovalTest
from casescope.scoring.device import guarded
from casescope.scoring.engine import Engine

_RANDOM_DRAWS = 5


def removal_test(
    engine: Engine, case: Case, question: Question, share: float, progress: Progress = no_progress
) -> RemovalTest:
    """Delete the `share` of the visible words that speak most for the class, and as many at random."""
    if not 0 < share <= 1:
        raise InputError(f"The share of words to remove must be above 0 and at most 1, not {share}.")
    evidence = word_evidence(engine, case, question, progress=progress)
    scores = np.concatenate([words.scores for words in evidence.reports if words is not None])
    strongest = top_words(scores, share)
    random = np.random.default_rng(0)
    removals = [
        np.zeros_like(strongest),
        strongest,
        *(random.permutation(strongest) for _ in range(_RANDOM_DRAWS)),
    ]
    before, after, *chance = probabilities_without(engine, case, question, evidence.label, removals, progress)
    return RemovalTest(int(strongest.sum()), before, after, float(np.mean(chance)))


def top_words(scores: Floats, share: float) -> Bools:
    chosen = np.zeros(len(scores), dtype=bool)
    chosen[np.argsort(-scores, kind="stable")[: math.ceil(share * len(scores))]] = True
    return chosen


def probabilities_without(
    engine: Engine,
    case: Case,
    question: Question,
    label: str,
    removals: Sequence[Bools],
    progress: Progress = no_progress,
) -> list[float]:
    """The probability of `label` after each removal, which marks words among all that the model read."""
    chosen = engine.info.task(question.task).index(label)
    probabilities = []
    with guarded(engine.torch_device):
        encoded, query = visible_reports(engine, case, question)
        read: list[Ints] = [ids[: engine.model.text_encoder().net.max_words] for ids in encoded.ids or ()]
        borders = np.cumsum([len(ids) for ids in read])[:-1]
        for done, removal in enumerate(removals):
            progress(done, len(removals))
            kept = [ids[~gone] for ids, gone in zip(read, np.split(removal, borders), strict=True)]
            logits = engine.case_logits(engine.embed(kept)[None], question.task, question.rules)[0, query]
            probabilities.append(float(logits.softmax(dim=0)[chosen]))
    return probabilities
