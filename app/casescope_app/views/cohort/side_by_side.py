"""Two models' answers, attention and evidence for the open case, on the same scales."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from casescope.cases import Case
from casescope.explain.contributions import Question
from casescope.explain.figures import attention_figure, evidence_figure
from casescope.model_info import ModelInfo
from casescope.progress import Progress
from casescope.results import Prediction, WordEvidence
from casescope.text.identifiers import without_identifiers
from casescope.wording import percent
from casescope_app.control.messages import describe
from casescope_app.control.studies import Studies
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.layouts import column, fill, row
from casescope_app.widgets.shaded_text import ShadedText, ShadingLegend
from casescope_app.widgets.text_picture import ExportTextButton

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine

_CHANNEL = "side by side"


class _Side(NamedTuple):
    info: ModelInfo
    prediction: Prediction
    evidence: WordEvidence | None


class _Pane(QWidget):
    def __init__(self, which: str) -> None:
        super().__init__()
        self._which = which
        self.model, self.answer = plain.ElidedHeading(), plain.label(wrap=True)
        self.answer.setMinimumWidth(1)
        self.answer.setFixedHeight(2 * self.fontMetrics().height())  # The two panes stay level.
        self.answer.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.heatmap, self.text = Heatmap(), ShadedText()
        self.text.setAccessibleName(f"The {which.lower()} model's evidence")
        self.export_button = ExportTextButton()
        self.export_button.ended.connect(self._show_export_error)
        evidence = row(plain.heading("Evidence"), None, self.export_button)
        layout = column(self.model, self.answer, (self.heatmap, 2), evidence, (self.text, 3))
        layout.setSpacing(2)
        fill(self, layout, 0)

    def clear(self) -> None:
        self.model.setText(self._which)
        self.answer.clear()
        self.heatmap.clear()
        self.text.set_text("")
        self.export_button.offer(None)

    def show_side(self, side: _Side, case: Case, task: str, report: int, limit: float) -> None:
        answer = side.prediction.answers[-1][task]
        self.model.setText(f"{self._which}: {side.info.name}")
        label = side.info.task(task).describe(answer.label)
        self.answer.setText(answer.flag or f"{percent(answer.probability)} {label}")
        self.heatmap.show_figure(attention_figure(side.info, side.prediction))
        self.heatmap.set_title("Mean attention")
        self.heatmap.set_current(len(case.reports) - 1, report)
        self.text.set_text(case.reports[report].text)
        if side.evidence is not None:
            words = evidence_figure(side.info, case, side.evidence, report, limit)
            self.text.set_shading(
                words.spans, words.scores, limit=limit, unknown=words.unknown, unread_from=words.unread_from
            )
            self.export_button.offer(words)
            if len(words.scores):
                strongest = int(words.spans[words.scores.argmax(), 0])
                self.text.reveal(strongest, strongest)

    def _show_export_error(self, message: str) -> None:
        self.heatmap.banner.show_message(message, "error")


class SideBySide(QWidget):
    def __init__(self, studies: Studies) -> None:
        super().__init__()
        self._studies = studies
        self._second: ModelInfo | None = None
        self._task = ""
        self._asked: object = None
        self.subject = plain.ElidedHeading()
        self.report_box = Choice("Report whose words are shown")
        self.panes = _Pane("First"), _Pane("Second")
        legend = ShadingLegend()
        legend.set_captions("for its answer", "against")
        panes = row(*((pane, 1) for pane in self.panes))
        fill(self, column(row((self.subject, 1), self.report_box), (panes, 1), legend), 0)

        state = self._studies.state
        state.changed.connect(self.refresh)
        self.report_box.chosen.connect(state.choose_source)
        for pane in self.panes:
            pane.heatmap.cell_chosen.connect(self._choose_cell)

    def set_second(self, second: ModelInfo | None, task: str) -> None:
        self._second, self._task = second, task
        self.refresh()

    def refresh(self) -> None:
        state, second = self._studies.state, self._second
        case = state.stored_case if self.isVisible() and state.is_live else None
        report = min(state.selection.source, len(case.reports) - 1) if case else 0
        if (asked := (case, report, second, self._task, state.presentation)) == self._asked:
            return
        self._asked = asked
        self._studies.cancel(_CHANNEL)
        for pane in self.panes:
            pane.clear()
        self.report_box.setVisible(bool(case and second))
        self.subject.setText("")
        if case is None or second is None or not (read_both := self._studies.with_second(_read_both)):
            return
        if all(task.name != self._task for task in second.tasks):
            self.subject.setText("The second model does not have this task.")
            return
        case = replace(case, id=state.shown_id)
        self.subject.setText(case.id)
        self.report_box.offer([(f"Report {at + 1}", at) for at in range(len(case.reports))], report)
        work = partial(read_both, case, self._task, report)
        shown = without_identifiers(case) if state.presentation.hides_identifiers else case
        self._studies.ask(_CHANNEL, work, partial(self._show, shown, report), self._show_error)

    def _show(self, case: Case, report: int, sides: list[_Side]) -> None:
        limit = max((side.evidence.full_shade for side in sides if side.evidence), default=1)
        for pane, side in zip(self.panes, sides, strict=True):
            pane.show_side(side, case, self._task, report, limit)

    def _show_error(self, error: Exception) -> None:
        self.panes[1].heatmap.clear(describe(error))

    def _choose_cell(self, _: int, key: int) -> None:
        self._studies.state.choose_source(key)


def _read_both(
    case: Case, task: str, report: int, first: "Engine", progress: Progress, second: "Engine"
) -> list[_Side]:
    """On the worker's thread."""
    from casescope.explain.evidence import word_evidence

    return [
        _Side(
            engine.info,
            engine.predict(case, None, progress),
            word_evidence(engine, case, Question(task), report, progress)
            if engine.info.reads_text_of(case)
            else None,
        )
        for engine in (first, second)
    ]
