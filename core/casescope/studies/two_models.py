"""Two models on the same cases."""

from typing import TYPE_CHECKING

from casescope.evaluation.comparison import Comparison, compare_answers, shared_tasks
from casescope.progress import Resumable

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine
    from casescope.studies.study import Study


def compare(study: "Study", second: "Engine") -> Resumable[Comparison]:
    models, answers = (study.info, second.info), []
    shared_tasks(*models)
    for each in (study, study.by(second)):
        best = yield from each.best()
        answers.append({task.name: classes for task, classes in zip(each.info.tasks, best.T, strict=True)})
    return compare_answers(
        study.caption(model=f"First: {study.info.name}; second: {second.info.name}"),
        models,
        (answers[0], answers[1]),
        study.cases,
        [member.id for member in study.members],
        [member.labels for member in study.members],
    )
