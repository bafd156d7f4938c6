import csv
import io
import re
from contextlib import closing
from dataclasses import replace

import pytest
from pypdf import PdfReader

from tests.core.workspace import samples


@pytest.fixture
def review(tmp_path, monkeypatch):
    """Stays open for writing, as it would in a window."""
    monkeypatch.chdir(tmp_path)
    with closing(samples.coded_review(tmp_path / "work.casescope")) as review:
        review.correct(0, "subsite", "C50.4")
        review.accept(0)
        review.flag(1)
        yield review


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_cases_go_to_stdout_with_names_from_the_code_lists(cli, review, data):
    status, out, err = cli("export", review.path, "--codes", data / "workspace" / "codes")
    first, second, *others = rows(out)
    assert (status, err, len(others), second["state"]) == (0, "", 10, "flagged")
    assert (first["subsite_final"], first["subsite_name"]) == ("C50.4", "Upper-outer quadrant of breast")


def test_one_cases_history(cli, review, tmp_path):
    assert cli("export", review.path, "--history", "--case", "2", "-o", "log.csv") == (0, "", "")
    [event] = rows((tmp_path / "log.csv").read_text())
    assert (event["case_id"], event["action"], event["new"]) == ("2", "flag", "flagged")
    assert len(rows(cli("export", review.path, "--history")[1])) == len(review.history())


def test_what_naaccr_leaves_out_goes_to_stderr(cli, review, tmp_path):
    review.close()
    status, out, err = cli("export", review.path, "-o", "out.XML")
    assert (status, out) == (0, "")
    assert "Left out as flagged: 1 case (2)." in err
    assert '<Item naaccrId="primarySite">C504</Item>' in (tmp_path / "out.XML").read_text()


def test_an_export_that_cannot_be_recorded_is_refused(cli, review):
    status, _, err = cli("export", review.path, "--changed", "-o", "out.xml")
    assert (status, "could not be recorded" in err) == (2, True)
    review.close()
    assert cli("export", review.path, "--changed", "-o", "out.xml")[0] == 0
    status, _, err = cli("export", review.path, "--changed", "-o", "out.xml")
    assert (status, "no signed-off case is new or changed" in err) == (2, True)


def test_a_summary_quotes_the_reports_on_one_page(cli, review, tmp_path):
    text = "Received in formalin. Sigmoid colon, resection:\nInvasive adenocarcinoma.\nStaging: pT3 pN1."
    (tmp_path / "in.csv").write_text(f'case_id,text\n7,"{text}"\n')
    assert cli("add", "own.casescope", "in.csv")[0] == 0
    status, out, _ = cli("export", "own.casescope", "--summary")
    assert (status, out.splitlines()[:2]) == (0, ["Case 7", "Adenocarcinoma of the sigmoid colon"])
    assert re.search(r"Histology: .*\n +“Invasive adenocarcinoma.”", out)
    assert cli("export", "own.casescope", "--summary", "-o", "out.pdf")[0] == 0
    [page] = PdfReader(tmp_path / "out.pdf").pages
    assert "“pT3”" in page.extract_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o out.txt", "End it in .csv, .xlsx or .xml"),
        ("-o work.casescope", "also an input"),
        ("-o absent/out.xlsx", "Cannot write"),
        ("-o out.pdf --history", "End the name in .csv or .xlsx"),
        ("-o out.csv --case 1", "--case with a .pdf"),
        ("-o out.csv --changed", "--changed goes with"),
        ("-o out.csv --summary --case 1", "--summary writes"),
        ("-o out.pdf", "such as --case 1"),
        ("-o out.pdf --case 99", "no case with the id '99'"),
        ("-o out.pdf --case 1 --task stage", "no task 'stage'"),
        ("-o out.pdf --case 1 --model moved", "no model at moved"),
    ],
)
def test_refusals(cli, review, tmp_path, arguments, message):
    status, out, err = cli("export", review.path, *arguments.split())
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [review.path])
    assert message in err


def test_a_pdf_needs_no_model_that_reads_no_words(cli, review, tmp_path):
    review.set_model(replace(samples.MODEL, encoder=None))
    status, _, err = cli("export", review.path, "--case", "1", "-o", "out.pdf")
    assert (status, "none are shaded" in err) == (0, True)
    assert "C50.4" in PdfReader(tmp_path / "out.pdf").pages[0].extract_text()


def test_a_pdf_takes_its_evidence_from_the_workspaces_own_model(cli, review, shared, tmp_path):
    model = shared / "fresco" / "v024-cnn"
    (tmp_path / "in.csv").write_text("case_id,text\n7,Left breast: invasive ductal carcinoma.\n")
    assert cli("predict", "in.csv", "--model", model, "-o", "own.casescope")[0] == 0
    assert cli("export", "own.casescope", "--task", "histology", "-o", "out.pdf")[0] == 0
    assert "Evidence for Histology: 8500" in PdfReader(tmp_path / "out.pdf").pages[0].extract_text()
    status, _, err = cli("export", review.path, "--case", "1", "--model", model, "-o", "other.pdf")
    assert (status, "not the model that made these codes" in err) == (2, True)
