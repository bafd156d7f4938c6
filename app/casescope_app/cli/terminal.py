"""Results go to stdout or a file; notices and progress go to stderr."""

import argparse
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from casescope.errors import OutputError
from casescope.output import replacing_text
from casescope.progress import Progress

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


class _Forgiving(io.RawIOBase):
    def __init__(self, descriptor: int | None) -> None:
        self._descriptor = descriptor

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return super().fileno() if self._descriptor is None else self._descriptor

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return os.write(self.fileno(), data)
        return len(data)


def outlive_stderr() -> None:
    """Nobody may be reading the notices, or stderr may be closed. The work and its results go on."""
    if sys.stderr is sys.__stderr__:
        descriptor, encoding = (sys.stderr.fileno(), sys.stderr.encoding) if sys.stderr else (None, "utf-8")
        if descriptor is None or not os.isatty(descriptor):
            stream = io.BufferedWriter(_Forgiving(descriptor))
            sys.stderr = io.TextIOWrapper(stream, encoding, "backslashreplace", line_buffering=True)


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
