"""The Case tab's layout."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QWidget

from casescope.cases import Case
from casescope.model_info import ModelInfo
from casescope_app.control.case_state import CaseState
from casescope_app.control.selection import WhatIf
from casescope_app.views.case.answers import AnswerList
from casescope_app.views.case.report_pane import ReportPane
from casescope_app.views.case.timeline import Timeline
from casescope_app.views.case.what_if_bar import ALIGNMENT_NAMES, WhatIfBar
from casescope_app.views.case.why_pane import WhyPane
from casescope_app.views.case.wording import report_name
from casescope_app.views.sign_off import SignOffBar
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import column, fill, panel, row, splitter


class CaseView(QWidget):
    paste_requested = Signal()

    def __init__(self, state: CaseState) -> None:
        super().__init__()
        self._state = state
        self._corrections: Mapping[str, str] = {}
        self.timeline = Timeline()
        paste = QPushButton("Paste report…")
        paste.setToolTip("Add a report to this case, or start a new case")
        self.what_if_button = QPushButton("What if…")
        self.what_if_button.setCheckable(True)
        self.what_if_button.setToolTip("Try changes to the case or to the attention, without storing them")
        self.what_if_bar = WhatIfBar(state)
        self.what_if_bar.hide()
        self.what_if_banner = Banner(closable=False)
        self.report_pane = ReportPane(state)
        self.answers_title = plain.ElidedHeading()
        self.answers = AnswerList()
        self.second_opinion = Banner(closable=False)
        self.why_pane = WhyPane(state)
        self.sign_off = SignOffBar()

        answers = self.answers_title, self.answers, self.answers.details, self.second_opinion
        right = panel(column(*answers, (self.why_pane, 1)))
        panes = splitter("case", Qt.Orientation.Horizontal, (self.report_pane, 1), (right, 1))
        header = row((self.timeline, 1), paste, self.what_if_button)
        fill(self, column(header, self.what_if_bar, (panes, 1), self.what_if_banner, self.sign_off))

        state.changed.connect(self._show_state)
        paste.clicked.connect(self.paste_requested)
        self.what_if_button.toggled.connect(self._toggle_what_if)
        self.timeline.chosen.connect(state.choose_report)
        self.answers.chosen.connect(self._choose_task)

    def set_corrections(self, corrections: Mapping[str, str]) -> None:
        self._corrections = corrections
        self.answers.show_state(self._state, corrections)

    def reset_what_if(self) -> None:
        if self._state.what_if:
            self._state.try_what_if(None)

    def showEvent(self, event: QShowEvent) -> None:
        self._show_state()

    def _show_state(self) -> None:
        if not self.isVisible():
            return
        state = self._state
        self.timeline.show_state(state)
        self.what_if_bar.show_state()
        self.report_pane.show_state()
        self.answers_title.setText(self._title())
        self.answers.show_state(state, self._corrections)
        self._show_second_opinion()
        self.why_pane.show_state()
        # The banner takes the place of the sign-off bar: what is on screen is not what would be signed off.
        self.sign_off.setVisible(state.what_if is None)
        if state.what_if and state.info and state.stored_case:
            changes = _describe(state.what_if, state.stored_case, state.info)
            self.what_if_banner.show_message(
                f"What if: {changes}. Nothing is stored.", "warning", ("Reset", self.reset_what_if)
            )
        else:
            self.what_if_banner.clear()

    def _title(self) -> str:
        case, report = self._state.case, self._state.selection.report
        if case is None:
            return ""
        count = len(case.reports)
        if report < count - 1:
            seen = f"at report {report + 1} of {count}, not the case's answer"
        else:
            seen = f"after all {count} reports" if count > 1 else "from its one report"
        return f"{'What if: ' if self._state.what_if else ''}{case.id} {seen}"

    def _choose_task(self, index: int) -> None:
        self._state.choose_task(self.answers.tasks[index].name)

    def _show_second_opinion(self) -> None:
        text = " ".join(map(str, self._state.second_opinions))
        self.second_opinion.show_message(text, "warning", ("Show the words", self._go_to_opinion))

    def _go_to_opinion(self) -> None:
        """The selected task's, or else the first."""
        state = self._state
        opinion = min(state.second_opinions, key=lambda each: each.task != state.selection.task)
        state.choose_task(opinion.task)
        state.choose_source(opinion.report)
        self.report_pane.text.reveal(opinion.start, opinion.end)
        self._show_second_opinion()

    def _toggle_what_if(self, is_on: bool) -> None:
        self.what_if_bar.setVisible(is_on)
        if not is_on:
            self.reset_what_if()


def _describe(what_if: WhatIf, stored: Case, info: ModelInfo) -> str:
    rules, shown = what_if.rules, what_if.case.reports
    kept = {(report.id, report.row) for report in shown}
    left_out = [
        report_name(i, report)
        for i, report in enumerate(stored.reports)
        if (report.id, report.row) not in kept
    ]
    added = len(shown) - len(stored.reports) + len(left_out)
    muted = ", ".join(str(head + 1) for head in sorted(rules.muted_heads))
    changes = {
        f"without the original report {' and '.join(left_out)}": bool(left_out),
        f"{added} added": added > 0,
        f"the forward mask {'on' if rules.forward_mask else 'lifted'}": rules.forward_mask
        != info.forward_mask,
        f"{'hard' if rules.hard else 'soft'} attention": rules.hard != info.hard,
        f"{ALIGNMENT_NAMES[rules.alignment].lower()} alignment": rules.alignment != info.alignment,
        f"head {muted} muted": bool(muted),
    }
    return (
        ", ".join(change for change, applies in changes.items() if applies)
        or "the reports' order or text changed"
    )
