"""Whose case it is: its id, its accession numbers, and the input's columns that the user has picked."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from casescope.workspace.details import CaseDetails
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row

_ACCESSIONS_SHOWN = 4
_LONGEST_VALUE = 60


class CaseHeader(QWidget):
    columns_picked = Signal(list)

    def __init__(self) -> None:
        super().__init__()
        self._particulars, self._picked = CaseDetails(), list[str]()
        self._is_hidden = False
        self.case_id = plain.heading()
        self.details = plain.ElidedHeading(Qt.TextElideMode.ElideRight)
        self.details.setFont(self.font())
        self.menu = QMenu(self)
        self.pick_button = QPushButton("Patient details", flat=True)
        self.pick_button.setToolTip("Choose which of the input's columns to show here")
        self.pick_button.setMenu(self.menu)
        fill(self, row(self.case_id, (self.details, 1), self.pick_button), 0)
        self.menu.aboutToShow.connect(self._offer_columns)
        self.menu.triggered.connect(self._toggle_column)

    @property
    def accessions(self) -> list[str]:
        return self._particulars.accessions

    def set_details(self, particulars: CaseDetails, picked: Sequence[str]) -> None:
        self._particulars, self._picked = particulars, list(picked)
        self._show_details()

    def show_case(self, case_id: str, *, hidden: bool) -> None:
        self._is_hidden = hidden
        self.case_id.setText(self.fontMetrics().elidedText(case_id, Qt.TextElideMode.ElideMiddle, 260))
        self._show_details()

    def _show_details(self) -> None:
        columns, numbers = self._particulars.columns, self.accessions
        more = len(numbers) - _ACCESSIONS_SHOWN
        accessions = ", ".join(numbers[:_ACCESSIONS_SHOWN]) + (f" and {more} more" if more > 0 else "")
        parts = [f"{name}: {columns[name][:_LONGEST_VALUE]}" for name in self._picked if name in columns]
        parts += [f"Accession {accessions}"] if numbers else []
        self.details.setText("identifiers hidden" if self._is_hidden else "   ·   ".join(parts))
        self.details.setToolTip("" if self._is_hidden else plain.tooltip("\n".join(parts)))
        self.pick_button.setVisible(bool(columns))

    def _offer_columns(self) -> None:
        self.menu.clear()
        for name in dict.fromkeys([*self._particulars.columns, *self._picked]):
            action = self.menu.addAction(plain.caption(name))
            action.setData(name)
            action.setCheckable(True)
            action.setChecked(name in self._picked)

    def _toggle_column(self, action: QAction) -> None:
        self._picked = [name for name in self._picked if name != action.data()]
        self._picked += [action.data()] if action.isChecked() else []
        self._show_details()
        self.columns_picked.emit(self._picked)
