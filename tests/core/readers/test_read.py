"""What holds for every format: round trips, damage, limits, progress and previews."""

import csv
import gzip
import io
import json
import random

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.pdfgen.canvas import Canvas

from casescope import limits
from casescope.errors import InputError
from casescope.progress import Cancelled
from casescope.readers import reading
from casescope.readers.formats import text_file
from casescope.readers.options import NeedsChoice
from casescope.readers.read import PREVIEW_REPORTS, preview_input, read_input

HEADER = ("case_id", "report_id", "report_date", "text")


def as_csv(rows, delimiter=","):
    csv.writer(stream := io.StringIO(), delimiter=delimiter).writerows([HEADER, *rows])
    return stream.getvalue().encode()


def as_xlsx(rows):
    book = openpyxl.Workbook()
    for row in [HEADER, *rows]:
        book.active.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def as_parquet(rows):
    pq.write_table(pa.Table.from_pylist(records(rows)), stream := io.BytesIO())
    return stream.getvalue()


def as_hl7(rows):
    escapes = str.maketrans({"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "\n": "\\.br\\"})
    return "".join(
        f"MSH|^~\\&|||||||ORU^R01\rPID|1||{case}^^^^MR\rOBR|1||{report}||||{date.replace('-', '')}\r"
        f"OBX|1|TX|||{text.translate(escapes)}|\r"
        for case, report, date, text in rows
    ).encode()


def as_pdf(rows):
    canvas = Canvas(stream := io.BytesIO(), invariant=True, pageCompression=False)
    canvas.drawString(50, 700, rows[0][3])
    canvas.save()
    return stream.getvalue()


def as_numpy(save):
    save(stream := io.BytesIO())
    return stream.getvalue()


def records(rows):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


WRITERS = {
    "csv": as_csv,
    "tsv": lambda rows: as_csv(rows, "\t").decode().encode("utf-16"),
    "csv.gz": lambda rows: gzip.compress(as_csv(rows, "|"), mtime=0),
    "json": lambda rows: json.dumps(records(rows)).encode(),
    "jsonl": lambda rows: "\n".join(json.dumps(each, ensure_ascii=False) for each in records(rows)).encode(),
    "xlsx": as_xlsx,
    "parquet": as_parquet,
    "hl7": as_hl7,
}
OTHER_WRITERS = {
    "pdf": as_pdf,
    "npy": lambda rows: as_numpy(lambda file: np.save(file, np.ones((len(rows), 2)))),
    "npz": lambda rows: as_numpy(lambda file: np.savez(file, doc_embeds=np.ones((1, 2, 2)), num_docs=[2])),
}
AWKWARD = st.text("ab 1,;|\t\n\"'\\^~&<>{}[]éµ’癌🧬\u2028", max_size=30).map(lambda text: f"Seen {text}")
REPORTS = st.lists(st.tuples(st.text("01A", min_size=1, max_size=2), AWKWARD), min_size=1, max_size=8)


def simple_rows(count, per_case=2):
    return [(f"c{n // per_case}", f"r{n}", "2021-01-01", f"carcinoma number {n}") for n in range(count)]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


@pytest.mark.parametrize("kind", WRITERS)
@settings(max_examples=20)
@given(reports=REPORTS, shuffler=st.randoms(use_true_random=False))
def test_what_is_written_is_read_back_in_date_order(scratch, texts, kind, reports, shuffler):
    rows = [(case, f"r{n}", f"2021-03-{n + 10}", text) for n, (case, text) in enumerate(reports)]
    shuffler.shuffle(rows)
    (scratch / "export").write_bytes(WRITERS[kind](rows))
    expected = {case: [text for its_case, text in reports if its_case == case] for case, _ in reports}
    assert texts(read_input(scratch / "export")) == expected


@pytest.mark.parametrize("kind", WRITERS | OTHER_WRITERS)
def test_damaged_bytes_give_our_error_and_no_other(scratch, kind):
    whole = (WRITERS | OTHER_WRITERS)[kind](simple_rows(4))
    chance, path, messages = random.Random(kind), scratch / f"damaged.{kind}", []
    for _ in range(80):
        start = chance.randrange(len(whole))
        end = chance.choice([start, start + 1, start + 20, len(whole)])
        path.write_bytes(whole[:start] + chance.randbytes(chance.randrange(3)) + whole[end:])
        try:
            read_input(path)
        except InputError as error:
            messages.append(str(error))
    assert messages
    assert all(path.name in message and "carcinoma" not in message for message in messages), messages


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_REPORTS", 299, "more than 299 reports"),
        ("MAX_REPORTS_PER_CASE", 2, "more than 2 reports"),
        ("MAX_REPORT_CHARACTERS", 19, "more than 19 characters"),
        ("MAX_INPUT_BYTES", 2000, "GB; the limit"),
    ],
)
def test_limits(read, monkeypatch, kind, limit, value, cause):
    content = WRITERS[kind](simple_rows(300, per_case=3))
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("kind", WRITERS)
def test_an_input_at_the_limit_is_read(read, monkeypatch, kind):
    monkeypatch.setattr(limits, "MAX_REPORTS", 6)
    assert read(WRITERS[kind](simple_rows(6))).cohort.report_count == 6


def test_a_gzip_bomb_is_refused_before_it_is_expanded(read, monkeypatch):
    monkeypatch.setattr(reading, "_FORESIGHT_BYTES", 10**7)
    member = gzip.compress(b"1," + b"a" * 999_997 + b"\n")
    with pytest.raises(InputError, match=r"about 1\d GB"):
        read(gzip.compress(b"case_id,text\n") + member * 19_000, "bomb.csv.gz")


def test_one_endless_line_or_report_is_refused(read):
    with pytest.raises(InputError, match="a line has more than 1,000,000 characters"):
        read(gzip.compress(b"case_id,text\n1,") + gzip.compress(b"a" * 10**6) * 40, "bomb.csv.gz")
    with pytest.raises(InputError, match="the file has more than 1,000,000 characters"):
        read("word " * 200_001, "report.txt")
    with pytest.raises(InputError, match="row 2 has more than 100,000 cells"):
        read("case_id,text\n" + "," * 100_000)


@pytest.mark.parametrize("kind", WRITERS)
def test_progress_rises_to_the_end_and_can_cancel(scratch, kind):
    (path := scratch / "long").write_bytes(WRITERS[kind](simple_rows(300)))
    steps = []
    read_input(path, progress=lambda done, total: steps.append(done / total))
    assert (steps, steps[-1]) == (sorted(steps), 1)

    def cancel(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        read_input(path, progress=cancel)
    preview = preview_input(path)
    assert (preview.cohort.report_count, preview.complete) == (PREVIEW_REPORTS, False)


def test_a_preview_does_not_ask_what_later_rows_may_settle(scratch):
    rows = [
        (case, report, ("01/03/2021", "02/01/2021")[n % 2], text)
        for n, (case, report, _, text) in enumerate(simple_rows(300))
    ]
    (path := scratch / "dates.csv").write_bytes(as_csv(rows))
    assert "fit both" in preview_input(path).cohort.notices[0]
    with pytest.raises(NeedsChoice):
        read_input(path)


@pytest.mark.parametrize(
    ("header", "report"), [("case_id,text\n", "1,a\n"), ("", '{"body": "a"}\n'), ("", "MSH|^~\\&|\rOBR|1\r")]
)
def test_one_report_too_many_is_refused_before_any_is_built(read, monkeypatch, header, report):
    monkeypatch.setattr(limits, "MAX_REPORTS", 99)
    monkeypatch.setattr(text_file, "_CHUNK_BYTES", 61)
    monkeypatch.delattr(reading.ReadContext, "row")
    with pytest.raises(InputError, match="more than 99 reports"):
        read(header + report * 100)
