"""Whether two findings show one tumour. It is a suggestion, far short of SEER's multiple primary rules."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import takewhile
from typing import NamedTuple

from casescope.model_info import HISTOLOGY_TASK, SIDE_TASK, SITE_TASK, SUBSITE_TASK
from casescope.results import Answer
from casescope.structure.anatomy import NODE
from casescope.structure.cues import word_set
from casescope.text.passages import Passage, organs_in
from casescope.text.scopes import names_tumour

_ONE_ORGAN = (
    *("C00 C01 C02 C03 C04 C05 C06 C09 C10 C12 C13 C14 C32", "C18 C19 C20", "C22 C24", "C37 C38", "C40 C41"),
    *("C47 C49", "C48 C56 C57", "C54 C55", "C65 C66 C67 C68", "C70 C71 C72"),
)
_ORGAN = {site: sites[:3] for sites in _ONE_ORGAN for site in sites.split()}
# A tumour grows from one into the other, by the first site of each organ above.
_NEIGHBOURS = [
    set(each.split())
    for each in (
        *("C00 C07 C08 C11 C30 C31 C73 C15", "C15 C16", "C16 C17 C22 C23 C25", "C17 C18 C21", "C34 C37"),
        *("C64 C74 C65", "C65 C61", "C48 C54 C53 C52 C51", "C18 C48", "C18 C54", "C50 C44"),
    )
]
_ENDS_OF_THE_BOWEL = word_set("C18.0 C18.2 C18.3"), word_set("C18.6 C18.7 C19 C20")
_TWO_ORGANS = ("C07", "C34", "C44", "C50", "C62", "C64", "C69", "C74")
_NO_PRIMARY = ("", "C76", "C77", "C80")
_KIND_FROM = {
    "8000": "",
    "8010": "carcinoma",
    "8050": "carcinoma squamous",
    "8090": "carcinoma basal",
    "8120": "carcinoma urothelial",
    "8140": "carcinoma glandular",
    "8240": "carcinoma neuroendocrine",
    "8250": "carcinoma glandular",
    "8560": "carcinoma",
    "8580": "thymoma",
    "8590": "stromal",
    "8680": "paraganglioma",
    "8720": "melanoma",
    "8800": "sarcoma",
    "8930": "",
    "8936": "gist",
    "8940": "",
    "9040": "sarcoma",
    "9050": "mesothelioma",
    "9060": "germ",
    "9110": "sarcoma",
    "9350": "glial",
    "9530": "meningioma",
    "9540": "sarcoma",
    "9590": "blood lymphoid",
    "9731": "blood plasma",
    "9735": "blood",
    "9811": "blood lymphoid",
    "9840": "blood myeloid",
}
_FIRST_CODES = list(_KIND_FROM)
_OF_ANY_ORGAN = ("8000", "8010", "8046", "8070", "8071", "8072", "8140", "8480", "8490")
_GROWING_INTO = word_set("""
    involved involvement extension extending invading infiltrated implant implants deposit deposits recurrent
""")
_WHERE_MELANOMA_BEGINS = word_set("C03 C05 C06 C15 C20 C21 C30 C31 C44 C51 C52 C60 C69")
_NO_ORIGIN = {NODE, "peritoneum", "bone", "skin"}
_SEROUS = ("8441", "8460", "8461")
_SURE_OF_A_SITE, _VERY_SURE = 0.6, 0.9


class Sighting(NamedTuple):
    """What one part, or several, show of a tumour."""

    site: str
    subsite: str
    histology: str
    side: str
    is_secondary: bool
    """It lies elsewhere than where it began, or its place is in doubt."""
    names_origin: bool

    @classmethod
    def of(cls, passage: Passage, answers: Mapping[str, Answer]) -> "Sighting":
        tasks = SITE_TASK, SUBSITE_TASK, HISTOLOGY_TASK, SIDE_TASK
        site, subsite, histology, side = (answers[task].label if task in answers else "" for task in tasks)
        is_sure = site not in _NO_PRIMARY and answers[SITE_TASK].probability >= _SURE_OF_A_SITE
        words = passage.finding.tokens
        names = (
            each for each in words if each != "malignant" and (names_tumour(each) or each.endswith("oma"))
        )
        is_typed = "cells" not in words and answers[HISTOLOGY_TASK].probability >= _VERY_SURE
        if "malignant" in words and not (is_typed or any(names)):
            histology, is_sure = "8000", is_sure and "cells" not in words
        is_seeded = passage.organs and passage.organs <= {NODE, "peritoneum"} and site not in ("C48", "C49")
        is_secondary = not kind_of(histology).startswith("blood") and bool(
            not is_sure
            or passage.is_spread
            or is_seeded
            or (kind_of(histology) == "melanoma" and site not in _WHERE_MELANOMA_BEGINS)
            or "at:margin" in passage.specimen.tokens
            or not _GROWING_INTO.isdisjoint(words[: (passage.tumour_at or 0) + 1])
        )
        sentence = takewhile(lambda word: word not in ".;", words[passage.tumour_at or 0 :])
        is_traced = is_sure and passage.is_spread and answers[SITE_TASK].probability >= _VERY_SURE
        origins = is_traced and organs_in(sentence) - passage.organs - _NO_ORIGIN
        return cls(site, subsite, histology, side or passage.side, is_secondary, bool(origins))

    @property
    def organ(self) -> str:
        return _ORGAN.get(self.site, self.site)


def kind_of(histology: str) -> str:
    """A family, and perhaps a narrower kind. Empty if it could be anything."""
    if histology in ("8013", "8041", "8042", "8043", "8044", "8045"):
        return "carcinoma neuroendocrine"
    return _KIND_FROM[_FIRST_CODES[bisect_right(_FIRST_CODES, histology) - 1]] if histology else ""


def likeness(one: Sighting, other: Sighting, *, in_one_report: bool) -> int:
    """0 if they are two tumours. Of several that a finding could join, it joins the most alike."""
    kinds = sorted(map(kind_of, (one.histology, other.histology)), key=len)
    is_same_kind = kinds[1].startswith(kinds[0])
    is_same_family = is_same_kind or kinds[0].split()[0] == kinds[1].split()[0]
    is_same_code, is_same_organ = one.histology == other.histology, one.organ == other.organ
    is_other_side = {one.side, other.side} == {"left", "right"}
    score = 1 + 8 * is_same_organ + 4 * (not is_other_side) + 2 * is_same_kind + is_same_code
    if kinds[1].startswith("blood") or kinds[0].startswith("blood"):
        return score * is_same_kind
    are_neighbours = any({one.organ, other.organ} <= each for each in _NEIGHBOURS)
    if one.is_secondary or other.is_secondary:
        are_placed = all(each.names_origin or not each.is_secondary for each in (one, other))
        can_be_one = is_same_kind or (is_same_family and (in_one_report or is_same_organ))
        return score * (can_be_one and (is_same_organ or are_neighbours or not are_placed))
    if is_same_organ:
        is_elsewhere = one.site == "C44" and len({one.subsite, other.subsite} - {"", "C44.9"}) > 1
        is_elsewhere |= all(each & {*one[:2], *other[:2]} for each in _ENDS_OF_THE_BOWEL)
        is_apart = is_elsewhere or (is_other_side and one.site in _TWO_ORGANS)
        return score * (not is_apart and (is_same_family or (in_one_report and "melanoma" not in kinds)))
    is_general = one.histology in _OF_ANY_ORGAN or other.histology in _OF_ANY_ORGAN
    is_serous = one.histology in _SEROUS and other.histology in _SEROUS
    if in_one_report and (is_serous or (is_same_code and not is_general)):
        return score
    can_grow_across = are_neighbours and (in_one_report or {one.organ, other.organ} == {"C15", "C16"})
    return score * (can_grow_across and is_same_kind and (is_same_code or is_general))
