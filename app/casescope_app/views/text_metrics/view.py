"""The tab itself: the pair page or the corpus page, and the settings that they share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QStackedWidget, QTabBar, QWidget

from casescope.metrics.settings import DEFAULT_SETTINGS, MAX_ORDER, USUAL_ORDERS, ScoreSettings
from casescope.options import options_of
from casescope_app.views.text_metrics.corpus_page import CorpusPage
from casescope_app.views.text_metrics.pair_page import PairPage
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, row

_GROUPS = (
    ("rouge_tokenize", "references", "rouge_orders", "stem", "split_sentences"),
    ("bleu_tokenize", "smoothing", "effective_order", "lowercase"),
    ("plain_typography",),
)
_CHOICES: dict[str, dict[Any, str]] = {
    "rouge_orders": {USUAL_ORDERS: "none"}
    | {(*USUAL_ORDERS, n): f"ROUGE-{n}" for n in range(5, MAX_ORDER + 1)},
    "effective_order": {None: "for a pair only", True: "on", False: "off"},
}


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


class SettingsMenu(QMenu):
    changed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, toolTipsVisible=True)
        self.settings, self._choices = DEFAULT_SETTINGS, dict[QAction, tuple[str, Any]]()
        options = options_of(ScoreSettings)
        for group in _GROUPS:
            self.addSeparator()
            for name in group:
                title, help = options[name].caption or name.replace("_", " ").capitalize(), options[name].help
                choices = _CHOICES.get(name) or {each: each for each in options[name].choices}
                menu = self.addMenu(title) if choices else self
                menu.menuAction().setToolTip(help)
                for value, text in (choices or {True: title}).items():
                    menu.addAction(action := QAction(text, menu, checkable=True, toolTip=help))
                    self._choices[action] = name, value
        self.aboutToShow.connect(self._tick)
        self.triggered.connect(self._choose)

    def set_value(self, setting: str, value: Any) -> None:
        self.settings = replace(self.settings, **{setting: value})
        self.changed.emit()

    def _choose(self, action: QAction) -> None:
        name, value = self._choices[action]
        self.set_value(name, action.isChecked() if action.parent() is self else value)

    def _tick(self) -> None:
        for action, (name, value) in self._choices.items():
            action.setChecked(getattr(self.settings, name) == value)
