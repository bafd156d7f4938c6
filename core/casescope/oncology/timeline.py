"""Reports and facts in a clinician's words, for the case screen and the case summary."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from casescope.cases import Report
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SITE_TASK
from casescope.oncology.codes import BEHAVIOR_TASK
from casescope.oncology.diagnosis import morphology_in_words
from casescope.oncology.facts.standing import TITLES
from casescope.oncology.tumours import own_passages, parts_among
from casescope.results import Fact, Finding, Tumours
from casescope.structure.anatomy import ORGANS, PROCEDURES
from casescope.structure.headings import Kind
from casescope.structure.sections import SENTENCE_END
from casescope.text.passages import Passage, analysis_of

_WORD = re.compile("[a-z][a-z-]*")
_IN_FULL = {"bx": "biopsy", "biopsies": "biopsy"}
_IN_FULL |= {each: each.upper() for each in ("fna", "turbt", "turp", "leep")}
_NAMES = dict.fromkeys(("lymph", "node", "nodes", "ln", "nodal"), "lymph node") | {"soft": "soft tissue"}
_TOGETHER = (
    ("pt", "pn", "pm", "stage"),
    ("gleason", "grade_group"),
    ("er", "pr", "her2"),
    ("nodes_positive", "nodes_examined"),
)
_TITLE_OF_GROUP = {"pt": "TNM", "gleason": "Gleason", "er": "Receptors", "nodes_positive": "Nodes"}
_SIGNS = {"positive": "+", "negative": "−", "equivocal": " equivocal"}
_LONGEST_LINE = 90


class StatedLine(NamedTuple):
    title: str
    value: str
    facts: Sequence[Fact]

    @property
    def conflicts(self) -> bool:
        return len({each.name for each in self.facts}) < len(self.facts)

    @property
    def in_brief(self) -> str:
        """It can be read without its title."""
        named = {"Nodes": "{} nodes", "Margins": "margins {}", "Lymphovascular": "LVI {}"}
        form = f"{self.title} {{}}" if self.title in ("Gleason", "Breslow") else named.get(self.title, "{}")
        return form.format(self.value)


def stated_lines(facts: Sequence[Fact], tumour: int = 1) -> Iterator[StatedLine]:
    """Facts that are read together, such as T and N, make one line."""
    facts = [each for each in facts if each.tumour == tumour]
    groups = dict.fromkeys(next((each for each in _TOGETHER if name in each), (name,)) for name in TITLES)
    for names in groups:
        by_name = {name: own for name in names if (own := [each for each in facts if each.name == name])}
        words = [" or ".join(map(_in_words, own)) for own in by_name.values()]
        if list(by_name) == ["nodes_positive", "nodes_examined"]:
            pairs = zip(*by_name.values(), strict=False)
            words = [" or ".join(f"{one.value} of {other.value}" for one, other in pairs)]
        if words:
            title = _TITLE_OF_GROUP.get(names[0], TITLES[names[0]])
            yield StatedLine(title, " ".join(words), [each for own in by_name.values() for each in own])


def report_name(report: Report) -> str:
    """Such as "Lung lobectomy". Empty if nothing tells."""
    analysis, passages = analysis_of(report), own_passages(report)
    if passages and all(each.kind == Kind.ADDENDUM for each in passages):
        return "Amendment" if analysis.is_amendment else "Addendum"
    outline = analysis.outline
    lines = [each.part.specimen for each in sorted(passages, key=_importance)]
    lines += [(each.body, each.end) for each in outline.of_kind(Kind.SPECIMEN)]
    for start, end in lines:
        words = _WORD.findall(outline.text[start : min(end, start + 200)].lower())
        organ = next((each for each in words if each in ORGANS and not PROCEDURES.places(each)), "")
        if procedures := [_IN_FULL.get(each, each) for each in words if PROCEDURES.places(f" {each}")]:
            procedure = max(reversed(procedures), key=lambda each: each.endswith("ectomy"))
            name = procedure if procedure in ORGANS else f"{_NAMES.get(organ, organ)} {procedure}".strip()
            return name[0].upper() + name[1:]
    named = _WORD.findall(" ".join(outline.text[slice(*each)] for each in lines).lower())
    organ = next((_NAMES.get(each, each) for each in named if each in ORGANS), "")
    title = " ".join(report.title.split())[:_LONGEST_LINE] or organ
    return title[:1].upper() + title[1:]


def report_gist(report: Report, position: int, tumours: Tumours) -> str:
    """What it found: its tumour's name, or else the facts that it adds, or else its own first words."""
    found = [each for each in tumours.findings if each.report == position and each.tumour]
    stated = list(stated_lines([each for each in tumours.facts if each.report == position]))
    passages = sorted(parts_among(own_passages(report)), key=_importance)
    if stated and passages and passages[0].kind == Kind.ADDENDUM and not analysis_of(report).is_amendment:
        return " · ".join(each.in_brief for each in stated)
    if found:
        best = min(found, key=lambda each: (each.is_metastasis, each.labels.get(BEHAVIOR_TASK) != "3"))
        name = morphology_in_words(best.labels)
        return f"Metastatic {name[:1].lower()}{name[1:]}" if best.is_metastasis else name
    return first_sentence(report, passages[0].part.body, passages[0].part.end) if passages else ""


def first_sentence(report: Report, start: int, end: int, longest: int = _LONGEST_LINE) -> str:
    text = analysis_of(report).outline.text[start:end].lstrip(" \t\n-•*:.")[: 4 * longest]
    words = " ".join(SENTENCE_END.split(text, maxsplit=1)[0].split())
    return words if len(words) <= longest else f"{words[: longest - 1]}…"


def finding_tag(finding: Finding) -> str:
    """Such as "C34 · 8551/3"."""
    labels = finding.labels
    if finding.tumour is None:
        return "not reportable" if labels.get(REPORTABLE_TASK) else "unclear"
    code = "/".join(filter(None, [labels.get(HISTOLOGY_TASK), labels.get(BEHAVIOR_TASK)]))
    words = "metastasis" if finding.is_metastasis else " · ".join(filter(None, [labels.get(SITE_TASK), code]))
    return f"tumour {finding.tumour}: {words}" if finding.tumour > 1 else words


def _importance(passage: Passage) -> tuple[bool, bool]:
    return passage.tumour_at is None, passage.is_spread


def _in_words(fact: Fact) -> str:
    name, value = fact.name, fact.value
    if name in ("pt", "pn", "pm"):
        return f"{'y' * (fact.quote[:1] in 'yY')}p{value}"
    if name in ("er", "pr", "her2"):
        return TITLES[name] + _SIGNS[value]
    if name == "size_mm":
        return f"{float(value) / 10:g} cm" if float(value) >= 10 else f"{value} mm"
    forms = {"stage": "stage {}", "grade_group": "group {}", "breslow_mm": "{} mm"}
    forms |= {"nodes_positive": "{} positive", "nodes_examined": "{} examined"}
    return f"{value} grade" if value in ("low", "high") else forms.get(name, "{}").format(value)
