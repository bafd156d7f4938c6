"""Bytes to text, in whichever encoding they were saved. Importing this is cheap."""

import codecs
import re
from pathlib import Path

from casescope.errors import InputError
from casescope.readers.options import NeedsChoice

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16, whose mark it starts with.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
# What Windows, old Macs and DOS save Latin text in. The first wins a tie.
_LATIN_ENCODINGS = ("cp1252", "mac-roman", "cp850", "cp1250")
_OTHER_ENCODINGS = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"]
_LOWER = "a-zàáâãäåæçèéêëíîïñóôõöøúùûüßąćčďęěłńňőřśšťůűýźżž"
_UPPER = "A-ZÀÁÂÃÄÅÆÇÈÉÊÍÑÓÔÕÖØÚÜČŁŘŚŠŻŽ"
# A character outside ASCII, standing where Latin text would have it.
_PLAUSIBLE = re.compile(
    rf"(?=[^\0-\x7f])(?:[{_LOWER}](?=[{_LOWER}])|(?<=[{_LOWER}])[{_LOWER}]|(?<= )[àèé](?= )"
    rf"|(?<![{_LOWER}])[{_UPPER}](?=[{_LOWER}{_UPPER}])|(?<=[{_UPPER}])[{_UPPER}]|’"
    rf"|(?<![{_LOWER}])[“‘«„¿¡µ§•]|[”»…°±×²³½¼¾®™€£](?![{_LOWER}])|[–—\xa0]|(?<=\d)[×°])"
)
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")
_SAMPLE_BYTES = 1 << 16


def read_text(path: Path) -> str:
    """The file's text without its byte order mark. Line ends are kept as they are."""
    try:
        return decode(path.read_bytes(), path.name)
    except OSError as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror or error}. Check its name and permissions.")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """`data` as text. `name` says in messages where it came from."""
    encoding = checked_encoding(encoding) if encoding else detect_encoding(data, name)
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise undecodable(name, encoding) from None
    refuse_binary(text, name)
    return text


def checked_encoding(encoding: str) -> str:
    """Python's name for an encoding that the user has named."""
    try:
        "a".encode(encoding)
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InputError(f"{encoding!r} is no text encoding. Try utf-8, utf-16 or cp1252.") from None


def undecodable(name: str, encoding: str) -> NeedsChoice:
    return NeedsChoice(
        f"{name} is not valid {encoding} throughout: it is damaged or in another encoding. "
        "Save it again as UTF-8.",
        "encoding",
    )


def refuse_binary(text: str, name: str) -> None:
    head = text[:_SAMPLE_BYTES]
    if len(_CONTROL.findall(head)) * 50 > len(head):
        raise InputError(f"{name} is not a text file. Save it as plain text or CSV.")


def detect_encoding(data: bytes, name: str, *, complete: bool = True) -> str:
    """The encoding of `data`, which may stop in the middle of a character unless it is `complete`."""
    if declared := unicode_encoding(data):
        return declared
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, complete)
    except UnicodeDecodeError as error:
        start = max(data.rfind(b"\n", 0, error.start) + 1, error.start - 1000)
        before = data[max(0, start - _SAMPLE_BYTES) : start]
        return legacy_encoding(data[start : start + _SAMPLE_BYTES], name, after_utf8=not before.isascii())
    return "utf-8"


def unicode_encoding(head: bytes) -> str | None:
    """The encoding that a byte order mark declares, or that the zero bytes of wide text betray."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    head = head[:4096]
    zeros = tuple(head[start::4].count(0) * 2 > len(head[start::4]) for start in range(4))
    patterns: dict[tuple[bool, ...], str] = {
        (False, True, True, True): "utf-32-le",
        (True, True, True, False): "utf-32-be",
        (False, True, False, True): "utf-16-le",
        (True, False, True, False): "utf-16-be",
    }
    return patterns.get(zeros)


def legacy_encoding(sample: bytes, name: str, *, after_utf8: bool = False) -> str:
    """The likeliest encoding of bytes that are not UTF-8."""
    refuse_binary(sample.decode("latin-1"), name)
    as_utf8 = sample.decode("utf-8", "replace")
    invalid = as_utf8.count("\ufffd")
    if after_utf8 or len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) > 2 * invalid:
        raise undecodable(name, "utf-8")
    # Statistical detection needs many letters to go on, and misjudges English with a few accents or quotes.
    runs = re.findall(rb"[\x80-\xff]+", sample)
    if sum(map(len, runs)) > 1.8 * len(runs):
        from charset_normalizer import from_bytes

        if best := from_bytes(sample.rpartition(b"\n")[0] or sample, cp_isolation=_OTHER_ENCODINGS).best():
            return checked_encoding(best.encoding)
    return max(_LATIN_ENCODINGS, key=lambda encoding: _plausibility(sample, encoding))


def _plausibility(sample: bytes, encoding: str) -> int:
    try:
        return len(_PLAUSIBLE.findall(sample.decode(encoding)))
    except UnicodeDecodeError:
        return -1
