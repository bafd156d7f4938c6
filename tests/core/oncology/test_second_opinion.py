import numpy as np
import pytest

from casescope.cases import Report, StoredTokens
from casescope.errors import InputError
from casescope.oncology.codes import CodeBook
from casescope.oncology.second_opinion import SecondReader, default_reader
from casescope.results import NOT_REPORTABLE, Answer
from tests.builders import case_of


def opinions(*texts, reader=None, flag="", **labels):
    answers = {task: Answer(label, 0.99, flag) for task, label in labels.items()}
    return (reader or default_reader()).opinions(case_of(*texts).reports, [answers] * len(texts))[-1]


def test_it_names_the_code_and_leads_to_the_words():
    text = "Lung, biopsy:\nSMALL CELL\ncarcinoma."
    [opinion] = opinions(text, "Addendum: TTF-1 is positive.", histology="8070")
    assert str(opinion) == "The text says small cell carcinoma, 8041."
    assert (opinion.report, text[opinion.start : opinion.end]) == (0, "SMALL CELL\ncarcinoma")


@pytest.mark.parametrize(
    ("text", "answer", "said"),
    [
        ("Fibroadenoma.", "8500", ["9010"]),
        ("Meningioma, grade 1.", "9440", ["9530"]),
        ("Chromophobe renal cell carcinoma", "8310", ["8317"]),
        ("Mucinous adenocarcinoma", "8140/3", ["8480"]),
        ("Adenocarcinoma", "8480", []),
        ("Negative for small cell carcinoma.", "8070", []),
        ("Rule out small cell carcinoma.", "8070", []),
        ("History of small cell carcinoma.", "8070", []),
        ("Non-small cell carcinoma", "8070", []),
        ("Invasive mammary carcinoma. Fibroadenoma. Lobular carcinoma in situ.", "8500", []),
        ("Squamous cell carcinoma and small cell carcinoma", "8070", []),
        ("Small cell carcinoma", "not a code", []),
    ],
)
def test_histology(text, answer, said):
    assert [each.label for each in opinions(text, histology=answer)] == said


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("small cell carcinoma", ["small cell carcinoma"]),
        ("mycosis fungoides", ["mycosis fungoides"]),
        ("negative for " + "dysplasia or " * 8 + "small cell carcinoma", []),
        ("small cell carcinoma is not identified", []),
        ("non small cell carcinoma", []),
    ],
)
def test_a_data_folders_bare_words_are_read_around_each_name(words, said):
    text = "the tissue is tan " * 40 + words + " the tissue is tan" * 40
    report = Report("1", text, tokens=StoredTokens(np.ones(3, int), "", text_is_decoded=True))
    [found] = default_reader().opinions([report], [{"histology": Answer("8070", 0.99)}])
    assert [text[each.start : each.end] for each in found] == said


def test_the_latest_report_that_names_a_cancer_decides():
    assert not opinions("Adenocarcinoma", "Amended: small cell carcinoma", "Lipoma", histology="8041")
    assert opinions("Small cell carcinoma", "Amended: adenocarcinoma", histology="8041")[0].report == 1


def test_a_case_cleared_as_benign_is_questioned_only_for_a_cancer():
    assert not opinions("Lipoma", histology="8211", flag=NOT_REPORTABLE)
    assert opinions("Liposarcoma", histology="8211", flag=NOT_REPORTABLE)


@pytest.mark.parametrize("answer", ["C50.9", "C509"])
def test_a_subsite_counts_only_for_the_specimen_with_the_tumour(answer):
    benign, cancer = (
        "Breast, lower inner quadrant, biopsy: cyst.",
        "Breast, upper outer quadrant, biopsy: carcinoma",
    )
    [opinion] = opinions(f"{benign}\n{cancer}", subsite=answer)
    assert str(opinion) == "The text says upper-outer quadrant of breast, C50.4."
    assert not opinions(cancer, subsite="C50.4")


def test_a_loaded_list_adds_its_synonyms(tmp_path):
    (tmp_path / "morphology-terms.csv").write_text("code,behavior,term\n8960,3,Wilms tumor\n")
    assert not opinions("Wilms tumour", histology="8310")
    [opinion] = opinions("Wilms tumour", histology="8310", reader=SecondReader(CodeBook.load(tmp_path)))
    assert opinion.label == "8960"
    (tmp_path / "morphology-terms.csv").write_text("code,term\nWilms tumor,8960\n")
    with pytest.raises(InputError, match="Line 2"):
        CodeBook.load(tmp_path)
