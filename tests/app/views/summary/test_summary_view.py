from dataclasses import replace

import pytest
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QPushButton

from casescope.cases import Case, Report
from casescope.errors import DeviceError
from casescope.summaries.file import load_summarizer, save_summarizer
from casescope.summaries.network import SummarizerNet
from casescope_app.control.selection import Selection
from casescope_app.jobs import Worker
from casescope_app.views.summary.view import SummaryView

LUNG = Report("r1", "🔬 Specimen:\r\nleft lung. Tumor present.", title="biopsy", labels={"summary": "given"})
KIDNEY = Report("r2", "Specimen: right kidney. Tumor present.")


class State(QObject):
    """What the view reads of the window: the open case, its selected report, and the device."""

    changed = Signal()
    case, shown_id, selection, device = None, "", Selection(), "cpu"

    def show(self, case_id, *reports):
        self.case, self.shown_id = Case(case_id, reports) if reports else None, case_id
        self.selection = Selection(source=len(reports) - 1)
        self.changed.emit()

    def use(self, device):
        self.device = device
        self.changed.emit()


@pytest.fixture
def state():
    return State()


@pytest.fixture
def worker(qtbot):
    worker = Worker()
    yield worker
    worker.shutdown()


@pytest.fixture
def settle(qtbot, worker):
    return lambda: qtbot.waitUntil(lambda: not worker.is_busy(), timeout=20_000)


@pytest.fixture
def empty(qtbot, state, worker):
    view = SummaryView(state, worker, lambda: state.device)
    qtbot.addWidget(view)
    view.resize(1050, 640)
    view.show()
    return view


@pytest.fixture
def view(empty, state, settle, data):
    empty.open_summarizer(data / "summarizer-v1.safetensors")
    settle()
    state.show("A", LUNG)
    settle()
    return empty


def cells(table, row):
    return [cell.text for cell in table.rows[row][1:]]


def click(qtbot, table, row, column):
    centre = table.visualRect(table.model().index(row, column)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=centre)


def test_the_default_is_loaded_only_for_the_first_report(qtbot, empty, state, worker, settle):
    assert not worker.is_busy()
    with qtbot.waitSignal(empty.open_requested):
        empty.empty.findChild(QPushButton).click()
    state.show("A", Report("r", "Right kidney, nephrectomy: clear cell renal cell carcinoma."))
    settle()
    assert empty.draft.text().endswith("kidney")
    assert "not free summarizing" in empty.note.text()


def test_the_draft_and_its_beams_are_shown(view):
    assert view.draft.text() == f"Draft: {cells(view.lines, 0)[0]}" == "Draft: carcinoma of the left lung"
    assert len(view.lines.rows) == 5
    assert view.report_title.text() == "A · report 1 · biopsy"
    assert view.author.text() == "summarizer-v1.safetensors · attention-based encoder"
    assert not view.heatmap.is_empty


def test_an_old_draft_never_stands_beside_a_new_report(view, state, settle):
    state.show("B", LUNG)
    state.show("C", KIDNEY)
    assert (view.draft.text(), len(view.lines.rows)) == ("Drafting…", 0)
    assert view.heatmap.is_empty
    settle()
    assert view.draft.text() == "Draft: carcinoma of the right kidney"
    state.show("")
    assert (view.empty.isVisible(), view.draft.isVisible(), view.text.text) == (True, False, "")


def test_a_typed_line_is_scored_word_by_word(qtbot, view, settle):
    qtbot.keyClicks(view.typed, "carcinoma of the right zebra")
    settle()
    line, _, perplexity = cells(view.lines, 5)
    bits = [float(cell) for cell in cells(view.strip, 0)]
    assert line == "carcinoma of the right zebra"
    assert float(perplexity.replace(",", "")) == pytest.approx(2 ** (sum(bits) / 6), rel=0.01)
    assert bits[3] > 1 > bits[2]
    assert view.strip.table.header[5] == "zebra (?)"


def test_a_typed_line_follows_its_case_and_no_other(view, state, settle):
    view.typed.setText("carcinoma")
    state.show("A", LUNG, KIDNEY)
    settle()
    assert len(view.lines.rows) == 6
    state.show("B", KIDNEY)
    settle()
    assert (view.typed.text(), len(view.lines.rows)) == ("", 5)


def test_a_line_without_words_is_explained(view, settle):
    view.typed.setText("?!")
    settle()
    assert "1 to 200 words" in view.warning.text()
    view.typed.clear()
    settle()
    assert view.warning.text() == ""


def test_the_heatmap_the_words_and_the_text_lead_to_each_other(qtbot, view):
    centre = view.heatmap.cell_rect(4, 3).center().toPoint()
    qtbot.mouseClick(view.heatmap.canvas.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    assert (view.text.textCursor().selectedText(), view.step) == ("lung", 4)
    assert "“lung”" in view.legend.text()

    click(qtbot, view.strip, 0, 4)
    strongest = view.line.attention[3].argmax()
    words = ["Specimen", ":", "left", "lung", "Tumor", "present"]
    assert view.text.textCursor().selectedText() == words[strongest]

    before = view.heatmap.grab().toImage()
    view.text.find("present")
    assert view.heatmap.grab().toImage() != before


def test_a_long_report_shows_its_most_attended_words_or_all(view, state, settle, tmp_path):
    state.show("A", LUNG, Report("r", "left lung tumor " * 300))
    settle()
    assert "first 800 words" in view.warning.text()
    for everything, columns in ((False, 24), (True, 800)):
        view.all_words.setChecked(everything)
        view.heatmap.export(tmp_path / "map.csv")
        assert (tmp_path / "map.csv").read_text().splitlines()[1].count(",") == columns


def test_the_draft_and_a_reference_go_to_text_metrics(qtbot, view, state, settle):
    sent = []
    view.compare_requested.connect(lambda *pair: sent.append(pair))
    view.compare_button.click()
    view.typed.setText("Lung cancer.")
    settle()
    view.send_to_metrics()
    click(qtbot, view.lines, 1, 0)
    view.send_to_metrics()
    draft, second = (cells(view.lines, row)[0] for row in (0, 1))
    state.show("B", Report("r", ""))
    settle()
    view.send_to_metrics()
    assert sent == [(draft, "given"), (draft, "Lung cancer."), (second, "Lung cancer.")]
    assert "no draft" in view.warning.text()
    assert not view.compare_button.isEnabled()


def test_a_bad_file_leaves_the_open_summarizer_in_place(view, state, settle, tmp_path):
    (tmp_path / "bad.safetensors").write_text("no weights here")
    view.open_summarizer(tmp_path / "bad.safetensors")
    settle()
    state.show("B", KIDNEY)
    settle()
    assert "bad.safetensors" in view.banner.text()
    assert view.draft.text() == "Draft: carcinoma of the right kidney"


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
    assert view.heatmap.is_empty
    assert len(cells(view.strip, 0)) == len(view.line.words) + 1


def test_a_device_fault_goes_to_the_window_and_the_cpu_carries_on(qtbot, view, state, worker, settle):
    with qtbot.waitSignal(worker.failed) as failure:
        state.use("cuda:99")
    assert isinstance(failure.args[0], DeviceError)
    assert view.draft.text() == "No draft"
    state.use("cpu")
    settle()
    assert view.draft.text() == "Draft: carcinoma of the left lung"


def test_the_report_text_zooms(view):
    before = view.text.currentFont().pointSizeF()
    view.text.set_text_zoom(3)
    assert view.text.currentFont().pointSizeF() == before + 3
