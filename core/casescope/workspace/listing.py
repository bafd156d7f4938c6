"""What the worklist sorts and filters by, stored as blocks of numpy records.

SQLite takes seconds to sort a million rows, and an index for each task would slow every write. A column of
these blocks is read in milliseconds. They change in the same transaction as what they repeat.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casescope.arrays import Bools, Ints
from casescope.model_info import REPORTABLE_TASK, ModelInfo
from casescope.oncology.essentials import OPTIONAL_TASKS, certainties
from casescope.oncology.spelling import contradicts
from casescope.results import ABSTAINED, NOT_APPLICABLE, NOT_READ, NOT_REPORTABLE, Answer, CaseSummary
from casescope.workspace.database import Database
from casescope.workspace.decisions import CaseInfo, CaseStatus, State, suggestions
from casescope.workspace.signing import model_disagrees

Records = NDArray[Any]


class Trait(StrEnum):
    """Something that is true of a case, in any of its tasks. Files store the order: add new ones last."""

    UNREVIEWED = "Unreviewed"
    SIGNED_OFF = "Signed off"
    CORRECTED = "Corrected"
    FLAGGED = "Flagged"
    IN_DOUBT = "In doubt"
    COMMENTED = "Has a comment"
    ABSTAINED = "Abstained"
    REPORTABLE = "Reportable"
    NOT_REPORTABLE = "Not reportable"
    SECOND_OPINION = "Text names another code"
    CHANGED_BY_CONTEXT = "Changed by context"
    DIFFERS_FROM_LABEL = "Differs from its label"
    FAILS_A_CHECK = "Fails a check"
    REFUSED = "Could not be coded"
    WAITING = "Not coded yet"
    DISAGREEMENT = "Reviewers disagree"
    UNSETTLED = "Whose report is this?"
    NOT_READ = "Text not read"
    MODEL_DISAGREES = "Signed, but the model disagrees"
    EARLIER_MODEL = "Coded by an earlier model"
    ANOTHER_TUMOUR = "Has another tumour"
    UNDECIDABLE = "Reportability withheld"


@dataclass(frozen=True, slots=True)
class CaseRow:
    """All that is known of a case but its reports."""

    info: CaseInfo
    summary: CaseSummary | None
    status: CaseStatus
    labels: Mapping[str, str]
    is_of_earlier_model: bool = False

    def weakest(self) -> tuple[str, float] | None:
        """The task, and its confidence, by which `Listing.weakest` sorts the case."""
        suggested, standing = suggestions(self.summary), self.status.values
        ranked = certainties(self.summary.answers if self.summary else {}).items()
        return next(
            ((task, sure) for task, sure in ranked if standing.get(task, "") == suggested[task]), None
        )

    def differing_from_label(self, model: ModelInfo | None) -> list[str]:
        answers = self.summary.answers if self.summary else {}
        tasks = [task for task in (model.tasks if model else ()) if task.name in answers]
        return [
            task.name for task in tasks if contradicts(task, answers[task.name], self.labels.get(task.name))
        ]


_BLOCK = 1024
_PART = "WHERE model = ? AND part = ?"
_BITS = {trait: 1 << number for number, trait in enumerate(Trait)}
_RANKS = {state: rank for rank, state in enumerate(State)}
_ANY_MODEL, _NO_MODEL = "", "none"
# What a block holds until a case is written to it.
_NO_CASE = np.zeros((), dtype="<u2")
_UNTOUCHED = np.array(
    (_RANKS[State.UNREVIEWED], _BITS[Trait.UNREVIEWED] | _BITS[Trait.WAITING]),
    dtype=[("state", "u1"), ("traits", "<u4")],
)
_UNANSWERED = np.array((0, 0, np.nan), [("standing", "<u4"), ("suggested", "<u4"), ("confidence", "<f4")])


class Listing:
    """Make it inside one of the database's blocks. Its arrays are by case index, and equally long."""

    def __init__(self, database: Database, model: ModelInfo | None) -> None:
        self._database, self._model = database, model
        self._digest = model.digest if model else _NO_MODEL
        self._columns: dict[tuple[str, int], Records] = {}
        self.tasks = [task.name for task in model.tasks] if model else []

    def report_counts(self) -> Records:
        """0 where there is no case."""
        return self._read(_ANY_MODEL, 0, _NO_CASE)

    def state_ranks(self) -> Records:
        return self._read(self._digest, 0, _UNTOUCHED)["state"]

    def having(self, *traits: Trait) -> Bools:
        """Any of these."""
        bits = self._read(self._digest, 0, _UNTOUCHED)["traits"] & sum(map(_BITS.__getitem__, traits))
        found: Bools = (bits != 0) & (self.report_counts() > 0)
        return found

    def coded(self) -> Ints:
        with self._database.reading():
            return np.flatnonzero((self.report_counts() > 0) & ~self.having(Trait.WAITING, Trait.REFUSED))

    def answers(self, task: str) -> Records:
        """`standing` and `suggested`, as numbers in `codes`, and `confidence`."""
        return self._read(self._digest, 1 + self.tasks.index(task) if task in self.tasks else -1, _UNANSWERED)

    def weakest(self) -> Records:
        """The least confidence among the answers that matter and that no reviewer has changed."""
        least = np.full(len(self.report_counts()), np.nan, dtype=np.float32)
        for task in self.tasks:
            answers = self.answers(task)
            counts = answers["standing"] == answers["suggested"]
            if task in OPTIONAL_TASKS:
                counts &= answers["suggested"] > 0
            np.fmin(least, answers["confidence"], out=least, where=counts)
            self._columns.clear()  # Eleven columns of a million cases would fill 130 MB.
        return least

    def codes(self, task: str) -> dict[int, str]:
        rows = self._database.get("codes", "WHERE task = CAST(? AS TEXT)", _bytes(task))
        return {number: label for number, _, label in rows}

    def set_report_counts(self, counts: Mapping[int, int]) -> None:
        self._write(_ANY_MODEL, 0, _NO_CASE, list(counts), list(counts.values()))

    def forget_answers(self, indices: Sequence[int], models: Iterable[ModelInfo]) -> None:
        for digest, tasks in [(_NO_MODEL, 0), *((model.digest, len(model.tasks)) for model in models)]:
            for part in range(1 + tasks):
                blank = _UNANSWERED if part else _UNTOUCHED
                self._write(digest, part, blank, indices, [blank.item()] * len(indices))

    def inherit(self, earlier: ModelInfo) -> None:
        """Begin as a copy of that model's listing."""
        theirs = Listing(self._database, earlier)
        coded = theirs.coded()
        facts = theirs._read(earlier.digest, 0, _UNTOUCHED)[coded]
        facts["traits"] |= _BITS[Trait.EARLIER_MODEL]
        self._write(self._digest, 0, _UNTOUCHED, coded.tolist(), facts.tolist())
        for part, task in enumerate(self.tasks, start=1):
            self._write(self._digest, part, _UNANSWERED, coded.tolist(), theirs.answers(task)[coded].tolist())

    def update(self, rows: Sequence[CaseRow]) -> None:
        indices = [row.info.index for row in rows]
        facts = [(_RANKS[row.status.state], self._traits(row)) for row in rows]
        self._write(self._digest, 0, _UNTOUCHED, indices, facts)
        for part, task in enumerate(self.tasks, start=1):
            answers = [row.summary.answers.get(task) if row.summary else None for row in rows]
            standing = [row.status.values.get(task, "") for row in rows]
            suggested = [answer.label if answer else "" for answer in answers]
            numbers = {label: self._number(task, label) for label in sorted({*standing, *suggested})}
            cells = map(numbers.get, standing), map(numbers.get, suggested), map(_confidence, answers)
            self._write(self._digest, part, _UNANSWERED, indices, list(zip(*cells, strict=True)))

    def _traits(self, row: CaseRow) -> int:
        summary, status, decision = row.summary, row.status, row.status.decision
        flags = {task: answer.flag for task, answer in summary.answers.items()} if summary else {}
        traits = {
            Trait.UNREVIEWED: decision.sign_off is None or decision.is_edited,
            Trait.SIGNED_OFF: status.state.is_signed_off,
            Trait.CORRECTED: decision.corrections and status.state != State.ACCEPTED,
            Trait.FLAGGED: decision.flagged,
            Trait.IN_DOUBT: status.doubts,
            Trait.COMMENTED: decision.comment,
            Trait.ABSTAINED: ABSTAINED in flags.values(),
            Trait.REPORTABLE: status.values.get(REPORTABLE_TASK) == "yes",
            Trait.NOT_REPORTABLE: status.values.get(REPORTABLE_TASK) == "no",
            Trait.SECOND_OPINION: summary and summary.second_opinions,
            Trait.CHANGED_BY_CONTEXT: summary and any(map(summary.differs_in_isolation, summary.answers)),
            Trait.DIFFERS_FROM_LABEL: row.labels and row.differing_from_label(self._model),
            Trait.FAILS_A_CHECK: status.failed_checks,
            Trait.REFUSED: status.refusal,
            Trait.DISAGREEMENT: status.reviewers_disagree,
            Trait.UNSETTLED: status.questions,
            Trait.NOT_READ: NOT_READ in flags.values(),
            Trait.MODEL_DISAGREES: model_disagrees(decision, summary),
            Trait.EARLIER_MODEL: row.is_of_earlier_model,
            Trait.ANOTHER_TUMOUR: summary and summary.other_tumours,
            Trait.UNDECIDABLE: flags.get(REPORTABLE_TASK),
            Trait.WAITING: not (summary or status.refusal),
        }
        return sum(_BITS[trait] for trait, applies in traits.items() if applies)

    def _number(self, task: str, label: str) -> int:
        if not label:
            return 0
        query = "SELECT number FROM codes WHERE task = CAST(? AS TEXT) AND label = CAST(? AS TEXT)"
        number: int | None = self._database.value(query, _bytes(task), _bytes(label))
        if number is None:
            number = 1 + (self._database.value("SELECT max(number) FROM codes") or 0)
            self._database.put("codes", [(number, task, label)])
        return number

    def _read(self, model: str, part: int, blank: Records) -> Records:
        if (model, part) not in self._columns:
            query = "SELECT coalesce(max(block) + 1, 0) FROM listing WHERE model = ? AND part = 0"
            blocks = [np.full(_BLOCK, blank).tobytes()] * self._database.value(query, _ANY_MODEL)
            for _, _, block, facts in self._database.scan("listing", _PART, model, part):
                blocks[block] = facts
            self._columns[model, part] = np.frombuffer(b"".join(blocks), blank.dtype)
        return self._columns[model, part]

    def _write(self, model: str, part: int, blank: Records, cases: Sequence[int], values: list[Any]) -> None:
        self._columns.clear()
        blocks, places = np.divmod(np.array(cases, dtype=np.int64), _BLOCK)
        records = np.array(values, dtype=blank.dtype)
        for block in set(blocks.tolist()):
            stored = self._database.get("listing", f"{_PART} AND block = ?", model, part, block)
            before = stored[0][-1] if stored else np.full(_BLOCK, blank).tobytes()
            facts = np.frombuffer(before, blank.dtype).copy()
            facts[places[blocks == block]] = records[blocks == block]
            if (after := facts.tobytes()) != before:
                self._database.put("listing", [(model, part, block, after)])


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _confidence(answer: Answer | None) -> float:
    """A withheld answer is the least sure of all, but a task that does not apply needs nobody's look."""
    if answer is None or answer.flag in (NOT_APPLICABLE, NOT_REPORTABLE):
        return np.nan
    return answer.probability
