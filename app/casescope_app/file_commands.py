"""The File menu's work: asking for paths, and opening, saving or exporting what they name."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from casescope.cases import Case, Report
from casescope.checkpoints.hints import FRESCO_SUFFIXES, NeedsHints
from casescope.errors import InputError
from casescope.explain.question import Question
from casescope.progress import Progress
from casescope.readers.imported import counted
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope.results import WordEvidence
from casescope.review.review import Review
from casescope.review.workspace import SUFFIX
from casescope_app.control.model_host import ModelSource
from casescope_app.control.opener import OpenRequest
from casescope_app.control.reviewing import Reviewing
from casescope_app.control.session import Session
from casescope_app.dialogs.base import PathDialog
from casescope_app.dialogs.model_hints import ModelHintsDialog
from casescope_app.dialogs.pages import list_page
from casescope_app.dialogs.report_text import PasteDialog

if TYPE_CHECKING:
    from casescope.inference.engine import Engine

_MODEL_SUFFIXES = (".safetensors", *FRESCO_SUFFIXES)
_WITHOUT_PREVIEW = (SUFFIX, ".npy", ".npz")
_TABLES = ("Excel workbook (*.xlsx)", "CSV (*.csv)")


class FileCommands(QObject):
    saved = Signal()

    def __init__(self, session: Session, reviewing: Reviewing, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._reviewing, self._window = session, reviewing, window
        self._notices: list[str] = []
        session.hints_needed.connect(self._ask_for_hints)
        session.import_choice_needed.connect(self._preview)
        session.import_details_wanted.connect(self.show_import_summary)

    def open_path(self, path: Path) -> None:
        """Open a dropped or recent path as whatever it is."""
        files = list(path.glob("*")) if path.is_dir() else [path]
        if any(file.suffix.lower() in _MODEL_SUFFIXES for file in files):
            self._open_model(path)
        else:
            self._open_reports(path)

    def ask_for_reports(self) -> None:
        self._ask("Open reports or a workspace", self._open_reports).open()

    def ask_for_report_folder(self) -> None:
        self._ask("Open a folder of reports, or a FrESCO data folder", self._open_reports).for_folder().open()

    def ask_for_model(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in _MODEL_SUFFIXES)
        self._ask("Open a model", self._open_model, f"Models ({patterns})", "All files (*)").open()

    def ask_for_code_lists(self) -> None:
        self._ask("Choose the folder of SEER's lookup files", self._session.load_codes).for_folder().open()

    def ask_to_save(self) -> None:
        self._ask("Save the workspace", self.save_as, f"Workspace (*{SUFFIX})").for_saving("review").open()

    def ask_to_export_cases(self) -> None:
        kinds = (*_TABLES, "NAACCR XML of the signed-off cases (*.xml)")
        self._ask("Export the cases", self.export_cases, *kinds).for_saving("cases").open()

    def ask_to_export_history(self) -> None:
        self._ask("Export the history", self.export_history, *_TABLES).for_saving("history").open()

    def ask_to_export_pdf(self) -> None:
        if case := self._session.state.stored_case:
            name = re.sub(r"[^\w-]+", "-", case.id)
            self._ask("Export this case", self.export_pdf, "PDF (*.pdf)").for_saving(name).open()

    def ask_for_pasted_report(self) -> None:
        case = self._session.state.stored_case
        PasteDialog(self._window, case.id if case else None, partial(self._keep_report, case)).open()

    def show_import_summary(self) -> None:
        from casescope_app.dialogs.import_preview import ImportSummary

        if self._session.imported:
            ImportSummary(self._session.imported, self._window).open()

    def save_as(self, path: Path) -> None:
        self._write(
            path if path.suffix.lower() == SUFFIX else path.with_name(path.name + SUFFIX), Review.save_as
        )
        self._session.remember_workspace()
        self.saved.emit()

    def export_cases(self, path: Path) -> None:
        from casescope.exports import export_cases

        self._write(path, export_cases)

    def export_history(self, path: Path) -> None:
        from casescope.exports import export_history

        self._write(path, export_history)

    def export_pdf(self, path: Path) -> None:
        """With the evidence for the case's stored answer, whatever what-if or class is on screen."""
        session, state = self._session, self._session.state
        if session.review is None or session.case_index is None:
            return
        write = partial(self._write_pdf, session.review, session.case_index, path)
        if not (state.is_live and state.has_words):
            write(None)
            return
        case, question = session.review.cases[session.case_index], Question(state.selection.task)

        def find(engine: "Engine", progress: Progress) -> WordEvidence:
            from casescope.explain.evidence import word_evidence

            return word_evidence(engine, case, question, progress=progress)

        session.host.submit("pdf", find, write, session.messages.show_error)

    def _write_pdf(self, review: Review, index: int, path: Path, evidence: WordEvidence | None) -> None:
        from casescope.exports.pdf import write_case_pdf

        self._write(path, lambda _, target: write_case_pdf(review, index, target, evidence))

    def _write(self, path: Path, write: Callable[[Review, Path], list[str] | None]) -> None:
        messages, review = self._session.messages, self._session.review
        messages.clear()
        with messages.showing_refusals():
            if review is not None:
                self._notices = write(review, path) or []
                if self._notices:
                    text = f"Wrote {path}, with {counted(len(self._notices), 'note')}. {self._notices[0]}"
                    messages.show(text, "warning", ("All notes…", self._show_notices))
                else:
                    messages.show(f"Wrote {path}.")

    def _show_notices(self) -> None:
        list_page("Notes on the export", self._notices, self._window).open()

    def _ask(self, title: str, on_chosen: Callable[[Path], None], *filters: str) -> PathDialog:
        return PathDialog(title, self._window, on_chosen, *filters)

    def _open_model(self, path: Path) -> None:
        self._session.open_model(ModelSource(path))

    def _open_reports(self, path: Path) -> None:
        from casescope.readers.fresco_folder import is_data_folder

        if path.suffix.lower() in _WITHOUT_PREVIEW or not path.exists() or is_data_folder(path):
            self._session.open_cases(path)
        else:
            self._preview(OpenRequest(path, ReadOptions()))

    def _preview(self, request: OpenRequest, question: NeedsChoice | None = None) -> None:
        from casescope_app.dialogs.import_preview import ImportPreview

        dialog = ImportPreview(request.path, request.options or ReadOptions(), self._window)
        dialog.setProperty("path", str(request.path))
        dialog.accepted.connect(self._open_previewed)
        dialog.open()
        if question is not None:
            dialog.ask(question)

    def _open_previewed(self) -> None:
        from casescope_app.dialogs.import_preview import ImportPreview

        if isinstance(dialog := self.sender(), ImportPreview):
            self._session.open_cases(Path(dialog.property("path")), dialog.options())

    def _ask_for_hints(self, source: ModelSource, question: NeedsHints) -> None:
        dialog = ModelHintsDialog(source, question, self._window)
        dialog.answered.connect(self._session.open_model)
        dialog.open()

    def _keep_report(self, case: Case | None, report: Report, new_id: str | None) -> None:
        if new_id is not None:
            self._reviewing.start_case(report, new_id)
        elif case is self._session.state.stored_case and self._session.case_index is not None:
            self._reviewing.extend_case(report, self._session.case_index)
        else:  # Another cohort finished opening behind the dialog.
            raise InputError("That case is no longer open, so the report was not added to it.")
