"""A text file, gzipped or not, that is streamed rather than loaded."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from casescope import limits
from casescope.errors import InputError
from casescope.readers.decoding import encoding_of, guess_notices, undecodable
from casescope.readers.reading import ReadContext

GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20
LONGEST_LINE = 32 * limits.MAX_REPORT_CHARACTERS
"""It leaves room for an attached document."""


class TextFile:
    def __init__(self, reading: ReadContext) -> None:
        self.reading = reading
        self._stored_size = reading.path.stat().st_size
        with self._bytes() as stream:
            self._sample = stream.read(_CHUNK_BYTES) + stream.readline(_CHUNK_BYTES)
        self.size = len(self._sample)
        """Once expanded. Until the `survey`, only that of the head."""
        self._decide_encoding(self._sample)
        head = io.TextIOWrapper(io.BytesIO(self._sample), self.encoding, "replace")
        self.head = head.read().lstrip("\ufeff")
        """The start of the text, to tell its format by."""

    def survey(self, marker: bytes = b"\n", *, is_report: bool = False) -> int:
        """Skim the bytes to refuse what is too large, and count `marker`, which may stand for a report."""
        reading, count, self.size = self.reading, 0, 0
        is_plain = self._sample.isascii() and self.encoding == "utf-8"
        hole = "\0\0\0\0".encode(self.encoding)[-8:]
        unbroken, tail = 0, b""
        with self._bytes() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                reading.advance(0)
                if 0 in chunk and hole in chunk:  # One byte is much quicker to look for.
                    raise InputError(
                        f"{reading.name} is damaged or not a text file: there is a run of NUL bytes near "
                        f"byte {self.size + chunk.find(hole):,}, where text is lost. Export or copy it again."
                    )
                if is_plain and not chunk.isascii():
                    is_plain, chunk = False, chunk + stream.readline(_CHUNK_BYTES)
                    self._decide_encoding(chunk)
                self.size += len(chunk)
                count += (tail + chunk).count(marker)
                tail = chunk[len(chunk) - len(marker) + 1 :]  # A marker may stand across two chunks.
                reading.check_size(self.size, self._share())
                if is_report and reading.head is None:
                    reading.check_count(count)
                unbroken = 0 if any(each in chunk for each in b'\n\r"') else unbroken + len(chunk)
                if unbroken > LONGEST_LINE:
                    raise reading.too_long("a line")
                if reading.head is not None and self.size > 100 * _CHUNK_BYTES:
                    break
        return count

    def notice_guess(self) -> None:
        self.reading.notice(*guess_notices(self.encoding, self.reading.options.encoding))

    @contextmanager
    def open(self, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
        """The text without a byte order mark, and with every line end as a line feed."""
        try:
            with self._bytes() as stream:
                text = io.TextIOWrapper(stream, encoding or self.encoding)
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
        except UnicodeError:
            raise undecodable(self.reading.name, self.encoding) from None

    def lines(self, encoding: str | None = None) -> Iterator[str]:
        """None of them is long enough to exhaust memory."""
        with self.open(encoding) as text:
            while line := text.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise self.reading.too_long("a line")
                yield line

    def advance(self) -> None:
        self.reading.advance(self._share())

    def _share(self) -> float:
        return 1.0 if self._raw.closed else self._raw.tell() / max(1, self._stored_size)

    def _decide_encoding(self, sample: bytes) -> None:
        self.encoding = encoding_of(sample, self.reading.options.encoding)
        self.reading.describe(encoding=self.encoding)

    @contextmanager
    def _bytes(self) -> Iterator["io.BufferedReader | gzip.GzipFile"]:
        with open_bytes(self.reading.path) as stream:
            self._raw: Any = getattr(stream, "fileobj", stream)
            yield stream


@contextmanager
def open_bytes(path: Path) -> Iterator["io.BufferedReader | gzip.GzipFile"]:
    try:
        with path.open("rb") as raw:
            yield gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(
            f"{path.name} is a damaged or incomplete gzip file. Copy or compress it again."
        ) from None
