"""Keeps an input's rows out of memory while they are grouped by case."""

import hashlib
import marshal
import weakref
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import fields
from itertools import pairwise
from operator import attrgetter
from tempfile import SpooledTemporaryFile, gettempdir

import numpy as np

from casescope.cases import Person, Version
from casescope.errors import OutputError
from casescope.readers.reading import Row

_IN_MEMORY_BYTES = 16 * 2**20
_KEY_BYTES = 16
_values_of = attrgetter(*(field.name for field in fields(Row) if field.name not in ("person", "version")))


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
