"""TCGA's reports, with the stage labels joined, and coded as a registrar would code what they state."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from casescope.cases import Case, Report
from casescope.structure.headings import Kind
from casescope.text.clinical import plain_tokens
from casescope.text.passages import Analysis, words_of
from casescope.text.scopes import names_tumour
from scripts.default_model.coding import NOT_STATED, STAGING_TASKS, Labels, recoded, stated_grade
from scripts.default_model.terms import read_rows

RECORDED_TASKS = ("cancer_type", "site", "subsite", "histology", "laterality", "grade")
_UPPER = "(?:upper|superior)"
_LOWER = "(?:lower|inferior)"
_INNER = "(?:inner|medial)"
_OUTER = "(?:outer|lateral)"


def _quadrant(height: str, side: str, short: str) -> str:
    return rf"{height}\W+{side}\W+quad|{side}\W+{height}\W+quad|\b{short}\b"


_QUADRANTS = {
    "C50.2": _quadrant(_UPPER, _INNER, "uiq"),
    "C50.3": _quadrant(_LOWER, _INNER, "liq"),
    "C50.4": _quadrant(_UPPER, _OUTER, "uoq"),
    "C50.5": _quadrant(_LOWER, _OUTER, "loq"),
}
_LOBES = {"C71.1": r"front[ao]", "C71.2": r"tempor[ao]", "C71.3": r"pariet[ao]", "C71.4": r"occipit[ao]"}
_STATED_SUBSITES = {"C50.9": _QUADRANTS, "C71.9": _LOBES, "C71.0": _LOBES}
_SIDES = "left right bilateral lt rt l r both midline rul lul rll lll rml"
_NEVER_STAGED = ("GBM", "LGG", "DLBC", "PCPG")
_CATEGORY = re.compile(
    r"\b(?:y?p?[TN] ?[0-4XO][a-d]?|p[TN][Il][a-d]?)+(?:p?M[01XO])?\b|\b[Ss](?:tage|TAGE):? (?:IV|I+)[A-C]?\b"
)

_CLEAR = re.compile(r"(?i)negative|\bno\b|benign|free of|unremarkable|itis\b")
_UNCLEAR = re.compile(r"(?<!\S)(?!no:)\S*(?:oma|situ|plas|atyp|positive|involv|carc|suspic)")
_TELLING = re.compile(
    r"oma\b|tumou?r|mass|lesion|inva|infiltr|exten|metast|node|grade|differenti|left|right|bilat|stage|figo"
    r"|site|lobe|quadrant|ectomy|diagnos|histor|size|descr|comment|clinical|micro|gross|macro|specimen|synop|note"
    r"|addend|frozen|signed|\b(?:y?p|c)?[tn] ?[0-4xil]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Patient:
    id: str
    split: str
    text: str
    parts: list[str]
    recorded: Labels
    """As TCGA has them."""

    def coded(self) -> Labels:
        """With the subsite that the text states, and the prostate's acinar adenocarcinoma as 8140."""
        labels = dict(self.recorded)
        if "histology" in labels:
            labels["histology"] = recoded(labels.get("site", ""), labels["histology"])
        patterns = _STATED_SUBSITES.get(labels.get("subsite", ""), {})
        counts = Counter({code: len(re.findall(each, self.text.lower())) for code, each in patterns.items()})
        if counts.total():
            # A gross description samples every quadrant; the tumour's is named more often.
            (code, most), (_, next_most) = counts.most_common(2)
            if most > 1.5 * next_most:
                labels["subsite"] = code
        return labels

    def for_training(self) -> Labels:
        """`coded`, and what the text itself says where TCGA recorded nothing."""
        labels, tokens = self.coded(), set(plain_tokens(self.text))
        labels.setdefault("grade", stated_grade(self.text))
        if tokens.isdisjoint(_SIDES.split()):
            labels["laterality"] = (
                NOT_STATED if labels.get("site") not in ("C61", "C73") else labels.get("laterality", "")
            )
        if labels.get("site") == "C71" and len(sides := tokens & {"left", "right"}) == 1:
            labels.setdefault("laterality", sides.pop())
        for task, letter in (("pathologic_t", "t"), ("pathologic_n", "n")):
            printed = [f"{letter}{each}".upper() for each in "01234" if f"p{letter}{each}" in tokens]
            if task not in labels and len(printed) == 1:
                labels[task] = printed[0]
        if "pathologic_t" in self.recorded:
            labels.setdefault("pathologic_n", NOT_STATED)
        if labels["cancer_type"] in _NEVER_STAGED:
            labels = dict.fromkeys(STAGING_TASKS, NOT_STATED) | labels
        if labels["cancer_type"] == "PRAD":
            labels.setdefault("stage", NOT_STATED)
        return {task: label for task, label in labels.items() if label and label != "T0"}


def read_patients(data: Path) -> list[Patient]:
    staging = {row["case_id"]: row for row in read_rows(data / "tcga/staging.csv.gz")}
    parts: dict[str, list[str]] = {}
    for row in sorted(read_rows(data / "tcga/cases.csv.gz"), key=lambda row: int(row["report_no"])):
        parts.setdefault(row["case_id"], []).append(row["text"])
    patients = []
    for row in read_rows(data / "tcga/reports.csv.gz"):
        staged = staging.get(row["case_id"], {})
        labels = {
            **{task: row[task] for task in RECORDED_TASKS},
            "reportable": "yes",
            "behavior": "3",
            "pathologic_t": staged.get("pt"),
            "pathologic_n": staged.get("pn"),
            "stage": staged.get("stage") or staged.get("figo_stage"),
        }
        recorded = {task: label for task, label in labels.items() if label}
        patients.append(Patient(row["case_id"], row["split"], row["text"], parts[row["case_id"]], recorded))
    return patients


def training_cases(patient: Patient, copies: int, random: Random) -> Iterator[Case]:
    """Some whole and some in parts, and some without their printed TNM, which a third of reports lack."""
    labels = patient.for_training()
    if not _shows_a_tumour(patient.text):
        return  # Its scan is too poor. A model would learn that what it cannot read is cancer.
    yield from _single_parts(patient, labels, random)
    for copy in range(copies):
        texts = patient.parts if random.random() < 0.3 else [patient.text]
        if "stage" in patient.recorded and random.random() < 0.25:
            texts = [_CATEGORY.sub("", text) for text in texts]
        if random.random() < 0.6:
            texts = [_thinned(text, random) for text in texts]
        yield Case(f"{patient.id}-{copy}", _reports(texts, labels), patient.split, patient.id)


def _single_parts(patient: Patient, labels: Labels, random: Random) -> Iterator[Case]:
    """Real specimens that are plainly clear, or that plainly hold the cancer."""
    analysis = Analysis(patient.text)
    parts = [
        each for each in analysis.passages if each.kind == Kind.DIAGNOSIS and each.part.start < each.part.body
    ]
    cancers = [each for each in parts if any(map(names_tumour, each.finding.tokens))]
    for number, each in enumerate(parts if len(parts) > 1 else ()):
        text, found = analysis.outline.text[each.part.start : each.part.end], {}
        if (
            each.tumour_at is None
            and len(text) < (600 if _CLEAR.search(text) else 150)
            and not _UNCLEAR.search(" ".join(each.finding.tokens))
        ):
            found = {"reportable": "no", "behavior": "0"}
        elif each in cancers and not re.search("(?i)skin|basal|situ", text):
            found = {"reportable": "yes", "behavior": "3"}
            if len(cancers) == 1:
                found |= {
                    task: labels[task] for task in ("site", "histology", "cancer_type") if task in labels
                }
        for copy in range(random.choice([1, 1, 2]) * bool(found)):
            yield Case(
                f"{patient.id}-{number}-{copy}", (Report("1", text, labels=found),), patient.split, patient.id
            )


def _shows_a_tumour(text: str) -> bool:
    analysis = Analysis(text)
    is_named = any(names_tumour(word) or word.endswith("oma") for word in words_of(analysis.runs()))
    return is_named and any(each.tumour_at is not None for each in analysis.passages)


def _thinned(text: str, random: Random) -> str:
    """Without some sentences that bear on no code. A model would know the patient again by those."""
    sentences = re.split(r"(?<=[.\n])(?=\s)", text)
    return "".join(each for each in sentences if _TELLING.search(each) or random.random() < 0.5) or text


def _reports(texts: list[str], labels: Labels) -> tuple[Report, ...]:
    """A part has no labels until a tumour has been named, and only the last has the stage and the rest."""
    early: Labels = {
        task: labels[task] for task in ("reportable", "behavior", "cancer_type", "site") if task in labels
    }
    reports, is_named = [], False
    for number, text in enumerate(texts[:-1]):
        is_named = is_named or _shows_a_tumour(text)
        reports.append(Report(str(number), text, labels=early if is_named else {}))
    return (*reports, Report(str(len(reports)), texts[-1], labels=labels))
