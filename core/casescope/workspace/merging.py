"""Filing a batch's reports: each in its patient's case, in a new one, or in one where it waits."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from casescope.cases import Case, Report, Version, fingerprint
from casescope.errors import InputError
from casescope.readers.imported import Ids, Merges, add_merge, surviving
from casescope.readers.options import NeedsChoice
from casescope.readers.patients import ANOTHER_FACILITY, conflict, people
from casescope.readers.versions import is_empty_change, is_same_report
from casescope.wording import counted
from casescope.workspace import matching, removed, rows, search
from casescope.workspace.choices import with_other_date
from casescope.workspace.database import AMONG
from casescope.workspace.decisions import UNDECIDED, PatientQuestion
from casescope.workspace.details import is_telling
from casescope.workspace.identity import Whose, whose
from casescope.workspace.matching import content, sent
from casescope.workspace.removed import Removed
from casescope.workspace.reports import CaseEdit, in_order, in_place_of, put_questions, write_changes
from casescope.workspace.rows import StoredReport
from casescope.workspace.store import Batch, Workspace

_CHANGES = ("corrected", "retracted")


@dataclass
class Added:
    batch: int | None = None
    """None if every report was there already."""
    reports: int = 0
    already_there: int = 0
    new_cases: int = 0
    extended_cases: int = 0
    corrected: int = 0
    retracted: int = 0
    """Earlier reports that it replaced, and that it withdrew."""
    retractions: int = 0
    """Also those of reports that the workspace does not have."""
    merges: int = 0
    """Of patients, also of those whom the workspace does not have."""

    def headline(self) -> str:
        there = f"{counted(self.already_there, 'report')} already there"
        if self.batch is None:
            return f"Nothing new: {there}"
        kinds = (self.new_cases, "new case"), (self.extended_cases, "earlier case")
        cases = " and ".join(counted(count, kind) for count, kind in kinds if count)
        remarks = {
            f"corrects {counted(self.corrected, 'earlier report')}": self.corrected,
            f"retracts {counted(self.retracted, 'earlier report')}": self.retracted,
            f"merges {counted(self.merges, 'patient')}": self.merges,
            there: self.already_there,
        }
        added = f"Batch {self.batch} adds {counted(self.reports, 'report')}{' to ' if cases else ''}{cases}"
        return "; ".join([added, *(remark for remark, count in remarks.items() if count)])


@dataclass
class Merger:
    """Call its methods inside `writing` blocks, in the order in which they stand."""

    workspace: Workspace
    batch: Batch
    is_first: bool
    added: Added = field(default_factory=Added)

    def __post_init__(self) -> None:
        batches = self.workspace.batches()
        self._first_new_case: int = self.workspace.setting("next_case") or 0
        self._guessed = {each.number for each in batches if each.guessed_day_first is not None}
        self._merges: Merges = {}
        for old, new in (merge for each in batches for merge in each.merges):
            add_merge(self._merges, tuple(old), tuple(new))
        self._matched: set[int] = set()
        self._unapplied: list[tuple[Version, Case]] = []
        """Corrections and retractions that met no earlier report of their patient."""
        self._unwritten: dict[str, CaseEdit] = {}
        """New cases by id, to be written together, and their identifiers."""
        self._unwritten_identifiers: set[str] = set()

    def merge_patients(self, merges: Merges) -> None:
        fresh = [(old, new) for old, new in merges.items() if self._merges.get(old) != new]
        for old, new in fresh:
            add_merge(self._merges, old, new)
        self.batch, self.added.merges = replace(self.batch, merges=fresh), len(fresh)
        for old, _ in fresh:
            found = search.with_key(self.workspace.database, old)
            for index in found if old in self._merges else ():
                self._transfer(index, surviving(old, self._merges), is_one_of_several=len(found) > 1)

    def add(self, cases: Sequence[Case]) -> None:
        cases = [self._with_surviving_key(case) for case in cases]
        tokens = list(map(search.identifiers_of, cases))
        known = {token for token, _ in search.with_identifiers(self.workspace.database, set().union(*tokens))}
        for case, own in zip(cases, tokens, strict=True):
            if not own.isdisjoint(self._unwritten_identifiers):
                self._write_new_cases()
            # Most of a first batch's cases share nothing with any other, and there may be a million.
            self._file(case, Whose() if self.is_first and known.isdisjoint(own) else self._whose(case))
            known |= own
        self._write_new_cases()

    def add_retractions(self, retractions: Sequence[Case]) -> None:
        """One that names no patient withdraws the report wherever that is."""
        self.add([case for case in retractions if case.key != ()])
        nameless = {sent(case.reports[0])[1]: case for case in retractions if case.key == ()}
        for index, _, version in self._holders(nameless):
            if case := self.workspace.cases.get(index):
                self._file(replace(case, reports=nameless[version].reports), Whose(index, holders=[index]))
        # The laboratory may have misfiled the report, or two patients' reports may share a number.
        changed = {version: case for version, case in self._unapplied if is_telling(version.id)}
        for index, report, version in self._holders(changed):
            theirs = self._whose(changed[version]).holders
            if index not in theirs:
                reason = f"the laboratory has {version.status} it under another patient"
                cases = index, next(iter(theirs), index)
                question = PatientQuestion(*cases, "misfiled", report.id, reason, self.batch.number)
                put_questions(self.workspace, [question])

    def _with_surviving_key(self, case: Case) -> Case:
        key = case.key or ()
        return _under(case, surviving(key, self._merges)) if key in self._merges else case

    def _whose(self, case: Case) -> Whose:
        if case.key == () and not self.is_first and (index := self._same_nameless(case)) is not None:
            return Whose(index, holders=[index])
        return whose(self.workspace, case)

    def _file(self, case: Case, found: Whose) -> None:
        if found.unnumbered and case.key:
            for index in found.unnumbered:
                self._transfer(index, case.key)
            found = self._whose(case)
        earlier = {index: self.workspace.stored_reports(index) for index in found.holders}
        # A report that describes two tumours is in two cases, and what happens to it happens in both.
        once = {content(each): each for reports in earlier.values() for each in reports}
        replaced, new = self._settle(case, list(once.values()), {*found.holders, *found.related})
        heirs = {key: matching.successor(each, new) for key, each in once.items() if each.number in replaced}
        further = [each for each in new if each not in heirs.values()] if heirs else new
        for index, reports in earlier.items():
            self._extend(index, reports, heirs, further if index == found.home else [], case.split)
        if further and found.home is None:
            # Each report of a patient with several cases may be about another tumour.
            for reports in ([each] for each in further) if found.kind == "tumour" else [further]:
                self.added.new_cases += 1
                self._begin(case, reports, found)

    def _begin(self, case: Case, reports: list[StoredReport], found: Whose) -> int | None:
        """A new case. Returns its index, if that is known yet."""
        if not self.is_first or found != Whose():
            is_free = case.id not in self._unwritten and self.workspace.find(case.id) is None
            name = case.id if case.key != () or is_free else f"{case.id} (batch {self.batch.number})"
            case = replace(case, id=self.workspace.unused_id(name, self._unwritten))
        if found.kind == "tumour":
            case = replace(case, patient=self.workspace.cases[min(found.candidates)].patient)
        self._unwritten[case.id] = CaseEdit(None, case, reports)
        self._unwritten_identifiers |= search.identifiers_of(case)
        if not found.candidates:
            return None
        *_, index = self._write_new_cases()
        report, batch, doubts = reports[0].report.id, self.batch.number, found.candidates.items()
        asked = [PatientQuestion(index, to, found.kind, report, why, batch) for to, why in doubts]
        put_questions(self.workspace, asked)
        return index

    def _write_new_cases(self) -> list[int]:
        changes, self._unwritten, self._unwritten_identifiers = list(self._unwritten.values()), {}, set()
        return write_changes(self.workspace, changes) if changes else []

    def _transfer(self, index: int, key: tuple[str, ...], *, is_one_of_several: bool = False) -> None:
        """A whole case, to another patient id. Its reports become this batch's, so a take-back undoes it."""
        workspace, batch = self.workspace, self.batch.number
        self._write_new_cases()
        old, stored = workspace.cases[index], workspace.stored_reports(index)
        case, questions = _under(old, key), workspace.questions([index])
        found = whose(workspace, case)
        reports = [StoredReport(None, batch, each) for each in case.reports]
        if is_one_of_several:  # Its tumours stay apart.
            found = replace(found, candidates={}) if found.home is None else Whose()
        if (heir := found.home) is None:
            begun = self._begin(case, reports, found)
            heir = self._write_new_cases()[-1] if begun is None else begun
        else:
            self._write(heir, workspace.cases[heir], workspace.stored_reports(heir), reports)
        decisions = (rows.decision_row(at, workspace.decisions.get(at, UNDECIDED)) for at in (index, heir))
        self.batch = replace(
            self.batch,
            transferred={**self.batch.transferred, old.id: index},
            earlier_decisions=[*self.batch.earlier_decisions, *decisions],
            earlier_questions=[*self.batch.earlier_questions, *questions],
        )
        removed.keep(workspace, (Removed.of(old, each, batch) for each in stored))
        write_changes(workspace, [CaseEdit(index, old, [], heir)])
        put_questions(workspace, (each.moved(index, heir) for each in questions if heir not in each[:2]))
        workspace.note(workspace.cases[heir].id, "merge", "reports", old.id, "")

    def _holders(self, versions: Iterable[Version]) -> list[tuple[int, Report, Version]]:
        """The cases that have an earlier version of one of these reports, with that version."""
        wanted = {version.id: version for version in versions if version.id}
        if not wanted:
            return []
        query = f"""SELECT DISTINCT case_index FROM reports
            WHERE coalesce(json_extract(ordering, '$[5][0]'), id) {AMONG}"""
        found = []
        for (index,) in self.workspace.database.execute(query, rows.to_json(list(wanted))).fetchall():
            for each in self.workspace.stored_reports(index):
                own = sent(each.report)[1]
                if (new := wanted.get(own.id)) and is_same_report(own, new):
                    is_earlier = each.batch != self.batch.number or own.status not in _CHANGES
                    found += [(index, each.report, new)] * (is_earlier and not 0 < new.issued < own.issued)
        return found

    def _extend(
        self,
        index: int,
        earlier: list[StoredReport],
        heirs: dict[tuple[object, ...], StoredReport | None],
        further: list[StoredReport],
        split: str,
    ) -> None:
        """A correction joins the case of its earlier version."""
        workspace, batch = self.workspace, self.batch.number
        gone = [each for each in earlier if content(each) in heirs]
        successors = [heirs[content(each)] for each in gone]
        own = [each for at, each in enumerate(successors) if each and each not in successors[:at]] + further
        if not (gone or own):
            return
        case, kept = workspace.cases[index], [each for each in earlier if each not in gone]
        removed.keep(workspace, (Removed.of(case, each, batch) for each in gone))
        for each, successor in zip(gone, successors, strict=True):
            action, text = ("correct report", successor.report.text) if successor else ("retract report", "")
            if not self.is_first:
                workspace.note(case.id, action, f"report {each.report.id}", each.report.text, text)
            self.added.corrected += bool(successor)
            self.added.retracted += not successor
        if not self.is_first:
            workspace.note(case.id, "add batch", "reports", str(len(earlier)), str(len(kept) + len(own)))
        self.added.extended_cases += bool(own)
        if not (kept or own) and index in workspace.decisions:
            kept = [in_place_of(gone[0].report, batch)]
        if split == "train" or not case.split:  # As within one input.
            case = replace(case, split=split)
        self._write(index, case, kept, own)

    def _write(self, index: int, case: Case, kept: list[StoredReport], new: list[StoredReport]) -> None:
        reports, ids = [*kept], Ids(each.report.id for each in kept)
        for each in new:
            name = each.report.id if each.report.origin.has_id else f"{case.id}-{len(reports) + 1}"
            reports.append(replace(each, report=replace(each.report, id=ids.new(name))))
        if len({each.report.embedding is None for each in reports}) > 1:
            raise InputError(
                f"Only some reports of case {case.id} would have an embedding. Give all of them one, or none."
            )
        ordered = in_order(reports)
        if any(each.batch in self._guessed for each in reports):
            swapped = [with_other_date(each) if each.batch in self._guessed else each for each in reports]
            if [each.report.id for each in in_order(swapped)] != [each.report.id for each in ordered]:
                raise NeedsChoice(
                    f"The dates fit both day-first and month-first, which order case {case.id} differently "
                    f"once {self.batch.name} is added. Say which comes first.",
                    "day_first",
                )
        write_changes(self.workspace, [CaseEdit(index, case, ordered)])

    def _settle(
        self, case: Case, earlier: list[StoredReport], related: Collection[int]
    ) -> tuple[set[int | None], list[StoredReport]]:
        """The numbers of the earlier reports that no longer stand, and the new reports that do."""
        workspace, batch = self.workspace, self.batch.number
        gone = [] if self.is_first else removed.find(workspace, "patient", removed.patient_name(case))
        for head in workspace.case_infos(related) if related else ():
            gone += [each for each in removed.find(workspace, "case_id", head.id) if each not in gone]
        ours = people(case.reports)
        gone = [each for each in gone if conflict(ours, people(each.case.reports)) != ANOTHER_FACILITY]
        new = matching.unmatched(case.reports, [each.report for each in earlier], gone)
        replaced: set[int | None] = set()
        withdrawn = (each for each in gone if each.is_retraction)
        before = [
            each.stored for each in withdrawn if not conflict(ours, people(each.case.reports))
        ] + earlier
        if new and before and all(report.origin.version for report in new):
            stands = matching.current([*(each.report for each in before), *new])
            replaced = {each.number for at, each in enumerate(before) if at not in stands}
            new = [stands[at] for at in range(len(before), len(before) + len(new)) if at in stands]
        self.added.already_there += len(case.reports) - len(new)
        met, stored = {sent(each.report)[1].id for each in earlier}, []
        for report in new:
            version, filed = report.origin.version, StoredReport(None, batch, report)
            if version and version.status in _CHANGES and version.id not in met:
                self._unapplied.append((version, case))
            if version and version.status == "retracted":
                removed.keep(workspace, [Removed.of(case, filed, batch)])
                self.added.retractions += 1
            elif not (version and is_empty_change(report.text, version)):
                stored.append(filed)
        self.added.reports += len(stored)
        return replaced, stored

    def _same_nameless(self, case: Case) -> int | None:
        """An earlier batch's case of these very reports, or of another version of them."""
        workspace, before = self.workspace, self._first_new_case
        version = case.reports[0].origin.version
        if version and version.id == case.id and (index := workspace.find(case.id)) is not None:
            [first, *_] = workspace.cases[index].reports
            if index < before and first.origin.version and first.origin.version.scope == version.scope:
                return index
        query = """SELECT case_index FROM cases INDEXED BY nameless_cases
            WHERE fingerprint = ? AND (key IS NULL OR key = '[]') AND case_index < ?"""
        for (found,) in workspace.database.execute(query, fingerprint(case.reports), before):
            stored = [each.report for each in workspace.stored_reports(found)]
            if found not in self._matched and all(map(matching.is_same_nameless, case.reports, stored)):
                self._matched.add(found)
                return int(found)
        return None


def _under(case: Case, key: tuple[str, ...]) -> Case:
    """As if it had come with this patient id."""
    reports = tuple(
        replace(each, origin=replace(each.origin, person=each.origin.person._replace(marks=(), record="")))
        for each in case.reports
    )
    return replace(case, id="-".join(filter(None, key)), key=key, patient=key[-1], reports=reports)
