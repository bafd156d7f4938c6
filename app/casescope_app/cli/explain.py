"""`casescope explain`: a line of JSON for each case."""

import argparse
import json
from typing import Any

from casescope.cases import Case
from casescope.explain.contributions import contributions
from casescope.results import Prediction
from casescope_app.cli.inputs import add_input_arguments
from casescope_app.cli.models import add_model_arguments, open_predictor_and_cases
from casescope_app.cli.terminal import add_output_argument, progress_bar, results_stream


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_argument(parser)
    parser.add_argument("--case", action="append", metavar="ID", help="only this case; may be repeated")
    add_input_arguments(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    predictor, cohort = open_predictor_and_cases(args)
    cases = [cohort.case(case_id) for case_id in args.case] if args.case else cohort.cases
    with results_stream(args.output) as stream, progress_bar("Explaining", "cases") as progress:
        for case, prediction in zip(cases, predictor.predict_all(cases, progress), strict=True):
            print(json.dumps(_record(case, prediction)), file=stream)


def _record(case: Case, prediction: Prediction) -> dict[str, Any]:
    splits = {task: contributions(prediction, task) for task in prediction.logits}
    record = {
        "case_id": case.id,
        "rows": [report.row for report in case.reports],
        "labels": {task: classifier.task.labels for task, classifier in prediction.classifiers.items()},
        "attention": prediction.attention.tolist(),
        "logits": {task: logits.tolist() for task, logits in prediction.logits.items()},
        "contributions": {task: split.by_report.tolist() for task, split in splits.items()},
        "bias": {task: split.bias.tolist() for task, split in splits.items()},
        "warnings": prediction.warnings,
    }
    if prediction.ntask_logits is not None:
        record["ntask_logits"] = prediction.ntask_logits.tolist()
    return record
