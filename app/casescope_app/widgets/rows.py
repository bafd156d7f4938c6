"""A list of frozen values that paint themselves."""

from collections.abc import Sequence
from typing import Protocol

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QListView, QStyledItemDelegate, QStyleOptionViewItem

from casescope_app.widgets import plain
from casescope_app.widgets.theme import Colors, colors, translucent

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class PaintedRow(Protocol):
    def describe(self) -> str:
        """In full, for the tooltip and for screen readers."""

    def paint(self, painter: QPainter, box: QRectF, scheme: Colors) -> None: ...


class RowList(QListView):
    chosen = Signal(int)
    """The user moved to a row, clicked it or pressed Enter on it."""

    def __init__(self, name: str, lines: int, characters: int = 0) -> None:
        """Rows are `lines` high. With `characters` they are that wide, and run left to right."""
        super().__init__()
        self._model = _Model(self)
        self.setAccessibleName(name)
        self.setModel(self._model)
        metrics = self.fontMetrics()
        self.row_size = QSize(characters * metrics.averageCharWidth(), lines * metrics.height() + 6)
        self.setItemDelegate(_Delegate(self))
        self.setUniformItemSizes(True)
        self.setFlow(QListView.Flow.LeftToRight if characters else QListView.Flow.TopToBottom)
        self.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.pressed.connect(self._announce)

    @property
    def rows(self) -> Sequence[PaintedRow]:
        return self._model.rows

    def set_rows(self, rows: Sequence[PaintedRow], current: int | None = None) -> None:
        self._model.replace(rows)
        index = _ROOT if current is None else self._model.index(current)
        if index != self.currentIndex():
            self.setCurrentIndex(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.currentIndex().row()
        super().keyPressEvent(event)
        if self.currentIndex().row() != before or event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._announce(self.currentIndex())

    def _announce(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(index.row())


class _Model(QAbstractListModel):
    def __init__(self, parent: RowList) -> None:
        super().__init__(parent)
        self.rows: Sequence[PaintedRow] = ()

    def replace(self, rows: Sequence[PaintedRow]) -> None:
        if len(rows) != len(self.rows):
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()
            return
        before, self.rows = self.rows, rows
        if rows != before:
            self.dataChanged.emit(self.index(0), self.index(len(rows) - 1))

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return len(self.rows)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return self.rows[index.row()].describe()
        return (
            plain.tooltip(self.rows[index.row()].describe()) if role == Qt.ItemDataRole.ToolTipRole else None
        )


class _Delegate(QStyledItemDelegate):
    def _view(self) -> RowList:
        view = self.parent()
        if not isinstance(view, RowList):
            raise TypeError("the delegate belongs to a RowList")
        return view

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return self._view().row_size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        view = self._view()
        scheme, box = colors(view), QRectF(option.rect)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if index == view.currentIndex():
            painter.setPen(QPen(QColor(scheme.accent), 2 if view.hasFocus() else 1))
            painter.setBrush(translucent(scheme.accent, 0.12))
            painter.drawRoundedRect(box.adjusted(1.5, 1.5, -1.5, -1.5), 3, 3)
        view.rows[index.row()].paint(painter, box.adjusted(7, 3, -7, -3), scheme)
        painter.restore()


def set_bold(painter: QPainter, bold: bool) -> None:
    font = painter.font()
    font.setBold(bold)
    painter.setFont(font)
