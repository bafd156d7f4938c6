"""The cases to learn from, and the labels that they teach."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from casescope.cases import Case
from casescope.evaluation.scores import true_classes
from casescope.model_info import REPORTABLE_TASK, Task
from casescope.oncology.codes import CodeBook
from casescope.oncology.essentials import NOT_REPORTABLE_REASONS, REASON
from casescope.progress import Resumable
from casescope.studies.study import Member
from casescope.workspace.decisions import CaseStatus
from casescope.workspace.listing import Trait
from casescope.workspace.store import Workspace, pages

FEWEST_OF_A_NEW_CODE = 3
# A site's C42 stands for C42.1, and a histology's 8500 for 8500/3.
_BROAD_CODES = (re.compile(r"C\d\d"), re.compile(r"\d{4}"))


class Lessons(NamedTuple):
    members: Sequence[Member]
    patients: Sequence[str]
    read: Callable[[int], Case]
    origin: str
    """For the model card. It names no file, since that could name a patient."""

    @classmethod
    def of_cases(cls, cases: Sequence[Case]) -> "Lessons":
        """Those of a test split are left out."""
        cases = [case for case in cases if case.split != "test" and case.labels]
        members = [Member.of(index, case) for index, case in enumerate(cases)]
        return cls(members, [case.patient or case.id for case in cases], cases.__getitem__, "labelled case")

    @classmethod
    def of_sign_offs(cls, workspace: Workspace) -> Resumable["Lessons"]:
        members, patients = [], []
        for page in pages(workspace.indices(Trait.SIGNED_OFF)):
            for row in workspace.case_rows(page):
                if labels := _taught(row.status):
                    info = row.info
                    members.append(Member(info.index, info.id, info.fingerprint, info.report_count, labels))
                    patients.append(info.patient or info.id)
            yield 0, 0
        return cls(members, patients, workspace.cases.__getitem__, "signed case")

    def labels(self, task: Task) -> list[str]:
        """In the model's spelling; empty where a case has none."""
        found = [label or "" for label in true_classes(task, [each.labels for each in self.members])]
        classes = task.labels[: len(task.labels) - task.abstains]
        for broad in (each for each in _BROAD_CODES if all(map(each.fullmatch, classes))):
            found = [code[0] if (code := broad.match(label)) else label for label in found]
        return [label * (label != task.no_ground_flag) for label in found]

    def with_new_codes(self, task: Task) -> Task:
        """Those that enough patients have. A class that abstains stays the last."""
        counts = Counter(
            label for label, _ in set(zip(self.labels(task), self.patients, strict=True)) if label
        )
        common = {code for code, count in counts.items() if count >= FEWEST_OF_A_NEW_CODE}
        new = sorted(common.difference(task.labels))
        names, end = CodeBook(), len(task.labels) - task.abstains
        named = {code: name for code in new if (name := names.name(task.name, code))}
        labels = (*task.labels[:end], *new, *task.labels[end:])
        return replace(task, labels=labels, label_names={**task.label_names, **named})


def _taught(status: CaseStatus) -> Mapping[str, str]:
    signed = status.decision.sign_off
    if (
        not (signed and status.state.is_signed_off)
        or signed.bulk_threshold is not None
        or status.reviewers_disagree
    ):
        return {}
    if signed.values.get(REPORTABLE_TASK) != "no":
        return signed.values
    # A reason in the reviewer's own words, such as "sent twice", may be of a report that shows a cancer.
    return {REPORTABLE_TASK: "no"} if signed.values.get(REASON, "") in ("", *NOT_REPORTABLE_REASONS) else {}
