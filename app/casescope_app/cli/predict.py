"""`casescope predict`: a CSV row for each report, or a workspace to review."""

import argparse
from contextlib import closing
from functools import partial

from casescope.cases import fingerprint
from casescope.exports.predictions import prediction_header, prediction_rows
from casescope.exports.protection import protect_inputs
from casescope.output import WORKSPACE_SUFFIX
from casescope.pipeline.scorer import Stages
from casescope.workspace.batches import began_with
from casescope.workspace.files import WorkspaceFile
from casescope.workspace.listing import Trait
from casescope.workspace.store import Workspace, pages
from casescope_app.cli.inputs import read_options
from casescope_app.cli.models import add_codes_argument
from casescope_app.cli.scoring import (
    Job,
    add_job_arguments,
    code_waiting_cases,
    opened_job,
    use_model,
    write_rows,
)
from casescope_app.cli.terminal import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(
        parser, f"write CSV here, not to stdout; a name that ends in {WORKSPACE_SUFFIX} makes a workspace"
    )
    guesses = "give the model's own label even where it is withheld or overruled"
    parser.add_argument("--guesses", action="store_true", help=guesses)
    add_codes_argument(parser)


def run(args: argparse.Namespace) -> None:
    is_workspace = args.output is not None and args.output.suffix.lower() == WORKSPACE_SUFFIX
    with opened_job(args, Stages(args.second_opinion, in_full=is_workspace), with_ranks=True) as job:
        if is_workspace:
            with closing(_workspace_for(job, args)) as workspace:
                use_model(workspace, job.scorer, job.source)
                code_waiting_cases(workspace, job.scorer, job.processes, _code_on_ranks(job, workspace))
        else:
            tasks = job.scorer.info.tasks
            rows = partial(prediction_rows, tasks, guesses=args.guesses)
            write_rows(job, args.output, prediction_header(tasks), rows)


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
    only = {each.id for each in job.imported.cases if waiting.get(each.id) == fingerprint(each.reports)}
    job.ranks.only = only
    cases = (case for case in job.imported.cases if case.id in only)
    return sum(len(workspace.add_results(each)) for each in job.ranks.score(job.scorer, cases, len(only)))
