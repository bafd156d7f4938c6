import csv
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt

from casescope.cases import Cohort
from casescope.evaluation.heads import HeadStatistics
from casescope.evaluation.of_workspace import head_statistics
from casescope.results import Prediction
from casescope_app.views.attention import AttentionView
from tests.builders import case_of
from tests.core.workspace import samples

ON_ITSELF = np.eye(3)
UNIFORM = np.tril(np.ones((3, 3))) / [[1], [2], [3]]
LABELS = ["1 biopsy", "2 resection", "3 addendum"]


def prediction(*heads, forward_mask=True):
    attention, count = np.array(heads, dtype=np.float32), len(heads[0])
    return Prediction("case", ({},) * count, ("",) * count, {}, attention, attention, forward_mask)


@pytest.fixture
def view(qtbot):
    widget = AttentionView()
    qtbot.addWidget(widget)
    widget.resize(1050, 640)
    widget.set_prediction(prediction(ON_ITSELF, UNIFORM), LABELS)
    widget.set_report(2)
    with qtbot.waitActive(widget):
        widget.show()
    return widget


@pytest.fixture
def numbers(tmp_path):
    def read(figure, first_column=1):
        figure.export(tmp_path / "numbers.csv")
        _, *rows = csv.reader((tmp_path / "numbers.csv").read_text().splitlines())
        return np.array([[float(cell or "nan") for cell in row[first_column:]] for row in rows])

    return read


def masked(values):
    return pytest.approx(np.where(np.tri(3), values, np.nan), nan_ok=True)


def test_it_opens_on_the_mean_beside_every_head(view, numbers):
    mean = (ON_ITSELF + UNIFORM) / 2
    assert numbers(view.heatmap) == masked(mean)
    assert numbers(view.grid, 2).reshape(3, 3, 3) == masked([mean, ON_ITSELF, UNIFORM])


def one_cases_statistics():
    means = prediction(ON_ITSELF, UNIFORM).summary().head_statistics
    return HeadStatistics.of(samples.MODEL, [(0, 3, means)])


def test_a_head_is_chosen_by_panel_key_bar_or_list(qtbot, view, numbers):
    chosen = []
    view.head_chosen.connect(chosen.append)
    view.statistics.show_statistics(one_cases_statistics())
    view.set_head(0)
    qtbot.mouseClick(
        view.grid.canvas.viewport(), Qt.LeftButton, pos=view.grid.panel_rect(2).center().toPoint()
    )
    assert numbers(view.heatmap) == masked(UNIFORM)
    for key in (Qt.Key_Right, Qt.Key_Left, Qt.Key_Left):
        qtbot.keyClick(view.grid, key)
    qtbot.mouseClick(
        view.statistics.canvas.viewport(), Qt.LeftButton, pos=view.statistics.row_rect(1).center().toPoint()
    )
    qtbot.keyClick(view.head_box, Qt.Key_Up)
    assert chosen == [1, 0, None, 1, 0]
    assert view.heatmap.title() == "Attention, head 1"


def test_uniform_attention_is_one_on_the_relative_scale_with_or_without_the_mask(view, numbers):
    view.set_head(1)
    view.scale_box.setCurrentIndex(1)
    assert numbers(view.heatmap) == masked(np.ones((3, 3)))
    view.set_prediction(prediction(ON_ITSELF, np.full((3, 3), 1 / 3), forward_mask=False), LABELS)
    assert numbers(view.heatmap) == pytest.approx(np.ones((3, 3)))


def test_cells_lead_to_reports_and_panels_give_values(qtbot, view):
    with qtbot.waitSignal(view.cell_chosen) as chosen:
        qtbot.keyClick(view.heatmap, Qt.Key_Return)
    assert chosen.args == [2, 0]
    panel = view.grid.panel_rect(2)
    qtbot.mouseMove(view.grid.canvas.viewport(), panel.center().toPoint())
    assert view.grid.hover_text == "Head 2\nReport: 2 resection\nAttends to: 2 resection\nAttention: 0.50"


def test_one_report_explains_itself_and_no_case_clears(view, numbers):
    view.set_head(1)
    view.set_prediction(prediction([[1.0]]), LABELS[:1])
    assert "only to itself" in view.grid.placeholder()
    assert numbers(view.heatmap).tolist() == [[1]]
    view.set_prediction(None, [])
    assert view.heatmap.is_empty()
    assert view.grid.placeholder() == ""


def test_statistics_average_the_cases_of_several_reports_beside_uniform_attention(view, numbers, tmp_path):
    usual, swapped = prediction(ON_ITSELF, UNIFORM).summary(), prediction(UNIFORM, UNIFORM).summary()
    summaries = [usual] * 200 + [prediction([[1.0]], [[1.0]]).summary()] + [swapped] * 200
    cases = [case_of(*"abc"[: each.report_count], case_id=str(at)) for at, each in enumerate(summaries)]
    with closing(samples.new_review(tmp_path / "w.casescope", Cohort("c", tuple(cases)))) as review:
        review.set_model(samples.MODEL)
        assert head_statistics(review) is None
        review.add_summaries(replace(each, case_id=str(at)) for at, each in enumerate(summaries))
        view.statistics.show_statistics(head_statistics(review))
    assert "400 cases" in view.statistics.title()
    even = np.array([(1 + np.log2(3)) / 2, 5 / 12, 5 / 12, 5 / 12])
    assert numbers(view.statistics) == pytest.approx(
        np.array([(even + np.array([0, 1, 0, 0])) / 2, even, even])
    )
    view.statistics.show_statistics(None)
    assert view.statistics.is_empty()


def test_every_plot_exports_with_its_key(view, tmp_path):
    view.statistics.show_statistics(one_cases_statistics())
    for figure, key in ((view.heatmap, "masked"), (view.grid, "masked"), (view.statistics, "Entropy, bits")):
        figure.export(tmp_path / "plot.svg")
        assert key in (tmp_path / "plot.svg").read_text()
