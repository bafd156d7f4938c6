"""Nothing decided is destroyed: every decision is stored here, and a case that goes hands its own on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from casescope.errors import InputError
from casescope.workspace import rows
from casescope.workspace.decisions import UNDECIDED, Decision, Event
from casescope.workspace.listing import CaseRow
from casescope.workspace.signing import changes
from casescope.workspace.store import Workspace


def put_decisions(workspace: Workspace, decided: Iterable[tuple[CaseRow, str, Decision]]) -> None:
    """Inside a `writing` block. Whatever an action replaces goes into the history."""
    decided = list(decided)
    workspace.database.put("decisions", [rows.decision_row(row.info.index, new) for row, _, new in decided])
    workspace.record(event for each in decided for event in _events(workspace, *each))
    workspace.relist([row.info.index for row, _, _ in decided])


def let_go(workspace: Workspace, index: int, heir: int | None, *, is_wanted: bool) -> None:
    """Before a case is removed. Its decision goes to the `heir` or, if that `is_wanted`, into the history."""
    if (decision := workspace.decisions.get(index, UNDECIDED)) != UNDECIDED:
        row = workspace.row(index)
        if heir is None and not is_wanted:
            raise InputError(f"That would remove case {row.info.id}, which has a reviewer's decision.")
        decided = [(row, "remove case", UNDECIDED)]
        if heir is not None:
            joined = workspace.row(heir)
            decided.append((joined, "merge", _joined(joined.status.decision, decision, row.info.id)))
        put_decisions(workspace, decided)
    workspace.database.execute("DELETE FROM decisions WHERE case_index = ?", index)


def _joined(own: Decision, other: Decision, other_id: str) -> Decision:
    """Where both have a value, the case's own stands and its comment gives the other's."""
    if own.sign_off is None:
        own = replace(own, corrections={**other.corrections, **own.corrections}, sign_off=other.sign_off)
    kept = own.values
    lost = [f"{task} {label}" for task, label in other.values.items() if label not in ("", kept.get(task))]
    comments = own.comment, other.comment, f"Case {other_id} had {', '.join(lost)}." * bool(lost)
    comment = " | ".join(dict.fromkeys(filter(None, comments)))
    return replace(own, flagged=own.flagged or other.flagged, comment=comment)


def _events(workspace: Workspace, row: CaseRow, action: str, decision: Decision) -> Iterator[Event]:
    answers = row.summary.answers if row.summary else {}
    for subject, old, new in changes(row.status.decision, decision, row.info, row.status.questions):
        event = workspace.event(row.info.id, action, subject, old, new)
        if (answer := answers.get(subject)) and not answer.flag:
            event = replace(event, suggestion=answer.label, probability=float(answer.probability))
        yield event
