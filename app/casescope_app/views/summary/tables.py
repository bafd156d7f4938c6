"""The table of lines, and the strip of one line's words with their surprisals."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QStyle, QTableWidget, QTableWidgetItem

from casescope.summaries.results import ScoredLine
from casescope.summaries.settings import DEFAULT_BEAMS
from casescope_app.widgets import plain

ENDING = "(end)"
TYPED = "Yours"

_COLUMNS = {
    "Line": "The lines that beam search found, most probable first, and the line that you typed.",
    "Probability": "The summarizer's probability of this whole line, given the report.",
    "Perplexity": "2 to the mean surprisal of the line's words and its end. 1 means certainty.",
}
_ROW_PADDING = 5


def step_names(line: ScoredLine) -> list[str]:
    return [*line.words, ENDING]


class _Table(QTableWidget):
    """Read-only, and exactly as high as its `rows`."""

    chosen = Signal()

    def __init__(self, name: str, rows: int) -> None:
        super().__init__()
        self._rows = rows
        self.setAccessibleName(name)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setCornerButtonEnabled(False)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setHighlightSections(False)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.itemSelectionChanged.connect(self.chosen)
        self.horizontalScrollBar().rangeChanged.connect(self._fit_height)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.FontChange):
            self._fit_height()
        return super().event(event)

    def _fit_height(self) -> None:
        row = self.fontMetrics().height() + _ROW_PADDING
        self.verticalHeader().setMinimumSectionSize(row)
        self.verticalHeader().setDefaultSectionSize(row)
        self.horizontalHeader().setFixedHeight(row + 2)
        scrolls = self.horizontalScrollBar().maximum() > 0
        bar = self.style().pixelMetric(QStyle.PixelMetric.PM_ScrollBarExtent) if scrolls else 0
        self.setFixedHeight((self._rows + 1) * row + 2 + 2 * self.frameWidth() + bar)


class LineTable(_Table):
    def __init__(self) -> None:
        super().__init__("Lines", DEFAULT_BEAMS + 1)
        self._lines: list[ScoredLine] = []
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setColumnCount(len(_COLUMNS))
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, (title, meaning) in enumerate(_COLUMNS.items()):
            self.setHorizontalHeaderItem(column, _item(title, meaning, _side(column)))

    def set_lines(self, beams: Sequence[ScoredLine], typed: ScoredLine | None) -> None:
        """Select the typed line if there is one, else the draft."""
        self._lines = [*beams, typed] if typed else list(beams)
        with QSignalBlocker(self):
            self.setRowCount(len(self._lines))
            for row, line in enumerate(self._lines):
                title = TYPED if line is typed else f"Beam {row + 1}" if row else "Draft"
                self.setVerticalHeaderItem(row, QTableWidgetItem(title))
                cells = (line.text, _percent(line.probability), _number(line.perplexity))
                for column, text in enumerate(cells):
                    self.setItem(row, column, _item(text, text, _side(column)))
            self.setCurrentCell(len(beams) if typed else 0, 0)
        self.chosen.emit()

    def line(self) -> ScoredLine | None:
        return self._lines[max(self.currentRow(), 0)] if self._lines else None


class SurprisalStrip(_Table):
    def __init__(self) -> None:
        super().__init__("Surprisal of each word, in bits", 1)
        self.setRowCount(1)
        meaning = "Surprisal: -log2 of the word's probability. Select a word to see where it attends."
        self.setVerticalHeaderItem(0, _item("Surprisal, bits", meaning, Qt.AlignmentFlag.AlignLeft))
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)

    def set_line(self, line: ScoredLine | None) -> None:
        with QSignalBlocker(self):
            self.setColumnCount(0)
            if line is None:
                return
            self.setColumnCount(len(line.words) + 1)
            steps = zip(step_names(line), line.surprisals, (*line.unknown, False), strict=True)
            for column, (word, bits, unknown) in enumerate(steps):
                meaning = (
                    "Outside the summarizer's vocabulary: scored as any unknown word." if unknown else ""
                )
                self.setHorizontalHeaderItem(column, _item(f"{word} (?)" if unknown else word, meaning))
                self.setItem(0, column, _item(f"{bits:.2f}", meaning))

    def step(self) -> int | None:
        return next((index.column() for index in self.selectedIndexes()), None)

    def set_step(self, step: int) -> None:
        with QSignalBlocker(self):
            self.setCurrentCell(0, step)


def _side(column: int) -> Qt.AlignmentFlag:
    return Qt.AlignmentFlag.AlignRight if column else Qt.AlignmentFlag.AlignLeft


def _item(
    text: str, tooltip: str, side: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignHCenter
) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setToolTip(plain.tooltip(tooltip))
    item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
    return item


def _percent(probability: float) -> str:
    return "<0.1%" if probability < 0.001 else ">99.9%" if probability > 0.999 else f"{probability:.1%}"


def _number(perplexity: float) -> str:
    return f"{perplexity:,.2f}" if perplexity < 1e6 else f"{perplexity:.1e}"
