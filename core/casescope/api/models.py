"""The Python API for running a model. docs/python.md has examples."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal

from torch import nn

from casescope.arrays import Floats
from casescope.cases import Case, Report
from casescope.checkpoints.load import Weights, open_model
from casescope.devices.choosing import choose_device
from casescope.devices.faults import guarded
from casescope.display.figures import Figure
from casescope.encoders.outside import EmbedTexts
from casescope.errors import InputError
from casescope.explain.contributions import Question
from casescope.explain.evidence import removal_test, word_attention, word_evidence
from casescope.explain.figures import CaseFigures, View, evidence_figure, report_names, word_attention_figure
from casescope.model_info import AttentionRules, ModelInfo
from casescope.model_source import ModelHints
from casescope.pipeline.scorer import NO_FINDINGS, Scorer, Stages
from casescope.progress import Progress, no_progress
from casescope.results import Fact, Finding, Prediction, RemovalTest, WordEvidence, WordScores
from casescope.scoring.by_part import as_read
from casescope.scoring.engine import Engine
from casescope_resources import DEFAULT_MODEL


def load_model(
    path: str | PathLike[str] | Weights | None = None,
    device: str = "auto",
    *,
    hints: ModelHints | None = None,
    encoder: EmbedTexts | None = None,
) -> "Predictor":
    """Open our model file, a checkpoint, a folder that holds one, a state dict or a module; else the default.

    `device` is auto, cpu, cuda, cuda:N or mps. `hints` supply what a checkpoint does not say. `encoder` is a
    function from a list of texts to their [text, size] embeddings, and replaces any encoder of the model's.
    """
    if encoder is not None and not callable(encoder):
        raise InputError("`encoder` takes a function. Name a file or a folder as ModelHints(encoder=path).")
    if not isinstance(path, str | PathLike | nn.Module | Mapping | None):
        raise InputError(f"A model is a path, a state dict or a module, not a {type(path).__name__}.")
    chosen = choose_device(device)
    source = DEFAULT_MODEL if path is None else Path(path) if isinstance(path, str | PathLike) else path
    return Predictor(Engine(open_model(source, hints, function=encoder), chosen))


class Predictor:
    """A model, ready to run. Get one from `load_model`, and use it from one thread at a time."""

    def __init__(self, engine: Engine, stages: Stages | None = None) -> None:
        self._engine = engine
        self._scorer = Scorer(engine, stages or Stages())

    @property
    def info(self) -> ModelInfo:
        return self._engine.info

    @property
    def device(self) -> str:
        """The card in use, or why the CPU is."""
        device = self._engine.device
        return f"{device.description}. {device.notice}" if device.notice else device.description

    def embed(self, case: Case) -> Floats:
        """[report, size]: what the case layer is given."""
        with guarded(self._engine.torch_device):
            return self._engine.encode(as_read(self._engine, checked_case(case))).embeddings.cpu().numpy()

    def predict(self, case: Case, *, rules: AttentionRules | None = None) -> Prediction:
        """For a what-if, pass a changed case, or `rules` that differ from `info.rules`."""
        return self._scorer.predict(checked_case(case), rules)

    def predict_all(self, cases: Iterable[Case], progress: Progress = no_progress) -> Iterator[Prediction]:
        """In order, and much faster than one at a time. `progress` is told (cases done, cases in all)."""
        cases = list(map(checked_case, cases))
        for done, prediction in enumerate(self._scorer.predict_all(cases), 1):
            progress(done, len(cases))
            yield prediction

    def findings(self, case: Case) -> tuple[Finding, ...]:
        """What the model makes of each part of each report, and which tumour that shows."""
        if not self.info.reads_by_part:
            raise InputError(NO_FINDINGS)
        return self.predict(case).tumours.findings

    def facts(self, case: Case) -> tuple[Fact, ...]:
        """What the reports state. Only a model that gives findings can tell one tumour's from another's."""
        return self.predict(case).tumours.facts

    def word_evidence(
        self,
        case: Case,
        task: str,
        *,
        report: int = -1,
        label: str | None = None,
        against: str | None = None,
        rules: AttentionRules | None = None,
    ) -> WordEvidence:
        """Which words speak for `label` (else the predicted class) at `report`, in every report it sees."""
        return word_evidence(self._engine, checked_case(case), Question(task, report, label, against, rules))

    def word_attention(self, report: Report, *, whole_lines: bool = False) -> WordScores:
        """A HiSAN encoder's own attention. All tasks share it."""
        return word_attention(self._engine, report, whole_lines)

    def attention_figure(
        self,
        case: Case,
        *,
        head: int | Literal["each"] | None = None,
        rules: AttentionRules | None = None,
        view: View = "attention",
        other: "Predictor | None" = None,
    ) -> Figure:
        """Of one head, each, or their mean. A difference is from `other`, or else from the trained rules."""
        baseline = (other or self).predict(case) if view == "difference" and (other or rules) else None
        figures = replace(self._figures(case, rules), baseline=baseline)
        return figures.heads(view) if head == "each" else figures.map(view, head)

    def contribution_figure(
        self,
        case: Case,
        task: str,
        *,
        head: int | Literal["each"] | None = None,
        report: int = -1,
        label: str | None = None,
        against: str | None = None,
        rules: AttentionRules | None = None,
    ) -> Figure:
        """Of each report to each or, for each head, to `report`."""
        question, figures = Question(task, report, label, against), self._figures(case, rules)
        if head == "each":
            return figures.contribution(question, by_head=True)
        return figures.contribution(question, head)

    def course_figure(self, case: Case, task: str, *, rules: AttentionRules | None = None) -> Figure:
        """The likeliest classes' probabilities as the reports arrive."""
        return self._figures(case, rules).course(Question(task))

    def word_attention_figure(self, report: Report, *, whole_lines: bool = False) -> Figure:
        words = self.word_attention(report, whole_lines=whole_lines)
        return word_attention_figure(f"Report {report.id}, by {self.info.name}", report.text, words)

    def evidence_figure(
        self,
        case: Case,
        task: str,
        *,
        report: int = -1,
        label: str | None = None,
        limit: float | None = None,
        rules: AttentionRules | None = None,
    ) -> Figure:
        """The words of `report`, shaded by the evidence for the case's answer. `limit` shades fully."""
        evidence = self.word_evidence(case, task, label=label, rules=rules)
        return evidence_figure(self.predict(case, rules=rules), case, evidence, report, limit)

    def removal_test(
        self, case: Case, task: str, *, share: float = 0.05, report: int = -1, label: str | None = None
    ) -> RemovalTest:
        """What is left of a class's probability once the strongest `share` of the words is deleted."""
        return removal_test(self._engine, checked_case(case), Question(task, report, label), share)

    def _figures(self, case: Case, rules: AttentionRules | None) -> CaseFigures:
        prediction = self.predict(case, rules=rules)
        return CaseFigures(prediction, prediction.caption, report_names(case))


def engine_of(model: Predictor) -> Engine:
    return model._engine


def checked_case(case: object) -> Case:
    if not (isinstance(case, Case) and all(isinstance(report, Report) for report in case.reports)):
        raise InputError('A model reads a Case of Reports, such as Case("id", (Report("1", text),)).')
    return case
