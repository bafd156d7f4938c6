import re
from dataclasses import replace

import numpy as np
import pytest
from defusedxml import ElementTree
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog, QLineEdit

from casescope.display.figures import Matrix, Page, Scale, ShadedWords
from casescope.errors import OutputError
from casescope_app.widgets import theme
from casescope_app.widgets.exporting import ExportButton, ExportDialog
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.text_picture import export_text, text_writer

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def heatmap(qtbot):
    qtbot.addWidget(widget := Heatmap())
    values = np.array([[1, np.nan, np.nan, np.nan], [0.125, 0.875, np.nan, np.nan]], dtype=np.float32)
    title, caption = "Head <b>1</b> & co", "A model, n = 7 cases"
    widget.show_figure(
        Matrix(
            title, caption, values, "Report", ["=1+1", "nul\x00"], "Attends to", "WXYZ", Scale("Attention")
        )
    )
    return widget


def svg_texts(path):
    return [element.text for element in ElementTree.parse(path).iter(f"{SVG}text")]


def svg_place(group, x):
    scale, *_, shift, _ = map(float, re.findall(r"-?[\d.]+(?:e-?\d+)?", group.get("transform")))
    return scale * float(x) + shift


def assert_labels_are_under_their_columns(labels, left, right):
    centres = left + (np.arange(4) + 0.5) * (right - left) / 4
    # A label is placed by its left edge, half a letter before the centre.
    np.testing.assert_allclose([labels[letter] for letter in "WXYZ"], centres - 4, atol=3)


def test_an_svg_holds_title_and_legend_and_its_axes_meet_its_cells(heatmap, tmp_path):
    heatmap.export(tmp_path / "plot.svg")
    assert {"Head <b>1</b> & co", "masked", "0.88"} <= set(svg_texts(tmp_path / "plot.svg"))
    parts = [
        (group, part) for group in ElementTree.parse(tmp_path / "plot.svg").iter(f"{SVG}g") for part in group
    ]
    labels = {part.text: svg_place(group, part.get("x")) for group, part in parts if part.tag == f"{SVG}text"}
    assert not [part for _, part in parts if part.tag == f"{SVG}image"]
    cells = [part for _, part in parts if part.tag == f"{SVG}rect"]
    by_size = {}
    for group, part in parts:
        if part in cells:
            by_size.setdefault((part.get("width"), part.get("height")), []).append((group, part))
    # The three cells that are not masked are the only three rectangles of one size.
    group, first = min(
        next(each for each in by_size.values() if len(each) == 3), key=lambda each: float(each[1].get("x"))
    )
    left, width = float(first.get("x")), float(first.get("width"))
    assert_labels_are_under_their_columns(labels, svg_place(group, left), svg_place(group, left + 4 * width))


def test_a_pdf_has_the_chosen_size_and_font_and_no_bitmap(heatmap, tmp_path):
    heatmap.export(tmp_path / "plot.PDF", Page(85, 60, font_size=7))
    (page,) = PdfReader(tmp_path / "plot.PDF").pages
    points = set()

    def note_size(text, matrix, text_matrix, font, size):
        if text.strip():
            points.add(round(size * np.hypot(*matrix[:2]), 1))

    text = page.extract_text(visitor_text=note_size)
    assert [float(side) * 25.4 / 72 for side in page.mediabox[2:]] == pytest.approx([85, 60], abs=0.4)
    assert points == {7}
    assert not page.images
    assert all(part in " ".join(text.split()) for part in ("masked", "<b>1</b>", "n = 7 cases"))


def test_very_many_cells_become_a_bitmap(qtbot, tmp_path):
    heatmap, labels = Heatmap(), [str(number) for number in range(300)]
    qtbot.addWidget(heatmap)
    values = np.random.default_rng(0).random((300, 300))
    heatmap.show_figure(Matrix("", "", values, "", labels, "", labels, Scale("")))
    heatmap.export(tmp_path / "plot.svg")
    assert "<image" in (tmp_path / "plot.svg").read_text()


def test_shaded_text_exports_with_each_word_on_its_shade(qapp, tmp_path):
    text, spans = "a \U0001f9ec <b>\r\n\tlobular no", np.array([[10, 17], [18, 20]])
    words = ShadedWords(
        "T", "c", text, spans, np.array([1, -0.5]), 1, ("for", "against"), np.array([False, True]), None
    )
    export_text(words, tmp_path / "words.svg", Page())
    parts = list(ElementTree.parse(tmp_path / "words.svg").iter())
    places = {part.text: float(part.get("x")) for part in parts if part.tag == f"{SVG}text"}
    assert {"<b>", "for", "against", "unknown word"} <= set(places)
    shades = [float(part.get("x")) + 1 for part in parts if part.tag == f"{SVG}rect"]
    assert pytest.approx(places["no"], abs=0.1) in shades
    export_text(words, tmp_path / "words.csv", Page())
    assert (tmp_path / "words.csv").read_text().splitlines()[1:] == ["lobular,10,17,1", "no,18,20,-0.5"]
    with pytest.raises(OutputError, match="as CSV"):
        export_text(replace(words, text=text + "\n" * 500), tmp_path / "words.png", Page())


def test_shaded_text_is_drawn_the_same_in_the_background(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(ExportDialog, "_last_page", Page())
    words = ShadedWords(
        "T", "c", "lobular", np.array([[0, 7]]), np.ones(1), 1, ("for", None), np.zeros(1, bool), None
    )
    qtbot.addWidget(button := ExportButton())
    button.offer("Words", text_writer(words))
    button.click()
    with qtbot.waitSignal(button.findChild(QFileDialog).ended):
        button.findChild(QFileDialog).fileSelected.emit(str(tmp_path / "background.png"))
    export_text(words, tmp_path / "direct.png", Page())
    assert (tmp_path / "background.png").read_bytes() == (tmp_path / "direct.png").read_bytes()


def test_a_png_is_light_and_sharp_and_leaves_the_screen_as_it_was(heatmap, tmp_path):
    theme.apply(theme.DARK, heatmap)
    heatmap.show()
    before = heatmap.grab().toImage()
    heatmap.export(tmp_path / "plot.png")
    image = QImage(str(tmp_path / "plot.png"))
    assert image.width() >= 2000
    assert image.pixelColor(2, 2).name() == "#ffffff"
    assert heatmap.grab().toImage() == before


def test_a_csv_leaves_masked_cells_empty_and_runs_no_formula(heatmap, tmp_path):
    heatmap.export(tmp_path / "plot.csv")
    lines = (tmp_path / "plot.csv").read_text().splitlines()
    assert lines == ["Report \\ Attends to,W,X,Y,Z", "'=1+1,1,,,", "nul\x00,0.125,0.875,,"]


def test_refusals_leave_nothing_behind(heatmap, tmp_path):
    with pytest.raises(OutputError, match=r"\.png, \.svg"):
        heatmap.export(tmp_path / "plot.jpg")
    for page, cause in (
        (Page(font="No Such Font"), "not installed"),
        (Page(40, 40, font_size=20), "too small"),
    ):
        with pytest.raises(OutputError, match=cause):
            heatmap.export(tmp_path / "plot.png", page)
    assert not list(tmp_path.iterdir())


def test_the_dialog_adds_the_extension_and_errors_show_in_the_window(qtbot, heatmap, tmp_path, monkeypatch):
    monkeypatch.setattr(ExportDialog, "_last_page", Page())
    heatmap.show()
    qtbot.mouseClick(heatmap.export_button, Qt.LeftButton)
    dialog = heatmap.findChild(QFileDialog)
    with qtbot.waitSignal(dialog.destroyed):
        dialog.fileSelected.emit(str(tmp_path / "missing" / "plot.png"))
    assert "Cannot write" in heatmap.export_button.banner.text()
    heatmap.export_button.click()
    dialog = heatmap.findChild(QFileDialog)
    dialog.filterSelected.emit("SVG drawing (*.svg)")
    dialog.width_box.setValue(127)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path / "plot"))
    with qtbot.waitSignal(dialog.destroyed):
        dialog.accept()
    assert "masked" in svg_texts(tmp_path / "plot.svg")
    assert float(ElementTree.parse(tmp_path / "plot.svg").getroot().get("width")[:-2]) == pytest.approx(
        127, abs=0.3
    )
    assert not heatmap.export_button.banner.isVisible()


def test_a_file_is_written_in_the_background_as_the_plot_was_and_outlasts_a_closing_window(heatmap, tmp_path):
    heatmap.export_button.click()
    dialog = heatmap.findChild(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "plot.csv"))
    heatmap.show_figure(Matrix("", "", np.ones((1, 1)), "", "a", "", "b", Scale("")))
    dialog.reject()
    assert (tmp_path / "plot.csv").read_text().splitlines()[1] == "'=1+1,1,,,"
