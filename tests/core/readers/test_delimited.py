import csv
import gzip
import io

import pytest

from casescope.errors import InputError
from casescope.readers.options import NeedsChoice
from casescope.readers.read import read_cohort


def written(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def test_the_sample_reads_as_it_is_written(clean):
    assert [(case.id, [(r.id, r.date, r.row) for r in case.reports]) for case in clean] == [
        ("00123", [("S-0001", "2021-01-25", 1), ("S-0004", "2021-02-03", 3), ("S-0002", "2021-03-02", 0)]),
        ("0456", [("S-0005", "2020-11-30", 4), ("S-0003", "2020-12-14", 2)]),
        ("789", [("S-0006", "2019-07-04", 5)]),
    ]
    last = clean[0].reports[-1]
    assert last.text.endswith('2.1 cm.\nMargins "clear"; reviewed by Dr. Müller.')
    assert (last.title, clean[0].patient) == ("resection", "00123")
    assert last.labels == {
        "site": "C50",
        "subsite": "C50.9",
        "histology": "8500",
        "behavior": "3",
        "laterality": "2",
    }


SAVINGS = {
    "tabs": lambda rows: written(rows, delimiter="\t"),
    "semicolons": lambda rows: written(rows, delimiter=";"),
    "pipes": lambda rows: written(rows, delimiter="|"),
    "excel unicode text": lambda rows: written(rows, delimiter="\t").encode("utf-16"),
    "byte order mark": lambda rows: written(rows, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "windows": lambda rows: written(rows).replace("cm.\n", "cm.\r\n").encode("cp1252"),
    "old mac": lambda rows: written(rows, lineterminator="\n").replace("\n", "\r").encode(),
    "gzip": lambda rows: gzip.compress(written(rows).encode()),
    "sep line": lambda rows: "sep=~\n" + written(rows, delimiter="~"),
    "titles": lambda rows: "Registry export, 2021\nSite: North; all\n\n" + written(rows, delimiter=";"),
    "padded titles": lambda rows: written([["Report"] + [""] * 7, ["Date", "today"] + [""] * 6, *rows]),
    "blank rows": lambda rows: written([*rows[:3], [], [""] * 8, [" "], *rows[3:], [], []]),
    "units row": lambda rows: written([rows[0], [""] * 7 + ["-"], *rows[1:]]),
    "sql rule and count": lambda rows: written([rows[0], ["---"] * 8, *rows[1:], ["(6 rows affected)"]]),
    "total": lambda rows: written([*rows, ["Total", "", "", "", "6", "", "", "12"]]),
    "remarks": lambda rows: written([*rows, ["Prepared by the registry"], ["\x1a"]]),
    "code fence": lambda rows: f"```csv\n{written(rows)}```\n",
    "joined files": lambda rows: written(rows[:3]) + "\ufeff" + written([rows[0], *rows[3:]]),
    "upper case": lambda rows: written(
        [[f" {name.upper().replace('_', ' ')} " for name in rows[0]], *rows[1:]]
    ),
    "camel case": lambda rows: written([[name.title().replace("_", "") for name in rows[0]], *rows[1:]]),
    "reversed columns": lambda rows: written([row[::-1] for row in rows]),
    "trailing separator": lambda rows: written([rows[0], *([*row, ""] for row in rows[1:])]),
    "spaces after commas": lambda rows: written(rows, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "single quotes": lambda rows: written(rows, quoting=csv.QUOTE_ALL, quotechar="'"),
    "backslashes": lambda rows: written(rows, doublequote=False, escapechar="\\"),
    "excel-proof ids": lambda rows: written([rows[0], *([f'="{row[0]}"', *row[1:]] for row in rows[1:])]),
}


@pytest.mark.parametrize("name", ["export.csv", "export.txt"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_every_saving_gives_the_clean_result(read, rows, clean, saving, name):
    assert read(SAVINGS[saving](rows), name).cohort.cases == clean


def test_a_guessed_encoding_is_said_and_can_be_overruled(read, texts):
    content = "case_id,text\n1,café\n".encode("cp1252")
    assert texts(imported := read(content)) == {"1": ["café"]}
    assert f"read as {imported.layout.encoding}" in imported.notices[0]
    assert texts(read(content, encoding="cp1251")) == {"1": ["cafй"]}
    with pytest.raises(NeedsChoice, match="not valid utf-8"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late(read, texts, encoding):
    content = "case_id,text\n" + "".join(f"{n},{'word ' * 50_000}\n" for n in range(5)) + "last,café"
    assert texts(read(content.encode(encoding)))["last"] == ["café"]


def test_tabs_without_quoting_keep_their_quotation_marks(read, texts):
    imported = read('case_id\ttext\n1\t"Left breast" is received\n2\ta 5" mass\n')
    assert texts(imported) == {"1": ['"Left breast" is received'], "2": ['a 5" mass']}


@pytest.mark.parametrize("separator", ",\t")
def test_a_file_cut_inside_a_cell_is_refused(read, separator):
    with pytest.raises(InputError, match=r"row 3 has a quotation mark .* cut short"):
        read('case_id,text\n1,fine\n2,"first line\nsecond li'.replace(",", separator))


def test_a_cut_gzip_file_is_refused(read, rows):
    with pytest.raises(InputError, match="incomplete gzip"):
        read(gzip.compress(written(rows).encode())[:-20], "reports.csv.gz")


@pytest.mark.parametrize("bad", ["1,Doe, Jo,left lobe", "1,Doe,left lobe\nsecond line"])
def test_a_row_that_fits_no_reading_or_several_is_refused_by_its_number(read, bad):
    good = "".join(f"{n},van Dijk,text {n}\n" for n in range(2, 32))
    with pytest.raises(NeedsChoice, match=r"row 3[23] does not have the header's 3 cells"):
        read(f"case_id,surgeon,text\n{good}{bad}\n")


def test_an_unquoted_comma_is_read_where_only_the_text_can_hold_it(read, notes, texts):
    good = "".join(f"{n},text {n},C50\n" for n in range(20))
    imported = read(f"case_id,text,site\n{good}97,left, upper,C34\n98,short\n99,left, upper,\n")
    assert notes(imported) == [(22, "doubtful"), (23, "doubtful"), (24, "doubtful")]
    assert [texts(imported)[each] for each in ("97", "99")] == [["left, upper"]] * 2
    assert (imported.cohort.case("97").labels["site"], imported.cohort.case("98").reports[0].row) == (
        "C34",
        21,
    )


def test_one_column_keeps_its_commas(read, texts):
    assert texts(read("text\nleft, upper\nright; lower\n", "a.txt")) == {
        "1": ["left, upper"],
        "2": ["right; lower"],
    }


def test_the_separator_can_be_given(read, texts):
    assert texts(read("case_id^text\n1^a, b\n", separator="^")) == {"1": ["a, b"]}
    assert read("case_id\ttext\n1\ta\n", separator="tab").layout.separator == "\t"
    with pytest.raises(InputError, match="cannot separate"):
        read("a,b\n", separator="ab")


@pytest.mark.parametrize(
    "report",
    [
        "Left breast, core biopsy: carcinoma, grade 2.",
        "Breast, left\nCarcinoma, invasive\nMargins, clear\n",
        "REPORT\nInvasive carcinoma\n",
        "Patient ID:\t17\nSite:\tbreast\nGrade:\t2\n",
        "[Addendum] ER positive\n",
        "SYNOPSIS\nA carcinoma.\nIt is large.\nSite | Grade\nbreast | 2\n",
        "Final diagnosis\nCarcinoma.\nText\nas dictated\n",
    ],
)
def test_a_report_is_not_taken_for_a_table(read, texts, report):
    assert texts(read(report, "note.txt")) == {"note": [report]}


def test_a_table_with_strange_names_is_not_taken_for_a_report(read):
    with pytest.raises(NeedsChoice, match="Its columns are nr, befund"):
        read("nr\tbefund\n1\tKarzinom\n2\tAdenom\n", "export.txt")


def test_tcga_reads_with_no_options(shared):
    cohort = read_cohort(shared / "tcga" / "cases.csv.gz")
    escapes = "RTF, HTML or HL7 escapes in the text were read as formatting."  # Such as \T\ for &.
    assert (len(cohort), cohort.report_count, cohort.notices) == (7115, 18284, (escapes,))
    assert sum(case.split == "test" for case in cohort) == 604


@pytest.mark.parametrize(
    "content",
    [
        'case_id,text\nP1,"Mole: melanoma.\nP2,Colon: polyp.\nP10,Jejunum of 4"\nP4,fine\n',
        'mrn,text,site\n11,"Mole,C44\n12,Jejunum of 4",C17\n13,fine,C50\n',
        'text,case_id\n"Mole: melanoma.,P1\nJejunum of 4",P2\nfine,P3\n',
    ],
)
def test_two_stray_quotes_never_join_patients(read, content):
    with pytest.raises(InputError, match="row 2 has a quotation mark"):
        read(content)


@pytest.mark.parametrize("last", ["1,5 cm wide", "A, left breast", "Breast,left", "2, as above"])
def test_a_reports_own_lines_are_not_taken_for_rows(read, texts, last):
    for case in "1A":
        assert texts(read(f'case_id,text\n{case},"First\n{last}"\n')) == {case: [f"First\n{last}"]}


def test_a_swallowed_row_with_no_date_is_refused_and_one_of_another_form_is_listed(read, notes):
    with pytest.raises(InputError, match="quotation mark"):
        read('mrn,date,text\n1,2021-01-01,"Mole\n2,,Jejunum of 4"\n')
    assert notes(read('mrn,text\nA1,"Mole\n77123,Jejunum of 4"\n')) == [(2, "doubtful")]


def test_one_line_of_scanning_noise_does_not_refuse_a_table(read, notes):
    imported = read('case_id,report_no,text\n7,1,"Kidney: carcinoma.\nMargins clear.\n61,,111-"\n')
    assert (imported.report_count, notes(imported)) == (1, [(2, "doubtful")])


def test_a_short_query_result_with_its_footers_is_a_table(read, texts):
    rows = "PAT_ID|ORDER_PROC_ID|NARRATIVE\nZ1|81|Colon: polyp.\nZ2|82|Skin: nevus.\n"
    imported = read(f"{rows}\n(2 rows affected)\n\nCompletion time: 2022-04-01T10:11:12\n", "query.txt")
    assert texts(imported) == {"Z1": ["Colon: polyp."], "Z2": ["Skin: nevus."]}
