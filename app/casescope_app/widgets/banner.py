"""A message strip: errors and notices appear in the window, beside the work they concern."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QToolButton, QWidget

from casescope_app.widgets import plain
from casescope_app.widgets.layouts import SPACING, fill, row
from casescope_app.widgets.theme import colors

Level = Literal["info", "warning", "error"]
Remedy = tuple[str, Callable[[], object]]
"""A button's caption, and what it does."""

_MARKS = {"info": "\N{INFORMATION SOURCE}", "warning": "⚠", "error": "✖"}


class Banner(QWidget):
    def __init__(self, *, closable: bool = True) -> None:
        super().__init__()
        self.level: Level = "info"
        self._remedy: Remedy | None = None
        self._mark = plain.heading()
        self._message = plain.label(wrap=True)
        self._message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remedy_button = QPushButton()
        self.remedy_button.clicked.connect(self._apply_remedy)
        close = QToolButton(autoRaise=True)
        close.setText("✕")
        close.setAccessibleName("Dismiss the message")
        close.clicked.connect(self.clear)
        fill(self, row(self._mark, (self._message, 1), self.remedy_button, close), SPACING)
        close.setVisible(closable)
        self.hide()

    def text(self) -> str:
        return self._message.text()

    def show_message(self, text: str, level: Level = "info", remedy: Remedy | None = None) -> None:
        """An empty `text` hides the banner."""
        self.level, self._remedy = level, remedy
        self._mark.setText(_MARKS[level])
        self._message.setText(text)
        self.remedy_button.setText(plain.caption(remedy[0]) if remedy else "")
        self.remedy_button.setVisible(remedy is not None)
        self.setAccessibleName(f"{level}: {text}")
        self.setVisible(bool(text))
        self.update()

    def clear(self) -> None:
        self.show_message("")

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme = colors(self)
        fills = {"info": scheme.info_fill, "warning": scheme.warning_fill, "error": scheme.error_fill}
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(fills[self.level]))
            painter.drawRoundedRect(self.rect(), 4, 4)

    def _apply_remedy(self) -> None:
        remedy = self._remedy
        self.clear()
        if remedy is not None:
            remedy[1]()
