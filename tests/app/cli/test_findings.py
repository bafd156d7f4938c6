import csv
import io

import pytest

REPORT = (
    "A. Cecum, biopsy: Tubular adenoma.\nB. Left kidney, nephrectomy: Clear cell renal cell carcinoma, pT1b."
)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_text(f'case_id,text\n7,"{REPORT}"\n')
    return tmp_path / "in.csv"


def rows(cli, *arguments):
    status, out, _ = cli(*arguments)
    assert status == 0
    return list(csv.DictReader(io.StringIO(out)))


def test_findings_has_a_row_for_each_part(cli, table):
    found = rows(cli, "findings", table)
    assert [(each["part"], each["reportable"], each["tumour"]) for each in found] == [
        ("A", "no", ""),
        ("B", "yes", "1"),
    ]
    assert REPORT[int(found[1]["start"]) : int(found[1]["end"])] == REPORT.splitlines()[1]


def test_facts_leads_to_the_words(cli, table):
    [fact] = rows(cli, "facts", table)
    assert (fact["fact"], fact["value"], REPORT[int(fact["start"]) : int(fact["end"])]) == (
        "pt",
        "T1b",
        "pT1b",
    )


def test_predict_says_what_was_stated_and_guesses_only_on_request(cli, table):
    [row], [guessed] = rows(cli, "predict", table), rows(cli, "predict", table, "--guesses")
    assert (row["pathologic_t"], row["pathologic_t_source"], row["stage"]) == ("T1", "stated", "")
    assert guessed["stage"] in ("I", "II", "III", "IV")
