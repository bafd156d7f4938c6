"""A case's findings, grouped into tumours as its reports arrive."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from casescope.cases import Report
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SIDE_TASK, SITE_TASK, SUBSITE_TASK
from casescope.oncology.codes import BEHAVIOR_TASK
from casescope.oncology.same_tumour import Sighting, likeness
from casescope.results import Answer, Answers, Finding
from casescope.structure.anatomy import NODE
from casescope.structure.headings import Kind
from casescope.text.passages import Analysis, Passage, analysis_of, organs_in, runs_in, words_of

FINDING_TASKS = (REPORTABLE_TASK, SITE_TASK, HISTOLOGY_TASK, BEHAVIOR_TASK, SIDE_TASK)


@dataclass(eq=False)
class Group:
    """One tumour."""

    sighting: Sighting
    answers: Answers
    """Of the finding that shows it best."""
    first_report: int
    passages: list[Passage]
    organs: set[str]

    @classmethod
    def of(cls, passage: Passage, answers: Answers, report: int) -> "Group":
        seen, organs = Sighting.of(passage, answers), passage.organs | organs_in(passage.finding.tokens[:12])
        return cls(seen, answers, report, [passage], set() if seen.is_secondary else organs)

    def precedence(self, site: str) -> tuple[bool, ...]:
        """Least for an invasive primary at the report's own `site`."""
        is_invasive = self.answers[BEHAVIOR_TASK].guess == "3"
        return self.sighting.is_secondary, self.sighting.site != site, not is_invasive

    def absorb(self, other: "Group", *, is_amended: bool = False) -> None:
        if is_amended or (self.sighting.is_secondary and not other.sighting.is_secondary):
            self.sighting, self.answers = other.sighting, other.answers
        self.passages += other.passages
        self.organs |= other.organs


def own_passages(report: Report) -> list[Passage]:
    return analysis_of(report).kept(report.origin.left_out)


def parts_among(passages: Sequence[Passage]) -> Sequence[Passage]:
    """A synoptic report or an addendum counts as a part only where there is nothing else."""
    return [each for each in passages if each.kind not in (Kind.SYNOPTIC, Kind.ADDENDUM)] or passages


class Grouping:
    """`coded` has the answers for each part by itself, and `answers` the case's at each report."""

    def __init__(
        self, reports: Sequence[Report], coded: Mapping[Passage, Answers], answers: Sequence[Answers]
    ) -> None:
        self._reports, self.coded = reports, dict(coded)
        self._passages = list(map(own_passages, reports))
        self.groups: list[Group] = []
        self.standing: list[Answers | None] = []
        """After each report, the first tumour's, if there is one."""
        self.exempt: set[Passage] = set()
        """Of cancers that are not reportable. Their words must not mix with those of one that is."""
        self._owners: dict[Passage, Group] = {}
        for at, each in enumerate(answers):
            self._add(at, analysis_of(reports[at]), each)
            self.standing.append(self.groups[0].answers if self.groups else None)
        self._owners_by_report = [set(map(self._owners.get, own)) for own in self._passages]

    def left_out(
        self, group: Group, *, unrelated_too: bool = False, only_findings: bool = False
    ) -> tuple[tuple[int, ...], ...]:
        """For each report, the starts of other tumours' passages."""

        def is_kept(passage: Passage) -> bool:
            if only_findings:
                return passage in group.passages
            owner = self._owners.get(passage)
            return owner is group or not (unrelated_too or owner in self.groups or passage in self.exempt)

        return tuple(
            (*report.origin.left_out, *(each.part.start for each in passages if not is_kept(each)))
            for report, passages in zip(self._reports, self._passages, strict=True)
        )

    def reports_of(self, group: Group) -> tuple[int, ...]:
        return tuple(at for at, owners in enumerate(self._owners_by_report) if group in owners)

    def findings(self, sites: Sequence[str]) -> Iterator[Finding]:
        """`sites` are the tumours'. A metastasis takes its primary's."""
        numbers = {each: number for number, group in enumerate(self.groups, 1) for each in group.passages}
        for at, passages in enumerate(self._passages):
            parts, text = parts_among(passages), analysis_of(self._reports[at]).outline.text
            shown = {None, *map(numbers.get, parts)}
            for each in passages:
                part, number = each.part, numbers.get(each)
                if each not in parts and number in shown:
                    continue
                shown.add(number)
                labels = {
                    task: self.coded[each][task].label for task in FINDING_TASKS if task in self.coded[each]
                }
                if number is not None:
                    labels[SITE_TASK] = sites[number - 1]
                elif labels[REPORTABLE_TASK] == "yes":
                    labels = dict.fromkeys(labels, "") | {REPORTABLE_TASK: "no"}
                specimen = " ".join(text[slice(*part.specimen)].split())
                yield Finding(at, part.label, specimen, part.start, part.end, labels, each.is_spread, number)

    def _add(self, at: int, analysis: Analysis, answers: Answers) -> None:
        whole = answers if len(self._reports) == 1 else _in_isolation(answers)
        new = self._groups_of_a_report(at, analysis, whole)
        if self.groups and analysis.is_amendment:
            if answers[REPORTABLE_TASK].guess == "no" and not new:
                named = organs_in(words_of(runs_in(self._passages[at])))
                self.groups.remove(max(reversed(self.groups), key=lambda each: bool(named & each.organs)))
            elif len(new) == 1 and (amended := self._amended(new[0], at)):
                amended.absorb(new[0], is_amended=not new[0].sighting.is_secondary)
                new = [amended]
        shown = [_joined(each, self.groups, in_one_report=False) for each in new]
        for each, group in zip(new, shown, strict=True):
            self._owners |= dict.fromkeys(each.passages, group)
        self._share_out(self._passages[at], shown)

    def _groups_of_a_report(self, at: int, analysis: Analysis, whole: Answers) -> list[Group]:
        coded, is_reportable = self.coded, whole[REPORTABLE_TASK].label == "yes"
        passages = [each for each in self._passages[at] if each in coded]
        has_addendum = any(each.kind == Kind.ADDENDUM for each in analysis.passages)
        if not is_reportable and has_addendum and analysis.is_amendment:
            return []
        # With no specimen of its own, "carcinoma at the margin" may be of a skin cancer that is exempt.
        found = [
            each
            for each in passages
            if coded[each][REPORTABLE_TASK].label == "yes" and (is_reportable or each.specimen.tokens)
            if each.names_a_growth
            if each.tumour_at is not None or is_reportable or coded[each][REPORTABLE_TASK].probability > 0.9
            if each.tumour_at is not None or not self.groups or each.specimen.tokens
        ]
        if is_reportable and not found and analysis.names_a_growth:  # It took the whole report to see it.
            found = [each for each in passages if each.tumour_at is not None or not self.groups][:1]
            coded |= dict.fromkeys(found, whole)
        main = whole[SITE_TASK].label
        apart = [Group.of(each, coded[each], at) for each in found]
        groups: list[Group] = []
        for new in sorted(apart, key=lambda each: each.precedence(main)):
            _joined(new, groups, in_one_report=True)
        is_mixed = any(_is_exempt(each, coded[each]) for each in passages)
        if len(groups) == 1 and is_reportable and groups[0].sighting.site and not is_mixed:
            [group] = groups
            better = whole.keys() & {SITE_TASK, SUBSITE_TASK, HISTOLOGY_TASK}
            group.answers = {**group.answers, **{task: whole[task] for task in better}}
            group.sighting = Sighting.of(group.passages[0], group.answers)
        return groups

    def _amended(self, new: Group, at: int) -> Group | None:
        """The tumour of the same organ, or else of the report before."""
        organ = new.sighting.organ
        same = [each for each in self.groups if each.sighting.organ == organ or each.organs & new.organs]
        before = set(map(self._owners.get, self._passages[at - 1]))
        latest = [each for each in self.groups if each in before and not new.organs]
        return next(reversed(same or latest), None)

    def _share_out(self, passages: Sequence[Passage], shown: Sequence[Group]) -> None:
        """Margins, nodes, forms and addenda go with the tumour of their organ, or else the one before."""
        latest = next(iter(shown), None) or next(reversed(self._owners.values()), None)
        for each in passages:
            if each in self._owners:
                latest = self._owners[each]
                continue
            if (answers := self.coded.get(each)) and each.organs and _is_exempt(each, answers):
                self.exempt.add(each)
                continue
            organs = (each.organs or organs_in(each.finding.tokens[:12])) - {NODE}
            near = [group for group in shown or self.groups if organs & group.organs or not organs]
            same_side = [group for group in near if {each.side, group.sighting.side} != {"left", "right"}]
            choices = same_side or (near if shown else [])
            owner = latest if latest in choices or (shown and not choices) else next(reversed(choices), None)
            if owner is not None:
                self._owners[each] = owner


def _joined(new: Group, groups: list[Group], *, in_one_report: bool) -> Group:
    if new in groups:
        return new
    scores = [likeness(new.sighting, each.sighting, in_one_report=in_one_report) for each in groups]
    if not any(scores):
        groups.append(new)
        return new
    best = groups[scores.index(max(scores))]
    best.absorb(new)
    return best


def _in_isolation(answers: Answers) -> Answers:
    return {
        task: Answer(each.isolated_label or "", each.isolated_probability or 0)
        for task, each in answers.items()
    }


def _is_exempt(passage: Passage, answers: Answers) -> bool:
    is_cleared = answers[REPORTABLE_TASK].label == "no"
    return passage.tumour_at is not None and is_cleared and answers[BEHAVIOR_TASK].guess in "23"
