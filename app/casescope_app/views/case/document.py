"""A report as a document: its diagnosis by part, its synoptic report as fields, the rest folded."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from casescope.cases import Report
from casescope.oncology.timeline import finding_tag
from casescope.results import Finding
from casescope.structure.headings import Kind
from casescope.structure.outline import Outline
from casescope.structure.sections import Section
from casescope.text.passages import Analysis, analysis_of
from casescope_app.widgets.shaded_text import Fold, Line

_TITLES = {
    Kind.HISTORY: "clinical history",
    Kind.SYNOPTIC: "synoptic report",
    Kind.GROSS: "gross description",
    Kind.MICROSCOPIC: "microscopic description",
}
_GOING_TOGETHER = {Kind.SPECIMEN: Kind.HEADING, Kind.DISCLAIMER: Kind.SIGNATURE}
_LONGEST, _SHORT = 100_000, 160


def as_document(report: Report, findings: Sequence[Finding], by_part: bool) -> tuple[str, list[Fold] | None]:
    """The text has the report's length. With no folds, there is nothing to gain from them."""
    if len(report.text) > _LONGEST or not (analysis := analysis_of(report)).passages:
        return report.text, None
    outline, tags = analysis.outline, {each.start: each for each in findings}
    folds = [
        Fold(_title([each]), list(_lines(analysis, each, tags, report.origin.left_out)))
        for each in outline.deciding
    ]
    rest = [each for each in outline.sections if each not in outline.deciding]
    specimens = (each for each in rest if each.kind == Kind.SPECIMEN and each.is_named)
    listed = [each for each in specimens if each.end - each.body < _SHORT]
    if len(listed) == 1 and (first := folds[0].lines[0]).style == "finding" and not first.lead:
        rest.remove(listed[0])
        specimen = first._replace(span=outline.stripped(listed[0].body, listed[0].end), style="specimen")
        folds[0] = folds[0]._replace(lines=[specimen, first._replace(tag=""), *folds[0].lines[1:]])
    read = [run.start for run in analysis.runs()] if by_part else None
    for _, group in groupby(rest, lambda each: _GOING_TOGETHER.get(each.kind, each.kind)):
        sections = list(group)
        is_unread = read is not None and not any(
            each.start <= at < each.end for each in sections for at in read
        )
        spans = [outline.stripped(each.start if sections[1:] else each.body, each.end) for each in sections]
        note = ("not read" if folds[-1].note else "not read by the model") * is_unread
        folds.append(Fold(_title(sections), list(map(Line, spans)), False, note))
    return outline.text, folds


def _title(sections: Sequence[Section]) -> str:
    titles = dict.fromkeys(_TITLES.get(each.kind, each.kind) for each in sections)
    return ("heading" if Kind.HEADING in titles else " and ".join(titles)).capitalize()


def _lines(
    analysis: Analysis, section: Section, tags: Mapping[int, Finding], elsewhere: Sequence[int]
) -> Iterator[Line]:
    outline = analysis.outline
    if section.kind == Kind.SYNOPTIC:
        yield from _fields(outline, section)
        return
    for part in (each.part for each in analysis.passages if section.start <= each.part.start < section.end):
        # A list's first bullet lies before its part.
        start = section.body if part.body == part.start < section.body + 5 and not part.label else part.body
        finding, body = tags.get(part.start), outline.stripped(start, part.end)
        tag = "in another case" if part.start in elsewhere else finding_tag(finding) if finding else ""
        is_marked = bool(finding and finding.tumour)
        is_inline = part.start <= part.specimen[0] < part.specimen[1] <= part.body
        if is_inline:
            yield Line(part.specimen, "specimen", part.label, tag, is_marked)
        yield Line(body, "finding") if is_inline else Line(body, "finding", part.label, tag, is_marked)


def _fields(outline: Outline, section: Section) -> Iterator[Line]:
    fields = list(outline.fields_of(section))
    start, end = outline.stripped(section.body, fields[0].name[0] if fields else section.end)
    yield from [Line((start, end))] * (end - start > 2)
    yield from (Line(each.value, "field", each.name) for each in fields)
