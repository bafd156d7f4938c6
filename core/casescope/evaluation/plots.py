"""The figures of one task's evaluation, and its table by class."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from casescope.arrays import Ints
from casescope.display.figures import Bars, Figure, Lines, Matrix, Measure, Scale, Series
from casescope.display.tables import DASH, Cell, Table, count_cell
from casescope.errors import InputError
from casescope.evaluation.scores import (
    ENCODER_ALONE,
    LAST_REPORT_ALONE,
    SCORE_TITLES,
    WITH_CONTEXT,
    Scores,
    TaskEvaluation,
)
from casescope.metrics.classification import RELIABILITY_BINS, confidence_bins

FEW_CODES, ALL_CODES = 13, 1_000
OTHERS_WRONG, OTHERS_RIGHT = "other, wrong", "other, right"
# Over the first few cases accuracy swings widely, and would flatten the part of the plot that matters.
_STEADY_FROM = 0.1
_MOST_BARS = 22
_BANDS = [
    f"{100 * at // RELIABILITY_BINS} to {100 * (at + 1) // RELIABILITY_BINS}%"
    for at in range(RELIABILITY_BINS)
]


def fold(names: Sequence[str], counts: Ints, most: int) -> tuple[list[str], Ints]:
    """The names of at most `most` groups, commonest first and the rest last, and each name's group."""
    order = np.argsort(-counts, kind="stable")
    groups = [names[index] for index in order[:most]]
    if len(names) > most:
        groups[-1] = f"{len(names) - most + 1:,} others"
    return groups, np.minimum(np.argsort(order), most - 1)


def confusion_figure(
    evaluation: TaskEvaluation, caption: str, most: int = FEW_CODES, truth_title: str = "Labelled"
) -> Matrix:
    """The diagonal holds right answers only."""
    task, table = evaluation.task, _scores(evaluation).confusion
    true, predicted, _ = table.class_counts()
    codes, group = fold(table.classes, true + predicted, most)
    columns, column = codes, group[table.predicted]
    if len(table.classes) > most:
        columns = [*codes[:-1], OTHERS_RIGHT, OTHERS_WRONG]
        column = column + ((column == most - 1) & ~table.correct)
    cells = group[table.truth] * len(columns) + column
    matrix = np.bincount(cells, minlength=len(codes) * len(columns)).reshape(len(codes), -1)
    # A few mistakes must still show beside a full diagonal.
    scale = Scale("Cases", 0, max(2, matrix.max()), number_format="{:,.0f}", power=1 / 3, blank_zero=True)
    rows = [task.describe(code) for code in codes]

    def cell_at(row: int, at: int) -> Cell:
        about = f"{task.title}: {truth_title.lower()} {rows[row]}, predicted {task.describe(columns[at])}"
        return count_cell(evaluation.scored[cells == row * len(columns) + at], about)

    title = f"{task.title}: confusion matrix"
    return Matrix(title, caption, matrix, truth_title, rows, "Predicted", columns, scale, cell_at=cell_at)


def reliability_figure(evaluation: TaskEvaluation, caption: str) -> Lines:
    bands = confidence_bins(_scores(evaluation).confidence)
    bins = {name: scores.reliability for name, scores in evaluation.named_scores().items()}
    series = [Series(name, each.accuracy, each.confidence, counts=each.counts) for name, each in bins.items()]
    diagonal = np.array([0.0, 1.0])
    series.append(Series("Calibrated", diagonal, diagonal, reference=True))

    def cell_at(line: int, point: int) -> Cell:
        band = int(confidence_bins(series[line].places[point]))
        return count_cell(
            evaluation.scored[bands == band], f"{evaluation.task.title}: confidence {_BANDS[band]}"
        )

    return Lines(
        f"{evaluation.task.title}: reliability", caption, series, "Confidence", "Accuracy", cell_at=cell_at
    )


def coverage_figure(evaluation: TaskEvaluation, caption: str) -> Lines:
    _scores(evaluation)
    curves = {name: scores.coverage for name, scores in evaluation.named_scores().items()}
    lowest = min(float(curve.accuracy[curve.coverage >= _STEADY_FROM].min()) for curve in curves.values())
    return Lines(
        f"{evaluation.task.title}: accuracy against coverage",
        caption,
        [
            Series(name, curve.accuracy, curve.accepted / evaluation.labelled, counts=curve.accepted)
            for name, curve in curves.items()
        ],
        "Share of cases coded, surest first",
        "Accuracy",
        x_range=(0, 1),
        value_range=(min(lowest, 0.9), 1),
    )


def codes_figure(evaluation: TaskEvaluation, caption: str) -> Bars:
    spread = evaluation.spread
    outcomes, group = fold(spread.outcomes, np.bincount(spread.outcome), _MOST_BARS)
    names = list(map(evaluation.task.describe, outcomes))
    return _counts(evaluation, caption, "Final code", names, group[spread.outcome])


def confidence_figure(evaluation: TaskEvaluation, caption: str) -> Bars:
    """Surest first. A flagged answer gives no code to be sure of, so those have their own bar."""
    spread = evaluation.spread
    bands = np.where(spread.flagged, len(_BANDS), len(_BANDS) - 1 - confidence_bins(spread.confidence))
    return _counts(
        evaluation, caption, "Confidence", _BANDS[::-1] + ["none given"] * bool(spread.flagged.any()), bands
    )


def _counts(evaluation: TaskEvaluation, caption: str, heading: str, names: list[str], groups: Ints) -> Bars:
    task, counts = evaluation.task.title, Measure("Cases", np.bincount(groups, minlength=len(names)))

    def cell_at(row: int, _: int) -> Cell:
        return count_cell(evaluation.spread.cases[groups == row], f"{task}: {heading.lower()} {names[row]}")

    return Bars(f"{task}: cases by {heading.lower()}", caption, heading, names, [counts], cell_at=cell_at)


FIGURES: dict[str, Callable[[TaskEvaluation, str], Figure]] = {
    "confusion": confusion_figure,
    "reliability": reliability_figure,
    "coverage": coverage_figure,
    "codes": codes_figure,
    "confidence": confidence_figure,
}


def score_table(evaluation: TaskEvaluation) -> Table:
    """With context and without, and the errors that only one of those makes."""
    title, rows = evaluation.task.title, []
    fixed, caused = evaluation.context_effect()
    own = {WITH_CONTEXT: (caused, "caused"), LAST_REPORT_ALONE: (fixed, "fixed")}
    for name, scores in {**evaluation.named_scores(), ENCODER_ALONE: evaluation.without_context}.items():
        if scores:
            errors = count_cell(
                evaluation.scored[~scores.confusion.correct], f"{title}: errors, {name.lower()}"
            )
            only = (
                count_cell(own[name][0], f"{title}: errors {own[name][1]} by context")
                if name in own
                else Cell(DASH)
            )
            rows.append([Cell(name), *scores.cells(), errors, only])
    return Table(("Read", *SCORE_TITLES, "Errors", "Only this way"), rows)


def class_scores(evaluation: TaskEvaluation) -> dict[str, dict[str, float | None]]:
    """Commonest first. Precision or recall is None where it would divide by zero."""
    if evaluation.with_context is None:
        return {}
    table = evaluation.with_context.confusion
    rows = zip(table.classes, *(each.tolist() for each in (*table.class_counts(), table.f1())), strict=True)
    return {
        label: {
            "labelled": true,
            "predicted": predicted,
            "missed": true - hits,
            "false_alarms": predicted - hits,
            "precision": hits / predicted if predicted else None,
            "recall": hits / true if true else None,
            "f1": f1,
        }
        for label, true, predicted, hits, f1 in sorted(rows, key=lambda row: -row[1])
    }


def class_table(evaluation: TaskEvaluation) -> Table:
    task, table = evaluation.task, _scores(evaluation).confusion
    numbers = {label: number for number, label in enumerate(table.classes)}

    def cases(number: int, kinds: Sequence[tuple[bool, bool]]) -> Ints:
        is_true, is_given = table.truth == number, table.predicted == number
        chosen = np.any([(is_true == true) & (is_given == given) for true, given in kinds], axis=0)
        found: Ints = evaluation.scored[chosen]
        return found

    hit, miss, alarm = (True, True), (True, False), (False, True)
    columns = {
        "Labelled": ("{:,}", "labelled", (hit, miss)),
        "Predicted": ("{:,}", "predicted", (hit, alarm)),
        "Missed": ("{:,}", "missed", (miss,)),
        "False alarms": ("{:,}", "wrongly predicted", (alarm,)),
        "Precision": ("{:.1%}", "predicted", (hit, alarm)),
        "Recall": ("{:.1%}", "labelled", (hit, miss)),
        "F1": ("{:.3f}", "labelled or predicted", (hit, miss, alarm)),
    }
    rows = []
    for label, scores in class_scores(evaluation).items():
        row = [Cell(name := task.describe(label))]
        for value, (form, verb, kinds) in zip(scores.values(), columns.values(), strict=True):
            is_empty = value is None or (value == 0 and form == "{:,}")
            find = None if is_empty else partial(cases, numbers[label], kinds)
            text = DASH if value is None else form.format(value)
            row.append(Cell(text, value, find, f"{task.title}: {verb} {name}"))
        rows.append(row)
    return Table(("Class", *columns), rows)


def _scores(evaluation: TaskEvaluation) -> Scores:
    if evaluation.with_context is None:
        raise InputError(f"No case was scored for {evaluation.task.name}, so there is nothing to show.")
    return evaluation.with_context
