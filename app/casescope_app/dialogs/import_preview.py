"""Before an import, how the input will be read; after it, what was read and what was not."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from casescope.cases import Report
from casescope.errors import CaseScopeError
from casescope.progress import Progress
from casescope.readers.imported import Import
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope_app.dialogs.base import Dialog
from casescope_app.dialogs.import_choices import ChoicesForm
from casescope_app.jobs import Worker
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import MARGIN, column, row
from casescope_app.widgets.result_table import TableView

_EXCERPT_CHARACTERS = 160


class ImportPreview(Dialog):
    """Show it with `open()`; once it is accepted, read the input with `options()`."""

    def __init__(self, path: Path, options: ReadOptions, parent: QWidget | None = None) -> None:
        super().__init__(f"Open {path.name}", parent, "Open")
        self._path = path
        self._question: tuple[NeedsChoice, ReadOptions] | None = None
        self._worker = Worker(self)
        self.headline = plain.heading()
        self.headline.setWordWrap(True)
        self.banner = Banner(closable=False)
        self.form = ChoicesForm(options)
        self.form.setFixedWidth(self.fontMetrics().averageCharWidth() * 52)
        self.form.changed.connect(self._refresh)
        self.notices = plain.label(wrap=True, muted=True)
        self.table = TableView("The first reports, in case order", by_row=True)
        body = row(column(self.form, None), (column((self.table, 1), self.notices), 1))
        body.setSpacing(2 * MARGIN)
        self.set_contents(self.headline, self.banner, (body, 1))
        self.resize(1100, 560)
        # Left alone, the focus falls on Cancel while Open is disabled, and Enter would cancel.
        self.table.setFocus()

    def options(self) -> ReadOptions:
        return self.form.options

    def ask(self, question: NeedsChoice) -> None:
        """Put a question that reading the whole input raised, and that its first rows may not."""
        self._question = (question, self.options())
        if self.isVisible():
            self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self._refresh()

    def done(self, result: int) -> None:
        self._worker.shutdown()
        super().done(result)

    def _refresh(self) -> None:
        self.headline.setText(f"Reading {self._path.name}…")
        self.ok_button.setEnabled(False)
        self._worker.submit(
            "preview", partial(_preview, self._path, self.options()), self._show, self._refuse
        )

    def _show(self, imported: Import) -> None:
        start = "" if imported.complete else ", from its start only"
        self.headline.setText(f"{self._path.name} ({imported.layout.format}){start}: {imported.headline()}")
        self.form.show_layout(imported.layout, imported.order)
        self.form.setVisible(any(field.isVisibleTo(self.form) for field in self.form.fields.values()))
        self.notices.setText(" ".join(imported.notices))
        self.notices.setVisible(bool(imported.notices))
        rows = [
            (case.id, str(position), report.id, report.date, *_excerpts(report))
            for case in imported.cases
            for position, report in enumerate(case.reports, 1)
        ]
        self.table.show_texts(("Case", "#", "Report", "Date", "Labels", "Text"), rows)
        if self._question and self._question[1] == self.options():
            self._put(self._question[0])
        else:
            self.banner.clear()
            self.ok_button.setEnabled(True)

    def _refuse(self, error: Exception) -> None:
        self.table.show_table(None)
        self.notices.clear()
        if isinstance(error, NeedsChoice):
            self.headline.setText(f"{self._path.name} needs a choice")
            if error.layout is not None:
                self.form.show_layout(error.layout)
            self._put(error)
            return
        self.headline.setText(f"{self._path.name} cannot be read")
        # Only our own messages are sure to hold no report text.
        message = str(error) if isinstance(error, CaseScopeError) else f"Unexpected {type(error).__name__}."
        self.banner.show_message(message, "error")

    def _put(self, question: NeedsChoice) -> None:
        self.banner.show_message(str(question), "warning")
        self.form.lead_to(question.option)


class ImportSummary(Dialog):
    def __init__(self, imported: Import, parent: QWidget | None = None) -> None:
        super().__init__(f"Import of {imported.name}", parent)
        self.headline = plain.heading(imported.headline())
        self.headline.setWordWrap(True)
        self.notices = plain.label("\n".join(imported.notices), wrap=True)
        self.table = TableView("Rows that were skipped, empty, repeated or doubtful", by_row=True)
        rows = [(note.place, note.kind, note.reason) for note in imported.rows]
        self.table.show_texts(("Where", "Kind", "Reason"), rows)
        all_read = plain.label("Nothing was skipped, empty or repeated.", muted=True)
        self.set_contents(self.headline, self.notices, (self.table, 1), all_read)
        self.notices.setHidden(not imported.notices)
        self.table.setHidden(not imported.rows)
        all_read.setHidden(bool(imported.rows))
        self.resize(820, 440 if imported.rows else 0)


def _preview(path: Path, options: ReadOptions, progress: Progress) -> Import:
    """Runs on the worker's thread, as does the import of the readers."""
    from casescope.readers.read import preview_input

    return preview_input(path, options, progress)


def _excerpts(report: Report) -> tuple[str, str]:
    """Of its labels and its text."""
    stand_in = "(empty)" if report.embedding is None else "(an embedding)"
    return _excerpt(", ".join(report.labels.values())), _excerpt(report.text) or stand_in


def _excerpt(text: str) -> str:
    words = re.sub(r"[-=_.*~]{4,}", " ", text[: 10 * _EXCERPT_CHARACTERS]).split()  # Rules say nothing.
    return " ".join(words)[:_EXCERPT_CHARACTERS]
