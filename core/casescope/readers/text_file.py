"""A text file, gzipped or not, that is streamed rather than loaded."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

from casescope import limits
from casescope.errors import InputError
from casescope.readers import decoding
from casescope.readers.request import Request
from casescope.readers.row_ends import count_line_ends

GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20


class TextFile:
    def __init__(self, request: Request) -> None:
        self.request = request
        self._size = request.path.stat().st_size
        self._raw: BinaryIO | None = None
        with self._bytes() as stream:
            self._head = stream.read(_CHUNK_BYTES)
        self.fits_in_head = len(self._head) < _CHUNK_BYTES
        chosen = request.options.encoding
        self.encoding = (
            decoding.checked_encoding(chosen)
            if chosen
            else decoding.detect_encoding(self._head, request.name, complete=self.fits_in_head)
        )
        with self._refusing_undecodable():
            head = codecs.getincrementaldecoder(self.encoding)().decode(self._head, self.fits_in_head)
        decoding.refuse_binary(head, request.name)
        self.head = head.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        """The start of the text, to tell its format by."""

    def notices(self) -> list[str]:
        if self.request.options.encoding or self.encoding.startswith("utf"):
            return []
        return [f"The text is not Unicode and was read as {self.encoding}; check accented letters."]

    def share_read(self) -> float:
        return self._raw.tell() / max(1, self._size) if self._raw and not self._raw.closed else 1.0

    @contextmanager
    def open(self, errors: str = "strict") -> Iterator[TextIO]:
        """The text from its start, without a byte order mark and with every line end as a line feed."""
        with self._bytes() as stream, self._refusing_undecodable():
            text = io.TextIOWrapper(stream, self.encoding, errors)
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text

    def survey(
        self,
        on_many_lines: Callable[[], object] = lambda: None,
        count_lines: Callable[[bytes], int] = count_line_ends,
        *,
        by_line: bool = True,
    ) -> None:
        """Skim the bytes to settle the encoding, and to refuse what is too large before any of it is kept.

        `on_many_lines` is called once if `count_lines` finds more than an input may have reports.
        """
        if self.request.head is not None:
            return
        self.request.check_size(self._size)
        undecided = self.encoding == "utf-8" and not self.request.options.encoding and self._head.isascii()
        size = lines = unbroken = 0
        with self._bytes() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                self.request.advance(0)
                size += len(chunk)
                self.request.check_size(size, self.share_read())
                if undecided and not chunk.isascii():
                    undecided = False
                    rest = stream.read(4)  # Of the last character.
                    self.encoding = decoding.detect_encoding(
                        chunk + rest, self.request.name, complete=not rest
                    )
                unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
                if by_line and unbroken > 32 * limits.MAX_REPORT_CHARACTERS:
                    raise self.request.too_long("a line")
                breaks = count_lines(chunk)
                if lines <= limits.MAX_REPORTS < lines + breaks:
                    on_many_lines()
                lines += breaks

    @contextmanager
    def _bytes(self) -> Iterator["io.BufferedReader | gzip.GzipFile"]:
        outer = self._raw
        try:
            with self.request.path.open("rb") as raw:
                self._raw = raw
                yield gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(
                f"{self.request.name} is a damaged or incomplete gzip file. Copy or compress it again."
            ) from None
        finally:
            self._raw = outer

    @contextmanager
    def _refusing_undecodable(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise decoding.undecodable(self.request.name, self.encoding) from None


def bounded_lines(text: TextIO, request: Request) -> Iterator[str]:
    """The lines of `text`, none of which may be long enough to exhaust memory."""
    longest = 32 * limits.MAX_REPORT_CHARACTERS
    while line := text.readline(longest):
        if len(line) == longest:
            raise request.too_long("a line")
        yield line
