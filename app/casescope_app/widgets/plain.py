"""Labels and tooltips that show text as text. Left alone, Qt guesses that some of it is HTML."""

import math
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QLabel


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


def tooltip(text: str) -> str:
    """`text`, in the form that a tooltip shows literally."""
    return f"<p style='white-space:pre-wrap'>{escape(text)}</p>" if text else ""


def caption(text: str) -> str:
    """`text`, in the form that a button, tab or menu shows literally."""
    return text.replace("&", "&&")


def percent(probability: float) -> str:
    """Rounded down, so that it agrees with a threshold; never 0% or 100%, since no model is certain."""
    return "<1%" if probability < 0.01 else f"{min(math.floor(probability * 100 + 1e-9), 99)}%"
