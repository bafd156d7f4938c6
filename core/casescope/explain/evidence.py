"""Signed evidence in the words. The gradient is taken through the case layer; the encoder does the rest.

docs/explanations.md compares the method with integrated gradients, attention and chance.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Bools, Floats
from casescope.cases import Case, Report
from casescope.devices.faults import guarded
from casescope.errors import InputError
from casescope.explain.contributions import Question, strongest_phrases
from casescope.progress import Progress, no_progress
from casescope.results import RemovalTest, WordEvidence, WordScores
from casescope.scoring.by_part import as_read
from casescope.scoring.engine import Engine

_REPORTS_AROUND_A_FOCUS = 12


def word_evidence(
    engine: Engine, case: Case, question: Question, focus: int | None = None, progress: Progress = no_progress
) -> WordEvidence:
    """With a `focus`, a long case is explained only in that report and in those that weigh the most."""
    query, seen = visible_reports(engine, case, question)
    case = as_read(engine, case)
    with guarded(engine.torch_device), torch.enable_grad():
        embeddings = engine.encode(case, progress).embeddings[:seen].requires_grad_()
        logits = engine.logits_at(embeddings[None], query, case, question.task, question.rules)[0]
        task = engine.info.task(question.task)
        chosen = int(logits.argmax()) if question.label is None else task.index(question.label)
        rival = None if question.against is None else task.index(question.against)
        (pull,) = torch.autograd.grad(log_odds(logits, chosen, rival), embeddings)

        weights = (pull * embeddings.detach()).abs().sum(dim=1)
        order: list[int] = weights.argsort(descending=True).tolist()
        if focus is not None:
            order = sorted(order, key=lambda index: index != focus)[:_REPORTS_AROUND_A_FOCUS]
        reports: list[WordScores | None] = [None] * len(case.reports)
        for done, index in enumerate(order):
            progress(done, len(order))
            reports[index] = engine.encoder.word_scores(case.reports[index], pull[index])
    return WordEvidence(task.name, task.labels[chosen], tuple(reports), strongest_phrases(reports))


def visible_reports(engine: Engine, case: Case, question: Question) -> tuple[int, int]:
    """The position of the question's report from 0, and how many reports it can attend to."""
    count = len(case.reports)
    if not -count <= question.report < count:
        raise InputError(
            f"Case {case.id} has {count} report(s), counted from 0, so there is no {question.report}."
        )
    if not engine.info.reads_text_of(case):
        raise InputError(
            f"The model takes case {case.id} as report embeddings, so it has no words to explain. That needs "
            "the reports' text and the model's encoder."
        )
    query = question.report % count
    return query, query + 1 if engine.checked(question.rules).forward_mask else count


def log_odds(logits: Tensor, chosen: int, rival: int | None = None) -> Tensor:
    """Of one class against a rival, or against the rest. Unlike a probability, it does not saturate."""
    if rival is not None:
        return logits[..., chosen] - logits[..., rival]
    others = torch.cat([logits[..., :chosen], logits[..., chosen + 1 :]], dim=-1)
    return logits[..., chosen] - others.logsumexp(dim=-1)


def word_attention(engine: Engine, report: Report, whole_lines: bool = False) -> WordScores:
    """The encoder's own attention: each word's share of the report, or its line's."""
    with guarded(engine.torch_device):
        return engine.encoder.word_attention(report, whole_lines)


_RANDOM_DRAWS = 5


def removal_test(
    engine: Engine, case: Case, question: Question, share: float, progress: Progress = no_progress
) -> RemovalTest:
    """Delete the `share` of the visible words that speak most for the class, and as many at random."""
    if not 0 < share <= 1:
        raise InputError(f"The share of words to remove must be above 0 and at most 1, not {share}.")
    evidence = word_evidence(engine, case, question, progress=progress)
    scores = [words.scores for words in evidence.reports if words is not None]
    strongest = top_words(np.concatenate(scores), share)
    random = np.random.default_rng(0)
    draws = [random.permutation(strongest) for _ in range(_RANDOM_DRAWS)]
    removals = [np.zeros_like(strongest), strongest, *draws]
    borders = np.cumsum([len(each) for each in scores])[:-1]
    by_report = [np.split(removal, borders) for removal in removals]
    before, after, *chance = probabilities_without(
        engine, case, question, evidence.label, by_report, progress
    )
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
    removals: Sequence[Sequence[Bools]],
    progress: Progress = no_progress,
) -> list[float]:
    """The probability of `label` after each removal, which marks words in each visible report."""
    chosen = engine.info.task(question.task).index(label)
    probabilities = []
    query, seen = visible_reports(engine, case, question)
    case = as_read(engine, case)
    with guarded(engine.torch_device):
        for done, removal in enumerate(removals):
            progress(done, len(removals))
            kept = list(map(engine.encoder.read_without, case.reports[:seen], removal))
            embeddings = engine.encoder.embed(kept)[None]
            logits = engine.logits_at(embeddings, query, case, question.task, question.rules)[0]
            probabilities.append(float(logits.softmax(dim=0)[chosen]))
    return probabilities
