"""Who draws a figure. The library has no Qt, so `casescope/__init__` names the window's package here."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from casescope.display.figures import Figure, Page


class Renderer(Protocol):
    def save_figure(self, figure: "Figure", path: Path, page: "Page") -> None: ...

    def figure_as_png(self, figure: "Figure", page: "Page") -> bytes: ...


find: Callable[[], Renderer]
