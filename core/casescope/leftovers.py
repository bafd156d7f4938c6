"""Files with patients' text that must not outlive this process, even if it is killed."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

# Its input ends when this process does, however that happens.
_SWEEPER = """
import contextlib, json, os, sys
doomed = dict(map(json.loads, sys.stdin))
for path in filter(doomed.get, doomed):
    with contextlib.suppress(OSError):
        os.unlink(path)
"""


def delete_at_exit(path: Path, wanted: bool = True) -> None:
    """Once this returns with `wanted` false, the file is safe."""
    with suppress(OSError):  # With no process to spare, files are still deleted at an orderly end.
        if pipe := _sweeper().stdin:
            pipe.write(json.dumps([str(path.absolute()), wanted]).encode() + b"\n")


@contextmanager
def deleted_afterwards(path: Path) -> Iterator[Path]:
    delete_at_exit(path)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
        delete_at_exit(path, False)


@cache
def _sweeper() -> "subprocess.Popen[bytes]":
    # In a session of its own, so that what ends the terminal's processes does not end it too.
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _SWEEPER],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
