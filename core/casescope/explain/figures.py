"""One case's figures, for the window, the commands and Python alike. Importing this does not import torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from casescope.arrays import Floats
from casescope.cases import Case
from casescope.display.figures import ATTENTION_SCALE, Lines, Matrix, Panels, Scale, Series, ShadedWords
from casescope.errors import InputError
from casescope.explain.contributions import Question, contributions
from casescope.oncology.timeline import report_name
from casescope.results import Prediction, WordEvidence, WordScores

View = Literal["attention", "scores", "difference"]
VIEWS: tuple[View, ...] = get_args(View)
_LINES = 3
_MOST_NAMED = 40


def head_name(head: int | None) -> str:
    return "Mean" if head is None else f"Head {head + 1}"


def report_names(case: Case, numbers: Sequence[int] = ()) -> list[str]:
    """Such as "2 Lung lobectomy". `numbers`, from 0, are the reports' places before a what-if."""
    is_named = len(case.reports) <= _MOST_NAMED  # Reading a long case's for their names would take too long.
    return [
        f"{at + 1} {report_name(report) if is_named else report.title}".strip()
        for at, report in zip(numbers or range(len(case.reports)), case.reports, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class CaseFigures:
    prediction: Prediction
    caption: str
    names: Sequence[str]
    notes: Sequence[str] = ()
    baseline: Prediction | None = None
    """What a difference is from: the case without its what-if, or another model's prediction."""
    places: Sequence[int] = ()
    """Each report's in the baseline, if they have moved. An added one's lies past its end."""

    def map(self, view: View = "attention", head: int | None = None) -> Matrix:
        heads = len(self.prediction.attention)
        if view not in VIEWS or head not in (None, *range(heads)):
            raise InputError(f"The views are {', '.join(VIEWS)}, and the model has {heads} heads.")
        which = f"mean of {heads} heads" if head is None else f"head {head + 1}"
        values = _of_head(self.prediction.scores if view == "scores" else self.prediction.attention, head)
        if view == "attention":
            return self._matrix(f"Attention, {which}", values, ATTENTION_SCALE)
        if view == "scores":
            return self._matrix(f"Scores before the softmax, {which}", values, Scale("Score"), 1)
        if (baseline := self.baseline) is None:
            raise InputError("A difference needs a what-if, or a second model.")
        if head is not None and len(baseline.attention) != heads:
            raise InputError("The models have different heads, so only their means can be compared.")
        places = np.minimum(self.places or range(len(values)), len(baseline.answers))
        before = np.pad(_of_head(baseline.attention, head), (0, 1))[np.ix_(places, places)]
        was_masked = np.pad(baseline.masked, (0, 1), constant_values=True)[np.ix_(places, places)]
        change = np.where(self.prediction.masked & was_masked, np.nan, values - before)
        is_what_if = baseline.model is self.prediction.model
        less = "what-if less original" if is_what_if else f"less {baseline.model.name}"
        figure = self._matrix(f"Attention, {which}: {less}", values, ATTENTION_SCALE)
        return replace(figure, values=change, scale=Scale.around_zero("Difference", change, 0.1))

    def heads(self, view: View = "attention") -> Panels:
        maps = {
            head_name(head): self.map(view, head) for head in (None, *range(len(self.prediction.attention)))
        }
        scale = max((each.scale for each in maps.values()), key=lambda each: each.high)
        panels = {name: replace(each, scale=scale) for name, each in maps.items()}
        return Panels(f"{scale.title}, all heads", self.caption, panels)

    def how_to_read(self, view: View, head: int | None) -> str:
        if view != "attention":
            of_scores = "The softmax turns each row into its attention."
            return of_scores if view == "scores" else "Blue gained, orange lost."
        is_whole = np.allclose(_of_head(self.prediction.attention, head).sum(axis=1), 1, atol=1e-3)
        return (
            "Each row adds up to 1." if is_whole else "What is muted or blocked leaves some rows short of 1."
        )

    def contribution(self, question: Question, head: int | None = None, *, by_head: bool = False) -> Matrix:
        """Of each report to each, or `by_head` to the question's report."""
        heads, count, _ = self.prediction.attention.shape
        if head not in (None, *range(heads)) or not -count <= question.report < count:
            raise InputError(f"The model has {heads} heads and the case {count} report(s), counted from 0.")
        label, at = self._label(question), question.report
        split = contributions(self.prediction, question.task, label, question.against)
        title = (
            f"Contribution to {label}{f' over {question.against}' * bool(question.against)} "
            f"(bias {split.bias[at]:+.2f})"
        )
        figure = self._matrix(
            title, split.by_report if head is None else split.by_head[head], Scale("Logit"), 0.1
        )
        if not by_head:
            return replace(figure, column_title="From report")
        values = np.where(self.prediction.masked[at], np.nan, split.by_head[:, at])
        names, scale = [str(each + 1) for each in range(heads)], Scale.around_zero("Logit", values, 0.1)
        return Matrix(title, self.caption, values, "Head", names, "From report", figure.column_labels, scale)

    def course(self, question: Question) -> Lines:
        task = self.prediction.model.task(question.task)
        probabilities = self.prediction.probabilities(task.name)
        highest = [task.labels[at] for at in np.argsort(-probabilities.max(axis=0), kind="stable")[:_LINES]]
        shown = list(dict.fromkeys(filter(None, [self._label(question), question.against, *highest])))[
            :_LINES
        ]
        series = [Series(each, probabilities[:, task.index(each)]) for each in shown]
        title = f"{task.title}, report by report"
        return Lines(title, self.caption, series, "Report", "Probability", self.names, value_range=(0, 1))

    def _label(self, question: Question) -> str:
        task = self.prediction.model.task(question.task)
        return question.label or self.prediction.answers[question.report][task.name].guess

    def _matrix(self, title: str, values: Floats, scale: Scale, least: float = 0) -> Matrix:
        """With `least`, the values have a sign."""
        values = np.where(self.prediction.masked, np.nan, values)
        numbers = [each.split()[0] for each in self.names]
        scale = Scale.around_zero(scale.title, values, least) if least else scale
        return Matrix(
            title, self.caption, values, "Report", self.names, "Attends to", numbers, scale, None, self.notes
        )


def evidence_figure(
    prediction: Prediction, case: Case, evidence: WordEvidence, report: int, limit: float | None = None
) -> ShadedWords:
    """`limit` is the score that shades fully. Give two figures the same to put them on one scale."""
    count, task = len(case.reports), prediction.model.task(evidence.task)
    if not -count <= report < count or (words := evidence.reports[report]) is None:
        raise InputError(f"Case {case.id} has no such report, or the answer does not see it.")
    title = f"{task.title}: evidence for {task.describe(evidence.label)}"
    caption = f"{case.id}, report {report % count + 1} of {count}, by {prediction.model.name}"
    return _shaded(title, caption, case.reports[report].text, words, limit or evidence.full_shade, "against")


def word_attention_figure(caption: str, text: str, words: WordScores) -> ShadedWords:
    return _shaded(
        "The encoder's attention", caption, text, words, float(words.scores.max(initial=1e-9)), None
    )


def _shaded(
    title: str, caption: str, text: str, words: WordScores, limit: float, negative: str | None
) -> ShadedWords:
    meanings = "for" if negative else "attention", negative
    return ShadedWords(
        title, caption, text, words.spans, words.scores, limit, meanings, words.unknown, words.unread_from
    )


def _of_head(maps: Floats, head: int | None) -> Floats:
    found: Floats = maps.mean(axis=0) if head is None else maps[head]
    return found
