import csv
import io
import json
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from casescope.model_info import ModelInfo, Task
from casescope.pipeline.scorer import Scorer
from casescope.readers.options import ReadOptions
from casescope.readers.read import read_input
from casescope.results import ABSTAINED, Answer, Prediction

TASKS = (
    Task("site", ("C50", "C34"), threshold=0.7),
    Task("laterality", ("left", "right")),
    Task("grade", ("G1", "abs_grade"), abstains=True),
    Task("histology", ("8500",)),
)
# Each text spells out what the scripted model says of it: a site, its probability and a side.
TABLE = """case_id,text,site,laterality,grade,split
a,C34 0.9 right,C50.9,2,G1,test
a,C50 0.9 left,C50.9,2,G1,test
b,C50 0.6 left,C34,1,,test
c,C34 0.8 right,C34,1,,test
d,C50 0.8 left,C34,,,train
e,C50 0.8 left,,,,train
"""


INFO = ModelInfo("scripted", "digest", TASKS, "cnn", 1, True, "dot", False)


def scripted_predictions(cases):
    def answers(report):
        site, probability, side = report.text.split()
        return {
            "site": Answer(site, float(probability), "", "C34", 0.5),
            "laterality": Answer(side, 0.9),
            "grade": Answer("abs_grade", 0.9, ABSTAINED),
            "histology": Answer("8500", 1.0),
        }

    for case in cases:
        attention = np.eye(len(case.reports))[None]
        yield Prediction(
            case.id, tuple(map(answers, case.reports)), (), {}, *[attention] * 3, INFO.rules, INFO
        )


@pytest.fixture
def table(tmp_path, monkeypatch):
    engine = SimpleNamespace(
        info=INFO,
        device=SimpleNamespace(name="cpu"),
        batch_length=1000,
        predict_batches=lambda cases: [list(scripted_predictions(cases))],
    )
    monkeypatch.setattr(
        "casescope_app.cli.scoring.open_scorer", lambda _, source, stages: (Scorer(engine, stages), source)
    )
    (tmp_path / "cases.csv").write_text(TABLE)
    return tmp_path / "cases.csv"


def test_json_scores_each_cases_last_report(cli, table):
    status, out, err = cli("evaluate", table, "--split", "test", "--json")
    report = json.loads(out)
    site, side, grade = report["tasks"].values()
    assert (status, report["cases"], report["split"]) == (0, 3, "test")
    assert (site["accuracy"], site["macro_f1"]) == pytest.approx((2 / 3, 2 / 3))
    assert site["calibration_error"] == pytest.approx((0.1 + 0.6 + 0.2) / 3)
    assert site["without_context"]["macro_f1"] == pytest.approx(0.4)
    assert site["at_threshold"] == {"threshold": 0.7, "coded": 2, "coverage": 2 / 3, "accuracy": 1}
    assert side["accuracy"] == pytest.approx(2 / 3)
    assert "1 as right" in side["notes"][0]
    assert (grade["abstained"], grade["scored"], grade["accuracy"]) == (1, 0, None)
    assert "No labels for: histology" in err


def test_the_table_says_what_it_covers(cli, table, tmp_path):
    status, out, err = cli("evaluate", table, "-o", tmp_path / "scores.txt")
    text = (tmp_path / "scores.txt").read_text(encoding="utf-8")
    assert (status, out) == (0, "")
    assert text.splitlines()[3].split()[:5] == ["site", "with", "context", "4", "50.0%"]
    assert "codes 75.0% of the cases, at 66.7% accuracy" in text
    assert "training cases" in err
    assert "no label: 1 case" in err


def test_a_missing_split_and_missing_labels_are_refused(cli, table):
    status, _, err = cli("evaluate", table, "--split", "val")
    assert status == 2
    assert "Its splits are test, train" in err
    table.write_text("case_id,text\na,C50 0.9 left\n")
    assert "leave out --split" in cli("evaluate", table, "--split", "test")[2]
    status, out, err = cli("evaluate", table)
    assert (status, out) == (2, "")
    assert "no labels to score against" in err


def test_a_real_models_scores_are_scikit_learns_of_its_predictions(cli, shared):
    folder = shared / "fresco" / "main-hisan"
    arguments = (folder / "data", "--model", folder)
    scores = json.loads(cli("evaluate", *arguments, "--json")[1])["tasks"]
    last = {row["case_id"]: row for row in csv.DictReader(io.StringIO(cli("predict", *arguments)[1]))}
    cohort = read_input(folder / "data", ReadOptions(labels=tuple(scores))).cohort
    assert len(scores) == 4
    for task, given in scores.items():
        truth, predicted = [case.labels[task] for case in cohort], [last[case.id][task] for case in cohort]
        assert given["accuracy"] == pytest.approx(accuracy_score(truth, predicted))
        assert given["macro_f1"] == pytest.approx(f1_score(truth, predicted, average="macro"))
