from contextlib import closing

import pytest

from casescope.errors import InputError
from casescope.readers.options import NeedsChoice
from casescope.readers.read import read_input
from casescope.workspace.batches import add_batch
from casescope.workspace.review import Review

PROSE = "invasive ductal carcinoma of the left breast with clear margins"


def test_composite_keys_never_collide(read):
    cohort = read(
        "registry_id,patientId,tumorId,text\nR,1,11,a\nR,11,1,b\nR,1-1,1,c\nR,1,1-1,d\nS,1,11,e\nR,1,11,f\n"
    ).cohort
    assert [(case.id, case.patient, case.tumour, len(case.reports)) for case in cohort] == [
        ("R-1-11", "1", "11", 2),
        ("R-11-1", "11", "1", 1),
        ("R-1-1-1", "1-1", "1", 1),
        ("R-1-1-1 (2)", "1", "1-1", 1),
        ("S-1-11", "1", "11", 1),
    ]


def test_without_a_case_column_each_report_is_a_case(read, texts, notes):
    imported = read("record_id,text\nr1,a\nr2,b\nr1,a\nr2,c\n")
    assert texts(imported) == {"r1": ["a"], "r2": ["b"], "r2 (2)": ["c"]}
    assert notes(imported) == [(4, "repeated"), (5, "repeated")]
    assert "each report is a case" in imported.cohort.notices[0]


def test_rows_without_a_case_id_are_not_merged(read, texts, notes):
    imported = read("patient_id,tumor_id,text\nNULL,1,a\nNULL,1,b\n7,,c\n")
    assert texts(imported) == {"1": ["a"], "2": ["b"], "7": ["c"]}
    assert notes(imported) == [(2, "doubtful"), (3, "doubtful"), (4, "doubtful")]


def test_spreadsheet_errors_are_no_ids_and_full_width_digits_are_digits(read, texts):
    imported = read("case_id,text\n#REF!,a\n#REF!,b\n１２,c\n12,d\n1.001E+03,e\n")
    assert texts(imported) == {"1": ["a"], "2": ["b"], "12": ["c", "d"], "1.001E+03": ["e"]}


def test_ids_that_a_spreadsheet_rounded_are_refused(read):
    with pytest.raises(InputError, match="rounded the case id of row 2"):
        read("case_id,text\n1.23457E+11,a\n1.23457E+11,b\n")


def test_ids_that_nearly_match_stay_apart_with_a_notice(read, texts):
    imported = read("case_id,text\n007,a\n7,b\n")
    assert texts(imported) == {"007": ["a"], "7": ["b"]}
    assert "leading zeros" in imported.cohort.notices[0]


def test_blank_empty_and_repeated_rows_are_listed_by_their_number(read, texts, notes):
    imported = read('Title\ncase_id,report_id,text\n1,a,"x\ny"\n\n1,b,\n1,a,"x\ny"\n1,b,new\n\n')
    assert texts(imported) == {"1": ["x\ny", "", "new"]}
    assert [report.id for report in imported.cohort.cases[0].reports] == ["a", "b", "b (2)"]
    assert notes(imported) == [(4, "skipped"), (5, "empty"), (6, "repeated"), (7, "repeated")]
    assert imported.headline() == "1 case, 3 reports, ordered by row; 1 skipped, 1 empty, 2 repeated"


def test_the_same_words_twice_are_two_reports_unless_an_id_says_otherwise(read, texts, notes):
    imported = read("case_id,text\n1,benign\n1,benign\n")
    assert (texts(imported), notes(imported)) == ({"1": ["benign", "benign"]}, [(3, "repeated")])


def test_a_full_row_above_the_header_is_refused(read):
    with pytest.raises(InputError, match="row 1 stands above the header"):
        read("1,a,early\ncase_id,report_id,text\n2,b,late\n")


def test_a_cell_at_excels_limit_is_doubted(read, notes):
    assert notes(read(f"case_id,text\n1,{'x' * 32_767}\n")) == [(2, "doubtful")]


def test_sections_are_joined_in_reading_order(read, texts):
    header = "case_id,textPathFormalDx,TEXT_PATH_CLINICAL_HISTORY,text_path_comments,text_path_full_text\n"
    imported = read(header + "1,Carcinoma.,Lump.,NULL,\n2,Adenoma.,Polyp.,,Seen: Adenoma.\n")
    assert texts(imported) == {"1": ["Lump.\n\nCarcinoma."], "2": ["Polyp.\n\nSeen: Adenoma."]}


def test_columns_that_are_passed_over_are_named(read):
    imported = read("group,patient_id,text,text_path_comments,admitted\narm,1,a,b,1950-01-01\n")
    assert imported.cohort.notices == (
        "Cases follow the column patient_id, not group.",
        "Not used to order the reports: admitted.",
        "Not read as the reports' text: text_path_comments.",
    )


def test_the_only_prose_is_taken_for_the_text(read, texts):
    imported = read(f"case_id,notes,befund\n1,check this,{PROSE}\n")
    assert texts(imported) == {"1": [PROSE]}
    assert "column befund" in imported.cohort.notices[0]


@pytest.mark.parametrize(
    ("content", "option"),
    [
        (f"case_id,befund,verlauf\n1,{PROSE},{PROSE}\n", "text_columns"),
        ("case_id,text,Text\n1,a,b\n", "text_columns"),
        ("case_id,text,case_id\n1,a,2\n", "case_columns"),
    ],
)
def test_rival_columns_need_a_choice(read, content, option):
    with pytest.raises(NeedsChoice) as raised:
        read(content)
    assert (raised.value.option, len(raised.value.layout.columns.names)) == (option, 3)


def test_a_table_without_a_header_is_refused_without_quoting_it(read):
    with pytest.raises(NeedsChoice, match="add a header row") as raised:
        read(f"1,Jane Doe has carcinoma\n2,{PROSE}\n")
    assert "Jane" not in str(raised.value)


def test_columns_can_be_chosen_and_switched_off(read, texts):
    content = "Who,Doc,A,B,When,Nr,case_id\np,d1,x,y,2021-02-01,1,1\np,d2,z,w,2021-01-01,2,2\n"
    chosen = {"case_columns": ("who",), "text_columns": ("B", "a"), "report_column": "DOC"}
    assert texts(read(content, **chosen, date_column="when")) == {"p": ["w\n\nz", "y\n\nx"]}
    assert read(content, **chosen, order_column="nr", date_column="").order == "report number"
    assert list(texts(read(content, **chosen | {"case_columns": ("",)}))) == ["d1", "d2"]
    with pytest.raises(NeedsChoice, match=r"no column 'C'\. Its columns are Who, Doc"):
        read(content, text_columns=("C",))


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("primary_site", "C509", {"site": "C50", "subsite": "C50.9"}),
        ("Site", "c50.9", {"site": "C50", "subsite": "C50.9"}),
        ("site", "Ｃ５０", {"site": "C50"}),
        ("site,subsite", "C50.9,C504", {"site": "C50", "subsite": "C50.4"}),
        ("site,primary_site", "North Clinic,C34.1", {"site": "C34", "subsite": "C34.1"}),
        ("subsite", "C619", {"site": "C61", "subsite": "C61.9"}),
        ("site,histology", "Breast,ductal", {"site": "Breast", "histology": "ductal"}),
        ("histology", "M-8500/3", {"histology": "8500", "behavior": "3"}),
        ("morphology", "85002", {"histology": "8500", "behavior": "2"}),
        ("histologicTypeIcdO3,behaviorCodeIcdO3", "8500.0,3.0", {"histology": "8500", "behavior": "3"}),
        ("histology,behaviour", "8500/3,/2", {"histology": "8500", "behavior": "2"}),
        ("laterality,grade,cancer_type", "Left,G2,NA", {"laterality": "Left", "grade": "G2"}),
    ],
)
def test_labels_are_brought_to_one_spelling(read, header, cells, expected):
    assert read(f"text,{header}\nwords,{cells}\n").cohort.cases[0].labels == expected


def test_further_labels_are_kept_verbatim_where_present(read):
    imported = read(
        f"text,ER Status,Summary\nwords,C509,{PROSE}\n", labels=("er_status", "summary", "absent")
    )
    assert imported.cohort.cases[0].labels == {"er_status": "C509", "summary": PROSE}


def test_a_case_with_any_training_row_is_no_test(read, notes):
    imported = read("case_id,text,split\n1,a,test\n1,b,Train\n2,c,validation\n")
    assert [case.split for case in imported.cohort] == ["train", "val"]
    assert notes(imported) == [(2, "doubtful")]


@pytest.mark.parametrize(
    ("content", "cause"), [("", "is empty"), (",,\n", "is empty"), ("text\n", "no reports")]
)
def test_nothing_to_read_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    "header",
    [
        "PAT_MRN_ID,ORDER_PROC_ID,SPECIMN_TAKEN_TIME,NARRATIVE",
        "PERSON_ID,ACCESSION_NBR,CASE_COLLECT_DT_TM,BLOB_CONTENTS",
        "PATIENT_NUM,NOTE_ID,START_DATE,OBSERVATION_BLOB",
        "Patient MRN,Acc #,Date Collected,Pathology Report Text",
        "PatientDurableKey,SpecimenID,CollectionInstant,Result Text",
    ],
)
def test_hospital_systems_headers(read, header):
    [case] = read(f"{header}\n7,b,2021-05-01,later words\n7,a,2021-04-01,earlier words\n").cohort
    assert (case.id, [report.id for report in case.reports]) == ("7", ["a", "b"])


def test_lines_are_joined_and_do_not_count_as_reports(read, texts):
    lines = "".join(f"7,a,{n},line {n}\n" for n in range(1200, 0, -1))
    imported = read(f"pat_id,note_id,line,note_text\n{lines}7,a,1,line 1\n")
    assert texts(imported) == {"7": ["\n".join(f"line {n}" for n in range(1, 1201))]}
    assert texts(read("mrn,line_no,text\n7,1,a\n7,2,b\n7,1,c\n8,1,d\n")) == {"7": ["a\nb", "c"], "8": ["d"]}
    assert texts(read("line,mrn,text\n1,7,a\n2,7,b\n3,8,c\n")) == {"7": ["a", "b"], "8": ["c"]}


def test_unused_columns_are_named_by_their_cells(read):
    assert read(f"case_id,text,seen,outside,diagnosis\n1,a,3 Feb 2021,{PROSE},Melanoma\n").notices == (
        "Not used to order the reports: seen.",
        "Not read as the reports' text: outside, diagnosis.",
    )


def test_rtf_that_was_cut_into_rows_is_read_once_joined(read, texts):
    rows = [
        "person_id,event_id,blob_seq_num,blob_contents",
        r"1,7,1,{\rtf1 Adenocar",
        r"1,7,2,cinoma\par Clear}",
    ]
    assert texts(read("\n".join(rows))) == {"1": ["Adenocarcinoma\nClear"]}


def test_a_bare_less_than_sign_in_html_loses_no_words(read, texts):
    assert texts(read("mrn,text\n1,Margin <ink 1 mm<br/>clear\n")) == {"1": ["Margin <ink 1 mm\nclear"]}


def test_patients_whose_ids_are_unknown_stay_apart(read):
    assert read("mrn,text\nUNKNOWN,a\nUNKNOWN,b\n-,c\n-,d\n000,e\n000,f\n").case_count == 5


def test_a_withdrawn_row_and_a_case_of_two_patients_are_listed(read, notes):
    content = "patient_id,case_id,result_status,text\n1,1,Final,a\n2,1,Final,b\n3,2,In Error,c\n"
    assert notes(read(content)) == [(3, "doubtful"), (4, "skipped")]
    assert [case.id for case in read(content).cases] == ["1", "1 (2)"]


@pytest.mark.parametrize(
    "later",
    ["02-MAR-21 01.00.00.000000000 PM", "Tue Mar 02 13:00:00 GMT 2021", "2021-03-02T22:00+09:00[Japan]"],
)
def test_times_as_oracle_and_java_write_them(read, texts, later):
    content = f"mrn,Date of specimen,text\n1,{later},b\n1,2021-03-02 12:59,a\n1,2021-03-02 13:01,c\n"
    assert texts(read(content)) == {"1": ["a", "b", "c"]}


STATUS_HEADER = "mrn,accession,part,result_status,verified_date,text\n"
STANDING = "7,S1,A,Final result,2021-01-01,first\n7,S2,A,Auth (Verified),2021-01-02,second\n"


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("7,S1,A,Corrected,2021-01-05,mended", ["second", "mended"]),
        ("7,S1,A,Edited Result - FINAL,2021-01-05,mended", ["second", "mended"]),
        ("7,S1,A,Entered in error,2021-01-05,first", ["second"]),
        ("7,S1,,Retracted,,", ["second"]),
        ("7,S1,A,Preliminary,2020-12-30,pending", ["first", "second"]),
        ("7,S1,B,Corrected,2021-01-05,other part", ["first", "second", "other part"]),
        ("7,S1,B,Canceled,2021-01-05,other part", ["first", "second"]),
        ("7,,A,In Error,2021-01-05,no id", ["first", "second"]),
    ],
)
def test_a_status_changes_a_report_alike_in_one_file_and_the_next(read, texts, tmp_path, later, expected):
    assert texts(read(STATUS_HEADER + STANDING + later)) == {"7": expected}
    with closing(Review.create(tmp_path / "w.casescope", read(STATUS_HEADER + STANDING))) as review:
        (path := tmp_path / "2.csv").write_text(STATUS_HEADER + later)
        add_batch(review, read_input(path, to_add=True))
        assert [each.text for case in review.cases.values() for each in case.reports] == expected


def test_versions_in_a_table_may_come_in_any_order_and_in_lines(read):
    rows = ["Amended,1,Breast:", "Amended,2,right", "Final,1,Breast:", "Final,2,left", "Prelim,1,Breast"]
    [case] = read("mrn,note_id,status,line,text\n" + "".join(f"7,a,{row}\n" for row in rows)).cohort
    assert [(each.title, each.text) for each in case.reports] == [("(corrected)", "Breast:\nright")]


def test_a_retraction_that_fits_only_by_its_id_is_pointed_out(read, notes):
    assert notes(read(STATUS_HEADER + STANDING + "7,S1,B,Retracted,,")) == [(2, "doubtful"), (4, "skipped")]


def test_a_status_that_is_not_a_reports_changes_nothing(read, texts):
    assert texts(read("mrn,id,status,text\n7,1,Alive,a\n7,1,Dead,a b\n")) == {"7": ["a", "a b"]}


def test_hl7s_letters_count_only_in_a_column_of_result_statuses(read, texts):
    rows = "1,S1,F,left\n1,S1,C,right\n2,S2,D,other\n"
    assert texts(read(f"mrn,id,Result Status,text\n{rows}")) == {"1": ["right"]}
    assert texts(read(f"mrn,id,status,text\n{rows}")) == {"1": ["left", "right"], "2": ["other"]}


def test_omops_time_orders_the_notes_of_one_day(read, texts):
    rows = "5,2020-02-02,2020-02-02 15:00,b\n5,2020-02-02,2020-02-02 09:00,a\n"
    assert texts(read(f"person_id,note_date,note_datetime,note_text\n{rows}")) == {"5": ["a", "b"]}
