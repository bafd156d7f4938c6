"""The review of one cohort: the model's answers as they arrive, and the reviewer's decisions."""

import getpass
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from casescope.cases import Case, Cohort
from casescope.errors import InputError, WorkspaceError
from casescope.model_info import ModelInfo
from casescope.oncology.checks import failed_checks
from casescope.oncology.choices import Choices
from casescope.oncology.codes import CodeBook
from casescope.progress import Progress, no_progress
from casescope.results import CaseSummary
from casescope.review.decisions import (
    UNDECIDED,
    CaseStatus,
    Decision,
    Event,
    SignOff,
    changes,
    doubts,
    fingerprint,
    state_of,
    suggestions,
)
from casescope.review.workspace import Contents, Workspace


class _Step(NamedTuple):
    case_index: int
    before: Decision
    after: Decision


class Review:
    """Cases are known by their index, which never changes. Any one thread at a time may use a review.

    A review starts in memory. Before it takes its first decision or case, it creates a workspace at
    `new_workspace_path()`. From then on, a decision that returns has been committed, and one that raises
    WorkspaceError has changed nothing. The model's answers are committed about once a second.
    """

    def __init__(self, cohort: Cohort, new_workspace_path: Callable[[], Path] | None = None) -> None:
        self.codes = CodeBook()
        self.reviewer = _login_name()
        self._contents = Contents(cohort)
        self._new_workspace_path = new_workspace_path
        self._workspace: Workspace | None = None
        self._indices = {case.id: index for index, case in enumerate(cohort)}
        self._undoable: list[_Step] = []
        self._redoable: list[_Step] = []

    @classmethod
    def open(cls, path: Path, progress: Progress = no_progress, *, read_only: bool = False) -> "Review":
        """Reopen a workspace; no model is needed. After a NotWritableError, `read_only` will still work."""
        workspace = Workspace(path, read_only=read_only)
        with ExitStack() as on_failure:
            on_failure.callback(workspace.close)
            contents = workspace.read(progress)
            on_failure.pop_all()
        review = cls(contents.cohort)
        review._contents, review._workspace = contents, workspace
        return review

    @classmethod
    def resume_or_create(cls, path: Path, cohort: Cohort) -> "Review":
        """The workspace at `path` if it holds this cohort; else a new one, unless decisions would be lost."""
        if path.is_file() and path.stat().st_size:
            review = cls.open(path)
            if review.cases == cohort.cases and all(
                fingerprint(ours) == fingerprint(theirs)
                for ours, theirs in zip(review.cases, cohort, strict=True)
            ):
                return review
            review.close()
        review = cls(cohort)
        review.save_as(path)
        return review

    def save_as(self, path: Path, progress: Progress = no_progress) -> None:
        """Write everything to `path` and go on there. Works from memory, so even if the old file is lost."""
        if self.path and self.path.exists() and path.exists() and path.samefile(self.path):
            self.set_place(self.place)
            return
        workspace = Workspace.create(path, self._contents, progress)
        self.close()
        self._workspace = workspace

    def close(self) -> None:
        if self._workspace is not None:
            self._workspace.close()

    # What there is to read.

    @property
    def path(self) -> Path | None:
        return self._workspace.path if self._workspace else None

    @property
    def read_only(self) -> bool:
        return self._workspace is not None and self._workspace.read_only

    @property
    def cohort(self) -> Cohort:
        return self._contents.cohort

    @property
    def cases(self) -> tuple[Case, ...]:
        return self._contents.cohort.cases

    @property
    def model(self) -> ModelInfo | None:
        return self._contents.model

    @property
    def model_path(self) -> Path | None:
        """None for the default model."""
        return self._contents.model_path

    @property
    def summaries(self) -> Mapping[int, CaseSummary]:
        """The current model's answers, for the cases that it has coded."""
        return self._contents.summaries

    @property
    def decisions(self) -> Mapping[int, Decision]:
        return self._contents.decisions

    @property
    def place(self) -> Mapping[str, Any]:
        """Where the user was: whatever the window last gave to `set_place`."""
        return self._contents.place

    def index_of(self, case_id: str) -> int:
        if case_id not in self._indices:
            raise InputError(f"{self.cohort.name} has no case with the id {case_id!r}.")
        return self._indices[case_id]

    def pending(self) -> list[Case]:
        """The cases that the current model has yet to code."""
        return [case for index, case in enumerate(self.cases) if index not in self.summaries]

    def status(self, index: int) -> CaseStatus:
        decision, summary = self.decisions.get(index, UNDECIDED), self.summaries.get(index)
        in_doubt = doubts(decision, self.cases[index], summary)
        values = decision.values if decision.sign_off else suggestions(summary) | decision.values
        state = state_of(decision, in_doubt=bool(in_doubt))
        return CaseStatus(state, decision, values, in_doubt, failed_checks(values, self.codes), bool(summary))

    def truth(self, index: int) -> dict[str, str]:
        """The labels that the reviewer accepted or entered.

        Those in doubt count: leaving them out would hide exactly the cases on which a new model disagrees.
        """
        return {task: label for task, label in self.decisions.get(index, UNDECIDED).values.items() if label}

    def history(self, index: int | None = None) -> Sequence[Event]:
        """Oldest first, for one case or for all."""
        events = self._contents.history
        return events if index is None else [each for each in events if each.case_id == self.cases[index].id]

    def label_name(self, task: str, label: str) -> str:
        """The name that the model or a loaded list gives to a label, or an empty string."""
        tasks = self.model.tasks if self.model else ()
        own = next((each.label_names.get(label) for each in tasks if each.name == task), None)
        return own or self.codes.name(task, label)

    def choices(self, task: str) -> Choices:
        return Choices(self._required_model().task(task), self.codes)

    # What the model and the window add.

    def set_model(self, model: ModelInfo, path: Path | None = None) -> None:
        """Decisions stay. Answers that the workspace holds from this model are used again.

        The model is taken even if saving it raises.
        """
        path = path and path.resolve()
        summaries = self._contents.summaries
        if self.model is None or self.model.digest != model.digest:
            summaries = self._workspace.read_summaries(model.digest, self.cases) if self._workspace else {}
        self._contents.model, self._contents.model_path, self._contents.summaries = model, path, summaries
        if self._workspace and not self.read_only:
            self._workspace.save_model(model, path)

    def add_summaries(self, summaries: Iterable[CaseSummary]) -> list[int]:
        """Take the current model's answers, and return their cases' indices.

        They stay in memory even if saving them raises. One that predates an added report is dropped.
        """
        digest = self._required_model().digest
        by_index = {self.index_of(summary.case_id): summary for summary in summaries}
        fresh = {i: each for i, each in by_index.items() if each.report_count == len(self.cases[i].reports)}
        self._contents.summaries.update(fresh)
        if self._workspace and not self.read_only:
            self._workspace.queue_summaries(digest, fresh)
            if len(self.summaries) == len(self.cases):
                self._workspace.save_queued_summaries()
        return list(fresh)

    def put_case(self, case: Case) -> int:
        """Replace the case with this id, or add it at the end. It is then pending. Returns its index."""
        index = self._indices.get(case.id, len(self.cases))
        before = len(self.cases[index].reports) if case.id in self._indices else 0
        event = self._event(case.id, "change reports", "reports", str(before), str(len(case.reports)))
        self._required_workspace().save_case(index, case, [event])
        self._contents.cohort = replace(
            self.cohort, cases=(*self.cases[:index], case, *self.cases[index + 1 :])
        )
        self._contents.summaries.pop(index, None)
        self._contents.history.append(event)
        self._indices[case.id] = index
        return index

    def set_place(self, place: Mapping[str, Any]) -> None:
        """Keep a small JSON object that says where the user is. This creates no workspace."""
        self._contents.place = dict(place)
        if self._workspace and not self.read_only:
            self._workspace.save_place(place)

    # What the reviewer does.

    def accept(self, index: int) -> None:
        """Sign the case off with its corrections and the model's other suggestions. Clears its flag."""
        case, summary = self.cases[index], self.summaries.get(index)
        if summary is None:
            raise InputError(f"The model has not coded case {case.id} yet, so there is nothing to accept.")
        decision = self.decisions.get(index, UNDECIDED)
        # What was accepted for a task that the current model lacks is kept.
        seen = {**(decision.sign_off.suggestions if decision.sign_off else {}), **suggestions(summary)}
        if self.status(index).state.is_signed_off and {**seen, **decision.corrections} == decision.values:
            return
        digest = self._required_model().digest
        sign_off = SignOff(self.reviewer, _now(), seen, fingerprint(case), len(case.reports), digest)
        self._decide(index, "accept", replace(decision, sign_off=sign_off, flagged=False))

    def correct(self, index: int, task: str, label: str) -> None:
        """Set one task's label, given as a code or a name. An empty one leaves the task blank."""
        choices = self.choices(task)
        decision = self.decisions.get(index, UNDECIDED)
        corrections = {**decision.corrections, task: choices.resolve(label) if label else ""}
        self._decide(index, "correct", replace(decision, corrections=corrections))

    def flag(self, index: int, flagged: bool | None = None) -> None:
        """Set the case aside for a second look, or take it back. With no `flagged`, toggle."""
        decision = self.decisions.get(index, UNDECIDED)
        flagged = not decision.flagged if flagged is None else flagged
        self._decide(index, "flag" if flagged else "unflag", replace(decision, flagged=flagged))

    def comment(self, index: int, text: str) -> None:
        self._decide(index, "comment", replace(self.decisions.get(index, UNDECIDED), comment=text.strip()))

    @property
    def can_undo(self) -> bool:
        return bool(self._undoable)

    @property
    def can_redo(self) -> bool:
        return bool(self._redoable)

    def undo(self) -> int | None:
        """Take back the last decision, and return its case's index. The history records this too."""
        if not self._undoable:
            return None
        step = self._undoable[-1]
        self._commit(step.case_index, "undo", step.before)
        self._redoable.append(self._undoable.pop())
        return step.case_index

    def redo(self) -> int | None:
        if not self._redoable:
            return None
        step = self._redoable[-1]
        self._commit(step.case_index, "redo", step.after)
        self._undoable.append(self._redoable.pop())
        return step.case_index

    def _decide(self, index: int, action: str, decision: Decision) -> None:
        before = self.decisions.get(index, UNDECIDED)
        if decision != before:
            self._commit(index, action, decision)
            self._undoable.append(_Step(index, before, decision))
            self._redoable.clear()

    def _commit(self, index: int, action: str, decision: Decision) -> None:
        case, summary = self.cases[index], self.summaries.get(index)
        answers = summary.answers if summary else {}
        events = []
        for subject, old, new in changes(self.decisions.get(index, UNDECIDED), decision, case, summary):
            event = self._event(case.id, action, subject, old, new)
            if (answer := answers.get(subject)) and not answer.flag:
                event = replace(event, suggestion=answer.label, probability=float(answer.probability))
            events.append(event)
        self._required_workspace().save_decision(index, decision, events)
        self._contents.decisions[index] = decision
        self._contents.history += events

    def _event(self, case_id: str, action: str, subject: str, old: str, new: str) -> Event:
        digest = self.model.digest if self.model else ""
        return Event(_now(), self.reviewer, case_id, action, subject, old, new, "", None, digest)

    def _required_model(self) -> ModelInfo:
        if self.model is None:
            raise InputError(f"No model has been run on {self.cohort.name} yet.")
        return self.model

    def _required_workspace(self) -> Workspace:
        if self._workspace is None:
            if self._new_workspace_path is None:
                raise WorkspaceError(f"Save {self.cohort.name} as a workspace before you change it.")
            try:
                path = self._new_workspace_path()
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise WorkspaceError(
                    f"Cannot create {error.filename}: {error.strerror}. Save the workspace somewhere else."
                ) from error
            self._workspace = Workspace.create(path, self._contents)
        return self._workspace


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # A user id with no name, as in some containers.
        return "unknown"
