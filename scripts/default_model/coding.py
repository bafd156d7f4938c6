"""The rules by which a composed tumour gets its labels."""

import re
from dataclasses import dataclass, replace

from casescope.oncology.codes import is_paired
from casescope.oncology.reportability import is_reportable

NOT_STATED, OTHER_TYPE = "not stated", "not a TCGA type"
STAGING_TASKS = ("pathologic_t", "pathologic_n", "stage")
TASKS = (
    # The first model's tasks come first, so that their columns keep their places in `predict`.
    *("cancer_type", "site", "subsite", "histology", "laterality", "grade", "reportable", "behavior"),
    *STAGING_TASKS,
)
Labels = dict[str, str]

# A registrar codes these terms otherwise at these sites.
_RECODED = {("C61", "8550"): "8140", ("C73", "8050"): "8260"}
# TCGA records a side for these, though a registry does not.
_SIDED_IN_TCGA = ("C61", "C73")
_HEAD_AND_NECK = "C00 C01 C02 C03 C04 C05 C06 C09 C10 C12 C13 C14 C32"
_ADENOCARCINOMAS = "8140-8145 8210-8213 8250-8265 8480-8490 8550-8551"
_TCGA_TYPES = (
    ("ACC", "C74", "8370"),
    ("BLCA", "C67", "8120-8131"),
    ("BRCA", "C50", "8010-8575"),
    ("CESC", "C53", "8010 8051-8086 8140 8380-8384 8480-8482 8560"),
    ("CHOL", "C22 C24", "8160-8162"),
    ("COAD", "C18", _ADENOCARCINOMAS),
    ("DLBC", "C", "9679-9684"),
    ("ESCA", "C15", f"8070-8084 {_ADENOCARCINOMAS}"),
    ("GBM", "C71", "9440-9445"),
    ("HNSC", _HEAD_AND_NECK, "8051-8086"),
    ("KICH", "C64", "8317"),
    ("KIRC", "C64", "8310"),
    ("KIRP", "C64", "8260"),
    ("LGG", "C71", "9382 9400-9411 9420 9450-9451"),
    ("LIHC", "C22", "8170-8180"),
    ("LUAD", "C34", _ADENOCARCINOMAS),
    ("LUSC", "C34", "8052 8070-8084"),
    ("MESO", "C38", "9050-9053"),
    ("OV", "C56", "8441 8460-8461"),
    ("PAAD", "C25", "8140 8480 8500"),
    ("PCPG", "C", "8680-8700"),
    ("PRAD", "C61", "8140 8480-8500"),
    ("READ", "C19 C20", _ADENOCARCINOMAS),
    ("SARC", "C", "8802 8805 8811 8830 8858 8890-8896 9040-9043 9540"),
    ("SKCM", "C44", "8720-8780"),
    ("STAD", "C16", _ADENOCARCINOMAS),
    ("TGCT", "C62", "9061-9101"),
    ("THCA", "C73", "8260 8340-8344 8350"),
    ("THYM", "C37 C38", "8580-8586"),
    ("UCEC", "C54 C55", "8140 8310 8323 8380-8383 8441 8460-8461"),
    ("UCS", "C54 C55", "8950-8951 8980"),
    ("UVM", "C69.3 C69.4 C69.9", "8720-8774"),
)
_NUMBERED_GRADE = re.compile(r"(?:\bgrade\W{0,3}|\bg)(iv|i{1,3}|[1-4])\b(?! ?[-+] ?[1-4i])")
_WORDED_GRADES = {
    "G1": r"well[- ]diff",
    "G2": r"moderately[- ]diff|intermediate[- ](nuclear )?grade",
    "G3": r"poorly[- ]diff",
    "low": r"low[- ](nuclear )?grade",
    "high": r"high[- ](nuclear )?grade",
}
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}


@dataclass(frozen=True)
class Tumour:
    """Any field may be unknown, and is then empty."""

    histology: str
    behavior: str
    subsite: str = ""
    side: str = ""
    grade: str = NOT_STATED

    @property
    def is_reportable(self) -> bool:
        return is_reportable(self.subsite, self.histology, self.behavior)

    def labels(self) -> Labels:
        site = self.subsite[:3]
        histology = recoded(site, self.histology)
        labels = {
            "reportable": "yes" if self.is_reportable else "no",
            "site": site or NOT_STATED,
            "subsite": self.subsite or NOT_STATED,
            "histology": histology,
            "behavior": self.behavior,
            "grade": self.grade,
            "cancer_type": self._cancer_type(histology),
            **dict.fromkeys(STAGING_TASKS, NOT_STATED),
        }
        if not site or is_paired(site) or (self.side and site in _SIDED_IN_TCGA):
            labels["laterality"] = self.side or NOT_STATED
        return {task: label for task, label in labels.items() if label}

    def _cancer_type(self, histology: str) -> str:
        if not histology or (histology == "8312" and self.behavior == "3"):
            return ""
        for name, sites, histologies in _TCGA_TYPES if self.behavior == "3" else ():
            ranges = (each.split("-") for each in histologies.split())
            if (self.subsite or "C").startswith(tuple(sites.split())) and any(
                ends[0] <= histology <= ends[-1] for ends in ranges
            ):
                return name
        return OTHER_TYPE


def by_current_rules(tumour: Tumour, name: str) -> Tumour:
    """Since 2022, these are in situ cancers."""
    if (tumour.histology, tumour.behavior) == ("8480", "1"):
        return replace(tumour, behavior="2")
    is_severe = re.search(r"(?i)(?<!no )(?<!for )high[- ]grade dysplasia|(?<!no )HGD", name)
    if tumour.behavior == "0" and is_severe and tumour.subsite.startswith(("C16", "C17")):
        return replace(tumour, histology="8210", behavior="2")
    return tumour


def recoded(site: str, histology: str) -> str:
    return _RECODED.get((site, histology), histology)


def stated_grade(text: str) -> str:
    """The one grade that `text` states; empty if it states several."""
    text = text.lower()
    if "gleason" in text or "grade group" in text:
        return NOT_STATED
    overall = re.sub(r"(nuclear|tubul\w+|mitotic|architectural) grade\W{0,3}\w+", "", text)
    numbered = _NUMBERED_GRADE.findall(overall) or _NUMBERED_GRADE.findall(text)
    grades = {f"G{_ROMAN.get(each, each)}" for each in numbered} or {
        grade for grade, pattern in _WORDED_GRADES.items() if re.search(pattern, text)
    }
    if not grades:
        return "" if re.search("anaplastic|differentiat|grade", text) else NOT_STATED
    return grades.pop() if len(grades) == 1 else ""
