"""Labels, buttons and tooltips that show text as text. Left alone, Qt guesses that some of it is HTML."""

from collections.abc import Callable
from html import escape
from typing import TypeVar

from PySide6.QtCore import QDate, QLocale, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QMenu, QPushButton, QSizePolicy, QToolButton, QWidget

from casescope_app.widgets import theme

W = TypeVar("W", bound=QWidget)
Pressed = Callable[[], object] | QMenu | None
"""What a button calls, or opens."""


def styled(widget: W, role: str) -> W:
    """With the look that the theme gives that role."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.setAttribute(Qt.WidgetAttribute.WA_StyledBackground, not isinstance(widget, QLabel))
        widget.style().polish(widget)
    return widget


def label(text: str = "", *, wrap: bool = False, muted: bool = False) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setMinimumWidth(int(wrap))  # Or one long word would widen the window.
    return styled(widget, "muted") if muted else widget


def heading(text: str = "", role: str = "strong") -> QLabel:
    widget = styled(label(text), role)
    widget.setFont(theme.font(role))
    return widget


class Elided(QLabel):
    """One line that takes the room it is given, and ends in an ellipsis if that is too little."""

    def __init__(self, role: str = "strong") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        styled(self, role).setFont(theme.font(role))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, self.contentsRect().width()
        )
        with QPainter(self) as painter:
            painter.drawText(
                self.contentsRect(), Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text
            )


def button(text: str, pressed: Pressed = None, purpose: str = "", role: str = "") -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    if isinstance(pressed, QMenu):
        widget.setMenu(pressed)
    return _wired(widget, pressed, purpose, role or "menu" * isinstance(pressed, QMenu))


def tool(
    name: str, pressed: Pressed = None, *, icon: str = "", purpose: str = "", role: str = ""
) -> QToolButton:
    """A quiet button. With an `icon`, its name is its tooltip."""
    widget = QToolButton()
    widget.setText(name)
    if icon:
        widget.setIcon(theme.icon(icon))
    if isinstance(pressed, QMenu):
        widget.setMenu(pressed)
        widget.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return _wired(widget, pressed, purpose or name * bool(icon), role)


def _wired(widget: W, pressed: Pressed, purpose: str, role: str) -> W:
    widget.setToolTip(purpose)
    # A click leaves the focus where the arrow keys are at work.
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if callable(pressed) and isinstance(widget, QPushButton | QToolButton):
        widget.clicked.connect(pressed)
    return styled(widget, role)


def tooltip(text: str) -> str:
    """`text`, in the form that a tooltip shows literally."""
    return f"<p style='white-space:pre-wrap'>{escape(text)}</p>" if text else ""


def caption(text: str) -> str:
    """`text`, in the form that a button, tab or menu shows literally."""
    return text.replace("&", "&&")


def local_date(date: str) -> str:
    """Anything but a whole ISO date is left as it is."""
    parsed = QDate.fromString(date, Qt.DateFormat.ISODate)
    return QLocale().toString(parsed, "d MMM yyyy") if parsed.isValid() else date
