"""Finding and ordering the cases of a worklist."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

import numpy as np

from casescope.arrays import Bools, Ints
from casescope.oncology.essentials import diagnosis_tasks
from casescope.workspace import search
from casescope.workspace.listing import Listing, Records, Trait
from casescope.workspace.store import Workspace

TO_DO = (Trait.UNREVIEWED, Trait.IN_DOUBT, Trait.FLAGGED)
TO_CHECK = (
    *(Trait.IN_DOUBT, Trait.FLAGGED, Trait.FAILS_A_CHECK, Trait.SECOND_OPINION, Trait.ANOTHER_TUMOUR),
    *(Trait.UNSETTLED, Trait.REFUSED, Trait.UNDECIDABLE),
)
"""Signing a case off settles these."""


class Column(IntEnum):
    ID = 0
    REPORTS = 1
    CODE = 2
    CONFIDENCE = 3
    STATE = 4
    DIAGNOSIS = 5
    WEAKEST = 6


class Scope(StrEnum):
    """Where a search looks."""

    ALL = "All"
    ID = "Id"
    CODE = "Code"
    TEXT = "Text"


@dataclass(frozen=True, eq=False)
class Query:
    task: str = ""
    search: str = field(default="", repr=False)
    scope: Scope = Scope.ALL
    traits: tuple[Trait, ...] = ()
    """A case must have one of them."""
    confidence: tuple[float, float] | None = None
    """A half-open range of the task's probability or, with no task, of the weakest field's."""
    batch: int | None = None
    only: Ints | None = None
    """The indices of the cases to choose among; None for all."""
    also: int | None = None
    """A case to list whether it matches or not."""
    sort_by: Column | None = None
    """None keeps the order of arrival."""
    descending: bool = False

    @property
    def terms(self) -> list[str]:
        """The words and "quoted phrases" that a case must all match, with their case folded."""
        found = re.findall(r'"([^"]*)"?|(\S+)', self.search.lower())
        return [term for phrase, word in found if (term := " ".join(phrase.split()) or word)]


@dataclass(frozen=True, eq=False)
class Found:
    rows: Ints
    """Case indices. Ties keep the order of arrival, and missing values come last."""
    matching: int
    total: int
    signed_off: int
    counts: Mapping[tuple[Trait, ...], int]
    """For each of the groups of traits that were to be counted."""


def find_cases(workspace: Workspace, query: Query, counted: Sequence[tuple[Trait, ...]] = ()) -> Found:
    with workspace.database.reading():
        listing = workspace.listing
        exists = listing.report_counts() > 0
        keep = exists & _filtered(workspace, listing, query)
        matching = int(keep.sum())
        if query.also is not None and query.also < len(keep):
            keep[query.also] = exists[query.also]
        counts = {each: int(_having(listing, each).sum()) for each in counted}
        totals = matching, int(exists.sum()), int(listing.having(Trait.SIGNED_OFF).sum()), counts
        if query.sort_by == Column.ID:
            ordered = search.in_order_of_id(workspace.database)[:: -1 if query.descending else 1]
            return Found(ordered[keep[ordered]], *totals)
        keys = None if query.sort_by is None else _sort_keys(listing, query.sort_by, query.task)
    rows = np.flatnonzero(keep)
    return Found(rows if keys is None else _sorted(rows, keys[rows], query.descending), *totals)


def first_to_review(workspace: Workspace, rows: Ints) -> int | None:
    """The first of these cases that is neither signed off nor flagged."""
    with workspace.database.reading():
        is_open = ~workspace.listing.having(Trait.SIGNED_OFF, Trait.FLAGGED)[rows]
    return int(rows[is_open.argmax()]) if is_open.any() else None


def _having(listing: Listing, traits: tuple[Trait, ...]) -> Bools:
    found = listing.having(*traits)
    return found & ~listing.having(Trait.SIGNED_OFF) if traits == TO_CHECK else found


def _filtered(workspace: Workspace, listing: Listing, query: Query) -> Bools:
    keep = np.ones(size := len(listing.report_counts()), dtype=bool)
    if query.only is not None:
        keep &= _among(query.only, size)
    if query.batch is not None:
        keep &= _among(workspace.cases_of_batch(query.batch), size)
    if query.traits:
        keep &= _having(listing, query.traits)
    if query.confidence is not None:
        confidence = listing.answers(query.task)["confidence"] if query.task else listing.weakest()
        low, high = np.array(query.confidence, dtype=np.float32)
        keep &= (low <= confidence) & (confidence < high)
    for term in query.terms:
        keep &= _holding(workspace, listing, term, query.scope)
    return keep


def _holding(workspace: Workspace, listing: Listing, term: str, scope: Scope) -> Bools:
    found, folded = np.zeros(len(listing.report_counts()), dtype=bool), term.casefold()
    if scope in (Scope.ALL, Scope.ID):
        found[search.with_id_holding(workspace.database, folded)] = True
    if scope in (Scope.ALL, Scope.TEXT):
        found[search.with_words(workspace.database, term)] = True
    for task in listing.tasks if scope in (Scope.ALL, Scope.CODE) else ():
        codes = listing.codes(task)
        is_hit = np.zeros(1 + max(codes, default=0), dtype=bool)
        for number, label in codes.items():
            is_code = label.casefold().replace(".", "").startswith(folded.replace(".", "") or folded)
            is_hit[number] = is_code or folded in workspace.label_name(task, label).casefold()
        if is_hit.any():
            answers = listing.answers(task)
            found |= is_hit[answers["standing"]] | is_hit[answers["suggested"]]
    return found


def _among(indices: Ints, size: int) -> Bools:
    chosen = np.zeros(size, dtype=bool)
    chosen[indices[indices < size]] = True
    return chosen


def _sort_keys(listing: Listing, column: Column, task: str) -> Records:
    if column == Column.REPORTS:
        return listing.report_counts()
    if column == Column.STATE:
        return listing.state_ranks()
    if column == Column.WEAKEST:
        return listing.weakest()
    if column == Column.CONFIDENCE:
        return listing.answers(task)["confidence"]
    if column == Column.CODE:
        return _code_ranks(listing, task)
    place, kind = (
        np.nan_to_num(_code_ranks(listing, each), nan=-1) for each in diagnosis_tasks(listing.tasks)
    )
    keys: Records = np.where(place < 0, np.nan, place * (kind.max(initial=0) + 2) + kind + 1)
    return keys


def _code_ranks(listing: Listing, task: str) -> Records:
    answers = listing.answers(task)
    codes = listing.codes(task)
    ranks = np.full(1 + max(codes, default=0), np.nan, dtype=np.float32)
    ranks[sorted(codes, key=codes.__getitem__)] = np.arange(len(codes))
    keys: Records = ranks[answers["standing"]]
    return keys


def _sorted(rows: Ints, keys: Records, descending: bool) -> Ints:
    """By keys that are never negative. A plain sort of each key's bits above its row beats a stable one."""
    values = keys.astype(np.float32)
    bits = values.view(np.uint32).astype(np.int64)
    ranks = np.where(np.isnan(values), 2**31 - 1, 2**31 - 2 - bits if descending else bits)
    ordered: Ints = np.sort(ranks << 32 | rows) & (2**32 - 1)
    return ordered
