"""The File menu's work: asking for paths, and opening, saving or exporting what they name."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from casescope.cases import Case, Report
from casescope.errors import InputError
from casescope.exports import evidence_question, export_cases, export_history
from casescope.model_source import CHECKPOINT_SUFFIXES, ModelSource, NeedsHints, settings_in_use
from casescope.output import WORKSPACE_SUFFIX
from casescope.progress import Progress
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope.results import WordEvidence
from casescope.wording import counted
from casescope.workspace.choices import remembered_options
from casescope.workspace.review import Review
from casescope.workspace.store import Batch
from casescope_app.control.case_jobs import find_evidence
from casescope_app.control.opener import OpenRequest
from casescope_app.control.reviewing import Reviewing
from casescope_app.control.session import Session
from casescope_app.dialogs.base import PathDialog
from casescope_app.dialogs.model_hints import ModelHintsDialog
from casescope_app.dialogs.pages import list_page
from casescope_app.dialogs.report_text import PasteDialog
from casescope_app.jobs import ignore
from casescope_resources import SAMPLE_CASES

_WITHOUT_PREVIEW = (WORKSPACE_SUFFIX, ".npy", ".npz")
_TABLES = ("Excel workbook (*.xlsx)", "CSV (*.csv)")


class FileCommands(QObject):
    def __init__(self, session: Session, reviewing: Reviewing, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._reviewing, self._window = session, reviewing, window
        session.hints_needed.connect(self._ask_for_hints)
        session.import_choice_needed.connect(self._preview)
        session.import_details_wanted.connect(self.show_import_summary)

    def open_path(self, path: Path) -> None:
        """Open a dropped or recent path as whatever it is."""
        files = [path]
        if path.is_dir():  # A folder of reports may well hold an archive too.
            files = [each for each in path.glob("*") if each.suffix not in (".bin", ".tar")]
        if any(file.suffix.lower() in CHECKPOINT_SUFFIXES for file in files):
            self._open_model(path)
        else:
            self._open_reports(path)

    def ask_for_reports(self) -> None:
        self._ask("Open reports or a workspace", self._open_reports).open()

    def ask_for_report_folder(self) -> None:
        self._ask("Open a folder of reports, or a FrESCO data folder", self._open_reports).for_folder().open()

    def ask_to_add_reports(self) -> None:
        self._ask("Add reports to this workspace", self.add_reports).open()

    def ask_to_add_folder(self) -> None:
        self._ask("Add a folder of reports to this workspace", self.add_reports).for_folder().open()

    def add_reports(self, path: Path) -> None:
        """A table with an earlier batch's header is read as that was. Any other input is previewed."""
        review = self._session.review
        if review is None or review.name == SAMPLE_CASES.name:  # Patients never join the fictional cases.
            self._open_reports(path)
        else:
            request = OpenRequest(path, ReadOptions(), into=review)
            self._session.files.submit(
                "recall",
                lambda _: remembered_options(review, path, ReadOptions()),
                partial(self._read, request),
            )

    def ask_to_take_back(self) -> None:
        if review := self._session.review:
            batch = review.batches()[-1]
            text = f"Remove the {counted(batch.reports, 'report')} of batch {batch.number}, {batch.name}?"
            self._session.messages.clear()
            self._session.messages.show(
                text, "warning", ("Remove the batch", partial(self._take_back, review, batch))
            )

    def _take_back(self, review: Review, batch: Batch) -> None:
        if review is self._session.review and review.batches()[-1].number == batch.number:
            self._session.take_back_batch()

    def _read(self, request: OpenRequest, options: ReadOptions | None) -> None:
        """With no `options`, the user is asked for them."""
        if options is None:
            self._preview(request)
        elif request.into is None:
            self._session.open_cases(request.path, options)
        elif request.into is self._session.review:
            self._session.add_reports(request.path, options)
        else:
            self._session.messages.show(
                "That workspace is no longer open, so nothing was added to it.", "warning"
            )

    def ask_for_model(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in CHECKPOINT_SUFFIXES)
        self._ask("Open a model", self._open_model, f"Models ({patterns})", "All files (*)").open()

    def ask_for_model_settings(self) -> None:
        if info := self._session.host.info:
            self._ask_for_hints(
                replace(self._session.host.source.settled(info), recalls=False), settings_in_use(info)
            )

    def ask_for_code_lists(self) -> None:
        self._ask("Choose the folder of SEER's lookup files", self._session.load_codes).for_folder().open()

    def ask_to_save(self) -> None:
        self._ask("Save the workspace", self.save_as, f"Workspace (*{WORKSPACE_SUFFIX})").for_saving(
            "review"
        ).open()

    def ask_to_export_cases(self) -> None:
        kinds = (*_TABLES, "NAACCR XML of the signed-off cases (*.xml)")
        self._ask("Export the cases", self.export_cases, *kinds).for_saving("cases").open()

    def ask_to_export_changes(self) -> None:
        title, kind = "Export what is new or changed since the last export", "NAACCR XML (*.xml)"
        export = partial(self.export_cases, only_changed=True)
        self._ask(title, export, kind).for_saving(f"cases-{date.today()}").open()

    def ask_to_export_history(self) -> None:
        self._ask("Export the history", self.export_history, *_TABLES).for_saving("history").open()

    def ask_to_export_pdf(self) -> None:
        if case := self._session.state.stored_case:
            name = re.sub(r"[^\w-]+", "-", case.id)
            self._ask("Export this case", self.export_pdf, "PDF (*.pdf)").for_saving(name).open()

    def ask_for_pasted_report(self) -> None:
        case = self._session.state.stored_case
        PasteDialog(
            self._window, case.id if case else None, partial(self._keep_report, self._session.review, case)
        ).open()

    def show_import_summary(self) -> None:
        from casescope_app.dialogs.import_preview import ImportSummary

        if self._session.imported:
            ImportSummary(self._session.imported, self._window).open()

    def save_as(self, path: Path) -> None:
        if review := self._session.review:
            if path.suffix.lower() != WORKSPACE_SUFFIX:
                path = path.with_name(path.name + WORKSPACE_SUFFIX)
            self._session.run.cancel()
            self.write(path, partial(review.save_as, path))
            self._session.files.submit(self._session.files.new_channel("saved"), ignore, self._after_saving)

    def _after_saving(self, _: object) -> None:
        """Whether it succeeded or not."""
        self._session.after_edit([], self._session.case_index)

    def export_cases(self, path: Path, *, only_changed: bool = False) -> None:
        if review := self._session.review:
            self.write(path, lambda _: export_cases(review, path, only_changed=only_changed, for_excel=True))

    def export_history(self, path: Path) -> None:
        if review := self._session.review:
            self.write(path, lambda _: export_history(review, path, for_excel=True))

    def export_pdf(self, path: Path) -> None:
        """With the evidence for the case's stored answer, whatever what-if or class is on screen."""
        session, state = self._session, self._session.state
        review, index, case = session.review, session.case_index, state.stored_case
        if review is None or index is None or case is None:
            return
        write = partial(self._write_pdf, review, index, path)
        question = evidence_question(review, index, state.selection.task) if state.is_live else None
        if question is None:
            write(None)
            return
        find = partial(find_evidence, case, question, None)
        session.host.submit(session.host.worker.new_channel("pdf"), find, write, session.messages.show_error)

    def _write_pdf(self, review: Review, index: int, path: Path, evidence: WordEvidence | None) -> None:
        def write(_: Progress) -> list[str]:
            from casescope.exports.pdf import write_case_pdf

            return write_case_pdf(review, index, path, evidence)

        self.write(path, write)

    def write(self, path: Path, write: Callable[[Progress], list[str] | None]) -> None:
        """In the background, after any earlier one."""
        files, messages = self._session.files, self._session.messages
        messages.clear()
        messages.show(f"Writing {path}…")
        files.submit(files.new_channel("write"), write, partial(self._on_written, path))

    def _on_written(self, path: Path, notices: list[str] | None) -> None:
        if notices:
            text = f"Wrote {path}, with {counted(len(notices), 'note')}. {notices[0]}"
            self._session.messages.show(text, "warning", ("All notes…", partial(self._show_notices, notices)))
        else:
            self._session.messages.show(f"Wrote {path}.")

    def _show_notices(self, notices: list[str]) -> None:
        list_page("Notes on the export", notices, self._window).open()

    def _ask(self, title: str, on_chosen: Callable[[Path], None], *filters: str) -> PathDialog:
        return PathDialog(title, self._window, on_chosen, *filters)

    def _open_model(self, path: Path) -> None:
        self._session.open_model(ModelSource(path, asks=True))

    def _open_reports(self, path: Path) -> None:
        from casescope.readers.fresco_folder import is_data_folder

        if path.suffix.lower() in _WITHOUT_PREVIEW or not path.exists() or is_data_folder(path):
            self._session.open_cases(path)
        else:
            self._preview(OpenRequest(path, ReadOptions()))

    def _preview(self, request: OpenRequest, question: NeedsChoice | None = None) -> None:
        from casescope_app.dialogs.import_preview import ImportPreview

        dialog = ImportPreview(request.path, request.options or ReadOptions(), self._window)
        if request.into:
            dialog.setWindowTitle(f"Add {request.path.name}")
            dialog.ok_button.setText("Add")
        dialog.accepted.connect(lambda: self._read(request, dialog.options()))
        dialog.open()
        if question is not None:
            dialog.ask(question)

    def _ask_for_hints(self, source: ModelSource, question: NeedsHints) -> None:
        dialog = ModelHintsDialog(source, question, self._window)
        dialog.answered.connect(self._session.open_model)
        dialog.open()

    def _keep_report(
        self, review: Review | None, case: Case | None, report: Report, new_id: str | None
    ) -> None:
        if new_id is not None:
            self._reviewing.start_case(report, new_id)
        elif case and review is self._session.review:
            self._reviewing.extend_case(report, case.id)
        else:  # Another cohort finished opening behind the dialog.
            raise InputError("That case is no longer open, so the report was not added to it.")
