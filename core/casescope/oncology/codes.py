"""ICD-O-3 codes: how they are spelled, which organs are paired, and SEER's lookup files."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from casescope.errors import InputError
from casescope.model_info import SITE_TASK, SUBSITE_TASK
from casescope_resources import CODE_NAMES

BEHAVIOR_TASK = "behavior"

_TOPOGRAPHY = re.compile(r"C([0-7][0-9]|80)(?:\.?([0-9]))?", re.IGNORECASE)

# SEER's sites for which laterality must be recorded: each site with the last digits of its paired subsites.
_PAIRED = {
    "C07": "9", "C08": "01", "C09": "0189", "C30": "01", "C31": "02", "C34": "012389", "C38": "4",
    "C40": "0123", "C41": "34", "C44": "1234567", "C47": "12", "C49": "12", "C50": "012345689", "C56": "9",
    "C57": "0", "C62": "019", "C63": "01", "C64": "9", "C65": "9", "C66": "9", "C69": "012345689",
    "C70": "0", "C71": "01234", "C72": "2345", "C74": "019", "C75": "4",
}  # fmt: skip

# The only sites at which SEER lets a tumour be coded as midline.
_MIDLINE = {"C44": "345", "C70": "0", "C71": "01234", "C72": "2345"}

# The lookup names only subsites. These sites have no ".9" subsite, or one that names only a part of them.
_SITE_NAMES = {
    "C14": "Other sites in lip, oral cavity and pharynx",
    "C21": "Anus and anal canal",
    "C22": "Liver and intrahepatic bile ducts",
    "C30": "Nasal cavity and middle ear",
    "C38": "Heart, mediastinum and pleura",
    "C39": "Other sites in respiratory system",
    "C42": "Hematopoietic and reticuloendothelial systems",
    "C47": "Peripheral nerves and autonomic nervous system",
    "C48": "Retroperitoneum and peritoneum",
    "C72": "Spinal cord, cranial nerves and other central nervous system",
    "C76": "Other and ill-defined sites",
}

NAACCR_SIDES = {"right": "1", "left": "2", "bilateral": "4", "midline": "5"}
NAACCR_GRADES = {"g1": "1", "g2": "2", "g3": "3", "g4": "4"}

# For each task, the name of its lookup file and the form of that file's codes.
_LOOKUPS = {
    "subsite": ("primarySite*.csv", r"C[0-9]{2}\.?[0-9]"),
    "histology": ("histologicTypeIcdO3*.csv", r"[0-9]{4}(/[0-9])?"),
    "behavior": ("behaviorCodeIcdO3*.csv", r"[0-9]"),
    "laterality": ("laterality*.csv", r"[0-9]"),
    "grade": ("grade*.csv", r"[0-9]"),
}
_PAIRS_FILE = "sitetype*.csv"
_SYNONYM_FILES = {"subsite": "topography-terms*.csv", "histology": "morphology-terms*.csv"}
# What follows a histology's name: its usual sites, as "(C50._)", and remarks, as "[2021+]".
_CODERS_NOTE = re.compile(r"\s*(\(C\d\d[^)]*\)|\[[^]]*\])")


def topography(label: str) -> str | None:
    """`label` as "C50" or "C50.9", however it was spelled; None if it is no ICD-O topography code."""
    match = _TOPOGRAPHY.fullmatch(label.strip())
    if match is None:
        return None
    return f"C{match[1]}" if match[2] is None else f"C{match[1]}.{match[2]}"


def is_paired(site_or_subsite: str) -> bool | None:
    """Whether a tumour here can have a side; None if this is no ICD-O topography code.

    A site counts as paired if any of its subsites is, and so do its overlapping (.8) and unspecified (.9)
    subsites, which may lie in a paired part.
    """
    code = topography(site_or_subsite)
    if code is None:
        return None
    site, _, digit = code.partition(".")
    return site in _PAIRED and digit in ("", "8", "9", *_PAIRED[site])


def place_of(values: Mapping[str, str]) -> str | None:
    """A case's subsite, or its site if it has no subsite that lies within that."""
    site, subsite = (topography(values.get(task, "")) for task in (SITE_TASK, SUBSITE_TASK))
    return subsite if subsite and (site or subsite)[:3] == subsite[:3] else site


def must_have_side(subsite: str) -> bool:
    """Unlike `is_paired`, only for the subsites that SEER lists."""
    return subsite[4] in _PAIRED.get(subsite[:3], "")


def may_be_midline(subsite: str) -> bool:
    return subsite[4] in _MIDLINE.get(subsite[:3], "")


def without_coders_notes(name: str) -> str:
    return _CODERS_NOTE.sub("", name)


@cache
def standard_names() -> Mapping[str, Mapping[str, str]]:
    """The names that ship with CaseScope, by task and code. Histology has both "8500" and "8500/2"."""
    names: dict[str, dict[str, str]] = {}
    for _, (task, code, name) in list(_rows(CODE_NAMES))[1:]:
        names.setdefault(task, {})[code] = name
    return names


@dataclass(frozen=True)
class CodeBook:
    """The lists that the user has loaded. The default holds none, and knows the standard names."""

    names: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    """For each task, the name of each code."""
    histologies: Mapping[str, frozenset[str]] = field(default_factory=dict, repr=False)
    """For each site and subsite, the histologies that SEER's site/histology list holds for it."""
    terms: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict, repr=False)
    """For subsite and histology, each code with each of its names and synonyms."""

    @classmethod
    def load(cls, folder: Path) -> "CodeBook":
        """Read whichever of SEER's lookup files are in `folder`."""
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Choose the folder that holds SEER's lookup files.")
        names = {
            task: _read_lookup(path, form)
            for task, (pattern, form) in _LOOKUPS.items()
            for path in sorted(folder.glob(pattern))[-1:]
        }
        pair_files = sorted(folder.glob(_PAIRS_FILE))
        terms = {
            task: [(topography(code) or code[:4], name) for code, name in listed]
            for task, pattern in _SYNONYM_FILES.items()
            if (listed := [*names.get(task, {}).items(), *_read_synonyms(folder, pattern, _LOOKUPS[task][1])])
        }
        if not names and not pair_files and not terms:
            lookups = (pattern for pattern, _ in _LOOKUPS.values())
            wanted = ", ".join([*lookups, _PAIRS_FILE, *_SYNONYM_FILES.values()])
            raise InputError(f"{folder} holds no code list. CaseScope looks for {wanted}.")
        if "subsite" in names:
            names["subsite"] = {topography(code) or code: name for code, name in names["subsite"].items()}
            names["site"] = _site_names(names["subsite"])
        if "histology" in names:
            names["histology"] = _histology_names(names["histology"])
        return cls(names, _read_pairs(pair_files[-1]) if pair_files else {}, terms)

    def name(self, task: str, label: str) -> str:
        """A code's name in a loaded list, else its standard name, else an empty string."""
        if task in ("site", "subsite"):
            label = topography(label) or ""
            task = "subsite" if "." in label else "site"
        return self.names.get(task, {}).get(label) or standard_names().get(task, {}).get(label, "")

    def holds_pair(self, site_or_subsite: str, histology: str) -> bool | None:
        """Whether SEER's site/histology list holds this pair; None if the list says nothing of the site."""
        listed = self.histologies.get(topography(site_or_subsite) or "")
        return None if listed is None else histology in listed


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its line number."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            for number, row in enumerate(csv.reader(stream), start=1):
                if any(cells := [cell.strip() for cell in row]):
                    yield number, cells
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not a CSV file in UTF-8. Save it as one, or remove it.") from error


def _bad_line(path: Path, number: int, fault: str) -> InputError:
    return InputError(f"Line {number} of {path} {fault}. Correct or remove the file.")


def _read_lookup(path: Path, form: str) -> dict[str, str]:
    names: dict[str, str] = {}
    for number, row in _rows(path):
        if len(row) >= 2 and re.fullmatch(form, row[0]):
            names.setdefault(row[0], row[1])
        elif number > 1:  # The first line may be a header.
            raise _bad_line(path, number, "is not a code and its name")
    return names


def _read_synonyms(folder: Path, pattern: str, form: str) -> Iterator[tuple[str, str]]:
    for path in sorted(folder.glob(pattern)):
        rows = _rows(path)
        header = [cell.lower() for cell in next(rows, (0, []))[1]]
        for number, row in rows:
            cells = dict(zip(header, row, strict=False))
            if not (cells.get("term") and re.fullmatch(form, cells.get("code", ""))):
                raise _bad_line(path, number, "has no ICD-O code under `code`, or nothing under `term`")
            yield cells["code"], cells["term"]


def _site_names(subsites: Mapping[str, str]) -> dict[str, str]:
    return {
        site: _SITE_NAMES.get(site) or subsites.get(f"{site}.9", "").removesuffix(", NOS")
        for site in dict.fromkeys(code[:3] for code in subsites)
    }


def _histology_names(by_behavior: Mapping[str, str]) -> dict[str, str]:
    """The lookup names each "8500/3". A bare histology takes its malignant name, else the nearest to it."""
    nearest_last = sorted(by_behavior, key=lambda code: "960123".find(code[-1]))
    names = {code[:4]: without_coders_notes(by_behavior[code]) for code in nearest_last}
    return dict(sorted(names.items()))


def _read_pairs(path: Path) -> dict[str, frozenset[str]]:
    by_recode: dict[str, set[str]] = defaultdict(set)
    for number, row in _rows(path):
        recode = row[0].replace(" ", "")
        if len(row) >= 5 and re.fullmatch(r"(C\d{3}(-C\d{3})?,?)+ \d{4}/\d", f"{recode} {row[4]}"):
            by_recode[recode].add(row[4][:4])
        elif number > 1:
            raise _bad_line(path, number, "does not hold sites and, in its fifth column, a histology")
    by_code: dict[str, set[str]] = defaultdict(set)
    for recode, histologies in by_recode.items():
        for first, last in re.findall(r"C(\d{3})(?:-C(\d{3}))?", recode):
            for site, digit in (divmod(each, 10) for each in range(int(first), int(last or first) + 1)):
                by_code[f"C{site:02}"] |= histologies
                by_code[f"C{site:02}.{digit}"] |= histologies
    return {code: frozenset(histologies) for code, histologies in by_code.items()}
