"""How long work reports its progress, and how it is stopped."""

from collections.abc import Callable, Generator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[int, int], None]
"""Called often with (done, total); total is 0 when unknown. It may raise `Cancelled` to stop the work."""

Resumable = Generator[tuple[int, int], None, T]
"""Long work that yields (done, total) often and returns its result, so that other work can go between."""


class Cancelled(BaseException):
    """Unwinds work that nobody waits for. Like KeyboardInterrupt, it passes through `except Exception`."""


def no_progress(done: int, total: int) -> None:
    """The `Progress` of callers who do not watch."""


def finish(steps: Resumable[T], progress: Progress = no_progress) -> T:
    while True:
        try:
            progress(*next(steps))
        except StopIteration as end:
            result: T = end.value
            return result
