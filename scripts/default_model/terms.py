"""Diagnoses to compose reports from: our own wordings, ICD-O's terms and the NCI Thesaurus's."""

import csv
import gzip
import re
import tomllib
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TEXT = Path(__file__).parent / "text"
TEMPLATES: dict[str, list[str]] = tomllib.loads((TEXT / "templates.toml").read_text(encoding="utf-8"))
_HELD_OUT_ONE_IN = 8
_SITES_BY_HISTOLOGY = {
    "8000": "",
    "8590": "C56 C62",
    "8680": "C48.0 C75.5",
    "8710": "C49",
    "8720": "C44",
    "8800": "C49",
    "8930": "",
    "9040": "C49",
    "9050": "C38.4 C48.2",
    "9060": "C62 C56",
    "9120": "C49 C44",
    "9180": "C40 C41",
    "9270": "C41.0 C41.1",
    "9350": "C71",
    "9530": "C70",
    "9540": "C47 C49",
    "9590": "C77",
    "9800": "C42.1",
}
_SITE_WORDS = {
    "gastric": "C16",
    "hepatic": "C22",
    "renal": "C64",
    "pulmonary": "C34",
    "bronchial": "C34",
    "ovarian": "C56",
    "cervical": "C53",
    "endometrial": "C54.1",
    "uterine": "C54 C55",
    "prostatic": "C61",
    "mammary": "C50",
    "colonic": "C18",
    "colorectal": "C18 C20",
    "rectal": "C20",
    "esophageal": "C15",
    "pancreatic": "C25",
    "cutaneous": "C44",
    "testicular": "C62",
    "thymic": "C37",
    "vaginal": "C52",
    "vulvar": "C51",
    "anal": "C21",
    "penile": "C60",
    "laryngeal": "C32",
    "nasopharyngeal": "C11",
    "oropharyngeal": "C10",
    "pleural": "C38.4",
    "peritoneal": "C48.2",
    "duodenal": "C17.0",
    "appendiceal": "C18.1",
    "urethral": "C68.0",
    "uveal": "C69.3",
    "sinonasal": "C30.0 C31",
    "salivary": "C07 C08",
    "cerebellar": "C71.6",
    "pituitary": "C75.1",
    "cns": "C71",
    "pineal": "C75.3",
    "mediastinal": "C38.3",
    "splenic": "C42.2",
    "conjunctival": "C69.0",
    "cardiac": "C38.0",
    "parathyroid": "C75.0",
    "ampullary": "C24.1",
    "hypopharyngeal": "C13",
    "orbital": "C69.6",
    "oral": "C06",
}
_ASIDE = re.compile(r"\s*(\([^)]*(C\d\d|see|except|code)[^)]*\)|\[[^]]*\]|AJCC.*)")


@dataclass(frozen=True)
class Diagnosis:
    wordings: tuple[str, ...]
    histology: str
    behavior: str
    sites: tuple[str, ...]
    """Where it usually arises: sites or subsites. Empty for anywhere."""
    weight: float = 1
    names_site: bool = False


def read_rows(path: Path) -> list[dict[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as stream:
        if path.suffix == ".tsv":
            return list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
        return list(csv.DictReader(stream))


def wordings_of(row: dict[str, str]) -> tuple[str, ...]:
    return tuple(each.strip() for each in row["wordings"].split("|") if each.strip())


def is_held_out(key: str) -> bool:
    return zlib.crc32(key.encode()) % _HELD_OUT_ONE_IN == 0


def bag_of_words(term: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", term.lower())) - {"nos", "of", "the"}


class Terms:
    def __init__(self, codes: Path) -> None:
        self.topography: dict[str, list[str]] = defaultdict(list)
        """Each subsite's terms, the preferred one first."""
        for row in sorted(
            read_rows(codes / "topography-terms.csv"), key=lambda row: row["preferred"] != "yes"
        ):
            self.topography[row["code"]].append(row["term"])
        self._sites_of_word = self._index_sites()
        self._morphology = read_rows(codes / "morphology-terms.csv")
        for row in self._morphology:
            if (row["code"], row["behavior"]) == ("8480", "1"):
                row["behavior"] = "2"  # Since 2022.
        self._pairs = {(row["code"], row["behavior"]) for row in self._morphology}
        self.written = [
            Diagnosis(
                wordings_of(row),
                row["code"][:4],
                row["code"][5],
                tuple(row["sites"].split()),
                int(row["weight"]),
            )
            for name in ("common-tumours.tsv", "other-tumours.tsv")
            for row in read_rows(TEXT / name)
        ]
        self._written_sites: dict[tuple[str, str], list[str]] = defaultdict(list)
        for each in self.written:
            self._written_sites[each.histology, each.behavior] += each.sites
        self.official = list(self._official())
        self.thesaurus: list[Diagnosis] = []
        self.held_out: list[Diagnosis] = []
        """Thesaurus terms whose words no training term has, in any order."""
        self._read_thesaurus(codes / "ncit-terms.csv")

    def histology_names(self) -> dict[str, str]:
        """One name for each code: that of its malignant form, else of the nearest to it."""
        preferred = [row for row in self._morphology if row["preferred"] == "yes"]
        preferred.sort(key=lambda row: "960123".index(row["behavior"]))
        return {row["code"]: _ASIDE.sub("", row["term"]) for row in preferred}

    def named_sites(self, term: str) -> tuple[str, ...]:
        words = re.findall(r"[a-z]+", term.lower())
        for length in (3, 2, 1):
            for start in reversed(range(len(words) - length + 1)):
                if sites := self._sites_of_word.get(" ".join(words[start : start + length])):
                    return sites
        return ()

    def _index_sites(self) -> dict[str, tuple[str, ...]]:
        # These are also parts of tumours' names: Ewing's axis, blood vessel, nerve sheath, acral skin.
        vague = {
            "blood",
            "nerve",
            "ganglia",
            "cartilage",
            "axis",
            "antrum",
            "hepatic",
            "lingual",
            "pelvis",
            "back",
        }
        index = {
            name: (code[:3] if code.endswith(".9") else code,)
            for code, terms in self.topography.items()
            for term in terms
            if (name := term.lower().removesuffix(", nos")) not in vague
        }
        return (
            index
            | {word: tuple(sites.split()) for word, sites in _SITE_WORDS.items()}
            | {"bone": ("C40", "C41")}
        )

    def _usual_sites(self, histology: str, behavior: str) -> tuple[str, ...]:
        by_range = next(sites for first, sites in reversed(_SITES_BY_HISTOLOGY.items()) if histology >= first)
        return tuple(self._written_sites.get((histology, behavior)) or by_range.split())

    def _official(self) -> Iterator[Diagnosis]:
        rows = [row for row in self._morphology if row["behavior"] in "0123"]
        counts = Counter((row["code"], row["behavior"]) for row in rows)
        for row in rows:
            key, term = (row["code"], row["behavior"]), _ASIDE.sub("", row["term"])
            usual = tuple(each.removesuffix("._") for each in row["usual_site"].replace(",", " ").split())
            named = self.named_sites(term)
            weight = (2 if row["preferred"] == "yes" else 0.4 if row["obsolete"] == "yes" else 1) / counts[
                key
            ] ** 0.5
            sites = usual or named or self._usual_sites(*key)
            yield Diagnosis(_word_orders(term), *key, sites, weight, bool(named))

    def _read_thesaurus(self, path: Path) -> None:
        seen = {bag_of_words(term) for each in (*self.written, *self.official) for term in each.wordings}
        for row in read_rows(path):
            term, key = _ASIDE.sub("", row["term"]), (row["code"], row["behavior"])
            words, named = bag_of_words(term), self.named_sites(term)
            if words in seen or "stage" in words:
                continue
            seen.add(words)
            if key in self._pairs and key[1] in "0123":
                diagnosis = Diagnosis((term,), *key, named or self._usual_sites(*key), 1, bool(named))
                (self.held_out if is_held_out(" ".join(sorted(words))) else self.thesaurus).append(diagnosis)
            elif not row["code"] and (behavior := _plain_behavior(row["status"], words, named)):
                self.thesaurus.append(Diagnosis((term,), "", behavior, named, 0.25, True))


def _plain_behavior(status: str, words: frozenset[str], named: tuple[str, ...]) -> str:
    """Of a term with no code, where its status leaves no doubt."""
    if (
        not named
        or "C44" in named
        or words & {"situ", "intraepithelial", "invasive", "noninvasive", "metastatic"}
    ):
        return ""
    return {"malignant": "3", "benign": "0"}.get(status, "")


def _word_orders(term: str) -> tuple[str, ...]:
    """ICD-O inverts its terms, as in "Meningioma, atypical, NOS"."""
    head, *rest = [part for part in term.split(", ") if part != "NOS"]
    plain = ", ".join([head, *rest])
    before = [
        re.sub(r" (type|variant)$", "", part)
        for part in rest
        if not re.match(r"(with|of|in|grade) |.*\(", part)
    ]
    if not before:
        return (plain, plain, plain, term)
    after = [part for part in rest if re.match(r"(with|of|in|grade) |.*\(", part)]
    turned = " ".join([*reversed(before), head.lower(), *after])
    return (term, plain, turned, turned)
