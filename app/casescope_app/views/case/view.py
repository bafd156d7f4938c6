"""The Case tab's layout."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QWidget

from casescope.cases import Case
from casescope.model_info import ModelInfo
from casescope.oncology.codes import CodeBook
from casescope.oncology.diagnosis import Name, in_words
from casescope.workspace.decisions import CaseStatus, suggestions
from casescope.workspace.details import CaseDetails
from casescope_app.control.case_state import CaseState
from casescope_app.control.selection import WhatIf
from casescope_app.views.case.answers import AnswerList
from casescope_app.views.case.header import CaseHeader
from casescope_app.views.case.plain_words import how_sure
from casescope_app.views.case.report_pane import ReportPane
from casescope_app.views.case.timeline import Timeline
from casescope_app.views.case.what_if_bar import ALIGNMENT_NAMES, WhatIfBar
from casescope_app.views.case.why_pane import WhyPane
from casescope_app.views.case.wording import report_name
from casescope_app.views.sign_off import SignOffBar
from casescope_app.widgets import plain
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import SPACING, column, fill, panel, row, splitter


class CaseView(QWidget):
    paste_requested = Signal()
    replaced_reports_wanted = Signal()
    supersede_requested = Signal(int, int)
    """With the positions of a report and of the one that replaces it."""

    def __init__(self, state: CaseState) -> None:
        super().__init__()
        self._state = state
        self._status: CaseStatus | None = None
        self._name: Name = CodeBook().name
        self._particulars = CaseDetails()
        self.header = CaseHeader()
        self.diagnosis = plain.heading()
        self.diagnosis.setWordWrap(True)
        font = self.diagnosis.font()
        font.setPointSizeF(1.3 * font.pointSizeF())
        self.diagnosis.setFont(font)
        self.how_sure = plain.label(wrap=True)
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
        self.sign_off = SignOffBar(state.hiding)

        titles = self.answers_title, self.diagnosis, self.how_sure
        answers = self.answers, self.answers.details, self.second_opinion
        self._right = column(*titles, *answers, (self.why_pane, 100), None)
        panes = splitter("case", Qt.Orientation.Horizontal, (self.report_pane, 1), (panel(self._right), 1))
        top = self.header, row((self.timeline, 1), paste, self.what_if_button), self.what_if_bar
        fill(self, column(*top, (panes, 1), self.what_if_banner, self.sign_off), SPACING)

        state.changed.connect(self._show_state)
        paste.clicked.connect(self.paste_requested)
        self.what_if_button.toggled.connect(self._toggle_what_if)
        self.timeline.chosen.connect(state.choose_report)
        self.answers.chosen.connect(self._choose_task)

    def set_status(self, status: CaseStatus, name: Name) -> None:
        self._status, self._name = status, name
        self._show_answers()

    def set_details(self, particulars: CaseDetails, picked: Sequence[str]) -> None:
        self._particulars = particulars
        self.header.set_details(particulars, picked)
        self._show_amendment()

    def reset_what_if(self) -> None:
        if self._state.what_if:
            self._state.try_what_if(None)

    def showEvent(self, event: QShowEvent) -> None:
        self._show_state()

    def _show_state(self) -> None:
        if not self.isVisible():
            return
        state, is_research = self._state, self._state.presentation.for_research
        is_lone = not is_research and state.case is not None and len(state.case.reports) == 1
        self.header.show_case(state.shown_id, hidden=state.presentation.hides_identifiers)
        self.what_if_button.setVisible(is_research)
        self.what_if_button.setChecked(is_research and self.what_if_button.isChecked())
        self.why_pane.setVisible(not is_lone)
        self.report_pane.put_phrases(self._right if is_lone else None)
        self.timeline.show_state(state)
        self.what_if_bar.show_state()
        self.report_pane.show_state()
        self._show_amendment()
        self._show_answers()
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

    def _show_answers(self) -> None:
        state, is_research = self._state, self._state.presentation.for_research
        self.answers_title.setText(self._title())
        self.answers_title.setVisible(is_research)
        corrections = self._status.decision.corrections if self._status else {}
        self.diagnosis.setText(self._diagnosis() if state.case else "")
        self.diagnosis.setVisible(not is_research)
        self.how_sure.setText(how_sure(state.answers, corrections))
        self.how_sure.setVisible(not is_research)
        self.answers.show_state(state, corrections)

    def _diagnosis(self) -> str:
        """The open case is coded before the cohort's run reaches it and stores its answers."""
        status, prediction = self._status, self._state.before or self._state.prediction
        values = status.values if status else {}
        if prediction and not (status and status.is_coded):
            values = {**suggestions(prediction.summary()), **values}
        return in_words(values, self._name) or "No diagnosis yet"

    def _show_amendment(self) -> None:
        state, banner = self._state, self.report_pane.amendment
        shown = state.selection.source
        amendment = None if state.what_if or not state.case else self._particulars.amendments.get(shown)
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

    def _title(self) -> str:
        case, report = self._state.case, self._state.selection.report
        if case is None:
            return ""
        count = len(case.reports)
        if report < count - 1:
            seen = f"at report {report + 1} of {count}, not the case's answer"
        else:
            seen = f"after all {count} reports" if count > 1 else "from its one report"
        return f"{'What if: ' if self._state.what_if else ''}{self._state.shown_id} {seen}"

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
