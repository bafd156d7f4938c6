"""Before an import, how the input will be read; after it, what was read and what was not."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTableView, QWidget

from casescope.errors import CaseScopeError
from casescope.progress import Progress
from casescope.readers.imported import Import
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope_app.dialogs.import_choices import ChoicesForm
from casescope_app.jobs import Worker
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import MARGIN, column, fill, row

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Button = QDialogButtonBox.StandardButton
_EXCERPT_CHARACTERS = 160
_WIDEST_COLUMN = 260


class ImportPreview(QDialog):
    """Show it with `open()`; once it is accepted, read the input with `options()`."""

    def __init__(self, path: Path, options: ReadOptions, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Open {path.name}")
        self._path = path
        self._question: tuple[NeedsChoice, ReadOptions] | None = None
        self._worker = Worker(self)
        self.headline = plain.heading()
        self.headline.setWordWrap(True)
        self.banner = Banner(closable=False)
        self.form = ChoicesForm(options)
        self.form.setFixedWidth(self.fontMetrics().averageCharWidth() * 52)
        self.form.changed.connect(self._refresh)
        self.notices = plain.label(wrap=True, muted=True)
        self.table = _Rows(
            "The first reports, in case order", ("Case", "#", "Report", "Date", "Labels", "Text")
        )
        buttons = QDialogButtonBox(_Button.Open | _Button.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.open_button = buttons.button(_Button.Open)
        self.open_button.setDefault(True)
        body = row(column(self.form, None), (column((self.table, 1), self.notices), 1))
        body.setSpacing(2 * MARGIN)
        fill(self, column(self.headline, self.banner, (body, 1), buttons), 2 * MARGIN)
        self.resize(1100, 560)
        # Left alone, the focus falls on Cancel while Open is disabled, and Enter would cancel.
        self.table.setFocus()

    def options(self) -> ReadOptions:
        return self.form.options

    def ask(self, question: NeedsChoice) -> None:
        """Put a question that reading the whole input raised, and that its first rows may not."""
        self._question = (question, self.options())
        if self.isVisible():
            self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self._refresh()

    def done(self, result: int) -> None:
        self._worker.shutdown()
        super().done(result)

    def _refresh(self) -> None:
        self.headline.setText(f"Reading {self._path.name}…")
        self.open_button.setEnabled(False)
        self._worker.submit(
            "preview", partial(_preview, self._path, self.options()), self._show, self._refuse
        )

    def _show(self, imported: Import) -> None:
        start = "" if imported.complete else ", from its start only"
        self.headline.setText(f"{self._path.name} ({imported.layout.format}){start}: {imported.headline()}")
        self.form.show_layout(imported.layout, imported.order)
        self.form.setVisible(any(field.isVisibleTo(self.form) for field in self.form.fields.values()))
        self.notices.setText(" ".join(imported.notices))
        self.notices.setVisible(bool(imported.notices))
        self.table.show_rows(
            [
                (
                    case.id,
                    str(position),
                    report.id,
                    report.date,
                    _excerpt(", ".join(report.labels.values())),
                    _excerpt(report.text)
                    or ("(an embedding)" if report.embedding is not None else "(empty)"),
                )
                for case in imported.cases
                for position, report in enumerate(case.reports, 1)
            ]
        )
        if self._question and self._question[1] == self.options():
            self._put(self._question[0])
        else:
            self.banner.clear()
            self.open_button.setEnabled(True)

    def _refuse(self, error: Exception) -> None:
        self.table.show_rows([])
        self.notices.clear()
        if isinstance(error, NeedsChoice):
            self.headline.setText(f"{self._path.name} needs a choice")
            if error.layout is not None:
                self.form.show_layout(error.layout)
            self._put(error)
            return
        self.headline.setText(f"{self._path.name} cannot be read")
        # Only our own messages are sure to hold no report text.
        message = str(error) if isinstance(error, CaseScopeError) else f"Unexpected {type(error).__name__}."
        self.banner.show_message(message, "error")

    def _put(self, question: NeedsChoice) -> None:
        self.banner.show_message(str(question), "warning")
        self.form.lead_to(question.option)


class ImportSummary(QDialog):
    def __init__(self, imported: Import, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Import of {imported.name}")
        self.headline = plain.heading(imported.headline())
        self.headline.setWordWrap(True)
        self.notices = plain.label("\n".join(imported.notices), wrap=True)
        self.table = _Rows("Rows that were skipped, empty, repeated or doubtful", ("Where", "Kind", "Reason"))
        self.table.show_rows([(note.place, note.kind, note.reason) for note in imported.rows])
        all_read = plain.label("Nothing was skipped, empty or repeated.", muted=True)
        buttons = QDialogButtonBox(_Button.Close)
        buttons.rejected.connect(self.reject)
        fill(self, column(self.headline, self.notices, (self.table, 1), all_read, buttons), 2 * MARGIN)
        self.notices.setHidden(not imported.notices)
        self.table.setHidden(not imported.rows)
        all_read.setHidden(bool(imported.rows))
        self.resize(820, 440 if imported.rows else 0)


def _preview(path: Path, options: ReadOptions, progress: Progress) -> Import:
    """Runs on the worker's thread, as does the import of the readers."""
    from casescope.readers.read import preview_input

    return preview_input(path, options, progress)


def _excerpt(text: str) -> str:
    words = re.sub(r"[-=_.*~]{4,}", " ", text[: 10 * _EXCERPT_CHARACTERS]).split()  # Rules say nothing.
    return " ".join(words)[:_EXCERPT_CHARACTERS]


class _Rows(QTableView):
    """A read-only table of text, which stays quick with a million rows."""

    def __init__(self, name: str, headings: Sequence[str]) -> None:
        super().__init__()
        self._model = _RowsModel(headings, self)
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + MARGIN)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setDefaultAlignment(
            Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        )

    def show_rows(self, rows: Sequence[Sequence[str]]) -> None:
        self._model.refill(rows)
        for index in range(self._model.columnCount() - 1):
            self.setColumnHidden(index, bool(rows) and not any(cells[index] for cells in rows))
            self.resizeColumnToContents(index)
            self.setColumnWidth(index, min(self.columnWidth(index) + MARGIN, _WIDEST_COLUMN))


class _RowsModel(QAbstractTableModel):
    def __init__(self, headings: Sequence[str], parent: QWidget) -> None:
        super().__init__(parent)
        self._headings = headings
        self._rows: Sequence[Sequence[str]] = ()

    def refill(self, rows: Sequence[Sequence[str]]) -> None:
        self.beginResetModel()
        self._rows = rows
        self.endResetModel()

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._headings)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        text = self._rows[index.row()][index.column()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain.tooltip(text)
        return text if role == Qt.ItemDataRole.DisplayRole else None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        wanted = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self._headings[section] if wanted else None
