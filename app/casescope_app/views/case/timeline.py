"""A chip for each report of the case, in order."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from casescope.cases import Report
from casescope_app.control.case_state import CaseState
from casescope_app.views.case.wording import report_name
from casescope_app.widgets.painting import LEFT, draw_text
from casescope_app.widgets.rows import RowList, set_bold
from casescope_app.widgets.theme import Colors


@dataclass(frozen=True)
class Chip:
    index: int
    report: Report
    warning: str
    is_read: bool
    """Its text is the one on screen, though the answers are another report's."""
    shows_id: bool
    is_new: bool

    def describe(self) -> str:
        name = f"Report {report_name(self.index, self.report)}"
        return "\n".join(
            filter(
                None,
                [
                    name,
                    self.report.date,
                    f"Id: {self.report.id}" * self.shows_id,
                    "New since the sign-off." * self.is_new,
                    self.warning,
                    "Its text is shown below." * self.is_read,
                ],
            )
        )

    def paint(self, painter: QPainter, box: QRectF, scheme: Colors) -> None:
        line = QRectF(box.left(), box.top(), box.width(), box.height() / 2)
        draw_text(
            painter,
            line.translated(0, line.height()),
            "text shown" if self.is_read else self.report.date or self.report.id * self.shows_id,
            scheme.muted,
            LEFT,
        )
        set_bold(painter, True)
        name = report_name(self.index, self.report) if self.report.title else f"Report {self.index + 1}"
        name = f"{name} · new" if self.is_new else name
        draw_text(painter, line, f"⚠ {name}" if self.warning else name, scheme.text, LEFT)


class Timeline(RowList):
    def __init__(self) -> None:
        super().__init__("Reports of the case", lines=2, characters=17)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalScrollBar().rangeChanged.connect(self._fit_height)
        self._fit_height()

    def show_state(self, state: CaseState) -> None:
        reports = state.case.reports if state.case else ()
        warnings = state.prediction.text_warnings if state.prediction else ("",) * len(reports)
        chosen, shows_ids = state.selection, not state.presentation.hides_identifiers
        framed = chosen.report if state.presentation.for_research else chosen.source
        chips = [
            Chip(
                index,
                report,
                warnings[index],
                index == chosen.source != framed,
                shows_ids,
                index in state.new_reports and not state.what_if,
            )
            for index, report in enumerate(reports)
        ]
        self.set_rows(chips, framed)
        if chips:
            self.scrollTo(self.model().index(state.selection.source, 0))

    def _fit_height(self) -> None:
        bar = self.horizontalScrollBar()
        self.setFixedHeight(
            self.row_size.height() + 2 * self.frameWidth() + bool(bar.maximum()) * bar.sizeHint().height()
        )
