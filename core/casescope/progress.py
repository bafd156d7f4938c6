"""How long work reports its progress, and how it is stopped."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called often with (done, total); total is 0 when unknown. It may raise `Cancelled` to stop the work."""


class Cancelled(BaseException):
    """Unwinds work that nobody waits for. Like KeyboardInterrupt, it passes through `except Exception`."""


def no_progress(done: int, total: int) -> None:
    """The `Progress` of callers who do not watch."""
