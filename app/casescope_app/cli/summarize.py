"""`casescope summarize`: a machine-written line for each report, as CSV."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from casescope.cases import Cohort
from casescope.errors import InputError
from casescope.output import CsvValue, refuse_to_overwrite, write_csv
from casescope.progress import Progress
from casescope.summaries.settings import DEFAULT_BEAMS, MAX_BEAMS
from casescope_app.cli.inputs import add_input_arguments, read_cases
from casescope_app.cli.models import add_device_argument, chosen_device
from casescope_app.cli.options import Once
from casescope_app.cli.terminal import (
    add_output_argument,
    notice,
    progress_bar,
    results_stream,
)

if TYPE_CHECKING:
    from casescope.summaries.summarizer import Summarizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    add_output_argument(parser)
    parser.add_argument(
        "--model",
        action=Once,
        type=Path,
        metavar="FILE",
        help="a summarizer file, in place of the default",
    )
    add_device_argument(parser)
    parser.add_argument(
        "--beams",
        type=int,
        default=DEFAULT_BEAMS,
        metavar="N",
        help="the beam width (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    from casescope.summaries.file import load_summarizer

    if not 1 <= args.beams <= MAX_BEAMS:
        raise InputError(f"--beams must be from 1 to {MAX_BEAMS}.")
    refuse_to_overwrite(args.output, args.input, args.model, args.import_notes)
    refuse_to_overwrite(args.import_notes, args.model)
    summarizer = load_summarizer(args.model, chosen_device(args).name)
    cohort = read_cases(args)
    warnings: Counter[str] = Counter()
    with results_stream(args.output) as stream, progress_bar("Summarizing", "reports") as progress:
        write_csv(stream, _rows(cohort, summarizer, args.beams, warnings, progress))
    for warning, count in warnings.items():
        notice(f"{count:,} of {cohort.report_count:,} reports: {warning}")
    notice(f"The summaries are machine-written. {summarizer.card.note}".strip())


def _rows(
    cohort: Cohort, summarizer: "Summarizer", beams: int, warnings: Counter[str], progress: Progress
) -> Iterator[tuple[CsvValue, ...]]:
    yield "case_id", "report_id", "summary", "perplexity"
    total = cohort.report_count
    reports = ((case.id, report) for case in cohort for report in case.reports)
    for done, (case_id, report) in enumerate(reports, 1):
        summary = summarizer.summarize(report.text, beams)
        warnings.update(summary.warnings)
        if summary.lines:
            yield case_id, report.id, summary.lines[0].text, round(summary.lines[0].perplexity, 6)
        else:
            yield case_id, report.id, "", None
        progress(done, total)
