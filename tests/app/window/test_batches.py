"""Daily batches in the window."""

import pytest

FIRST = "mrn,accession,body\nA,1,Left breast core: invasive ductal carcinoma.\nB,2,Colon: adenocarcinoma.\n"
SECOND = "mrn,accession,body\nA,3,Left breast excision: invasive lobular carcinoma.\nC,4,Skin: melanoma.\n"


@pytest.fixture
def desk(app, tmp_path):
    for name, text in (("monday.csv", FIRST), ("tuesday.csv", SECOND)):
        (tmp_path / name).write_text(text)
    app.drop(tmp_path / "monday.csv")
    app.confirm()
    return app


def add(app, path):
    app.press("Ctrl+Shift+A")
    app.answer_file_dialog(path)


def test_a_batch_joins_its_cases_and_can_be_listed_alone(desk, tmp_path):
    desk.press("A")
    add(desk, tmp_path / "tuesday.csv")
    review = desk.session.review
    assert desk.dialog() is None, "the same header needs no preview"
    assert "2 reports to 1 new case and 1 earlier case" in desk.message
    assert (review.status(0).state, review.summaries[0].report_count) == ("in doubt", 2)
    desk.filter("batch", "Batch 2")
    assert desk.listed == [0, 2]


def test_a_batch_is_taken_back_on_request_but_not_from_under_a_decision(desk, tmp_path):
    assert not desk.window.menus.action("take_back").isEnabled()
    add(desk, tmp_path / "tuesday.csv")
    desk.press("J", "J", "F")
    desk.do("take_back")
    desk.click(desk.window.banner.remedy_button)
    assert len(desk.session.review.cases) == 3
    desk.press("Ctrl+Z")
    desk.do("take_back")
    desk.click(desk.window.banner.remedy_button)
    assert (desk.listed, desk.state.case.id) == ([0, 1], "A")
    assert len(desk.state.case.reports) == 1


def test_another_header_is_previewed_and_a_bad_file_changes_nothing(desk, tmp_path):
    (tmp_path / "other.csv").write_text("case_id,text\nD,Right kidney: clear cell carcinoma.\n")
    add(desk, tmp_path / "other.csv")
    desk.confirm()
    assert desk.session.review.summaries[2].answers["site"].label == "C64"
    (tmp_path / "broken.csv").write_bytes(b"PK\x03\x04 and then nothing")
    add(desk, tmp_path / "broken.csv")
    assert (len(desk.session.review.batches()), len(desk.session.review.cases)) == (2, 3)
    assert "broken.csv" in desk.message


def test_a_cohort_that_was_only_looked_at_leaves_no_file(desk, tmp_path):
    desk.press("J", "T")
    desk.window.close()
    assert list((tmp_path / "user/workspaces").iterdir()) == []


def test_reports_are_never_added_to_the_sample_cases(app, tmp_path):
    (tmp_path / "monday.csv").write_text(FIRST)
    add(app, tmp_path / "monday.csv")
    app.confirm()
    assert [case.id for case in app.session.review.cases.values()] == ["A", "B"]
