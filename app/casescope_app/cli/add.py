"""`casescope add`: another batch of reports for a workspace, coded by the workspace's own model."""

import argparse
from contextlib import closing
from pathlib import Path

from casescope.checkpoints.source import ModelSource
from casescope.errors import InputError
from casescope.exports.protection import protect_inputs
from casescope.output import WORKSPACE_SUFFIX
from casescope.readers.imported import counted
from casescope.workspace.batches import add_batch, record_arrival, take_back
from casescope.workspace.choices import remembered_options
from casescope.workspace.files import WorkspaceFile
from casescope_app.cli.inputs import add_input_arguments, naming_flags, read_options, read_reports
from casescope_app.cli.models import (
    add_codes_argument,
    add_model_arguments,
    model_hints,
    open_engine,
    protect_model_files,
)
from casescope_app.cli.terminal import notice, progress_bar
from casescope_app.cli.workspaces import code_waiting_cases, open_own_engine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "workspace", type=Path, metavar="WORKSPACE", help="a .casescope file; created if it does not exist"
    )
    add_input_arguments(parser, required=False)
    parser.add_argument(
        "--take-back", action="store_true", help="remove the latest batch instead of adding one"
    )
    add_codes_argument(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.workspace.suffix.lower() != WORKSPACE_SUFFIX:
        raise InputError(f"Name the workspace first: `casescope add WORKSPACE{WORKSPACE_SUFFIX} INPUT`.")
    if args.take_back == (args.input is not None):
        raise InputError("Give either an INPUT to add, or --take-back.")
    protect_model_files(args, args.import_notes)
    if args.input and not (args.workspace.exists() and args.workspace.stat().st_size):
        _create(args)
        return
    with progress_bar("Opening", "cases") as progress:
        workspace = WorkspaceFile.open(args.workspace, progress)
    with closing(workspace):
        protect_inputs(workspace, args.import_notes)
        # First, so that a missing model refuses the command before anything has changed.
        engine, source = open_own_engine(workspace, args)
        with progress_bar("Storing", "cases") as progress:
            if args.take_back:
                batch = take_back(workspace, progress)
                notice(f"Removed batch {batch.number}, {batch.name}: {counted(batch.reports, 'report')}.")
            else:
                options = read_options(args, by_tumour=engine.info.by_tumour)
                options = remembered_options(workspace, args.input, options) or options
                imported = read_reports(args, options, to_add=True)
                with naming_flags():
                    notice(f"{add_batch(workspace, imported, args.input, options, progress).headline()}.")
        code_waiting_cases(workspace, engine, source)


def _create(args: argparse.Namespace) -> None:
    source = ModelSource(args.model, model_hints(args))
    engine = open_engine(args, source)
    options = read_options(args, by_tumour=engine.info.by_tumour)
    imported = read_reports(args, options)
    with progress_bar("Storing", "cases") as progress:
        workspace = WorkspaceFile.create(args.workspace, imported, args.input, options, progress)
    with closing(workspace):
        record_arrival(workspace, workspace.batches()[0])
        notice(f"Created {args.workspace}.")
        code_waiting_cases(workspace, engine, source)
