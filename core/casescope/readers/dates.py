"""Dates as exports spell them, whole or partial.

General date parsers fill in a missing day and settle 01/02 one value at a time; both would misorder a case.
"""

import re
import unicodedata
from datetime import date, datetime, timedelta

from casescope.readers.names import NO_VALUE

When = tuple[int, ...]
"""Year, month, day and second of the day, as far as they are known. Empty for a missing date."""

_MONTH_NAMES = (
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
_MONTHS = {
    name[:length]: number
    for number, spellings in enumerate(_MONTH_NAMES, 1)
    for name in spellings.split()
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}
_CLOCK = re.compile(
    r"(?:t|:|,? +(?:at )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)? ?"
    r"(?:z|[a-z]{3,4})? ?(?:([+-])(\d\d):?(\d\d)?)?$"
)
_COMPACT = re.compile(
    r"((?:19|20)\d\d)(\d\d)?(\d\d)?(?:[ t]?(\d\d)(\d\d)?(\d\d)?(?:\.\d+)?)?(?:z|(?<=\d{4})[+-]\d{4})?"
)
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|de)\b|[年月日]"
)
_UNKNOWN = re.compile(r"[09\W]*|unk|unknown|none|missing|not available|1900-01-01|9999-12-31")
_UNKNOWN_PARTS = ("99", "00", "0", "xx", "uu", "un", "unk")
_EXCEL_EPOCH = date(1899, 12, 30)
_SECONDS_A_DAY = 86_400


def parse_date(text: str, day_first: bool) -> When | None:
    """None if `text` is no date when read that way."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if text in NO_VALUE or _UNKNOWN.fullmatch(text := text.lower()):
        return ()
    try:
        if (when := _from_digits(re.sub(r"(?<=\d{4})\.0$", "", text), day_first)) is not None:
            return when
        if clock := _CLOCK.search(text):
            when = _from_words(text[: clock.start()], day_first)
            return (*when, _seconds(clock)) if len(when) == 3 else when
        return _from_words(text, day_first)
    except (ValueError, OverflowError):
        return None


def format_date(when: When) -> str:
    return "-".join(f"{part:02d}" for part in when[:3])


def is_day_count(text: str) -> bool:
    """Whether `text` is a date as Excel counts it. SAS and Stata count from another day."""
    return bool(re.fullmatch(r"[1-6]\d{4}(?:[.,]\d+)?", text))


def _from_digits(text: str, day_first: bool) -> When | None:
    if is_day_count(text):
        days, fraction = divmod(float(text.replace(",", ".")), 1)
        day = _EXCEL_EPOCH + timedelta(days)
        return (day.year, day.month, day.day, round(fraction * _SECONDS_A_DAY))[: 4 if fraction else 3]
    compact = _COMPACT.fullmatch(text)
    if compact and ((compact[2] or "") <= "12" or compact[2] == "99") and (compact[3] or not compact[4]):
        year, month, day_of_month, *clock = compact.groups("")
        when = _checked(year, month, day_of_month)
        hour, minute, second = (int(part or 0) for part in clock)
        return (*when, hour * 3600 + minute * 60 + second) if clock[0] and len(when) == 3 else when
    if re.fullmatch(r"\d{3,4}(?:19|20)\d\d", text):
        return _from_words(f"{text[:-6]} {text[-6:-4]} {text[-4:]}", day_first)
    if re.fullmatch(r"\d{9,10}(?:\d{3})?", text):  # Unix time; pandas writes it in milliseconds.
        moment = datetime(1970, 1, 1) + timedelta(seconds=int(text[:-3] if len(text) > 10 else text))
        return moment.year, moment.month, moment.day, moment.hour * 3600 + moment.minute * 60 + moment.second
    return None


def _from_words(text: str, day_first: bool) -> When:
    parts = re.findall(r"\d+|[^\W\d]+", _FILLER.sub(" ", text))
    named = next((part for part in parts if part in _MONTHS), None)
    if named:
        parts.remove(named)
        month = str(_MONTHS[named])
        match parts:
            case [year] if len(year) == 4:
                return _checked(year, month)
            case [year, day] if len(year) == 4:
                return _checked(year, month, day)
            case [day, year]:
                return _checked(year, month, day)
        raise ValueError("not a day and a year")
    match parts:
        case [year, *rest] if len(year) == 4 and len(rest) <= 2:
            return _checked(year, *rest)
        case [month, year] if len(year) == 4:
            return _checked(year, month)
        case [first, second, year]:
            return _checked(year, second, first) if day_first else _checked(year, first, second)
    raise ValueError("not a date")


def _checked(year: str, month: str = "", day: str = "") -> When:
    number = int(year)
    if len(year) == 2:
        number += 2000 if number < 69 else 1900
    if not 1850 <= number <= 2200:
        raise ValueError("not a year")
    when = [number]
    for part in (month, day):
        if not part or part in _UNKNOWN_PARTS:
            break
        when.append(int(part))
    date(*[*when, 1, 1][:3])
    return tuple(when)


def _seconds(clock: re.Match[str]) -> int:
    hour, minute, second, half, sign, zone_hour, zone_minute = clock.groups("")
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    zone = int(f"{sign}1") * (int(zone_hour) * 60 + int(zone_minute or 0)) if sign else 0
    return (hours * 60 + int(minute) - zone) * 60 + int(second or 0)
