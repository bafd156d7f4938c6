"""The shown report, with the phrases that matter shaded."""

from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QWidget

from casescope.display.figures import ShadedWords
from casescope.explain.contributions import key_phrases
from casescope.explain.figures import evidence_figure, word_attention_figure
from casescope_app.control.case_state import CaseState
from casescope_app.views.case.document import as_document
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.exporting import ExportButton
from casescope_app.widgets.find_bar import FindBar
from casescope_app.widgets.layouts import card, column, fill, row
from casescope_app.widgets.shaded_text import Legend, ShadedText
from casescope_app.widgets.text_picture import text_writer

_SHADINGS = [("Key phrases", "phrases"), ("Every word", "evidence"), ("No shading", "none")]
_OF_HISAN = [("Word attention", "words"), ("Line attention", "lines")]


class ReportPane(QWidget):
    def __init__(self, state: CaseState) -> None:
        super().__init__()
        self._state = state
        self._revealed: object = None
        self.text, self.legend, self.source = ShadedText("The report"), Legend(), plain.Elided("muted")
        self.shading = plain.styled(Choice("What the shading shows", characters=12), "quiet")
        self.export_button = ExportButton()
        self.original_button = plain.tool("Original text", purpose="Show the report as it was written (V)")
        self.original_button.setCheckable(True)
        self.amendment = Banner(closable=False)
        self.warning = Banner(closable=False)
        self.find_bar = FindBar(self.text)
        foot = row(self.legend, (self.source, 1), self.shading, self.original_button, self.export_button)
        foot.setContentsMargins(8, 0, 0, 0)
        banners = self.amendment, self.warning, self.export_button.banner
        fill(self, column(card(*banners, (self.text, 1), self.find_bar, foot)), 0)
        self.shading.chosen.connect(state.choose_shading)
        self.original_button.toggled.connect(self.show_state)
        state.words_changed.connect(self._take_words)

    def show_state(self) -> None:
        state, at = self._state, self._state.selection.source
        for each in (self.shading, self.export_button):
            each.setVisible(state.presentation.for_research and state.has_words)
        self.shading.offer(
            _SHADINGS + _OF_HISAN * bool(state.info and state.info.has_word_attention), state.shading
        )
        if state.case is None:
            return
        report = state.case.reports[at]
        findings = [each for each in state.tumours.findings if each.report == at]
        is_decoded = bool(report.tokens and report.tokens.text_is_decoded)
        accession = f"Report id {report.id}" * (
            report.origin.has_id and not state.presentation.hides_identifiers
        )
        self.source.setText(" · ".join(filter(None, [accession, "words decoded from ids" * is_decoded])))
        self.text.setPlaceholderText(
            "This report has an embedding, but no text." * (report.embedding is not None)
        )
        if self.original_button.isChecked() or is_decoded:
            self.text.set_text(report.text)
        else:
            self.text.set_text(*as_document(report, findings, bool(state.info and state.info.reads_by_part)))
        self.warning.show_message(self._warning(), "warning")
        self._show_words()

    def go_to(self, report: int, start: int, end: int) -> None:
        self._state.choose_source(report)
        self._revealed = self._state.evidence, report
        self.text.reveal(start, end)

    def _warning(self) -> str:
        prediction, chosen = self._state.prediction, self._state.selection
        if prediction and prediction.masked[chosen.report, chosen.source]:
            return (
                f"This report is hidden from the answers at report {self._state.places[chosen.report] + 1}."
            )
        return prediction.text_warnings[chosen.source] if prediction else ""

    def _take_words(self) -> None:
        if self.isVisible():  # A hidden pane may still hold an earlier case's text.
            self._show_words()

    def _show_words(self) -> None:
        state, figure = self._state, self._figure()
        self.text.set_shading(figure)
        self.legend.show_shading(figure if figure and len(figure.scores) else None)
        self.export_button.offer(figure.title if figure else "", text_writer(figure))
        shown = state.evidence, state.selection.source
        if (
            figure
            and len(figure.scores)
            and shown != self._revealed
            and not self.text.textCursor().hasSelection()
        ):
            self._revealed = shown
            start, end = figure.spans[figure.scores.argmax()].tolist()
            self.text.reveal(start, end, selects=False)

    def _figure(self) -> ShadedWords | None:
        state, at = self._state, self._state.selection.source
        if not (state.case and state.prediction) or state.shading == "none":
            return None
        caption, evidence = f"{state.subject}; report {state.places[at] + 1}", state.evidence
        if state.shading in ("words", "lines"):
            words = state.attention_words
            return word_attention_figure(caption, state.case.reports[at].text, words) if words else None
        if evidence is None or evidence.reports[at] is None:
            return None
        task, against = state.prediction.model.task(evidence.task), state.selection.against
        meanings = f"for {task.title.lower()}: {evidence.label}", f"for {against}" if against else "against"
        figure = replace(
            evidence_figure(state.prediction, state.case, evidence, at), caption=caption, meanings=meanings
        )
        if state.shading == "evidence":
            return figure
        shows_against = state.presentation.for_research
        own = [each for each in key_phrases(evidence.phrases, at) if each.score > 0 or shows_against]
        spans = np.array([(each.start, each.end) for each in own], dtype=np.intp).reshape(-1, 2)
        scores = np.array([each.score for each in own])
        limit = max((abs(each.score) for each in own), default=1)
        return replace(
            figure, spans=spans, scores=scores, limit=limit, unknown=np.zeros(len(own), dtype=bool)
        )
