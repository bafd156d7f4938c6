"""Who decided what about a case, and when."""

from collections.abc import Sequence
from datetime import datetime

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTreeWidget, QTreeWidgetItem, QWidget

from casescope.model_info import task_title
from casescope.workspace.decisions import Event
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill

_HEADINGS = ("When", "Who", "Action", "What", "Old", "New", "Suggested", "Model")
_WIDEST_COLUMN = 220


def local_time(stamp: str) -> str:
    """A workspace's UTC time, in the user's zone."""
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M}"


class HistoryDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("History")
        self.heading = plain.heading()
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setAlternatingRowColors(True)
        self.table.setHeaderLabels(_HEADINGS)
        self.table.setAccessibleName("History of the case, newest first")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        fill(self, column(self.heading, (self.table, 1), buttons))
        self.resize(920, 380)

    def set_events(self, case_id: str, events: Sequence[Event]) -> None:
        self.heading.setText(f"Case {case_id}" if events else f"Case {case_id} has no history yet.")
        self.table.clear()
        for event in reversed(events):
            suggested = "" if event.probability is None else f"{event.suggestion} ({event.probability:.1%})"
            what = task_title(event.subject)
            cells = [event.reviewer, event.action, what, event.old, event.new, suggested]
            item = QTreeWidgetItem(self.table, [local_time(event.time), *cells, event.model[:8]])
            for position, whole in enumerate([event.time, *cells, event.model]):
                item.setToolTip(position, plain.tooltip(whole))
        for position in range(len(_HEADINGS)):
            self.table.resizeColumnToContents(position)
            self.table.setColumnWidth(position, min(self.table.columnWidth(position) + 12, _WIDEST_COLUMN))
