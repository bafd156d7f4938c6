"""Cutting a cohort by a column of its input, by its number of reports or by the length of its text."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from casescope.cases import Case, Report
from casescope.display.figures import Bars, Measure
from casescope.display.tables import DASH, Cell, Table, count_cell
from casescope.errors import InputError
from casescope.evaluation.scores import SCORE_TITLES, TaskEvaluation
from casescope.output import NO_VALUE
from casescope.readers import names

REPORTS, LENGTH = "reports", "length"
BUILT_IN = {REPORTS: "Number of reports", LENGTH: "Characters of text"}
_SHORTEST_BAND = 250
_MOST_BARS = 30


def slicer(by: str, columns: Sequence[str]) -> Callable[[Case], str]:
    """For cases whose cells all follow `columns`. A column goes before a built-in of the same name."""
    if find_column(by, columns) is None and by not in BUILT_IN:
        listed = f"Its columns are {', '.join(columns)}. " if columns else ""
        raise InputError(f"The input has no column {by!r}. {listed}`reports` and `length` always work.")
    return lambda case: slice_of(by, [(report, columns) for report in case.reports])


def slice_of(by: str, reports: Sequence[tuple[Report, Sequence[str]]]) -> str:
    """Each report comes with its input's columns. As with labels, the latest that has a value gives it."""
    cells = [
        report.origin.cells[at].strip()
        for report, columns in reports
        if (at := find_column(by, columns)) is not None and at < len(report.origin.cells)
    ]
    if not cells and by == REPORTS:
        return str(len(reports))
    if not cells and by == LENGTH:
        doublings = (sum(len(report.text) for report, _ in reports) // _SHORTEST_BAND).bit_length()
        end = _SHORTEST_BAND << doublings
        return f"{end // 2 if doublings else 0}-{end - 1}"
    return next((cell for cell in reversed(cells) if cell not in NO_VALUE), "")


def find_column(name: str, columns: Sequence[str]) -> int | None:
    if name in columns:
        return columns.index(name)
    return next((at for at, column in enumerate(columns) if names.key(column) == names.key(name)), None)


def group(values: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    """Each value's cases. Numbers come in their order, and the empty value last."""
    groups: dict[str, list[int]] = {}
    for case, value in values:
        groups.setdefault(value, []).append(case)

    def order(value: str) -> tuple[bool, str]:
        return not value, re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold())

    return {value: groups[value] for value in sorted(groups, key=order)}


def slice_name(value: str) -> str:
    return value or "(empty)"


def slice_table(by: str, slices: Mapping[str, TaskEvaluation]) -> Table:
    """One task's scores in each slice."""
    rows = []
    for value, each in slices.items():
        caption = f"{each.task.title}: {BUILT_IN.get(by, by).lower()} {slice_name(value)}"
        scores = each.with_context.cells(each.scored, caption) if each.with_context else [Cell(DASH)] * 3
        counts = count_cell(each.scored, caption), count_cell(each.errors, f"{caption}, errors")
        rows.append([Cell(slice_name(value)), *counts, *scores])
    return Table((BUILT_IN.get(by, by), "Scored", "Errors", *SCORE_TITLES), rows)


def slice_figure(by: str, slices: Mapping[str, TaskEvaluation], caption: str) -> Bars:
    scored = [value for value, each in slices.items() if each.with_context]
    largest = set(sorted(scored, key=lambda value: -len(slices[value].scored))[:_MOST_BARS])
    if not (shown := {value: slices[value] for value in scored if value in largest}):
        raise InputError("No slice has a scored case, so there is nothing to draw.")
    scores = [each.with_context for each in shown.values() if each.with_context]
    name, task = BUILT_IN.get(by, by), next(iter(shown.values())).task
    return Bars(
        f"{task.title}: accuracy by {name.lower()}" + " (largest slices)" * (len(shown) == _MOST_BARS),
        caption,
        name,
        list(map(slice_name, shown)),
        [
            Measure.of("Accuracy", [each.accuracy for each in scores], "{:.1%}"),
            Measure("Cases", np.array([len(each.confidence) for each in scores])),
        ],
        cell_at=lambda row, _: slice_table(by, shown).rows[row][1],
    )
