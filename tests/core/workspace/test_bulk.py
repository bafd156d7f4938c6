from contextlib import closing
from dataclasses import replace

from casescope.model_info import Task
from casescope.results import Answer
from casescope.workspace.bulk import plan_bulk
from casescope.workspace.decisions import State
from casescope.workspace.listing import Trait
from casescope.workspace.query import Column, Query, find_cases
from tests.core.workspace import samples


def test_only_sure_untouched_cases_with_nothing_wrong_qualify(review):
    review.flag(6)
    review.add_summaries([replace(samples.summary(review.cases[8], 8), text_warning="Few words are known.")])
    review.add_summaries([samples.summary(review.cases[11], 11, subsite=Answer("C50.9", 0.99))])
    plan = plan_bulk(review, 0.9)
    assert (plan.indices, review.history(0)) == ([0, 2], [])
    assert plan.diagnoses == {"Breast · Duct carcinoma": 1, "Colon · Adenocarcinoma": 1}
    assert sorted(plan.obstacles.values()) == [1, 1, 1, 7]
    assert 4 not in plan_bulk(review, 0).indices


def test_the_record_says_so_until_someone_looks(review):
    plan = plan_bulk(review, 0.9)
    review.flag(6)
    list(review.accept_in_bulk(plan, {2}))
    assert [review.status(index).state for index in (0, 2, 6)] == [
        State.ACCEPTED,
        State.FLAGGED,
        State.FLAGGED,
    ]
    assert ("accept in bulk", "threshold", "0.9") in [(e.action, e.subject, e.new) for e in review.history(0)]
    assert review.history(2)[0].action == "set aside"
    review.reviewer = "ben"
    review.accept(0)
    signed = review.decisions[0].sign_off
    assert (signed.reviewer, signed.bulk_threshold, signed.reviews) == ("ben", None, {})


def test_many_commits_are_undone_as_one_even_if_stopped(path):
    with closing(samples.coded_review(path, samples.cohort(360))) as review:
        plan = plan_bulk(review, 0.9)
        assert (len(plan.indices), len(plan.sample(0.05))) == (179, 9)
        commits = review.accept_in_bulk(plan, ())
        done = next(commits) + next(commits)
        assert review.indices(Trait.SIGNED_OFF).tolist() == done != plan.indices
        samples.undo(review)
        assert (len(review.indices(Trait.SIGNED_OFF)), review.can_undo) == (0, False)
        samples.redo(review)
        assert review.indices(Trait.SIGNED_OFF).tolist() == done


def test_an_unstated_stage_is_no_weak_field_but_an_unstated_side_is(review):
    cases = review.cases
    review.set_model(
        replace(samples.MODEL, digest="staged", tasks=(*samples.TASKS, Task("stage", ("I", "II"))))
    )
    unstated = Answer("I", 0.5, "not stated")
    review.add_summaries(
        [
            samples.summary(cases[0], 0, stage=unstated),
            samples.summary(cases[6], 6, stage=Answer("I", 0.95), laterality=replace(unstated, guess="left")),
            samples.summary(cases[2], 2, stage=Answer("II", 0.6)),
        ]
    )
    assert plan_bulk(review, 0.9).indices == [0]
    assert find_cases(review, Query(sort_by=Column.WEAKEST)).rows[:3].tolist() == [6, 2, 0]
    assert [review.row(index).weakest() for index in (6, 2)] == [("laterality", 0), ("stage", 0.6)]
