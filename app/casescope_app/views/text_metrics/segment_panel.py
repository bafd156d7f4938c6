"""The table of a corpus's segments, with the selected one's texts in full."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtGui import QFont, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QPushButton, QWidget

from casescope.metrics.corpus import CorpusScores
from casescope.metrics.rouge import ROUGE_L, rouge_title
from casescope.metrics.sources import Corpus
from casescope_app.views.text_metrics.tables import Column, Table
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, row

SegmentRow = tuple[object, ...]

_LONGEST_SHOWN = 4000
_LISTED_ROUGE = {"rouge1": "R-1", "rouge2": "R-2", ROUGE_L: "R-L"}
_LINE = Column("Line", "00000")
_CANDIDATE = Column("  Candidate", show="  {}".format, numeric=False)
_ONE_SYSTEM = (
    _LINE,
    Column("BLEU", "100.00", "{:.2f}".format, help="The segment's own BLEU"),
    Column("chrF", "100.00", "{:.2f}".format, help="The segment's own chrF"),
    *(
        Column(short, "0.000", "{:.3f}".format, help=f"{rouge_title(name)} F")
        for name, short in _LISTED_ROUGE.items()
    ),
    _CANDIDATE,
)
_TWO_SYSTEMS = (
    _LINE,
    Column("chrF", "100.00", "{:.2f}".format, help="The candidate's chrF"),
    Column("Versus", "100.00", "{:.2f}".format, help="The second system's chrF"),
    Column("Difference", "+100.00", "{:+.2f}".format, help="Above 0, the candidate scores higher"),
    _CANDIDATE,
)


def table_rows(scores: CorpusScores, corpus: Corpus) -> list[SegmentRow]:
    """For the worker's thread. With two systems, the segments that differ most come first."""
    if versus := scores.versus:
        order = dict.fromkeys([*versus.most_different, *range(len(scores.segments))])
        return [
            (
                index + 1,
                *(system.segments[index].chrf.score for system in (scores, versus.scores)),
                versus.differences[index],
                corpus.candidates[index],
            )
            for index in order
        ]
    return [
        (line, each.bleu.score, each.chrf.score, *(each.rouge[name].f for name in _LISTED_ROUGE), candidate)
        for line, (each, candidate) in enumerate(zip(scores.segments, corpus.candidates, strict=True), 1)
    ]


class SegmentPanel(QWidget):
    opened = Signal(str, list)
    """The user wants to see one segment's working: a system's text, and the references."""

    def __init__(self) -> None:
        super().__init__()
        self._corpus: Corpus | None = None
        self.title = plain.heading()
        self.export_button = QPushButton("Export CSV…")
        self.table = Table("Segments", _ONE_SYSTEM, sortable=True)
        self.texts = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.texts.setAccessibleName("Texts of the selected segment")
        self.candidate_button = QPushButton("Candidate as a pair")
        self.candidate_button.setToolTip("Show the calculation of this segment's scores (Enter)")
        self.versus_button = QPushButton("Versus as a pair")
        self.versus_button.setToolTip("Show the calculation for the second system's text")
        buttons = row(self.candidate_button, self.versus_button, None, self.export_button)
        fill(self, column(self.title, (self.table, 3), (self.texts, 2), buttons), 0)

        self.table.row_chosen.connect(self._show_texts)
        self.table.activated.connect(self._open_row)
        self.table.model().modelReset.connect(self._show_texts)
        self.candidate_button.clicked.connect(self._open_candidate)
        self.versus_button.clicked.connect(self._open_versus)

    def show_segments(self, corpus: Corpus | None, rows: Sequence[SegmentRow] = ()) -> None:
        self._corpus = corpus
        two_systems = bool(corpus and corpus.versus)
        if corpus:
            self.table.set_columns(_TWO_SYSTEMS if two_systems else _ONE_SYSTEM)
        self.table.set_rows(rows)
        self.table.selectRow(0)
        count = f"{len(rows):,} segment{'' if len(rows) == 1 else 's'}" if corpus else "Segments"
        differing = f"; chrF differs in {sum(bool(each[3]) for each in rows):,}" if two_systems else ""
        self.title.setText(count + differing)
        self.versus_button.setVisible(two_systems)
        self.export_button.setEnabled(corpus is not None)

    def _chosen(self) -> int | None:
        chosen = self.table.chosen_row()
        return chosen[0] - 1 if chosen else None

    def _show_texts(self) -> None:
        self.texts.clear()
        index = self._chosen()
        for button in (self.candidate_button, self.versus_button):
            button.setEnabled(index is not None)
        if self._corpus and index is not None:
            cursor, bold = QTextCursor(self.texts.document()), QTextCharFormat()
            bold.setFontWeight(QFont.Weight.Bold)
            for title, text in self._corpus.titled_texts(index):
                cursor.insertText(f"{title}: " if cursor.atStart() else f"\n{title}: ", bold)
                cursor.insertText(
                    text[:_LONGEST_SHOWN] + "…" * (len(text) > _LONGEST_SHOWN), QTextCharFormat()
                )
            self.texts.moveCursor(QTextCursor.MoveOperation.Start)

    def _open_row(self, index: QModelIndex) -> None:
        self.table.selectRow(index.row())
        self._open_candidate()

    def _open_candidate(self) -> None:
        if self._corpus:
            self._open(self._corpus.candidates, self._corpus)

    def _open_versus(self) -> None:
        if self._corpus and self._corpus.versus:
            self._open(self._corpus.versus, self._corpus)

    def _open(self, system: Sequence[str], corpus: Corpus) -> None:
        if (index := self._chosen()) is not None:
            self.opened.emit(system[index], list(corpus.references[index]))
