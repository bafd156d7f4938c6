"""`casescope what-if`: one change to every case, and what it does to each task."""

import argparse

from casescope_app.cli.models import add_model_arguments, add_rule_arguments, given_rules
from casescope_app.cli.results import add_cohort_arguments, open_study, save_figure, write_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = add_rule_arguments(parser).add_argument
    add("--keep-last", type=int, metavar="K", help="keep only the last K reports")
    add("--shuffle", action="store_true", help="shuffle each case's reports")
    add("--seed", type=int, default=0, help="the seed of the shuffle (default: 0)")
    add("--at", choices=("first", "last"), help="the report to score (default: last; first for the mask)")
    add_cohort_arguments(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    with open_study(args) as (study, info, cohort):
        rules = given_rules(args, info)
        result = study.what_if(
            rules=rules, keep_last=args.keep_last, shuffle=args.shuffle, seed=args.seed, at=args.at
        )
    save_figure(args, result.figure)
    write_result(args, result, info, cohort.name)
