"""What `predict`, `findings` and `facts` share: CSV rows that are written as their cases are coded."""

import argparse
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TextIO

from casescope.errors import CaseScopeError, InputError
from casescope.output import CsvValue, replacing, write_csv
from casescope.results import CaseResult
from casescope_app.cli.inputs import add_input_arguments
from casescope_app.cli.models import add_model_arguments
from casescope_app.cli.scoring import Job, add_workers_argument
from casescope_app.cli.terminal import add_output_argument, notice, progress_bar, results_stream

_Rows = Callable[[CaseResult], Iterable[Sequence[CsvValue]]]
_REFUSALS_LISTED = 10


def add_job_arguments(parser: argparse.ArgumentParser, *output_help: str) -> None:
    add_output_argument(parser, *output_help)
    add_workers_argument(parser)
    add_input_arguments(parser)
    add_model_arguments(parser)


def write_rows(job: Job, output: Path | None, header: Sequence[CsvValue], rows: _Rows) -> None:
    count, done, refused = job.imported.case_count, 0, 0
    with results_stream(output) as stream, progress_bar("Coding", "cases") as progress:
        scored = _after_a_success(job.executor.score(job.scorer, job.imported.cases, count))
        write_csv(stream, [header])  # Only now, so that a refusal leaves stdout empty.
        with _keeping_finished_rows(stream, output and output.with_name(f"{output.name}.partial")):
            for results in scored:
                write_csv(stream, (row for each in results for row in rows(each)))
                progress(done := done + len(results), count)
                for each in results:
                    if each.refusal and (refused := refused + 1) <= _REFUSALS_LISTED:
                        notice(f"Could not code {each.case_id}: {each.refusal}")
    if refused:
        notice(f"{refused:,} of {done:,} cases could not be coded.")


@contextmanager
def _keeping_finished_rows(stream: TextIO, beside: Path | None) -> Iterator[None]:
    """An output is whole or untouched, so the rows of a run that is cut short go beside it."""
    try:
        yield
    except (KeyboardInterrupt, CaseScopeError):
        if beside is not None:
            stream.flush()
            with replacing(beside) as temporary:
                shutil.copyfile(stream.name, temporary)
            notice(f"The rows that were finished are in {beside}.")
        raise


def _after_a_success(chunks: Iterator[list[CaseResult]]) -> Iterator[list[CaseResult]]:
    """If the model refuses every case, that is an error."""
    held = []
    for results in chunks:
        held.append(results)
        if not all(each.refusal for each in results):
            return chain(held, chunks)
    raise InputError(held[0][0].refusal)
