import numpy as np
import pytest
from defusedxml import ElementTree
from PySide6.QtCore import QPoint, Qt

from casescope.display.figures import Lines, Series
from casescope_app.widgets import theme
from casescope_app.widgets.line_plot import LinePlot

SERIES = [Series("ER <1%", np.array([0.2, 0.5, 0.9])), Series("8500", np.array([0.8, 0.25, 0.1]))]


@pytest.fixture
def plot(qtbot):
    widget = LinePlot()
    qtbot.addWidget(widget)
    widget.resize(400, 200)
    widget.show_figure(
        Lines("Probabilities", "", SERIES, "Report", "<b>Probability", "abc", value_range=(0, 1))
    )
    with qtbot.waitActive(widget):
        widget.show()
    return widget


def colour_at(plot, x, y):
    return plot.canvas.grab().toImage().pixelColor(plot.position(x, y).toPoint()).name()


@pytest.mark.parametrize("scheme", [theme.LIGHT, theme.DARK])
def test_each_series_is_drawn_at_its_values_in_its_colour(plot, scheme):
    theme.apply(scheme, plot)
    assert (colour_at(plot, 1, 0.5), colour_at(plot, 1, 0.25)) == scheme.series[:2]
    assert colour_at(plot, 1, 0.9) == scheme.base
    plot.set_current(1)
    assert colour_at(plot, 1, 0.9) != scheme.base


def test_hovering_and_clicking_find_the_nearest_points(qtbot, plot):
    near = plot.position(1.2, 0.7).toPoint()
    qtbot.mouseMove(plot.canvas.viewport(), near)
    assert plot.hover_text == "Report: b\nER <1%: 50.0%\n8500: 25.0%"
    with qtbot.waitSignal(plot.x_chosen) as chosen:
        qtbot.mouseClick(plot.canvas.viewport(), Qt.LeftButton, pos=near)
    assert chosen.args == [1]
    qtbot.mouseMove(plot.canvas.viewport(), QPoint(1, 1))
    assert plot.hover_text == ""


def test_exports_hold_the_legend_and_the_numbers(plot, tmp_path):
    plot.export(tmp_path / "plot.svg")
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "plot.svg").getroot().itertext()}
    assert {"ER <1%", "8500", "Report", "<b>Probability", "100%", "c"} <= texts
    groups = ElementTree.parse(tmp_path / "plot.svg").iterfind(".//{*}g[@stroke]")
    effects = {
        part.get("vector-effect") for group in groups if group.get("stroke") != "none" for part in group
    }
    assert "non-scaling-stroke" not in effects, "some viewers scale such a stroke into a blot"
    plot.export(tmp_path / "plot.csv")
    assert (tmp_path / "plot.csv").read_text().splitlines()[:2] == [
        "series,Report,<b>Probability",
        "ER <1%,a,0.2",
    ]


def test_a_single_point_and_many_names_draw(plot):
    theme.apply(theme.LIGHT, plot)
    series = [Series(f"a long name, number {n}", np.array([n / 8])) for n in range(8)]
    plot.show_figure(Lines("", "", series, "", ""))
    assert colour_at(plot, 0, 1 / 8) == theme.LIGHT.series[1]
