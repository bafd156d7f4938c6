"""The one-page case summary on screen."""

from collections.abc import Sequence
from html import escape

from PySide6.QtCore import QMimeData, Signal
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QPushButton, QWidget

from casescope.exports.case_summary import FINDING_HEADINGS, FOOTNOTE, TIMELINE_HEADINGS, OnePage
from casescope_app.dialogs.pages import Page
from casescope_app.widgets.theme import LIGHT, Colors, colors


class CaseSummaryDialog(Page):
    pdf_requested = Signal(object)
    """With the `OnePage`."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__("Case summary", "", parent)
        self._page: OnePage | None = None
        self.copy_button, self.pdf_button = QPushButton("&Copy"), QPushButton("Save as &PDF…")
        for button in (self.copy_button, self.pdf_button):
            button.setAutoDefault(False)
            self._buttons.addButton(button, QDialogButtonBox.ButtonRole.ActionRole)
        self.copy_button.clicked.connect(self._copy)
        self.pdf_button.clicked.connect(self._ask_for_pdf)
        self.resize(940, 660)

    def show_page(self, page: OnePage) -> None:
        self._page = page
        self.browser.setHtml(_html(page, colors()))

    def _copy(self) -> None:
        if self._page:
            data = QMimeData()
            data.setText(self._page.as_text())
            data.setHtml(_html(self._page, LIGHT))
            QApplication.clipboard().setMimeData(data)
            self.copy_button.setText("&Copied")

    def _ask_for_pdf(self) -> None:
        self.pdf_requested.emit(self._page)


def _html(page: OnePage, scheme: Colors) -> str:
    def table(headings: Sequence[str], rows: Sequence[Sequence[str]], widths: Sequence[int]) -> str:
        rule = f"border-bottom:1px solid {scheme.line}"
        head = "".join(
            f"<td width='{width}%' style='{rule};color:{scheme.muted}'>{each}</td>"
            for each, width in zip(headings, widths, strict=True)
        )
        body = ("".join(f"<td style='{rule}'>{escape(cell)}</td>" for cell in row) for row in rows)
        lines = "".join(f"<tr>{line}</tr>" for line in (head, *body))
        return f"<table width='100%' cellpadding='4' style='border-collapse:collapse'>{lines}</table>"

    warnings = "".join(f"<br><b>Warning: {escape(each)}</b>" for each in page.warnings)
    return (
        f"<b>{escape(page.title)}</b><h2 style='margin:2px 0'>{escape(page.diagnosis)}</h2>"
        f"<p style='margin-top:0'>{escape(page.standing)}{warnings}</p>"
        f"{table(FINDING_HEADINGS, page.findings, (13, 24, 16, 47))}"
        f"<h3 style='margin-bottom:0'>Timeline</h3>{table(TIMELINE_HEADINGS, page.timeline, (13, 24, 63))}"
        f"<p style='color:{scheme.muted}'>{escape(FOOTNOTE)}</p>"
    )
