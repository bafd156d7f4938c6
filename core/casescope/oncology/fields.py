"""What a reviewer can enter about a case, and how typed text is read as one of a field's entries."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from casescope.errors import InputError

_WORD = re.compile(r"\w+")
# Applied to names and to what is typed alike, so a word that it spoils still matches itself.
_ONE_SPELLING = {"ae": "e", "oe": "e", "tumour": "tumor", "infiltrating": "invasive", "ductal": "duct"}
_SPELLINGS = re.compile("|".join(_ONE_SPELLING))
_FILLERS = frozenset(["nos", "of", "the", "and"])
_LONGEST_TYPED = 200


@dataclass(frozen=True)
class Entry:
    """One line of a field's list."""

    code: str
    name: str
    values: Mapping[str, str] = field(hash=False)
    """The label that it gives to each task; an empty one leaves the task blank."""
    other_names: tuple[str, ...] = ()
    is_usual: bool = True
    """It goes before entries that match as well as it does."""

    def __str__(self) -> str:
        return self.code if self.name.casefold() in ("", self.code.casefold()) else f"{self.code} {self.name}"


class Field:
    """A list of entries, which are found by code or by the words of a name in any order."""

    hint = "Type a code or a name; ↓ lists them"
    refusal = "{}: no code or name matches. Choose from the list, or type - to leave it blank."

    def __init__(self, title: str, tasks: tuple[str, ...], entries: Iterable[Entry] = ()) -> None:
        self.title, self.tasks = title, tasks
        self.entries = list(entries)

    def matching(self, text: str) -> list[Entry]:
        """Likeliest first. With no text, all."""
        typed = " ".join(text[:_LONGEST_TYPED].split())
        blank = Entry("(blank)", "", dict.fromkeys(self.tasks, ""))
        if not typed:
            return [*self.entries, blank]
        found = self._by_code(typed) or self._by_name(typed)
        return found or [blank] * (typed.casefold() in ("-", "blank", blank.code))

    def resolve(self, text: str) -> Entry:
        """The first entry that matches."""
        if not (text.strip() and (found := self.matching(text))):
            raise InputError(self.refusal.format(self.title))
        return found[0]

    def _by_code(self, typed: str) -> list[Entry]:
        """Empty unless `typed` is a whole code."""
        start = typed.casefold()
        found = [entry for entry in self.entries if entry.code.casefold().startswith(start)]
        if all(entry.code.casefold() != start for entry in found):
            return []
        return sorted(found, key=lambda entry: (entry.code != typed, len(entry.code)))

    def _by_name(self, typed: str) -> list[Entry]:
        words = _words(typed)
        ranks: dict[int, tuple[int, ...]] = {}
        for at, is_other, name in self._names if words else ():
            if all(word in name for word in words):
                own = name.split()[1:]
                rank = (
                    is_other if sorted(own) == sorted(words) else 2,
                    sum(f" {word}" not in f" {name}" for word in words),
                    not self.entries[at].is_usual,
                    len(own) + is_other,
                    sum(word not in own for word in words),
                )
                ranks[at] = min(rank, ranks.get(at, rank))
        return [self.entries[at] for at in sorted(ranks, key=ranks.__getitem__)]

    @cached_property
    def _names(self) -> list[tuple[int, bool, str]]:
        """Each entry's position, whether this is one of its other names, and its code and that name."""
        return [
            (at, name != entry.name, " ".join(["".join(_words(entry.code)) or "-", *_words(name)]))
            for at, entry in enumerate(self.entries)
            for name in (entry.name, *entry.other_names)
        ]


def _words(text: str) -> list[str]:
    folded = _SPELLINGS.sub(lambda found: _ONE_SPELLING[found[0]], text.casefold())
    words = _WORD.findall(folded)
    return [word for word in words if word not in _FILLERS] or words
