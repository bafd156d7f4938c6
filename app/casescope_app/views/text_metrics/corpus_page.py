"""Files with a segment per line or a row: corpus scores, their intervals, and a second system beside them."""

from functools import partial
from itertools import chain
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSpinBox

from casescope.metrics.advice import advise
from casescope.metrics.corpus import DEFAULT_SEED
from casescope.metrics.pair import Scores
from casescope.metrics.reporting import segment_rows
from casescope.metrics.sources import Sources, column_names, score_files
from casescope.output import refuse_to_overwrite, replacing_text, write_csv
from casescope.progress import Progress
from casescope.readers.options import NeedsChoice
from casescope_app.dialogs.base import PathDialog
from casescope_app.views.text_metrics.page import ScoringPage
from casescope_app.views.text_metrics.segment_panel import SegmentPanel
from casescope_app.views.text_metrics.source_picker import SourcePicker
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import column, fill, panel, row, splitter
from casescope_app.widgets.pages import EmptyPage

_PURPOSE = (
    "Choose a candidate file and its reference files: documents with a segment per line, or tables with a "
    "segment per row. One table can hold them all, in columns."
)
_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac-roman", "cp850", "cp932", "gb18030")


class CorpusPage(ScoringPage):
    def __init__(self) -> None:
        super().__init__()
        self._scored: Scores | None = None
        self.candidate = SourcePicker("Candidate file", "the texts to score")
        self.references = SourcePicker("Reference files", "what they should say", several=True)
        self.versus = SourcePicker("Versus file", "a second system, to compare (optional)")
        self.pickers = {
            "candidate_column": self.candidate,
            "reference_column": self.references,
            "versus_column": self.versus,
        }
        self.encoding = Choice("Encoding", [("encoding: auto", None), *((each, each) for each in _ENCODINGS)])
        self.seed = QSpinBox(maximum=2**31 - 1, value=DEFAULT_SEED, prefix="seed ")
        self.seed.setKeyboardTracking(False)
        self.seed.setAccessibleName("Seed of the bootstrap")
        self.score_button = plain.button("Score again", self._start, "Read the files again")
        self.next_button = plain.button("", self._take_next_step, role="primary")
        self.empty, self.segments = EmptyPage("", _PURPOSE, self.next_button), SegmentPanel()
        totals = panel(column(self.scores, (self.segments.detail, 1)))
        self.results.addWidget(self.empty)
        self.results.addWidget(
            splitter("text-metrics-corpus", Qt.Orientation.Horizontal, (totals, 1), (self.segments, 1))
        )
        right = column(self.references, row(None, self.encoding, self.seed, self.score_button))
        files = row((column(self.candidate, self.versus), 1), (right, 1))
        fill(self, column(files, self.banner, self.advice, self.progress, (self.results, 1)), 0)
        self._clear()

        for changed in (
            self.seed.valueChanged,
            self.encoding.chosen,
            *(p.changed for p in self.pickers.values()),
        ):
            changed.connect(self._start)
        self.segments.export_button.clicked.connect(self._ask_where_to_export)

    def export(self, path: Path) -> None:
        if self._scored:
            work = partial(
                _write_segments, self._scored, [*chain(*(p.paths for p in self.pickers.values()))], path
            )
            self._worker.submit(f"export {path}", work, self.banner.show_message, self._show_error)

    def _sources(self) -> Sources | None:
        """None until both sides are chosen."""
        if not (self.candidate.paths and (self.references.paths or self.references.columns)):
            return None
        return Sources(
            candidate=self.candidate.paths[0],
            references=self.references.paths,
            versus=next(iter(self.versus.paths), None),
            candidate_column=next(iter(self.candidate.columns), None),
            reference_columns=self.references.columns,
            versus_column=next(iter(self.versus.columns), None),
            encoding=self.encoding.value(),
        )

    def _start(self) -> None:
        """The headers come first, so that a column which a new file lacks is dropped before scoring."""
        paths = [(picker.paths or self.candidate.paths) for picker in self.pickers.values()]
        self._worker.submit("score", partial(_shared_columns, paths, self.encoding.value()), self._score)
        self.banner.clear()
        self._clear()

    def _score(self, columns: list[list[str]]) -> None:
        for picker, names in zip(self.pickers.values(), columns, strict=True):
            picker.offer_columns(names)
        if sources := self._sources():
            work = partial(
                score_files, sources, settings=self._settings, intervals=True, seed=self.seed.value()
            )
            self._worker.submit("score", work, self._show_scores, on_progress=self._show_progress)
        self._clear()

    def _show_progress(self, done: int, total: int) -> None:
        self.progress.setRange(0, total)
        self.progress.setValue(done)
        self.progress.show()

    def _show_scores(self, scored: tuple[Scores, list[str]]) -> None:
        self._scored, notices = scored
        self.progress.hide()
        self.scores.show_scores(self._scored)
        self.segments.show_segments(self._scored)
        self.results.setCurrentIndex(1)
        self.banner.show_message(" ".join(notices))
        self._show_advice(advise(self._scored))

    def _show_error(self, error: Exception) -> None:
        if isinstance(error, NeedsChoice) and (picker := self.pickers.get(error.option)):
            self.banner.show_message(
                str(error), "warning", ("Choose the column", picker.column_button.showMenu)
            )
        else:
            super()._show_error(error)

    def _clear(self) -> None:
        super()._clear()
        self._scored, is_busy = None, self._worker.is_busy("score")
        self.empty.title.setText("Scoring…" if is_busy else "Score a corpus, or compare two systems")
        self.score_button.setEnabled(self._sources() is not None)
        missing = "Choose the references…" if self.candidate.paths else "Choose the candidate…"
        self.next_button.setText("Cancel" if is_busy else "Score" if self._sources() else missing)

    def _take_next_step(self) -> None:
        if self._worker.is_busy("score"):
            self._worker.cancel("score")
            self._clear()
            self.banner.show_message("Scoring was cancelled.")
        elif self._sources():
            self._start()
        else:
            (self.references if self.candidate.paths else self.candidate).ask_for_files()

    def _ask_where_to_export(self) -> None:
        PathDialog("Export the segments", self, self.export, "CSV (*.csv)").for_saving("segments").open()


# These run on the worker's thread.


def _shared_columns(groups: list[tuple[Path, ...]], encoding: str | None, _: Progress) -> list[list[str]]:
    """For each group of files, the columns that all of them have."""
    headers = {path: column_names(path, encoding) for path in dict.fromkeys(chain(*groups))}
    return [
        [name for name in headers[paths[0]] if all(name in headers[path] for path in paths)] if paths else []
        for paths in groups
    ]


def _write_segments(scores: Scores, inputs: list[Path], path: Path, _: Progress) -> str:
    refuse_to_overwrite(path, *inputs)
    with replacing_text(path, for_excel=True) as stream:
        write_csv(stream, segment_rows(scores))
    return f"The segments are in {path}."
