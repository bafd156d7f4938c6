"""`casescope export`: hands on what a workspace holds. It works while a window has the workspace open."""

import argparse
from contextlib import closing, suppress
from pathlib import Path

from casescope.errors import InputError
from casescope.exports import evidence_question, export_cases, export_history
from casescope.exports.case_summary import one_page
from casescope.exports.case_table import CaseTable
from casescope.exports.protection import protect_inputs
from casescope.exports.tables import history_rows
from casescope.oncology.codes import CodeBook
from casescope.output import write_csv
from casescope.workspace.failures import NotWritableError
from casescope.workspace.files import WorkspaceFile
from casescope.workspace.store import Workspace
from casescope_app.cli.models import add_device_argument, add_hint_arguments
from casescope_app.cli.scoring import open_own_scorer
from casescope_app.cli.terminal import add_output_argument, notice, results_stream
from casescope_resources import RETIRED_MODELS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workspace", type=Path, metavar="WORKSPACE", help="a .casescope file")
    add_output_argument(
        parser,
        ".csv or .xlsx: a row for each case; .xml: the signed-off cases as NAACCR XML; "
        ".pdf: one case with its evidence (default: CSV on stdout)",
    )
    parser.add_argument("--history", action="store_true", help="write the history of decisions instead")
    parser.add_argument(
        "--changed", action="store_true", help="for .xml: only what is new or changed since the last export"
    )
    parser.add_argument(
        "--summary", action="store_true", help="write one case's one-page summary, as .pdf or as text"
    )
    parser.add_argument("--case", metavar="ID", help="the case of a PDF, of --summary or of --history")
    parser.add_argument(
        "--codes", type=Path, metavar="FOLDER", help="SEER's lookup files, for names and checks"
    )
    pdf = parser.add_argument_group("for a PDF or a summary")
    pdf.add_argument("--task", help="the task whose evidence shades the words (default: site)")
    pdf.add_argument("--model", type=Path, metavar="PATH", help="the workspace's model, if it has moved")
    add_device_argument(parser)
    add_hint_arguments(parser)


def run(args: argparse.Namespace) -> None:
    suffix = args.output and args.output.suffix.lower()
    with closing(_open(args.workspace, is_recorded=suffix == ".xml" and not args.history)) as review:
        if args.codes is not None:
            review.codes = CodeBook.load(args.codes)
        for message in _export(review, args, suffix):
            notice(message)


def _open(path: Path, *, is_recorded: bool) -> WorkspaceFile:
    """NAACCR XML is recorded in the workspace, if that can be written."""
    with suppress(NotWritableError):
        return WorkspaceFile.open(path, read_only=not is_recorded)
    return WorkspaceFile.open(path, read_only=True)


def _export(review: Workspace, args: argparse.Namespace, suffix: str | None) -> list[str]:
    index = None if args.case is None else review.index_of(args.case)
    if args.changed and (args.history or args.summary or suffix != ".xml"):
        raise InputError("--changed goes with the cases in an .xml file.")
    if args.summary:
        return _export_summary(review, _one_case(review, index), args, suffix)
    if suffix == ".pdf" and not args.history:
        return _export_pdf(review, _one_case(review, index), args)
    if args.task is not None or (index is not None and not args.history):
        raise InputError("--task goes with a .pdf file, and --case with a .pdf file or with --history.")
    if args.output and args.history:
        return export_history(review, args.output, index)
    if args.output:
        return export_cases(review, args.output, only_changed=args.changed)
    with results_stream(None) as stream:
        if args.history:
            write_csv(stream, history_rows(review, index))
        else:
            stream.writelines(CaseTable(review).csv())
    return []


def _one_case(review: Workspace, index: int | None) -> int:
    first = next(iter(review.cases))
    if index is None and len(review.cases) > 1:
        raise InputError(
            f"This export is for one case. Choose it with --case, such as --case {review.cases[first].id}."
        )
    return first if index is None else index


def _export_summary(review: Workspace, index: int, args: argparse.Namespace, suffix: str | None) -> list[str]:
    if args.history or args.task or suffix not in (None, ".pdf", ".txt"):
        raise InputError("--summary writes a .pdf or .txt file, and takes neither --history nor --task.")
    model, tumours = review.model_of(index), None
    if model and model.reads_by_part and model.digest not in RETIRED_MODELS:
        tumours = open_own_scorer(review, args)[0].predict(review.cases[index]).tumours
    page = one_page(review, index, tumours)
    if suffix == ".pdf":
        from casescope.exports.pdf import write_summary_pdf

        return write_summary_pdf(review, page, args.output)
    protect_inputs(review, args.output)
    with results_stream(args.output) as stream:
        stream.write(page.as_text())
    return []


def _export_pdf(review: Workspace, index: int, args: argparse.Namespace) -> list[str]:
    from casescope.exports.pdf import write_case_pdf

    question, evidence = evidence_question(review, index, args.task), None
    if question:
        engine = open_own_scorer(review, args)[0].engine
        from casescope.explain.evidence import word_evidence

        evidence = word_evidence(engine, review.cases[index], question)
    return write_case_pdf(review, index, args.output, evidence)
