"""A message strip: errors and notices appear in the window, beside the work they concern."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from casescope_app.widgets import plain
from casescope_app.widgets.layouts import MARGIN, row

Level = Literal["info", "warning", "error"]
Remedy = tuple[str, Callable[[], object]]
"""A button's caption, and what it does."""

_MARKS = {"info": "\N{INFORMATION SOURCE}", "warning": "▲", "error": "✖"}


class Banner(QWidget):
    def __init__(self, *, closable: bool = True) -> None:
        super().__init__()
        self.level: Level = "info"
        self._remedy: Remedy | None = None
        self._mark, self._message = plain.heading(), plain.label(wrap=True)
        self._message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remedy_button = plain.tool("", self._apply_remedy, role="link")
        close = plain.tool("Dismiss the message", self.clear, icon="close")
        layout = row(self._mark, (self._message, 1), self.remedy_button, close)
        layout.setContentsMargins(MARGIN, 4, 4, 4)
        self.setLayout(layout)
        close.setVisible(closable)
        self.hide()

    def text(self) -> str:
        return self._message.text()

    def show_message(self, text: str, level: Level = "info", remedy: Remedy | None = None) -> None:
        """An empty `text` hides the banner."""
        self.level, self._remedy = level, remedy
        self._message.setText(text)
        if text:
            self._mark.setText(_MARKS[level])
            self.remedy_button.setText(plain.caption(remedy[0]) if remedy else "")
            self.remedy_button.setVisible(remedy is not None)
            plain.styled(self, level).setAccessibleName(f"{level}: {text}")
        self.setVisible(bool(text))

    def clear(self) -> None:
        self.show_message("")

    def _apply_remedy(self) -> None:
        remedy = self._remedy
        self.clear()
        if remedy is not None:
            remedy[1]()
