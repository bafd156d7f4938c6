"""Is attention an explanation? It and the contributions, beside the effect of leaving each report out."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from casescope.arrays import Bools, Estimate, Floats, Ints
from casescope.display.figures import Bars, Measure, bars_as_table
from casescope.display.result import Result
from casescope.display.tables import Cell, Table, count_cell, estimate_cell, interval_json, number_cell
from casescope.errors import InputError
from casescope.metrics.paired import mean_correlation, rank_correlation
from casescope.model_info import Task
from casescope.progress import Resumable

if TYPE_CHECKING:
    from casescope.scoring.reruns import Reruns
    from casescope.studies.study import Study

# Beyond these, float32 noise would rank reports that have no effect.
_EFFECT_DECIMALS = 4
_DRAWN_REPORTS = 12
_CORRELATIONS = {
    "attention": "Attention",
    "attention_with_size": "Attention, with\nthe effect's size",
    "contribution": "Contribution",
}


class _Measured(NamedTuple):
    """Of one task at the last report. `classes` is [case]; the rest are [case, report]."""

    classes: Ints
    attention: Floats
    contribution: Floats
    effect: Floats

    def correlations(self) -> Floats:
        """[case, measure], in the order of `_CORRELATIONS`."""
        effect = self.effect
        pairs = (self.attention, effect), (self.attention, abs(effect)), (self.contribution, effect)
        return np.stack([rank_correlation(*pair) for pair in pairs], axis=1)

    def picks_the_top(self) -> Bools:
        """[case, 2]: attention, and contribution, is largest at the report whose effect is."""
        picks = np.stack([self.attention.argmax(axis=1), self.contribution.argmax(axis=1)], axis=1)
        hits: Bools = picks == self.effect.argmax(axis=1)[:, None]
        return hits


@dataclass(frozen=True, eq=False)
class CaseLeaveOut(Result):
    """The arrays are [report]."""

    case_id: str
    task: Task
    label: str
    attention: Floats = field(repr=False)
    """The last report's, as the mean of the heads."""
    contribution: Floats = field(repr=False)
    effect: Floats = field(repr=False)
    """The fall in the label's log-odds when the report is left out."""
    correlations: Mapping[str, float | None]

    def table(self) -> Table:
        return bars_as_table(self._bars(np.arange(len(self.effect))))

    def remarks(self) -> list[str]:
        attention, _, contribution = (
            "undefined" if each is None else f"{each:+.2f}" for each in self.correlations.values()
        )
        return [f"Rank correlation with the effect: attention {attention}, contribution {contribution}."]

    def as_dict(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("attention", "contribution", "effect")}
        about = {"case_id": self.case_id, "task": self.task.name, "label": self.label}
        return about | arrays | {"rank_correlation": dict(self.correlations)}

    def figure(self, names: Sequence[str] = ()) -> Bars:
        """Of a long case, only the reports with the largest effects."""
        return self._bars(np.sort(np.argsort(-np.abs(self.effect), kind="stable")[:_DRAWN_REPORTS]), names)

    def _bars(self, reports: Ints, names: Sequence[str] = ()) -> Bars:
        which = "each report does" if len(reports) == len(self.effect) else "the reports that matter most do"
        return Bars(
            f"{self.task.title}: what {which} for {self.task.describe(self.label)}",
            self.caption,
            "Report",
            [names[at] if names else f"Report {at + 1}" for at in reports.tolist()],
            [
                Measure("Attention", self.attention[reports], "{:.2f}"),
                Measure("Contribution to the logit", self.contribution[reports], "{:+.2f}"),
                Measure("Log-odds lost without it", self.effect[reports], "{:+.2f}"),
            ],
        )


@dataclass(frozen=True, eq=False)
class CohortLeaveOut(Result):
    tasks: tuple[Task, ...] = field(repr=False)
    cases: Ints = field(repr=False)
    """Those of several reports."""
    correlations: Floats = field(repr=False)
    """[task, case, measure], NaN where undefined."""
    picks_the_top: Bools = field(repr=False)
    """[task, case, 2]."""
    chance: float
    """How often a random pick is the report with the largest effect."""

    def table(self) -> Table:
        rows = []
        for task, correlations, picks in zip(self.tasks, self.correlations, self.picks_the_top, strict=True):
            row = [Cell(task.title), count_cell(self.cases, "Cases of several reports")]
            for name, values in zip(("attention", "attention", "contribution"), correlations.T, strict=True):
                mean, caption = mean_correlation(values), f"{task.title}: {name} does not follow the effect"
                row.append(estimate_cell(mean, "{:+.2f}", self.cases[values <= 0], caption))
            for name, hits in zip(("attention", "contribution"), picks.T, strict=True):
                caption = f"{task.title}: {name} misses the report that matters most"
                row.append(number_cell(float(hits.mean()), "{:.0%}", self.cases[~hits], caption))
            rows.append(row)
        tops = "Top report\nby attention", "Top report by\ncontribution"
        return Table(("Task", "Cases", *_CORRELATIONS.values(), *tops), rows)

    def remarks(self) -> list[str]:
        return [
            "Each correlation is Spearman's, with the effect of leaving a report out: the mean over the "
            "cases, with its 95% interval. “Top report” is how often the measure is largest where the effect "
            f"is; chance is {self.chance:.0%}."
        ]

    def as_dict(self) -> dict[str, Any]:
        tasks = {}
        for task, correlations, picks in zip(self.tasks, self.correlations, self.picks_the_top, strict=True):
            means = dict(zip(_CORRELATIONS, map(mean_correlation, correlations.T), strict=True))
            tasks[task.name] = {
                "rank_correlation": {name: mean and mean.value for name, mean in means.items()},
                "rank_correlation_interval": {name: interval_json(mean) for name, mean in means.items()},
                "top_report": dict(
                    zip(("attention", "contribution"), picks.mean(axis=0).tolist(), strict=True)
                ),
            }
        return {"cases": len(self.cases), "top_report_by_chance": self.chance, "tasks": tasks}

    def figure(self) -> Bars:
        undefined = Estimate(0, -1, 1)
        measures = [
            replace(
                Measure.of("", [mean_correlation(task) or undefined for task in values], "{:+.2f}"),
                title=name.replace("\n", " "),
                limit=1,
            )
            for name, values in zip(_CORRELATIONS.values(), self.correlations.transpose(2, 0, 1), strict=True)
        ]
        title = "Rank correlation with the effect of leaving a report out, and its 95% interval"
        return Bars(title, self.caption, "Task", [task.title for task in self.tasks], measures)


def case_leave_out(study: "Study", task_name: str) -> Resumable[CaseLeaveOut]:
    """Of the study's one case."""
    (member,), task = study.members, study.info.task(task_name)
    if member.report_count == 1:
        raise InputError("The case has one report, so there is none to leave out.")
    found: list[_Measured] = []

    def visit(_: Ints, reruns: "Reruns") -> Iterator[None]:
        found.extend((yield from _measure(reruns, [study.info.tasks.index(task)])))

    yield from study.walk(visit)
    label, attention, contribution, effect = (each[0] for each in found[0])
    correlations = [None if np.isnan(each) else each for each in found[0].correlations()[0].tolist()]
    caption, ranks = f"{member.id}, by {study.info.name}", dict(zip(_CORRELATIONS, correlations, strict=True))
    return CaseLeaveOut(caption, member.id, task, task.labels[label], attention, contribution, effect, ranks)


def cohort_leave_out(study: "Study") -> Resumable[CohortLeaveOut]:
    tasks, counts = study.info.tasks, np.array([member.report_count for member in study.members])
    if not (several := counts > 1).any():
        raise InputError("Every case has one report, so there is none to leave out.")
    correlations = np.zeros((len(tasks), len(counts), len(_CORRELATIONS)))
    picks = np.zeros((len(tasks), len(counts), 2), dtype=bool)

    def visit(positions: Ints, reruns: "Reruns") -> Iterator[None]:
        if reruns.reports > 1:
            for task, measured in enumerate((yield from _measure(reruns, list(range(len(tasks)))))):
                correlations[task, positions] = measured.correlations()
                picks[task, positions] = measured.picks_the_top()

    yield from study.walk(visit)
    caption = study.caption(int(several.sum()), "of several reports")
    chance = float(np.mean(1 / counts[several]))
    return CohortLeaveOut(
        caption, tasks, study.cases[several], correlations[:, several], picks[:, several], chance
    )


def _measure(reruns: "Reruns", tasks: list[int]) -> Generator[None, None, list[_Measured]]:
    """Without the last report, the answer is read at the one before it."""
    whole, reports = reruns.read(), np.arange(reruns.reports)
    classes = [each.argmax(axis=1) for each in reruns.logits(whole)]
    odds = np.zeros((len(tasks), reruns.cases, 1 + reruns.reports))
    for run in range(1 + reruns.reports):
        logits = reruns.logits(reruns.read(np.delete(reports, run - 1)) if run else whole)
        for row, task in enumerate(tasks):
            odds[row, :, run] = _log_odds(logits[task], classes[task])
        yield
    return [
        _Measured(
            classes[task],
            whole.mean_attention(),
            reruns.contributions(whole, task, classes[task]).sum(axis=1),
            (each[:, :1] - each[:, 1:]).round(_EFFECT_DECIMALS),
        )
        for task, each in zip(tasks, odds, strict=True)
    ]


def _log_odds(logits: Floats, classes: Ints) -> Floats:
    """[case]: of each case's class against the rest; 0 for a task of one class."""
    if logits.shape[1] == 1:
        return np.zeros(len(logits))
    cases, others = np.arange(len(logits)), logits.copy()
    others[cases, classes] = -np.inf
    top = others.max(axis=1)
    odds: Floats = logits[cases, classes] - top - np.log(np.exp(others - top[:, None]).sum(axis=1))
    return odds
