"""The controls for `ScoreSettings`."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from casescope.metrics.settings import CHOICES, MAX_ORDER, USUAL_ORDERS, ScoreSettings
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row

_MENUS: dict[str, tuple[str, str, dict[Any, str]]] = {
    "rouge_tokenize": (
        "ROUGE tokenizer",
        "unicode keeps decimals, signs and every script; ascii gives rouge-score's values",
        {name: f"{name} tokens" for name in CHOICES["rouge_tokenize"]},
    ),
    "references": (
        "Several references",
        "Sum the counts over all references (Lin's formula), or take the one with the best F",
        {"pooled": "pooled references", "best": "best reference"},
    ),
    "rouge_orders": (
        "Another N",
        "One more ROUGE-N",
        {
            USUAL_ORDERS: "none",
            **{(*USUAL_ORDERS, n): f"ROUGE-{n}" for n in range(max(USUAL_ORDERS) + 1, MAX_ORDER + 1)},
        },
    ),
    "bleu_tokenize": (
        "BLEU tokenizer",
        "13a is the usual one; intl splits Unicode punctuation; zh suits Chinese; char suits Japanese",
        {name: f"{name} tokens" for name in CHOICES["bleu_tokenize"]},
    ),
    "smoothing": (
        "BLEU smoothing",
        "Without smoothing, one order with no match makes BLEU 0",
        {name: "no smoothing" if name == "none" else f"{name} smoothing" for name in CHOICES["smoothing"]},
    ),
    "effective_order": (
        "Effective order",
        "Leave out the orders that the candidate is too short for. Auto: for a pair, but not for a corpus",
        {None: "effective order: auto", True: "effective order: on", False: "effective order: off"},
    ),
}
_SWITCHES = {
    "stem": ("Porter stems", "Compare stems: “lesions” matches “lesion”, but “emboli” misses “embolus”"),
    "split_sentences": (
        "Split sentences",
        "ROUGE-Lsum also ends a sentence at . ! or ?, not only at a new line",
    ),
    "lowercase": ("Ignore case", "BLEU ignores case. ROUGE always does, and chrF never"),
    "plain_typography": (
        "Plain typography",
        "All metrics read curly quotes, ligatures and the like as plain",
    ),
}
_LINES = {
    "ROUGE": ("rouge_tokenize", "references", "rouge_orders", "stem", "split_sentences"),
    "BLEU": ("bleu_tokenize", "smoothing", "effective_order", "lowercase", "plain_typography"),
}


class SettingsBar(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.settings = ScoreSettings()
        self._choices: dict[QAction, tuple[str, Any]] = {}
        buttons = [plain.button(f"{title} settings", self._menu(names)) for title, names in _LINES.items()]
        fill(self, row(*buttons), 0)
        self._tick()

    def set_value(self, setting: str, value: Any) -> None:
        self.settings = replace(self.settings, **{setting: value})
        self._tick()
        self.changed.emit()

    def _menu(self, names: tuple[str, ...]) -> QMenu:
        menu = QMenu(self, toolTipsVisible=True)
        for name in names:
            title, help, options = _MENUS[name] if name in _MENUS else (*_SWITCHES[name], {})
            own = menu.addMenu(title) if options else menu
            own.menuAction().setToolTip(help)
            for value, text in (options or {True: title}).items():
                own.addAction(action := QAction(text, own, checkable=True, toolTip=help))
                self._choices[action] = name, value
        menu.triggered.connect(self._choose)
        return menu

    def _choose(self, action: QAction) -> None:
        name, value = self._choices[action]
        self.set_value(name, action.isChecked() if name in _SWITCHES else value)

    def _tick(self) -> None:
        for action, (name, value) in self._choices.items():
            action.setChecked(getattr(self.settings, name) == value)
