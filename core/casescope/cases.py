"""Reports, cases and cohorts: frozen values that keep patient text out of their repr."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from casescope.arrays import Floats, Ints
from casescope.errors import InputError
from casescope.limits import MAX_REPORT_CHARACTERS, MAX_REPORTS_PER_CASE


@dataclass(frozen=True, slots=True, eq=False)
class StoredTokens:
    """The word ids that a FrESCO data folder holds for a report."""

    ids: Ints = field(repr=False)
    vocabulary: str
    """The fingerprint of the vocabulary that the ids index."""
    text_is_decoded: bool
    """The folder kept no raw text, so the report's text is these ids' words, joined by spaces."""


Status = Literal["preliminary", "final", "corrected", "retracted"]


class Version(NamedTuple):
    """One sending of a report by a feed, such as HL7, that can later correct or retract it."""

    id: str
    scope: tuple[str, ...] = ()
    """What else tells reports with this id apart, such as the laboratory. An empty part matches any."""
    status: Status = "final"
    issued: int = 0
    """In seconds, for comparing two versions; 0 if unknown."""
    replaces: str = ""
    """The id of another report."""
    parts: tuple[tuple[str, int], ...] = ()
    """The key of each result in the text, and its length."""
    is_partial: bool = False
    """It holds only the results that changed."""
    details: str = ""
    """A digest of its date and its patient, which a correction can change with no change of text."""


class Person(NamedTuple):
    """What an input says of a report's patient. `readers.patients` compares them."""

    marks: tuple[str, ...] = ()
    """Whose patient id it is, where two facilities may use the same: digests of the sender and the person."""
    record: str = ""
    name: str = ""
    """Family name first, before a comma, where the input tells the parts apart."""
    born: str = ""
    """YYYY-MM-DD or, if day and month cannot be told apart, as written."""
    sex: str = ""
    social_security: str = ""
    folder: str = ""
    """Digests of that number, and of the path of a folder that is one case."""

    def __repr__(self) -> str:
        return "Person()"


@dataclass(frozen=True, slots=True)
class Origin:
    """What else the input said of a report. With it, a later batch's reports find their place."""

    has_id: bool = False
    """The input gave the report's id."""
    number: str = ""
    when: tuple[int, ...] = ()
    """The report's number, and its year, month, day and second, as far as they ordered its case."""
    other_when: tuple[int, ...] | None = None
    """With day and month exchanged, if its input did not show which comes first."""
    cells: tuple[str, ...] = field(default=(), repr=False)
    """Its row of a table, with the text's cells empty."""
    person: Person = field(default=Person(), repr=False)
    version: Version | None = None
    is_incomplete: bool = False
    """Some of it could not be read, such as an attachment or a scanned page."""
    columns: tuple[tuple[int, str], ...] = ()
    """Where each of a table's columns begins in the text, and its name, if the text joins several."""
    left_out: tuple[int, ...] = ()
    """Where each part begins that shows another tumour than this case's."""


@dataclass(frozen=True, slots=True)
class Report:
    """One document."""

    id: str
    text: str = field(repr=False)
    date: str = ""
    """YYYY-MM-DD, YYYY-MM, YYYY or empty."""
    title: str = ""
    """The kind of report, such as "biopsy", where the input says."""
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Task name to label, for the tasks that the input labels."""
    row: int | None = None
    """The zero-based data row (or file, or message) of the input; None for pasted text."""
    tokens: StoredTokens | None = field(default=None, repr=False, compare=False)
    embedding: Floats | None = field(default=None, repr=False, compare=False)
    """[size], when the input holds report embeddings, with or without text."""
    origin: Origin = field(default=Origin(), repr=False, compare=False)

    def __post_init__(self) -> None:
        if len(self.text) > MAX_REPORT_CHARACTERS:
            raise InputError(
                f"Report {self.id} has {len(self.text):,} characters; the limit is {MAX_REPORT_CHARACTERS:,}."
            )

    def with_text(self, text: str) -> "Report":
        """Without what was known of the old text."""
        if text == self.text:
            return self
        return replace(self, text=text, tokens=None, origin=replace(self.origin, columns=(), left_out=()))

    def leaving_out(self, starts: Iterable[int]) -> "Report":
        return replace(self, origin=replace(self.origin, left_out=tuple(starts)))


@dataclass(frozen=True, slots=True)
class Case:
    """The reports of one patient or tumour, earliest first."""

    id: str
    """Unique in its cohort."""
    reports: tuple[Report, ...]
    split: str = ""
    """train, val, test or empty."""
    patient: str = ""
    """The patient's own id, where `id` joins several columns."""
    tumour: str = ""
    key: tuple[str, ...] | None = field(default=None, repr=False, compare=False)
    """What identified the case in its input: empty if nothing did, and `id` is made up; None for `id`."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.reports) <= MAX_REPORTS_PER_CASE:
            raise InputError(
                f"Case {self.id} has {len(self.reports):,} reports; a case holds 1 to "
                f"{MAX_REPORTS_PER_CASE:,}. Check which column identifies the case."
            )

    @property
    def labels(self) -> dict[str, str]:
        """Each task's label, from the latest report that has one."""
        return {task: label for report in self.reports for task, label in report.labels.items()}


@dataclass(frozen=True, slots=True)
class Cohort:
    """The cases of one input."""

    name: str
    cases: tuple[Case, ...] = field(repr=False)
    notices: tuple[str, ...] = ()
    """What the user should know about how the input was read."""
    columns: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """The names of each report's `origin.cells`, where the input is a table."""

    def __iter__(self) -> Iterator[Case]:
        return iter(self.cases)

    def __len__(self) -> int:
        return len(self.cases)

    @property
    def report_count(self) -> int:
        return sum(len(case.reports) for case in self.cases)

    def case(self, case_id: str) -> Case:
        for case in self.cases:
            if case.id == case_id:
                return case
        raise InputError(f"{self.name} has no case with the id {case_id!r}.")


def patient_of(case: Case) -> Person:
    """The latest of each particular. A report that was moved here from another record says nothing."""
    people = [each.origin.person for each in reversed(case.reports)]
    own = [each for each in people if each.record and each.record == (case.patient or case.id)]
    if not own and len({each.record for each in people} - {""}) > 1:
        return Person()
    return Person._make(next(filter(None, values), values[0]) for values in zip(*own or people, strict=True))


def fingerprint(reports: Iterable[Report]) -> str:
    """Changes whenever what a model would read of them changes. Workspaces store it: never alter it."""
    digest = hashlib.sha256()
    for report in reports:
        for part in (
            report.text.encode("utf-8", "surrogatepass"),
            b"" if report.tokens is None else np.asarray(report.tokens.ids, "<i8").tobytes(),
            b"" if report.embedding is None else np.asarray(report.embedding, "<f8").tobytes(),
            *([ascii(report.origin.left_out).encode()] if report.origin.left_out else []),
        ):
            digest.update(len(part).to_bytes(8, "little"))
            digest.update(part)
    return digest.hexdigest()


def short_digest(*parts: object) -> str:
    """For what is stored only to be compared."""
    return hashlib.sha256(", ".join(map(ascii, parts)).encode()).hexdigest()[:12]
