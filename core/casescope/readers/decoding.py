"""Bytes to text. Importing this is cheap."""

import codecs
from pathlib import Path

from casescope.errors import InputError
from casescope.output import is_named_as_workspace
from casescope.readers.options import NeedsChoice

# What hospitals' systems write. Any other Latin code page would claim some English reports with one ½ or °.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_CODE_PAGES = ("ascii", "cp1252", "cp1251", "cp1253", "cp1255", "cp1256")
_CANDIDATES = (*_UNICODE, *_CODE_PAGES, "cp932", "gb18030", "big5", "cp949")


def encoding_of(sample: bytes, chosen: str | None = None) -> str:
    """Python's name for the encoding that the user has chosen, or else for chardet's guess."""
    name = chosen
    if not name:
        # chardet would say the same, but takes longer over a short file than all the rest of reading it.
        if 0 not in sample and (sample.isascii() or sample.decode(errors="ignore").encode() == sample):
            return "utf-8"
        import chardet

        name = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_CANDIDATES)["encoding"]
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise InputError(f"{name!r} is not a known text encoding. Try utf-8, utf-16 or cp1252.") from None
    return codecs.lookup(name or "utf-8").name.removesuffix("-sig").replace("ascii", "utf-8")


def guess_notices(encoding: str, chosen: str | None) -> tuple[str, ...]:
    if chosen or not encoding or encoding.startswith("utf"):
        return ()
    return (f"The text is not Unicode and was read as {encoding}. If letters are wrong, choose an encoding.",)


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Without the byte order mark. `name` says in messages where `data` came from."""
    encoding = encoding if encoding == "utf-8" else encoding_of(data, encoding)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise undecodable(name, encoding) from None


def with_whole_characters(text: str) -> str:
    """RTF, PDF and JSON write a character beyond 16 bits as two halves, and may leave one by itself."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path.name)


def read_bytes(path: Path, most: int = -1) -> bytes:
    if is_named_as_workspace(path):
        raise InputError(f"{path.name} is a workspace, not reports. Open it, or use `casescope export`.")
    try:
        with path.open("rb") as stream:
            return stream.read(most)
    except OSError as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror or error}. Check its name and permissions.")


def undecodable(name: str, encoding: str) -> NeedsChoice:
    return NeedsChoice(
        f"{name} is not valid {encoding} throughout: it is damaged, in another encoding or not a text file. "
        "Save it again as UTF-8.",
        "encoding",
    )
