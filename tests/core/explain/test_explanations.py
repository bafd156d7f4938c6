from dataclasses import replace

import numpy as np
import pytest
import torch
from captum.attr import InputXGradient
from hypothesis import given
from hypothesis import strategies as st

from casescope import contributions
from casescope.encoders.packing import pad
from casescope.encoders.words.packed import PackedEncoder
from casescope.encoders.words.plain import Cnn, CnnSettings
from casescope.errors import InputError, ModelError
from casescope.explain.contributions import Question, strongest_phrases
from casescope.explain.evidence import word_evidence
from casescope.model_info import ALIGNMENTS
from casescope.results import Phrase, WordScores
from tests.builders import MAX_WORDS, case_of, engine_for, predictor_for, random_case, random_model

KINDS = st.sampled_from(["cnn", "hisan"])
SEEDS = st.integers(0, 1000)


@given(
    KINDS, SEEDS, st.sampled_from(ALIGNMENTS), st.booleans(), st.booleans(), st.frozensets(st.integers(0, 2))
)
def test_contributions_and_bias_add_up_to_the_logit(kind, seed, alignment, hard, mask, muted):
    predictor = predictor_for(random_model(kind, seed, alignment=alignment, hard=hard, forward_mask=mask))
    prediction = predictor.predict(random_case(seed), rules=replace(predictor.info.rules, muted_heads=muted))
    logits = prediction.logits["site"]
    for classes, expected in (
        ((), logits.max(axis=1)),
        (("C34",), logits[:, 1]),
        (("C34", "C50"), logits[:, 1] - logits[:, 2]),
    ):
        split = contributions(prediction, "site", *classes)
        np.testing.assert_allclose(split.by_report.sum(axis=1) + split.bias, expected, atol=1e-4)
        assert not split.by_report[prediction.masked].any()
        assert not split.by_head[sorted(muted)].any()


@given(KINDS, SEEDS, st.integers(0, 3))
def test_leaving_a_report_out_equals_a_fresh_run_without_it(kind, seed, left_out):
    predictor, case = predictor_for(random_model(kind, seed)), random_case(seed)
    predictor.predict(case)
    shorter = replace(case, reports=case.reports[:left_out] + case.reports[left_out + 1 :])
    (fresh,) = predictor_for(random_model(kind, seed)).predict_all([shorter])
    np.testing.assert_allclose(predictor.predict(shorter).logits["site"], fresh.logits["site"], atol=1e-5)


@pytest.mark.parametrize("kind", ["cnn", "hisan"])
def test_word_evidence_is_captums_gradient_times_input(kind):
    model, case = random_model(kind), random_case(3)
    net = model.encoder.net
    ids = torch.from_numpy(pad([model.encoder.tokenizer.ids(report)[:MAX_WORDS] for report in case.reports]))

    def margin(vectors):
        logits = model.context(net.encode(vectors[0], ids != 0)[None], torch.tensor([4]))[0][:, 2]
        return logits[:, 0] - logits[:, 2]

    expected = (
        InputXGradient(margin).attribute(net.embedding(ids)[None].requires_grad_()).sum(dim=3)[0].detach()
    )
    evidence = predictor_for(model).word_evidence(case, "site", report=2, label="C18", against="C50")
    assert evidence.reports[3] is None
    for words, row in zip(evidence.reports[:3], expected, strict=False):
        np.testing.assert_allclose(words.scores, row[: len(words.scores)], atol=1e-4)


@given(SEEDS, st.booleans(), st.lists(st.integers(0, 3), max_size=MAX_WORDS + 3))
def test_a_cnns_word_scores_are_autograds_also_where_windows_tie(seed, has_bag, words):
    torch.manual_seed(seed)
    sizes = {"vocabulary_size": 4, "word_size": 6, "max_words": MAX_WORDS, "filters": (5, 20)}
    net = Cnn(CnnSettings(**sizes, windows=(1, 3), bag_of_embeddings=has_bag), [2])
    for weight in net.requires_grad_(False).parameters():
        weight.mul_(512).round_().div_(512)  # The sums are then exact, and no rounding parts equal windows.
    ids, pull = np.array(words, dtype=np.int32), torch.randn(net.size)
    padded = torch.from_numpy(pad([ids[:MAX_WORDS]]))
    vectors = net.embedding(padded).detach().requires_grad_()
    (gradient,) = torch.autograd.grad(net.encode(vectors, padded != 0)[0] @ pull, vectors)
    expected = (gradient * vectors.detach()).sum(dim=2)[0, : len(ids)]
    np.testing.assert_allclose(PackedEncoder(net).word_scores(ids, pull), expected, atol=1e-5)


@given(SEEDS, st.sampled_from(ALIGNMENTS), st.booleans(), st.booleans(), st.integers(0, 3))
def test_the_explained_logits_are_the_predictions(seed, alignment, hard, mask, query):
    engine = engine_for(random_model("cnn", seed, alignment=alignment, hard=hard, forward_mask=mask))
    case, rules = random_case(seed), replace(engine.info.rules, muted_heads=frozenset([1]))
    seen = engine.encode(case).embeddings[None, : query + 1 if mask else None]
    expected = engine.predict(case, rules).logits["site"][query]
    np.testing.assert_allclose(engine.logits_at(seen, query, case, "site", rules)[0], expected, atol=1e-4)


def test_unknown_words_and_unread_text_are_marked():
    evidence = predictor_for(random_model()).word_evidence(case_of("qq " + "au " * 44, ""), "site")
    long, empty = evidence.reports
    assert long.unknown.tolist() == [True] + [False] * 39
    assert long.unread_from == 40 * 3 - 1
    assert (len(empty.scores), empty.unread_from) == (0, None)


def test_a_focus_limits_the_work_on_a_long_case():
    evidence = word_evidence(engine_for(random_model()), random_case(0, 30), Question("site"), focus=7)
    assert sum(words is not None for words in evidence.reports) == 12
    assert evidence.reports[7] is not None


def test_phrases_join_neighbours_that_point_the_same_way():
    scores = np.array([0.5, 2.0, 1.0, -1.5, 0.0, 0.25])
    spans = np.array([(2 * i, 2 * i + 1) for i in range(6)])
    phrases = strongest_phrases([None, WordScores(spans, scores, np.zeros(6, bool))])
    assert phrases == (Phrase(1, 0, 5, 3.5), Phrase(1, 6, 7, -1.5), Phrase(1, 10, 11, 0.25))


def test_the_removal_test_equals_deleting_the_words_by_hand():
    predictor, words = predictor_for(random_model()), ["au", "bv", "cw", "dx", "ey", "fz", "av", "bw"]
    case = case_of(" ".join(words))
    evidence = predictor.word_evidence(case, "site")
    strongest = np.argsort(-evidence.reports[0].scores)[:2]
    edited = predictor.predict(case_of(" ".join(np.delete(words, strongest))))
    test = predictor.removal_test(case, "site", share=0.25)
    assert test.words_removed == 2
    assert test.before == pytest.approx(predictor.predict(case).answers[0]["site"].probability, abs=1e-5)
    chosen = predictor.info.task("site").index(evidence.label)
    assert test.without_strongest == pytest.approx(edited.probabilities("site")[0, chosen], abs=1e-5)


def test_hisans_attention_is_a_share_of_the_report():
    predictor, report = predictor_for(random_model("hisan")), case_of("au bv cw dx ey fz av").reports[0]
    words, lines = (predictor.word_attention(report, whole_lines=each).scores for each in (False, True))
    assert words.sum() == pytest.approx(1)
    assert lines == pytest.approx([words[:5].sum()] * 5 + [words[5:].sum()] * 2)


def test_questions_that_have_no_answer_are_refused():
    predictor, case = predictor_for(random_model()), random_case(0)
    for ask, error, message in (
        (lambda: predictor.word_evidence(case, "stage"), InputError, "no task 'stage'"),
        (lambda: predictor.word_evidence(case, "site", label="C99"), InputError, "no class 'C99'"),
        (lambda: predictor.word_evidence(case, "site", report=4), InputError, "has 4 report"),
        (lambda: predictor.removal_test(case, "site", share=5), InputError, "at most 1"),
        (lambda: contributions(predictor.predict(case), "stage"), InputError, "no task 'stage'"),
        (lambda: predictor.word_attention(case.reports[0]), ModelError, "is a CNN"),
    ):
        with pytest.raises(error, match=message):
            ask()
