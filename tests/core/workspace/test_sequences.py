"""Any sequence of a registrar's actions keeps the four rules. CASESCOPE_STRESS_STEPS lengthens the run."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import HealthCheck, Phase, event, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from casescope.errors import InputError, OutputError
from casescope.workspace import regrouping
from casescope.workspace.batches import take_back
from casescope.workspace.exported import sent_cases
from casescope.workspace.listing import Trait
from casescope.workspace.review import Review
from tests.core.workspace import desk as files
from tests.core.workspace.desk import Desk, oru

# Who each really is, by the name in the reports' text. Two share a number, and two nearly do.
PATIENTS = {
    "Ann": ("111", "DOE^ANN||19600101", "123456780"),
    "Bob": ("111", "ROE^BOB||19450707", ""),
    "Cy": ("0222", "||", ""),
    "Di": ("222", "||", ""),
    "Ed": ("333", "POE^ED||19500505", ""),
}
STEPS = 50
pick, patients = st.integers(0, 99), st.sampled_from(sorted(PATIENTS))
texts = st.sampled_from([files.BREAST, files.LUNG, files.BENIGN])


def among(items, number):
    return list(items)[number % len(items)]


def owners(case):
    return {report.text.split()[0] for report in case.reports if report.text}


def on_screen(case):
    return case.patient or case.id, [(each.text, each.date, each.origin.person[1:4]) for each in case.reports]


class Registry(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.desk, self.clock = Desk(Path(self.folder.name)), 0
        self.sent_reports = []
        self.signed = {}
        """The case and the values at each sign-off, by its seal."""
        self.comments, self.mixed, self.at_registry, self.files = set(), set(), set(), {}

    @property
    def review(self):
        return self.desk.review

    def send(self, who, accession, text, status="F", date="20240301", by_ssn=False):
        mrn, person, ssn = PATIENTS[who]
        self.clock += 1
        message = oru(
            "" if by_ssn and ssn else mrn, accession, f"{who} {text}", status, self.clock, date, person, ssn
        )
        self.desk.add(message)
        self.sent_reports.append((who, accession, text, message))

    @initialize()
    def begin(self):
        self.send("Ann", "S0", files.BREAST)
        self.desk.table(f"900,T1,03/04/2024,Flo {files.LUNG}")

    @rule(who=patients, text=texts, by_ssn=st.booleans())
    def add(self, who, text, by_ssn):
        self.send(who, f"S{self.clock + 1}", text, by_ssn=by_ssn)

    @rule(n=pick)
    def add_again(self, n):
        self.desk.add(among(self.sent_reports, n)[-1])

    @rule(n=pick, text=texts, status=st.sampled_from("CX"), misfiled_as=st.none() | patients)
    def correct_or_retract(self, n, text, status, misfiled_as):
        who, accession, *_ = among(self.sent_reports, n)
        self.send(misfiled_as or who, accession, text, status)

    @rule(n=pick, by_a_later_table=st.booleans())
    def redate(self, n, by_a_later_table):
        if by_a_later_table:
            self.desk.table(f"901,T2,15/04/2024,Gus {files.LUNG}")
        else:
            self.send(*among(self.sent_reports, n)[:3], "C", date=f"2023{1 + n % 12:02}01")

    @rule(old=st.sampled_from(["333", "444"]))
    def merge_records(self, old):
        self.desk.add(files.merge(old, "444" if old == "333" else "333"))

    @rule(
        n=pick,
        how=st.sampled_from(["accept", "accept", "keep", "take", "screen", "screen", "edit", "comment"]),
    )
    def decide(self, n, how):
        review = self.review
        index = among(review.cases, n)
        before, kept = review.decisions.get(index), review.truth(index)
        if how == "comment":
            review.comment(index, f"{before.comment if before else ''} <{len(self.comments)}>")
            self.comments.add(f"<{len(self.comments)}>")
        elif how == "edit":
            review.enter(index, {"histology": among(["8520", "8500"], n)})
        elif how == "take":
            review.take_suggestions(index)
        else:
            with suppress(InputError):
                if how == "screen":
                    review.mark_not_reportable(index, "No cancer")
                else:
                    review.accept(index, keeps_values=how == "keep")
                    assert kept.items() <= review.truth(index).items()
                decision = review.decisions[index]
                self.signed.setdefault(decision.sign_off.seal, []).append(
                    (on_screen(review.cases[index]), review.truth(index))
                )

    @rule(n=pick, m=pick, how=st.sampled_from(["split", "move", "merge", "supersede"]), undo=st.booleans())
    def regroup(self, n, m, how, undo):
        review = self.review
        index, to = among(review.cases, n), among(review.cases, m)
        last = len(review.cases[index].reports) - 1
        plans = {
            "split": lambda: regrouping.split(review, index, range(max(1, last)), [last]),
            "move": lambda: regrouping.move(review, index, [last], to),
            "merge": lambda: regrouping.merge(review, index, to),
            "supersede": lambda: regrouping.supersede(review, index, 0, last),
        }
        try:
            plan = plans[how]()
        except InputError:
            return
        self.carry_out(plan, undo)

    @rule(n=pick, belongs_there=st.booleans(), undo=st.booleans())
    def settle(self, n, belongs_there, undo):
        if questions := self.review.questions():
            self.carry_out(
                regrouping.answer(self.review, among(questions, n), belongs_there=belongs_there), undo
            )

    def carry_out(self, plan, undo):
        review = self.review
        before = self.desk.reports(), self.desk.states(), review.questions()
        self.desk.carry_out(plan)
        if undo:
            plan.reverse()
            self.desk.code()
            assert (self.desk.reports(), self.desk.states(), review.questions()) == before
        else:  # Only a reviewer may put a report under another's number, or two people into one case.
            for case in review.cases.values():
                numbers = {PATIENTS.get(who, [who])[0] for who in owners(case)}
                if (
                    len(owners(case)) > 1
                    or numbers != {case.patient}
                    or not all(each.text for each in case.reports)
                ):
                    self.mixed |= owners(case)

    @rule()
    def take_back(self):
        if len(self.review.batches()) > 2:
            with suppress(InputError):
                take_back(self.review)
                event("taken back")
            self.desk.code()

    @rule(to_other=st.booleans())
    def change_model(self, to_other):
        before = self.desk.states()
        self.review.set_model(files.OTHER_MODEL if to_other else files.MODEL)
        self.desk.code()
        assert self.desk.states() == before

    @rule()
    def reopen(self):
        before = self.desk.states(), self.desk.reports(), self.review.questions()
        self.review.close()
        self.desk.review = Review.open(self.desk.folder / "w.casescope")
        assert (self.desk.states(), self.desk.reports(), self.review.questions()) == before

    @rule(n=st.integers(0, 9), only_changed=st.booleans(), signs=st.sampled_from([9, 9, 1, 0]))
    def export(self, n, only_changed, signs):
        for each in range(signs):
            self.decide(each, "keep")
        path = self.desk.folder / f"{n}.xml"
        with suppress(OutputError):
            self.desk.export(path.name, only_changed=only_changed)
            event("exported")
            written, withdrawn = self.in_files(path)
            assert self.files.get(path, set()) <= written | withdrawn, "an unsent file was replaced"
            self.files[path] = written | withdrawn
            self.at_registry = self.at_registry - withdrawn | written
            rows = {row.info.index: row.status for row in self.review.case_rows(self.review.indices())}
            sent = {index: each for index, each in sent_cases(self.review).items() if each.digest}
            due = {index for index, each in rows.items() if each.state.is_signed_off and each.is_reportable}
            assert written <= {sent[index].numbers for index in due} <= self.at_registry
            assert all(i in rows and (i in due or not rows[i].state.is_signed_off) for i in sent)

    @staticmethod
    def in_files(path):
        return (
            {(each["patientIdNumber"], each["tumorRecordNumber"]) for each in listed(path)}
            for listed in (files.tumours, files.withdrawn)
        )

    @invariant()
    def signed_means_seen(self):
        rows = [row for row in self.review.case_rows(self.review.indices()) if row.status.state.is_signed_off]
        for row in rows:
            now = on_screen(self.review.cases[row.info.index]), self.review.truth(row.info.index)
            assert now in self.signed[row.info.seal]
            assert not row.status.questions
        assert self.review.indices(Trait.SIGNED_OFF).tolist() == [row.info.index for row in rows]

    @invariant()
    def one_patient_in_a_case(self):
        for case in self.review.cases.values():
            assert len(owners(case) - self.mixed) < 2
        asked = {index for each in self.review.questions() for index in each[:2]}
        assert set(self.review.indices(Trait.UNSETTLED).tolist()) == asked

    @invariant()
    def nothing_decided_is_destroyed(self):
        standing = " ".join(each.comment for each in self.review.decisions.values())
        assert all(comment in standing for comment in self.comments)
        assert set(self.review.decisions) <= set(self.review.cases)

    @invariant()
    def sent_means_written(self):
        assert {each.numbers for each in sent_cases(self.review).values() if each.digest} == self.at_registry
        assert all(set().union(*self.in_files(path)) == held for path, held in self.files.items())

    def teardown(self):
        if self.review:
            self.review.database.check_whole()
            self.review.close()
        self.folder.cleanup()


TestRegistry = Registry.TestCase
TestRegistry.settings = settings(
    max_examples=int(os.environ.get("CASESCOPE_STRESS_STEPS", 600)) // STEPS,
    stateful_step_count=STEPS,
    phases=[Phase.generate],  # Shrinking takes minutes, and the steps are readable as they are.
    suppress_health_check=list(HealthCheck),
)
