"""Two models' answers, attention and evidence for the open case, on the same scales."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from casescope.cases import Case
from casescope.explain.contributions import Question
from casescope.explain.figures import CaseFigures, evidence_figure, report_names
from casescope.pipeline.scorer import Scorer
from casescope.progress import Progress
from casescope.results import Prediction, WordEvidence
from casescope.text.identifiers import without_identifiers
from casescope.wording import percent
from casescope_app.control.messages import describe
from casescope_app.control.studies import Studies
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.layouts import card, column, fill, row
from casescope_app.widgets.pages import Page
from casescope_app.widgets.shaded_text import ShadedText

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine

_CHANNEL = "side by side"
_Side = tuple[Prediction, WordEvidence | None]


class SideBySide(Page):
    def __init__(self, studies: Studies) -> None:
        super().__init__()
        self._studies, self._task = studies, ""
        self._asked: object = None
        self.maps = [Heatmap(is_compact=True, has_legend=bool(at)) for at in range(3)]
        """The first model's, the second's, and their difference."""
        self.texts = [ShadedText(f"The {which} model's evidence") for which in ("first", "second")]
        maps, texts = row(*((each, 1) for each in self.maps)), row(*((card(each), 1) for each in self.texts))
        fill(self, column((maps, 1), (texts, 1)), 0)
        for each in self.maps:
            each.cell_chosen.connect(self._choose_cell)
        self.follow(studies.state.changed)

    def set_task(self, task: str) -> None:
        self._task, self._asked = task, None
        self.refresh_if_seen()

    def refresh(self) -> None:
        state = self._studies.state
        case = state.stored_case if state.is_live and self._task else None
        report = min(state.selection.source, len(case.reports) - 1) if case else 0
        if (asked := (case, report, state.presentation)) == self._asked:
            return
        self._asked = asked
        self._studies.cancel(_CHANNEL)
        self._clear("")
        if case and (read_both := self._studies.with_second(_read_both)):
            case = replace(case, id=state.shown_id)
            shown = without_identifiers(case) if state.presentation.hides_identifiers else case
            work = partial(read_both, case, self._task, report)
            self._studies.ask(_CHANNEL, work, partial(self._show, shown, report), self._fail)

    def _show(self, case: Case, report: int, sides: list[_Side]) -> None:
        limit = max((each.full_shade for _, each in sides if each), default=1)
        numbers = [each.split()[0] for each in report_names(case)]
        for which, (prediction, evidence), heatmap, text in zip(
            ("First", "Second"), sides, self.maps, self.texts, strict=False
        ):
            answer = prediction.answers[-1][self._task]
            said = answer.flag or f"{answer.label}, {percent(answer.probability)}"
            heatmap.show_figure(
                CaseFigures(prediction, prediction.caption, numbers).map().styled(title=f"{which}: {said}")
            )
            heatmap.set_current(len(case.reports) - 1, report)
            text.set_text(case.reports[report].text)
            if evidence and len((words := evidence_figure(prediction, case, evidence, report, limit)).scores):
                text.set_shading(words)
                text.reveal(*words.spans[words.scores.argmax()].tolist(), selects=False)
        (first, _), (second, _) = sides
        difference = CaseFigures(first, first.caption, numbers, baseline=second).map("difference")
        self.maps[2].show_figure(difference.styled(title="First less second"))

    def _clear(self, placeholder: str) -> None:
        for heatmap in self.maps:
            heatmap.show_figure(None, placeholder)
        for text in self.texts:
            text.set_text("")

    def _fail(self, error: Exception) -> None:
        self._clear(describe(error))

    def _choose_cell(self, _: int, key: int) -> None:
        self._studies.state.choose_source(key)


def _read_both(
    case: Case, task: str, report: int, first: "Engine", progress: Progress, second: "Engine"
) -> list[_Side]:
    """On the worker's thread."""
    from casescope.explain.evidence import word_evidence

    def side(engine: "Engine") -> _Side:
        has_words = engine.info.reads_text_of(case)
        evidence = word_evidence(engine, case, Question(task), report, progress) if has_words else None
        return Scorer(engine).predict(case, None, progress), evidence

    return [side(first), side(second)]
