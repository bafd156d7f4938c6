"""The worklist's table. Its cells are read from the workspace as they are painted."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from casescope.arrays import Ints
from casescope.errors import WorkspaceError
from casescope.model_info import task_title
from casescope.oncology.diagnosis import in_words
from casescope.results import NOT_APPLICABLE, NOT_REPORTABLE, Answer
from casescope.wording import percent
from casescope.workspace.decisions import State
from casescope.workspace.listing import CaseRow
from casescope.workspace.query import Column
from casescope.workspace.store import Workspace
from casescope_app.widgets import plain

AnyIndex = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_ROOT = QModelIndex()
_ROWS_AROUND = 48
_NUMBERS = (Column.REPORTS, Column.CONFIDENCE, Column.WEAKEST)
COLUMN_NAMES = {
    Column.ID: "Case id",
    Column.REPORTS: "Number of reports",
    Column.DIAGNOSIS: "Diagnosis",
    Column.CODE: "The selected task's code",
    Column.CONFIDENCE: "The selected task's probability",
    Column.WEAKEST: "Confidence in the weakest field",
    Column.STATE: "State",
}
"""From left to right."""
_LONGEST_ID = 20
_WIDEST = {
    Column.ID: "SAMPLE-00",
    Column.REPORTS: "999",
    Column.WEAKEST: "Conf. ",
    Column.CODE: "Histology",
    Column.CONFIDENCE: "Prob. ",
    Column.STATE: "corrected",
}


class CaseTableModel(QAbstractTableModel):
    id_seen = Signal(str)
    """The longest id of the rows that were just read."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._review: Workspace | None = None
        self._task = ""
        self.hides_ids = False
        self._page: dict[int, CaseRow | None] = {}
        self.rows: Ints = np.arange(0)
        """The index of the case in each row."""

    def show_rows(self, review: Workspace | None, rows: Ints) -> None:
        self.beginResetModel()
        self._review, self.rows, self._page = review, rows, {}
        self.endResetModel()

    def set_task(self, task: str) -> None:
        self._task = task
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, Column.CODE, Column.CONFIDENCE)
        self.repaint_cells()

    def forget(self, indices: Collection[int] | None) -> None:
        """These cases have changed; None for all."""
        if indices is None or not self._page.keys().isdisjoint(indices):
            self._page = {}
            self.repaint_cells()

    def repaint_cells(self) -> None:
        if len(self.rows):
            self.dataChanged.emit(self.index(0, Column.ID), self.index(len(self.rows) - 1, len(Column) - 1))

    def row_of(self, case_index: int | None) -> int | None:
        if case_index is None:
            return None
        found = np.flatnonzero(self.rows == case_index)
        return int(found[0]) if len(found) else None

    def rowCount(self, parent: AnyIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: AnyIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(Column)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> object:
        if orientation != Qt.Orientation.Horizontal:
            return None
        task = task_title(self._task) or "Code"
        if role == Role.DisplayRole:
            return ("Case", "n", task, "Prob.", "State", "Diagnosis", "Conf.")[section]
        meaning = COLUMN_NAMES[Column(section)].replace("The selected task's", f"{task}:")
        if role == Role.ToolTipRole:
            return plain.tooltip(meaning)
        return meaning if role == Role.AccessibleTextRole else None

    def data(self, index: AnyIndex, role: int = Role.DisplayRole) -> object:
        if self._review is None or not index.isValid():
            return None
        if role in (Role.DisplayRole, Role.ToolTipRole) and (
            row := self._case_row(self._review, index.row())
        ):
            is_cell = role == Role.DisplayRole
            return (
                self._cell(self._review, row, index.column())
                if is_cell
                else plain.tooltip(self._description(self._review, row))
            )
        if role == Role.TextAlignmentRole and index.column() in _NUMBERS:
            return Qt.AlignmentFlag.AlignCenter
        return None

    def _case_row(self, review: Workspace, position: int) -> CaseRow | None:
        """Memory holds the rows around those on screen, until anything changes."""
        index = int(self.rows[position])
        if index not in self._page:
            nearby = self.rows[max(0, position - _ROWS_AROUND) : position + _ROWS_AROUND].tolist()
            self._page = dict.fromkeys(nearby)
            with suppress(WorkspaceError):  # The list's own query reports it.
                self._page |= {row.info.index: row for row in review.case_rows(nearby)}
            self.id_seen.emit(
                max((self._name(row) for row in self._page.values() if row), key=len, default="")
            )
        return self._page[index]

    def _answer(self, row: CaseRow) -> Answer | None:
        return row.summary.answers.get(self._task) if row.summary else None

    def _name(self, row: CaseRow) -> str:
        return f"Case {row.info.index + 1}" if self.hides_ids else row.info.id

    def _cell(self, review: Workspace, row: CaseRow, column: int) -> str:
        answer, status = self._answer(row), row.status
        if column == Column.ID:
            return self._name(row)
        if column == Column.DIAGNOSIS:
            return in_words(status.values, review.label_name) or (
                "–" if row.summary or status.refusal else "…"
            )
        if column == Column.WEAKEST:
            weakest = row.weakest()
            return "" if weakest is None else percent(weakest[1]) if weakest[1] else "?"
        if column == Column.REPORTS:
            return str(row.info.report_count)
        if column == Column.CONFIDENCE:
            return "" if answer is None or answer.flag else percent(answer.probability)
        if column == Column.STATE:
            if status.state != State.UNREVIEWED:
                return status.state.value
            needs_check = (
                status.failed_checks or status.refusal or (row.summary and row.summary.second_opinions)
            )
            return "⚠ check" if needs_check else ""
        label = status.values.get(self._task, "")
        if answer is None:
            return label or ("–" if status.refusal else "…")
        if label != answer.label:
            return f"{label or '–'} *"
        return label or {NOT_APPLICABLE: "n/a", NOT_REPORTABLE: "not rep."}.get(answer.flag, "–")

    def _description(self, review: Workspace, row: CaseRow) -> str:
        status = row.status
        lines = [
            f"{self._name(row)}: {status.state}",
            in_words(status.values, review.label_name),
            status.refusal,
        ]
        if weakest := row.weakest():
            lines.append(f"Weakest field: {task_title(weakest[0])}")
        if answer := self._answer(row):
            name = review.label_name(self._task, answer.label)
            said = answer.flag or f"{answer.label} {name}".strip() + f", {percent(answer.probability)}"
            lines.append(f"{task_title(self._task)}, by the model: {said}")
            if (label := status.values.get(self._task, "")) != answer.label:
                lines.append(f"* By the reviewer: {label or 'blank'} {review.label_name(self._task, label)}")
        if summary := row.summary:
            for what, tasks in (
                ("Changed by context", list(filter(summary.differs_in_isolation, summary.answers))),
                ("Differs from its label", row.differing_from_label(review.model)),
            ):
                lines += [f"{what}: {', '.join(tasks)}"] if tasks else []
            lines.append(summary.warning)
        return "\n".join(
            filter(None, [*lines, *status.doubts, *status.failed_checks, status.decision.comment])
        )


class _EndElided(QStyledItemDelegate):
    def initStyleOption(self, option: QStyleOptionViewItem, index: AnyIndex) -> None:
        super().initStyleOption(option, index)
        option.textElideMode = Qt.TextElideMode.ElideRight


class CaseTable(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.cases = CaseTableModel(self)
        self.setModel(self.cases)
        self._longest_id = _WIDEST[Column.ID]
        self.cases.id_seen.connect(self._make_room_for, Qt.ConnectionType.QueuedConnection)
        self.setAccessibleName("Cases")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # Ids often differ only at the end.
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setMinimumSectionSize(16)
        for place, column in enumerate(COLUMN_NAMES):
            header.moveSection(header.visualIndex(column), place)
        self.setItemDelegateForColumn(Column.DIAGNOSIS, _EndElided(self))
        self.show_columns(COLUMN_NAMES)

    def shown_columns(self) -> list[Column]:
        return [column for column in COLUMN_NAMES if not self.isColumnHidden(column)]

    def show_columns(self, columns: Collection[Column]) -> None:
        """The id is always shown. The diagnosis takes the room that is left, or else the id does."""
        widest, modes = Column.DIAGNOSIS if Column.DIAGNOSIS in columns else Column.ID, QHeaderView.ResizeMode
        for column in Column:
            self.setColumnHidden(column, column not in (Column.ID, *columns))
            self.horizontalHeader().setSectionResizeMode(
                column, modes.Stretch if column == widest else modes.Interactive
            )
        self._fit_to_font()

    def forget_ids(self) -> None:
        self._longest_id = _WIDEST[Column.ID]
        self._fit_to_font()

    def keyboardSearch(self, search: str) -> None:
        """Letters are the window's shortcuts: a stray one must not move the reviewer to another case."""

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._fit_to_font()
        super().changeEvent(event)

    def _make_room_for(self, case_id: str) -> None:
        if len(sample := case_id[:_LONGEST_ID]) > len(self._longest_id):
            self._longest_id = sample
            self.setColumnWidth(Column.ID, self.fontMetrics().horizontalAdvance(sample) + 10)

    def _fit_to_font(self) -> None:
        # Measured from samples, because sizing to contents would visit the rows at every update.
        metrics = self.fontMetrics()
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 8)
        for column, sample in (_WIDEST | {Column.ID: self._longest_id}).items():
            self.setColumnWidth(column, metrics.horizontalAdvance(sample) + 10)
