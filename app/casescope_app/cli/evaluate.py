"""`casescope evaluate`: the model's answers scored against the input's labels."""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from casescope.cases import Case, Cohort
from casescope.errors import InputError
from casescope.evaluation import Scores, TaskEvaluation, count_cases, evaluate
from casescope.model_info import ModelInfo
from casescope_app.cli.inputs import add_input_arguments
from casescope_app.cli.models import add_model_arguments, open_predictor_and_cases
from casescope_app.cli.terminal import add_output_argument, notice, progress_bar, results_stream

_HEADER = ("Task", "Scored", "Accuracy (95% interval)", "Macro F1 (95% interval)", "Calibration error")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--split", metavar="S", help="score only this split: train, val or test")
    parser.add_argument("--json", action="store_true", help="write JSON, not a table")
    add_output_argument(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    predictor, cohort = open_predictor_and_cases(args)
    info = predictor.info
    cases = _labelled(_of_split(cohort, args.split), info, cohort.name)
    with results_stream(args.output) as stream:
        with progress_bar("Predicting", "cases") as progress:
            summaries = [prediction.summary() for prediction in predictor.predict_all(cases, progress)]
        labels = [case.labels for case in cases]
        evaluations = [evaluate(task, summaries, labels) for task in info.tasks]
        evaluations = [each for each in evaluations if each.labelled or each.notes]
        if args.json:
            report = {
                "model": info.name,
                "model_digest": info.digest,
                "input": cohort.name,
                "split": args.split,
                "cases": len(cases),
                "tasks": {each.task.name: _task_json(each) for each in evaluations},
            }
            print(json.dumps(report, ensure_ascii=False), file=stream)
        else:
            print(f"{info.name} on {count_cases(len(cases))} of {cohort.name}\n", file=stream)
            print(*_table(evaluations), sep="\n", file=stream)
            if remarks := list(_remarks(evaluations)):
                print("", *remarks, sep="\n", file=stream)


def _of_split(cohort: Cohort, split: str | None) -> Sequence[Case]:
    splits = sorted({case.split for case in cohort} - {""})
    if split is None:
        if "train" in splits:
            notice("This includes training cases, which flatter a model. --split test leaves them out.")
        return cohort.cases
    if split not in splits:
        remedy = f"Its splits are {', '.join(splits)}." if splits else "It has none, so leave out --split."
        raise InputError(f"{cohort.name} has no split {split!r}. {remedy}")
    return [case for case in cohort if case.split == split]


def _labelled(cases: Sequence[Case], info: ModelInfo, source: str) -> list[Case]:
    tasks = [task.name for task in info.tasks]
    labelled = [case for case in cases if any(map(case.labels.get, tasks))]
    if not labelled:
        raise InputError(
            f"{source} has no labels to score against. Add a column for any of the model's tasks: "
            f"{', '.join(tasks)}."
        )
    if len(labelled) < len(cases):
        notice(f"Left out for having no label: {count_cases(len(cases) - len(labelled))}.")
    if unlabelled := [task for task in tasks if not any(case.labels.get(task) for case in labelled)]:
        notice(f"No labels for: {', '.join(unlabelled)}.")
    return labelled


def _task_json(evaluation: TaskEvaluation) -> dict[str, object]:
    threshold, alone = evaluation.task.threshold, evaluation.without_context
    return {
        "labelled": evaluation.labelled,
        "abstained": len(evaluation.abstained),
        "scored": len(evaluation.scored),
        **_scores_json(evaluation.with_context),
        "without_context": None if alone is None else _scores_json(alone),
        "at_threshold": None if threshold is None else asdict(evaluation.at(threshold)),
        "notes": evaluation.notes,
    }


def _scores_json(scores: Scores | None) -> dict[str, object]:
    return {
        "accuracy": scores and scores.accuracy.value,
        "accuracy_interval": scores and [scores.accuracy.low, scores.accuracy.high],
        "macro_f1": scores and scores.macro_f1.value,
        "macro_f1_interval": scores and [scores.macro_f1.low, scores.macro_f1.high],
        "calibration_error": scores and scores.reliability.error,
    }


def _table(evaluations: Sequence[TaskEvaluation]) -> list[str]:
    rows: list[Sequence[str]] = [_HEADER]
    for each in evaluations:
        texts = each.with_context.texts() if each.with_context else ("-", "-", "-")
        rows.append((each.task.name, f"{len(each.scored):,}", *texts))
        if each.without_context:
            rows.append(("  without context", "", *each.without_context.texts()))
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _remarks(evaluations: Sequence[TaskEvaluation]) -> Iterator[str]:
    for each in evaluations:
        if each.task.threshold is not None:
            point = each.at(each.task.threshold)
            accuracy = "" if point.accuracy is None else f", at {point.accuracy:.1%} accuracy"
            coded = f"codes {point.coverage:.1%} of the cases{accuracy}"
            yield f"{each.task.name}: The model's threshold of {point.threshold:.3f} {coded}."
        yield from (f"{each.task.name}: {note}" for note in each.notes)
