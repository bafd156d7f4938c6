"""What a reviewer does in a workspace, with undo and redo."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from casescope.model_info import REPORTABLE_TASK
from casescope.oncology.essentials import REASON
from casescope.oncology.form import Form
from casescope.workspace.bulk import SAMPLE_COMMENT, BulkPlan, obstacle
from casescope.workspace.database import Database
from casescope.workspace.decisions import UNDECIDED, Decision
from casescope.workspace.files import WorkspaceFile
from casescope.workspace.keeping import put_decisions
from casescope.workspace.listing import CaseRow
from casescope.workspace.signing import Seen, Signer, signed, with_suggestions
from casescope.workspace.store import now, pages

# A window commits on its own thread, and must answer between two commits.
_CASES_A_COMMIT = 50


class UndoEntry(NamedTuple):
    """Something that can be undone. Each function yields the cases of each of its commits."""

    undo: Callable[[], Iterator[list[int]]]
    redo: Callable[[], Iterator[list[int]]]


class Review(WorkspaceFile):
    """Only one thread may decide."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._undoable: list[UndoEntry] = []
        self._redoable: list[UndoEntry] = []
        self._form: Form | None = None

    @property
    def form(self) -> Form:
        tasks = self.required_model().tasks
        if self._form is None or self._form.tasks is not tasks or self._form.codes is not self.codes:
            self._form = Form(tasks, self.codes)
        return self._form

    def accept(self, index: int, seen: Seen | None = None, *, keeps_values: bool = False) -> None:
        """Sign the case off with its corrections and the model's other suggestions. Clears its flag.

        A case that has come back with other suggestions is refused, unless the reviewer `keeps_values`.
        """
        row = self.row(index)
        self._decide(row, "accept", self._signed(row, row.status.decision, seen, keeps_values=keeps_values))

    def mark_not_reportable(self, index: int, reason: str, seen: Seen | None = None) -> None:
        """And sign the case off."""
        row = self.row(index)
        decision = self._corrected(row, {REPORTABLE_TASK: "no", REASON: reason.strip()})
        self._decide(row, "not reportable", self._signed(row, decision, seen, keeps_values=True))

    def take_suggestions(self, index: int) -> None:
        """In place of the signed values. The case then needs a signature."""
        row = self.row(index)
        self._decide(row, "take suggestions", with_suggestions(row.status.decision, row.summary))

    def correct(self, index: int, task: str, text: str) -> None:
        """Enter a code or a name in the task's field. An empty text leaves the task blank."""
        self.enter(index, self.form.field(task).resolve(text).values if text else {task: ""})

    def enter(self, index: int, values: Mapping[str, str]) -> None:
        """Set these tasks' labels, and those that follow from them."""
        row = self.row(index)
        self._decide(row, "correct", self._corrected(row, values))

    def flag(self, index: int, flagged: bool | None = None) -> None:
        """Set the case aside for a second look, or take it back. With no `flagged`, toggle."""
        row = self.row(index)
        flagged = not row.status.decision.flagged if flagged is None else flagged
        self._decide(row, "flag" if flagged else "unflag", replace(row.status.decision, flagged=flagged))

    def comment(self, index: int, text: str) -> None:
        row = self.row(index)
        self._decide(row, "comment", replace(row.status.decision, comment=text.strip()))

    def accept_in_bulk(self, plan: BulkPlan, sample: Collection[int]) -> Iterator[list[int]]:
        """Accept the plan's cases that still qualify, and flag those of the `sample` instead.

        Yields the cases of each commit. However many there are when it ends, they are undone as one.
        """
        before: dict[int, Decision] = {}
        after: dict[int, Decision] = {}
        for page in map(self.case_rows, pages(plan.indices, _CASES_A_COMMIT)):
            decided = [
                (row, "set aside", Decision(flagged=True, comment=SAMPLE_COMMENT))
                if row.info.index in sample
                else (row, "accept in bulk", self._signed(row, UNDECIDED, threshold=plan.threshold))
                for row in page
                if not obstacle(row, plan.threshold) and row.info.seal == plan.seals[row.info.index]
            ]
            if decided:
                self._commit(decided)
                if not after:
                    self._remember_decisions(before, after)
            for row, _, decision in decided:
                before[row.info.index], after[row.info.index] = row.status.decision, decision
            yield [row.info.index for row, _, _ in decided]

    @property
    def can_undo(self) -> bool:
        return bool(self._undoable)

    @property
    def can_redo(self) -> bool:
        return bool(self._redoable)

    def undoing(self) -> Iterator[list[int]]:
        """Takes back the last entry, a commit at a time. The history records this too."""
        return _moving(self._undoable, self._redoable, lambda step: step.undo())

    def redoing(self) -> Iterator[list[int]]:
        return _moving(self._redoable, self._undoable, lambda step: step.redo())

    def remember(self, step: UndoEntry) -> None:
        """A step that has just been taken."""
        self._undoable.append(step)
        self._redoable.clear()

    def forget_undo(self) -> None:
        """After a batch is taken back, their cases may be gone."""
        self._undoable.clear()
        self._redoable.clear()

    def _corrected(self, row: CaseRow, values: Mapping[str, str]) -> Decision:
        decision = row.status.decision
        corrections = self.form.corrected(decision.corrections, row.status.values, values)
        return replace(decision, corrections=corrections)

    def _signed(
        self,
        row: CaseRow,
        decision: Decision,
        seen: Seen | None = None,
        *,
        keeps_values: bool = False,
        threshold: float | None = None,
    ) -> Decision:
        case, model = self.cases[row.info.index], self.model_of(row.info.index) or self.required_model()
        signer = Signer(self.reviewer, now(), model.digest, threshold)
        return signed(decision, case, row.info, row.summary, signer, seen, keeps_values=keeps_values)

    def _decide(self, row: CaseRow, action: str, decision: Decision) -> None:
        if decision != row.status.decision:
            self._commit([(row, action, decision)])
            self._remember_decisions({row.info.index: row.status.decision}, {row.info.index: decision})

    def _remember_decisions(self, before: Mapping[int, Decision], after: Mapping[int, Decision]) -> None:
        undo, redo = partial(self._restore, "undo", before), partial(self._restore, "redo", after)
        self.remember(UndoEntry(undo, redo))

    def _restore(self, action: str, decisions: Mapping[int, Decision]) -> Iterator[list[int]]:
        for page in pages(list(decisions), _CASES_A_COMMIT):
            self._commit([(row, action, decisions[row.info.index]) for row in self.case_rows(page)])
            yield page

    def _commit(self, decided: list[tuple[CaseRow, str, Decision]]) -> None:
        with self.database.writing():
            put_decisions(self, decided)
        self.is_scratch = False


def _moving(
    source: list[UndoEntry], target: list[UndoEntry], take: Callable[[UndoEntry], Iterator[list[int]]]
) -> Iterator[list[int]]:
    """A step that fails stays where it was."""
    for step in source[-1:]:
        yield from take(step)
        if step in source:  # The steps may have been forgotten between two commits.
            source.remove(step)
            target.append(step)
