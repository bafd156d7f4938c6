"""The table of scores, with the selected one's explanation and signature."""

import json
from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QMenu, QPushButton, QSizePolicy, QWidget

from casescope.metrics.bootstrap import Intervals
from casescope.metrics.reporting import Scores, as_json, as_text, score_line, signatures
from casescope_app.views.text_metrics.score_rows import BLEU, ScoreRow
from casescope_app.views.text_metrics.tables import Column, Table
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, row

_COLUMNS = (
    Column("Metric", "ROUGE-Lsum", numeric=False),
    Column("Score", "0.0000", help="F for ROUGE, from 0 to 1; BLEU runs from 0 to 100"),
    Column("Precision", "(0.0000)", help="In brackets where smoothing has changed it"),
    Column("Recall", "0.0000"),
    Column("  Working", show="  {}".format, numeric=False),
)
_FIRST_METRIC = "rouge1"
_USUAL_ROW_COUNT = 11


class _ScoreTable(Table):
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
        self.table = _ScoreTable("Scores", _COLUMNS)
        self.table.row_chosen.connect(self._follow_choice)
        self.table.copy_requested.connect(self.copy_score)
        self.explanation = plain.label(wrap=True)
        self.explanation.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.explanation.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.signature = plain.label(wrap=True, muted=True)
        self.signature.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.signature.setToolTip("The signature: the settings that this score depends on")
        self.copy_button = QPushButton("Copy")
        menu = QMenu(self.copy_button)
        menu.addAction("This score, with its signature", self.copy_score)
        menu.addAction("All scores", self.copy_all)
        menu.addAction("All scores as JSON", self.copy_json)
        self.copy_button.setMenu(menu)
        fill(self, column(self.table, self.explanation, row((self.signature, 1), self.copy_button)), 0)

    def show_scores(
        self, scores: Scores, rows: Sequence[ScoreRow], intervals: Intervals | None = None
    ) -> None:
        self._scores, self._intervals = scores, intervals
        self._set_rows(rows)
        metrics = [each.metric for each in rows]
        if self.chosen_metric not in metrics:
            self.chosen_metric = _FIRST_METRIC
        with QSignalBlocker(self.table):
            self.table.selectRow(metrics.index(self.chosen_metric))
        self._describe(rows[metrics.index(self.chosen_metric)])

    def clear(self, hint: str) -> None:
        self._scores = None
        self._set_rows(())
        self.explanation.setText(hint)
        self.signature.clear()

    def copy_score(self) -> None:
        if self._scores:
            name = BLEU if self.chosen_metric.startswith(BLEU) else self.chosen_metric
            QGuiApplication.clipboard().setText(score_line(self._scores, name, self._intervals))

    def copy_all(self) -> None:
        if self._scores:
            QGuiApplication.clipboard().setText(as_text(self._scores, self._intervals))

    def copy_json(self) -> None:
        if self._scores:
            QGuiApplication.clipboard().setText(json.dumps(as_json(self._scores, self._intervals)))

    def _set_rows(self, rows: Sequence[ScoreRow]) -> None:
        self.table.set_rows(rows)
        self.copy_button.setEnabled(bool(rows))
        body = self.table.verticalHeader().defaultSectionSize() * (len(rows) or _USUAL_ROW_COUNT)
        frame = self.table.horizontalHeader().sizeHint().height() + 2 * self.table.frameWidth()
        self.table.setFixedHeight(body + frame)

    def _follow_choice(self) -> None:
        if (chosen := self.table.chosen_row()) is not None:
            self._describe(ScoreRow(*chosen))
            self.metric_chosen.emit()

    def _describe(self, chosen: ScoreRow) -> None:
        self.chosen_metric = chosen.metric
        self.explanation.setText(chosen.explanation)
        if self._scores:
            bleu, rouge = signatures(self._scores, self._intervals)
            # The zero-width spaces let the label wrap.
            self.signature.setText(
                (bleu if self.chosen_metric.startswith(BLEU) else rouge).replace("|", "|\u200b")
            )
