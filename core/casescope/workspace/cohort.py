"""Figures over a workspace's whole cohort."""

import json
from collections import Counter
from dataclasses import dataclass

import numpy as np

from casescope.arrays import Floats
from casescope.evaluation import TaskEvaluation, evaluate_answers
from casescope.progress import Progress, no_progress
from casescope.results import Answer
from casescope.workspace import rows
from casescope.workspace.store import Workspace, pages


@dataclass(frozen=True)
class CohortScores:
    evaluation: TaskEvaluation
    splits: Counter[str]
    """The number of cases in each, coded or not."""


def score_cohort(
    workspace: Workspace, task: str, split: str | None, against_review: bool, progress: Progress = no_progress
) -> CohortScores:
    """One task's answers against the input's labels, or against the reviewer's values."""
    model, indices = workspace.required_model(), workspace.indices()
    decided = set(workspace.decisions) if against_review else set()
    splits: Counter[str] = Counter()
    answers: dict[int, Answer] = {}
    written: dict[int, str] = {}
    for page in pages(indices):
        progress(splits.total(), len(indices))
        heads = workspace.heads(page)
        splits.update(head.split for head in heads)
        chosen = [head.index for head in heads if split in (None, head.split)]
        labels = (
            {index: workspace.truth(index) for index in decided.intersection(chosen)}
            if against_review
            else workspace.labels(chosen)
        )
        for _, index, stored, _, _ in workspace.summary_rows(chosen, model):
            if answer := json.loads(stored).get(task):
                answers[index] = Answer(*answer)
                if label := labels.get(index, {}).get(task, "").strip():
                    written[index] = label
    return CohortScores(evaluate_answers(model.task(task), answers, written), splits)


def head_statistics(workspace: Workspace, progress: Progress = no_progress) -> tuple[Floats | None, int]:
    """The mean of `CaseSummary.head_habits` over the coded cases of several reports, and their number."""
    model = workspace.model
    with workspace.database.reading():
        indices = np.flatnonzero(workspace.listing.report_counts() > 1)
    sums, count = [], 0
    for page in pages(indices if model else []):
        progress(count, len(indices))
        stored = (rows.read_habits(row[-1]) for row in workspace.summary_rows(page, model))
        if habits := [each for each in stored if each is not None]:
            sums.append(np.sum(habits, axis=0, dtype=np.float64))
            count += len(habits)
    return (np.sum(sums, axis=0) / count if count else None), count
