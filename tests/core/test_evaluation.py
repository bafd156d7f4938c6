from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from casescope.evaluation.report import Labelled, evaluate_cases
from casescope.model_info import Task
from casescope.oncology.spelling import spellings
from casescope.results import ABSTAINED, NOT_APPLICABLE, Answer
from tests.core.workspace.samples import MODEL

SIDES = Task("laterality", ("left", "right", "bilateral"))


def scored(task, *rows):
    cases = [
        Labelled(at, {task.name: answer}, {task.name: label})
        for at, (label, answer) in enumerate(rows)
        if answer
    ]
    return evaluate_cases(replace(MODEL, tasks=(task,)), "made up", cases, task=task.name).tasks[task.name]


def test_scores_with_and_without_context_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth, other, another = random.choice(SIDES.labels, size=(3, 300))
    together = np.where(random.random(300) < 0.8, truth, other)
    alone = np.where(random.random(300) < 0.5, truth, another)
    rows = [
        (t, Answer(c, 0.9, "", e, 0.5, a, 0.6))
        for t, c, e, a in zip(truth, together, other, alone, strict=True)
    ]
    result = scored(SIDES, *rows)
    for scores, predicted, confidence in (
        (result.with_context, together, 0.9),
        (result.last_report_alone, alone, 0.6),
        (result.without_context, other, 0.5),
    ):
        assert scores.accuracy.value == pytest.approx(accuracy_score(truth, predicted))
        assert scores.macro_f1.value == pytest.approx(f1_score(truth, predicted, average="macro"))
        assert scores.reliability.error == pytest.approx(abs(scores.accuracy.value - confidence))
    fixed, broken = result.context_effect()
    assert len(fixed) - len(broken) == (together == truth).sum() - (alone == truth).sum()
    assert result.notes == ()


def test_abstentions_count_against_coverage_only_and_other_flags_are_scored():
    task = Task("grade", ("G1", "G2", "abs_grade"), abstains=True)
    result = scored(
        task,
        ("G1", None),
        ("", Answer("G1", 0.9, "", "G1", 0.9)),
        ("G1", Answer("abs_grade", 0.9, ABSTAINED, "G1", 0.9)),
        ("G2", Answer("G2", 0.9, NOT_APPLICABLE, "abs_grade", 0.9)),
    )
    assert (list(result.spread.cases), list(result.abstained), list(result.scored)) == ([1, 2, 3], [2], [3])
    assert (result.at(0.5).coverage, result.at(0.5).accuracy) == (0.5, 1)
    assert result.without_context.accuracy.value == 0
    assert [note.split(",")[0] for note in result.notes] == [
        "Abstained",
        "Flagged “not applicable”",
        "Abstained only without context",
    ]


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        (
            SIDES,
            {"1": "right", "2": "left", "2.0": "left", "Left": "left", "4": "bilateral", "9": None, "5": "5"},
        ),
        (Task("laterality", ("0", "1", "2")), {"Right": "1", "left": "2", "0": "0", "9": "9"}),
        (Task("site", ("C50", "C34")), {"C509": "C50", "c34.1": "C34", "C18.9": "C18.9"}),
        (Task("subsite", ("C50.9",)), {"C509": "C50.9", "C50": "C50"}),
        (Task("histology", ("8500",)), {"8500/3": "8500", "8500.0": "8500", "8520/3": "8520/3"}),
        (Task("grade", ("G1", "high")), {"1": "G1", "HIGH": "high"}),
        (Task("other", ("right", "a", "A")), {"1": "1", "a": "a", "A": "A"}),
    ],
)
def test_labels_are_read_in_the_models_spelling(task, expected):
    assert spellings(task, expected) == expected


def test_whatever_was_translated_left_out_or_unknown_is_stated_without_quoting_prose():
    left = Answer("left", 0.9)
    result = scored(SIDES, ("2", left), ("2", left), ("9", left), ("Jane Doe has a tumour", left))
    assert result.with_context.accuracy.value == pytest.approx(2 / 3)
    assert result.notes == (
        "Read in the model's spelling: 2 cases (2 as left).",
        "Left out, as the label names no side: 1 case (9).",
        "Cannot be right, as the model has no such class: 1 case.",
    )


def test_no_labels_and_no_encoder_give_no_scores():
    result = scored(SIDES, ("", Answer("left", 0.9)))
    assert result.named_scores() == {}
    assert result.at(0).accuracy is None
    assert scored(SIDES, ("left", Answer("left", 0.9))).without_context is None
