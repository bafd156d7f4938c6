"""Writing results safely: files are replaced atomically, and no cell runs as a formula."""

import csv
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from casescope.errors import OutputError
from casescope.leftovers import deleted_afterwards

NO_VALUE = frozenset({"", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "NaT", "<NA>", "\\N"}).union(
    {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
)
CsvValue = str | int | float | None

WORKSPACE_SUFFIX, WORKSPACE_SIGNATURE = ".casescope", b"CScp"
_SIGNATURE_AT = 68  # SQLite's application id.
_RESULT_SUFFIXES = (".csv", ".jsonl", WORKSPACE_SUFFIX, ".safetensors")
_FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def is_named_as_workspace(path: Path) -> bool:
    """Ask before opening a file: closing one that this process has open as a workspace drops its lock."""
    name = (path.resolve() if path.is_symlink() else path).name.lower()
    return name.removesuffix("-journal").endswith(WORKSPACE_SUFFIX) or path.suffix.lower() == WORKSPACE_SUFFIX


def refuse_to_replace_records(path: Path) -> None:
    if not (path.is_file() and path.stat().st_size):
        return
    if not is_named_as_workspace(path):
        with path.open("rb") as file:
            start = file.read(200)
        if b"<NaaccrData" in start or start.startswith(b"patientIdNumber,"):
            raise OutputError(
                f"{path} is for the registry, and may be unsent. Move it, or choose another name."
            )
        if not start[_SIGNATURE_AT:].startswith(WORKSPACE_SIGNATURE):
            return
    raise OutputError(f"{path} is a workspace, so it is not overwritten. Choose another name.")


def private_folder(folder: Path) -> Path:
    """Created if need be, and closed to other users even if an earlier release left it open."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


def refuse_to_overwrite(output: Path | None, *inputs: Path | None) -> None:
    """Stop a slip of the keyboard from replacing the user's data with its results."""
    if output is None:
        return
    target = output.resolve()
    may_be_read = target.is_file() and (
        target.suffix not in _RESULT_SUFFIXES or target.name.startswith("data_fold")
    )
    for path in (path.resolve() for path in inputs if path):
        is_same = path == target or (path.exists() and target.exists() and path.samefile(target))
        if is_same or (may_be_read and path in target.parents):
            raise OutputError(f"{output} is also an input. Choose another name for the output.")


@contextmanager
def replacing(path: Path, *, supersedes: bool = False) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds.

    Only its owner can read it, except on Windows, where it takes its folder's permissions. A workspace or a
    file for the registry is replaced only if the caller knows that the new file `supersedes` it.
    """
    try:
        if path.exists() and not path.is_file():
            raise OutputError(f"Cannot write {path}: it is not a regular file. Choose another name.")
        if not supersedes:
            refuse_to_replace_records(path)
        target = path.resolve()
        # Not mkstemp, which on Windows tries names for hours in a folder that denies writing.
        with deleted_afterwards(target.with_name(f".casescope-{secrets.token_hex(6)}{path.suffix}")) as new:
            new.touch(mode=0o600, exist_ok=False)
            yield new
            with new.open("rb+") as written:
                os.fsync(written.fileno())
            new.replace(target)
    except OSError as error:
        raise OutputError(
            f"Cannot write {path}: {error.strerror or error}. Choose another location."
        ) from error


@contextmanager
def replacing_text(path: Path, *, for_excel: bool = False, supersedes: bool = False) -> Iterator[TextIO]:
    """`replacing`, for a UTF-8 text stream. Excel reads a CSV as UTF-8 only after a byte order mark."""
    encoding = "utf-8-sig" if for_excel else "utf-8"
    with (
        replacing(path, supersedes=supersedes) as new,
        new.open("w", encoding=encoding, errors="replace", newline="") as stream,
    ):
        yield stream


def write_csv(stream: TextIO, rows: Iterable[Sequence[CsvValue]]) -> None:
    """Write rows, with an apostrophe before any text that a spreadsheet would run."""
    csv.writer(stream).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell for cell in row]
        for row in rows
    )
