"""A case's codes and reports as the items of a NAACCR tumour, by dictionary 26."""

import re
from collections.abc import Mapping, Sequence

from casescope.cases import Report
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SIDE_TASK, SITE_TASK, SUBSITE_TASK
from casescope.oncology.codes import (
    BEHAVIOR_TASK,
    NAACCR_GRADES,
    NAACCR_SIDES,
    may_be_midline,
    must_have_side,
    standard_names,
    topography,
)
from casescope.oncology.essentials import DIAGNOSIS_DATE, NOTES

_WRITTEN = (
    SITE_TASK,
    SUBSITE_TASK,
    SIDE_TASK,
    HISTOLOGY_TASK,
    BEHAVIOR_TASK,
    "grade",
    REPORTABLE_TASK,
    *NOTES,
)
_GRADE_REPLACED_IN = "2018"
_MOST_REPORTS, _LONGEST_REPORT_NUMBER = 5, 20
_REPEAT_MARK = re.compile(r" \(\d+\)$")  # A reader's, on the second report with an id.
_NOT_PAIRED, _MIDLINE, _SIDE_UNKNOWN = "0", "5", "9"


class TumourItems:
    def __init__(self, values: Mapping[str, str], reports: Sequence[Report]) -> None:
        self.items: dict[str, str] = {}
        self.problems: list[str] = []
        """What was left out or assumed."""
        self.unwritten = [task for task, label in values.items() if label and task not in _WRITTEN]
        if date := values.get(DIAGNOSIS_DATE):
            self.items["dateOfDiagnosis"] = date.replace("-", "")
        subsite = self._add_site(values.get(SITE_TASK, ""), values.get(SUBSITE_TASK, ""))
        self._add_side(values.get(SIDE_TASK), subsite)
        histology, _, behavior = values.get(HISTOLOGY_TASK, "").partition("/")
        self._add("histologicTypeIcdO3", "[89][0-9]{3}", histology)
        self._add("behaviorCodeIcdO3", "[0-3]", values.get(BEHAVIOR_TASK) or behavior)
        if grade := values.get("grade"):
            self._add_grade(grade, [date] if date else [report.date for report in reports])
        self._add_reports(reports)

    def _add(self, item: str, form: str, value: str) -> None:
        if re.fullmatch(form, value):
            self.items[item] = value
        else:
            self.problems.append(
                f"No {item}, which {f'cannot hold {value!r}' if value else 'was left blank'}"
            )

    def _add_site(self, site: str, subsite: str) -> str | None:
        site_code, code = topography(site), topography(subsite or site)
        if code and f"{code}.9" in standard_names()[SUBSITE_TASK]:
            code = f"{code}.9"
            self.problems.append(
                "The primarySite ends in 9 (not otherwise specified), as there is no subsite"
            )
        if code is None or "." not in code:
            self.problems.append("No primarySite, which needs an ICD-O-3 subsite such as C50.9")
        elif site_code and site_code[:3] != code[:3]:
            self.problems.append("No primarySite, because the subsite is outside the site")
        else:
            self.items["primarySite"] = code.replace(".", "")
            return code
        return None

    def _add_side(self, label: str | None, subsite: str | None) -> None:
        """`label` is None if neither the model nor the reviewer was asked."""
        side = NAACCR_SIDES.get((label or "").lower(), label or "")
        if subsite:
            no_side = _SIDE_UNKNOWN if must_have_side(subsite) else _NOT_PAIRED
            if side == _MIDLINE and not may_be_midline(subsite):
                self.problems.append(f"The laterality is {no_side}, since 5 (midline) is not for this site")
                side = no_side
            elif side in ("", _NOT_PAIRED, _SIDE_UNKNOWN) and (label is not None or no_side == _NOT_PAIRED):
                side = no_side
        if side:
            self._add("laterality", "[0-59]", side)

    def _add_grade(self, label: str, dates: Sequence[str]) -> None:
        if all("" < date < _GRADE_REPLACED_IN for date in dates):
            self._add("grade", "[1-9]", NAACCR_GRADES.get(label.lower(), label))
        else:
            self.problems.append(
                f"No grade, which is for cases known to date from before {_GRADE_REPLACED_IN}"
            )

    def _add_reports(self, reports: Sequence[Report]) -> None:
        """An id that CaseScope made up is no report number."""
        pairs = ((_REPEAT_MARK.sub("", each.id) * each.origin.has_id, each.date) for each in reports)
        known = [pair for pair in dict.fromkeys(pairs) if any(pair)]
        if len(known) > _MOST_REPORTS:
            self.problems.append(f"Only the first {_MOST_REPORTS} reports have their number and date written")
        for position, (number, date) in enumerate(known[:_MOST_REPORTS], start=1):
            if len(number) > _LONGEST_REPORT_NUMBER or not number.isprintable():
                self.problems.append(
                    f"No pathReportNumber, which holds {_LONGEST_REPORT_NUMBER} plain characters"
                )
            elif number:
                self.items[f"pathReportNumber{position}"] = number
            if date:
                self.items[f"pathDateSpecCollect{position}"] = date  # With dashes, unlike dateOfDiagnosis.
