"""Counts rows in a file's bytes, far faster than parsing them."""

import codecs

import numpy as np


def count_line_ends(chunk: bytes) -> int:
    return chunk.count(_line_end(chunk))


class RowEnds:
    """Counts the line ends outside quoted cells, over a table's chunks in order.

    Once a quotation mark opens anywhere but at a cell's start, every line end counts. That errs high.
    """

    def __init__(self, separator: str, quote: str) -> None:
        self._quote = ord(quote)
        self._before_opening = list(f"{separator}{quote}\r\n".encode())
        self._last_byte = b""
        self._inside = 0
        self._lost = False

    def count(self, chunk: bytes) -> int:
        if not self._last_byte:
            self._last_byte, chunk = b"\n", chunk.removeprefix(codecs.BOM_UTF8)
        joined = self._last_byte + chunk
        self._last_byte = joined[-1:]
        data = np.frombuffer(joined, dtype=np.uint8)
        before, here = data[:-1], data[1:]
        quotes = np.flatnonzero(here == self._quote)
        self._lost = self._lost or not np.isin(before[quotes[self._inside :: 2]], self._before_opening).all()
        if self._lost:
            return count_line_ends(chunk)
        ends = np.flatnonzero(here == ord(_line_end(chunk)))
        outside = np.searchsorted(quotes, ends) % 2 == self._inside
        self._inside ^= len(quotes) % 2
        return int(outside.sum())


def _line_end(chunk: bytes) -> bytes:
    return b"\n" if b"\n" in chunk else b"\r"
