"""The search box and the filters above the worklist."""

from collections.abc import Iterable, Mapping
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from casescope_app.views.worklist.query import CONFIDENCE_RANGES, Query, Scope, Trait
from casescope_app.widgets.layouts import column, fill, row


class Filters(QWidget):
    changed = Signal()
    typed = Signal()
    search_finished = Signal()
    """Enter or Down in the search box: the user wants to go on to the list."""

    def __init__(self) -> None:
        super().__init__()
        self.search = QLineEdit(placeholderText="Search ids, codes and text", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the cases")
        self.search.setToolTip('A case must hold every word. Put a "phrase" in quotes.')
        self.search.textChanged.connect(self.typed)
        self.search.installEventFilter(self)
        self.scope = self._combo("Where to search", Scope)
        self.state = self._combo("Filter by state", ["Any state", *Trait])
        self.confidence = self._combo(
            "Filter by the task's confidence", ["Any confidence", *CONFIDENCE_RANGES]
        )
        self.state.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.state.view().setMinimumWidth(self.state.view().sizeHintForColumn(0) + 24)
        fill(self, column(row((self.search, 1), self.scope), row((self.state, 1), self.confidence)), 0)

    def query(self) -> Query:
        return Query(
            search=self.search.text(),
            scope=Scope(self.scope.currentText()),
            trait=Trait(self.state.currentText()) if self.state.currentIndex() else None,
            confidence=CONFIDENCE_RANGES.get(self.confidence.currentText()),
        )

    def settings(self) -> dict[str, Any]:
        return {"search": self.search.text()} | {
            name: box.currentText() for name, box in self._boxes().items()
        }

    def restore(self, settings: Mapping[str, Any]) -> None:
        """Show `settings`, with the defaults for any that are missing. Emits nothing."""
        self.blockSignals(True)
        self.search.setText(str(settings.get("search", "")))
        for name, box in self._boxes().items():
            box.setCurrentIndex(max(0, box.findText(str(settings.get(name)))))
        self.blockSignals(False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Down):
                self.search_finished.emit()
                return True
            if event.key() == Qt.Key.Key_Escape:
                self.search.clear()
                return True
        return False

    def _boxes(self) -> dict[str, QComboBox]:
        return {"scope": self.scope, "state": self.state, "confidence": self.confidence}

    def _combo(self, name: str, entries: Iterable[str]) -> QComboBox:
        box = QComboBox(maxVisibleItems=20)
        box.addItems([str(entry) for entry in entries])
        box.setAccessibleName(name)
        box.setToolTip(name)
        box.currentIndexChanged.connect(self.changed)
        return box
