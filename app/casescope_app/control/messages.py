"""The one way in which a controller tells the user something."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QObject

from casescope.errors import CaseScopeError
from casescope_app.widgets.banner import Banner, Level, Remedy


class Messages(QObject):
    def __init__(self, banner: Banner) -> None:
        super().__init__(banner)
        self._banner = banner
        self.hiding: Callable[[str], str] = str
        """Takes identifiers out of a message, while they are hidden."""

    def show(self, text: str, level: Level = "info", remedy: Remedy | None = None) -> None:
        """A notice never hides an error that the user may not have read."""
        if level == "error" or self._banner.level != "error":
            self._banner.show_message(self.hiding(text), level, remedy)

    def clear(self) -> None:
        self._banner.clear()

    def withdraw(self, text: str) -> None:
        """Clear this message, if it is still the one shown."""
        if self._banner.text() == text:
            self.clear()

    def show_error(self, error: BaseException, remedy: Remedy | None = None) -> None:
        self.show(describe(error), "error", remedy)

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        try:
            yield
        except CaseScopeError as error:
            self.show_error(error)


def describe(error: BaseException) -> str:
    if isinstance(error, CaseScopeError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return (
        f"CaseScope hit an unexpected {type(error).__name__}{place}. Your work is kept; please report this."
    )
