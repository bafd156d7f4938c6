"""The colours, text size and layout that the user chose, kept from one run to the next."""

from dataclasses import replace

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QSplitter, QWidget

from casescope_app.control.selection import Presentation
from casescope_app.preferences import Preferences
from casescope_app.widgets import theme
from casescope_app.widgets.shaded_text import ShadedText

_ZOOMS = range(-3, 17)
_FIRST_SIZE = QSize(1366, 768)
# The title bar and borders, which are not known until the window is on screen.
_FRAME = QSize(16, 48)


class Appearance(QObject):
    presentation_changed = Signal(Presentation)

    def __init__(self, preferences: Preferences, window: QWidget) -> None:
        super().__init__(window)
        self._preferences, self._window = preferences, window
        self.theme = preferences.text("theme", "system")
        self.presentation = Presentation(
            preferences.text("arrangement") == "research", preferences.text("identifiers") == "hidden"
        )
        self._points = next((zoom for zoom in _ZOOMS if str(zoom) == preferences.text("zoom")), 0)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self._apply_theme()

    def set_theme(self, name: str) -> None:
        self.theme = name
        self._preferences.set("theme", name)
        self._apply_theme()

    def present(self, **changes: bool) -> None:
        self.presentation = chosen = replace(self.presentation, **changes)
        self._preferences.set("arrangement", "research" if chosen.for_research else "review")
        self._preferences.set("identifiers", "hidden" if chosen.hides_identifiers else "shown")
        self.presentation_changed.emit(chosen)

    def zoom(self, step: int | None) -> None:
        """None returns to the normal size."""
        self._points = 0 if step is None else min(max(self._points + step, _ZOOMS[0]), _ZOOMS[-1])
        self._preferences.set("zoom", str(self._points))
        self._zoom(self._window)

    def restore(self) -> None:
        if not self._window.restoreGeometry(self._preferences.layout("window")):
            screen = self._window.screen().availableSize()
            self._window.resize(_FIRST_SIZE.boundedTo(screen - _FRAME))
        self.presentation_changed.emit(self.presentation)
        self.restore_view(self._window)

    def restore_view(self, parent: QWidget) -> None:
        self._zoom(parent)
        for splitter in parent.findChildren(QSplitter):
            splitter.restoreState(self._preferences.layout(splitter.objectName()))

    def save(self) -> None:
        self._preferences.set_layout("window", self._window.saveGeometry())
        for splitter in self._window.findChildren(QSplitter):
            if splitter.objectName():
                self._preferences.set_layout(splitter.objectName(), splitter.saveState())

    def _zoom(self, parent: QWidget) -> None:
        for text in parent.findChildren(ShadedText):
            text.set_text_zoom(self._points)
        for editor in parent.findChildren(QPlainTextEdit):
            editor.setFont(theme.font("", self._points))

    def _apply_theme(self) -> None:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        is_dark = self.theme == "dark" or (self.theme == "system" and system_is_dark)
        theme.apply(theme.DARK if is_dark else theme.LIGHT, self._window)
