"""The worklist: finds the cases that need a person, and holds the place among them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QItemSelectionModel, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from casescope.arrays import Ints
from casescope.wording import counted
from casescope.workspace.query import Column, Found, Query, find_cases, first_to_review
from casescope.workspace.store import Workspace
from casescope_app.jobs import Worker
from casescope_app.views.worklist.filters import Filters
from casescope_app.views.worklist.table import CaseTable
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import column, fill, row

_CHANNEL = "find"
_TYPING_PAUSE_MS = 120
# While answers stream in, the rows are put in order again at most this often.
_REARRANGE_MS = 300


class Worklist(QWidget):
    case_chosen = Signal(int)
    """The user chose this case, here or through `select_next` and `select_previous`."""
    query_changed = Signal(object)
    failed = Signal(Exception)
    columns_chosen = Signal(list)

    def __init__(self) -> None:
        super().__init__()
        self._review: Workspace | None = None
        self._worker = Worker(self)
        self._task = self._selected_task = ""
        self._only: Ints | None = None
        self._current: int | None = None
        self._is_new_query = False
        self._wants_first_row = False
        self._is_selecting = False
        self._timer = self._worker.delay(0)
        self._timer.timeout.connect(self._work_when_free)

        self.filters = Filters()
        self.filters.changed.connect(self._apply_query)
        self.filters.typed.connect(self._apply_query_after_pause)
        self.filters.search_finished.connect(self._go_to_results)
        self.least_sure_button = QPushButton("Least confident first")
        self.least_sure_button.setCheckable(True)
        self.least_sure_button.setToolTip("Sort by confidence, and open the first case")
        self.least_sure_button.clicked.connect(self.sort_least_sure_first)
        self.subset_banner = Banner(closable=False)
        self.table = CaseTable()
        self.table.horizontalHeader().sortIndicatorChanged.connect(self._apply_query)
        self.table.horizontalHeader().setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.selectionModel().selectionChanged.connect(self._follow_selection)
        self.count_label = plain.label(muted=True)
        self.progress_label = plain.label(muted=True)
        tools = row(self.least_sure_button, None, self.count_label)
        fill(self, column(self.filters, tools, self.subset_banner, (self.table, 1), self.progress_label), 0)
        self.setFocusProxy(self.table)

    @property
    def current(self) -> int | None:
        """The index of the selected case."""
        return self._current

    @property
    def following(self) -> int | None:
        """The index of the case in the next row."""
        here, rows = self.table.cases.row_of(self._current), self.table.cases.rows
        return None if here is None or here + 1 == len(rows) else int(rows[here + 1])

    def shown_cases(self) -> list[int]:
        """The index of the case in each row."""
        return [int(index) for index in self.table.cases.rows]

    def set_review(self, review: Workspace | None) -> None:
        """Show every case in the order of arrival, with none selected."""
        self._review, self._current, self._only = review, None, None
        self.subset_banner.clear()
        self.table.forget_ids()
        self.table.cases.show_rows(review, review.indices() if review else np.arange(0))
        self.count_label.clear()
        self.progress_label.clear()
        self.show_batches()
        self.restore({})

    def present(self, columns: Collection[Column], hides_ids: bool) -> None:
        self.table.cases.hides_ids = hides_ids
        self.table.show_columns(columns)
        self.table.cases.repaint_cells()
        self.filters.search.setEchoMode(
            QLineEdit.EchoMode.Password if hides_ids else QLineEdit.EchoMode.Normal
        )
        if self._query().confidence is not None:
            self._apply_query()

    def toggle_column(self, column: Column) -> None:
        self.table.show_columns({*self.table.shown_columns()} ^ {column})
        self.columns_chosen.emit(self.table.shown_columns())
        self._apply_query()

    def show_batches(self) -> None:
        self.filters.offer_batches(self._review.batches() if self._review else ())

    def set_task(self, name: str) -> None:
        """A list sorted or filtered by one task stays on it: a look at another must not reorder the work."""
        self._selected_task = name
        if not self._is_tied_to_task() and name != self._task:
            self._show_task(name)
            self._work()

    def refresh(self, indices: Collection[int] | None = None) -> None:
        """These cases have changed; None for all, as after a change of model or code lists.

        Their cells change at once and the order a moment later. The selected case keeps its place on screen,
        and stays listed even if it no longer passes the filters.
        """
        self.table.cases.forget(indices)
        if self._review is not None and not self._timer.isActive():
            self._timer.start(0 if indices is None else _REARRANGE_MS)

    def select(self, case_index: int) -> None:
        """Show which case is open, listing it even if the filters would hide it. Emits nothing."""
        self._current = case_index
        if self.table.cases.row_of(case_index) is None or (self._is_new_query and not self._wants_first_row):
            self._is_new_query = False
            self._work()
        self._show_selection(scroll=True)

    def select_next(self) -> bool:
        """Choose the case in the next row. Returns False at the end of the list."""
        return self._move(1)

    def select_previous(self) -> bool:
        return self._move(-1)

    def select_next_to_review(self) -> bool:
        """Choose the next listed case that is unreviewed or in doubt, going round. False if none is left."""
        if self._review is None:
            return False
        here, rows = self.table.cases.row_of(self._current), self.table.cases.rows
        following = first_to_review(self._review, rows if here is None else np.roll(rows, -here)[1:])
        if following is not None:
            self._choose(following)
        return following is not None

    def show_only(self, indices: Iterable[int], caption: str) -> None:
        """List just these cases, under a caption with a way back, and choose the first."""
        self._only = np.fromiter(indices, dtype=np.int64)
        self.subset_banner.show_message(caption, remedy=("Show all", self.show_all))
        self.filters.restore({})
        self._choose_first_row()

    def show_all(self) -> None:
        self._only = None
        self.subset_banner.clear()
        self._apply_query()

    def sort_least_sure_first(self, on: bool = True) -> None:
        """Sort by confidence and choose the first case; or go back to the input's order."""
        self._show_task(self._selected_task)
        self._set_sort(self._confidence_column() if on else None, descending=False)
        if on:
            self._choose_first_row()
        else:
            self._apply_query()

    def focus_search(self) -> None:
        self.filters.search.setFocus()
        self.filters.search.selectAll()

    def settings(self) -> dict[str, Any]:
        """The search, the filters and the order, as JSON values for `restore`."""
        query = self._query()
        sort_by = "" if query.sort_by is None else query.sort_by.name
        return self.filters.settings() | {
            "task": self._task,
            "sort_by": sort_by,
            "descending": query.descending,
        }

    def restore(self, settings: Mapping[str, Any]) -> None:
        self.filters.restore(settings)
        self._show_task(str(settings.get("task", self._task)))
        sort_by = Column.__members__.get(str(settings.get("sort_by")))
        self._set_sort(sort_by, descending=bool(settings.get("descending")))
        self._apply_query()

    def _confidence_column(self) -> Column:
        """What "confidence" means: the selected task's if that column is shown, else the weakest field's."""
        return Column.WEAKEST if self.table.isColumnHidden(Column.CONFIDENCE) else Column.CONFIDENCE

    def _is_tied_to_task(self) -> bool:
        query, model = self._query(), self._review.model if self._review else None
        has_task = model is not None and any(task.name == self._task for task in model.tasks)
        return has_task and (
            query.sort_by in (Column.CODE, Column.CONFIDENCE) or query.confidence != Query().confidence
        )

    def _show_task(self, name: str) -> None:
        self._task = name
        self.table.cases.set_task(name)

    def _query(self) -> Query:
        header = self.table.horizontalHeader()
        section = header.sortIndicatorSection()
        is_by_task = self._confidence_column() == Column.CONFIDENCE or section == Column.CODE
        return replace(
            self.filters.query(),
            task=self._task if is_by_task else "",
            only=self._only,
            sort_by=Column(section) if section >= 0 else None,
            descending=header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
        )

    def _set_sort(self, sort_by: Column | None, *, descending: bool) -> None:
        header = self.table.horizontalHeader()
        order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        header.blockSignals(True)
        header.setSortIndicator(-1 if sort_by is None else sort_by, order)
        header.blockSignals(False)

    def _apply_query(self) -> None:
        if not self._is_tied_to_task():
            self._show_task(self._selected_task)
        query = self._query()
        self.least_sure_button.setChecked(query.sort_by == self._confidence_column() and not query.descending)
        self._is_new_query = True
        self._work()

    def _apply_query_after_pause(self) -> None:
        self._worker.cancel(_CHANNEL)
        self._is_new_query = True
        self._timer.start(_TYPING_PAUSE_MS)

    def _choose_first_row(self) -> None:
        self._wants_first_row = True
        self._apply_query()

    def _go_to_results(self) -> None:
        self.table.setFocus()
        self._choose_first_row()

    def _work(self) -> None:
        """Ask for the rows anew."""
        self._timer.stop()
        self._worker.cancel(_CHANNEL)
        if (review := self._review) is not None:
            query = replace(self._query(), also=None if self._is_new_query else self._current)
            self.query_changed.emit(query)
            self._worker.submit(
                _CHANNEL,
                lambda _: find_cases(review, query),
                partial(self._arrange, review),
                self.failed.emit,
            )

    def _work_when_free(self) -> None:
        """A slow query that each new answer replaced would never end."""
        if self._worker.is_busy() and not self._is_new_query:
            self._timer.start(_REARRANGE_MS)
        else:
            self._work()

    def _arrange(self, review: Workspace, found: Found) -> None:
        is_new_query, wants_first_row = self._is_new_query, self._wants_first_row
        self._is_new_query = self._wants_first_row = False
        cases = counted(found.total, "case")
        self.count_label.setText(cases if found.matching == found.total else f"{found.matching:,} of {cases}")
        self.progress_label.setText(f"{found.signed_off:,} of {found.total:,} signed off")
        if not np.array_equal(found.rows, self.table.cases.rows):
            self._replace_rows(review, found.rows, is_new_query=is_new_query)
        if wants_first_row and len(found.rows):
            self._choose(int(found.rows[0]))

    def _replace_rows(self, review: Workspace, rows: Ints, *, is_new_query: bool) -> None:
        model, scroll_bar = self.table.cases, self.table.verticalScrollBar()
        top, old_row = scroll_bar.value(), model.row_of(self._current)
        model.show_rows(review, rows)
        self._show_selection(scroll=False)
        new_row = model.row_of(self._current)
        if is_new_query:
            top = 0
        elif new_row is not None and old_row is None:
            top = new_row - scroll_bar.pageStep() // 2
        elif new_row is not None and old_row is not None and 0 <= old_row - top <= scroll_bar.pageStep():
            top += new_row - old_row
        self.table.doItemsLayout()  # Gives the scroll bar its new range now.
        scroll_bar.setValue(top)

    def _move(self, step: int) -> bool:
        here = self.table.cases.row_of(self._current)
        there = 0 if here is None else here + step
        if not 0 <= there < len(self.table.cases.rows):
            return False
        self._choose(int(self.table.cases.rows[there]))
        return True

    def _choose(self, case_index: int) -> None:
        self.select(case_index)
        self.case_chosen.emit(case_index)

    def _show_selection(self, *, scroll: bool) -> None:
        position = self.table.cases.row_of(self._current)
        if position is None:
            return
        cell, flags = self.table.cases.index(position, Column.ID), QItemSelectionModel.SelectionFlag
        self._is_selecting = True
        self.table.selectionModel().setCurrentIndex(cell, flags.ClearAndSelect | flags.Rows)
        self._is_selecting = False
        if scroll:
            self.table.scrollTo(cell)

    def _follow_selection(self) -> None:
        if self._is_selecting:
            return
        selected = self.table.selectionModel().selectedIndexes()
        if selected:
            self._current = int(self.table.cases.rows[selected[0].row()])
            self.case_chosen.emit(self._current)
        else:  # Ctrl+click deselects, but the case is still the open one.
            self._show_selection(scroll=False)
