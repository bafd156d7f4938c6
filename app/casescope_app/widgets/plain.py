"""Labels and tooltips that show text as text. Left alone, Qt guesses that some of it is HTML."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QLabel, QSizePolicy


def label(text: str = "", *, wrap: bool = False, muted: bool = False) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    if muted:
        widget.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return widget


def heading(text: str = "") -> QLabel:
    widget = label(text)
    font = widget.font()
    font.setBold(True)
    widget.setFont(font)
    return widget


class ElidedHeading(QLabel):
    """A heading that takes the room it is given, and ends in an ellipsis if that is too little."""

    def __init__(self, elided: Qt.TextElideMode = Qt.TextElideMode.ElideMiddle) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._elided = elided
        self.setFont(heading().font())
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), self._elided, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)


def tooltip(text: str) -> str:
    """`text`, in the form that a tooltip shows literally."""
    return f"<p style='white-space:pre-wrap'>{escape(text)}</p>" if text else ""


def caption(text: str) -> str:
    """`text`, in the form that a button, tab or menu shows literally."""
    return text.replace("&", "&&")
