"""One request to read an input, and the limits that every reader holds it to."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from casescope import limits
from casescope.errors import CaseScopeError, InputError
from casescope.progress import Progress
from casescope.readers.options import ReadOptions

# This much of a compressed input is enough to foresee its whole size, and still quick to expand.
_FORESIGHT_BYTES = 500 * 10**6


@dataclass(frozen=True)
class Request:
    path: Path
    options: ReadOptions
    progress: Progress
    head: int | None = None
    """For a preview, the number of reports after which to stop."""

    @property
    def name(self) -> str:
        return self.path.name or self.path.resolve().name

    def advance(self, share: float) -> None:
        self.progress(min(100, int(share * 100)), 100)

    def check_count(self, reports: int) -> None:
        if reports > limits.MAX_REPORTS:
            raise InputError(
                f"{self.name} holds more than {limits.MAX_REPORTS:,} reports, which is the limit. "
                "Split it into smaller files."
            )

    def check_size(self, size: int, share: float = 1.0) -> None:
        """Refuse an input of which `share` has given `size` bytes, if the whole must be too large."""
        foreseen = size / share if size > _FORESIGHT_BYTES and share > 0 else size
        if foreseen > limits.MAX_INPUT_BYTES:
            raise InputError(
                f"{self.name} comes to about {foreseen / 1e9:,.0f} GB; the limit is "
                f"{limits.MAX_INPUT_BYTES / 1e9:,.0f} GB. Split it into smaller files."
            )

    def too_long(self, place: str) -> InputError:
        return InputError(
            f"{self.name}: {place} has more than {limits.MAX_REPORT_CHARACTERS:,} characters, which is the "
            "limit for a report. Shorten or remove it."
        )


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Rows make no cycles, and searching a growing cohort for some would take half of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def refusing_damage(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a parser raises on damaged bytes into a refusal. Its own words may quote a report."""
    try:
        yield
    except (CaseScopeError, MemoryError, PermissionError):
        raise
    except Exception:
        raise InputError(
            f"{name} is damaged, cut short or not a readable {kind}. Export or copy it again."
        ) from None
