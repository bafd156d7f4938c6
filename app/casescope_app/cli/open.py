"""`casescope [open]`: the window."""

import argparse

from casescope.errors import CaseScopeError, InputError
from casescope.model_source import ModelSource
from casescope_app.cli.inputs import add_input_arguments, read_options
from casescope_app.cli.models import add_model_arguments, model_source
from casescope_app.qt_libraries import lacks_display, missing_libraries_message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser, required=False)
    add_model_arguments(parser, default_device=None)


def run(args: argparse.Namespace) -> None:
    for path in (args.input, args.model):
        if path is not None and not path.exists():
            raise InputError(f"{path} does not exist. `casescope --help` lists the commands.")
    if message := missing_libraries_message():
        raise CaseScopeError(message)
    if lacks_display():
        raise CaseScopeError(
            "There is no display for the window. `casescope --help` lists what works without one."
        )
    from casescope_app.application import run_window

    source = model_source(args)
    run_window(args.input, read_options(args), None if source == ModelSource() else source, args.device)
