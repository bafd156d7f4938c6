"""Typing or pasting a report: for a what-if, or to keep."""

from collections.abc import Callable
from datetime import date

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QRadioButton, QWidget

from casescope.cases import Report
from casescope.errors import CaseScopeError
from casescope.limits import MAX_REPORT_CHARACTERS
from casescope_app.dialogs.base import Dialog
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import Item, row


class ReportTextDialog(Dialog):
    text_entered = Signal(str)

    def __init__(self, title: str, verb: str, parent: QWidget, text: str = "", *fields: Item) -> None:
        super().__init__(title, parent, verb)
        self.editor = QPlainTextEdit(
            placeholderText="Paste or type the report. Press Ctrl+Enter when done.", tabChangesFocus=True
        )
        self.editor.setAccessibleName("The report's text")
        self.editor.setPlainText(text)
        self.problem = Banner(closable=False)
        self.set_contents((self.editor, 1), *fields, self.problem)
        self.resize(640, 460)
        self.editor.setFocus()
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.accept)

    def accept(self) -> None:
        """The dialog stays, with its text, unless the report is taken."""
        text = self.editor.toPlainText()
        if not text.strip():
            self.problem.show_message("There is no text yet.", "error")
        elif len(text) > MAX_REPORT_CHARACTERS:
            self.problem.show_message(
                f"A report holds at most {MAX_REPORT_CHARACTERS:,} characters.", "error"
            )
        elif self._deliver(text):
            super().accept()

    def _deliver(self, text: str) -> bool:
        self.text_entered.emit(text)
        return True


class PasteDialog(ReportTextDialog):
    def __init__(
        self, parent: QWidget, case_id: str | None, keep: Callable[[Report, str | None], None]
    ) -> None:
        """`keep` gets the report and the new case's id, or None to extend the case. It may refuse."""
        new_case = QRadioButton("Start a new case")
        new_id = QLineEdit(placeholderText="Its id (optional)")
        extend = QRadioButton(plain.caption(f"Add to case {case_id or ''}"))
        kind = QLineEdit(placeholderText="Kind, such as biopsy")
        day = QLineEdit(placeholderText="Date, YYYY-MM-DD")
        super().__init__("Paste a report", "Add", parent, "", row(new_case, new_id, extend), row(kind, day))
        self._keep = keep
        self.new_id, self.extend, self.kind, self.day = new_id, extend, kind, day
        new_id.setAccessibleName("The new case's id (optional)")
        new_case.toggled.connect(new_id.setEnabled)
        kind.setAccessibleName("The kind of report (optional)")
        day.setAccessibleName("The report's date (optional)")
        new_case.setChecked(True)
        extend.setEnabled(case_id is not None)

    def _deliver(self, text: str) -> bool:
        try:
            day = date.fromisoformat(self.day.text().strip()).isoformat() if self.day.text().strip() else ""
        except ValueError:
            self.problem.show_message("Write the date as YYYY-MM-DD, or leave it out.", "error")
            return False
        new_id = None if self.extend.isChecked() else self.new_id.text().strip()
        try:
            self._keep(Report("pasted", text, day, self.kind.text().strip()), new_id)
        except CaseScopeError as error:
            self.problem.show_message(str(error), "error")
            return False
        return True
