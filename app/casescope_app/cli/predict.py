"""`casescope predict`: a CSV row for each report, or a workspace to review."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from typing import TYPE_CHECKING

from casescope.cases import Case
from casescope.checkpoints.source import ModelSource
from casescope.errors import InputError
from casescope.exports.protection import protect_inputs
from casescope.model_info import Task
from casescope.output import WORKSPACE_SUFFIX, Cell, write_csv
from casescope.progress import Progress
from casescope.readers.imported import Import
from casescope.results import Prediction, Refusal
from casescope.scoring.run import code_cases
from casescope.workspace.files import WorkspaceFile
from casescope_app.cli.inputs import add_input_arguments, read_options
from casescope_app.cli.models import (
    add_codes_argument,
    add_model_arguments,
    model_hints,
    open_engine,
    open_engine_and_input,
)
from casescope_app.cli.terminal import add_output_argument, notice, progress_bar, results_stream
from casescope_app.cli.workspaces import code_waiting_cases

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine

NOT_CODED = "not coded"
_REFUSALS_LISTED = 10
_Result = tuple[Case, Prediction | Refusal]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_argument(
        parser, f"write CSV here, not to stdout; a name that ends in {WORKSPACE_SUFFIX} makes a workspace"
    )
    add_codes_argument(parser)
    add_input_arguments(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.output is not None and args.output.suffix.lower() == WORKSPACE_SUFFIX:
        _fill_workspace(args)
        return
    engine, imported = open_engine_and_input(args)
    with results_stream(args.output) as stream, progress_bar("Coding", "cases") as progress:
        write_csv(stream, _rows(engine.info.tasks, _results(engine, imported, progress)))


def _results(engine: "Engine", imported: Import, progress: Progress) -> Iterator[_Result]:
    """If the model refuses every case, that is an error, and nothing is yielded."""
    done, refused = 0, 0
    for step in _after_a_success(code_cases(engine, imported.cases)):
        progress(done := done + len(step), imported.case_count)
        for case, result in step:
            if isinstance(result, Refusal) and (refused := refused + 1) <= _REFUSALS_LISTED:
                notice(f"Could not code {case.id}: {result.reason}")
            yield case, result
    if refused:
        notice(f"{refused:,} of {done:,} cases could not be coded. Their rows are flagged “{NOT_CODED}”.")


def _after_a_success(steps: Iterator[list[_Result]]) -> Iterator[list[_Result]]:
    held = []
    for step in steps:
        held.append(step)
        if any(isinstance(result, Prediction) for _, result in step):
            return chain(held, steps)
    first = held[0][0][1]
    assert isinstance(first, Refusal)
    raise InputError(first.reason)


def _rows(tasks: tuple[Task, ...], results: Iterable[_Result]) -> Iterator[list[Cell]]:
    header: list[Cell] = ["case_id", "report_id", "position"]
    header += [f"{task.name}{suffix}" for task in tasks for suffix in ("", "_probability")]
    header += [f"{task.name}{suffix}" for task in tasks for suffix in ("_name", "_flag")]
    for number, (case, result) in enumerate(results):
        if number == 0:  # Only now, so that a refusal leaves nothing on stdout.
            yield [*header, "warning"]
        for position, (report, cells) in enumerate(
            zip(case.reports, _cells(tasks, case, result), strict=True), 1
        ):
            yield [case.id, report.id, position, *cells]


def _cells(tasks: tuple[Task, ...], case: Case, result: Prediction | Refusal) -> Iterator[list[Cell]]:
    if isinstance(result, Refusal):
        cells: list[Cell] = [*[""] * 2 * len(tasks), *["", NOT_CODED] * len(tasks), result.reason]
        yield from [cells] * len(case.reports)
        return
    for answers, warning in zip(result.answers, result.warnings, strict=True):
        codes: list[Cell] = []
        notes: list[Cell] = []
        for task in tasks:
            answer = answers[task.name]
            codes += [answer.label, round(answer.probability, 6)]
            notes += [task.label_names.get(answer.label, ""), answer.flag]
        yield [*codes, *notes, warning]


def _fill_workspace(args: argparse.Namespace) -> None:
    """One that holds the same cases is resumed. Any other is replaced, unless it has a history."""
    source, workspace = ModelSource(args.model, model_hints(args)), None
    with ExitStack() as opened:
        if args.output.is_file() and args.output.stat().st_size:
            workspace = opened.enter_context(closing(WorkspaceFile.open(args.output, read_only=True)))
            protect_inputs(workspace, args.import_notes)
        keeps_model = workspace is not None and not args.model and workspace.model_source.earlier_default
        own = workspace.model_source if workspace and keeps_model else source
        engine, imported = open_engine_and_input(args, own)
        is_resumed = workspace is not None and workspace.holds(imported)
    if is_resumed:
        if keeps_model:
            notice(f"{args.output} keeps the earlier default model. Open it to recode with the new one.")
        with closing(WorkspaceFile.open(args.output)) as resumed:
            code_waiting_cases(resumed, engine, own)
        return
    if keeps_model:
        engine = open_engine(args, source)
    with progress_bar("Storing", "cases") as progress:
        created = WorkspaceFile.create(args.output, imported, args.input, read_options(args), progress)
    with closing(created):
        if workspace:
            notice(f"Replaced the unreviewed cases of {args.output}. `casescope add` keeps earlier ones.")
        code_waiting_cases(created, engine, source)
