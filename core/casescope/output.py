"""Writing results safely: files are replaced atomically, and no cell runs as a formula."""

import csv
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from casescope.errors import OutputError

Cell = str | int | float | None

_FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds. Only its owner can read it."""
    temporary: Path | None = None
    try:
        if path.exists() and not path.is_file():
            raise OutputError(f"Cannot write {path}: it is not a regular file. Choose another name.")
        target = path.resolve()
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{path.stem}-", suffix=path.suffix)
        os.close(descriptor)
        temporary = Path(name)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error
    finally:
        if temporary is not None:
            temporary.unlink(missing_ok=True)


@contextmanager
def replacing_text(path: Path) -> Iterator[TextIO]:
    """`replacing`, for a UTF-8 text stream."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as stream:
        yield stream


def write_csv(stream: TextIO, rows: Iterable[Sequence[Cell]]) -> None:
    """Write rows, with an apostrophe before any text that a spreadsheet would run."""
    csv.writer(stream).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell for cell in row]
        for row in rows
    )
