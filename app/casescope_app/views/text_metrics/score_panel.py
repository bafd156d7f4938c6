"""The table of scores, with the selected one's explanation and signature."""

import json

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from casescope.display.tables import Cell, Table
from casescope.metrics.bleu import BLEU
from casescope.metrics.bootstrap import Intervals
from casescope.metrics.reporting import Scores, as_json, as_text, score_line, signature
from casescope.metrics.sources import Corpus
from casescope_app.views.text_metrics.score_rows import Rows, ScoreRow, VersusRow
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import card, column, fill, row
from casescope_app.widgets.result_table import TableView

_COLUMNS = ("Metric", "Score", "Precision", "Recall", "Working")
_VERSUS_COLUMNS = ("Metric", "Candidate", "Versus", "Difference", "p", "Higher")
_HELP = {
    "Score": "F for ROUGE, from 0 to 1; BLEU and chrF run from 0 to 100",
    "Precision": "In brackets where smoothing has changed it",
    "Versus": "The second system's score",
    "Difference": "Above 0, the candidate scores higher",
    "p": "The p-value of the difference, by a paired bootstrap",
    "Higher": "Named only if chance is an unlikely cause",
}
_FIRST_METRIC = "rouge1"
_USUAL_ROW_COUNT = 12


class _ScoreTable(TableView):
    copy_requested = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # Qt would copy the bare number, which means little without its signature.
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_requested.emit()
        else:
            super().keyPressEvent(event)


class ScorePanel(QWidget):
    metric_chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.chosen_metric = _FIRST_METRIC
        self._scores: Scores | None = None
        self._intervals: Intervals | None = None
        self._corpus: Corpus | None = None
        self._rows: Rows = []
        self.table = _ScoreTable("Scores", _HELP, by_row=True)
        self.table.horizontalHeader().setSectionsClickable(False)
        self.table.row_chosen.connect(self._follow_choice)
        self.table.copy_requested.connect(self.copy_score)
        self.explanation = plain.label(wrap=True)
        self.explanation.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.explanation.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.signature = plain.label(wrap=True, muted=True)
        self.signature.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.signature.setToolTip("The signature: the settings that this score depends on")
        self.copy_button = plain.button("Copy", menu := QMenu(self))
        menu.addAction("This score, with its signature", self.copy_score)
        menu.addAction("All scores", self.copy_all)
        menu.addAction("All scores as JSON", self.copy_json)
        fill(self, column(card(self.table, self.explanation, row((self.signature, 1), self.copy_button))), 0)

    def show_scores(
        self, scores: Scores, rows: Rows, intervals: Intervals | None = None, corpus: Corpus | None = None
    ) -> None:
        self._scores, self._intervals, self._corpus = scores, intervals, corpus
        self._set_rows(rows)
        metrics = [each.metric for each in rows]
        if self.chosen_metric not in metrics:
            self.chosen_metric = _FIRST_METRIC
        with QSignalBlocker(self.table):
            self.table.selectRow(metrics.index(self.chosen_metric))
        self._describe(rows[metrics.index(self.chosen_metric)])

    def clear(self, hint: str) -> None:
        self._scores = self._corpus = None
        self._set_rows([])
        self.explanation.setText(hint)
        self.signature.clear()

    def copy_score(self) -> None:
        if self._scores:
            QGuiApplication.clipboard().setText(
                score_line(self._scores, self.scored_metric(), self._intervals)
            )

    def copy_all(self) -> None:
        if self._scores:
            QGuiApplication.clipboard().setText(as_text(self._scores, self._intervals, self._corpus))

    def copy_json(self) -> None:
        if self._scores:
            QGuiApplication.clipboard().setText(json.dumps(as_json(self._scores, self._intervals)))

    def scored_metric(self) -> str:
        """The row of one of BLEU's orders stands for BLEU."""
        return BLEU if self.chosen_metric.startswith(BLEU) else self.chosen_metric

    def _set_rows(self, rows: Rows) -> None:
        self._rows = rows
        header = _VERSUS_COLUMNS if rows and isinstance(rows[0], VersusRow) else _COLUMNS
        # A value is what aligns a number to the right.
        cells = [
            [
                Cell(text, 0 if 0 < at < len(header) - 1 else None)
                for at, text in enumerate(each[: len(header)])
            ]
            for each in rows
        ]
        self.table.show_table(Table(header, cells), stretched=len(header) - 1)
        self.table.fit_height(len(rows) or _USUAL_ROW_COUNT)
        self.copy_button.setEnabled(bool(rows))

    def _follow_choice(self) -> None:
        if (chosen := self.table.chosen_row) is not None:
            self._describe(self._rows[chosen])
            self.metric_chosen.emit()

    def _describe(self, chosen: ScoreRow | VersusRow) -> None:
        self.chosen_metric = chosen.metric
        self.explanation.setText(chosen.explanation)
        if self._scores:
            signed = signature(self._scores, self.scored_metric(), self._intervals)
            self.signature.setText(signed.replace("|", "|\u200b"))  # Zero-width spaces let the label wrap.
