import pytest

from casescope.metrics.bleu import bleu_tokens
from casescope.metrics.rouge import rouge_tokens
from casescope.metrics.settings import ScoreSettings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.5 mg, .5 mg; 2.5cm", "0.5 mg .5 mg 2.5 cm"),
        ("T-score −2.6 on 2021-03-09", "t score -2.6 on 2021 03 09"),
        ("<5 ≥55% 12 ± 3", "< 5 ≥ 55 % 12 ± 3"),
        ("10⁹/L 1½ 25 µg", "10 ⁹ l 1 ½ 25 μg"),
        ("ER+/PR-/HER2-.", "er + pr- her2-"),
        ("HER2– and HER2− and HER-2-", "her2- and her2- and her 2-"),
        ("HER2 (-), ER (+)", "her2 - er +"),
        ("HER2-positive - see note--later, 0.2-.5", "her2 positive see note later 0.2 .5"),
        ("group O-\nCrossmatch; hyper-\ntension", "group o- crossmatch hyper tension"),
        ("ﬁbril\xadlation Größe Me\u0301nie\u0300re", "fibrillation grösse ménière"),
        ("CT显示ｶﾞｰｾﾞ", "ct 显 示 ガ ー ゼ"),
    ],
)
def test_the_unicode_tokenizer_keeps_what_matters_clinically(text, expected):
    assert rouge_tokens(text, ScoreSettings()).words == expected.split()


def typed(text, tokens):
    return [text[start:end] for start, end in tokens.spans()]


def test_rouge_spans_point_at_what_was_typed():
    text = "🙂 İki ﬁb\xadrous Me\u0301 masses"
    tokens = rouge_tokens(text, ScoreSettings(stem=True))
    assert tokens.words[-1] == "mass"
    assert typed(text, tokens) == ["İki", "ﬁb\xadrous", "Me\u0301", "masses"]


def test_bleu_spans_point_at_what_was_typed():
    text = "İ <skipped> hyper-\ntension &amp;lt;5 “ﬂat”…"
    tokens = bleu_tokens(text, ScoreSettings(lowercase=True, plain_typography=True))
    assert tokens.words == ["i̇", "hypertension", "<", "5", '"', "flat", '"', ".", ".", "."]
    assert typed(text, tokens) == ["İ", "hyper-\ntension", "&amp;lt;", "5", "“", "ﬂat", "”", "…", "…", "…"]


def test_sentences_end_at_line_feeds_unless_asked():
    text = "A 2.5 cm mass. No nodes!\n\nClear\u2029痛。痛"
    assert list(map(len, rouge_tokens(text, ScoreSettings()).sentences)) == [6, 3]
    assert list(map(len, rouge_tokens(text, ScoreSettings(split_sentences=True)).sentences)) == [
        4,
        2,
        1,
        1,
        1,
    ]
