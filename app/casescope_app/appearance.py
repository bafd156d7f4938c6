"""The colours, text size and layout that the user chose, kept from one run to the next."""

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QSplitter, QWidget

from casescope_app.preferences import Preferences
from casescope_app.widgets import theme

_ZOOMS = range(-3, 17)
_FIRST_SIZE = (1366, 768)


class Appearance(QObject):
    zoom_changed = Signal(int)

    def __init__(self, preferences: Preferences, window: QWidget) -> None:
        super().__init__(window)
        self._preferences, self._window = preferences, window
        self.theme = preferences.text("theme", "system")
        self._points = next((zoom for zoom in _ZOOMS if str(zoom) == preferences.text("zoom")), 0)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self._apply_theme()

    def set_theme(self, name: str) -> None:
        self.theme = name
        self._preferences.set("theme", name)
        self._apply_theme()

    def zoom(self, step: int | None) -> None:
        """None returns to the normal size."""
        self._points = 0 if step is None else min(max(self._points + step, _ZOOMS[0]), _ZOOMS[-1])
        self._preferences.set("zoom", str(self._points))
        self.zoom_changed.emit(self._points)

    def restore(self) -> None:
        if not self._window.restoreGeometry(self._preferences.layout("window")):
            screen = self._window.screen().availableSize()
            self._window.resize(min(_FIRST_SIZE[0], screen.width()), min(_FIRST_SIZE[1], screen.height()))
        self.restore_splitters(self._window)
        self.zoom_changed.emit(self._points)

    def restore_splitters(self, parent: QWidget) -> None:
        for splitter in parent.findChildren(QSplitter):
            splitter.restoreState(self._preferences.layout(splitter.objectName()))

    def save(self) -> None:
        self._preferences.set_layout("window", self._window.saveGeometry())
        for splitter in self._window.findChildren(QSplitter):
            if splitter.objectName():
                self._preferences.set_layout(splitter.objectName(), splitter.saveState())

    def _apply_theme(self) -> None:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        is_dark = self.theme == "dark" or (self.theme == "system" and system_is_dark)
        QApplication.setPalette(theme.palette(theme.DARK if is_dark else theme.LIGHT))
