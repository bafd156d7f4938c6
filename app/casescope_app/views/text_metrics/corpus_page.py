"""Files with a segment per line or a row: corpus scores, their intervals, and a second system beside them."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLineEdit, QMenu, QPlainTextEdit, QSpinBox, QWidget

from casescope.display.tables import Cell, Lazy, Table, number_cell
from casescope.metrics.advice import advise
from casescope.metrics.corpus import DEFAULT_SEED
from casescope.metrics.pair import Scores
from casescope.metrics.reporting import segment_rows, segment_texts
from casescope.metrics.sources import Sources, column_names, score_files
from casescope.output import refuse_to_overwrite, replacing_text, write_csv
from casescope.progress import Progress
from casescope.readers.options import NeedsChoice
from casescope.wording import counted
from casescope_app.dialogs.base import PathDialog
from casescope_app.views.text_metrics.page import COLUMN_HELP, ScoringPage
from casescope_app.widgets import plain, theme
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import card, column, fill, panel, row, splitter
from casescope_app.widgets.pages import EmptyPage
from casescope_app.widgets.result_table import TableView

_PURPOSE = (
    "Choose a candidate file and its reference files: documents with a segment per line, or tables with a "
    "segment per row. One table can hold them all, in columns."
)
_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac-roman", "cp850", "cp932", "gb18030")
_CAPTION_WIDTH = 130
_LONGEST_SHOWN = 4000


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


class SourcePicker(QWidget):
    """One side's files, and a menu of their columns if they are tables."""

    changed = Signal()

    def __init__(self, title: str, empty: str, *, several: bool = False) -> None:
        super().__init__()
        self._title, self._empty, self._several = title, empty, several
        self.paths, self.columns = tuple[Path, ...](), tuple[str, ...]()
        self.button = plain.button(f"{title}…", self.ask_for_files)
        self.button.setMinimumWidth(self.fontMetrics().averageCharWidth() * 20)
        self.names = QLineEdit(readOnly=True)
        self.names.setAccessibleName(title)
        self._remove = self.names.addAction(theme.icon("close"), QLineEdit.ActionPosition.TrailingPosition)
        self._remove.setToolTip("Remove (Delete)")
        self._remove.setShortcut(Qt.Key.Key_Delete)
        self._remove.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._remove.triggered.connect(self._remove_files)
        self.column_menu = QMenu(self)
        self.column_menu.triggered.connect(self._toggle_column)
        self.column_button = plain.button("", self.column_menu)
        self.column_button.setAccessibleName(f"Column of the {title.lower()}")
        fill(self, row(self.button, (self.names, 1), self.column_button), 0)
        self.offer_columns(())

    def ask_for_files(self) -> None:
        dialog = PathDialog(self._title, self, str)
        if self._several:
            dialog.setFileMode(PathDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self.set_paths)
        dialog.open()

    def set_paths(self, paths: Sequence[str | Path]) -> None:
        self.paths = tuple(map(Path, paths))
        self._show()
        self.changed.emit()

    def offer_columns(self, names: Sequence[str]) -> None:
        """Those already chosen stay chosen, if they are still on offer."""
        self.columns = tuple(name for name in self.columns if name in names)
        self.column_menu.clear()
        for name in names:
            action = self.column_menu.addAction(plain.caption(name))
            action.setData(name)
            action.setCheckable(True)
        self.column_button.setVisible(bool(names))
        self._show()

    def _show(self) -> None:
        self.names.setText(", ".join(path.name for path in self.paths))
        self.names.setCursorPosition(0)
        self.names.setToolTip(plain.tooltip("\n".join(map(str, self.paths))))
        self.names.setPlaceholderText("the candidate's file" if self.columns else self._empty)
        self._remove.setVisible(bool(self.paths))
        for action in self.column_menu.actions():
            action.setChecked(action.data() in self.columns)
        chosen = ", ".join(self.columns)
        caption = self.fontMetrics().elidedText(chosen, Qt.TextElideMode.ElideRight, _CAPTION_WIDTH)
        self.column_button.setText(plain.caption(caption) or "Column")
        self.column_button.setToolTip(plain.tooltip(chosen or "Choose which column holds the text"))

    def _toggle_column(self, action: QAction) -> None:
        ticked = tuple(each.data() for each in self.column_menu.actions() if each.isChecked())
        self.columns = (action.data(),) if action.isChecked() and not self._several else ticked
        self.changed.emit()

    def _remove_files(self) -> None:
        self.columns = ()
        self.set_paths(())


class SegmentPanel(QWidget):
    """The table of a corpus's segments, and the selected one's texts. The page lays out `detail`."""

    opened = Signal(str, list)
    """The user wants to see one segment's working: a system's text, and the references."""
    _scores: Scores
    """Set before the panel is first shown."""

    def __init__(self) -> None:
        super().__init__()
        self._order = list[int]()
        self.title, self.table = plain.heading(), TableView("Segments", COLUMN_HELP, by_row=True)
        self.title.setMargin(4)
        self.export_button = plain.button("Export CSV…")
        self.texts = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.texts.setAccessibleName("Texts of the selected segment")
        self.versus_button = plain.button("Versus as a pair", self._open_versus)
        opening = plain.button("Open as a pair", self._open_candidate, "Show this segment's working (Enter)")
        self.detail = column((self.texts, 1), row(opening, self.versus_button, None))
        fill(self, column(card(row(self.title, None, self.export_button), self.table)), 0)
        self.table.row_chosen.connect(self._show_texts)
        self.table.row_opened.connect(self._open_candidate)

    def show_segments(self, scores: Scores) -> None:
        """With two systems, the segments that differ most come first."""
        differing = scores.versus.most_different if scores.versus else []
        self._scores, self._order = scores, list(dict.fromkeys([*differing, *range(len(scores.segments))]))
        titles = ("chrF", "Versus", "Difference") if scores.versus else ("BLEU", "chrF", "R-1", "R-2", "R-L")
        rows = Lazy(self._order, partial(_cells, scores))
        self.table.show_table(Table(("Line", *titles, "Candidate"), rows), stretched=len(titles) + 1)
        self.table.selectRow(0)
        remark = f"; chrF differs in {len(differing):,}" if scores.versus else ""
        self.title.setText(counted(len(rows), "segment") + remark)
        self.versus_button.setVisible(bool(scores.versus))

    def _show_texts(self) -> None:
        chosen = self.table.chosen_row
        texts = () if chosen is None else segment_texts(self._scores, self._order[chosen], _LONGEST_SHOWN)
        self.texts.setPlainText("\n".join(map(": ".join, texts)))

    def _open_candidate(self) -> None:
        self._open(self._scores)

    def _open_versus(self) -> None:
        self._open(self._scores.versus.scores if self._scores.versus else self._scores)

    def _open(self, system: Scores) -> None:
        if (chosen := self.table.chosen_row) is not None:
            candidate, *references = system.segments[self._order[chosen]].texts
            self.opened.emit(candidate, references)


def _cells(scores: Scores, at: int) -> list[Cell]:
    own = scores.segments[at]
    if versus := scores.versus:
        cells = [number_cell(each.chrf.score, "{:.2f}") for each in (own, versus.scores.segments[at])]
        cells.append(number_cell(versus.differences[at], "{:+.2f}"))
    else:
        cells = [number_cell(each.score, "{:.2f}") for each in (own.bleu, own.chrf)]
        cells += [number_cell(own.rouge[name].f, "{:.3f}") for name in ("rouge1", "rouge2", "rougeL")]
    return [number_cell(at + 1, "{}"), *cells, Cell(own.texts[0])]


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
