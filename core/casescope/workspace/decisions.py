"""What a reviewer has decided about a case, kept apart from what the model suggests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from casescope.model_info import REPORTABLE_TASK
from casescope.oncology.essentials import DIAGNOSIS_DATE, REASON
from casescope.results import CaseSummary, labels_of


class State(StrEnum):
    """Where a case stands, from most work left to least."""

    IN_DOUBT = "in doubt"
    """Signed off, but its reports have changed since, or it is not settled whose they are."""
    FLAGGED = "flagged"
    EDITED = "edited"
    """Corrected, and not signed off since."""
    UNREVIEWED = "unreviewed"
    CORRECTED = "corrected"
    ACCEPTED = "accepted"

    @property
    def is_signed_off(self) -> bool:
        return self in (State.ACCEPTED, State.CORRECTED)


@dataclass(frozen=True, slots=True)
class CaseInfo:
    """What there is to know of a case without reading its reports."""

    index: int
    id: str
    key: str | None
    """JSON of `Case.key`."""
    split: str
    patient: str
    tumour: str
    report_count: int
    fingerprint: str
    seal: str
    """Of all that a sign-off rests on."""


@dataclass(frozen=True, slots=True)
class SignOff:
    """Who signed a case off, and what they saw."""

    reviewer: str
    time: str
    suggestions: Mapping[str, str] = field(hash=False)
    """Task to label; an empty label where the model made no suggestion."""
    values: Mapping[str, str] = field(hash=False)
    """With the corrections."""
    seal: str
    reports: Sequence[str] = field(hash=False)
    """The case's seal, and each report's."""
    model: str
    """The model's digest."""
    bulk_threshold: float | None = None
    """Set if nobody looked at the case: it was accepted with all whose answers were at least this sure."""
    reviews: Mapping[str, Mapping[str, str]] = field(default_factory=dict, hash=False)
    """Once a second reviewer has accepted or corrected the case: the values that each last stood for."""


@dataclass(frozen=True, slots=True)
class Decision:
    corrections: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Task to the label that the reviewer entered; an empty label leaves the task blank."""
    sign_off: SignOff | None = None
    flagged: bool = False
    comment: str = field(default="", repr=False)

    @property
    def values(self) -> dict[str, str]:
        """The reviewer's label for each task that they accepted or corrected."""
        return {**(self.sign_off.suggestions if self.sign_off else {}), **self.corrections}

    def standing(self, suggested: Mapping[str, str]) -> dict[str, str]:
        """The labels as they stand: the reviewer's, and until the case is signed the model's for the rest."""
        return self.values if self.sign_off else {**suggested, **self.corrections}

    @property
    def is_edited(self) -> bool:
        """It has values that nobody has signed."""
        if self.sign_off is None:
            return bool(self.corrections)
        return _stated(self.values) != _stated(self.sign_off.values)

    @property
    def other_reviewers(self) -> list[str]:
        """Those who reviewed the case after it was signed off."""
        signed = self.sign_off
        return [name for name in signed.reviews if name != signed.reviewer] if signed else []

    @property
    def disagreements(self) -> list[tuple[str, str, str]]:
        """(reviewer, task, their label), wherever another reviewer has since changed a value."""
        if self.sign_off is None or not self.sign_off.reviews:
            return []
        values = self.sign_off.values
        return [
            (reviewer, task, theirs.get(task, ""))
            for reviewer, theirs in self.sign_off.reviews.items()
            for task in theirs
            if task != REASON and theirs[task] != values.get(task, "")
        ]


UNDECIDED = Decision()


class PatientQuestion(NamedTuple):
    """Whose report is this? Until a reviewer has said, neither case is sent to the registry."""

    case: int
    """The index of the case in which the report waits."""
    other: int
    """Of the case in which it may belong."""
    kind: Literal["patient", "tumour", "misfiled"]
    """`case` may be the other's patient; or the other's tumour; or the laboratory has moved its report."""
    report: str
    reason: str
    batch: int

    def moved(self, source: int, target: int) -> "PatientQuestion":
        """Once one case's reports are in another."""
        case, other = (target if index == source else index for index in self[:2])
        return self._replace(case=case, other=other)


@dataclass(frozen=True, slots=True)
class Event:
    """One line of the history."""

    time: str
    """ISO 8601, in UTC."""
    reviewer: str
    case_id: str
    action: str
    subject: str
    """A task's name, or "state", "comment", "reports", "threshold" or "second_review"."""
    old: str = field(repr=False)
    new: str = field(repr=False)
    suggestion: str
    probability: float | None
    model: str


@dataclass(frozen=True, slots=True)
class CaseStatus:
    """Everything that a reviewer is told about a case."""

    state: State
    decision: Decision
    values: Mapping[str, str] = field(hash=False)
    """The labels as they stand: the reviewer's where there are any, else the model's."""
    doubts: tuple[str, ...]
    failed_checks: tuple[str, ...]
    is_coded: bool
    """The model has answered, so there is something to accept."""
    refusal: str = ""
    """Why the model could not code the case."""
    disputes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Once a signed case's reports have changed: each suggestion that differs from the signed value."""
    questions: Sequence["PatientQuestion"] = ()

    @property
    def is_reportable(self) -> bool | None:
        """None if neither the model nor a reviewer has said."""
        return {"yes": True, "no": False}.get(self.values.get(REPORTABLE_TASK, ""))

    @property
    def reviewers_disagree(self) -> bool:
        return bool(self.decision.disagreements)


def suggestions(summary: CaseSummary | None) -> dict[str, str]:
    """Each task's suggested label. A flagged answer is no suggestion, and gives an empty label."""
    return dated(labels_of(summary.answers), summary.facts) if summary else {}


def dated(labels: dict[str, str], facts: Mapping[str, str]) -> dict[str, str]:
    """Adds the date that the reports give to the diagnosis of a reportable case."""
    if DIAGNOSIS_DATE in facts and labels.get(REPORTABLE_TASK) == "yes":
        labels[DIAGNOSIS_DATE] = facts[DIAGNOSIS_DATE]
    return labels


def _stated(values: Mapping[str, str]) -> dict[str, str]:
    return {task: label for task, label in values.items() if label}
