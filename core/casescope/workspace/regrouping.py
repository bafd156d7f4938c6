"""A reviewer's changes to which reports make a case. Each is one transaction, and can be reversed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from casescope.cases import Case
from casescope.errors import InputError
from casescope.readers.imported import Ids
from casescope.results import Tumour
from casescope.text.passages import analysis_of
from casescope.workspace import removed, search
from casescope.workspace.decisions import UNDECIDED, Decision, PatientQuestion
from casescope.workspace.keeping import put_decisions
from casescope.workspace.matching import current
from casescope.workspace.removed import Removed
from casescope.workspace.reports import CaseEdit, in_order, in_place_of, put_questions, write_changes
from casescope.workspace.rows import StoredReport
from casescope.workspace.store import Workspace

_DELETE = "delete case"
_Home = tuple[str, str, bool]
"""A patient, a case that has reports of theirs, and whether their later reports follow."""


@dataclass(frozen=True)
class _State:
    """Of the cases that a change touches."""

    cases: Mapping[int, CaseEdit]
    """By index. A case that does not exist has no reports."""
    questions: Sequence[PatientQuestion]
    homes: Collection[_Home] = ()
    superseded: Sequence[Removed] = ()


@dataclass
class Regrouping:
    """Made by the functions below, which change nothing. Each method returns the case to show."""

    workspace: Workspace
    action: str
    before: _State
    after: _State
    _decisions: dict[int, Decision] = field(default_factory=dict)
    """As they were before it was applied."""

    def apply(self, action: str = "") -> int:
        self._decisions = {at: self.workspace.decisions.get(at, UNDECIDED) for at in self.before.cases}
        return self._write(action or self.action, self.before, self.after, {})

    def redo(self) -> int:
        return self.apply("redo")

    def reverse(self) -> int:
        return self._write("undo", self.after, self.before, self._decisions)

    def _write(self, action: str, old: _State, new: _State, decisions: Mapping[int, Decision]) -> int:
        workspace, database = self.workspace, self.workspace.database
        with database.writing():
            self._refuse_if_changed(old)
            database.put_settings(next_case=max(workspace.setting("next_case"), 1 + max(new.cases)))
            write_changes(workspace, [each for i, each in new.cases.items() if _differs(each, old.cases[i])])
            restored = ((row, action, decisions[row.info.index]) for row in workspace.case_rows([*decisions]))
            put_decisions(workspace, [each for each in restored if each[0].status.decision != each[2]])
            put_questions(workspace, new.questions, old.questions)
            for patient, case_id, _ in old.homes:
                database.execute("DELETE FROM homes WHERE patient = ? AND case_id = ?", patient, case_id)
            database.put("homes", new.homes)
            removed.forget(workspace, old.superseded)
            removed.keep(workspace, new.superseded)
            for i, each in new.cases.items():
                workspace.note(each.case.id, action, "reports", _ids(old.cases[i]), _ids(each))
            if self.action == _DELETE:
                search.forget_words(database)
        workspace.is_scratch = False
        return next((index for index, change in new.cases.items() if change.reports), 0)

    def _refuse_if_changed(self, old: _State) -> None:
        workspace = self.workspace
        asked = {each[:4] for each in workspace.questions(old.cases)}
        if asked != {each[:4] for each in old.questions} or any(
            _contents(workspace.stored_reports(index)) != _contents(change.reports)
            or workspace.find(change.case.id) not in (None, index)
            for index, change in old.cases.items()
        ):
            raise InputError("That cannot be undone or redone, because the case has changed in the meantime.")


def split(
    workspace: Workspace,
    index: int,
    first: Collection[int],
    second: Collection[int],
    *,
    same_patient: bool = True,
    left_out: tuple[Sequence[Iterable[int]], ...] = (),
) -> Regrouping:
    """The reports at the positions `second` become a new case. One that describes both tumours is in both.

    `left_out` has, for each of the two cases and each report, the parts that belong to the other.
    """
    case, reports = workspace.cases[index], workspace.stored_reports(index)
    if not (first and second) or {*first, *second} != set(range(len(reports))):
        raise InputError("Give each of the two cases at least one report, and each report at least one case.")
    if same_patient:
        patient = case.patient or (f"patient of {case.id}" if case.key == () else case.id)
        tumour = _next_tumour(workspace, patient)
        case = replace(case, patient=patient, tumour=case.tumour or "1")
        other = replace(case, id=workspace.unused_id(f"{patient} tumour {tumour}"), tumour=tumour)
    else:
        other_id = workspace.unused_id(case.id)
        other = replace(case, id=other_id, patient=other_id, tumour="")
    new_index = workspace.setting("next_case")
    parts = left_out or [[each.report.origin.left_out for each in reports]] * 2
    ours, theirs = (list(map(_leaving_out, reports, half)) for half in parts)
    halves = {
        index: CaseEdit(index, case, [ours[at] for at in sorted(first)]),
        new_index: CaseEdit(new_index, other, [theirs[at] for at in sorted(second)]),
    }
    plan = _plan(workspace, "split", halves)
    questions = [*plan.after.questions, *(each.moved(index, new_index) for each in plan.after.questions)]
    homes = [(name, other.id, follows) for name, follows in _patients(workspace, case).items()]
    return replace(plan, after=replace(plan.after, questions=questions, homes=homes))


def split_off(workspace: Workspace, index: int, tumours: Sequence[Tumour], number: int) -> Regrouping:
    """That tumour gets a case of its own, with only its own parts. All else stays."""
    tumour, reports = tumours[number - 1], workspace.cases[index].reports
    ours, staying = [], []
    for at, report in enumerate(reports):
        starts = {each.part.start for each in analysis_of(report).passages}
        leaving = starts.difference(tumour.left_out[at]) if at in tumour.reports else set()
        ours.append(sorted({*report.origin.left_out, *leaving}))
        staying += [at] * (not leaving or len(ours[-1]) < len(starts))
    return split(workspace, index, staying, tumour.reports, left_out=(ours, tumour.left_out))


def move(workspace: Workspace, index: int, positions: Collection[int], to: int) -> Regrouping:
    """These reports were misfiled. Their patient's later reports do not follow them."""
    return _move(workspace, index, positions, to, follows=False)


def merge(workspace: Workspace, index: int, to: int) -> Regrouping:
    """The two cases are one. The other keeps its id, and gains this one's decision and later reports."""
    return _move(workspace, index, range(len(workspace.cases[index].reports)), to, follows=True)


def answer(workspace: Workspace, question: PatientQuestion, *, belongs_there: bool) -> Regrouping:
    """Whether the report belongs to the question's other case or, if it was misfiled, to another patient."""
    if question not in workspace.questions([index := question.case]):
        raise InputError("That has been settled in the meantime.")
    if belongs_there and question.kind != "misfiled":
        return merge(workspace, index, question.other)
    case, reports = workspace.cases[index], workspace.stored_reports(index)
    gone = [each for each in reports if belongs_there and each.report.id == question.report]
    kept = [each for each in reports if each not in gone]
    if not kept and index in workspace.decisions:
        kept = [in_place_of(gone[0].report, gone[0].batch)]
    plan = _plan(workspace, "settle patient", {index: CaseEdit(index, case, kept)})
    # "None of these" answers all that was asked about this report.
    left = [each for each in plan.after.questions if (each.case, *each[2:4]) != (index, *question[2:4])]
    after = replace(plan.after, questions=left, superseded=[Removed.of(case, each, None) for each in gone])
    return replace(plan, after=after)


def supersede(workspace: Workspace, index: int, position: int, by: int) -> Regrouping:
    """The model no longer reads the report, but the workspace keeps it."""
    case, reports = workspace.cases[index], workspace.stored_reports(index)
    if position == by:
        raise InputError("A report can only be superseded by another report of its case.")
    gone = replace(Removed.of(case, reports[position], None), successor=reports[by].report.id)
    del reports[position]
    plan = _plan(workspace, "supersede", {index: CaseEdit(index, case, reports)})
    return replace(plan, after=replace(plan.after, superseded=[gone]))


def reinstate(workspace: Workspace, index: int, gone: Removed) -> Regrouping:
    reports = in_order([gone.stored, *workspace.stored_reports(index)])
    plan = _plan(workspace, "reinstate", {index: CaseEdit(index, workspace.cases[index], reports)})
    return replace(plan, before=replace(plan.before, superseded=[gone]))


def delete_pasted(workspace: Workspace, index: int) -> Regrouping:
    if any(each.batch is not None for each in workspace.stored_reports(index)):
        raise InputError("Only a case whose reports were all pasted can be deleted.")
    emptied = CaseEdit(index, workspace.cases[index], [], may_drop_decision=True)
    return _plan(workspace, _DELETE, {index: emptied})


def _leaving_out(stored: StoredReport, starts: Iterable[int]) -> StoredReport:
    return replace(stored, report=stored.report.leaving_out(starts))


def _move(workspace: Workspace, index: int, positions: Collection[int], to: int, follows: bool) -> Regrouping:
    if index == to:
        raise InputError("That is the open case. Name another one.")
    source, target = workspace.cases[index], workspace.cases[to]
    if (source.reports[0].embedding is None) != (target.reports[0].embedding is None):
        raise InputError("Only one of these two cases has report embeddings, so they cannot share reports.")
    reports, joined = workspace.stored_reports(index), workspace.stored_reports(to)
    for each in (reports[at] for at in sorted(positions)):
        twin = next((at for at, own in enumerate(joined) if _version(own) == _version(each)), None)
        if twin is None:
            joined.append(each)
        else:  # Its parts were shared out between the two cases.
            still_out = {*joined[twin].report.origin.left_out} & {*each.report.origin.left_out}
            joined[twin] = _leaving_out(joined[twin], sorted(still_out))
    joined, outdated = _latest_versions(joined, target)
    left = [each for at, each in enumerate(reports) if at not in positions]
    if "train" in (source.split, target.split):  # As within one input.
        target = replace(target, split="train")
    changes = {index: CaseEdit(index, source, left, heir=to), to: CaseEdit(to, target, in_order(joined))}
    plan = _plan(workspace, "merge" if follows else "move report", changes)
    theirs = _patients(workspace, target)
    homes = [
        (name, target.id, theirs.get(name) or (follows and followed))
        for name, followed in _patients(workspace, source).items()
    ]
    had = [(name, target.id, theirs[name]) for name, _, _ in homes if name in theirs]
    # A case that goes leaves the other what it had superseded, and what was asked of it.
    gone = [] if left else removed.find(workspace, "case_id", source.id)
    carried = [replace(each, case=replace(target, reports=each.case.reports)) for each in gone]
    asked = [each for each in plan.before.questions if each.case != index or each.kind == "misfiled"]
    moved = [each.moved(index, to) for each in asked if {*each[:2]} != {index, to}]
    after = _State(plan.after.cases, plan.after.questions if left else moved, homes, [*carried, *outdated])
    return replace(plan, before=replace(plan.before, homes=had, superseded=gone), after=after)


def _latest_versions(reports: list[StoredReport], case: Case) -> tuple[list[StoredReport], list[Removed]]:
    """A correction that waited for its patient replaces its report now. Ids become distinct."""
    versioned = [at for at, each in enumerate(reports) if each.report.origin.version]
    stands = {versioned[at]: each for at, each in current([reports[at].report for at in versioned]).items()}
    kept, outdated, ids = [], [], Ids()
    for at, each in enumerate(reports):
        if at in versioned and at not in stands:
            outdated.append(replace(Removed.of(case, each, None), successor=each.report.id))
        else:
            report = stands.get(at, each.report)
            kept.append(replace(each, report=replace(report, id=ids.new(report.id))))
    return kept, outdated


def _plan(workspace: Workspace, action: str, changes: Mapping[int, CaseEdit]) -> Regrouping:
    """Reports are stored anew each time, since a reversal cannot count on their numbers."""

    def unnumbered(change: CaseEdit) -> CaseEdit:
        return replace(change, reports=[replace(each, number=None) for each in change.reports])

    before, after = {}, {}
    for index, new in changes.items():
        case, reports = workspace.cases.get(index, new.case), workspace.stored_reports(index)
        before[index] = unnumbered(CaseEdit(index, case, reports, may_drop_decision=True))
        after[index] = unnumbered(new)
    asked = workspace.questions(changes)
    left = [each for each in asked if all(after[i].reports for i in each[:2] if i in after)]
    return Regrouping(workspace, action, _State(before, asked), _State(after, left))


def _patients(workspace: Workspace, case: Case) -> dict[str, bool]:
    """Those whose reports this case holds, as later batches know them, and whether theirs follow."""
    homes = workspace.database.get("homes", "WHERE case_id = ?", case.id)
    names = {name: bool(follows) for name, _, follows in homes}
    return names if case.key == () else names | {removed.patient_name(case): True}


def _next_tumour(workspace: Workspace, patient: str) -> str:
    with workspace.database.reading():
        query = "SELECT max(CAST(tumour AS INTEGER)) FROM cases WHERE patient = ?"
        return str(1 + max(1, workspace.database.value(query, patient) or 1))


def _differs(one: CaseEdit, other: CaseEdit) -> bool:
    left_out = ([each.report.origin.left_out for each in edit.reports] for edit in (one, other))
    return (one.case, one.reports) != (other.case, other.reports) or next(left_out) != next(left_out)


def _version(stored: StoredReport) -> tuple[object, ...]:
    report = stored.report
    return report.id, report.text, report.date, report.origin.version


def _ids(change: CaseEdit) -> str:
    return ", ".join(each.report.id for each in change.reports)


def _contents(reports: Sequence[StoredReport]) -> list[tuple[str, str, str]]:
    return [(each.report.id, each.report.date, each.report.text) for each in reports]
