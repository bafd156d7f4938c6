"""The Attention tab. Its first page has one head enlarged, beside all of them and the answers."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from casescope.explain.figures import head_name
from casescope_app.control.case_state import CaseState
from casescope_app.control.studies import Studies
from casescope_app.views.attention.pages import CaseLeaveOutPage, CohortLeaveOutPage, HeadsPage, SimilarPage
from casescope_app.views.study_page import SubsetBar
from casescope_app.views.values import ValueList
from casescope_app.views.what_if import WhatIfBar
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.heatmap import Heatmap
from casescope_app.widgets.heatmap_grid import HeatmapGrid
from casescope_app.widgets.layouts import card, column, fill, row, splitter
from casescope_app.widgets.pages import Page, Pages

_VIEWS = [
    ("Attention", "attention"),
    ("Scores before the softmax", "scores"),
    ("What-if less original", "difference"),
]
_ONE_REPORT = (
    "This case has one report, which can attend only to itself. The words that decided it are shaded in "
    "the Case tab."
)
_NO_WHAT_IF = "Nothing has been changed yet. Block a cell, or choose Change the attention."


class MapPage(Page):
    def __init__(self, state: CaseState) -> None:
        super().__init__()
        self._state = state
        self.head_box, self.view_box = Choice("Head to enlarge"), Choice("What the maps show", _VIEWS)
        self.explanation = plain.Elided("muted")
        self.values = ValueList(state)
        self.what_if_bar = WhatIfBar(state)
        self.heatmap, self.grid = Heatmap(), HeatmapGrid()
        side = splitter("maps-side", Qt.Orientation.Vertical, (self.grid, 1), (card(self.values), 1))
        panes = splitter("maps", Qt.Orientation.Horizontal, (self.heatmap, 61), (side, 39))
        choices = row(self.head_box, self.view_box, (self.explanation, 1))
        fill(self, column(choices, (panes, 1), self.what_if_bar), 0)
        self.head_box.chosen.connect(state.choose_head)
        self.grid.panel_chosen.connect(self._choose_panel)
        self.heatmap.cell_chosen.connect(self._toggle_cell)
        self.follow(state.changed, self.view_box.chosen)

    def refresh(self) -> None:
        state = self._state
        figures = self._state.figures
        view = self.view_box.value()
        head = self._state.selection.head
        self.head_box.offer(
            [(head_name(each), each) for each in (None, *range(state.info.heads if state.info else 0))], head
        )
        if (
            figures is None
            and state.is_live
            and self.heatmap.figure
            and self.heatmap.figure.caption.startswith(f"{state.shown_id}, by ")
        ):
            return  # The same case, about to be answered again.
        self.values.show_values()
        if figures is None or (view == "difference" and not figures.baseline):
            self.heatmap.show_figure(
                None, _NO_WHAT_IF if figures else "The maps appear once the model has read the open case."
            )
            self.grid.show_figure(None)
            return
        panels = figures.heads(view)
        self.heatmap.show_figure(panels.panels[head_name(head)])
        self.grid.show_figure(panels if len(figures.names) > 1 else None, _ONE_REPORT)
        self.grid.set_current(0 if head is None else head + 1)
        self.explanation.setText(
            f"{state.shown_id}. {figures.how_to_read(view, head)} Click a cell to block it."
        )

    def _choose_panel(self, panel: int) -> None:
        self._state.choose_head(panel - 1 if panel else None)

    def _toggle_cell(self, query: int, key: int) -> None:
        what_if = self._state.current_what_if()
        if (
            what_if
            and max(query, key) < len(what_if.places)
            and (key <= query or not what_if.rules.forward_mask)
        ):
            self._state.choose_cell(query, key)
            self._state.try_what_if(what_if.toggled(query, key))


class AttentionView(QWidget):
    def __init__(self, studies: Studies) -> None:
        super().__init__()
        self.maps = MapPage(studies.state)
        builders: dict[str, Callable[[], QWidget]] = {
            "This case": lambda: self.maps,
            "Heads": partial(HeadsPage, studies),
            "Leave one out": partial(CaseLeaveOutPage, studies),
            "Leave one out, cohort": partial(CohortLeaveOutPage, studies),
            "Similar cases": partial(SimilarPage, studies),
        }
        self.pages, self.subset_bar = Pages("Views of attention", builders), SubsetBar(studies)
        self.pages.setCornerWidget(self.subset_bar)
        self.subset_bar.truth_box.hide()
        fill(self, column(self.pages))
