"""What a composed specimen's diagnosis says: a tumour's name, and the findings and denials around it."""

import re
from itertools import accumulate
from random import Random

from scripts.default_model.coding import NOT_STATED, Tumour, stated_grade
from scripts.default_model.phrasebook import Phrasebook
from scripts.default_model.terms import TEMPLATES, Diagnosis, Terms

_GENERAL_NAMES = (
    *("malignancy", "carcinoma", "invasive carcinoma", "cancer"),
    *("lymphoma", "malignant cells", "tumor"),
)
_EXCLUDES_TUMOUR = re.compile(
    r"\b(no|negative|normal|insufficient|inadequate|unsatisfactory)\b", re.IGNORECASE
)


class Findings:
    def __init__(self, terms: Terms, phrases: Phrasebook, random: Random) -> None:
        self._phrases, self._random = phrases, random
        self._pools = [
            (pool, list(accumulate(each.weight**0.7 for each in pool)))
            for pool in (terms.written, terms.official, terms.thesaurus)
        ]
        self._at_site: dict[str, list[Diagnosis]] = {}
        for each in terms.written:
            for site in {site[:3] for site in each.sites}:
                self._at_site.setdefault(site, []).extend([each] * round(each.weight**0.7))

    def any_diagnosis(self) -> Diagnosis:
        [(pool, weights)] = self._random.choices(self._pools, (0.5, 0.34, 0.16))
        return self._random.choices(pool, cum_weights=weights)[0]

    def diagnosis_at(self, site: str, behaviors: str) -> Diagnosis | None:
        found = [each for each in self._at_site.get(site[:3], ()) if each.behavior in behaviors]
        return self._random.choice(found) if found else None

    def cancer_name(self, site: str) -> str:
        diagnosis = self.diagnosis_at(site, "23") if self._chance(0.6) else None
        name = self._random.choice(diagnosis.wordings if diagnosis else _GENERAL_NAMES)
        return uncapitalised(re.split(r"[,(;:]| with ", name)[0].strip())

    def name(self, diagnosis: Diagnosis, subsite: str) -> str:
        random = self._random
        name = random.choice(diagnosis.wordings)
        is_graded = diagnosis.behavior == "3" and "8050" <= diagnosis.histology <= "8576"
        if (
            not is_graded
            or "8150" <= diagnosis.histology <= "8158"
            or "8240" <= diagnosis.histology <= "8249"
        ):
            return name
        if self._chance(0.12) and not re.search("invasi|infiltrat", name.lower()):
            name = f"Invasive {uncapitalised(name)}"
        if stated_grade(name) == NOT_STATED and "gleason" not in name.lower() and self._chance(0.5):
            first, second, nuclei = (random.randint(1, 3) for _ in range(3))
            if subsite.startswith("C61"):
                group = min(5, first + second - 1 + (first > 1))
                return random.choice(TEMPLATES["gleason"]).format(
                    name, first + 2, second + 2, first + second + 4, group, 5 * random.randint(1, 19)
                )
            if subsite.startswith("C50"):
                grade = 1 + (first + second + nuclei > 5) + (first + second + nuclei > 7)
                return random.choice(TEMPLATES["breast_grades"]).format(
                    name, random.choice([grade, "I" * grade]), first, nuclei, second
                )
            if not subsite.startswith("C73"):
                name = random.choice(TEMPLATES["grades"]).format(uncapitalised(name))
        return f"{name} {random.choice(TEMPLATES['features'])}" if self._chance(0.08) else name

    def hedged(self, name: str, diagnosis: Diagnosis) -> str:
        if not self._chance(0.25):
            return name
        is_cancer = diagnosis.behavior == "3" and self._chance(0.25)
        return self._random.choice(
            TEMPLATES["diagnosing_cancer"] if is_cancer else TEMPLATES["diagnosing"]
        ).format(uncapitalised(name))

    def finding(self, site: str) -> str:
        general = (
            "Chronic inflammation",
            "Benign tissue",
            "Fibrosis",
            "No significant abnormality",
            "Reactive changes",
        )
        return self._phrases.phrase(site, "finding", self._random) or self._random.choice(general)

    def denials(self, site: str, share: float) -> list[str]:
        count = self._chance(share) + self._chance(share / 4)
        return [
            self._random.choice(TEMPLATES["denying"]).format(self.cancer_name(site)) for _ in range(count)
        ]

    def beside(self, name: str, tumour: Tumour) -> list[str]:
        """The tumour among lesser findings, which change none of its codes."""
        random, site, findings = self._random, tumour.subsite[:3], [name]
        lesser = (
            {"3": "022", "2": "0"}.get(tumour.behavior, "") if tumour.is_reportable and site < "C70" else ""
        )
        other = self.diagnosis_at(site, random.choice(lesser)) if lesser and self._chance(0.25) else None
        wording = random.choice(other.wordings) if other else ""
        if site == "C50" and tumour.behavior == "3" and self._chance(0.25):
            patterns = random.sample(("cribriform", "solid", "micropapillary", "papillary", "comedo"), 2)
            grade = random.choice(["low", "intermediate", "high"])
            wording = random.choice(TEMPLATES["in_situ_ducts"]).format(*patterns, grade)
        if wording:
            if self._chance(0.3) and not re.search(r"adenoma|polyp|paget|n[ae]+vus", wording.lower()):
                joint = random.choice(
                    [" with", ", associated with", " in a background of", " with a component of"]
                )
                findings = [f"{name}{joint} {uncapitalised(wording)}"]
            else:
                findings.append(wording)
        findings += [self.finding(site) for _ in range(self._chance(0.2) + self._chance(0.05))]
        findings = [each for each in findings if each is findings[0] or not _EXCLUDES_TUMOUR.search(each)]
        if self._chance(0.25):
            random.shuffle(findings)
        if tumour.behavior == "2" and self._chance(0.4):
            findings.append(
                random.choice(TEMPLATES["denying"]).format(
                    random.choice(["invasive carcinoma", "invasion", "invasive malignancy"])
                )
            )
        elif tumour.behavior == "3" and self._chance(0.15):
            absent = random.choice(
                ["lymphovascular invasion", "perineural invasion", "necrosis", "carcinoma in situ"]
            )
            findings.append(random.choice(TEMPLATES["denying"][:8]).format(absent))
        return findings + self.denials(site, 0.3 if tumour.behavior in "01" else 0.04)

    def _chance(self, share: float) -> bool:
        return self._random.random() < share


def uncapitalised(name: str) -> str:
    return name if name[1:2].isupper() else name[:1].lower() + name[1:]
