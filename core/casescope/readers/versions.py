"""Which versions of a feed's reports stand. The same rules hold within a file and from batch to batch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from casescope.cases import Status, Version
from casescope.readers.ordering import sort_in_place_of

Sending = tuple[str, Version]
"""A report's text and version."""
ADDENDUM = "+"
"""Begins the name of a part that adds to a report and corrects nothing in it."""
_BETWEEN = "\r"


class ResultPart(NamedTuple):
    """One result, which a later message can change by itself."""

    code: str
    """What it is about."""
    name: str
    """Tells it from others with that code."""
    heading: str
    """With its line breaks; shown before the first part of its code. Empty for an answer on one line."""
    text: str


def current_versions(sent: Sequence[Sending]) -> dict[int, Sending]:
    """What is left of one patient's reports, by their place in `sent`. Retractions are among them."""
    stands: dict[int, Sending] = {}
    by_id: dict[str, list[int]] = defaultdict(list)
    issued = {at: version.issued for at, (_, version) in enumerate(sent) if version.issued}
    for at in sort_in_place_of(range(len(sent)), issued):
        new: Sending | None = sent[at]
        version = sent[at][1]
        for earlier in by_id[version.replaces] if version.replaces != version.id else ():
            stands.pop(earlier, None)
        for earlier in by_id[version.id]:
            if new and (old := stands.get(earlier)) and is_same_report(old[1], version):
                is_old_kept, new = _meet(old, new)
                if not is_old_kept:
                    del stands[earlier]
        if new:
            stands[at] = new
            by_id[version.id] += [at] * bool(version.id)
    return stands


def joined(parts: Iterable[ResultPart]) -> tuple[str, tuple[tuple[str, int], ...]]:
    """A text, and its `Version.parts`."""
    texts, lengths, before = [], [], None
    for part in parts:
        if part.text:
            texts += [_lead(before, part), part.text]
            before = part
        lengths.append((_BETWEEN.join(each.replace(_BETWEEN, " ") for each in part[:3]), len(part.text)))
    return "".join(texts), tuple(lengths)


def titled(title: str, status: Status) -> str:
    return title if status == "final" else f"{title} ({status})".strip()


def is_empty_change(text: str, version: Version) -> bool:
    """It only deletes or confirms results, and so is no report by itself."""
    return version.status == "retracted" or (version.is_partial and not text)


def _parts(text: str, version: Version) -> list[ResultPart]:
    """Undoes `joined`."""
    parts, start, before = [], 0, None
    for key, length in version.parts:
        code, name, heading = (*key.split(_BETWEEN), "", "")[:3]
        part = ResultPart(code, name, heading, "")
        if length:
            start += len(_lead(before, part)) + length
            before = part = part._replace(text=text[start - length : start])
        parts.append(part)
    return parts or [ResultPart("", "", "\n", text)]


def _lead(before: ResultPart | None, part: ResultPart) -> str:
    if before is None:
        return part.heading.lstrip("\n")
    if before.code == part.code:
        return "\n"
    return "\n" + (part.heading or before.heading[:1])


def is_same_report(one: Version, other: Version) -> bool:
    scopes = zip(one.scope, other.scope, strict=False)
    return bool(one.id) and one.id == other.id and all(a == b or not (a and b) for a, b in scopes)


def _meet(old: Sending, new: Sending) -> tuple[bool, Sending | None]:
    """Whether the old version stays, and the new one as it stands."""
    if new[1].is_partial:
        if (whole := _completed(old, new)) is None:
            return True, new
        new = whole
    (old_text, was), (text, now) = old, new
    if (old_text, was.status) == (text, now.status):
        is_amended = was.details and was.details != now.details and now.issued > was.issued
        return (False, new) if is_amended else (True, None)
    if "retracted" in (was.status, now.status) or now.status == "corrected":
        return False, new
    if was.status == "preliminary" and text:
        return False, new
    if now.status == "preliminary":
        return True, None
    # Laboratories send the whole report again, still as final, when they add to it.
    if all(line.strip() in text for line in old_text.splitlines()):
        return (True, None) if old_text == text else (False, new)
    # The standard lets only a correction change a final result, so two that differ both stay.
    is_outdated = was.status == "corrected" and not dict(was.parts).keys().isdisjoint(dict(now.parts))
    return True, None if is_outdated else new


def _completed(old: Sending, new: Sending) -> Sending | None:
    """A message with only the changed results leaves the others. None if it fits none of them."""
    parts, changes = _parts(*old), _parts(*new)
    corrected = {each.code for each in changes if each.text and not each.name.startswith(ADDENDUM)}
    if corrected and corrected.isdisjoint(each.code for each in parts):
        # Its length says whether it is the whole report under other codes.
        return new if 2 * len(new[0]) >= len(old[0]) else None
    pending = {(each.code, each.name): each for each in changes}
    merged = []
    for part in parts:
        if (part.code, part.name) in pending:
            merged.append(pending.pop((part.code, part.name)))
        elif not any(_is_same_result(part, change) for change in changes):
            merged.append(part)
        else:
            merged += [pending.pop(key) for key in list(pending) if key[0] == part.code]
    for change in pending.values():
        ends = [at + 1 for at, part in enumerate(merged) if part.code == change.code]
        merged.insert(max(ends, default=len(merged)), change)
    text, lengths = joined(part for part in merged if part.text)
    status = new[1].status if text or old[1].is_partial else "retracted"
    return text, new[1]._replace(status=status, parts=lengths, is_partial=old[1].is_partial)


def _is_same_result(part: ResultPart, change: ResultPart) -> bool:
    """Where only one of the two numbers the results of a code, it is still that code which changes."""
    is_addendum = part.name.startswith(ADDENDUM) or change.name.startswith(ADDENDUM)
    is_numbered_alike = bool(part.name.partition("#")[0]) == bool(change.name.partition("#")[0])
    if part.code != change.code or "notes" in (part.name, change.name):
        return False
    return not change.text if is_addendum else not is_numbered_alike
