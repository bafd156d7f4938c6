"""A model and the cases that are studied with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from casescope.arrays import Floats, Ints
from casescope.cases import Case, fingerprint
from casescope.devices.faults import guarded
from casescope.display.result import caption_for
from casescope.errors import InputError
from casescope.evaluation.of_workspace import Subset
from casescope.evaluation.scores import true_classes
from casescope.explain.contributions import Question
from casescope.explain.evidence import word_evidence
from casescope.progress import Resumable
from casescope.results import WordEvidence
from casescope.scoring.engine import Engine
from casescope.scoring.reruns import Reruns
from casescope.studies.changes import NO_SUCH_CLASS, UNLABELLED, Outcome
from casescope.workspace.listing import Trait
from casescope.workspace.store import Workspace

Visit = Callable[[Ints, Reruns], Iterator[None] | None]
"""One that may take long yields now and then."""
_REPORTS_PER_STEP = 1024
_REPORTS_ENCODED_PER_STEP = 64


class Member(NamedTuple):
    case: int
    """Its index in the cohort or the workspace."""
    id: str
    fingerprint: str
    report_count: int
    labels: Mapping[str, str]

    @classmethod
    def of(cls, index: int, case: Case) -> "Member":
        return cls(index, case.id, fingerprint(case.reports), len(case.reports), case.labels)


class Study:
    """A case's reports are read only if the engine has not kept its projections."""

    def __init__(
        self, engine: Engine, members: Sequence[Member], read: Callable[[int], Case], which: str = ""
    ) -> None:
        """`which` says, for captions, how the cases were chosen."""
        if not members:
            raise InputError("There is no coded case to study.")
        self.engine = engine
        self.info = engine.info
        self.members = members
        self.read = read
        self._which = which
        self.cases: Ints = np.array([member.case for member in members])
        self._kept = engine.keep_projections()

    @classmethod
    def of_cases(cls, engine: Engine, cases: Sequence[Case]) -> "Study":
        return cls(engine, [Member.of(*each) for each in enumerate(cases)], cases.__getitem__)

    @classmethod
    def of_workspace(cls, engine: Engine, workspace: Workspace, subset: Subset) -> Resumable["Study"]:
        """Of its coded cases."""
        uncoded = set(workspace.indices(Trait.WAITING, Trait.REFUSED).tolist())
        total, pages = subset.pages(workspace)
        members: list[Member] = []
        for page in pages:
            heads = [head for head in page if subset.holds(head) and head.index not in uncoded]
            labels = subset.labels(workspace, [head.index for head in heads])
            members += (
                Member(head.index, head.id, head.fingerprint, head.report_count, labels.get(head.index, {}))
                for head in heads
            )
            yield 0, 0
        which = subset.describe(is_filtered=total < len(workspace.cases))
        return cls(engine, members, workspace.cases.__getitem__, which)

    def by(self, engine: Engine) -> "Study":
        """The same cases, under another model."""
        return Study(engine, self.members, self.read, self._which)

    def caption(self, cases: int | None = None, which: str = "", model: str = "") -> str:
        count = len(self.members) if cases is None else cases
        return caption_for(model or self.info.name, count, f"{which} {self._which}".strip())

    def truth(self) -> Ints:
        """[case, task]: the label's class, UNLABELLED or NO_SUCH_CLASS."""
        labels, columns = [member.labels for member in self.members], []
        for task in self.info.tasks:
            numbers = {None: UNLABELLED} | {label: number for number, label in enumerate(task.labels)}
            columns.append([numbers.get(label, NO_SUCH_CLASS) for label in true_classes(task, labels)])
        return np.array(columns).T

    def walk(self, visit: Visit) -> Resumable[None]:
        """Visit every case once, in groups of one length, with their positions in `members`."""
        total = len(self.members)
        for page in self._pages(range(total), _REPORTS_PER_STEP):
            kept = {at: self._kept.get(self.members[at].fingerprint) for at in page}
            found = {at: each for at, each in kept.items() if each is not None}
            for missing in self._pages([at for at in page if at not in found], _REPORTS_ENCODED_PER_STEP):
                cases = [self.read(self.members[at].case) for at in missing]
                found.update(zip(missing, self.engine.project_cases(cases), strict=True))
                yield page[0] + len(found), total
            groups: dict[int, list[int]] = {}
            for at in page:
                groups.setdefault(len(found[at]), []).append(at)
            for group in groups.values():
                for _ in self._visit(visit, np.array(group), np.stack([found[at] for at in group])):
                    yield page[-1] + 1, total

    def outcome(self) -> Resumable[Outcome]:
        """At each case's last report."""
        outcome = Outcome.empty(truth := self.truth())
        yield from self.walk(
            lambda positions, reruns: outcome.fill(positions, reruns.logits(reruns.read()), truth)
        )
        return outcome

    def evidence(self, case: Case, question: Question) -> WordEvidence:
        return word_evidence(self.engine, case, question, focus=len(case.reports) - 1)

    def _visit(self, visit: Visit, positions: Ints, projections: Floats) -> Iterator[None]:
        """Other work runs between the steps, so the device's settings must not outlast one."""
        with guarded(self.engine.torch_device):
            steps = visit(positions, Reruns(self.engine, projections)) or iter(())
        while True:
            yield
            with guarded(self.engine.torch_device):
                if not list(islice(steps, 1)):
                    return

    def _pages(self, positions: Sequence[int], reports: int) -> Iterator[list[int]]:
        page, size = [], 0
        for at in positions:
            page.append(at)
            if (size := size + self.members[at].report_count) >= reports:
                yield page
                page, size = [], 0
        if page:
            yield page
