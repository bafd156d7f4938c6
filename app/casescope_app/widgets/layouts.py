"""Rows and columns with the spacing that every tab shares."""

from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtWidgets import QBoxLayout, QLayout, QSplitter, QWidget

from casescope_app.widgets.plain import styled

SPACING = 8
MARGIN = 12
_DEEPEST_NESTING = 8

Item = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A widget or layout, the same with a stretch factor, or None for empty space that stretches."""


def row(*items: Item) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, items)


def column(*items: Item) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, items)


def fill(widget: QWidget, layout: QLayout, margin: int = MARGIN) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    widget.setLayout(layout)


def panel(layout: QLayout, margin: int = 0) -> QWidget:
    widget = QWidget()
    fill(widget, layout, margin)
    return widget


def card(*items: Item) -> QWidget:
    layout = column(*items)
    layout.setSpacing(2)
    return styled(panel(layout, SPACING), "card")


def splitter(name: str, orientation: Qt.Orientation, *panes: tuple[QWidget, int]) -> QSplitter:
    """Panes with their relative sizes. The window remembers the user's sizes under `name`."""
    widget = QSplitter(orientation)
    widget.setObjectName(name)
    widget.setChildrenCollapsible(False)
    widget.setHandleWidth(SPACING + 2)
    for pane, _ in panes:
        widget.addWidget(pane)
    widget.setSizes([1000 * share for _, share in panes])
    return widget


def settle_layouts() -> None:
    """A change of size climbs one parent in each turn of the event loop, which also paints the window."""
    for _ in range(_DEEPEST_NESTING):
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)


def _box(direction: QBoxLayout.Direction, items: tuple[Item, ...]) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setContentsMargins(0, 0, 0, 0)
    box.setSpacing(SPACING)
    for item in items:
        part, stretch = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QWidget):
            box.addWidget(part, stretch)
        else:
            box.addLayout(part, stretch)
    return box
