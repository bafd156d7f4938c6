"""A case's tumours with their facts, and the answers that those facts settle."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from casescope.cases import Case, patient_of
from casescope.model_info import REPORTABLE_TASK, SITE_TASK
from casescope.oncology.codes import BEHAVIOR_TASK
from casescope.oncology.diagnosis import in_a_sentence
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
from casescope.oncology.facts.standing import Depth, facts_so_far
from casescope.oncology.tumours import Grouping
from casescope.results import (
    INFERRED,
    NOT_STATED,
    STATED,
    STATED_TWICE,
    Answer,
    Answers,
    Fact,
    Tumour,
    Tumours,
    labels_of,
)

_N_TASK, _SURE_OF_N0 = "pathologic_n", 0.9
# The urinary tract and the penis. Anywhere else, "pTa" is a misprint.
_SITES_WITH_TA = ("C60", "C65", "C66", "C67", "C68")
# Benign specimens have these too.
_OF_ANY_SPECIMEN = frozenset(["size_mm", "margin", "lvi", "grade", "nodes_positive", "nodes_examined"])


def without_model(case: Case) -> Tumours:
    """With nothing to tell tumours apart, the case counts as one."""
    *_, facts = facts_so_far(case.reports, [each.origin.left_out for each in case.reports])
    return _with_facts(case, Tumours(), facts)


def describe(
    case: Case, grouping: Grouping, answers: Sequence[Answers], *, in_full: bool
) -> tuple[tuple[Answers, ...], Tumours]:
    """The answers with what is stated in their place, and the tumours. Findings and facts come `in_full`."""
    reports, groups = case.reports, grouping.groups
    own = [grouping.left_out(each, unrelated_too=True) for each in groups]
    may_infer_n0 = any(_is_surely_n0(each.get(_N_TASK)) for each in answers)
    depth = Depth.ALL if in_full else Depth.NODES_TOO if may_infer_n0 else Depth.STAGE_AND_GRADE
    so_far = list(facts_so_far(reports, own[0], depth=depth)) if groups else [()] * len(reports)
    settled = tuple(map(_with_stated, answers, so_far))
    if len(groups) < 2 and not in_full:
        return settled, Tumours()
    codes = [labels_of(settled[-1]), *(labels_of(each.answers) for each in groups[1:])]
    found = tuple(
        Tumour(at + 1, in_a_sentence(codes[at]), each.first_report, own[at], grouping.reports_of(each))
        for at, each in enumerate(groups)
    )
    if not in_full:
        return settled, Tumours(found)
    facts = list(so_far[-1])
    for number, left_out in enumerate(own[1:], 2):
        facts += list(facts_so_far(reports, left_out, number))[-1]
    unplaced = () if groups else without_model(case).facts
    if not _OF_ANY_SPECIMEN.issuperset(each.name for each in unplaced):
        facts += unplaced
    findings = tuple(grouping.findings([each.get(SITE_TASK, "") for each in codes]))
    return settled, _with_facts(case, Tumours(found, findings), facts)


def _with_facts(case: Case, tumours: Tumours, facts: Sequence[Fact]) -> Tumours:
    person, dates = patient_of(case), sorted(filter(None, (each.date for each in case.reports))) or [""]
    showing = (at for each in tumours.found[:1] for at in each.reports if at >= each.first_report)
    diagnosed = next((case.reports[at].date for at in showing), "")
    is_treated = any(each.tumour == 1 and each.name == "pt" and each.quote[:1] in "yY" for each in facts)
    particulars = {SEX: person.sex, BORN: person.born, FIRST_REPORT: dates[0], LAST_REPORT: dates[-1]}
    particulars |= {DIAGNOSIS_DATE: diagnosed, AFTER_THERAPY: "yes" * is_treated}
    known = {name: value for name, value in particulars.items() if value}
    return replace(tumours, facts=tuple(each for each in facts if each.value), particulars=known)


def _with_stated(answers: Answers, facts: Sequence[Fact]) -> Answers:
    if answers[REPORTABLE_TASK].label != "yes":
        return answers
    stated: dict[str, set[str]] = {}
    for each in facts:
        stated.setdefault(each.name, set()).add(each.value)
    behavior = answers[BEHAVIOR_TASK]
    # After treatment, only what is in situ may be left of an invasive cancer.
    pt = {each.quote[:4] for each in facts if each.name == "pt"}
    is_in_situ = pt == {"pTis"} or (pt == {"pTa"} and answers[SITE_TASK].label[:3] in _SITES_WITH_TA)
    if behavior.label == "3" and is_in_situ:
        behavior = behavior.settled_as("2", 1.0)
    settled = {task: _settled(task, answers[task], stated) for task in FACT_OF_TASK if task in answers}
    return {**answers, BEHAVIOR_TASK: behavior, **settled}


def _is_surely_n0(answer: Answer | None) -> bool:
    return answer is not None and answer.label == "N0" and answer.probability >= _SURE_OF_N0


def _settled(task: str, answer: Answer, stated: Mapping[str, set[str]]) -> Answer:
    fact = FACT_OF_TASK[task]
    labels = {each if fact == "grade" else main_category(fact, each) for each in stated.get(fact, ())}
    if len(labels) > 1:
        return replace(answer, flag=STATED_TWICE)
    if any(labels):
        return answer.settled_as(labels.pop(), 1.0, STATED)
    # No other inference was 95% right: docs/default-model.md.
    if _is_surely_n0(answer) and not labels and stated.get("nodes_positive") == {"0"}:
        return replace(answer, source=INFERRED)
    return replace(answer, flag=answer.flag or NOT_STATED)
