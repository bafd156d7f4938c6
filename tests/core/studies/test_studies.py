"""Each study, against running the changed cases through `predict` one at a time."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import f1_score, precision_recall_fscore_support

import casescope
from casescope import CaseScopeError, CohortStudy
from casescope.encoders.words.encoder import WordEncoder
from casescope.model_info import Task
from casescope.progress import Cancelled
from casescope.scoring.kept import KeptProjections
from tests.builders import TASKS, case_of, predictor_for, random_case, varied_model

SITES = TASKS[0].labels


def labelled(case, **labels):
    return replace(case, reports=(replace(case.reports[0], labels=labels), *case.reports[1:]))


CASES = [labelled(random_case(seed, 1 + seed % 4), site=SITES[seed % 3]) for seed in range(24)]
TRUTH = np.array([case.labels["site"] for case in CASES])


@pytest.fixture(scope="module")
def model():
    return predictor_for(varied_model(seed=3))


def answers(model, cases=CASES, at=-1, rules=None):
    return np.array([model.predict(case, rules=rules).answers[at]["site"].label for case in cases])


def cut(part):
    return [replace(case, reports=case.reports[part]) for case in CASES]


def assert_change(change, before, after):
    assert len(set(before)) == 3
    assert list(change.changed) == list(np.flatnonzero(before != after))
    assert list(change.fixed) == list(np.flatnonzero((before != TRUTH) & (after == TRUTH)))
    assert list(change.broken) == list(np.flatnonzero((before == TRUTH) & (after != TRUTH)))
    assert change.as_dict()["change"] == pytest.approx((after == TRUTH).mean() - (before == TRUTH).mean())


@pytest.mark.parametrize(
    "layer", [{}, {"forward_mask": False}, {"alignment": "location"}, {"alignment": "additive", "hard": True}]
)
def test_a_what_if_equals_changing_each_case(layer):
    model = predictor_for(varied_model(seed=3, **layer))
    study, rules = CohortStudy(model, CASES), model.info.rules
    muted, moved = replace(rules, muted_heads={1}), replace(rules, forward_mask=not rules.forward_mask)
    both = study.what_if(keep_last=2, rules=muted)
    assert_change(both.tasks["site"], answers(model), answers(model, cut(slice(-2, None)), rules=muted))
    assert (both.description, both.at) == ("head 2 muted, last 2 reports only", "last")
    assert_change(
        study.what_if(rules=moved).tasks["site"], answers(model, at=0), answers(model, at=0, rules=moved)
    )
    assert not len(study.what_if(rules=moved, at="last").tasks["site"].changed)
    assert both.as_dict()["tasks"]["side"]["change"] is None


def test_a_shuffle_is_seeded_for_each_case_and_changes_only_what_an_order_can(model):
    changed = set(CohortStudy(model, CASES).what_if(shuffle=True).tasks["site"].changed)
    later = CohortStudy(model, CASES[5:]).what_if(shuffle=True).tasks["site"].changed
    assert changed
    assert {index + 5 for index in later} == changed - set(range(5))
    for case in (CASES[index] for index in changed):
        assert (
            len(set(answers(model, [replace(case, reports=each) for each in permutations(case.reports)]))) > 1
        )


def test_ablation_and_reports_seen_equal_muting_and_cutting(model):
    study = CohortStudy(model, CASES)
    for head, tasks in enumerate(study.head_ablation().heads):
        muted = replace(model.info.rules, muted_heads={head})
        assert_change(tasks["site"], answers(model), answers(model, rules=muted))
    expected = [(answers(model, cut(slice(count))) == TRUTH).mean() for count in range(1, 5)]
    assert study.reports_seen().as_dict()["tasks"]["site"]["accuracy"] == pytest.approx(expected)


def test_leaving_out_equals_running_the_case_without_each_report(model):
    study, correlations = CohortStudy(model, CASES), []
    for case in (case for case in CASES if len(case.reports) > 1):
        whole = model.predict(case)
        chosen = whole.logits["site"][-1].argmax()
        shorter = [
            replace(case, reports=case.reports[:j] + case.reports[j + 1 :]) for j in range(len(case.reports))
        ]
        logits = np.array([model.predict(each).logits["site"][-1] for each in (case, *shorter)])
        odds = logits[:, chosen] - special.logsumexp(np.delete(logits, chosen, axis=1), axis=1)
        found = study.leave_out_of(case, "site")
        np.testing.assert_allclose(found.effect, odds[0] - odds[1:], atol=1e-3)
        np.testing.assert_allclose(found.attention, whole.attention[:, -1].mean(axis=0), atol=1e-4)
        np.testing.assert_allclose(
            found.contribution, casescope.contributions(whole, "site").by_report[-1], atol=1e-3
        )
        correlations.append(stats.spearmanr(found.attention, found.effect).statistic)
    result = study.leave_out().as_dict()
    assert result["cases"] == 18
    assert result["tasks"]["site"]["rank_correlation"]["attention"] == pytest.approx(np.nanmean(correlations))


def test_an_isolated_answer_is_that_of_a_case_of_one_report(model):
    rules = replace(model.info.rules, muted_heads={0})
    for report, found in zip(CASES[3].reports, model.predict(CASES[3], rules=rules).answers, strict=True):
        alone = model.predict(replace(CASES[3], reports=(report,)), rules=rules).answers[0]["site"]
        assert found["site"].isolated_label == alone.label
        assert found["site"].isolated_probability == pytest.approx(alone.probability, abs=1e-5)
    scores = casescope.evaluate(model, CASES[::4]).as_dict()["tasks"]["site"]
    assert scores["errors_fixed_by_context"] == scores["errors_caused_by_context"] == 0
    assert scores["last_report_alone"]["accuracy"] == scores["accuracy"]


def test_slices_and_classes_equal_scikit_learns(model):
    result, given = casescope.evaluate(model, CASES, by="reports").as_dict(), answers(model)
    assert list(result["slices"]) == ["1", "2", "3", "4"]
    for first, part in enumerate(result["slices"].values()):
        assert part["cases"] == 6
        assert part["tasks"]["site"]["macro_f1"] == pytest.approx(
            f1_score(TRUTH[first::4], given[first::4], average="macro")
        )
    expected = precision_recall_fscore_support(TRUTH, given, zero_division=0)
    for label, scores in zip(SITES, zip(*expected, strict=True), strict=True):
        found = result["tasks"]["site"]["classes"][label]
        assert [found[key] or 0 for key in ("precision", "recall", "f1", "labelled")] == pytest.approx(scores)
    lengths = [labelled(case_of("a" * count), site="C18") for count in (0, 249, 250, 1000)]
    assert list(casescope.evaluate(model, lengths, by="length").slices) == ["0-249", "250-499", "1000-1999"]
    assert list(casescope.evaluate(model, CASES, by=lambda case: len(case.reports) > 1).slices) == [
        "False",
        "True",
    ]


def test_two_models_are_compared_on_what_they_share(model):
    other = varied_model(seed=1)
    first, second = answers(model), answers(predictor_for(other))
    found = casescope.compare(model, predictor_for(other), CASES).as_dict()["tasks"]["site"]
    wins = [int(((one == TRUTH) & (two != TRUTH)).sum()) for one, two in ((first, second), (second, first))]
    assert [found["only_first_right"], found["only_second_right"], found["cases"]] == [*wins, 24]
    assert found["agreement"] == pytest.approx((first == second).mean())
    assert found["p_value"] == pytest.approx(stats.binomtest(wins[0], sum(wins)).pvalue)

    renamed = replace(other, tasks=(Task("site", ("c18", "c34", "C61")), Task("other", ("a", "b"))))
    result = casescope.compare(model, predictor_for(renamed), CASES)
    assert list(result.tasks) == ["site"]
    assert len(result.tasks["site"].labelled) == 24
    assert set(np.flatnonzero(TRUTH == "C50")) <= set(result.tasks["site"].wrong_after), (
        "it has no such class"
    )
    assert list(result.tasks["site"].wrong_before) == list(np.flatnonzero(first != TRUTH))
    assert [notice.split(": ")[-1] for notice in result.notices] == ["side.", "other.", "8 for site."]
    with pytest.raises(CaseScopeError, match="share no task"):
        casescope.compare(
            model, predictor_for(replace(other, tasks=(Task("a", SITES), renamed.tasks[1]))), CASES
        )


def test_phrases_add_up_the_cases_evidence_and_a_copy_is_the_most_similar(model):
    given = answers(model)
    label, total = str(given[0]), {}
    for case in (CASES[index] for index in np.flatnonzero(given == label)):
        for phrase in model.word_evidence(case, "site").phrases:
            text = case.reports[phrase.report].text[phrase.start : phrase.end]
            total[text] = total.get(text, 0) + max(phrase.score, 0)
    study = CohortStudy(model, CASES)
    strongest = study.phrases("site", label).phrases[0]
    assert strongest.text == max(total, key=total.get)
    assert strongest.score == pytest.approx(total[strongest.text], rel=1e-4)
    assert list(strongest.wrong) == [case for case in strongest.cases if TRUTH[case] != label]
    assert study.phrases("site", label, most_cases=2).cases == 2

    nearest = study.similar(replace(CASES[7], id="copy"), "site", count=3).neighbours
    assert nearest[0] == (7, "case-7", pytest.approx(1), given[7], TRUTH[7])
    assert [each.case for each in study.similar(CASES[7], "site", count=2).neighbours] == [
        each.case for each in nearest[1:]
    ]


def test_studied_cases_are_not_encoded_again_and_a_study_can_be_cancelled(monkeypatch):
    model = predictor_for(varied_model())
    CohortStudy(model, CASES).reports_seen()
    monkeypatch.setattr(WordEncoder, "read", None)
    assert CohortStudy(model, CASES).head_ablation().cases == 24

    def cancel(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        CohortStudy(model, CASES, progress=cancel).leave_out()


def test_the_oldest_projections_give_way():
    kept = KeptProjections(most_bytes=9_000)
    for name in "abc":
        kept.add(name, np.zeros((1, 1_000), dtype=np.float32))
    assert [kept.get(name) is not None for name in "abc"] == [False, True, True]


def test_questions_without_an_answer_are_refused(model):
    single = CohortStudy(model, [case_of("au")])
    for question, cause in (
        (single.what_if, "something to change"),
        (lambda: single.what_if(keep_last=0), "at least one report"),
        (single.leave_out, "one report"),
        (single.head_statistics, "one report"),
        (single.reports_seen().figure, "needs labels"),
        (lambda: single.phrases("site", "C99"), "no class"),
        (lambda: CohortStudy(model, []), "at least one Case"),
        (lambda: casescope.evaluate(CASES, model), "Give a Cohort"),
        (lambda: casescope.evaluate(model, CASES, by="ward"), "no column 'ward'"),
        (lambda: casescope.show(model, [CASES[0]] * 2), "ids"),
    ):
        with pytest.raises(CaseScopeError, match=cause):
            question()
