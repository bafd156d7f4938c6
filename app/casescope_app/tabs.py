"""The five tabs. All but the first are built when first needed."""

from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from casescope_app.control.session import Session
from casescope_app.control.studies import Studies
from casescope_app.views.case.view import CaseView
from casescope_app.views.worklist.worklist import Worklist
from casescope_app.widgets.layouts import column, fill

if TYPE_CHECKING:
    from casescope_app.views.attention.view import AttentionView
    from casescope_app.views.cohort.view import CohortView
    from casescope_app.views.summary.view import SummaryView
    from casescope_app.views.text_metrics.view import TextMetricsView

CASE, ATTENTION, COHORT, METRICS, SUMMARY = range(5)
TITLES = ("Case", "Attention", "Cohort", "Text scores", "Summarizer")
_VIEWS = ("case", "attention", "cohort", "metrics", "summary")
_FOR_RESEARCH = (ATTENTION, SUMMARY)
_MANUAL_PAGES = ("clinicians.md", "researchers.md", "evaluation.md", "text-metrics.md", "summarizer.md")
View = TypeVar("View", bound=QWidget)


class Tabs(QStackedWidget):
    """The window lays `bar` out."""

    view_built = Signal(QWidget)
    research_wanted = Signal()

    def __init__(self, session: Session, worklist: Worklist) -> None:
        super().__init__()
        self._session, self._worklist = session, worklist
        self.studies, self.bar = Studies(session, self), QTabBar(expanding=False, usesScrollButtons=False)
        self.bar.setAccessibleName("Views")
        for title in TITLES:
            self.bar.addTab(title)
            self.addWidget(QWidget())
        self.case = self._place(CASE, CaseView(session.state))
        self.bar.currentChanged.connect(self._show)
        worklist.query_changed.connect(self.studies.follow)
        self.studies.cases_chosen.connect(self._read_cases)

    @cached_property
    def attention(self) -> "AttentionView":
        from casescope_app.views.attention.view import AttentionView

        return self._place(ATTENTION, AttentionView(self.studies))

    @cached_property
    def cohort(self) -> "CohortView":
        from casescope_app.views.cohort.view import CohortView

        return self._place(COHORT, CohortView(self.studies))

    @cached_property
    def metrics(self) -> "TextMetricsView":
        from casescope_app.views.text_metrics.view import TextMetricsView

        return self._place(METRICS, TextMetricsView())

    @cached_property
    def summary(self) -> "SummaryView":
        from casescope_app.views.summary.view import SummaryView

        host = self._session.host
        view = SummaryView(self._session.state, host.worker, lambda: host.device_request)
        view.compare_requested.connect(self._compare)
        view.open_requested.connect(self.case.open_requested)
        return self._place(SUMMARY, view)

    @property
    def manual_page(self) -> str:
        is_research = self.currentIndex() == CASE and self._session.state.presentation.for_research
        return _MANUAL_PAGES[ATTENTION if is_research else self.currentIndex()]

    def arrange(self, for_research: bool) -> None:
        if not for_research and self.currentIndex() in _FOR_RESEARCH:
            self.go_to(CASE)
        for index in _FOR_RESEARCH:
            self.bar.setTabVisible(index, for_research)
        self.bar.updateGeometry()

    def go_to(self, index: int) -> None:
        if not self.bar.isTabVisible(index):
            self.research_wanted.emit()
        self.bar.setCurrentIndex(index)

    def send_report_to_metrics(self, as_reference: bool) -> None:
        state = self._session.state
        if state.case:
            send = self.metrics.add_reference if as_reference else self.metrics.set_candidate
            send(state.case.reports[state.selection.source].text)
            self.go_to(METRICS)

    def _show(self, index: int) -> None:
        getattr(self, _VIEWS[index])
        self._worklist.setVisible(index != METRICS)
        self.setCurrentIndex(index)

    def _place(self, index: int, view: View) -> View:
        if page := self.widget(index):
            fill(page, column(view), 0)
        self.view_built.emit(view)
        return view

    def _read_cases(self, indices: list[int], caption: str) -> None:
        self._worklist.show_only(indices, caption)
        self.go_to(CASE)

    def _compare(self, draft: str, reference: str) -> None:
        self.metrics.set_texts(draft, [reference])
        self.go_to(METRICS)
