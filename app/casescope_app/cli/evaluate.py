"""`casescope evaluate`: the model's answers scored against the input's labels."""

import argparse
from functools import partial
from itertools import count

from casescope.api.evaluating import evaluate_stream
from casescope.errors import InputError
from casescope.evaluation.report import FIGURES
from casescope.pipeline.scorer import Stages
from casescope.wording import counted
from casescope_app.cli.models import add_model_arguments, with_class_names
from casescope_app.cli.results import add_cohort_arguments, check_figure, of_split, save_figure, write_result
from casescope_app.cli.scoring import add_workers_argument, opened_job
from casescope_app.cli.terminal import notice, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cohort_arguments(parser)
    parser.add_argument(
        "--by", metavar="COLUMN", help="also score each value of a column, `reports` or `length`"
    )
    parser.add_argument("--task", metavar="T", help="also list this task's classes, and use it for --figure")
    parser.add_argument(
        "--kind", choices=FIGURES, help="the figure (default: confusion or, with --by, slices)"
    )
    add_workers_argument(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    check_figure(args)
    with (
        opened_job(args, Stages(second_opinions=False, in_full=False)) as job,
        progress_bar("Predicting", "cases") as progress,
    ):
        info, imported = job.scorer.info, job.imported
        if args.task is not None:
            info.task(args.task)
        elif args.figure and len(info.tasks) > 1:
            raise InputError("A figure shows one task. Name it with --task.")
        # Class numbers come only with embeddings, which are in memory anyway.
        cases = imported.cases if info.encoder else with_class_names(imported, info)
        seen = count()
        chosen = (case for case, _ in zip(of_split(imported.name, cases, args.split), seen, strict=False))
        source = imported.name, imported.columns.names, chosen, imported.case_count
        result = evaluate_stream(job.scorer, job.executor, *source, args.by, progress)
    if left_out := next(seen) - result.cases:
        notice(f"Left out for having no label: {counted(left_out, 'case')}.")
    if unlabelled := [task.name for task in info.tasks if task.name not in result.tasks]:
        notice(f"No labels for: {', '.join(unlabelled)}.")
    classes = "" if args.task is None else f"\n\n{args.task}\n{result.class_table(args.task)}"
    save_figure(args, partial(result.figure, args.task, args.kind or ("slices" if args.by else "confusion")))
    write_result(args, result, info, imported.name, classes)
