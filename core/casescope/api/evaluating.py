"""Scoring a stream of cases against their labels, for `casescope.evaluate` and for the command."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from casescope.cases import Case
from casescope.errors import InputError
from casescope.evaluation.report import Evaluation, Labelled, evaluate_cases
from casescope.evaluation.slices import slicer
from casescope.pipeline.scorer import Executor, Scorer
from casescope.progress import Progress


def evaluate_stream(
    scorer: Scorer,
    executor: Executor,
    name: str,
    columns: Sequence[str],
    cases: Iterable[Case],
    count: int,
    by: str | Callable[[Case], object] | None,
    progress: Progress,
) -> Evaluation:
    """Of each case, only its labels and answers stay in memory."""
    tasks = [task.name for task in scorer.info.tasks]
    slice_of = slicer(by, columns) if isinstance(by, str) else by
    waiting: deque[Labelled] = deque()

    def labelled() -> Iterator[Case]:
        for index, case in enumerate(cases):
            if any(map((labels := case.labels).get, tasks)):
                waiting.append(Labelled(index, {}, labels, str(slice_of(case)) if slice_of else ""))
                yield case

    def scored() -> Iterator[Labelled]:
        for results in executor.score(scorer, labelled(), count):
            progress(waiting[len(results) - 1].case + 1, count)
            yield from (waiting.popleft()._replace(answers=each.summary().answers) for each in results)

    found = evaluate_cases(scorer.info, name, scored(), "slice" if callable(by) else by)
    if not found.cases:
        remedy = f"Add a column for any of the model's tasks: {', '.join(tasks)}."
        if tasks[0] == "task_0":
            remedy = "The model's tasks have no names: give them, with their classes, in --labels FILE.json."
        raise InputError(f"{name} has no labels to score against. {remedy}")
    if isinstance(by, str) and not any(found.slices):
        raise InputError(f"The column {by!r} is empty, or holds the reports' text. Slice by another.")
    return found
