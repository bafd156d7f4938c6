"""Find in a text. Enter goes on, Shift+Enter goes back, and Escape closes."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row
from casescope_app.widgets.shaded_text import ShadedText


class FindBar(QWidget):
    def __init__(self, text: ShadedText) -> None:
        super().__init__()
        self._text = text
        self.query = QLineEdit(placeholderText="Find in this report", clearButtonEnabled=True)
        self.query.setAccessibleName("Find in this report")
        self.outcome = plain.label(muted=True)
        following, close = QPushButton("Next"), QPushButton("Close")
        fill(self, row((self.query, 1), self.outcome, following, close), 0)
        self.hide()
        self.query.textEdited.connect(self._find_from_match)
        following.clicked.connect(self._find)
        close.clicked.connect(self._close)

    def begin(self) -> None:
        self.show()
        self.query.setFocus()
        self.query.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._find(backwards=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        elif event.key() == Qt.Key.Key_Escape:
            self._close()
        else:
            super().keyPressEvent(event)

    def _find_from_match(self) -> None:
        """While the query is typed, a match that still fits stays."""
        cursor = self._text.textCursor()
        cursor.setPosition(cursor.selectionStart())
        self._text.setTextCursor(cursor)
        self._find()

    def _find(self, *, backwards: bool = False) -> None:
        query = self.query.text()
        self.outcome.setText("Not found" if query and not self._text.find_next(query, backwards) else "")

    def _close(self) -> None:
        self.hide()
        self._text.setFocus()
