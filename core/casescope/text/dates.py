"""Dates as exports spell them, whole or partial.

dateutil reads month names. It would fill in an unknown day and settle 01/02 one value at a time, and either
would misorder a case, so the order of bare numbers and registries' codes for "unknown" are handled here.
"""

import re
import unicodedata
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from casescope.output import NO_VALUE

When = tuple[int, ...]
"""Year, month, day, and the seconds since that date began in UTC, as far as known. Empty if it is missing."""

_CLOCK = re.compile(
    r"(?:t|:|,? +(?:at )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)? ?"
    r"(z|[a-z]{3,4})? ?(?:([+-]\d\d):?(\d\d)?)?$"
)
_COMPACT = re.compile(
    r"((?:19|2\d)\d\d)(0\d|1[0-2]|99)(?:(\d\d)(?:[ t]?(\d\d)(\d\d)?(\d\d)?(?:\.\d+)?)?)?"
    r"(?:z|([+-]\d\d)(\d\d))?"
)
_REWRITES = {
    re.compile(r"( \d\d)\.(\d\d)\.(\d\d(?:\.\d+)?(?: [ap]m.*)?)$"): r"\1:\2:\3",  # Oracle's time.
    re.compile(r"( \d\d:\d\d:\d\d(?: [a-z]{3,4})?)( \d{4})$"): r"\2\1",  # C and Java put the year last.
    re.compile(r"\[[\w/]+\]$"): "",  # A zone's name after its offset.
}
_ZONES = {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONES |= {"bst": 1, "cet": 1, "cest": 2}
_UNKNOWN = re.compile(r"[0\W]*|9|99(?:\W?99)*|unk|unknown|none|missing|not available")
_UNKNOWN_PARTS = ("99", "00", "0", "xx", "uu", "un", "unk")
# What databases and spreadsheets store for "no date".
_PLACEHOLDERS = ((1753, 1, 1), (1899, 12, 30), (1900, 1, 1))
DAY_COUNT = re.compile(r"[1-6]\d{4}(?:[.,]\d+)?$")
"""A date as Excel counts it. SAS and Stata count from another day."""


_MONTHS = (
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)


def _spellings(names: str) -> tuple[str, ...]:
    """Whole and shortened. In French, "jui" could be June or July."""
    return tuple({name[:length] for name in names.split() for length in (3, 4, None)} - {"jui"})


class _Names(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de"]  # noqa: RUF012 - dateutil's way to configure.
    MONTHS = list(map(_spellings, _MONTHS))  # type: ignore[arg-type]  # noqa: RUF012

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Fixed, so that a file reads the same in every year."""
        return year if year > 99 or century_specified else year + (2000 if year < 69 else 1900)


_NAMES = _Names()


def parse_date(text: str, day_first: bool) -> When | None:
    """None if `text` is no date when read that way."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if text in NO_VALUE or _UNKNOWN.fullmatch(text := re.sub(r"(?<=\d{4})\.0+$", "", text.lower())):
        return ()
    for form, usual in _REWRITES.items():
        text = form.sub(usual, text)
    seconds = None
    if DAY_COUNT.match(text):
        days, fraction = divmod(float(text.replace(",", ".")), 1)
        text, seconds = str(date(1899, 12, 30) + timedelta(days)), round(fraction * 86_400) or None
    elif compact := _COMPACT.fullmatch(text):
        *calendar, hour, minute, second, zone_hour, zone_minute = compact.groups("")
        text = " ".join(calendar)
        seconds = _seconds(hour, minute, second, "", "", zone_hour, zone_minute) if hour else None
    elif re.fullmatch(r"\d{9,10}(?:\d{3})?", text):  # Unix time; pandas writes it in milliseconds.
        moment = int(text[:-3] if len(text) > 10 else text)
        text, seconds = str(datetime.fromtimestamp(moment, UTC).date()), moment % 86_400
    elif clock := _CLOCK.search(text):
        text, seconds = text[: clock.start()], _seconds(*clock.groups(""))
    when = _calendar(text, day_first)
    return (*when, seconds) if when and len(when) == 3 and seconds is not None else when


def format_date(when: When) -> str:
    return "-".join(f"{part:02d}" for part in when[:3])


def instant(when: When) -> int | None:
    """In seconds; None without a time of day."""
    return date(*when[:3]).toordinal() * 86_400 + when[3] if len(when) == 4 else None


@lru_cache(maxsize=2**15)
def _calendar(text: str, day_first: bool) -> When | None:
    text = re.sub(r"^(\d\d?)(\d\d)((?:19|20)\d\d)$", r"\1 \2 \3", text)
    parts = re.findall(r"\d+|[^\W\d年月日]+", text)
    try:
        when = _named(parts) if any(map(_NAMES.month, parts)) else _numbered(parts, day_first)
    except (ValueError, OverflowError):
        return None
    if when[0] == 9999 or when in _PLACEHOLDERS:
        return ()
    # De-identified data lie centuries ahead, but a bare 3456 is no year.
    return when if 1850 <= when[0] <= (2200 if len(parts) == 1 else 9998) else None


def _named(parts: list[str]) -> When:
    """What differs between two defaults was not in the text."""
    defaults = datetime(2000, 1, 1), datetime(2004, 1, 2)
    one, other = (parser.parse(" ".join(parts), _NAMES, default=each, ignoretz=True) for each in defaults)
    if one.year != other.year:
        raise ValueError("no year")
    return (one.year, one.month, one.day)[: 3 if one.day == other.day else 2]


def _numbered(parts: list[str], day_first: bool) -> When:
    match parts:
        case [year, *rest] if len(year) == 4 and len(rest) <= 2:
            pass
        case [month, year] if len(year) == 4:
            rest = [month]
        case [first, second, year] if len(year) in (2, 4):
            rest = [second, first] if day_first else [first, second]
        case _:
            raise ValueError("not a date")
    known = next((at for at, part in enumerate(rest) if part in _UNKNOWN_PARTS), len(rest))
    when = (_NAMES.convertyear(int(year), len(year) == 4), *map(int, rest[:known]))
    date(*(*when, 1, 1)[:3])
    return when


def _seconds(
    hour: str, minute: str, second: str, half: str, zone: str, ahead: str, ahead_minutes: str
) -> int:
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    offset = int(ahead or _ZONES.get(zone, 0)) * 60 + int(f"{ahead[:1]}{ahead_minutes or 0}")
    return (hours * 60 + int(minute or 0) - offset) * 60 + int(second or 0)
