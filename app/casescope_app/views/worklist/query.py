"""What the user can ask of the worklist."""

import re
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from casescope.arrays import Ints


class Column(IntEnum):
    ID = 0
    REPORTS = 1
    CODE = 2
    CONFIDENCE = 3
    STATE = 4


class Scope(StrEnum):
    """Where a search looks."""

    ALL = "All"
    ID = "Id"
    CODE = "Code"
    TEXT = "Text"


class Trait(StrEnum):
    """Something that is true of a case, in any of its tasks."""

    UNREVIEWED = "Unreviewed"
    SIGNED_OFF = "Signed off"
    CORRECTED = "Corrected"
    FLAGGED = "Flagged"
    IN_DOUBT = "In doubt"
    COMMENTED = "Has a comment"
    ABSTAINED = "Abstained"
    REPORTABLE = "Reportable"
    NOT_REPORTABLE = "Not reportable"
    SECOND_OPINION = "Text names another code"
    CHANGED_BY_CONTEXT = "Changed by context"
    DIFFERS_FROM_LABEL = "Differs from its label"
    FAILS_A_CHECK = "Fails a check"


CONFIDENCE_RANGES = {
    "Below 50%": (0.0, 0.5),
    "Below 70%": (0.0, 0.7),
    "Below 90%": (0.0, 0.9),
    "Below 97%": (0.0, 0.97),
    "97% or more": (0.97, float("inf")),
}


@dataclass(frozen=True, eq=False)
class Query:
    task: str = ""
    search: str = field(default="", repr=False)
    scope: Scope = Scope.ALL
    trait: Trait | None = None
    confidence: tuple[float, float] | None = None
    """A half-open range of the task's probability."""
    only: Ints | None = None
    """The indices of the cases to choose among; None for all."""
    sort_by: Column | None = None
    """None keeps the input's order."""
    descending: bool = False

    @property
    def terms(self) -> list[str]:
        """The words and "quoted phrases" that a case must all match, with their case folded."""
        found = re.findall(r'"([^"]*)"?|(\S+)', self.search.casefold())
        return [term for phrase, word in found if (term := " ".join(phrase.split()) or word)]

    @property
    def text_terms(self) -> list[str]:
        return self.terms if self.scope in (Scope.ALL, Scope.TEXT) else []
