"""Which of a batch's reports a workspace has already, has had, or has in another version."""

from collections.abc import Sequence
from dataclasses import replace
from operator import eq

from casescope.cases import Report, Status, Version, fingerprint
from casescope.readers.patients import conflict
from casescope.readers.versions import Sending, current_versions
from casescope.workspace.removed import Removed
from casescope.workspace.rows import StoredReport


def current(reports: Sequence[Report]) -> dict[int, Report]:
    """By position, those that no other of them replaces, each completed from its earlier version."""
    return {at: _as_sent(reports[at], *each) for at, each in current_versions([*map(sent, reports)]).items()}


def _as_sent(report: Report, text: str, version: Version) -> Report:
    if not report.origin.version:
        return report
    return replace(report, origin=replace(report.origin, version=version)).with_text(text)


def unmatched(reports: Sequence[Report], earlier: list[Report], gone: list[Removed]) -> list[Report]:
    """The reports that the workspace neither has nor had."""
    new = []
    for report in reports:
        twin = next((at for at, stored in enumerate(earlier) if _is_same(report, stored)), None)
        if twin is not None:
            del earlier[twin]
        elif not any(_was_removed(report, each) for each in gone):
            new.append(report)
    return new


def _was_removed(report: Report, gone: Removed) -> bool:
    """A laboratory may issue again what it had withdrawn, but it does not overrule a reviewer."""
    [stored] = gone.case.reports
    is_reissued = gone.by_batch is not None and sent(report)[1].issued > sent(stored)[1].issued > 0
    return _is_same(report, stored) and not is_reissued


def sent(report: Report) -> Sending:
    """A report that came with no version, as before format 3, can be corrected by its id."""
    named = "" if report.row is None else report.id.partition(" (")[0]
    status: Status = "preliminary" if report.title.endswith("(preliminary)") else "final"
    return report.text, report.origin.version or Version(named, status=status)


def content(stored: StoredReport) -> tuple[object, ...]:
    return stored.batch, stored.report.row, stored.report.id, stored.report.text


def successor(gone: StoredReport, new: list[StoredReport]) -> StoredReport | None:
    name, versions = sent(gone.report)[1].id, ((each, sent(each.report)[1]) for each in new)
    return next((each for each, version in versions if name in (version.id, version.replaces)), None)


def _is_same(report: Report, stored: Report) -> bool:
    ours, theirs = report.origin, stored.origin
    # With no id, only the row's other cells tell two reports in the same words apart.
    has_other_cells = len(ours.cells) == len(theirs.cells) and ours.cells != theirs.cells
    if has_other_cells and not (ours.has_id and report.labels.items() <= stored.labels.items()):
        return False
    return (
        (report.text, report.date) == (stored.text, stored.date)
        and not (ours.version and theirs.version and _differ(ours.version, theirs.version))
        and not conflict([ours.person], [theirs.person])
        and all(map(eq, ours.when, theirs.when))
        and (not ours.has_id or stored.id == report.id or stored.id.startswith(f"{report.id} ("))
        and (ours.number == theirs.number or not (ours.number and theirs.number))
        and fingerprint([report]) == fingerprint([stored.leaving_out(())])
    )


def _differ(new: Version, stored: Version) -> bool:
    is_amended = stored.details not in ("", new.details) and new.issued > stored.issued
    return new.status != stored.status or is_amended


def is_same_nameless(report: Report, stored: Report) -> bool:
    """Two patients can have the same words, so with no id at all the row must be the same too."""
    return _is_same(report, stored) and (report.origin.has_id or report.row == stored.row)
