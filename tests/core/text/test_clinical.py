import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from casescope.text.clinical import _TOKEN, ClinicalSplitter, _normalise, plain_tokens, token_spans
from casescope.text.rare_words import GuessingVocabulary
from casescope.text.vocabulary import Vocabulary

SPLITTER = ClinicalSplitter()


def marked(text, mark):
    return " ".join(word[3:] for word in SPLITTER.words(text) if word.startswith(mark))


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("Adenoma. Negative for dysplasia, lymphoma or carcinoma. Polyp", "dysplasia lymphoma or carcinoma"),
        ("No necrosis, invasive ductal carcinoma", "necrosis"),
        ("No atypia but carcinoma is present", "atypia"),
        ("NEGATIVE FOR\nCARCINOMA\nMELANOMA", "carcinoma"),
        ("Carcinoma; perineural invasion: not identified", "perineural invasion :"),
        ("Lymphoma cannot be excluded", "lymphoma cannot be"),
        ("Polyp. Dysplasia, sarcoma and carcinoma are not seen", "dysplasia sarcoma and carcinoma are"),
        ("Necrosis: no. Sarcoma", "necrosis"),
        ("Breast: no tumor", "tumor"),
        ("Carcinoma of no special type", ""),
        ("Carcinoma, not otherwise specified", ""),
        ("Suspicious for carcinoma", ""),
        ("Changed from melanoma to nevus", "melanoma"),
        ("Mass, ?sarcoma", "sarcoma"),
    ],
)
def test_negation(text, negated):
    assert marked(text, "no:") == negated


@pytest.mark.parametrize(
    ("text", "history"),
    [
        ("History of melanoma. Colon: adenoma.", "melanoma"),
        ("CLINICAL HISTORY: Lung cancer. Cough.\nDIAGNOSIS: Pneumonia", "lung cancer cough"),
        ("History: mass. Breast, biopsy: carcinoma", "mass"),
        ("History: mass. Invasive carcinoma. Margins clear.", "mass"),
        ("PRE-OP DX: CARCINOMA\nFINAL DX: ABSCESS", "carcinoma"),
        ("Diagnosis: Radial scar. Comment: Tubular carcinoma looks alike.", "tubular carcinoma"),
        ("Diagnosis: See comment. Comment: Tubular carcinoma.", ""),
        ("Diagnosis: Invasive tumor. Comment: Tubular carcinoma.", ""),
    ],
)
def test_history_and_discussion(text, history):
    assert marked(text, "hx:") == history


def test_only_the_specimen_with_the_tumour_is_marked():
    text = "A. Left breast, biopsy: Cyst. No carcinoma.\nB. Right breast, core biopsy: Lobular carcinoma."
    assert marked(text, "at:") == "right breast core biopsy"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pT2aN0M0 ypT3 pN 1 pNO", ["pt2", "n0", "m0", "pt3", "pn1", "pn0"]),
        ("2.0 cm, 21 mm, 1 x 12.5 x 3cm", ["<to 2 cm>", "<to 3 cm>", "<larger>"]),
        ("(3/12) 2 of 3, stage IIIA", ["<3 of many>", "<2 of 3>", "stage", "iii"]),
        ("Oesophagus naevus tumour non-small", ["esophagus", "nevus", "tumor", "nonsmall"]),
        ("C50.9 8500/3 S24 AB123456 19700101 CD20", [*["<code>"] * 2, *["<number>"] * 3, "cd20"]),
    ],
)
def test_words(text, words):
    assert SPLITTER.words(text) == words


@given(
    st.text()
    | st.text("no ft.:,?\n-1/c", max_size=30)
    | st.lists(
        st.sampled_from(["history", ":", "no", "?", "of", "carcinoma", "\n", "not seen", "left", "diagnosis"])
    ).map(" ".join)
)
def test_every_word_has_its_span(text):
    words, spans = SPLITTER.words_and_spans(text)
    assert words == SPLITTER.words(text)
    assert spans.shape == (len(words), 2)
    assert spans.ravel().tolist() == sorted(spans.ravel().tolist())


@pytest.mark.parametrize(
    ("word", "read_as"),
    [
        ("carcinmoa", "carcinoma"),
        ("no:carcinma", "no:carcinoma"),
        ("at:carcinoma", "carcinoma"),
        ("myxoliposarcoma", "~sarcoma"),
        ("no:melanoma", "no:~melanoma"),
        ("no:typical", "no:<unk>"),
        ("atypical", "<unk>"),
    ],
)
def test_a_word_that_the_vocabulary_lacks(word, read_as):
    known = ("<pad>", "carcinoma", "no:carcinoma", "melanoma", "typical", "<unk>")
    vocabulary = GuessingVocabulary.around(Vocabulary(known, len(known) - 1))
    assert vocabulary.words[vocabulary.ids([word])[0]] == read_as


AROUND_SPACES = ["tcga", "ab", "1234", "8500", "cm", "of", "out", "non", "pT", *"-2x/.aÉ\n\t\0", *" " * 9]


@given(st.lists(st.sampled_from(AROUND_SPACES), max_size=40).map("".join))
@example("TCGA - AB 1234, pT 2 pN 0: 2.5 x 1 X 3 cm, 4 mm; 2 of 5, 1 OUT OF 12, 3 / 4, 8500 / 3")
@example("non small\n  wrapped\n \n  New - a-b tcga\0ab 1234")
def test_cutting_a_text_at_its_spaces_changes_no_token(text):
    whole = list(_TOKEN.finditer(text))
    assert plain_tokens(text) == [_normalise(match[0]) for match in whole]
    assert token_spans(text).tolist() == [list(match.span()) for match in whole]
