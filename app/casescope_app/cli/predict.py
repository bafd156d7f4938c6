"""`casescope predict`: a CSV row for each report, or a workspace to review."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from casescope.cases import Cohort
from casescope.checkpoints.hints import hints_as_json
from casescope.model_info import Task
from casescope.output import Cell, write_csv
from casescope.results import Prediction
from casescope.review.review import Review
from casescope.review.workspace import SUFFIX
from casescope_app.cli.inputs import add_input_arguments
from casescope_app.cli.models import add_model_arguments, model_hints, open_predictor_and_cases
from casescope_app.cli.terminal import add_output_argument, notice, progress_bar, results_stream
from casescope_resources import EARLIER_MODELS

if TYPE_CHECKING:
    from casescope.api import Predictor

_CASES_A_COMMIT = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_argument(
        parser, f"write CSV here, not to stdout; a name that ends in {SUFFIX} makes a workspace"
    )
    parser.add_argument(
        "--codes", type=Path, metavar="FOLDER", help="code lists whose names also give second opinions"
    )
    add_input_arguments(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    is_workspace = args.output is not None and args.output.suffix.lower() == SUFFIX
    predictor, cohort = open_predictor_and_cases(args, _earlier_default(args) if is_workspace else None)
    if is_workspace:
        _fill_workspace(predictor, cohort, args)
        return
    with results_stream(args.output) as stream, progress_bar("Coding", "cases") as progress:
        write_csv(stream, _rows(predictor.info.tasks, cohort, predictor.predict_all(cohort, progress)))


def _earlier_default(args: argparse.Namespace) -> Path | None:
    """A workspace that an earlier release began keeps its model until its user chooses another."""
    if args.model or not (args.output.is_file() and args.output.stat().st_size):
        return None
    with closing(Review.open(args.output, read_only=True)) as review:
        earlier = EARLIER_MODELS.get(review.model.digest) if review.model else None
    if earlier:
        notice(f"{args.output} keeps the earlier default model. Open it to recode with the new one.")
    return earlier


def _rows(tasks: tuple[Task, ...], cohort: Cohort, predictions: Iterable[Prediction]) -> Iterator[list[Cell]]:
    header: list[Cell] = ["case_id", "report_id", "position"]
    header += [f"{task.name}{suffix}" for task in tasks for suffix in ("", "_probability")]
    header += [f"{task.name}{suffix}" for task in tasks for suffix in ("_name", "_flag")]
    for number, (case, prediction) in enumerate(zip(cohort, predictions, strict=True)):
        if number == 0:  # Only now, so that a refusal leaves nothing on stdout.
            yield [*header, "warning"]
        warnings = prediction.warnings
        for index, (report, answers) in enumerate(zip(case.reports, prediction.answers, strict=True)):
            row: list[Cell] = [case.id, report.id, index + 1]
            notes: list[Cell] = []
            for task in tasks:
                answer = answers[task.name]
                row += [answer.label, round(answer.probability, 6)]
                notes += [task.label_names.get(answer.label, ""), answer.flag]
            yield [*row, *notes, warnings[index]]


def _fill_workspace(predictor: "Predictor", cohort: Cohort, args: argparse.Namespace) -> None:
    """The same command goes on where an interrupted one stopped."""
    with closing(Review.resume_or_create(args.output, cohort)) as review:
        review.set_model(predictor.info, args.model)
        review.set_place({**review.place, "hints": hints_as_json(model_hints(args))})
        pending = review.pending()
        with progress_bar("Coding", "cases") as progress:
            summaries = (prediction.summary() for prediction in predictor.predict_all(pending, progress))
            while batch := list(islice(summaries, _CASES_A_COMMIT)):
                review.add_summaries(batch)
    notice(f"Coded {len(pending):,} of {len(cohort):,} cases. Review them with `casescope {args.output}`.")
