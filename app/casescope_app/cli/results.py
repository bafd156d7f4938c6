"""What the commands that study a cohort share: the choice of cases, and their table, JSON or figure."""

import argparse
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from casescope.cases import Case, Cohort
from casescope.display.figures import Figure, Page
from casescope.display.result import Result
from casescope.errors import InputError, OutputError
from casescope.model_info import ModelInfo
from casescope_app.cli.inputs import add_input_arguments
from casescope_app.cli.models import model_source, open_scorer, read_for, with_class_names
from casescope_app.cli.terminal import add_output_argument, notice, progress_bar, results_stream

if TYPE_CHECKING:
    from casescope.api.cohorts import CohortStudy

_FIGURE_SUFFIXES = (".png", ".svg", ".pdf", ".csv")


def add_cohort_arguments(parser: argparse.ArgumentParser, *, figure: bool = True) -> None:
    add_input_arguments(parser)
    parser.add_argument("--split", metavar="S", help="use only this split: train, val or test")
    parser.add_argument("--json", action="store_true", help="write JSON, not a table")
    add_output_argument(parser)
    if figure:
        add_figure_arguments(parser)
    else:
        parser.set_defaults(figure=None)


def add_figure_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a figure").add_argument
    add("--figure", type=Path, metavar="FILE", help="also draw it: .png, .svg or .pdf; .csv for its numbers")
    add("--width", type=float, default=Page.width, metavar="MM", help="default: %(default)s")
    add("--height", type=float, default=Page.height, metavar="MM", help="default: %(default)s")
    add("--title", metavar="TEXT")
    add("--palette", metavar="NAME", help="a colour map such as viridis, or colours with commas between them")
    add("--range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="of the colour scale or the axis")
    add("--font", default=Page.font, metavar="FAMILY", help="default: the system's")
    add("--font-size", type=float, default=Page.font_size, metavar="PT", help="default: %(default)s")


def check_figure(args: argparse.Namespace) -> None:
    """Before any long work."""
    if args.figure is not None:
        _page(args)
        if args.figure.suffix.lower() not in _FIGURE_SUFFIXES:
            raise OutputError(f"Cannot write {args.figure}: end its name with .png, .svg, .pdf or .csv.")


def save_figure(args: argparse.Namespace, figure: Callable[[], Figure]) -> None:
    if args.figure is not None:
        styled = figure().styled(title=args.title, palette=args.palette, value_range=args.range)
        styled.save(args.figure, **vars(_page(args)))


def of_split(name: str, cases: Iterable[Case], split: str | None) -> Iterator[Case]:
    splits = set()
    for case in cases:
        splits.add(case.split)
        if split in (None, case.split):
            yield case
    if split is None and "train" in splits:
        notice("This includes training cases, so the scores are optimistic. --split test leaves them out.")
    if split is not None and split not in splits:
        listed = ", ".join(sorted(splits - {""}))
        remedy = f"Its splits are {listed}." if listed else "It has none, so leave out --split."
        raise InputError(f"{name} has no split {split!r}. {remedy}")


def cohort_of_split(cohort: Cohort, split: str | None) -> Cohort:
    return replace(cohort, cases=tuple(of_split(cohort.name, cohort, split)))


@contextmanager
def open_study(args: argparse.Namespace) -> Iterator[tuple["CohortStudy", ModelInfo, Cohort]]:
    """The cohort is the whole input, whatever the split."""
    from casescope.api.cohorts import CohortStudy
    from casescope.api.models import Predictor

    check_figure(args)
    scorer, _ = open_scorer(args, model_source(args))
    cohort = with_class_names(read_for(args, scorer.info), scorer.info)
    chosen = cohort_of_split(cohort, args.split)
    with progress_bar("Running", "cases") as progress:
        yield CohortStudy(Predictor(scorer.engine), chosen, progress=progress), scorer.info, cohort


def write_result(
    args: argparse.Namespace, result: Result, info: ModelInfo | None, name: str, more: str = ""
) -> None:
    """`name` is the input's, and `more` follows the table."""
    model: Mapping[str, str] = {"model": info.name, "model_digest": info.digest} if info else {}
    with results_stream(args.output) as stream:
        if args.json:
            report = {**model, "input": name, "split": args.split, **result.as_dict()}
            print(json.dumps(report, ensure_ascii=False), file=stream)
        else:
            print(f"{result}{more}", file=stream)


def _page(args: argparse.Namespace) -> Page:
    return Page(args.width, args.height, args.font, args.font_size)
