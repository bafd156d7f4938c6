"""Keeps the open cohort, the model and the selected case in step with each other."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from PySide6.QtCore import QObject, Signal

from casescope.cases import Cohort
from casescope.errors import DeviceError, WorkspaceError
from casescope.model_info import STAND_IN_NOTICE, ModelInfo
from casescope.model_source import ModelSource, NeedsHints, offer_of_hints
from casescope.oncology.codes import CodeBook
from casescope.pipeline.scorer import Stages
from casescope.readers.imported import Import
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope.summaries.settings import SUMMARY_COLUMN
from casescope.wording import counted
from casescope.workspace.batches import take_back
from casescope.workspace.decisions import UNDECIDED
from casescope.workspace.failures import NotWritableError
from casescope.workspace.files import discard_leftovers
from casescope.workspace.listing import Trait
from casescope.workspace.merging import Added
from casescope.workspace.review import Review
from casescope.workspace.signing import new_reports
from casescope.workspace.store import Batch
from casescope_app.control.case_state import CaseState
from casescope_app.control.cohort_run import CohortRun
from casescope_app.control.messages import Messages
from casescope_app.control.model_host import ModelHost
from casescope_app.control.opener import Opened, Opener, OpenRequest
from casescope_app.jobs import Worker, ignore
from casescope_app.preferences import Preferences
from casescope_app.widgets.banner import Remedy
from casescope_resources import SAMPLE_CASES

if TYPE_CHECKING:
    from casescope.model import Model
Asker = Literal["nobody", "user", "workspace"]
"""Who asked for the model that was last loaded, or is loading."""


def choose_model(
    stored: ModelInfo | None, loaded: ModelInfo | None, source: ModelSource, asker: Asker, is_loading: bool
) -> Literal["use", "load", "offer", "wait"]:
    """Use the `loaded` one, which came from `source`; load the workspace's own; offer to recode; or wait.

    Only a model that the user asked for, or a newer default model, replaces the one that coded a workspace.
    """
    if asker == "user":
        return "wait" if is_loading or loaded is None else "use"
    if loaded and (stored is None or stored.digest == loaded.digest or source.succeeds(stored)):
        return "use"
    if asker == "workspace":
        return "offer" if loaded and not is_loading else "wait"
    return "wait" if is_loading and stored is None else "load"


class Session(QObject):
    review_opened = Signal()
    review_closing = Signal()
    cases_changed = Signal(object)
    """With the indices of the cases whose answers or decisions changed, or None for all."""
    batches_changed = Signal()
    kept = Signal()
    """The workspace has a file of its own now, or another."""
    case_chosen = Signal(int)
    hints_needed = Signal(object, Exception)
    """With the `ModelSource` and the `NeedsHints`."""
    import_choice_needed = Signal(object, Exception)
    """With the `OpenRequest` and the `NeedsChoice`."""
    import_details_wanted = Signal()
    questions_wanted = Signal()

    def __init__(self, preferences: Preferences, messages: Messages, parent: QObject) -> None:
        super().__init__(parent)
        self.preferences, self.messages = preferences, messages
        self.host = ModelHost(self, preferences.case_layers)
        self.files = Worker(self)
        """Opens, writes and closes files, in the order asked."""
        self.opener = Opener(self.files, preferences.workspaces, self)
        self.run = CohortRun(self.host, self)
        self.state = CaseState(self.host, self)
        self.review: Review | None = None
        self.imported: Import | None = None
        self.case_index: int | None = None
        self._awaiting_model: OpenRequest | None = None
        self._asker: Asker = "nobody"
        self._kept_at: Path | None = None
        self._opened: OpenRequest | None = None

        self.host.changed.connect(self._on_model_ready)
        self.host.load_failed.connect(self._on_model_failed)
        self.opener.opened.connect(self._on_opened)
        self.opener.failed.connect(self._on_open_failed)
        self.opener.cancelled.connect(self._after_adding)
        self.files.failed.connect(messages.show_error)
        self.run.advanced.connect(self._on_coded)
        self.host.worker.failed.connect(self._on_model_error)

    def start(
        self,
        path: Path | None = None,
        options: ReadOptions | None = None,
        model: ModelSource | None = None,
        device: str | None = None,
    ) -> None:
        """Open `path`, else the last workspace, else the sample cases."""
        folder = self.preferences.workspaces
        self.files.submit("leftovers", lambda _: discard_leftovers(folder))
        last = self.preferences.path("workspace")
        path = path or (last if last and last.exists() else SAMPLE_CASES)
        request = OpenRequest.of(path, options)
        self.host.device_request = device or "auto"
        if code_lists := self.preferences.path("code_lists"):
            self.load_codes(code_lists)
        if model is None:
            self._open(request)
        else:  # The model says how cases are grouped.
            self._awaiting_model, self._asker = request, "user"
            self.host.load(model)

    def start_on(self, model: "Model", device: str, cohort: Cohort) -> None:
        """Open a model and cases that a Python program holds."""
        self._awaiting_model = OpenRequest(Path(cohort.name), None, cohort=cohort)
        self._asker = "user"
        self.host.load_from_memory(model, device)

    def open_cases(self, path: Path, options: ReadOptions | None = None) -> None:
        """Open an input, or a workspace."""
        self.messages.clear()
        self._awaiting_model = None
        self._asker = self._asker if self.host.is_loading else "nobody"
        request = OpenRequest.of(path, options)
        review = self.review
        if request.options is None and review and review.path and review.path.resolve() == path.resolve():
            if not review.database.is_lost:
                return
            self._close_review()
            self.review_opened.emit()
        self._open(request)

    def add_reports(self, path: Path, options: ReadOptions) -> None:
        """As a batch of the open workspace."""
        if self.review:
            self.messages.clear()
            self.run.cancel()
            self._open(OpenRequest(path, options, into=self.review))

    def take_back_batch(self) -> None:
        if review := self.review:
            self.messages.clear()
            self.run.cancel()
            self.files.submit(
                "take back", partial(take_back, review), self._on_taken_back, self._on_not_taken_back
            )

    def open_model(self, source: ModelSource) -> None:
        self.messages.clear()
        self._asker = "user"
        self.host.load(source)

    def move_to(self, device: str) -> None:
        self.messages.clear()
        self.host.move_to(device)

    def load_codes(self, folder: Path) -> None:
        with self.messages.showing_refusals():
            self.state.stages = stages = Stages(codes=CodeBook.load(folder))
            self.state.forget_prepared()
            self.preferences.set("code_lists", folder.resolve())
            if self.review:
                self.review.codes = stages.codes
                self.after_edit(None, self.case_index or 0)
                self.run.renew_second_opinions(self.review, stages)

    def choose_case(self, index: int) -> None:
        """The first case stands in for one that is gone."""
        if review := self.review:
            with self.messages.showing_refusals():
                if (case := review.cases.get(index)) is None:
                    if not review.cases:  # Its only report was retracted.
                        self.case_index = None
                        self.state.open(None, None, None)
                        return
                    case = review.cases[index := next(iter(review.cases))]
                summary, decision = review.summaries.get(index), review.decisions.get(index, UNDECIDED)
                self.case_index = index
                self.state.open(case, review.model_of(index), summary, new_reports(decision, case))
                self.case_chosen.emit(index)

    def prepare_case(self, index: int | None) -> None:
        if self.review and index is not None:
            with suppress(WorkspaceError, KeyError):  # Opening it will say why.
                self.state.prepare(self.review.cases[index])

    @property
    def is_live(self) -> bool:
        """The workspace's model is loaded."""
        stored, loaded = self.review and self.review.model, self.host.info
        return bool(stored and loaded and stored.digest == loaded.digest)

    def after_edit(self, indices: list[int] | None, show: int | None = None) -> None:
        """Every change to the cases ends here. With `show`, their reports have changed too."""
        if (review := self.review) and review.path != self._kept_at:
            if self._kept_at is None:
                self.messages.show(
                    f"Each change is saved at once, with the reports, in {review.path}. File > Save "
                    "Workspace As copies it elsewhere."
                )
            self._remember_workspace()
        if show is not None:
            self.choose_case(show)
        self.cases_changed.emit(indices)
        if show is not None:
            self.resume_run()

    def resume_run(self, *, recodes: bool = False) -> None:
        is_adding = self.opener.request is not None and self.opener.request.into is not None
        if self.review and self.is_live and not is_adding:
            with self.messages.showing_refusals():
                self.run.start(self.review, self.state.stages, recodes=recodes)

    def cancel_work(self) -> None:
        if self.opener.request:
            self.opener.cancel()
        else:
            self.run.cancel()

    def save_place(self, **place: Any) -> None:
        if (review := self.review) and self.state.stored_case:
            place |= {"case": self.state.stored_case.id, "task": self.state.chosen_task}
            self.files.submit(self.files.new_channel("place"), lambda _: review.set_place(place))

    def _remember_workspace(self) -> None:
        self._kept_at = self.review.path if self.review else None
        self.kept.emit()
        if self.review and self.review.path:
            self.preferences.set("workspace", self.review.path.resolve())
            self.preferences.add_recent(self.review.path)

    def shutdown(self) -> None:
        self.opener.cancel()
        self._close_review()
        self.files.finish()

    def _open(self, request: OpenRequest) -> None:
        if (options := request.options) is not None:
            info = self.host.info  # The model says how a FrESCO data folder is grouped.
            by_tumour = info.by_tumour if info and options.by_tumour is None else options.by_tumour
            options = replace(options, labels=(SUMMARY_COLUMN,), by_tumour=by_tumour)
        self.opener.open(replace(request, options=options))

    def _close_review(self) -> None:
        self.run.cancel()
        if review := self.review:
            self.review_closing.emit()
            self.files.submit(self.files.new_channel("close"), lambda _: review.close())
        self.review = self.case_index = None
        self.state.open(None, None, None)

    def _on_added(self, opened: Opened, added: Added) -> None:
        self.imported = opened.imported
        self._after_adding()
        self._remember_workspace()
        text = self._with_notices(f"{opened.request.path.name}: {added.headline()}.")
        if opened.review.path:
            text += f" It is saved in {opened.review.path}."
        if not self._ask_whose(text):
            self._show_import(text)

    def _with_notices(self, headline: str) -> str:
        return " ".join([headline, *(self.imported.notices[:2] if self.imported else ())])

    def _show_import(self, text: str) -> None:
        details = ("Details…", self.import_details_wanted.emit)
        self.messages.show(text, "warning" if self.imported and self.imported.rows else "info", details)

    def _ask_whose(self, lead: str = "") -> bool:
        waiting = {each.case for each in self.review.questions()} if self.review else ()
        if waiting:
            text = f"{lead} For {counted(len(waiting), 'report')}, it is not certain whose it is."
            self.messages.show(
                text.lstrip(), "warning", ("Whose report is this?", self.questions_wanted.emit)
            )
        return bool(waiting)

    def _on_taken_back(self, batch: Batch) -> None:
        if self.review:
            self.review.forget_undo()
        self._after_adding()
        self.messages.show(f"Removed batch {batch.number}, {batch.name}: {counted(batch.reports, 'report')}.")

    def _on_not_taken_back(self, error: Exception) -> None:
        self._after_adding()
        self.messages.show_error(error)

    def _after_adding(self) -> None:
        """Once the file worker is done with it: a batch that failed or was cancelled is rolled back there."""
        self.files.submit("settle", ignore, self._show_batches)

    def _show_batches(self, _: object) -> None:
        if self.review:
            self.batches_changed.emit()
            self.after_edit(None, self.case_index or 0)

    def _on_opened(self, opened: Opened) -> None:
        if opened.added:
            self._on_added(opened, opened.added)
            return
        self._close_review()
        review = self.review = opened.review
        review.codes, self.imported, self._opened = self.state.stages.codes, opened.imported, opened.request
        self.review_opened.emit()
        self._announce(opened)
        self.state.choose_task(str(review.place.get("task", self.state.chosen_task)))
        self.choose_case(review.find(str(review.place.get("case", ""))) or 0)
        self._asker = "nobody" if self._asker == "workspace" else self._asker
        self._apply_model()

    def _announce(self, opened: Opened) -> None:
        self._remember_workspace()
        if opened.review.read_only:
            self.messages.show(
                "This workspace is open read-only. Save it under another name to review it.", "warning"
            )
        if opened.imported and opened.request.path != SAMPLE_CASES:
            self.preferences.add_recent(opened.request.path)
            self._show_import(self._with_notices(f"{opened.imported.name}: {opened.imported.headline()}."))
        has_skipped_rows = self._ask_whose() or (opened.imported and opened.imported.rows)
        if self._asker == "user" and not has_skipped_rows:
            self._show_model_notices()

    def _on_open_failed(self, request: OpenRequest, error: Exception) -> None:
        if request.into:
            self._after_adding()
        if isinstance(error, NeedsChoice):
            self.import_choice_needed.emit(request, error)
        elif isinstance(error, NotWritableError) and not request.read_only and request.options is None:
            self.messages.show_error(
                error, ("Open read-only", partial(self._open, replace(request, read_only=True)))
            )
        else:
            self.messages.show_error(error)
        if self.review is None and request.path != SAMPLE_CASES:
            self._open(OpenRequest.of(SAMPLE_CASES))

    def _on_model_ready(self) -> None:
        if self.host.source.path:
            self.preferences.add_recent(self.host.source.path)
        self._show_model_notices()
        self._open_awaited()
        self._apply_model()

    def _show_model_notices(self) -> None:
        info, device = self.host.info, self.host.device
        notices = [device.notice] if device and device.notice else []
        if info and self.host.source.path:
            notices += [*info.notices, *[STAND_IN_NOTICE] * info.stand_in_tokenizer]
            notices += [str(offer)] if (offer := offer_of_hints(info)) else []
        if notices:
            self.messages.show(" ".join(notices), "warning", self._offer_of_hints())

    def _offer_of_hints(self) -> Remedy | None:
        offer = self.host.info and offer_of_hints(self.host.info)
        return ("Supply it…", partial(self.hints_needed.emit, self.host.source, offer)) if offer else None

    def _on_model_failed(self, source: ModelSource, error: Exception) -> None:
        if self.host.info is not None and self._asker == "user":
            self._asker = "nobody"
        if isinstance(error, DeviceError):
            self.messages.show_error(error, ("Use the CPU", partial(self.host.load, source, "cpu")))
        elif isinstance(error, NeedsHints):
            self.messages.show_error(error, ("Supply it…", partial(self.hints_needed.emit, source, error)))
            self.hints_needed.emit(source, error)
        elif source.path and not self.is_live:
            self.messages.show_error(
                error, ("Use the default model", partial(self.open_model, ModelSource()))
            )
        else:
            self.messages.show_error(error)
        self._open_awaited()

    def _open_awaited(self) -> None:
        if self._awaiting_model:
            request, self._awaiting_model = self._awaiting_model, None
            self._open(request)

    def _apply_model(self) -> None:
        review, info = self.review, self.host.info
        if review is None:
            return
        choice = choose_model(review.model, info, self.host.source, self._asker, self.host.is_loading)
        if choice == "load":
            self._asker = "workspace"
            self.host.load(review.model_source)
        elif choice == "offer" and info and review.model:
            text = f"These stored answers are from {review.model.name}, which has changed or is not loaded."
            self.messages.show(text, "warning", (f"Recode with {info.name}", self._recode))
        elif choice == "use" and info:
            self._use_model(review, info)

    def _use_model(self, review: Review, info: ModelInfo) -> None:
        is_users, earlier, self._asker = self._asker == "user", review.model, "nobody"
        if earlier:
            self.host.cancel_loading()
        self.run.cancel()
        try:
            review.set_model(info, self.host.source)
        except WorkspaceError as error:
            self.messages.show_error(error, ("Try again", self._recode))
            return
        self.after_edit(None, self.case_index or 0)
        if count := len(review.indices(Trait.EARLIER_MODEL)):
            text = f"An earlier default model coded {counted(count, 'case')}, so their words are not shaded."
            recode = partial(self.resume_run, recodes=True)
            self.messages.show(f"{text} Recoding keeps your decisions.", "info", ("Recode", recode))
        elif is_users and earlier and earlier.digest != info.digest and review.decisions:
            self.messages.show(
                f"The cases are being coded again by {info.name}. Your decisions stand, and a filter lists "
                f"those that it disagrees with. Opening {earlier.name} again brings its answers back.",
                "warning",
            )
        self._regroup(info)

    def _recode(self) -> None:
        self._asker = "user"
        self._apply_model()

    def _regroup(self, info: ModelInfo) -> None:
        """A FrESCO data folder that was opened before its model may be grouped otherwise than in training."""
        request, review = self._opened, self.review
        case = self.state.stored_case
        if not (request and request.options and review and case and case.reports[0].tokens):
            return
        if info.by_tumour not in (None, request.options.by_tumour) and not self.opener.request:
            again = partial(self.open_cases, request.path, replace(request.options, by_tumour=info.by_tumour))
            if review.path is None and request.options.by_tumour is None:
                again()
            else:
                text = (
                    f"This model was trained on cases grouped by {'tumour' if info.by_tumour else 'patient'}."
                )
                self.messages.show(text, "warning", ("Read the folder that way", again))

    def _on_coded(self, indices: list[int] | None) -> None:
        index, model = self.case_index, self.review and self.review.model
        if index is not None and index in (indices or ()) and self.state.info != model:  # It was recoded.
            self.choose_case(index)
        self.cases_changed.emit(indices)

    def _on_model_error(self, error: Exception) -> None:
        to_cpu = ("Use the CPU", partial(self.move_to, "cpu"))
        self.messages.show_error(error, to_cpu if isinstance(error, DeviceError) else self._offer_of_hints())
