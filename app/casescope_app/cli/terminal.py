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

_RESULT_SUFFIXES = (".csv", ".jsonl", ".casescope", ".safetensors")
_NOT_TEXT_SUFFIXES = (
    ".casescope",
    ".safetensors",
    ".h5",
    ".pt",
    ".xlsx",
    ".parquet",
    ".npy",
    ".npz",
    ".gz",
    ".pdf",
)


def add_output_argument(parser: argparse.ArgumentParser, help: str = "write here, not to stdout") -> None:
    parser.add_argument("-o", "--output", type=_output_path, metavar="FILE", help=help)


def _output_path(name: str) -> Path | None:
    return None if name == "-" else Path(name)


def refuse_to_overwrite(output: Path | None, *inputs: Path | None) -> None:
    """Stop a slip of the keyboard from replacing the user's data with its results."""
    if output is None:
        return
    target = output.resolve()
    may_be_read = target.is_file() and (
        target.suffix not in _RESULT_SUFFIXES or target.name.startswith("data_fold")
    )
    for path in (path.resolve() for path in inputs if path):
        if path == target or (may_be_read and path in target.parents):
            raise OutputError(f"{output} is also an input. Choose another name for the output.")


def check_model_output(output: Path) -> None:
    """Refuse, before any long work, a place that cannot take a model or that holds something else."""
    if output.is_dir() or not output.absolute().parent.is_dir():
        raise OutputError(f"Cannot write {output}: name a file in a folder that exists.")
    if output.is_file() and output.stat().st_size and output.suffix != ".safetensors":
        raise OutputError(
            f"{output} exists, and is no .safetensors file. Choose another name for the output."
        )


@contextmanager
def results_stream(output: Path | None) -> Iterator[TextIO]:
    if output is None:
        yield sys.stdout
        return
    if output.suffix.lower() in _NOT_TEXT_SUFFIXES:
        raise OutputError(
            f"This result is plain text, which a {output.suffix} file cannot hold. Choose another name."
        )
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
