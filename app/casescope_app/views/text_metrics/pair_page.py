"""One candidate against its references, scored as the user types."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QProgressBar, QWidget

from casescope.arrays import Ints
from casescope.errors import InputError
from casescope.metrics.advice import Advice, advise_on_pair, advise_on_sentences
from casescope.metrics.bleu import BLEU
from casescope.metrics.chrf import CHRF
from casescope.metrics.matches import Matches, bleu_matches, chrf_matches, rouge_matches
from casescope.metrics.pair import MAX_CHARACTERS, TextComparison, TextTooLongError, compare
from casescope.metrics.rouge import ROUGE_LSUM
from casescope.metrics.settings import DEFAULT_SETTINGS, ScoreSettings
from casescope.metrics.sources import WholeText, read_whole
from casescope.metrics.tokens import Ngram, ngrams
from casescope.progress import Progress
from casescope.readers.options import NeedsChoice
from casescope_app.dialogs.base import PathDialog
from casescope_app.jobs import Worker
from casescope_app.views.text_metrics.editor import EditorText, MarkKind, Marks
from casescope_app.views.text_metrics.messages import Notices
from casescope_app.views.text_metrics.ngram_panel import NgramPanel
from casescope_app.views.text_metrics.score_panel import ScorePanel
from casescope_app.views.text_metrics.score_rows import pair_rows
from casescope_app.views.text_metrics.text_panes import TextPanes
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, panel, splitter


@dataclass(frozen=True, slots=True)
class ScoredTexts:
    comparison: TextComparison
    editors: list[int]
    """Which editor each text of the comparison is in. Blank references are left out."""
    contents: list[EditorText] = field(repr=False)
    advice: list[Advice]


@dataclass(frozen=True, slots=True)
class Working:
    """One metric's matches, placed in the editors. The lists follow `ScoredTexts.editors`."""

    matches: Matches
    marks: list[Marks] = field(repr=False)
    token_positions: list[Ints] = field(repr=False)
    advice: list[Advice]

    def places_of(self, ngram: Ngram) -> list[Ints]:
        order = self.matches.order
        return [
            _cover(
                positions,
                [at for at, each in enumerate(ngrams(text.tokens.words, order)) if each == ngram],
                order,
            )
            for text, positions in zip(self.matches.texts, self.token_positions, strict=True)
        ]


def score_texts(contents: Sequence[EditorText], settings: ScoreSettings, progress: Progress) -> ScoredTexts:
    # A reference that is yet to be typed must not halve the pooled precision.
    editors = [0, *([index for index, each in enumerate(contents) if index and each.text.strip()] or [1])]
    candidate, *references = (contents[index].text for index in editors)
    try:
        comparison = compare(candidate, references, settings, progress)
    except TextTooLongError as error:
        raise TextTooLongError(editors[error.index], error.problem) from None
    used = [contents[index] for index in editors]
    return ScoredTexts(comparison, editors, used, advise_on_pair(comparison, progress))


def work_out(scored: ScoredTexts, metric: str, progress: Progress) -> Working:
    comparison = scored.comparison
    if metric.startswith(BLEU):
        matches = bleu_matches(comparison, int(metric.removeprefix(BLEU) or 1), progress)
    elif metric == CHRF:
        matches = chrf_matches(comparison, progress)
    else:
        matches = rouge_matches(comparison, metric, progress)
    quirks = next((advice.places for advice in scored.advice if advice.places), None)
    all_marks: list[Marks] = []
    token_positions = []
    for index, (text, contents) in enumerate(zip(matches.texts, scored.contents, strict=True)):
        progress(index, len(matches.texts))
        positions = contents.positions(text.tokens.spans())
        marks: dict[MarkKind, Ints] = {
            "matched": _cover(positions, text.matched, matches.order),
            "clipped": _cover(positions, text.clipped, matches.order),
        }
        if quirks:
            marks["quirk"] = contents.positions(quirks[index])
        all_marks.append(marks)
        token_positions.append(positions)
    advice = scored.advice + (advise_on_sentences(comparison) if metric == ROUGE_LSUM else [])
    return Working(matches, all_marks, token_positions, advice)


def _cover(token_positions: Ints, starts: Sequence[int], order: int) -> Ints:
    """[mark, 2]: the stretches that n-grams cover. Those that share a token become one."""
    first = np.sort(np.array(starts, dtype=np.intp))
    opens = np.diff(first, prepend=-order) >= order
    last = first[np.roll(opens, -1)] + order - 1
    return np.stack([token_positions[first[opens], 0], token_positions[last, 1]], axis=1)


_CHANNEL = "pair"
_HINT = "Type or paste a candidate and a reference, or choose one of the Examples."
# Up to this many characters, scoring is over before the next key. Longer texts wait for a pause.
_SCORED_AT_EACH_KEY = 12_000
_PAUSE_MS = 400


class PairPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._settings = DEFAULT_SETTINGS
        self._scored: ScoredTexts | None = None
        self._working: Working | None = None
        self._worker = Worker(self)
        self._worker.failed.connect(self._show_error)
        self._timer = self._worker.delay(0)
        self._timer.timeout.connect(self._score)

        self.panes = TextPanes()
        self.messages = Notices()
        self.scores = ScorePanel()
        self.ngrams = NgramPanel()
        self.progress = QProgressBar(textVisible=False, maximum=0)
        self.progress.setAccessibleName("Scoring")
        self._results = panel(column(self.scores, (self.ngrams, 1)))
        texts = panel(column((self.panes, 1), self.messages))
        results = panel(column((self._results, 1), self.progress))
        fill(
            self,
            column(splitter("text-metrics-pair", Qt.Orientation.Horizontal, (texts, 12), (results, 13))),
            0,
        )
        self._clear(_HINT)
        files = QMenu(self.panes.open_button)
        files.addAction("Candidate file…", self._ask_for_candidate)
        files.addAction("Reference file…", self._ask_for_reference)
        plain.styled(self.panes.open_button, "menu").setMenu(files)

        self.panes.changed.connect(self._schedule)
        self.scores.metric_chosen.connect(self._work_out)
        self.ngrams.table.row_chosen.connect(self._point_at_ngram)

    def set_settings(self, settings: ScoreSettings) -> None:
        if settings != self._settings:
            self._settings = settings
            self._schedule()

    def _ask_for_candidate(self) -> None:
        PathDialog("Candidate file", self, self._open_candidate).open()

    def _ask_for_reference(self) -> None:
        PathDialog("Reference file", self, self._open_reference).open()

    def _open_candidate(self, path: Path) -> None:
        self._worker.submit("candidate", partial(_read, path), self._take_candidate, self.messages.show_error)

    def _open_reference(self, path: Path) -> None:
        self._worker.submit(
            f"reference {path}", partial(_read, path), self._take_reference, self.messages.show_error
        )

    def _take_candidate(self, read: WholeText) -> None:
        self.panes.candidate.set_text(read.text)
        self.messages.banner.show_message(" ".join(read.notices))

    def _take_reference(self, read: WholeText) -> None:
        self.panes.add_reference(read.text)
        self.messages.banner.show_message(" ".join(read.notices))

    def _schedule(self) -> None:
        self._worker.cancel(_CHANNEL)
        self._scored = self._working = None
        long = sum(editor.document().characterCount() for editor in self.panes.editors) > _SCORED_AT_EACH_KEY
        if long:
            self._results.setEnabled(False)  # Greyed, since they will be out of date for a while.
        self._timer.start(_PAUSE_MS if long else 0)

    def _score(self) -> None:
        contents = [editor.contents() for editor in self.panes.editors]
        if any(each.text for each in contents):
            work = partial(score_texts, contents, self._settings)
            self._worker.submit(_CHANNEL, work, self._show_scores, on_progress=self._show_progress)
        else:
            self._clear(_HINT)

    def _show_scores(self, scored: ScoredTexts) -> None:
        self._scored = scored
        scores = scored.comparison.scores
        self.messages.clear_error()
        self._results.setEnabled(True)
        self.scores.show_scores(scores, pair_rows(scores, scored.editors[1:]))
        self._work_out()

    def _work_out(self) -> None:
        if self._scored:
            work = partial(work_out, self._scored, self.scores.chosen_metric)
            self._worker.submit(_CHANNEL, work, self._show_working, on_progress=self._show_progress)

    def _show_working(self, working: Working) -> None:
        if self._scored is None:
            return
        self._working = working
        marks = dict(zip(self._scored.editors, working.marks, strict=True))
        for index, editor in enumerate(self.panes.editors):
            editor.set_marks(marks.get(index, {}))
        self.ngrams.show_matches(working.matches, self.scores.scored_metric())
        self.panes.set_reference_notes(self._reference_notes(self._scored))
        self.messages.show_advice(working.advice)
        self.progress.hide()

    def _reference_notes(self, scored: ScoredTexts) -> list[str]:
        notes = [
            "" if index in scored.editors else "blank, so left out"
            for index in range(len(self.panes.editors))
        ]
        scores, metric = scored.comparison.scores, self.scores.chosen_metric
        score = scores.chrf if metric == CHRF else scores.rouge.get(metric)
        if score and score.reference is not None and len(scored.editors) > 2:
            notes[scored.editors[score.reference + 1]] = "the best for this score"
        return notes[1:]

    def _point_at_ngram(self) -> None:
        if (chosen := self.ngrams.table.chosen_row) is not None and self._scored and self._working:
            found = self._working.places_of(self.ngrams.listed[chosen][0])
            for index, places in zip(self._scored.editors, found, strict=True):
                self.panes.editors[index].point_at(places)

    def _show_progress(self, done: int, total: int) -> None:
        # The steps are of very different lengths, so the bar only says that work goes on.
        self.progress.show()

    def _show_error(self, error: Exception) -> None:
        self._clear("")
        self.messages.show_error(error)

    def _clear(self, hint: str) -> None:
        self._results.setEnabled(True)
        self.scores.clear(hint)
        self.ngrams.show_matches(None)
        self.messages.show_advice(())
        self.messages.clear_error()
        self.progress.hide()
        self.panes.set_reference_notes([""] * (len(self.panes.editors) - 1))
        for editor in self.panes.editors:
            editor.set_marks({})


def _read(path: Path, progress: Progress) -> WholeText:
    """On the worker's thread. A text too long to score would also stall its editor."""
    try:
        read = read_whole(path)
    except NeedsChoice as choice:
        raise InputError(f"{choice} (Columns and encodings are chosen under Corpus files.)") from None
    if len(read.text) > MAX_CHARACTERS:
        raise InputError(f"{path} has over {MAX_CHARACTERS:,} characters. Score it under Corpus files.")
    return read
