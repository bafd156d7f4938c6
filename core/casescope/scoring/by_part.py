"""Coding each part of a case, so that the case's answers describe one tumour and miss none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from casescope.cases import Case, Report
from casescope.model_info import REPORTABLE_TASK
from casescope.oncology.codes import BEHAVIOR_TASK
from casescope.oncology.reportability import affirmed_cancers
from casescope.oncology.tumours import Answers, Grouping, own_passages, parts_among
from casescope.results import (
    INCONSISTENT,
    NAMES_A_CANCER,
    NO_FINDING,
    NOT_READ,
    Prediction,
    SecondOpinion,
)
from casescope.scoring.answers import flagged
from casescope.structure.headings import Kind
from casescope.text.passages import analysis_of, words_of

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine


_REMEMBERED_PARTS = 5000


class ByPart(NamedTuple):
    case: Case
    """As the model finally read it."""
    prediction: Prediction
    grouping: Grouping


def read_by_part(engine: "Engine", cases: Sequence[Case], predictions: Sequence[Prediction]) -> list[ByPart]:
    """`predictions` are of the whole cases. One that mixes tumours, or overlooks one, is made again."""
    if len(cases) > 1 or len(engine.coded_parts) > _REMEMBERED_PARTS:
        engine.coded_parts.clear()
    for case, prediction in zip(cases, predictions, strict=True):
        if (
            len(case.reports) == 1
            and len(passages := analysis_of(case.reports[0]).passages) == 1
            and not case.reports[0].origin.left_out
        ):
            engine.coded_parts.setdefault(passages[0], prediction.answers[0])
    _code(engine, cases, parts_only=True)
    groupings = [_grouping(engine, *each, parts_only=True) for each in zip(cases, predictions, strict=True)]
    # Forms and addenda matter only if they may hold the one tumour, or must be shared out among several.
    again = [at for at, each in enumerate(groupings) if len(each.groups) != 1]
    _code(engine, [cases[at] for at in again], parts_only=False)
    for at in again:
        groupings[at] = _grouping(engine, cases[at], predictions[at], parts_only=False)
    found = list(map(ByPart, cases, predictions, groupings))
    focused = {at: case for at, each in enumerate(found) if (case := _focused(each)) is not each.case}
    anew = (each for batch in engine.predict_batches(focused.values()) for each in batch)
    for (at, case), prediction in zip(focused.items(), anew, strict=True):
        found[at] = ByPart(case, prediction, groupings[at])
    return found


def as_read(engine: "Engine", case: Case) -> Case:
    """Without the parts that the case's answers do not rest on."""
    if not (engine.info.reads_by_part and engine.info.reads_text_of(case)):
        return case
    return read_by_part(engine, [case], [engine.predict(case)])[0].case


def with_findings(engine: "Engine", read: ByPart) -> Prediction:
    """A case is reportable while a finding stands, and not cleared while its text affirms a cancer."""
    rows: list[Answers] = []
    opinions, doubt = [], None
    for at, (answers, standing) in enumerate(
        zip(read.prediction.answers, read.grouping.standing, strict=True)
    ):
        report, said = read.case.reports[at], answers[REPORTABLE_TASK]
        doubt = None if analysis_of(report).is_amendment else doubt
        if standing is not None:
            rows.append(answers if said.label == "yes" else _as_found(answers, standing))
        elif said.label == "no":
            doubt = doubt or next(_affirmations(engine, report, at), None)
            rows.append(flagged(answers, NAMES_A_CANCER) if doubt else answers)
        else:
            flag = NOT_READ if any(read.prediction.warnings[: at + 1]) else NO_FINDING
            rows.append(flagged(answers, flag) if said.label else answers)
        opinions.append((doubt,) if doubt and rows[-1][REPORTABLE_TASK].flag == NAMES_A_CANCER else ())
    return replace(read.prediction, answers=tuple(rows), second_opinions=tuple(opinions))


def _code(engine: "Engine", cases: Sequence[Case], *, parts_only: bool) -> None:
    wanted = {
        passage: words_of(analysis_of(report).runs_of([passage]))
        for case in cases
        for report in case.reports
        for passage in (parts_among(own_passages(report)) if parts_only else own_passages(report))
        if passage not in engine.coded_parts
    }
    if wanted:
        engine.coded_parts.update(zip(wanted, engine.code_alone(list(wanted.values())), strict=True))


def _grouping(engine: "Engine", case: Case, prediction: Prediction, *, parts_only: bool) -> Grouping:
    own = map(own_passages, case.reports)
    coded = {
        each: engine.coded_parts[each] for some in own for each in (parts_among(some) if parts_only else some)
    }
    return Grouping(case.reports, coded, prediction.answers)


def _focused(read: ByPart) -> Case:
    case, groups = read.case, read.grouping.groups
    is_overlooked = groups and read.prediction.answers[-1][REPORTABLE_TASK].guess == "no"
    if len(groups) < 2 and not is_overlooked:
        return case
    left_out = read.grouping.left_out(groups[0], only_findings=bool(is_overlooked))
    return replace(case, reports=tuple(map(Report.leaving_out, case.reports, left_out)))


def _as_found(answers: Answers, found: Answers) -> Answers:
    return {
        task: answer.settled_as(found[task].label, found[task].probability)
        if task in found and found[task].label
        else replace(answer, flag=found[task].flag if task in found else INCONSISTENT)
        for task, answer in answers.items()
    }


def _affirmations(engine: "Engine", report: Report, index: int) -> Iterator[SecondOpinion]:
    analysis, passages = analysis_of(report), own_passages(report)
    if analysis.is_amendment and any(each.kind == Kind.ADDENDUM for each in passages):
        passages = [each for each in passages if each.kind == Kind.ADDENDUM]
    # Where the model saw a cancer and cleared it, its place exempts it.
    is_exempt = any(
        engine.coded_parts[each][BEHAVIOR_TASK].guess in ("2", "3")
        for each in passages
        if each in engine.coded_parts
    )
    runs = [each.finding for each in passages if each.tumour_at is not None]
    # A comment often names a cancer only to teach, so there the model must agree.
    comments = [
        each for each in analysis.sentences(Kind.COMMENT) if any(True for _ in affirmed_cancers(each))
    ]
    coded = engine.code_alone([words_of([each]) for each in comments]) if comments and passages else []
    runs += [
        each
        for each, answers in zip(comments, coded, strict=False)
        if answers[REPORTABLE_TASK].label == "yes"
    ]
    for run in runs:
        for at in affirmed_cancers(run, carcinomas=not is_exempt):
            start, end = analysis.spans(run)[at].tolist()
            yield SecondOpinion(REPORTABLE_TASK, "", run.tokens[at], index, start, end)
