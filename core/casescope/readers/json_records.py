"""JSON and JSON Lines: a record for each report, or for each case with its reports inside."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from casescope.errors import InputError
from casescope.readers import names
from casescope.readers.imported import Import, Layout
from casescope.readers.names import key
from casescope.readers.request import Request
from casescope.readers.table import Table, read_table
from casescope.readers.text_file import TextFile

Record = dict[str, Any]

_START = re.compile(r'\s*(?:\[\s*(?:[\[{]|\]\s*$)|\{\s*["}])')
_BETWEEN = re.compile(r"[\s,\ufeff]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CHUNK = 1 << 20
# A list is streamed, but one object is parsed whole, into up to twenty times its size.
_LARGEST_VALUE = 1 << 26
_MOST_FIELDS = 10_000
_PLAIN_PARENTS = ("labels", "meta", "metadata", "fields")


def is_json(head: str) -> bool:
    return _START.match(head) is not None


def read_json(file: TextFile) -> Import:
    request = file.request
    file.survey(by_line=False)
    # A field may first appear in the last record, so the names take a pass of their own.
    header: dict[str, str] = {}
    seen: set[str] = set()
    for count, record in enumerate(islice(_records(file), request.head), 1):
        if count % 1024 == 0:
            request.advance(0)
        request.check_count(count)
        if not seen.issuperset(record):
            seen.update(record)
            header |= {key(name): name for name in record if key(name) not in header}
            if len(seen) > _MOST_FIELDS:
                raise _not_records(request)
    if not header:
        raise InputError(f"{request.name} holds no reports. Check that it is the right file.")
    rows = (_row(record, header, request) for record in _records(file))
    layout = Layout("JSON", encoding=file.encoding)
    return read_table(
        Table(layout, rows, file.share_read, list(header.values()), "record", file.notices()), request
    )


def _row(record: Record, header: dict[str, str], request: Request) -> list[str]:
    cells = {key(name): value for name, value in record.items()}
    if len(cells) < len(record):
        raise _named_twice(request)
    return [_text(cells.get(name)) for name in header]


def _text(value: object) -> str:
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    return "" if value is None else str(value)


def _records(file: TextFile) -> Iterator[Record]:
    request = file.request
    header: list[Any] | None = None
    with file.open() as text:
        try:
            for value in _Values(text, request):
                if isinstance(value, dict):
                    yield from _unpack(value, request)
                elif not isinstance(value, list):
                    raise _not_records(request)
                elif header is None:
                    header = value
                else:
                    yield _paired(header, value, request)
        except RecursionError:
            raise _not_records(request) from None


def _paired(header: list[Any], cells: object, request: Request) -> Record:
    if not isinstance(cells, list) or len(cells) != len(header):
        raise _not_records(request)
    return dict(zip(map(str, header), cells, strict=True))


def _unpack(value: Record, request: Request) -> Iterator[Record]:
    """The reports in one object: itself, those that it wraps, or the rows of one of pandas' layouts."""
    inner = value.values()
    if not any(isinstance(each, dict | list) for each in inner):
        yield value
    elif isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        yield from (_paired(value["columns"], row, request) for row in value["data"])
    elif all(isinstance(each, dict) for each in inner) and not _has_text(_flat(value)):
        if _has_text(value):
            rows = dict.fromkeys(row for column in inner for row in column)
            yield from ({name: column.get(row) for name, column in value.items()} for row in rows)
        else:
            for record in inner:
                yield from _unpack(record, request)
    elif len(value) > 1 and _has_text(value) and all(isinstance(each, list) for each in inner):
        if len({len(column) for column in inner}) > 1:
            raise _not_records(request)
        yield from (dict(zip(value, row, strict=True)) for row in zip(*inner, strict=True))
    else:
        yield from _nested(value, request)


def _nested(value: Record, request: Request) -> Iterator[Record]:
    lists = [
        name
        for name, each in value.items()
        if isinstance(each, list) and each and all(isinstance(item, dict) for item in each)
    ]
    if not lists or _has_text(value):
        yield _flat(value)
        return
    if len(lists) > 1:
        raise _not_records(request)
    outer = _flat({name: each for name, each in value.items() if name != lists[0]})
    for item in value[lists[0]]:
        for record in _unpack(item, request):
            # What a case says of itself holds for its reports. What a mere wrapper says does not.
            is_case = _has_case(outer) or ("id" in outer and not _has_case(record))
            yield _inheritable(outer) | record if is_case else record


def _inheritable(case: Record) -> Record:
    own = ("id", *names.DATE, *names.TITLE)
    inherited = {name: value for name, value in case.items() if key(name) not in own}
    return inherited if _has_case(case) else inherited | {"case_id": case["id"]}


def _flat(record: Record) -> Record:
    """{"patient": {"id": 1}, "labels": {"site": "C50"}} becomes patient_id and site."""
    flat = {name: value for name, value in record.items() if not isinstance(value, dict)}
    for name, value in record.items():
        if isinstance(value, dict):
            for leaf, each in _flat(value).items():
                joined = f"{name}_{leaf}"
                flat[leaf if key(name) in _PLAIN_PARENTS and leaf not in flat else joined] = each
    return flat


def _has_text(record: Record) -> bool:
    return any(key(name) in names.TEXT or key(name) in names.SECTIONS for name in record)


def _has_case(record: Record) -> bool:
    return any(key(name) in names.CASE for name in record)


def _not_records(request: Request) -> InputError:
    return InputError(
        f"{request.name} is JSON, but not a list of reports. Give each report one object, such as "
        '{"case_id": "1", "text": "..."}.'
    )


def _named_twice(request: Request) -> InputError:
    return InputError(f"A record of {request.name} has two fields of the same name. Remove or rename one.")


class _Values:
    """The items of a top-level list, or values that follow one another, without holding the whole file."""

    def __init__(self, text: TextIO, request: Request) -> None:
        self._text, self._request = text, request
        self._buffer, self._at, self._lines_before = "", 0, 0
        # Numbers stay as they are written, for they may be ids.
        self._decoder = json.JSONDecoder(
            parse_int=str,
            parse_float=_whole,
            parse_constant=str,
            strict=False,
            object_pairs_hook=self._object,
        )

    def __iter__(self) -> Iterator[object]:
        while first := self._peek():
            if first != "[":
                yield self._value()
                continue
            self._at += 1
            while self._peek() != "]":
                yield self._value()
            self._at += 1

    def _object(self, pairs: list[tuple[str, object]]) -> Record:
        record = dict(pairs)
        if len(record) < len(pairs):
            raise _named_twice(self._request)
        return record

    def _peek(self) -> str:
        """The next character that matters; empty at the end."""
        while True:
            between = _BETWEEN.match(self._buffer, self._at)
            self._at = between.end() if between else self._at
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _value(self) -> object:
        while True:
            try:
                value, self._at = self._decoder.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                line = self._lines_before + error.lineno
                unfinished = error.msg.startswith("Unterminated") or error.pos > len(self._buffer) - 16
                if not (unfinished and self._read_more()):
                    raise InputError(
                        f"{self._request.name} is not valid JSON at line {line}, or is cut short. "
                        "Correct that line, or export the file again."
                    ) from None
            else:
                return value

    def _read_more(self) -> bool:
        pending = len(self._buffer) - self._at
        if pending >= _LARGEST_VALUE:
            raise InputError(
                f"{self._request.name} holds one JSON value of more than {_LARGEST_VALUE // 10**6} MB. "
                "Save it as JSON Lines, one report to a line."
            )
        more = self._text.read(max(_CHUNK, pending))
        self._lines_before += self._buffer.count("\n", 0, self._at)
        self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)


def _whole(number: str) -> str:
    """pandas writes a column of ids with a gap in it as 12.0."""
    return number.removesuffix(".0")
