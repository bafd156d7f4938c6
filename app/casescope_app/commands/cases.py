"""The commands that change which reports make a case."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialog, QWidget

from casescope.errors import InputError
from casescope.workspace import regrouping
from casescope.workspace.decisions import PatientQuestion
from casescope.workspace.details import case_details
from casescope.workspace.regrouping import Regrouping
from casescope.workspace.review import Review, UndoEntry
from casescope_app.control.session import Session
from casescope_app.dialogs.regrouping import (
    OtherCaseDialog,
    ReplacedReportsDialog,
    SplitDialog,
    SupersedeDialog,
)
from casescope_app.dialogs.whose import WhoseDialog

Plan = Callable[[Review, int], Regrouping]
_MOVES = {"Move": ("Move the report", "Moved the report."), "Merge": ("Merge cases", "Merged the cases.")}


class CaseCommands(QObject):
    about_to_regroup = Signal()

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._state, self._window = session, session.state, window
        session.questions_wanted.connect(self.ask_whose)

    @property
    def has_several_reports(self) -> bool:
        return self._state.case is not None and len(self._state.case.reports) > 1

    @property
    def is_pasted(self) -> bool:
        return self._state.case is not None and all(report.row is None for report in self._state.case.reports)

    def ask_whose(self) -> None:
        if review := self._session.review:
            if not review.questions():
                self._session.messages.show("Every report is matched to its patient.")
                return
            hides = self._state.presentation.hides_identifiers
            dialog = WhoseDialog(review, self._session.case_index, hides, self._window)
            dialog.answered.connect(self._answer)
            dialog.open()

    def _answer(self, question: PatientQuestion, belongs_there: bool) -> None:
        self._session.messages.clear()
        self._carry_out(lambda r, _: regrouping.answer(r, question, belongs_there=belongs_there), "Settled.")

    def ask_to_split(self) -> None:
        if case := self._state.case:
            dialog = SplitDialog(case, self._state.selection.source, self._window)

            def plan(review: Review, index: int) -> Regrouping:
                same_patient = not dialog.other_patient.isChecked()
                return regrouping.split(review, index, *dialog.halves(), same_patient=same_patient)

            self._ask(dialog, plan, "Split the case. The new one is at the end of the list.")

    def split_off(self) -> None:
        found = self._state.tumours.found
        done = "The other tumour has its own case now, at the end of the list."
        self._carry_out(lambda review, index: regrouping.split_off(review, index, found, 2), done)

    def ask_to_move(self) -> None:
        shown = self._state.selection.source
        question = f"Move report {shown + 1} to which case? Its patient's later reports do not follow it."
        self._ask_for_case("Move", question, lambda r, index, to: regrouping.move(r, index, [shown], to))

    def ask_to_merge(self) -> None:
        question = "Merge this case into which case? That one keeps its id, and gains this one's decision."
        self._ask_for_case("Merge", question, regrouping.merge)

    def ask_to_supersede(self) -> None:
        if case := self._state.case:
            shown = self._state.selection.source
            dialog = SupersedeDialog(case, shown, self._window)

            def plan(review: Review, index: int) -> Regrouping:
                return regrouping.supersede(review, index, shown, dialog.successor.currentData())

            self._ask(dialog, plan, f"Report {shown + 1} is marked as superseded.")

    def supersede(self, position: int, by: int) -> None:
        plan = partial(regrouping.supersede, position=position, by=by)
        self._carry_out(plan, f"Report {position + 1} is marked as superseded.")

    def show_replaced(self) -> None:
        review, index, case = self._session.review, self._session.case_index, self._state.stored_case
        if review and index is not None and case:
            with self._session.messages.showing_refusals():
                if not (gone := case_details(review, case, index).removed):
                    self._session.messages.show("No report of this case has been replaced.")
                    return
                dialog = ReplacedReportsDialog(gone, not review.read_only, self._state.hiding, self._window)
                self._ask(
                    dialog, lambda r, i: regrouping.reinstate(r, i, dialog.chosen), "Restored the report."
                )

    def delete_pasted(self) -> None:
        self._carry_out(regrouping.delete_pasted, "Deleted the pasted case.")

    def _ask_for_case(self, verb: str, question: str, plan: Callable[[Review, int, int], Regrouping]) -> None:
        review, index = self._session.review, self._session.case_index
        if review and index is not None:
            title, done = _MOVES[verb]
            dialog = OtherCaseDialog(title, verb, question, review, index, self._window)
            self._ask(dialog, lambda r, i: plan(r, i, i if dialog.index is None else dialog.index), done)

    def _ask(self, dialog: QDialog, plan: Plan, done: str) -> None:
        asked_of = self._session.review, self._state.stored_case

        def answer() -> None:
            # A batch may have arrived while the dialog was open.
            if asked_of == (self._session.review, self._state.stored_case):
                self._carry_out(plan, done)
            else:
                self._session.messages.show(
                    "The case has changed in the meantime, so nothing was done.", "warning"
                )

        dialog.accepted.connect(answer)
        dialog.open()

    def _carry_out(self, plan: Plan, done: str) -> None:
        session, review, index = self._session, self._session.review, self._session.case_index
        if review is None or index is None or session.state.what_if:
            return
        self.about_to_regroup.emit()
        with session.messages.showing_refusals():
            change = plan(review, index)
            shown = change.apply()
            undo = partial(self._again, review, change.reverse)
            redo = partial(self._again, review, change.redo)
            review.remember(UndoEntry(undo, redo))
            self._session.after_edit(None, shown)
            session.messages.show(f"{done} Case > Undo Decision reverses this.")

    def _again(self, review: Review, write: Callable[[], int]) -> Iterator[list[int]]:
        try:
            shown = write()
        except InputError:
            review.forget_undo()
            raise
        self._session.after_edit(None, shown)
        yield [shown]
