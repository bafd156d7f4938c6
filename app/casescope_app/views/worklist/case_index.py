"""A review's cases as numpy columns, so that sorting and filtering never visit the cases one by one."""

import re
from collections.abc import Iterable

import numpy as np

from casescope.arrays import Bools, Floats, Ints
from casescope.cases import Case
from casescope.model_info import REPORTABLE_TASK, ModelInfo
from casescope.oncology.spelling import contradicts
from casescope.results import ABSTAINED, NOT_APPLICABLE, NOT_REPORTABLE, Answer, CaseSummary
from casescope.review.decisions import CaseStatus, State
from casescope.review.review import Review
from casescope_app.views.worklist.query import Column, Query, Scope, Trait
from casescope_app.views.worklist.text_search import TextSearch

_CASES_PER_STEP = 500
_STATE_RANKS = {state: rank for rank, state in enumerate(State)}
_TRAIT_COLUMNS = {trait: column for column, trait in enumerate(Trait)}
_NUMBER = re.compile(r"[0-9]+")


class CaseIndex:
    """Reading a large review takes seconds, so it is done in steps: call `step` until it returns False."""

    def __init__(self, review: Review) -> None:
        self.review = review
        self._cases = review.cases
        self._model = review.model
        self._tasks = [task.name for task in review.model.tasks] if review.model else []
        count, shape = len(self._cases), (len(self._cases), len(self._tasks))
        self._stale = np.ones(count, dtype=bool)
        self._ids: list[str] = []
        self._id_keys: list[str] = []
        self._id_ranks: Ints | None = None
        self._report_counts = np.zeros(count, dtype=np.int32)
        self._state_ranks = np.zeros(count, dtype=np.int8)
        self._traits = np.zeros((count, len(Trait)), dtype=bool)
        # The three below are [case, task]. A label is held as its number in `_labels`.
        self._labels: list[dict[str, int]] = [{"": 0} for _ in self._tasks]
        self._standing = np.zeros(shape, dtype=np.int32)
        self._suggested = np.zeros(shape, dtype=np.int32)
        self._confidence = np.full(shape, np.nan)
        self._text = TextSearch(self._cases)

    def __len__(self) -> int:
        return len(self._cases)

    @property
    def is_outdated(self) -> bool:
        """The review has other cases or another model now, and needs a new index."""
        return self._cases is not self.review.cases or self._model is not self.review.model

    def mark_stale(self, indices: Iterable[int] | None) -> None:
        self._stale[slice(None) if indices is None else list(indices)] = True

    def step(self, query: Query) -> bool:
        """Do a little of the work that `rows(query)` needs. Returns False when none is left."""
        if len(self._ids) < len(self):
            ids = [case.id.casefold() for case in self._cases[len(self._ids) :][: _CASES_PER_STEP * 10]]
            self._ids += ids
            # Padded, so that "case 2" comes before "case 10".
            self._id_keys += [_NUMBER.sub(lambda number: number[0].zfill(24), each) for each in ids]
            return True
        stale = np.flatnonzero(self._stale)[:_CASES_PER_STEP]
        if stale.size:
            self._read(stale)
            return True
        return self._text.step(query.text_terms)

    def having(self, trait: Trait) -> Bools:
        return self._traits[:, _TRAIT_COLUMNS[trait]]

    def matches(self, query: Query) -> Bools:
        """[case]: it passes every filter."""
        keep = np.ones(len(self), dtype=bool)
        if query.only is not None:
            keep &= np.isin(np.arange(len(self)), query.only)
        if query.trait is not None:
            keep &= self.having(query.trait)
        if query.confidence is not None:
            confidence, (low, high) = self._task_confidence(query.task), query.confidence
            keep &= (low <= confidence) & (confidence < high)
        for term in query.terms:
            keep &= self._holding(term, query.scope)
        return keep

    def rows(self, query: Query, keep: Bools) -> Ints:
        """The kept cases in the query's order. Ties keep the input's order, and missing values come last."""
        rows = np.flatnonzero(keep)
        if query.sort_by is None:
            return rows
        keys = self._sort_keys(query.sort_by, query.task)[rows]
        return rows[np.argsort(-keys if query.descending else keys, kind="stable")]

    def _read(self, indices: Ints) -> None:
        counts, ranks, traits, standing, suggested, confidence = [], [], [], [], [], []
        for index in indices.tolist():
            case, summary = self._cases[index], self.review.summaries.get(index)
            status = self.review.status(index)
            counts.append(len(case.reports))
            ranks.append(_STATE_RANKS[status.state])
            traits.append(_traits(case, summary, status, self.review.model))
            for task, labels in zip(self._tasks, self._labels, strict=True):
                answer = summary.answers.get(task) if summary else None
                standing.append(labels.setdefault(status.values.get(task, ""), len(labels)))
                suggested.append(
                    labels.setdefault(answer.label, len(labels)) if answer and not answer.flag else 0
                )
                confidence.append(_confidence(answer))
        self._report_counts[indices], self._state_ranks[indices], self._traits[indices] = (
            counts,
            ranks,
            traits,
        )
        shape = len(indices), len(self._tasks)
        self._standing[indices] = np.reshape(standing, shape)
        self._suggested[indices] = np.reshape(suggested, shape)
        self._confidence[indices] = np.reshape(confidence, shape)
        self._stale[indices] = False

    def _holding(self, term: str, scope: Scope) -> Bools:
        found = np.zeros(len(self), dtype=bool)
        if scope in (Scope.ALL, Scope.ID):
            found |= np.array([term in case_id for case_id in self._ids], dtype=bool)
        if scope in (Scope.ALL, Scope.TEXT):
            found |= self._text.hits(term)
        if scope in (Scope.ALL, Scope.CODE):
            for column, (task, labels) in enumerate(zip(self._tasks, self._labels, strict=True)):
                is_hit = np.array([self._label_holds(task, label, term) for label in labels])
                found |= is_hit[self._standing[:, column]] | is_hit[self._suggested[:, column]]
        return found

    def _label_holds(self, task: str, label: str, term: str) -> bool:
        is_code = label.casefold().replace(".", "").startswith(term.replace(".", "") or term)
        return is_code or term in self.review.label_name(task, label).casefold()

    def _task_confidence(self, task: str) -> Floats:
        if task not in self._tasks:
            return np.full(len(self), np.nan)
        return self._confidence[:, self._tasks.index(task)]

    def _sort_keys(self, column: Column, task: str) -> Floats | Ints:
        if column == Column.ID:
            if self._id_ranks is None:
                self._id_ranks = _ranks(self._id_keys)
            return self._id_ranks
        if column == Column.REPORTS:
            return self._report_counts
        if column == Column.STATE:
            return self._state_ranks
        if column == Column.CODE and task in self._tasks:
            position = self._tasks.index(task)
            ranks = _ranks(list(self._labels[position])).astype(float)
            ranks[0] = np.nan
            keys: Floats = ranks[self._standing[:, position]]
            return keys
        return self._task_confidence(task)


def _ranks(keys: list[str]) -> Ints:
    ranks = np.empty(len(keys), dtype=np.int64)
    ranks[sorted(range(len(keys)), key=keys.__getitem__)] = np.arange(len(keys))
    return ranks


def _confidence(answer: Answer | None) -> float:
    """A withheld answer is the least sure of all, but a task that does not apply needs nobody's look."""
    if answer is None or answer.flag in (NOT_APPLICABLE, NOT_REPORTABLE):
        return np.nan
    return 0.0 if answer.flag else answer.probability


def tasks_differing_from_label(case: Case, summary: CaseSummary, model: ModelInfo | None) -> list[str]:
    labels = case.labels
    tasks = model.tasks if model else ()
    return [
        task.name for task in tasks if contradicts(task, summary.answers[task.name], labels.get(task.name))
    ]


def _traits(
    case: Case, summary: CaseSummary | None, status: CaseStatus, model: ModelInfo | None
) -> tuple[bool, ...]:
    """In the order of `Trait`."""
    return (
        status.decision.sign_off is None,
        status.state.is_signed_off,
        bool(status.decision.corrections) and status.state != State.ACCEPTED,
        status.decision.flagged,
        bool(status.doubts),
        bool(status.decision.comment),
        summary is not None and ABSTAINED in [answer.flag for answer in summary.answers.values()],
        status.values.get(REPORTABLE_TASK) == "yes",
        status.values.get(REPORTABLE_TASK) == "no",
        summary is not None and summary.has_second_opinion,
        summary is not None and any(map(summary.changed_by_context, summary.answers)),
        summary is not None and bool(tasks_differing_from_label(case, summary, model)),
        bool(status.failed_checks),
    )
