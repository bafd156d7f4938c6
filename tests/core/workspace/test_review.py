from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from casescope.cases import Report
from casescope.errors import InputError
from casescope.results import ABSTAINED, Answer
from casescope.workspace.decisions import State
from casescope.workspace.listing import Trait
from casescope.workspace.reports import paste_report
from casescope.workspace.review import Review
from tests.core.workspace import samples

BREAST = {"site": "C50", "subsite": "C50.9", "histology": "8500", "laterality": "left"}


def test_nothing_is_kept_until_the_first_decision(path):
    with closing(samples.coded_review(path, scratch=True)) as review:
        review.set_place({"case": 3})
        assert review.path is None
    assert list(path.parent.iterdir()) == []
    with closing(samples.coded_review(path, scratch=True)) as review:
        review.set_place({"case": 3})
        review.accept(0)
        assert review.path == path
    with closing(Review.open(path, read_only=True)) as reader:
        assert (reader.truth(0), reader.place["case"], samples.waiting(reader)) == (BREAST, 3, [])


def test_a_decision_is_kept_apart_from_the_suggestion(review):
    review.correct(0, "histology", "8520")
    assert (review.status(0).state, review.truth(0)) == (State.EDITED, {"histology": "8520"})
    review.accept(0)
    assert (review.status(0).state, review.truth(0)) == (State.CORRECTED, BREAST | {"histology": "8520"})
    assert review.summaries[0].answers["histology"].label == "8500"
    review.correct(0, "histology", "8500")
    assert review.status(0).state == State.EDITED, "an edit needs a new signature"
    review.accept(0)
    assert review.status(0).state == State.ACCEPTED


def test_a_flagged_answer_is_no_suggestion(review):
    review.accept(2)
    review.accept(4)
    assert review.status(2).failed_checks == ()
    assert "laterality" not in review.truth(2)
    assert "histology" not in review.truth(4)


def test_checks_follow_corrections(review):
    assert review.status(3).failed_checks == ("Subsite C34.1 is outside site C50.",)
    review.correct(3, "subsite", "")
    assert review.status(3).failed_checks == ()


def test_accepting_clears_a_flag_and_keeps_the_comment(review):
    review.flag(0)
    review.comment(0, " ask the lab ")
    assert review.status(0).state == State.FLAGGED
    review.accept(0)
    assert (review.status(0).state, review.decisions[0].comment) == (State.ACCEPTED, "ask the lab")


def test_the_history_says_who_changed_what(review):
    review.correct(0, "site", "C34")
    review.flag(1)
    event, _subsite, state = review.history(0)
    assert (event.reviewer, event.case_id, event.action, event.subject) == ("ada", "1", "correct", "site")
    assert (event.old, event.new, event.suggestion, event.probability) == ("", "C34", "C50", 0.99)
    assert event.model == samples.MODEL.digest
    assert datetime.fromisoformat(event.time).tzinfo == UTC
    assert (state.subject, state.old, state.new) == ("state", "unreviewed", "edited")


def test_repeating_a_decision_adds_nothing(review):
    review.accept(0)
    count = len(review.history())
    review.accept(0)
    review.flag(0, False)
    assert len(review.history()) == count


def test_undo_and_redo_are_committed_and_only_add_to_the_history(review, path):
    assert (samples.undo(review), samples.redo(review)) == (None, None)
    review.accept(0)
    review.flag(5)
    before = list(review.history())
    assert (samples.undo(review), samples.undo(review), review.can_undo) == (5, 0, False)
    assert review.status(0).state == State.UNREVIEWED
    assert (samples.redo(review), review.can_redo) == (0, True)
    review.comment(1, "new")
    assert not review.can_redo
    with closing(Review.open(path, read_only=True)) as reader:
        assert [reader.status(i).state for i in (0, 5)] == [State.ACCEPTED, State.UNREVIEWED]
        assert reader.history()[: len(before)] == before
        assert [event.action for event in reader.history(5)] == ["flag", "undo"]


def test_an_added_report_puts_the_sign_off_in_doubt(review):
    review.accept(0)
    stale = review.summaries[0]
    case = samples.add_report(review, 0)
    assert review.add_summaries([stale]) == []
    assert (samples.waiting(review), review.truth(0)) == (["1"], BREAST)
    assert review.status(0).doubts == ("A report was added after sign-off.",)
    with pytest.raises(InputError, match="not coded case 1 yet"):
        review.accept(0)
    review.add_summaries([samples.summary(case, 0, histology=Answer("8520", 0.8))])
    assert review.status(0).state == State.IN_DOUBT
    with pytest.raises(InputError, match="Histology was signed as 8500, and is now suggested as 8520"):
        review.accept(0)
    review.accept(0, keeps_values=True)
    assert (review.status(0).state, review.truth(0)) == (State.CORRECTED, BREAST)
    samples.undo(review)
    review.take_suggestions(0)
    review.accept(0)
    assert (review.status(0).state, review.truth(0)["histology"]) == (State.ACCEPTED, "8520")


def test_a_new_case_goes_last_and_is_saved(review, path):
    assert paste_report(review, "pasted", Report("", "text")) == (review.index_of("pasted"), 0) == (12, 0)
    with closing(Review.open(path, read_only=True)) as reader:
        assert samples.waiting(reader) == ["pasted"]


def test_a_new_model_raises_no_doubt_but_its_disagreements_are_listed(review):
    review.correct(6, "histology", "8520")
    review.correct(9, "histology", "8520")
    for index in (0, 1, 6, 9):
        review.accept(index)
    review.set_model(samples.OTHER_MODEL)
    assert len(samples.waiting(review)) == 12
    lobular, abstains = Answer("8520", 0.9), Answer("8500", 0.9, ABSTAINED)
    review.add_summaries(
        samples.summary(review.cases[index], index, **changed)
        for index, changed in {
            0: {"histology": lobular},
            1: {},
            6: {"histology": lobular},
            9: {"histology": abstains},
        }.items()
    )
    states = [review.status(index).state for index in (0, 1, 6, 9)]
    assert states == [State.ACCEPTED, State.ACCEPTED, State.CORRECTED, State.CORRECTED]
    assert review.indices(Trait.MODEL_DISAGREES).tolist() == [0]
    assert review.truth(0) == BREAST
    review.set_model(samples.MODEL)
    assert (samples.waiting(review), review.status(0).state) == ([], State.ACCEPTED)


def test_values_outlive_a_model_that_lacks_their_task(review):
    review.accept(0)
    review.set_model(replace(samples.OTHER_MODEL, tasks=samples.TASKS[:1]))
    review.add_summaries([replace(samples.summary(review.cases[0], 0), answers={"site": Answer("C34", 0.6)})])
    review.accept(0)
    assert review.truth(0) == BREAST


def test_an_answer_from_before_a_change_is_dropped(review):
    revision = review.revision
    review.set_model(samples.OTHER_MODEL)
    assert review.add_summaries([samples.summary(review.cases[0], 0)], revision) == []


def test_refusals(path):
    with closing(samples.new_review(path)) as review:
        with pytest.raises(InputError, match="No model"):
            review.correct(0, "site", "C50")
        with pytest.raises(InputError, match="no case with the id 'x'"):
            review.index_of("x")


def test_one_entry_is_one_step(review):
    review.correct(0, "histology", "8500/2")
    review.correct(0, "site", "sigmoid")
    assert review.status(0).values == BREAST | {
        "site": "C18",
        "subsite": "C18.7",
        "laterality": "",
        "behavior": "2",
    }
    samples.undo(review)
    assert review.status(0).values == BREAST | {"behavior": "2"}


def test_not_reportable_signs_off_with_a_reason_and_no_codes(review):
    assert review.status(0).is_reportable is None
    review.mark_not_reportable(0, "No cancer")
    assert (review.status(0).state, review.status(0).is_reportable) == (State.CORRECTED, False)
    assert review.truth(0) == {"reportable": "no", "not_reportable_reason": "No cancer"}
    review.correct(0, "histology", "8520")
    assert review.truth(0) == BREAST | {"histology": "8520", "reportable": "yes"}


def test_a_diagnosis_date_corrects_nothing(review):
    review.correct(0, "diagnosis_date", "20160301")
    review.accept(0)
    assert (review.status(0).state, review.truth(0)["diagnosis_date"]) == (State.ACCEPTED, "2016-03-01")


def test_a_second_reviewers_accept_is_recorded(review, path):
    review.accept(0)
    review.reviewer = "ben"
    review.accept(0)
    last = review.history(0)[-1]
    assert (last.reviewer, last.action, last.subject, last.new) == ("ben", "accept", "second_review", "agree")
    with closing(Review.open(path, read_only=True)) as reader:
        decision = reader.decisions[0]
    assert (decision.sign_off.reviewer, decision.other_reviewers, decision.disagreements) == (
        "ada",
        ["ben"],
        [],
    )
    samples.undo(review)
    assert review.decisions[0].other_reviewers == []


def test_a_disagreement_stands_until_the_other_reviewer_accepts(review):
    review.accept(0)
    review.correct(0, "laterality", "right")
    review.accept(0)
    assert not review.status(0).reviewers_disagree
    review.reviewer = "ben"
    review.correct(0, "histology", "8520")
    review.accept(0)
    assert review.decisions[0].disagreements == [("ada", "histology", "8500")]
    assert review.history(0)[-2].new == "disagree on histology"
    assert review.indices(Trait.DISAGREEMENT).tolist() == [0]
    review.reviewer = "ada"
    review.accept(0)
    assert (review.status(0).reviewers_disagree, review.truth(0)["histology"]) == (False, "8520")


def test_a_review_of_new_reports_is_no_second_review(review):
    review.accept(0)
    review.add_summaries([samples.summary(samples.add_report(review, 0), 0)])
    review.reviewer = "ben"
    review.correct(0, "histology", "8520")
    review.accept(0)
    assert (review.decisions[0].sign_off.reviewer, review.status(0).reviewers_disagree) == ("ben", False)
