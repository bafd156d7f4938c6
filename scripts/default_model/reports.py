"""Composed reports: specimens laid out in many house styles, with the sections around them."""

import re
from dataclasses import replace
from random import Random

from scripts.default_model.coding import Labels
from scripts.default_model.phrasebook import Phrasebook
from scripts.default_model.specimens import NO_TUMOUR, Specimen, Specimens, place_text
from scripts.default_model.terms import TEMPLATES

_SHORT_FORMS = {
    "left": "L Lt",
    "right": "R Rt",
    "biopsy": "bx",
    "carcinoma": "ca",
    "adenocarcinoma": "adenoca",
    "cervix": "cx",
    "differentiated": "diff",
    "moderately": "mod",
    "grade": "gr",
    "negative": "neg",
    "with": "w/",
    "metastatic": "met",
    "ovary": "ovarian",
    "stomach": "gastric",
    "kidney": "renal",
    "antrum": "antral",
    "rectum": "rectal",
    "esophagus": "esophageal",
    "cecum": "cecal",
    "duodenum": "duodenal",
    "ileum": "ileal",
    "sacrum": "sacral",
}
_NUMBERINGS = ("{letter}. ", "{number}. ", "{letter}) ", "Part {number}: ", "")
_BULLETS = (". ", ". ", "\n", "\n- ", "; ", ", ", "numbers")


class Reports:
    def __init__(self, specimens: Specimens, phrases: Phrasebook, random: Random) -> None:
        self._specimens, self._phrases, self._random = specimens, phrases, random

    def of(self, main: Specimen, is_whole: bool) -> str:
        """A report whose codes are those of `main`."""
        random = self._random
        others = [
            self._other_part(main)
            for _ in range(random.choice([0, 0, 1, 1, 2, 4] if is_whole else [0] * 7 + [1, 2]))
        ]
        parts = [main, *others]
        random.shuffle(parts)
        is_synoptic = is_whole and self._chance(0.5)
        diagnosis = self._diagnosis(parts, with_details=not is_synoptic)
        if not is_whole:
            has_history = main.history is not None or self._chance(0.08)
            history = [self._section("history", self._history(main))] if has_history else []
            heading = random.choice(TEMPLATES["diagnosis_heading"]) if history or self._chance(0.1) else ""
            history = history or ([self._expected(main)] if self._chance(0.05) else [])
            note = [self._observed(main)] if self._chance(0.15) else []
            return random.choice(["\n", " "]).join([*history, f"{heading} {diagnosis}".strip(), *note])
        return self._whole(main, parts, diagnosis, is_synoptic)

    def bare(self) -> tuple[str, Labels]:
        """A diagnosis with no specimen line, or with its site worked into the sentence."""
        random, specimens = self._random, self._specimens
        if self._chance(0.7):
            return specimens.bare(specimens.findings.any_diagnosis())
        specimen = (
            specimens.benign()
            if self._chance(0.25)
            else specimens.tumour(specimens.findings.any_diagnosis(), is_resection=False)
        )
        place = place_text(specimen.place, specimen.side).replace(",", "").lower()
        form = random.choice(
            ["{0} of the {1}", "{0}, {1}", "{1} {0}", "{0} ({1})", "{0} in {1}", "{1} mass, {0}"]
        )
        text = ". ".join(specimen.findings)
        return (
            text if specimen.diagnosis is None and self._chance(0.5) else form.format(text, place)
        ), specimen.labels

    def real(self) -> tuple[str, Labels]:
        """Pathologists' own phrases, alone or joined."""
        random, phrases = self._random, self._phrases
        if self._chance(0.4):
            return "\n".join(random.choices(phrases.autopsy_notes, k=random.choice([1, 1, 2, 5]))), NO_TUMOUR
        row = random.choice(phrases.signed_out)
        lines = [row["text"], *random.choices(phrases.real_benign, k=random.choice([0, 0, 1, 3, 6]))]
        random.shuffle(lines)
        return "\n".join(lines), {
            task: row[task] for task in ("reportable", "histology", "behavior") if row[task]
        }

    def aside(self) -> tuple[str, Labels]:
        """What reports print besides a diagnosis. Alone or under a specimen line, it is no cancer."""
        random = self._random
        lines = random.choices(self._phrases.tcga_benign, k=random.choice([1, 1, 1, 2, 3, 6]))
        if self._chance(0.65):
            return random.choice([" ", "\n"]).join(lines), NO_TUMOUR
        specimen = self._specimens.benign()
        return self._diagnosis(
            [replace(specimen, findings=specimen.findings + lines)], False
        ), specimen.labels

    def restyled(self, text: str) -> str:
        """As another laboratory, or a hurried typist, would have it."""
        random = self._random
        if self._chance(0.15):
            text = re.sub(
                r"[A-Za-z]{6,}+(?!:|\n| diag| desc| hist)",
                lambda word: self._misspelt(word[0]) if self._chance(0.1) else word[0],
                text,
            )
        if self._chance(0.3):
            swaps = random.choice(
                [{"I": "1", "II": "2", "III": "3", "IV": "4"}, {"1": "I", "2": "II", "3": "III", "4": "IV"}]
            )
            text = re.sub(r"(?<=[Gg]rade )\w+", lambda grade: swaps.get(grade[0], grade[0]), text)
        if self._chance(0.14):
            short = {
                word: random.choice(each.split()) for word, each in _SHORT_FORMS.items() if self._chance(0.6)
            }
            text = re.sub(r"\w+", lambda word: short.get(word[0].lower(), word[0]), text)
        if self._chance(0.1):
            text = re.sub(r"(.{60,}?) ", "\\1\n", text)
        elif self._chance(0.12):
            text = " ".join(text.split())
        return text.upper() if self._chance(0.15) else text

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _misspelt(self, word: str) -> str:
        for _ in range(self._random.choice([1, 1, 2])):
            at = self._random.randrange(1, len(word) - 1)
            changed = ("", word[at] * 2, self._random.choice("aeioulnrst"))
            word = word[:at] + self._random.choice(changed) + word[at + 1 :]
        return word

    def _other_part(self, main: Specimen) -> Specimen:
        site = self._random.choice([main.site, main.site, main.site, "C77", ""])
        diagnosis = (
            self._specimens.findings.diagnosis_at(main.site, "0")
            if main.is_reportable and self._chance(0.15)
            else None
        )
        if diagnosis and not (part := self._specimens.tumour(diagnosis)).is_reportable:
            return part
        return self._specimens.benign(site)

    def _diagnosis(self, parts: list[Specimen], with_details: bool) -> str:
        random = self._random
        line, bullet = random.choice(TEMPLATES["specimen_lines"]), random.choice(_BULLETS)
        numbering = random.choice(_NUMBERINGS) if len(parts) > 1 or self._chance(0.15) else ""
        texts = []
        for number, part in enumerate(parts, start=1):
            findings = [
                _capitalised(each).rstrip(".") for each in part.findings + part.details * with_details
            ]
            if self._chance(0.08):
                findings.append(random.choice(self._phrases.tcga_neutral).rstrip("."))
            if bullet == "numbers":
                findings = [f"{count}. {each}" for count, each in enumerate(findings, start=1)]
            texts.append(
                numbering.format(number=number, letter=chr(ord("A") + number - 1))
                + _capitalised(line.format(place_text(part.place, part.side), part.procedure))
                + ("\n" if bullet == "numbers" else bullet).join(findings)
                + "."
            )
        return random.choice(["\n", "\n\n", " "]).join(texts)

    def _history(self, main: Specimen) -> list[str]:
        random, specimens = self._random, self._specimens
        if main.history is not None:
            return [_capitalised(main.history)]
        sentences = [self._phrases.phrase(main.site, "history", random)]
        if self._chance(0.35):
            sentences.append(
                _capitalised(
                    random.choice(TEMPLATES["asked"]).format(specimens.findings.cancer_name(main.site))
                )
            )
        if self._chance(0.3):
            past = specimens.common_cancer()
            place = place_text(past.place, past.side).split(",")[0].lower()
            name = f"{place} {specimens.findings.cancer_name(past.site)}"
            sentences.insert(0, _capitalised(random.choice(TEMPLATES["past"]).format(name)))
        return [*sentences, self._expected(main)] if self._chance(0.2) else sentences

    def _expected(self, main: Specimen) -> str:
        """What the clinicians thought, which the diagnosis overrules."""
        names = {
            self._specimens.findings.cancer_name(main.site): None for _ in range(self._random.randint(1, 2))
        }
        return self._random.choice(TEMPLATES["expected"]).format(" or ".join(names))

    def _observed(self, main: Specimen) -> str:
        if self._chance(0.2):
            return _capitalised(
                self._random.choice(TEMPLATES["compared"]).format(
                    self._specimens.findings.cancer_name(main.site)
                )
            )
        behavior = main.labels.get("behavior", "0")
        kind = {"2": "in situ", "3": "malignant"}.get(behavior, "any" if main.is_reportable else "benign")
        return self._phrases.phrase(main.labels.get("site", main.site), kind, self._random)

    def _section(self, name: str, sentences: list[str]) -> str:
        return " ".join([self._random.choice(TEMPLATES[f"{name}_heading"]), *sentences]).strip()

    def _whole(self, main: Specimen, parts: list[Specimen], diagnosis: str, is_synoptic: bool) -> str:
        random, phrases = self._random, self._phrases
        # Real sentences make some reports as long as TCGA's, so that length says nothing.
        filler = phrases.tcga_neutral if main.is_reportable else phrases.tcga_benign
        gross = [
            phrases.phrase(main.site, "gross", random),
            *random.choices(filler, k=random.choice([0, 0, 0, 2, 5, 12, 35])),
        ]
        observed = [self._observed(main) for _ in range(random.randint(1, 4))]
        if main.diagnosis and self._chance(0.3):
            observed.append(f"The findings are those of {random.choice(main.diagnosis.wordings)}.")
        if not main.is_reportable and self._chance(0.2):
            observed += random.choices(phrases.real_benign, k=2)
        body = [self._section("gross", gross)] * self._chance(0.7)
        body += [self._section("microscopic", observed)] * self._chance(0.85)
        body.insert(random.choice([0, 0, len(body)]), self._section("diagnosis", [diagnosis]))
        if is_synoptic and main.details:
            body.append(self._section("synoptic", ["\n".join(main.details)]))
        if self._chance(0.25):
            listed = "; ".join(place_text(part.place, part.side) for part in parts)
            body.insert(0, f"Specimen: {listed}.")
        if main.history is not None or self._chance(0.75):
            body.insert(random.choice([0, 0, 0, 1]), self._section("history", self._history(main)))
        body += [phrases.phrase("*", "any", random) for _ in range(random.choice([0, 0, 1, 3]))]
        return random.choice(["\n", "\n\n", "\n\n", " "]).join(body)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
