"""The summarizer's demonstration: a report's draft, other beams, the user's line, and their alignment."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QLineEdit, QPushButton, QSizePolicy, QWidget

from casescope.cases import Report
from casescope.errors import CaseScopeError, DeviceError
from casescope.progress import Progress
from casescope.summaries.results import ScoredLine, Summary
from casescope.summaries.settings import ENCODER_TITLES, SUMMARY_COLUMN
from casescope_app.jobs import Worker
from casescope_app.views.summary.alignment import Alignment
from casescope_app.views.summary.tables import LineTable
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import column, fill, panel, row, splitter

if TYPE_CHECKING:
    from casescope.summaries.summarizer import Summarizer


@dataclass(frozen=True)
class Drafted:
    """A summary, with the summarizer that wrote it: the two must never be shown apart."""

    summary: Summary
    author: str
    note: str


class SummarizerHost:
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

    def draft(self, text: str, device: str, progress: Progress) -> Drafted:
        summarizer = self._on(device, progress)
        author = f"{self._name} · {ENCODER_TITLES[summarizer.net.settings.encoder]}"
        return Drafted(summarizer.summarize(text), author, summarizer.card.note)

    def score(self, text: str, line: str, device: str, progress: Progress) -> ScoredLine:
        return self._on(device, progress).score(text, line)

    def _on(self, device: str, progress: Progress) -> "Summarizer":
        if self._placed is None or self._placed[0] != device:
            self._placed = (device, deepcopy(self._loaded or self.open(None, progress)).to(device))
        return self._placed[1]


MACHINE_WRITTEN = "Research demonstration: a machine-written draft, not a finding"
CAUTION = (
    "The summarizer reads this report alone, and may invent what the report does not say, even a cancer. "
    "For the case's diagnosis, use Review > Case Summary."
)

_OPEN, _DRAFT, _SCORE = "summary-open", "summary-draft", "summary-score"


class SummaryView(QWidget):
    compare_requested = Signal(str, str)
    """The draft, and the reference: the typed line, else the input's own summary, else nothing."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker, self._host, self._device = worker, SummarizerHost(), "auto"
        self._case_id = ""
        self._report: Report | None = None
        self._summary: Summary | None = None

        self.banner = Banner()
        """For files that cannot be opened. It outlasts a change of report."""
        self.warning = Banner(closable=False)
        """For the present report and the typed line."""
        self.author = plain.label(muted=True)
        self.report_title = plain.heading()
        for label in (self.author, self.report_title):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.draft = plain.label(wrap=True)
        font = self.draft.font()
        font.setItalic(True)
        self.draft.setFont(font)
        self.note = plain.label(CAUTION, wrap=True, muted=True)
        self.open_button = QPushButton("Open summarizer…")
        self.lines = LineTable()
        self.typed = QLineEdit(clearButtonEnabled=True)
        self.typed.setPlaceholderText("Type any line to see its perplexity")
        self.typed.setAccessibleName("A line of your own")
        self.typed.setAcceptDrops(False)
        self.compare_button = QPushButton("Send to Text metrics")
        self.compare_button.setToolTip("Score the draft, or the selected beam, with your line as reference")
        self.alignment = Alignment(self)
        self._lay_out()

        self.open_button.clicked.connect(self.ask_for_summarizer)
        self.compare_button.clicked.connect(self.send_to_metrics)
        self.lines.chosen.connect(self._show_line)
        self.typed.textChanged.connect(self._score_typed)
        self._redraft()

    def set_report(self, case_id: str, position: int, report: Report | None) -> None:
        """`position` counts from 0. A typed line is scored again within a case, and dropped with it."""
        if case_id != self._case_id or report is None:
            with QSignalBlocker(self.typed):
                self.typed.clear()
        self._case_id, self._report = case_id, report
        parts = (case_id, f"report {position + 1}", report.title) if report else ()
        self.report_title.setText(" · ".join(filter(None, parts)))
        self.alignment.clear()
        self.alignment.text.set_text(report.text if report else "")
        self._redraft()

    def set_device(self, name: str) -> None:
        if name != self._device:
            self._device = name
            self._redraft()

    def set_text_zoom(self, points: int) -> None:
        self.alignment.text.set_text_zoom(points)

    def open_summarizer(self, path: Path | str) -> None:
        self._worker.submit(_OPEN, partial(self._host.open, Path(path)), self._opened, self._not_opened)

    def ask_for_summarizer(self) -> None:
        dialog = QFileDialog(self, "Open a summarizer")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.setNameFilters(["Summarizers (*.safetensors)", "All files (*)"])
        dialog.fileSelected.connect(self.open_summarizer)
        dialog.open()

    def send_to_metrics(self) -> None:
        if self._report is None or self._summary is None or not (beams := self._summary.lines):
            return
        selected = self.lines.line()
        draft = selected if selected in beams else beams[0]
        reference = self.typed.text().strip() or self._report.labels.get(SUMMARY_COLUMN, "")
        self.compare_requested.emit(draft.text, reference)

    def _lay_out(self) -> None:
        shown = self.alignment
        report = column(self.report_title, (shown.text, 1), shown.legend)
        lines = column(self.lines, row((self.typed, 1), self.compare_button), shown.strip, (shown.heatmap, 1))
        panes = splitter("summary", Qt.Orientation.Horizontal, (panel(report), 2), (panel(lines), 3))
        header = row(plain.heading(MACHINE_WRITTEN), (self.author, 1), self.open_button)
        draft = row(plain.label("The summarizer would write:", muted=True), (self.draft, 1))
        fill(self, column(self.banner, header, self.note, draft, self.warning, (panes, 1)))

    def _redraft(self) -> None:
        self._worker.cancel(_SCORE)
        self._worker.cancel(_DRAFT)
        self._summary = None
        self.warning.clear()
        self.lines.set_lines((), None)
        self.compare_button.setEnabled(False)
        self.typed.setEnabled(self._report is not None)
        self.draft.setText("Drafting…" if self._report else "Select a report.")
        if self._report is not None:
            work = partial(self._host.draft, self._report.text, self._device)
            self._worker.submit(_DRAFT, work, self._show_draft, self._not_drafted)

    def _show_draft(self, drafted: Drafted) -> None:
        self._summary = summary = drafted.summary
        self.author.setText(drafted.author)
        self.note.setText(f"{CAUTION} {drafted.note}".strip())
        self.draft.setText(summary.lines[0].text if summary.lines else "No draft.")
        self.compare_button.setEnabled(bool(summary.lines))
        self.typed.setEnabled(bool(summary.lines))
        self._show_lines(None)
        self._score_typed()

    def _score_typed(self) -> None:
        self._worker.cancel(_SCORE)
        if self._report is None or self._summary is None or not self._summary.lines:
            return
        if not self.typed.text().strip():
            self._show_lines(None)
            return
        work = partial(self._host.score, self._report.text, self.typed.text(), self._device)
        self._worker.submit(_SCORE, work, self._show_lines, self._not_scored)

    def _show_lines(self, typed: ScoredLine | None) -> None:
        if self._summary is not None:
            self.warning.show_message(" ".join(self._summary.warnings), "warning")
            self.lines.set_lines(self._summary.lines, typed)

    def _show_line(self) -> None:
        line = self.lines.line()
        if self._summary is None or line is None:
            self.alignment.clear()
        else:
            self.alignment.show_line(self._summary.read, line)

    def _opened(self, _summarizer: object) -> None:
        self.banner.clear()
        self.author.clear()
        self.note.setText(CAUTION)
        self._redraft()

    def _not_opened(self, error: Exception) -> None:
        self._report_error(error, self.banner)

    def _not_drafted(self, error: Exception) -> None:
        self.draft.setText("No draft.")
        self._report_error(error, self.warning)

    def _not_scored(self, error: Exception) -> None:
        self._show_lines(None)
        self._report_error(error, self.warning)

    def _report_error(self, error: Exception, banner: Banner) -> None:
        """The window deals with faults, and with the GPU, since it chooses the device."""
        if isinstance(error, CaseScopeError) and not isinstance(error, DeviceError):
            banner.show_message(str(error), "error")
        else:
            self._worker.failed.emit(error)
