"""Pages that are built when first opened, and kept current only while they are seen."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt, SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSizePolicy, QTabWidget, QWidget

from casescope_app.widgets import plain
from casescope_app.widgets.layouts import SPACING, column, fill, row


class Page(QWidget):
    """A hidden page must not slow down the step from one case to the next."""

    def follow(self, *signals: SignalInstance) -> None:
        for each in signals:
            each.connect(self.refresh_if_seen)

    def refresh(self) -> None:
        """Show the present state."""

    def refresh_if_seen(self) -> None:
        if self.isVisible():
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()


class Pages(QTabWidget):
    def __init__(self, name: str, builders: Mapping[str, Callable[[], QWidget]]) -> None:
        super().__init__()
        self._builders, self.built = builders, dict[str, QWidget]()
        self.setAccessibleName(name)
        for title in builders:
            holder = QWidget()
            holder.setContentsMargins(0, SPACING, 0, 0)
            # A page that is not in view must not decide how small the window can be.
            holder.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self.addTab(holder, title)
        self.currentChanged.connect(self._build)
        self._build(0)

    def open(self, title: str) -> QWidget:
        self.setCurrentIndex(list(self._builders).index(title))
        return self.built[title]

    def _build(self, index: int) -> None:
        if (title := self.tabText(index)) not in self.built and (holder := self.widget(index)):
            self.built[title] = self._builders[title]()
            fill(holder, column(self.built[title]), 0)


class EmptyPage(QWidget):
    """It says what a page is for, and offers the next step."""

    def __init__(self, title: str, text: str = "", *buttons: QWidget) -> None:
        super().__init__()
        self.title, self.text = plain.heading(title, "name"), plain.label(text, wrap=True, muted=True)
        for each in (self.title, self.text):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        fill(self, column(None, self.title, row(None, (self.text, 2), None), row(None, *buttons, None), None))
        plain.styled(self, "card")
