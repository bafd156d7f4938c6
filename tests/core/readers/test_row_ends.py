import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casescope.readers.row_ends import RowEnds


def counted(data, chunk_size):
    ends = RowEnds(",", '"')
    return sum(ends.count(data[start : start + chunk_size]) for start in range(0, len(data), chunk_size))


@given(
    rows=st.lists(st.lists(st.text('a,"\né ', max_size=8), min_size=1, max_size=3), min_size=1, max_size=6),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]),
    chunk_size=st.integers(3, 60),
)
def test_lines_inside_quoted_cells_are_not_rows(rows, quoting, encoding, chunk_size):
    text = io.StringIO()
    csv.writer(text, quoting=quoting, lineterminator="\n").writerows(rows)
    assert counted(text.getvalue().encode(encoding), chunk_size) == len(rows)


@pytest.mark.parametrize("chunk_size", [3, 100])
@pytest.mark.parametrize("end", ["\n", "\r"])
def test_an_inch_mark_hides_no_row(end, chunk_size):
    assert counted(f'1,a 2" mass{end}2,b{end}3,c{end}'.encode(), chunk_size) == 3
