"""The tab itself: the pair page or the corpus page, and the settings that they share."""

from collections.abc import Sequence

from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from casescope_app.views.text_metrics.corpus_page import CorpusPage
from casescope_app.views.text_metrics.pair_page import PairPage
from casescope_app.views.text_metrics.settings_menu import SettingsMenu
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, row


class TextMetricsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.mode, self.menu, pages = QTabBar(expanding=False), SettingsMenu(self), QStackedWidget()
        self.mode.setAccessibleName("What to score")
        self.pair, self.corpus = PairPage(), CorpusPage()
        for title, page in (("Pair of texts", self.pair), ("Corpus files", self.corpus)):
            self.mode.addTab(title)
            pages.addWidget(page)
            page.setting_requested.connect(self.menu.set_value)
        fill(self, column(row(self.mode, None, plain.button("Settings", self.menu)), (pages, 1)))

        self.mode.currentChanged.connect(pages.setCurrentIndex)
        self.mode.currentChanged.connect(self._apply_settings)
        self.menu.changed.connect(self._apply_settings)
        self.corpus.segments.opened.connect(self.set_texts)

    def set_candidate(self, text: str) -> None:
        self.mode.setCurrentIndex(0)
        self.pair.panes.editors[0].set_text(text)

    def add_reference(self, text: str) -> None:
        self.mode.setCurrentIndex(0)
        self.pair.panes.add_reference(text)

    def set_texts(self, candidate: str, references: Sequence[str]) -> None:
        self.mode.setCurrentIndex(0)
        self.pair.replace_texts([candidate, *(references or [""])])

    def _apply_settings(self) -> None:
        # Only the page in view: a corpus should not be scored again for each setting tried on a pair.
        (self.corpus if self.mode.currentIndex() else self.pair).set_settings(self.menu.settings)
