"""A cohort's answers scored against its labels, one task at a time.

A case's answer is its last report's. An abstention is no answer: it is left out of accuracy, as FrESCO
leaves it out, but counts against coverage. An answer with any other flag is scored by its best label.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from casescope.arrays import Bools, Estimate, Floats, Ints
from casescope.display.tables import Cell, estimate_cell, number_cell
from casescope.metrics import classification
from casescope.metrics.classification import Confusion, CoverageCurve, Reliability
from casescope.model_info import Task
from casescope.oncology.spelling import spellings
from casescope.results import ABSTAINED, Answer
from casescope.wording import counted

WITH_CONTEXT = "With context"
LAST_REPORT_ALONE = "Last report alone"
ENCODER_ALONE = "Encoder alone"
LEFT_BLANK = "left blank"
SCORE_TITLES = ("Accuracy (95% interval)", "Macro F1 (95% interval)", "Calibration error")

# A note quotes only what looks like a code: the wrong column may have been taken for the labels.
_QUOTABLE = re.compile(r"[\w./-]{1,12}")


@dataclass(frozen=True, eq=False)
class Scores:
    """How good one set of answers is. Rows follow `TaskEvaluation.scored`."""

    accuracy: Estimate
    macro_f1: Estimate
    confusion: Confusion[str]
    confidence: Floats = field(repr=False)
    reliability: Reliability = field(repr=False)
    coverage: CoverageCurve = field(repr=False)

    def cells(self, cases: Ints | None = None, caption: str = "") -> list[Cell]:
        """Under `SCORE_TITLES`."""
        return [
            estimate_cell(self.accuracy, "{:.1%}", cases, caption),
            estimate_cell(self.macro_f1, "{:.3f}", cases, caption),
            number_cell(self.reliability.error, "{:.3f}", cases, caption),
        ]


@dataclass(frozen=True, eq=False)
class Spread:
    """The code of each case that the model has read, and how sure the model was. Every array is [case]."""

    outcomes: tuple[str, ...] = field(repr=False)
    """Each distinct label that stands, and each flag that stands in a label's place."""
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
    last_report_alone: Scores | None
    """The same case layer, given only the last report of the same cases. None for older stored answers."""
    without_context: Scores | None
    """The encoder's own classifier, on that report. None for a model that has none."""
    notes: tuple[str, ...]
    """Whatever was left out, translated or could not have been right."""

    @property
    def labelled(self) -> int:
        return len(self.scored) + len(self.abstained)

    @property
    def errors(self) -> Ints:
        return self.scored[~self.with_context.confusion.correct] if self.with_context else self.scored

    def named_scores(self) -> dict[str, Scores]:
        """With context and, to show its effect, without."""
        both = {WITH_CONTEXT: self.with_context, LAST_REPORT_ALONE: self.last_report_alone}
        return {name: scores for name, scores in both.items() if scores is not None}

    def at(self, threshold: float) -> OperatingPoint:
        coded, accuracy = self.with_context.coverage.at(threshold) if self.with_context else (0, None)
        return OperatingPoint(threshold, coded, coded / max(self.labelled, 1), accuracy)

    def context_effect(self) -> tuple[Ints, Ints]:
        """The cases whose error context fixed, and those in which it caused one."""
        if self.with_context is None or self.last_report_alone is None:
            return self.scored[:0], self.scored[:0]
        right, right_alone = self.with_context.confusion.correct, self.last_report_alone.confusion.correct
        return self.scored[right & ~right_alone], self.scored[~right & right_alone]


def evaluate_answers(
    task: Task,
    answers: Mapping[int, Answer],
    written: Mapping[int, str],
    final: Mapping[int, str] | None = None,
) -> TaskEvaluation:
    """All are by case, and every labelled case has an answer. `final` holds the codes that reviewers left."""
    spelling = spellings(task, set(written.values()))
    labelled = [case for case, label in written.items() if spelling[label] is not None]
    scored = [case for case in labelled if answers[case].flag != ABSTAINED]
    abstained = [case for case in labelled if answers[case].flag == ABSTAINED]
    truth = [spelling[written[case]] or "" for case in scored]
    given = [answers[case] for case in scored]
    alone = [answer.alone_label for answer in given if answer.alone_label is not None]
    isolated = [answer.isolated_label for answer in given if answer.isolated_label is not None]
    return TaskEvaluation(
        task,
        _spread(answers, final or {}),
        np.array(scored, dtype=np.intp),
        np.array(abstained, dtype=np.intp),
        _scores(truth, [answer.guess for answer in given], [answer.guess_probability for answer in given]),
        _scores(truth, isolated, [answer.isolated_probability or 0 for answer in given]),
        _scores(truth, alone, [answer.alone_probability or 0 for answer in given]),
        (*_label_notes(task, Counter(written.values()), spelling), *_flag_notes(task, given, len(abstained))),
    )


def true_classes(task: Task, labels: Sequence[Mapping[str, str]]) -> list[str | None]:
    """Each case's label in the model's spelling; None where there is nothing to score."""
    written = [each.get(task.name, "").strip() for each in labels]
    spelling = spellings(task, set(written) - {""})
    return [spelling.get(label) for label in written]


def _spread(answers: Mapping[int, Answer], final: Mapping[int, str]) -> Spread:
    numbers: dict[str, int] = {}
    standing = (
        final.get(case, answer.flag or answer.label) or answer.flag or LEFT_BLANK
        for case, answer in answers.items()
    )
    outcome = [numbers.setdefault(each, len(numbers)) for each in standing]
    return Spread(
        tuple(numbers),
        np.array(list(answers), dtype=np.intp),
        np.array(outcome, dtype=np.intp),
        np.array([answer.guess_probability for answer in answers.values()]),
        np.array([bool(answer.flag) for answer in answers.values()], dtype=bool),
    )


def _scores(truth: Sequence[str], predicted: Sequence[str], probabilities: Sequence[float]) -> Scores | None:
    if not predicted or len(predicted) < len(truth):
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
            yield f"{sentence}: {counted(sum(counts[label] for label in chosen), 'case')}{listed}."


def _flag_notes(task: Task, scored: Sequence[Answer], abstained: int) -> Iterator[str]:
    if abstained:
        yield f"Abstained, so left out of the scores and never coded: {counted(abstained, 'case')}."
    for flag, count in Counter(answer.flag for answer in scored if answer.flag).items():
        yield f"Flagged “{flag}”, but scored by the best label: {counted(count, 'case')}."
    if task.abstains and (count := sum(answer.alone_label == task.labels[-1] for answer in scored)):
        yield f"Abstained only without context, which counts as wrong there: {counted(count, 'case')}."
