"""The table of what matched, what was clipped and what was missed."""

from operator import attrgetter

from PySide6.QtWidgets import QWidget

from casescope.display.tables import Cell, Lazy, Table, number_cell
from casescope.metrics.chrf import CHRF
from casescope.metrics.matches import Matches, NgramRow
from casescope.metrics.reporting import metric_title
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import card, column, fill, row
from casescope_app.widgets.result_table import TableView

_COLUMNS = {
    "N-gram": "",
    "Candidate": "How often the candidate has it",
    "Reference": "For ROUGE, summed over the references used; for BLEU, the most in one",
    "Matched": "What it adds to the score's numerator",
    "Clipped": "The candidate's occurrences that earn nothing, though a reference has it",
    "Missed": "The references' occurrences that nothing matched",
}
_FILTERS = [
    ("All", None),
    *((title, attrgetter(title.lower())) for title in ("Matched", "Clipped", "Missed")),
    ("In no reference", lambda ngram: not ngram.in_references),
]


class NgramPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._all, self.listed, self._gap = list[NgramRow](), list[NgramRow](), " "
        self.title, self.table = plain.heading(), TableView("N-grams", _COLUMNS, by_row=True)
        self.title.setMargin(4)
        self.filter = plain.styled(Choice("Which n-grams to list", _FILTERS), "quiet")
        self.filter.currentIndexChanged.connect(self._show_rows)
        fill(self, column(card(row(self.title, None, self.filter), (self.table, 1))), 0)

    def show_matches(self, matches: Matches, metric: str) -> None:
        self._all, self._gap = matches.rows, " " * (metric != CHRF)
        self.title.setText(
            f"{'Character ' * (metric == CHRF)}{matches.order}-grams of {metric_title(metric)}"
        )
        self._show_rows()

    def _show_rows(self) -> None:
        self.listed, join = list(filter(self.filter.value(), self._all)), self._gap.join
        rows = Lazy(
            self.listed, lambda each: [Cell(join(each[0])), *(number_cell(n, "{}") for n in each[1:])]
        )
        self.table.show_table(Table(list(_COLUMNS), rows), stretched=0)
