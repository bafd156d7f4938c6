"""JSON and JSON Lines: a record for each report, or for each case with its reports inside."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from types import SimpleNamespace
from typing import Any

from casescope.errors import InputError
from casescope.readers import names
from casescope.readers.decoding import with_whole_characters
from casescope.readers.formats.table import InputTable, cell_text
from casescope.readers.formats.text_file import LONGEST_LINE, TextFile
from casescope.readers.names import key

Record = dict[str, Any]

SUFFIXES = {".json", ".jsonl", ".ndjson"}
_START = re.compile(r'\s*(?:\[\s*(?:[\[{]|\]\s*$)|\{\s*["}])')
_FIRST_OF_LINES = re.compile(r"\s*[\[{].*[\]}] *\n\s*[\[{]")
_BETWEEN = re.compile(r"[\s,\ufeff]*")
# A smaller file is parsed whole, into up to twenty times its size. That admits the NaN that Python writes.
_STREAMED_BYTES = 50 * 10**6
_MOST_FIELDS = 10_000
_PLAIN_PARENTS = ("labels", "meta", "metadata", "fields")


def is_json(head: str) -> bool:
    return _START.match(head) is not None


def table(file: TextFile) -> InputTable:
    reading = file.reading
    reading.describe(format="JSON")
    reading.unit = "record"
    # Each report has its text's field once, and counting those takes a fraction of the time of parsing.
    fields = dict(re.findall(r'("([\w ]{1,40})" ?:)', file.head[:10_000]))
    texts = [field for field, name in fields.items() if name in names.TEXT]
    texts += [field for field, name in fields.items() if name in names.PERHAPS_TEXT or name in names.SECTIONS]
    has_lines = any(name in names.LINE for name in fields.values())
    file.survey(next(iter(texts or fields), "").encode(), is_report=bool(fields) and not has_lines)
    file.notice_guess()
    # A field may first appear in the last record, so the names take a pass of their own.
    header: dict[str, str] = {}
    seen: set[str] = set()
    for number, record in enumerate(islice(_records(file), reading.head)):
        if number % 1024 == 0:
            reading.advance(0)
            reading.check_count(0 if has_lines else number)
        if not seen.issuperset(record):
            seen.update(record)
            header |= {key(name): name for name in record if key(name) not in header}
            if len(seen) > _MOST_FIELDS:
                raise _not_records(file)
    if not header:
        raise InputError(f"{reading.name} holds no reports. Check that it is the right file.")
    lists: set[str] = set()
    return InputTable(_rows(file, header, lists), list(header.values()), lists=lists)


def values(file: TextFile) -> Iterator[Any]:
    """The items of a top-level list, or the values that follow one another. Numbers stay as written."""
    decoder = json.JSONDecoder(
        parse_int=str,
        parse_float=lambda number: number.removesuffix(".0"),  # pandas' ids in a column with a gap.
        parse_constant=str,
        strict=False,
        object_pairs_hook=lambda pairs: _unique(dict(pairs), len(pairs), file),
    )
    with file.open() as stream:  # A first line with an attachment can be longer than the head.
        is_lines = _FIRST_OF_LINES.match(stream.readline(LONGEST_LINE) + stream.read(len(file.head)))
    if file.size > _STREAMED_BYTES and not is_lines:
        yield from _streamed(file)
        return
    with file.open() as stream:
        texts = file.lines() if is_lines else iter([stream.read()])
    for lines_before, text in enumerate(texts):
        at = 0
        while (between := _BETWEEN.match(text, at)) and between.end() < len(text):
            try:
                value, at = decoder.raw_decode(text, between.end())
            except json.JSONDecodeError as error:
                raise _invalid(file, f" at line {lines_before + (1 if is_lines else error.lineno)}") from None
            except RecursionError:
                raise _not_records(file) from None
            is_table = isinstance(value, list) and (not is_lines or all(isinstance(v, dict) for v in value))
            yield from value if is_table else [value]


def _streamed(file: TextFile) -> Iterator[Any]:
    """The top-level list, or else the first list of objects in the top-level object."""
    import ijson

    wrapper = re.search(r'"(entry)"\s*:\s*\[', file.head) or re.search(r'"(\w+)"\s*:\s*\[\s*\{', file.head)
    is_list = file.head.lstrip().startswith("[")
    if not (is_list or wrapper) or re.search(r"[\[{]{50}", file.head):
        raise _not_records(file)
    prefix = f"{wrapper[1]}.item" if wrapper and not is_list else "item"
    pending = 0

    def read(size: int) -> bytes:
        nonlocal pending
        if (pending := pending + size) > _STREAMED_BYTES + LONGEST_LINE:  # An item is held whole.
            raise file.reading.too_long("a record")
        return text.read(size).encode()

    with file.open() as text:
        try:
            for item in ijson.items(SimpleNamespace(read=read), prefix, buf_size=1 << 18):
                pending = 0
                yield item
        except ijson.JSONError:
            raise _invalid(file, "") from None


def _rows(file: TextFile, header: dict[str, str], lists: set[str]) -> Iterator[list[str]]:
    """Adds to `lists` the fields that hold several values."""
    spellings = list(header.values())
    for number, record in enumerate(_records(file)):
        if number % 128 == 0:
            file.advance()
        cells = list(record.values())
        if list(record) != spellings:
            by_key = _unique({key(name): value for name, value in record.items()}, len(record), file)
            cells = [by_key.get(name) for name in header]
        for at, cell in enumerate(cells):
            if not (isinstance(cell, str) and cell.isascii()):
                if isinstance(cell, list) and len(cell) > 1:
                    lists.add(spellings[at])
                cells[at] = with_whole_characters(cell_text(cell))
        yield cells


def _records(file: TextFile) -> Iterator[Record]:
    header = None
    try:
        for value in values(file):
            if isinstance(value, dict):
                yield from _unpack(value)
            elif header is None and isinstance(value, list):
                header = value
            else:
                yield _paired(header, value)
    except (ValueError, RecursionError):
        raise _not_records(file) from None


def _paired(header: object, cells: object) -> Record:
    if not (isinstance(header, list) and isinstance(cells, list)):
        raise ValueError("not a row")
    return dict(zip(map(str, header), cells, strict=True))


def _unpack(value: Record) -> Iterator[Record]:
    """The reports in one object: itself, those that it wraps, or the rows of one of pandas' layouts."""
    inner = value.values()
    if {dict, list}.isdisjoint(map(type, inner)):
        yield value
    elif isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        yield from (_paired(value["columns"], row) for row in value["data"])
    elif all(isinstance(each, dict) for each in inner) and not _has(_flat(value), names.SURELY_TEXT):
        if _has(value, names.SURELY_TEXT):
            rows = dict.fromkeys(row for column in inner for row in column)
            yield from ({name: column.get(row) for name, column in value.items()} for row in rows)
        else:
            yield from (each for record in inner for each in _unpack(record))
    elif len(value) > 1 and _has(value, names.SURELY_TEXT) and all(isinstance(each, list) for each in inner):
        yield from (dict(zip(value, row, strict=True)) for row in zip(*inner, strict=True))
    else:
        yield from _nested(value)


def _nested(value: Record) -> Iterator[Record]:
    lists = [n for n, v in value.items() if isinstance(v, list) and v and all(isinstance(i, dict) for i in v)]
    if not lists or _has(value, names.SURELY_TEXT):
        yield _flat(value)
        return
    if len(lists) > 1:
        raise ValueError("several lists")
    # What a case says of itself holds for its reports. What a mere wrapper says does not.
    outer = _flat({name: each for name, each in value.items() if name != lists[0]})
    own = [name for name in outer if name in names.DATE or name in names.TITLE or key(name) == "id"]
    shared, is_case = {name: each for name, each in outer.items() if name not in own}, _has(outer, names.CASE)
    for record in (each for item in value[lists[0]] for each in _unpack(item)):
        if is_case:
            yield shared | record
        elif "id" in outer and not _has(record, names.CASE):
            yield shared | {"case_id": outer["id"]} | record
        else:
            yield record


def _flat(record: Record) -> Record:
    """{"patient": {"id": 1}, "labels": {"site": "C50"}} becomes patient_id and site."""
    flat = {name: value for name, value in record.items() if not isinstance(value, dict)}
    for name, value in record.items():
        for leaf, each in _flat(value).items() if isinstance(value, dict) else ():
            flat[leaf if key(name) in _PLAIN_PARENTS and leaf not in flat else f"{name}_{leaf}"] = each
    return flat


def _has(record: Record, wanted: names.Names) -> bool:
    return any(name in wanted for name in record)


def _unique(record: Record, fields: int, file: TextFile) -> Record:
    if len(record) < fields:
        raise InputError(
            f"A record of {file.reading.name} has two fields of the same name. Remove or rename one."
        )
    return record


def _invalid(file: TextFile, where: str) -> InputError:
    return InputError(
        f"{file.reading.name} is not valid JSON{where}, or is cut short. Correct it, or export it again."
    )


def _not_records(file: TextFile) -> InputError:
    return InputError(
        f"{file.reading.name} is JSON, but not a list of reports. Give each report one object, such as "
        '{"case_id": "1", "text": "..."}.'
    )
