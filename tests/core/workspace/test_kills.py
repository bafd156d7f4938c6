"""200 kills, at random moments of decisions, imports and the upgrade, lose nothing."""

import os
import random
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from itertools import count

import pytest

from casescope.cases import Case, Cohort, Report
from casescope.workspace.batches import add_batch
from casescope.workspace.query import Query, find_cases
from casescope.workspace.review import Review
from tests.core.workspace import samples

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
MOMENTS = random.Random(6)


def kill_during(work, after_beats, within_seconds):
    """`work` beats at its start and after each thing that it has saved. Returns how many it saved."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            work(lambda *_: os.write(writing, b"."))
            time.sleep(60)
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading, "rb", buffering=0) as pipe:
        heard = b"".join(pipe.read(1) for _ in range(after_beats))
        time.sleep(MOMENTS.uniform(0, within_seconds))
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        return len(heard + pipe.read()) - 1


def test_100_kills_during_decisions(review, path):
    def comment(beat):
        writer = Review.open(path)
        for number in count(stored):
            beat()
            writer.comment(number % 12, str(number))

    review.close()
    stored = 0
    for kill in range(100):
        # After up to two decisions, so that even on the slowest disk some are acknowledged.
        acknowledged = stored + kill_during(comment, 1 + kill % 3, 0.005)
        with closing(Review.open(path, read_only=kill % 2 == 0)) as again:
            numbers = [int(event.new) for event in again.history()]
            comments = {index: int(decision.comment) for index, decision in again.decisions.items()}
        stored = len(numbers)
        assert numbers == list(range(stored))
        assert stored in (acknowledged, acknowledged + 1)
        assert comments == {number % 12: number for number in numbers}
    assert stored >= 99


def test_50_kills_during_imports(review, path):
    def add(beat):
        writer = Review.open(path)
        for number in count(stored):
            cases = [
                Case(name, (Report(f"day{number}", f"daily {number}"),))
                for name in ("1", f"a{number}", f"b{number}")
            ]
            beat()
            add_batch(writer, samples.imported(Cohort("day", tuple(cases))))

    review.accept(3)
    review.close()
    stored = 0
    for kill in range(50):
        acknowledged = stored + kill_during(add, 1 + kill % 2, 0.01)
        with closing(Review.open(path)) as again:
            stored = len(again.batches()) - 1
            assert stored in (acknowledged, acknowledged + 1)
            assert (len(again.cases), len(again.cases[0].reports)) == (12 + 2 * stored, 1 + stored)
            assert find_cases(again, Query(search="daily")).matching == 2 * stored + bool(stored)
            assert again.status(3).state == "accepted"
    assert stored >= 25


def test_50_kills_during_the_upgrade(data, path):
    def upgrade(beat):
        beat()
        Review.open(path, beat)

    old = data / "workspace/version-1.casescope"
    with closing(Review.open(old, read_only=True)) as review:
        expected = (
            list(review.cases.values()),
            dict(review.decisions),
            dict(review.summaries),
            review.history(),
        )
    versions = set()
    for kill in range(50):
        shutil.copyfile(old, path)
        kill_during(upgrade, 1 + kill % 2, 0.02 * (kill % 5))
        with closing(sqlite3.connect(path)) as connection:
            versions.add(connection.execute("PRAGMA user_version").fetchone()[0])
        with closing(Review.open(path)) as review:
            assert (
                list(review.cases.values()),
                review.decisions,
                review.summaries,
                review.history(),
            ) == expected
    assert 1 in versions
