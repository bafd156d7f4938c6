"""The reviewer's decisions and pasted reports, from the window to the workspace."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from itertools import count

from PySide6.QtCore import QObject, QTimer, Signal

from casescope.cases import Case, Report
from casescope.errors import InputError
from casescope.wording import counted
from casescope.workspace.bulk import BulkPlan
from casescope.workspace.decisions import suggestions
from casescope.workspace.reports import paste_report, remove_pasted_report
from casescope.workspace.review import Review
from casescope_app.control.messages import Messages
from casescope_app.control.session import Session

_GLANCE_MS = 250
_FEW_CASES = 2
_SECONDS_A_TURN = 0.03
_ENDED = object()


class Reviewing(QObject):
    accepted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._objection: tuple[Case, tuple[str, ...]] | None = None
        self._reminder = ""
        self._is_unseen = False
        self._glance = QTimer(self, singleShot=True, interval=_GLANCE_MS)
        self._steps = CommitLoop(session.messages, self)
        session.review_closing.connect(self._steps.drop)

    @property
    def can_decide(self) -> bool:
        """Not during a what-if: the codes on screen are then not the ones that would be signed off."""
        session = self._session
        is_writable = session.review and not session.review.read_only
        return bool(is_writable and not session.state.what_if and not self._steps.is_running)

    def accept(self, *, keeps_values: bool = False) -> None:
        if not (self.is_moving_on or self._needs_a_second_look(heed_checks=True)):
            self._sign_off(partial(Review.accept, keeps_values=keeps_values))

    def take_suggestions(self) -> None:
        if self.can_decide:
            self._session.messages.clear()
            self._decide(Review.take_suggestions)

    def mark_not_reportable(self, reason: str) -> None:
        if not (self.is_moving_on or self._needs_a_second_look(heed_checks=False)):
            self._sign_off(partial(Review.mark_not_reportable, reason=reason))

    def accept_in_bulk(self, review: Review, plan: BulkPlan, sample: Collection[int]) -> None:
        if review is self._session.review and self.can_decide:
            done: list[int] = []
            messages = self._session.messages

            def count_in(indices: list[int]) -> None:
                done.extend(indices)
                text = f"Accepting in bulk: {len(done):,} of {len(plan.indices):,}…"
                messages.show(text, "info", ("Stop", self._steps.stop))

            messages.clear()
            self._steps.run(
                map(count_in, review.accept_in_bulk(plan, sample)),
                partial(self._on_accepted_in_bulk, done, sample),
            )

    def _on_accepted_in_bulk(self, done: list[int], sample: Collection[int]) -> None:
        set_aside = sum(index in sample for index in done)
        self._session.after_edit(None)
        self._session.messages.show(
            f"Accepted {counted(len(done) - set_aside, 'case')} in bulk, and flagged {set_aside:,} for "
            f"checking. Undo reverses all of it."
        )

    def _sign_off(self, decide: Callable[..., None]) -> None:
        if self._decide(partial(decide, seen=self._session.state.seen)):
            before = self._session.case_index
            self.accepted.emit()
            self._is_unseen = self._session.case_index != before

    @property
    def is_moving_on(self) -> bool:
        """A second press of Accept must not sign off the next case before the reviewer can have seen it."""
        return self._is_unseen or self._glance.isActive() or self._steps.is_running

    def note_case_drawn(self) -> None:
        if self._is_unseen:
            self._is_unseen = False
            self._glance.start()

    def _needs_a_second_look(self, *, heed_checks: bool) -> bool:
        """Stops the first Accept where a quick key would sign off something that the user has not seen."""
        session, state = self._session, self._session.state
        review, index = session.review, session.case_index
        if review is None or index is None or state.case is None or not self.can_decide:
            return False
        revision, seen = review.revision, state.seen
        if not (found := review.case_rows([index], labelled=False)):
            return True  # A batch has just removed it, and another case is about to be shown.
        if found[0].status.questions and heed_checks:
            session.questions_wanted.emit()
            return True
        is_current = seen and seen.seal == found[0].info.seal and state.info == review.model
        if is_current and seen and state.prediction and seen.suggestions != suggestions(found[0].summary):
            with session.messages.showing_refusals():
                review.add_summaries([state.prediction.summary()], revision)
        objection = (state.case, review.status(index).failed_checks)
        if state.selection.report != len(state.case.reports) - 1:
            state.choose_report(len(state.case.reports) - 1)
            reason = "These are the case's answers, at its last report."
        elif heed_checks and objection[1] and objection != self._objection:
            self._objection, reason = objection, " ".join(objection[1])
        else:
            session.messages.withdraw(self._reminder)
            return False
        self._reminder = (
            f"{reason} {'Accept' if heed_checks else 'Decide'} again to sign the case off as it is."
        )
        session.messages.show(self._reminder, "warning")
        return True

    def correct(self, values: Mapping[str, str]) -> None:
        self._decide(partial(Review.enter, values=values))

    def toggle_flag(self) -> None:
        self._decide(Review.flag)

    def comment(self, text: str, index: int) -> None:
        """On that case, which need no longer be open, or exist: an undo or a batch can remove it."""
        if review := self._session.review:
            with self._session.messages.showing_refusals():
                if review.case_infos([index]):
                    review.comment(index, text)
                elif text.strip():
                    raise InputError(f"Its case was removed, so this comment is not saved: {text}")
            self._session.after_edit([index])

    def undo(self) -> None:
        self._step(redo=False)

    def redo(self) -> None:
        self._step(redo=True)

    @property
    def can_remove_report(self) -> bool:
        """Only a pasted report can be taken out, and not a case's only one."""
        case, shown = self._session.state.case, self._session.state.selection.source
        return bool(self.can_decide and case and len(case.reports) > 1 and case.reports[shown].row is None)

    def start_case(self, report: Report, case_id: str) -> None:
        """An empty id is made up. A refusal is raised, so that the caller can keep the text."""
        review = self._open_review()
        if review.find(case_id) is not None:
            raise InputError(f"There is a case {case_id} already. Open it, and add the report to it.")
        unused = (name for number in count(1) if review.find(name := f"pasted-{number}") is None)
        self.extend_case(report, case_id or next(unused))

    def extend_case(self, report: Report, case_id: str) -> None:
        """A refusal is raised, as by `start_case`."""
        review = self._open_review()
        index, position = paste_report(review, case_id, report)
        self._session.after_edit([index], index)
        if len(review.cases[index].reports) > 1:
            self._session.state.choose_source(position)

    def remove_report(self) -> None:
        session = self._session
        review = session.review
        index = session.case_index
        case = session.state.stored_case
        shown = session.state.selection.source
        if review and index is not None and case and self.can_remove_report:
            with session.messages.showing_refusals():
                remove_pasted_report(review, index, shown)
                session.after_edit([index], index)
                put_back = partial(self._put_back, review, case.id, case.reports[shown])
                session.messages.show(
                    f"Removed report {shown + 1} of {case.id}.", "info", ("Restore it", put_back)
                )

    def _put_back(self, review: Review, case_id: str, report: Report) -> None:
        if review is self._session.review:
            with self._session.messages.showing_refusals():
                self.extend_case(report, case_id)

    def _open_review(self) -> Review:
        if self._session.review is None:
            raise InputError("The cases are still being read. Try again in a moment.")
        return self._session.review

    def _step(self, redo: bool) -> None:
        if (review := self._session.review) and self.can_decide:
            touched: list[int] = []

            def count_in(indices: list[int]) -> None:
                touched.extend(indices)
                if len(touched) > _FEW_CASES:
                    self._session.messages.show(
                        f"{'Redone' if redo else 'Undone'} for {len(touched):,} cases."
                    )

            commits = review.redoing() if redo else review.undoing()
            self._steps.run(map(count_in, commits), partial(self._show_step, touched))

    def _show_step(self, touched: list[int]) -> None:
        if touched:
            self._session.after_edit(touched if len(touched) == 1 else None, touched[0])

    def _decide(self, decide: Callable[[Review, int], None]) -> bool:
        """On the open case. Returns whether it was done."""
        review, index = self._session.review, self._session.case_index
        if review is None or index is None or not self.can_decide:
            return False
        is_done = False
        with self._session.messages.showing_refusals():
            decide(review, index)
            is_done = True
        self._session.after_edit([index])
        return is_done


class CommitLoop(QObject):
    def __init__(self, messages: Messages, parent: QObject) -> None:
        super().__init__(parent)
        self._messages = messages
        self._run: tuple[Iterator[object], Callable[[], None]] | None = None
        self._timer = QTimer(self, singleShot=True, interval=1)
        self._timer.timeout.connect(self._take_turn)

    @property
    def is_running(self) -> bool:
        return self._run is not None

    def run(self, steps: Iterator[object], then: Callable[[], None]) -> None:
        """`then` is called when they end, fail or are stopped."""
        self._run = steps, then
        self._take_turn(at_least=2)  # A run of one commit ends here, however slow the disk is.

    def stop(self) -> None:
        if run := self._run:
            self.drop()
            run[1]()

    def drop(self) -> None:
        self._run = None
        self._timer.stop()

    def _take_turn(self, at_least: int = 1) -> None:
        until, has_more = time.monotonic() + _SECONDS_A_TURN, False
        try:
            with self._messages.showing_refusals():
                while self._run and not has_more and next(self._run[0], _ENDED) is not _ENDED:
                    at_least -= 1
                    has_more = at_least <= 0 and time.monotonic() > until
        finally:
            if has_more:
                self._timer.start()
            else:
                self.stop()
