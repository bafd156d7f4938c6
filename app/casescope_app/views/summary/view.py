"""The summarizer's demonstration: a report's draft, other beams, the user's line, and their alignment."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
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
from casescope.summaries.settings import DEFAULT_BEAMS, ENCODER_TITLES, SUMMARY_COLUMN
from casescope_app.control.case_state import CaseState
from casescope_app.dialogs.base import PathDialog
from casescope_app.jobs import Worker
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.layouts import card, column, fill, panel, row, splitter
from casescope_app.widgets.pages import Page
from casescope_app.widgets.result_table import TableView
from casescope_app.widgets.shaded_text import Legend, ShadedText

if TYPE_CHECKING:
    from casescope.summaries.summarizer import Summarizer

CAUTION = (
    "A research demonstration: a machine-written draft, not a finding. It reads this report alone, and may "
    "invent what the report does not say. For the diagnosis, use Case > Case Summary."
)
NO_ATTENTION = "Only the attention-based encoder aligns a line's words with the report's."
MOST_ATTENDED = 24
_COLUMNS = {
    "Beam": "",
    "Line": "The lines that beam search found, most probable first, and the line that you typed.",
    "Probability": "The summarizer's probability of this whole line, given the report.",
    "Perplexity": "2 to the mean surprisal of the line's words and its end. 1 means certainty.",
}
_OPEN, _DRAFT = "summary-open", "summary-draft"
_Drafted = tuple[Summary, ScoredLine | None, str, str]
"""With the typed line, the summarizer and its note: a draft must never be shown without its author."""


class _Host:
    """On the worker's thread."""

    def __init__(self) -> None:
        self._name = ""
        self._loaded: Summarizer | None = None
        """Stays on the CPU, so that a failed GPU takes nothing with it."""
        self._placed: tuple[str, Summarizer] | None = None

    def open(self, path: Path | None, progress: Progress) -> "Summarizer":
        """None is the default summarizer. If the file is refused, the earlier one stays."""
        from casescope.summaries.file import load_summarizer

        self._loaded = load_summarizer(path, "cpu")
        self._name, self._placed = path.name if path else "Default summarizer", None
        return self._loaded

    def draft(self, text: str, typed: str, device: str, progress: Progress) -> _Drafted:
        if self._placed is None or self._placed[0] != device:
            self._placed = (device, deepcopy(self._loaded or self.open(None, progress)).to(device))
        summarizer = self._placed[1]
        summary, author = (
            summarizer.summarize(text),
            f"{self._name} · {ENCODER_TITLES[summarizer.net.settings.encoder]}",
        )
        return (
            summary,
            summarizer.score(text, typed) if typed and summary.lines else None,
            author,
            summarizer.card.note,
        )


class SummaryView(Page):
    compare_requested = Signal(str, str)
    """The draft, and the reference: the typed line, else the input's own summary, else nothing."""

    def __init__(self, state: CaseState, worker: Worker, device: Callable[[], str]) -> None:
        super().__init__()
        self._state, self._worker, self._device, self._host = state, worker, device, _Host()
        self._asked: tuple[str, Report | None, str] = ("", None, "")
        self._summary: Summary | None = None
        self._lines, self._columns = list[ScoredLine](), np.arange(0)
        self.draft, self.author, self.note = (
            plain.Elided("name"),
            plain.Elided("muted"),
            plain.label(CAUTION, wrap=True, muted=True),
        )
        self.banner, self.text, self.legend, self.heatmap = (
            Banner(),
            ShadedText("The report"),
            Legend(),
            Heatmap(),
        )
        self.lines = TableView("Lines", _COLUMNS, by_row=True)
        self.lines.fit_height(DEFAULT_BEAMS + 1)
        self.typed = QLineEdit(placeholderText="Type any line to see its perplexity", clearButtonEnabled=True)
        self.typed.setAccessibleName("A line of your own")
        self.compare_button = plain.button(
            "Send to Text scores", self.send_to_metrics, "Score the selected beam against your line"
        )
        lines = panel(column(card(self.lines), row((self.typed, 1), self.compare_button), (self.heatmap, 1)))
        panes = splitter(
            "summary", Qt.Orientation.Horizontal, (card((self.text, 1), self.legend), 2), (lines, 3)
        )
        top = row(
            (self.draft, 2), (self.author, 1), plain.button("Open summarizer…", self.ask_for_summarizer)
        )
        fill(self, column(top, self.note, self.banner, (panes, 1)))
        self.lines.row_chosen.connect(self._show_line)
        self.heatmap.cell_chosen.connect(self._follow_cell)
        self.typed.textChanged.connect(self._redraft)
        self.follow(state.changed)

    @property
    def line(self) -> ScoredLine | None:
        return self._lines[self.lines.chosen_row or 0] if self._lines else None

    def refresh(self) -> None:
        """A typed line is scored again within a case, and dropped with it."""
        case = self._state.case
        asked = (
            (case.id, case.reports[self._state.selection.source], self._device()) if case else ("", None, "")
        )
        if asked != self._asked:
            with QSignalBlocker(self.typed):
                self.typed.setText(self.typed.text() * (asked[0] == self._asked[0]))
            self._asked = asked
            self.text.set_text(asked[1].text if asked[1] else "")
            self._clear("Drafting…" if case else "Open a case to see its draft")
            self._redraft()

    def open_summarizer(self, path: Path) -> None:
        self._worker.submit(_OPEN, partial(self._host.open, path), self._redraft, self._show_error)

    def ask_for_summarizer(self) -> None:
        PathDialog(
            "Open a summarizer", self, self.open_summarizer, "Summarizers (*.safetensors)", "All files (*)"
        ).open()

    def send_to_metrics(self) -> None:
        if (report := self._asked[1]) and self._summary and (beams := self._summary.lines):
            draft = self.line if self.line and self.line in beams else beams[0]
            self.compare_requested.emit(
                draft.text, self.typed.text().strip() or report.labels.get(SUMMARY_COLUMN, "")
            )

    def _redraft(self, _: object = None) -> None:
        self._worker.cancel(_DRAFT)
        if report := self._asked[1]:
            work = partial(self._host.draft, report.text, self.typed.text().strip(), self._asked[2])
            self._worker.submit(_DRAFT, work, self._show_draft, self._show_error)

    def _clear(self, draft: str) -> None:
        self._summary, self._lines = None, []
        self.draft.setText(draft)
        self.lines.show_table(None)
        self.compare_button.setEnabled(False)

    def _show_draft(self, drafted: _Drafted) -> None:
        self._summary, typed, author, note = drafted
        beams = self._summary.lines
        self._lines = [*beams, *filter(None, [typed])]
        self.author.setText(author)
        self.note.setText(f"{CAUTION} {note}".strip())
        self.draft.setText(f"Draft: {beams[0].text}" if beams else "No draft")
        self.banner.show_message(" ".join(self._summary.warnings), "warning")
        self.compare_button.setEnabled(bool(beams))
        rows = [
            [
                Cell("Yours" if each is typed else str(at + 1)),
                Cell(each.text),
                number_cell(each.probability, "{:.1%}"),
                number_cell(each.perplexity, "{:,.3g}"),
            ]
            for at, each in enumerate(self._lines)
        ]
        self.lines.show_table(Table(list(_COLUMNS), rows), stretched=1)
        if rows:
            self.lines.choose_row(len(beams) if typed else 0)

    def _show_line(self) -> None:
        line, summary = self.line, self._summary
        if line is None or summary is None or line.attention is None:
            self.heatmap.show_figure(None, NO_ATTENTION * bool(line))
            self.text.set_shading(None)
            return
        self._columns = np.sort(np.argsort(-line.attention.max(axis=0), kind="stable")[:MOST_ATTENDED])
        words = [self.text.text[start:end] for start, end in summary.read.spans[self._columns].tolist()]
        steps = zip([*line.words, "(end)"], (*line.unknown, False), line.surprisals, strict=True)
        names = [f"{word}{' (?)' * is_unknown}  {bits:.2f}" for word, is_unknown, bits in steps]
        values, scale = line.attention[:, self._columns], Scale("Attention", high=float(line.attention.max()))
        self.heatmap.show_figure(
            Matrix(
                "Alignment",
                self.author.text(),
                values,
                "Word, and surprisal in bits",
                names,
                "The most attended words",
                words,
                scale,
            )
        )
        self._shade(None)

    def _shade(self, step: int | None) -> None:
        if (line := self.line) and self._summary and line.attention is not None:
            read, weights = (
                self._summary.read,
                line.attention.max(axis=0) if step is None else line.attention[step],
            )
            meanings = "attended" if step is None else f"attended for “{[*line.words, '(end)'][step]}”", None
            shading = ShadedWords(
                "",
                "",
                self.text.text,
                read.spans,
                weights,
                float(weights.max()),
                meanings,
                read.unknown,
                read.unread_from,
            )
            self.text.set_shading(shading)
            self.legend.show_shading(shading)

    def _follow_cell(self, step: int, column: int) -> None:
        self.heatmap.set_current(step, column)
        self._shade(step)
        if self._summary:
            self.text.reveal(*self._summary.read.spans[self._columns[column]].tolist())

    def _show_error(self, error: Exception) -> None:
        """The window deals with faults, and with the GPU, since it chooses the device."""
        if self._summary is None:
            self._clear("No draft")
        if isinstance(error, CaseScopeError) and not isinstance(error, DeviceError):
            self.banner.show_message(str(error), "error")
        else:
            self._worker.failed.emit(error)
