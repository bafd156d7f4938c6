"""A check that needs no model: does the text name another code than the one that the model gave?"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

from casescope.cases import Report
from casescope.model_info import HISTOLOGY_TASK, SUBSITE_TASK
from casescope.oncology.codes import CodeBook, topography
from casescope.oncology.terms import HistologyNames, Mention, SubsiteNames, default_names
from casescope.oncology.tumours import own_passages
from casescope.results import Answers, SecondOpinion
from casescope.text.passages import analysis_of, span_of
from casescope.text.scopes import names_tumour

_HISTOLOGY = re.compile(r"[89][0-9]{3}")
# A general name does not contradict the more specific codes that it covers.
_COVERED = {
    **dict.fromkeys(("8000", "8001", "8002", "8003", "8004", "8005"), "8000-9993"),
    "8010": "8011-8790 8941 8980-8983 9070 9390",
    "8020": "8021-8035",
    "8041": "8042-8045",
    "8046": "8012-8035 8050-8576",
    "8050": "8052 8130 8260 8340-8344 8350 8441-8461 8503-8509",
    "8070": "8051-8086 8560",
    "8090": "8091-8098",
    "8120": "8121-8131",
    "8140": "8141-8576",
    "8170": "8171-8180",
    "8240": "8150-8158 8241-8249",
    "8246": "8013 8041-8045 8240-8249",
    "8260": "8340-8344 8441-8461",
    "8312": "8260 8310-8319",
    "8380": "8381-8383",
    "8440": "8441-8482",
    "8441": "8460-8461",
    "8480": "8253 8470-8482",
    "8500": "8501-8514 8521-8523 8541-8543",
    "8520": "8519 8522-8524",
    "8580": "8581-8586",
    "8720": "8721-8790",
    "8800": "8801-9342 9364 9540-9581",
    "8850": "8851-8858",
    "8900": "8901-8921",
    "8980": "8950-8951",
    "9050": "9051-9053",
    "9180": "9181-9195",
    "9220": "9221-9243",
    "9380": "9381-9460",
    "9391": "9392-9396",
    "9400": "9381-9385 9401-9445",
    "9440": "9441-9445",
    "9450": "9451",
    "9470": "9471-9477",
    "9530": "9531-9539",
    "9590": "9591-9738 9811-9837",
    "9591": "9596-9597 9671-9738 9823",
    "9650": "9651-9667",
    "9690": "9691-9698",
    "9800": "9733 9742 9801-9964",
    "9801": "9805-9930",
    "9861": "9840 9865-9931",
    "9989": "9980-9993",
}


class SecondReader:
    """Reads a case by the names of the default model's codes, and by those of the loaded lists."""

    def __init__(self, codes: CodeBook | None = None) -> None:
        def names(task: str) -> list[tuple[str, str]]:
            return [*default_names()[task].items(), *(codes.terms.get(task, ()) if codes else ())]

        self._histologies = HistologyNames(names(HISTOLOGY_TASK))
        self._subsites = SubsiteNames(names(SUBSITE_TASK))

    def opinions(
        self, reports: Sequence[Report], answers: Sequence[Answers]
    ) -> tuple[tuple[SecondOpinion, ...], ...]:
        """For each report, on the answers there. The latest report so far that names a cancer decides."""
        if not any(_histology(given) or _unspecified_site(given) for given in answers):
            return ((),) * len(reports)
        found, source, has_cancer = [], 0, False
        mentions: list[Mention] = []
        for index, (report, given) in enumerate(zip(reports, answers, strict=True)):
            if _is_bare(report):
                runs = self._histologies.runs_around(report.text)
            else:
                runs = analysis_of(report).runs(report.origin.left_out)
            named = [each for run in runs for each in self._histologies.mentions(run)]
            # An adenoma beside a cancer is no reason for doubt, even if no list has that cancer's wording.
            is_cancer = any(any(map(names_tumour, run.tokens)) for run in runs)
            if is_cancer or (named and not has_cancer):
                source, mentions, has_cancer = index, named, is_cancer
            rivals = {
                HISTOLOGY_TASK: _other_histology(given, mentions, has_cancer),
                SUBSITE_TASK: self._other_subsite(given, reports[source]),
            }
            found.append(
                tuple(_opinion(task, each, source, reports) for task, each in rivals.items() if each)
            )
        return tuple(found)

    def _other_subsite(self, given: Answers, report: Report) -> Mention | None:
        if not (site := _unspecified_site(given)) or _is_bare(report):
            return None
        named = [
            each for part in own_passages(report) for each in self._subsites.mentions(part.specimen, site)
        ]
        return named[0] if len({each.codes for each in named}) == 1 else None


@cache
def default_reader() -> SecondReader:
    return SecondReader()


def _is_bare(report: Report) -> bool:
    """A FrESCO folder kept only its words, so it has no headings, parts or sentences to find."""
    return report.tokens is not None and report.tokens.text_is_decoded


def _other_histology(given: Answers, mentions: list[Mention], has_cancer: bool) -> Mention | None:
    """The one that is named most often."""
    if not (code := _histology(given)) or any(code in each.codes for each in mentions):
        return None
    must_be_cancer = has_cancer or given[HISTOLOGY_TASK].flag
    rivals = [
        each for each in mentions if (each.is_cancer or not must_be_cancer) and not _covers(each.codes, code)
    ]
    counts = Counter(each.codes for each in rivals)
    return max(rivals, key=lambda each: counts[each.codes], default=None)


def _histology(given: Answers) -> str:
    """Empty unless the answer is an ICD-O code."""
    answer = given.get(HISTOLOGY_TASK)
    return code[0] if answer and (code := _HISTOLOGY.match(answer.guess)) else ""


def _unspecified_site(given: Answers) -> str:
    """A specimen line lists every part that was removed, so it can only add to a subsite that ends in .9."""
    answer = given.get(SUBSITE_TASK)
    subsite = topography(answer.label) if answer else None
    return subsite[:3] if subsite and subsite.endswith(".9") else ""


@lru_cache(maxsize=2**14)
def _covers(general: frozenset[str], code: str) -> bool:
    ranges = (each.split("-") for named in general for each in _COVERED.get(named, "").split())
    return any(ends[0] <= code <= ends[-1] for ends in ranges)


def _opinion(task: str, mention: Mention, index: int, reports: Sequence[Report]) -> SecondOpinion:
    text = reports[index].text if _is_bare(reports[index]) else analysis_of(reports[index]).outline.text
    (start, end), code = span_of(text, mention.run, mention.first, mention.last), min(mention.codes)
    # The warning quotes only a name's words, in a plain form: it is exported, and a report's text is not.
    if task == SUBSITE_TASK:
        name = default_names()[task].get(code, "another subsite").removesuffix(", NOS")
    else:
        name = text[start:end]
    return SecondOpinion(task, code, " ".join(name.lower().split()), index, start, end)
