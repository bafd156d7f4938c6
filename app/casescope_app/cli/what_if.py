"""`casescope what-if`: one change to every case, and what it does to each task."""

import argparse
from dataclasses import replace

from casescope.errors import InputError
from casescope_app.cli.models import add_model_arguments
from casescope_app.cli.results import add_cohort_arguments, open_study, save_figure, write_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the change", "Changes can be combined.").add_argument
    add("--mask", action=argparse.BooleanOptionalAction, help="add or remove the forward mask")
    add(
        "--mute-head",
        type=int,
        action="append",
        default=[],
        metavar="N",
        help="a head to mute, counted from 1; may be repeated",
    )
    add("--keep-last", type=int, metavar="K", help="keep only the last K reports")
    add("--shuffle", action="store_true", help="shuffle each case's reports")
    add("--seed", type=int, default=0, help="the seed of the shuffle (default: 0)")
    add("--at", choices=("first", "last"), help="the report to score (default: last; first for the mask)")
    add_cohort_arguments(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    with open_study(args) as (study, info, cohort):
        if not all(1 <= head <= info.heads for head in args.mute_head):
            raise InputError(f"The model's heads are numbered 1 to {info.heads}.")
        rules = replace(
            info.rules,
            forward_mask=info.forward_mask if args.mask is None else args.mask,
            muted_heads=frozenset(head - 1 for head in args.mute_head),
        )
        result = study.what_if(
            rules=rules, keep_last=args.keep_last, shuffle=args.shuffle, seed=args.seed, at=args.at
        )
    save_figure(args, result.figure)
    write_result(args, result, info, cohort.name)
