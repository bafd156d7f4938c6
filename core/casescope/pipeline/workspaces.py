"""Scoring the cases of a workspace, and storing the results."""

from collections.abc import Iterator
from dataclasses import replace

from casescope.pipeline.scorer import Executor, Scorer, Stages
from casescope.workspace.listing import Trait
from casescope.workspace.store import Workspace, pages


def score_workspace(
    scorer: Scorer, workspace: Workspace, executor: Executor, *, recodes: bool = False
) -> Iterator[list[int]]:
    """The cases that wait and, if it `recodes`, those of an earlier default model.

    Yields each chunk's indices once its answers are stored. It ends early if the reports or the model change.
    """
    revision = workspace.revision
    if workspace.required_model().digest != scorer.info.digest:
        return
    indices = workspace.indices(Trait.WAITING, *[Trait.EARLIER_MODEL] * recodes)
    cases = filter(None, map(workspace.cases.get, map(int, indices)))
    for results in executor.score(scorer, cases, len(indices)):
        if workspace.revision != revision:
            return
        yield workspace.add_results(results, revision)
    workspace.database.commit()


def renew_second_opinions(stages: Stages, workspace: Workspace) -> Iterator[list[int]]:
    """After code lists are loaded. It needs no model, and yields the cases whose opinions changed."""
    revision = workspace.revision
    for page in pages(workspace.indices(), 20):
        changed = []
        for row in workspace.case_rows(page, labelled=False):
            if row.summary and not row.is_of_earlier_model and (case := workspace.cases.get(row.info.index)):
                answers = [*({} for _ in case.reports[1:]), row.summary.answers]
                said = " ".join(map(str, stages.second_reader.opinions(case.reports, answers)[-1]))
                if said != row.summary.second_opinions:
                    changed.append(replace(row.summary, second_opinions=said))
        yield workspace.add_summaries(changed, revision)
    workspace.database.commit()


def describe_refusals(workspace: Workspace) -> str:
    """Empty if there are none."""
    refused = workspace.indices(Trait.REFUSED)
    if not len(refused):
        return ""
    first = workspace.row(int(refused[0]))
    counts = f"{len(refused):,} of {len(workspace.cases):,}"
    return f"{counts} cases could not be coded. {first.info.id}: {first.status.refusal}"
