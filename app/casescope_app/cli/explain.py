"""`casescope explain`: a line of JSON for each case."""

import argparse
from functools import partial
from itertools import chain

from casescope.cases import Case, Cohort
from casescope.display.figures import Figure
from casescope.errors import InputError
from casescope.pipeline.scorer import Scorer, Stages
from casescope_app.cli.inputs import add_input_arguments
from casescope_app.cli.models import add_model_arguments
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
    add_figure_arguments(parser)
    add_input_arguments(parser)
    add_workers_argument(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.figure and len(args.case or ()) != 1:
        raise InputError("A figure shows one case. Name it with --case.")
    if not args.figure and (args.task or args.report is not None):
        raise InputError("--task and --report choose what to draw, so they need --figure.")
    check_figure(args)
    with opened_job(args, Stages(explains=True, in_full=False)) as job:
        cases, count = job.imported.cases, job.imported.case_count
        if args.case:
            found = Cohort(job.imported.name, tuple(case for case in cases if case.id in args.case))
            cases, count = list(map(found.case, args.case)), len(args.case)
            save_figure(args, partial(_figure, job.scorer, found.cases[0], args.task, args.report))
        with results_stream(args.output) as stream, progress_bar("Explaining", "cases") as progress:
            results = chain.from_iterable(job.executor.score(job.scorer, cases, count))
            for done, result in enumerate(results, 1):
                if result.refusal:
                    raise InputError(result.refusal)
                print(result.explanation, file=stream)
                progress(done, count)


def _figure(scorer: Scorer, case: Case, task: str | None, report: int | None) -> Figure:
    from casescope.api.models import Predictor

    if report is not None and not 1 <= report <= len(case.reports):
        raise InputError(f"The reports of case {case.id} are numbered 1 to {len(case.reports)}.")
    if task is None:
        return Predictor(scorer.engine).attention_figure(case)
    return Predictor(scorer.engine).evidence_figure(case, task, report=(report or 0) - 1)
