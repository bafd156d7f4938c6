"""Sent means written: the record of what the registry has of each case, kept in step with the files."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from casescope.errors import OutputError
from casescope.workspace import rows
from casescope.workspace.store import Workspace

WITHDRAWN, UNCONFIRMED = "", "unconfirmed"


@dataclass(frozen=True, slots=True)
class Sent:
    case_id: str
    patient_number: str
    tumour_number: str
    digest: str
    """Of its items; or `WITHDRAWN`, once a file has said so; or `UNCONFIRMED`, if it may be in a file."""

    @property
    def numbers(self) -> tuple[str, str]:
        return self.patient_number, self.tumour_number


def sent_cases(workspace: Workspace) -> dict[int, Sent]:
    """By case index, also of cases that are gone. Under negative keys are numbers that a case once had."""
    if workspace.read_only:
        raise OutputError(
            f"{workspace.database.path} is open in a window or write-protected, so what is sent could not be "
            "recorded in it. Export from the window, or close it first."
        )
    return {index: Sent(**json.loads(details)) for index, details in workspace.database.get("exported")}


@contextmanager
def recording(workspace: Workspace, earlier: Mapping[int, Sent], sent: Mapping[int, Sent]) -> Iterator[None]:
    """Around putting the files in place. After a crash in between, a case is sent again or withdrawn."""
    named = {index: each for index, each in sent.items() if each.digest != WITHDRAWN or index not in earlier}
    _put(workspace, {index: replace(each, digest=UNCONFIRMED) for index, each in named.items()})
    try:
        yield
    except BaseException:
        _put(workspace, {index: earlier.get(index) for index in named})
        raise
    _put(workspace, sent)


def _put(workspace: Workspace, sent: Mapping[int, Sent | None]) -> None:
    with workspace.database.writing():
        gone = ((index,) for index, each in sent.items() if each is None)
        workspace.database.execute_many("DELETE FROM exported WHERE case_index = ?", gone)
        workspace.database.put("exported", ((i, rows.to_json(each)) for i, each in sent.items() if each))
