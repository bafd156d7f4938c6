"""Keeps an input's reports out of memory while they are grouped into cases."""

import hashlib
import marshal
import weakref
from array import array
from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter
from tempfile import SpooledTemporaryFile, gettempdir

import numpy as np

from casescope.errors import OutputError
from casescope.readers.ordering import Draft

_IN_MEMORY_BYTES = 16 * 2**20
_values_of = attrgetter(*(field.name for field in fields(Draft)))


class Spool:
    """A large input goes to a temporary file that has no name, and so cannot outlive the process."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - it lives as long as the cases do.
        weakref.finalize(self, self._file.close)
        self._starts = array("q", [0])
        self._keys = bytearray()
        self._members = self._bounds = np.zeros(1, dtype=np.int32)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def append(self, draft: Draft) -> None:
        draft.serial = len(self)
        self._keys += hashlib.blake2b(ascii(draft.case or draft.serial).encode(), digest_size=16).digest()
        try:
            self._starts.append(self._starts[-1] + self._file.write(marshal.dumps(_values_of(draft))))
        except OSError as error:
            raise OutputError(
                f"Cannot write to the temporary folder {gettempdir()}: {error.strerror}. Reading needs as "
                "much free space there as the input has text."
            ) from error

    def group(self) -> int:
        """Call once, after the last draft. Returns the number of cases."""
        keys = np.frombuffer(self._keys, dtype=np.uint64).reshape(-1, 2)
        members = np.lexsort(keys.T).astype(np.int32)
        is_first = np.ones(len(self), dtype=bool)
        is_first[1:] = np.diff(keys[members, 0]).astype(bool) | np.diff(keys[members, 1]).astype(bool)
        self._keys = bytearray()
        # Cases follow the order in which they first appear.
        firsts = members[is_first][np.cumsum(is_first, dtype=np.int32) - 1]
        order = np.argsort(firsts, kind="stable")
        self._members, self._bounds = members[order], np.r_[np.flatnonzero(is_first[order]), len(self)]
        return len(self._bounds) - 1

    def case(self, number: int) -> list[Draft]:
        drafts = []
        for serial in self._members[self._bounds[number] : self._bounds[number + 1]].tolist():
            self._file.seek(start := self._starts[serial])
            drafts.append(Draft(*marshal.loads(self._file.read(self._starts[serial + 1] - start))))
        return drafts

    def cases(self) -> Iterator[list[Draft]]:
        return map(self.case, range(len(self._bounds) - 1))
