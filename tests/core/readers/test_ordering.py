import pytest

from casescope.readers.options import NeedsChoice
from casescope.text.dates import parse_date

DAY = (2021, 3, 14)
AFTERNOON = (*DAY, 13 * 3600 + 5 * 60)
SPELLINGS = {
    DAY: "14 de marzo de 2021|"
    "2021-03-14|2021/3/14|2021.03.14|20210314|20210314.0|03/14/2021|3-14-21|03142021|3142021|"
    "14 March 2021|Mar 14, 2021|14-Mar-21|14MAR2021|Sunday, March 14th, 2021|14. März 2021|2021 Mar 14|"
    "2021年3月14日|44269|２０２１-０３-１４",
    AFTERNOON: "2021-03-14T13:05|2021-03-14 13:05:00.000Z|2021-03-14T14:05:00+01:00|3/14/2021 1:05 PM|"
    "202103141305|20210314080500-0500|3/14/2021 8:05 AM EST|"
    "20210314 1305|14MAR2021:13:05:00|1615727100|1615727100000|44269.545139",
    (2021, 3): "2021-03|202103|20210399|20210300|03/2021|March 2021|2021-03-99|03/99/2021|2021-03-XX",
    (2021,): "2021|20219999|2021.0|99/99/2021",
    (2009, 9, 9): "09/09/09|9/9/09|20090909",
    (2201, 2, 11): "2201-02-11|22010211|11 Feb 2201",
    (): "|99999999|00000000|NA|NaT|1900-01-01 00:00:00|12/31/9999|99/99/99|unknown|0000-00-00|  /  /    ",
    None: "soon|2021-02-30|14/14/2021|123|March|1 2 3 March|0321-03-14|20211301|1/2",
}


@pytest.mark.parametrize("expected", SPELLINGS)
def test_date_spellings(expected):
    spellings = SPELLINGS[expected].split("|")
    assert {text: parse_date(text, day_first=False) for text in spellings} == dict.fromkeys(
        spellings, expected
    )


@pytest.fixture
def order(read):
    """Reads one case whose reports a, b, c, ... have these cells, and gives (their order, the import)."""

    def read_case(*cells, header="report_date", **options):
        lines = "".join(f"1,{text},{cell}\n" for text, cell in zip("abcdefg", cells, strict=False))
        imported = read(f"case_id,text,{header}\n{lines}", **options)
        return "".join(report.text for report in imported.cohort.cases[0].reports), imported

    return read_case


@pytest.mark.parametrize(
    ("cells", "expected", "said"),
    [
        (("01/03/2021", "02/01/2021", "25/12/2021"), "bac", "date (day first)"),
        (("01/03/2021", "02/01/2021", "12/25/2021"), "abc", "date (month first)"),
        (("2021-01-02 15:00", "2021-01-02 9:00", "2021-01-01"), "cba", "date"),
        (("2021-05-01", "2021-05-01", "2021-04-01"), "cab", "date"),
        (("2021-05-01", "99999999", "2021-04-01"), "cba", "date"),
        (("2021-05-20", "2021-05", "2021-05-02", "2020"), "dcba", "date"),
        (("99999999", "99999999"), "ab", "row"),
    ],
)
def test_dates_order_a_case(order, cells, expected, said):
    found, imported = order(*cells)
    assert (found, imported.order) == (expected, said)


def test_partial_missing_and_unreadable_dates_are_said(order, notes):
    _, imported = order("20210599", "", "soon", "2021-04-01")
    assert [report.date for report in imported.cohort.cases[0].reports] == ["2021-04-01", "", "", "2021-05"]
    assert imported.cohort.notices == (
        "The date is missing for 2 reports, left in place.",
        "The date is partial for 1 report.",
    )
    assert notes(imported) == [(4, "doubtful")]


def test_it_asks_when_both_readings_fit_and_disagree(order):
    with pytest.raises(NeedsChoice, match="both day-first and month-first") as raised:
        order("01/03/2021", "02/01/2021")
    assert raised.value.option == "day_first"
    assert order("01/03/2021", "02/01/2021", day_first=True)[0] == "ba"
    assert order("01/03/2021", "02/01/2021", day_first=False)[0] == "ab"
    assert order("01/03/2021", "02/01/2021", order_by="row")[0] == "ab"


@pytest.mark.parametrize(("mark", "shown"), [("/", "2020-01-03"), (".", "2020-03-01")])
def test_it_does_not_ask_when_the_order_is_the_same(order, mark, shown):
    found, imported = order(mark.join(["02", "01", "21"]), mark.join(["01", "03", "20"]))
    assert (found, imported.cohort.cases[0].reports[0].date) == ("ba", shown)
    assert "same either way" in imported.cohort.notices[0]
    assert "two digits" in imported.cohort.notices[1]


def test_a_column_that_mixes_both_styles_is_not_guessed(order):
    with pytest.raises(NeedsChoice, match="row 2 has the day first and row 3 the month"):
        order("25/01/2021", "01/26/2021")


def test_a_date_column_that_holds_no_dates_is_not_ignored(order):
    with pytest.raises(NeedsChoice, match="Most dates"):
        order("second visit", "first visit")


def test_day_counts_are_said_to_be_excels(order):
    found, imported = order("44269", "44200")
    assert found == "ba"
    assert "Excel" in imported.cohort.notices[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (("10", "2", "1.0"), "cba"),
        (("doc10", "Doc2"), "ba"),
        (("3", "", "1"), "cba"),
        (("0", "-1"), "ba"),
        (("1.000", "999", '"1,001"'), "bac"),
    ],
)
def test_report_numbers_sort_as_numbers(order, cells, expected):
    assert order(*cells, header="report_no")[0] == expected


def test_the_date_comes_before_the_number_unless_told(order):
    cells = ("2021-03-01,2", "2021-01-01,3", "2021-03-01,1")
    found = {by: order(*cells, header="date,report_no", order_by=by)[0] for by in (None, "number", "row")}
    assert found == {None: "bca", "number": "cab", "row": "abc"}


def test_an_order_that_the_input_lacks_is_refused(order):
    with pytest.raises(NeedsChoice, match="no report numbers"):
        order("2021-01-01", order_by="number")
