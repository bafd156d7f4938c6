"""`casescope export`: hands on what a workspace holds. It works while a window has the workspace open."""

import argparse
from contextlib import closing
from pathlib import Path

from casescope.checkpoints.hints import ModelHints
from casescope.errors import InputError, ModelError
from casescope.exports import export_cases, export_history
from casescope.exports.tables import case_rows, history_rows
from casescope.model_info import SITE_TASK
from casescope.oncology.codes import CodeBook
from casescope.output import write_csv
from casescope.results import WordEvidence
from casescope.review.review import Review
from casescope_app.cli.models import add_device_argument, add_hint_arguments, model_hints, read_model
from casescope_app.cli.terminal import add_output_argument, notice, refuse_to_overwrite, results_stream
from casescope_resources import EARLIER_MODELS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workspace", type=Path, metavar="WORKSPACE", help="a .casescope file")
    add_output_argument(
        parser,
        ".csv or .xlsx: a row for each case; .xml: the signed-off cases as NAACCR XML; "
        ".pdf: one case with its evidence (default: CSV on stdout)",
    )
    parser.add_argument("--history", action="store_true", help="write the history of decisions instead")
    parser.add_argument("--case", metavar="ID", help="the case of a PDF, or of --history")
    parser.add_argument(
        "--codes", type=Path, metavar="FOLDER", help="SEER's lookup files, for names and checks"
    )
    pdf = parser.add_argument_group("for a PDF")
    pdf.add_argument("--task", help="the task whose evidence shades the words (default: site)")
    pdf.add_argument("--model", type=Path, metavar="PATH", help="the workspace's model, if it has moved")
    add_device_argument(parser)
    add_hint_arguments(parser)


def run(args: argparse.Namespace) -> None:
    refuse_to_overwrite(args.output, args.workspace, args.model)
    with closing(Review.open(args.workspace, read_only=True)) as review:
        if args.codes is not None:
            review.codes = CodeBook.load(args.codes)
        for message in _export(review, args):
            notice(message)


def _export(review: Review, args: argparse.Namespace) -> list[str]:
    index = None if args.case is None else review.index_of(args.case)
    if args.output is not None and args.output.suffix.lower() == ".pdf" and not args.history:
        return _export_pdf(review, index, args)
    if args.task is not None or (index is not None and not args.history):
        raise InputError("--task goes with a .pdf file, and --case with a .pdf file or with --history.")
    if args.output is None:
        with results_stream(None) as stream:
            write_csv(stream, history_rows(review, index) if args.history else case_rows(review))
        return []
    return export_history(review, args.output, index) if args.history else export_cases(review, args.output)


def _export_pdf(review: Review, index: int | None, args: argparse.Namespace) -> list[str]:
    from casescope.exports.pdf import write_case_pdf

    if index is None and len(review.cases) > 1:
        raise InputError(f"A PDF holds one case. Choose it with --case, such as --case {review.cases[0].id}.")
    index = index or 0
    if review.model is None or review.model.encoder is None:
        unshaded = "No model has read this case's words, so none are shaded."
        return [unshaded, *write_case_pdf(review, index, args.output, None)]
    names = [task.name for task in review.model.tasks]
    task = review.model.task(args.task or (SITE_TASK if SITE_TASK in names else names[0]))
    return write_case_pdf(review, index, args.output, _evidence(review, index, task.name, args))


def _evidence(review: Review, index: int, task: str, args: argparse.Namespace) -> WordEvidence:
    remedy = f"Give the model that coded {args.workspace} with --model."
    path = args.model or EARLIER_MODELS.get(review.model.digest if review.model else "", review.model_path)
    if path is not None and not path.exists():
        raise ModelError(f"There is no model at {path}. {remedy}")

    # Only now: these import torch, which takes seconds.
    from casescope.api import Predictor
    from casescope.inference.device import choose_device
    from casescope.inference.engine import Engine

    hints = model_hints(args)
    if args.model is None and hints == ModelHints():
        hints = ModelHints(**review.place.get("hints", {}))
    predictor = Predictor(Engine(read_model(path, hints), choose_device(args.device)))
    if review.model is not None and predictor.info.digest != review.model.digest:
        raise ModelError(f"{path or 'The default model'} is not the model that made these codes. {remedy}")
    return predictor.word_evidence(review.cases[index], task)
