"""One candidate against its references, scored as the user types."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from casescope.arrays import Ints
from casescope.display.tables import Cell, Lazy, Table, number_cell
from casescope.errors import InputError
from casescope.metrics.advice import Advice, advise, advise_on_sentences
from casescope.metrics.chrf import CHRF
from casescope.metrics.counts import Ngram, ngrams
from casescope.metrics.matches import Matches, NgramRow, find_matches
from casescope.metrics.pair import MAX_CHARACTERS, Scores, TextTooLongError, score_pair
from casescope.metrics.reporting import metric_title
from casescope.metrics.rouge import ROUGE_LSUM
from casescope.metrics.settings import ScoreSettings
from casescope.metrics.sources import Side, read_sides
from casescope.progress import Progress
from casescope.readers.options import NeedsChoice
from casescope_app.dialogs.base import PathDialog
from casescope_app.views.text_metrics.editor import EditorText, Marks, TextPanes
from casescope_app.views.text_metrics.page import ScoringPage
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import card, column, fill, panel, row, splitter
from casescope_app.widgets.pages import EmptyPage
from casescope_app.widgets.result_table import TableView
from casescope_app.widgets.shaded_text import Legend
from casescope_app.widgets.theme import colors

_CHANNEL = "pair"
_PURPOSE = "Type or paste a candidate and a reference, to see their BLEU, ROUGE and chrF, and what matched."
# Each has the metric to select, the candidate, and the references.
_EXAMPLES = {
    "BLEU: why counts are clipped": (
        "bleu1",
        "the the the the the the the",
        "the cat is on the mat",
        "there is a cat on the mat",
    ),
    "ROUGE: recall of 2-grams": ("rouge2", "the cat was found under the bed", "the cat was under the bed"),
}
# Up to this many characters, scoring is over before the next key. Longer texts wait for a pause.
_SCORED_AT_EACH_KEY = 12_000
_PAUSE_MS = 400
_COLUMNS = {
    "N-gram": "",
    "Candidate": "How often the candidate has it",
    "Reference": "For ROUGE, summed over the references used; for BLEU, the most in one",
    "Matched": "What it adds to the score's numerator",
    "Clipped": "The candidate's occurrences that earn nothing, though a reference has it",
    "Missed": "The references' occurrences that nothing matched",
}
_FILTERS = [
    ("All", None),
    *((title, attrgetter(title.lower())) for title in ("Matched", "Clipped", "Missed")),
    ("In no reference", lambda ngram: not ngram.in_references),
]


@dataclass(frozen=True, slots=True, repr=False)
class ScoredTexts:
    scores: Scores
    contents: dict[int, EditorText]
    """Each scored text, by the number of its editor. Blank references are left out."""
    advice: list[Advice]


@dataclass(frozen=True, slots=True, repr=False)
class Working:
    matches: Matches
    marks: dict[int, Marks]
    token_positions: dict[int, Ints]
    """Both are by the number of the editor."""
    advice: list[Advice]

    def places_of(self, ngram: Ngram) -> dict[int, Ints]:
        places, order = {}, self.matches.order
        for tokens, (editor, positions) in zip(
            self.matches.tokens, self.token_positions.items(), strict=True
        ):
            starts = [at for at, each in enumerate(ngrams(tokens.words, order)) if each == ngram]
            places[editor] = _cover(positions, starts, order)
        return places


class PairPage(ScoringPage):
    def __init__(self) -> None:
        super().__init__()
        self._scored: ScoredTexts | None = None
        self._working: Working | None = None
        self._placed = list[str]()
        self._timer = self._worker.delay(0)
        self.panes, self.ngrams, legend = TextPanes(), NgramPanel(), Legend()
        legend.show_keys(("matched", colors().positive), ("clipped (dashed)", colors().negative))
        legend.setToolTip("A reference has what is clipped, but fewer times or out of order")
        files, self.examples = QMenu(self), QMenu(self)
        for side in ("Candidate", "Reference"):
            files.addAction(f"{side} file…").setData(side)
        files.triggered.connect(self._ask_for_file)
        for title in _EXAMPLES:
            self.examples.addAction(title)
        self.add_button = plain.button("Add reference", self.panes.add_and_focus)
        self.open_button = plain.button(
            "Open", files, "Read a text from a file: plain, PDF, RTF, HTML or .docx"
        )
        buttons = row(
            self.add_button, self.open_button, plain.button("Examples", self.examples), None, legend
        )
        texts = panel(column((self.panes, 1), self.banner, self.advice, self.progress, buttons))
        trying = plain.button("Show an example", self.examples.actions()[1].trigger, role="primary")
        self.results.addWidget(EmptyPage("Compare two texts", _PURPOSE, trying))
        self.results.addWidget(panel(column(self.scores, (self.ngrams, 1))))
        sides = splitter("text-metrics-pair", Qt.Orientation.Horizontal, (texts, 12), (self.results, 13))
        fill(self, column(sides), 0)
        self._clear()

        self._timer.timeout.connect(self._score)
        self.examples.triggered.connect(self._show_example)
        self.panes.changed.connect(self._start)
        self.panes.reference_discarded.connect(self._offer_back)
        self.scores.metric_chosen.connect(self._work_out)
        self.ngrams.table.row_chosen.connect(self._point_at_ngram)

    def replace_texts(self, texts: Sequence[str]) -> None:
        """If that displaces the user's own, a message offers to bring them back."""
        before = self.panes.texts()
        self.panes.set_texts(texts)
        if any(before) and before != self._placed:
            remedy = "Restore", partial(self.panes.set_texts, before)
            self.banner.show_message("Your texts were replaced.", remedy=remedy)
        self._placed = self.panes.texts()

    def _offer_back(self, text: str) -> None:
        remedy = "Restore", partial(self.panes.add_reference, text)
        self.banner.show_message("A reference was removed.", remedy=remedy)

    def _show_example(self, action: QAction) -> None:
        self.scores.chosen_metric, *texts = _EXAMPLES[action.text()]
        self.replace_texts(texts)

    def _ask_for_file(self, action: QAction) -> None:
        PathDialog(f"{action.data()} file", self, partial(self._open, action.data() == "Reference")).open()

    def _open(self, is_reference: bool, path: Path) -> None:
        channel = self._worker.new_channel("open")
        self._worker.submit(
            channel, partial(_read, path), partial(self._take, is_reference), self._show_error
        )

    def _take(self, is_reference: bool, read: Side) -> None:
        (self.panes.add_reference if is_reference else self.panes.editors[0].set_text)(read.text)
        self.banner.show_message(" ".join(read.notices_as_one_text))

    def _start(self) -> None:
        self._worker.cancel(_CHANNEL)
        self._scored = self._working = None
        long = sum(editor.document().characterCount() for editor in self.panes.editors) > _SCORED_AT_EACH_KEY
        if long:
            self.results.setEnabled(False)  # Greyed, since they will be out of date for a while.
        self._timer.start(_PAUSE_MS if long else 0)

    def _score(self) -> None:
        if self.banner.level == "error":
            self.banner.clear()
        contents = [editor.contents() for editor in self.panes.editors]
        if any(each.text for each in contents):
            work = partial(score_texts, contents, self._settings)
            self._worker.submit(_CHANNEL, work, self._show_scores, on_progress=self._show_progress)
        else:
            self._clear()

    def _show_scores(self, scored: ScoredTexts) -> None:
        self._scored = scored
        self.results.setEnabled(True)
        self.results.setCurrentIndex(1)
        self.scores.show_scores(scored.scores, list(scored.contents)[1:])

    def _work_out(self) -> None:
        if self._scored:
            work = partial(work_out, self._scored, self.scores.chosen_metric)
            self._worker.submit(
                _CHANNEL, work, partial(self._show_working, self._scored), on_progress=self._show_progress
            )

    def _show_working(self, scored: ScoredTexts, working: Working) -> None:
        self._working, metric = working, self.scores.scored_metric
        for index, editor in enumerate(self.panes.editors):
            editor.set_marks(working.marks.get(index, {}))
        notes = {
            at: "blank, so left out" for at in range(len(self.panes.editors)) if at not in scored.contents
        }
        best = getattr(scored.scores.metrics[metric], "reference", None)
        if best is not None and len(scored.contents) > 2:
            notes[list(scored.contents)[best + 1]] = "the best for this score"
        self.panes.set_notes(notes)
        self.ngrams.show_matches(working.matches, metric)
        self._show_advice(working.advice)
        self.progress.hide()

    def _point_at_ngram(self) -> None:
        if (chosen := self.ngrams.table.chosen_row) is not None and self._working:
            for index, places in self._working.places_of(self.ngrams.listed[chosen].ngram).items():
                self.panes.editors[index].point_at(places)

    def _show_progress(self, done: int, total: int) -> None:
        # The steps are of very different lengths, so the bar only says that work goes on.
        self.progress.show()

    def _clear(self) -> None:
        super()._clear()
        self.results.setEnabled(True)
        self.panes.set_notes({})
        for editor in self.panes.editors:
            editor.set_marks({})


class NgramPanel(QWidget):
    """The table of what matched, what was clipped and what was missed."""

    def __init__(self) -> None:
        super().__init__()
        self._all, self.listed, self._gap = list[NgramRow](), list[NgramRow](), " "
        self.title, self.table = plain.heading(), TableView("N-grams", _COLUMNS, by_row=True)
        self.title.setMargin(4)
        self.filter = plain.styled(Choice("Which n-grams to list", _FILTERS), "quiet")
        self.filter.currentIndexChanged.connect(self._show_rows)
        fill(self, column(card(row(self.title, None, self.filter), (self.table, 1))), 0)

    def show_matches(self, matches: Matches, metric: str) -> None:
        self._all, self._gap = matches.rows, " " * (metric != CHRF)
        self.title.setText(
            f"{'Character ' * (metric == CHRF)}{matches.order}-grams of {metric_title(metric)}"
        )
        self._show_rows()

    def _show_rows(self) -> None:
        self.listed, join = list(filter(self.filter.value(), self._all)), self._gap.join
        rows = Lazy(
            self.listed, lambda each: [Cell(join(each[0])), *(number_cell(n, "{}") for n in each[1:])]
        )
        self.table.show_table(Table(list(_COLUMNS), rows), stretched=0)


# The rest runs on the worker's thread.


def score_texts(contents: Sequence[EditorText], settings: ScoreSettings, progress: Progress) -> ScoredTexts:
    # A reference that is yet to be typed must not halve the pooled precision.
    editors = [0, *([index for index, each in enumerate(contents) if index and each.text.strip()] or [1])]
    candidate, *references = (contents[index].text for index in editors)
    try:
        scores = score_pair(candidate, references, settings, progress)
    except TextTooLongError as error:
        raise TextTooLongError(editors[error.index], error.problem) from None
    return ScoredTexts(scores, {index: contents[index] for index in editors}, advise(scores, progress))


def work_out(scored: ScoredTexts, metric: str, progress: Progress) -> Working:
    matches, marks, positions = find_matches(scored.scores, metric, progress), dict[int, Marks](), {}
    quirks = next((advice.places for advice in scored.advice if advice.places), None)
    for at, (editor, contents) in enumerate(scored.contents.items()):
        progress(at, len(scored.contents))
        positions[editor] = contents.positions(matches.tokens[at].spans())
        marks[editor] = {
            "matched": _cover(positions[editor], matches.matched[at], matches.order),
            "clipped": _cover(positions[editor], [] if at else matches.clipped, matches.order),
            "quirk": contents.positions(quirks[at] if quirks else []),
        }
    advice = scored.advice + (advise_on_sentences(scored.scores) if metric == ROUGE_LSUM else [])
    return Working(matches, marks, positions, advice)


def _cover(token_positions: Ints, starts: Sequence[int], order: int) -> Ints:
    """[mark, 2]: the stretches that n-grams cover. Those that share a token become one."""
    first = np.sort(np.array(starts, dtype=np.intp))
    opens = np.diff(first, prepend=-order) >= order
    last = first[np.roll(opens, -1)] + order - 1
    return np.stack([token_positions[first[opens], 0], token_positions[last, 1]], axis=1)


def _read(path: Path, progress: Progress) -> Side:
    """A text too long to score would also stall its editor."""
    try:
        [read] = read_sides(path, [None], None)
    except NeedsChoice as choice:
        raise InputError(f"{choice} (Columns and encodings are chosen under Corpus files.)") from None
    if len(read.text) > MAX_CHARACTERS:
        raise InputError(f"{path} has over {MAX_CHARACTERS:,} characters. Score it under Corpus files.")
    return read
