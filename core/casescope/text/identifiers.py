"""The words of a report that say whose it is: names, numbers, dates and addresses."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from casescope.cases import Case, Report
from casescope.text.scopes import bare
from casescope.text.words import WordSplitter

_HIDDEN = "•"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,6}|\.)"
_CAPITALISED = r"[A-ZÀ-Þ][\w'’-]*\.?"
_PEOPLE = (
    r"(?:patient|pt)(?:'s)?(?: name)?|(?:last |first |full |sur|fore)?name|physician|surgeon|clinician"
    r"|doctor|provider|pathologist|resident|consultant|cc|copy to|copies to"
    r"|(?:signed(?: out)?|submitted|requested|ordered|reported|reviewed|dictated|verified|authori[sz]ed) by"
)
_NUMBERS = (
    r"mrn?|(?:medical |med\.? )?rec(?:ord|\.)?|accession|case|account|acct|ssn|nhs|hospital|patient id|id"
    r"|dob|d\.o\.b\.?|(?:date of )?birth(?: ?date)?|born|address|phone|tel|fax"
)
# A value ends with its line, at a wide gap, or where the next field begins.
_VALUE = (
    r"[ \t]*([^\s:](?:(?!  |\t|\||(?<=[a-z]{3}\.) |\s(?:\w+ (?:of \w+|no|number|id|date|name)"
    r"|[\w/.]+) ?[:#]).){0,60})"
)
_NAMES = (
    re.compile(rf"(?i)\b(?:{_PEOPLE}) ?:{_VALUE}"),
    re.compile(rf"\b(?:Drs?|DR|Mrs?|MRS?|Ms|Miss|Prof)\.? +((?:{_CAPITALISED} ?){{1,3}})"),
    re.compile(rf"((?:{_CAPITALISED},? ){{1,4}})(?:M\.?D|D\.O|Ph\.?D|FRCPath|MBBS)\b"),
    re.compile(r"(?i:signed(?: out)? by) ((?:[A-Z][\w'’-]*\.?,? ?){1,4})"),
    re.compile(r"(?m)^ *([A-Z][\w'’-]+, [A-Z][\w'’-]+)(?: {2}|\t)[^\n]*\d{3}"),
    re.compile(r"""(?i:label+ed)(?: with| as)?,? ["“]([A-Z][\w'’-]+, [A-Z][\w'’-]+)"""),
)
_OTHERS = (
    re.compile(rf"(?i)\b(?:{_NUMBERS})(?: n[ou]\w*\.?)? ?[:#]+{_VALUE}"),
    re.compile(
        rf"(?i)(\b\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{2,4}}\b|\b\d{{1,2}}/(?:19|20)\d\d\b"
        rf"|\b(?:\d{{1,2}}(?:st|nd|rd|th)?[ -]?)?{_MONTH}[ -]?(?:\d{{1,2}}(?:st|nd|rd|th)?,? )?\d{{4}}\b"
        rf"|\b\d{{1,2}}-{_MONTH}-\d\d\b|\d{{5,}}|\(?\b\d{{3}}\)?[-. ]\d{{2,3}}[-. ]\d{{4}}\b"
        r"|\b[a-z]{1,4}-?\d{2,4}-\d{3,}\b|[\w.+-]{1,64}@\w[\w.-]+)"
    ),
    re.compile(
        rf"(\b\d+ (?:{_CAPITALISED} ){{1,3}}(?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Blvd|Way)\b.*)"
    ),
)
_NO_NAMES = {"the", "and", "of", "by", "on", "at", "dr", "md", "no", "not", "none", "mr", "mrs", "ms"}
_WORD = re.compile(r"[^\W\d_]{2,}")
_LONGEST_NAME = 5


def names_in(report: Report) -> set[str]:
    """The words, in lower case, of the names in its headings and signature, and of its patient's."""
    names = [_WORD.findall(report.text[start:end]) for start, end in _spans(report.text, _NAMES)]
    printed = (word for words in names for word in words[:_LONGEST_NAME] if word[0].isupper())
    own = _WORD.findall(report.origin.person.name)[:_LONGEST_NAME]
    return {word.lower() for word in (*own, *printed)} - _NO_NAMES


def private_words(cases: Iterable[Case]) -> frozenset[str]:
    """Of one patient's names and ids. A surname that is also a word is still learnt, from other patients."""
    known = " ".join(each for case in cases for each in known_identifiers(case))
    return frozenset(filter(str.isalpha, WordSplitter().words(known)))


def without(private: frozenset[str], words: Iterable[str]) -> Iterator[str]:
    return (word for word in words if bare(word) not in private)


def without_identifiers(case: Case) -> Case:
    """For the screen. Each hidden character is replaced by one, so that offsets hold."""
    known = known_identifiers(case)
    hidden = (
        replace(each, text=hide(each.text, known), title=hide(each.title, known), date="")
        for each in case.reports
    )
    return replace(case, reports=tuple(hidden))


def known_identifiers(case: Case) -> set[str]:
    ids = {case.id, case.patient, *(each.origin.person.record for each in case.reports)}
    ids |= {each.id for each in case.reports if each.origin.has_id}
    return {each for each in ids if len(each) > 3}.union(*map(names_in, case.reports))


def hide(text: str, known: Iterable[str] = ()) -> str:
    listed = "|".join(map(re.escape, sorted(known, key=len, reverse=True))) or "(?!)"
    shown = list(text)
    for start, end in _spans(text, (*_NAMES, *_OTHERS, re.compile(rf"(?i)(?<!\w)({listed})(?!\w)"))):
        shown[start:end] = re.sub(r"\S", _HIDDEN, text[start:end])
    return "".join(shown)


def _spans(text: str, patterns: Iterable[re.Pattern[str]]) -> Iterator[tuple[int, int]]:
    return (found.span(1) for pattern in patterns for found in pattern.finditer(text))
