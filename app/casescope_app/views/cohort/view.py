"""Chooses the task and the truth, has them scored on a worker, and shows the result."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from casescope.display.tables import Table
from casescope.errors import CaseScopeError
from casescope.evaluation.of_workspace import CohortScores, Subset, score_cohort
from casescope.evaluation.plots import class_table
from casescope.evaluation.scores import TaskEvaluation
from casescope.evaluation.slices import slice_table
from casescope.model_info import ModelInfo
from casescope.progress import Progress
from casescope.wording import counted
from casescope.workspace.store import Workspace
from casescope_app.control.studies import Studies
from casescope_app.jobs import Worker
from casescope_app.views.cohort.ablation import AblationPage
from casescope_app.views.cohort.phrases import PhrasesPage
from casescope_app.views.cohort.scores import ScoresPage
from casescope_app.views.cohort.slices import SlicesPage
from casescope_app.views.cohort.spread import SpreadPage
from casescope_app.views.cohort.two_models import TwoModelsPage
from casescope_app.views.cohort.what_if import WhatIfPage
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import column, fill, panel, row
from casescope_app.widgets.pages import Pages
from casescope_app.widgets.result_table import ResultTable

_CHANNEL = "evaluate"
_NARROWEST = 600  # Below what the score table asks for, so that this tab never widens the window.
SCORES, CLASSES, SLICES, WHAT_IF, ABLATION, PHRASES, TWO_MODELS = range(7)
_PAGES = ("Scores", "Classes", "Slices", "What if", "Ablation", "Phrases", "Two models")
_STUDY_PAGES = {WHAT_IF: WhatIfPage, ABLATION: AblationPage, PHRASES: PhrasesPage, TWO_MODELS: TwoModelsPage}
_LABELS, _REVIEWED, _SPREAD = range(3)
_MODES = ("Against the input's labels", "Against reviewed values", "Final codes and confidence")
_NO_TRUTH = {_LABELS: "None has a label to score this task by.", _REVIEWED: "None has a reviewed value yet."}
_REVIEW_CAUTION = (
    "Reviewers saw the suggestions and chose their cases, so these scores may not hold for the rest."
)
_TRAINING_CAUTION = "These include training cases, so the scores may be optimistic."
_OLD_ANSWERS = (
    "These answers were stored without the last report alone. For the effect of context, keep only the last "
    "report under What if."
)
_NONE_LEFT = "No case matches the worklist's filter."
_WAITING = "Scores appear here as the model reads the cases."


class _Scored(NamedTuple):
    scores: CohortScores
    classes: Table | None
    slices: Table | None


class CohortView(QWidget):
    task_chosen = Signal(str)
    cases_chosen = Signal(object, str)
    """An array of indices into the cohort, and a caption that says what those cases share."""

    def __init__(self, studies: Studies | None = None) -> None:
        """Without `studies`, it has only the pages that need no model."""
        super().__init__()
        self._studies = studies
        self.evaluation: TaskEvaluation | None = None
        """What is on screen."""
        self._info: ModelInfo | None = None
        self._workspace: Workspace | None = None
        self._task = ""
        self._stale = False
        self._worker = Worker(self)

        self.task_box = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.task_box.setAccessibleName("Task")
        self.mode_box = QComboBox()
        self.mode_box.setAccessibleName("What to compare the answers with")
        self.mode_box.addItems(_MODES)
        self.split_box = Choice("Which cases to score")
        self.split_box.hide()
        self.status = plain.label(wrap=True)
        self.notes = plain.label(wrap=True, muted=True)
        self.message = plain.label(wrap=True, muted=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.scores, self.spread = ScoresPage(), SpreadPage()
        self._stack = QStackedWidget()
        for each in (self.message, self.scores, self.spread):
            self._stack.addWidget(each)
        self.classes, self.slices = ResultTable(), SlicesPage()
        self.pages = Pages("Views of the cohort", _PAGES if studies else _PAGES[:WHAT_IF])
        self.pages.place(SCORES, panel(column((self._stack, 1), self.notes)))
        self.pages.place(CLASSES, self.classes)
        self.pages.place(SLICES, self.slices)
        controls = row(self.task_box, self.mode_box, self.split_box, (self.status, 1))
        fill(self, column(controls, (self.pages, 1)))
        self.setMinimumWidth(_NARROWEST)

        self.task_box.activated.connect(self._choose_task)
        self.mode_box.currentIndexChanged.connect(self._start_over)
        self.split_box.chosen.connect(self._start_over)
        self.slices.by_box.chosen.connect(self._start_over)
        self.pages.currentChanged.connect(self._open_page)
        if studies is not None:
            studies.subset_changed.connect(self._start_over)
        for page in (self.scores, self.spread, self.classes, self.slices):
            page.cases_chosen.connect(self.cases_chosen)
        self._show_message(_WAITING)

    def set_workspace(self, workspace: Workspace | None) -> None:
        """It is cheap to call often while a cohort runs: nothing is scored until the tab is seen."""
        info = workspace.model if workspace else None
        is_update = info == self._info and workspace is self._workspace
        if info != self._info:
            self.task_box.clear()
            for task in info.tasks if info else ():
                self.task_box.addItem(task.title, task.name)
            self.task_box.setCurrentIndex(max(0, self.task_box.findData(self._task)))
        self._workspace, self._info = workspace, info
        if is_update:
            # Work under way is left to finish. Were it replaced each time, a large run would show nothing.
            self._stale = True
            self._score_if_stale()
        else:
            self._offer_splits(())
            self._show_message(_WAITING)
            self._start_over()

    def set_task(self, name: str) -> None:
        if name != self._task:
            self._task = name
            self.task_box.setCurrentIndex(max(0, self.task_box.findData(name)))
            self._start_over()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._score_if_stale()

    def _open_page(self, index: int) -> None:
        if self._studies is not None and not self.pages.is_built(index):
            self.pages.place(index, _STUDY_PAGES[index](self._studies))
            self._offer_classes()
        elif index == SLICES:  # Slicing reads every case's reports, so it waits until it is asked for.
            self._start_over()

    def _offer_classes(self) -> None:
        if self.evaluation is not None and (page := self.findChild(PhrasesPage)):
            page.offer_classes(self.evaluation)

    def _offer_splits(self, splits: Collection[str]) -> None:
        options = [("All cases", None), *((f"Split: {name}", name) for name in sorted(set(splits) - {""}))]
        self.split_box.offer(options, self.split_box.value())
        self.split_box.setVisible(len(splits) > 1 or self._split() is not None)

    def _split(self) -> str | None:
        return chosen if isinstance(chosen := self.split_box.value(), str) else None

    def _choose_task(self) -> None:
        self.set_task(self.task_box.currentData())
        self.task_chosen.emit(self._task)

    def _start_over(self) -> None:
        if self._studies is not None:
            self._studies.choose(self._split(), self.mode_box.currentIndex() == _REVIEWED)
        self._worker.cancel(_CHANNEL)
        self._stale = True
        self._score_if_stale()

    def _score_if_stale(self) -> None:
        if self._stale and not self.isVisible():
            # Old figures must not be there to click on when the tab comes back.
            self._worker.cancel(_CHANNEL)
            self._show_message(_WAITING)
        elif self._stale and self._workspace and self._info and not self._worker.is_busy():
            self._stale = False
            query = self._studies.subset.query if self._studies else None
            subset = Subset(query, self._split(), self.mode_box.currentIndex() == _REVIEWED)
            by = self.slices.by if self.pages.currentIndex() == SLICES else None
            work = partial(_score, self._workspace, self.task_box.currentData(), subset, by)
            self._worker.submit(_CHANNEL, work, self._show, self._show_error)

    def _show(self, scored: _Scored) -> None:
        scores = scored.scores
        evaluation, splits = scores.evaluation, scores.splits
        self._offer_splits(splits)
        mode, read = self.mode_box.currentIndex(), len(evaluation.spread.cases)
        status = [f"{counted(read, 'case')} read."]
        split = self._split()
        total = splits.total() if split is None else splits[split]
        if read < total:
            status = [f"{read:,} of {counted(total, 'case')} read so far."]
        status += ["The worklist's filter applies."] * scores.is_filtered
        notes = [] if mode == _SPREAD else list(evaluation.notes)
        if not read:
            self._show_message(_NONE_LEFT if scores.is_filtered and not total else _WAITING)
        elif mode != _SPREAD and evaluation.with_context is not None:
            truth_title = "Reviewed as" if mode == _REVIEWED else "Labelled"
            self.scores.set_evaluation(evaluation, scores.caption, truth_title)
            notes += [_OLD_ANSWERS] * (evaluation.last_report_alone is None)
            status.insert(1, f"{len(evaluation.scored):,} scored.")
            notes += [_REVIEW_CAUTION] * (mode == _REVIEWED)
            notes += [_TRAINING_CAUTION] * (split in (None, "train") and "train" in splits)
            self._show_page(self.scores, evaluation, status, notes)
        else:
            self.spread.set_evaluation(evaluation, scores.spread_caption)
            status += [_NO_TRUTH[mode]] if mode != _SPREAD and not evaluation.labelled else []
            self._show_page(self.spread, evaluation, status, notes)
        self.classes.show_table(f"{evaluation.task.title}: scores by class", scored.classes)
        self.slices.offer(scores.columns)
        self.slices.show_slices(scores.slices, scored.slices, scores.caption)
        self._offer_classes()
        self._score_if_stale()

    def _show_error(self, error: Exception) -> None:
        cause = str(error) if isinstance(error, CaseScopeError) else f"Unexpected {type(error).__name__}."
        self._show_message(f"The cases could not be scored. {cause}")
        self._score_if_stale()

    def _show_message(self, text: str) -> None:
        self.message.setText(text)
        self.classes.show_table("Scores by class", None)
        self.slices.show_slices({}, None, "")
        self._show_page(self.message, None, [], [])

    def _show_page(
        self, page: QWidget, evaluation: TaskEvaluation | None, status: list[str], notes: list[str]
    ) -> None:
        self.evaluation = evaluation
        self.status.setText(" ".join(status))
        self.notes.setText(" ".join(notes))
        self.notes.setVisible(bool(notes))
        self._stack.setCurrentWidget(page)


def _score(workspace: Workspace, task: str, subset: Subset, by: str | None, progress: Progress) -> _Scored:
    """On the worker's thread, as the tables may have thousands of rows."""
    scores = score_cohort(workspace, task, subset, by, progress)
    classes = class_table(scores.evaluation) if scores.evaluation.with_context else None
    return _Scored(scores, classes, slice_table(by, scores.slices) if by else None)
