"""The case in one line, and under it whose it is and what its reports state."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from casescope.oncology.diagnosis import Name, in_a_sentence
from casescope.oncology.timeline import stated_lines
from casescope.results import labels_of
from casescope.workspace.decisions import CaseStatus
from casescope.workspace.details import CaseDetails
from casescope_app.control.case_state import CaseState
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill

_LONGEST_VALUE, _CARDS_IN_VIEW = 60, 4


class CaseHeader(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.details, self.picked = CaseDetails(), list[str]()
        """Of the input's columns, those that the user wants to see."""
        self.diagnosis, self.facts = plain.Elided("title"), plain.Elided("muted")
        layout = column(self.diagnosis, self.facts)
        layout.setSpacing(1)
        fill(self, layout, 0)

    def show_state(self, state: CaseState, status: CaseStatus | None, name: Name) -> None:
        """The open case is coded before the cohort's run reaches it and stores its answers."""
        values = labels_of(state.answers)
        if status:
            values = {**status.values} if status.is_coded else values | {**status.values}
        said = in_a_sentence(values, name) or ("No answer" if state.answers else "Not coded yet")
        now = in_a_sentence(labels_of(state.answers), name) if status and status.disputes else ""
        if now not in ("", said):
            said = f"Signed: {said}. Now: {now}"
        self.diagnosis.setText(said)
        at, count = state.selection.report, len(state.places)
        parts: Sequence[str] = [
            state.shown_id,
            f"{count:,} reports" if count > _CARDS_IN_VIEW else "",
            f"at report {state.places[at] + 1}, not the case's answer" if at < count - 1 else "",
            *(
                f"{column}: {self.details.columns[column][:_LONGEST_VALUE]}"
                for column in self.picked
                if column in self.details.columns and not state.presentation.hides_identifiers
            ),
            *(each.in_brief for each in stated_lines(state.tumours.facts)),
        ]
        self.facts.setText(" · ".join(filter(None, parts)))
