"""The table with a row for each case. It is made a column at a time, since it may have a million rows."""

import multiprocessing
import os
import re
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import lru_cache
from itertools import filterfalse, islice, repeat
from operator import itemgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO, cast

import numpy as np

from casescope.errors import OutputError
from casescope.model_info import HISTOLOGY_TASK, REPORTABLE_TASK, SITE_TASK, SUBSITE_TASK
from casescope.oncology.checks import failed_checks
from casescope.oncology.codes import BEHAVIOR_TASK, CodeBook, place_of
from casescope.oncology.diagnosis import in_words, label_name, morphology_in_words, place_in_words
from casescope.oncology.essentials import NOTES
from casescope.oncology.facts.standing import TITLES
from casescope.output import CsvValue, write_csv
from casescope.workspace.files import WorkspaceFile
from casescope.workspace.overview import Overview, Verdict, decided_tasks, overview
from casescope.workspace.store import Workspace, pages

Row = Sequence[CsvValue]

_SIGN_OFF_COLUMNS = ("state", "signed_off_by", "signed_off_at", "comment")
_REVIEW_COLUMNS = ("bulk_threshold", "also_reviewed_by", "disagreements")
_NO_ANSWER = ("", None, "")
_PLAIN = re.compile(r"(?:[A-Za-z0-9][\w .:/()-]*)?")
_NAMES_KEPT = 2**14
_CASES_A_PROCESS, _MOST_PROCESSES = 20_000, 4
"""A process takes as long to start as it saves on fewer."""
_CASES_A_JOB = 2_000


class CaseTable:
    """A final value is one that a reviewer accepted or entered."""

    def __init__(self, workspace: Workspace, tasks: Sequence[str] | None = None) -> None:
        if tasks is None:  # The model's, then those that a reviewer entered or decided under another model.
            tasks = workspace.listing.tasks
            tasks += [task for task in decided_tasks(workspace) if task not in (*tasks, *NOTES)]
        self._workspace, self._tasks, self._codes = workspace, tasks, workspace.codes
        # Cases share few places and few kinds of tumour, and putting them in words is slow.
        self._name = lru_cache(_NAMES_KEPT)(workspace.label_name)
        self._place = lru_cache(_NAMES_KEPT)(self._place_of)
        self._kind = lru_cache(_NAMES_KEPT)(self._kind_of)

    def rows(self) -> Iterator[Row]:
        yield self._header()
        for columns in self._pages(self._workspace.indices().tolist()):
            yield from zip(*columns, strict=True)

    def csv(self) -> Iterator[str]:
        """In pieces. A large file that is open read-only, as a command has it, is shared among processes."""
        indices, database = self._workspace.indices(), self._workspace.database
        jobs = pages(indices, _CASES_A_JOB)
        yield f"{','.join(_as_csv(self._header()))}\r\n"
        processes = min(len(indices) // _CASES_A_PROCESS, os.cpu_count() or 1, _MOST_PROCESSES)
        if processes < 2 or not database.read_only or database.is_copy:
            yield from map(self.csv_of, jobs)
            return
        spawn, opening = multiprocessing.get_context("spawn"), (database.path, self._tasks, self._codes)
        with ProcessPoolExecutor(processes, spawn, _open_in_worker, opening) as pool:
            running = deque(pool.submit(_csv_in_worker, job) for job in islice(jobs, 2 * processes))
            try:
                while running:
                    yield running.popleft().result()
                    running.extend(pool.submit(_csv_in_worker, job) for job in islice(jobs, 1))
            except BrokenExecutor:
                raise OutputError("A process that helps with the export has stopped. Try again.") from None

    def csv_of(self, indices: list[int]) -> str:
        lines = (map(",".join, zip(*map(_as_csv, page), strict=True)) for page in self._pages(indices))
        return "".join("\r\n".join(each) + "\r\n" for each in lines)

    def _pages(self, indices: list[int]) -> Iterator[list[Sequence[Any]]]:
        found = (overview(self._workspace, page) for page in pages(indices))
        return (self._columns(page) for page in found if page.ids)  # A window may have removed cases.

    def _header(self) -> list[str]:
        parts = ("suggestion", "probability", "final", "name")
        answers = [f"{task}_{part}" for task in self._tasks for part in parts]
        stated = [f"stated_{fact}" for fact in TITLES]
        review = [*_SIGN_OFF_COLUMNS, "notes", "diagnosis", *NOTES, *_REVIEW_COLUMNS]
        return ["case_id", *answers, *review, *stated]

    def _columns(self, page: Overview) -> list[Sequence[Any]]:
        """Each holds only text, or only numbers and None."""
        count = len(page.ids)
        finals, reviews = [dict[str, str]()] * count, [_review_cells(Verdict())] * count
        for at, verdict in page.verdicts.items():
            finals[at], reviews[at] = verdict.decision.values, _review_cells(verdict)
        doubts, *review = zip(*reviews, strict=True)
        columns: list[Sequence[Any]] = [page.ids]
        for task, final in zip(self._tasks, _by_name(finals, self._tasks), strict=True):
            answers = [each.get(task, _NO_ANSWER) for each in page.answers]
            names = list(map(label_name, repeat(task), page.values, repeat(self._name)))
            suggested = list(map(itemgetter(0), answers))
            columns += [suggested, _rounded(map(itemgetter(1), answers)), final, names]
        columns += review[: len(_SIGN_OFF_COLUMNS)]
        columns.append(list(map(self._notes, doubts, page.values, page.facts, page.answers, page.warnings)))
        columns.append(list(map(self._diagnosis, page.values)))
        columns += _by_name(page.values, NOTES)
        return [*columns, *review[len(_SIGN_OFF_COLUMNS) :], *_by_name(page.facts, TITLES)]

    def _notes(
        self,
        doubts: str,
        values: Mapping[str, str],
        facts: Mapping[str, str],
        answers: Mapping[str, Row],
        warning: str,
    ) -> str:
        withheld = [f"{task}: {answer[2]}." for task, answer in answers.items() if answer[2]]
        return " ".join(
            filter(None, [doubts, *failed_checks(values, self._codes, facts), *withheld, warning])
        )

    def _diagnosis(self, values: Mapping[str, str]) -> str:
        """`in_words`, from its two halves if it has both."""
        place, site = self._place(values.get(SITE_TASK, ""), values.get(SUBSITE_TASK, ""))
        kind = self._kind(site, values.get(HISTOLOGY_TASK, ""), values.get(BEHAVIOR_TASK, ""))
        is_usual = place and kind and values.get(REPORTABLE_TASK) != "no"
        return f"{place} · {kind}" if is_usual else in_words(values, self._name)

    def _place_of(self, site: str, subsite: str) -> tuple[str, str]:
        values = {SITE_TASK: site, SUBSITE_TASK: subsite}
        return place_in_words(values, self._name), (place_of(values) or "")[:3]

    def _kind_of(self, site: str, histology: str, behavior: str) -> str:
        return morphology_in_words(
            {SITE_TASK: site, HISTOLOGY_TASK: histology, BEHAVIOR_TASK: behavior}, self._name
        )


def _review_cells(verdict: Verdict) -> Row:
    """The doubts, then the cells of `_SIGN_OFF_COLUMNS` and `_REVIEW_COLUMNS`."""
    decision, signed = verdict.decision, verdict.decision.sign_off
    who, when, threshold = (signed.reviewer, signed.time, signed.bulk_threshold) if signed else ("", "", None)
    others = ", ".join(decision.other_reviewers)
    differing = "; ".join(f"{by}: {task} {label or 'blank'}" for by, task, label in decision.disagreements)
    doubts = " ".join(verdict.doubts)
    return doubts, verdict.state.value, who, when, decision.comment, threshold, others, differing


def _as_csv(column: Sequence[Any]) -> Sequence[str]:
    """Its cells as `write_csv` writes them, which sees each text only once, and no plain one."""
    if not isinstance(column[0], str):
        return ["" if number is None else repr(float(number)) for number in column]
    if not (odd := list(filterfalse(_PLAIN.fullmatch, set(column)))):
        return column
    lines: list[str] = []
    write_csv(cast(TextIO, SimpleNamespace(write=lines.append)), zip(odd))
    quoted = {text: line[:-2] for text, line in zip(odd, lines, strict=True)}
    return list(map(quoted.get, column, column))


_in_worker: list[CaseTable] = []


def _open_in_worker(path: Path, tasks: Sequence[str], codes: CodeBook) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The command answers Ctrl+C.
    threading.Thread(target=end_with_parent, daemon=True).start()
    workspace = WorkspaceFile.open(path, read_only=True)
    workspace.codes = codes
    _in_worker.append(CaseTable(workspace, tasks))


def _csv_in_worker(indices: list[int]) -> str:
    return _in_worker[0].csv_of(indices)


def _by_name(records: Sequence[Mapping[str, str]], names: Iterable[str]) -> list[list[str]]:
    present, blank = set[str]().union(*records), [""] * len(records)
    return [[each.get(name, "") for each in records] if name in present else blank for name in names]


def _rounded(probabilities: Iterable[float | None]) -> list[float | None]:
    rounded = np.array(list(probabilities), dtype=float).round(6)
    return cast(list[float | None], np.where(np.isnan(rounded), np.array(None), rounded).tolist())
