"""Which case of a workspace a batch's reports belong to, and which of them it has already."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import eq

from casescope.cases import Case, Report
from casescope.errors import InputError
from casescope.readers.imported import counted
from casescope.readers.options import NeedsChoice
from casescope.workspace import rows
from casescope.workspace.choices import with_other_date
from casescope.workspace.decisions import fingerprint
from casescope.workspace.reports import Change, in_order, unused_id, write_changes
from casescope.workspace.store import Batch, StoredReport, Workspace


@dataclass
class Added:
    batch: int | None = None
    """None if every report was there already."""
    reports: int = 0
    already_there: int = 0
    new_cases: int = 0
    extended_cases: int = 0

    def headline(self) -> str:
        there = f"{counted(self.already_there, 'report')} already there"
        if self.batch is None:
            return f"Nothing new: {there}"
        kinds = (self.new_cases, "new case"), (self.extended_cases, "earlier case")
        cases = " and ".join(counted(count, kind) for count, kind in kinds if count)
        return f"Batch {self.batch} adds {counted(self.reports, 'report')} to {cases}" + (
            f"; {there}" if self.already_there else ""
        )


class Merger:
    def __init__(self, workspace: Workspace, batch: Batch, *, is_first: bool) -> None:
        self._workspace, self._batch, self._is_first = workspace, batch, is_first
        self._first_new_case: int = workspace.setting("next_case") or 0
        self._guessed = {each.number for each in workspace.batches() if each.guessed_day_first is not None}
        self._matched: set[int] = set()
        self.added = Added()

    def add(self, cases: Sequence[Case]) -> None:
        workspace, changes, events = self._workspace, [], []
        new_ids: set[str] = set()
        for case in cases:
            index = None if self._is_first else self._find(case)
            earlier = [] if index is None else workspace.stored_reports(index)
            new = list(_new_reports(case, earlier, self._batch.number))
            self.added.reports += len(new)
            self.added.already_there += len(case.reports) - len(new)
            if index is None:
                self.added.new_cases += 1
                changes.append(Change(None, case if self._is_first else self._renamed(case, new_ids), new))
            elif new:
                self.added.extended_cases += 1
                stored = workspace.cases[index]
                if case.split == "train" or not stored.split:  # As within one input.
                    stored = replace(stored, split=case.split)
                changes.append(Change(index, stored, self._ordered(stored, [*earlier, *new])))
                events.append(
                    workspace.event(
                        stored.id, "add batch", "reports", str(len(earlier)), str(len(earlier) + len(new))
                    )
                )
        write_changes(workspace, changes)
        if events:
            workspace.record(events)

    def _find(self, case: Case) -> int | None:
        """The same patient's case. An id that a reader made up, such as a row's number, shows nothing."""
        workspace, before = self._workspace, self._first_new_case
        if case.key == ():
            query = """SELECT case_index FROM cases INDEXED BY nameless_cases
                WHERE fingerprint = ? AND (key IS NULL OR key = '[]') AND case_index < ?"""
            for (index,) in workspace.database.execute(query, fingerprint(case), before):
                stored = [each.report for each in workspace.stored_reports(index)]
                if index not in self._matched and all(map(_is_same_nameless, case.reports, stored)):
                    self._matched.add(index)
                    return int(index)
            return None
        query = "SELECT case_index FROM cases WHERE key = ? AND case_index < ?"
        index = workspace.database.value(query, rows.to_json(case.key), before)
        if index is None and (index := workspace.find(case.id)) is not None:
            stored_key = workspace.heads([index])[0].key
            is_by_id = stored_key is None or (case.key is None and stored_key != "[]")
            return index if is_by_id and index < before else None
        return None if index is None else int(index)

    def _renamed(self, case: Case, new_ids: set[str]) -> Case:
        taken = set(new_ids) if case.id in new_ids else set()
        name = case.id if case.key != () else f"{case.id} (batch {self._batch.number})"
        case_id = case.id
        while case_id in new_ids or self._workspace.find(case_id) is not None:
            taken.add(case_id)
            case_id = unused_id(taken, name)
        new_ids.add(case_id)
        return replace(case, id=case_id)

    def _ordered(self, case: Case, reports: list[StoredReport]) -> list[StoredReport]:
        if len({each.report.embedding is None for each in reports}) > 1:
            raise InputError(f"Case {case.id} would mix embeddings and text. A case holds one or the other.")
        ordered = in_order(reports)
        if any(each.batch in self._guessed for each in reports):
            swapped = [with_other_date(each) if each.batch in self._guessed else each for each in reports]
            if [each.report.id for each in in_order(swapped)] != [each.report.id for each in ordered]:
                raise NeedsChoice(
                    f"The dates fit both day-first and month-first, which order case {case.id} differently "
                    f"once {self._batch.name} is added. Say which comes first.",
                    "day_first",
                )
        return ordered


def _new_reports(case: Case, earlier: Sequence[StoredReport], batch: int) -> Iterator[StoredReport]:
    unmatched, taken = [each.report for each in earlier], {each.report.id for each in earlier}
    for report in case.reports:
        twin = next((at for at, stored in enumerate(unmatched) if _is_same(report, stored)), None)
        if twin is not None:
            del unmatched[twin]
            continue
        if earlier:
            report = replace(
                report,
                id=unused_id(taken, report.id if report.origin.has_id else f"{case.id}-{len(taken) + 1}"),
            )
            taken.add(report.id)
        yield StoredReport(None, batch, report)


def _is_same(report: Report, stored: Report) -> bool:
    ours, theirs = report.origin, stored.origin
    # With no id, only the row's other cells tell two reports in the same words apart.
    has_other_cells = len(ours.cells) == len(theirs.cells) and ours.cells != theirs.cells
    if has_other_cells and not (ours.has_id and report.labels.items() <= stored.labels.items()):
        return False
    return (
        (report.text, report.date) == (stored.text, stored.date)
        and all(map(eq, ours.when, theirs.when))
        and (not ours.has_id or stored.id == report.id or stored.id.startswith(f"{report.id} ("))
        and (ours.number == theirs.number or not (ours.number and theirs.number))
        and fingerprint(Case("", (report,))) == fingerprint(Case("", (stored,)))
    )


def _is_same_nameless(report: Report, stored: Report) -> bool:
    """Two patients can have the same words, so with no id at all the row must be the same too."""
    return _is_same(report, stored) and (report.origin.has_id or report.row == stored.row)
