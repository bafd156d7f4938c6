"""A case's codes and reports as the items of a NAACCR tumour, by dictionary 26."""

import re
from collections.abc import Mapping, Sequence

from casescope.cases import Case, Report, patient_of
from casescope.model_info import HISTOLOGY_TASK, SIDE_TASK, SITE_TASK, SUBSITE_TASK
from casescope.oncology.codes import (
    BEHAVIOR_TASK,
    NAACCR_GRADES,
    NAACCR_SIDES,
    may_be_midline,
    must_have_side,
    standard_names,
    topography,
)
from casescope.oncology.essentials import AFTER_THERAPY, DIAGNOSIS_DATE, FACT_OF_TASK, NOTES
from casescope.oncology.facts.staging import main_category
from casescope.oncology.reportability import NERVOUS_SYSTEM
from casescope.oncology.tumours import FINDING_TASKS, own_passages, parts_among
from casescope.text.passages import analysis_of

_WRITTEN = (*FINDING_TASKS, SUBSITE_TASK, *FACT_OF_TASK, *NOTES)
_EIGHTH_EDITION, _PILOCYTIC_AS_BORDERLINE = "2018", "2023"
_GRADES = NAACCR_GRADES | {"low": "2", "high": "4"}
_B_CELL = ("9591", "9596", "9597", *map(str, range(9670, 9700)), "9728", *map(str, range(9731, 9739)), "9823")
_STAGING = {"pathologic_t": "T", "pathologic_n": "N", "pathologic_m": "M", "stage": "StageGroup"}
_ARABIC = {"I": "1", "II": "2", "III": "3", "IV": "4"}
_LONGEST_TEXT, _LONGEST_NAME, _LONGEST_RECORD = 4000, 40, 15
_MOST_REPORTS, _LONGEST_REPORT_NUMBER = 5, 20
_REPEAT_MARK = re.compile(r" \(\d+\)$")  # A reader's, on the second report with an id.
_NOT_PAIRED, _MIDLINE, _SIDE_UNKNOWN = "0", "5", "9"


def patient_items(case: Case) -> dict[str, str]:
    """A name whose parts the input does not tell apart is written whole, as the last name."""
    person = patient_of(case)
    last, _, given = _plain(person.name).partition(",")
    first, _, middle = given.strip().partition(" ")
    names = {"nameLast": last, "nameFirst": first, "nameMiddle": middle}
    born = person.born.replace("-", "") if re.fullmatch(r"\d{4}(-\d\d){0,2}", person.born) else ""
    others = {"dateOfBirth": born, "sexAssignedAtBirth": {"male": "1", "female": "2"}.get(person.sex, "")}
    return {item: name.strip()[:_LONGEST_NAME] for item, name in names.items()} | others


class TumourItems:
    def __init__(self, values: Mapping[str, str], case: Case, facts: Mapping[str, str] = {}) -> None:
        self.items: dict[str, str] = {}
        self.problems: list[str] = []
        """What was left out or assumed."""
        self.unwritten = [task for task, label in values.items() if label and task not in _WRITTEN]
        self._add("dateOfDiagnosis", "[0-9]+", (date := values.get(DIAGNOSIS_DATE, "")).replace("-", ""))
        # The rules of its year apply. With no date, the latest report's bounds it.
        self._year = (date or max(each.date or "9999" for each in case.reports))[:4]
        subsite = self._add_site(values.get(SITE_TASK, ""), values.get(SUBSITE_TASK, ""))
        self._add_side(values.get(SIDE_TASK), subsite)
        histology, _, behavior = values.get(HISTOLOGY_TASK, "").partition("/")
        if histology == "9421" and self._year < _PILOCYTIC_AS_BORDERLINE:
            behavior = "3"
        else:
            behavior = values.get(BEHAVIOR_TASK) or behavior
        self._add("histologicTypeIcdO3", "[89][0-9]{3}", histology)
        self._add("behaviorCodeIcdO3", "[0-3]", behavior)
        self._add_grade(values.get("grade", ""), subsite or "", histology)
        self._add_staging(values, facts)
        self._add_reports(case.reports)
        if record := _plain(patient_of(case).record):
            self._add("medicalRecordNumber", f".{{1,{_LONGEST_RECORD}}}", record)
        self.items["textDxProcPath"] = _diagnosis_text(case.reports)

    def _add(self, item: str, form: str, value: str) -> None:
        if re.fullmatch(form, value):
            self.items[item] = value
        else:
            why = f"cannot hold {value!r}" if value else "was left blank"
            self.problems.append(f"No {item}, which {why}")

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

    def _add_grade(self, label: str, subsite: str, histology: str) -> None:
        if self._year >= _EIGHTH_EDITION:
            self.problems += [
                f"No grade, which is for cases known to date from before {_EIGHTH_EDITION}"
            ] * bool(label)
        elif histology in _B_CELL:
            self.items["grade"] = "6"
        elif label and (subsite.startswith(NERVOUS_SYSTEM) or histology >= "9590" or label.startswith("GG")):
            self.problems.append("No grade, which never takes a WHO grade, a lymphoma's or a grade group")
        elif label:
            self._add("grade", "[1-9]", _GRADES.get(label.lower(), label))

    def _add_staging(self, values: Mapping[str, str], facts: Mapping[str, str]) -> None:
        for task, item in _STAGING.items():
            fact = FACT_OF_TASK[task]
            stated = facts.get(fact, "")
            label = values.get(task, stated)
            label = stated if label and label == main_category(fact, stated) and "/" not in stated else label
            if not label or "/" in label or label in ("M0", "MX"):  # Pathology can only show a metastasis.
                continue
            if task == "stage":
                label = re.sub("^IV|^I+", lambda roman: _ARABIC.get(roman[0], roman[0]), label).upper()
            if self._year < _EIGHTH_EDITION:
                self._add(f"tnmPath{item}", ".{1,4}", label if task == "stage" else f"p{label[1:].upper()}")
            else:
                kind, prefix = ("PostTherapy", "yp") if AFTER_THERAPY in facts else ("Path", "p")
                prefix = {"stage": "", "pathologic_m": "p"}.get(task, prefix)
                self._add(f"ajccTnm{kind}{item}", ".{1,15}", prefix + label)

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


def _diagnosis_text(reports: Sequence[Report]) -> str:
    """The reports' own words. Where they are too long, the parts that name a tumour come first."""
    texts = []
    for report in reports:
        text = analysis_of(report).outline.text
        for each in parts_among(own_passages(report)):
            texts.append(
                (each.tumour_at is None, _plain(f"{report.date} {text[each.part.start : each.part.end]}"))
            )
    if sum(len(text) + 3 for _, text in texts) > _LONGEST_TEXT:
        texts.sort(key=lambda each: each[0])
    return " | ".join(text for _, text in texts)[:_LONGEST_TEXT]


def _plain(text: str) -> str:
    """On one line, and with nothing that XML cannot hold."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())
