"""Composed cases: single reports, and the sequences of reports that occur in practice."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random

from casescope.cases import Case, Report
from scripts.default_model.coding import NOT_STATED, STAGING_TASKS, Labels, Tumour, stated_grade
from scripts.default_model.phrasebook import Phrasebook
from scripts.default_model.reports import Reports
from scripts.default_model.specimens import NO_TUMOUR, Specimen, Specimens
from scripts.default_model.staging import describe_nodes
from scripts.default_model.terms import TEMPLATES, Terms

Story = list[tuple[str, Labels]]
"""Each report's text, and the case's labels once it has arrived."""


class Composer:
    def __init__(self, terms: Terms, phrases: Phrasebook, random: Random) -> None:
        self._phrases, self._random = phrases, random
        self._specimens = Specimens(terms, phrases, random)
        self._reports = Reports(self._specimens, phrases, random)

    def cases(self, count: int) -> Iterator[Case]:
        specimens, reports = self._specimens, self._reports
        stories: dict[Callable[[], Story], float] = {
            lambda: [self._told(specimens.tumour(specimens.findings.any_diagnosis()), 0.15)]: 25,
            lambda: [self._told(specimens.common_cancer())]: 6,
            lambda: [self._told(specimens.exempt())]: 3.5,
            self._written: 11,
            lambda: [self._told(specimens.reportable_by_place(), 0.1)]: 2,
            lambda: [self._told(specimens.unsure(), 0.1)]: 1,
            lambda: [self._told(specimens.cured())]: 0.4,
            lambda: [reports.bare()]: 17,
            lambda: [self._told(specimens.benign(), 0.45)]: 16,
            lambda: [reports.real()]: 4,
            lambda: [reports.aside()]: 9,
            lambda: [self._told(specimens.at_any_place(), 0.1)]: 7,
            lambda: [self._told(specimens.resected(), 0.5)]: 8,
            lambda: [self._told(specimens.metastasis())]: 7,
            self._work_up: 5,
            self._staged_in_steps: 4,
            self._amended: 3,
            self._refined: 0.5,
            self._all_benign: 0.5,
        }
        for number, tell in enumerate(self._random.choices(list(stories), list(stories.values()), k=count)):
            told = (
                Report(str(at), reports.restyled(text), labels=labels)
                for at, (text, labels) in enumerate(tell())
            )
            yield Case(f"composed-{number}", tuple(told), "train")

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _told(self, specimen: Specimen, whole_share: float = 0.3) -> tuple[str, Labels]:
        return self._reports.of(specimen, self._chance(whole_share)), specimen.labels

    def _written(self) -> Story:
        """A case that was written whole, at times with lines that change nothing."""
        story: Story = []
        for row in self._random.choice(self._phrases.written_cases):
            text, code = row["text"].replace("\\n", "\n"), row["morphology"]
            labels = NO_TUMOUR if row["reportable"] == "no" else {"reportable": "yes"}
            if code:
                tumour = Tumour(
                    code[:4], code[5], row["subsite"], row["laterality"] or "", stated_grade(text)
                )
                # These have no labels for the stage, so only a biopsy's lack of one is known.
                is_resection = re.search(r"ectomy|resect|excis|stage|\bp?T\d", text, re.IGNORECASE)
                unknown = (*STAGING_TASKS, "grade") if story else STAGING_TASKS if is_resection else ()
                labels = {task: label for task, label in tumour.labels().items() if task not in unknown}
                labels["reportable"] = row["reportable"]
            extra = self._random.choices(self._phrases.tcga_neutral, k=self._random.choice([0, 0, 0, 1, 2]))
            story.append(("\n".join([text, *extra]), labels))
        return story

    def _addendum(self, site: str, kind: str = "addendum") -> str:
        return f"{self._random.choice(TEMPLATES['addenda'])} {self._phrases.phrase(site, kind, self._random)}"

    def _all_benign(self) -> Story:
        first = self._specimens.benign()
        later = (
            self._addendum(first.site, "benign")
            if self._chance(0.5)
            else self._told(self._specimens.benign())[0]
        )
        return [self._told(first), (later, NO_TUMOUR)]

    def _work_up(self) -> Story:
        """Perhaps a benign or in situ biopsy first; the cancer; then what follows a cancer."""
        specimens, cancer = self._specimens, self._specimens.common_cancer()
        story: Story = []
        if self._chance(0.45):
            story.append(self._told(specimens.benign(cancer.site if self._chance(0.8) else "")))
        in_situ = (
            specimens.findings.diagnosis_at(cancer.site, "2") if cancer.labels["behavior"] == "3" else None
        )
        if in_situ and self._chance(0.25):
            story.append(self._told(specimens.tumour(in_situ, cancer.place, cancer.side, is_resection=False)))
        story.append(self._told(cancer))
        return self._followed_up(
            story, cancer, self._random.choice([0, 1, 2] if len(story) > 1 else [1, 1, 2, 3])
        )

    def _staged_in_steps(self) -> Story:
        """A biopsy, the resection, and its lymph nodes in a report of their own."""
        resection = self._specimens.resected()
        assert resection.diagnosis is not None
        biopsy = self._specimens.tumour(
            resection.diagnosis, resection.place, resection.side, is_resection=False
        )
        story = [self._told(biopsy, 0.5)]
        for _ in range(4):
            text, labels = self._resection(biopsy, story[0][1])
            nodes, staged = describe_nodes(labels, self._random)
            if nodes:
                break
        story.append((text, labels))
        if nodes:
            labels = {task: label for task, label in (labels | staged).items() if label}
            story.append((f"{self._random.choice(TEMPLATES['node_specimens'])} {nodes}.", labels))
        return self._followed_up(story[self._chance(0.4) :], resection, self._random.choice([0, 1]))

    def _resection(self, biopsy: Specimen, known: Labels) -> tuple[str, Labels]:
        """It often names only the organ. What the biopsy said of the subsite and the grade then stands."""
        assert biopsy.diagnosis is not None
        found = self._specimens.tumour(biopsy.diagnosis, biopsy.place, biopsy.side, is_resection=True)
        text, labels = self._told(self._specimens.in_whole_organ(found) if self._chance(0.5) else found)
        keeps_grade = labels.get("grade") == NOT_STATED and "grade" in known
        return text, labels | {"grade": known["grade"]} if keeps_grade else labels

    def _followed_up(self, story: Story, cancer: Specimen, count: int) -> Story:
        specimens = self._specimens
        is_resected = bool(cancer.details) or cancer.labels.get("pathologic_t", NOT_STATED) != NOT_STATED
        events = {
            "addendum": 4,
            "clear": 3,
            "resection": 3,
            "benign": 1,
            "exempt": 0.5,
            "spread": 1,
            "left out": 1,
        }
        for event in self._random.choices(list(events), list(events.values()), k=count):
            labels = story[-1][1]
            if event == "addendum":
                text = self._addendum(cancer.site, "addendum" if cancer.is_reportable else "benign")
            elif event == "left out":  # All its parts show another tumour.
                text = ""
            elif event == "resection" and cancer.diagnosis and not is_resected:
                (text, labels), is_resected = self._resection(cancer, labels), True
            elif event == "spread" and cancer.is_reportable and labels.get("behavior") == "3":
                text = self._random.choice(TEMPLATES["spread"]).format(self._name(cancer))
            elif (
                event == "exempt" and not (other := specimens.exempt()).is_reportable and cancer.is_reportable
            ):
                text, _ = self._told(other)
            else:
                text, _ = self._told(specimens.cleared(cancer) if event == "clear" else specimens.benign())
            story.append((text, labels))
        return story

    def _amended(self) -> Story:
        random, specimens = self._random, self._specimens
        first = specimens.common_cancer(is_resection=False)
        other = specimens.findings.diagnosis_at(first.site, random.choice(["3", "3", "2", "0"]))
        if other and self._chance(0.65):
            second = specimens.tumour(other, first.place, first.side, is_resection=False)
        else:
            second = replace(specimens.benign(first.site), place=first.place, side=first.side)
        if not second.is_reportable and self._chance(0.25):
            first, second = second, first
        old, new = (self._name(each) for each in (first, second))
        reason = random.choice(TEMPLATES["withdrawn"]).format(old, new)
        # An hour of the clock would be another quadrant on the other side.
        can_swap = first.labels.get("laterality") in ("left", "right") and not re.search(
            r"\d", first.place.wording
        )
        if can_swap and "{side}" in first.place.wording and self._chance(0.35):
            side = "left" if first.side == "right" else "right"
            second = replace(first, side=side, labels=first.labels | {"laterality": side})
            reason, new = random.choice(TEMPLATES["side_corrected"]).format(first.side, side), ""
        is_restated = self._chance(0.6)
        body = (
            self._reports.of(second, is_whole=False)
            if is_restated
            else new and random.choice(TEMPLATES["restated"]).format(new)
        )
        text = " ".join([random.choice(TEMPLATES["amended"]), *random.sample([reason, body], 2)])
        if is_restated and self._chance(0.3):
            return [(text, second.labels)]
        labels = (
            second.labels
            if is_restated
            else {task: label for task, label in second.labels.items() if task != "grade"}
        )
        story = self._followed_up([self._told(first)], first, self._chance(0.15) * first.is_reportable)
        return self._followed_up([*story, (text, labels)], second, random.choice([0, 0, 1]))

    def _name(self, specimen: Specimen) -> str:
        return (
            self._random.choice(specimen.diagnosis.wordings) if specimen.diagnosis else specimen.findings[0]
        ).lower()

    def _refined(self) -> Story:
        """An addendum names the tumour that the first report left open."""
        cancer = self._specimens.common_cancer("3", is_resection=False)
        wording = self._random.choice(TEMPLATES["unclassified"])
        labels = {task: label for task, label in cancer.labels.items() if task != "grade"}
        early = {task: label for task, label in labels.items() if task != "cancer_type"} | {
            "histology": "8000"
        }
        refined = self._random.choice(TEMPLATES["refined"]).format(self._name(cancer))
        addendum = f"{self._random.choice(TEMPLATES['addenda'])} {refined}"
        return [
            self._told(replace(cancer, findings=[wording], labels=early, diagnosis=None)),
            (addendum, labels),
        ]
