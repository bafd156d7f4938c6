"""A card for each report of the case: what it is, what it found, and how much the answer draws on it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QResizeEvent

from casescope.display.tables import Lazy
from casescope.oncology.timeline import report_gist, report_name
from casescope_app.control.case_state import CaseState
from casescope_app.widgets import theme
from casescope_app.widgets.painting import LEFT, RIGHT, draw_rounded, draw_text
from casescope_app.widgets.plain import local_date
from casescope_app.widgets.rows import RowList

_CHARACTERS = (25, 44)


@dataclass(frozen=True)
class Card:
    name: str
    date: str
    gist: str
    share: float | None
    """Of the answer's attention. None if that cannot see the report, or has no other."""
    is_new: bool
    warning: str
    is_lit: bool

    def describe(self) -> str:
        share = "" if self.share is None else f"It gets {self.share:.0%} of the answer's attention."
        lines = self.name, self.date, self.gist, share, "New since the sign-off." * self.is_new, self.warning
        return "\n".join(filter(None, lines))

    def paint(self, painter: QPainter, box: QRectF, scheme: theme.Colors) -> None:
        if self.is_lit:
            draw_rounded(painter, box.adjusted(-7, 1, 7, -1), theme.translucent(scheme.positive, 0.22), 7)
        line = QRectF(box.left() + 2, box.top() + 5, box.width() - 4, (box.height() - 10) / 3)
        gist, last = line.translated(0, line.height()), line.translated(0, 2 * line.height())
        said, ink = (f"▲ {self.warning}", scheme.doubt) if self.warning else (self.gist, scheme.muted)
        draw_text(painter, gist, said, ink, LEFT)
        painter.setFont(theme.font("small"))
        date = " · ".join(filter(None, [self.date, "new" * self.is_new]))
        advance = painter.fontMetrics().horizontalAdvance
        draw_text(painter, last, date, scheme.doubt if self.is_new else scheme.muted, LEFT)
        if self.share is not None:
            draw_text(painter, last, f"{self.share:.0%}", scheme.muted, RIGHT)
            left = last.left() + advance(date) + 8 * bool(date)
            if (room := last.right() - advance("100% ") - left) > 8:
                for share, color in ((1, scheme.line), (self.share, scheme.accent)):
                    draw_rounded(painter, QRectF(left, last.center().y() - 2.5, room * share, 5), color)
        painter.setFont(theme.font("strong"))
        draw_text(painter, line, self.name, scheme.text, LEFT)


class Timeline(RowList):
    def __init__(self, state: CaseState) -> None:
        super().__init__("Reports of the case", 4.9, as_cards=True)
        self._state = state
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(self.row_height)
        self.chosen.connect(state.choose_report)

    def show_state(self, lit: Collection[int] = ()) -> None:
        state = self._state
        reports = state.case.reports if state.case else ()
        prediction = state.prediction
        places = state.places
        tumours = state.tumours
        query, new = state.selection.report, () if state.what_if else state.new_reports

        @cache
        def card(at: int) -> Card:
            report, share = reports[at], None
            if prediction and len(reports) > 1 and not prediction.masked[query, at]:
                share = float(prediction.attention[:, query, at].mean())
            name = report_name(report) or "Report"
            warning = prediction.text_warnings[at] if prediction else ""
            gist = report_gist(report, at, tumours)
            date = local_date(report.date)
            return Card(f"{places[at] + 1}  {name}", date, gist, share, at in new, warning, at in lit)

        self.set_rows(Lazy(range(len(reports)), card), state.selection.source if reports else None)
        self._fit_cards()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_cards()

    def _fit_cards(self) -> None:
        narrowest, widest = (self.fontMetrics().averageCharWidth() * each for each in _CHARACTERS)
        room = self.width() - 2 * self.frameWidth()
        count = max(1, min(len(self.rows), room // narrowest))
        self.horizontalHeader().setDefaultSectionSize(min(widest, room // count))
        self.setFixedHeight(
            self.row_height + (len(self.rows) > count) * self.horizontalScrollBar().sizeHint().height()
        )
        self.updateGeometries()  # Or the scroll bar keeps the range of the earlier cards.
        self.scrollTo(self.currentIndex())
