from contextlib import closing

from pypdf import PdfReader

from casescope import load_model
from casescope.cases import Case, Cohort, Report
from casescope.exports.case_summary import one_page
from casescope.exports.pdf import write_summary_pdf
from tests.core.workspace import samples


def review_of(path, *reports):
    return closing(samples.coded_review(path, Cohort("in", (Case("1", reports),))))


def test_it_quotes_the_standing_findings_and_facts_and_nothing_else(path):
    biopsy = Report(
        "a",
        "History: bladder cancer.\nDiagnosis: Prostate, biopsy: Adenocarcinoma, Gleason 3+3.",
        "2024-01-02",
    )
    resection = Report(
        "b", "Prostatectomy: Acinar adenocarcinoma. Gleason 4+3. pT3a.\nComment: Gleason 5+5 is worst."
    )
    with review_of(path, biopsy, resection) as review:
        prediction = load_model(device="cpu").predict(review.cases[0])
        review.enter(0, {"site": "C61", "subsite": "C61.9", "histology": "8140", "behavior": "3"})
        page = one_page(review, 0, prediction.tumours)
    lines = {each.title: each[1:] for each in page.findings}
    assert page.standing.startswith("Not signed off")
    assert lines["Histology"] == (
        "Adenocarcinoma (8140/3)",
        "reviewer",
        "“Acinar adenocarcinoma” (report 2)",
    )
    assert lines["Gleason"] == ("4+3", "stated", "“Gleason 4+3” (report 2)")
    assert [each.report for each in page.timeline] == ["1. Prostate biopsy", "2. Prostatectomy"]
    assert not any(words in page.as_text() for words in ("5+5", "bladder"))


def test_a_long_case_fits_one_page(path, tmp_path):
    text = "ductal <b> " + "word " * 1000
    with review_of(path, *(Report(str(n), text, title="W" * 500) for n in range(40))) as review:
        write_summary_pdf(review, one_page(review, 0), tmp_path / "out.pdf")
    [printed] = PdfReader(tmp_path / "out.pdf").pages
    shown = " ".join(printed.extract_text().split())
    assert all(words in shown for words in ("29 more reports", "ductal <b>", "40."))
