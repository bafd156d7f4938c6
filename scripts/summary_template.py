"""Codes put into words, such as "infiltrating duct carcinoma of the left breast"."""

import re
from collections.abc import Mapping

from casescope.oncology.codes import CodeBook

NO_CANCER = "no cancer found"
# Histologies whose standard name has been narrowed or replaced since TCGA was coded, or reads badly.
_HISTOLOGIES = {
    "8460": "papillary serous carcinoma",
    "8461": "serous surface papillary carcinoma",
    "8500": "infiltrating duct carcinoma",
    "8770": "mixed epithelioid and spindle cell melanoma",
}
# Sites whose standard name lists several organs, or none. A subsite settles some of them.
_ORGANS = {
    "C14": "mouth or pharynx",
    "C22": "liver",
    "C22.1": "intrahepatic bile duct",
    "C38": "pleura",
    "C38.1": "mediastinum",
    "C48": "peritoneum",
    "C48.0": "retroperitoneum",
    "C49": "soft tissue",
    "C76": "",
    "C80": "",
}
# The organs that come in two. "The left bladder" and "the left brain" would mislead.
_SIDED = frozenset({"C34", "C38", "C50", "C56", "C62", "C64", "C69", "C74"})
_ASIDE = re.compile(r"\s*(\[.*\]|\(.*\))")


def compose_summary(labels: Mapping[str, str], codes: CodeBook) -> str:
    """A line from the labels `histology`, `site`, `subsite` and `laterality`; empty without the first two."""
    if labels.get("reportable") == "no" and labels.get("behavior") not in ("2", "3"):
        return NO_CANCER
    histology = _histology(labels.get("histology", ""), labels.get("behavior", "3"), codes)
    site = labels.get("site", "")
    subsite = labels.get("subsite", "")
    organ = _ORGANS.get(subsite if subsite in _ORGANS and subsite[:3] == site else site)
    if organ is None:
        organ = codes.name("site", site).lower()
    if not histology or not organ:
        return ""
    side = labels.get("laterality", "") if site in _SIDED else ""
    if side in ("left", "right"):
        return f"{histology} of the {side} {organ}"
    return f"{'bilateral ' if side == 'bilateral' else ''}{histology} of the {organ}"


def _histology(code: str, behavior: str, codes: CodeBook) -> str:
    """An index entry, such as "Astrocytoma, anaplastic (C71._)", in the order that people say it."""
    usual = _HISTOLOGIES.get(code) or codes.name("histology", code)
    name = _ASIDE.sub("", usual if behavior == "3" else codes.name("histology", f"{code}/{behavior}"))
    noun, *qualifiers = name.lower().replace("-", " ").split(", ")
    return " ".join([*(word for word in reversed(qualifiers) if word != "nos"), noun])
