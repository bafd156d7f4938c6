"""Everything but the tumour's name that a composed report says, looked up by site."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from random import Random

from casescope.text.clinical import marked_tokens
from casescope.text.scopes import NEGATED, names_tumour
from scripts.default_model.terms import TEXT, Terms, is_held_out, read_rows, wordings_of

HELD_OUT_ORGANS = ("gynecologic", "breast", "duodenum", "ileum", "salivary gland", "cerebrospinal fluid")
"""Of signout.csv. Its phrases are near copies of each other, so whole organs are held out."""
_SUSPECT = re.compile(
    r"tumou?r|neopla|invas|infiltr|metast|malig|cancer|carci|sarco|oma\b|grade|differen|gleason|stag|situ|necros"
    r"|mitos|mitot|atyp|positive|involv|extend|extens|\bca\b|\b[yrp]*[tnm][0-4xo]|tcga|her2|receptor|lesion|mass"
)
_PLACED = re.compile(r"left|right|bilateral|\b[lr]t\b|node|lobe|\d ?[cm]m|ectomy")


@dataclass(frozen=True)
class Place:
    subsite: str
    wording: str
    """`{side}` stands for left or right."""


class Phrasebook:
    def __init__(self, data: Path, terms: Terms, tcga_texts: Iterable[str]) -> None:
        self.official_places = [
            Place(subsite, re.sub(r",? NOS", "", term))
            for subsite, names in terms.topography.items()
            for term in names
        ]
        self._places: dict[str, list[Place]] = defaultdict(list)
        self._official: dict[str, list[Place]] = defaultdict(list)
        for place in self.official_places:
            for code in (place.subsite, place.subsite[:3]):
                self._official[code].append(place)
        for row in read_rows(TEXT / "places.tsv"):
            places = [Place(row["subsite"], each) for each in wordings_of(row)]
            for code in (row["subsite"], row["subsite"][:3]):
                self._places[code] += places * max(1, round(4 * int(row["weight"]) / len(places)))

        self._phrases: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.inbox_sites: list[str] = []
        """Each about as often as it has benign findings."""
        for name in ("procedures.tsv", "sentences.tsv", "findings.tsv"):
            for row in read_rows(TEXT / name):
                sites, wordings = [site[:3] for site in row["sites"].split()], wordings_of(row)
                for site in dict.fromkeys(sites):
                    self._phrases[site, row.get("kind", "finding")] += wordings
                if name == "findings.tsv":
                    self.inbox_sites += [sites[each % len(sites)] for each in range(len(wordings))]

        signed = [
            row for row in read_rows(data / "everyday/signout.csv") if row["organ"] not in HELD_OUT_ORGANS
        ]
        self.signed_out = [row for row in signed if row["reportable"] in ("yes", "no")]
        self.real_benign = [row["text"] for row in self.signed_out if row["reportable"] == "no"]
        self.autopsy_notes = sorted(
            {
                note
                for row in read_rows(data / "everyday/gtex.csv.gz")
                if row["reportable"] == "no" and not is_held_out(row["donor"])
                if len((note := autopsy_note(row)).split()) > 4
            }
        )
        self.written_cases = [
            list(rows)
            for path in sorted((TEXT / "reports").glob("*.tsv"))
            for _, rows in groupby(read_rows(path), itemgetter("case"))
        ]
        self.tcga_benign, self.tcga_neutral = _tcga_sentences(tcga_texts, terms)

    def place(self, code: str, random: Random) -> Place:
        written = self._places.get(code)
        return random.choice(written if written and random.random() < 0.88 else self._official[code])

    def phrase(self, site: str, kind: str, random: Random) -> str:
        """Empty if there is none of this kind."""
        own, general = self._phrases.get((site[:3], kind)), self._phrases.get(("*", kind))
        phrases: Sequence[str] | None = own if own and (not general or random.random() < 0.7) else general
        return random.choice(phrases) if phrases else ""


def autopsy_note(row: dict[str, str]) -> str:
    """A GTEx note with its tissue, and without the count of pieces that opens nearly all of them."""
    note = re.sub(r"^\W*\d*[^;,.:]*?(pieces?|aliquots?)\W*", "", row["text"])
    return f"{row['tissue'].split(' - ')[0]}: {note}"


def _tcga_sentences(texts: Iterable[str], terms: Terms) -> tuple[list[str], list[str]]:
    """Those that affirm no tumour; and those of them that also name no organ, side or size."""
    benign, neutral = [], []
    for sentence in sorted({each.strip() for text in texts for each in re.split(r"(?<=\.) |\n", text)}):
        lower = sentence.lower()
        if not 25 < len(sentence) < 200:
            continue
        if _SUSPECT.search(lower):
            affirmed = [word for word in marked_tokens(sentence) if not word.startswith(NEGATED)]
            if not any(_SUSPECT.search(word.removeprefix("p")) or names_tumour(word) for word in affirmed):
                benign.append(sentence)
        else:
            benign.append(sentence)
            if not _PLACED.search(lower) and not terms.named_sites(lower):
                neutral.append(sentence)
    return benign, neutral
