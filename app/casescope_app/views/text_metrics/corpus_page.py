"""Files with a segment per line or a row: corpus scores, their intervals, and a second system beside them."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QPushButton, QSpinBox, QWidget

from casescope.errors import OutputError
from casescope.metrics.advice import Advice, advise_on_corpus
from casescope.metrics.bootstrap import DEFAULT_SEED, Intervals, bootstrap_intervals
from casescope.metrics.corpus import CorpusScores, score_corpus
from casescope.metrics.reporting import segment_rows
from casescope.metrics.settings import DEFAULT_SETTINGS, ScoreSettings
from casescope.metrics.sources import Corpus, Sources, column_names, read_corpus
from casescope.output import replacing_text, write_csv
from casescope.progress import Progress
from casescope.readers.options import NeedsChoice
from casescope_app.dialogs.base import PathDialog
from casescope_app.jobs import Worker
from casescope_app.views.text_metrics.messages import Notices
from casescope_app.views.text_metrics.score_panel import ScorePanel
from casescope_app.views.text_metrics.score_rows import corpus_rows
from casescope_app.views.text_metrics.segment_panel import SegmentPanel
from casescope_app.views.text_metrics.source_bar import SourceBar
from casescope_app.widgets.layouts import column, fill, panel, row, splitter

_HINT = (
    "Choose a candidate file and one or more reference files: documents with a segment per line, or tables "
    "with a segment per row. One table can hold them all, in columns."
)


@dataclass(frozen=True, slots=True)
class _ScoredCorpus:
    sources: Sources
    corpus: Corpus
    scores: CorpusScores
    intervals: Intervals | None
    advice: list[Advice]


class CorpusPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._settings = DEFAULT_SETTINGS
        self._scored: _ScoredCorpus | None = None
        self._worker = Worker(self)

        self.seed = QSpinBox(maximum=2**31 - 1, value=DEFAULT_SEED, prefix="seed ")
        self.seed.setKeyboardTracking(False)
        self.seed.setAccessibleName("Seed of the bootstrap")
        self.score_button = QPushButton("Score again")
        self.score_button.setToolTip("Read the files again")
        self.files = SourceBar(self.seed, self.score_button)
        self.cancel_button = QPushButton("Cancel")
        self.progress = QProgressBar(textVisible=False)
        self.messages = Notices()
        self.scores = ScorePanel()
        self.segments = SegmentPanel()
        self._running = panel(row((self.progress, 1), self.cancel_button))
        totals = panel(column(self.scores, None))
        results = splitter("text-metrics-corpus", Qt.Orientation.Horizontal, (totals, 1), (self.segments, 1))
        fill(self, column(self.files, self.messages, self._running, (results, 1)), 0)
        self._clear(_HINT)

        self.files.changed.connect(self._start)
        self.seed.valueChanged.connect(self._start)
        self.score_button.clicked.connect(self._start)
        self.cancel_button.clicked.connect(self._cancel)
        self.segments.export_button.clicked.connect(self._ask_where_to_export)

    def set_settings(self, settings: ScoreSettings) -> None:
        if settings != self._settings:
            self._settings = settings
            self._start()

    def export(self, path: str | Path) -> None:
        if self._scored:
            work = partial(_write_segments, self._scored, Path(path))
            self._worker.submit(f"export {path}", work, self._confirm_export, self.messages.show_error)

    def _start(self) -> None:
        """The headers come first, so that a column which a new file lacks is dropped before scoring."""
        self._clear("Scoring…")
        self.progress.reset()
        self._running.show()
        paths = [(picker.paths or self.files.candidate.paths) for picker in self.files.pickers]
        work = partial(_shared_columns, paths, self.files.encoding.value())
        self._worker.submit("score", work, self._score, self._show_error)

    def _score(self, columns: list[list[str]]) -> None:
        for picker, names in zip(self.files.pickers, columns, strict=True):
            picker.offer_columns(names)
        sources = self.files.sources()
        if sources and sources.has_references:
            work = partial(_score_files, sources, self._settings, self.seed.value())
            self._worker.submit("score", work, self._show_scores, self._show_error, self._show_progress)
        else:
            self._clear(_HINT)

    def _show_progress(self, done: int, total: int) -> None:
        self.progress.setRange(0, total)
        self.progress.setValue(done)

    def _show_scores(self, scored: _ScoredCorpus) -> None:
        self._scored = scored
        self._running.hide()
        rows = corpus_rows(scored.scores, scored.intervals)
        self.scores.show_scores(scored.scores, rows, scored.intervals, scored.corpus)
        self.segments.show_segments(scored.corpus, scored.scores)
        caution = scored.scores.versus.caution if scored.scores.versus else ""
        self.messages.banner.show_message(" ".join([*scored.corpus.notices, caution]).strip())
        self.messages.show_advice(scored.advice)

    def _show_error(self, error: Exception) -> None:
        self._clear(_HINT)
        self.messages.show_error(error)
        pickers = {
            "candidate_column": self.files.candidate,
            "reference_column": self.files.references,
            "versus_column": self.files.versus,
        }
        if isinstance(error, NeedsChoice) and (picker := pickers.get(error.option)):
            remedy = ("Choose the column", picker.column_button.showMenu)
            self.messages.banner.show_message(str(error), "warning", remedy)

    def _cancel(self) -> None:
        self._worker.cancel("score")
        self._clear("Scoring was cancelled.")

    def _clear(self, hint: str) -> None:
        self._scored = None
        self._running.hide()
        self.scores.clear(hint)
        self.segments.show_segments(None)
        sources = self.files.sources()
        self.score_button.setEnabled(bool(sources and sources.has_references))
        self.messages.show_advice(())
        self.messages.banner.clear()

    def _confirm_export(self, path: Path) -> None:
        self.messages.banner.show_message(f"The segments are in {path}.")

    def _ask_where_to_export(self) -> None:
        PathDialog("Export the segments", self, self.export, "CSV (*.csv)").for_saving("segments").open()


# These run on the worker's thread.


def _shared_columns(
    groups: list[tuple[Path, ...]], encoding: str | None, progress: Progress
) -> list[list[str]]:
    """For each group of files, the columns that all of them have."""
    headers = {path: column_names(path, encoding) for path in dict.fromkeys(chain(*groups))}
    return [
        [name for name in headers[paths[0]] if all(name in headers[path] for path in paths)] if paths else []
        for paths in groups
    ]


def _score_files(sources: Sources, settings: ScoreSettings, seed: int, progress: Progress) -> _ScoredCorpus:
    corpus = read_corpus(sources)
    candidates, references = corpus.candidates, corpus.references
    scores = score_corpus(candidates, references, settings, progress, versus=corpus.versus, seed=seed)
    intervals = bootstrap_intervals(scores, seed=seed, progress=progress) if candidates else None
    advice = advise_on_corpus(candidates, references, settings)
    return _ScoredCorpus(sources, corpus, scores, intervals, advice)


def _write_segments(scored: _ScoredCorpus, path: Path, progress: Progress) -> Path:
    if path.resolve() in (file.resolve() for file in scored.sources.files):
        raise OutputError(f"{path} is one of the scored files. Choose another name.")
    with replacing_text(path, for_excel=True) as stream:
        write_csv(stream, segment_rows(scored.scores, scored.corpus))
    return path
