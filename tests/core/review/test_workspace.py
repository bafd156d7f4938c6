import os
import random
import shutil
import signal
import sqlite3
import stat
import time
from contextlib import closing
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from casescope.cases import Case, Cohort, Report, StoredTokens
from casescope.errors import WorkspaceError
from casescope.progress import Cancelled
from casescope.review import rows
from casescope.review.database import NotWritableError
from casescope.review.decisions import State
from casescope.review.review import Review
from tests.core.review import samples

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX permissions")


@pytest.fixture
def saved(review, path):
    """A closed workspace with one accepted case."""
    review.accept(0)
    review.close()
    return path


def run_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_everything_comes_back(path, tmp_path):
    tokens = StoredTokens(np.array([5, 70_000], dtype=np.int32), "vocabulary", text_is_decoded=True)
    awkward = Report("r\udcff", "nul\0 乳腺 '; --\r\n\ud800", "2020", "é", {"site": "C50"}, 4, tokens)
    embedded = Report("007", "", embedding=np.array([0.1, -2], dtype=np.float32))
    cohort = Cohort("in\udcff.csv", (Case("007", (awkward, embedded), "test", "7", "01"),), ("notice",))
    habits = np.arange(8, dtype=np.float32).reshape(2, 4)
    summary = replace(samples.summary(cohort.cases[0], 0), warning="empty", head_habits=habits)
    with closing(Review(cohort)) as review:
        review.set_model(samples.MODEL, tmp_path / "model")
        review.save_as(path)
        review.add_summaries([summary])
        review.comment(0, "多发")
        review.accept(0)
        review.set_place({"task": "site", "rows": [1]})
    with closing(Review.open(path)) as again:
        assert (again.cohort, again.model, again.model_path) == (cohort, samples.MODEL, tmp_path / "model")
        assert (again.summaries, again.place) == ({0: summary}, {"task": "site", "rows": [1]})
        assert (again.decisions, again.history()) == (review.decisions, review.history())
        assert again.status(0).state == State.ACCEPTED
        first, second = again.cases[0].reports
        assert (first.tokens.ids.tolist(), first.tokens.vocabulary) == ([5, 70_000], "vocabulary")
        np.testing.assert_array_equal(second.embedding, embedded.embedding, strict=True)
        np.testing.assert_array_equal(again.summaries[0].head_habits, habits)


def test_a_version_1_workspace_opens(data, path):
    shutil.copyfile(data / "review" / "version-1.casescope", path)
    with closing(Review.open(path)) as review:
        states = [review.status(index).state for index in range(4)]
        assert states == [State.CORRECTED, State.IN_DOUBT, State.FLAGGED, State.UNREVIEWED]
        assert (review.truth(0)["histology"], review.decisions[2].comment) == ("8520", "Ask the lab.")
        assert ([case.id for case in review.pending()], review.place) == (["2"], {"case": 2})
        review.accept(3)


@posix_only
def test_only_its_owner_can_read_it_and_it_is_one_file(saved):
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert list(saved.parent.iterdir()) == [saved]


def test_an_interrupted_run_resumes(path):
    cohort = samples.cohort()
    with closing(Review.resume_or_create(path, cohort)) as review:
        review.set_model(samples.MODEL)
        for summary in samples.summaries(cohort)[:5]:
            review.add_summaries([summary])
    with closing(Review.resume_or_create(path, samples.cohort())) as review:
        review.set_model(samples.MODEL)
        assert review.pending() == list(cohort.cases[5:])
    with closing(Review.resume_or_create(path, samples.cohort(3))) as review:
        assert len(review.pending()) == 3


def test_queued_answers_are_saved_when_the_run_ends_and_never_outlive_their_case(path):
    with closing(Review.resume_or_create(path, samples.cohort(3))) as review:
        review.set_model(samples.MODEL)
        first, second, third = samples.summaries(review.cases)
        review.add_summaries([first])
        review.add_summaries([second])
        review.put_case(case := samples.with_report(review.cases[1]))
        with closing(Review.open(path, read_only=True)) as reader:
            assert list(reader.summaries) == [0]
        review.add_summaries([third, samples.summary(case, 1)])
        with closing(Review.open(path, read_only=True)) as reader:
            assert reader.pending() == []


def test_what_a_later_release_adds_to_a_model_is_ignored():
    later = rows.to_json(samples.MODEL).replace('{"name":', '{"later":1,"name":')
    assert later.count('"later"') == 1 + len(samples.TASKS)
    assert rows.read_model(later) == samples.MODEL


def test_decisions_are_never_overwritten(saved):
    before = saved.read_bytes()
    with pytest.raises(WorkspaceError, match="never overwrites"):
        Review.resume_or_create(saved, samples.cohort(3))
    assert saved.read_bytes() == before


@pytest.mark.parametrize("statement", ["DELETE FROM history", "UPDATE history SET reviewer = 'eve'"])
def test_the_history_is_append_only(saved, statement):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        run_sql(saved, statement)


def test_save_as_goes_on_in_the_new_file(review, path, tmp_path):
    review.accept(0)
    review.save_as(path)
    review.save_as(tmp_path / "copy.casescope")
    review.accept(1)
    with closing(Review.open(path)) as old, closing(Review.open(review.path, read_only=True)) as new:
        assert (list(old.decisions), list(new.decisions)) == ([0], [0, 1])
        assert new.history() == review.history()


def test_a_failed_or_cancelled_save_leaves_no_file(review, path, tmp_path):
    def cancel(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        review.save_as(path, cancel)
    with pytest.raises(WorkspaceError, match="Cannot write"):
        review.save_as(tmp_path / "absent" / "work.casescope")
    assert list(tmp_path.iterdir()) == []


def test_a_second_writer_is_refused_but_may_read(review, path, tmp_path):
    review.accept(0)
    with pytest.raises(NotWritableError, match="in use by another"):
        Review.open(path)
    with pytest.raises(NotWritableError, match="in use by another"):
        Review(samples.cohort()).save_as(path)
    with closing(Review.open(path, read_only=True)) as reader:
        review.accept(1)
        with pytest.raises(NotWritableError, match="open read-only"):
            reader.flag(0)
        reader.set_place({"case": 1})
        reader.save_as(tmp_path / "copy.casescope")
        reader.flag(0)
    review.close()
    with closing(Review.open(path)) as again:
        assert [again.status(index).state for index in (0, 1)] == [State.ACCEPTED] * 2


def test_a_writer_that_slipped_in_between_two_commits_is_not_overwritten(review, path):
    review.accept(0)
    review._workspace._database.execute("ROLLBACK")
    with closing(Review.open(path)) as other:
        other.flag(1)
    with pytest.raises(WorkspaceError, match="Another program changed"):
        review.accept(1)


def test_a_read_only_file_can_be_read_but_not_changed(saved):
    saved.chmod(0o400)
    with pytest.raises(NotWritableError, match="read-only"):
        Review.open(saved)
    with closing(Review.open(saved, read_only=True)) as review:
        assert review.status(0).state == State.ACCEPTED


def test_a_full_disk_refuses_the_decision_and_keeps_the_rest(review, path):
    review.accept(0)
    database = review._workspace._database
    database.execute("PRAGMA max_page_count = 1")  # SQLite's own way to run out of room.
    with pytest.raises(WorkspaceError, match=r"disk that holds .*work\.casescope is full"):
        review.comment(1, "long " * 10_000)
    assert list(review.decisions) == [0]
    with pytest.raises(NotWritableError):
        Review.open(path)
    database.execute("PRAGMA max_page_count = 1000000")
    review.accept(2)
    with closing(Review.open(path, read_only=True)) as reader:
        assert (list(reader.decisions), reader.history()) == ([0, 2], review.history())


@posix_only
def test_work_survives_the_deletion_of_its_file(review, path):
    review.accept(0)
    path.unlink()
    with pytest.raises(WorkspaceError, match="moved or deleted"):
        review.accept(1)
    review.save_as(path)
    review.accept(1)
    with closing(Review.open(path, read_only=True)) as reader:
        assert list(reader.decisions) == [0, 1]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "newer CaseScope"),
        ("PRAGMA application_id = 0", "not a CaseScope workspace"),
        ("DROP TABLE decisions", "damaged"),
        ("UPDATE decisions SET sign_off = replace(sign_off, '8500', '8501')", "damaged"),
        ("DELETE FROM reports WHERE case_index = 11", "damaged"),
    ],
)
def test_a_newer_or_altered_file_is_refused_untouched(saved, statement, message):
    run_sql(saved, statement)
    before = saved.read_bytes()
    with pytest.raises(WorkspaceError, match=message):
        Review.open(saved)
    assert saved.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * 4096 + data[12288:],
        lambda data: data.replace(b"Left breast", b"Left beast!"),
        lambda data: data.replace(b"CREATE TABLE models", b"CREATE TAB\xccE models"),
        lambda data: b"case_id,text\n" * 100,
    ],
)
def test_a_damaged_file_is_refused_and_never_replaced(saved, damage):
    saved.write_bytes(damaged := damage(saved.read_bytes()))
    with pytest.raises(WorkspaceError, match="damaged"):
        Review.open(saved)
    with pytest.raises(WorkspaceError):
        Review(samples.cohort()).save_as(saved)
    assert saved.read_bytes() == damaged


def test_a_missing_file_is_not_created(path, tmp_path):
    with pytest.raises(WorkspaceError, match="No such file"):
        Review.open(path)
    with pytest.raises(WorkspaceError, match="not a regular file"):
        Review.open(tmp_path)
    assert not path.exists()


def write_until_killed(path, first, acknowledgements):
    """Decision `number` is a comment on case `number % 12`. A byte acknowledges the start, and each one."""
    try:
        review = Review.open(path)
        for number in count(first):
            os.write(acknowledgements, b".")
            review.comment(number % 12, str(number))
    finally:
        os._exit(1)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_writer_killed_at_100_random_moments_loses_no_acknowledged_decision(review, path):
    review.save_as(path)
    review.close()
    moments, stored = random.Random(6), 0
    for kill in range(100):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            write_until_killed(path, stored, writing)
        os.close(writing)
        with os.fdopen(reading, "rb", buffering=0) as pipe:
            # After up to two decisions, so that even on the slowest disk some are acknowledged.
            heard = b"".join(pipe.read(1) for _ in range(1 + kill % 3))
            time.sleep(moments.uniform(0, 0.005))
            os.kill(child, signal.SIGKILL)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
            acknowledged = stored + len(heard + pipe.read()) - 1
        with closing(Review.open(path, read_only=kill % 2 == 0)) as again:
            numbers = [int(event.new) for event in again.history()]
            comments = {index: int(decision.comment) for index, decision in again.decisions.items()}
        stored = len(numbers)
        assert numbers == list(range(stored))
        assert stored in (acknowledged, acknowledged + 1)
        assert comments == {number % 12: number for number in numbers}
        assert run_sql(path, "PRAGMA integrity_check") == [("ok",)]
    assert stored >= 99
