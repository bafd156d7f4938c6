"""The tables of `predict`, `findings` and `facts`."""

from collections.abc import Iterator, Sequence

from casescope.model_info import Task
from casescope.oncology.diagnosis import name_of
from casescope.oncology.essentials import FACT_OF_TASK
from casescope.oncology.tumours import FINDING_TASKS
from casescope.output import CsvValue
from casescope.results import CaseResult, labels_of

NOT_CODED = "not coded"
FINDING_HEADER = ("case_id", "report_id", "part", "specimen", "start", "end", *FINDING_TASKS, "tumour")
FACT_HEADER = ("case_id", "tumour", "fact", "value", "report_id", "start", "end", "quote")


def prediction_header(tasks: Sequence[Task]) -> list[CsvValue]:
    header: list[CsvValue] = ["case_id", "report_id", "position"]
    header += [f"{task.name}{suffix}" for task in tasks for suffix in ("", "_probability")]
    header += [f"{task.name}{suffix}" for task in tasks for suffix in ("_name", "_flag")]
    return [*header, "warning", *(f"{task.name}_source" for task in tasks if task.name in FACT_OF_TASK)]


def prediction_rows(
    tasks: Sequence[Task], result: CaseResult, guesses: bool = False
) -> Iterator[list[CsvValue]]:
    """With `guesses`, each answer is the model's own label, even if it is withheld or overruled."""
    stated = [task.name for task in tasks if task.name in FACT_OF_TASK]
    for at, report_id in enumerate(result.report_ids if result.refusal else ()):
        blanks = [*[""] * 2 * len(tasks), *["", NOT_CODED] * len(tasks)]
        yield [result.case_id, report_id, at + 1, *blanks, result.refusal, *[""] * len(stated)]
    for at, (answers, warning) in enumerate(zip(result.answers, result.warnings, strict=True)):
        labels = {task: each.guess for task, each in answers.items()} if guesses else labels_of(answers)
        codes: list[CsvValue] = [result.case_id, result.report_ids[at], at + 1]
        notes: list[CsvValue] = []
        for task in tasks:
            answer, label = answers[task.name], labels[task.name]
            probability = answer.guess_probability if guesses else answer.probability
            codes += [label, round(probability, 6) if label else ""]
            notes += [name_of(task, labels), answer.flag]
        yield [*codes, *notes, warning, *("" if guesses else answers[task].source for task in stated)]


def finding_rows(result: CaseResult) -> Iterator[list[CsvValue]]:
    for each in result.tumours.findings:
        place = result.case_id, result.report_ids[each.report], each.part, each.specimen, each.start, each.end
        yield [*place, *(each.labels.get(task, "") for task in FINDING_TASKS), each.tumour or ""]


def fact_rows(result: CaseResult) -> Iterator[list[CsvValue]]:
    for each in result.tumours.facts:
        place = result.report_ids[each.report], each.start, each.end
        yield [result.case_id, each.tumour, each.name, each.value, *place, each.quote]
