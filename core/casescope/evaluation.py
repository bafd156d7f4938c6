"""A cohort's answers scored against its labels, one task at a time. Importing this does not import torch.

A case's answer is its last report's. An abstention is no answer: it is left out of accuracy, as FrESCO
leaves it out, but counts against coverage. An answer with any other flag is scored by its best label.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from casescope.arrays import Bools, Floats, Ints
from casescope.metrics import classification
from casescope.metrics.classification import Confusion, CoverageCurve, Estimate, Reliability
from casescope.model_info import Task
from casescope.oncology.spelling import spellings
from casescope.progress import Progress, no_progress
from casescope.results import ABSTAINED, Answer, CaseSummary

WITH_CONTEXT = "With context"
WITHOUT_CONTEXT = "Without context"

# A note quotes only what looks like a code: the wrong column may have been taken for the labels.
_QUOTABLE = re.compile(r"[\w./-]{1,12}")
_CASES_PER_STEP = 2_000
# With fewer, a bootstrap has seen too few mistakes, and its interval claims far too much.
_CASES_A_CLASS_FOR_AN_INTERVAL = 3


@dataclass(frozen=True, eq=False)
class Scores:
    """How good one set of answers is. Rows follow `TaskEvaluation.scored`."""

    accuracy: Estimate
    macro_f1: Estimate
    confusion: Confusion[str]
    confidence: Floats = field(repr=False)
    reliability: Reliability = field(repr=False)
    coverage: CoverageCurve = field(repr=False)

    def texts(self) -> tuple[str, str, str]:
        """Accuracy, macro F1 and calibration error, as the window and the terminal show them."""
        accuracy, f1 = self.accuracy, self.macro_f1
        is_thin = len(self.confidence) < _CASES_A_CLASS_FOR_AN_INTERVAL * len(self.confusion.classes)
        return (
            f"{accuracy.value:.1%} ({100 * accuracy.low:.1f}–{100 * accuracy.high:.1f})",
            f"{f1.value:.3f} ({'too few cases' if is_thin else f'{f1.low:.3f}–{f1.high:.3f}'})",
            f"{self.reliability.error:.3f}",
        )


@dataclass(frozen=True, eq=False)
class Spread:
    """What the model said of each case that it has read, labelled or not. Every array is [case]."""

    outcomes: tuple[str, ...] = field(repr=False)
    """Each distinct label that it gave, and each flag that stood in a label's place."""
    cases: Ints = field(repr=False)
    """Indices into the cohort."""
    outcome: Ints = field(repr=False)
    """Indices into `outcomes`."""
    confidence: Floats = field(repr=False)
    flagged: Bools = field(repr=False)


@dataclass(frozen=True)
class OperatingPoint:
    """What happens if only the answers of at least a given probability are used."""

    threshold: float
    coded: int
    coverage: float
    """The share of the labelled cases that is coded."""
    accuracy: float | None
    """Among the coded cases; None if there are none."""


@dataclass(frozen=True, eq=False)
class TaskEvaluation:
    task: Task
    spread: Spread
    scored: Ints = field(repr=False)
    """The cohort's indices of the labelled cases that the model answered."""
    abstained: Ints = field(repr=False)
    """Those of the labelled cases on which it abstained."""
    with_context: Scores | None
    """None if no case was scored."""
    without_context: Scores | None
    """The encoder alone, on the last report of the same cases. None for a model with no encoder."""
    notes: tuple[str, ...]
    """Whatever was left out, translated or could not have been right."""

    @property
    def labelled(self) -> int:
        return len(self.scored) + len(self.abstained)

    def named_scores(self) -> dict[str, Scores]:
        both = {WITH_CONTEXT: self.with_context, WITHOUT_CONTEXT: self.without_context}
        return {name: scores for name, scores in both.items() if scores is not None}

    def at(self, threshold: float) -> OperatingPoint:
        coded, accuracy = self.with_context.coverage.at(threshold) if self.with_context else (0, None)
        return OperatingPoint(threshold, coded, coded / max(self.labelled, 1), accuracy)

    def changed_by_context(self) -> tuple[Ints, Ints]:
        """The cases that context put right, and those that it put wrong."""
        if self.with_context is None or self.without_context is None:
            return self.scored[:0], self.scored[:0]
        right, right_alone = self.with_context.confusion.correct, self.without_context.confusion.correct
        return self.scored[right & ~right_alone], self.scored[~right & right_alone]


def evaluate(
    task: Task,
    summaries: Sequence[CaseSummary | None],
    labels: Sequence[Mapping[str, str]],
    progress: Progress = no_progress,
) -> TaskEvaluation:
    """Score one task. Both sequences follow the cohort's cases; None is a case that has not been read."""
    answers: dict[int, Answer] = {}
    written: dict[int, str] = {}
    for case, (summary, known) in enumerate(zip(summaries, labels, strict=True)):
        if case % _CASES_PER_STEP == 0:
            progress(case, len(summaries))
        if summary is not None and task.name in summary.answers:
            answers[case] = summary.answers[task.name]
            if label := known.get(task.name, "").strip():
                written[case] = label
    return evaluate_answers(task, answers, written)


def evaluate_answers(task: Task, answers: Mapping[int, Answer], written: Mapping[int, str]) -> TaskEvaluation:
    """`answers` and the labels as `written` are by case; every labelled case has an answer."""
    spelling = spellings(task, set(written.values()))
    labelled = [case for case, label in written.items() if spelling[label] is not None]
    scored = [case for case in labelled if answers[case].flag != ABSTAINED]
    abstained = [case for case in labelled if answers[case].flag == ABSTAINED]
    truth = [spelling[written[case]] or "" for case in scored]
    given = [answers[case] for case in scored]
    alone = [answer.alone_label for answer in given if answer.alone_label is not None]
    return TaskEvaluation(
        task,
        _spread(answers),
        np.array(scored, dtype=np.intp),
        np.array(abstained, dtype=np.intp),
        _scores(truth, [answer.label for answer in given], [answer.probability for answer in given]),
        _scores(truth, alone, [answer.alone_probability or 0 for answer in given]),
        (*_label_notes(task, Counter(written.values()), spelling), *_flag_notes(task, given, len(abstained))),
    )


def _spread(answers: Mapping[int, Answer]) -> Spread:
    numbers: dict[str, int] = {}
    outcome = [numbers.setdefault(answer.flag or answer.label, len(numbers)) for answer in answers.values()]
    return Spread(
        tuple(numbers),
        np.array(list(answers), dtype=np.intp),
        np.array(outcome, dtype=np.intp),
        np.array([answer.probability for answer in answers.values()]),
        np.array([bool(answer.flag) for answer in answers.values()], dtype=bool),
    )


def _scores(truth: Sequence[str], predicted: Sequence[str], probabilities: Sequence[float]) -> Scores | None:
    if not predicted:
        return None
    table, confidence = classification.confusion(truth, predicted), np.array(probabilities)
    return Scores(
        classification.accuracy_estimate(table),
        classification.macro_f1_estimate(table),
        table,
        confidence,
        classification.reliability(confidence, table.correct),
        classification.coverage_curve(confidence, table.correct),
    )


def _label_notes(task: Task, counts: Counter[str], spelling: Mapping[str, str | None]) -> Iterator[str]:
    classes = set(task.labels)
    others = [label for label, _ in counts.most_common() if label not in classes]
    for chosen, sentence in (
        ([each for each in others if spelling[each] in classes], "Read in the model's spelling"),
        ([each for each in others if spelling[each] is None], "Left out, as the label names no side"),
        (
            [each for each in others if spelling[each] == each],
            "Cannot be right, as the model has no such class",
        ),
    ):
        examples = [
            label if spelling[label] in (None, label) else f"{label} as {spelling[label]}"
            for label in chosen[:3]
            if _QUOTABLE.fullmatch(label)
        ]
        listed = f" ({', '.join(examples)}{', …' * (len(chosen) > len(examples))})" if examples else ""
        if chosen:
            yield f"{sentence}: {count_cases(sum(counts[label] for label in chosen))}{listed}."


def _flag_notes(task: Task, scored: Sequence[Answer], abstained: int) -> Iterator[str]:
    if abstained:
        yield f"Abstained, so left out of the scores and never coded: {count_cases(abstained)}."
    for flag, count in Counter(answer.flag for answer in scored if answer.flag).items():
        yield f"Flagged “{flag}”, but scored by the best label: {count_cases(count)}."
    if task.abstains and (count := sum(answer.alone_label == task.labels[-1] for answer in scored)):
        yield f"Abstained only without context, which counts as wrong there: {count_cases(count)}."


def count_cases(count: int) -> str:
    return f"{count:,} case{'' if count == 1 else 's'}"
