"""The Python API for questions about a cohort. The commands call the same functions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module

from casescope.api.evaluating import evaluate_stream
from casescope.api.models import Predictor, checked_case, engine_of
from casescope.cases import Case, Cohort, Report
from casescope.errors import InputError
from casescope.evaluation.heads import HeadStatistics
from casescope.evaluation.report import Evaluation
from casescope.model_info import AttentionRules
from casescope.pipeline.scorer import Inline, Scorer, Stages
from casescope.progress import Progress, finish, no_progress
from casescope.readers.labels import label_columns, named_cohort, with_cells
from casescope.studies import two_models
from casescope.studies.ablation import HeadAblation, How, head_ablation
from casescope.studies.leave_out import CaseLeaveOut, CohortLeaveOut, case_leave_out, cohort_leave_out
from casescope.studies.phrases import MOST_CASES, ClassPhrases, class_phrases
from casescope.studies.reports_seen import ReportsSeen, reports_seen
from casescope.studies.similar import USUAL_COUNT, SimilarCases, similar_cases
from casescope.studies.study import Study
from casescope.studies.what_if import Alteration, CohortWhatIf, ReadAt, what_if


def evaluate(
    model: Predictor,
    cases: Iterable[Case],
    *,
    by: str | Callable[[Case], object] | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Score the cases that have labels. `by` is a column, "reports", "length" or a function of a case."""
    cohort = _labelled(cases, model)
    scorer = Scorer(engine_of(model), Stages(second_opinions=False, in_full=False))
    return evaluate_stream(scorer, Inline(), cohort.name, cohort.columns, cohort, len(cohort), by, progress)


def compare(
    first: Predictor, second: Predictor, cases: Iterable[Case], *, progress: Progress = no_progress
) -> two_models.Comparison:
    """By their best labels, flagged or not, on the tasks that they share."""
    cohort = _labelled(_labelled(cases, first), second)
    study = Study.of_cases(engine_of(first), cohort.cases)
    return finish(two_models.compare(study, engine_of(second)), progress)


def show(model: Predictor, cases: Iterable[Case]) -> None:
    """Open the window on a model and cases in memory, and return when it is closed."""
    cohort = _cohort(cases)
    if len({case.id for case in cohort}) < len(cohort):
        raise InputError("The window tells cases apart by their ids, so each needs its own.")
    engine = engine_of(model)
    import_module("casescope_app.desktop").show_window(engine.model, engine.device.name, cohort)


class CohortStudy:
    """Questions about one model on one cohort. Each report is encoded once, for all of them."""

    def __init__(self, model: Predictor, cases: Iterable[Case], *, progress: Progress = no_progress) -> None:
        self._model, self._progress = model, progress
        self._cases: Sequence[Case] = _labelled(cases, model).cases
        self._study = Study.of_cases(engine_of(model), self._cases)

    def what_if(
        self,
        *,
        rules: AttentionRules | None = None,
        keep_last: int | None = None,
        shuffle: bool = False,
        seed: int = 0,
        at: ReadAt | None = None,
    ) -> CohortWhatIf:
        """Scored `at` the last report or, if `rules` change the mask, at the first."""
        alteration = Alteration(rules or self._model.info.rules, keep_last, shuffle, seed, at)
        return finish(what_if(self._study, alteration), self._progress)

    def head_ablation(self, how: How = "mute", *, all_but_one: bool = False) -> HeadAblation:
        """To flatten a head makes it uniform; to isolate it makes it self-only."""
        return finish(head_ablation(self._study, how, all_but_one), self._progress)

    def reports_seen(self) -> ReportsSeen:
        return finish(reports_seen(self._study), self._progress)

    def head_statistics(self) -> HeadStatistics:
        several = {at: case for at, case in enumerate(self._cases) if len(case.reports) > 1}
        predictions = zip(several, self._model.predict_all(several.values(), self._progress), strict=True)
        found = ((at, len(each.answers), each.result().head_statistics) for at, each in predictions)
        if (statistics := HeadStatistics.of(self._model.info, found)) is None:
            raise InputError("Every case has one report, so no head has anything to choose from.")
        return statistics

    def leave_out(self) -> CohortLeaveOut:
        return finish(cohort_leave_out(self._study), self._progress)

    def leave_out_of(self, case: Case, task: str) -> CaseLeaveOut:
        return finish(case_leave_out(Study.of_cases(engine_of(self._model), [checked_case(case)]), task))

    def phrases(self, task: str, label: str, *, most_cases: int = MOST_CASES) -> ClassPhrases:
        return finish(class_phrases(self._study, task, label, most_cases), self._progress)

    def similar(self, case: Case, task: str, *, count: int = USUAL_COUNT) -> SimilarCases:
        """The case need not be one of the cohort's."""
        return finish(similar_cases(self._study, checked_case(case), task, count), self._progress)


def _labelled(cases: Iterable[Case], model: Predictor) -> Cohort:
    """As in the window, a column that is named like one of the model's tasks holds its labels."""
    cohort = named_cohort(_cohort(cases), model.info)
    found = {task for case in cohort for task in case.labels}
    unread = label_columns([t.name for t in model.info.tasks if t.name not in found], cohort.columns)
    if not unread:
        return cohort

    def relabelled(report: Report) -> Report:
        return replace(report, labels=with_cells(report.labels, unread, report.origin.cells))

    changed = (replace(case, reports=tuple(map(relabelled, case.reports))) for case in cohort)
    return replace(cohort, cases=tuple(changed))


def _cohort(cases: Iterable[Case]) -> Cohort:
    if not isinstance(cases, Iterable) or not (checked := tuple(map(checked_case, cases))):
        raise InputError("Give a Cohort, or a list of at least one Case.")
    return cases if isinstance(cases, Cohort) else Cohort("the given list", checked)
