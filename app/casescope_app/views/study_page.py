"""What the pages about a cohort share: its choice of cases, a study's button and progress, and a result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QWidget

from casescope.display.figures import Figure
from casescope.display.result import Result
from casescope.display.tables import Table
from casescope.evaluation.of_workspace import Subset
from casescope.progress import Progress
from casescope.workspace.store import Workspace
from casescope_app.control.messages import describe
from casescope_app.control.studies import Studies, Work
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import column, fill, row, splitter
from casescope_app.widgets.pages import EmptyPage, Page
from casescope_app.widgets.plots import AnyPlot
from casescope_app.widgets.result_table import ResultTable


class SubsetBar(Page):
    """The task, the truth and the split, which all those pages follow."""

    def __init__(self, studies: Studies) -> None:
        super().__init__()
        self._studies, self._splits = studies, list[str]()
        self.task_box, self.split_box = Choice("Task"), Choice("Which cases count")
        self.truth_box = Choice(
            "What the answers are compared with", [("Against labels", False), ("Against sign-offs", True)]
        )
        fill(self, row(self.task_box, self.truth_box, self.split_box), 0)
        self.task_box.chosen.connect(studies.state.choose_task)
        for box in (self.truth_box, self.split_box):
            box.chosen.connect(self._choose)
        self.follow(studies.state.changed, studies.subset_changed)
        studies.outdated.connect(self._read_splits)
        self._read_splits()

    def refresh(self) -> None:
        info, subset = self._studies.info, self._studies.subset
        self.task_box.offer(
            [(task.title, task.name) for task in (info.tasks if info else ())], self._studies.task
        )
        self.truth_box.setCurrentIndex(subset.against_review)
        self.split_box.offer(
            [("All cases", None), *((f"Split: {each}", each) for each in self._splits if each)], subset.split
        )
        self.split_box.setVisible(len(self._splits) > 1)

    def _choose(self) -> None:
        self._studies.choose(split=self.split_box.value(), against_review=self.truth_box.value())

    def _read_splits(self) -> None:
        if workspace := self._studies.workspace:
            self._studies.reader.submit(
                f"splits {id(self)}", lambda _: workspace.splits(), self._take_splits, lambda _: None
            )

    def _take_splits(self, splits: list[str]) -> None:
        self._splits = splits
        self.refresh()


class ResultPage(Page):
    """A table, a figure and remarks. Until it has any, it says what it is for."""

    def __init__(
        self, studies: Studies, title: str, purpose: str, *controls: QWidget, beside: bool = False
    ) -> None:
        super().__init__()
        self.studies, self._title, self._purpose, self._channel = studies, title, purpose, f"page {id(self)}"
        self.table, self.plot, self.empty = ResultTable(), AnyPlot(), EmptyPage(title, purpose)
        self.status, self.notes = plain.Elided("muted"), plain.label(wrap=True, muted=True)
        direction = Qt.Orientation.Horizontal if beside else Qt.Orientation.Vertical
        self.panes = splitter(f"page {title}", direction, (self.plot, 1), (self.table, 1))
        self.controls = row(*controls, (self.status, 1))
        fill(self, column(self.controls, (self.empty, 1), (self.panes, 1), self.notes), 0)
        for each in (self.table, self.plot):
            each.cases_chosen.connect(studies.cases_chosen)
        self.show_message("")

    def show_message(self, text: str) -> None:
        self.empty.text.setText(text or self._purpose)
        self._show_parts(is_empty=True)

    def show_error(self, error: Exception) -> None:
        self.show_message(describe(error))

    def show_parts(self, caption: str, table: Table | None, figure: Figure | None, notes: list[str]) -> None:
        self.table.show_table(self._title, table)
        self.table.setVisible(table is not None)
        self.plot.setVisible(figure is not None)
        self.plot.show_figure(figure)
        self._show_parts(is_empty=False)
        self.status.setText(caption)
        self.notes.setText(" ".join(notes))
        self.notes.setVisible(bool(notes))

    def _show_parts(self, *, is_empty: bool) -> None:
        self.empty.setVisible(is_empty)
        self.panes.setVisible(not is_empty)
        self.notes.hide()
        self.status.setText("")


class StoredPage(ResultPage):
    """Of the stored answers, which it keeps up with. A subclass has `reading` and `show_read`."""

    def __init__(
        self, studies: Studies, title: str, purpose: str, *controls: QWidget, beside: bool = False
    ) -> None:
        super().__init__(studies, title, purpose, *controls, beside=beside)
        self._asked: object = None
        self._is_stale = True
        self.follow(studies.state.changed, studies.subset_changed)
        studies.answers_changed.connect(self._catch_up)

    def reading(self) -> Callable[[Workspace, Subset, Progress], Any]:
        """For the worker's thread."""
        raise NotImplementedError

    def show_read(self, found: Any) -> None:
        raise NotImplementedError

    def start_over(self) -> None:
        self._asked = None
        self.refresh()

    def refresh(self) -> None:
        studies, workspace = self.studies, self.studies.workspace
        is_new = (asked := (workspace, studies.info, studies.task, studies.subset)) != self._asked
        if self._asked is None or not (workspace and studies.info):
            self.show_message("")
        # Work under way is left to finish. Were it replaced each time, a large run would show nothing.
        if (
            workspace
            and studies.info
            and (is_new or (self._is_stale and not studies.reader.is_busy(self._channel)))
        ):
            self._asked, self._is_stale = asked, False
            studies.reader.submit(
                self._channel, partial(self.reading(), workspace, studies.subset), self._take, self.show_error
            )

    def _catch_up(self) -> None:
        self._is_stale = True
        if not self.isVisible() or self._asked is None or self.studies.workspace is None:
            self._asked = None  # Old figures must not be there to click on when the page comes back.
        self.refresh_if_seen()

    def _take(self, found: Any) -> None:
        self.show_read(found)
        self.refresh_if_seen()


class StudyPage(ResultPage):
    """Its one button starts a study on the model's worker, and cancels it. A subclass has `work`."""

    def __init__(
        self, studies: Studies, title: str, purpose: str, *controls: QWidget, beside: bool = False
    ) -> None:
        self.button, self.progress = plain.button("Run", role="primary"), QProgressBar(textVisible=False)
        super().__init__(studies, title, purpose, *controls, self.button, self.progress, beside=beside)
        self.result: Any = None
        self._subset: Subset | None = None
        self.progress.setFixedWidth(120)
        self.progress.setAccessibleName("Progress")
        self.progress.hide()
        self.button.clicked.connect(self._start_or_cancel)
        studies.outdated.connect(self.clear)
        self.follow(studies.subset_changed, studies.state.changed)

    def work(self) -> Work[Any] | None:
        raise NotImplementedError

    def show_result(self) -> None:
        result: Result = self.result
        self.show_parts(result.caption, result.table(), result.figure(), result.remarks())

    def refresh(self) -> None:
        if self.result and self._subset not in (None, self.studies.subset) and self.progress.isHidden():
            self.status.setText("The selected cases have changed since this ran.")

    def run(self, subset: Subset | None = None) -> None:
        """With no `subset`, it is of the user's choice of cases."""
        studies = self.studies
        if work := self.work():
            self._set_running(True)
            self.status.setText("Waiting for the cases to be coded…" * studies.waits_for_coding)
            finish = partial(self._finish, None if subset else studies.subset)
            studies.start(
                self._channel, work, subset or studies.subset, finish, self.show_error, self._advance
            )

    def clear(self) -> None:
        self.result = None
        self._set_running(False)
        self.show_message("")

    def show_error(self, error: Exception) -> None:
        self.clear()
        super().show_error(error)

    def _start_or_cancel(self) -> None:
        if self.progress.isHidden():
            self.run()
        else:
            self._set_running(False)
            self.status.setText("Cancelled.")

    def _set_running(self, is_running: bool) -> None:
        self.studies.cancel(self._channel)
        self.button.setText("Cancel" if is_running else "Run")
        self.progress.setRange(0, 0)
        self.progress.setVisible(is_running)

    def _advance(self, done: int, total: int) -> None:
        self.progress.setRange(0, total)
        self.progress.setValue(done)
        self.status.setText(f"{done:,} of {total:,} cases" if total else "")

    def _finish(self, subset: Subset | None, result: Any) -> None:
        self.result, self._subset = result, subset
        self._set_running(False)
        self.show_result()
        self.refresh()
