"""The phrases that speak most for a class over a cohort. They expose shortcuts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from string import punctuation
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from casescope.arrays import Ints
from casescope.display.figures import Bars, Measure
from casescope.display.result import Result
from casescope.display.tables import Cell, Table, count_cell, number_cell
from casescope.errors import InputError
from casescope.explain.contributions import Question
from casescope.model_info import Task
from casescope.progress import Resumable
from casescope.studies.changes import UNLABELLED

if TYPE_CHECKING:
    from casescope.studies.study import Study

MOST_CASES = 200
_MOST_PHRASES, _DRAWN_PHRASES = 100, 20


class ClassPhrase(NamedTuple):
    text: str
    score: float
    """Its evidence, summed over the cases."""
    cases: Ints
    wrong: Ints
    """Those of them that are labelled with another class."""


@dataclass(frozen=True, eq=False)
class ClassPhrases(Result):
    task: Task
    label: str
    cases: int
    """How many were read."""
    phrases: Sequence[ClassPhrase] = field(repr=False)
    """Strongest first."""

    @property
    def title(self) -> str:
        return f"Phrases for {self.task.describe(self.label)}"

    def table(self) -> Table:
        rows = []
        for each in self.phrases:
            caption = f"{self.task.title} {self.label}: “{each.text}”"
            score = number_cell(each.score, "{:.1f}", each.cases, caption)
            wrong = count_cell(each.wrong, f"{caption}, labelled otherwise")
            rows.append([Cell(each.text), score, count_cell(each.cases, caption), wrong])
        return Table(("Phrase", "Total\nevidence", "Cases", "Labelled\notherwise"), rows)

    def as_dict(self) -> dict[str, Any]:
        phrases = [
            {"text": each.text, "score": each.score, "cases": len(each.cases), "wrong": len(each.wrong)}
            for each in self.phrases
        ]
        return {"task": self.task.name, "label": self.label, "cases": self.cases, "phrases": phrases}

    def figure(self) -> Bars:
        shown = self.phrases[:_DRAWN_PHRASES]
        measures = [
            Measure("Total evidence", np.array([each.score for each in shown]), "{:.1f}"),
            Measure("Cases", np.array([len(each.cases) for each in shown])),
        ]
        texts, rows = [each.text for each in shown], self.table().rows
        return Bars(self.title, self.caption, "Phrase", texts, measures, cell_at=lambda row, _: rows[row][2])


def class_phrases(
    study: "Study", task_name: str, label: str, most_cases: int = MOST_CASES
) -> Resumable[ClassPhrases]:
    """Over the cases whose best label it is or, if there are more than `most_cases`, an even sample."""
    task = study.info.task(task_name)
    column, wanted = study.info.tasks.index(task), task.index(label)
    if most_cases < 1:
        raise InputError("The phrases need at least one case.")
    answered = np.flatnonzero((yield from study.outcome()).best[:, column] == wanted)
    chosen = answered[np.linspace(0, len(answered) - 1, min(len(answered), most_cases)).astype(np.intp)]
    scores: dict[str, dict[int, float]] = {}
    for done, position in enumerate(chosen.tolist()):
        case = study.read(study.members[position].case)
        for phrase in study.evidence(case, Question(task.name, label=label)).phrases:
            if phrase.score > 0:
                words = case.reports[phrase.report].text[phrase.start : phrase.end].lower().split()
                text = " ".join(words)
                by_case = scores.setdefault(text.strip(punctuation + " ") or text, {})
                by_case[position] = by_case.get(position, 0) + phrase.score
        yield done + 1, len(chosen)
    if not scores:
        cause = "No word supports" if len(chosen) else "The model gives none of these cases"
        raise InputError(f"{cause} {task.describe(label)}, so it has no phrases here.")
    is_wrong = ~np.isin(study.truth()[:, column], (UNLABELLED, wanted))
    phrases = []
    for text in sorted(scores, key=lambda text: -sum(scores[text].values()))[:_MOST_PHRASES]:
        positions = np.array(list(scores[text]))
        cases = study.cases[positions]
        phrases.append(ClassPhrase(text, sum(scores[text].values()), cases, cases[is_wrong[positions]]))
    which = f"of {len(answered):,} " * (len(chosen) < len(answered)) + f"answered {label}"
    return ClassPhrases(study.caption(len(chosen), which), task, label, len(chosen), phrases)
