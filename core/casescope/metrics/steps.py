"""Progress through work that has steps within steps."""

from casescope.progress import Progress


def held_at(progress: Progress, done: int, total: int) -> Progress:
    """For an inner step: it can still be cancelled, but what is reported is the outer position."""
    return lambda *_: progress(done, total)
