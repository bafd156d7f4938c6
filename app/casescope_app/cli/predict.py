"""`casescope predict`: a CSV row for each report, or a workspace to review."""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import TextIO

from casescope.cases import fingerprint
from casescope.errors import CaseScopeError, InputError
from casescope.exports.predictions import NOT_CODED, prediction_header, prediction_rows
from casescope.exports.protection import protect_inputs
from casescope.output import WORKSPACE_SUFFIX, refuse_to_overwrite, replacing, write_csv
from casescope.results import CaseResult
from casescope.workspace.batches import began_with
from casescope.workspace.files import WorkspaceFile
from casescope.workspace.listing import Trait
from casescope.workspace.store import Workspace, pages
from casescope_app.cli.inputs import add_input_arguments, read_options
from casescope_app.cli.models import add_codes_argument, add_model_arguments
from casescope_app.cli.scoring import Job, add_workers_argument, code_waiting_cases, opened_job, use_model
from casescope_app.cli.terminal import add_output_argument, notice, progress_bar, results_stream

_REFUSALS_LISTED = 10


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
    beside = args.output and args.output.parent / f"{args.output.name}.partial"
    refuse_to_overwrite(beside, args.input if args.input.is_file() else None)
    with opened_job(args, with_ranks=True) as job:
        if args.output is not None and args.output.suffix.lower() == WORKSPACE_SUFFIX:
            with closing(_workspace_for(job, args)) as workspace:
                use_model(workspace, job.scorer, job.source)
                code_waiting_cases(workspace, job.scorer, job.processes, _code_on_ranks(job, workspace))
        else:
            _write_table(job, args.output, beside, args.guesses)


def _write_table(job: Job, output: Path | None, beside: Path | None, guesses: bool) -> None:
    tasks, count, done, refused = job.scorer.info.tasks, job.imported.case_count, 0, 0
    with results_stream(output) as stream, progress_bar("Coding", "cases") as progress:
        scored = _after_a_success(job.executor.score(job.scorer, job.imported.cases, count))
        write_csv(stream, [prediction_header(tasks)])  # Only now, so that a refusal leaves stdout empty.
        with _keeping_finished_rows(stream, beside):
            for results in scored:
                write_csv(stream, (row for each in results for row in prediction_rows(tasks, each, guesses)))
                progress(done := done + len(results), count)
                for each in results:
                    if each.refusal and (refused := refused + 1) <= _REFUSALS_LISTED:
                        notice(f"Could not code {each.case_id}: {each.refusal}")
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


def _after_a_success(chunks: Iterator[list[CaseResult]]) -> Iterator[list[CaseResult]]:
    """If the model refuses every case, that is an error."""
    held = []
    for results in chunks:
        held.append(results)
        if not all(each.refusal for each in results):
            return chain(held, chunks)
    raise InputError(held[0][0].refusal)


def _workspace_for(job: Job, args: argparse.Namespace) -> WorkspaceFile:
    """One that began with the same cases is resumed. Any other is refused."""
    if args.output.is_file() and args.output.stat().st_size:
        with closing(WorkspaceFile.open(args.output, read_only=True)) as earlier:
            protect_inputs(earlier, args.import_notes)
            is_resumed = began_with(earlier, job.imported)
        if is_resumed:
            return WorkspaceFile.open(args.output)
    with progress_bar("Storing", "cases") as progress:
        return WorkspaceFile.create(args.output, job.imported, args.input, read_options(args), progress)


def _code_on_ranks(job: Job, workspace: Workspace) -> int:
    """The other ranks cannot reach the workspace, so they code the cases that are still as in the input."""
    if job.ranks is None:
        return 0
    heads = (head for page in pages(workspace.indices(Trait.WAITING)) for head in workspace.case_infos(page))
    waiting = {head.id: head.fingerprint for head in heads}
    job.ranks.only = only = {
        each.id for each in job.imported.cases if waiting.get(each.id) == fingerprint(each.reports)
    }
    cases = (case for case in job.imported.cases if case.id in only)
    return sum(len(workspace.add_results(each)) for each in job.ranks.score(job.scorer, cases, len(only)))
