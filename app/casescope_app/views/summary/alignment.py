"""One line's attention over a report, shown three ways that follow each other."""

import numpy as np
from PySide6.QtCore import QObject, QSignalBlocker
from PySide6.QtWidgets import QCheckBox

from casescope.arrays import Floats, Ints
from casescope.summaries.results import ReadWords, ScoredLine
from casescope_app.views.summary.tables import SurprisalStrip, step_names
from casescope_app.widgets.color_scale import ColorScale
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.shaded_text import ShadedText, ShadingLegend
from casescope_app.widgets.text_offsets import document_positions

MOST_ATTENDED = 24
NO_ATTENTION = "Only the attention-based encoder aligns a line's words with the report's."


class Alignment(QObject):
    """Links the strip of words, the heatmap and the report's text. The view lays them out."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._read: ReadWords | None = None
        self._line: ScoredLine | None = None
        self._columns: Ints = np.arange(0)
        """The report word in each column of the heatmap."""
        self._positions: Ints = np.zeros((0, 2), dtype=np.intp)
        """[word, 2]: the words' spans, as the text widget counts."""

        self.strip = SurprisalStrip()
        self.text = ShadedText()
        self.text.setAccessibleName("Report text")
        self.legend = ShadingLegend()
        self.heatmap = Heatmap("Alignment", label_strongest=True)
        self.all_words = QCheckBox("All words")
        self.all_words.setToolTip(f"Show every word that was read, not the {MOST_ATTENDED} most attended")
        self.heatmap.add_control(self.all_words)

        self.all_words.toggled.connect(self._fill_heatmap)
        self.strip.chosen.connect(self._follow_strip)
        self.heatmap.cell_chosen.connect(self._follow_heatmap)
        self.text.cursorPositionChanged.connect(self._follow_text)

    def clear(self, placeholder: str = "") -> None:
        self._read = self._line = None
        self.strip.set_line(None)
        self.text.clear_shading()
        self.heatmap.clear(placeholder)
        self.all_words.setEnabled(False)
        self.legend.set_captions("attended", None)

    def show_line(self, read: ReadWords, line: ScoredLine) -> None:
        if read is not self._read:
            self._positions = document_positions(self.text.text())[read.spans]
        self._read, self._line = read, line
        self.strip.set_line(line)
        self.all_words.setEnabled(line.attention is not None)
        self._fill_heatmap()
        self._shade()

    def _fill_heatmap(self) -> None:
        if self._read is None or self._line is None or (attention := self._line.attention) is None:
            self.heatmap.clear(NO_ATTENTION)
            return
        total = attention.shape[1]
        count = total if self.all_words.isChecked() else MOST_ATTENDED
        self._columns = np.sort(np.argsort(-attention.max(axis=0), kind="stable")[:count])
        text, shown = self.text.text(), len(self._columns)
        self.heatmap.set_matrix(
            attention[:, self._columns],
            row_labels=step_names(self._line),
            column_labels=[text[start:end] for start, end in self._read.spans[self._columns].tolist()],
            row_title="Line",
            column_title="Report" if shown == total else f"Report ({shown} of {total:,} words)",
            scale=ColorScale("Attention", high=float(attention.max())),
        )
        self.heatmap.set_current(self.strip.step())

    def _shade(self) -> None:
        if self._read is None or self._line is None:
            return
        attention, step = self._line.attention, self.strip.step()
        weights: Floats
        if attention is None:
            weights, caption = np.zeros(len(self._read.spans)), ""
        elif step is None:
            weights, caption = attention.max(axis=0), "attended by any word"
        else:
            weights, caption = attention[step], f"attended for “{step_names(self._line)[step]}”"
        self.legend.set_captions(caption, None)
        self.text.set_shading(
            self._read.spans,
            weights,
            limit=float(weights.max()),
            unknown=self._read.unknown,
            unread_from=self._read.unread_from,
        )

    def _follow_strip(self) -> None:
        step = self.strip.step()
        self.heatmap.set_current(step)
        self._shade()
        if step is not None and self._line is not None and self._line.attention is not None:
            self._reveal(int(self._line.attention[step].argmax()))

    def _follow_heatmap(self, step: int, column: int) -> None:
        self.strip.set_step(step)
        self.heatmap.set_current(step, column)
        self._shade()
        self._reveal(int(self._columns[column]))

    def _follow_text(self) -> None:
        if self.heatmap.is_empty():
            return
        starts, ends = self._positions[self._columns].T
        cursor = self.text.textCursor().position()
        under = np.flatnonzero((starts <= cursor) & (cursor <= ends))
        self.heatmap.set_current(self.strip.step(), int(under[0]) if len(under) else None)

    def _reveal(self, word: int) -> None:
        if self._read is not None:
            with QSignalBlocker(self.text):
                self.text.reveal(*self._read.spans[word].tolist())
