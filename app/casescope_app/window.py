"""The main window: it lays the parts out, and connects them."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDialog

from casescope.workspace.details import CaseDetails, case_details
from casescope_app.actions import Parts
from casescope_app.appearance import Appearance
from casescope_app.commands.cases import CaseCommands
from casescope_app.commands.files import FileCommands
from casescope_app.commands.learning import LearningCommands
from casescope_app.commands.review import ReviewCommands
from casescope_app.control.messages import Messages
from casescope_app.control.reviewing import Reviewing
from casescope_app.control.selection import Presentation
from casescope_app.control.session import Session
from casescope_app.jobs import Jobs
from casescope_app.menus import Menus
from casescope_app.preferences import Preferences
from casescope_app.tabs import Tabs
from casescope_app.top_bar import SIDE_WIDTH, TopBar
from casescope_app.views.worklist.worklist import Worklist
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import column, panel, settle_layouts, splitter
from casescope_resources import SAMPLE_CASES

_SAVE_PLACE_MS = 1000
# The open case is painted first.
_LOOK_AHEAD_MS = 60
_UNDER_MORE = ("correct", "comment", "history", "case_summary", "paste", "split")


class MainWindow(Parts):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.appearance = Appearance(preferences, self)
        self.banner = Banner()
        self.banner.setObjectName("messages")
        self.banner.setContentsMargins(12, 6, 12, 0)
        self.session = Session(preferences, Messages(self.banner), self)
        self.session.messages.hiding = self.session.state.hiding
        self.reviewing = Reviewing(self.session)
        self.files = FileCommands(self.session, self.reviewing, self)
        self.cases = CaseCommands(self.session, self)
        self.learning = LearningCommands(self.session, self)
        self.worklist = Worklist()
        self.tabs = Tabs(self.session, self.worklist)
        self.top_bar = TopBar(self.session, self.tabs.bar)
        self.commands = ReviewCommands(
            self.session, self.reviewing, self.files, self.tabs.case.sign_off, self
        )
        self.menus = Menus(self)
        self._place_timer = QTimer(self, singleShot=True, interval=_SAVE_PLACE_MS)
        self._ahead_timer = QTimer(self, singleShot=True, interval=_LOOK_AHEAD_MS)

        right = column(self.banner, (self.tabs, 1))
        self._panes = splitter("sides", Qt.Orientation.Horizontal, (self.worklist, 1), (panel(right), 1))
        self._panes.setHandleWidth(2)
        self._panes.setStretchFactor(1, 1)
        self._panes.setSizes([SIDE_WIDTH, 1])
        layout = column(self.top_bar, (self._panes, 1))
        for each in (right, layout):
            each.setSpacing(0)
        self.setCentralWidget(panel(layout))
        self.setAcceptDrops(True)
        self._connect_session()
        self._connect_views()
        self._show_title()
        self.appearance.restore()

    def is_busy(self) -> bool:
        """Some part still waits for a background job."""
        return self.reviewing.is_moving_on or Jobs(self).is_busy()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if len(paths) == 1:
            self.files.open_path(paths[0])
        else:
            self.session.messages.show(
                "Drop one file or folder at a time. A folder can hold many reports.", "warning"
            )

    def closeEvent(self, event: QCloseEvent) -> None:
        self._place_timer.stop()
        self._ahead_timer.stop()
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self.appearance.save()
        self.hide()
        Jobs(self).stop(self.session.files)  # That one still has to close the workspace.
        self.session.shutdown()

    def _connect_session(self) -> None:
        session = self.session
        session.review_opened.connect(self._show_review)
        session.review_closing.connect(self._save_place)
        session.review_closing.connect(self.tabs.case.sign_off.keep_draft)
        self.cases.about_to_regroup.connect(self.tabs.case.sign_off.keep_draft)
        session.batches_changed.connect(self._show_batches)
        session.opener.progressed.connect(self.menus.refresh)
        session.case_chosen.connect(self._show_case)
        session.cases_changed.connect(self._show_changes)
        session.state.changed.connect(self._show_selection)
        session.host.changed.connect(self.menus.refresh)
        self.reviewing.accepted.connect(self._go_on)
        session.kept.connect(self._show_title)
        self._place_timer.timeout.connect(self._save_place)
        self._ahead_timer.timeout.connect(self._look_ahead)

    def _connect_views(self) -> None:
        sign_off = self.tabs.case.sign_off
        sign_off.accept_requested.connect(self.reviewing.accept)
        sign_off.keep_requested.connect(self.menus.action("keep").trigger)
        sign_off.take_requested.connect(self.reviewing.take_suggestions)
        sign_off.flag_requested.connect(self.reviewing.toggle_flag)
        sign_off.correction_entered.connect(self.reviewing.correct)
        sign_off.comment_entered.connect(self.reviewing.comment)
        sign_off.more.addActions([self.menus.action(each) for each in _UNDER_MORE])
        case = self.tabs.case
        case.open_requested.connect(self.files.ask_for_reports)
        case.split_off_requested.connect(self.menus.action("split_off").trigger)
        case.values.drawn.connect(self.reviewing.note_case_drawn)
        case.replaced_reports_wanted.connect(self.cases.show_replaced)
        case.supersede_requested.connect(self.cases.supersede)
        self.tabs.currentChanged.connect(self.menus.refresh)
        self.tabs.view_built.connect(self.appearance.restore_view)
        self.tabs.research_wanted.connect(self._choose_arrangement)
        self.worklist.case_chosen.connect(self.session.choose_case)
        self.worklist.failed.connect(self.session.messages.show_error)
        self.top_bar.card_requested.connect(self.menus.action("model_card").trigger)
        self.top_bar.arrangement.chosen.connect(self._choose_arrangement)
        self.appearance.presentation_changed.connect(self._present)

    def _choose_arrangement(self, for_research: bool = True) -> None:
        self.appearance.present(for_research=for_research)

    def _present(self, chosen: Presentation) -> None:
        self.tabs.case.sign_off.keep_draft()
        self.top_bar.arrangement.offer([("Review", False), ("Research", True)], chosen.for_research)
        self.worklist.present(chosen)
        self.tabs.arrange(chosen.for_research)
        self.session.state.present(chosen)
        if chosen.hides_identifiers:
            self.session.messages.clear()
        self._show_title()
        self._show_decision()

    def _show_title(self) -> None:
        review = self.session.review
        name = "" if review is None else review.path.name if review.path else review.name
        name = "Fictional sample cases" if name == SAMPLE_CASES.name else name
        is_named = name and not self.appearance.presentation.hides_identifiers
        self.setWindowTitle(f"{name} – CaseScope" if is_named else "CaseScope")

    def _show_review(self) -> None:
        self.tabs.case.sign_off.clear()
        self.worklist.set_review(self.session.review)
        self.worklist.setFocus()
        self._show_title()

    def _show_batches(self) -> None:
        self.worklist.show_batches()
        self._show_title()

    def _show_case(self, index: int) -> None:
        self.worklist.select(index)
        review, case, found = self.session.review, self.session.state.stored_case, CaseDetails()
        if review and case:
            with self.session.messages.showing_refusals():
                found = case_details(review, case, index)
        self.tabs.case.set_case(found, self.session.preferences.text("patient_details").splitlines())
        self._show_decision()
        settle_layouts()
        self._place_timer.start()
        self._ahead_timer.start()

    def _look_ahead(self) -> None:
        worker = self.session.host.worker
        if worker.is_busy("case") or worker.is_busy("words"):
            self._ahead_timer.start()
        else:
            self.session.prepare_case(self.worklist.following)

    def _show_changes(self, indices: list[int] | None) -> None:
        self.worklist.refresh(indices)
        if indices is None or self.session.case_index in indices:
            self._show_decision()

    def _show_decision(self) -> None:
        review, index = self.session.review, self.session.case_index
        if review is not None and index is not None:
            with (
                self.session.messages.showing_refusals(),
                suppress(KeyError),
            ):  # Its batch is being taken back.
                self.tabs.case.sign_off.show_case(review, index)
                self.tabs.case.set_status(review.status(index), review.label_name)
        self.menus.refresh()

    def _show_selection(self) -> None:
        self.worklist.set_task(self.session.state.chosen_task)
        self.tabs.case.sign_off.set_task(self.session.state.selection.task)
        self.menus.refresh()

    def _go_on(self) -> None:
        if not self.worklist.select_next_to_review():
            self.session.messages.show(
                "Every listed case is reviewed.", "info", ("Export…", self.files.ask_to_export_cases)
            )

    def _save_place(self) -> None:
        self.session.save_place(worklist=self.worklist.settings())
