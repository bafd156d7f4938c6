"""Where an answer came from: attention, contributions, its course over the case, or its strongest phrases."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from casescope.explain.figures import head_name
from casescope.results import Phrase
from casescope.wording import counted, percent
from casescope_app.control.case_jobs import REMOVED_SHARE
from casescope_app.control.case_state import CaseState
from casescope_app.widgets import plain, theme
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.layouts import card, column, fill, panel, row
from casescope_app.widgets.line_plot import LinePlot
from casescope_app.widgets.painting import LEFT, RIGHT, draw_rounded, draw_text
from casescope_app.widgets.rows import RowList

MODES = ("Attention", "Contribution", "By head", "Over time", "Phrases")
ATTENTION, CONTRIBUTION, BY_HEAD, OVER_TIME, PHRASES = MODES
_LONGEST_PHRASE, _FEW_PHRASES = 200, 5


@dataclass(frozen=True)
class PhraseRow:
    text: str
    share: float
    """Of the strongest phrase's score, with its sign."""
    note: str
    phrase: Phrase

    def describe(self) -> str:
        return f"{self.text} ({self.note})"

    def paint(self, painter: QPainter, box: QRectF, scheme: theme.Colors) -> None:
        for share, color in (
            (1, scheme.line),
            (abs(self.share), scheme.accent if self.share > 0 else scheme.negative),
        ):
            draw_rounded(painter, QRectF(box.left(), box.center().y() - 2.5, 40 * share, 5), color)
        draw_text(painter, box, self.note, scheme.muted, RIGHT)
        room = box.adjusted(50, 0, -painter.fontMetrics().horizontalAdvance(self.note) - 8, 0)
        draw_text(painter, room, self.text, scheme.text, LEFT)


class WhyPane(QWidget):
    words_chosen = Signal(int, int, int)
    """A report, and the start and end in it."""

    def __init__(self, state: CaseState) -> None:
        super().__init__()
        self._state, self._listed = state, list[PhraseRow]()
        self.mode = Choice("What this card shows", [(each, each) for each in MODES])
        self.head = Choice("Attention head")
        self.label = Choice("The class to explain", characters=6)
        self.against = Choice("The class to compare it with", characters=6)
        self.heatmap = Heatmap(is_compact=True)
        self.course = LinePlot()
        self.phrases = RowList("Strongest phrases", 1.6)
        self.phrases_title, self.removal = plain.Elided("caption"), plain.label(wrap=True, muted=True)
        purpose = f"Delete the strongest {REMOVED_SHARE:.0%} of the words, and run the model again (R)"
        self.remove_button = plain.tool("Test them", state.test_removal, purpose=purpose, role="link")
        heading = row((self.phrases_title, 1), self.remove_button)
        heading.setContentsMargins(10, 4, 0, 2)
        self._words = card(heading, (self.phrases, 1), self.removal)
        self._cards = QStackedWidget()
        for each in (self.heatmap, self.course, self._words):
            self._cards.addWidget(each)
        for plot in (self.heatmap, self.course):
            plain.styled(plot.title, "caption").setFont(theme.font("caption"))
        self._cards.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._cards.setMinimumHeight(13 * self.fontMetrics().height())
        self._choices = panel(row(self.mode, self.head, (self.label, 1), (self.against, 1)))
        fill(self, column(self._choices, (self._cards, 1)), 0)

        self.mode.chosen.connect(self.show_state)
        self.head.chosen.connect(state.choose_head)
        self.label.chosen.connect(self._choose_classes)
        self.against.chosen.connect(self._choose_classes)
        self.heatmap.cell_chosen.connect(self._choose_cell)
        self.course.x_chosen.connect(self._choose_position)
        self.phrases.chosen.connect(self._choose_phrase)
        state.words_changed.connect(self._show_phrases)

    @property
    def shown_mode(self) -> str:
        """A lone report can only attend to itself, so its words take the place of its map."""
        mode = self.mode.value() if self._state.presentation.for_research else ATTENTION
        return (
            PHRASES if mode == ATTENTION and len(self._state.places) == 1 and self._state.has_words else mode
        )

    def show_state(self) -> None:
        state = self._state
        chosen = self._state.selection
        mode = self.shown_mode
        figures = self._state.figures
        for each in (self._choices, self.remove_button, self.heatmap.export_button):
            each.setVisible(state.presentation.for_research)
        if state.presentation.for_research:
            self._offer_choices()
        self._cards.setCurrentWidget({OVER_TIME: self.course, PHRASES: self._words}.get(mode, self.heatmap))
        if mode == PHRASES:
            self._show_phrases()
        elif mode == OVER_TIME:
            self.course.show_figure(figures.course(state.question) if figures else None)
            self.course.set_current(chosen.report)
        elif figures is None:
            self.heatmap.show_figure(
                None, "" if state.is_live else "The attention appears once the case's model is loaded."
            )
        else:
            is_map = mode == ATTENTION
            figure = (
                figures.map(head=chosen.head)
                if is_map
                else figures.contribution(state.question, chosen.head, by_head=mode == BY_HEAD)
            )
            self.heatmap.show_figure(figure)
            self.heatmap.set_current(chosen.head if mode == BY_HEAD else chosen.report, chosen.source)

    def test_evidence(self) -> None:
        self.mode.setCurrentIndex(MODES.index(PHRASES))
        self.show_state()
        self._state.test_removal()

    def _offer_choices(self) -> None:
        state, chosen, options = self._state, self._state.selection, []
        heads = [None, *range(state.info.heads if state.info else 0)]
        self.head.offer([(head_name(head), head) for head in heads], chosen.head)
        self.head.setEnabled(self.shown_mode in (ATTENTION, CONTRIBUTION))
        if state.prediction:
            task = state.prediction.model.task(chosen.task)
            probabilities = state.prediction.probabilities(chosen.task)[chosen.report]
            ranked = np.argsort(-probabilities, kind="stable").tolist()
            options = [
                (f"{task.describe(task.labels[at])}  {percent(probabilities[at])}", task.labels[at])
                for at in ranked
            ]
        self.label.offer([*((text, None) for text, _ in options[:1]), *options[1:]], chosen.label)
        rivals = [
            (f"vs {text}", label) for text, label in options if label != (chosen.label or options[0][1])
        ]
        self.against.offer([("vs the rest", None), *rivals], chosen.against)

    def _show_phrases(self) -> None:
        state, test, rows = self._state, self._state.removal, dict[object, PhraseRow]()
        phrases = state.evidence.phrases if state.evidence else ()
        reports, is_research = state.case.reports if state.case else (), state.presentation.for_research
        for each in phrases:
            text = " ".join(reports[each.report].text[each.start : each.end][:_LONGEST_PHRASE].split())
            note = f"{each.score:+.2f}" if is_research else "for" if each.score > 0 else "against"
            note += f" · report {state.places[each.report] + 1}" * (len(state.places) > 1)
            row = PhraseRow(text, each.score / abs(phrases[0].score), note, each)
            rows.setdefault(each if is_research else text.lower(), row)
        self._listed = list(rows.values())[: None if is_research else _FEW_PHRASES]
        self.phrases.set_rows(self._listed)
        label = f"{state.evidence.task.replace('_', ' ')}: {state.evidence.label}" if state.evidence else ""
        self.phrases_title.setText(f"Key words for {label}" if label else "Key words")
        self.removal.setVisible(test is not None)
        if test is not None:
            self.removal.setText(
                f"Without the strongest {counted(test.words_removed, 'word')}, it goes from "
                f"{percent(test.before)} "
                f"to {percent(test.without_strongest)}. Without as many random words: "
                f"{percent(test.without_random)}."
            )

    def _choose_phrase(self, index: int) -> None:
        phrase = self._listed[index].phrase
        self.words_chosen.emit(phrase.report, phrase.start, phrase.end)

    def _choose_classes(self) -> None:
        answer, against = self._state.answers.get(self._state.selection.task), self.against.value()
        # With a rival the class is named, so that the two cannot become one when another report is chosen.
        named = self.label.value() or (answer.guess if answer and against else None)
        self._state.choose_classes(named, None if against == named else against)

    def _choose_cell(self, row_index: int, key: int) -> None:
        if self.shown_mode == BY_HEAD:
            self._state.choose_head(row_index)
            self._state.choose_source(key)
        else:
            self._state.choose_cell(row_index, key)

    def _choose_position(self, position: float) -> None:
        self._state.choose_report(round(position))
