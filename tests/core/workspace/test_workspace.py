import os
import shutil
import sqlite3
import stat
from contextlib import closing
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np
import pytest

from casescope.cases import Case, Cohort, Report, StoredTokens
from casescope.errors import WorkspaceError
from casescope.model_source import ModelSource
from casescope.progress import Cancelled
from casescope.workspace import files, rows
from casescope.workspace.database import sqlite_uri
from casescope.workspace.decisions import State
from casescope.workspace.failures import NotWritableError
from casescope.workspace.files import discard_leftovers
from casescope.workspace.review import Review
from tests.core.workspace import samples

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
    summary = replace(samples.summary(cohort.cases[0], 0), text_warning="empty", head_statistics=habits)
    with closing(samples.new_review(tmp_path / "first.casescope", cohort)) as review:
        review.set_model(samples.MODEL, ModelSource(tmp_path / "model"))
        review.save_as(path)
        review.add_summaries([summary])
        review.comment(0, "多发")
        review.accept(0)
        review.set_place({"task": "site", "rows": [1]})
        decisions, history = dict(review.decisions), review.history()
    with closing(Review.open(path)) as again:
        assert (again.name, tuple(again.cases.values())) == (cohort.name, cohort.cases)
        assert (again.model, again.model_source.path) == (samples.MODEL, tmp_path / "model")
        assert (again.summaries, again.place["task"], again.place["rows"]) == ({0: summary}, "site", [1])
        assert (again.decisions, again.history(), again.batches()[0].notices) == (
            decisions,
            history,
            ["notice"],
        )
        assert again.status(0).state == State.ACCEPTED
        first, second = again.cases[0].reports
        assert (first.tokens.ids.tolist(), first.tokens.vocabulary) == ([5, 70_000], "vocabulary")
        np.testing.assert_array_equal(second.embedding, embedded.embedding, strict=True)
        np.testing.assert_array_equal(again.summaries[0].head_statistics, habits)


@posix_only
def test_only_its_owner_can_read_it_and_it_is_one_file(saved):
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert list(saved.parent.iterdir()) == [saved]


def test_answers_that_wait_are_saved_on_closing_and_never_outlive_their_case(path):
    with closing(samples.new_review(path, samples.cohort(3))) as review:
        review.set_model(samples.MODEL)
        first, second, third = samples.summaries(review.cases.values())
        review.add_summaries([first, second])
        case = samples.add_report(review, 1)
        with closing(Review.open(path, read_only=True)) as reader:
            assert list(reader.summaries) == [0]
        review.add_summaries([third, samples.summary(case, 1)])
    with closing(Review.open(path, read_only=True)) as reader:
        assert samples.waiting(reader) == []


def test_what_a_later_release_adds_to_a_model_is_ignored():
    later = rows.to_json(samples.MODEL).replace('{"name":', '{"later":1,"name":')
    assert later.count('"later"') == 1 + len(samples.TASKS)
    assert rows.read_model(later) == samples.MODEL


def test_decisions_are_never_overwritten(saved):
    before = saved.read_bytes()
    with pytest.raises(WorkspaceError, match="never overwrites"):
        samples.new_review(saved, samples.cohort(3))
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
        review.save_as(tmp_path / "copy.casescope", cancel)
    with pytest.raises(Cancelled):
        Review.create(tmp_path / "new.casescope", samples.imported(), progress=cancel)
    with pytest.raises(WorkspaceError, match="Cannot write"):
        review.save_as(tmp_path / "absent" / "work.casescope")
    review.accept(0)
    assert list(tmp_path.iterdir()) == [path]


def test_a_second_writer_is_refused_but_may_read(review, path, tmp_path):
    review.accept(0)
    with pytest.raises(NotWritableError, match="in use by another"):
        Review.open(path)
    with pytest.raises(NotWritableError, match="in use by another"):
        samples.new_review(path)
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
    review.database.execute("ROLLBACK")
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
    database = review.database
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
        ("PRAGMA user_version = 5", "newer CaseScope"),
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
        samples.new_review(saved)
    assert saved.read_bytes() == damaged


def test_a_missing_file_is_not_created(path, tmp_path):
    with pytest.raises(WorkspaceError, match="No such file"):
        Review.open(path)
    with pytest.raises(WorkspaceError, match="not a regular file"):
        Review.open(tmp_path)
    assert not path.exists()


def test_a_share_on_windows_is_no_host_to_sqlite(tmp_path):
    assert (
        sqlite_uri(PureWindowsPath(r"\\server\share\a b.casescope"))
        == "file:////server/share/a%20b.casescope"
    )
    assert sqlite_uri(PureWindowsPath(r"C:\x.casescope")) == "file:///C:/x.casescope"
    with pytest.raises(sqlite3.OperationalError, match="unable to open"):  # Not "invalid uri authority".
        sqlite3.connect(sqlite_uri(PureWindowsPath(r"\\absent\share\x")) + "?mode=ro", uri=True)


@pytest.mark.parametrize("damage", ["truncate", "overwrite", "another workspace", "same size"])
def test_a_file_that_is_overwritten_while_open_takes_no_more_decisions(review, path, tmp_path, damage):
    review.accept(0)
    with closing(samples.coded_review(tmp_path / "other.casescope")) as other:
        other.accept(0)
    content = {
        "truncate": b"",
        "overwrite": b"case_id,text\n",
        "another workspace": other.path.read_bytes(),
        "same size": bytes(path.stat().st_size),
    }[damage]
    path.write_bytes(content)
    os.utime(path, (0, 0))  # The clock may not have ticked since the commit.
    for attempt in (lambda: review.accept(1), lambda: review.cases[1]):
        with pytest.raises(WorkspaceError, match="overwrote or truncated"):
            attempt()
    review.close()
    assert path.read_bytes() == content


def test_a_file_whose_time_changes_is_still_good(review, path):
    os.utime(path, (0, 0))
    review.accept(0)
    assert review.status(0).state == State.ACCEPTED


def test_of_two_that_create_one_workspace_only_one_gets_it(path):
    def create_another(done, total):
        with pytest.raises(NotWritableError, match="in use"):
            samples.new_review(path, samples.cohort(3))
        attempts.append(done)

    attempts = []
    with closing(Review.create(path, samples.imported(), progress=create_another)) as review:
        assert (attempts, len(review.cases)) == ([12], 12)


def test_leftovers_go_but_no_work_and_nothing_in_use(tmp_path):
    with closing(samples.coded_review(tmp_path / "kept.casescope", scratch=True)) as kept:
        kept.flag(0)
    samples.new_review(tmp_path / "named.casescope").close()
    (tmp_path / "foreign.casescope").write_text("no workspace")
    with closing(samples.new_review(tmp_path / "open.casescope", scratch=True)):
        shutil.copy(tmp_path / "open.casescope", tmp_path / "killed.casescope")
        discard_leftovers(tmp_path)
        assert {each.stem for each in tmp_path.iterdir()} == {"kept", "named", "foreign", "open"}


def test_a_large_file_refuses_a_damaged_row_when_it_is_read(saved, monkeypatch):
    monkeypatch.setattr(files, "CHECKED_ON_OPENING_BYTES", 0)
    saved.write_bytes(saved.read_bytes().replace(b"Right lung", b"Right lunk"))
    with closing(Review.open(saved)) as review:
        assert review.cases[0].id == "1"
        with pytest.raises(WorkspaceError, match="damaged"):
            review.cases[1]
