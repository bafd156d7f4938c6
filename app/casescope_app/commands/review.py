"""Screening, coding, accepting in bulk and the case summary: the commands, and their rows in the menus."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from casescope.exports.case_summary import OnePage, one_page
from casescope.oncology.icd_o_fields import IcdOField
from casescope.progress import Progress
from casescope.workspace.review import Review
from casescope_app.commands.files import FileCommands
from casescope_app.control.reviewing import Reviewing
from casescope_app.control.session import Session
from casescope_app.dialogs.base import PathDialog
from casescope_app.dialogs.bulk_accept import BulkAcceptDialog
from casescope_app.dialogs.case_summary import CaseSummaryDialog
from casescope_app.views.sign_off.bar import SignOffBar


class ReviewCommands(QObject):
    def __init__(
        self, session: Session, reviewing: Reviewing, files: FileCommands, bar: SignOffBar, window: QWidget
    ) -> None:
        super().__init__(window)
        self.reviewing, self.bar = reviewing, bar
        self._session, self._files, self._window = session, files, window
        bar.not_reportable_entered.connect(reviewing.mark_not_reportable)
        bar.correction.guesses_wanted.connect(self._guess)

    def ask_to_accept_in_bulk(self) -> None:
        if review := self._session.review:
            dialog = BulkAcceptDialog(review, self._session.files, self._window)
            dialog.confirmed.connect(partial(self.reviewing.accept_in_bulk, review))
            dialog.open()

    def show_summary(self) -> None:
        """Of the stored case, whatever what-if is on screen."""
        session = self._session
        review, index, case = session.review, session.case_index, session.state.stored_case
        if review is None or index is None or case is None:
            return
        dialog = CaseSummaryDialog(self._window)
        dialog.pdf_requested.connect(partial(self._ask_for_pdf, review))
        with_ids = not session.state.presentation.hides_identifiers
        dialog.show_page(one_page(review, index, session.state.stored_tumours, with_ids=with_ids))
        dialog.open()

    def _ask_for_pdf(self, review: Review, page: OnePage) -> None:
        save = partial(self._write_pdf, review, page)
        parent = self._window.findChild(CaseSummaryDialog) or self._window
        name = re.sub(r"[^\w-]+", "-", f"{page.title} summary")
        PathDialog("Save the summary", parent, save, "PDF (*.pdf)").for_saving(name).open()

    def _write_pdf(self, review: Review, page: OnePage, path: Path) -> None:
        def write(_: Progress) -> list[str]:
            from casescope.exports.pdf import write_summary_pdf

            return write_summary_pdf(review, page, path)

        self._files.write(path, write)

    def _guess(self, field: IcdOField, text: str) -> None:
        """For words that no code's name holds."""
        show = partial(self.bar.correction.add_guesses, field, text)
        self._session.host.submit_to_default(
            "guess", lambda each: field.guesses(text, each.info, each.predict), show
        )
