"""Against values that sacrebleu and rouge-score gave, and against published ones."""

import json
from dataclasses import replace

import pytest

from casescope.metrics.bleu import bleu_tokens
from casescope.metrics.corpus import score_corpus
from casescope.metrics.pair import score_pair
from casescope.metrics.rouge import rouge_tokens
from casescope.metrics.settings import ScoreSettings
from casescope.metrics.sources import Sources, score_files

ROUGE_MODES = {
    "no_stem": ScoreSettings(rouge_tokenize="ascii", references="best"),
    "stem": ScoreSettings(rouge_tokenize="ascii", references="best", stem=True),
    "unicode": ScoreSettings(references="best"),
}
# The golden `unicode` values drop the sign of HER2-, O- and Rh-, which CaseScope keeps.
SIGNED_ROWS = {"v025", "v082", "v083"}


def close(value):
    return pytest.approx(value, abs=1e-9, rel=0)


@pytest.fixture(scope="module")
def rows(shared):
    with (shared / "metrics/vectors.jsonl").open(encoding="utf-8") as lines:
        return {row["id"]: row for row in map(json.loads, lines)}


def bleu_settings(expected):
    given = expected["settings"]
    return ScoreSettings(
        bleu_tokenize=given["tokenize"],
        lowercase=given["lowercase"],
        smoothing=given["smooth_method"],
        effective_order=given["effective_order"],
    )


def assert_bleu(bleu, expected):
    counts = bleu.counts
    assert (list(counts.matched), list(counts.totals)) == (expected["counts"], expected["totals"])
    assert (counts.totals[0], counts.reference_totals[0]) == (expected["sys_len"], expected["ref_len"])
    assert (bleu.score, bleu.brevity_penalty) == close((expected["score"], expected["bp"]))


def assert_rouge(rouge, expected):
    for name, want in expected.items():
        score = rouge[name]
        assert (score.precision, score.recall, score.f) == close((want["p"], want["r"], want["f"])), name


def test_every_row(rows):
    assert len(rows) == 200
    for row in rows.values():
        texts, expected = (row["candidate"], row["references"]), row["expected"]
        skipped = "unicode" if row["id"] in SIGNED_ROWS else None
        for want in expected["bleu"].values():
            assert_bleu(score_pair(*texts, bleu_settings(want)).bleu, want)
        for mode in ROUGE_MODES.keys() - {skipped}:
            assert_rouge(score_pair(*texts, ROUGE_MODES[mode]).rouge, expected["rouge_score"][mode])
        for mode in {"ascii", "unicode"} - {skipped}:
            pooled = score_pair(*texts, ScoreSettings(rouge_tokenize=mode)).rouge
            for name, want in expected["lin2004"][mode].items():
                counts = pooled[name].counts
                assert (*counts.matched, *counts.reference_totals) == (want["match"], want["total"])


def test_tokens_and_spans_differ_only_by_a_trailing_sign(rows):
    signed = set()
    for row in rows.values():
        texts, expected = [row["candidate"], *row["references"]], row["expected"]["tokens"]
        assert [bleu_tokens(text, ScoreSettings()).words for text in texts] == expected["13a"]
        for text, want in zip(texts, expected["unicode"], strict=True):
            tokens = rouge_tokens(text, ScoreSettings())
            found = zip(tokens.words, tokens.spans(), strict=True)
            unsigned = [
                [word.removesuffix("-"), start, end - word.endswith("-")] for word, (start, end) in found
            ]
            assert unsigned == want, row["id"]
            if any(word.endswith("-") for word in tokens.words):
                signed.add(row["id"])
    assert signed == SIGNED_ROWS


def test_corpus_blocks(shared, rows):
    for block in json.loads((shared / "metrics/vectors.corpus.json").read_text()):
        candidates = [rows[key]["candidate"] for key in block["ids"]]
        references = [rows[key]["references"] for key in block["ids"]]
        for want in block["bleu"].values():
            settings = replace(bleu_settings(want), effective_order=None)
            assert_bleu(score_corpus(candidates, references, settings).bleu, want)
        for mode, want in block["rouge_score_mean"].items():
            if mode == "unicode" and SIGNED_ROWS & set(block["ids"]):
                continue
            scores = score_corpus(candidates, references, ROUGE_MODES[mode])
            assert_rouge(scores.rouge, want)
            assert_bleu(scores.bleu, block["bleu"]["13a"])
            mean = sum(segment.bleu.score for segment in scores.segments) / len(candidates)
            assert mean == close(block["mean_sentence_bleu_13a"])


@pytest.mark.parametrize(
    ("pair", "system", "tokenizer", "published"),
    [
        ("de-en", "Lan-Bridge", "13a", {"A": 33.4488, "B": 36.9706, "AB": 50.1395}),
        ("de-en", "LT22", "13a", {"A": 26.0071, "B": 30.9259, "AB": 40.3486}),
        ("en-zh", "Lan-Bridge", "zh", {"A": 48.2704, "B": 56.0020, "AB": 66.5467}),
    ],
)
def test_published_wmt22_scores(shared, pair, system, tokenizer, published):
    def file(name):
        return shared / f"metrics/wmt22/generaltest2022.{pair}.{name}.{pair[-2:]}"

    for letters, expected in published.items():
        sources = Sources(file(f"hyp.{system}"), tuple(file(f"ref.{letter}") for letter in letters))
        scores, _ = score_files(sources, settings=ScoreSettings(bleu_tokenize=tokenizer))
        assert round(scores.bleu.score, 4) == expected
