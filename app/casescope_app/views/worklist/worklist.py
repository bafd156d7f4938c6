"""The worklist: finds the cases that need a person, and holds the place among them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QProgressBar, QWidget

from casescope.arrays import Ints
from casescope.wording import counted
from casescope.workspace.query import Column, Found, Query, find_cases, first_to_review
from casescope.workspace.store import Workspace
from casescope_app.control.selection import Presentation
from casescope_app.jobs import Worker
from casescope_app.views.worklist.filters import LEAST_SURE, Filters
from casescope_app.views.worklist.rows import CaseRows
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import column, fill
from casescope_app.widgets.rows import RowList

_CHANNEL = "find"
_TYPING_PAUSE_MS = 120
# While answers stream in, the rows are put in order again at most this often.
_REARRANGE_MS = 300


class Worklist(QWidget):
    case_chosen = Signal(int)
    """The user chose this case, here or through `step`."""
    query_changed = Signal(object)
    failed = Signal(Exception)

    def __init__(self) -> None:
        super().__init__()
        self.current: int | None = None
        """The index of the open case."""
        self._worker = Worker(self)
        self._task = self._selected_task = ""
        self._only: Ints | None = None
        self._is_new_query = self._wants_first_row = False
        self._timer = self._worker.delay(0)
        self.filters, self.subset_banner, self.list = Filters(), Banner(closable=False), RowList("Cases", 3.3)
        self.rows = CaseRows(None, np.arange(0), "", Presentation())
        self.count_label = plain.Elided("muted")
        self.progress = plain.styled(QProgressBar(textVisible=False), "done")
        self.progress.setAccessibleName("Cases signed off")
        fill(
            plain.styled(self, "side"),
            column(self.filters, self.subset_banner, (self.list, 1), self.count_label, self.progress),
            10,
        )
        self.setFocusProxy(self.list)

        self._timer.timeout.connect(self._work_when_free)
        self.filters.changed.connect(self._apply_query)
        self.filters.typed.connect(self._apply_query_after_pause)
        self.filters.search_finished.connect(self._go_to_results)
        self.list.chosen.connect(self._choose_row)

    @property
    def following(self) -> int | None:
        """The index of the case in the next row."""
        here = self.rows.position_of(self.current)
        return None if here is None or here + 1 == len(self.rows) else int(self.rows.indices[here + 1])

    def set_review(self, review: Workspace | None) -> None:
        """Show every case, with none selected, and then the filters that the workspace was left with."""
        self.current = self._only = None
        self.subset_banner.clear()
        self.count_label.clear()
        self._show_rows(review, review.indices() if review else np.arange(0))
        self.show_batches()
        self.restore(review.place.get("worklist", {}) if review else {})

    def present(self, presentation: Presentation) -> None:
        self.filters.presentation = presentation
        self.filters.search.setEchoMode(
            QLineEdit.EchoMode.Password if presentation.hides_identifiers else QLineEdit.EchoMode.Normal
        )
        self.progress.setVisible(not presentation.for_research)
        self._show_rows(self.rows.review, self.rows.indices)
        self._work()

    def show_batches(self) -> None:
        self.filters.offer_batches(self.rows.review.batches() if self.rows.review else ())

    def set_task(self, name: str) -> None:
        """A list sorted or filtered by one task stays on it: a look at another must not reorder the work."""
        self._selected_task = name
        if not self._is_tied_to_task() and name != self._task:
            self._show_task(name)

    def refresh(self, indices: Collection[int] | None = None) -> None:
        """These cases have changed; None for all. Their rows change at once, and the order a moment later.

        The open case keeps its place on screen, and stays listed even if it no longer passes the filters.
        """
        self.rows.forget(indices)
        self.list.viewport().update()
        if self.rows.review is not None and not self._timer.isActive():
            self._timer.start(0 if indices is None else _REARRANGE_MS)

    def select(self, case_index: int) -> None:
        """Show which case is open, listing it even if the filters would hide it. Emits nothing."""
        self.current = case_index
        if (position := self.rows.position_of(case_index)) is None or (
            self._is_new_query and not self._wants_first_row
        ):
            self._is_new_query = False
            self._work()
        self.list.set_current(position)

    def step(self, rows: int) -> None:
        here = self.rows.position_of(self.current)
        if 0 <= (there := 0 if here is None else here + rows) < len(self.rows):
            self._choose_row(there)

    def select_next_to_review(self) -> bool:
        """Choose the next listed case that is unreviewed or in doubt, going round. False if none is left."""
        review, here, rows = self.rows.review, self.rows.position_of(self.current), self.rows.indices
        following = (
            first_to_review(review, rows if here is None else np.roll(rows, -here)[1:]) if review else None
        )
        if following is not None:
            self._choose(following)
        return following is not None

    def show_only(self, indices: Iterable[int], caption: str) -> None:
        """List just these cases, under a caption with a way back, and choose the first."""
        self._only = np.fromiter(indices, dtype=np.int64)
        self.subset_banner.show_message(caption, remedy=("All", self.show_all))
        self.filters.restore({"order": self.filters.chosen["order"]})
        self._choose_first_row()

    def show_all(self) -> None:
        self._only = None
        self.subset_banner.clear()
        self._apply_query()

    def sort_least_sure_first(self) -> None:
        self._show_task(self._selected_task)
        self.filters.chosen["order"] = LEAST_SURE
        self._choose_first_row()

    def focus_search(self) -> None:
        self.filters.search.setFocus()
        self.filters.search.selectAll()

    def settings(self) -> dict[str, Any]:
        """The search, the filters and the order, as JSON values for `restore`."""
        return self.filters.settings() | {"task": self._task}

    def restore(self, settings: Mapping[str, Any]) -> None:
        self.filters.restore(settings)
        self._show_task(str(settings.get("task", self._task)))
        self._apply_query()

    def _is_tied_to_task(self) -> bool:
        query, model = self.filters.query(self._task), self.rows.review.model if self.rows.review else None
        has_task = model is not None and any(task.name == query.task for task in model.tasks)
        return has_task and (
            query.sort_by in (Column.CODE, Column.CONFIDENCE) or query.confidence is not None
        )

    def _show_task(self, name: str) -> None:
        self._task = name
        self._show_rows(self.rows.review, self.rows.indices)

    def _show_rows(self, review: Workspace | None, indices: Ints) -> None:
        self.rows = CaseRows(review, indices, self._task, self.filters.presentation)
        self.list.set_rows(self.rows, self.rows.position_of(self.current))

    def _apply_query(self) -> None:
        if not self._is_tied_to_task():
            self._show_task(self._selected_task)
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
        self.list.setFocus()
        self._choose_first_row()

    def _work(self) -> None:
        """Ask for the rows anew."""
        self._timer.stop()
        self._worker.cancel(_CHANNEL)
        if (review := self.rows.review) is not None:
            also, counts = None if self._is_new_query else self.current, self.filters.counted
            query: Query = replace(self.filters.query(self._task), only=self._only, also=also)
            self.query_changed.emit(query)
            self._worker.submit(
                _CHANNEL, lambda _: find_cases(review, query, counts), self._arrange, self.failed.emit
            )

    def _work_when_free(self) -> None:
        """A slow query that each new answer replaced would never end."""
        if self._worker.is_busy() and not self._is_new_query:
            self._timer.start(_REARRANGE_MS)
        else:
            self._work()

    def _arrange(self, found: Found) -> None:
        is_new_query, wants_first_row = self._is_new_query, self._wants_first_row
        self._is_new_query = self._wants_first_row = False
        listed = f"{found.matching:,} listed · " * (found.matching != found.total)
        signed = f"{found.signed_off:,} of {found.total:,} signed off"
        self.count_label.setText(
            listed + (counted(found.total, "case") if self.filters.presentation.for_research else signed)
        )
        self.progress.setValue(100 * found.signed_off // max(found.total, 1))
        self.filters.show_counts([*found.counts.values(), found.total])
        if not np.array_equal(found.rows, self.rows.indices):
            self._replace_rows(found.rows, is_new_query)
        if wants_first_row and len(found.rows):
            self._choose_row(0)

    def _replace_rows(self, rows: Ints, is_new_query: bool) -> None:
        scroll_bar = self.list.verticalScrollBar()
        top, old = scroll_bar.value(), self.list.current
        self._show_rows(self.rows.review, rows)
        if is_new_query:
            top = 0
        elif (new := self.list.current) is not None and old is None:
            top = new - scroll_bar.pageStep() // 2
        elif new is not None and old is not None and 0 <= old - top <= scroll_bar.pageStep():
            top += new - old
        self.list.doItemsLayout()  # Gives the scroll bar its new range now.
        scroll_bar.setValue(top)

    def _choose_row(self, position: int) -> None:
        self._choose(int(self.rows.indices[position]))

    def _choose(self, case_index: int) -> None:
        self.select(case_index)
        self.case_chosen.emit(case_index)
