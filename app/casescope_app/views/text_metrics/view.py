"""The tab itself: the settings, and under them the pair page or the corpus page."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QStackedWidget, QTabBar, QWidget

from casescope_app.views.text_metrics.corpus_page import CorpusPage
from casescope_app.views.text_metrics.pair_page import PairPage
from casescope_app.views.text_metrics.settings_bar import SettingsBar
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, row


class _Example(NamedTuple):
    candidate: str
    references: tuple[str, ...]
    metric: str


_EXAMPLES = {
    "BLEU: why counts are clipped": _Example(
        "the the the the the the the", ("the cat is on the mat", "there is a cat on the mat"), "bleu1"
    ),
    "ROUGE: recall of words and 2-grams": _Example(
        "the cat was found under the bed", ("the cat was under the bed",), "rouge2"
    ),
}


class TextMetricsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._displaced: list[str] = []
        self._placed: list[str] = []
        self._discarded = ""
        self.mode = QTabBar(expanding=False)
        self.mode.setAccessibleName("What to score")
        for title in ("Pair of texts", "Corpus files"):
            self.mode.addTab(title)
        self.examples_button = plain.button("Examples", examples := QMenu(self))
        for title in _EXAMPLES:
            examples.addAction(title).setData(title)
        self.settings_bar = SettingsBar()
        self.pair = PairPage()
        self.corpus = CorpusPage()
        self._pages = QStackedWidget()
        self._pages.addWidget(self.pair)
        self._pages.addWidget(self.corpus)
        fill(
            self,
            column(row(self.mode, None, self.examples_button, self.settings_bar), (self._pages, 1)),
        )

        examples.triggered.connect(self._load_example)
        self.mode.currentChanged.connect(self._show_page)
        self.settings_bar.changed.connect(self._apply_settings)
        self.pair.panes.reference_discarded.connect(self._offer_reference_back)
        self.corpus.segments.opened.connect(self.set_texts)
        for page in (self.pair, self.corpus):
            page.messages.setting_requested.connect(self.settings_bar.set_value)

    def set_candidate(self, text: str) -> None:
        self.mode.setCurrentIndex(0)
        self.pair.panes.candidate.set_text(text)

    def add_reference(self, text: str) -> None:
        """Fill the first empty reference, or else add one."""
        self.mode.setCurrentIndex(0)
        self.pair.panes.add_reference(text)

    def set_texts(self, candidate: str, references: Sequence[str]) -> None:
        """Replace every text. If that displaces the user's own, a message offers to bring them back."""
        self.mode.setCurrentIndex(0)
        before = self.pair.panes.texts()
        self.pair.panes.set_texts(candidate, references)
        if any(before) and before != self._placed:
            self._displaced = before
            self.pair.messages.banner.show_message(
                "Your texts were replaced.", remedy=("Restore", self._restore)
            )
        self._placed = self.pair.panes.texts()

    def _restore(self) -> None:
        self.pair.panes.set_texts(self._displaced[0], self._displaced[1:])

    def _offer_reference_back(self, text: str) -> None:
        self._discarded = text
        self.pair.messages.banner.show_message(
            "A reference was removed.", remedy=("Restore", self._restore_reference)
        )

    def _restore_reference(self) -> None:
        self.add_reference(self._discarded)

    def _load_example(self, action: QAction) -> None:
        example = _EXAMPLES[action.data()]
        self.pair.scores.chosen_metric = example.metric
        self.set_texts(example.candidate, example.references)

    def _show_page(self, index: int) -> None:
        self._pages.setCurrentIndex(index)
        self._apply_settings()

    def _apply_settings(self) -> None:
        # Only the page in view: a corpus should not be scored again for each setting tried on a pair.
        page = self.corpus if self._pages.currentWidget() is self.corpus else self.pair
        page.set_settings(self.settings_bar.settings)
