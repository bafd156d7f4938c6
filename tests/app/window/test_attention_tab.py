import csv

import numpy as np
import pytest
from PySide6.QtCore import Qt

from casescope import AttentionRules, load_model
from casescope_app.tabs import ATTENTION


@pytest.fixture
def maps(researcher):
    return researcher.open_page(ATTENTION, "This case")


@pytest.fixture
def numbers(tmp_path):
    def read(plot, first_column=1):
        plot.export(tmp_path / "numbers.csv")
        _, *rows = csv.reader((tmp_path / "numbers.csv").read_text().splitlines())
        return np.array([[float(cell or "nan") for cell in row[first_column:]] for row in rows])

    return read


def masked(values):
    return pytest.approx(np.where(np.tri(4), values, np.nan), abs=1e-5, nan_ok=True)


def test_it_opens_on_the_mean_beside_every_head_and_a_head_is_chosen_three_ways(
    researcher, maps, numbers, qtbot
):
    heads = researcher.state.prediction.attention
    assert numbers(maps.heatmap) == masked(heads.mean(axis=0))
    assert numbers(maps.grid, 2).reshape(9, 4, 4)[1:] == masked(heads)
    assert maps.heatmap.cell_rect(0, 0).width() == pytest.approx(maps.heatmap.cell_rect(0, 0).height())
    researcher.click(maps.grid.canvas.viewport(), maps.grid.boxes[2].center().toPoint())
    assert numbers(maps.heatmap) == masked(heads[1])
    qtbot.keyClick(maps.grid, Qt.Key_Left)
    assert maps.heatmap.title.text() == "Attention, head 1"
    researcher.pick(maps.head_box, 4)
    researcher.pick(maps.view_box, 1)
    weights = np.exp(numbers(maps.heatmap))
    assert weights / np.nansum(weights, axis=1, keepdims=True) == masked(heads[3])


def test_a_click_blocks_a_cell_and_another_frees_it(researcher, maps, numbers):
    app, before = researcher, researcher.state.prediction.attention.mean(axis=0)
    expected = load_model(device="cpu").predict(app.state.case, rules=AttentionRules(blocked_cells={(3, 1)}))
    app.click(maps.heatmap.canvas.viewport(), maps.heatmap.cell_rect(3, 1).center().toPoint())
    np.testing.assert_allclose(app.state.prediction.logits["site"], expected.logits["site"], atol=1e-4)
    assert "4→2 blocked" in maps.what_if_bar.changes.text()
    assert any("was " in row.note for row in maps.values.rows)
    app.pick(maps.view_box, 2)
    assert numbers(maps.heatmap) == masked(expected.attention.mean(axis=0) - before)
    app.click(maps.heatmap.canvas.viewport(), maps.heatmap.cell_rect(3, 1).center().toPoint())
    assert (app.state.what_if, maps.heatmap.figure) == (None, None)


def test_the_caption_stays_true_with_a_muted_head(researcher, maps):
    assert "Each row adds up to 1" in maps.explanation.text()
    researcher.state.change_rules(AttentionRules(muted_heads={0}))
    researcher.settle()
    assert "short of 1" in maps.explanation.text()


def test_one_report_explains_itself(researcher, maps, numbers):
    researcher.session.choose_case(3)
    researcher.settle()
    assert "only to itself" in maps.grid.placeholder
    assert numbers(maps.heatmap).tolist() == [[1]]


def test_the_heads_statistics_are_of_the_chosen_split(launch, tmp_path, numbers):
    rows = [
        f"c{case},colon {'carcinoma ' * at},{'test' if case else 'train'}"
        for case in range(3)
        for at in (1, 2)
    ]
    (tmp_path / "cases.csv").write_text("\n".join(["case_id,text,split", *rows]))
    app = launch(tmp_path / "cases.csv", arrangement="research")
    page, box = app.open_page(ATTENTION, "Heads"), app.window.tabs.attention.subset_bar.split_box
    assert "n = 3 cases" in page.status.text()
    assert numbers(page.plot.plot)[-1] == pytest.approx([1, 0.5, 0.5, 0.5]), "uniform over two reports"
    app.pick(box, box.findText("Split: test"))
    assert "n = 2 cases" in page.status.text()
