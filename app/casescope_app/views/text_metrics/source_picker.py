"""One side's files, and a menu of their columns if they are tables."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from casescope_app.dialogs.base import PathDialog
from casescope_app.widgets import plain, theme
from casescope_app.widgets.layouts import fill, row

_CAPTION_WIDTH = 130


class SourcePicker(QWidget):
    changed = Signal()

    def __init__(self, title: str, empty: str, *, several: bool = False) -> None:
        super().__init__()
        self._title, self._empty, self._several = title, empty, several
        self.paths, self.columns = tuple[Path, ...](), tuple[str, ...]()
        self.button = plain.button(f"{title}…", self.ask_for_files)
        self.button.setMinimumWidth(self.fontMetrics().averageCharWidth() * 20)
        self.names = QLineEdit(readOnly=True)
        self.names.setAccessibleName(title)
        self._remove = self.names.addAction(theme.icon("close"), QLineEdit.ActionPosition.TrailingPosition)
        self._remove.setToolTip("Remove (Delete)")
        self._remove.setShortcut(Qt.Key.Key_Delete)
        self._remove.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._remove.triggered.connect(self._remove_files)
        self.column_menu = QMenu(self)
        self.column_menu.triggered.connect(self._toggle_column)
        self.column_button = plain.button("", self.column_menu)
        self.column_button.setAccessibleName(f"Column of the {title.lower()}")
        fill(self, row(self.button, (self.names, 1), self.column_button), 0)
        self.offer_columns(())

    def ask_for_files(self) -> None:
        dialog = PathDialog(self._title, self, str)
        if self._several:
            dialog.setFileMode(PathDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self.set_paths)
        dialog.open()

    def set_paths(self, paths: Sequence[str | Path]) -> None:
        self.paths = tuple(map(Path, paths))
        self._show()
        self.changed.emit()

    def offer_columns(self, names: Sequence[str]) -> None:
        """Those already chosen stay chosen, if they are still on offer."""
        self.columns = tuple(name for name in self.columns if name in names)
        self.column_menu.clear()
        for name in names:
            action = self.column_menu.addAction(plain.caption(name))
            action.setData(name)
            action.setCheckable(True)
        self.column_button.setVisible(bool(names))
        self._show()

    def _show(self) -> None:
        self.names.setText(", ".join(path.name for path in self.paths))
        self.names.setCursorPosition(0)
        self.names.setToolTip(plain.tooltip("\n".join(map(str, self.paths))))
        self.names.setPlaceholderText("the candidate's file" if self.columns else self._empty)
        self._remove.setVisible(bool(self.paths))
        for action in self.column_menu.actions():
            action.setChecked(action.data() in self.columns)
        chosen = ", ".join(self.columns)
        caption = self.fontMetrics().elidedText(chosen, Qt.TextElideMode.ElideRight, _CAPTION_WIDTH)
        self.column_button.setText(plain.caption(caption) or "Column")
        self.column_button.setToolTip(plain.tooltip(chosen or "Choose which column holds the text"))

    def _toggle_column(self, action: QAction) -> None:
        ticked = tuple(each.data() for each in self.column_menu.actions() if each.isChecked())
        self.columns = (action.data(),) if action.isChecked() and not self._several else ticked
        self.changed.emit()

    def _remove_files(self) -> None:
        self.columns = ()
        self.set_paths(())
