"""What is reportable, by the usual United States rule. docs/default-model.md has its sources."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SITE_TASK, SUBSITE_TASK
from casescope.oncology.codes import BEHAVIOR_TASK
from casescope.results import INCONSISTENT, Answer
from casescope.structure.cues import word_set
from casescope.text.memo import memoized
from casescope.text.passages import Run
from casescope.text.scopes import bare, places

RULE_TASKS = frozenset([REPORTABLE_TASK, SITE_TASK, HISTOLOGY_TASK, BEHAVIOR_TASK])
"""A model with all of these, which reads by section, gets the rules of this package."""
_SURE_ENOUGH = 0.7
_A_CANCER = re.compile(
    "(?:[a-z]*(?:carcinoma|sarcoma|lymphoma|melanoma|leukemia|myeloma|glioblastoma|mesothelioma|seminoma)"
    "|adenoca|meningioma|astrocytoma|dcis|idc|ilc|dlbcl)"
)
_ONLY_MENTIONED = word_set("""
    previous prior known earlier site scar screening surveillance risk risks associated association
    precursor syndrome develop like vs versus consideration concern over required criteria panel
    team clinic registry protocol conference board look search
    mdt network distinction distinguished requires
""")
NERVOUS_SYSTEM = ("C70", "C71", "C72", "C75.1", "C75.2", "C75.3")


def is_reportable(place: str, histology: str, behavior: str) -> bool:
    """Of a neoplasm. `place` is a site or a subsite, or empty."""
    if behavior in ("0", "1"):
        return place.startswith(NERVOUS_SYSTEM)
    is_skin_carcinoma = place.startswith("C44") and "8000" <= histology <= "8110"
    return not is_skin_carcinoma and not (behavior == "2" and place.startswith(("C53", "C61")))


def agreed(answers: Mapping[str, Answer]) -> dict[str, Answer]:
    """Those that must change for reportability to follow from the codes. Flags mean only "no ground" here."""
    said, site = answers[REPORTABLE_TASK], answers[SITE_TASK]
    histology, behavior = answers[HISTOLOGY_TASK], answers[BEHAVIOR_TASK]
    subsite = answers[SUBSITE_TASK].label if SUBSITE_TASK in answers else ""
    place = subsite if subsite[:3] == site.label else site.label
    is_malignant = behavior.guess in ("2", "3")
    by_rule = is_reportable(place, histology.guess, behavior.guess)
    follows = "yes" if by_rule and (is_malignant or histology.label) else "no"
    if follows == said.guess or not (place or is_reportable("C44", histology.guess, behavior.guess)):
        return {}  # With no place, a skin cancer or a benign tumour could be either.
    is_an_exception = by_rule != is_malignant
    sure = min(each.probability for each in ((site, histology, behavior) if is_an_exception else (behavior,)))
    if sure >= max(_SURE_ENOUGH, said.probability if follows == "no" else 0):
        return {REPORTABLE_TASK: said.settled_as(follows, sure)}
    if said.guess == "yes" and not is_malignant and said.probability >= _SURE_ENOUGH:
        return {BEHAVIOR_TASK: replace(behavior, flag=INCONSISTENT)}
    is_far_fetched = follows == "yes" and not is_malignant and said.probability >= _SURE_ENOUGH
    return {} if is_far_fetched else {REPORTABLE_TASK: replace(said, flag=INCONSISTENT)}


def affirmed_cancers(run: Run, *, carcinomas: bool = True) -> Iterator[int]:
    """The tokens that name one outright."""
    for at in places(run.tokens, _names_a_cancer):
        is_exempt = not carcinomas and run.tokens[at].endswith("carcinoma")
        if not is_exempt and _ONLY_MENTIONED.isdisjoint(map(bare, run.tokens[max(0, at - 7) : at + 3])):
            yield at


@memoized
def _names_a_cancer(token: str) -> bool:
    return bool(_A_CANCER.fullmatch(token))
