import io
import os
import zipfile

import pytest
from PIL import Image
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
    files = {"a/1.pdf": pdf(""), "a/2.pdf": pdf("text", ""), "a/3.pdf": b"%PDF-1.4 cut", "a/4.tif": b"II*\0"}
    path = folder(files | {"a/5.txt": b"\0\1\2"})
    (path / "a" / "6.txt").symlink_to(path, target_is_directory=True)
    imported = read_input(path)
    assert texts(imported) == {"a": ["", "text", "", "", "", ""]}
    assert all(report.origin.is_incomplete for report in imported.cohort.cases[0].reports)
    assert [note.kind for note in imported.rows] == ["empty", "doubtful", *["empty"] * 4]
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
        (b"<?xml version='1.0'?><NaaccrData/>", "a.xml", "is XML"),
        (archive("word/document.xml"), "a.docx", "not a readable Word document"),
        (archive("content.xml"), "a.odt", r"save a document as \.docx"),
        (b"<html><table><tr><td>case_id</td></tr></table>", "a.xls", "a table in XML or HTML"),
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


def drawn(*strings):
    canvas = Canvas(stream := io.BytesIO())
    for each in strings:
        canvas.drawString(*each)
    canvas.save()
    return stream.getvalue()


def test_a_pdfs_table_keeps_its_rows_and_its_prose_its_columns(read, texts):
    table = [("Tumour size", "21 mm"), ("Lymphovascular space invasion", "Not identified"), ("Grade", "2")]
    cells = [(50 + 250 * side, 700 - 14 * n, row[side]) for side in (1, 0) for n, row in enumerate(table)]
    assert texts(read(drawn(*cells), "a.pdf")) == {"a": ["\n".join(map(" ".join, table))]}
    left, right = (
        ["The specimen is a wedge", "of lung with a grey nodule."],
        ["Lung, wedge: squamous", "carcinoma."],
    )
    lines = [(50 + 250 * side, 700 - 14 * n, (left, right)[side][n]) for n in (1, 0) for side in (1, 0)]
    [text] = texts(read(drawn((50, 730, "SURGICAL PATHOLOGY " * 4), *lines), "a.pdf"))["a"]
    assert text.split("\n")[1:] == [*left, "", *right]


def test_a_forms_values_stand_beside_their_labels(data):
    [case] = read_input(data / "readers/hospital/filled-form.pdf").cohort
    assert "Specimen: Right upper lobe of lung\nDiagnosis: Large cell" in case.reports[0].text


def test_a_word_document_is_read_as_it_stands_after_tracked_changes(read, texts):
    def run(text, tag="t"):
        return f'<w:r><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'

    cells = "".join(f"<w:tc><w:p>{run(text)}</w:p></w:tc>" for text in ("Margins", "Clear"))
    body = (
        f"<w:p><w:del>{run('Right', 'delText')}</w:del><w:ins>{run('Left')}</w:ins>{run(' breast:')}"
        f"<w:r><w:br/></w:r>{run('carci')}{run('noma &lt; 1 cm')}</w:p><w:tbl><w:tr>{cells}</w:tr></w:tbl>"
    )
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as file:
        file.writestr(
            "word/document.xml", f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
        )
    [text] = texts(read(stream.getvalue(), "S1.docx"))["S1"]
    assert [line.split() for line in text.splitlines() if line] == [
        ["Left", "breast:"],
        ["carcinoma", "<", "1", "cm"],
        ["Margins", "Clear"],
    ]


def test_one_patients_number_on_each_page_is_one_report(read):
    page = "MRN: 8001\nOutside MRN: 55\nDiagnosis: melanoma.\n"
    assert read(page * 2, "a.txt").report_count == 1


def painted(paint):
    canvas = Canvas(stream := io.BytesIO())
    paint(canvas)
    canvas.save()
    return stream.getvalue()


LEFT = ["The specimen is a wedge", "of lung with a grey nodule."]
RIGHT = ["Lung, wedge: squamous", "carcinoma in two foci."]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_columns_on_a_turned_page_under_a_watermark(read, texts, degrees):
    def paint(canvas):
        canvas.translate(300, 400)
        canvas.rotate(degrees)
        for n in (0, 1):
            canvas.drawString(-250, -14 * n, LEFT[n])
            canvas.drawString(0, -14 * n, RIGHT[n])
        canvas.rotate(45)
        canvas.drawString(-20, 0, "COPY")

    assert texts(read(painted(paint), "a.pdf")) == {"a": ["\n".join([*LEFT, "", *RIGHT, "COPY"])]}


def test_long_and_wrapped_questions_keep_their_answers(read, texts):
    asked = "Number of regional lymph nodes that"
    cells = [(50, 700, asked), (50, 686, "hold tumour"), (350, 700, "2")]
    cells += [(50, 672, asked), (50, 658, "were examined"), (350, 672, "18")]
    assert texts(read(drawn(*cells), "a.pdf")) == {"a": [f"{asked} hold tumour 2\n{asked} were examined 18"]}


def test_only_a_ticked_box_reads_as_chosen(read, texts):
    def paint(canvas):
        for y, label in ((700, "Involved"), (670, "Clear")):
            canvas.acroForm.checkbox(name=label, checked=label == "Clear", x=50, y=y - 3, size=14)
            canvas.drawString(70, y, label)

    page = '<html><input type="checkbox">Involved<br><input type="checkbox" checked>Clear'
    for content in (painted(paint), page):
        assert texts(read(content, "a")) == {"a": ["[ ] Involved\n[x] Clear"]}


@pytest.mark.parametrize(("degrees", "x", "y"), [(0, 20, 825), (90, 200, -20)])
def test_a_scan_that_a_fax_wrapped_and_stamped_is_a_scan(read, degrees, x, y):
    def paint(canvas):
        canvas.beginForm("page")
        canvas.drawInlineImage(Image.new("L", (20, 28)), 0, 0, 595, 842)
        canvas.endForm()
        canvas.doForm("page")
        canvas.rotate(degrees)
        canvas.drawString(x, y, "FAX 03/04/2021 10:22 FROM Pathology Lab PAGE 1/1")

    with pytest.raises(InputError, match="is a scan"):
        read(painted(paint), "a.pdf")


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (r"{\rtf1 {\b\deleted\revauthdel1 Right}Left lung}", "Left lung"),
        (r"{\rtf1 {\shp{\*\shpinst{\sp{\sn a}{\sv 1}}{\shptxt Boxed}}{\shprslt Boxed}}}", "Boxed"),
        ('<html><del><b>Right</b></del>Left <input value="lung">', "Left lung"),
        ("<html><select><option>Right<option selected>Left</select> 10<sup>6</sup>", "Left 10^6"),
        ("<html><table><tr><td>a<br>b</td><td>c<br>d</td></tr></table>", "a\nb c\nd"),
    ],
)
def test_markup_gives_what_its_reader_would_see(read, texts, content, text):
    assert texts(read(content, "a")) == {"a": [text]}


@pytest.mark.parametrize("x", [50, 300])
def test_a_header_and_a_footer_stay_out_of_the_columns(read, texts, x):
    lines = [(50 + 250 * side, 700 - 14 * n, (LEFT, RIGHT)[side][n]) for n in (0, 1) for side in (0, 1)]
    [text] = texts(read(drawn((x, 800, "North Laboratory"), *lines, (x, 30, "Page 1 of 2")), "a.pdf"))["a"]
    assert text.split("\n") == ["North Laboratory", *LEFT, "", *RIGHT, "Page 1 of 2"]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ('<Form id="1">\n<Item title="Invasive carcinoma" selected="false"/></Form>', "is XML"),
        ('<DiagnosticReport xmlns="http://hl7.org/fhir"><id value="1"/></DiagnosticReport>', "FHIR in XML"),
    ],
)
def test_xml_is_never_taken_for_a_reports_text(read, content, named):
    with pytest.raises(InputError, match=named):
        read(content, "report.txt")


def test_a_word_drop_down_is_read_as_its_choice(read, texts):
    entries = "".join(f'<w:listEntry w:val="{each}"/>' for each in ("benign", "carcinoma"))
    field = (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/>{entries}</w:ddList>'
        '</w:ffData></w:fldChar></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )
    body = f"<w:p><w:r><w:t>Diagnosis: </w:t></w:r>{field}</w:p>"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        archive.writestr(
            "word/document.xml", f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
        )
    assert texts(read(content.getvalue(), "r.docx")) == {"r": ["Diagnosis: carcinoma"]}
