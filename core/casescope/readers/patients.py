"""Whether reports are one patient's. Readers ask this within an input, and workspaces from batch to batch."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache

from casescope.cases import Person, Report
from casescope.output import NO_VALUE
from casescope.readers import names
from casescope.text.dates import format_date, parse_date

ANOTHER_FACILITY = "another facility's patient id"
"""The one conflict that is certain: the same number means someone else there."""
_SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}


def people(reports: Iterable[Report]) -> set[Person]:
    return {report.origin.person for report in reports}


def conflict(ours: Collection[Person], theirs: Collection[Person]) -> str:
    """What `ours` have that speaks against their being the same patient's. Empty if nothing does."""

    def compared(values: Callable[[Person], Iterable[object]]) -> bool | None:
        one, other = ({each for person in side for each in values(person) if each} for side in (ours, theirs))
        return not one.isdisjoint(other) if one and other else None

    if compared(lambda person: person.marks) is False:
        return ANOTHER_FACILITY
    births = compared(lambda person: [_birth(person.born)])
    records = compared(lambda person: [folded(person.record)])
    # People marry, so with the same birth date one name in common is enough.
    is_renamed = compared(lambda person: _words(person.name)) is False or (
        not births and _same_name(ours, theirs) is False
    )
    found = {
        "record number": records is False,
        "name": is_renamed,
        "birth date": births is False,
        "social security number": compared(lambda person: [person.social_security]) is False,
        "folder": not records and compared(lambda person: [person.folder]) is False,
    }
    differing = " and ".join(what for what, differs in found.items() if differs)
    return differing and f"another {differing}"


def is_surely_same(ours: Collection[Person], theirs: Collection[Person]) -> bool:
    """By name and birth date, whatever their numbers."""
    births = {_birth(person.born) for person in ours} & {_birth(person.born) for person in theirs}
    return any(births) and bool(_same_name(ours, theirs))


def folded(identifier: str) -> str:
    """Without what a spreadsheet or a typist changes: capitals, leading zeros, and the .0 of a float."""
    return identifier.casefold().removesuffix(".0").lstrip("0") or identifier[:1]


@lru_cache(maxsize=2**15)
def birth_date(written: str, day_first: bool | None = None) -> str:
    """For `Person.born`."""
    orders = (False, True) if day_first is None else (day_first,)
    readings = {when[:3] for order in orders if (when := parse_date(written, order))}
    # Two digits do not say whether a patient is a child or a hundred years old.
    return format_date(*readings) if len(readings) == 1 and re.search(r"\d{4}", written) else written


def sex(written: str) -> str:
    return _SEXES.get(written.lower(), "")


def person_reader(header: Sequence[str]) -> Callable[[str, Sequence[str]], Person]:
    """Takes a table row's record number and its cells."""
    wanted = names.FULL_NAME, names.FAMILY_NAME, names.GIVEN_NAME, names.BIRTH_DATE, names.SEX
    places = [next((at for at, name in enumerate(header) if name in each), None) for each in wanted]
    if set(places) == {None}:
        return lambda record, _: Person(record=record)

    def read(record: str, cells: Sequence[str]) -> Person:
        found = ("" if at is None else cells[at].strip() for at in places)
        full, family, given, born, gender = ("" if cell in NO_VALUE else cell for cell in found)
        name = ", ".join(filter(None, (family, given))) if family else full
        return Person(record=record, name=name, born=born, sex=sex(gender))

    return read


def _same_name(ours: Collection[Person], theirs: Collection[Person]) -> bool | None:
    """In any order, and with or without a middle name. None unless both have a name."""
    one, other = ({_words(person.name) for person in side} - {frozenset()} for side in (ours, theirs))
    return any(a <= b or b <= a for a in one for b in other) if one and other else None


@lru_cache(maxsize=1024)
def _words(name: str) -> frozenset[str]:
    plain = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    return frozenset(re.findall(r"\w{2,}", plain.casefold().replace("'", "")))


@lru_cache(maxsize=1024)
def _birth(born: str) -> tuple[int, ...]:
    """The same whichever of day and month comes first, and whatever the century."""
    when = parse_date(born, False) or parse_date(born, True) or ()
    return (when[0] % 100, *sorted(when[1:3])) if len(when) >= 3 else ()
