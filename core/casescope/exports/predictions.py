"""`predict`'s table: a row for each report."""

from collections.abc import Iterator, Sequence

from casescope.model_info import Task
from casescope.output import CsvValue
from casescope.results import CaseResult

NOT_CODED = "not coded"


def prediction_header(tasks: Sequence[Task]) -> list[CsvValue]:
    header: list[CsvValue] = ["case_id", "report_id", "position"]
    header += [f"{task.name}{suffix}" for task in tasks for suffix in ("", "_probability")]
    header += [f"{task.name}{suffix}" for task in tasks for suffix in ("_name", "_flag")]
    return [*header, "warning"]


def prediction_rows(
    tasks: Sequence[Task], result: CaseResult, guesses: bool = False
) -> Iterator[list[CsvValue]]:
    """With `guesses`, a withheld answer has the model's own label."""
    warnings = result.warnings
    for at, report_id in enumerate(result.report_ids):
        codes: list[CsvValue] = [result.case_id, report_id, at + 1]
        if result.refusal:
            yield [*codes, *[""] * 2 * len(tasks), *["", NOT_CODED] * len(tasks), result.refusal]
            continue
        notes: list[CsvValue] = []
        for task in tasks:
            answer = result.answers[at][task.name]
            label = answer.guess if guesses else answer.label
            codes += [label, round(answer.guess_probability, 6) if label else ""]
            notes += [task.label_names.get(label, ""), answer.flag]
        yield [*codes, *notes, warnings[at]]
