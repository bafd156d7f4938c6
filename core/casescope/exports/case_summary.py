"""A case on one page, for a tumour board. It quotes only what its findings and facts rest on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from casescope.cases import Report
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SITE_TASK, SUBSITE_TASK
from casescope.oncology.codes import BEHAVIOR_TASK
from casescope.oncology.diagnosis import in_a_sentence, titled
from casescope.oncology.essentials import DIAGNOSIS_DATE, FACT_OF_TASK, NOTES, REASON
from casescope.oncology.stated import without_model
from casescope.oncology.timeline import first_sentence, report_gist, report_name, stated_lines
from casescope.oncology.tumours import own_passages
from casescope.results import Tumours
from casescope.text.identifiers import hide, known_identifiers
from casescope.wording import percent
from casescope.workspace.decisions import CaseStatus
from casescope.workspace.listing import CaseRow
from casescope.workspace.store import Workspace

FINDING_HEADINGS = ("Finding", "Value", "From", "The report says")
TIMELINE_HEADINGS = ("Date", "Report", "It shows")
FOOTNOTE = (
    "Stated values are quoted from the reports. The others are a model's suggestions, or a reviewer's "
    "entries."
)

_LONGEST_QUOTATION = 200
_MOST_REPORTS, _FIRST_REPORTS = 12, 3
_LONGEST_NAME = 60
_PLACE, _KIND = (SITE_TASK, SUBSITE_TASK), (HISTOLOGY_TASK, BEHAVIOR_TASK)
_SAID_OTHERWISE = (REPORTABLE_TASK, *_PLACE, *_KIND, "cancer_type", *NOTES)


class Line(NamedTuple):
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
    findings: tuple[Line, ...] = field(repr=False)
    timeline: tuple[Visit, ...] = field(repr=False)

    def as_text(self) -> str:
        def entry(line: str, quotation: str) -> str:
            return f"{line}\n    {quotation}" if quotation else line

        warnings = (f"Warning: {each}" for each in self.warnings)
        lines = [self.title, self.diagnosis, self.standing, *warnings, ""]
        for title, value, source, quotation in self.findings:
            lines.append(entry(f"{title}: {value} ({source})" if source else f"{title}: {value}", quotation))
        visits = (entry(f"{date}  {report}".strip(), quotation) for date, report, quotation in self.timeline)
        return "\n".join([*lines, "", "Timeline", *visits, "", FOOTNOTE, ""])


def one_page(
    workspace: Workspace, index: int, tumours: Tumours | None = None, *, with_ids: bool = True
) -> OnePage:
    """`tumours` are the model's, if it gives findings. Without ids, it has no name, number or date."""
    row, case = workspace.row(index), workspace.cases[index]
    status, tumours = row.status, tumours or without_model(case)
    lines = list(_lines(workspace, row, case.reports, tumours))
    timeline = list(_timeline(case.reports, tumours))
    if not with_ids:
        known = known_identifiers(case)
        lines = [each._replace(quotation=hide(each.quotation, known)) for each in lines]
        timeline = [Visit("", hide(each.report, known), hide(each.quotation, known)) for each in timeline]
    elif date := status.values.get(DIAGNOSIS_DATE):
        source = "reviewer" if DIAGNOSIS_DATE in status.decision.corrections else "first report that shows it"
        lines.append(Line("Diagnosis date", date, source, ""))
    warnings = [*status.doubts, *status.failed_checks, row.summary.warning if row.summary else status.refusal]
    warnings += ["Reviewers disagree."] * status.reviewers_disagree
    reason = status.values.get(REASON)
    diagnosis = in_a_sentence(status.values, workspace.label_name) or "Not coded"
    return OnePage(
        f"Case {_short(row.info.id, _LONGEST_NAME)}" if with_ids else "Case",
        f"{diagnosis}: {_short(reason, _LONGEST_QUOTATION)}" if reason else diagnosis,
        _standing(status),
        tuple(filter(None, warnings)),
        tuple(lines),
        tuple(timeline),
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


def _lines(workspace: Workspace, row: CaseRow, reports: Sequence[Report], tumours: Tumours) -> Iterator[Line]:
    values, entered = row.status.values, row.status.decision.corrections
    answers = row.summary.answers if row.summary else {}
    suggested = {task: each for task, each in answers.items() if each.label == values.get(task) != ""}

    def source(*tasks: str) -> str:
        own = [each.probability for task, each in suggested.items() if task in tasks]
        return "reviewer" if entered.keys() & tasks else f"model, {percent(min(own))} sure" if own else ""

    if values.get(REPORTABLE_TASK) == "no":
        yield Line("Reportable", "no", source(REPORTABLE_TASK), "")
        return
    for tasks, quotation in zip((_PLACE, _KIND), _primary_quotations(reports, tumours, values), strict=True):
        if task := next(filter(values.get, tasks), ""):
            yield Line(*titled(task, values, workspace.label_name), source(*tasks), quotation)
    stated = {each.name for each in tumours.facts if each.tumour == 1}
    for task, label in values.items():
        is_stated = task not in entered and FACT_OF_TASK.get(task) in stated
        if label and task not in _SAID_OTHERWISE and not is_stated:
            yield Line(*titled(task, values, workspace.label_name), source(task), "")
    for line in stated_lines(tumours.facts):
        quotes = "; ".join(dict.fromkeys(_quoted(each.quote, each.report, reports) for each in line.facts))
        yield Line(line.title, line.value, "stated, in conflict" if line.conflicts else "stated", quotes)


def _primary_quotations(
    reports: Sequence[Report], tumours: Tumours, values: Mapping[str, str]
) -> tuple[str, str]:
    """The first specimen line and the latest finding that show the primary tumour as it is coded."""
    specimen = finding = ""
    for each in (each for each in tumours.findings if each.tumour == 1 and not each.is_metastasis):
        report = reports[each.report]
        if each.labels[SITE_TASK] == values.get(SITE_TASK):
            specimen = specimen or _quoted(each.specimen, each.report, reports)
        if all(each.labels[task] == values.get(task) for task in _KIND):
            [part] = (own.part for own in own_passages(report) if own.part.start == each.start)
            sentence = first_sentence(report, part.body, part.end, _LONGEST_QUOTATION)
            finding = _quoted(sentence, each.report, reports)
    return specimen, finding


def _quoted(words: str, at: int, reports: Sequence[Report]) -> str:
    cited = f" (report {at + 1})" * (len(reports) > 1)
    return f"“{_short(' '.join(words.split()), _LONGEST_QUOTATION)}”{cited}" if words else ""


def _timeline(reports: Sequence[Report], tumours: Tumours) -> Iterator[Visit]:
    def visit(at: int) -> Visit:
        name = f"{at + 1}. {report_name(reports[at]) or 'Report'}"
        return Visit(reports[at].date, name, report_gist(reports[at], at, tumours))

    hidden = len(reports) - _MOST_REPORTS + 1
    yield from map(visit, range(_FIRST_REPORTS if hidden > 1 else len(reports)))
    if hidden > 1:
        yield Visit("…", f"{hidden:,} more reports", "")
        yield from map(visit, range(_FIRST_REPORTS + hidden, len(reports)))


def _short(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
