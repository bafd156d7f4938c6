"""What the Review arrangement says of a case's answers."""

from collections.abc import Collection, Mapping

import numpy as np

from casescope.explain.contributions import strongest_report
from casescope.model_info import Task, task_title
from casescope.oncology.essentials import certainties
from casescope.results import Answer, Prediction
from casescope.wording import percent

_CONFIDENT = 0.9
_FIELDS_NAMED = 3
_WORTH_NAMING = 0.02


def how_sure(answers: Mapping[str, Answer], corrected: Collection[str]) -> str:
    open_fields = {task: sure for task, sure in certainties(answers).items() if task not in corrected}
    doubtful = [
        f"{task_title(task)} ({answers[task].flag or percent(sure)})"
        for task, sure in open_fields.items()
        if sure < _CONFIDENT
    ]
    if not doubtful:
        return (
            f"The model's confidence is {percent(min(open_fields.values()))} or more." if open_fields else ""
        )
    more = len(doubtful) - _FIELDS_NAMED
    return f"Check {', '.join(doubtful[:_FIELDS_NAMED])}{f' and {more} more' if more > 0 else ''}."


def grounds(prediction: Prediction, task: Task, report: int) -> str:
    """Of one answer: where it comes from, and its rival."""
    if prediction.answers[report][task.name].flag:
        return "The model suggests no code."
    sentences = []
    if (~prediction.masked[report]).sum() > 1:
        sentences.append(f"Based mostly on report {strongest_report(prediction, task.name, report) + 1}.")
    probabilities = prediction.probabilities(task.name)[report]
    for rival in np.argsort(-probabilities, kind="stable")[1:2]:
        if probabilities[rival] >= _WORTH_NAMING:
            sentences.append(
                f"Next most likely: {task.describe(task.labels[rival])}, {percent(probabilities[rival])}."
            )
    return " ".join(sentences)
