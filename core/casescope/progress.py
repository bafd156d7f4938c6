"""How long work reports its progress, and how it is stopped."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

Progress = Callable[[int, int], None]
"""Called often with (done, total); total is 0 when unknown. It may raise `Cancelled` to stop the work."""

Resumable = Generator[tuple[int, int], None, T]
"""Long work that yields (done, total) often and returns its result, so that other work can go between."""


class Cancelled(BaseException):
    """Unwinds work that nobody waits for. Like KeyboardInterrupt, it passes through `except Exception`."""


def no_progress(done: int, total: int) -> None:
    """The `Progress` of callers who do not watch."""


@dataclass(frozen=True)
class Done(Generic[T]):
    result: T


Step = tuple[int, int] | Done[T]


def with_result(steps: Resumable[T]) -> Iterator[Step[T]]:
    yield Done((yield from steps))


def finish(steps: Resumable[T], progress: Progress = no_progress) -> T:
    while True:
        try:
            progress(*next(steps))
        except StopIteration as end:
            result: T = end.value
            return result


def at_progress(steps: Resumable[T], done: int, total: int) -> Resumable[T]:
    """As one part of a larger work."""
    each = with_result(steps)
    while not isinstance(step := next(each), Done):
        yield done, total
    return step.result
