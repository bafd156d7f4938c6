"""The table of a corpus's segments, and the selected one's texts."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from casescope.display.tables import Cell, Lazy, Table, number_cell
from casescope.metrics.pair import Scores
from casescope.metrics.reporting import segment_texts
from casescope.wording import counted
from casescope_app.views.text_metrics.score_panel import COLUMN_HELP
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import card, column, fill, row
from casescope_app.widgets.result_table import TableView

_LONGEST_SHOWN = 4000


class SegmentPanel(QWidget):
    """The page lays out `detail`."""

    opened = Signal(str, list)
    """The user wants to see one segment's working: a system's text, and the references."""
    _scores: Scores
    """Set before the panel is first shown."""

    def __init__(self) -> None:
        super().__init__()
        self._order = list[int]()
        self.title, self.table = plain.heading(), TableView("Segments", COLUMN_HELP, by_row=True)
        self.title.setMargin(4)
        self.export_button = plain.button("Export CSV…")
        self.texts = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.texts.setAccessibleName("Texts of the selected segment")
        self.versus_button = plain.button("Versus as a pair", self._open_versus)
        opening = plain.button("Open as a pair", self._open_candidate, "Show this segment's working (Enter)")
        self.detail = column((self.texts, 1), row(opening, self.versus_button, None))
        fill(self, column(card(row(self.title, None, self.export_button), self.table)), 0)
        self.table.row_chosen.connect(self._show_texts)
        self.table.row_opened.connect(self._open_candidate)

    def show_segments(self, scores: Scores) -> None:
        """With two systems, the segments that differ most come first."""
        differing = scores.versus.most_different if scores.versus else []
        self._scores, self._order = scores, list(dict.fromkeys([*differing, *range(len(scores.segments))]))
        titles = ("chrF", "Versus", "Difference") if scores.versus else ("BLEU", "chrF", "R-1", "R-2", "R-L")
        rows = Lazy(self._order, partial(_cells, scores))
        self.table.show_table(Table(("Line", *titles, "Candidate"), rows), stretched=len(titles) + 1)
        self.table.selectRow(0)
        remark = f"; chrF differs in {len(differing):,}" if scores.versus else ""
        self.title.setText(counted(len(rows), "segment") + remark)
        self.versus_button.setVisible(bool(scores.versus))

    def _show_texts(self) -> None:
        chosen = self.table.chosen_row
        texts = () if chosen is None else segment_texts(self._scores, self._order[chosen], _LONGEST_SHOWN)
        self.texts.setPlainText("\n".join(map(": ".join, texts)))

    def _open_candidate(self) -> None:
        self._open(self._scores)

    def _open_versus(self) -> None:
        self._open(self._scores.versus.scores if self._scores.versus else self._scores)

    def _open(self, system: Scores) -> None:
        if (chosen := self.table.chosen_row) is not None:
            candidate, *references = system.segments[self._order[chosen]].texts
            self.opened.emit(candidate, references)


def _cells(scores: Scores, at: int) -> list[Cell]:
    own = scores.segments[at]
    if versus := scores.versus:
        cells = [number_cell(each.chrf.score, "{:.2f}") for each in (own, versus.scores.segments[at])]
        cells.append(number_cell(versus.differences[at], "{:+.2f}"))
    else:
        cells = [number_cell(each.score, "{:.2f}") for each in (own.bleu, own.chrf)]
        cells += [number_cell(own.rouge[name].f, "{:.3f}") for name in ("rouge1", "rouge2", "rougeL")]
    return [number_cell(at + 1, "{}"), *cells, Cell(own.texts[0])]
