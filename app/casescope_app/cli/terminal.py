"""Results go to stdout or a file; notices and progress go to stderr."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from casescope.errors import OutputError
from casescope.output import replacing_text
from casescope.progress import Progress


def add_output_argument(parser: argparse.ArgumentParser, help: str = "write here, not to stdout") -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=help)


def refuse_to_overwrite(output: Path | None, *inputs: Path | None) -> None:
    """Stop a slip of the keyboard from replacing the user's data with its results."""
    if output is not None and any(path and path.resolve() == output.resolve() for path in inputs):
        raise OutputError(f"{output} is also an input. Choose another name for the output.")


@contextmanager
def results_stream(output: Path | None) -> Iterator[TextIO]:
    if output is None:
        yield sys.stdout
    else:
        with replacing_text(output) as stream:
            yield stream


def notice(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def progress_bar(description: str, unit: str, *, always: bool = False) -> Iterator[Progress]:
    """A bar on stderr. Unless `always`, it shows only in a terminal, and only if the work takes a while."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 30
    with tqdm(
        desc=description,
        unit=f" {unit}",
        disable=False if always else None,
        delay=0 if always else 0.5,
        mininterval=interval,
        maxinterval=interval * 10,
        leave=always,
    ) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total or None
            bar.update(done - bar.n)

        yield show
