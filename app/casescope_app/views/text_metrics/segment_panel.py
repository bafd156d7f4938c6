"""The table of a corpus's segments, with the selected one's texts in full."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from casescope.display.tables import Cell, Lazy, Table, number_cell
from casescope.metrics.corpus import CorpusScores
from casescope.metrics.rouge import ROUGE_L
from casescope.metrics.sources import Corpus
from casescope.wording import counted
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import card, column, fill, row
from casescope_app.widgets.result_table import TableView

_LONGEST_SHOWN = 4000
_ROUGES = {"rouge1": "R-1", "rouge2": "R-2", ROUGE_L: "R-L"}
_HELP = {"Versus": "The second system's chrF", "Difference": "Above 0, the candidate scores higher"}


def segment_table(scores: CorpusScores, corpus: Corpus) -> Table:
    """With two systems, the segments that differ most come first."""
    order = list(
        dict.fromkeys(
            [*(scores.versus.most_different if scores.versus else ()), *range(len(scores.segments))]
        )
    )
    titles = ("chrF", "Versus", "Difference") if scores.versus else ("BLEU", "chrF", *_ROUGES.values())
    return Table(("Line", *titles, "Candidate"), Lazy(order, partial(_cells, scores, corpus)))


def _cells(scores: CorpusScores, corpus: Corpus, at: int) -> list[Cell]:
    own = scores.segments[at]
    numbers = [
        (own.bleu.score, "{:.2f}"),
        (own.chrf.score, "{:.2f}"),
        *((own.rouge[name].f, "{:.3f}") for name in _ROUGES),
    ]
    if versus := scores.versus:
        numbers = [
            numbers[1],
            (versus.scores.segments[at].chrf.score, "{:.2f}"),
            (versus.differences[at], "{:+.2f}"),
        ]
    return [*(number_cell(*each) for each in ((at + 1, "{}"), *numbers)), Cell(corpus.candidates[at])]


class SegmentPanel(QWidget):
    opened = Signal(str, list)
    """The user wants to see one segment's working: a system's text, and the references."""

    def __init__(self) -> None:
        super().__init__()
        self._corpus: Corpus | None = None
        self.title, self.table, self.export_button = (
            plain.heading(),
            TableView("Segments", _HELP, by_row=True),
            plain.button("Export CSV…"),
        )
        self.texts = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.texts.setAccessibleName("Texts of the selected segment")
        self.candidate_button = plain.button(
            "Candidate as a pair", self._open_candidate, "Show this segment's working (Enter)"
        )
        self.versus_button = plain.button(
            "Versus as a pair", self._open_versus, "The same, for the second system's text"
        )
        buttons = row(self.candidate_button, self.versus_button, None, self.export_button)
        fill(self, column((card(self.title, self.table), 3), (self.texts, 2), buttons), 0)
        self.table.row_chosen.connect(self._show_texts)
        self.table.row_opened.connect(self._open_candidate)

    def show_segments(self, corpus: Corpus | None, scores: CorpusScores | None = None) -> None:
        self._corpus, table = corpus, segment_table(scores, corpus) if scores and corpus else None
        self.table.show_table(table, stretched=len(table.header) - 1 if table else None)
        self.table.selectRow(0)
        differing = (
            f"; chrF differs in {len(scores.versus.most_different):,}" if scores and scores.versus else ""
        )
        self.title.setText(counted(len(table.rows), "segment") + differing if table else "Segments")
        self.versus_button.setVisible(bool(differing))
        self.export_button.setEnabled(corpus is not None)

    def _chosen(self) -> int | None:
        return (
            None
            if (chosen := self.table.chosen_row) is None
            else int(self.table.table.rows[chosen][0].text) - 1
        )

    def _show_texts(self) -> None:
        index = self._chosen()
        for button in (self.candidate_button, self.versus_button):
            button.setEnabled(index is not None)
        texts = self._corpus.titled_texts(index) if self._corpus and index is not None else ()
        self.texts.setPlainText(
            "\n".join(
                f"{title}: {text[:_LONGEST_SHOWN]}{'…' * (len(text) > _LONGEST_SHOWN)}"
                for title, text in texts
            )
        )

    def _open_candidate(self) -> None:
        self._open(self._corpus.candidates if self._corpus else None)

    def _open_versus(self) -> None:
        self._open(self._corpus.versus if self._corpus else None)

    def _open(self, system: Sequence[str] | None) -> None:
        if self._corpus and system and (index := self._chosen()) is not None:
            self.opened.emit(system[index], list(self._corpus.references[index]))
