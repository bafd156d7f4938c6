import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QSizeF, Qt
from PySide6.QtGui import QAction, QColor, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip

from casescope.display.figures import ATTENTION_SCALE, Matrix, Scale
from casescope_app.widgets import theme
from casescope_app.widgets.color_scale import ColorScale
from casescope_app.widgets.heatmap import Heatmap

WEIGHTS = np.array([[1, 0, 0], [0, 1, 0], [0.25, 0.5, 0.25]])
FUTURE = np.triu(np.ones((3, 3), dtype=bool), 1)
ATTENTION = ATTENTION_SCALE


@pytest.fixture
def heatmap(qtbot):
    widget = Heatmap()
    qtbot.addWidget(widget)
    theme.apply(theme.LIGHT, widget)
    widget.resize(400, 280)
    fill(widget, WEIGHTS, FUTURE)
    with qtbot.waitActive(widget):
        widget.show()
    widget.setFocus()
    return widget


def matrix(values, scale=ATTENTION, rows=None):
    numbers = [str(number + 1) for number in range(len(values))]
    return Matrix("Attention", "", values, "Report", rows or numbers, "Attends to", numbers, scale)


def fill(heatmap, values, masked=False, scale=ATTENTION, rows=None):
    heatmap.show_figure(matrix(np.where(masked, np.nan, values), scale, rows))


def colours(scale, scheme=theme.LIGHT):
    return ColorScale(figure := matrix(WEIGHTS, scale), [figure], scheme)


def centre(heatmap, row, column):
    return heatmap.cell_rect(row, column).center().toPoint()


def shades(heatmap, row, column):
    """The colours along a line through the cell, above its number."""
    box, image = heatmap.cell_rect(row, column).toRect(), heatmap.canvas.grab().toImage()
    return {image.pixelColor(x, box.top() + 5).name() for x in range(box.left() + 5, box.right() - 5)}


def test_hovering_gives_the_value_and_labels_stay_text(qtbot, heatmap):
    fill(heatmap, WEIGHTS, FUTURE, rows=["a", "b", "ER <1% and PR >90%"])
    qtbot.mouseMove(heatmap.canvas.viewport(), centre(heatmap, 2, 1))
    assert heatmap.hover_text == "Report: ER <1% and PR >90%\nAttends to: b\nAttention: 0.50"
    assert "ER &lt;1% and PR &gt;90%" in QToolTip.text()
    qtbot.mouseMove(heatmap.canvas.viewport(), centre(heatmap, 0, 2))
    assert heatmap.hover_text.endswith("masked")
    qtbot.mouseMove(heatmap.canvas.viewport(), QPoint(1, 1))
    assert heatmap.hover_text == ""


@pytest.mark.parametrize("scheme", [theme.LIGHT, theme.DARK])
def test_a_masked_cell_is_hatched_and_a_zero_is_coloured(heatmap, scheme):
    theme.apply(scheme, heatmap)
    zero, masked = shades(heatmap, 1, 0), shades(heatmap, 0, 1)
    assert len(zero) == 1
    assert len(masked) > 1
    assert scheme.base in masked
    assert not zero & masked


def test_a_diverging_scale_ends_in_the_themes_colours(heatmap):
    fill(heatmap, np.array([[1, 1], [-2.0, 9.0]]), scale=Scale("Contribution", -2, 2, True))
    assert (shades(heatmap, 1, 0), shades(heatmap, 1, 1)) == ({theme.LIGHT.negative}, {theme.LIGHT.positive})


@pytest.mark.parametrize("scheme", [theme.LIGHT, theme.DARK])
def test_a_sequential_scale_reads_in_grey(scheme):
    grey = colours(ATTENTION, scheme).pixels(np.linspace(0, 1, 20)[None])[0, :, :3] @ [0.299, 0.587, 0.114]
    assert len(set(np.sign(np.diff(grey)))) == 1


def test_merging_keeps_peaks_and_the_mask():
    values, pixels = np.array([[0.5, -3, np.nan, np.nan, 2], [1, 1.5, np.nan, np.nan, np.nan]]), QSizeF(3, 1)
    np.testing.assert_equal(colours(ATTENTION).shrink(values, pixels), ([[1.5, np.nan, 2]], 2, 2))
    np.testing.assert_equal(colours(Scale("", -3, 3, True)).shrink(values, pixels)[0], [[-3, np.nan, 2]])


def test_a_lone_peak_among_500_reports_is_seen_where_it_is(heatmap):
    values = np.zeros((500, 500))
    values[333, 121] = 1
    fill(heatmap, values)
    image, at = heatmap.canvas.grab().toImage(), centre(heatmap, 333, 121)
    near = [image.pixelColor(at + QPoint(x, y)) for x in range(-2, 3) for y in range(-2, 3)]
    assert min(map(QColor.lightness, near)) < 100


def test_mouse_and_keys_choose_cells(qtbot, heatmap):
    chosen = []
    heatmap.cell_chosen.connect(lambda *cell: chosen.append(cell))
    heatmap.addAction(QAction(heatmap, shortcut="Return"))
    for point in (QPoint(1, 1), centre(heatmap, 0, 2), centre(heatmap, 1, 0)):
        qtbot.mouseClick(heatmap.canvas.viewport(), Qt.LeftButton, pos=point)
    for key in (Qt.Key_Left, Qt.Key_Down, Qt.Key_Down, Qt.Key_Right, Qt.Key_A, Qt.Key_Return):
        qtbot.keyClick(heatmap, key)
    assert chosen == [(0, 2), (1, 0), (2, 1)]
    assert heatmap.accessibleDescription().endswith("0.50")
    heatmap.set_current(0)
    qtbot.keyClick(heatmap, Qt.Key_Return)
    assert chosen[-1] == (0, 0)


def test_the_current_row_is_outlined(heatmap):
    heatmap.clearFocus()
    edge = centre(heatmap, 2, 2)
    edge.setY(round(heatmap.cell_rect(2, 2).top()))

    def is_outlined(*current):
        heatmap.set_current(*current)
        return heatmap.canvas.grab().toImage().pixelColor(edge).lightness() < 110

    assert [is_outlined(2), is_outlined(2, 2), is_outlined(2, 0), is_outlined(None)] == [
        True,
        True,
        False,
        False,
    ]


def test_zoom_follows_the_cursor_outlives_new_values_and_resets(qtbot, heatmap):
    fill(heatmap, np.eye(40))
    whole = heatmap.cell_rect(0, 0)
    for key in (Qt.Key_Plus, Qt.Key_Plus, *[Qt.Key_Right] * 39):
        qtbot.keyClick(heatmap, key)
    fill(heatmap, np.ones((40, 40)))
    assert heatmap.cell_rect(0, 0).width() == pytest.approx(4 * whole.width())
    assert heatmap.cell_rect(0, 39).right() == pytest.approx(whole.left() + 40 * whole.width())
    qtbot.mouseClick(heatmap.reset_button, Qt.LeftButton)
    assert heatmap.cell_rect(0, 0) == whole
    assert not heatmap.reset_button.isVisible()


def test_the_wheel_zooms_and_zero_resets(qtbot, heatmap):
    whole, at, viewport = heatmap.cell_rect(0, 0), centre(heatmap, 1, 1), heatmap.canvas.viewport()
    places = (QPointF(at), QPointF(viewport.mapToGlobal(at)), QPoint(), QPoint(0, 240))
    QApplication.sendEvent(
        viewport, QWheelEvent(*places, Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False)
    )
    assert heatmap.cell_rect(0, 0).width() > whole.width()
    qtbot.keyClick(heatmap, Qt.Key_0)
    assert heatmap.cell_rect(0, 0) == whole


def test_an_empty_matrix_clears(heatmap):
    heatmap.show_figure(None)
    assert not heatmap.export_button.isEnabled()
    image = heatmap.canvas.grab().toImage()
    assert {image.pixelColor(x, 60).name() for x in range(1, image.width() - 1)} == {theme.LIGHT.base}


def test_a_range_and_a_palette_are_the_users_and_clipping_is_marked(heatmap, tmp_path):
    heatmap.show_figure(matrix(WEIGHTS).styled(palette="white,red", value_range=(0, 0.5)))
    assert shades(heatmap, 2, 1) == shades(heatmap, 1, 1) == {"#ff0000"}
    heatmap.export(tmp_path / "plot.svg")
    assert "≥0.50" in (tmp_path / "plot.svg").read_text()
