"""Splits, moves, merges and superseded reports, and the batches that come after them."""

from contextlib import closing

import pytest

from casescope.cases import Report
from casescope.errors import InputError
from casescope.readers.read import read_input
from casescope.workspace import regrouping
from casescope.workspace.batches import add_batch
from casescope.workspace.details import case_details
from casescope.workspace.query import Query, find_cases
from casescope.workspace.reports import paste_report
from casescope.workspace.review import Review

HEADER = "mrn,name,accession,date,text\n"
MONDAY = """7,Alpha,S1,2021-01-01,Breast: ductal.
7,Alpha,S2,2021-02-01,Colon: adenocarcinoma.
7,Alpha B,S3,2021-03-01,Amended report of S1. Breast: lobular.
8,Beta,S4,2021-01-15,Skin: melanoma.
"""
AT_FIRST = {"7": ["S1", "S2", "S3"], "8": ["S4"]}


@pytest.fixture
def read(tmp_path):
    def read_rows(rows):
        (tmp_path / "day.csv").write_text(HEADER + rows)
        return read_input(tmp_path / "day.csv")

    return read_rows


@pytest.fixture
def review(tmp_path, read):
    with closing(Review.create(tmp_path / "work.casescope", read(MONDAY))) as review:
        yield review
        review.database.check_whole()


def layout(review):
    return {case.id: [report.id for report in case.reports] for case in review.cases.values()}


CHANGES = {
    "split": (
        lambda r: regrouping.split(r, 0, [0, 2], [1]),
        {"7": ["S1", "S3"], "8": ["S4"], "7 tumour 2": ["S2"]},
    ),
    "move report": (lambda r: regrouping.move(r, 0, [1], 1), {"7": ["S1", "S3"], "8": ["S4", "S2"]}),
    "merge": (lambda r: regrouping.merge(r, 1, 0), {"7": ["S1", "S4", "S2", "S3"]}),
    "supersede": (lambda r: regrouping.supersede(r, 0, 0, 2), {"7": ["S2", "S3"], "8": ["S4"]}),
}


@pytest.mark.parametrize("action", CHANGES)
def test_a_change_is_recorded_outlasts_the_same_file_again_and_is_reversed(review, read, action):
    plan, expected = CHANGES[action]
    review.comment(1, "Ask the lab.")
    (change := plan(review)).apply()
    assert (layout(review), review.history(0)[-1].action) == (expected, action)
    assert add_batch(review, read(MONDAY)).batch is None
    change.reverse()
    assert (layout(review), review.decisions[1].comment) == (AT_FIRST, "Ask the lab.")
    assert find_cases(review, Query(search="adenocarcinoma")).rows.tolist() == [0]
    change.redo()
    assert layout(review) == expected


def test_later_reports_follow_a_merge_and_a_split_patients_wait(review, read):
    regrouping.split(review, 0, [0, 2], [1, 2]).apply()
    assert [(case.patient, case.tumour) for case in review.cases.values()] == [
        ("7", "1"),
        ("8", ""),
        ("7", "2"),
    ]
    regrouping.merge(review, 1, 2).apply()
    add_batch(review, read("7,Alpha,S5,2021-04-01,Breast: clear.\n8,Beta,S6,2021-04-02,Skin: scar.\n"))
    assert layout(review) == {"7": ["S1", "S3"], "7 tumour 2": ["S4", "S2", "S3", "S6"], "7 (2)": ["S5"]}
    regrouping.answer(review, review.questions()[0], belongs_there=True).apply()
    assert (layout(review)["7"], review.questions()) == (["S1", "S3", "S5"], [])


def test_nothing_is_reversed_over_a_newer_report(review, read):
    (change := regrouping.move(review, 0, [1, 2], 1)).apply()
    add_batch(review, read("7,Alpha,S5,2021-04-01,Breast: clear.\n"))
    with pytest.raises(InputError, match="changed in the meantime"):
        change.reverse()
    assert layout(review)["7"] == ["S1", "S5"]


def test_an_amendment_names_what_it_replaces_and_that_can_return(review):
    found = case_details(review, review.cases[0], 0)
    assert (found.accessions, found.columns["name"]) == (["S1", "S2", "S3"], "Alpha B")
    assert {at: each.amends for at, each in found.amendments.items()} == {2: 0}
    regrouping.supersede(review, 0, 0, 2).apply()
    [gone] = case_details(review, review.cases[0], 0).amendments[1].replaced
    assert gone.case.reports[0].text == "Breast: ductal."
    regrouping.reinstate(review, 0, gone).apply()
    assert (layout(review), case_details(review, review.cases[0], 0).removed) == (AT_FIRST, [])


def test_only_a_pasted_case_can_be_deleted(review):
    index, _ = paste_report(review, "mine", Report("", "Lung: carcinoma."))
    (change := regrouping.delete_pasted(review, index)).apply()
    assert layout(review) == AT_FIRST
    assert review.cases[change.reverse()].reports[0].text == "Lung: carcinoma."
    with pytest.raises(InputError, match="all pasted"):
        regrouping.delete_pasted(review, 0)


def test_a_report_in_two_cases_is_corrected_in_both(tmp_path, data):
    first, correction = (data / "readers/hospital/status-corrected.hl7").read_bytes().split(b"MSH")[1:]
    other = first.replace(b"A22-410", b"A22-999").replace(b"Right kidney", b"Bladder")
    with closing(Review.create(tmp_path / "feed.casescope", message(tmp_path, first))) as review:
        regrouping.split(review, 0, [0], [0]).apply()
        for later in (other, correction):
            add_batch(review, message(tmp_path, later))
        organs = [
            sorted(each.text.split("\n")[1][:4] for each in case.reports) for case in review.cases.values()
        ]
    assert organs == [["Left"], ["Left"], ["Blad"]]


def message(folder, content):
    (folder / "feed.hl7").write_bytes(b"MSH" + content)
    return read_input(folder / "feed.hl7")


def test_a_report_that_was_moved_and_then_superseded_does_not_come_back(review, read):
    regrouping.move(review, 1, [0], 0).apply()
    regrouping.supersede(review, 0, 1, 2).apply()
    assert add_batch(review, read(MONDAY)).batch is None
