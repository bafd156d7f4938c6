"""Values to and from the rows of a workspace's tables. Nothing here is pickled."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casescope.arrays import Floats
from casescope.cases import Case, Origin, Person, Report, StoredTokens, Version, fingerprint
from casescope.model_info import ModelInfo, Task
from casescope.results import Answer, CaseSummary
from casescope.workspace.decisions import CaseInfo, Decision, SignOff
from casescope.workspace.signing import seal

DbRow = tuple[Any, ...]
BriefAnswer = Sequence[Any]
"""Begins with an `Answer`'s label, its probability (None if it is withheld) and its flag."""

_TOKEN_TYPE, _EMBEDDING_TYPE, _STATISTIC_TYPE = "<i8", "<f8", "<f4"
_STATISTICS_PER_HEAD = 4
_SECOND_OPINION, _ANOTHER_TUMOUR = "The text says ", "Another tumour: "
_FACTS = ""
"""Their key among a summary's answers. No task has this name."""
# Of what earlier formats lack: the marks, the version, the rest of the person, and the rest of the origin.
_ORDERING_DEFAULTS: DbRow = ((), None, (), False, (), ())


@dataclass(frozen=True)
class Batch:
    """One import."""

    number: int
    name: str
    time: str = ""
    path: str = ""
    reports: int = 0
    """Those that it added."""
    header: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    """The fields of `ReadOptions` that the user chose, and `day_first` once it is known."""
    guessed_day_first: bool | None = None
    settled: Sequence[tuple[int, bool]] = ()
    """The earlier batches whose guess it settled, each with that guess."""
    notices: Sequence[str] = ()
    last_event: int = 0
    """The length of the history when it was added."""
    digest: str = ""
    """Of the cases that it read, if it is a workspace's first."""
    merges: Sequence[Sequence[Sequence[str]]] = ()
    """The key of each patient whom it merged into another, with that one's."""
    transferred: Mapping[str, int] = field(default_factory=dict)
    """The id and index of each case that it moved to another patient."""
    earlier_decisions: Sequence[DbRow] = ()
    earlier_questions: Sequence[DbRow] = ()
    """Of those cases and of the ones that they joined, for taking it back."""


@dataclass(frozen=True)
class StoredReport:
    number: int | None
    """It never changes. None until the report is stored."""
    batch: int | None
    """None for a pasted report."""
    report: Report


def _plain(value: object) -> object:
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"A workspace cannot hold a {type(value).__name__}.")


to_json = json.JSONEncoder(default=_plain, separators=(",", ":")).encode


def _blob(array: NDArray[Any] | None, dtype: str) -> bytes | None:
    return None if array is None else np.asarray(array, dtype).tobytes()


def info_of(index: int, case: Case) -> CaseInfo:
    key = None if case.key is None else to_json(case.key)
    contents = fingerprint(case.reports)
    digests = contents, seal(case, contents)
    return CaseInfo(index, case.id, key, case.split, case.patient, case.tumour, len(case.reports), *digests)


def report_row(number: int, index: int, position: int, batch: int | None, report: Report) -> DbRow:
    origin, row = report.origin, None if report.row is None else int(report.row)
    marks, *person = origin.person
    order = origin.has_id, origin.number, origin.when, origin.other_when
    rest = origin.is_incomplete, origin.columns, origin.left_out
    ordering = to_json([*order, marks, origin.version, person if any(person) else [], *rest])
    details = report.id, report.date, report.title, to_json(report.labels), row
    return number, index, position, batch, *details, ordering, to_json(origin.cells)


def content_row(number: int, report: Report) -> DbRow:
    tokens: DbRow = None, None, None
    if stored := report.tokens:
        tokens = _blob(stored.ids, _TOKEN_TYPE), stored.vocabulary, bool(stored.text_is_decoded)
    return number, report.text, *tokens, _blob(report.embedding, _EMBEDDING_TYPE)


def read_report(row: DbRow, content: DbRow, labels: Mapping[str, str]) -> Report:
    *_, report_id, date, title, _, input_row, ordering, cells = row
    _, text, ids, vocabulary, is_decoded, embedding = content
    order: DbRow = _tuples(json.loads(ordering))
    order += _ORDERING_DEFAULTS[len(order) - 4 :]
    has_id, number, when, other, marks, version, person, *rest = order
    person, version = Person(marks, *person), version and Version(*version)
    origin = Origin(has_id, number, when, other, tuple(json.loads(cells)), person, version, *rest)
    tokens = None
    if ids is not None:
        tokens = StoredTokens(np.frombuffer(ids, _TOKEN_TYPE).copy(), vocabulary, bool(is_decoded))
    if embedding is not None:
        wide = np.frombuffer(embedding, _EMBEDDING_TYPE)
        narrow = wide.astype(np.float32)
        embedding = narrow if np.array_equal(narrow, wide) else wide.copy()
    return Report(report_id, text, date, title, labels, input_row, tokens, embedding, origin)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def read_model(text: str) -> ModelInfo:
    info = _known_fields(ModelInfo, json.loads(text))
    for task in info["tasks"]:
        task["labels"] = tuple(task["labels"])
    info["tasks"] = tuple(Task(**_known_fields(Task, task)) for task in info["tasks"])
    info["notices"] = tuple(info["notices"])
    return ModelInfo(**info)


def _known_fields(kind: type[ModelInfo | Task], stored: dict[str, Any]) -> dict[str, Any]:
    """A later release may say more of a model without changing the workspace's version."""
    return {each.name: stored[each.name] for each in fields(kind) if each.name in stored}


def summary_row(model: str, index: int, summary: CaseSummary) -> DbRow:
    answers: dict[str, object] = {
        task: (
            *(answer.guess, answer.guess_probability, answer.flag, answer.alone_label),
            *(answer.alone_probability, answer.isolated_label, answer.isolated_probability),
            *((answer.source, answer.settled, answer.settled_probability) if answer.source else ()),
        )
        for task, answer in summary.answers.items()
    }
    answers |= {_FACTS: summary.facts} if summary.facts else {}
    return model, index, to_json(answers), summary.warning, _blob(summary.head_statistics, _STATISTIC_TYPE)


def read_summary(row: DbRow, case: CaseInfo) -> CaseSummary:
    _, _, answers, warning, statistics = row
    warning, lead, opinions = warning.partition(_SECOND_OPINION)
    warning, announcing, tumours = warning.partition(_ANOTHER_TUMOUR)
    facts = (answers := json.loads(answers)).pop(_FACTS, {})
    answers = {task: Answer(*answer) for task, answer in answers.items()}
    said = lead + opinions, (announcing + tumours).strip(), facts
    return CaseSummary(
        case.id, case.report_count, answers, warning.strip(), read_head_statistics(statistics), *said
    )


def read_briefly(stored: Iterable[str]) -> tuple[list[dict[str, BriefAnswer]], list[dict[str, str]]]:
    """The answers and the facts of many summaries, in a fifth of the time of `read_summary`."""
    answers = json.loads(f"[{','.join(stored)}]")
    facts = [each.pop(_FACTS, {}) for each in answers]
    for each in answers:
        for answer in each.values():
            if answer[2]:
                answer[:2] = "", None
            elif len(answer) > 8 and answer[8]:
                answer[:2] = answer[8:]
    return answers, facts


def read_head_statistics(blob: bytes | None) -> Floats | None:
    return None if blob is None else np.frombuffer(blob, _STATISTIC_TYPE).reshape(-1, _STATISTICS_PER_HEAD)


def decision_row(index: int, decision: Decision) -> DbRow:
    sign_off = decision.sign_off and to_json(decision.sign_off)
    return index, to_json(decision.corrections), sign_off, decision.flagged, decision.comment


def read_decision(row: DbRow) -> Decision:
    _, corrections, sign_off, flagged, comment = row
    signed = None if sign_off is None else SignOff(**json.loads(sign_off))
    return Decision(json.loads(corrections), signed, bool(flagged), comment)
