"""`casescope explain`: a line of JSON for each case."""

import argparse
from dataclasses import replace
from functools import partial
from itertools import chain

from casescope.cases import Case, Cohort
from casescope.display.figures import Figure
from casescope.errors import InputError
from casescope.explain.figures import VIEWS
from casescope.pipeline.scorer import Inline, Scorer, Stages
from casescope_app.cli.inputs import add_input_arguments
from casescope_app.cli.models import add_model_arguments, add_rule_arguments, given_rules
from casescope_app.cli.results import add_figure_arguments, check_figure, save_figure
from casescope_app.cli.scoring import add_workers_argument, opened_job
from casescope_app.cli.terminal import add_output_argument, progress_bar, results_stream


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_argument(parser)
    parser.add_argument("--case", action="append", metavar="ID", help="only this case; may be repeated")
    parser.add_argument(
        "--task", metavar="T", help="draw the words' evidence for this task, not the attention"
    )
    parser.add_argument(
        "--report", type=int, metavar="N", help="the report to draw, from 1 (default: the last)"
    )
    parser.add_argument(
        "--view", choices=VIEWS, help="draw the scores before the softmax, or a what-if's effect"
    )
    parser.add_argument("--head", metavar="N|each", help="the head to draw, from 1 (default: their mean)")
    add_rule_arguments(parser)
    add_figure_arguments(parser)
    add_input_arguments(parser)
    add_workers_argument(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.figure and len(args.case or ()) != 1:
        raise InputError("A figure shows one case. Name it with --case.")
    if not args.figure and (args.task or args.view or args.head or args.report is not None):
        raise InputError("--task, --report, --view and --head choose what to draw, so they need --figure.")
    check_figure(args)
    with opened_job(args, Stages(explains=True, in_full=False)) as job:
        cases, count = job.imported.cases, job.imported.case_count
        scorer = replace(
            job.scorer, stages=replace(job.scorer.stages, rules=given_rules(args, job.scorer.info))
        )
        if args.case:
            found = Cohort(job.imported.name, tuple(case for case in cases if case.id in args.case))
            cases, count = list(map(found.case, args.case)), len(args.case)
            save_figure(args, partial(_figure, scorer, found.cases[0], args))
        with results_stream(args.output) as stream, progress_bar("Explaining", "cases") as progress:
            results = chain.from_iterable(
                (Inline() if scorer.stages.rules else job.executor).score(scorer, cases, count)
            )
            for done, result in enumerate(results, 1):
                if result.refusal:
                    raise InputError(result.refusal)
                print(result.explanation, file=stream)
                progress(done, count)


def _figure(scorer: Scorer, case: Case, args: argparse.Namespace) -> Figure:
    from casescope.api.models import Predictor

    model, rules = Predictor(scorer.engine), scorer.stages.rules
    if args.report is not None and not 1 <= args.report <= len(case.reports):
        raise InputError(f"The reports of case {case.id} are numbered 1 to {len(case.reports)}.")
    if args.task:
        return model.evidence_figure(case, args.task, report=(args.report or 0) - 1, rules=rules)
    if args.head not in (None, "each", *(str(head + 1) for head in range(model.info.heads))):
        raise InputError(f"The model's heads are numbered 1 to {model.info.heads}.")
    head = args.head if args.head in (None, "each") else int(args.head) - 1
    return model.attention_figure(case, head=head, rules=rules, view=args.view or "attention")
