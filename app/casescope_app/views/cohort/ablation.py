"""What each head, and each further report, is worth."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from casescope.progress import Resumable
from casescope.studies.ablation import HeadAblation, head_ablation
from casescope.studies.reports_seen import ReportsSeen, reports_seen
from casescope_app.control.studies import Studies
from casescope_app.views.study_bar import StudyBar
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.layouts import column, fill, splitter
from casescope_app.widgets.line_plot import LinePlot

if TYPE_CHECKING:
    from casescope.studies.study import Study

_HINT = "Mutes each head in turn, and truncates each case after its first one, two, three … reports."


class AblationPage(QWidget):
    def __init__(self, studies: Studies) -> None:
        super().__init__()
        self._studies, self._task = studies, ""
        self._ablation: HeadAblation | None = None
        self._seen: ReportsSeen | None = None
        self.bar = StudyBar(studies, "Run", _HINT)
        self.heatmap, self.curve = Heatmap("Head ablation"), LinePlot("Accuracy against reports seen")
        panes = splitter("cohort-ablation", Qt.Orientation.Horizontal, (self.heatmap, 3), (self.curve, 2))
        fill(self, column(self.bar, (panes, 1)), 0)

        studies.state.changed.connect(self._follow_task)
        self.bar.requested.connect(self._run)
        self.bar.cleared.connect(self._clear)
        self.heatmap.cell_chosen.connect(self._choose_changed)
        self.curve.x_chosen.connect(self._choose_errors)

    def _follow_task(self) -> None:
        if self._task != self._studies.task:
            self._draw_curve()

    def _draw_curve(self) -> None:
        self._task = name = self._studies.task
        if self._seen and name in self._seen.tasks:
            self.curve.show_figure(self._seen.figure(name))
        else:
            self.curve.set_title("Accuracy against reports seen")
            self.curve.clear("No case has a label for this task." if self._ablation else "")

    def _clear(self) -> None:
        self._ablation = self._seen = None
        self.heatmap.clear()
        self.curve.clear()

    def _run(self) -> None:
        self.bar.run(_both, self._show)

    def _show(self, results: tuple[HeadAblation, ReportsSeen]) -> str:
        self._ablation, self._seen = results
        self.heatmap.show_figure(self._ablation.figure())
        self._draw_curve()
        return self._ablation.caption

    def _choose_changed(self, row: int, head: int) -> None:
        if self._ablation and len((change := self._ablation.drawn()[row][head]).changed):
            self.heatmap.set_current(row, head)
            caption = f"{change.task.title}, head {head + 1} muted: answer changed"
            self._studies.cases_chosen.emit(change.changed, caption)

    def _choose_errors(self, step: float) -> None:
        if self._seen and len((change := self._seen.tasks[self._task][int(step)]).wrong_after):
            caption = f"{change.task.title}: errors, reports seen: {self._seen.seen[int(step)]}"
            self._studies.cases_chosen.emit(change.wrong_after, caption)


def _both(study: "Study") -> Resumable[tuple[HeadAblation, ReportsSeen]]:
    return (yield from head_ablation(study)), (yield from reports_seen(study))
