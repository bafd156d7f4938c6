"""`casescope summarize`: a machine-written line for each report, as CSV."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from casescope.errors import InputError
from casescope.output import CsvValue, write_csv
from casescope.summaries.settings import DEFAULT_BEAMS, MAX_BEAMS
from casescope_app.cli.inputs import add_input_arguments, read_cases
from casescope_app.cli.models import add_device_argument, chosen_device
from casescope_app.cli.options import Once
from casescope_app.cli.terminal import add_output_argument, notice, progress_bar, results_stream


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    add_output_argument(parser)
    add_device_argument(parser)
    add = parser.add_argument
    add("--model", action=Once, type=Path, metavar="FILE", help="a summarizer file, in place of the default")
    add("--beams", type=int, default=DEFAULT_BEAMS, metavar="N", help="the beam width (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    from casescope.summaries.file import load_summarizer

    if not 1 <= args.beams <= MAX_BEAMS:
        raise InputError(f"--beams must be from 1 to {MAX_BEAMS}.")
    summarizer = load_summarizer(args.model, chosen_device(args).name)
    cohort = read_cases(args)
    warnings, total = Counter[str](), cohort.report_count

    def rows() -> Iterator[tuple[CsvValue, ...]]:
        yield "case_id", "report_id", "summary", "perplexity"
        reports = ((case.id, report) for case in cohort for report in case.reports)
        for done, (case_id, report) in enumerate(reports, 1):
            summary = summarizer.summarize(report.text, args.beams)
            warnings.update(summary.warnings)
            drafts = ((line.text, round(line.perplexity, 6)) for line in summary.lines)
            yield case_id, report.id, *next(drafts, ("", None))
            progress(done, total)

    with results_stream(args.output) as stream, progress_bar("Summarizing", "reports") as progress:
        write_csv(stream, rows())
    for warning, count in warnings.items():
        notice(f"{count:,} of {total:,} reports: {warning}")
    notice(f"The summaries are machine-written. {summarizer.card.note}".strip())
