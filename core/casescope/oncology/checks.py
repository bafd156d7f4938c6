"""Checks that a case's codes agree with each other. A model's heads are independent, and can disagree."""

from collections.abc import Mapping

from casescope.oncology.codes import NAACCR_SIDES, CodeBook, is_paired, topography

# NAACCR's 3 is "one side, not specified" and its 9 is "paired, no information": both claim a paired organ.
# But registries use 9 for unknown sites too, and a midline tumour has no side.
_SIDES = {"right", "left", "bilateral", "3"} | {NAACCR_SIDES[side] for side in ("right", "left", "bilateral")}


def failed_checks(values: Mapping[str, str], codes: CodeBook) -> tuple[str, ...]:
    """What is wrong with one case's labels (task to label), a sentence for each. Blanks are not checked."""
    failures = []
    site, subsite = topography(values.get("site", "")), topography(values.get("subsite", ""))
    if site and subsite and subsite[:3] != site[:3]:
        failures.append(f"Subsite {subsite} is outside site {site}.")
        subsite = None
    place = subsite or site
    if place is None:
        return ()
    side = values.get("laterality", "")
    if side.lower() in _SIDES and not is_paired(place):
        failures.append(f"Laterality is {side}, but {place} is not a paired organ.")
    histology = values.get("histology", "")[:4]
    if histology.isdigit() and codes.holds_pair(place, histology) is False:
        failures.append(f"SEER's site/histology list does not hold {histology} for {place}.")
    return tuple(failures)
