import argparse
import csv

import pytest

from casescope.errors import InputError
from casescope.readers.options import ReadOptions
from casescope_app.cli.inputs import add_input_arguments, read_cases, read_options


def parse(*arguments, required=True):
    parser = argparse.ArgumentParser()
    add_input_arguments(parser, required=required)
    return parser.parse_args(list(map(str, arguments)))


def test_no_flags_leave_everything_to_detection():
    args = parse(required=False)
    assert (args.input, read_options(args)) == (None, ReadOptions())
    assert read_options(args, ["site"], by_tumour=True) == ReadOptions(labels=("site",), by_tumour=True)


def test_each_flag_sets_its_option():
    flags = (
        "in.csv --case-column a --case-column b --text-column t --report-column r --date-column= "
        "--order-column n --order-by row --month-first --encoding cp1252 --separator tab --sheet S "
        "--one-case --by-patient"
    )
    assert read_options(parse(*flags.split()), by_tumour=True) == ReadOptions(
        ("a", "b"), "r", ("t",), "", "n", "row", False, "cp1252", "tab", "S", one_case=True, by_tumour=False
    )


def test_the_summary_goes_to_stderr(data, capsys):
    assert len(read_cases(parse(data / "readers" / "registry.csv"))) == 3
    assert capsys.readouterr() == ("", "registry.csv: 3 cases, 6 reports, ordered by date.\n")


def test_a_long_listing_is_capped_and_can_be_written_whole(tmp_path, capsys, cli):
    path, listing = tmp_path / "a.csv", tmp_path / "notes.csv"
    path.write_text("report_id,text\n" + "".join(f"{n},\n" for n in range(13)))
    read_cases(parse(path))
    lines = capsys.readouterr().err.splitlines()
    assert lines[1:3] == [
        "  No column identifies the case, so each report is a case.",
        "  empty: row 2 has no text; kept as an empty report",
    ]
    assert (len(lines), lines[-1]) == (13, "  ... and 3 more; --import-notes FILE lists them all.")
    read_cases(parse(path, "--import-notes", listing))
    numbers = [int(row["number"]) for row in csv.DictReader(listing.read_text().splitlines())]
    assert numbers == list(range(2, 15))
    assert "also an input" in cli("predict", path, "--import-notes", path)[2]


def test_a_question_names_the_flags_that_answer_it(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("case_id,date,text\n1,01/03/2021,a\n1,02/01/2021,b\n")
    with pytest.raises(InputError, match="--day-first or --month-first"):
        read_cases(parse(path))
    assert [report.text for report in read_cases(parse(path, "--day-first")).cases[0].reports] == ["b", "a"]
