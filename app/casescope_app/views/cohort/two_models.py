"""The open model against a second one: by task, case by case, and side by side."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from casescope.arrays import Ints
from casescope.errors import ModelError
from casescope.evaluation.comparison import Comparison
from casescope.model_info import ModelInfo
from casescope.model_source import ModelSource, NeedsHints
from casescope.studies.two_models import compare
from casescope.wording import counted
from casescope_app.control.studies import Studies
from casescope_app.dialogs.base import PathDialog
from casescope_app.views.cohort.side_by_side import SideBySide
from casescope_app.views.study_bar import StudyBar
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import column, fill, panel, row, splitter
from casescope_app.widgets.result_table import ResultTable

_FILE = "file"


class TwoModelsPage(QWidget):
    def __init__(self, studies: Studies) -> None:
        super().__init__()
        self._studies, self._task, self._hides_ids = studies, "", False
        self._result: Comparison | None = None
        self._second: ModelInfo | None = None
        self.model_box = Choice("Second model", 22)
        self._offer(None)
        self.bar = StudyBar(studies, "Compare", "The open model is the first. Choose a second.")
        self.tasks, self.disagreements = ResultTable(), ResultTable()
        self.notices = plain.label(wrap=True, muted=True)
        self.side_by_side = SideBySide(studies)
        lists = splitter(
            "two-models-lists", Qt.Orientation.Vertical, (self.tasks, 1), (self.disagreements, 1)
        )
        left = panel(column((lists, 1), self.notices))
        panes = splitter("two-models", Qt.Orientation.Horizontal, (left, 9), (self.side_by_side, 11))
        fill(self, column(row(self.model_box, (self.bar, 1)), (panes, 1)), 0)

        studies.state.changed.connect(self._follow_selection)
        self.model_box.chosen.connect(self._load)
        self.bar.requested.connect(self._run)
        self.bar.cleared.connect(self._clear)
        self.tasks.cases_chosen.connect(studies.cases_chosen)
        self.disagreements.cases_chosen.connect(self._open_case)
        self._clear()

    def open_second(self, path: Path) -> None:
        self._offer(ModelSource(path))
        self._load()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.side_by_side.refresh()

    def _follow_selection(self) -> None:
        if (self._task, self._hides_ids) != self._selection():
            self._show_task()

    def _selection(self) -> tuple[str, bool]:
        return self._studies.task, self._studies.state.presentation.hides_identifiers

    def _show_task(self) -> None:
        self._task, self._hides_ids = self._selection()
        if found := self._result and self._result.tasks.get(self._task):
            title = f"{found.task.title}: the models disagree on {counted(len(found.disagreements), 'case')}"
            self.disagreements.show_table(title, found.table(hiding_ids=self._hides_ids))
        else:
            self.disagreements.show_table("Disagreements", None)
        self.side_by_side.set_second(self._second if self._result else None, self._task)

    def _offer(self, own: ModelSource | None) -> None:
        chosen = [(own.file.name, own)] if own else []
        self.model_box.offer([("A model file…", _FILE), *chosen, ("The default model", ModelSource())], own)

    def _load(self) -> None:
        self._second = None
        self.bar.clear()
        if isinstance(source := self.model_box.value(), ModelSource):
            self.bar.status.setText("Opening the second model…")
            self._studies.open_second(source, self._take_second, self._fail)
        else:
            PathDialog("Open a second model", self, self.open_second).open()

    def _take_second(self, info: ModelInfo) -> None:
        self._second = info
        self._run()

    def _fail(self, error: Exception) -> None:
        if isinstance(error, NeedsHints):
            error = ModelError(f"{error} `casescope convert` takes that, and makes a file that opens here.")
        self.bar.show_error(error)

    def _run(self) -> None:
        if self._second and (work := self._studies.with_second(compare)):
            self.bar.run(work, self._show)
        else:
            self._load()

    def _clear(self) -> None:
        self._result = None
        self.tasks.show_table("By task", None)
        self.notices.hide()
        self._show_task()

    def _show(self, result: Comparison) -> str:
        self._result = result
        self.tasks.show_table("By task, with McNemar's test", result.table())
        self.notices.setText(" ".join(result.notices))
        self.notices.setVisible(bool(result.notices))
        self._show_task()
        found = result.tasks.get(self._task)
        if found and found.disagreements and self.isVisible():
            self._studies.open_case(found.disagreements[0].case)
        return result.caption

    def _open_case(self, cases: Ints) -> None:
        self._studies.open_case(int(cases[0]))
