"""What the shipped models must do. docs/default-model.md has the full figures."""

from pathlib import Path

import numpy as np
import pytest

from casescope import ReadOptions, contributions, load_model, read_cohort
from casescope.results import NOT_REPORTABLE
from casescope_resources import SAMPLE_CASES
from tests.builders import case_of

WRITTEN = Path(__file__).parents[2] / "benchmarks/data"


@pytest.fixture(scope="module")
def model():
    return load_model(device="cpu")


def read_labelled(model, path):
    return read_cohort(path, ReadOptions(labels=tuple(task.name for task in model.info.tasks)))


@pytest.mark.parametrize("number", range(26, 33))
def test_the_benign_in_situ_and_amended_samples(model, number):
    case = read_labelled(model, SAMPLE_CASES).case(f"SAMPLE-{number}")
    answers = model.predict(case).answers[-1]
    assert {task: answers[task].label for task in case.labels} == case.labels
    if case.labels["reportable"] == "no":
        assert {answer.flag for task, answer in answers.items() if task != "reportable"} == {NOT_REPORTABLE}


def test_what_the_text_gives_no_ground_for_is_withheld(model):
    answers = model.predict(case_of("Lung, biopsy: Small cell carcinoma.")).answers[-1]
    assert {task: answer.flag for task, answer in answers.items() if answer.flag} == {
        **dict.fromkeys(["laterality", "grade", "pathologic_t", "pathologic_n", "stage"], "not stated"),
        "cancer_type": "not a TCGA type",
    }
    assert answers["stage"].guess in model.info.task("stage").labels


def test_every_task_has_exact_contributions_and_word_evidence(model):
    case = read_cohort(SAMPLE_CASES).case("SAMPLE-02")
    prediction = model.predict(case)
    for task, logits in prediction.logits.items():
        split = contributions(prediction, task)
        np.testing.assert_allclose(split.by_report.sum(axis=1) + split.bias, logits.max(axis=1), atol=1e-4)
        assert model.word_evidence(case, task).phrases
    strongest = model.word_evidence(case, "pathologic_t").phrases[0]
    assert "pT1c" in case.reports[strongest.report].text[strongest.start : strongest.end]


def test_it_screens_and_codes_biopsies_that_training_never_saw(model):
    cases = [case for case in read_labelled(model, WRITTEN / "biopsies.csv") if case.split == "val"]
    pairs = [
        (case.labels, each.answers[-1]) for case, each in zip(cases, model.predict_all(cases), strict=True)
    ]

    def accuracy(task, only=None):
        return np.mean(
            [
                got[task].label == labels[task]
                for labels, got in pairs
                if task in labels and only in (None, labels[task])
            ]
        )

    assert accuracy("reportable", "yes") >= 0.99
    assert accuracy("reportable", "no") >= 0.95
    assert accuracy("histology") >= 0.92
    assert accuracy("behavior") >= 0.98


def test_the_reports_that_the_first_model_got_wrong(model, shared):
    for case in read_labelled(model, shared / "everyday/examples.csv"):
        answers = model.predict(case).answers[-1]
        assert {task: answers[task].label for task in case.labels} == case.labels


def test_second_opinions_are_rare_on_right_answers(shared, model):
    cases = [case for case in read_cohort(shared / "tcga/reports.csv.gz") if case.split == "val"]
    doubted = [
        bool(each.second_opinions[-1])
        for case, each in zip(cases, model.predict_all(cases), strict=True)
        if all(each.answers[-1][task].label == case.labels.get(task) for task in ("histology", "subsite"))
    ]
    assert len(doubted) > 300
    assert np.mean(doubted) < 0.05


@pytest.mark.parametrize(
    "text", ["", "See scanned report.", "右肺上叶：浸润性鳞状细胞癌。", "Report to follow."]
)
def test_text_that_was_not_read_is_never_cleared(model, text):
    benign = "Left breast, core biopsy: fibroadenoma. No atypia or malignancy."
    for texts in ([text], [benign, text], [text, benign]):
        answer = model.predict(case_of(*texts)).answers[-1]["reportable"]
        assert (answer.label, answer.flag) == ("", "text not read")
