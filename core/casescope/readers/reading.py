"""What formats and `reports` share: one input's choices, limits and notes, its rows, and where they wait."""

import hashlib
import marshal
import weakref
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any

import numpy as np

from casescope import limits
from casescope.arrays import Floats
from casescope.cases import Person, StoredTokens, Version, short_digest
from casescope.errors import InputError, OutputError
from casescope.progress import Progress, no_progress
from casescope.readers.formats.documents import is_rtf, without_escapes, without_markup
from casescope.readers.imported import Layout, Merges, NoteKind, RowNote
from casescope.readers.options import ReadOptions

BLANK = "is blank"
"""The reason for skipping a row that held nothing to lose."""
MERGES = "The input merges patients' records. Their reports go under the number that stays."
# This much of a compressed input is enough to foresee its whole size, and still quick to expand.
_FORESIGHT_BYTES = 500 * 10**6
_IN_MEMORY_BYTES = 16 * 2**20
_KEY_BYTES = 16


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


_values_of = attrgetter(*(each.name for each in fields(Row) if each.name not in ("person", "version")))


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

    def plain(self, cell: str, number: int) -> str:
        """A table's cell without its markup."""
        if "\\" not in cell and "<" not in cell and "&" not in cell:
            return cell
        name = f"{self.name}: the text in {self.place(number)}"
        text = without_markup(cell if is_rtf(cell) else without_escapes(cell), name)
        if text != cell:
            self.notice("RTF, HTML or HL7 escapes in the text were read as formatting.")
        return text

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

    def empty(self) -> InputError:
        return InputError(f"{self.name} is empty. Check that it is the right file.")

    def too_long(self, place: str) -> InputError:
        return InputError(
            f"{self.name}: {place} has more than {limits.MAX_REPORT_CHARACTERS:,} characters, which is the "
            "limit for a report. Shorten or remove it."
        )


class Spool:
    """A large input goes to a temporary file that has no name, and so cannot outlive the process."""

    def __init__(self, *, is_in_memory: bool) -> None:
        """Rows whose input `is_in_memory` are only held, which is quicker."""
        self._held: list[Row] | None = [] if is_in_memory else None
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - it lives as long as the cases do.
        weakref.finalize(self, self._file.close)
        self._starts, self._keys = array("q", [0]), bytearray()
        self._members = self._bounds = np.zeros(1, dtype=np.int32)

    def append(self, row: Row, group: object) -> None:
        self._keys += _key(group)
        if self._held is not None:
            self._held.append(row)
            return
        values = marshal.dumps((_values_of(row), tuple(row.person), row.version and tuple(row.version)))
        try:
            self._starts.append(self._starts[-1] + self._file.write(values))
        except OSError as error:
            raise OutputError(
                f"Cannot write to the temporary folder {gettempdir()}: {error.strerror}. Reading needs as "
                "much free space there as the input has text."
            ) from error

    def group(self, joined: Mapping[object, object]) -> int:
        """Call once, after the last row, with the groups that join another. Returns how many there are."""
        if moved := {_key(old): _key(new) for old, new in joined.items()}:
            for at in range(0, len(self._keys), _KEY_BYTES):
                if new := moved.get(bytes(self._keys[at : at + _KEY_BYTES])):
                    self._keys[at : at + _KEY_BYTES] = new
        keys = np.frombuffer(self._keys, dtype=np.uint64).reshape(-1, 2)
        members = np.lexsort(keys.T).astype(np.int32)
        is_first = np.ones(len(keys), dtype=bool)
        is_first[1:] = np.diff(keys[members, 0]).astype(bool) | np.diff(keys[members, 1]).astype(bool)
        self._keys = bytearray()
        # Groups follow the order in which they first appear.
        order = np.argsort(members[is_first][np.cumsum(is_first, dtype=np.int32) - 1], kind="stable")
        self._members, self._bounds = members[order], np.r_[np.flatnonzero(is_first[order]), len(order)]
        return len(self._bounds) - 1

    def __iter__(self) -> Iterator[list[Row]]:
        row = self._row if self._held is None else self._held.__getitem__
        for start, end in pairwise(self._bounds):
            yield list(map(row, self._members[start:end].tolist()))

    def _row(self, serial: int) -> Row:
        self._file.seek(start := self._starts[serial])
        values, person, version = marshal.loads(self._file.read(self._starts[serial + 1] - start))
        row = Row(*values)
        row.person, row.version = Person._make(person), version and Version(*version)
        return row


def _key(group: object) -> bytes:
    return hashlib.blake2b(ascii(group).encode(), digest_size=_KEY_BYTES).digest()
