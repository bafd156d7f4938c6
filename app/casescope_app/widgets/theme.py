"""The colours, the type scale and the icons. `theme.qss` gives standard widgets their look."""

from dataclasses import dataclass
from string import Template

import qtawesome
from PySide6.QtGui import QColor, QFont, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from casescope_resources import STYLE_SHEET


@dataclass(frozen=True)
class Colors:
    window: str
    base: str
    text: str
    muted: str
    faint: str
    line: str
    selected: str
    accent: str
    on_accent: str
    link: str
    doubt: str
    entered: str
    positive: str
    """Evidence for, a match. With `negative`, a pair that colour-blind readers can tell apart."""
    negative: str
    warning_fill: str
    error_fill: str
    info_fill: str
    series: tuple[str, ...]
    ramp: tuple[str, ...]
    """Lightness runs one way along it, so it reads the same in grey."""


LIGHT = Colors(
    window="#f4f5f7",
    base="#ffffff",
    text="#19202b",
    muted="#5c6675",
    faint="#9aa3b0",
    line="#dde1e7",
    selected="#e5edfb",
    accent="#1f5fc4",
    on_accent="#ffffff",
    link="#1f5fc4",
    doubt="#9a5700",
    entered="#1d7a4d",
    positive="#3b82e6",
    negative="#e07b12",
    warning_fill="#fdf1d6",
    error_fill="#fde2e0",
    info_fill="#e5edfb",
    series=("#1f5fc4", "#d55e00", "#009e73", "#cc79a7", "#8a6d00"),
    ramp=("#f3f7fd", "#cfddf3", "#7fa3dc", "#3c6cba", "#143d8a"),
)
DARK = Colors(
    window="#14171c",
    base="#1d2128",
    text="#e6e9ee",
    muted="#9ba5b3",
    faint="#68717f",
    line="#323842",
    selected="#27364f",
    accent="#3470d0",
    on_accent="#ffffff",
    link="#84b3f7",
    doubt="#f0b654",
    entered="#62c996",
    positive="#4a90ee",
    negative="#d97a16",
    warning_fill="#3f3312",
    error_fill="#552321",
    info_fill="#1f3049",
    series=("#6aa5f5", "#e69f00", "#2fc79c", "#e08fbd", "#f0e442"),
    ramp=("#212834", "#263b5d", "#33609f", "#6297de", "#bfdaff"),
)
# Each role's size, as a share of the system's, and whether it is bold.
_TYPE = {
    "title": (1.6, True),
    "name": (1.25, True),
    "strong": (1, True),
    "caption": (0.88, True),
    "small": (0.92, False),
}
_ICON_GREY = "#7a8494"


def colors() -> Colors:
    return DARK if QApplication.palette().color(QPalette.ColorRole.Base).lightness() < 128 else LIGHT


def font(role: str = "", points: int = 0) -> QFont:
    found, (share, is_bold) = QApplication.font(), _TYPE.get(role, (1, False))
    found.setPointSizeF(max(5, share * (found.pointSizeF() + points)))
    found.setBold(is_bold)
    found.setCapitalization(
        QFont.Capitalization.AllUppercase if role == "caption" else QFont.Capitalization.MixedCase
    )
    return found


def icon(name: str) -> QIcon:
    """Of the Material Design set, in a grey that suits both themes."""
    found: QIcon = qtawesome.icon(f"mdi6.{name}", color=_ICON_GREY)
    return found


def translucent(color: str, alpha: float) -> QColor:
    tinted = QColor(color)
    tinted.setAlphaF(alpha)
    return tinted


def apply(scheme: Colors, window: QWidget) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(scheme.window), QColor(scheme.window))
    for roles, color in (
        ((role.Base, role.ToolTipBase, role.Button), scheme.base),
        ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText), scheme.text),
        ((role.PlaceholderText,), scheme.muted),
        ((role.Highlight, role.Accent), scheme.accent),
        ((role.Link,), scheme.link),
        ((role.HighlightedText,), scheme.on_accent),
    ):
        for each in roles:
            palette.setColor(each, QColor(color))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(scheme.faint))
    QApplication.setPalette(palette)
    sheet = Template(STYLE_SHEET.read_text(encoding="utf-8"))
    window.setStyleSheet(sheet.substitute(vars(scheme), folder=STYLE_SHEET.parent.as_posix()))
