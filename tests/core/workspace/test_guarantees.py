"""The four rules of docs/workspace.md, on the sequences that are known to strain them."""

import pytest

from casescope.errors import InputError, OutputError, WorkspaceError
from casescope.readers.read import read_input
from casescope.workspace import regrouping
from casescope.workspace.batches import take_back
from casescope.workspace.bulk import plan_bulk
from casescope.workspace.decisions import suggestions
from casescope.workspace.identity import describe_questions
from casescope.workspace.review import Review
from casescope.workspace.signing import Seen, new_reports, seal
from tests.core.workspace.desk import BENIGN, BREAST, LUNG, Desk, merge, oru, withdrawn

JOHN = "ROE^JOHN||19450707"


@pytest.fixture
def desk(tmp_path):
    yield (desk := Desk(tmp_path))
    desk.review.database.check_whole()
    desk.review.close()


def answer(desk, belongs_there):
    return desk.carry_out(
        regrouping.answer(desk.review, desk.review.questions()[0], belongs_there=belongs_there)
    )


def test_what_was_replaced_since_it_was_on_screen_is_not_signed(desk):
    desk.add(oru("111", "S1", BREAST))
    seen = Seen(seal(desk.review.cases[0]), suggestions(desk.review.summaries[0]))
    plan = plan_bulk(desk.review, 0.5)
    with pytest.raises(InputError, match=r"suggestions .* have just changed"):
        desk.review.accept(0, seen._replace(suggestions={}))
    desk.add(oru("111", "S1", f"{BREAST} Grade 3.", "C", sent=2))
    with pytest.raises(InputError, match=r"reports .* have just changed"):
        desk.review.accept(0, seen)
    assert (plan.indices, list(desk.review.accept_in_bulk(plan, ()))) == ([0], [[]])


@pytest.mark.parametrize("status", "FC")
@pytest.mark.parametrize(
    "change", [{"date": "20140301"}, {"person": "DOE^JANE^Q||19600101"}, {"person": JOHN}]
)
def test_a_corrected_date_or_patient_puts_the_sign_off_in_doubt(desk, status, change):
    desk.add(oru("111", "S1", BREAST, status, person="DOE||19600101"))
    desk.accept_all()
    desk.add(oru("111", "S1", BREAST, "C", sent=2, **change))
    assert desk.states()["HOSP-111"] == "in doubt"


def test_a_guessed_date_that_turns_out_wrong_puts_the_sign_off_in_doubt(desk):
    desk.table(f"111,S1,03/04/2024,{BREAST}")
    desk.accept_all()
    desk.table(f"222,S2,15/04/2024,{LUNG}")
    assert (desk.states()["111"], desk.review.history(0)[-1].new) == ("in doubt", "2024-04-03")
    take_back(desk.review)
    assert desk.states() == {"111": "accepted"}


@pytest.mark.parametrize("first", [BENIGN, BREAST])
def test_a_screened_case_that_gets_a_cancer_is_not_screened_again_by_accept(desk, first):
    desk.table(f"111,S1,2024-03-01,{first}")
    desk.review.mark_not_reportable(0, "No cancer")
    desk.table(f"111,S2,2024-06-01,{BREAST}")
    assert new_reports(desk.review.decisions[0], desk.review.cases[0]) == [1]
    with pytest.raises(InputError, match="Reportable was signed as no, and is now suggested as yes"):
        desk.review.accept(0)
    desk.review.take_suggestions(0)
    desk.review.accept(0)
    assert (desk.export(), desk.review.truth(0).get("not_reportable_reason")) == (["111"], None)


CONFLICTS = {
    "record number": ("case_id,mrn,report_id,text", f"1,555,S1,{BREAST}", f"1,777,S2,{LUNG}"),
    "name and birth date": (
        "mrn,patient_name,dob,report_id,text",
        f"1,Doe Jane,1960-01-01,S1,{BREAST}",
        f"1,Roe John,1945-07-07,S2,{LUNG}",
    ),
    "nearly the same id": ("mrn,report_id,text", f"00123,S1,{BREAST}", f"123,S2,{LUNG}"),
}


@pytest.mark.parametrize("reason", CONFLICTS)
@pytest.mark.parametrize("is_one_batch", [True, False])
@pytest.mark.parametrize("is_same", [True, False])
def test_a_doubtful_patient_waits_and_the_answer_holds(desk, reason, is_one_batch, is_same):
    header, first, second = CONFLICTS[reason]
    for rows in [[first, second]] if is_one_batch else [[first], [second]]:
        desk.table(*rows, header=header)
    desk.accept_all()
    assert reason in describe_questions(desk.review)[1]
    with pytest.raises(OutputError, match="none yet"):
        desk.export()
    answer(desk, is_same).reverse()
    assert len(desk.review.questions()) == 1
    answer(desk, is_same)
    desk.table(first, second, second.replace("S2", "S3"), header=header)
    assert list(desk.reports().values()) == ([["S1", "S2", "S3"]] if is_same else [["S1"], ["S2", "S3"]])
    desk.accept_all()
    assert len(set(desk.export())) == 2 - is_same


def test_lost_zeros_are_no_question_when_name_and_birth_date_agree(desk):
    header = "mrn,last_name,first_name,birth_date,report_id,text"
    desk.table(f"00123,Peña,Jo,1960-02-01,S1,{BREAST}", header=header)
    desk.table(f"123,PENA,JO ANN,01/02/1960,S2,{LUNG}", header=header)
    assert (desk.reports(), desk.review.questions()) == ({"00123": ["S1", "S2"]}, [])


def test_an_id_that_was_saved_as_a_float_is_not_parted_in_silence(desk):
    desk.table(f"5001,S1,{BREAST}", header="mrn,report_id,text")
    desk.table(f"5001.0,S2,{LUNG}", header="mrn,report_id,text")
    assert [each.reason for each in desk.review.questions()] == ["nearly the same id"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_social_security_number_joins_across_batches(desk, order):
    for message in [oru("111", "S1", BREAST, ssn="123456780"), oru("", "S2", LUNG, ssn="123456780")][::order]:
        desk.add(message)
    assert {case: sorted(ids) for case, ids in desk.reports().items()} == {"HOSP-111": ["S1", "S2"]}
    assert b"123456780" not in desk.review.path.read_bytes()


@pytest.mark.parametrize("has_case", [True, False])
def test_a_merge_is_applied_with_the_decision_and_can_be_taken_back(desk, has_case):
    desk.add(oru("111", "S1", BREAST) + oru("222", "S2", BREAST) * has_case)
    desk.review.comment(0, "Phoned.")
    desk.review.accept(0)
    assert desk.export() == ["111"]
    before = desk.reports(), desk.states(), desk.review.decisions[0]
    desk.add(merge("111", "222"))
    [row] = desk.review.case_rows(desk.review.indices())
    assert (row.info.id, row.status.state, row.status.decision.comment) == ("HOSP-222", "in doubt", "Phoned.")
    take_back(desk.review)
    assert (desk.reports(), desk.states(), desk.review.decisions[0]) == before
    desk.add(merge("111", "222"))
    desk.add(oru("111", "S1", BREAST) + oru("111", "S3", BREAST, date="20240401"))
    assert sorted(desk.reports()["HOSP-222"]) == ["S1", *["S2"] * has_case, "S3"]
    desk.accept_all()
    assert desk.export("next.xml", only_changed=True) == ["222"]
    assert [each["patientIdNumber"] for each in withdrawn(desk.folder / "next.xml")] == ["00000111"]


def test_a_report_corrected_under_another_patient_holds_the_first(desk):
    desk.add(oru("111", "S1", BREAST) + oru("111", "S0", BENIGN))
    desk.accept_all()
    desk.add(oru("222", "S1", BREAST, "C", sent=2, person=JOHN))
    assert desk.states()["HOSP-111"] == "in doubt"
    answer(desk, True)
    assert desk.add(oru("111", "S1", BREAST)).batch is None
    assert desk.reports() == {"HOSP-111": ["S0"], "HOSP-222": ["S1"]}


def test_a_correction_that_waited_replaces_its_report_once_it_is_joined(desk):
    desk.add(oru("111", "S1", BREAST))
    desk.add(oru("111", "S1", LUNG, "C", sent=2, person="DOE^JANE||19610101"))
    question = next(each for each in desk.review.questions() if each.kind == "patient")
    desk.carry_out(regrouping.answer(desk.review, question, belongs_there=True))
    assert ([each.text for each in desk.review.cases[0].reports], desk.review.questions()) == ([LUNG], [])


def test_two_folders_of_one_name_are_not_joined(desk):
    for patient in ("smith", "jones"):
        (desk.folder / patient / "reports").mkdir(parents=True)
        (desk.folder / patient / "reports" / f"{patient}.txt").write_text(BREAST)
        desk.add(None, f"{patient}/reports", one_case=True)
    assert (len(desk.reports()), desk.review.questions()[0].reason) == (2, "the same id, but another folder")


def test_a_moved_report_does_not_redirect_its_patient(desk):
    first = f"111,S1,2024-03-01,{BREAST}"
    desk.table(first, f"222,S2,2024-03-02,{BREAST}")
    desk.carry_out(regrouping.move(desk.review, 0, [0], 1))
    desk.table(first, f"111,S9,2024-06-01,{LUNG}")
    assert desk.reports() == {"222": ["S1", "S2"], "111": ["S9"]}


def test_a_superseded_report_stays_so_when_its_case_is_merged(desk):
    rows = [f"{mrn},S{n},2024-03-0{n},{BREAST}" for n, mrn in enumerate([111, 111, 222, 333], 1)]
    desk.table(*rows)
    desk.carry_out(regrouping.move(desk.review, 0, [0], 1))
    desk.carry_out(regrouping.supersede(desk.review, 1, 0, 1))
    desk.carry_out(regrouping.merge(desk.review, 1, 2))
    assert desk.table(*rows).batch is None


def test_a_merge_keeps_both_decisions(desk):
    desk.table(f"111,S1,,{BREAST}", f"222,S2,,{BREAST}", f"333,S3,,{LUNG}")
    desk.review.correct(0, "histology", "8520")
    desk.review.comment(0, "It is lobular.")
    desk.review.accept(0)
    desk.review.accept(2)
    desk.carry_out(regrouping.merge(desk.review, 0, 1))
    assert (desk.review.truth(1)["histology"], desk.states()["222"]) == ("8520", "in doubt")
    desk.carry_out(regrouping.merge(desk.review, 1, 2))
    assert desk.review.truth(2)["site"] == "C34"
    assert desk.review.decisions[2].comment == (
        "It is lobular. | Case 222 had site C50, subsite C50.9, histology 8520."
    )


def test_a_take_back_restores_what_was_superseded_for_its_report(desk):
    desk.table(f"111,S1,2024-03-01,{BREAST}")
    desk.accept_all()
    desk.table("111,S1A,2024-03-05,Amended. Quackenbush has lobular carcinoma.")
    desk.carry_out(regrouping.supersede(desk.review, 0, 0, 1))
    take_back(desk.review)
    assert (desk.reports(), desk.states()) == ({"111": ["S1"]}, {"111": "accepted"})
    assert b"uackenbush" not in desk.review.path.read_bytes(), "nor in the search index"


def test_no_workspace_is_replaced_or_readable_by_others(desk, tmp_path):
    (tmp_path / "w.casescope").touch(0o644)
    desk.table(f"111,S1,,{BREAST}")
    assert desk.review.path.stat().st_mode & 0o077 == 0
    Review.create(tmp_path / "other.casescope", read_input(tmp_path / "day.csv")).close()
    with pytest.raises(WorkspaceError, match="never overwrites"):
        desk.review.save_as(tmp_path / "other.casescope")


def test_no_unsent_file_is_replaced(desk):
    desk.table(f"111,S1,,{BREAST}", f"222,S2,,{LUNG}")
    desk.review.accept(0)
    assert desk.export(only_changed=True) == ["111"]
    desk.review.accept(1)
    with pytest.raises(OutputError, match="may be unsent"):
        desk.export(only_changed=True)
    assert desk.export() == ["111", "222"], "this one holds all that the old one did"
    desk.review.flag(0)
    with pytest.raises(OutputError, match="may be unsent"):
        desk.export()


def test_every_withdrawal_is_named_in_a_file(desk):
    desk.table(*(f"{5001 + n},S{n},,{BREAST}" for n in range(30)))
    desk.accept_all()
    desk.export()
    for index in range(30):
        desk.review.mark_not_reportable(index, "No cancer")
    assert desk.export("two.xml", only_changed=True) == []
    assert [each["case_id"] for each in withdrawn(desk.folder / "two.xml")] == list(desk.reports())
    with pytest.raises(OutputError, match="none yet"):
        desk.export("three.xml", only_changed=True)


def test_a_row_number_is_no_patient_number(desk):
    desk.table(f"7001,,,{BREAST}", f",,,{LUNG}")
    desk.table(f"2,,,{BREAST}")
    desk.accept_all()
    first, nameless, second = desk.export()
    assert (first, len(nameless), second) == ("7001", 8, "2")
