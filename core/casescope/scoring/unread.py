"""No answer rests on text that was not read, and "not reportable" least of all."""

import re
from collections.abc import Mapping, Sequence

from casescope.cases import Report
from casescope.model_info import REPORTABLE_TASK
from casescope.results import NOT_READ, Answer
from casescope.scoring.answers import flagged

INCOMPLETE = "Part of this report could not be read."
ELSEWHERE = "This text only says that the report is elsewhere."
_LONGEST_POINTER = 300
_POINTER = re.compile(
    r"(?i)\b(?:see|refer to|view|available (?:in|as|under|on))\b[^.]{0,40}"
    r"\b(?:scan|attach|pdf|image|media|paper|chart|separate|outside|hard ?copy|link|portal|original)"
    r"|\b(?:report|results?|diagnosis)\b[^.]{0,20}\b(?:scanned|attached|pending|to follow|not available)\b"
    r"|^\W*(?:pending|scanned (?:report|document|image)|see (?:report|below|above|comment|note))\W*$"
)


def unread_warnings(reports: Sequence[Report], warnings: Sequence[str]) -> tuple[str, ...]:
    """The encoder's `warnings`, with what only the reader or the wording shows."""
    return tuple(
        f"{_own_warning(report)} {warning * (not report.origin.left_out)}".strip()
        for report, warning in zip(reports, warnings, strict=True)
    )


def withheld(
    answers: Sequence[Mapping[str, Answer]], unread: Sequence[bool], empty: Sequence[bool], forward_mask: bool
) -> tuple[Mapping[str, Answer], ...]:
    """Each report's answers. A cancer that was found stands, whatever else there may be."""
    found = list(answers)
    for at, each in enumerate(answers) if any(unread) else ():
        seen = slice(at + 1 if forward_mask else None)
        is_cleared = REPORTABLE_TASK in each and each[REPORTABLE_TASK].label == "no"
        if all(empty[seen]) or (is_cleared and any(unread[seen])):
            found[at] = flagged(each, NOT_READ)
    return tuple(found)


def _own_warning(report: Report) -> str:
    if report.origin.is_incomplete:
        return INCOMPLETE
    return ELSEWHERE if len(report.text) < _LONGEST_POINTER and _POINTER.search(report.text) else ""
