"""Which plot draws which figure."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from casescope.display.figures import Bars, Figure, Lines, Matrix, Panels
from casescope_app.widgets.bar_chart import BarChart
from casescope_app.widgets.figure import PlotWidget
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.heatmap_grid import HeatmapGrid
from casescope_app.widgets.line_plot import LinePlot

PLOTS: dict[type[Figure], type[PlotWidget[Any]]] = {
    Matrix: Heatmap,
    Panels: HeatmapGrid,
    Lines: LinePlot,
    Bars: BarChart,
}


class AnyPlot(QStackedWidget):
    cases_chosen = Signal(object, str)

    def __init__(self) -> None:
        super().__init__()
        self.plot: PlotWidget[Any] | None = None

    def show_figure(self, figure: Figure | None, placeholder: str = "") -> None:
        kind: type[PlotWidget[Any]] = (
            PLOTS[type(figure)] if figure else type(self.plot) if self.plot else BarChart
        )
        if (plot := self.findChild(kind)) is None:
            self.addWidget(plot := kind())
            plot.cases_chosen.connect(self.cases_chosen)
        self.plot = plot
        self.setCurrentWidget(plot)
        plot.show_figure(figure, placeholder)
