"""The menu of `ScoreSettings`."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from casescope.metrics.settings import DEFAULT_SETTINGS, MAX_ORDER, USUAL_ORDERS, ScoreSettings
from casescope.options import options_of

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
