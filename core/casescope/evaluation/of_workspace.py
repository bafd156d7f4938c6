"""Figures over a workspace's cohort, or over the part of it that a worklist's filter leaves."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from casescope.arrays import Floats
from casescope.display.result import caption_for
from casescope.evaluation.heads import HeadStatistics
from casescope.evaluation.report import Labelled, evaluate_cases
from casescope.evaluation.scores import TaskEvaluation
from casescope.evaluation.slices import slice_of
from casescope.progress import Progress, no_progress
from casescope.results import Answer
from casescope.workspace import rows
from casescope.workspace.decisions import CaseInfo
from casescope.workspace.query import Query, find_cases
from casescope.workspace.store import PAGE, Workspace, pages


@dataclass(frozen=True, eq=False)
class Subset:
    """Which cases count, and what is taken as their truth."""

    query: Query | None = None
    split: str | None = None
    against_review: bool = False
    """The reviewer's values, in place of the input's labels."""

    def pages(self, workspace: Workspace) -> tuple[int, Iterator[list[CaseInfo]]]:
        """The number of cases that the filter leaves, and their heads, of every split."""
        indices = workspace.indices() if self.query is None else find_cases(workspace, self.query).rows
        return len(indices), map(workspace.case_infos, pages(indices))

    def holds(self, head: CaseInfo) -> bool:
        return self.split in (None, head.split)

    def describe(self, *, is_filtered: bool) -> str:
        """For a caption."""
        parts = [f"split {self.split}"] * bool(self.split) + ["filtered"] * is_filtered
        parts += ["against reviewed values"] * self.against_review
        return f"({', '.join(parts)})" if parts else ""

    def labels(self, workspace: Workspace, indices: Sequence[int]) -> Mapping[int, Mapping[str, str]]:
        if not self.against_review:
            return workspace.labels(indices)
        return {row.info.index: row.status.decision.values for row in workspace.case_rows(indices)}


def filter_of(query: Query) -> Query:
    """What the user filters by. A list that a click on a number made is left out, or the numbers would go."""
    task = "" if query.confidence is None else query.task
    return replace(query, task=task, only=None, also=None, sort_by=None, descending=False)


@dataclass(frozen=True)
class CohortScores:
    evaluation: TaskEvaluation
    caption: str
    """For the scored cases."""
    spread_caption: str
    splits: Counter[str]
    """The number of cases that the filter leaves in each, coded or not."""
    is_filtered: bool
    columns: Sequence[str]
    """Of the inputs, to slice by."""
    slices: Mapping[str, TaskEvaluation]


def score_cohort(
    workspace: Workspace,
    subset: Subset,
    progress: Progress = no_progress,
    *,
    task: str,
    by: str | None = None,
) -> CohortScores:
    model, decided = workspace.required_model(), set(workspace.decisions)
    headers = {batch.number: batch.header for batch in workspace.batches()}
    splits: Counter[str] = Counter()
    total, heads_by_page = subset.pages(workspace)

    def cases() -> Iterator[Labelled]:
        for heads in heads_by_page:
            progress(splits.total(), total)
            splits.update(head.split for head in heads)
            chosen = {head.index: head for head in heads if subset.holds(head)}
            reviewed = sorted(decided.intersection(chosen))
            labels = subset.labels(workspace, reviewed if subset.against_review else list(chosen))
            standing = {row.info.index: row.status.values for row in workspace.case_rows(reviewed)}
            for _, index, stored, *_ in workspace.summary_rows(chosen):
                if answer := json.loads(stored).get(task):
                    answers = {task: _with_isolated(Answer(*answer), chosen[index])}
                    own = labels.get(index, {})
                    value = _slice_of(workspace, index, by, headers) if by and own.get(task) else ""
                    yield Labelled(index, answers, own, value, standing.get(index))

    found = evaluate_cases(model, workspace.name, cases(), by, task)
    evaluation = found.tasks[task]
    is_filtered = total < len(workspace.cases)
    which = subset.describe(is_filtered=is_filtered)
    return CohortScores(
        evaluation,
        caption_for(model.name, len(evaluation.scored), which),
        caption_for(model.name, found.cases, which),
        splits,
        is_filtered,
        list(dict.fromkeys(name for header in headers.values() for name in header if name)),
        {value: each for value, each in found.slices_of(task).items() if each.labelled},
    )


def _with_isolated(answer: Answer, case: CaseInfo) -> Answer:
    """Older workspaces do not hold it, but a case of one report is its own isolated report."""
    if answer.isolated_label is None and case.report_count == 1:
        return replace(answer, isolated_label=answer.guess, isolated_probability=answer.guess_probability)
    return answer


def _slice_of(workspace: Workspace, index: int, by: str, headers: Mapping[int, Sequence[str]]) -> str:
    stored = workspace.stored_reports(index)
    return slice_of(by, [(each.report, headers.get(each.batch or 0, ())) for each in stored])


def head_statistics(
    workspace: Workspace, subset: Subset, progress: Progress = no_progress
) -> HeadStatistics | None:
    if (model := workspace.model) is None:
        return None
    total, heads_by_page = subset.pages(workspace)

    def cases() -> Iterator[tuple[int, int, Floats | None]]:
        for done, heads in enumerate(heads_by_page):
            progress(done * PAGE, total)
            several = (each for each in heads if each.report_count > 1)
            counts = {each.index: each.report_count for each in several if subset.holds(each)}
            own = (row for row in workspace.summary_rows(list(counts)) if row[0] == model.digest)
            yield from ((row[1], counts[row[1]], rows.read_head_statistics(row[4])) for row in own)

    which = replace(subset, against_review=False).describe(is_filtered=total < len(workspace.cases))
    return HeadStatistics.of(model, cases(), which)
