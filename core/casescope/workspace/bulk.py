"""Which cases may be accepted without a look, and which of them are set aside to check that."""

import math
import random
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from casescope.metrics.classification import share_estimate
from casescope.model_info import REPORTABLE_TASK
from casescope.oncology.diagnosis import in_words
from casescope.oncology.essentials import certainties
from casescope.oncology.spelling import contradicts
from casescope.progress import Progress, no_progress
from casescope.results import CaseSummary
from casescope.wording import counted
from casescope.workspace.decisions import UNDECIDED, suggestions
from casescope.workspace.listing import CaseRow, Trait
from casescope.workspace.store import Workspace, pages

SAMPLE_COMMENT = "Random check of a bulk acceptance"
_LESS_SURE = "an answer is less confident, or withheld"


@dataclass(frozen=True)
class BulkPlan:
    threshold: float
    indices: list[int] = field(repr=False)
    """The cases that qualify."""
    diagnoses: Counter[str]
    """Theirs, in words."""
    obstacles: Counter[str]
    """Why the other unreviewed cases do not."""
    reviewed: int
    corrected: int
    """Of the cases as sure as these that a reviewer signed one by one, under this model."""
    seals: dict[int, str] = field(default_factory=dict, repr=False)
    """Of those that qualify, so that none is accepted whose reports have changed since."""

    @property
    def record(self) -> str:
        if not self.reviewed:
            return (
                "No case this sure has been reviewed here yet, so it is not known how often they are wrong."
            )
        rate = share_estimate(self.corrected, self.reviewed)
        return (
            f"Of {counted(self.reviewed, 'case')} this sure that were reviewed here one by one, "
            f"{self.corrected:,} "
            f"needed a correction: {rate.value:.1%} (95% interval {rate.low:.1%} to {rate.high:.1%})."
        )

    def sample_size(self, share: float) -> int:
        return math.ceil(round(share * len(self.indices), 6))

    def sample(self, share: float) -> set[int]:
        return set(random.sample(self.indices, self.sample_size(share)))


def obstacle(row: CaseRow, threshold: float) -> str:
    """Why the case needs a reviewer, or an empty string."""
    if row.summary is None:
        return "it is not coded"
    if row.is_of_earlier_model:
        return "an earlier default model coded it"
    if row.status.questions:
        return "it is not certain whose report it holds"
    if row.status.decision != UNDECIDED:
        return "it has a flag, a correction or a comment"
    return _doubt(row.summary, threshold) or "a check fails" * bool(row.status.failed_checks)


def _doubt(summary: CaseSummary, threshold: float) -> str:
    if suggestions(summary).get(REPORTABLE_TASK) == "no":  # A missed cancer costs far more than a look.
        return "the model finds it not reportable"
    if any(not sure or sure < threshold for sure in certainties(summary.answers).values()):
        return _LESS_SURE
    return "it has a warning, or the text names another code" * bool(summary.warning)


def _record(workspace: Workspace, threshold: float, progress: Progress) -> tuple[int, int]:
    """Another model's sign-offs say nothing of this one's confidence, which may have been taught by them."""
    model, wrong = workspace.model, []
    for page in pages(workspace.indices(Trait.SIGNED_OFF)):
        progress(0, 0)
        for row in workspace.case_rows(page):
            signed, summary = row.status.decision.sign_off, row.summary
            if not (model and signed and summary) or signed.bulk_threshold is not None:
                continue
            if signed.model == model.digest and not _doubt(summary, threshold):
                answers = (
                    (task, summary.answers[task.name]) for task in model.tasks if task.name in summary.answers
                )
                values = {task.name: signed.values.get(task.name) or "-" for task in model.tasks}
                wrong.append(any(contradicts(task, answer, values[task.name]) for task, answer in answers))
    return len(wrong), sum(wrong)


def plan_bulk(workspace: Workspace, threshold: float, progress: Progress = no_progress) -> BulkPlan:
    """Changes nothing. The worklist's columns rule most cases out, so that only the rest are read."""
    unreviewed = workspace.indices(Trait.UNREVIEWED)
    with workspace.database.reading():
        is_unsure = workspace.listing.weakest()[unreviewed] < np.float32(threshold)
    obstacles = +Counter({_LESS_SURE: int(is_unsure.sum())})
    plan = BulkPlan(threshold, [], Counter(), obstacles, *_record(workspace, threshold, progress))
    candidates, done = unreviewed[~is_unsure], 0
    for page in pages(candidates):
        progress(done := done + len(page), len(candidates))
        for row in workspace.case_rows(page):
            if reason := obstacle(row, threshold):
                plan.obstacles[reason] += 1
            else:
                plan.indices.append(row.info.index)
                plan.seals[row.info.index] = row.info.seal
                plan.diagnoses[in_words(row.status.values, workspace.label_name)] += 1
    return plan
