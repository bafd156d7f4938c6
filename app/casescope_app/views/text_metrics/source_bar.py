"""The controls for `Sources`: which files, and which of their columns, hold the texts."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QLineEdit, QMenu, QWidget

from casescope.metrics.sources import Sources
from casescope_app.dialogs.base import PathDialog
from casescope_app.widgets import plain, theme
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import SPACING, fill, row

_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac-roman", "cp850", "cp932", "gb18030")
_CAPTION_WIDTH = 130


class SourcePicker(QWidget):
    """One side's files, and a menu of their columns if they are tables."""

    changed = Signal()

    def __init__(self, title: str, empty: str, *, several: bool = False) -> None:
        super().__init__()
        self.title, self.several = title, several
        self.paths: tuple[Path, ...] = ()
        self.columns: tuple[str, ...] = ()
        self._empty = empty
        self.button = plain.button(f"{title}…", self._ask_for_files)
        self.names = QLineEdit(readOnly=True, placeholderText=empty)
        self.names.setAccessibleName(title)
        self._remove = self.names.addAction(theme.icon("close"), QLineEdit.ActionPosition.TrailingPosition)
        self._remove.setToolTip("Remove (Delete)")
        self._remove.setShortcut(Qt.Key.Key_Delete)
        self._remove.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._remove.setVisible(False)
        self.column_menu = QMenu(self)
        self.column_button = plain.button("", self.column_menu)
        self.column_button.setAccessibleName(f"Column of the {title.lower()}")
        fill(self, row(self.button, (self.names, 1), self.column_button), 0)
        self.offer_columns(())

        self._remove.triggered.connect(self._remove_files)
        self.column_menu.triggered.connect(self._toggle_column)

    def set_paths(self, paths: Sequence[str | Path]) -> None:
        self.paths = tuple(map(Path, paths))
        self.names.setText(", ".join(path.name for path in self.paths))
        self.names.setCursorPosition(0)
        self.names.setToolTip(plain.tooltip("\n".join(map(str, self.paths))))
        self._remove.setVisible(bool(self.paths))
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
        self._show_columns()

    def _show_columns(self) -> None:
        for action in self.column_menu.actions():
            action.setChecked(action.data() in self.columns)
        chosen = ", ".join(self.columns)
        caption = self.fontMetrics().elidedText(chosen, Qt.TextElideMode.ElideRight, _CAPTION_WIDTH)
        self.column_button.setText(plain.caption(caption) or ("Columns" if self.several else "Column"))
        self.column_button.setToolTip(plain.tooltip(chosen or "Choose which column holds the text"))
        self.names.setPlaceholderText("the candidate's file" if self.columns else self._empty)

    def _toggle_column(self, action: QAction) -> None:
        ticked = tuple(each.data() for each in self.column_menu.actions() if each.isChecked())
        self.columns = (action.data(),) if action.isChecked() and not self.several else ticked
        self._show_columns()
        self.changed.emit()

    def _ask_for_files(self) -> None:
        dialog = PathDialog(self.title, self, str)
        if self.several:
            dialog.setFileMode(PathDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self.set_paths)
        dialog.open()

    def _remove_files(self) -> None:
        self.columns = ()
        self.set_paths(())


class SourceBar(QWidget):
    changed = Signal()

    def __init__(self, *further_controls: QWidget) -> None:
        super().__init__()
        self.candidate = SourcePicker("Candidate file", "none chosen")
        self.references = SourcePicker("Reference files", "none chosen", several=True)
        self.versus = SourcePicker("Versus file", "a second system, to compare")
        self.pickers = (self.candidate, self.references, self.versus)
        self.encoding = Choice(
            "Encoding of the files", [("encoding: auto", None), *zip(_ENCODINGS, _ENCODINGS, strict=True)]
        )
        self.encoding.currentIndexChanged.connect(self.changed)

        grid = QGridLayout()
        grid.setSpacing(SPACING)
        for place, picker in enumerate(self.pickers):
            grid.addWidget(picker, *divmod(place, 2))
            grid.setColumnStretch(place % 2, 1)
            picker.button.setMinimumWidth(self.references.button.sizeHint().width())
            picker.changed.connect(self.changed)
        grid.addLayout(row(None, self.encoding, *further_controls), 1, 1)
        fill(self, grid, 0)

    def sources(self) -> Sources | None:
        if not self.candidate.paths:
            return None
        return Sources(
            candidate=self.candidate.paths[0],
            references=self.references.paths,
            versus=next(iter(self.versus.paths), None),
            candidate_column=next(iter(self.candidate.columns), None),
            reference_columns=self.references.columns,
            versus_column=next(iter(self.versus.columns), None),
            encoding=self.encoding.value(),
        )
