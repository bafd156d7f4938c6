"""What reading an input gives: the cohort, and an account of how it was read."""

import gc
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal

from casescope.cases import Case, Cohort
from casescope.wording import counted

NoteKind = Literal["skipped", "empty", "repeated", "superseded", "doubtful"]
Merges = dict[tuple[str, ...], tuple[str, ...]]
"""The key of each patient whose record was merged into another, with the key that stays."""


@dataclass(frozen=True)
class Columns:
    """The part that each column of a table plays, by its name in the header. Empty where none does."""

    names: tuple[str, ...] = ()
    """Every column."""
    case: tuple[str, ...] = ()
    report: str = ""
    text: tuple[str, ...] = ()
    date: str = ""
    order: str = ""
    title: str = ""
    split: str = ""
    patient: str = ""
    tumour: str = ""
    line: str = ""
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Task to column."""


@dataclass(frozen=True)
class Layout:
    """How the input is laid out, as detected or as the user said."""

    # The formats that have choices of their own.
    BARDI: ClassVar = "FrESCO data folder, bardi layout"
    FOLDER: ClassVar = "folder of reports"
    FHIR: ClassVar = "FHIR"
    HL7: ClassVar = "HL7 v2"
    TEXT: ClassVar = "text"

    format: str
    """Its name for people, such as "CSV"."""
    columns: Columns = Columns()
    encoding: str = ""
    separator: str = ""
    sheet: str = ""
    sheets: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class RowNote:
    """A row, message or file that the user should look at."""

    number: int
    """From 1. A row has the number that a spreadsheet shows beside it."""
    place: str
    """Where to look, such as "row 12" or a file's name."""
    kind: NoteKind
    reason: str


@dataclass(frozen=True)
class Import:
    name: str
    cases: Iterable[Case] = field(repr=False)
    """They can be gone through any number of times, one at a time."""
    case_count: int
    report_count: int
    layout: Layout
    order: str
    """What ordered the reports of a case, such as "date (day first)"."""
    notices: tuple[str, ...] = ()
    rows: tuple[RowNote, ...] = field(default=(), repr=False)
    complete: bool = True
    """False for a preview that stopped before the end of the input."""
    day_first: bool | None = None
    """None where it made no difference."""
    is_day_first_guessed: bool = False
    retractions: tuple[Case, ...] = ()
    """Reports with no text, each of which withdraws one that an earlier batch may hold."""
    merges: Merges = field(default_factory=dict, repr=False, hash=False)

    @classmethod
    def of(cls, cohort: Cohort, layout: Layout) -> "Import":
        return cls(cohort.name, cohort.cases, len(cohort), cohort.report_count, layout, "row", cohort.notices)

    @cached_property
    def cohort(self) -> Cohort:
        """All the cases in memory."""
        with without_cycle_collection():
            return Cohort(self.name, tuple(self.cases), self.notices, self.columns.names)

    @property
    def columns(self) -> Columns:
        return self.layout.columns

    def headline(self) -> str:
        """Such as "3 cases, 7 reports, ordered by date; 1 skipped"."""
        cases, reports = self.case_count, self.report_count
        order = f", ordered by {self.order}" if reports > cases else ""
        kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(note.kind for note in self.rows).items())
        return f"{counted(cases, 'case')}, {counted(reports, 'report')}{order}{'; ' if kinds else ''}{kinds}"


def add_merge(merges: Merges, old: tuple[str, ...], new: tuple[str, ...]) -> None:
    merges[old] = new
    merges.pop(new, None)  # It is in use again, and so no chain of merges is a circle.


def surviving(key: tuple[str, ...], merges: Merges) -> tuple[str, ...]:
    while key in merges:
        key = merges[key]
    return key


class Ids:
    """Gives out ids, with "(2)", "(3)", ... after one that is taken."""

    def __init__(self, taken: Iterable[str] = (), is_taken: Callable[[str], bool] = lambda _: False) -> None:
        self.taken, self._is_taken, self._uses = set(taken), is_taken, dict[str, int]()

    def new(self, name: str) -> str:
        unused = name
        while unused in self.taken or self._is_taken(unused):
            self._uses[name] = self._uses.get(name, 1) + 1
            unused = f"{name} ({self._uses[name]})"
        self.taken.add(unused)
        return unused


def distinct(ids: Iterable[str]) -> list[str]:
    """The first of each id keeps it."""
    names = list(ids)
    if len(unseen := set(names)) == len(names):
        return names
    given = Ids(names)
    for at, name in enumerate(names):
        names[at] = name if name in unseen else given.new(name)
        unseen.discard(name)
    return names


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Rows make no cycles, and searching a growing cohort for some would take half of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
