"""A list of frozen values that paint themselves. Only those on screen are asked for."""

from collections.abc import Sequence
from typing import Protocol

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from casescope_app.widgets import plain
from casescope_app.widgets.theme import Colors, colors

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class PaintedRow(Protocol):
    def describe(self) -> str:
        """In full, for the tooltip and for screen readers."""

    def paint(self, painter: QPainter, box: QRectF, scheme: Colors) -> None: ...


class RowList(QTableView):
    """A table of one column, or one row of cards. Qt's list view would lay out each of a million rows."""

    chosen = Signal(int)
    """The user moved to a row, clicked it or pressed Enter on it."""

    def __init__(self, name: str, lines: float, *, as_cards: bool = False) -> None:
        super().__init__(showGrid=False)
        self.rows: Sequence[PaintedRow] = ()
        self.as_cards, self.row_height = as_cards, round(lines * self.fontMetrics().height())
        self._model = _Model(self)
        plain.styled(self, "rows").setAccessibleName(name)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        across, down = self.horizontalHeader(), self.verticalHeader()
        across.hide()
        down.hide()
        down.setMinimumSectionSize(1)
        down.setDefaultSectionSize(self.row_height)
        (down if as_cards else across).setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.pressed.connect(self._announce)

    @property
    def current(self) -> int | None:
        return self.position_of(index) if (index := self.currentIndex()).isValid() else None

    def index_at(self, position: int) -> QModelIndex:
        return self._model.index(*((0, position) if self.as_cards else (position, 0)))

    def position_of(self, index: Index) -> int:
        return index.column() if self.as_cards else index.row()

    def set_rows(self, rows: Sequence[PaintedRow], current: int | None = None) -> None:
        if len(rows) == len(self.rows):
            self.rows = rows
        else:
            self._model.beginResetModel()
            self.rows = rows
            self._model.endResetModel()
        self.set_current(current)
        self.viewport().update()

    def set_current(self, position: int | None) -> None:
        if position != self.current:
            self.setCurrentIndex(ROOT if position is None else self.index_at(position))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.current
        super().keyPressEvent(event)
        if self.current != before or event.key() in ENTER:
            self._announce(self.currentIndex())

    def keyboardSearch(self, search: str) -> None:
        """It would read every row."""

    def _announce(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(self.position_of(index))


class _Model(QAbstractTableModel):
    def __init__(self, view: RowList) -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: Index = ROOT) -> int:
        return 1 if self._view.as_cards else len(self._view.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self._view.rows) if self._view.as_cards else 1

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if role not in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole):
            return None
        text = self._view.rows[self._view.position_of(index)].describe()
        return plain.tooltip(text) if role == Qt.ItemDataRole.ToolTipRole else text


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: RowList) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, scheme, is_current = self._view, colors(), index == self._view.currentIndex()
        box = QRectF(option.rect).adjusted(1, 1, -1 - 7 * view.as_cards, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if view.as_cards or is_current:
            has_ring = is_current and (view.as_cards or view.hasFocus())
            edge = scheme.link if has_ring else scheme.line if view.as_cards else scheme.selected
            painter.setPen(QPen(QColor(edge), 1 + (has_ring and view.as_cards)))
            is_filled = is_current and (view.hasFocus() or not view.as_cards)
            painter.setBrush(QColor(scheme.selected if is_filled else scheme.base))
            painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 7, 7)
        view.rows[view.position_of(index)].paint(painter, box.adjusted(8, 0, -8, 0), scheme)
        painter.restore()
