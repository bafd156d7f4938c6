"""`casescope convert`: a checkpoint and what belongs with it, as one CaseScope model file."""

import argparse
from dataclasses import replace
from pathlib import Path

from casescope.errors import InputError
from casescope_app.cli.models import add_hint_arguments, model_source, read_model
from casescope_app.cli.options import Once
from casescope_app.cli.terminal import check_model_output, notice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, nargs="?", metavar="MODEL", help="a case-level checkpoint, or its folder"
    )
    parser.add_argument("--model", action=Once, type=Path, metavar="PATH", help="the same as MODEL")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="the .safetensors to write"
    )
    parser.add_argument("--name", help="the name that the window shows")
    add_hint_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from casescope.checkpoints.model_file import write_model

    if (args.source is None) == (args.model is None):
        raise InputError("Name one model to convert: `casescope convert MODEL -o FILE.safetensors`.")
    check_model_output(args.output)
    model, _ = read_model(replace(model_source(args), path=args.source or args.model))
    write_model(replace(model, name=args.name or model.name), args.output)
    notice(f"Wrote {args.output}.")
