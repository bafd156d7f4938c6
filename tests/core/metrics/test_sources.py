import csv
import json

import pytest

from casescope.errors import InputError
from casescope.metrics.sources import Sources, read_pair, read_segments, score_files

DRAFTS = ['Margins "clear", 2 mm', "", "ER <1%\nand PR >90%", "007", "NA", "  x & y  "]
SIGNED = ["Margins clear", "No mass", "ER negative", "1.50", "null", "x and y"]


def write_table(path, **columns):
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    with path.open("w", newline="", encoding="utf-8") as stream:
        if path.suffix == ".jsonl":
            stream.writelines(json.dumps(row) + "\n" for row in rows)
        elif path.suffix == ".json":
            json.dump(rows, stream, indent=1)
        else:
            writer = csv.DictWriter(stream, columns, delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)
    return path


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("a\n\nb\n", ["a", "", "b"]),
        ("a\r\nb", ["a", "b"]),
        ("a\rb\r", ["a", "b"]),
        ("a\fb\u2028c\n", ["a\fb\u2028c"]),
        ("", []),
    ],
)
def test_what_ends_a_line(tmp_path, content, lines):
    path = tmp_path / "segments.txt"
    path.write_bytes(content.encode())
    assert read_segments(path) == lines


@pytest.mark.parametrize("name", ["system.txt", "hyp.en", "hyp"])
@pytest.mark.parametrize(
    "content",
    [
        "Left breast, core biopsy\nRight lung, wedge\nColon, polyp\n",
        "id,text\n1,no mass\n",
        "A\tno mass\nB\ttwo nodes\n",
        "[1] No mass.\n[2] Two nodes.\n",
        "[]\n[applause]\n",
        "{left} lobe\n",
        '"No mass," she said.\n"Good."\n',
        "<5% of cells\n<unk> nodes\n",
        "<unk> nodes\n\n\n",
        "MSH2 is retained\n",
        "  indented \r\n\r\n",
    ],
)
def test_plain_text_is_read_as_it_is_whatever_it_resembles(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content.encode())
    assert read_segments(path) == content.splitlines()
    assert [(each.text, each.notices_as_one_text) for each in read_pair(Sources(path, (path,)))] == [
        (content, ())
    ] * 2


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".json"])
def test_one_table_holds_every_side_and_its_cells_are_scored_as_they_are(tmp_path, suffix):
    path = write_table(tmp_path / f"results{suffix}", a=DRAFTS, b=DRAFTS[::-1], x=SIGNED, y=SIGNED[::-1])
    scores, _ = score_files(
        Sources(path, candidate_column="a", reference_columns=("x", "y"), versus_column="b")
    )
    assert [each.texts for each in scores.segments] == list(zip(DRAFTS, SIGNED, SIGNED[::-1], strict=True))
    assert [each.texts[0] for each in scores.versus.scores.segments] == DRAFTS[::-1]


def test_the_second_system_uses_the_candidates_column_if_it_has_it(tmp_path):
    first = write_table(tmp_path / "a.jsonl", text=["source"], draft=["first"], signed=["truth"])
    second = write_table(tmp_path / "b.jsonl", text=["source"], draft=["second"])
    (lines := tmp_path / "b.txt").write_text("third\n")
    for path, expected in ((second, "second"), (lines, "third")):
        sources = Sources(first, (), path, candidate_column="draft", reference_columns=("signed",))
        assert [each.texts for each in score_files(sources)[0].versus.scores.segments] == [
            (expected, "truth")
        ]


def test_a_reference_is_never_taken_for_the_candidate(tmp_path):
    path = write_table(tmp_path / "results.jsonl", draft=["no mass"], text=["a cyst"])
    with pytest.raises(InputError, match="candidate's column"):
        score_files(Sources(path, reference_columns=("text",)))


def test_an_only_field_is_the_text_but_a_csv_with_no_header_loses_no_segment(tmp_path):
    assert read_segments(write_table(tmp_path / "a.jsonl", prediction=["benign"])) == ["benign"]
    (tmp_path / "a.csv").write_text("benign\nmalignant\n")
    with pytest.raises(InputError, match="header"):
        read_segments(tmp_path / "a.csv")


def test_rows_scored_as_one_text_get_a_notice(tmp_path):
    path = write_table(tmp_path / "drafts.jsonl", id=[1, 2], text=["no mass", "two nodes"])
    candidate, _ = read_pair(Sources(path, (path,)))
    assert candidate.text == "no mass\ntwo nodes"
    assert "2 rows" in candidate.notices_as_one_text[-1]


def test_a_second_system_of_another_length_is_named(tmp_path):
    two, one = (write_table(tmp_path / f"{size}.jsonl", text=["a"] * size) for size in (2, 1))
    with pytest.raises(InputError, match=r"2 in .*2\.jsonl and 1 in .*1\.jsonl"):
        score_files(Sources(two, (two,), one))
