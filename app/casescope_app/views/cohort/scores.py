"""The pages that score one task's stored answers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from casescope.evaluation import plots
from casescope.evaluation.of_workspace import CohortScores, score_cohort
from casescope.evaluation.slices import BUILT_IN, slice_figure, slice_table
from casescope.wording import counted
from casescope_app.control.studies import Studies
from casescope_app.views.cohort.coverage import CoveragePanel
from casescope_app.views.study_page import StoredPage
from casescope_app.widgets import plain
from casescope_app.widgets.bar_chart import BarChart
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import splitter
from casescope_app.widgets.line_plot import LinePlot

_AROUND_TABLE = 46
_NO_TRUTH = {
    False: "No case has a label for this task. Add a column of labels to the input, or choose Against "
    "sign-offs.",
    True: "No case has been signed off with a value for this task yet.",
}
_REVIEW_CAUTION = (
    "Reviewers saw the suggestions and chose their cases, so these scores may not hold for the rest."
)
_TRAINING_CAUTION = "These include training cases, so the scores may be optimistic."


class _TaskPage(StoredPage):
    """A subclass has `show_scores`."""

    needs_truth = True

    def reading(self) -> Callable[..., Any]:
        return partial(score_cohort, task=self.studies.task)

    def show_read(self, found: CohortScores) -> None:
        subset, evaluation = self.studies.subset, found.evaluation
        read = len(evaluation.spread.cases)
        total = found.splits.total() if subset.split is None else found.splits[subset.split]
        so_far = f"{read:,} of {counted(total, 'case')} read so far"
        status = so_far if read < total else f"{counted(read, 'case')} read"
        status += f", {len(evaluation.scored):,} scored." if self.needs_truth else "."
        notes = [*evaluation.notes, *[_REVIEW_CAUTION] * subset.against_review]
        notes += [_TRAINING_CAUTION] * (subset.split in (None, "train") and "train" in found.splits)
        if not read:
            self.show_message("No case matches the worklist's filter." * (found.is_filtered and not total))
        elif self.needs_truth and evaluation.with_context is None:
            self.show_message(_NO_TRUTH[subset.against_review])
        else:
            self.show_scores(found, status + " The worklist's filter applies." * found.is_filtered, notes)

    def show_scores(self, found: CohortScores, status: str, notes: list[str]) -> None:
        raise NotImplementedError


class ScoresPage(_TaskPage):
    def __init__(self, studies: Studies) -> None:
        self.all_codes = QCheckBox("All codes")
        super().__init__(
            studies, "Scores", "How often the model is right, and whether its confidence can be trusted."
        )
        self.reliability, self.coverage = LinePlot(), CoveragePanel()
        side = splitter("scores-side", Qt.Orientation.Vertical, (self.reliability, 3), (self.coverage, 4))
        self.panes.insertWidget(0, self.table)
        self.panes.addWidget(splitter("scores-plots", Qt.Orientation.Horizontal, (self.plot, 4), (side, 3)))
        self.controls.addWidget(self.all_codes)
        self.all_codes.toggled.connect(self.start_over)
        for each in (self.reliability, self.coverage):
            each.cases_chosen.connect(studies.cases_chosen)

    def show_scores(self, found: CohortScores, status: str, notes: list[str]) -> None:
        evaluation = found.evaluation
        truth = "Signed as" if self.studies.subset.against_review else "Labelled"
        most = plots.ALL_CODES if self.all_codes.isChecked() else plots.FEW_CODES
        table = plots.score_table(evaluation)
        self.show_parts(status, table, plots.confusion_figure(evaluation, found.caption, most, truth), notes)
        self.table.view.fit_height(len(table.rows))
        self.table.setFixedHeight(self.table.view.maximumHeight() + _AROUND_TABLE)
        self.reliability.show_figure(plots.reliability_figure(evaluation, found.caption))
        self.coverage.set_evaluation(evaluation, found.caption)


class CodesPage(_TaskPage):
    needs_truth = False

    def __init__(self, studies: Studies) -> None:
        super().__init__(studies, "Codes", "How often each code is given, and how surely.", beside=True)
        self.confidence = BarChart()
        self.panes.addWidget(self.confidence)
        self.confidence.cases_chosen.connect(studies.cases_chosen)

    def show_scores(self, found: CohortScores, status: str, notes: list[str]) -> None:
        self.show_parts(status, None, plots.codes_figure(found.evaluation, found.spread_caption), [])
        self.confidence.show_figure(plots.confidence_figure(found.evaluation, found.spread_caption))


class ClassesPage(_TaskPage):
    def __init__(self, studies: Studies) -> None:
        super().__init__(studies, "Scores by class", "Precision and recall for each code.")

    def show_scores(self, found: CohortScores, status: str, notes: list[str]) -> None:
        self.show_parts(status, plots.class_table(found.evaluation), None, notes)


class SlicesPage(_TaskPage):
    def __init__(self, studies: Studies) -> None:
        self.by_box = Choice(
            "What to slice the cases by", [(title, name) for name, title in BUILT_IN.items()]
        )
        purpose = "The scores for each value of a column."
        super().__init__(studies, "Scores by slice", purpose, plain.label("Slice by"), self.by_box)
        self.by_box.chosen.connect(self.start_over)

    def reading(self) -> Callable[..., Any]:
        return partial(score_cohort, task=self.studies.task, by=self.by_box.value())

    def show_scores(self, found: CohortScores, status: str, notes: list[str]) -> None:
        by = self.by_box.value()
        built_in = [(title, name) for name, title in BUILT_IN.items() if name not in found.columns]
        self.by_box.offer([*built_in, *((name, name) for name in found.columns)], by)
        self.show_parts(
            status, slice_table(by, found.slices), slice_figure(by, found.slices, found.caption), notes
        )
