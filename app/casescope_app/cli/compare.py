"""`casescope compare`: two models on the same cases."""

import argparse
from functools import partial
from pathlib import Path

from casescope.errors import InputError
from casescope.model_source import ModelHints, ModelSource
from casescope_app.cli.models import (
    add_device_argument,
    add_hint_arguments,
    open_scorer,
    read_for,
    with_class_names,
)
from casescope_app.cli.options import add_options, given
from casescope_app.cli.results import (
    add_cohort_arguments,
    check_figure,
    cohort_of_split,
    save_figure,
    write_result,
)
from casescope_app.cli.terminal import notice, progress_bar

_PREFIXES = ("first-", "second-")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cohort_arguments(parser)
    twice = "give it twice for two models, or once to compare the default model with this one"
    add = parser.add_argument
    add("--model", dest="models", action="append", required=True, type=Path, metavar="PATH", help=twice)
    parser.set_defaults(model=None)
    add_device_argument(parser)
    add_hint_arguments(parser)
    own = "Each of those flags also exists as --first-… and --second-…, for one model alone."
    for prefix in _PREFIXES:
        group = parser.add_argument_group(description=own if prefix == "first-" else None)
        add_options(group, ModelHints, prefix=prefix)
        for action in group._group_actions:
            action.help = argparse.SUPPRESS


def run(args: argparse.Namespace) -> None:
    from casescope.api.cohorts import compare
    from casescope.api.models import Predictor

    if len(args.models) > 2:
        raise InputError(f"`compare` takes two models, not {len(args.models)}.")
    check_figure(args)
    sources = map(partial(_source, args), [None, *args.models][-2:], _PREFIXES)
    first, second = (Predictor(open_scorer(args, source)[0].engine) for source in sources)
    cohort = with_class_names(read_for(args, first.info, second.info), first.info, second.info)
    with progress_bar("Predicting", "cases") as progress:
        result = compare(first, second, cohort_of_split(cohort, args.split), progress=progress)
    for sentence in result.notices:
        notice(sentence)
    save_figure(args, result.figure)
    write_result(args, result, None, cohort.name)


def _source(args: argparse.Namespace, path: Path | None, prefix: str) -> ModelSource:
    """The shared flags are for checkpoints. Our own files record everything."""
    from casescope.checkpoints.container import is_ours

    is_checkpoint = path is not None and not (path.is_file() and is_ours(path))
    shared = given(args, ModelHints) if is_checkpoint else {}
    return ModelSource(path, ModelHints(**shared | given(args, ModelHints, prefix)))
