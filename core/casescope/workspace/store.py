"""An open workspace: the one owner of a cohort's reports, the model's answers and the decisions."""

import getpass
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import astuple
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from casescope.arrays import Ints
from casescope.cases import Case
from casescope.errors import InputError
from casescope.model_info import ModelInfo, Task
from casescope.model_source import ModelHints, ModelSource, hints_as_json
from casescope.oncology.codes import CodeBook
from casescope.readers.imported import Ids
from casescope.readers.labels import label_columns, named, named_report, numbered_tasks, with_cells
from casescope.results import CaseResult, CaseSummary
from casescope.workspace import rows, search
from casescope.workspace.database import AMONG, Database
from casescope.workspace.decisions import UNDECIDED, CaseInfo, CaseStatus, Decision, Event, PatientQuestion
from casescope.workspace.listing import CaseRow, Listing, Trait
from casescope.workspace.rows import Batch as Batch
from casescope.workspace.rows import DbRow, StoredReport, to_json
from casescope.workspace.signing import status_of

PAGE = 250
"""Cases read or written in one turn at the database."""
T = TypeVar("T")


class Workspace:
    """Cases are known by their index, which never changes and is never used again. Any thread may use it.

    A change that returns has been committed, and one that raises has changed nothing. Only the model's
    answers and the user's place may wait, for about a second.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self.codes = CodeBook()
        self.reviewer = _login_name()
        self.revision = 0
        """Rises when reports or the model change. An answer worked out before that may be stale."""
        self._label_columns: dict[tuple[int, str], dict[str, int]] = {}
        self._numbered: dict[tuple[int, str], list[Task]] = {}
        """Both are by batch and model: which cells are labels, and of what, depends on the model."""
        with database.reading():
            self.is_scratch = bool(self.setting("scratch"))
            """Nothing has been decided or added, and the file goes when it is closed."""
            self.place: Mapping[str, Any] = dict(self.setting("place"))
            """Where the user was: whatever the window last gave to `set_place`."""
            self.model: ModelInfo | None = self._model(digest) if (digest := self.setting("model")) else None
            self.name: str = self.setting("name")
            self._inherited: Mapping[str, list[str]] = self.setting("inherited") or {}
            """For a default model's digest, the earlier ones whose answers stand until it has its own."""

    # What there is to read.

    @property
    def path(self) -> Path | None:
        """None while nothing is kept."""
        return None if self.is_scratch else self.database.path

    @property
    def read_only(self) -> bool:
        return self.database.read_only

    @property
    def model_source(self) -> ModelSource:
        """Where the model that coded it is to be found."""
        if self.model is None:
            return ModelSource()
        [(_, _, path)] = self.database.get("models", "WHERE digest = ?", self.digest)
        return ModelSource(path and Path(path), ModelHints(**self.place.get("hints", {}))).settled(self.model)

    @property
    def digest(self) -> str:
        """The current model's, if there is one."""
        return self.model.digest if self.model else ""

    @property
    def listing(self) -> Listing:
        return Listing(self.database, self.model)

    @property
    def cases(self) -> Mapping[int, Case]:
        return _View(self.indices, self._case)

    @property
    def summaries(self) -> Mapping[int, CaseSummary]:
        """The current model's answers, for the cases that it has coded."""
        return _View(lambda: self.listing.coded(), lambda index: self.row(index).summary)

    @property
    def decisions(self) -> Mapping[int, Decision]:
        return _View(
            lambda: search.cases_in(self.database, "decisions"), lambda at: self.decided([at]).get(at)
        )

    def indices(self, *traits: Trait) -> Ints:
        """Of the cases that have any of `traits`; with none, of all."""
        with self.database.reading():
            return np.flatnonzero(self.listing.having(*traits) if traits else self.listing.report_counts())

    def index_of(self, case_id: str) -> int:
        if (index := self.find(case_id)) is None:
            raise InputError(f"{self.name} has no case with the id {case_id!r}.")
        return index

    def find(self, case_id: str) -> int | None:
        with self.database.reading():
            query = "SELECT case_index FROM cases WHERE id = CAST(? AS TEXT)"
            index: int | None = self.database.value(query, case_id.encode("utf-8", "surrogatepass"))
        return index

    def unused_id(self, name: str, taken: Iterable[str] = ()) -> str:
        return Ids(taken, lambda each: self.find(each) is not None).new(name)

    def row(self, index: int, *, labelled: bool = True) -> CaseRow:
        if not (found := self.case_rows([index], labelled=labelled)):
            raise KeyError(index)
        return found[0]

    def case_rows(
        self, indices: Sequence[int], *, labelled: bool = True, known: Mapping[int, CaseSummary] | None = None
    ) -> list[CaseRow]:
        """In order of index, without those that do not exist. `known` spares reading the answers again."""
        found, known = [], known or {}
        with self.database.reading():
            stored = {row[1]: row for row in self.summary_rows([at for at in indices if at not in known])}
            refusals, decisions, asked = self.refusals(indices), self.decided(indices), self.asked(indices)
            labels = self.labels(indices) if labelled else {}
            for head in self.case_infos(indices):
                index = head.index
                summary = rows.read_summary(stored[index], head) if index in stored else known.get(index)
                decision, refusal = decisions.get(index, UNDECIDED), refusals.get(index, "")
                status = status_of(head, decision, summary, self.codes, refusal, asked.get(index, ()))
                is_earlier = index in stored and stored[index][0] != self.digest
                found.append(CaseRow(head, summary, status, labels.get(index, {}), is_earlier))
        return found

    def model_of(self, index: int) -> ModelInfo | None:
        """The one whose answers the case has."""
        earlier = (digest for digest, *_ in self.summary_rows([index]) if digest != self.digest)
        return next(map(self._model, earlier), self.model)

    def case_infos(self, indices: Iterable[int]) -> list[CaseInfo]:
        return [CaseInfo(*row) for row in self.database.of_cases("cases", indices)]

    def decided(self, indices: Iterable[int]) -> dict[int, Decision]:
        return {row[0]: rows.read_decision(row) for row in self.database.of_cases("decisions", indices)}

    def refusals(self, indices: Iterable[int]) -> dict[int, str]:
        found = self.database.of_cases("refusals", indices)
        return {index: reason for digest, index, reason in found if digest == self.digest}

    def questions(self, indices: Iterable[int] | None = None) -> list[PatientQuestion]:
        """The open ones that concern these cases, or all."""
        among = [] if indices is None else [to_json(list(indices))] * 2
        clause = f"WHERE case_index {AMONG} OR other {AMONG}" if among else ""
        found = self.database.get("questions", f"{clause} ORDER BY 1, 2", *among)
        return [PatientQuestion(*row) for row in found]

    def asked(self, indices: Iterable[int]) -> dict[int, tuple[PatientQuestion, ...]]:
        """`questions`, under both of their cases."""
        found: dict[int, tuple[PatientQuestion, ...]] = {}
        for question in self.questions(indices):
            found |= {index: (*found.get(index, ()), question) for index in question[:2]}
        return found

    def labels(self, indices: Iterable[int]) -> dict[int, dict[str, str]]:
        """Each task's label in the input, from the case's latest report that has one."""
        found: dict[int, dict[str, str]] = {}
        with self.database.reading():
            for row in self.database.of_cases("reports", indices, "position"):
                labels = named(self._input_labels(row), self._numbered_tasks(row[3]))
                found.setdefault(row[1], {}).update(labels)
        return found

    def summary_rows(self, indices: Iterable[int]) -> list[DbRow]:
        """For each case that has answers, in order: the current model's, or else the latest that stand."""
        digests = [self.digest, *self._inherited.get(self.digest, ())]
        clause = f"WHERE case_index {AMONG} AND model {AMONG} ORDER BY case_index"
        found = self.database.get("summaries", clause, to_json(list(indices)), to_json(digests))
        if len(digests) == 1:
            return found
        oldest_first = sorted(found, key=lambda row: (row[1], -digests.index(row[0])))
        return list({row[1]: row for row in oldest_first}.values())

    def stored_reports(self, index: int) -> list[StoredReport]:
        with self.database.reading():
            found = []
            for row in self.database.of_cases("reports", [index], "position"):
                [content] = self.database.scan("contents", "WHERE number = ?", row[0])
                report = rows.read_report(row, content, self._input_labels(row))
                found.append(StoredReport(row[0], row[3], report))
        return found

    def status(self, index: int) -> CaseStatus:
        # The labels would take a pass over all of a long case's reports.
        return self.row(index, labelled=False).status

    def truth(self, index: int) -> dict[str, str]:
        """The labels that the reviewer accepted or entered.

        Those in doubt count: leaving them out would hide exactly the cases on which a new model disagrees.
        """
        return {task: label for task, label in self.decisions.get(index, UNDECIDED).values.items() if label}

    def history(self, index: int | None = None) -> list[Event]:
        return list(self.events(index))

    def events(self, index: int | None = None) -> Iterator[Event]:
        """Oldest first, for one case or for all."""
        query = "SELECT rowid AS found FROM history"
        if index is not None:
            query += f" WHERE case_id = (SELECT id FROM cases WHERE case_index = {int(index)})"
        for page in pages(search.indices(self.database, f"{query} ORDER BY rowid")):
            found = self.database.get("history", f"WHERE rowid {AMONG} ORDER BY rowid", to_json(page))
            yield from (Event(*row) for row in found)

    def batches(self) -> list[Batch]:
        return [Batch(**json.loads(row[1])) for row in self.database.get("batches", "ORDER BY number")]

    def splits(self) -> list[str]:
        with self.database.reading():
            return sorted(str(each) for (each,) in self.database.execute("SELECT DISTINCT split FROM cases"))

    def cases_of_batch(self, number: int) -> Ints:
        """An index for each of its reports."""
        return search.cases_in(self.database, "reports WHERE batch = ?", number)

    def label_name(self, task: str, label: str) -> str:
        """The name that the model or a loaded list gives to a label, or an empty string."""
        tasks = self.model.tasks if self.model else ()
        own = next((each.label_names.get(label) for each in tasks if each.name == task), None)
        return own or self.codes.name(task, label)

    def setting(self, name: str) -> Any:
        return self.database.setting(name)

    # What the model and the window add.

    def set_model(self, model: ModelInfo, source: ModelSource | None = None) -> None:
        """Decisions stay. Answers that the workspace holds from this model are used again."""
        source, earlier = source or ModelSource(), self.model
        place = {**self.place, "hints": hints_as_json(source.hints)}
        is_same, inherits = self.digest == model.digest, earlier is not None and source.succeeds(earlier)
        if not (self.read_only and (is_same or inherits)):
            try:
                with self.database.writing():
                    path = source.path and str(source.path.resolve())
                    self.database.put("models", [(model.digest, to_json(model), path)])
                    self.database.put_settings(model=model.digest, place=place)
                    self.model = model
                    if earlier and inherits:
                        self._inherit(earlier, model)
                    if not is_same:
                        self.revision += 1
                        asked = (index for each in self.questions() for index in each[:2])
                        self.relist(sorted({*self.decisions, *asked, *self.indices(Trait.UNSETTLED)}))
            except BaseException:
                self.model = earlier
                raise
        self.place = place

    def _inherit(self, earlier: ModelInfo, model: ModelInfo) -> None:
        before = [earlier.digest, *self._inherited.get(earlier.digest, ())]
        self._inherited = {**self._inherited, model.digest: before}
        self.database.put_settings(inherited=self._inherited)
        self.listing.inherit(earlier)
        self.relist(search.cases_in(self.database, "summaries WHERE model = ?", model.digest))

    def add_results(self, results: Sequence[CaseResult], revision: int | None = None) -> list[int]:
        refusals = {each.case_id: each.refusal for each in results if each.refusal}
        summaries = (each.summary() for each in results if not each.refusal)
        return self.add_summaries(summaries, revision, refusals)

    def add_summaries(
        self,
        summaries: Iterable[CaseSummary],
        revision: int | None = None,
        refusals: Mapping[str, str] | None = None,
    ) -> list[int]:
        """Take the current model's answers, unless they date from another `revision`. Returns their cases."""
        by_id, refusals = {each.case_id: each for each in summaries}, refusals or {}
        digest, database = self.required_model().digest, self.database
        with database.writing(lazily=True):
            if revision not in (None, self.revision):
                return []
            indices = (index for case_id in (*by_id, *refusals) if (index := self.find(case_id)) is not None)
            fresh, refused = {}, {}
            for head in self.case_infos(indices):
                if head.id in by_id and by_id[head.id].report_count == head.report_count:
                    fresh[head.index] = by_id[head.id]
                if head.id in refusals:
                    refused[head.index] = refusals[head.id]
            database.put("summaries", [rows.summary_row(digest, *each) for each in fresh.items()])
            database.put("refusals", [(digest, *each) for each in refused.items()])
            for page in pages([*fresh, *refused]):
                self.listing.update(self.case_rows(page, known=fresh))
        return [*fresh, *refused]

    def set_place(self, place: Mapping[str, Any]) -> None:
        """Add to a small JSON object that says where the user is. This does not make the workspace kept."""
        with nullcontext() if self.read_only else self.database.writing():
            self.place = {**self.place, **place}
            if not self.read_only:
                self.database.put_settings(place=self.place)

    # For the modules that change a workspace, inside the database's `writing` block.

    def put_batch(self, batch: Batch) -> None:
        # It may have been judged by a part, or have a removed one's number.
        self._label_columns.clear()
        self._numbered.clear()
        self.database.put("batches", [(batch.number, to_json(batch))])

    def relist(self, indices: Sequence[int] | Ints) -> None:
        for page in pages(indices):
            self.listing.update(self.case_rows(page))

    def record(self, events: Iterable[Event]) -> None:
        """From its first line of history, a workspace is kept. Set `is_scratch` once this is committed."""
        self.database.put("history", map(astuple, events))
        if self.is_scratch:
            self.keep_file()

    def note(self, case_id: str, action: str, subject: str, old: str, new: str) -> None:
        self.record([self.event(case_id, action, subject, old, new)])

    def keep_file(self) -> None:
        self.database.delete_at_exit(False)  # Before the commit, so that no kill can lose a decision.
        self.database.put_settings(scratch=False)

    def event(self, case_id: str, action: str, subject: str, old: str, new: str) -> Event:
        return Event(now(), self.reviewer, case_id, action, subject, old, new, "", None, self.digest)

    def required_model(self) -> ModelInfo:
        if self.model is None:
            raise InputError(f"No model has been run on {self.name} yet.")
        return self.model

    def _case(self, index: int) -> Case | None:
        with self.database.reading():
            for head in self.case_infos([index]):
                reports = tuple(
                    named_report(each.report, self._numbered_tasks(each.batch))
                    for each in self.stored_reports(index)
                )
                if len(reports) != head.report_count:
                    raise self.database.damaged()
                key = None if head.key is None else tuple(json.loads(head.key))
                return Case(head.id, reports, head.split, head.patient, head.tumour, key)
        return None

    def _input_labels(self, row: DbRow) -> dict[str, str]:
        """Those that the reader found, and those in the columns that are named like the model's tasks."""
        batch, model = row[3], self.model
        labels: dict[str, str] = json.loads(row[7])
        if batch is None or model is None:
            return labels
        if (batch, model.digest) not in self._label_columns:
            tasks = (task.name for task in model.tasks)
            self._label_columns[batch, model.digest] = label_columns(tasks, self._batch(batch).header)
        columns = self._label_columns[batch, model.digest]
        return with_cells(labels, columns, json.loads(row[-1])) if columns.keys() - labels.keys() else labels

    def _numbered_tasks(self, batch: int | None) -> list[Task]:
        """The tasks whose labels in this batch are class numbers. Only the stored reports keep those."""
        if batch is None or (model := self.model) is None:
            return []
        if (batch, model.digest) not in self._numbered:
            labels = (json.loads(row[7]) for row in self.database.scan("reports", "WHERE batch = ?", batch))
            self._numbered[batch, model.digest] = numbered_tasks(model, self._batch(batch).name, labels)
        return self._numbered[batch, model.digest]

    def _batch(self, number: int) -> Batch:
        [(_, details)] = self.database.get("batches", "WHERE number = ?", number)
        return Batch(**json.loads(details))

    def _model(self, digest: str) -> ModelInfo:
        [(_, info, _)] = self.database.get("models", "WHERE digest = ?", digest)
        return rows.read_model(info)


class _View(Mapping[int, T]):
    """By case index. Nothing is kept: each look is a query."""

    def __init__(self, indices: Callable[[], Ints], read: Callable[[int], T | None]) -> None:
        self._indices, self._read = indices, read

    def __getitem__(self, index: int) -> T:
        if (value := self._read(int(index))) is None:
            raise KeyError(index)
        return value

    def __iter__(self) -> Iterator[int]:
        return map(int, self._indices())

    def __len__(self) -> int:
        return len(self._indices())


def pages(indices: Sequence[int] | Ints, size: int = PAGE) -> Iterator[list[int]]:
    return (np.asarray(indices[start : start + size]).tolist() for start in range(0, len(indices), size))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # A user id with no name, as in some containers.
        return "unknown"
