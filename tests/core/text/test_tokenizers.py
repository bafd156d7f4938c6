import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casescope.cases import Report, StoredTokens
from casescope.errors import InputError, ModelError
from casescope.readers.fresco_folder import read_vocabulary
from casescope.text import bardi
from casescope.text.bardi import BardiSplitter
from casescope.text.tokenizer import Tokenizer, splitter_from_settings
from casescope.text.vocabulary import Vocabulary
from casescope.text.words import StandInSplitter, WordSplitter


def pieces(splitter, text):
    words, spans = splitter.words_and_spans(text)
    return [(word, text[start:end]) for word, (start, end) in zip(words, spans, strict=True)]


def test_words_keep_their_characters_through_line_ends_emoji_cjk_and_normalisation():
    assert pieces(WordSplitter(), "😀 Left\r\nﬁbro\u00adsis 肺癌 Me\u0301nière G3") == [
        ("left", "Left"),
        ("fibrosis", "ﬁbro\u00adsis"),
        ("肺", "肺"),
        ("癌", "癌"),
        ("meniere", "Me\u0301nière"),
        ("g", "G"),
        ("3", "3"),
    ]


def test_stamps_and_barcodes_become_placeholders():
    barcode = "-".join(["TCGA", "ZZ", "A1B2", "01A"])
    assert WordSplitter().words(f"{barcode} M-8500/3 C50.9 12 nodes") == [
        "<code>",
        "m",
        "<number>",
        "<code>",
        "12",
        "nodes",
    ]


@given(st.text(alphabet=st.one_of(st.sampled_from("tcgaTCGA-c50.9/83 :%\n"), st.characters())))
def test_the_quick_split_equals_the_one_with_spans(text):
    for splitter in (WordSplitter(), StandInSplitter()):
        assert splitter.words(text) == splitter.words_and_spans(text)[0]


def test_a_vocabulary_counts_documents_not_occurrences():
    vocabulary = Vocabulary.from_documents([["a", "a", "a", "b"], ["b", "c"], ["c", "b"]], 2, 10)
    assert vocabulary.words == ("<pad>", "b", "c", "<unk>")
    assert vocabulary.ids(["c", "a", "<pad>"]).tolist() == [2, 3, 3]


def test_rules_are_replayed_with_rusts_syntax_and_keep_spans():
    rules = [[r"(\d+)(cm)|(never)", "$1 ${2}$3$9"], [r"\s[\d[x]]{5}", " SIZE"], ["usd", "$$"]]
    splitter = splitter_from_settings(BardiSplitter(rules, True, " ").settings())
    assert pieces(splitter, "İt is 3CM by 1x2x3 usd") == [
        ("i̇t", "İt"),
        ("is", "is"),
        ("3", "3"),
        ("cm", "CM"),
        ("by", "by"),
        ("SIZE", "1x2x3"),
        ("$", "usd"),
    ]


def test_runaway_and_broken_rules_are_stopped(monkeypatch):
    monkeypatch.setattr(bardi, "TIME_LIMIT", 0.05)
    with pytest.raises(InputError, match="were stopped"):
        BardiSplitter([["(a|aa)+$", ""]], False, " ").words("a" * 80 + "b")
    with pytest.raises(InputError, match="times longer"):
        BardiSplitter([["a", "aaaa"]] * 20, False, " ").words("a")
    with pytest.raises(ModelError, match="rule 1"):
        BardiSplitter([["(", ""]], False, " ")
    assert BardiSplitter.from_metadata({"steps": {}}) is None


def test_all_of_bardis_own_pairs_match(shared):
    folder = shared / "fresco/main-hisan/data"
    splitter = BardiSplitter.from_metadata(json.loads((folder / "metadata.json").read_bytes()))
    vocabulary = read_vocabulary(folder)
    pairs = json.loads((shared / "fresco/bardi-tokens.json").read_bytes())["pairs"]
    assert len(pairs) == 40
    for pair in pairs:
        words = splitter.words(pair["text"])
        assert words == pair["tokens"]
        assert vocabulary.ids(words).tolist() == [each for each in pair["ids"] if each is not None]


class TestStoredIds:
    vocabulary = Vocabulary(("<pad>", "left", "lung", "<unk>"), 3)
    tokenizer = Tokenizer(StandInSplitter(), vocabulary, 4)

    def report(self, text, ids, vocabulary=vocabulary.fingerprint, decoded=False):
        return Report("r", text, tokens=StoredTokens(np.array(ids), vocabulary, decoded))

    def test_win_over_the_text_and_are_found_in_it(self):
        ids, spans = self.tokenizer.ids_and_spans(self.report("Left, LUNG", [1, 3, 2]))
        assert (ids.tolist(), spans.tolist()) == ([1, 3, 2], [[0, 4], [0, 0], [6, 10]])

    def test_map_to_decoded_words(self):
        _, spans = self.tokenizer.ids_and_spans(self.report("<unk> lung", [3, 2], decoded=True))
        assert spans.tolist() == [[0, 5], [6, 10]]

    def test_of_another_vocabulary_give_way_to_kept_text_or_are_refused(self):
        assert self.tokenizer.ids(self.report("lung left", [9], "other")).tolist() == [2, 1]
        with pytest.raises(InputError, match="another vocabulary"):
            self.tokenizer.ids(self.report("lung", [9], "other", decoded=True))

    def test_are_all_that_a_model_without_words_can_read(self):
        wordless = Tokenizer(StandInSplitter(), None, 4)
        assert wordless.ids(self.report("1 2", [1, 2], "", decoded=True)).tolist() == [1, 2]
        with pytest.raises(InputError, match="outside the model's 4 words"):
            wordless.ids(self.report("4", [4], "", decoded=True))
        with pytest.raises(InputError, match="no vocabulary"):
            wordless.ids(Report("r", "lung"))
