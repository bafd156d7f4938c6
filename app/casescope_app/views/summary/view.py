"""The summarizer's demonstration: a report's draft, other beams, the user's line, and their alignment."""

from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QLineEdit

from casescope.cases import Report
from casescope.display.figures import Matrix, Scale, ShadedWords
from casescope.display.tables import Cell, Table, number_cell
from casescope.errors import CaseScopeError, DeviceError
from casescope.progress import Progress
from casescope.summaries.results import ScoredLine, Summary
from casescope.summaries.settings import ENCODER_TITLES, SUMMARY_COLUMN
from casescope_app.control.case_state import CaseState
from casescope_app.dialogs.base import PathDialog
from casescope_app.jobs import Worker
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.layouts import SPACING, card, column, fill, panel, row, splitter
from casescope_app.widgets.pages import EmptyPage, Page
from casescope_app.widgets.result_table import TableView
from casescope_app.widgets.shaded_text import Legend, ShadedText

if TYPE_CHECKING:
    from casescope.summaries.summarizer import Summarizer

_CAUTION = "A research demonstration, not a finding: it reads this report alone, and may invent things."
_PURPOSE = "The summarizer drafts a one-line diagnosis of a report, and shows which words it attended to."
_NO_ATTENTION = "Only the attention-based encoder aligns a line's words with the report's."
_MOST_ATTENDED = 24
_COLUMNS = {
    "Beam": "",
    "Line": "The lines that beam search found, most probable first, and the line that you typed.",
    "Probability": "The summarizer's probability of this whole line, given the report.",
    "Perplexity": "2 to the mean surprisal of the line's words and its end. 1 means certainty.",
}
_OPEN, _DRAFT = "summary-open", "summary-draft"
_Drafted = tuple[Summary, ScoredLine | None, "Summarizer"]
"""With the typed line, and the summarizer: a draft must never be shown without its author's note."""


class SummaryView(Page):
    compare_requested = Signal(str, str)
    """The draft, and the reference: the typed line, else the input's own summary, else nothing."""
    open_requested = Signal()

    def __init__(self, state: CaseState, worker: Worker, device: Callable[[], str]) -> None:
        super().__init__()
        self._state, self._worker, self._device = state, worker, device
        self._opened: Summarizer | None = None
        self._name = "Default summarizer"
        self._asked: tuple[str, Report, str] | None = None
        self._summary: Summary | None = None
        self._lines, self._columns = list[ScoredLine](), np.arange(0)
        self.draft, self.author = plain.Elided("title"), plain.Elided("muted")
        self.note = plain.label(_CAUTION, wrap=True, muted=True)
        self.warning, self.banner = Banner(), Banner()
        self.report_title, self.text, self.legend = plain.Elided(), ShadedText("The report"), Legend()
        self.report_title.setContentsMargins(SPACING, 4, 0, 0)
        self.lines, self.strip = TableView("Lines", _COLUMNS, by_row=True), TableView("Surprisal")
        self.typed = QLineEdit(placeholderText="Type any line to see its perplexity", clearButtonEnabled=True)
        self.typed.setAccessibleName("A line of your own")
        self.all_words = plain.tool("All words", purpose=f"Not only the {_MOST_ATTENDED} most attended")
        self.all_words.setCheckable(True)
        self.heatmap = Heatmap(self.all_words, is_compact=True)
        self.compare_button = plain.button("Send to Text scores", self.send_to_metrics)
        self.open_button = plain.button("Open summarizer…", self._ask_for_summarizer)
        lines = card(self.lines, row((self.typed, 1), self.compare_button))
        right = panel(column(lines, card(self.strip), (self.heatmap, 1)))
        left = card(self.report_title, self.text, self.legend)
        panes = splitter("summary", Qt.Orientation.Horizontal, (left, 2), (right, 3))
        top = row((self.draft, 1), self.open_button)
        self._contents = panel(column(top, self.author, self.banner, self.warning, (panes, 1), self.note))
        opening = plain.button("Open reports…", self.open_requested.emit, role="primary")
        self.empty = EmptyPage("No case is open", _PURPOSE, opening)
        fill(self, column(self._contents, self.empty))

        self.lines.row_chosen.connect(self._show_line)
        self.all_words.toggled.connect(self._show_alignment)
        self.strip.row_chosen.connect(self._follow_step)
        self.heatmap.cell_chosen.connect(self._follow_cell)
        self.text.cursorPositionChanged.connect(self._outline)
        self.typed.textChanged.connect(self._redraft)
        self.follow(state.changed)

    @property
    def line(self) -> ScoredLine | None:
        return self._lines[self.lines.chosen_row or 0] if self._lines else None

    @property
    def step(self) -> int | None:
        """The selected word of the line. The strip's first column is its caption."""
        return next((each.column() - 1 for each in self.strip.selectedIndexes() if each.column()), None)

    def refresh(self) -> None:
        """A typed line is scored again within a case, and dropped with it."""
        case, at = self._state.case, self._state.selection.source
        asked = (case.id, case.reports[at], self._device()) if case else None
        self._contents.setVisible(bool(asked))
        self.empty.setVisible(not asked)
        names = (self._state.shown_id, f"report {at + 1}", asked[1].title) if asked else ()
        self.report_title.setText(" · ".join(filter(None, names)))
        if asked != self._asked:
            if not (asked and self._asked and asked[0] == self._asked[0]):
                with QSignalBlocker(self.typed):
                    self.typed.clear()
            self._asked = asked
            self._clear("Drafting…")
            self.text.set_text(asked[1].text if asked else "")
            self._redraft()

    def open_summarizer(self, path: Path) -> None:
        """If the file is refused, the earlier summarizer stays."""
        refuse = partial(self._show_error, self.banner)
        self._worker.submit(_OPEN, lambda _: _load(path), partial(self._take, path.name), refuse)

    def send_to_metrics(self) -> None:
        if self._asked and self._summary and (beams := self._summary.lines):
            draft = self.line if self.line and self.line in beams else beams[0]
            reference = self.typed.text().strip() or self._asked[1].labels.get(SUMMARY_COLUMN, "")
            self.compare_requested.emit(draft.text, reference)

    def _ask_for_summarizer(self) -> None:
        kinds = "Summarizers (*.safetensors)", "All files (*)"
        PathDialog("Open a summarizer", self, self.open_summarizer, *kinds).open()

    def _take(self, name: str, summarizer: "Summarizer") -> None:
        self._name, self._opened = name, summarizer
        self.banner.clear()
        self._redraft()

    def _redraft(self) -> None:
        self._worker.cancel(_DRAFT)
        if self._asked:
            work = partial(_draft, self._opened, *self._asked[1:], self.typed.text().strip())
            self._worker.submit(_DRAFT, work, self._show_draft, partial(self._show_error, self.warning))

    def _clear(self, draft: str) -> None:
        self._summary, self._lines = None, []
        self.draft.setText(draft)
        self.warning.clear()
        self.lines.show_table(None)
        self.compare_button.setEnabled(False)

    def _show_draft(self, drafted: _Drafted) -> None:
        self._summary, typed, summarizer = drafted
        beams = self._summary.lines
        self._lines = [*beams, typed] if typed else [*beams]
        self.author.setText(f"{self._name} · {ENCODER_TITLES[summarizer.net.settings.encoder]}")
        self.note.setText(f"{_CAUTION} {summarizer.card.note}".strip())
        self.draft.setText(f"Draft: {beams[0].text}" if beams else "No draft")
        self.warning.show_message(" ".join(self._summary.warnings), "warning")
        self.compare_button.setEnabled(bool(beams))
        rows = []
        for number, each in enumerate(self._lines, 1):
            numbers = number_cell(each.probability, "{:.1%}"), number_cell(each.perplexity, "{:,.3g}")
            rows.append([Cell("Yours" if each is typed else str(number)), Cell(each.text), *numbers])
        self.lines.show_table(Table(list(_COLUMNS), rows), stretched=1)
        self.lines.fit_height(len(rows))
        if rows:
            self.lines.choose_row(len(beams) if typed else 0)

    def _show_line(self) -> None:
        line = self.line
        bits = [Cell("Surprisal"), *(number_cell(each, "{:.2f}") for each in line.surprisals)] if line else []
        self.strip.show_table(Table(["Word", *line.steps], [bits]) if line else None)
        self.strip.fit_height(1)
        self.strip.setFixedHeight(self.strip.height() + SPACING)  # For the scroll bar of a long line.
        self._show_alignment()

    def _show_alignment(self) -> None:
        line, summary = self.line, self._summary
        if line is None or summary is None or line.attention is None:
            self.heatmap.show_figure(None, _NO_ATTENTION if line else "")
            return
        count = None if self.all_words.isChecked() else _MOST_ATTENDED
        chosen = np.argsort(-line.attention.max(axis=0), kind="stable")[:count]
        self._columns = chosen[np.argsort(summary.spans[chosen, 0])]
        words = [self.text.text[start:end] for start, end in summary.spans[self._columns].tolist()]
        values, scale = line.attention[:, self._columns], Scale("Attention", high=float(line.attention.max()))
        axes = "Line", line.steps, "Word of the report", words
        self.heatmap.show_figure(Matrix("Alignment", self.author.text(), values, *axes, scale))
        self._outline()

    def _follow_step(self) -> None:
        shading, summary, step = None, self._summary, self.step
        if (line := self.line) and summary and line.attention is not None:
            weights = line.attention.max(axis=0) if step is None else line.attention[step]
            meanings = "attended" if step is None else f"attended for “{line.steps[step]}”", None
            words = self.text.text, summary.spans, weights, float(weights.max())
            shading = ShadedWords("", "", *words, meanings, summary.unknown, summary.unread_from)
            if step is not None:
                self.text.reveal(*summary.spans[weights.argmax()].tolist())
                self._outline()
        self.text.set_shading(shading)
        self.legend.show_shading(shading)

    def _follow_cell(self, step: int, column: int) -> None:
        self.strip.setCurrentIndex(self.strip.model().index(0, step + 1))
        if self._summary:
            self.text.reveal(*self._summary.spans[self._columns[column]].tolist())

    def _outline(self) -> None:
        """The selected word's row, and the column of the word at the report's cursor."""
        if self._summary and not self.heatmap.is_empty:
            (starts, ends), cursor = self._summary.spans[self._columns].T, self.text.offset()
            under = np.flatnonzero((starts <= cursor) & (cursor < ends))
            self.heatmap.set_current(self.step, int(under[0]) if len(under) else None)

    def _show_error(self, banner: Banner, error: Exception) -> None:
        """The window deals with faults, and with the GPU, since it chooses the device."""
        if self._summary is None:
            self._clear("No draft")
        if isinstance(error, CaseScopeError) and not isinstance(error, DeviceError):
            banner.show_message(str(error), "error")
        else:
            self._worker.failed.emit(error)


# These run on the worker's thread.


def _load(path: Path | None) -> "Summarizer":
    from casescope.summaries.file import load_summarizer

    return load_summarizer(path, "cpu")


@lru_cache(maxsize=1)
def _placed(opened: "Summarizer | None", device: str) -> "Summarizer":
    """A copy, so that a failed GPU takes nothing with it."""
    return deepcopy(opened or _load(None)).to(device)


def _draft(opened: "Summarizer | None", report: Report, device: str, typed: str, _: Progress) -> _Drafted:
    summarizer = _placed(opened, device)
    summary = summarizer.summarize(report.text)
    return summary, summarizer.score(report.text, typed) if typed and summary.lines else None, summarizer
