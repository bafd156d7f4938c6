"""The sets that training never sees. Their `val` halves choose and calibrate; `test` is only reported."""

from collections.abc import Iterator
from pathlib import Path

from casescope import Case, ReadOptions, Report, read_cohort
from scripts.default_model.coding import TASKS, Labels
from scripts.default_model.phrasebook import HELD_OUT_ORGANS, autopsy_note
from scripts.default_model.terms import Terms, is_held_out, read_rows

WRITTEN = Path(__file__).parents[2] / "benchmarks/data"
_WRITTEN_SETS = ("biopsies", "rare-tumours", "whole-reports", "layouts", "sequences")


def development_sets(data: Path, terms: Terms) -> dict[str, list[Case]]:
    sets = {
        path.stem: list(read_cohort(path, ReadOptions(labels=TASKS)))
        for path in (WRITTEN / f"{name}.csv" for name in _WRITTEN_SETS)
    }
    signed_out = (
        (row["text"], {task: row[task] for task in ("reportable", "histology", "behavior") if row[task]})
        for row in read_rows(data / "everyday/signout.csv")
        if row["organ"] in HELD_OUT_ORGANS and row["reportable"]
    )
    notes = (
        (autopsy_note(row), {"reportable": row["reportable"]})
        for row in read_rows(data / "everyday/gtex.csv.gz")
        if is_held_out(row["donor"])
    )
    thesaurus = (
        (each.wordings[0], {"histology": each.histology, "behavior": each.behavior})
        for each in terms.held_out
    )
    return sets | {
        "signout": _halved("signout", signed_out),
        "gtex": _halved("gtex", notes),
        "ncit": _halved("ncit", thesaurus),
    }


def _halved(name: str, texts: Iterator[tuple[str, Labels]]) -> list[Case]:
    return [
        Case(f"{name}-{number}", (Report("1", text, labels=labels),), ("val", "test")[number % 2])
        for number, (text, labels) in enumerate(texts)
    ]
