from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from casescope import Case, CaseScopeError, Report
from casescope.devices.transfer import Download
from casescope.encoders.packing import pad
from casescope.encoders.words.packed import PackedEncoder
from casescope.errors import ModelError
from casescope.model_info import Task
from casescope.results import EMPTY_REPORT
from casescope.scoring.answers import make_answers
from tests.builders import (
    MAX_WORDS,
    VOCABULARY,
    case_of,
    engine_for,
    predictor_for,
    random_case,
    random_model,
)

KINDS = st.sampled_from(["cnn", "hisan"])
SEEDS = st.integers(0, 1000)
IDS = st.lists(st.just(0) | st.integers(0, len(VOCABULARY) - 1), max_size=MAX_WORDS + 5).map(
    lambda ids: np.array(ids, np.int32)
)


@given(KINDS, st.booleans(), SEEDS, st.lists(IDS, min_size=1, max_size=6))
def test_the_fast_path_equals_the_plain_pass_of_each_report_alone(kind, bag, seed, reports):
    net = random_model(kind, seed, bag).encoder.net
    alone = torch.cat([net(torch.from_numpy(pad([ids]))) for ids in reports])
    np.testing.assert_allclose(PackedEncoder(net)(reports), alone, atol=1e-4)
    np.testing.assert_allclose(net(torch.from_numpy(pad(reports))), alone, atol=1e-4)


@pytest.mark.parametrize("kind", ["cnn", "hisan"])
def test_a_full_word_table_evicts_and_stays_right(kind, monkeypatch):
    monkeypatch.setattr("casescope.encoders.words.packed.TABLE_BYTES", 1)
    net = random_model(kind).encoder.net
    net.max_words = 10
    packed, random = PackedEncoder(net), np.random.default_rng(0)
    assert packed._packed.table.capacity == 11
    for _ in range(10):
        reports = list(random.integers(len(VOCABULARY), size=(5, 10)))
        np.testing.assert_allclose(packed(reports), net(torch.from_numpy(pad(reports))), atol=1e-4)


@given(KINDS, SEEDS)
def test_changing_a_later_report_changes_nothing_earlier(kind, seed):
    predictor, case = predictor_for(random_model(kind, seed)), random_case(seed)
    changed = replace(case, reports=(*case.reports[:3], replace(case.reports[3], text="au av aw ax")))
    before, after = predictor.predict(case), predictor.predict(changed)
    np.testing.assert_array_equal(before.logits["site"][:3], after.logits["site"][:3])
    np.testing.assert_array_equal(before.attention[:, :3], after.attention[:, :3])


def test_without_the_mask_a_later_report_does_reach_back():
    predictor = predictor_for(random_model())
    rules = replace(predictor.info.rules, forward_mask=False)
    lifted = predictor.predict(random_case(0), rules=rules)
    assert not lifted.masked.any()
    assert not np.allclose(lifted.logits["site"][0], predictor.predict(random_case(0)).logits["site"][0])


@pytest.mark.parametrize("kind", ["cnn", "hisan"])
def test_batches_keep_the_order_and_each_cases_own_result(kind):
    engine = engine_for(random_model(kind))
    cases = [random_case(seed, 1 + seed % 4) for seed in range(20)]
    engine.encoder.packed.batch_words = 400
    batches = list(engine.predict_batches(cases))
    assert len(batches) > 2
    for case, batched in zip(cases, (each for batch in batches for each in batch), strict=True):
        single = engine.predict(case)
        assert batched.case_id == case.id
        np.testing.assert_allclose(batched.logits["side"], single.logits["side"], atol=1e-5)
        np.testing.assert_allclose(batched.attention, single.attention, atol=1e-5)


def test_a_gpu_is_given_the_next_batch_before_the_last_is_waited_for(monkeypatch):
    engine, events = engine_for(random_model()), []
    cases = [random_case(seed, 1 + seed % 2) for seed in range(6)]
    expected = [engine.predict(case).logits["site"] for case in cases]
    engine.batches_ahead, engine.encoder.packed.batch_words = 1, 90
    embed, arrays = PackedEncoder.__call__, Download.arrays
    monkeypatch.setattr(PackedEncoder, "__call__", lambda *given: events.append("queue") or embed(*given))
    monkeypatch.setattr(Download, "arrays", lambda self: events.append("wait") or arrays(self))
    results = [each.logits["site"] for batch in engine.predict_batches(cases) for each in batch]
    assert events == ["queue", "queue", "wait", "wait", "queue", *["wait"] * 4]
    np.testing.assert_allclose(np.concatenate(results), np.concatenate(expected), atol=1e-5)


@pytest.mark.parametrize("kind", ["cnn", "hisan"])
def test_the_fast_path_needs_no_onednn(kind, monkeypatch):
    net, reports = random_model(kind).encoder.net, [np.arange(30), np.arange(3)]
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    np.testing.assert_allclose(PackedEncoder(net)(reports), net(torch.from_numpy(pad(reports))), atol=1e-4)


@pytest.mark.parametrize("kind", ["cnn", "hisan"])
def test_empty_unknown_and_overlong_reports_are_finite_and_flagged(kind):
    prediction = predictor_for(random_model(kind)).predict(case_of("", "qq qq au", "au " * 45, "au"))
    assert np.isfinite(prediction.logits["site"]).all()
    assert prediction.warnings == (
        EMPTY_REPORT,
        "The model does not know most of the words.",
        "The model read only the first 40 of 45 words.",
        "",
    )


def test_only_a_changed_report_is_encoded_again(monkeypatch):
    engine, encoded = engine_for(random_model()), []
    embed = PackedEncoder.__call__
    monkeypatch.setattr(
        PackedEncoder, "__call__", lambda self, ids: encoded.append(len(ids)) or embed(self, ids)
    )
    engine.predict(case_of("au", "av", "aw"))
    engine.predict(case_of("aw", "au", "ax", "av"))
    assert encoded == [3, 1]


def test_rules_that_the_model_cannot_follow_are_refused():
    predictor = predictor_for(random_model())
    for change in ({"alignment": "additive"}, {"muted_heads": frozenset({3})}):
        with pytest.raises(ModelError):
            predictor.predict(random_case(0), rules=replace(predictor.info.rules, **change))


def test_flags_for_abstention_ntask_and_scope():
    tasks = [
        Task("site", ("C18", "C50", "abs_site"), abstains=True),
        Task("side", ("left", "right"), ntask_gated=True, out_of_scope={"site": {"C18": "not applicable"}}),
    ]
    logits = [np.log([[0.8, 0.1, 0.1], [0.1, 0.2, 0.7], [0.1, 0.6, 0.3]]), np.zeros((3, 2))]
    answers = make_answers(tasks, logits, [], np.array([-1, -1, 1]))
    assert [(each["site"].flag, each["side"].flag) for each in answers] == [
        ("", "not applicable"),
        ("abstained", ""),
        ("", "abstained"),
    ]
    assert [each["site"].probability for each in answers] == pytest.approx([0.8, 0, 0.6])
    assert (answers[1]["site"].label, answers[1]["site"].guess) == ("", "abs_site")


def test_a_sites_flag_wins_over_a_histologys():
    scope = {"histology": {"9440": "this histology"}, "site": {"C50": "this site"}}
    tasks = [Task("site", ("C50", "C71")), Task("histology", ("9400", "9440"))]
    tasks.append(Task("grade", ("G2", "G3"), out_of_scope=scope))
    logits = [np.eye(2)[rows] for rows in ([0, 1, 1], [1, 1, 0], [0, 0, 0])]
    flags = [each["grade"].flag for each in make_answers(tasks, logits, [], None)]
    assert flags == ["this site", "this histology", ""]


def test_head_habits_from_a_worked_example():
    prediction = predictor_for(random_model()).predict(random_case(0, 3))
    attention = np.array([[[1, 0, 0], [0.5, 0.5, 0], [0.25, 0.25, 0.5]]])
    assert replace(prediction, attention=attention).summary().head_statistics.tolist() == [
        [1.25, 0.5, 0.375, 0.375]
    ]


@pytest.mark.parametrize("wrong", ["some text", Report("1", "some text"), Case("a", ("some text",))])
def test_text_in_place_of_a_case_is_told_how_to_make_one(wrong):
    predictor = predictor_for(random_model())
    with pytest.raises(CaseScopeError, match="Case of Reports"):
        predictor.predict(wrong)
    with pytest.raises(CaseScopeError, match="Case of Reports"):
        list(predictor.predict_all([wrong]))
