import csv
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import openpyxl
import pytest
import xmlschema

from casescope.cases import Cohort
from casescope.errors import OutputError
from casescope.exports import export_cases, export_history, tables
from casescope.model_info import Task
from casescope.results import Answer
from tests.core.workspace import samples

NAACCR = "{http://naaccr.org/naaccrxml}"


def read_table(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream))
    header, *rows = openpyxl.load_workbook(path).active.values
    return [{k: "" if v is None else str(v) for k, v in zip(header, row, strict=True)} for row in rows]


def items(element):
    return {item.get("naaccrId"): item.text for item in element.findall(f"{NAACCR}Item")}


def read_naaccr(path):
    """For each patient, their items and each tumour's."""
    patients = ElementTree.parse(path).getroot()
    return [(items(each), [items(tumor) for tumor in each.findall(f"{NAACCR}Tumor")]) for each in patients]


def review_of(path, *changes):
    """A review of one breast case for each dictionary of `Case` fields."""
    breast = samples.cohort(1).cases[0]
    review = samples.coded_review(path, Cohort("in", tuple(replace(breast, **each) for each in changes)))
    review.add_summaries(samples.summary(case, 0) for case in review.cases.values())
    return closing(review)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_row_for_each_case(review, tmp_path, name):
    review.correct(0, "histology", "8520")
    review.accept(0)
    review.comment(4, "乳腺")
    assert export_cases(review, tmp_path / name) == []
    rows = read_table(tmp_path / name)
    assert [row["case_id"] for row in rows] == [str(number) for number in range(1, 13)]
    histology = [rows[0][f"histology_{part}"] for part in ("suggestion", "probability", "final", "name")]
    assert histology == ["8500", "0.9", "8520", "Lobular carcinoma"]
    assert (rows[0]["state"], rows[0]["signed_off_by"]) == ("corrected", "ada")
    assert (rows[1]["state"], rows[1]["site_suggestion"], rows[1]["site_final"]) == ("unreviewed", "C34", "")
    assert rows[3]["notes"] == "Subsite C34.1 is outside site C50."
    abstained = [rows[4][column] for column in ("histology_suggestion", "notes", "comment")]
    assert abstained == ["", "histology: abstained.", "乳腺"]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_the_history(review, tmp_path, name):
    review.correct(1, "site", "C50")
    review.undo()
    export_history(review, tmp_path / name)
    rows = [row for row in read_table(tmp_path / name) if row["subject"] == "site"]
    changes = [(row["action"], row["old"], row["new"], row["suggestion"], row["probability"]) for row in rows]
    assert changes == [("correct", "", "C50", "C34", "0.6"), ("undo", "C50", "", "C34", "0.6")]


def test_no_cell_runs_as_a_formula(path, tmp_path):
    ids = ["=1+1", "+1", "-1", "@SUM(A1)", "#N/A", "007"]
    with review_of(path, *({"id": each} for each in ids)) as review:
        export_cases(review, tmp_path / "out.csv")
        export_cases(review, tmp_path / "out.xlsx")
    written = [row["case_id"] for row in read_table(tmp_path / "out.csv")]
    assert written == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "#N/A", "007"]
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(each, "s") for each in ids]


def test_text_that_a_sheet_cannot_hold_is_reported(review, tmp_path):
    review.comment(0, "a\x01b")
    review.comment(1, "x" * 40_000)
    [notice] = export_cases(review, tmp_path / "out.xlsx")
    assert notice.endswith(": 2.")
    assert read_table(tmp_path / "out.xlsx")[0]["comment"] == "a\ufffdb"


def test_a_failed_export_leaves_the_old_file(review, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_MAX_SHEET_ROWS", 5)
    (old := tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(OutputError, match=r"Use \.csv"):
        export_cases(review, old)
    assert (old.read_text(), set(tmp_path.iterdir())) == ("old", {old, review.database.path})


def test_decisions_on_an_earlier_models_tasks_are_exported(review, tmp_path):
    review.accept(0)
    review.set_model(replace(samples.OTHER_MODEL, tasks=samples.TASKS[:1]))
    assert export_cases(review, tmp_path / "out.csv") == ["The model has yet to code 12 of 12 cases."]
    assert read_table(tmp_path / "out.csv")[0]["histology_final"] == "8500"


def test_naaccr_holds_only_signed_off_cases(review, tmp_path):
    with pytest.raises(OutputError, match="none yet"):
        export_cases(review, tmp_path / "out.xml")
    for index in range(6):
        review.accept(index)
    review.flag(4)
    samples.add_report(review, 5)
    notices = export_cases(review, tmp_path / "out.xml")
    expected = [
        {"primarySite": "C509", "histologicTypeIcdO3": "8500", "laterality": "2"},
        {"primarySite": "C341", "histologicTypeIcdO3": "8140", "laterality": "1"},
        {"primarySite": "C189", "histologicTypeIcdO3": "8140"},
        {"histologicTypeIcdO3": "8500", "laterality": "2"},
    ]
    assert read_naaccr(tmp_path / "out.xml") == [
        ({"patientIdNumber": f"0000000{number}"}, [tumor]) for number, tumor in enumerate(expected, start=1)
    ]
    assert notices == [
        "Signed off although a check fails: 1 case (4).",
        "No primarySite, because the subsite is outside the site: 1 case (4).",
        "Left out as flagged: 1 case (5).",
        "Left out as in doubt: 1 case (6).",
        "Left out as unreviewed: 6 cases (7, 8, 9, 10, 11, …).",
    ]


@pytest.fixture
def awkward_xml(path, tmp_path):
    cases = [
        {"id": "5-1", "patient": "5", "tumour": "1"},
        {"id": "5-a", "patient": "5", "tumour": "a"},
        {"id": "TCGA-<&\x01"},
        {"id": "12"},
        {"id": "012"},
    ]
    with review_of(path, *cases) as review:
        for index in range(len(cases)):
            review.accept(index)
        return tmp_path / "out.xml", export_cases(review, tmp_path / "out.xml")


def test_naaccr_ids_are_never_invented_or_merged(awkward_xml):
    xml, notices = awkward_xml
    patients = read_naaccr(xml)
    assert [own for own, _ in patients] == [{"patientIdNumber": "00000005"}, {}, {}, {}]
    assert [tumor.get("tumorRecordNumber") for tumor in patients[0][1]] == ["01", None]
    assert [notice.split(",")[0] for notice in notices] == ["No tumorRecordNumber", "No patientIdNumber"]
    assert "TCGA-<&\ufffd" in [each.text for each in ElementTree.parse(xml).iter("{urn:casescope}caseId")]


def test_only_a_patients_own_tumours_are_put_together(path, tmp_path):
    cases = {"first": "7", "second": "7", "KY-8": "8", "LA-8": "8"}
    with review_of(path, *({"id": case_id, "patient": who} for case_id, who in cases.items())) as review:
        for index in range(4):
            review.accept(index)
        export_cases(review, tmp_path / "out.xml")
    patients = [(own, len(tumors)) for own, tumors in read_naaccr(tmp_path / "out.xml")]
    assert patients == [({"patientIdNumber": "00000007"}, 2), ({}, 1), ({}, 1)]


def test_the_xml_is_valid(shared, awkward_xml):
    schema = xmlschema.XMLSchema(shared / "formats" / "naaccr_xml" / "naaccr_data_1.8.xsd")
    assert list(schema.iter_errors(awkward_xml[0])) == []


@pytest.mark.parametrize(
    ("task", "label", "date", "written", "notice"),
    [
        ("grade", "G2", "2017-12-31", {"grade": "2"}, None),
        ("grade", "G2", "2018", {}, "No grade, which is for cases known to date from before 2018"),
        ("grade", "2", "", {}, "No grade, which is for cases"),
        ("grade", "high", "2010", {}, "No grade, which cannot hold 'high'"),
        ("behavior", "3", "", {"behaviorCodeIcdO3": "3"}, None),
        ("cancer_type", "BRCA", "", {}, "NAACCR has no item for cancer_type"),
    ],
)
def test_a_value_that_naaccr_cannot_hold_is_reported(path, tmp_path, task, label, date, written, notice):
    reports = (replace(samples.cohort(1).cases[0].reports[0], date=date),)
    with review_of(path, {"reports": reports}) as review:
        review.set_model(replace(samples.OTHER_MODEL, tasks=(samples.TASKS[0], Task(task, (label,)))))
        answers = {"site": Answer("C50", 1.0), task: Answer(label, 1.0)}
        review.add_summaries([replace(samples.summary(review.cases[0], 0), answers=answers)])
        review.accept(0)
        no_site, *others = export_cases(review, tmp_path / "out.xml")
    assert read_naaccr(tmp_path / "out.xml")[0][1] == [written]
    assert no_site.startswith("No primarySite, which needs")
    assert [each.startswith(notice) for each in others] == ([True] if notice else [])
