"""Find in a text. Enter goes on, Shift+Enter goes back, and Escape closes."""

import re

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row
from casescope_app.widgets.rows import ENTER
from casescope_app.widgets.shaded_text import ShadedText


class FindBar(QWidget):
    def __init__(self, text: ShadedText) -> None:
        super().__init__()
        self._text, self._match = text, 0
        self.query = QLineEdit(placeholderText="Find in this report", clearButtonEnabled=True)
        self.query.setAccessibleName("Find in this report")
        self.outcome = plain.label(muted=True)
        fill(self, row((self.query, 1), self.outcome, plain.tool("Close", self._close, icon="close")), 0)
        self.hide()
        self.query.textEdited.connect(self._find_first)

    def begin(self) -> None:
        self.show()
        self.query.setFocus()
        self.query.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            self._find(self._match + (-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1))
        elif event.key() == Qt.Key.Key_Escape:
            self._close()
        else:
            super().keyPressEvent(event)

    def _find_first(self) -> None:
        self._find(0)

    def _find(self, match: int) -> None:
        pattern = r"\s+".join(map(re.escape, self.query.text().split()))
        found = (
            [each.span() for each in re.finditer(pattern, self._text.text, re.IGNORECASE)] if pattern else []
        )
        self._match = match % max(len(found), 1)
        self.outcome.setText(
            f"{self._match + 1:,} of {len(found):,}" if found else "Not found" * bool(pattern)
        )
        if found:
            self._text.reveal(*found[self._match])

    def _close(self) -> None:
        self.hide()
        self._text.setFocus()
