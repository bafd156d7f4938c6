from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from casescope import load_model
from casescope.checkpoints.load import open_model
from casescope.checkpoints.model_file import write_model
from casescope.explain.contributions import contributions
from casescope.learning.learn import learn
from casescope.learning.lessons import Lessons
from casescope.progress import finish
from casescope.workspace.bulk import plan_bulk
from casescope_resources import DEFAULT_MODEL
from tests.builders import case_of, engine_for, local_reports, predictor_for, random_case, varied_model
from tests.core.workspace import samples


def labelled(case, **labels):
    return replace(case, reports=tuple(replace(each, labels=labels) for each in case.reports))


def local_cases(numbers):
    return [
        labelled(case_of(text, case_id=f"p{at}"), **labels) for at, text, labels in local_reports(numbers)
    ]


def taught(model, cases, device="cpu"):
    return finish(learn(engine_for(model, device), Lessons.of_cases(cases)))


@pytest.fixture(scope="module")
def default():
    return open_model(DEFAULT_MODEL)


@pytest.fixture(scope="module")
def learned(default):
    return taught(default, local_cases(range(60)))


def test_a_local_habit_and_a_new_code_hold_on_unseen_cases_in_an_ordinary_file(learned, default, tmp_path):
    write_model(learned.model, tmp_path / "taught.safetensors")
    model, unseen = load_model(tmp_path / "taught.safetensors", "cpu"), local_cases(range(100, 112))
    assert "9999" not in default.info.task("histology").labels
    for case, prediction in zip(unseen, model.predict_all(unseen), strict=True):
        assert {task: prediction.answers[-1][task].guess for task in case.labels} == case.labels
    split = contributions(prediction, "histology", "9999")
    logit = prediction.logits["histology"][-1, model.info.task("histology").index("9999")]
    assert split.by_report[-1].sum() + split.bias[-1] == pytest.approx(logit, abs=1e-3)
    assert model.info.card["started_from"] == default.info.digest
    assert b"quackenbush" not in (tmp_path / "taught.safetensors").read_bytes().lower()


def test_it_says_what_changed_and_every_other_task_stays_as_it_was(learned, default):
    assert set(learned.changes) == {"subsite", "histology"}
    assert "(95% interval +" in learned.sentences[1]
    assert learned.sentences[2].endswith("New codes: 9999.")
    case = case_of("Left lung, upper lobe, biopsy: adenocarcinoma.")
    before, after = (predictor_for(each).predict(case).logits for each in (default, learned.model))
    assert [task for task in before if not np.array_equal(before[task], after[task])] == [
        "subsite",
        "histology",
    ]


def test_few_patients_noise_and_labels_of_one_class_change_nothing():
    model, random = varied_model(), np.random.default_rng(0)
    cases = [random_case(seed, 1) for seed in range(120)]
    answers = [each.answers[-1]["site"].label for each in predictor_for(model).predict_all(cases)]
    right = [labelled(case, site=label) for case, label in zip(cases, answers, strict=True)]
    one_patient = [replace(labelled(case, site="C18"), patient="1") for case in cases]
    assert "of 1 patient. It needs 20" in taught(model, one_patient).sentences[0]
    noisy = [
        labelled(case, site=random.choice(answers)) if at % 10 == 0 else case for at, case in enumerate(right)
    ]
    for each in (right, noisy, [labelled(case, site="C18") for case in cases]):
        found = taught(model, each)
        assert (found.model, "Nothing is changed" in found.sentences[0]) == (None, True)


def test_a_patients_cases_are_held_out_together():
    """Each patient has copies of one report, and a label that only their copies could tell."""
    model, labels = varied_model(), np.random.default_rng(0).choice(["C18", "C34", "C50"], 24)
    cases = [labelled(random_case(at % 24, 1), site=labels[at % 24]) for at in range(24 * 8)]
    leaked = taught(model, [replace(case, id=str(at)) for at, case in enumerate(cases)]).changes["site"]
    honest = taught(model, [replace(case, patient=case.id) for case in cases]).changes.get("site")
    assert len(leaked.wrong_after) < 0.7 * len(honest.wrong_after if honest else leaked.wrong_before)


def test_only_cases_that_were_signed_one_by_one_and_still_stand_are_taught(tmp_path):
    with closing(samples.coded_review(tmp_path / "w.casescope")) as review:
        review.correct(0, "histology", "8520")
        for index in (0, 1, 2, 5):
            review.accept(index)
        review.flag(1)
        samples.add_report(review, 2)
        review.correct(5, "histology", "8520")
        review.mark_not_reportable(6, "No cancer")
        review.mark_not_reportable(7, "sent twice")
        assert list(review.accept_in_bulk(plan_bulk(review, 0.5), ()))
        taught = {each.case: each.labels for each in finish(Lessons.of_sign_offs(review)).members}
    assert (list(taught), taught[0]["histology"], taught[6]) == ([0, 6], "8520", {"reportable": "no"})


def test_bulk_acceptance_gives_its_thresholds_record(tmp_path):
    with closing(samples.coded_review(tmp_path / "w.casescope")) as review:
        assert "not known" in plan_bulk(review, 0.7).record
        first, second, third, *_ = plan_bulk(review, 0.7).indices
        review.correct(first, "histology", "8520")
        for index in (first, second, third, 9):  # The model is less sure of the last.
            review.accept(index)
        list(review.accept_in_bulk(plan_bulk(review, 0.7), ()))
        # Wilson's interval for 1 of 3.
        assert "1 needed a correction: 33.3% (95% interval 6.1% to 79.2%)" in plan_bulk(review, 0.7).record


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_it_learns_on_the_card_what_it_learns_on_the_cpu(default, learned):
    on_card = taught(default, local_cases(range(60)), "cuda")
    assert on_card.sentences == learned.sentences
