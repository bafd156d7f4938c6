"""Shows where a case stands, and emits what the reviewer asks for. It changes nothing itself."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from PySide6.QtCore import QLocale, Signal
from PySide6.QtWidgets import QMenu, QSizePolicy, QStackedWidget, QWidget
from shiboken6 import isValid

from casescope.oncology.essentials import REASON
from casescope.oncology.form import DateField, ReasonField
from casescope.workspace.decisions import State
from casescope.workspace.review import Review
from casescope_app.views.sign_off.editors import CommentEditor, CorrectionEditor
from casescope_app.views.sign_off.history_dialog import HistoryDialog
from casescope_app.views.sign_off.wording import details, warnings
from casescope_app.views.what_if import CAUTION
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import column, fill, panel, row

_MARKS = {
    State.IN_DOUBT: "▲",
    State.FLAGGED: "⚑",
    State.EDITED: "✎",
    State.UNREVIEWED: "○",
    State.CORRECTED: "✓",
    State.ACCEPTED: "✓",
}


class SignOffBar(QWidget):
    """Every signal is about the case last given to `show_case`."""

    accept_requested = Signal()
    keep_requested = Signal()
    take_requested = Signal()
    """For a case that has come back: sign its values again, or replace them by the suggestions."""
    flag_requested = Signal()
    """Flag the case, or take its flag back."""
    correction_entered = Signal(object)
    """With a mapping of tasks to valid labels; an empty label leaves its task blank."""
    not_reportable_entered = Signal(str)
    """With the reason."""
    comment_entered = Signal(str, int)
    """With its case: a comment that is being typed is kept when another case is shown."""

    def __init__(self, hiding: Callable[[str], str] = str) -> None:
        super().__init__()
        self._hiding = hiding
        self._shown: tuple[Review, int] | None = None
        self._task = ""
        self._focus_before_editing: QWidget | None = None
        self.state_label = plain.heading()
        self.details_label = plain.Elided("muted")
        self.warnings = Banner(closable=False)
        self.accept_button = plain.button(
            "Accept    A", self.accept_requested.emit, "Sign off this case as shown, and move on", "primary"
        )
        self.keep_button = plain.button(
            "Keep my values    Y", self.keep_requested.emit, "Sign the case off again as it was"
        )
        purpose = "Replace the signed values by the new ones"
        self.take_button = plain.button(
            "Use the suggestions    U", self.take_requested.emit, purpose, "primary"
        )
        self.screen_button = plain.button(
            "Not reportable    N", self.begin_screening, "Sign off with a reason (1 to 5)"
        )
        self.flag_button = plain.button("", self.flag_requested.emit, "Set this case aside for a second look")
        self.more = QMenu(self)
        self.accept_button.setMinimumWidth(self.screen_button.sizeHint().width())
        self.history_dialog = HistoryDialog(self)

        self.correction = CorrectionEditor()
        self.correction.entered.connect(self._pass_on)
        self.correction.finished.connect(self.cancel_editing)
        self.correction.problem_changed.connect(self._show_warnings)
        self.correction.cancelled.connect(self.cancel_editing)
        self.comment = CommentEditor()
        self.comment.save_requested.connect(self.keep_draft)
        self.comment.cancelled.connect(self.cancel_editing)

        more = plain.tool("More: correct, comment, history", self.more, icon="dots-horizontal")
        signing = self.keep_button, self.take_button, self.accept_button
        buttons = more, self.flag_button, self.screen_button, *signing
        self._summary = panel(row(self.state_label, (self.details_label, 1), *buttons))
        self._pages = QStackedWidget()
        self._pages.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        for page in (self._summary, self.correction, self.comment):
            self._pages.addWidget(page)
        # The text lies above, so that the buttons stay under the pointer from one case to the next.
        fill(self, column(self.warnings, self._pages), 0)
        self.clear()

    @property
    def is_editing(self) -> bool:
        return self._pages.currentWidget() is not self._summary

    def show_case(self, review: Review, case_index: int) -> None:
        """Call again whenever the case changes. An open editor closes only if this is another case."""
        status, earlier = review.status(case_index), self._shown
        if earlier != (review, case_index):
            self._shown = review, case_index
            self._leave(earlier[1] if earlier and earlier[0] is review else None)
        self.state_label.setText(f"{_MARKS[status.state]} {status.state.capitalize()}")
        self.state_label.setAccessibleName(f"State: {status.state}")
        self.details_label.setText(" · ".join([*details(review, status), CAUTION]))
        self.flag_button.setText("Unflag    F" if status.decision.flagged else "Flag    F")
        self.setEnabled(True)
        self.accept_button.setEnabled(status.is_coded and not review.read_only)
        self.accept_button.setVisible(not status.disputes)
        for button in (self.keep_button, self.take_button):
            button.setVisible(bool(status.disputes))
        for button in (self.keep_button, self.take_button, self.screen_button):
            button.setEnabled(self.accept_button.isEnabled())
        self.flag_button.setEnabled(not review.read_only)
        self._show_warnings()
        if self.history_dialog.isVisible():
            self._show_events(review, case_index)

    def keep_draft(self) -> None:
        """Close the editors, and enter the comment that is being typed."""
        self._leave(self._shown[1] if self._shown else None)

    def clear(self) -> None:
        self._shown = None
        self.cancel_editing()
        self.state_label.clear()
        self.details_label.clear()
        self.warnings.clear()
        self.history_dialog.hide()
        self.setEnabled(False)

    def set_task(self, name: str) -> None:
        """The task that the Correct button starts on."""
        self._task = name

    def begin_correction(self, task: str | None = None) -> None:
        if self._shown is not None and self._shown[0].model and self.flag_button.isEnabled():
            review, case_index = self._shown
            dates = DateField([report.date for report in review.cases[case_index].reports], _is_day_first())
            self._open(self.correction)
            self.correction.begin([*review.form.fields, dates], task or self._task)

    def begin_screening(self) -> None:
        """Ask why the case is not reportable."""
        if self._shown is not None and self.screen_button.isEnabled():
            self._open(self.correction)
            self.correction.begin([ReasonField()], REASON)
            self.correction.offer()

    def begin_comment(self) -> None:
        if self._shown is not None and self.flag_button.isEnabled():
            review, case_index = self._shown
            self._open(self.comment)
            self.comment.begin(review.status(case_index).decision.comment)

    def cancel_editing(self) -> None:
        if not self.is_editing:
            return
        had_focus = self.isAncestorOf(self.window().focusWidget() or self.window())
        self.correction.popup.hide()
        self._pages.setCurrentWidget(self._summary)
        previous, self._focus_before_editing = self._focus_before_editing, None
        if had_focus and previous is not None and isValid(previous):
            previous.setFocus()
        self._show_warnings()

    def show_history(self) -> None:
        if self._shown is not None:
            self._show_events(*self._shown)
            self.history_dialog.show()
            self.history_dialog.raise_()

    def _show_events(self, review: Review, case_index: int) -> None:
        hiding = self._hiding
        events = [
            replace(each, old=hiding(each.old), new=hiding(each.new)) for each in review.history(case_index)
        ]
        self.history_dialog.set_events(hiding(f"Case: {review.cases[case_index].id}")[6:], events)

    def _open(self, editor: QWidget) -> None:
        if not self.is_editing:
            self._focus_before_editing = self.window().focusWidget()
        self._pages.setCurrentWidget(editor)

    def _pass_on(self, values: Mapping[str, str]) -> None:
        if REASON in values:
            self.not_reportable_entered.emit(values[REASON])
        else:
            self.correction_entered.emit(values)

    def _leave(self, case_index: int | None) -> None:
        has_draft = self._pages.currentWidget() is self.comment
        self.cancel_editing()
        if has_draft and case_index is not None:
            self.comment_entered.emit(self.comment.field.text(), case_index)

    def _show_warnings(self, problem: str = "") -> None:
        if problem:
            self.warnings.show_message(problem, "error")
        elif self._shown is not None:
            review, case_index = self._shown
            self.warnings.show_message(" ".join(warnings(review, review.status(case_index))), "warning")


def _is_day_first() -> bool:
    written = QLocale().dateFormat(QLocale.FormatType.ShortFormat)
    return written.find("d") < written.find("M")
