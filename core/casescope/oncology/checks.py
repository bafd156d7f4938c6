"""Checks that a case's codes agree with each other. A model's heads are independent, and can disagree."""

from collections.abc import Iterator, Mapping

from casescope.model_info import REPORTABLE_TASK
from casescope.oncology.codes import BEHAVIOR_TASK, NAACCR_SIDES, CodeBook, is_paired, topography
from casescope.oncology.essentials import (
    AFTER_THERAPY,
    BORN,
    DIAGNOSIS_DATE,
    FACT_OF_TASK,
    FIRST_REPORT,
    LAST_REPORT,
    SEX,
)
from casescope.oncology.facts.staging import main_category

# NAACCR's 3 is "one side, not specified" and its 9 is "paired, no information": both claim a paired organ.
# But registries use 9 for unknown sites too, and a midline tumour has no side.
_SIDES = {"right", "left", "bilateral", "3"} | {NAACCR_SIDES[side] for side in ("right", "left", "bilateral")}


_ONLY_IN = {"male": ("C60", "C63"), "female": ("C51", "C58")}


def failed_checks(
    values: Mapping[str, str], codes: CodeBook, facts: Mapping[str, str] = {}
) -> tuple[str, ...]:
    """What is wrong with one case's labels (task to label), a sentence for each. Blanks are not checked."""
    if values.get(REPORTABLE_TASK) == "no":
        return ()
    sex = facts.get(SEX, "")
    return *_of_place(values, codes, sex), *_of_behavior(values, facts), *_of_dates(values, facts)


def _of_place(values: Mapping[str, str], codes: CodeBook, sex: str) -> Iterator[str]:
    site, subsite = topography(values.get("site", "")), topography(values.get("subsite", ""))
    if site and subsite and subsite[:3] != site[:3]:
        yield f"Subsite {subsite} is outside site {site}."
        subsite = None
    if (place := subsite or site) is None:
        return
    side = values.get("laterality", "")
    if side.lower() in _SIDES and not is_paired(place):
        yield f"Laterality is {side}, but {place} is not a paired organ."
    histology = values.get("histology", "")[:4]
    if histology.isdigit() and codes.holds_pair(place, histology) is False:
        yield f"SEER's site/histology list does not hold {histology} for {place}."
    for owner, (first, last) in _ONLY_IN.items():
        if first <= place[:3] <= last and sex not in ("", owner):
            yield f"The patient is {sex}, but {place} is a {owner} organ."


def _of_behavior(values: Mapping[str, str], facts: Mapping[str, str]) -> Iterator[str]:
    behavior = values.get(BEHAVIOR_TASK)
    for task in ("pathologic_t", "pathologic_n", "pathologic_m", "stage") if behavior in ("2", "3") else ():
        label = values.get(task, facts.get(FACT_OF_TASK[task], ""))
        main, named = main_category(FACT_OF_TASK[task], label), f"stage {label}" if task == "stage" else label
        if main in ("Tis", "Ta", "0"):
            if behavior == "3" and AFTER_THERAPY not in facts:
                yield f"Behavior is 3 (invasive), but {named} is not invasive."
        elif behavior == "2" and main and main[-1] != "0":
            yield f"Behavior is 2 (in situ), but {named} is invasive."


def _of_dates(values: Mapping[str, str], facts: Mapping[str, str]) -> Iterator[str]:
    """The sentences name no date, since they are shown where dates are hidden."""
    diagnosed, born = values.get(DIAGNOSIS_DATE, ""), facts.get(BORN, "")
    if _is_before(facts.get(DIAGNOSIS_DATE) or facts.get(LAST_REPORT, ""), diagnosed):
        yield "The diagnosis date is later than the report that shows the tumour."
    if _is_before(diagnosed, born):
        yield "The diagnosis date is before the patient's birth."
    elif _is_before(facts.get(FIRST_REPORT, ""), born):
        yield "A report is dated before the patient's birth."


def _is_before(one: str, other: str) -> bool:
    """As far as both are known. A birth date that is not in ISO's order is not compared."""
    known = min(len(one), len(other))
    return one[:4].isdigit() and other[:4].isdigit() and one[:known] < other[:known]
