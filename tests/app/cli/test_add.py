"""Daily batches from the command line."""

import csv
from contextlib import closing

import pytest

from casescope.errors import InputError
from casescope.scoring.engine import Engine
from casescope.workspace.listing import Trait
from casescope.workspace.review import Review

HEADER = ["case_id", "report_id", "date", "text"]
DAYS = (
    [
        ["A", "1", "2024-03-05", "Left breast, lumpectomy: invasive ductal carcinoma, grade 2, 1.4 cm."],
        ["B", "2", "2024-03-05", "Sigmoid colon, biopsy: tubular adenoma. No high grade dysplasia."],
    ],
    [
        ["B", "3", "2024-03-06", "Sigmoid colon, resection: invasive adenocarcinoma, 0 of 14 nodes."],
        ["C", "4", "2024-03-06", "Right kidney, nephrectomy: clear cell renal cell carcinoma."],
    ],
    [["B", "5", "2024-02-01", "Stool test: positive for occult blood. Colonoscopy is advised."]],
)


def write(path, rows):
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([HEADER, *rows])
    return path


@pytest.fixture
def days(tmp_path):
    return [write(tmp_path / f"day{number}.csv", rows) for number, rows in enumerate(DAYS, start=1)]


@pytest.fixture
def work(tmp_path):
    return tmp_path / "work.casescope"


@pytest.fixture
def refusing_case_b(monkeypatch):
    predict = Engine.predict_batches

    def refuse(engine, cases):
        cases = list(cases)  # The scorer passes an iterator, which looking for the case would use up.
        if any(case.id == "B" for case in cases):
            raise InputError("It is beyond this model.")
        return predict(engine, cases)

    monkeypatch.setattr(Engine, "predict_batches", refuse)


def test_three_daily_files_give_the_answers_of_one(cli, days, work, tmp_path):
    notices = [cli("add", work, day)[2] for day in days]
    assert "Batch 2 adds 2 reports to 1 new case and 1 earlier case" in notices[1]
    assert "Coded 1 of 3 cases" in notices[2]
    whole = tmp_path / "whole.casescope"
    cli("predict", write(tmp_path / "all.csv", [row for day in DAYS for row in day]), "-o", whole)
    with closing(Review.open(work)) as daily, closing(Review.open(whole)) as at_once:
        assert [report.id for report in daily.cases[1].reports] == ["5", "2", "3"]
        for index in range(3):
            for task, answer in at_once.summaries[index].answers.items():
                other = daily.summaries[index].answers[task]
                assert (other.label, other.flag) == (answer.label, answer.flag)
                assert other.probability == pytest.approx(answer.probability, abs=1e-4)


def test_a_batch_is_added_once_and_can_be_taken_back(cli, days, work):
    cli("add", work, days[0])
    before = cli("export", work)[1]
    cli("add", work, days[1])
    assert "Nothing new: 2 reports already there" in cli("add", work, days[1])[2]
    assert "Removed batch 2" in cli("add", work, "--take-back")[2]
    assert cli("export", work)[1] == before


def test_a_batch_is_coded_by_the_workspaces_own_model(cli, days, work, data):
    cli("add", work, days[0], "--model", data / "models/version-1-hisan.safetensors")
    header = cli("export", work)[1].splitlines()[0]
    status, _, errors = cli("add", work, days[1], "--model", data / "models/version-1-cnn.safetensors")
    assert (status, "is not the model that made these codes" in errors) == (2, True)
    assert "Coded 2 of 3 cases" in cli("add", work, days[1])[2]
    assert cli("export", work)[1].splitlines()[0] == header


def test_the_arguments_in_the_wrong_order_harm_nothing(cli, days, work):
    before = days[0].read_bytes()
    assert "Name the workspace first" in cli("add", days[0], work)[2]
    assert "either an INPUT" in cli("add", work)[2]
    assert (days[0].read_bytes(), work.exists()) == (before, False)


def test_neither_the_workspace_nor_an_earlier_file_is_replaced(cli, days, work):
    cli("add", work, days[0])
    before = days[0].read_bytes(), cli("export", work)[1]
    assert cli("add", work, days[1], "--import-notes", days[0])[0] == 2
    assert cli("predict", days[1], "-o", work)[0] == 2
    assert (days[0].read_bytes(), cli("export", work)[1]) == before


@pytest.mark.usefixtures("refusing_case_b")
def test_a_refused_case_is_listed_and_the_others_go_on(cli, days, work):
    status, output, errors = cli("predict", days[0])
    first, second = csv.DictReader(output.splitlines())
    assert (status, first["site"], second["site"], second["site_flag"]) == (0, "C50", "", "not coded")
    assert "Could not code B: It is beyond this model." in errors
    assert cli("predict", days[2])[:2] == (2, "")
    assert cli("add", work, days[0])[0] == 0
    with closing(Review.open(work)) as review:
        assert (list(review.summaries), review.indices(Trait.REFUSED).tolist()) == ([0], [1])
