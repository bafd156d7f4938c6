import re

import numpy as np
import pytest
from pypdf import PdfReader

from casescope.cases import Report
from casescope.exports import pdf as pdf_export
from casescope.exports.pdf import write_case_pdf
from casescope.results import Phrase, WordEvidence, WordScores
from casescope.workspace.reports import paste_report


def text_of(path):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())


def fills_of(path):
    """The colours of the first page's filled rectangles."""
    content = PdfReader(path).pages[0].get_contents().get_data().decode("latin-1")
    return [
        tuple(map(float, each.split())) for each in re.findall(r"([\d. ]+) rg\s+n [-\d. ]+ re f", content)
    ]


def write_text(review, tmp_path, text):
    index, _ = paste_report(review, "<b>x", Report("", text))
    no_evidence, *notices = write_case_pdf(review, index, tmp_path / "out.pdf", None)
    assert "none are shaded" in no_evidence
    return text_of(tmp_path / "out.pdf"), notices


def test_it_holds_the_codes_the_decision_and_the_shaded_words(review, tmp_path):
    review.correct(4, "histology", "8520")
    review.comment(4, "Seen twice.")
    review.accept(4)
    spans = np.array([[0, 5], [6, 10], [12, 17]])
    words = WordScores(spans, np.array([0.01, 2.0, -1.0]), np.zeros(3, dtype=bool), unread_from=18)
    evidence = WordEvidence("site", "C34", (words,), (Phrase(0, 0, 10, 2.01),))
    assert write_case_pdf(review, 4, tmp_path / "out.pdf", evidence) == []
    text = text_of(tmp_path / "out.pdf")
    for expected in (
        "Corrected; signed off by ada",
        "Site C34 Lung 98.0% C34 Lung",
        "Histology none (abstained) 8520 Lobular carcinoma",
        "Seen twice.",
        "Evidence for Site: C34 Lung",
        "+2.01 “Right lung” (report 1)",
        "did not read the end",
        "Right lung, upper lobe: Adenocarcinoma.",
    ):
        assert expected in text
    legend_for, _, _, _, lung, upper = fills_of(tmp_path / "out.pdf")
    assert lung == legend_for
    assert upper[0] > upper[2], "evidence against is orange"


def test_markup_in_a_report_stays_text(review, tmp_path):
    text, _ = write_text(review, tmp_path, 'ER <1% & PR >90% <img src="x"/>\r\n\r\nnext')
    assert 'ER <1% & PR >90% <img src="x"/> next' in text
    assert "Case <b>x" in text


def test_every_word_of_a_very_long_line_is_printed(review, tmp_path):
    text, _ = write_text(review, tmp_path, " ".join(f"w{number}" for number in range(3_000)))
    assert re.findall(r"\bw(\d+)", text) == [str(number) for number in range(3_000)]


def test_other_scripts_are_drawn_where_a_font_is_installed(review, tmp_path):
    if not all(map(pdf_export._find_font, "рак乳א")):
        pytest.skip("needs fonts for Cyrillic, Chinese and Hebrew")
    text, notices = write_text(review, tmp_path, "рак 乳腺癌\nא")
    assert "рак 乳腺癌" in text
    assert [notice[:13] for notice in notices] == ["Right-to-left"]


def test_a_character_without_a_font_does_not_vanish(review, tmp_path, monkeypatch):
    (tmp_path / "broken.ttf").write_bytes(b"not a font")
    monkeypatch.setattr(pdf_export, "_installed", lambda: [tmp_path / "broken.ttf"])
    text, [notice] = write_text(review, tmp_path, "café 乳\0")
    assert "café [U+4E73][U+0000]" in text
    assert notice in text
