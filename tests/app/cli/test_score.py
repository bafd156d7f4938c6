import csv
import json
import subprocess
import sys

import pytest
from sacrebleu import corpus_bleu


@pytest.fixture
def files(tmp_path):
    def write(*texts, encoding="utf-8"):
        paths = [tmp_path / f"text{index}.txt" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode(encoding))
        return paths

    return write


def test_json_has_the_documented_shape(cli, files):
    paths = files("the cat was found under the bed\n", "the cat was under the bed\n", encoding="utf-16")
    status, out, err = cli("score", *paths, "--json", "--rouge-n", 6)
    result = json.loads(out)
    assert (status, err) == (0, "")
    assert list(result) == ["bleu", "rouge1", "rouge2", "rouge3", "rouge4", "rouge6", "rougeL", "rougeLsum"]
    bleu = result["bleu"]
    assert (round(bleu["score"], 2), bleu["bp"]) == (41.11, 1)
    assert (bleu["counts"], bleu["totals"]) == ([6, 4, 2, 0], [7, 6, 5, 4])
    assert bleu["signature"].startswith("nrefs:1|case:mixed|eff:yes|tok:13a|smooth:exp|")
    assert [result["rouge2"][key] for key in ("precision", "recall", "f")] == pytest.approx(
        [4 / 6, 4 / 5, 8 / 11]
    )


@pytest.mark.parametrize(
    ("flags", "recall", "signed"),
    [
        ([], 1 / 5, "refs:pooled|tok:unicode|stem:no"),
        (["--stem"], 3 / 5, "stem:porter"),
        (["--stem", "--references", "best"], 2 / 4, "refs:best"),
        (["--rouge-tokenize", "ascii"], 3 / 6, "tok:ascii"),
    ],
)
def test_flags_change_the_score_and_its_signature(cli, files, flags, recall, signed):
    paths = files("lesions 0.5 cm", "lesion", "lesion of 5.0 cm")
    rouge = json.loads(cli("score", *paths, "--json", *flags)[1])["rouge1"]
    assert rouge["recall"] == recall
    assert signed in rouge["signature"]


def test_an_empty_text_scores_zero_and_says_why(cli, files, tmp_path):
    assert cli("score", *files("", "no mass"), "-o", tmp_path / "out.txt") == (0, "", "")
    bleu, rouge1, *_ = (tmp_path / "out.txt").read_text().splitlines()
    assert bleu.split()[:2] == ["BLEU", "0.00"]
    assert rouge1.endswith("The candidate has no word")


def test_advice_goes_to_stderr_and_names_a_flag_that_works(cli, files):
    paths = files("双肺未见异常", "双肺未见明显异常")
    assert cli("score", *paths)[2].endswith("Try --bleu-tokenize zh.\n")
    assert cli("score", *paths, "--bleu-tokenize", "zh")[2] == ""
    paths = files("it’s ﬁne", "it's fine")
    assert cli("score", *paths, "--lines")[2].endswith("Try --plain-typography.\n")
    assert cli("score", *paths, "--plain-typography")[1].startswith("BLEU       100.00")


def test_lines_give_corpus_bleu_intervals_and_segments(cli, files, tmp_path):
    candidates, references = ["the margins are all clear", "=1+1"], ["the margins are all free", "no mass"]
    paths, table = files("\n".join(candidates), "\r\n".join(references)), tmp_path / "segments.csv"
    result = json.loads(cli("score", *paths, "--lines", "--json", "--intervals", "--segments", table)[1])
    assert result["bleu"]["score"] == pytest.approx(corpus_bleu(candidates, [references]).score)
    assert "eff:no" in result["bleu"]["signature"]
    assert (result["rouge1"]["f"], result["rouge1"]["interval"]) == (
        pytest.approx(0.4),
        pytest.approx([0, 0.8]),
    )
    first, second = csv.DictReader(table.read_text().splitlines())
    assert (first["rouge1_recall"], second["candidate"], second["reference_1"]) == ("0.8", "'=1+1", "no mass")
    assert (
        "|bs:20|seed:7" in cli("score", *paths, "--lines", "--intervals", "--resamples", 20, "--seed", 7)[1]
    )


def test_refusals_name_the_file_and_leave_it_alone(cli, files, tmp_path):
    two, one, long = files("a\nb\n", "a\n", "a " * 100_001)
    for arguments, message in [
        ((two, one, "--lines"), f"2 in {two} and 1 in {one}"),
        ((one, long), f"{long} has 100,001 words"),
        ((one, tmp_path / "absent.txt"), "absent.txt"),
        ((one, two, "--intervals"), "Add --lines"),
        ((two, one, "-o", one), "also an input"),
        ((one, one, "--lines", "--segments", one), "also an input"),
    ]:
        status, out, err = cli("score", *arguments)
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert message in err
    assert one.read_text() == "a\n"


def test_it_imports_nothing_heavy(files):
    program = "import sys; from casescope_app.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    line = [sys.executable, "-c", program, "score", "--lines", *files("a b", "a c")]
    printed = set(subprocess.run(line, capture_output=True, text=True, check=True).stdout.split())
    assert "ROUGE-1" in printed
    assert not printed & {"torch", "PySide6", "numpy", "nltk", "tqdm"}
