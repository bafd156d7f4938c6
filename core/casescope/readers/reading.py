"""What formats and `reports` share: the rows, and one input's choices, limits and notes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from casescope import limits
from casescope.arrays import Floats
from casescope.cases import Person, StoredTokens, Version, short_digest
from casescope.errors import InputError
from casescope.progress import Progress, no_progress
from casescope.readers.imported import Layout, Merges, NoteKind, RowNote
from casescope.readers.options import ReadOptions

BLANK = "is blank"
"""The reason for skipping a row that held nothing to lose."""
MERGES = "The input merges patients' records. Their reports go under the number that stays."
# This much of a compressed input is enough to foresee its whole size, and still quick to expand.
_FORESIGHT_BYTES = 500 * 10**6


@dataclass(slots=True, eq=False)
class Row:
    """A report, or one line of a report, as its format gives it."""

    number: int
    """Of its row, message or file, from 1."""
    index: int
    """Among the input's data rows, from 0."""
    text: str = field(repr=False)
    case: tuple[str, ...] = ()
    """Empty for a report that is a case of its own."""
    id: str = ""
    date: str = ""
    """As written."""
    order: str = ""
    title: str = ""
    split: str = ""
    patient: str = ""
    tumour: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    cells: tuple[str, ...] = field(default=(), repr=False)
    line: str | None = None
    """Its place in a report that is spread over several rows."""
    is_case_made_up: bool = False
    """`case` means nothing outside this input."""
    person: Person = field(default=Person(), repr=False)
    version: Version | None = None
    columns: tuple[tuple[int, str], ...] = ()


def digests(marks: Iterable[str]) -> tuple[str, ...]:
    """For `Person.marks`, which a workspace stores and which must not show a name."""
    return tuple(short_digest(mark) for mark in marks if mark)


@dataclass
class ReadContext:
    path: Path
    options: ReadOptions
    progress: Progress = no_progress
    head: int | None = None
    """For a preview, the number of reports after which to stop."""
    layout: Layout = field(default=Layout(""))
    unit: str = "row"
    """What rows are numbered by."""
    places: Sequence[str] = ()
    """Names for the numbers, where the units are files."""
    notices: list[str] = field(default_factory=list)
    notes: list[RowNote] = field(default_factory=list)
    incomplete: set[int] = field(default_factory=set)
    """The numbers of those from which some text could not be read."""
    merges: Merges = field(default_factory=dict)
    data_rows: int = 0
    is_verbatim: bool = False
    """The input was made for a model, and has named its cases. Every row is a report, even a repeated one."""
    tokens: Sequence[StoredTokens] = ()
    vectors: Floats | None = None
    """Like `tokens`, one for each data row, where the input has them."""

    @property
    def name(self) -> str:
        return self.path.name or self.path.resolve().name

    def describe(self, **found: Any) -> None:
        self.layout = replace(self.layout, **found)

    def place(self, number: int) -> str:
        return self.places[number - 1] if self.places else f"{self.unit} {number}"

    def note(self, number: int, kind: NoteKind, reason: str) -> None:
        self.notes.append(RowNote(number, self.place(number), kind, reason))

    def note_unread(self, number: int, reason: str, kind: NoteKind = "doubtful") -> None:
        self.incomplete.add(number)
        self.note(number, kind, reason)

    def notice(self, *sentences: str) -> None:
        self.notices += [sentence for sentence in sentences if sentence not in self.notices]

    def row(self, number: int, text: str, *details: Any, **named: Any) -> Row:
        self.data_rows += 1
        return Row(number, self.data_rows - 1, text, *details, **named)

    def advance(self, share: float) -> None:
        """`share` of the input has been read. The last tenth of the time goes on forming cases."""
        self.progress(min(100, int(share * 90)), 100)

    def check_count(self, reports: int) -> None:
        if reports > limits.MAX_REPORTS:
            raise InputError(
                f"{self.name} holds more than {limits.MAX_REPORTS:,} reports, which is the limit. "
                "Split it into smaller files."
            )

    def check_size(self, size: int, share: float = 1.0) -> None:
        """Refuse an input of which `share` has given `size` bytes, if the whole must be too large."""
        foreseen = size / share if size > _FORESIGHT_BYTES and share > 0 else size
        if foreseen > limits.MAX_INPUT_BYTES:
            raise InputError(
                f"{self.name} comes to about {foreseen / 1e9:,.0f} GB; the limit is "
                f"{limits.MAX_INPUT_BYTES / 1e9:,.0f} GB. Split it into smaller files."
            )

    def too_long(self, place: str) -> InputError:
        return InputError(
            f"{self.name}: {place} has more than {limits.MAX_REPORT_CHARACTERS:,} characters, which is the "
            "limit for a report. Shorten or remove it."
        )
