"""The fields in which a tumour is coded, whichever of them the model has, and what follows from an entry."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property

from casescope.errors import InputError
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SIDE_TASK, SITE_TASK, SUBSITE_TASK, Task
from casescope.oncology.codes import BEHAVIOR_TASK, NAACCR_SIDES, CodeBook, is_paired, place_of, topography
from casescope.oncology.diagnosis import field_title
from casescope.oncology.essentials import DIAGNOSIS_DATE, NOT_REPORTABLE_REASONS, REASON
from casescope.oncology.fields import Entry, Field
from casescope.oncology.icd_o_fields import MorphologyField, TopographyField, is_morphology

# The labels of a field that the model lacks. One that has only some of them is given the rest.
_USUAL_LABELS = {
    SIDE_TASK: tuple(NAACCR_SIDES),
    "grade": ("G1", "G2", "G3", "G4", "low", "high"),
    "pathologic_t": ("T0", "Tis", "T1", "T2", "T3", "T4", "TX"),
    "pathologic_n": ("N0", "N1", "N2", "N3", "NX"),
    "stage": ("0", "I", "II", "III", "IV"),
    REPORTABLE_TASK: ("yes", "no"),
}
_NAACCR_DIGITS = {SIDE_TASK: "0123459", BEHAVIOR_TASK: "0123", "grade": "123456789"}
_TYPE_TASK = "cancer_type"
_DATE = re.compile(r"((?:18|19|20)[0-9]{2})(?:[-/.]?([0-9]{2})(?:[-/.]?([0-9]{2}))?)?")


class DateField(Field):
    hint = "YYYY-MM-DD, YYYY-MM or YYYY; ↓ lists the reports' dates"

    def __init__(self, report_dates: Sequence[str] = ()) -> None:
        dates = dict.fromkeys(filter(_DATE.fullmatch, report_dates))
        entries = (Entry(each, "", {DIAGNOSIS_DATE: each}) for each in dates)
        super().__init__("Diagnosis date", (DIAGNOSIS_DATE,), entries)

    def resolve(self, text: str) -> Entry:
        if not (text.strip() and self.matching(text)):
            raise InputError(f"{self.title}: type a past date as YYYY-MM-DD, YYYY-MM or YYYY, or - for none.")
        return super().resolve(text)

    def _by_code(self, typed: str) -> list[Entry]:
        if (found := _DATE.fullmatch(typed)) is None:
            return []
        try:
            is_past = date(*map(int, found.groups("1"))) <= date.today()
        except ValueError:
            return []
        text = "-".join(filter(None, found.groups()))
        return [Entry(text, "", {DIAGNOSIS_DATE: text})] * is_past

    def _by_name(self, typed: str) -> list[Entry]:
        return []


class ReasonField(Field):
    """The usual reasons by number, or any other in the reviewer's words."""

    hint = "A number, or a reason of your own"

    def __init__(self) -> None:
        reasons = enumerate(NOT_REPORTABLE_REASONS, start=1)
        super().__init__(
            "Not reportable", (REASON,), (Entry(str(n), each, {REASON: each}) for n, each in reasons)
        )

    def matching(self, text: str) -> list[Entry]:
        if not (typed := " ".join(text.split())):
            return self.entries
        return self._by_code(typed) or [*self._by_name(typed), Entry(typed, "", {REASON: typed})]

    def resolve(self, text: str) -> Entry:
        if not text.strip():
            raise InputError("Choose a reason from the list, or type your own.")
        return super().resolve(text)


class Form:
    def __init__(self, tasks: Sequence[Task], codes: CodeBook) -> None:
        self.tasks, self.codes = tasks, codes
        self._labels = {task.name: task.labels[:-1] if task.abstains else task.labels for task in tasks}

    @cached_property
    def fields(self) -> list[Field]:
        """Site and histology, if the model's labels for them are ICD-O's or it has none; then the rest."""
        joint: list[Field] = []
        places = {
            task: next(filter(topography, self._labels[task]), "")
            for task in (SITE_TASK, SUBSITE_TASK)
            if task in self._labels
        }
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
        entries = (
            Entry(each, names.get(each) or self.codes.name(task, each), {task: each}) for each in labels
        )
        return Field(field_title(task), (task,), entries)
