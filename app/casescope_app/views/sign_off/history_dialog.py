"""Who decided what about a case, and when."""

from collections.abc import Sequence
from datetime import datetime

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from casescope.model_info import task_title
from casescope.workspace.decisions import Event
from casescope_app.dialogs.base import Dialog
from casescope_app.widgets import plain
from casescope_app.widgets.result_table import TableView

_HEADINGS = ("When", "Who", "Action", "What", "Old", "New", "Suggested", "Model")


def local_time(stamp: str) -> str:
    """A workspace's UTC time, in the user's zone."""
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M}"


class HistoryDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__("History", parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
        self.heading, self.table = (
            plain.heading(),
            TableView("History of the case, newest first", by_row=True),
        )
        self.set_contents(self.heading, (self.table, 1))
        self.resize(920, 380)

    def set_events(self, case_id: str, events: Sequence[Event]) -> None:
        self.heading.setText(f"Case {case_id}" if events else f"Case {case_id} has no history yet.")
        telling = [each for each in reversed(events) if each.old or each.new or each.action != "accept"]
        self.table.show_texts(_HEADINGS, list(map(_cells, telling)))


def _cells(event: Event) -> list[str]:
    suggested = "" if event.probability is None else f"{event.suggestion} ({event.probability:.1%})"
    change = task_title(event.subject), event.old, event.new
    return [local_time(event.time), event.reviewer, event.action, *change, suggested, event.model[:8]]
