"""One report's text, shaded by the evidence, with the strongest phrases of the whole case below it."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QBoxLayout, QPushButton, QWidget

from casescope.display.figures import ShadedWords
from casescope.explain.figures import shaded_words
from casescope.results import Phrase, WordScores
from casescope.wording import counted, percent
from casescope_app.control.case_jobs import REMOVED_SHARE
from casescope_app.control.case_state import CaseState
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.find_bar import FindBar
from casescope_app.widgets.layouts import column, fill, panel, row
from casescope_app.widgets.painting import LEFT, RIGHT, draw_text, one_line
from casescope_app.widgets.rows import RowList
from casescope_app.widgets.shaded_text import ShadedText, ShadingLegend
from casescope_app.widgets.text_picture import ExportTextButton
from casescope_app.widgets.theme import Colors, translucent

_SHADINGS = (("Evidence", "evidence"), ("No shading", "none"))
_HISAN_SHADINGS = (_SHADINGS[0], ("Word attention", "words"), ("Line attention", "lines"), _SHADINGS[1])
_PHRASES_SHOWN = 4
_FOLLOWING_CHARACTERS = 80
_LONGEST_PHRASE = 200


@dataclass(frozen=True)
class PhraseRow:
    phrase: Phrase
    text: str
    strongest: float
    following: str
    """The next few words, to make sense of the phrase."""
    shows_score: bool

    def describe(self) -> str:
        side = "For" if self.phrase.score > 0 else "Against"
        return f"{side} ({self.phrase.score:+.2f}), in report {self.phrase.report + 1}: {self.text}"

    def paint(self, painter: QPainter, box: QRectF, scheme: Colors) -> None:
        score = self.phrase.score
        number, place = (
            painter.fontMetrics().horizontalAdvance(text) for text in ("against  ", " report 000")
        )
        bar = QRectF(box.left(), box.top(), (number - 4) * abs(score) / self.strongest, box.height())
        painter.fillRect(bar, translucent(scheme.positive if score > 0 else scheme.negative, 0.35))
        side = "for" if score > 0 else "against"
        draw_text(painter, box, f"{score:+.2f}" if self.shows_score else side, scheme.text, LEFT)
        words = box.adjusted(number, 0, -place, 0)
        draw_text(painter, words, self.text, scheme.text, LEFT)
        words.setLeft(words.left() + painter.fontMetrics().horizontalAdvance(one_line(self.text) + " "))
        draw_text(painter, words, self.following, scheme.muted, LEFT)
        draw_text(painter, box, f"report {self.phrase.report + 1}", scheme.muted, RIGHT)


class ReportPane(QWidget):
    def __init__(self, state: CaseState) -> None:
        super().__init__()
        self._state = state
        self.title = plain.ElidedHeading()
        self.unknown_share = plain.label(muted=True)
        self.shading = Choice("What the shading shows")
        self.export_button = ExportTextButton()
        self.export_button.ended.connect(self._show_export_error)
        self.warning = Banner(closable=False)
        self.text = ShadedText()
        self.find_bar = FindBar(self.text)
        self._legend = ShadingLegend()
        self.phrases = RowList("Strongest phrases", lines=1)
        self._phrases_height = _PHRASES_SHOWN * self.phrases.row_size.height() + 2 * self.phrases.frameWidth()
        self.phrases.setFixedHeight(self._phrases_height)
        self.amendment = Banner(closable=False)
        self._phrases_title = plain.ElidedHeading()
        self.remove_button = QPushButton("Test the evidence")
        self.remove_button.setToolTip(
            f"Delete the strongest {REMOVED_SHARE:.0%} of the words, and run the model again"
        )
        self.removal = plain.label(wrap=True)
        self._evidence_box = panel(
            column(row((self._phrases_title, 1), self.remove_button), self.removal, self.phrases)
        )
        header = row((self.title, 1), self.unknown_share, self.shading)
        key = row((self._legend, 1), self.export_button)
        banners = self.amendment, self.warning
        self._column = column(header, *banners, (self.text, 1), self.find_bar, key, self._evidence_box)
        fill(self, self._column, 0)

        self.shading.chosen.connect(state.choose_shading)
        self.phrases.chosen.connect(self._go_to_phrase)
        self.remove_button.clicked.connect(state.test_removal)
        state.words_changed.connect(self.show_state)

    def put_phrases(self, beside: QBoxLayout | None) -> None:
        """Into another column, which leaves the text the whole height, or back below the text."""
        if (target := beside or self._column).indexOf(self._evidence_box) < 0:
            target.insertWidget(target.count() - bool(beside), self._evidence_box, 100 * bool(beside))
            self.phrases.setMaximumHeight(self._phrases_height * (10 if beside else 1))

    def show_state(self) -> None:
        state, source = self._state, self._state.selection.source
        for detail in (self.unknown_share, self.shading, self.remove_button, self.export_button):
            detail.setVisible(state.presentation.for_research)
        report = state.case.reports[source] if state.case else None
        if report is None:
            self.title.clear()
            self.text.set_text("")
        else:
            decoded = "words decoded from ids" if report.tokens and report.tokens.text_is_decoded else ""
            shown = state.presentation
            accession = report.id * (
                report.origin.has_id and not (shown.for_research or shown.hides_identifiers)
            )
            parts = f"Report {source + 1}", report.title, report.date, accession, decoded
            self.title.setText(" · ".join(filter(None, parts)))
            self.text.setPlaceholderText(
                "This report has an embedding, but no text." if report.embedding is not None else ""
            )
            self.text.set_text(report.text)
        self.shading.offer(
            _HISAN_SHADINGS if state.info and state.info.has_word_attention else _SHADINGS, state.shading
        )
        self.shading.setEnabled(state.has_words)
        self.warning.show_message(self._warning(), "warning")
        self._show_words()

    def _warning(self) -> str:
        prediction, chosen = self._state.prediction, self._state.selection
        if prediction is None:
            return ""
        if prediction.masked[chosen.report, chosen.source]:
            return f"The forward mask hides this report from the answers at report {chosen.report + 1}."
        return prediction.text_warnings[chosen.source]

    def _show_words(self) -> None:
        state = self._state
        words, limit = self._words_and_limit()
        if words is None:
            self.text.clear_shading()
        else:
            self.text.set_shading(
                words.spans, words.scores, limit=limit, unknown=words.unknown, unread_from=words.unread_from
            )
        self.export_button.offer(self._figure(words, limit))
        known = words is None or not words.unknown.any()
        self.unknown_share.setText(
            "" if words is None or known else f"{percent(words.unknown.mean())} unknown words"
        )

        label = state.selection.label or (
            answer.guess if (answer := state.answers.get(state.selection.task)) else ""
        )
        against, is_research = state.selection.against, state.presentation.for_research
        if label and state.info and not is_research:
            task = state.info.task(state.selection.task)
            label = f"{task.title}: {task.label_names.get(label, label)}"
        if state.shading == "evidence" and not is_research:
            self._legend.set_captions("supports it", "argues against it")
        elif state.shading == "evidence":
            self._legend.set_captions(f"for {label}", f"for {against}" if against else "against")
        else:
            self._legend.set_captions("attention, the same for every task", None)
        self._legend.setVisible(state.has_words and state.shading != "none")
        self._evidence_box.setVisible(state.has_words and state.shading == "evidence")
        heading = "Strongest phrases, for and against" if is_research else "Key words for"
        self._phrases_title.setText(f"{heading} {label}" if label else "")
        self._show_phrases()
        self._show_removal(label)

    def _figure(self, words: WordScores | None, limit: float) -> ShadedWords | None:
        state, evidence = self._state, self._state.evidence
        if words is None or state.info is None:
            return None
        caption, text = f"{state.subject}; report {state.selection.source + 1}", self.text.text()
        if state.shading != "evidence" or evidence is None:
            return shaded_words("The encoder's attention", caption, text, words, limit, ("attention", None))
        task, against = state.info.task(evidence.task), state.selection.against
        title = f"{task.title}: evidence for {task.describe(evidence.label)}"
        return shaded_words(
            title, caption, text, words, limit, ("for", f"for {against}" if against else "against")
        )

    def _show_export_error(self, message: str) -> None:
        self.warning.show_message(message or self._warning(), "error" if message else "warning")

    def _words_and_limit(self) -> tuple[WordScores | None, float]:
        state = self._state
        if state.shading == "evidence" and state.evidence:
            return state.evidence.reports[state.selection.source], state.evidence.full_shade
        words = state.attention_words if state.shading in ("words", "lines") else None
        return words, float(words.scores.max(initial=1e-9)) if words else 1

    def _show_phrases(self) -> None:
        case, evidence = self._state.case, self._state.evidence
        if case is None or evidence is None:
            self.phrases.set_rows([])
            return
        rows = []
        for phrase in evidence.phrases:
            text = case.reports[phrase.report].text
            following = (
                text[phrase.end : phrase.end + _FOLLOWING_CHARACTERS].partition("\n")[0].lstrip(" ,.;:")
            )
            words, strongest = (
                text[phrase.start : phrase.end][:_LONGEST_PHRASE],
                abs(evidence.phrases[0].score),
            )
            rows.append(PhraseRow(phrase, words, strongest, following, self._state.presentation.for_research))
        if rows != self.phrases.rows:
            self.phrases.set_rows(rows)

    def _show_removal(self, label: str) -> None:
        test = self._state.removal
        self.remove_button.setEnabled(self._state.prediction is not None)
        self.removal.setVisible(test is not None)
        if test is not None:
            self.removal.setText(
                f"Without the strongest {counted(test.words_removed, 'word')}, {label} goes from "
                f"{percent(test.before)} to {percent(test.without_strongest)}. Without as many random words: "
                f"{percent(test.without_random)}."
            )

    def _go_to_phrase(self, index: int) -> None:
        if self._state.evidence:
            phrase = self._state.evidence.phrases[index]
            self._state.choose_source(phrase.report)
            self.text.reveal(phrase.start, phrase.end)
