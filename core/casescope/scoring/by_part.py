"""Coding each part of a case, so that the case's answers describe one tumour and miss none."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import TYPE_CHECKING, NamedTuple

from casescope.cases import Case, Report
from casescope.model_info import REPORTABLE_TASK
from casescope.oncology.codes import BEHAVIOR_TASK
from casescope.oncology.reportability import affirmed_cancers
from casescope.oncology.tumours import Grouping, own_passages, parts_among
from casescope.results import (
    INCONSISTENT,
    NAMES_A_CANCER,
    NO_FINDING,
    NOT_READ,
    Answer,
    Answers,
    Prediction,
    SecondOpinion,
)
from casescope.scoring.answers import flagged
from casescope.structure.headings import Kind
from casescope.text.passages import Passage, analysis_of, span_of, words_of

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine


_REMEMBERED_PARTS, _SENTENCES_OF_A_SPECIMEN = 5000, 2
_NO_TUMOUR = {REPORTABLE_TASK: Answer("no", 1.0), BEHAVIOR_TASK: Answer("0", 1.0)}
"""It stands for a part that need not be coded."""


class ByPart(NamedTuple):
    case: Case
    """As the model finally read it."""
    prediction: Prediction
    grouping: Grouping


def read_by_part(
    engine: "Engine", cases: Sequence[Case], predictions: Sequence[Prediction], in_full: bool = False
) -> list[ByPart]:
    """`predictions` are of the whole cases. One that mixes tumours, or overlooks one, is made again.

    Unless it is `in_full`, only the parts that could change the case's answers are coded.
    """
    if len(cases) > 1 or len(engine.coded_parts) > _REMEMBERED_PARTS:
        engine.coded_parts.clear()
    wholes = dict(enumerate(zip(cases, predictions, strict=True)))
    found = _grouped(engine, wholes, parts_among, in_full)
    # Forms and addenda matter only if they may hold the one tumour, or must be shared out among several.
    again = {at: wholes[at] for at, each in found.items() if len(each.grouping.groups) != 1}
    found |= _grouped(engine, again, list, in_full)
    focused = {at: case for at, each in found.items() if (case := _focused(each)) is not each.case}
    anew = chain.from_iterable(engine.predict_batches(focused.values()))
    for (at, case), prediction in zip(focused.items(), anew, strict=True):
        found[at] = ByPart(case, prediction, found[at].grouping)
    return list(found.values())


def as_read(engine: "Engine", case: Case) -> Case:
    """Without the parts that the case's answers do not rest on."""
    if not (engine.info.reads_by_part and engine.info.reads_text_of(case)):
        return case
    return read_by_part(engine, [case], [engine.predict(case)])[0].case


def with_findings(engine: "Engine", read: ByPart) -> Prediction:
    """A case is reportable while a finding stands, and not cleared while its text affirms a cancer."""
    rows: list[Answers] = []
    opinions, doubt = [], None
    for at, (report, answers) in enumerate(zip(read.case.reports, read.prediction.answers, strict=True)):
        said, standing = answers[REPORTABLE_TASK], read.grouping.standing[at]
        doubt = None if doubt and analysis_of(report).is_amendment else doubt
        if standing is not None:
            rows.append(answers if said.label == "yes" else _as_found(answers, standing))
        elif said.label == "no":
            doubt = doubt or next(_affirmations(engine, read, at), None)
            rows.append(flagged(answers, NAMES_A_CANCER) if doubt else answers)
        else:
            flag = NOT_READ if any(read.prediction.warnings[: at + 1]) else NO_FINDING
            rows.append(flagged(answers, flag) if said.label else answers)
        opinions.append((doubt,) if doubt and rows[-1][REPORTABLE_TASK].flag == NAMES_A_CANCER else ())
    return replace(read.prediction, answers=tuple(rows), second_opinions=tuple(opinions))


def _grouped(
    engine: "Engine",
    wholes: Mapping[int, tuple[Case, Prediction]],
    among: Callable[[Sequence[Passage]], Sequence[Passage]],
    in_full: bool,
) -> dict[int, ByPart]:
    passages: dict[int, dict[Passage, Report]] = {}
    wanted: dict[Passage, Report] = {}
    for at, (case, prediction) in wholes.items():
        own = passages[at] = {each: report for report in case.reports for each in among(own_passages(report))}
        first = analysis_of(case.reports[0]).passages
        if len(case.reports) == len(first) == len(own) == 1:
            engine.coded_parts.setdefault(first[0], prediction.answers[0])
        wanted |= {each: own[each] for each in (own if in_full else _telling(list(own), prediction))}
    _code(engine, wanted)
    found = {}
    for at, (case, prediction) in wholes.items():
        coded = {each: engine.coded_parts.get(each, _NO_TUMOUR) for each in passages[at]}
        found[at] = ByPart(case, prediction, Grouping(case.reports, coded, prediction.answers))
    return found


def _telling(passages: list[Passage], whole: Prediction) -> list[Passage]:
    """Only a growth can be a tumour. A reportable report's first part is its tumour, if no other can be."""
    growths = [each for each in passages if each.names_a_growth]
    is_plain = len(whole.answers) == 1 and whole.answers[0][REPORTABLE_TASK].label == "yes"
    return [] if is_plain and growths == passages[:1] else growths


def _code(engine: "Engine", reports: Mapping[Passage, Report]) -> None:
    if new := [each for each in reports if each not in engine.coded_parts]:
        texts = [words_of(analysis_of(reports[each]).runs_of([each])) for each in new]
        engine.coded_parts.update(zip(new, engine.code_alone(texts), strict=True))


def _focused(read: ByPart) -> Case:
    case, groups = read.case, read.grouping.groups
    is_overlooked = groups and read.prediction.answers[-1][REPORTABLE_TASK].guess == "no"
    if not (groups[1:] or is_overlooked or (groups and read.grouping.exempt)):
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


def _affirmations(engine: "Engine", read: ByPart, index: int) -> Iterator[SecondOpinion]:
    report = read.case.reports[index]
    analysis, passages = analysis_of(report), own_passages(report)
    if analysis.is_amendment and any(each.kind == Kind.ADDENDUM for each in passages):
        passages = [each for each in passages if each.kind == Kind.ADDENDUM]
    runs = [each.finding for each in passages if each.tumour_at is not None]
    # A comment often names a cancer only to teach, so there the model must agree.
    others = [*analysis.sentences(Kind.COMMENT, Kind.FROZEN)]
    # A list of specimens that goes on and on has swallowed a diagnosis.
    others += [*analysis.sentences(Kind.SPECIMEN)][_SENTENCES_OF_A_SPECIMEN:]
    if passages and (said := [each for each in others if [*affirmed_cancers(each)]]):
        coded = engine.code_alone([words_of([each]) for each in said])
        runs += compress(said, (each[REPORTABLE_TASK].label == "yes" for each in coded))
    # Where the model saw a cancer and cleared it, its place exempts it.
    grouped = {each: report for each in passages if runs and each in read.grouping.coded}
    _code(engine, grouped)
    is_exempt = any(engine.coded_parts[each][BEHAVIOR_TASK].guess in ("2", "3") for each in grouped)
    for run in runs:
        for at in affirmed_cancers(run, carcinomas=not is_exempt):
            span = span_of(analysis.outline.text, run, at, at)
            yield SecondOpinion(REPORTABLE_TASK, "", run.tokens[at], index, *span)
