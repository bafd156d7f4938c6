"""One specimen's part of a composed report: where it is from, what was found, and the labels of that."""

import re
from dataclasses import dataclass, field, replace
from random import Random

from casescope.oncology.codes import is_paired, may_be_midline
from casescope.oncology.reportability import NERVOUS_SYSTEM
from scripts.default_model.coding import NOT_STATED, Labels, Tumour, by_current_rules, stated_grade
from scripts.default_model.findings import Findings, uncapitalised
from scripts.default_model.phrasebook import Phrasebook, Place
from scripts.default_model.staging import STAGED_SITES, describe_extent, other_measure
from scripts.default_model.terms import TEMPLATES, Diagnosis, Terms

NO_TUMOUR: Labels = {"reportable": "no", "behavior": "0"}
_STATED_SIDE = re.compile(r"(?i)\b(?:(?P<right>right|r[uml]l)|left|l[ul]l|lingula)\b")
# A specimen line often names only the organ, or the one beside it, and the diagnosis implies the rest.
_NAMED_AS = {
    "C22.1": "C22.0",
    "C74.0": "C74.9",
    "C74.1": "C74.9",
    "C54.1": "C55.9",
    "C69.2": "C69.9",
    "C69.3": "C69.9",
    "C70.0": "C71",
    "C42.1": "C42.0",
    "C38.4": "C34.9",
    "C37.9": "C38.1",
}
_METASTATIC_SITES = (
    *("C77", "C77", "C77", "C22.0", "C22.0", "C34", "C71"),
    *("C41", "C40", "C38.4", "C48", "C74.9", "C56", "C44"),
    *("C77", "C22.0", "C41", "C49", "C17", "C25", "C73", "C50", "C16"),
)
_OF_MANY_ORGANS = "8010 8020 8041 8070 8071 8072 8140 8211 8240 8246 8310 8480 8490 8560"
_ORIGINS = {
    "C50.9": "breast|mammary",
    "C34.9": "lung|pulmonary",
    "C18.9": "colon|colonic|colorectal",
    "C20.9": "rectal",
    "C61.9": "prostate|prostatic",
    "C64.9": "renal|kidney",
    "C25.9": "pancreatic|pancreas",
    "C16.9": "gastric|stomach",
    "C56.9": "ovarian",
    "C54.1": "endometrial",
    "C73.9": "thyroid",
    "C67.9": "bladder",
    "C15.9": "esophageal",
    "C44.9": "cutaneous|skin",
    "C53.9": "uterine cervical",
    "C62.9": "testicular",
    "C17.9": "small bowel",
    "C10.9": "oropharyngeal",
    "C11.9": "nasopharyngeal",
}
_SPREADING = {"C44.9": ("8247", "8790"), "C62.9": ("9060", "9105")}
_PARTLY_PAIRED = ("C34", "C38", "C41", "C44", "C47", "C49", "C70", "C71", "C72", "C75")
_QUADRANT_BY_HOUR = {"left": "8448558338228", "right": "8228338558448"}


@dataclass(frozen=True)
class Specimen:
    place: Place
    side: str
    procedure: str
    findings: list[str]
    labels: Labels = field(default_factory=lambda: NO_TUMOUR)
    diagnosis: Diagnosis | None = None
    details: list[str] = field(default_factory=list)
    """What a resection says of the tumour's extent."""
    history: str | None = None
    """What the clinical history must say, if it matters."""

    @property
    def is_reportable(self) -> bool:
        return self.labels.get("reportable") == "yes"

    @property
    def site(self) -> str:
        return self.place.subsite[:3]


class Specimens:
    def __init__(self, terms: Terms, phrases: Phrasebook, random: Random) -> None:
        self._terms, self._phrases, self._random = terms, phrases, random
        self.findings = Findings(terms, phrases, random)
        self._of_nerves = [
            each
            for each in terms.written
            if each.behavior == "0"
            and each.histology in ("8850", "9084", "9120", "9121", "9540", "9550", "9560")
        ]
        self._anywhere = [each for each in terms.official if not each.sites and each.histology <= "8140"]

    def common_cancer(self, behaviors: str = "23", is_resection: bool | None = None) -> Specimen:
        while True:
            diagnosis = self.findings.diagnosis_at(self._random.choice(self._phrases.inbox_sites), behaviors)
            if diagnosis and (specimen := self.tumour(diagnosis, is_resection=is_resection)).is_reportable:
                return specimen

    def benign(self, site: str = "") -> Specimen:
        random = self._random
        site = site or random.choice(self._phrases.inbox_sites)
        findings = [self.findings.finding(site) for _ in range(random.choice([1, 1, 1, 2, 2, 3]))]
        if self._chance(0.06):
            findings.append(
                random.choice(TEMPLATES["atypia"])
                + ". "
                + random.choice(TEMPLATES["doubting"]).format(self.findings.cancer_name(site))
            )
        place, side = self._located(self._phrases.place(site, random))
        if self._chance(0.04):
            wording = random.choice(TEMPLATES["earlier_site"]).format(
                place.wording, self.findings.cancer_name(site)
            )
            place = replace(place, wording=wording)
            findings[0] = random.choice([findings[0], "Scar", self._phrases.phrase(site, "clear", random)])
        return Specimen(
            place,
            side,
            self._procedure(site, self._chance(0.25)),
            findings + self.findings.denials(site, 0.4),
            # Here it matters whether a benign finding is a neoplasm.
            NO_TUMOUR | {"histology": NOT_STATED} if site.startswith(NERVOUS_SYSTEM) else NO_TUMOUR,
        )

    def at_any_place(self) -> Specimen:
        """So that every topography term is learnt, however rare."""
        place = self._random.choice(self._phrases.official_places)
        diagnosis = self.findings.diagnosis_at(place.subsite, "3") if self._chance(0.7) else None
        if diagnosis is None or not place.subsite.startswith(diagnosis.sites):
            diagnosis = self._random.choice(self._anywhere)
        return self.tumour(diagnosis, place)

    def exempt(self) -> Specimen:
        """A carcinoma that its site keeps from being reportable, or the same one elsewhere."""
        while True:
            site, behaviors = self._random.choice(
                [("C44", "23"), ("C44", "3")] * 3
                + [("C53", "2"), ("C53", "2"), ("C53", "3")]
                + [(code, "23") for code in ("C51", "C51", "C60", "C63.2", "C00", "C21")]
            )
            diagnosis = self.findings.diagnosis_at("C53" if site == "C53" else "C44", behaviors)
            if diagnosis and diagnosis.histology <= "8140":
                return self.tumour(diagnosis, self._phrases.place(site, self._random))

    def reportable_by_place(self) -> Specimen:
        """A benign tumour or a dysplasia that is reportable at only one of the places where it is set."""
        random = self._random
        if self._chance(0.5):
            diagnosis = random.choice(self._of_nerves)
            code = random.choice(["C72.0", "C72.0", "C72.1", "C72.5", "C71", "C70", "C47", "C49", "C44"])
        else:
            diagnosis = Diagnosis(tuple(TEMPLATES["adenomas"]), "8210", "0", ())
            code = random.choice(["C16", "C16", "C17", "C17.0", "C18", "C18", "C20"])
        return self.tumour(diagnosis, self._phrases.place(code, random), is_resection=False)

    def unsure(self) -> Specimen:
        """Only suspicious, in cytology or with the suspicion taken back."""
        random = self._random
        site = random.choice(["C73", "C73", "C67", "C34", "C50", "C25", "C77", "C07", "C38", "C61", "C22"])
        name, found = self.findings.cancer_name(site), self.benign(site)
        if self._chance(0.4):
            return replace(
                found,
                findings=[
                    random.choice(TEMPLATES["atypia"]),
                    random.choice(TEMPLATES["taken_back"]).format(name),
                ],
            )
        finding = random.choice(TEMPLATES["suspicious_cells"]).format(name)
        return replace(found, procedure=random.choice(TEMPLATES["cytology"]), findings=[finding])

    def cured(self) -> Specimen:
        """A resection after treatment that left no tumour. The cancer is still reportable."""
        found = self.resected()
        assert found.diagnosis is not None
        name = uncapitalised(min(found.diagnosis.wordings, key=len))
        labels: Labels = {
            task: found.labels[task]
            for task in ("reportable", "behavior", "site", "laterality")
            if task in found.labels
        }
        return replace(
            found, findings=[self._random.choice(TEMPLATES["cured"]).format(name)], labels=labels, details=[]
        )

    def resected(self) -> Specimen:
        diagnosis = self.findings.diagnosis_at(
            site := self._random.choice([*STAGED_SITES, *["C50"] * 5, *["C34"] * 2, "C64"]), "3"
        )
        assert diagnosis is not None
        code = self._random.choice([each for each in diagnosis.sites if each.startswith(site)])
        return self.tumour(diagnosis, self._phrases.place(code, self._random), is_resection=True)

    def tumour(
        self,
        diagnosis: Diagnosis,
        place: Place | None = None,
        side: str | None = None,
        is_resection: bool | None = None,
    ) -> Specimen:
        is_new_place = side is None
        place, drawn_side = self._located(place or self._place_for(diagnosis))
        side = drawn_side if side is None else side
        is_resection = self._chance(0.25) if is_resection is None else is_resection
        name = self.findings.name(diagnosis, place.subsite)
        tumour = Tumour(
            diagnosis.histology, diagnosis.behavior, place.subsite, side, _grade(name, place.subsite)
        )
        tumour = by_current_rules(tumour, name)
        details, staged = describe_extent(tumour, self._random) if is_resection else ([], {})
        if details and details[0][0].isdigit() and self._chance(0.7):  # A size, on the diagnosis's own line.
            name = f"{name}, {details.pop(0)}"
        findings = self.findings.beside(self.findings.hedged(name, diagnosis), tumour)
        if not is_resection and tumour.behavior == "3" and self._chance(0.06):
            findings.append(other_measure("core_measures", self._random))
        labels = {task: label for task, label in (tumour.labels() | staged).items() if label}
        procedure = self._procedure(place.subsite, is_resection)
        if re.search(
            "(?i)cyto|fna|aspirat|smear|wash|brush|lavage|fluid|urine|pap", f"{procedure} {place.wording}"
        ):
            findings = [each.replace("Suspicious for", "Positive for") for each in findings]
        specimen = Specimen(place, side, procedure, findings, labels, diagnosis, details)
        if is_new_place and diagnosis.sites and self._chance(0.15):
            part = place_text(place, side).replace(",", "").lower()
            located = self._random.choice(TEMPLATES["located"]).format(part)
            return replace(self.in_whole_organ(specimen), findings=[*findings, located])
        return specimen

    def in_whole_organ(self, specimen: Specimen) -> Specimen:
        """The specimen line no longer says where in the organ the tumour lies."""
        organ = f"{specimen.site}.9"
        names_organ = organ in self._terms.topography and self._chance(0.8)
        wording = self._phrases.place(organ, self._random).wording if names_organ else "Tissue"
        return replace(specimen, place=Place(specimen.place.subsite, wording))

    def bare(self, diagnosis: Diagnosis) -> tuple[str, Labels]:
        """A diagnosis with no specimen line. It has a site only if its name implies one."""
        name = self.findings.name(diagnosis, "")
        named = self._terms.named_sites(name)
        sites = [
            each for each in diagnosis.sites if each[:3] in {site[:3] for site in named}
        ] or diagnosis.sites
        subsites = [self._whole(each) for each in sites]
        outcomes = {Tumour(diagnosis.histology, diagnosis.behavior, each).is_reportable for each in subsites}
        place = subsites[0] if subsites else ""
        labels = Tumour(diagnosis.histology, diagnosis.behavior, place, "", _grade(name, "")).labels()
        if len(set(subsites)) != 1 or not (named or _implies_site(diagnosis)):
            unplaced = dict.fromkeys(("site", "subsite", "laterality"), NOT_STATED)
            labels = {task: label for task, label in labels.items() if task not in ("cancer_type", *unplaced)}
            labels |= {} if named or len({each[:3] for each in subsites}) == 1 else unplaced
        if len(outcomes) > 1 or (outcomes == {False} and diagnosis.histology[:3] in ("807", "801", "814")):
            del labels["reportable"]  # It depends on a site that is not given.
        return self.findings.hedged(name, diagnosis) if self._chance(0.4) else name, labels

    def metastasis(self) -> Specimen:
        random = self._random
        subsite = random.choice([*_ORIGINS, "C50.9", "C34.9", "C18.9"])
        diagnosis = self.findings.diagnosis_at(subsite, "3")
        first, last = _SPREADING.get(subsite, ("8010", "8790"))
        while diagnosis is None or not first <= diagnosis.histology <= last:
            diagnosis = self.findings.diagnosis_at(subsite, "3")
        name = re.sub(
            r"^(invasive|infiltrating) ",
            "",
            uncapitalised(min(random.choices(diagnosis.wordings, k=3), key=len)),
        )
        origin, side = random.choice(_ORIGINS[subsite].split("|")), ""
        if self._chance(0.45):
            primary, side = self._located(self._phrases.place(subsite[:3], random))
            subsite, origin = primary.subsite, place_text(primary, side).replace(",", "").lower()
        finding, history = random.choice(TEMPLATES["from_primary"]).format(name, origin), None
        if self._chance(0.4):
            history = random.choice(TEMPLATES["known_primary"]).format(
                random.choice([name, "cancer", "carcinoma"]), origin
            )
            organ = random.choice(_ORIGINS.get(f"{subsite[:3]}.9", "").split("|"))
            forms = TEMPLATES["from_primary" if organ and self._chance(0.35) else "from_known_primary"]
            finding = random.choice(forms).format(name, organ)
        other = random.choice(list(_ORIGINS))
        if other[:2] != subsite[:2] and self._chance(0.25):
            finding += random.choice(TEMPLATES["other_primary"]).format(
                random.choice(_ORIGINS[other].split("|"))
            )
        tumour = Tumour(diagnosis.histology, "3", subsite, side, _grade(name, subsite))
        if self._chance(0.12):
            name, histology = random.choice(
                [("adenocarcinoma", "8140"), ("carcinoma", "8010"), ("squamous cell carcinoma", "8070")]
            )
            finding = f"Metastatic {name}" + random.choice(
                ["", "", ", primary site unknown", " of unknown primary"]
            )
            tumour, history = Tumour(histology, "3", "C80.9"), random.choice(TEMPLATES["no_known_primary"])
        site = random.choice([each for each in _METASTATIC_SITES if each[:3] != tumour.subsite[:3]])
        place, at_side = self._located(self._phrases.place(site, random))
        return Specimen(
            place, at_side, self._procedure(site, False), [finding], tumour.labels(), diagnosis, [], history
        )

    def cleared(self, earlier: Specimen) -> Specimen:
        procedure = self._random.choice(["re-excision", "wide excision", self._procedure(earlier.site, True)])
        finding = self._phrases.phrase(earlier.site, "clear", self._random)
        return Specimen(
            earlier.place, earlier.side, procedure, [finding, *self.findings.denials(earlier.site, 0.3)]
        )

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _whole(self, code: str) -> str:
        """The subsite of a tumour that is only said to be in this organ."""
        return next(each for each in (code, f"{code}.9", f"{code}.0") if each in self._terms.topography)

    def _place_for(self, diagnosis: Diagnosis) -> Place:
        random = self._random
        is_free = not diagnosis.names_site and diagnosis.histology >= "9590" and diagnosis.histology < "9735"
        if not diagnosis.sites or (is_free and self._chance(0.3)):
            return self._phrases.place(random.choice(self._phrases.inbox_sites), random)
        code = random.choice([*diagnosis.sites, diagnosis.sites[0]])
        place = self._phrases.place(code, random)
        implied = "C70.0" if code == "C70" else code
        if implied in _NAMED_AS and self._chance(0.35):
            return Place(implied, self._phrases.place(_NAMED_AS[implied], random).wording)
        if place.subsite.startswith(("C44", "C49")) and self._chance(0.2):
            return replace(place, wording=re.sub(r"^(Skin|Soft tissue)(,| of) (?=..)", "", place.wording))
        return place

    def _located(self, place: Place) -> tuple[Place, str]:
        random = self._random
        if stated := _STATED_SIDE.search(place.wording):
            return place, ("right" if stated["right"] else "left") if is_paired(place.subsite) else ""
        if (
            "{side}" not in place.wording
            and is_paired(place.subsite)
            and self._chance(0.5)
            and place.subsite[:3] not in _PARTLY_PAIRED
        ):
            place = replace(
                place, wording=random.choice([f"{{side}} {place.wording}", f"{place.wording}, {{side}}"])
            )
        if "{side}" not in place.wording:
            return place, ""
        sides = ["left", "right"] * 8 + [""] * 2 + ["bilateral"] * (3 if place.subsite == "C56.9" else 0)
        sides += ["midline"] * (2 if may_be_midline(place.subsite) else 0)
        side = "right" if place.subsite == "C34.2" else random.choice(sides)
        if place.subsite == "C50.9" and side and self._chance(0.25):
            hour = random.randint(1, 12)
            clock = random.choice(
                [f"{hour} o'clock", f"{hour}:00", f"at {hour} o'clock, {random.randint(1, 9)} cm from nipple"]
            )
            place = Place(f"C50.{_QUADRANT_BY_HOUR[side][hour]}", f"{place.wording}, {clock}")
        return place, side

    def _procedure(self, site: str, is_resection: bool) -> str:
        kind = "resection" if is_resection else "biopsy"
        return self._phrases.phrase(site, kind, self._random) or kind


def place_text(place: Place, side: str) -> str:
    return re.sub(r"^[ ,]+|[ ,]+$|(?<=,) ,| (?= )", "", place.wording.replace("{side}", side))


def _implies_site(diagnosis: Diagnosis) -> bool:
    """False for names such as "adenocarcinoma", which our wordings list under each organ in turn."""
    return diagnosis.histology not in _OF_MANY_ORGANS.split()


def _grade(name: str, subsite: str) -> str:
    grade = stated_grade(name)
    # TCGA numbers the grades of these organs.
    return {"high": "G3", "low": "G1"}.get(grade, grade) if subsite.startswith(("C54", "C56")) else grade
