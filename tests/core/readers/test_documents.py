import io
import os
import zipfile

import pytest
from reportlab.pdfgen.canvas import Canvas

from casescope.errors import InputError
from casescope.readers.options import ReadOptions
from casescope.readers.read import read_input


def pdf(*pages, **settings):
    canvas = Canvas(stream := io.BytesIO(), **settings)
    for text in pages:
        canvas.drawString(50, 700, text) if text else canvas.rect(50, 50, 200, 200, fill=1)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def archive(*names):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as file:
        for name in names:
            file.writestr(name, "")
    return stream.getvalue()


@pytest.fixture
def folder(tmp_path):
    def fill(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return tmp_path

    return fill


def test_subfolders_are_cases_in_natural_order(folder, texts):
    files = {
        "p10/doc1.txt": "café".encode("cp1252"),
        "p2/doc10.TXT": "ten\r\n".encode("utf-16"),
        "p2/doc2.pdf": pdf("two", "more"),
        "p2/Doc1.txt": b"one",
        "p2/.DS_Store": b"\0",
        "__MACOSX/p2/doc1.txt": b"\0",
    }
    imported = read_input(folder(files))
    assert list(texts(imported).items()) == [("p2", ["one", "two\n\nmore", "ten\n"]), ("p10", ["café"])]
    assert (imported.rows, imported.order) == ((), "file name")


def test_odd_files_are_named_and_the_rest_are_read(folder, texts):
    files = {"a/1.pdf": pdf(""), "a/2.pdf": pdf("text", ""), "a/3.pdf": b"%PDF-1.4 cut", "a/4.docx": b"x"}
    path = folder(files | {"a/5.txt": b"\0\1\2"})
    (path / "a" / "6.txt").symlink_to(path, target_is_directory=True)
    imported = read_input(path)
    assert texts(imported) == {"a": ["", "text"]}
    assert [note.kind for note in imported.rows] == ["empty", "doubtful", *["skipped"] * 4]
    assert (imported.rows[0].place, imported.rows[0].reason[:28]) == (
        "a/1.pdf",
        "is a scan with no text layer",
    )


def test_loose_and_nested_files(folder, texts):
    path = folder({"b.txt": b"b", "a.txt": b"a", "2021/p1/c.txt": b"c", "2021/p2/d.txt": b"d"})
    imported = read_input(path)
    assert texts(imported) == {"2021-p1": ["c"], "2021-p2": ["d"], "a": ["a"], "b": ["b"]}
    assert len(imported.cohort.notices) == 2
    assert texts(read_input(path, ReadOptions(one_case=True))) == {path.name: ["c", "d", "a", "b"]}


def test_a_folder_of_tables_says_to_open_one(folder):
    with pytest.raises(InputError, match=r"no reports \(a\.csv: .* open a table by itself"):
        read_input(folder({"a.csv": b"text\na\n"}))


def test_one_pdf_is_a_case(read, texts):
    assert texts(read(pdf("Carcinoma."), "S21.pdf")) == {"S21": ["Carcinoma."]}


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (pdf(""), "a.pdf", "scan with no text layer"),
        (pdf("secret", encrypt="key"), "a.pdf", "needs a password"),
        (b"\xd0\xcf\x11\xe0 old", "a.xls", r"Save it as \.xlsx"),
        (b"\x89PNG\r\n", "a.png", "picture"),
        (b"<?xml version='1.0'?><NaaccrData/>", "a.xml", "XML or HTML"),
        (archive("word/document.xml"), "a.docx", "save a document as text"),
        (archive("archive/data.pkl"), "clc.h5", "Open it as a model"),
        (b"Access denied", "a.xlsx", "not what its extension says"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_holds_no_readable_reports_is_named(read, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        read_input(tmp_path / "gone.csv")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="pipe or a device"):
        read_input(tmp_path / "pipe")


def test_deepphe(shared):
    cohort = read_input(shared / "formats" / "deepphe").cohort
    assert [len(case.reports) for case in cohort] == [10, 9, 8, 7, 10, 8, 7, 3]
    assert [report.id.split("_")[2] for report in cohort.cases[0].reports] == [
        f"doc{n}" for n in range(1, 11)
    ]
