"""Inputs on which well-known tools mislead. Each gets the right value, or advice that leads to it."""

import math

import pytest

from casescope.errors import InputError
from casescope.metrics.advice import advise, advise_on_sentences, why_zero
from casescope.metrics.corpus import score_corpus
from casescope.metrics.matches import find_matches
from casescope.metrics.pair import score_pair
from casescope.metrics.settings import ScoreSettings

CAT, FOUND = "the cat was under the bed", "the cat was found under the bed"
LONG = " ".join(f"w{index}" for index in range(1100))


@pytest.mark.parametrize(
    ("candidate", "references", "recall"),
    [
        ("双肺未见明显异常。", "双肺未见明显异常。", 1),
        ("CT显示肝脏正常。", "CT提示颅内大量出血。", 2 / 9),
        (".", "Wound is dry.", 0),
        ("no mass", "no mass no mass", 2 / 4),
        ("knee pain", ["knee", "knee pain on climbing stairs"], 3 / 6),
        (FOUND, CAT, 1),
        ("Give 0.5 mg at night.", "Give 5.0 mg at night.", 4 / 5),
        ("Fentanyl 25 µg given slowly.", "Fentanyl 25 g given slowly.", 4 / 5),
        ("Lymph node <5 mm in short axis.", "Lymph node >5 mm in short axis.", 7 / 8),
        ("Tumour is HER2-", "Tumour is HER2", 2 / 3),
        pytest.param(LONG, LONG, 1, id="long"),
    ],
)
def test_rouge_recall(candidate, references, recall):
    rouge = score_pair(candidate, references).rouge
    assert rouge["rouge1"].recall == rouge["rougeL"].recall == recall


@pytest.mark.parametrize(
    ("candidate", "references", "score"),
    [
        ("No acute fracture", "No acute fracture", 100),
        ("the scan shows a small cyst", "the scan shows a small cyst", 100),
        ("Metformin 500\xa0mg twice daily", "Metformin 500 mg twice daily", 100),
        ("wound clean dry and intact", ["wound clean dry and intact today", "wound clean dry and"], 100),
        (
            "start insulin now with food",
            ["start", "start insulin now with food please"],
            100 * math.exp(-0.2),
        ),
        (FOUND, CAT, pytest.approx(41.11, abs=0.005)),
    ],
)
def test_bleu(candidate, references, score):
    assert score_pair(candidate, references).bleu.score == (score if score == 100 else pytest.approx(score))


@pytest.mark.parametrize(
    ("candidate", "reference", "mention", "score"),
    [
        ("The patient’s pain is “better”.", 'The patient\'s pain is "better".', "Curly quotes", 100),
        ("Atrial ﬁbrillation with eﬀusion.", "Atrial fibrillation with effusion.", "Ligatures", 100),
        ("Me\u0301nie\u0300re disease today", "Ménière disease today", "accents", 100),
        ("Group is O-\nCrossmatch two units.", "Group is O- Crossmatch two units.", "end of a line", 100),
        ("おなかがいたいです", "おなかがすこしいたいです", "The char tokenizer", 53.57),
        ("双肺未见明显异常。", "双肺未见明显异常。", "The zh tokenizer", 100),
    ],
)
def test_advice_leads_to_the_right_bleu(candidate, reference, mention, score):
    (advice,) = advise(score_pair(candidate, reference))
    assert mention in advice.message
    assert advise(score_corpus([candidate], [reference])) == [advice]
    mended = score_pair(candidate, reference, ScoreSettings(**{advice.setting: advice.value}))
    assert round(mended.bleu.score, 2) == score
    assert advise(mended) == []


@pytest.mark.parametrize("text", ["It’s “ﬁne”… really", "Seen by Dr 李 in the clinic today"])
def test_no_advice_where_nothing_is_lost(text):
    assert advise(score_pair(text, text)) == []


def test_the_ascii_tokenizer_is_warned_of_when_it_drops_something():
    settings = ScoreSettings(rouge_tokenize="ascii")
    scores = score_pair("0.5 mg", "5.0 mg", settings)
    assert scores.rouge["rouge1"].f == 1
    assert [advice.value for advice in advise(scores)] == ["unicode"]
    assert advise(score_pair("X-ray is clear.", "It is clear.", settings)) == []


def test_lsum_offers_to_split_sentences():
    texts = "Lungs are clear. Heart is enlarged.", "Heart is enlarged. Lungs are clear."
    by_line, split = score_pair(*texts), score_pair(*texts, ScoreSettings(split_sentences=True))
    assert (by_line.rouge["rougeLsum"].f, split.rouge["rougeLsum"].f) == (0.5, 1)
    assert [advice.setting for advice in advise_on_sentences(by_line)] == ["split_sentences"]
    assert (
        advise_on_sentences(split) == advise_on_sentences(score_pair("One line.\nAnother.", "2.5 cm.")) == []
    )


@pytest.mark.parametrize(
    ("candidate", "reference", "for_bleu", "for_rouge"),
    [
        ("", "a", "The candidate is empty", "The candidate has no 4-gram"),
        ("a b c d", "\f", "The reference is empty", "The reference has no 4-gram"),
        ("a b c d", "e f g h", "No token matched", "No 4-gram matched"),
        (FOUND, CAT, "No 4-gram matched", "No 4-gram matched"),
        ("a b c", "a b c", "The candidate has no 4-gram", "The candidate has no 4-gram"),
        pytest.param("a a a a", "a " * 4000, "The candidate is far too short", "", id="underflow"),
        (CAT, CAT, "", ""),
    ],
)
def test_a_zero_says_why(candidate, reference, for_bleu, for_rouge):
    scores = score_pair(candidate, reference, ScoreSettings(smoothing="none", effective_order=False))
    assert why_zero(scores, "bleu") == for_bleu
    assert why_zero(scores, "rouge4") == for_rouge


def test_a_chrf_of_zero_says_why():
    reasons = [why_zero(score_pair(*texts), "chrf") for texts in (("", "a"), ("a", " "), ("a", "b"))]
    assert reasons == ["The candidate is empty", "The reference is empty", "No character matched"]


def test_the_clipping_example():
    scores = score_pair("the " * 7, ["the cat is on the mat", "there is a cat on the mat"])
    counts = scores.bleu.counts
    assert (counts.matched[0], counts.unclipped[0], counts.totals[0]) == (2, 7, 7)
    assert find_matches(scores, "bleu1").rows[:2] == [(("the",), 7, 2, 2, 5, 0), (("cat",), 0, 1, 0, 0, 1)]
    assert find_matches(scores, "rouge1").rows[0] == (("the",), 7, 3, 3, 5, 0)
    assert scores.rouge["rouge1"].precision == 3 / 14


@pytest.mark.parametrize(
    ("candidate", "message"),
    [("a " * 100_001, "100,001 words"), ("a" * 2_000_001, "characters"), ("痛" * 200_001, "200,001 tokens")],
    ids=["words", "characters", "tokens"],
)
def test_text_past_a_limit_is_refused(candidate, message):
    with pytest.raises(InputError, match=f"The candidate has .*{message}"):
        score_pair(candidate, "a")


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="at least one reference"):
        score_pair("a", [])
    with pytest.raises(InputError, match="13a, intl, zh, char"):
        ScoreSettings(bleu_tokenize="mecab")
    with pytest.raises(InputError, match="from 1 to 100"):
        ScoreSettings(rouge_orders=(0,))
