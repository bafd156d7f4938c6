"""Files with a segment a line: corpus scores, their intervals, and a table of the segments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QLineEdit, QProgressBar, QPushButton, QSpinBox, QWidget

from casescope.errors import OutputError
from casescope.metrics.advice import Advice, advise_on_corpus
from casescope.metrics.bootstrap import DEFAULT_SEED, Intervals, bootstrap_intervals
from casescope.metrics.corpus import CorpusScores, read_corpus, score_corpus
from casescope.metrics.reporting import segment_rows
from casescope.metrics.rouge import ROUGE_L, rouge_title
from casescope.metrics.settings import DEFAULT_SETTINGS, ScoreSettings
from casescope.output import replacing_text, write_csv
from casescope.progress import Progress
from casescope_app.jobs import Worker
from casescope_app.views.text_metrics.messages import Messages
from casescope_app.views.text_metrics.score_panel import ScorePanel
from casescope_app.views.text_metrics.score_rows import corpus_rows
from casescope_app.views.text_metrics.tables import Column, Table
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, panel, row, splitter

_HINT = "Choose a candidate file and one or more reference files, each with a segment a line."
_LISTED_ROUGE = {"rouge1": "R-1", "rouge2": "R-2", ROUGE_L: "R-L"}
_COLUMNS = (
    Column("Line", "00000"),
    Column("BLEU", "100.00", "{:.2f}".format, help="The segment's own BLEU"),
    *(
        Column(short, "0.000", "{:.3f}".format, help=f"{rouge_title(name)} F")
        for name, short in _LISTED_ROUGE.items()
    ),
    Column("  Candidate", show="  {}".format, numeric=False),
)


@dataclass(frozen=True, slots=True)
class _ScoredCorpus:
    files: tuple[Path, ...]
    candidates: list[str] = field(repr=False)
    references: list[tuple[str, ...]] = field(repr=False)
    scores: CorpusScores
    intervals: Intervals | None
    advice: list[Advice]
    rows: list[tuple[object, ...]] = field(repr=False)


class CorpusPage(QWidget):
    segment_opened = Signal(str, list)
    """The user wants to see one segment's working: its candidate and its references."""

    def __init__(self) -> None:
        super().__init__()
        self._settings = DEFAULT_SETTINGS
        self._candidate: Path | None = None
        self._references: list[Path] = []
        self._scored: _ScoredCorpus | None = None
        self._worker = Worker(self)

        self.candidate_name = _file_names("Candidate file")
        self.reference_names = _file_names("Reference files")
        self.candidate_button = QPushButton("Candidate file…")
        self.references_button = QPushButton("Reference files…")
        self.seed = QSpinBox(maximum=2**31 - 1, value=DEFAULT_SEED, prefix="seed ")
        self.seed.setKeyboardTracking(False)
        self.seed.setAccessibleName("Seed of the bootstrap")
        self.score_button = QPushButton("Score again")
        self.score_button.setToolTip("Read the files again")
        self.cancel_button = QPushButton("Cancel")
        self.export_button = QPushButton("Export CSV…")
        self.progress = QProgressBar()
        self.messages = Messages()
        self.scores = ScorePanel()
        self.segments = Table("Segments", _COLUMNS, sortable=True)
        self._count = plain.heading()
        self._lay_out()
        self._clear(_HINT)

        self.candidate_button.clicked.connect(self._ask_for_candidate)
        self.references_button.clicked.connect(self._ask_for_references)
        self.seed.valueChanged.connect(self._score)
        self.score_button.clicked.connect(self._score)
        self.cancel_button.clicked.connect(self._cancel)
        self.export_button.clicked.connect(self._ask_where_to_export)
        self.segments.activated.connect(self._open_segment)

    def set_candidate_file(self, path: str | Path) -> None:
        self._candidate = Path(path)
        _show_names(self.candidate_name, [self._candidate])
        self._score()

    def set_reference_files(self, paths: Sequence[str | Path]) -> None:
        self._references = [Path(path) for path in paths]
        _show_names(self.reference_names, self._references)
        self._score()

    def set_settings(self, settings: ScoreSettings) -> None:
        if settings != self._settings:
            self._settings = settings
            self._score()

    def export(self, path: str | Path) -> None:
        if self._scored:
            work = partial(_write_segments, self._scored, Path(path))
            self._worker.submit(f"export {path}", work, self._confirm_export, self.messages.show_error)

    def is_busy(self) -> bool:
        return self._worker.is_busy()

    def shutdown(self) -> None:
        self._worker.shutdown()

    def _lay_out(self) -> None:
        files = row(
            *(
                self.candidate_button,
                (self.candidate_name, 1),
                self.references_button,
                (self.reference_names, 1),
            ),
            *(self.seed, self.score_button),
        )
        self._running = panel(row((self.progress, 1), self.cancel_button))
        totals = panel(column(self.scores, None))
        hint = plain.label("Enter shows a line's working", muted=True)
        segments = panel(column(row(self._count, hint, None, self.export_button), (self.segments, 1)))
        results = splitter("text-metrics-corpus", Qt.Orientation.Horizontal, (totals, 1), (segments, 1))
        fill(self, column(files, self.messages, self._running, (results, 1)), 0)

    def _score(self) -> None:
        self._worker.cancel("score")
        self._clear(_HINT)
        if self._candidate and self._references:
            self.scores.clear("Scoring…")
            self.progress.reset()
            self._running.show()
            files = (self._candidate, *self._references)
            work = partial(_score_files, files, self._settings, self.seed.value())
            self._worker.submit("score", work, self._show_scores, self._show_error, self._show_progress)

    def _show_progress(self, done: int, total: int) -> None:
        self.progress.setRange(0, total)
        self.progress.setValue(done)

    def _show_scores(self, scored: _ScoredCorpus) -> None:
        self._scored = scored
        self._running.hide()
        self.scores.show_scores(scored.scores, corpus_rows(scored.scores, scored.intervals), scored.intervals)
        self.segments.set_rows(scored.rows)
        self._count.setText(f"{len(scored.rows):,} segment{'' if len(scored.rows) == 1 else 's'}")
        self.export_button.setEnabled(True)
        self.messages.show_advice(scored.advice)

    def _show_error(self, error: Exception) -> None:
        self._clear(_HINT)
        self.messages.show_error(error)

    def _cancel(self) -> None:
        self._worker.cancel("score")
        self._clear("Scoring was cancelled.")

    def _clear(self, hint: str) -> None:
        self._scored = None
        self._running.hide()
        self.scores.clear(hint)
        self.segments.set_rows(())
        self._count.setText("Segments")
        self.export_button.setEnabled(False)
        self.score_button.setEnabled(bool(self._candidate and self._references))
        self.messages.show_advice(())
        self.messages.banner.clear()

    def _open_segment(self, index: QModelIndex) -> None:
        if self._scored:
            line = self.segments.rows[index.row()][0] - 1
            self.segment_opened.emit(self._scored.candidates[line], list(self._scored.references[line]))

    def _confirm_export(self, path: Path) -> None:
        self.messages.banner.show_message(f"The segments are in {path}.")

    def _ask_for_candidate(self) -> None:
        self._dialog("Candidate file", QFileDialog.FileMode.ExistingFile).fileSelected.connect(
            self.set_candidate_file
        )

    def _ask_for_references(self) -> None:
        dialog = self._dialog("Reference files", QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self.set_reference_files)

    def _ask_where_to_export(self) -> None:
        dialog = self._dialog("Export the segments", QFileDialog.FileMode.AnyFile)
        dialog.fileSelected.connect(self.export)

    def _dialog(self, title: str, mode: QFileDialog.FileMode) -> QFileDialog:
        dialog = QFileDialog(self, title, str(self._candidate.parent) if self._candidate else "")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(mode)
        if mode == QFileDialog.FileMode.AnyFile:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix("csv")
            dialog.selectFile("segments.csv")
        dialog.open()
        return dialog


def _file_names(name: str) -> QLineEdit:
    box = QLineEdit(readOnly=True, placeholderText="none chosen")
    box.setAccessibleName(name)
    return box


def _show_names(box: QLineEdit, paths: Sequence[Path]) -> None:
    box.setText(", ".join(path.name for path in paths))
    box.setCursorPosition(0)
    box.setToolTip(plain.tooltip("\n".join(map(str, paths))))


# These run on the worker's thread.


def _score_files(
    files: tuple[Path, ...], settings: ScoreSettings, seed: int, progress: Progress
) -> _ScoredCorpus:
    candidates, references = read_corpus(files[0], files[1:])
    scores = score_corpus(candidates, references, settings, progress)
    intervals = bootstrap_intervals(scores, seed=seed, progress=progress) if candidates else None
    rows: list[tuple[object, ...]] = [
        (line, segment.bleu.score, *(segment.rouge[name].f for name in _LISTED_ROUGE), candidate)
        for line, (segment, candidate) in enumerate(zip(scores.segments, candidates, strict=True), 1)
    ]
    advice = advise_on_corpus(candidates, references, settings)
    return _ScoredCorpus(files, candidates, references, scores, intervals, advice, rows)


def _write_segments(scored: _ScoredCorpus, path: Path, progress: Progress) -> Path:
    if path.resolve() in (file.resolve() for file in scored.files):
        raise OutputError(f"{path} is one of the scored files. Choose another name.")
    with replacing_text(path) as stream:
        write_csv(stream, segment_rows(scored.scores, scored.candidates, scored.references))
    return path
