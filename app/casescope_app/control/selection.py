"""The one selection that drives every view, and the what-if that may be laid over its case."""

from dataclasses import dataclass, replace

from casescope.cases import Case, Report
from casescope.model_info import AttentionRules


@dataclass(frozen=True)
class Selection:
    report: int = 0
    """The report whose answers are shown."""
    source: int = 0
    """The report whose words are shown. It differs from `report` when the user follows a contribution."""
    task: str = ""
    label: str | None = None
    """The class to explain; None for the predicted one."""
    against: str | None = None
    head: int | None = None
    """None for all heads together."""


@dataclass(frozen=True)
class Presentation:
    for_research: bool = False
    """The Research arrangement, with all of the model's detail, and not Review."""
    hides_identifiers: bool = False


@dataclass(frozen=True)
class WhatIf:
    """Each method gives a new what-if."""

    case: Case
    rules: AttentionRules
    places: tuple[int, ...]
    """Each report's in the stored case, so that it keeps its number. An added one's lies past the end."""

    @classmethod
    def of(cls, case: Case, rules: AttentionRules) -> "WhatIf":
        return cls(case, rules, tuple(range(len(case.reports))))

    def without(self, index: int) -> "WhatIf":
        return self._in_order([at for at in range(len(self.places)) if at != index])

    def moved(self, index: int, to: int) -> "WhatIf":
        order = list(range(len(self.places)))
        order.insert(to, order.pop(index))
        return self._in_order(order)

    def edited(self, index: int, text: str) -> "WhatIf":
        reports = list(self.case.reports)
        reports[index] = reports[index].with_text(text)
        return replace(self, case=replace(self.case, reports=tuple(reports)))

    def extended(self, text: str, stored: Case) -> "WhatIf":
        case = replace(self.case, reports=(*self.case.reports, Report("what-if", text, title="what-if")))
        return WhatIf(case, self.rules, (*self.places, max(len(stored.reports), max(self.places) + 1)))

    def toggled(self, query: int, key: int) -> "WhatIf":
        return replace(
            self, rules=replace(self.rules, blocked_cells=self.rules.blocked_cells ^ {(query, key)})
        )

    def describe(self, stored: Case, trained: AttentionRules) -> str:
        count, own = len(stored.reports), dict(zip(self.places, self.case.reports, strict=True))
        done = {
            "left out": [at for at in range(count) if at not in own],
            "edited": [at for at in own if at < count and own[at] != stored.reports[at]],
            "added": [at for at in own if at >= count],
        }
        changes = [
            f"report{'s' * (len(places) > 1)} {', '.join(str(at + 1) for at in places)} {verb}"
            for verb, places in done.items()
            if places
        ]
        cells = frozenset((self.places[query], self.places[key]) for query, key in self.rules.blocked_cells)
        changes += ["order changed"] * (list(own) != sorted(own))
        return ", ".join(changes + replace(self.rules, blocked_cells=cells).changes_from(trained))

    def _in_order(self, order: list[int]) -> "WhatIf":
        """A blocked cell stays with its reports."""
        cells = frozenset(
            (order.index(query), order.index(key))
            for query, key in self.rules.blocked_cells
            if {query, key} <= {*order}
        )
        case = replace(self.case, reports=tuple(self.case.reports[at] for at in order))
        return WhatIf(case, replace(self.rules, blocked_cells=cells), tuple(self.places[at] for at in order))
