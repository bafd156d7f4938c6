"""A case on one page, for a tumour board. Every sentence in it is quoted from a report; none is written."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from casescope.arrays import Floats, Ints
from casescope.cases import Report
from casescope.explain.contributions import Question
from casescope.oncology.diagnosis import Coded, in_words, is_place, main_findings, staging_pattern
from casescope.oncology.essentials import DIAGNOSIS_DATE, REASON
from casescope.results import Answer, WordEvidence
from casescope.text.identifiers import without_identifiers
from casescope.workspace.decisions import CaseStatus
from casescope.workspace.listing import CaseRow
from casescope.workspace.store import Workspace
from casescope_resources import RETIRED_MODELS

FINDING_HEADINGS = ("Finding", "Value", "From", "The report says")
TIMELINE_HEADINGS = ("Date", "Report", "It says")
FOOTNOTE = (
    "A quotation is the sentence that states the value, or the model's strongest evidence. It is not proof."
)

# A line break ends a sentence unless the next line goes on in lower case, as wrapped text does.
_SENTENCE = re.compile(r"\w(?:[^\n.]++|\.(?!\s)|(?<=\b[A-Z0-9])\.(?= )|\n(?=[a-z]))*+\.?")
_LONGEST_QUOTATION = 200
_MOST_REPORTS, _FIRST_REPORTS = 12, 3
_LONGEST_NAME = 60
_STEM = 7


class Finding(NamedTuple):
    title: str
    value: str
    source: str
    quotation: str


class Visit(NamedTuple):
    date: str
    report: str
    quotation: str


@dataclass(frozen=True)
class OnePage:
    title: str
    diagnosis: str
    standing: str
    """Whether anyone has signed it off."""
    warnings: tuple[str, ...]
    findings: tuple[Finding, ...] = field(repr=False)
    timeline: tuple[Visit, ...] = field(repr=False)

    def as_text(self) -> str:
        lines = [
            self.title,
            self.diagnosis,
            self.standing,
            *(f"Warning: {each}" for each in self.warnings),
            "",
        ]
        for title, value, source, quotation in self.findings:
            lines += [
                f"{title}: {value}{f' ({source})' * bool(source)}",
                *[f"    {quotation}"] * bool(quotation),
            ]
        lines += ["", "Timeline"]
        for date, report, quotation in self.timeline:
            lines += [f"{date}  {report}".strip(), *[f"    {quotation}"] * bool(quotation)]
        return "\n".join([*lines, "", FOOTNOTE, ""])


def summary_questions(workspace: Workspace, index: int) -> list[Question]:
    """What the model must be asked for the quotations. Nothing, if it reads no words of this case."""
    model = workspace.model_of(index)
    if model is None or model.digest in RETIRED_MODELS or not model.reads_text_of(workspace.cases[index]):
        return []
    values, labels = workspace.status(index).values, {task.name: task.labels for task in model.tasks}
    return [
        Question(each.task, label=values[each.task])
        for each in main_findings(values, workspace.label_name)
        if values.get(each.task) in labels.get(each.task, ())
    ]


def one_page(
    workspace: Workspace, index: int, evidence: Sequence[WordEvidence] = (), *, with_ids: bool = True
) -> OnePage:
    """Without ids, it has no name, number or date."""
    row, case = workspace.row(index), workspace.cases[index]
    reports = (case if with_ids else without_identifiers(case)).reports
    status, by_task = row.status, {each.task: each for each in evidence}
    findings = list(_findings(row, reports, by_task, workspace.label_name))
    if with_ids and (date := status.values.get(DIAGNOSIS_DATE)):
        findings.append(Finding("Diagnosis date", date, "reviewer", ""))
    warnings = [*status.doubts, *status.failed_checks, row.summary.warning if row.summary else status.refusal]
    warnings += ["Reviewers disagree."] * status.reviewers_disagree
    reason = status.values.get(REASON)
    diagnosis = in_words(status.values, workspace.label_name) or "Not coded"
    return OnePage(
        f"Case {_short(row.info.id, _LONGEST_NAME)}" if with_ids else "Case",
        f"{diagnosis}: {_short(reason, _LONGEST_QUOTATION)}" if reason else diagnosis,
        _standing(status),
        tuple(filter(None, warnings)),
        tuple(findings),
        _timeline(reports, evidence, with_ids),
    )


def _standing(status: CaseStatus) -> str:
    signed = status.decision.sign_off
    if signed is None or not status.state.is_signed_off:
        return f"Not signed off ({status.state}): the model's values are suggestions."
    if signed.bulk_threshold is not None:
        return f"Accepted in bulk by {signed.reviewer} on {signed.time[:10]}, without individual review."
    others = ", ".join(status.decision.other_reviewers)
    also = f"; also reviewed by {others}" if others else ""
    return f"Signed off by {signed.reviewer} on {signed.time[:10]}{also}."


def _findings(
    row: CaseRow,
    reports: Sequence[Report],
    evidence: Mapping[str, WordEvidence],
    name: Callable[[str, str], str],
) -> Iterator[Finding]:
    answers, values = row.summary.answers if row.summary else {}, row.status.values
    for finding in main_findings(values, name):
        task, title, value = finding
        answer = answers.get(task)
        given = [answers[each] for each in finding.tasks if each in answers and not answers[each].flag]
        if any(each in row.status.decision.corrections for each in finding.tasks):
            source = "reviewer"
        elif answer and answer in given and answer.label == values.get(task):
            source = f"model, {min(int(100 * min(each.probability for each in given)), 99)}% sure"
        else:
            source = ""
        missing = answer.flag if answer and answer.flag and not source else "not recorded"
        quotation = (
            _quotation(reports, finding, values.get(task, ""), answer, evidence.get(task)) if value else ""
        )
        yield Finding(title, value or missing, source, quotation)


def _quotation(
    reports: Sequence[Report],
    finding: Coded,
    label: str,
    answer: Answer | None,
    evidence: WordEvidence | None,
) -> str:
    """The latest sentence that states a T, N or stage. Else the weightiest, if possible one with the name."""

    def cited(quotation: str, at: int) -> str:
        return f"{quotation} (report {at + 1})" if len(reports) > 1 else quotation

    pattern = staging_pattern(finding.task, label)
    for at in reversed(range(len(reports))):
        if pattern and (found := pattern.search(reports[at].text)):
            return cited(_strongest(reports[at], np.array([found.start()]), np.ones(1))[1], at)
    # For a value that the model did not give, its weightiest sentence may say something else.
    if not (answer and evidence and answer.label == evidence.label == label):
        return ""
    stems = "|".join(word[:_STEM] for word in re.findall(r"[^\W\d]{4,}", finding.value))
    for holding in (stems, ""):
        (_, quotation), at = max(
            (_weightiest(reports, at, [evidence], holding), at) for at in range(len(reports))
        )
        if quotation:
            return f"{'Inferred, most from ' * bool(pattern)}{cited(quotation, at)}"
    return ""


def _timeline(
    reports: Sequence[Report], evidence: Sequence[WordEvidence], with_ids: bool
) -> tuple[Visit, ...]:
    def visit(at: int) -> Visit:
        report = reports[at]
        name = " · ".join(filter(None, [report.title, report.id * (with_ids and report.origin.has_id)]))
        quotation = _weightiest(reports, at, of_tumour)[1] or _weightiest(reports, at, evidence)[1]
        return Visit(report.date, f"{at + 1}. {_short(name or 'report', _LONGEST_NAME)}", quotation)

    # Evidence for the place or the stage leads to lines that say less than the diagnosis does.
    of_tumour = [
        each for each in evidence if not (is_place(each.task) or staging_pattern(each.task, each.label))
    ]
    count = len(reports)
    if count <= _MOST_REPORTS:
        return tuple(map(visit, range(count)))
    gap = Visit("…", f"{count - _MOST_REPORTS + 1:,} more reports", "")
    latest = range(count - (_MOST_REPORTS - _FIRST_REPORTS - 1), count)
    return (*map(visit, range(_FIRST_REPORTS)), gap, *map(visit, latest))


def _weightiest(
    reports: Sequence[Report], at: int, evidence: Sequence[WordEvidence], holding: str = ""
) -> tuple[float, str]:
    scores = [words for each in evidence for words in each.reports[at : at + 1] if words is not None]
    if not scores:
        return 0, ""
    starts = np.concatenate([words.spans[:, 0] for words in scores])
    return _strongest(reports[at], starts, np.concatenate([words.scores for words in scores]), holding)


def _strongest(report: Report, starts: Ints, weights: Floats, holding: str = "") -> tuple[float, str]:
    """The sentence in which the weights at these offsets add up highest, after that sum, if above 0.

    Only sentences that hold the pattern `holding` count.
    """
    sentences = np.array([found.span() for found in _SENTENCE.finditer(report.text)]).reshape(-1, 2)
    if not len(sentences):
        return 0, ""
    places = np.maximum(np.searchsorted(sentences[:, 0], starts, side="right") - 1, 0)
    sums = np.bincount(places, weights, minlength=len(sentences))
    hits = (
        [found.start() for found in re.finditer(holding, report.text, re.IGNORECASE)] if holding else starts
    )
    sums *= np.isin(np.arange(len(sums)), np.searchsorted(sentences[:, 0], hits, side="right") - 1)
    if sums[best := int(sums.argmax())] <= 0:
        return 0, ""
    start, end = sentences[best].tolist()
    if end - start <= _LONGEST_QUOTATION:
        return float(sums[best]), f"“{' '.join(report.text[start:end].split())}”"
    strongest = int(starts[np.where(places == best, weights, -np.inf).argmax()])
    first = max(start, min(strongest - _LONGEST_QUOTATION // 2, end - _LONGEST_QUOTATION))
    words = report.text[first : first + _LONGEST_QUOTATION].split()
    words[:1] = ["…"] if first > start else words[:1]
    words[-1:] = ["…"] if first + _LONGEST_QUOTATION < end else words[-1:]
    return float(sums[best]), f"“{' '.join(words)}”"


def _short(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
