"""The open model against a second one: by task, case by case, and side by side."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt

from casescope.arrays import Ints
from casescope.model_source import ModelSource, NeedsHints
from casescope.studies.two_models import compare
from casescope.wording import counted
from casescope_app.control.studies import Studies, Work
from casescope_app.dialogs.base import PathDialog
from casescope_app.dialogs.model_hints import ModelHintsDialog
from casescope_app.views.cohort.side_by_side import SideBySide
from casescope_app.views.study_page import StudyPage
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import splitter
from casescope_app.widgets.result_table import ResultTable


class TwoModelsPage(StudyPage):
    def __init__(self, studies: Studies) -> None:
        self.model_box = Choice("Second model", characters=22)
        purpose = "The open model is the first. Choose a second, such as another epoch of the same run."
        super().__init__(studies, "Two models", purpose, self.model_box)
        self._source, self._is_open = ModelSource(), False
        self._shown: object = None
        self.disagreements, self.side_by_side = ResultTable(), SideBySide(studies)
        self.panes.addWidget(
            splitter(
                "two-models-case", Qt.Orientation.Horizontal, (self.disagreements, 1), (self.side_by_side, 3)
            )
        )
        self.panes.setSizes([0, 1000, 2200])
        self._offer(None)
        self.model_box.chosen.connect(self._choose_model)
        self.disagreements.cases_chosen.connect(self._open_case)

    def open_second(self, source: ModelSource | Path) -> None:
        self._source = ModelSource(source, asks=True) if isinstance(source, Path) else source
        self._offer(self._source)
        self.clear()
        self.status.setText("Opening the second model…")
        self.studies.open_second(self._source, self._take_second, self._fail)

    def work(self) -> Work[Any] | None:
        work = self.studies.with_second(compare) if self._is_open else None
        if work is None:
            self._choose_model(self.model_box.value())
        return work

    def refresh(self) -> None:
        super().refresh()
        task, hides = self.studies.task, self.studies.state.presentation.hides_identifiers
        if self.result and self._shown != (self.result, task, hides):
            self._shown, is_shared = (self.result, task, hides), task in self.result.tasks
            title = (
                f"They disagree on {counted(len(self.result.disagreements[task]), 'case')}"
                if is_shared
                else "Not a shared task"
            )
            self.disagreements.show_table(
                title, self.result.disagreement_table(task, hiding_ids=hides) if is_shared else None
            )
            self.side_by_side.set_task(task if is_shared else "")

    def show_result(self) -> None:
        self.show_parts(self.result.caption, self.result.table(), None, list(self.result.notices))
        for first in self.result.disagreements.get(self.studies.task, ())[: self.isVisible()]:
            self.studies.open_case(first.case)

    def _offer(self, own: ModelSource | None) -> None:
        chosen = [(own.file.name, own)] if own and own.path else []
        self.model_box.offer([("A model file…", None), *chosen, ("The default model", ModelSource())], own)

    def _choose_model(self, source: ModelSource | None) -> None:
        self._is_open = False
        if source:
            self.open_second(source)
        else:
            PathDialog("Open a second model", self, self.open_second).open()

    def _take_second(self, _: object) -> None:
        self._is_open = True
        self.run()

    def _fail(self, error: Exception) -> None:
        self._is_open = False
        self.show_error(error)
        if isinstance(error, NeedsHints):
            dialog = ModelHintsDialog(self._source, error, self)
            dialog.answered.connect(self.open_second)
            dialog.open()

    def _open_case(self, cases: Ints) -> None:
        self.studies.open_case(int(cases[0]))
