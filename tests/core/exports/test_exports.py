import csv
from contextlib import closing
from dataclasses import replace

import openpyxl
import pytest

from casescope.cases import Cohort
from casescope.errors import OutputError
from casescope.exports import case_table, export_cases, export_history, tables
from casescope.oncology.diagnosis import in_words
from casescope.workspace.review import Review
from casescope_resources import SAMPLE_CASES
from tests.core.workspace import samples


def read_table(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream))
    header, *rows = openpyxl.load_workbook(path).active.values
    return [{k: "" if v is None else str(v) for k, v in zip(header, row, strict=True)} for row in rows]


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
    samples.undo(review)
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


def test_the_table_says_how_each_case_was_reviewed(review, tmp_path):
    review.mark_not_reportable(1, "No cancer")
    review.correct(0, "diagnosis_date", "2016-03")
    review.accept(0)
    review.reviewer = "ben"
    review.correct(0, "histology", "8520/2")
    review.accept(0)
    export_cases(review, tmp_path / "out.csv")
    first, second, *_ = read_table(tmp_path / "out.csv")
    assert [
        first[column] for column in ("diagnosis", "diagnosis_date", "behavior_final", "behavior_name")
    ] == [*("Breast · Lobular carcinoma in situ", "2016-03", "2", "In situ")]
    assert (first["signed_off_by"], first["also_reviewed_by"]) == ("ben", "ada")
    assert first["disagreements"] == "ada: histology 8500"
    assert (second["diagnosis"], second["not_reportable_reason"]) == ("Not reportable", "No cancer")


def test_the_table_agrees_with_what_the_window_shows(cli, path, tmp_path):
    assert cli("predict", SAMPLE_CASES, "-o", path)[0] == 0
    with closing(Review.open(path)) as review:
        review.correct(0, "histology", "8520/2")
        review.accept(1)
        review.mark_not_reportable(2, "No cancer")
        export_cases(review, tmp_path / "out.csv")
        for row, case in zip(
            read_table(tmp_path / "out.csv"), review.case_rows(review.indices()), strict=True
        ):
            status, summary = case.status, case.summary
            assert (row["state"], row["diagnosis"]) == (
                status.state,
                in_words(status.values, review.label_name),
            )
            assert row["diagnosis_date"] == status.values.get("diagnosis_date", "")
            assert all(each in row["notes"] for each in (*status.failed_checks, summary.warning))
            for task, answer in summary.answers.items():
                sure = "" if answer.flag else str(round(answer.probability, 6))
                assert (row[f"{task}_suggestion"], row[f"{task}_probability"]) == (answer.label, sure)


def test_several_processes_write_the_same_table(review, tmp_path, monkeypatch):
    review.accept(0)
    review.comment(3, '=a, "b"\nc')
    export_cases(review, tmp_path / "one.csv")
    monkeypatch.setattr(case_table, "_CASES_A_PROCESS", 5)
    monkeypatch.setattr(case_table, "_CASES_A_JOB", 2)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(case_table.CaseTable, "csv_of", None)  # Only in this process.
    with closing(Review.open(review.database.path, read_only=True)) as reader:
        export_cases(reader, tmp_path / "two.csv")
    assert (tmp_path / "two.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()
    assert read_table(tmp_path / "two.csv")[3]["comment"] == '\'=a, "b"\nc'


def test_a_character_that_utf_8_cannot_hold_is_reported(review, tmp_path):
    review.comment(0, "a\udc80, b\udc80")
    [notice] = export_cases(review, tmp_path / "out.csv")
    assert (notice[-4:], read_table(tmp_path / "out.csv")[0]["comment"]) == (": 1.", "a\ufffd, b\ufffd")
