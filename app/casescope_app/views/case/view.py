"""The Case tab's layout."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy

from casescope.oncology.codes import CodeBook
from casescope.oncology.diagnosis import Name
from casescope.results import Fact
from casescope.workspace.decisions import CaseStatus
from casescope.workspace.details import CaseDetails
from casescope_app.control.case_state import CaseState
from casescope_app.views.case.header import CaseHeader
from casescope_app.views.case.report_pane import ReportPane
from casescope_app.views.case.timeline import Timeline
from casescope_app.views.case.why_pane import BY_HEAD, WhyPane
from casescope_app.views.sign_off.bar import SignOffBar
from casescope_app.views.values import ValueList
from casescope_app.views.what_if import WhatIfBar
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import card, column, fill, panel, row, splitter
from casescope_app.widgets.pages import EmptyPage, Page


class CaseView(Page):
    open_requested = Signal()
    split_off_requested = Signal()
    replaced_reports_wanted = Signal()
    supersede_requested = Signal(int, int)
    """With the positions of a report and of the one that replaces it."""

    def __init__(self, state: CaseState) -> None:
        super().__init__()
        self._state = state
        self._status: CaseStatus | None = None
        self._name: Name = CodeBook().name
        self.header, self.timeline, self.report_pane = CaseHeader(), Timeline(state), ReportPane(state)
        self.values = ValueList(state)
        self.details = plain.label(wrap=True, muted=True)
        self.why_pane = WhyPane(state)
        self.other_tumour, self.second_opinion = Banner(closable=False), Banner(closable=False)
        self.what_if_bar, self.sign_off = WhatIfBar(state), SignOffBar(state.hiding)
        self.details.setContentsMargins(10, 2, 4, 0)
        self.details.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.values.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Maximum)

        left = panel(column(self.timeline, (self.report_pane, 1)))
        right = panel(column(card(self.values, self.details, self.second_opinion), (self.why_pane, 1)))
        panes = splitter("case-panes", Qt.Orientation.Horizontal, (left, 61), (right, 39))
        top = row((self.header, 1), (self.other_tumour, 1))
        self._contents = panel(column(top, (panes, 1), self.what_if_bar, self.sign_off))
        opening = plain.button("Open reports…", self.open_requested.emit, role="primary")
        self._empty = EmptyPage(
            "No case is open", "Open or drop a table, HL7 or FHIR messages, or a folder of reports.", opening
        )
        fill(self, column(self._contents, self._empty))

        self.follow(state.changed)
        self.values.fact_chosen.connect(self._go_to_fact)
        self.why_pane.words_chosen.connect(self.report_pane.go_to)
        self.why_pane.heatmap.cell_hovered.connect(self._light_reports)

    def set_case(self, details: CaseDetails, picked: Sequence[str]) -> None:
        self.header.details, self.header.picked = details, list(picked)
        self.values.forget_fact()
        self._show_amendment()

    def set_status(self, status: CaseStatus, name: Name) -> None:
        self._status, self._name = status, name
        self._show_values()

    def refresh(self) -> None:
        state, is_research = self._state, self._state.presentation.for_research
        self._empty.setVisible(state.case is None)
        self._contents.setVisible(state.case is not None)
        self.what_if_bar.setVisible(is_research)
        self.sign_off.setVisible(not is_research)
        self.timeline.show_state()
        self.report_pane.show_state()
        self.why_pane.show_state()
        self._show_amendment()
        self._show_values()

    def _show_values(self) -> None:
        state, values, is_review = self._state, self.values, not self._state.presentation.for_research
        if state.case is None:
            return
        self.header.show_state(state, self._status if is_review else None, self._name)
        values.show_values(self._status if is_review else None)
        chosen = None if values.current is None else values.values[values.current]
        self.details.setText(
            " ".join(chosen.details()) if chosen and (chosen.is_doubtful or not is_review) else ""
        )
        self.details.setVisible(bool(self.details.text()))
        self.details.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self._show_warnings(is_review)

    def _show_warnings(self, is_review: bool) -> None:
        opinions = " ".join(map(str, self._state.second_opinions)) * is_review
        self.second_opinion.show_message(opinions, "warning", ("Show", self._go_to_opinion))
        others = self._state.tumours.found[1:] if is_review else ()
        text = "".join(
            f"Another tumour in report {each.first_report + 1}: {each.description}." for each in others[:1]
        )
        self.other_tumour.show_message(
            text, "warning", ("Give it its own case  G", self.split_off_requested.emit)
        )

    def _show_amendment(self) -> None:
        state, banner, shown = self._state, self.report_pane.amendment, self._state.selection.source
        amendment = None if state.presentation.for_research else self.header.details.amendments.get(shown)
        if amendment is None:
            banner.clear()
        elif amendment.replaced:
            earlier = amendment.replaced[-1].case.reports[0]
            name = (
                "an earlier report" if state.presentation.hides_identifiers else f"the earlier {earlier.id}"
            )
            text = state.hiding(
                f"This report replaces {name}{f' of {earlier.date}' if earlier.date else ''}."
            )
            banner.show_message(text, "info", ("Show it", self.replaced_reports_wanted.emit))
        elif amendment.amends is None:
            banner.show_message("This report amends an earlier version, which is not in this workspace.")
        else:
            mark = "Mark it superseded", partial(self.supersede_requested.emit, amendment.amends, shown)
            banner.show_message(
                f"This seems to amend report {amendment.amends + 1}, which is still coded.", "info", mark
            )

    def _go_to_fact(self, fact: Fact) -> None:
        self.report_pane.go_to(fact.report, fact.start, fact.end)
        self._show_values()

    def _go_to_opinion(self) -> None:
        """The selected task's, or else the first."""
        opinion = min(self._state.second_opinions, key=lambda each: each.task != self._state.selection.task)
        self.report_pane.go_to(opinion.report, opinion.start, opinion.end)
        self._show_values()

    def _light_reports(self, cell: tuple[int, ...]) -> None:
        self.timeline.show_state(cell[self.why_pane.shown_mode == BY_HEAD :])
