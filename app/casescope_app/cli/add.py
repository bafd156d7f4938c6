"""`casescope add`: another batch of reports for a workspace, coded by the workspace's own model."""

import argparse
from contextlib import closing
from pathlib import Path

from casescope.errors import InputError
from casescope.exports.protection import protect_inputs
from casescope.output import WORKSPACE_SUFFIX
from casescope.wording import counted
from casescope.workspace.batches import add_batch, record_arrival, take_back
from casescope.workspace.choices import remembered_options
from casescope.workspace.files import WorkspaceFile
from casescope_app.cli import scoring
from casescope_app.cli.inputs import add_input_arguments, naming_flags, read_options, read_reports
from casescope_app.cli.models import add_codes_argument, add_model_arguments
from casescope_app.cli.terminal import notice, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "workspace", type=Path, metavar="WORKSPACE", help="a .casescope file; created if it does not exist"
    )
    add_input_arguments(parser, required=False)
    parser.add_argument(
        "--take-back", action="store_true", help="remove the latest batch instead of adding one"
    )
    parser.add_argument("--recode", action="store_true", help="also code what an earlier default model coded")
    add_codes_argument(parser)
    scoring.add_workers_argument(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.workspace.suffix.lower() != WORKSPACE_SUFFIX:
        raise InputError(f"Name the workspace first: `casescope add WORKSPACE{WORKSPACE_SUFFIX} INPUT`.")
    if (args.take_back and args.input) or not (args.take_back or args.input or args.recode):
        raise InputError("Give either an INPUT to add, or --take-back.")
    if args.input and not (args.workspace.exists() and args.workspace.stat().st_size):
        _create(args)
        return
    with scoring.started_processes(args) as processes, closing(_open(args.workspace)) as workspace:
        protect_inputs(workspace, args.import_notes)
        # First, so that a missing model refuses the command before anything has changed.
        scorer, source = scoring.open_own_scorer(workspace, args)
        processes.open_model(source, scorer)
        with progress_bar("Storing", "cases") as progress:
            if args.take_back:
                batch = take_back(workspace, progress)
                notice(f"Removed batch {batch.number}, {batch.name}: {counted(batch.reports, 'report')}.")
            elif args.input:
                options = read_options(args, by_tumour=scorer.info.by_tumour)
                options = remembered_options(workspace, args.input, options) or options
                imported = read_reports(args, options, to_add=True)
                with naming_flags():
                    notice(f"{add_batch(workspace, imported, args.input, options, progress).headline()}.")
        scoring.use_model(workspace, scorer, source)
        scoring.code_waiting_cases(workspace, scorer, processes, recodes=args.recode)


def _open(path: Path) -> WorkspaceFile:
    with progress_bar("Opening", "cases") as progress:
        return WorkspaceFile.open(path, progress)


def _create(args: argparse.Namespace) -> None:
    with scoring.opened_job(args) as job:
        with progress_bar("Storing", "cases") as progress:
            workspace = WorkspaceFile.create(
                args.workspace, job.imported, args.input, read_options(args), progress
            )
        with closing(workspace):
            record_arrival(workspace, workspace.batches()[0])
            notice(f"Created {args.workspace}.")
            scoring.use_model(workspace, job.scorer, job.source)
            scoring.code_waiting_cases(workspace, job.scorer, job.processes)
