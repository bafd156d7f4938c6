"""What the model's worker does for the open case, and for the next. All of it runs on that thread."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from casescope.cases import Case, Report
from casescope.explain.contributions import Question, strongest_report
from casescope.model_info import REPORTABLE_TASK, AttentionRules
from casescope.pipeline.scorer import Scorer, Stages
from casescope.progress import Progress
from casescope.results import NOT_REPORTABLE, Prediction, RemovalTest, WordEvidence, WordScores

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine

REMOVED_SHARE = 0.05


@dataclass(frozen=True)
class Prepared:
    """The results that a case will open with."""

    case: Case
    prediction: Prediction
    question: Question
    evidence: WordEvidence | None


def prepare(stages: Stages, case: Case, task: str, engine: "Engine", progress: Progress) -> Prepared:
    prediction, last = predict(stages, case, None, None, engine, progress)[0], len(case.reports) - 1
    task = REPORTABLE_TASK if prediction.answers[last][task].flag == NOT_REPORTABLE else task
    question, focus = Question(task, last), strongest_report(prediction, task, last)
    has_words = engine.info.reads_text_of(case)
    evidence = find_evidence(case, question, focus, engine, progress) if has_words else None
    return Prepared(case, prediction, question, evidence)


def encode(case: Case, start: int, end: int, engine: "Engine", _: Progress) -> int:
    """The engine remembers these reports. Returns `end`."""
    from casescope.devices.faults import guarded

    with guarded(engine.torch_device):
        engine.encode(replace(case, reports=case.reports[start:end]))
    return end


def predict(
    stages: Stages,
    case: Case,
    rules: AttentionRules | None,
    stored: Case | None,
    engine: "Engine",
    progress: Progress,
) -> tuple[Prediction, Prediction | None]:
    scorer = Scorer(engine, stages)
    return scorer.predict(case, rules, progress), scorer.predict(stored, None, progress) if stored else None


def find_evidence(
    case: Case, question: Question, focus: int | None, engine: "Engine", progress: Progress
) -> WordEvidence:
    from casescope.explain.evidence import word_evidence

    return word_evidence(engine, case, question, focus, progress)


def find_attention(report: Report, lines: bool, engine: "Engine", _: Progress) -> WordScores:
    from casescope.explain.evidence import word_attention

    return word_attention(engine, report, lines)


def test_removal(case: Case, question: Question, engine: "Engine", progress: Progress) -> RemovalTest:
    from casescope.explain.evidence import removal_test

    return removal_test(engine, case, question, REMOVED_SHARE, progress)
