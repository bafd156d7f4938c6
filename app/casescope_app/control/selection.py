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

    def without(self, index: int) -> "WhatIf":
        return self._with_reports([*self.case.reports[:index], *self.case.reports[index + 1 :]])

    def moved(self, index: int, to: int) -> "WhatIf":
        reports = list(self.case.reports)
        reports.insert(to, reports.pop(index))
        return self._with_reports(reports)

    def edited(self, index: int, text: str) -> "WhatIf":
        reports = list(self.case.reports)
        reports[index] = reports[index].with_text(text)
        return self._with_reports(reports)

    def extended(self, text: str) -> "WhatIf":
        return self._with_reports([*self.case.reports, Report("what-if", text, title="what-if")])

    def _with_reports(self, reports: list[Report]) -> "WhatIf":
        return replace(self, case=replace(self.case, reports=tuple(reports)))
