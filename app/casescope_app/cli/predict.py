"""`casescope predict`: a CSV row for each report, or a workspace to review."""

import argparse
import io
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from casescope.arrays import Ints
from casescope.cases import Case
from casescope.checkpoints.source import ModelSource
from casescope.errors import CaseScopeError, InputError
from casescope.exports.protection import protect_inputs
from casescope.model_info import ModelInfo, Task
from casescope.output import WORKSPACE_SUFFIX, Cell, refuse_to_overwrite, replacing, write_csv
from casescope.readers.imported import Import
from casescope.results import CaseSummary, Prediction, Refusal
from casescope.scoring.steps import (
    Coded,
    cut_into_steps,
    keep_summaries_as_json,
    step_characters,
    summary_from_json,
)
from casescope.scoring.workers import Workers
from casescope.workspace.batches import began_with
from casescope.workspace.files import WorkspaceFile
from casescope.workspace.store import Workspace, pages
from casescope_app.cli.coding import add_workers_argument, follow, joined_ranks, lead, started_workers
from casescope_app.cli.inputs import add_input_arguments, read_options
from casescope_app.cli.models import (
    add_codes_argument,
    add_model_arguments,
    model_hints,
    open_engine_and_input,
)
from casescope_app.cli.terminal import add_output_argument, notice, progress_bar, results_stream
from casescope_app.cli.workspaces import code_waiting_cases, summarize_with

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine
    from casescope.scoring.ranks import Ranks

NOT_CODED = "not coded"
_REFUSALS_LISTED = 10


class _Rows(NamedTuple):
    """A step, as CSV."""

    text: str
    cases: int
    refusals: list[tuple[str, str]]
    """Each refused case's id, and the reason."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_argument(
        parser, f"write CSV here, not to stdout; a name that ends in {WORKSPACE_SUFFIX} makes a workspace"
    )
    parser.add_argument(
        "--guesses", action="store_true", help="give the model's own label even where the answer is withheld"
    )
    add_codes_argument(parser)
    add_workers_argument(parser)
    add_input_arguments(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    to_workspace = args.output is not None and args.output.suffix.lower() == WORKSPACE_SUFFIX
    with joined_ranks(args) as ranks, started_workers(args) as workers:
        if ranks and ranks.rank:
            follow(
                ranks,
                workers,
                args,
                keep_summaries_as_json if to_workspace else partial(_keep_rows, args.guesses),
            )
        elif to_workspace:
            _fill_workspace(args, workers, ranks)
        else:
            _write_table(args, workers, ranks)


def _write_table(args: argparse.Namespace, workers: Workers, ranks: "Ranks | None") -> None:
    beside = args.output and args.output.parent / f"{args.output.name}.partial"
    refuse_to_overwrite(beside, args.input if args.input.is_file() else None)
    engine, imported = open_engine_and_input(args, workers=workers)
    keep = partial(_keep_rows, args.guesses)
    with results_stream(args.output) as stream, progress_bar("Coding", "cases") as progress:
        if ranks:
            coded: Iterator[_Rows] = map(_Rows._make, lead(ranks, workers, engine, imported, keep))
        else:
            steps = cut_into_steps(imported.cases, step_characters(engine))
            coded = workers.code(engine, steps, imported.case_count, keep)
        coded = _after_a_success(coded)
        write_csv(
            stream, [_header(engine.info.tasks)]
        )  # Only now, so that a refusal leaves nothing on stdout.
        done, refused = 0, 0
        with _keeping_finished_rows(stream, beside):
            for rows in coded:
                stream.write(rows.text)
                progress(done := done + rows.cases, imported.case_count)
                for case_id, reason in rows.refusals:
                    if (refused := refused + 1) <= _REFUSALS_LISTED:
                        notice(f"Could not code {case_id}: {reason}")
    if refused:
        notice(f"{refused:,} of {done:,} cases could not be coded. Their rows are flagged “{NOT_CODED}”.")


@contextmanager
def _keeping_finished_rows(stream: TextIO, beside: Path | None) -> Iterator[None]:
    """An output is whole or untouched, so the rows of a run that is cut short go beside it."""
    try:
        yield
    except (KeyboardInterrupt, CaseScopeError):
        if beside is not None:
            stream.flush()
            with replacing(beside) as temporary:
                shutil.copyfile(stream.name, temporary)
            notice(f"The rows that were finished are in {beside}.")
        raise


def _after_a_success(steps: Iterator[_Rows]) -> Iterator[_Rows]:
    """If the model refuses every case, that is an error."""
    held = []
    for step in steps:
        held.append(step)
        if step.cases > len(step.refusals):
            return chain(held, steps)
    raise InputError(held[0].refusals[0][1])


def _header(tasks: tuple[Task, ...]) -> list[Cell]:
    header: list[Cell] = ["case_id", "report_id", "position"]
    header += [f"{task.name}{suffix}" for task in tasks for suffix in ("", "_probability")]
    header += [f"{task.name}{suffix}" for task in tasks for suffix in ("_name", "_flag")]
    return [*header, "warning"]


def _keep_rows(guesses: bool, info: ModelInfo, coded: Coded) -> _Rows:
    text = io.StringIO()
    for case, result in coded:
        numbered = enumerate(zip(case.reports, _cells(info.tasks, case, result, guesses), strict=True), 1)
        write_csv(text, ([case.id, report.id, position, *cells] for position, (report, cells) in numbered))
    refusals = [(case.id, result.reason) for case, result in coded if isinstance(result, Refusal)]
    return _Rows(text.getvalue(), len(coded), refusals)


def _cells(
    tasks: tuple[Task, ...], case: Case, result: Prediction | Refusal, guesses: bool
) -> Iterator[list[Cell]]:
    if isinstance(result, Refusal):
        cells: list[Cell] = [*[""] * 2 * len(tasks), *["", NOT_CODED] * len(tasks), result.reason]
        yield from [cells] * len(case.reports)
        return
    for answers, warning in zip(result.answers, result.warnings, strict=True):
        codes: list[Cell] = []
        notes: list[Cell] = []
        for task in tasks:
            answer = answers[task.name]
            label = answer.guess if guesses else answer.label
            codes += [label, round(answer.guess_probability, 6) if label else ""]
            notes += [task.label_names.get(label, ""), answer.flag]
        yield [*codes, *notes, warning]


def _fill_workspace(args: argparse.Namespace, workers: Workers, ranks: "Ranks | None") -> None:
    """One that holds the same cases is resumed. Any other is refused."""
    source, workspace = ModelSource(args.model, model_hints(args)), None
    with ExitStack() as opened:
        if args.output.is_file() and args.output.stat().st_size:
            workspace = opened.enter_context(closing(WorkspaceFile.open(args.output, read_only=True)))
            protect_inputs(workspace, args.import_notes)
        keeps_model = workspace is not None and not args.model and workspace.model_source.earlier_default
        own = workspace.model_source if workspace and keeps_model else source
        engine, imported = open_engine_and_input(args, own, None if keeps_model else workers)
        is_resumed = workspace is not None and began_with(workspace, imported)
    summarize = (
        partial(_summarize_on, ranks, workers, imported) if ranks else partial(summarize_with, workers)
    )
    if is_resumed:
        if keeps_model:
            notice(f"{args.output} keeps the earlier default model. Open it to recode with the new one.")
        with closing(WorkspaceFile.open(args.output)) as resumed:
            code_waiting_cases(resumed, engine, own, summarize)
        return
    with progress_bar("Storing", "cases") as progress:
        created = WorkspaceFile.create(args.output, imported, args.input, read_options(args), progress)
    with closing(created):
        code_waiting_cases(created, engine, source, summarize)


def _summarize_on(
    ranks: "Ranks", workers: Workers, imported: Import, engine: "Engine", workspace: Workspace, indices: Ints
) -> Iterator[Iterable[CaseSummary | Refusal]]:
    """The other ranks may be unable to reach the workspace, and take its cases from the input."""
    waiting = [head.id for page in pages(indices) for head in workspace.heads(page)]
    for step in lead(ranks, workers, engine, imported, keep_summaries_as_json, waiting):
        yield map(summary_from_json, step)
