import csv
import io
from itertools import product

import pytest

from casescope.summaries.file import load_summarizer
from casescope_resources import SAMPLE_CASES


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "reports.csv"
    rows = [
        f"P{copy}{side}{organ},Specimen: {side} {organ}.,{organ} carcinoma on the {side}"
        for copy, side, organ in product(range(8), ("left", "right"), ("breast", "lung"))
    ]
    path.write_text("\n".join(["case_id,text,dx line", *rows, "P9,Specimen: lung.,"]))
    return path


def test_each_report_gets_a_row(cli, data, tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("case_id,report_id,text\n=A,r1,Specimen: left lung. Tumor present.\n=A,r2,zebra\n")
    status, out, err = cli("summarize", path, "--model", data / "summarizer-v1.safetensors")
    header, first, second = csv.reader(io.StringIO(out))
    assert (status, header) == (0, ["case_id", "report_id", "summary", "perplexity"])
    assert first[:3] == ["'=A", "r1", "carcinoma of the left lung"]
    assert 1 <= float(first[3]) < 1.1
    assert second == ["'=A", "r2", "", ""]
    assert "1 of 2 reports: The report has no word" in err


def test_the_default_summarizer_says_what_its_drafts_are(cli, tmp_path):
    status, out, err = cli("summarize", SAMPLE_CASES, "-o", tmp_path / "out.csv", "--beams", 2)
    assert (status, out) == (0, "")
    assert "lobular carcinoma of the left breast" in (tmp_path / "out.csv").read_text()
    assert "machine-written" in err
    assert "not free summarizing" in err


def test_refusals_leave_the_input_alone(cli, table):
    before = table.read_bytes()
    for flags, cause in (
        (("--beams", 0), "--beams"),
        (("-o", table), "also an input"),
        (("--model", table), "not a CaseScope summarizer"),
    ):
        status, out, err = cli("summarize", table, *flags)
        assert (status, out) == (2, "")
        assert cause in err
    assert table.read_bytes() == before


def test_a_summarizer_is_trained_from_any_table(cli, table, tmp_path):
    output = tmp_path / "mine.safetensors"
    flags = ("--summary-column", "dx line", "--summary-line-words", 2, "--summary-note", "A trial.")
    status, _, err = cli("train", "--summarizer", table, "-o", output, "--epochs", 30, *flags)
    assert status == 0
    for fact in ("on 29 reports", "or of a summary: 1.", "cut to 2 words", "validation perplexity"):
        assert fact in err
    summarizer = load_summarizer(output)
    assert summarizer.card.note == "A trial."
    assert summarizer.summarize("Specimen: left lung.").lines[0].text == "lung carcinoma"


def test_training_is_refused_before_it_starts(cli, table, tmp_path):
    for flags, cause in (
        (("-o", tmp_path / "s.safetensors"), "column 'summary'"),
        (("-o", tmp_path / "s.safetensors", "--summary-size", 0), "size must be"),
        (("-o", tmp_path / "absent" / "s.safetensors", "--summary-column", "dx line"), "Cannot write"),
    ):
        status, _, err = cli("train", "--summarizer", table, *flags)
        assert status == 2
        assert cause in err
        assert "batches" not in err
    assert list(tmp_path.iterdir()) == [table]
