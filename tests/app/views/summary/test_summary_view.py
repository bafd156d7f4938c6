from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from casescope.cases import Report
from casescope.errors import DeviceError
from casescope.summaries.file import load_summarizer, save_summarizer
from casescope.summaries.network import SummarizerNet
from casescope_app.jobs import Worker
from casescope_app.views.summary import SummaryView

LUNG = Report("r1", "🔬 Specimen:\r\nleft lung. Tumor present.", title="biopsy", labels={"summary": "given"})
KIDNEY = Report("r2", "Specimen: right kidney. Tumor present.")


@pytest.fixture
def worker(qtbot):
    worker = Worker()
    yield worker
    worker.shutdown()


@pytest.fixture
def settle(qtbot, worker):
    return lambda: qtbot.waitUntil(lambda: not worker.is_busy(), timeout=20_000)


@pytest.fixture
def view(qtbot, worker, settle, data):
    view = SummaryView(worker)
    qtbot.addWidget(view)
    view.resize(1050, 640)
    view.show()
    view.open_summarizer(data / "summarizer-v1.safetensors")
    view.set_report("A", 0, LUNG)
    settle()
    return view


def cells(table, row):
    return [table.item(row, column).text() for column in range(table.columnCount())]


def click(qtbot, table, row, column):
    centre = table.visualItemRect(table.item(row, column)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=centre)


def test_the_default_is_loaded_only_for_the_first_report(qtbot, worker, settle):
    view = SummaryView(worker)
    qtbot.addWidget(view)
    view.set_device("cpu")
    assert not worker.is_busy()
    view.set_report("A", 0, KIDNEY)
    settle()
    assert view.draft.text().endswith("kidney")
    assert "not free summarizing" in view.note.text()


def test_the_draft_and_its_beams_are_shown(view):
    assert view.draft.text() == cells(view.lines, 0)[0] == "carcinoma of the left lung"
    assert view.lines.rowCount() == 5
    assert view.report_title.text() == "A · report 1 · biopsy"
    assert view.author.text() == "summarizer-v1.safetensors · attention-based encoder"
    assert not view.alignment.heatmap.is_empty()


def test_an_old_draft_never_stands_beside_a_new_report(view, settle):
    view.set_report("B", 0, LUNG)
    view.set_report("C", 0, KIDNEY)
    assert (view.draft.text(), view.lines.rowCount()) == ("Drafting…", 0)
    assert view.alignment.heatmap.is_empty()
    settle()
    assert view.draft.text() == "carcinoma of the right kidney"
    view.set_report("", 0, None)
    assert (view.draft.text(), view.alignment.text.text()) == ("Select a report.", "")


def test_a_typed_line_is_scored_word_by_word(qtbot, view, settle):
    qtbot.keyClicks(view.typed, "carcinoma of the right zebra")
    settle()
    line, _, perplexity = cells(view.lines, 5)
    bits = [float(cell) for cell in cells(view.alignment.strip, 0)]
    assert line == "carcinoma of the right zebra"
    assert float(perplexity.replace(",", "")) == pytest.approx(2 ** (sum(bits) / 6), rel=0.01)
    assert bits[3] > 1 > bits[2]
    assert view.alignment.strip.horizontalHeaderItem(4).text() == "zebra (?)"


def test_a_typed_line_follows_its_case_and_no_other(view, settle):
    view.typed.setText("carcinoma")
    view.set_report("A", 1, KIDNEY)
    settle()
    assert view.lines.rowCount() == 6
    view.set_report("B", 0, KIDNEY)
    settle()
    assert (view.typed.text(), view.lines.rowCount()) == ("", 5)


def test_a_line_without_words_is_explained(view, settle):
    view.typed.setText("?!")
    settle()
    assert "1 to 200 words" in view.warning.text()
    view.typed.clear()
    assert view.warning.text() == ""


def test_the_heatmap_the_words_and_the_text_lead_to_each_other(qtbot, view):
    shown = view.alignment
    centre = shown.heatmap.cell_rect(4, 3).center().toPoint()
    qtbot.mouseClick(shown.heatmap.canvas.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    assert (shown.text.textCursor().selectedText(), shown.strip.step()) == ("lung", 4)
    assert "“lung”" in shown.legend.accessibleName()

    click(qtbot, shown.strip, 0, 3)
    strongest = view.lines.line().attention[3].argmax()
    words = ["Specimen", ":", "left", "lung", "Tumor", "present"]
    assert shown.text.textCursor().selectedText() == words[strongest]

    before = shown.heatmap.grab().toImage()
    shown.text.find_next("present")
    assert shown.heatmap.grab().toImage() != before


def test_a_long_report_shows_its_most_attended_words_or_all(view, settle, tmp_path):
    view.set_report("A", 1, Report("r", "left lung tumor " * 300))
    settle()
    assert "first 800 words" in view.warning.text()
    for everything, columns in ((False, 24), (True, 800)):
        view.alignment.all_words.setChecked(everything)
        view.alignment.heatmap.export(tmp_path / "map.csv")
        assert (tmp_path / "map.csv").read_text().splitlines()[1].count(",") == columns


def test_the_draft_and_a_reference_go_to_text_metrics(qtbot, view, settle):
    sent = []
    view.compare_requested.connect(lambda *pair: sent.append(pair))
    view.compare_button.click()
    view.typed.setText("Lung cancer.")
    settle()
    view.send_to_metrics()
    click(qtbot, view.lines, 1, 0)
    view.send_to_metrics()
    draft, second = (cells(view.lines, row)[0] for row in (0, 1))
    view.set_report("B", 0, Report("r", ""))
    settle()
    view.send_to_metrics()
    assert sent == [(draft, "given"), (draft, "Lung cancer."), (second, "Lung cancer.")]
    assert "no draft" in view.warning.text()
    assert not view.compare_button.isEnabled()


def test_a_bad_file_leaves_the_open_summarizer_in_place(view, settle, tmp_path):
    (tmp_path / "bad.safetensors").write_text("no weights here")
    view.open_summarizer(tmp_path / "bad.safetensors")
    settle()
    view.set_report("B", 0, KIDNEY)
    settle()
    assert "bad.safetensors" in view.banner.text()
    assert view.draft.text() == "carcinoma of the right kidney"


def test_a_summarizer_without_attention_is_opened_from_the_dialog(view, settle, data, tmp_path):
    tiny = load_summarizer(data / "summarizer-v1.safetensors", "cpu")
    sizes = len(tiny.report_vocabulary), len(tiny.line_vocabulary)
    net = SummarizerNet(replace(tiny.net.settings, encoder="bag"), *sizes)
    save_summarizer(replace(tiny, net=net), tmp_path / "bag.safetensors")
    view.open_button.click()
    dialog = view.findChild(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "bag.safetensors"))
    dialog.close()
    settle()
    assert view.author.text() == "bag.safetensors · bag-of-words encoder"
    assert view.alignment.heatmap.is_empty()
    assert view.alignment.strip.columnCount() > 1


def test_a_device_fault_goes_to_the_window_and_the_cpu_carries_on(qtbot, view, worker, settle):
    with qtbot.waitSignal(worker.failed) as failure:
        view.set_device("cuda:99")
    assert isinstance(failure.args[0], DeviceError)
    assert view.draft.text() == "No draft."
    view.set_device("cpu")
    settle()
    assert view.draft.text() == "carcinoma of the left lung"


def test_the_report_text_zooms(view):
    before = view.alignment.text.font().pointSizeF()
    view.set_text_zoom(3)
    assert view.alignment.text.font().pointSizeF() == before + 3
