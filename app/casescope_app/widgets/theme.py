"""The light and dark colours. Widgets read them with `colors(self)`, again on each PaletteChange."""

from dataclasses import dataclass

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QWidget


@dataclass(frozen=True)
class Colors:
    window: str
    base: str
    stripe: str
    text: str
    muted: str
    line: str
    accent: str
    on_accent: str
    positive: str
    """Evidence for, a match. With `negative`, a pair that colour-blind readers can tell apart."""
    negative: str
    warning_fill: str
    error_fill: str
    info_fill: str
    series: tuple[str, ...]


LIGHT = Colors(
    window="#f3f4f6",
    base="#ffffff",
    stripe="#f7f8fa",
    text="#1c2128",
    muted="#59636e",
    line="#cfd5dc",
    accent="#1f66b3",
    on_accent="#ffffff",
    positive="#2f83d6",
    negative="#e07b12",
    warning_fill="#fff3cd",
    error_fill="#fde2e0",
    info_fill="#e2eefb",
    series=("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8a6d00"),
)
DARK = Colors(
    window="#2b3038",
    base="#16191d",
    stripe="#1c2025",
    text="#e4e8ed",
    muted="#9ba5b1",
    line="#3f4650",
    accent="#3475bd",
    on_accent="#ffffff",
    positive="#3d8fe0",
    negative="#d97a16",
    warning_fill="#4a3c10",
    error_fill="#552321",
    info_fill="#1b3450",
    series=("#56b4e9", "#e69f00", "#2fc79c", "#e08fbd", "#f0e442"),
)


def colors(widget: QWidget) -> Colors:
    return DARK if widget.palette().color(QPalette.ColorRole.Base).lightness() < 128 else LIGHT


def translucent(color: str, alpha: float) -> QColor:
    tinted = QColor(color)
    tinted.setAlphaF(alpha)
    return tinted


def palette(scheme: Colors) -> QPalette:
    role = QPalette.ColorRole
    result = QPalette(QColor(scheme.window), QColor(scheme.window))
    for roles, color in (
        ((role.Base, role.ToolTipBase), scheme.base),
        ((role.AlternateBase,), scheme.stripe),
        ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText), scheme.text),
        ((role.PlaceholderText,), scheme.muted),
        ((role.Mid,), scheme.line),
        ((role.Highlight, role.Accent), scheme.accent),
        ((role.Link,), scheme.series[0]),
        ((role.HighlightedText,), scheme.on_accent),
    ):
        for each in roles:
            result.setColor(each, QColor(color))
    for each in (role.Text, role.WindowText, role.ButtonText):
        result.setColor(QPalette.ColorGroup.Disabled, each, translucent(scheme.muted, 0.7))
    return result
