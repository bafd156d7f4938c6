from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casescope.errors import InputError, WorkspaceError
from casescope.model_info import Task
from casescope.progress import Cancelled
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope.readers.read import read_input
from casescope.workspace.batches import add_batch, take_back
from casescope.workspace.choices import remembered_options
from casescope.workspace.decisions import State
from casescope.workspace.listing import Trait
from casescope.workspace.query import Query, Scope, find_cases
from casescope.workspace.review import Review
from tests.core.workspace import samples

HEADER = "case_id,report_id,report_date,text"


class Desk:
    """A workspace, and the daily files that go into it."""

    def __init__(self, folder):
        self.folder, self.review = folder, None

    def add(self, *rows, header=HEADER, progress=lambda *_: None, **choices):
        path = self.folder / "day.csv"
        path.write_text("\n".join([header, *rows]), encoding="utf-8")
        options = ReadOptions(**choices)
        if self.review is None:
            self.review = Review.create(self.folder / "w.casescope", read_input(path, options), path, options)
            self.review.set_model(samples.MODEL)
            return None
        options = remembered_options(self.review, path, options) or options
        return add_batch(self.review, read_input(path, options), path, options, progress)

    def code(self):
        waiting = self.review.indices(Trait.WAITING)
        self.review.add_summaries(samples.summary(self.review.cases[index], 0) for index in waiting)

    def texts(self):
        return {case.id: [report.text for report in case.reports] for case in self.review.cases.values()}

    def found(self, **query):
        return [self.review.cases[index].id for index in find_cases(self.review, Query(**query)).rows]


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    desk.review.close()


ROW = st.tuples(
    st.sampled_from("abc"), st.sampled_from(["2024-03-01", "2024-03-01 08:00", "2024-03-02", "2023-12-31"])
)


@given(st.lists(st.lists(ROW, min_size=1, max_size=4), min_size=2, max_size=3), st.booleans())
def test_daily_files_give_the_cases_of_one_file(tmp_path_factory, days, has_ids):
    desk, whole = Desk(tmp_path_factory.mktemp("daily")), Desk(tmp_path_factory.mktemp("whole"))
    files = [
        [f"{case},{f'r{day}{at}' * has_ids},{date},words {day} {at}" for at, (case, date) in enumerate(rows)]
        for day, rows in enumerate(days)
    ]
    for rows in [*files, files[0]]:
        desk.add(*rows)
    whole.add(*(row for rows in files for row in rows))
    with closing(desk.review), closing(whole.review):
        assert desk.texts() == whole.texts()


def test_only_a_changed_case_waits_and_its_sign_off_falls_in_doubt(desk):
    desk.add("a,1,2024-03-05,resection", "b,2,2024-03-05,benign")
    desk.code()
    desk.review.accept(0)
    desk.review.accept(1)
    added = desk.add("a,3,2024-02-01,late biopsy", "b,2,2024-03-05,benign", "c,4,2024-03-06,new")
    assert (
        added.headline() == "Batch 2 adds 2 reports to 1 new case and 1 earlier case; 1 report already there"
    )
    assert desk.texts()["a"] == ["late biopsy", "resection"]
    assert samples.waiting(desk.review) == desk.found(batch=2) == ["a", "c"]
    assert [desk.review.status(index).state for index in (0, 1)] == [State.IN_DOUBT, State.ACCEPTED]
    assert desk.found(traits=(Trait.IN_DOUBT,)) == desk.found(search="late resection") == ["a"]


def test_a_file_that_is_added_twice_changes_nothing(desk):
    rows = "a,,,same words", "a,,,same words", ",,,no case"
    desk.add(*rows)
    desk.code()
    assert desk.add(*rows).headline() == "Nothing new: 3 reports already there"
    assert (len(desk.review.batches()), desk.review.history(), samples.waiting(desk.review)) == (1, [], [])


def test_made_up_ids_never_merge_two_patients(desk):
    desk.add("First patient has an adenoma.", header="text")
    desk.add("Second patient has a carcinoma.", "First patient has an adenoma.", header="text")
    desk.add("1,,,Patient number one.")
    assert list(desk.texts()) == ["1", "1 (batch 2)", "2", "1 (2)"]
    desk.add("1,,,Patient number one again.")
    assert [len(texts) for texts in desk.texts().values()] == [1, 1, 1, 2]


def test_column_choices_are_remembered_for_the_same_header(desk):
    header = "who,short,long"
    desk.add("a,one two,three four", header=header, case_columns=("who",), text_columns=("long",))
    desk.add("a,five six,seven eight", header=header)
    assert desk.texts() == {"a": ["three four", "seven eight"]}
    assert desk.review.cases[0].reports[1].origin.cells == ("a", "five six", "")
    with pytest.raises(NeedsChoice):
        desk.add("a,five six,seven eight", header="who,short,other")


def test_a_later_file_settles_whether_the_day_comes_first(desk):
    desk.add("a,1,05/03/2024,fifth of March")
    desk.add("a,2,20/03/2024,twentieth of March")
    desk.add("a,3,01/04/2024,first of April")
    assert [report.date for report in desk.review.cases[0].reports] == [
        "2024-03-05",
        "2024-03-20",
        "2024-04-01",
    ]


def test_an_order_that_hangs_on_a_guess_is_asked_about(desk):
    desk.add("a,1,05/03/2024,fifth of March")
    with pytest.raises(NeedsChoice, match="order case a differently"):
        desk.add("b,9,01/04/2024,other", "a,2,01/04/2024,first of April")
    assert list(desk.texts()) == ["a"]
    desk.add("a,2,01/04/2024,first of April", day_first=True)
    assert desk.texts() == {"a": ["fifth of March", "first of April"]}


def test_taking_a_batch_back_takes_back_what_it_said_of_the_dates(desk):
    desk.add("a,1,03/04/2021,third of April")
    desk.add("z,9,25/04/2021,from another source")
    assert desk.review.cases[0].reports[0].date == "2021-04-03"
    take_back(desk.review)
    desk.add("a,2,03/25/2021,twenty-fifth of March")
    assert [report.date for report in desk.review.cases[0].reports] == ["2021-03-04", "2021-03-25"]


def test_the_user_can_settle_the_dates_of_a_file_with_another_header(desk):
    desk.add("a,1,03/04/2021,third of April")
    desk.add("a,2,20/03/2021,twentieth of March,x", header=f"{HEADER},ward", day_first=True)
    assert desk.texts() == {"a": ["twentieth of March", "third of April"]}


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("name,text", "Smith,Negative for malignancy.", "Jones,Negative for malignancy."),
        ("case_id,specimen,text", "a,left,Negative.", "a,right,Negative."),
        (HEADER, "a,1,2021-01-01 09:00,Negative.", "a,1,2021-01-01 15:00,Negative."),
        (f"{HEADER},site", "a,1,,Carcinoma.,", "a,1,,Carcinoma.,C509"),
    ],
)
def test_a_report_in_the_same_words_is_not_taken_for_an_earlier_one(desk, header, first, second):
    desk.add(first, header=header)
    assert [desk.add(second, header=header).reports for _ in range(2)] == [1, 0]


def test_a_case_that_gains_a_training_row_is_no_longer_a_test_case(desk):
    desk.add("a,1,,First.,test", header=f"{HEADER},split")
    desk.add("a,2,,Second.,train", header=f"{HEADER},split")
    assert desk.review.cases[0].split == "train"


def test_a_late_file_takes_its_place_by_name(desk, tmp_path):
    for day, name in (("monday", "doc10"), ("tuesday", "doc2")):
        (tmp_path / day / "patient").mkdir(parents=True)
        (tmp_path / day / "patient" / f"{name}.txt").write_text(f"The text of {name}.")
    desk.review = Review.create(tmp_path / "w.casescope", read_input(tmp_path / "monday"))
    add_batch(desk.review, read_input(tmp_path / "tuesday"))
    assert [report.id for report in desk.review.cases[0].reports] == ["doc2", "doc10"]


def test_the_encoding_is_remembered_too(desk, tmp_path):
    for name, text in (("monday", "a,Карцинома"), ("tuesday", "b,Аденома")):
        (tmp_path / name).write_text(f"case_id,text\n{text}", encoding="koi8-r")
    options = ReadOptions(encoding="koi8-r")
    desk.review = Review.create(
        tmp_path / "w.casescope", read_input(tmp_path / "monday", options), None, options
    )
    assert remembered_options(desk.review, tmp_path / "tuesday", ReadOptions()) == options


def test_an_import_is_all_or_nothing_and_shuts_out_other_changes(desk):
    def cancel(done, total):
        with ThreadPoolExecutor() as other:
            assert isinstance(other.submit(desk.review.flag, 0).exception(), WorkspaceError)
            assert other.submit(desk.review.status, 0).result().state == State.ACCEPTED
        raise Cancelled

    desk.add("a,1,,first")
    desk.code()
    desk.review.accept(0)
    with pytest.raises(Cancelled):
        desk.add(*(f"p{number},,,words" for number in range(300)), progress=cancel)
    assert (desk.texts(), desk.found(search="words"), len(desk.review.batches())) == ({"a": ["first"]}, [], 1)


def test_a_case_may_not_grow_past_the_limit(desk, monkeypatch):
    monkeypatch.setattr("casescope.cases.MAX_REPORTS_PER_CASE", 2)
    desk.add("a,1,,one", "a,2,,two")
    with pytest.raises(InputError, match="Case a has 3 reports"):
        desk.add("a,3,,three")
    assert desk.texts() == {"a": ["one", "two"]}


def test_a_batch_is_taken_back_while_no_decision_rests_on_it(desk):
    desk.add("a,1,2024-03-05,resection", "b,2,,benign")
    desk.code()
    desk.review.accept(0)
    desk.add("a,3,2024-02-01,wrong patient", "c,4,,wrong file")
    desk.review.flag(1)
    desk.review.flag(2)
    with pytest.raises(InputError, match="decisions on 1 case, such as c"):
        take_back(desk.review)
    samples.undo(desk.review)
    assert take_back(desk.review).reports == 2
    desk.code()
    assert desk.texts() == {"a": ["resection"], "b": ["benign"]}
    assert (desk.review.status(0).state, desk.found(search="wrong")) == (State.ACCEPTED, [])
    assert b"wrong patient" not in desk.review.path.read_bytes()
    with pytest.raises(InputError, match="only batch"):
        take_back(desk.review)
    assert desk.add("d,5,,next").batch == 3
    assert desk.review.index_of("d") == 3, "an index is never used again"
    desk.review.database.check_whole()


def test_labels_are_kept_for_a_model_that_is_opened_later(desk):
    desk.add("a,Positive,words", header="case_id,HER2 status,text")
    assert desk.review.cases[0].labels == {}
    desk.review.set_model(
        replace(samples.OTHER_MODEL, tasks=(Task("her2_status", ("Negative", "Positive")),))
    )
    assert desk.review.cases[0].labels == {"her2_status": "Positive"}


def test_words_are_found_in_any_script(desk):
    desk.add("Ö-1,,,右乳腺浸润性导管癌", "b,,,Tumeur bénigne")
    assert desk.found(search="导管") == desk.found(search="ö", scope=Scope.ID) == ["Ö-1"]
    assert desk.found(search="BENIGNE") == ["b"]
