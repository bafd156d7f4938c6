"""The one table of results. Its numbers may lead to their cases."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import inf

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QDialog, QHeaderView, QTableView, QWidget

from casescope.display.tables import DASH, Cell, Lazy, Table
from casescope_app.widgets import plain
from casescope_app.widgets.exporting import ExportButton
from casescope_app.widgets.figure_export import write_numbers
from casescope_app.widgets.layouts import card, column, fill, row
from casescope_app.widgets.painting import LEFT, RIGHT
from casescope_app.widgets.rows import ENTER, ROOT, Index
from casescope_app.widgets.theme import colors

_Role = Qt.ItemDataRole
_MEASURED_ROWS, _WIDEST_COLUMN, _PADDING, _LONGEST_CELL = 30, 300, 22, 500
_ASCENDING, _DESCENDING = Qt.SortOrder.AscendingOrder, Qt.SortOrder.DescendingOrder
_EMPTY = Table((), ())


class TableView(QTableView):
    """A click on a heading sorts, as does S. Rows are counted as they were given."""

    cases_chosen = Signal(object, str)
    row_chosen = Signal()
    row_opened = Signal()
    """By Enter or a double click."""

    def __init__(self, name: str, help: Mapping[str, str] = {}, *, by_row: bool = False) -> None:
        """`help` explains columns, by their titles."""
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self._model = _Model(self, help)
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setSelectionBehavior(QTableView.SelectionBehavior(int(by_row)))
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, _ASCENDING)
        header.sortIndicatorChanged.connect(self._sort)
        self.clicked.connect(self._list_cases)
        self.doubleClicked.connect(self.row_opened)
        self.selectionModel().selectionChanged.connect(self.row_chosen)

    @property
    def table(self) -> Table:
        return self._model.table

    @property
    def rows(self) -> list[Sequence[Cell]]:
        """In the order shown."""
        return [self.table.rows[at] for at in self._model.order]

    @property
    def chosen_row(self) -> int | None:
        return next((self._model.order[each.row()] for each in self.selectedIndexes()), None)

    def choose_row(self, row: int) -> None:
        self.selectRow(self._model.order.index(row))

    def show_table(self, table: Table | None, stretched: int | None = None) -> None:
        """The column `stretched` takes the room that the others leave."""
        table, header, place = table or _EMPTY, self.horizontalHeader(), self.verticalScrollBar().value()
        is_alike, self._model.given = table.header == self.table.header, table
        if not is_alike and header.sortIndicatorSection() >= 0:
            header.setSortIndicator(-1, _ASCENDING)
        self._sort()
        measured = [table.rows[at] for at in range(min(len(table.rows), _MEASURED_ROWS))]
        metrics = self.fontMetrics()
        for at, title in enumerate(table.header):
            texts = [*title.split("\n"), *(cells[at].text[:80] for cells in measured)]
            header.setSectionResizeMode(
                at, QHeaderView.ResizeMode.Stretch if at == stretched else QHeaderView.ResizeMode.Interactive
            )
            header.resizeSection(
                at, min(_WIDEST_COLUMN, max(map(metrics.horizontalAdvance, texts)) + _PADDING)
            )
        self.verticalScrollBar().setValue(place if is_alike else 0)

    def show_texts(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """The last column takes the room that is left. One that is empty throughout is hidden."""
        self.show_table(Table(header, Lazy(rows, lambda row: [*map(Cell, row)])), stretched=len(header) - 1)
        for at in range(len(header) - 1):
            self.setColumnHidden(at, bool(rows) and not any(row[at] for row in rows))

    def fit_height(self, rows: int) -> None:
        header = max(self.horizontalHeader().sizeHint().height(), self.fontMetrics().height() + 8)
        self.setFixedHeight(header + rows * self.verticalHeader().defaultSectionSize() + 4)

    def event(self, event: QEvent) -> bool:
        is_key = event.type() in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
        own_keys = () if isinstance(self.window(), QDialog) else ENTER  # A dialog has its own use for it.
        if not (is_key and isinstance(event, QKeyEvent) and (event.key() in own_keys or event.text() == "s")):
            return super().event(event)
        event.accept()  # With the focus here, these keys are the table's, whatever the window binds them to.
        index, header = self.currentIndex(), self.horizontalHeader()
        if event.type() == QEvent.Type.KeyPress and index.isValid() and event.key() in ENTER:
            self._list_cases(index)
            self.row_opened.emit()
        elif event.type() == QEvent.Type.KeyPress and index.isValid():
            again = (header.sortIndicatorSection(), header.sortIndicatorOrder()) == (
                index.column(),
                _ASCENDING,
            )
            header.setSortIndicator(at := index.column(), _DESCENDING if again else _ASCENDING)
            self.setCurrentIndex(self._model.index(0, at))
        return True

    def _sort(self) -> None:
        header = self.horizontalHeader()
        header.setSortIndicatorShown(header.sortIndicatorSection() >= 0)
        self._model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self.row_chosen.emit()

    def _list_cases(self, index: QModelIndex) -> None:
        if (cell := self._model.cell(index)).cases is not None:
            self.cases_chosen.emit(cell.cases(), cell.caption)


class ResultTable(QWidget):
    """A table on a card, with its title and its export."""

    def __init__(self, *controls: QWidget) -> None:
        super().__init__()
        self.title, self.view, self.export_button = plain.Elided(), TableView(""), ExportButton(picture=False)
        self.cases_chosen = self.view.cases_chosen
        header = row((self.title, 1), *controls, self.export_button)
        fill(self, column(card(header, self.export_button.banner, (self.view, 1))), 0)

    def show_table(self, title: str, table: Table | None) -> None:
        self.title.setText(title)
        self.view.setAccessibleName(title)
        self.view.show_table(table)
        self.export_button.offer(
            title, (lambda path, _: partial(write_numbers, path, table.values())) if table else None
        )


class _Model(QAbstractTableModel):
    def __init__(self, view: TableView, help: Mapping[str, str]) -> None:
        super().__init__(view)
        self.table = self.given = _EMPTY
        self.order: Sequence[int] = ()
        self._help, self._sides = help, list[Qt.AlignmentFlag]()

    def cell(self, index: Index) -> Cell:
        return self.table.rows[self.order[index.row()]][index.column()]

    def sort(self, column: int, order: Qt.SortOrder = _ASCENDING) -> None:
        self.beginResetModel()
        self.table, self.order = self.given, range(len(self.given.rows))
        if 0 <= column < len(self.table.header):
            keys = [
                (-inf if (cell := cells[column]).value is None else cell.value, cells[column].text)
                for cells in self.table.rows
            ]
            self.order = sorted(self.order, key=keys.__getitem__, reverse=order == _DESCENDING)
        first = self.table.rows[0] if self.table.rows else [Cell("")] * len(self.table.header)
        self._sides = [
            (LEFT if each.value is None and each.text != DASH else RIGHT) | Qt.AlignmentFlag.AlignVCenter
            for each in first
        ]
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.order)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.table.header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> object:
        if orientation != Qt.Orientation.Horizontal:
            return None
        title = self.table.header[section]
        found: dict[int, object] = {_Role.DisplayRole: title, _Role.ToolTipRole: self._help.get(title)}
        return self._sides[section] if role == _Role.TextAlignmentRole else found.get(role)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> object:
        if role == _Role.DisplayRole:
            return self.cell(index).text[:_LONGEST_CELL]
        if role == _Role.TextAlignmentRole:
            return self._sides[index.column()]
        if role == _Role.ToolTipRole:
            cell = self.cell(index)
            return plain.tooltip(
                f"List the cases. {cell.caption}" if cell.cases else cell.text[:_LONGEST_CELL]
            )
        return QColor(colors().link) if role == _Role.ForegroundRole and self.cell(index).cases else None
