"""Which cases may be accepted without a look, and which of them are set aside to check that."""

import math
import random
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from casescope.oncology.diagnosis import in_words
from casescope.oncology.essentials import certainties
from casescope.progress import Progress, no_progress
from casescope.workspace.decisions import UNDECIDED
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
    seals: dict[int, str] = field(default_factory=dict, repr=False)
    """Of those that qualify, so that none is accepted whose reports have changed since."""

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
    if row.status.is_reportable is False:  # A missed cancer costs far more than a look.
        return "the model finds it not reportable"
    if any(not sure or sure < threshold for sure in certainties(row.summary.answers).values()):
        return _LESS_SURE
    if row.status.failed_checks:
        return "a check fails"
    return "it has a warning, or the text names another code" if row.summary.warning else ""


def plan_bulk(workspace: Workspace, threshold: float, progress: Progress = no_progress) -> BulkPlan:
    """Changes nothing. The worklist's columns rule most cases out, so that only the rest are read."""
    unreviewed = workspace.indices(Trait.UNREVIEWED)
    with workspace.database.reading():
        is_unsure = workspace.listing.weakest()[unreviewed] < np.float32(threshold)
    plan = BulkPlan(threshold, [], Counter(), +Counter({_LESS_SURE: int(is_unsure.sum())}))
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
