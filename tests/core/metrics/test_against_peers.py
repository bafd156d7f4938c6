"""Seeded properties: sacrebleu and rouge-score agree on any text."""

import random
from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU, CHRF

from casescope.metrics import counts, lcs
from casescope.metrics.bleu import bleu_tokens
from casescope.metrics.corpus import score_corpus
from casescope.metrics.matches import find_matches
from casescope.metrics.pair import score_pair
from casescope.metrics.rouge import rouge_tokens
from casescope.metrics.settings import ScoreSettings
from casescope.options import options_of

CHOICES = {name: each.choices for name, each in options_of(ScoreSettings).items() if each.choices}
WORDS = ["the ", "The ", "mass ", "masses ", "is ", "no ", "\n"]
AWKWARD = [
    *"0.,-5 \n\r\t'’“(<%€İΣßﬁ肺は。—\xa0\u0301\u200b𠮷🙂",
    "-\n",
    "&amp;",
    "lt;",
    "&QUOT;",
    "<skipped>",
    "a",
]
prose = st.lists(st.sampled_from(WORDS), max_size=30).map("".join)
awkward = st.lists(st.sampled_from(WORDS + AWKWARD), max_size=30).map("".join)
texts = prose | awkward
references = st.lists(texts, min_size=1, max_size=3)
any_settings = st.builds(
    ScoreSettings,
    rouge_orders=st.just((1, 2, 5)),
    **{name: st.sampled_from(choices) for name, choices in CHOICES.items()},
    **dict.fromkeys(("lowercase", "effective_order", "stem", "split_sentences"), st.booleans()),
)
NAMES = ["rouge1", "rouge2", "rouge5", "rougeL", "rougeLsum"]


@pytest.mark.parametrize("tokenizer", CHOICES["bleu_tokenize"])
def test_bleu_tokenizers_agree_on_awkward_text_and_every_character(tokenizer):
    generator = random.Random(0)
    samples = ["".join(generator.choices(AWKWARD, k=12)) for _ in range(1000)]
    peer = BLEU(tokenize=tokenizer).tokenizer
    for text in [*samples, "a".join(map(chr, range(0x10100)))]:
        assert bleu_tokens(text, ScoreSettings(bleu_tokenize=tokenizer)).words == peer(text.rstrip()).split()


@pytest.mark.parametrize("smoothing", CHOICES["smoothing"])
@given(texts, references, any_settings)
def test_sentence_bleu(smoothing, candidate, references, chosen):
    chosen = replace(chosen, smoothing=smoothing)
    peer = BLEU(
        tokenize=chosen.bleu_tokenize,
        lowercase=chosen.lowercase,
        smooth_method=chosen.smoothing,
        effective_order=chosen.effective_order,
    )
    expected = peer.corpus_score([candidate], [[reference] for reference in references])
    bleu = score_pair(candidate, references, chosen).bleu
    assert (bleu.score, bleu.brevity_penalty) == pytest.approx((expected.score, expected.bp), abs=1e-9)
    assert bleu.signature.split("|")[:5] == str(peer.get_signature()).split("|")[:5]


@given(st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=3), any_settings)
def test_chrf_of_a_corpus_and_of_each_segment_whatever_the_other_metrics_settings(segments, chosen):
    candidates, *columns = zip(*segments, strict=True)
    peer, chosen = CHRF(), replace(chosen, stem=False)
    scores = score_corpus(candidates, [segment[1:] for segment in segments], chosen)
    assert scores.chrf.score == pytest.approx(peer.corpus_score(candidates, columns).score, abs=1e-9)
    assert scores.chrf.signature.split("|")[:6] == str(peer.get_signature()).split("|")[:6]
    for (candidate, *references), each in zip(segments, scores.segments, strict=True):
        assert each.chrf.score == pytest.approx(peer.sentence_score(candidate, references).score, abs=1e-9)
        matches = find_matches(each, "chrf")
        assert len(matches.matched[0]) == each.chrf.counts.matched[matches.order - 1]


@given(st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=6))
def test_corpus_bleu(segments):
    candidates, *columns = zip(*segments, strict=True)
    expected = BLEU().corpus_score(candidates, columns)
    groups = [segment[1:] for segment in segments]
    bleu = score_corpus(candidates, groups).bleu
    assert bleu == score_corpus(candidates, groups).bleu
    assert (bleu.score, list(bleu.counts.matched)) == (
        pytest.approx(expected.score, abs=1e-9),
        expected.counts,
    )


def test_bleu_of_a_text_that_is_counted_in_pieces():
    generator = random.Random(2)
    candidate, reference = (" ".join(generator.choices("abcdefghijklm", k=20_001)) for _ in range(2))
    expected = BLEU().corpus_score([candidate], [[reference]])
    assert list(score_corpus([candidate], [reference]).bleu.counts.matched) == expected.counts


@given(texts, texts, any_settings)
def test_a_long_reference_is_counted_another_way_with_the_same_result(candidate, reference, chosen):
    expected = score_pair(candidate, reference, chosen)
    with patch.object(counts, "LONGEST_MASKED", -1), patch.object(lcs, "LONGEST_MASKED", -1):
        assert score_pair(candidate, reference, chosen) == expected


def assert_rouge_agrees(candidate, references, stem=False):
    chosen = ScoreSettings(rouge_tokenize="ascii", references="best", stem=stem, rouge_orders=(1, 2, 5))
    expected = RougeScorer(NAMES, use_stemmer=stem).score_multi(references, candidate)
    for name, score in score_pair(candidate, references, chosen).rouge.items():
        assert (score.precision, score.recall, score.f) == pytest.approx(tuple(expected[name]), abs=1e-9), (
            name
        )


@settings(max_examples=80)
@given(texts, references, st.booleans())
def test_rouge(candidate, references, stem):
    assert_rouge_agrees(candidate, references, stem)


def test_rouge_when_columns_and_masks_must_be_recomputed(monkeypatch):
    monkeypatch.setattr(lcs, "_KEPT_COLUMNS", 4)
    monkeypatch.setattr(lcs, "_KEPT_MASKS", 2)
    monkeypatch.setattr(lcs, "LONGEST_MASKED", 0)
    generator = random.Random(1)
    for _ in range(100):
        candidate = "".join(generator.choices([*WORDS, "other "], k=60))
        reference = "".join(generator.choices(WORDS, k=60))
        assert_rouge_agrees(candidate, [reference])
        own, theirs = candidate.split(), reference.split()
        here, there = lcs.union_lcs_positions([own], [theirs])
        assert [own[index] for index in here] == [theirs[index] for index in there]
        assert len(set(here)) == len(set(there)) == lcs.lcs_length(own, theirs)
        assert (here, there) == (sorted(here), sorted(there))


@settings(max_examples=60)
@given(texts, references, any_settings, st.booleans())
def test_the_working_adds_up_to_the_score(candidate, references, chosen, plain):
    scores = score_pair(candidate, references, replace(chosen, plain_typography=plain))
    counts = scores.bleu.counts
    for order in (1, 2, 3, 4):
        matches = find_matches(scores, f"bleu{order}")
        marked = matches.matched[0]
        assert sum(row.matched for row in matches.rows) == len(marked) == counts.matched[order - 1]
        assert sum(row.matched + row.clipped for row in matches.rows) == counts.unclipped[order - 1]
    for name, score in scores.rouge.items():
        matches = find_matches(scores, name)
        assert sum(row.matched for row in matches.rows) == score.counts.matched[0]
        assert sum(map(len, matches.matched[1:])) == score.counts.matched[0]
        assert sum(row.matched + row.missed for row in matches.rows) == score.counts.reference_totals[0]
    for tokens in (bleu_tokens(candidate, scores.settings), rouge_tokens(candidate, scores.settings)):
        spans = tokens.spans()
        assert spans == sorted(spans)
        assert all(0 <= start < end <= len(candidate) for start, end in spans)
