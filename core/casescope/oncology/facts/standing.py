"""Which of the values that a tumour's reports mention stand."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache, partial
from typing import NamedTuple

from casescope.cases import Report
from casescope.limits import MAX_REPORTS_PER_CASE
from casescope.oncology.facts import extent, grading, receptors, staging
from casescope.oncology.facts.statement import Statement, Stretch
from casescope.results import Fact
from casescope.structure.headings import Kind
from casescope.text.passages import Analysis, Passage, analysis_of

TITLES = {
    "pt": "T", "pn": "N", "pm": "M", "stage": "Stage", "grade": "Grade", "gleason": "Gleason",
    "grade_group": "Grade group", "er": "ER", "pr": "PR", "her2": "HER2", "size_mm": "Size",
    "breslow_mm": "Breslow", "nodes_positive": "Nodes positive", "nodes_examined": "Nodes examined",
    "margin": "Margins", "lvi": "Lymphovascular",
}  # fmt: skip
"""Of every fact, in the order in which they are given."""

_RESECTION = re.compile(r"ectom|resection|excision|dissection|amputation|enucleation|explant|\by?pt[0-4]")
_WORST_STANDS = {"margin": "positive", "lvi": "present"}
_A_LIST_OF_CHOICES = 3
_REEXCISION = re.compile(r"re-?excision|completion|additional margin|wide(?:r| local)? excision")
_NOT_ASSESSED = ("", "TX", "NX", "MX")
_Finder = Callable[[Stretch], Iterator[Statement]]
_ADDED, _DECIDING, _DESCRIBED, _ELSEWHERE = 3, 2, 1, 0


class Depth(IntEnum):
    """How much is looked for. Each takes longer than the one before."""

    STAGE_AND_GRADE = 0
    NODES_TOO = 1
    ALL = 2


class _Placed(NamedTuple):
    statement: Statement
    level: int
    """Of its section."""
    passage: Passage | None

    @property
    def is_in_form(self) -> bool:
        return self.passage is not None and self.passage.kind == Kind.SYNOPTIC


class _Standing(NamedTuple):
    facts: list[Fact]
    """Several, if they conflict."""
    rank: int
    is_of_resection: bool


def facts_so_far(
    reports: Sequence[Report], left_out: Sequence[Collection[int]], tumour: int = 1, depth: Depth = Depth.ALL
) -> Iterator[tuple[Fact, ...]]:
    """After each report, what stands. `left_out` holds the starts of other tumours' passages."""
    standing: dict[str, _Standing] = {}
    facts: tuple[Fact, ...] = ()
    for at, (report, others) in enumerate(zip(reports, left_out, strict=True)):
        analysis = analysis_of(report)
        kept = set(analysis.kept(others))
        # A comment cannot be told to be about one of several tumours.
        placed = (each for each in _statements(analysis, depth) if not others or each.passage in kept)
        if found := _within_a_report(list(placed)):
            procedure = _procedure(analysis) if len(reports) > 1 else ""
            is_addendum = all(each.kind == Kind.ADDENDUM for each in kept)
            overrules = bool(standing) and (is_addendum or analysis.is_amendment)
            if "nodes_positive" in found.keys() & standing.keys() and not overrules:
                _keep_involved_nodes(standing, found)
            for name, own in found.items():
                quoted = [
                    Fact(tumour, name, value, at, start, end, report.text[start:end])
                    for _, value, start, end, _ in own
                ]
                new = _Standing(quoted, own[0].rank, bool(_RESECTION.search(procedure)))
                standing[name] = _later(standing.get(name), new, overrules, procedure)
            facts = tuple(each for name in TITLES if name in standing for each in standing[name].facts)
        yield facts


def _keep_involved_nodes(standing: dict[str, _Standing], found: dict[str, list[Statement]]) -> None:
    """Clear nodes from another specimen do not contradict involved ones."""
    earlier, later = standing["nodes_positive"].facts[0].value, found["nodes_positive"][0].value
    if (earlier == "0") != (later == "0"):
        for name in ("nodes_positive", "nodes_examined"):
            (standing if earlier == "0" else found).pop(name, None)


def _procedure(analysis: Analysis) -> str:
    outline = analysis.outline
    sections = [*outline.deciding, *outline.of_kind(Kind.SPECIMEN)]
    return " ".join(outline.text[each.body : each.end] for each in sections).lower()


def _later(earlier: _Standing | None, new: _Standing, overrules: bool, procedure: str) -> _Standing:
    if earlier is None:
        return new
    name, before, now = new.facts[0].name, earlier.facts[0].value, new.facts[0].value
    if overrules:
        return new._replace(is_of_resection=earlier.is_of_resection or new.is_of_resection)
    if name == "her2" and (now == "equivocal") != (before == "equivocal"):
        is_settled = now == "equivocal" and earlier.rank >= receptors.BY_HYBRIDIZATION
        return earlier if is_settled else new
    says_less = now in _NOT_ASSESSED or new.rank < 0 <= earlier.rank
    if (name == "breslow_mm" and float(now) > float(before)) or (
        name == "pt" and "T1" <= before < now < "T5"
    ):
        return new  # More of the tumour was found.
    is_a_remnant = name in ("pt", "size_mm", "grade", "lvi") and _REEXCISION.search(procedure)
    if says_less or (earlier.is_of_resection and (is_a_remnant or not new.is_of_resection)):
        return earlier
    says_more = before in _NOT_ASSESSED or earlier.rank < 0 or new.is_of_resection > earlier.is_of_resection
    if name == "margin" or says_more or earlier.facts[-1].value in (each.value for each in new.facts):
        return new
    return new._replace(facts=[earlier.facts[-1], *new.facts])


@lru_cache(maxsize=MAX_REPORTS_PER_CASE)
def _statements(analysis: Analysis, depth: Depth) -> list[_Placed]:
    text = analysis.outline.text
    found: list[_Placed] = []
    of_any_part: list[_Finder] = [staging.categories, staging.stage_groups]
    of_the_primary: list[_Finder] = [grading.grades, grading.gleason_scores]
    if depth == Depth.ALL:
        of_any_part += [receptors.receptors, extent.margins, extent.invasion]
        of_the_primary += [extent.sizes]

    def look(start: int, end: int, level: int, passage: Passage | None, finders: list[_Finder]) -> None:
        stretch = Stretch.of(text[start:end])
        for find in finders:
            found.extend(_Placed(stretch.placed(each, start), level, passage) for each in find(stretch))

    for each in analysis.passages:
        is_form = each.kind == Kind.SYNOPTIC
        is_of_nodes = not is_form and each.is_of_nodes
        is_secondary = each.is_spread or (is_of_nodes and "lymphoma" not in each.finding.tokens)
        finders = of_any_part + of_the_primary * (is_form or not is_secondary)
        if depth >= Depth.NODES_TOO:
            finders.append(partial(extent.nodes, is_of_nodes=is_of_nodes))
        level = _ADDED if each.kind == Kind.ADDENDUM else _DECIDING
        look(each.part.start, each.part.end, level, each, finders)
    has_primary = any(each.tumour_at is not None and not each.is_spread for each in analysis.passages)
    for section in analysis.other_sections(Kind.COMMENT, Kind.MICROSCOPIC):
        look(section.start, section.end, _DESCRIBED, None, of_any_part + of_the_primary * has_primary)
    for section in analysis.other_sections(Kind.GROSS, Kind.SPECIMEN, Kind.SIGNATURE, Kind.DISCLAIMER):
        if staging.MAY_BE_PATHOLOGIC.search(text, section.body, section.end):
            look(section.body, section.end, _ELSEWHERE, None, [staging.categories])
    # An in situ grade gives way to any statement of an invasive part, even to its count of nodes.
    if depth < Depth.NODES_TOO and any(each.statement.rank < 0 for each in found):
        return _statements(analysis, Depth.NODES_TOO)
    return [each for each in found if each.level > _ELSEWHERE or each.statement.rank]


def _within_a_report(placed: list[_Placed]) -> dict[str, list[Statement]]:
    by_fact: dict[str, list[_Placed]] = defaultdict(list)
    is_invasive = any(each.passage and _is_invasive(each.passage) for each in placed)
    for each in placed:
        if each.statement.rank >= 0 or not is_invasive:
            by_fact[each.statement.fact].append(each)
    if "gleason" in by_fact:
        by_fact.pop("grade", None)
    return {fact: chosen for fact, own in by_fact.items() if (chosen := _chosen(fact, own))}


def _is_invasive(passage: Passage) -> bool:
    return not {"invasive", "microinvasive", "infiltrating", "idc", "ilc"}.isdisjoint(passage.finding.tokens)


def _chosen(fact: str, placed: list[_Placed]) -> list[Statement]:
    """Of one fact in one report. Two are given if they conflict."""
    if fact == "her2" and any(each.statement.rank and each.statement.value != "equivocal" for each in placed):
        placed = [each for each in placed if each.statement.value != "equivocal"]
    level = max(each.level for each in placed)
    placed = [each for each in placed if each.level == level]
    if fact.startswith("nodes"):
        return _total(placed)
    in_form = [each for each in placed if each.is_in_form]
    if in_form and fact in ("margin", "gleason", "grade_group", "size_mm"):
        placed = in_form
    if fact in ("gleason", "grade_group"):  # A specimen's own comes before that of any focus in it.
        placed = list({each.passage: each for each in reversed(placed)}.values())
    rank = max(each.statement.rank for each in placed)
    statements = [each.statement for each in placed if each.statement.rank == rank or fact == "her2"]
    if fact in _WORST_STANDS:
        return [max(statements, key=lambda each: each.value == _WORST_STANDS[fact])]
    if fact in ("size_mm", "breslow_mm", "grade_group"):
        return [max(statements, key=lambda each: float(each.value))]
    if fact == "gleason":
        return [max(statements, key=lambda each: (int(each.value[0]) + int(each.value[2]), each.value))]
    values = {each.value for each in statements}
    kept = {
        value for value in values if not any(_refines(fact, other, value) for other in values - {value})
    } or values
    distinct = list({each.value: each for each in reversed(statements) if each.value in kept}.values())[::-1]
    return distinct if len(distinct) < _A_LIST_OF_CHOICES else []


def _refines(fact: str, value: str, other: str) -> bool:
    """T2a says more than T2, and either says more than TX."""
    is_same_category = staging.main_category(fact, value) == staging.main_category(fact, other)
    return (value.startswith(other) and is_same_category) or (other[1:] in ("", "X") and fact[0] == "p")


def _total(placed: list[_Placed]) -> list[Statement]:
    """A form gives the total. Parts are added up, unless one does not count its nodes."""
    in_form = [each.statement for each in placed if each.is_in_form]
    statements = in_form or [each.statement for each in placed]
    totals = [each for each in statements if each.rank]
    if totals and (in_form or len({each.passage for each in placed}) == 1):
        return totals[-1:]
    if not all(each.value for each in statements):
        return []
    counts = [int(each.value) for each in statements]
    return [statements[0]._replace(value=str(sum(counts)), end=statements[-1].end)]
