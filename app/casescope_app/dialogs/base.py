"""What our dialogs share. None blocks: each is shown with `open()`, and deleted when it closes."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QPushButton, QWidget

from casescope_app.widgets.layouts import MARGIN, Item, column, fill


class Dialog(QDialog):
    def __init__(self, title: str, parent: QWidget | None, verb: str = "") -> None:
        """With a `verb` it has that button and Cancel; without, only Close."""
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        standard = QDialogButtonBox.StandardButton
        self._buttons = QDialogButtonBox()
        self.cancel_button = self._buttons.addButton(standard.Cancel if verb else standard.Close)
        self.ok_button = QPushButton(verb, self, default=True)
        if verb:
            self._buttons.addButton(self.ok_button, QDialogButtonBox.ButtonRole.AcceptRole)
        self.ok_button.setVisible(bool(verb))
        self._buttons.accepted.connect(self.accept)
        self._buttons.rejected.connect(self.reject)

    def set_contents(self, *items: Item) -> None:
        fill(self, column(*items, self._buttons), 2 * MARGIN)


class PathDialog(QFileDialog):
    """Asks for a file to open. `for_folder` and `for_saving` make it ask for those."""

    def __init__(
        self, title: str, parent: QWidget, on_chosen: Callable[[Path], object], *filters: str
    ) -> None:
        super().__init__(parent, title)
        self._on_chosen = on_chosen
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFileMode(QFileDialog.FileMode.ExistingFile)
        self.setNameFilters(filters or ["All files (*)"])
        self.fileSelected.connect(self._deliver)

    def for_folder(self) -> "PathDialog":
        self.setFileMode(QFileDialog.FileMode.Directory)
        return self

    def for_saving(self, name: str) -> "PathDialog":
        self.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        self.setFileMode(QFileDialog.FileMode.AnyFile)
        self._follow_filter(self.nameFilters()[0])
        self.selectFile(name)
        self.filterSelected.connect(self._follow_filter)
        return self

    def _follow_filter(self, name_filter: str) -> None:
        self.setDefaultSuffix(name_filter.rpartition(".")[2].rstrip(")"))

    def _deliver(self, name: str) -> None:
        self._on_chosen(Path(name))
