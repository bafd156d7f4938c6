"""Where every case stands, as columns. A `CaseRow` for each of a million cases would take minutes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from casescope.workspace import rows, search
from casescope.workspace.decisions import UNDECIDED, Decision, State, dated
from casescope.workspace.signing import doubts, state_of
from casescope.workspace.store import Workspace, pages


class Verdict(NamedTuple):
    decision: Decision = UNDECIDED
    state: State = State.UNREVIEWED
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Overview:
    """A page of cases. Each list has an item for each of them."""

    ids: list[str]
    answers: list[dict[str, rows.BriefAnswer]]
    facts: list[dict[str, str]]
    warnings: list[str]
    """Or why the model could not code the case."""
    values: list[dict[str, str]]
    """The labels as they stand."""
    verdicts: Mapping[int, Verdict]
    """By place in the page, for the cases that have a decision."""


def decided_tasks(workspace: Workspace) -> list[str]:
    """Every task for which a reviewer has accepted or entered a value."""
    found: dict[str, str] = {}
    for page in pages(search.cases_in(workspace.database, "decisions")):
        for decision in workspace.decided(page).values():
            found |= decision.values
    return list(found)


def overview(workspace: Workspace, page: list[int]) -> Overview:
    with workspace.database.reading():
        ids = {row[0]: row[1] for row in workspace.database.of_cases("cases", page, only="case_index, id")}
        coded = {row[1]: row for row in workspace.summary_rows(page)}
        refusals, decisions = workspace.refusals(ids.keys() - coded.keys()), workspace.decided(page)
        decided, asked = workspace.case_infos(decisions), workspace.asked(decisions)
    answers, facts = rows.read_briefly([coded[index][2] if index in coded else "{}" for index in ids])
    warnings = [coded[index][3] if index in coded else refusals.get(index, "") for index in ids]
    labels = [{task: answer[0] for task, answer in each.items()} for each in answers]
    values, verdicts = list(map(dated, labels, facts)), {}
    places = {index: at for at, index in enumerate(ids)}
    for head in decided:
        at, decision = places[head.index], decisions[head.index]
        in_doubt = doubts(decision, head, asked.get(head.index, ()))
        verdicts[at] = Verdict(decision, state_of(decision, in_doubt=bool(in_doubt)), in_doubt)
        values[at] = decision.standing(values[at])
    return Overview(list(ids.values()), answers, facts, warnings, values, verdicts)
