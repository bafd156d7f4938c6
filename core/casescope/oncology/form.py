"""The fields in which a tumour is coded, whichever of them the model has, and what follows from an entry."""

import re
from calendar import month_name
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property

from casescope.errors import InputError
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SIDE_TASK, SITE_TASK, SUBSITE_TASK, Task
from casescope.oncology.codes import BEHAVIOR_TASK, NAACCR_SIDES, CodeBook, is_paired, place_of, topography
from casescope.oncology.diagnosis import field_title
from casescope.oncology.essentials import DIAGNOSIS_DATE, NOT_REPORTABLE_REASONS, REASON
from casescope.oncology.facts.staging import stage_group
from casescope.oncology.fields import Entry, Field
from casescope.oncology.icd_o_fields import MorphologyField, TopographyField, is_morphology
from casescope.text.dates import format_date, parse_date

_GRADE_GROUPS = {f"GG{group}": f"Grade group {group}" for group in "12345"}
# The labels of a field that the model lacks. One that has only some of them is given the rest.
_USUAL_LABELS = {
    SIDE_TASK: tuple(NAACCR_SIDES),
    "grade": ("G1", "G2", "G3", "G4", "low", "high", *_GRADE_GROUPS),
    "pathologic_t": ("T0", "Ta", "Tis", "T1", "T2", "T3", "T4", "TX"),
    "pathologic_n": ("N0", "N1", "N2", "N3", "NX"),
    "pathologic_m": ("M0", "M1", "MX"),
    "stage": ("0", "I", "II", "III", "IV"),
    REPORTABLE_TASK: ("yes", "no"),
}
_NAACCR_DIGITS = {SIDE_TASK: "0123459", BEHAVIOR_TASK: "0123", "grade": "123456789"}
_TYPE_TASK = "cancer_type"
_STAGING = {
    "pathologic_t": r"(?:[yr]*p?t)?(is|a|x|0|1mi|[1-4](?:[a-d][12]?)?)",
    "pathologic_n": r"(?:[yr]*p?n)?(x|0|1mi|[1-3][a-c]?)",
    "pathologic_m": r"(?:[yr]*p?m)?(x|0|1[a-d]?)",
    "stage": r"(?:stage)?(0(?:a|is)?|(?:iv|i{1,3}|[1-4])(?:[a-d][1-3]?|s)?)",
}


class StagingField(Field):
    """It lists the main categories, and takes any subcategory."""

    hint = "Such as T3a, N1mi or IIA; ↓ lists the main ones"

    def _by_code(self, typed: str) -> list[Entry]:
        [task] = self.tasks
        if (found := re.fullmatch(_STAGING[task], re.sub(r"\(.*| ", "", typed.lower()))) is None:
            return []
        label = stage_group(found[1]) if task == "stage" else task[-1].upper() + found[1].replace("x", "X")
        return [Entry(label, "", {task: label})]


class DateField(Field):
    hint = "A date, a month or a year; ↓ lists the reports' dates"
    refusal = "{}: type a past date, such as 12 May 2024 or 2024-05, or - for none."

    def __init__(self, report_dates: Sequence[str] = (), day_first: bool | None = None) -> None:
        """Without `day_first`, a date that could be read both ways is none."""
        entries = (Entry(each, "", {DIAGNOSIS_DATE: each}) for each in dict.fromkeys(report_dates) if each)
        super().__init__("Diagnosis date", (DIAGNOSIS_DATE,), entries)
        self._day_first = day_first

    def _by_code(self, typed: str) -> list[Entry]:
        """A half-typed year is no date yet."""
        orders = (True, False) if self._day_first is None else (self._day_first,)
        readings = {parse_date(typed, each) for each in orders} - {None}
        when = readings.pop() if len(readings) == 1 and re.search(r"\d{4}|\d\W\w+\W\d\d$", typed) else None
        if not when or not "1800" <= (text := format_date(when)) <= date.today().isoformat():
            return []
        spoken = f"{when[2]} {month_name[when[1]]} {when[0]}" if when[2:] else ""
        return [Entry(text, spoken, {DIAGNOSIS_DATE: text})]

    def _by_name(self, typed: str) -> list[Entry]:
        return []


class ReasonField(Field):
    """The usual reasons by number, or any other in the reviewer's words."""

    hint = "A number, or a reason of your own"
    refusal = "Choose a reason from the list, or type your own."

    def __init__(self) -> None:
        entries = (Entry(str(n), each, {REASON: each}) for n, each in enumerate(NOT_REPORTABLE_REASONS, 1))
        super().__init__("Not reportable", (REASON,), entries)

    def matching(self, text: str) -> list[Entry]:
        if not (typed := " ".join(text.split())):
            return self.entries
        return self._by_code(typed) or [*self._by_name(typed), Entry(typed, "", {REASON: typed})]


class Form:
    def __init__(self, tasks: Sequence[Task], codes: CodeBook) -> None:
        self.tasks, self.codes = tasks, codes
        self._labels = {task.name: task.labels[:-1] if task.abstains else task.labels for task in tasks}

    @cached_property
    def fields(self) -> list[Field]:
        """Site and histology, if the model's labels for them are ICD-O's or it has none; then the rest."""
        joint: list[Field] = []
        tasks = self._labels.keys() & {SITE_TASK, SUBSITE_TASK}
        places = {task: next(filter(topography, self._labels[task]), "") for task in tasks}
        if all(places.values()):
            joint.append(TopographyField(self.codes, places))
        if example := next(filter(is_morphology, self._labels.get(HISTOLOGY_TASK, ["8000"])), ""):
            joint.append(MorphologyField(self.codes, example))
        covered = {task for each in joint for task in each.tasks}
        others = [self._list(task) for task in {**_USUAL_LABELS, **self._labels} if task not in covered]
        return [*joint, *others]

    def field(self, task: str) -> Field:
        for each in (*self.fields, DateField()):
            if task in each.tasks:
                return each
        raise InputError(f"There is no field {task!r}.")

    def corrected(
        self, corrections: Mapping[str, str], standing: Mapping[str, str], entered: Mapping[str, str]
    ) -> dict[str, str]:
        """The corrections once a reviewer has `entered` these labels. `standing` is what the case had."""
        result = {**corrections, **entered}
        is_coded = any(entered.get(task) for task in (SITE_TASK, HISTOLOGY_TASK))
        if entered.get(REPORTABLE_TASK) == "no":
            result |= {task: "" for task, label in standing.items() if label and task not in result}
        elif standing.get(REPORTABLE_TASK) == "no" and (is_coded or entered.get(REPORTABLE_TASK) == "yes"):
            kept = {task: label for task, label in corrections.items() if label and task != REASON}
            result = {**kept, **entered, REPORTABLE_TASK: "yes"}
        if place := place_of(entered):
            self._follow_site(result, standing, place)
        return result

    def needs_side(self, values: Mapping[str, str]) -> bool:
        return bool(is_paired(place_of(values) or "")) and values.get(SIDE_TASK, "") in ("", "0")

    def _follow_site(self, corrections: dict[str, str], standing: Mapping[str, str], place: str) -> None:
        earlier = place_of(standing) or ""
        no_side = "0" if "0" in self._labels.get(SIDE_TASK, ()) else ""
        is_another_organ = place[:3] != earlier[:3]
        if not is_paired(place):
            if standing.get(SIDE_TASK) and (is_another_organ or is_paired(earlier)):
                corrections[SIDE_TASK] = no_side
        elif not is_paired(earlier) and corrections.get(SIDE_TASK) == no_side:
            del corrections[SIDE_TASK]
        if earlier and is_another_organ and standing.get(_TYPE_TASK):
            corrections.setdefault(_TYPE_TASK, "")

    def _list(self, task: str) -> Field:
        own, usual = self._labels.get(task, ()), _USUAL_LABELS.get(task, ())
        if own and task in _NAACCR_DIGITS and all(label in _NAACCR_DIGITS[task] for label in own):
            usual = tuple(_NAACCR_DIGITS[task])
        labels = dict.fromkeys([*usual, *own] if not own or set(own) & set(usual) else own)
        names = next((each.label_names for each in self.tasks if each.name == task), {})
        named = {
            each: names.get(each) or self.codes.name(task, each) or _GRADE_GROUPS.get(each) for each in labels
        }
        kind = StagingField if task in _STAGING and set(usual) & set(labels) else Field
        return kind(
            field_title(task), (task,), (Entry(each, named[each] or "", {task: each}) for each in labels)
        )
