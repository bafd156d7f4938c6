"""The `.casescope` file: a cohort's reports, the model's answers, the decisions and their history."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import astuple, dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from casescope.cases import Case, Cohort
from casescope.errors import OutputError, WorkspaceError
from casescope.model_info import ModelInfo
from casescope.output import replacing
from casescope.progress import Progress, no_progress
from casescope.results import CaseSummary
from casescope.review import rows
from casescope.review.database import Database
from casescope.review.decisions import Decision, Event

SUFFIX = ".casescope"

_CASES_PER_STEP = 1_000
# A commit waits for the disk, and a running model answers many times a second.
_SECONDS_BETWEEN_SUMMARIES = 1.0


@dataclass
class Contents:
    """What a workspace holds, in memory. Cases are known by their index in the cohort."""

    cohort: Cohort
    model: ModelInfo | None = None
    model_path: Path | None = None
    """None for the default model."""
    summaries: dict[int, CaseSummary] = field(default_factory=dict, repr=False)
    """Those of `model`."""
    decisions: dict[int, Decision] = field(default_factory=dict, repr=False)
    history: list[Event] = field(default_factory=list, repr=False)
    place: dict[str, Any] = field(default_factory=dict, repr=False)


class Workspace:
    """An open workspace. Each `save_` method commits before it returns, or raises WorkspaceError."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path = path
        self._database = Database(path, read_only=read_only)
        self._queued_summaries: list[rows.Row] = []
        self._summaries_due = time.monotonic()
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._database.claim()
            on_failure.pop_all()

    @classmethod
    def create(cls, path: Path, contents: Contents, progress: Progress = no_progress) -> "Workspace":
        """Write a whole workspace atomically, for its owner alone. No decision is ever overwritten."""
        _refuse_to_replace_decisions(path)
        try:
            with replacing(path) as temporary, closing(Database(temporary, shown_as=path)) as database:
                database.create_tables()
                with database.writing():
                    _put_contents(database, contents, progress)
                # SQLite would roll a deleted workspace's journal back into the new file.
                Path(f"{path.resolve()}-journal").unlink(missing_ok=True)
        except OutputError as error:
            raise WorkspaceError(str(error)) from error
        return cls(path)

    @property
    def read_only(self) -> bool:
        return self._database.read_only

    def close(self) -> None:
        with suppress(WorkspaceError):  # The model can work them out again.
            self.save_queued_summaries()
        self._database.close()

    def read(self, progress: Progress = no_progress) -> Contents:
        database = self._database
        with database.reading():
            if database.value("PRAGMA quick_check(1)") != "ok":
                raise database.damaged()
            settings = {name: json.loads(value) for name, value in database.get("settings")}
            cohort = Cohort(settings["name"], self._read_cases(progress), tuple(settings["notices"]))
            contents = Contents(cohort, place=dict(settings["place"]))
            if digest := settings.get("model"):
                [(_, info, path)] = database.get("models", "WHERE digest = ?", digest)
                contents.model, contents.model_path = rows.read_model(info), path and Path(path)
                contents.summaries = self.read_summaries(digest, cohort.cases)
            for row in database.get("decisions"):
                contents.decisions[row[0]] = rows.read_decision(row)
            contents.history += (Event(*row) for row in database.get("history", "ORDER BY rowid"))
        return contents

    def read_summaries(self, digest: str, cases: Sequence[Case]) -> dict[int, CaseSummary]:
        """What the model with this digest has said so far."""
        self.save_queued_summaries()
        with self._database.reading():
            stored = self._database.get("summaries", "WHERE model = ?", digest)
            return {row[1]: rows.read_summary(row, cases[row[1]]) for row in stored}

    def has_history(self) -> bool:
        with self._database.reading():
            return bool(self._database.value("SELECT EXISTS (SELECT * FROM history)"))

    def save_model(self, model: ModelInfo, path: Path | None) -> None:
        with self._writing():
            _put_model(self._database, model, path)

    def queue_summaries(self, digest: str, summaries: Mapping[int, CaseSummary]) -> None:
        """They are saved now if none were in the last second; else with the next change, or on closing."""
        self._queued_summaries += _summary_rows(digest, summaries)
        if time.monotonic() >= self._summaries_due:
            self.save_queued_summaries()

    def save_queued_summaries(self) -> None:
        if self._queued_summaries:
            with self._writing():
                self._summaries_due = time.monotonic() + _SECONDS_BETWEEN_SUMMARIES

    def save_case(self, index: int, case: Case, events: Iterable[Event]) -> None:
        """Add or replace a case. What any model said of it is dropped; its decision stays."""
        with self._writing():
            self._database.execute("DELETE FROM reports WHERE case_index = ?", index)
            self._database.execute("DELETE FROM summaries WHERE case_index = ?", index)
            _put_cases(self._database, [(index, case)])
            self._database.put("history", map(astuple, events))

    def save_decision(self, index: int, decision: Decision, events: Iterable[Event]) -> None:
        with self._writing():
            self._database.put("decisions", [rows.decision_row(index, decision)])
            self._database.put("history", map(astuple, events))

    def save_place(self, place: Mapping[str, Any]) -> None:
        with self._writing():
            _put_settings(self._database, place=place)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        # Dropped if this fails: on a nearly full disk, they must not keep a small decision from being saved.
        queued, self._queued_summaries = self._queued_summaries, []
        with self._database.writing():
            self._database.put("summaries", queued)
            yield

    def _read_cases(self, progress: Progress) -> tuple[Case, ...]:
        heads = list(self._database.get("cases", "ORDER BY case_index"))
        reports = self._database.get("reports", "ORDER BY case_index, position")
        cases = []
        for head, (_, its_reports) in zip(heads, groupby(reports, itemgetter(0)), strict=True):
            cases.append(rows.read_case(head, its_reports))
            progress(len(cases), len(heads))
        return tuple(cases)


def _refuse_to_replace_decisions(path: Path) -> None:
    """A file that cannot be read as a workspace is not replaced either: it may be a damaged one."""
    if path.is_file() and path.stat().st_size:
        with closing(Workspace(path)) as existing:
            if existing.has_history():
                raise WorkspaceError(
                    f"{path} holds a reviewer's work, which CaseScope never overwrites. Choose another name."
                )


def _put_contents(database: Database, contents: Contents, progress: Progress) -> None:
    cohort = contents.cohort
    _put_settings(database, name=cohort.name, notices=cohort.notices, place=contents.place)
    for start in range(0, len(cohort), _CASES_PER_STEP):
        progress(start, len(cohort))
        _put_cases(database, list(enumerate(cohort.cases[start : start + _CASES_PER_STEP], start)))
    if contents.model is not None:
        _put_model(database, contents.model, contents.model_path)
        database.put("summaries", _summary_rows(contents.model.digest, contents.summaries))
    database.put("decisions", (rows.decision_row(*each) for each in contents.decisions.items()))
    database.put("history", map(astuple, contents.history))


def _put_settings(database: Database, **settings: object) -> None:
    database.put("settings", ((name, rows.to_json(value)) for name, value in settings.items()))


def _put_cases(database: Database, cases: Sequence[tuple[int, Case]]) -> None:
    database.put("cases", (rows.case_row(*each) for each in cases))
    database.put("reports", (row for each in cases for row in rows.report_rows(*each)))


def _put_model(database: Database, model: ModelInfo, path: Path | None) -> None:
    database.put("models", [(model.digest, rows.to_json(model), path and str(path))])
    _put_settings(database, model=model.digest)


def _summary_rows(digest: str, summaries: Mapping[int, CaseSummary]) -> Iterator[rows.Row]:
    return (rows.summary_row(digest, *each) for each in summaries.items())
