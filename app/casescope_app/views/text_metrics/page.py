"""What the pair page and the corpus page share: the worker, the messages and the table of scores."""

import json
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu, QProgressBar, QStackedWidget, QWidget

from casescope.display.tables import Cell, Table
from casescope.errors import CaseScopeError
from casescope.metrics.advice import Advice
from casescope.metrics.bleu import BLEU
from casescope.metrics.pair import Scores
from casescope.metrics.reporting import as_json, as_text, score_line
from casescope.metrics.settings import DEFAULT_SETTINGS, ScoreSettings
from casescope_app.jobs import Worker
from casescope_app.views.text_metrics.score_rows import ScoreRow, score_rows
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import card, column, fill, row
from casescope_app.widgets.result_table import TableView

COLUMN_HELP = {
    "Score": "F for ROUGE, from 0 to 1; BLEU and chrF run from 0 to 100",
    "Precision": "In brackets where smoothing has changed it",
    "Versus": "The second system's score",
    "Difference": "Above 0, the candidate scores higher",
    "p": "The p-value of the difference, by a paired bootstrap",
}
_COLUMNS = ("Metric", "Score", "Precision", "Recall", "Working")
_VERSUS_COLUMNS = ("Metric", "Candidate", "Versus", "Difference", "p", "Higher")


class ScoringPage(QWidget):
    """A subclass lays the parts out. `results` holds its empty page, and then its scores."""

    setting_requested = Signal(str, object)

    def __init__(self) -> None:
        super().__init__()
        self._settings, self._worker = DEFAULT_SETTINGS, Worker(self)
        self._worker.failed.connect(self._show_failure)
        self.banner, self.advice = Banner(), Banner(closable=False)
        self.scores, self.results = ScorePanel(), QStackedWidget()
        self.progress = QProgressBar(textVisible=False, maximum=0)
        self.progress.setAccessibleName("Scoring")

    def set_settings(self, settings: ScoreSettings) -> None:
        if settings != self._settings:
            self._settings = settings
            self._start()

    def _start(self) -> None:
        raise NotImplementedError

    def _clear(self) -> None:
        self.results.setCurrentIndex(0)
        self.progress.hide()
        self.advice.clear()

    def _show_advice(self, advice: Sequence[Advice]) -> None:
        """The button follows the first piece of advice, which makes way for the next."""
        remedies = ((a.remedy, partial(self.setting_requested.emit, a.setting, a.value)) for a in advice)
        self.advice.show_message("\n".join(each.message for each in advice), "warning", next(remedies, None))

    def _show_failure(self, error: Exception) -> None:
        self._clear()
        self._show_error(error)

    def _show_error(self, error: Exception) -> None:
        # Only our own messages are sure not to quote the texts.
        unexpected = f"Scoring failed unexpectedly ({type(error).__name__}). The texts are unchanged."
        self.banner.show_message(str(error) if isinstance(error, CaseScopeError) else unexpected, "error")


class ScorePanel(QWidget):
    metric_chosen = Signal()
    _scores: Scores
    """Set before the panel is first shown."""

    def __init__(self) -> None:
        super().__init__()
        self.chosen_metric, self._rows = "", dict[str, ScoreRow]()
        self.table = TableView("Scores", COLUMN_HELP, by_row=True)
        self.table.horizontalHeader().setSectionsClickable(False)
        self.table.row_chosen.connect(self._follow_choice)
        self.explanation, self.signature = plain.label(wrap=True), plain.label(wrap=True, muted=True)
        self.explanation.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.explanation.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.explanation.setMargin(4)
        self.signature.setMargin(4)
        self.signature.setToolTip("The signature: the settings that this score depends on")
        self.copy_button = plain.button("Copy", menu := QMenu(self))
        # Left to itself, Qt would copy the bare number, which means little without its signature.
        copy = menu.addAction("This score, with its signature", self._copy_score)
        copy.setShortcut(QKeySequence.StandardKey.Copy)
        copy.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.table.addAction(copy)
        menu.addAction("All scores", self._copy_all)
        menu.addAction("All scores as JSON", self._copy_json)
        foot = row((self.signature, 1), self.copy_button)
        fill(self, column(card(self.table, (self.explanation, 1), foot)), 0)

    @property
    def scored_metric(self) -> str:
        """The row of one of BLEU's orders stands for BLEU."""
        return BLEU if self.chosen_metric.startswith(BLEU) else self.chosen_metric

    def show_scores(self, scores: Scores, reference_numbers: Sequence[int] = ()) -> None:
        self._scores, self._rows = scores, score_rows(scores, reference_numbers)
        header, names = _VERSUS_COLUMNS if scores.versus else _COLUMNS, list(self._rows)
        # A value is what aligns a number to the right.
        cells = [
            [Cell(each.title), *(Cell(text, 0) for text in each.figures), Cell(each.remark)]
            for each in self._rows.values()
        ]
        with QSignalBlocker(self.table):
            self.table.show_table(Table(header, cells), stretched=len(header) - 1)
            self.table.choose_row(names.index(self.chosen_metric) if self.chosen_metric in names else 0)
        self.table.fit_height(len(cells))
        self._follow_choice()

    def _follow_choice(self) -> None:
        if (chosen := self.table.chosen_row) is not None:
            self.chosen_metric = list(self._rows)[chosen]
            self.explanation.setText(self._rows[self.chosen_metric].explanation)
            # Zero-width spaces let the label wrap.
            self.signature.setText(self._scores.signature(self.scored_metric).replace("|", "|\u200b"))
            self.metric_chosen.emit()

    def _copy_score(self) -> None:
        QGuiApplication.clipboard().setText(score_line(self._scores, self.scored_metric))

    def _copy_all(self) -> None:
        QGuiApplication.clipboard().setText(as_text(self._scores))

    def _copy_json(self) -> None:
        QGuiApplication.clipboard().setText(json.dumps(as_json(self._scores)))
