"""`casescope study QUESTION`: a question about how the model works on a cohort."""

import argparse
from functools import partial

from casescope.display.result import Result
from casescope.errors import InputError
from casescope.studies.ablation import MEASURES, RULE_OF
from casescope.studies.phrases import MOST_CASES
from casescope.studies.similar import USUAL_COUNT
from casescope_app.cli.models import add_model_arguments
from casescope_app.cli.results import add_cohort_arguments, open_study, save_figure, write_result

_QUESTIONS = {
    "heads": "where each head attends, compared with uniform attention",
    "ablation": "what muting, flattening or isolating each head does to each task",
    "reports-seen": "accuracy against the number of reports seen",
    "leave-out": "attention and contribution against the effect of leaving each report out",
    "phrases": "a class's strongest phrases",
    "similar": "the cases most like one case",
}
_DRAWN = {"ablation": ["measure"], "reports-seen": ["task"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    questions, parsers = parser.add_subparsers(dest="question", metavar="QUESTION", required=True), {}
    for name, summary in _QUESTIONS.items():
        parsers[name] = questions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_cohort_arguments(parsers[name], figure=name != "similar")
    parsers["reports-seen"].add_argument("--task", metavar="T", help="draw only this task")
    add = parsers["ablation"].add_argument
    add("--how", choices=RULE_OF, default="mute", help="flatten makes a head uniform, isolate self-only")
    add("--all-but-one", action="store_true", help="change every other head instead")
    add("--measure", choices=MEASURES, default="accuracy", help="what the figure shows")
    add = parsers["leave-out"].add_argument
    add("--case", metavar="ID", help="only this case, report by report")
    add("--task", metavar="T", help="with --case, the task")
    add = parsers["phrases"].add_argument
    add("--task", required=True, metavar="T")
    add("--label", required=True, metavar="CLASS")
    most = "how many cases to read (default: %(default)s)"
    add("--most-cases", type=int, default=MOST_CASES, metavar="N", help=most)
    add = parsers["similar"].add_argument
    add("--case", required=True, metavar="ID")
    add("--task", required=True, metavar="T", help="the task whose answers and labels are listed")
    add("--count", type=int, default=USUAL_COUNT, metavar="N", help="default: %(default)s")
    for each in parsers.values():
        add_model_arguments(each)


def run(args: argparse.Namespace) -> None:
    if args.question == "leave-out" and (args.case is None) != (args.task is None):
        raise InputError("Give both --case and --task for one case, or neither for the cohort.")
    with open_study(args) as (study, info, cohort):
        result: Result
        match args.question:
            case "heads":
                result = study.head_statistics()
            case "ablation":
                result = study.head_ablation(args.how, all_but_one=args.all_but_one)
            case "reports-seen":
                result = study.reports_seen()
            case "leave-out" if args.case is None:
                result = study.leave_out()
            case "leave-out":
                result = study.leave_out_of(cohort.case(args.case), args.task)
            case "phrases":
                result = study.phrases(args.task, args.label, most_cases=args.most_cases)
            case _:
                result = study.similar(cohort.case(args.case), args.task, count=args.count)
    drawn = [getattr(args, name) for name in _DRAWN.get(args.question, ())]
    save_figure(args, partial(result.figure, *drawn))
    write_result(args, result, info, cohort.name)
