"""The read-only pages: the model card, the shortcuts and About."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from PySide6.QtWidgets import QTextBrowser, QWidget

from casescope import __version__
from casescope.model_info import ModelInfo, task_title
from casescope.model_source import in_words
from casescope_app.dialogs.base import Dialog

_SCORES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "calibration_error": "Calibration error",
    "coverage": "Coded at 97% accuracy",
}


class Page(Dialog):
    def __init__(self, title: str, html: str, parent: QWidget, height: int = 600) -> None:
        super().__init__(title, parent)
        self.browser = QTextBrowser(openLinks=False)
        self.browser.setAccessibleName(title)
        self.browser.document().setDocumentMargin(12)
        self.browser.setHtml(html)
        self.set_contents((self.browser, 1))
        self.resize(700, height)


def about_page(parent: QWidget) -> Page:
    paragraphs = (
        "CaseScope shows why a case-level model coded a cancer case as it did. It is for research and "
        "review, not diagnosis.",
        "It runs on this machine alone, and opens no network connection.",
        "The model design is NCI FrESCO's (Gao et al. 2020). The default model was trained on reports of "
        "The Cancer Genome Atlas and on synthetic ones; its model card credits the sources. Its code names "
        "are from ICD-O (WHO and IARC) and NCI SEER. The sample cases are fictional and model-written.",
        "MIT licence. Built with PyTorch, Qt for Python (LGPL), pyqtgraph and NumPy.",
    )
    html = _tag("h2", f"CaseScope {__version__}") + "".join(_tag("p", each) for each in paragraphs)
    return Page("About CaseScope", html, parent, 340)


def list_page(title: str, items: Iterable[str], parent: QWidget) -> Page:
    return Page(title, "".join(_tag("p", item) for item in items), parent, 400)


def shortcuts_page(menus: Mapping[str, Sequence[tuple[str, str]]], parent: QWidget) -> Page:
    """`menus` holds each menu's (action, keys)."""
    html = "".join(_tag("h3", menu) + _table(rows, first_width=55) for menu, rows in menus.items() if rows)
    plots = "In a plot: the arrow keys move, Enter chooses, + and - zoom, and 0 resets."
    return Page("Keyboard shortcuts", html + _tag("p", plots), parent)


def model_card_page(info: ModelInfo, parent: QWidget) -> Page:
    card = info.card
    html = _tag("h2", info.name) + "".join(
        _tag("p", text) for text in (card.get("about"), *info.notices) if text
    )
    if limits := card.get("limits"):
        html += _tag("h3", "Limits") + "<ul>" + "".join(_tag("li", limit) for limit in limits) + "</ul>"
    if scores := card.get("scores"):
        rows = [
            [task_title(task), *(f"{values[key]:.3f}" for key in _SCORES)] for task, values in scores.items()
        ]
        html += _tag("h3", "Scores on its validation cases") + _table([["", *_SCORES.values()], *rows])
    design = {
        "tasks": ", ".join(f"{task.title} ({len(task.labels)} classes)" for task in info.tasks),
        "encoder": info.encoder_title,
        "case layer": f"{info.heads} heads, {'hard' if info.hard else 'soft'} {info.alignment} attention",
        "forward mask": "on" if info.forward_mask else "off",
        "settings given": in_words(info.given) or "none",
        "digest": info.digest[:16],
    }
    for title, values in (
        ("Design", design),
        ("Data", card.get("data")),
        ("Training settings", card.get("settings")),
    ):
        if values:
            html += _tag("h3", title) + _table(
                ([task_title(key), value] for key, value in values.items()), 30
            )
    return Page("Model card", html, parent)


def _tag(name: str, text: Any) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _table(rows: Iterable[Sequence[Any]], first_width: int = 20) -> str:
    lines = (
        "<tr><td "
        f"width='{first_width}%'>{escape(str(first))}</td>{''.join(_tag('td', cell) for cell in rest)}</tr>"
        for first, *rest in rows
    )
    return f"<table width='100%' cellpadding='2'>{''.join(lines)}</table>"
