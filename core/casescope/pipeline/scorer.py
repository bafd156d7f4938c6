"""The stages that a case goes through: the engine, its findings and facts, and then the second opinion.

Importing this does not import torch.
"""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice, tee
from typing import TYPE_CHECKING, Any, Protocol

from casescope.cases import Case
from casescope.errors import InputError, ModelError
from casescope.explain.contributions import contributions
from casescope.model_info import AttentionRules, ModelInfo
from casescope.oncology.codes import CodeBook
from casescope.oncology.second_opinion import SecondReader, default_reader
from casescope.oncology.stated import describe, without_model
from casescope.progress import Progress, no_progress
from casescope.results import CaseResult, Prediction
from casescope.scoring.by_part import ByPart, read_by_part, with_findings

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine

NO_FINDINGS = "This model reads each report as a whole, so it has no findings. The default model has."
_LEAST_CHARGED = 200
_CHARACTERS_OF_A_WORD = 5
# A GPU computes one batch while the next is prepared, and that starts anew with each chunk.
_GPU_BATCHES_IN_A_CHUNK = 8
_FIRST_TIMED_CHUNK = 10_000.0


@dataclass(frozen=True)
class Stages:
    """What is done after the engine."""

    second_opinions: bool = True
    codes: CodeBook = field(default_factory=CodeBook)
    """Second opinions also go by the names in these lists."""
    explains: bool = False
    rules: AttentionRules | None = None
    """Of a what-if, for `results`."""
    in_full: bool = True
    """With every finding and fact, and not only those that the answers need."""

    @cached_property
    def second_reader(self) -> SecondReader:
        return SecondReader(self.codes) if self.codes.terms else default_reader()


@dataclass(frozen=True)
class Scorer:
    """Use it from one thread at a time."""

    engine: "Engine"
    stages: Stages = field(default_factory=Stages)

    @property
    def info(self) -> ModelInfo:
        return self.engine.info

    @property
    def chunk_characters(self) -> int:
        batches = 1 if self.engine.device.name == "cpu" else _GPU_BATCHES_IN_A_CHUNK
        return batches * _CHARACTERS_OF_A_WORD * self.engine.batch_length

    def predict(
        self, case: Case, rules: AttentionRules | None = None, progress: Progress = no_progress
    ) -> Prediction:
        if not self._reads_by_part(case):
            return self._finished(case, self.engine.predict(case, rules, progress))
        [read] = read_by_part(
            self.engine, [case], [self.engine.predict(case, None, progress)], self.stages.in_full
        )
        if self.engine.checked(rules) == self.info.rules:
            return self._described(read)
        return self._described(read, self.engine.predict(read.case, rules, progress))

    def predict_all(self, cases: Iterable[Case]) -> Iterator[Prediction]:
        cases, waiting = tee(cases)
        for predictions in self.engine.predict_batches(cases):
            batch = list(islice(waiting, len(predictions)))
            if self._reads_by_part(batch[0]):
                yield from map(
                    self._described, read_by_part(self.engine, batch, predictions, self.stages.in_full)
                )
            else:
                yield from map(self._finished, batch, predictions)

    def results(self, cases: Sequence[Case]) -> list[CaseResult]:
        """A refused case does not stop the others."""
        try:
            return list(map(self._result, cases, self.predict_all(cases)))
        except (InputError, ModelError) as error:
            if len(cases) == 1:
                return [CaseResult(cases[0].id, _report_ids(cases[0]), refusal=str(error))]
        half = len(cases) // 2
        return self.results(cases[:half]) + self.results(cases[half:])

    def _reads_by_part(self, case: Case) -> bool:
        return self.info.reads_by_part and self.info.reads_text_of(case)

    def _described(self, read: ByPart, what_if: Prediction | None = None) -> Prediction:
        prediction = what_if or with_findings(self.engine, read)
        answers, tumours = describe(read.case, read.grouping, prediction.answers, in_full=self.stages.in_full)
        return self._with_opinions(read.case, replace(prediction, answers=answers, tumours=tumours))

    def _finished(self, case: Case, prediction: Prediction) -> Prediction:
        if self.stages.in_full:
            prediction = replace(prediction, tumours=without_model(case))
        return self._with_opinions(case, prediction)

    def _with_opinions(self, case: Case, prediction: Prediction) -> Prediction:
        if not self.stages.second_opinions:
            return prediction
        opinions = self.stages.second_reader.opinions(case.reports, prediction.answers)
        firsts = prediction.second_opinions or [()] * len(opinions)
        both = tuple(first or each for first, each in zip(firsts, opinions, strict=True))
        return replace(prediction, second_opinions=both)

    def _result(self, case: Case, prediction: Prediction) -> CaseResult:
        if self.stages.rules:
            prediction = self.predict(case, self.stages.rules)
        result = prediction.result(_report_ids(case))
        if self.stages.explains:
            return replace(result, explanation=json.dumps(_explanation(case, prediction)))
        return result


def _report_ids(case: Case) -> list[str]:
    return [report.id for report in case.reports]


def _explanation(case: Case, prediction: Prediction) -> dict[str, Any]:
    splits = {task: contributions(prediction, task) for task in prediction.logits}
    record = {
        "case_id": case.id,
        "rows": [report.row for report in case.reports],
        "labels": {task: classifier.task.labels for task, classifier in prediction.classifiers.items()},
        "attention": prediction.attention.tolist(),
        "scores": prediction.scores.tolist(),
        "logits": {task: logits.tolist() for task, logits in prediction.logits.items()},
        "contributions": {task: split.by_report.tolist() for task, split in splits.items()},
        "bias": {task: split.bias.tolist() for task, split in splits.items()},
        "warnings": prediction.warnings,
    }
    if prediction.ntask_logits is not None:
        record["ntask_logits"] = prediction.ntask_logits.tolist()
    return record


class Executor(Protocol):
    """Who scores a stream of cases, a chunk at a time."""

    def score(self, scorer: Scorer, cases: Iterable[Case], count: int) -> Iterator[list[CaseResult]]:
        """In order. `count` says about how many cases there are."""


@dataclass(frozen=True)
class Inline:
    """This thread. With `seconds`, chunks grow or shrink to take about that long, as a window needs."""

    seconds: float | None = None

    def score(self, scorer: Scorer, cases: Iterable[Case], count: int) -> Iterator[list[CaseResult]]:
        if self.seconds is None:
            yield from map(scorer.results, chunks(cases, scorer.chunk_characters))
            return
        waiting, characters = iter(cases), _FIRST_TIMED_CHUNK
        while chunk := _take(waiting, characters):
            started = time.monotonic()
            results = scorer.results(chunk)
            characters *= 1.25 if time.monotonic() - started < self.seconds else 0.8
            yield results


def chunks(cases: Iterable[Case], characters: int) -> Iterator[list[Case]]:
    """The same whoever scores them, so that even the rounding is the same."""
    return iter(partial(_take, iter(cases), characters), [])


def _take(cases: Iterator[Case], characters: float) -> list[Case]:
    taken = []
    for case in cases:
        taken.append(case)
        characters -= sum(max(len(report.text), _LEAST_CHARGED) for report in case.reports)
        if characters <= 0:
            break
    return taken
